import pytest

from codeturn.tasks.environments import ENVIRONMENTS
from codeturn.tasks.syntax.definitions import Definitions


@pytest.mark.parametrize(
    ("language", "start", "end"),
    [
        ("bash", "echo 'it", "s'"),
        ("bash", 'echo "a \\" b', '"'),
        ("bash", "ls |", " wc"),
        ("bash", "ls && \\", "\npwd"),
        ("bash", "for f in *; do echo done", "; done"),
        ("bash", "if true; then # it's\n:", "\nfi"),
        ("bash", "case $x in a) ls;;", " esac"),
        ("bash", "f() { echo $(( 1 << 2 ))", "; }"),
        ("bash", "echo $(ls", ")"),
        ("bash", "cat <<-'END'\nit's (", "\n\tEND"),
        ("sql", "SELECT 'a;", "'"),
        ("sql", "SELECT (1 -- it's )", "\n)"),
        ("python", "def f():", "\n    pass"),
        ("python", "x = [1,", "2]"),
        ("python", "x = '''", "'''"),
        ("python", "@cache", "\ndef f(): pass"),
    ],
)
def test_code_that_goes_on_is_told_from_code_that_has_ended(language, start, end):
    assert not ENVIRONMENTS[language].is_complete(start)
    assert ENVIRONMENTS[language].is_complete(start + end)


@pytest.mark.parametrize(
    ("turns", "kept"),
    [
        (["def f(): return 1", "f()", "def f(): return 2"], ["def f(): return 2"]),
        (["import os.path", "import os.path", "x = 1"], ["import os.path"]),
        (["def f(): return N", "N = 1", "N = 2"], ["def f(): return N", "N = 2"]),
        (["A = 1", "B = A", "A = 5", "f = lambda: B"], ["A = 1", "B = A", "f = lambda: B"]),
        (["T = {}", "T[1] = 2", "def f(): return T"], ["T = {}", "T[1] = 2", "def f(): return T"]),
        (["x = 1", "def f(x): return x"], ["def f(x): return x"]),
        (["@staticmethod\ndef f(): pass"], ["@staticmethod", "def f(): pass"]),
        (["if __name__ == '__main__':\n    import sys"], []),
        (
            ["import re", "from __future__ import annotations"],
            ["from __future__ import annotations", "import re"],
        ),
    ],
)
def test_a_solution_keeps_definitions_and_the_values_that_they_need(turns, kept):
    definitions = Definitions()
    for code in turns:
        definitions.add(code, lines_run=99)
    assert list(filter(None, definitions.source.splitlines())) == kept


def test_statements_after_an_error_are_not_kept():
    definitions = Definitions()
    definitions.add("import re\nimport absent\ndef f(): pass", lines_run=1)
    assert definitions.source == "import re\n"
