"""Which sessions are wanted. The app's browser and the command line both say it this way."""

import json
from collections.abc import Iterator

from codeturn.sandbox.guest.wire import scrub
from codeturn.sandbox.records import Record

VERDICTS = {
    "solved": "solved = 1",
    "failed": "solved = 0",
    "none": "solved IS NULL",
    **{status: f"status = '{status}'" for status in ("open", "gave-up", "limit", "error")},
}
_IN_SUITE = "substr(task, 1, instr(task, '/') - 1)"
_STRATEGY = """coalesce(strategy, CASE WHEN player_kind = 'model' AND source IS NULL
    THEN 'default' END)"""
_TAGGED = """task_hash IN (SELECT hash FROM tasks WHERE lower(?) IN (
    SELECT json_extract(data, '$.difficulty')
    UNION SELECT lower(value) FROM json_each(data, '$.tags')))"""
_SAYS = "id IN (SELECT session FROM events WHERE id IN (SELECT rowid FROM search(?)))"
_NAMES = """instr(lower(printf('%s %s %s %s %s', id, task, player, replace(status, '-', ' '),
    CASE solved WHEN 1 THEN 'solved' WHEN 0 THEN 'failed' END)), lower(?))"""


class Filter(Record, frozen=True, kw_only=True):
    """A session must match all that is given."""

    ids: tuple[str, ...] | None = None
    suite: str | None = None
    task: str | None = None
    """A task, or a suite."""
    tags: tuple[str, ...] = ()
    """A task's difficulty counts as a tag."""
    player: str | None = None
    player_kind: str | None = None
    strategy: str | None = None
    verdict: str | None = None
    labels: tuple[str, ...] = ()
    since: float | None = None
    until: float | None = None
    """When the session started: from `since`, and before `until`."""
    parent: str | None = None
    work: str | None = None
    phrases: tuple[str, ...] = ()
    """Each is in an action, an output or a model's reasoning."""
    words: tuple[str, ...] = ()
    """Each is there, or else in the id, the task, the player or the result."""

    def where(self) -> tuple[str, list[object]]:
        """A condition on the `sessions` table, and its parameters."""
        tests = list(self._tests())
        values = [scrub(v) if isinstance(v, str) else v for _, *given in tests for v in given]
        return " AND ".join(test for test, *_ in tests) or "1", values

    def _tests(self) -> Iterator[tuple[str, *tuple[object, ...]]]:
        ids = None if self.ids is None else json.dumps(self.ids)
        single = {
            "id IN (SELECT value FROM json_each(?))": ids,
            f"{_IN_SUITE} = ?": self.suite,
            ("task = ?" if "/" in (self.task or "") else f"? IN (task, {_IN_SUITE})"): self.task,
            "player = ?": self.player,
            "player_kind = ?": self.player_kind,
            f"{_STRATEGY} = ?": self.strategy,
            "started_at >= ?": self.since,
            "started_at < ?": self.until,
            "parent = ?": self.parent,
            "work = ?": self.work,
        }
        yield from ((test, value) for test, value in single.items() if value is not None)
        if self.verdict:
            yield (VERDICTS[self.verdict],)
        yield from ((_TAGGED, tag) for tag in self.tags)
        for label in self.labels:
            yield "id IN (SELECT session FROM labels WHERE label = ?)", label
        yield from ((_SAYS, _phrase(phrase)) for phrase in self.phrases)
        yield from ((f"({_NAMES} OR {_SAYS})", word, _phrase(word)) for word in self.words)


def _phrase(text: str) -> str:
    """Quoted, so that nothing in it is FTS5's syntax. Its last word may go on."""
    return '"{}"*'.format(text.replace('"', '""').replace("\0", " "))
