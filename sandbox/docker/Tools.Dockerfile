ARG BASE
FROM ${BASE}
ARG PACKAGES
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ${PACKAGES} \
 && rm -rf /var/lib/apt/lists/*
# Debian installs pycryptodome under another name than the one that programs import.
RUN cd /usr/lib/python3/dist-packages 2>/dev/null && [ -d Cryptodome ] && ln -s Cryptodome Crypto; true
