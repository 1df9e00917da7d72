ARG BASE=debian:bookworm-slim
FROM ${BASE}
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
    python3 bc bzip2 file gawk jq less procps tree tzdata unzip xz-utils zip \
 && rm -rf /var/lib/apt/lists/*
RUN ln -sf /usr/bin/python3 /usr/local/bin/python && mkdir -p /work
LABEL codeturn.image=sandbox
