"""Starts the guest as the first process of a container."""

import contextlib
import copy
import os
import threading
import time
from collections.abc import Iterator

import docker
import docker.errors
import docker.types

from codeturn.errors import CannotGrade, SandboxError
from codeturn.sandbox.docker import image as images
from codeturn.sandbox.docker import owners
from codeturn.sandbox.docker.link import ContainerLink
from codeturn.sandbox.protocol import ENVIRONMENT, GUEST_ARGUMENTS, HOSTNAME, Progress
from codeturn.sandbox.records import Limits
from codeturn.sandbox.sandbox import Sandbox
from codeturn.sandbox.toolkits import MOUNT, Toolkit
from codeturn.settings import Settings

LABEL = "codeturn.sandbox"
_ORPHAN_AGE = 120
_OVERHEAD_MB = 256  # The guest and /dev/shm.


@contextlib.contextmanager
def _engine(doing: str) -> Iterator[None]:
    try:
        yield
    except docker.errors.APIError as error:
        raise SandboxError(f"Docker could not {doing}: {error.explanation}") from error
    except (docker.errors.DockerException, OSError) as error:
        raise SandboxError(f"Docker could not {doing}: {_root_cause(error)}") from error


def _root_cause(error: BaseException) -> str:
    """An error of ours further down is an earlier fault, which was being handled."""
    while (cause := error.__cause__ or error.__context__) and not isinstance(cause, SandboxError):
        error = cause
    if isinstance(error, PermissionError):
        return "this user may not use the engine's socket."
    if isinstance(error, FileNotFoundError | ConnectionRefusedError):
        return "no engine is running."
    return str(error)


class DockerBackend:
    name = "docker"
    caps_disk = False
    toolkit: Toolkit | None = None
    environment = ENVIRONMENT

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._tag = images.Recipe(settings.base_image).tag
        self._image_id: str | None = None
        self._equipped: dict[object, DockerBackend] = {}
        self._equipping = threading.Lock()
        with _engine("be reached"):
            self._client = docker.from_env()
            self._api = self._client.api
            self.version = str(self._api.version()["Version"])
            self._remove_orphans()

    @property
    def image(self) -> str | None:
        """The image's tag and id, or None until it is built."""
        if self._image_id is None:
            with _engine("look for the image"), contextlib.suppress(docker.errors.ImageNotFound):
                self._image_id = self._client.images.get(self._tag).id
        return self._image_id and f"{self._tag}@{self._image_id}"

    def build(self, progress: Progress) -> None:
        self._build(images.Recipe(self._settings.base_image), progress)

    def equipped(
        self, toolkit: Toolkit | None, image: str | None, progress: Progress
    ) -> "DockerBackend":
        if toolkit is None and image is None:
            return self
        key = toolkit and toolkit.name, image
        with self._equipping:
            if key not in self._equipped:
                self._equipped[key] = self._equip(toolkit, image, progress)
            return self._equipped[key]

    def _equip(
        self, toolkit: Toolkit | None, image: str | None, progress: Progress
    ) -> "DockerBackend":
        equipped = copy.copy(self)
        if image:
            equipped._adopt(image, progress)
        elif toolkit and toolkit.debian:
            recipe = images.Recipe(
                self._tag, toolkit.debian, f"{toolkit.title}, once: {toolkit.cost}"
            )
            equipped._tag, equipped._image_id = recipe.tag, None
            if not equipped.image:
                self._build(recipe, progress)
        if toolkit and toolkit.conda:
            from codeturn.sandbox.toolkits.build import ensure_built

            ensure_built(toolkit, progress)
            equipped.toolkit, equipped.environment = toolkit, toolkit.environment
        return equipped

    def _build(self, recipe: images.Recipe, progress: Progress) -> None:
        with _engine("build the image"):
            images.build(self._api, recipe, self._settings.build_network, progress)

    def _adopt(self, image: str, progress: Progress) -> None:
        """Run on the user's own image, with the variables that it sets."""
        self._tag, self._image_id = image, None
        try:
            if not self.image:
                progress(0, 1, f"Pulling the image {image}")
                with _engine("pull it"):
                    self._client.images.pull(image)
            with _engine("read it"):
                variables = self._client.images.get(image).attrs["Config"].get("Env") or []
            self.environment = ENVIRONMENT | dict(line.split("=", 1) for line in variables)
            with Sandbox(self) as sandbox:
                if sandbox.shell("true", 20).exit_code:
                    raise SandboxError("Bash does not run in it.")
        except SandboxError as error:
            raise CannotGrade(
                f"This task needs the image {image}, with bash and python3. {error}"
            ) from error

    def start(self, limits: Limits) -> ContainerLink:
        with _engine("start a container"):
            container = self._api.create_container(
                self._tag,
                entrypoint=["python3", *GUEST_ARGUMENTS],
                environment=self.environment,
                user="root",
                hostname=HOSTNAME,
                labels={LABEL: owners.owner(os.getpid())},
                working_dir="/",
                # Standard input closes when we detach, or die. The guest then exits, and the
                # engine removes the container.
                stdin_open=True,
                detach=False,
                host_config=self._confinement(limits),
                use_config_proxy=False,
            )["Id"]
            try:
                attached = self._api.attach_socket(
                    container, {"stdin": 1, "stdout": 1, "stderr": 1, "stream": 1}
                )
                self._api.start(container)
            except BaseException:
                self._remove(container)
                raise
        return ContainerLink(attached, lambda: self._remove(container))

    def _confinement(self, limits: Limits) -> docker.types.HostConfig:
        in_memory = f"rw,exec,nosuid,nodev,size={limits.disk_mb}m,nr_inodes={limits.disk_mb * 256}"
        # The kernel counts the two folders in memory against this. It backs up the guest's own
        # watch on the player's processes.
        memory = (limits.memory_mb + 2 * limits.disk_mb + _OVERHEAD_MB) << 20
        return self._api.create_host_config(
            auto_remove=True,
            cap_drop=["ALL"],
            cap_add=["CHOWN", "DAC_OVERRIDE", "FOWNER"],
            init=False,
            log_config=docker.types.LogConfig(type="none"),  # The default stores all our traffic.
            mem_limit=memory,
            memswap_limit=memory,
            mounts=[docker.types.Mount(MOUNT, str(self.toolkit.folder), "bind", read_only=True)]
            if self.toolkit
            else None,
            network_mode="none",
            pids_limit=limits.processes,
            security_opt=["no-new-privileges"],
            tmpfs={"/work": f"{in_memory},mode=755", "/tmp": f"{in_memory},mode=1777"},
        )

    def _remove(self, container: str) -> None:
        with contextlib.suppress(docker.errors.DockerException, OSError):
            try:
                self._api.remove_container(container, force=True)
            except docker.errors.APIError as error:
                if error.status_code == 409:  # The engine is already removing it.
                    self._api.wait(container, timeout=10, condition="removed")

    def _remove_orphans(self) -> None:
        """A kill between creating and starting a container leaves one that will never exit."""
        for container in self._api.containers(all=True, filters={"label": LABEL}):
            is_idle = container["State"] in ("created", "exited", "dead")
            is_stale = is_idle and container["Created"] < time.time() - _ORPHAN_AGE
            if is_stale or owners.has_ended(container["Labels"][LABEL]):
                self._remove(container["Id"])
