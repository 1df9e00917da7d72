"""Errors that are shown to the user as one message, with no traceback."""


class CodeturnError(Exception):
    """Something went wrong, and the message says what."""


class BadInput(CodeturnError):
    """The user can mend this by changing what they gave us."""


class SandboxError(CodeturnError):
    """A sandbox could not start, or it stopped answering."""


class CannotGrade(CodeturnError):
    """The task is at fault here, so the player gets no score at all."""

    def __init__(self, message: str, flag: str = "cannot-grade", detail: str = "") -> None:
        super().__init__(message)
        self.flag = flag
        """What an audit calls this fault."""
        self.detail = detail or message
        """The cause in full. It may quote the reference, so it is not for players."""
