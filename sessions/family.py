"""The tree of forks that a session belongs to."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from codeturn.sessions.store.filters import Filter
from codeturn.sessions.store.log import Log
from codeturn.sessions.store.summary import Summary


class Member(NamedTuple):
    guide: str
    """The lines that join it to its parent, when the tree is drawn."""
    session: Summary


def tree(log: Log, session_id: str) -> list[Member]:
    """From the first ancestor down. Forks come in the order of the turns that they leave at."""
    [root] = log.find(Filter(ids=(log.resolve(session_id),)))
    while root.parent:
        [root] = log.find(Filter(ids=(root.parent,)))
    members, waiting = [], [Member("", root)]
    while waiting:
        members.append(member := waiting.pop())
        stem = member.guide.replace("├─", "│ ").replace("└─", "  ")
        forks = [*log.find(Filter(parent=member.session.id))][::-1]
        forks.sort(key=_place)
        waiting += [
            Member(f"{stem}{'├─' if index else '└─'} ", fork)
            for index, fork in enumerate(reversed(forks))
        ]
    return members


def tallies(sessions: Iterable[Summary]) -> Iterator[str]:
    """How many succeeded, wherever one player went on several times from one turn."""
    forks = sorted((session for session in sessions if session.parent), key=_place)
    for (parent, at, player), group in itertools.groupby(forks, _place):
        if len(verdicts := [fork.solved for fork in group]) > 1:
            judged = [solved for solved in verdicts if solved is not None]
            rest = len(verdicts) - len(judged)
            yield (
                f"After turn {at} of {parent[:8]}, {player} solved {sum(judged)} of {len(judged)}"
                f"{f'; {rest} more have no verdict' * bool(rest)}."
            )


def _place(fork: Summary) -> tuple[str, int, str]:
    return fork.parent or "", fork.forked_at or 0, str(fork.player)
