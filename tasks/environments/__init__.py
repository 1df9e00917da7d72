"""The places where tasks are played. To add one, write its module and list it here."""

from codeturn.sandbox.protocol import Backend, Progress, unobserved
from codeturn.sandbox.toolkits import TOOLKITS
from codeturn.tasks.environments.absent import AbsentEnvironment
from codeturn.tasks.environments.base import Environment
from codeturn.tasks.environments.bash import BashEnvironment
from codeturn.tasks.environments.flag import FlagEnvironment
from codeturn.tasks.environments.intercode_bash import InterCodeBashEnvironment
from codeturn.tasks.environments.python import FunctionEnvironment, PythonEnvironment
from codeturn.tasks.environments.sql import MySqlEnvironment, SqlEnvironment
from codeturn.tasks.model import Task, TaskView

ENVIRONMENTS: dict[str, type[Environment]] = {
    "bash": BashEnvironment,
    "sql": SqlEnvironment,
    "python": PythonEnvironment,
    "flag": FlagEnvironment,
    "function": FunctionEnvironment,
    "intercode-bash": InterCodeBashEnvironment,
    "mysql": MySqlEnvironment,
    "absent": AbsentEnvironment,
}


def environment_of(task: TaskView) -> type[Environment]:
    return ENVIRONMENTS[task.environment or task.language]


def equip(backend: Backend, task: Task, progress: Progress | None = None) -> Backend:
    """The back end with all that `task` needs. The first call may take minutes."""
    return backend.equipped(TOOLKITS.get(task.toolkit), task.image or None, progress or unobserved)
