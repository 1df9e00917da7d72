"""What can be asked of a logged session: its requests, its reference, notes, and a new run."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator
from typing import TypeVar

from textual import work

from codeturn.errors import CodeturnError
from codeturn.sandbox.protocol import Backend, Progress
from codeturn.sessions import display, noting
from codeturn.sessions.rerun import Job, Rerun, rerun, runnable_task
from codeturn.sessions.rewind import Rewind
from codeturn.tasks.worlds.shared import Shared
from codeturn.tui.driver import Driver
from codeturn.tui.keys import bind
from codeturn.tui.render import inspection
from codeturn.tui.screens.forms import Form
from codeturn.tui.screens.reading import Reader
from codeturn.tui.screens.stepping import SteppingScreen

T = TypeVar("T")


class InspectingScreen(SteppingScreen):
    BINDINGS = [
        bind("verify"),
        bind("curve", label="Grade"),
        bind("note"),
        bind("sent", show=False),
        bind("reference", show=False),
    ]

    def __init__(self, rewind: Rewind, task_changed: bool) -> None:
        super().__init__(rewind, task_changed)
        self._driver = Driver()
        self.running = contextlib.ExitStack()
        """What is entered here ends with the work, or with the screen."""

    def on_unmount(self) -> None:
        self._driver.close()
        self.running.close()

    @contextlib.contextmanager
    def reporting(self) -> Iterator[None]:
        try:
            yield
        except CodeturnError as error:
            self.notify(str(error), severity="error", timeout=20)

    async def in_a_sandbox(self, job: Callable[[Backend, Progress], T]) -> T:
        """Do slow work off the screen's thread, while the person goes on looking."""
        loop = asyncio.get_running_loop()

        def say(doing: str) -> None:
            self.activity = display.one_line(doing)
            self.show_status()

        def progress(done: int, total: int, doing: str) -> None:
            with contextlib.suppress(RuntimeError):  # The app has closed.
                loop.call_soon_threadsafe(say, f"{doing}…")

        if self.activity:
            raise CodeturnError(f"Wait for this to end: {self.activity}")
        say("Starting a sandbox…")
        backend, played_on = self.app.navigation.backend, self.whole.start.provenance.backend
        try:
            return await self._driver.call(lambda: job(backend(played_on, progress), progress))
        finally:
            self.running.close()
            say("")

    @work
    async def action_verify(self) -> None:
        with self.reporting():
            state, again = self.whole, await self._run_again(charting=False)
            if again.differences:
                self.go(again.differences[0].turn)
            self.app.push_screen(Reader("Verified", inspection.verification(state, again)))

    @work
    async def action_curve(self) -> None:
        with self.reporting():
            again = await self._run_again(charting=True)
            assert again.curve is not None
            await asyncio.to_thread(self.app.launch.log.annotate, self.whole.id, again.curve)
            await self.catch_up()
            self.go(0)
            self.action_turning_point()
            if again.differences:
                turn = again.differences[0].turn
                told = f"Turn {turn} came out differently this time, so the curve may be off."
                self.notify(told, severity="warning", timeout=15)

    @work
    async def action_note(self) -> None:
        turn = self.timeline.step % self.timeline.end
        own = noting.own_note(self.whole, self.app.person, turn)
        title = f"Note on turn {turn}" if turn else "Note on the session"
        hints = {"Note": "", "Labels": "Separated by commas"}
        values, text = (
            {"Note": own.text, "Labels": ", ".join(own.labels)},
            "Empty both to remove it.",
        )
        while given := await self.app.push_screen_wait(Form(title, text, "Save", hints, values)):
            note = self.whole, self.app.person, turn, given["Note"], [given["Labels"]]
            try:
                await asyncio.to_thread(noting.write_note, self.app.launch.log, *note)
                await self.catch_up()
                return
            except CodeturnError as error:
                values, text = given, str(error)

    def action_sent(self) -> None:
        """At the start, the first request; at the end, the last."""
        step, whole = self.timeline.step, self.whole
        turns = whole.turns[max(0, self.turn - 1) : max(1, self.turn)]
        reply = (step == self.timeline.end and whole.reply) or (turns[0].reply if turns else None)
        if reply:
            self.app.push_screen(Reader("Sent to the model", inspection.request(whole, reply)))
        else:
            self.notify("The log has no request to a model for this turn.")

    @work
    async def action_reference(self) -> None:
        with self.reporting():
            log, task_hash = self.app.launch.log, self.whole.start.task_hash
            task = await asyncio.to_thread(log.task, task_hash, with_files=False)
            self.app.push_screen(
                Reader(f"The reference of {task.name}", inspection.reference(task))
            )

    async def _run_again(self, charting: bool) -> Rerun:
        task = await asyncio.to_thread(runnable_task, self.app.launch.log, self.whole)
        job = Job(task, self.whole, charting)
        return await self.in_a_sandbox(
            lambda backend, progress: rerun(
                job, backend, self.running.enter_context(Shared()), progress
            )
        )
