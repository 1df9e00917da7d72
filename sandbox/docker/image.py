"""Builds the sandbox's images from our Dockerfiles."""

import collections
import hashlib
import io
import re
from importlib import resources
from typing import NamedTuple

import docker

from codeturn.errors import SandboxError
from codeturn.sandbox.protocol import Progress

_STEP = re.compile(r"Step (\d+)/(\d+) :")


class Recipe(NamedTuple):
    base: str
    packages: tuple[str, ...] = ()
    """With these, `base` is the sandbox image and they are added to it."""
    title: str = "the sandbox image"

    @property
    def dockerfile(self) -> bytes:
        name = "Tools.Dockerfile" if self.packages else "Dockerfile"
        return resources.files(__package__).joinpath(name).read_bytes()

    @property
    def tag(self) -> str:
        """The tag names the recipe, so a changed one is built anew."""
        recipe = self.dockerfile + " ".join([self.base, *self.packages]).encode()
        return f"codeturn-sandbox:{hashlib.sha256(recipe).hexdigest()[:12]}"


def build(api: docker.APIClient, recipe: Recipe, network: str | None, progress: Progress) -> None:
    done, total = 0, 1
    recent: collections.deque[str] = collections.deque(maxlen=3)
    packages = {"PACKAGES": " ".join(recipe.packages)} if recipe.packages else {}
    progress(done, total, f"Building {recipe.title}")
    for event in api.build(
        fileobj=io.BytesIO(recipe.dockerfile),
        tag=recipe.tag,
        buildargs={"BASE": recipe.base} | packages,
        network_mode=network,
        rm=True,
        forcerm=True,
        decode=True,
    ):
        if "error" in event:
            raise SandboxError(
                f"The sandbox image could not be built from {recipe.base}: "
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
