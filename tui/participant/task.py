"""A participant plays a task. Nothing is shown of how it was graded."""

import asyncio

from msgspec.structs import replace
from textual import work

from codeturn.studies.study.steps import TaskStep
from codeturn.tui.participant import allowed, guide, words
from codeturn.tui.participant.bar import StudyBar
from codeturn.tui.render.lines import Block
from codeturn.tui.render.transcript import notice
from codeturn.tui.screens.live import Opener
from codeturn.tui.screens.play import PlayScreen


class TaskScreen(PlayScreen):
    def __init__(self, step: TaskStep, opener: Opener) -> None:
        # The title comes with the task, once the clock runs.
        super().__init__(replace(step.task, title=""), opener)
        self.bar = StudyBar(words.progress(step))
        self._practice = step.practice

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action in allowed.IN_A_TASK and super().check_action(action, parameters)

    def extra_blocks(self) -> list[Block]:
        blocks = super().extra_blocks()
        if self._practice and self.state and not self.activity:
            blocks.append(notice(guide.advice(self.state, self.app.keymap), "primary"))
        return blocks

    def redraw(self) -> None:
        """The final scores quote the hidden tests, so a session that is over is never drawn."""
        if self.driver.session is None or not self.session.done:
            super().redraw()
        elif not (self.state and self.state.end):
            self.state = self.session.state
            self.query_one("#body").visible = False
            self._go_on()

    @work
    async def _go_on(self) -> None:
        self.leaving()
        await asyncio.to_thread(self.driver.wait)
        self.app.go_back()
