"""Where Python tests run. Each run is a new process, in a sandbox shown to be clean."""

from collections.abc import Hashable

from codeturn.sandbox.sandbox import Sandbox
from codeturn.tasks.worlds.base import SETUP_TIMEOUT, Worlds

# BigCodeBench's evaluator is not root, and some tests count on being refused.
_AS_FOR_A_USER = "chmod a-w / /etc /home /mnt /opt /run /srv /usr /var /var/log; chmod 111 /root"


class Benches(Worlds):
    @property
    def kind(self) -> Hashable | None:
        task = self.task
        if self._has_extras or task.database or task.dump:
            return None
        return "bench", task.benchmark, task.toolkit, task.image, task.folder, task.limits

    def _fill(self, sandbox: Sandbox) -> None:
        super()._fill(sandbox)
        if self.task.benchmark == "bigcodebench":
            sandbox.shell(_AS_FOR_A_USER, SETUP_TIMEOUT)
        toolkit = self.conditions.backend.toolkit
        sandbox.begin(track_files=False)
        sandbox.preload(toolkit.preload if toolkit else ())

    def _enter(self, sandbox: Sandbox) -> None:
        pass

    def _renew(self, sandbox: Sandbox) -> bool:
        return sandbox.renew()
