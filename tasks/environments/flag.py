"""Capture the flag: a shell among the task's files, and a piece of text to find and hand in."""

from codeturn.tasks.environments.bash import BashEnvironment
from codeturn.tasks.outcome import Answer, Score, part, strict


class FlagEnvironment(BashEnvironment):
    graded = "Find the flag, and hand it in with `:submit FLAG`. Letter case does not matter."
    takes = "flag"

    def strict(self, answer: Answer) -> Score:
        right = answer.text.lower() == self.task.reference.strip().lower()
        wrong = "That is not the flag." if answer.text else "No flag was given."
        return strict(1, (part("flag", None if right else wrong),))

    def paper(self, answer: Answer) -> tuple[Score, ...]:
        return (Score("paper", 1, self.strict(answer).value),) if self.task.benchmark else ()

    def reference_is_empty(self) -> bool:
        """The reference is the flag, and no command to run."""
        return False
