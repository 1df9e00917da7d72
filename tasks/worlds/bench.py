"""Where Python tests run. Each run is a new process, in a sandbox shown to be clean."""

from collections.abc import Hashable

from codeturn.sandbox.sandbox import Sandbox
from codeturn.tasks.worlds.base import Worlds


class Benches(Worlds):
    @property
    def kind(self) -> Hashable | None:
        task = self.task
        if task.files or task.assets or task.setup or task.database or task.dump or task.tools:
            return None
        return "bench", task.toolkit, task.image, task.folder, task.limits

    def _fill(self, sandbox: Sandbox) -> None:
        super()._fill(sandbox)
        toolkit = self.conditions.backend.toolkit
        sandbox.begin(track_files=False)
        sandbox.preload(toolkit.preload if toolkit else ())

    def _enter(self, sandbox: Sandbox) -> None:
        pass

    def _renew(self, sandbox: Sandbox) -> bool:
        return sandbox.renew()
