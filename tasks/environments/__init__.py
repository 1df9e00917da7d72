"""One environment for each language. To add one, write its module and list it here."""

from codeturn.tasks.environments.base import Environment
from codeturn.tasks.environments.bash import BashEnvironment
from codeturn.tasks.environments.python import PythonEnvironment
from codeturn.tasks.environments.sql import SqlEnvironment
from codeturn.tasks.model import Language

ENVIRONMENTS: dict[Language, type[Environment]] = {
    "bash": BashEnvironment,
    "sql": SqlEnvironment,
    "python": PythonEnvironment,
}
