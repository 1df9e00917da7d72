"""Builds a toolkit's folder, once and without root. No task's code runs while it does."""

import asyncio
import collections
import fcntl
import os
import platform
import shutil
import subprocess
from collections.abc import Coroutine, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from codeturn.errors import SandboxError
from codeturn.sandbox.protocol import Progress
from codeturn.sandbox.toolkits import MOUNT, Toolkit

_READY = ".ready"
_PLATFORMS = {"x86_64": "linux-64", "aarch64": "linux-aarch64", "arm64": "linux-aarch64"}


def is_built(toolkit: Toolkit) -> bool:
    return (toolkit.folder / _READY).exists()


def ensure_built(toolkit: Toolkit, progress: Progress) -> None:
    """A build that was cut off starts over. Of several processes, one builds and the rest wait."""
    if is_built(toolkit):
        return
    folder = toolkit.folder
    progress(0, 1, f"Building {toolkit.title}, once: {toolkit.cost}, in {folder.parent}")
    try:
        if toolkit.pinned:
            _require_compiler()
        folder.parent.mkdir(parents=True, exist_ok=True)
        with open(f"{folder}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if is_built(toolkit):
                return
            shutil.rmtree(folder, ignore_errors=True)
            _run(_install_conda(toolkit, progress))
            if toolkit.pinned:
                _install_pins(toolkit, progress)
            if toolkit.nltk_data:
                _run(_install_nltk_data(toolkit, progress))
            _open_to_all(folder)
            (folder / _READY).touch()
    except Exception as error:  # rattler's errors have no common class.
        raise SandboxError(f"Could not build {toolkit.title}: {error}") from error
    progress(1, 1, f"Built {toolkit.title}")


def _run(work: Coroutine[None, None, None]) -> None:
    """A notebook's own event loop leaves no room for another on its thread."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        asyncio.run(work)
    else:
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, work).result()


def _require_compiler() -> None:
    if (platform.system(), platform.machine()) != ("Linux", "x86_64"):
        raise SandboxError("their pinned versions exist only for Linux on x86_64.")
    if not (shutil.which("gcc") and shutil.which("g++")):
        raise SandboxError("some are compiled, so install gcc and g++ first.")


async def _solve(specs: Sequence[str]) -> tuple[Any, list[Any]]:
    """The platform and its packages. A sandbox is Linux, whatever the host is."""
    import rattler

    target = rattler.Subdir(_PLATFORMS.get(platform.machine(), "linux-64"))
    system = [
        rattler.GenericVirtualPackage(
            rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0")
        )
        for name, version in (("__unix", "0"), ("__linux", "4.18"), ("__glibc", "2.28"))
    ]
    records = await rattler.solve(
        ["conda-forge"], specs, platforms=[target, "noarch"], virtual_packages=system
    )
    return target, records


async def _install_conda(toolkit: Toolkit, progress: Progress) -> None:
    import rattler

    target, records = await _solve(toolkit.conda)

    class Reporter(rattler.InstallerReporter):
        linked = 0

        def on_link_start(self, operation: int, package_name: str) -> int:
            self.linked += 1
            progress(self.linked - 1, len(records), f"Installing {package_name}")
            return operation

    options: dict[str, Any] = {"platform": target, "alternative_target_prefix": MOUNT}
    await rattler.install(records, toolkit.folder, reporter=Reporter(), **options)  # type: ignore[abstract]


async def _install_nltk_data(toolkit: Toolkit, progress: Progress) -> None:
    """conda-forge has it only as one package, of which a hundredth is kept."""
    import rattler

    progress(0, 1, "Unpacking NLTK's data, which takes a few minutes")
    _, records = await _solve(["nltk_data=2022.05.27"])
    package = [record for record in records if record.name.normalized == "nltk_data"]
    whole = toolkit.folder / "whole"
    await rattler.install(package, whole, cache_dir=whole / "cache", show_progress=False)
    for part in toolkit.nltk_data:
        source, target = (root / "lib/nltk_data" / part for root in (whole, toolkit.folder))
        shutil.copytree(source, target)
        if part.startswith("sentiment/"):  # NLTK looks for this one by its archive's name.
            shutil.make_archive(str(target), "zip", target.parent, target.name)
    shutil.rmtree(whole)


def _install_pins(toolkit: Toolkit, progress: Progress) -> None:
    pins = [line for line in toolkit.pins.splitlines() if line and not line.startswith("#")]
    python = [str(toolkit.folder / "bin" / "python"), "-s", "-E"]
    pip = [*python, "-m", "pip", "install", "--no-deps", "--prefer-binary", "--no-input", *pins]
    recent: collections.deque[str] = collections.deque(maxlen=8)
    fetched = 0
    with subprocess.Popen(
        pip, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    ) as process:
        for line in process.stdout or ():
            recent.append(line.strip())
            fetched += line.startswith("Collecting")
            if line.lstrip().startswith(("Collecting", "Building wheel ", "Installing collected")):
                progress(fetched, len(pins) + 1, line.strip().partition(":")[0])
    if process.returncode:
        raise SandboxError("pip failed.\n" + "\n".join(recent))


def _open_to_all(folder: Path) -> None:
    """Started by root, a local sandbox reads its files as nobody."""
    for parent, _, files in os.walk(folder):
        for path in (parent, *(os.path.join(parent, name) for name in files)):
            mode = os.lstat(path).st_mode
            wanted = mode | 0o044 | (0o011 if mode & 0o100 else 0)
            if wanted != mode and not os.path.islink(path):
                os.chmod(path, wanted)
