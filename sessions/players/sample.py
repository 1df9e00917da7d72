"""A player that hands in one ready solution."""

import threading
from typing import Any

from codeturn.sessions.actions import answer_action
from codeturn.sessions.engine import Session
from codeturn.sessions.events import Actor, Replied
from codeturn.sessions.formats.samples import Sample
from codeturn.tasks.model import content_hash


class SamplePlayer:
    def __init__(self, sample: Sample, name: str) -> None:
        self._sample = sample
        self.actor = Actor("script", name)
        self.settings: dict[str, Any] = {
            "script": content_hash([sample.answer, sample.reply]),
            "sample": sample.number,
        }

    def take_turn(self, session: Session, cancel: threading.Event | None = None) -> None:
        if session.state.turns:
            session.step(":submit")
            return
        if self._sample.reply and session.state.reply is None:
            session.note_reply(Replied(self._sample.reply, (), actor=self.actor))
        session.step(answer_action(self._sample.task, self._sample.answer).text)
