"""The files that are not Python are found at run time. `.ci/wheel` runs this on real installs."""

import re
import subprocess

import httpx
import pytest

from codeturn.themes import load_themes
from support.host import CODETURN, codeturn, json_lines
from support.studies import frozen
from support.terminal import Terminal

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("quickest_sandbox")]


def test_every_starter_task_is_solved_by_its_reference_and_both_pages_are_written(tmp_path):
    played = json_lines("run", "starter", "--player", "reference")
    assert [session["solved"] for session in played] == [True] * 36
    codeturn("report", "-o", tmp_path / "report.html")
    codeturn("export", played[0]["id"], "-o", tmp_path / "session.html")
    report, session = ((tmp_path / f"{n}.html").read_text("utf-8") for n in ("report", "session"))
    assert all(part in report for part in ("<style>", "<svg", "reference"))
    assert all(part in session for part in ("<style>", "grep -c ERROR"))


def test_the_scaffold_installs(tmp_path):
    codeturn("suite", "new", tmp_path / "mine")
    assert json_lines("suite", "add", "mine", tmp_path / "mine")[0]["tasks"] == 3


def test_the_app_opens_in_a_theme_of_ours(home):
    themes, problems = load_themes()
    assert (set(themes), problems) == ({"dark", "light", "high-contrast"}, [])
    (home / "config.toml").write_text('theme = "light"')
    with Terminal(*CODETURN) as terminal:
        terminal.sees("Count the lines of a log")
    backgrounds = {cell.bg for row in terminal.screen.buffer.values() for cell in row.values()}
    assert themes["light"].background[1:].lower() in backgrounds


def test_the_served_pages_have_their_files(log):
    frozen(log)
    [invited] = json_lines("study", "invite", "trial")
    with subprocess.Popen([*CODETURN, "serve", "--port", "0"], stdout=subprocess.PIPE) as server:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+", server.stdout.readline().decode())[0]
            with httpx.Client(
                base_url=url, headers={"Origin": url}, timeout=60, trust_env=False
            ) as client:
                pages = client.get("/").text
                pages += client.post(
                    "/", data={"code": invited["code"]}, follow_redirects=True
                ).text
                files = set(re.findall(r'(?:href|src)="([\w/]+\.(?:css|js))"', pages))
                assert {file.partition("/")[0] for file in files} == {"static", "textual"}
                assert {client.get(file).status_code for file in files} == {200}
        finally:
            server.terminate()
