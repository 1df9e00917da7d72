"""Builds the sandbox image from our Dockerfile."""

import collections
import hashlib
import io
import re
from importlib import resources

import docker

from codeturn.errors import SandboxError
from codeturn.sandbox.protocol import Progress

_STEP = re.compile(r"Step (\d+)/(\d+) :")


def _dockerfile() -> bytes:
    return resources.files(__package__).joinpath("Dockerfile").read_bytes()


def tag_for(base: str) -> str:
    """The tag names the recipe, so a changed Dockerfile or base is built anew."""
    return f"codeturn-sandbox:{hashlib.sha256(_dockerfile() + base.encode()).hexdigest()[:12]}"


def build(api: docker.APIClient, base: str, network: str | None, progress: Progress) -> None:
    done, total = 0, 1
    recent: collections.deque[str] = collections.deque(maxlen=3)
    progress(done, total, "Building the sandbox image")
    for event in api.build(
        fileobj=io.BytesIO(_dockerfile()),
        tag=tag_for(base),
        buildargs={"BASE": base},
        network_mode=network,
        rm=True,
        forcerm=True,
        decode=True,
    ):
        if "error" in event:
            raise SandboxError(
                f"The sandbox image could not be built from {base}: "
                + " ".join([*recent, event["error"].strip()])
                + " Set CODETURN_BASE_IMAGE to a Debian image that this engine can get, or"
                " CODETURN_BUILD_NETWORK=host if its containers have no network."
            )
        line = str(event.get("stream") or event.get("status") or "").strip()
        if step := _STEP.match(line):
            done, total = int(step[1]) - 1, int(step[2])
            recent.clear()
        elif line and not line.startswith("--->"):
            recent.append(line.splitlines()[-1])
        if line:
            progress(done, total, line.splitlines()[-1])
    progress(total, total, "The sandbox image is ready")
