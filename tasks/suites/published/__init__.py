"""The published suites. To add one, write its module and list it here."""

from codeturn.tasks.suites.published import bigcodebench, humaneval, intercode, pro
from codeturn.tasks.suites.published.source import Published

PUBLISHED: dict[str, Published] = {
    suite.name: suite
    for module in (intercode, bigcodebench, humaneval, pro)
    for suite in module.SUITES
}
