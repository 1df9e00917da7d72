"""A form of the study's questions."""

from collections.abc import Sequence

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.widgets import Button, Input, Label, OptionList

from codeturn.errors import BadInput
from codeturn.sessions.display import one_line, visible
from codeturn.studies.study.questions import Question
from codeturn.tui.participant.pages import Heading, StepScreen


class _Choice(OptionList):
    """Radio buttons whose labels wrap, and whose state does not depend on colour."""

    BINDINGS = [Binding("space", "select", show=False)]

    def __init__(self, choices: Sequence[str]) -> None:
        self._choices = choices
        self.value = ""
        super().__init__(*map(self._label, choices), compact=True)

    @on(OptionList.OptionSelected)
    def _chosen(self, event: OptionList.OptionSelected) -> None:
        self.value = self._choices[event.option_index]
        for index, choice in enumerate(self._choices):
            self.replace_option_prompt_at_index(index, self._label(choice))

    def _label(self, choice: str) -> Content:
        return Content(f"({'•' if choice == self.value else ' '}) {one_line(choice)}")


class _Field(Vertical):
    def __init__(self, question: Question) -> None:
        super().__init__()
        self.question = question
        self.entry = _Choice(question.choices) if question.choices else Input(compact=True)
        self._problem = Label(classes="problem")
        self._problem.display = False

    def compose(self) -> ComposeResult:
        optional = "" if self.question.required else " (optional)"
        yield Label(Content.assemble((visible(self.question.text), "bold"), (optional, "$muted")))
        yield self.entry
        yield self._problem

    def is_sound(self) -> bool:
        """If not, the field now says why."""
        try:
            self.question.parse(self.entry.value)
            self._problem.display = False
        except BadInput as error:
            self._problem.update(Content(visible(str(error))))
            self._problem.display = True
        return not self._problem.display


class QuestionsScreen(StepScreen[dict[str, str]]):
    """Its result is what was typed or chosen, by question id."""

    DEFAULT_CSS = """
    QuestionsScreen {
        #form {
            padding: 1 2 0 2;
            border: round $border-blurred;
            border-title-color: $primary;
            scrollbar-size: 1 1;
        }
        _Field { height: auto; margin-bottom: 1; }
        _Field > Label { width: 1fr; }
        .problem { color: $error; }
        #form Input, #form Input:focus { padding: 0 1; background: $panel; }
        #form _Choice { max-height: 100; background: $background; background-tint: transparent; }
        _Choice > .option-list--option-highlighted {
            background: $background; color: $foreground; text-style: none;
        }
        _Choice:focus > .option-list--option-highlighted {
            background: $primary; color: $background; text-style: bold;
        }
    }
    """
    AUTO_FOCUS = ""

    def __init__(self, heading: Heading, title: str, questions: Sequence[Question]) -> None:
        super().__init__(heading, {"send": "Continue"})
        self._form_title = title
        self._fields = [_Field(question) for question in questions]

    def compose_body(self) -> ComposeResult:
        with VerticalScroll(id="form", can_focus=False) as form:
            form.border_title = self._form_title
            yield from self._fields

    def on_mount(self) -> None:
        self._fields[0].entry.focus(scroll_visible=False)

    @on(Input.Submitted)
    @on(OptionList.OptionSelected)
    def _answered(self, event: Input.Submitted | OptionList.OptionSelected) -> None:
        """On from that field, and not from the focus, so that a doubled key skips no question."""
        if (field := event.control.query_ancestor(_Field)).is_sound():
            stops = [*(each.entry for each in self._fields), self.query_one(Button)]
            stops[self._fields.index(field) + 1].focus()

    @on(Button.Pressed)
    def _send(self) -> None:
        if unsound := [field for field in self._fields if not field.is_sound()]:
            unsound[0].entry.focus()
        else:
            self.close({field.question.id: field.entry.value for field in self._fields})
