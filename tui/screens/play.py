"""A person plays a task."""

import asyncio
import contextlib

from textual import work
from textual.screen import ModalScreen

from codeturn.errors import CodeturnError
from codeturn.sessions.actions import Action, InvalidAction, Kind, parse_action
from codeturn.sessions.store.log import Draft
from codeturn.tasks.environments.python import SOLUTION
from codeturn.tasks.model import TaskView
from codeturn.tui.keys import bind
from codeturn.tui.render.lines import Block
from codeturn.tui.render.transcript import notice
from codeturn.tui.screens.acting import NO_TURNS
from codeturn.tui.screens.dialogs import Ask, AskText, Curtain
from codeturn.tui.screens.editing import EditingScreen
from codeturn.tui.screens.live import Opener
from codeturn.tui.screens.submit import SubmitDialog

_HINTS = {
    "bash": "Type a command. Enter runs it; Tab completes paths.",
    "sql": "Type a query ending in ; and press Enter. Tab completes names.",
    "python": "Type Python. Enter runs it; a blank line ends a block.",
}
_ONE_ATTEMPT = "Under these rules code cannot be tried out. Write it in the solution, and save."
_LAST_CALL = 30
_SEND_IT = "Time is nearly up. Only what you have run or saved is graded."
_UNSENT = "Time ran out. The text in the editor was not graded, and is kept in the log as a draft."


class PlayScreen(EditingScreen):
    BINDINGS = [
        *(bind(name) for name in ("run", "check", "submit", "solution", "open_file", "pause")),
        bind("give_up"),
        bind("back", "done"),
        bind("back", show=False),
    ]

    def __init__(self, task: TaskView, opener: Opener) -> None:
        super().__init__(task, opener, _HINTS[task.language])
        self._warned = self._left_unsent = False

    async def opened(self, draft: Draft) -> None:
        state = self.session.state
        ran = [action.body for t in state.turns if (action := t.parsed) and action.kind == "run"]
        self.prompt.history[:0] = [code.rstrip() for code in ran]
        self._put_back(draft.text)
        if draft.file:
            edit = parse_action(draft.file)
            self._edit(edit.path, edit.body)
        elif self._has_one_attempt:
            self._edit(SOLUTION)

    def draft(self) -> tuple[str, str]:
        unsent = "\n".join(filter(None, [*self.waiting, self.prompt.editor.text]))
        return unsent, self._file.action.text if self._file else ""

    def extra_blocks(self) -> list[Block]:
        return super().extra_blocks() + [notice(_UNSENT, "warning")] * self._left_unsent

    def redraw(self) -> None:
        super().redraw()
        if self.state:
            self.prompt.display = self.is_open and not self._file
            self.transcript.display = not self._file
            if not self.state.turns_left:
                self.prompt.editor.placeholder = NO_TURNS
            if not self.is_open:
                self._close_file()
                self.transcript.focus()

    def tick(self) -> None:
        super().tick()
        if not self.is_open or self.session.time_left > _LAST_CALL:
            return
        if self.session.time_left <= 0 and not self.turn_lock.locked():
            self._time_is_up()
        elif self._has_unsent and not self._warned:
            self._warned = True
            self.notify(_SEND_IT, severity="warning", timeout=10)

    @property
    def _has_unsent(self) -> bool:
        return bool(self.prompt.editor.text.strip() or (self._file and self._file.modified))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        state, running = self.state, self.activity == "running…"
        can_act = self.is_open and not self._file
        has_turns = can_act and state is not None and state.turns_left > 0
        allowed = {
            "run": not running and (has_turns or state is None),
            "interrupt": running,
            "check": has_turns and state is not None and state.checks_left > 0,
            "solution": has_turns and self._environment.has_solution,
            "open_file": has_turns and self._environment.has_files,
            "submit": can_act,
            "give_up": can_act,
            "pause": self.is_open,
            "done": state is not None and not self.is_open,
        }
        return allowed[action] if action in allowed else super().check_action(action, parameters)

    def action_run(self) -> None:
        if self.prompt.editor.text.strip():
            self.prompt.send()

    def action_check(self) -> None:
        """A doubled key must not spend two checks. Typing `:check` always takes one."""
        sent = [*(turn.action for turn in self.session.state.turns[-1:]), *self.waiting]
        if self._environment.takes == "flag":
            self._ask_for_flag("check")
        elif sent[-1:] == [":check"] and not self.problem:
            self.notify("Nothing has been run since the last check.")
        else:
            self.take(":check")

    def action_interrupt(self) -> None:
        self.session.interrupt(self.app.person)

    @work
    async def action_submit(self) -> None:
        async with self.turn_lock:  # The dialog shows the answer after all that was typed ahead.
            if not self.is_open:
                return
        if self._environment.takes == "flag":
            self._ask_for_flag("submit")
        elif action := await self.app.push_screen_wait(SubmitDialog(self.session.state)):
            self.take(action.text)

    @work
    async def _ask_for_flag(self, kind: Kind) -> None:
        verb, last = kind.capitalize(), self.session.state.answer().text
        question = AskText(f"{verb} a flag", "Type or paste the flag.", verb, last)
        if flag := await self.app.push_screen_wait(question):
            self.take(Action(kind, flag).text)

    @work
    async def action_give_up(self) -> None:
        question = Ask("Give up?", "The session ends, and counts as not solved.", "Give up", False)
        if await self.app.push_screen_wait(question):
            self.take(":give-up")

    @work
    async def action_pause(self) -> None:
        closed = asyncio.Event()
        curtain = Curtain()
        self.app.push_screen(curtain, lambda _: closed.set())
        async with self.turn_lock:
            if await self.attempt("pausing…", self.session.pause):
                curtain.clock_stopped(self.session.elapsed)
            else:
                curtain.close(None)
            await closed.wait()
            await self.attempt("", self.session.unpause)

    def action_done(self) -> None:
        self.action_back()

    def entered(self, text: str) -> None:
        with contextlib.suppress(InvalidAction):
            action = parse_action(text)
            if action.kind == "edit" and not action.body.strip():
                self._edit(action.path)
                return
            if action.kind == "run" and self._has_one_attempt:
                self._put_back(text)
                self.notify(_ONE_ATTEMPT, severity="warning")
                return
            if self._environment.takes == "flag" and text.strip() in (":check", ":submit"):
                self._ask_for_flag(action.kind)
                return
        sent = text if text.startswith(":") else text.rstrip()
        self.take(sent, lambda refused: self._put_back(sent if refused else ""))

    @work
    async def _time_is_up(self) -> None:
        async with self.turn_lock:
            if not self.is_open:
                return
            draft, self._left_unsent = self.draft(), self._has_unsent
            while isinstance(self.app.screen, ModalScreen):
                self.app.pop_screen()
            with contextlib.suppress(CodeturnError):
                await self.driver.call(lambda: self.session.save_draft(*draft))
            await self.attempt("grading…", self.session.enforce_time_limit)

    def _put_back(self, text: str) -> None:
        if text:
            self.prompt.editor.replace_all("\n".join(filter(None, [text, self.prompt.editor.text])))
