"""One Bash process for the whole session."""

from __future__ import annotations

import os
import re
import signal

from . import processes
from .child import NOTHING, REPLIES, REQUEST, STATE, WAKE, Child, read_whole
from .runner import Runner
from .supervisor import Run

_SCRIPT = f"/proc/self/fd/{REQUEST}"

# Runs before each prompt. It saves the shell's state, then reports the exit status as a message
# of a fixed 29 bytes (\035), so that nothing has to be looked for in the player's output.
_AFTER_ACTION = rf"""{{ \builtin set -- "$?" "$@"
{{ \builtin declare -p; \builtin declare -f; \builtin alias -p; \builtin printf 'umask '
\builtin umask; }} >|/proc/self/fd/{STATE}
\builtin printf '\0\0\0\035{{"done":true,"exit_code":%3d}}' "$1" >&{REPLIES}; \builtin shift
}} 2>&{NOTHING}"""

# Bash carries on with `b` in `a; b` if `a` survives SIGINT. The trap runs as soon as `a` is over,
# and interrupts the shell itself, unless the action has ended in the meantime.
_BOOT = f"""set +H +o history; shopt -u checkwinsize; unset HISTFILE MAILCHECK; PS1= PS2=
trap '[[ -z ${{BASH_SOURCE-}} ]] || \\builtin kill -INT $$' SIGRTMAX
readonly PROMPT_COMMAND=$(<{_SCRIPT})"""

_OWN_VARIABLE = re.compile(
    rb"^declare -\S+ (BASH\w*|COMP_\w+|DIRSTACK|EPOCH\w+|FUNCNAME|GROUPS|HISTCMD|LINENO"
    rb"|PIPESTATUS|S?RANDOM|SECONDS|SHELLOPTS|_)(=.*)?$",
    re.MULTILINE,
)
_OPTIONS = re.compile(rb'^declare -\S+ (BASHOPTS|SHELLOPTS)="(.*)"$', re.MULTILINE)
# The guest's /proc folders are closed, which `find /` would report here and on no other machine.
_ABOUT_THE_GUEST = re.compile(
    rb"(?:find|du): [^\n]{0,30}proc/1/(?:task/1/)?(?:fd|fdinfo|map_files|ns)"
    rb"[^\n]{1,3}: Permission denied\n"
)
_ENDS_THE_SHELL = {b"errexit", b"onecmd"}


class Shell(Runner):
    """Bash is interactive, so that an error or an interrupt ends the action and not the shell.

    Its own standard error, where prompts go, is discarded; an action's is joined to its output.
    """

    wake = (
        f"\\builtin source {_SCRIPT} <&{NOTHING} 2>&1 {REPLIES}>&- {NOTHING}>&- {STATE}>&-\n"
    ).encode()
    _saved = b""

    def _body(self) -> None:
        os.dup2(WAKE, 0)
        os.close(WAKE)
        os.dup2(NOTHING, 2)
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and exec keeps it.
            signal.signal(number, signal.SIG_DFL)
        os.execvp("bash", ["bash", "--norc", "--noprofile", "--noediting", "-i"])

    def _prepare(self) -> None:
        self._send(_AFTER_ACTION.encode(), _BOOT.replace("\n", "; ").encode() + b"\n", 20)
        if self._saved:
            self._send(_restoring(self._saved), self.wake, 20)

    def _stop(self, child: Child) -> None:
        processes.send([child.pid], signal.SIGRTMAX)

    def run(self, request: bytes, timeout: float) -> Run:
        run = super().run(request, timeout)
        if run.reply:
            self._saved = read_whole(run.child.state)
        run.output = run.output.replace(f"bash: {_SCRIPT}: ".encode(), b"bash: ")
        if b"proc/1/" in run.output:
            run.output = bytearray(_ABOUT_THE_GUEST.sub(b"", run.output))
        return run


def _restoring(saved: bytes) -> bytes:
    """A script that gives a new shell the options, variables, functions and folder of the last."""
    lines = [
        (b"shopt -s " if kind == b"BASHOPTS" else b"set -o ") + name
        for kind, names in _OPTIONS.findall(saved)
        for name in names.split(b":")
        if name not in _ENDS_THE_SHELL
    ]
    lines.append(_OWN_VARIABLE.sub(b"", saved))
    lines.append(rb'set -- "${OLDPWD-}"; \builtin cd -- "$PWD"; OLDPWD=$1; set --')
    return b"\n".join(lines)
