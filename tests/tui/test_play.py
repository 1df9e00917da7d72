import asyncio

import pytest

from codeturn.errors import SandboxError
from codeturn.sessions.rules import make_rules
from codeturn.sessions.store.connection import LogError
from support.host import is_running, unique_sleep
from support.playing import bash_task


def refuse(_):
    raise LogError("Cannot write the log: database or disk is full.")


async def test_a_person_picks_a_task_solves_it_and_steps_through_it(open_app, log):
    async with open_app(name="p07") as user:
        await user.sees("Print a file")
        await user.press("enter")
        await user.sees("turn 0/30")
        await user.run("ls\n")
        await user.press("f2")
        await user.sees("✗ output")
        await user.run("cat a.txt\n")
        await user.sees("submits the files, and turn 3's output")
        await user.press("ctrl+s")
        await user.sees("What will be submitted")
        await user.press("enter")
        await user.sees("Solved · 3 turns")
        await user.press("escape")
        await user.sees("1/3")
        await user.press("f2")
        await user.sees("p07")
        await user.press("enter")
        await user.sees("Played by p07")
        await user.press("right")
        await user.sees("$ ls")
        assert "$ cat a.txt" not in user.screen
        await user.press("end")
        await user.sees("Solved")
    [summary] = log.sessions()
    assert (summary.player.kind, summary.solved, summary.mixed) == ("person", True, False)


async def test_the_mouse_alone_is_enough_beside_typing(open_app, log):
    async with open_app() as user:
        await user.click("List the fruit  ")
        await user.click("Open")
        await user.sees("turn 0/30")
        await user.type("select name from fruit")
        await user.click("Run")
        await user.sees("5 rows")
        await user.click("Check")
        await user.sees("checks 1/3")
        await user.click("Tests")
        await user.sees("Check at turn 2: passed")
        await user.click("Submit")
        await user.sees("What will be submitted")
        await user.click("Submit  ")
        await user.sees("Solved")
        await user.click("Replay")
        await user.click(" 1 ")
        await user.sees("turn 1/30")


async def test_a_burst_of_input_runs_whole_and_in_order(open_app):
    async with open_app("bash") as user:
        await user.sees("turn 0/30")
        f2 = "\x1bOQ"
        await user.type(f"sleep 0.3; echo 1\necho 22\x7f\ncat a.txt\n{f2}echo unsent")
        await user.sees("checks 1/3")
        actions = [turn.action for turn in user.state.turns]
        assert actions == ["sleep 0.3; echo 1", "echo 2", "cat a.txt", ":check"]
        assert user.editor.text == "echo unsent"


@pytest.mark.parametrize(
    ("task", "typed", "output"),
    [
        ("bash", "for i in 1 2; do\necho $i\ndone\n", "1\n2\n"),
        ("bash", "cat <<END\na\n\nb\nEND\n", "a\n\nb\n"),
        ("python", "for i in (1, 2):\nprint(i)\n\n", "1\n2\n"),
        ("sql", "select count(*) as n\nfrom fruit;\n", "n\n-\n5\n(1 row)\n"),
    ],
)
async def test_enter_waits_for_the_end_of_the_code(open_app, task, typed, output):
    async with open_app(task) as user:
        await user.sees("turn 0/30")
        assert (await user.run(typed)).output == output
        assert len(user.state.turns) == 1


async def test_history_brings_back_actions_and_keeps_what_was_being_typed(open_app):
    async with open_app("bash") as user:
        await user.sees("turn 0/30")
        await user.run("echo 1\n")
        await user.run("echo 2\n")
        await user.type("half")
        await user.press("up", "up")
        assert user.editor.text == "echo 1"
        await user.press("down", "down")
        assert user.editor.text == "half"


async def test_tab_completes_paths_tables_and_columns(open_app):
    async with open_app(bash_task(files={"my notes/a.txt": "", "my notes/b.txt": ""})) as user:
        await user.sees("turn 0/30")
        await user.type("cat m\t\t")
        await user.sees("b.txt")
        await user.press("down", "enter")
        assert user.editor.text == r"cat my\ notes/b.txt"
    async with open_app("sql") as user:
        await user.sees("turn 0/30")
        await user.type("select f.pr\t, col\t from fru\t")
        await user.until(lambda: user.editor.text == "select f.price, colour from fruit")
        await user.type(" as f join crate c on c.\t")
        await user.sees("c.colour")
        assert "c.price" not in user.screen
        assert not user.state.turns


async def test_editing_a_file_is_a_turn_and_so_is_reading_one(open_app):
    async with open_app("bash") as user:
        await user.sees("turn 0/30")
        await user.press("ctrl+o")
        await user.sees("Edit a file")
        await user.type("a.\t\n")
        await user.sees("Save")
        await user.type("oh ")
        await user.press("ctrl+s")
        await user.sees("~ /work/a.txt")
        assert user.state.turns[0].action == ":edit a.txt\noh hello\n"
        await user.type(":edit a.txt\n")
        await user.sees("Save")
        await user.type("unwanted")
        await user.press("escape")
        await user.click("Discard  ")
        await user.sees("turn 2/30")
        assert (await user.run("cat a.txt\n")).output == "oh hello\n"
        assert user.state.turns[1].action == ":view a.txt"
        await user.run("printf 'a\\r\\nb\\n' > mixed\n")
        await user.type(":edit mixed\n")
        await user.sees("Cannot edit mixed")


async def test_the_solution_starts_as_what_was_defined_and_can_be_edited(open_app):
    async with open_app("python") as user:
        await user.sees("submits nothing yet")
        await user.run("def double(x): return x\n")
        await user.press("f2")
        await user.sees("✗ test_five")
        await user.press("f3")
        await user.sees("1  def double(x): return x")
        await user.press("end")
        await user.type(" * 2")
        await user.press("ctrl+s")
        await user.sees("turn 3/30")
        assert (await user.run("double(21)\n")).output == "42\n"
        await user.type(":submit\n")
        await user.sees("Solved")


async def test_a_solution_that_never_loads_can_be_interrupted_and_a_refused_one_comes_back(
    open_app, log, monkeypatch
):
    async with open_app("python") as user:
        await user.sees("turn 0/30")
        await user.press("f3")
        await user.sees("Save")
        await user.type("while True: pass")
        with monkeypatch.context() as patch:
            patch.setattr(log, "append", refuse)
            await user.press("ctrl+s")
            await user.sees("Cannot write the log")
            await user.sees("1  while True: pass")
        await user.press("ctrl+s")
        await user.sees("Interrupt")
        await user.type("next")
        await user.press("ctrl+c")
        await user.sees("it was interrupted")
        assert (user.state.answer().solution, user.editor.text) == ("while True: pass", "next")


async def test_an_earlier_turn_can_be_handed_in(open_app):
    async with open_app("bash") as user:
        await user.sees("turn 0/30")
        await user.run("cat a.txt\n")
        await user.run("echo later\n")
        await user.press("ctrl+s")
        await user.sees("Take the answer from")
        await user.press("down")
        await user.sees("turn 1's output")
        await user.press("enter")
        await user.sees("Solved")
        assert user.state.end.answer_turn == 1


async def test_the_screen_works_while_code_runs_and_can_interrupt_it(open_app):
    async with open_app("bash") as user:
        await user.sees("turn 0/30")
        await user.type("sleep 25\nnext")
        await user.sees("Interrupt")
        await user.press("f1")
        await user.sees("In the editor")
        await user.press("escape")
        assert user.state.turns[0].outcome is None
        await user.press("ctrl+c")
        await user.sees("Stopped: it was interrupted.")
        assert (user.editor.text, user.state.mixed) == ("next", False)


async def test_a_pause_hides_the_task_stops_the_clock_and_takes_no_input(open_app):
    async with open_app("bash") as user:
        await user.sees("Print a.txt.")
        session = user.app.screen.session
        await user.press("f4")
        await user.sees("The clock is stopped")
        stopped_at = session.elapsed
        await user.type("ls")
        await user.press("ctrl+j", "f2", "ctrl+s")
        await asyncio.sleep(0.2)
        assert "Print a.txt." not in user.screen
        assert session.elapsed == stopped_at
        await user.press("f4")
        await user.until(lambda: session.elapsed > stopped_at)
        assert (user.state.turns, user.editor.text) == ((), "")


async def test_giving_up_asks_first_and_leads_to_the_next_task(open_app):
    async with open_app("bash") as user:
        await user.sees("turn 0/30")
        await user.press("ctrl+g")
        await user.sees("Give up?")
        await user.press("enter")  # The safe answer has the focus.
        assert user.state.status == "open"
        await user.press("ctrl+g")
        await user.sees("Give up?")
        await user.press("left", "enter")
        await user.sees("Gave up")
        await user.press("f8")
        await user.sees("List the fruit.")


async def test_a_slip_costs_no_turn_and_the_last_turn_leaves_time_to_submit(open_app):
    async with open_app("bash", rules=make_rules(max_turns=1)) as user:
        await user.sees("turn 0/1")
        await user.type(":chekc\n")
        await user.sees("There is no command")
        assert (user.state.turns, user.editor.text) == ((), ":chekc")
        await user.press("ctrl+u")
        await user.run("cat a.txt\n")
        await user.type("echo more\n")
        await user.until(lambda: user.editor.text == "echo more")
        await user.press("ctrl+u")
        await user.type(":submit\n")
        await user.until(lambda: user.state.solved)
        assert user.state.status == "submitted"


async def test_work_that_runs_out_of_time_is_graded(open_app):
    async with open_app("bash", rules=make_rules(time_limit=1000)) as user:
        await user.sees("/16:40")
        await user.run("cat a.txt\n")
        user.app.screen.session._clock.set(1000)
        await user.sees("Solved (limit)")


async def test_output_is_only_ever_text(open_app):
    nasty = r"[/tmp] [bold]a[i] \033[31mred\033]0;title\a \233 日本語 \377\0 \342\200\256"
    async with open_app("bash", size=(120, 30), name="[/x]") as user:
        await user.sees("turn 0/30")
        await user.run(f"printf '{nasty}' | tee \"$(printf '[b]\\033c')\"; printf '\\033[2J' > f\n")
        await user.sees(r"[/tmp] [bold]a[i] ␛[31mred␛]0;title␇ � 日本語 �␀ \u202e")
        await user.sees("+ /work/[b]␛c")
        for keys, expected in (("ls \t", "a.txt"), ("\x15:edit [/no]/..\x00\n", "")):
            await user.type(keys)
            await user.sees(expected)
            assert "\x1b" not in user.screen
    async with open_app(bash_task(name="test/other", files={"f": "\x1b[2J[/b]"})) as user:
        await user.sees("turn 0/30")
        await user.type(":edit f\n")
        await user.sees("␛[2J[/b]")
    async with open_app("sql") as user:
        await user.sees("turn 0/30")
        await user.run("select '[/a]' || char(27) as \"[b]\", x'ff00', cast(x'ff' as text);\n")
        await user.sees("[/a]␛ │ x'ff00' │ �")


async def test_a_long_output_can_be_paged(open_app):
    async with open_app("bash") as user:
        await user.sees("turn 0/30")
        await user.run("seq 100000\n")
        await user.sees("100000")
        await user.press("pageup", "pageup")
        await user.until(lambda: "99999" not in user.screen)
        await user.run("echo back down\n")
        await user.sees("│ back down")


async def test_quitting_ends_running_code_and_the_session_resumes_with_its_draft(open_app, log):
    sleep = unique_sleep()
    async with open_app("bash") as user:
        await user.sees("turn 0/30")
        await user.run(f"cd /tmp; {sleep} &\n")
        await user.type("echo half a thou")
        await user.until(lambda: is_running(sleep))
        await user.press("ctrl+q")
    assert not is_running(sleep)
    async with open_app("bash") as user:
        await user.sees("was left after 1 turn")
        await user.press("enter")
        await user.sees("echo half a thou")
        assert (await user.run("ght in $PWD\n")).output == "half a thought in /tmp\n"
    assert len(list(log.sessions())) == 1


async def test_an_action_that_the_log_refuses_does_not_run_and_comes_back(
    open_app, log, monkeypatch
):
    async with open_app("bash") as user:
        await user.sees("turn 0/30")
        with monkeypatch.context() as patch:
            patch.setattr(log, "append", refuse)
            await user.type("echo once >> f; cat f\n")
            await user.sees("disk is full")
        assert (await user.run("\n")).output == "once\n"


async def test_without_a_sandbox_the_app_says_how_to_mend_it(open_app, log, monkeypatch, tmp_path):
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/nothing.sock")
    async with open_app(sandbox="docker") as user:
        await user.sees("Print a file")
        await user.press("enter")
        await user.sees("That sandbox does not work here")
        await user.sees("Suites")
    with pytest.raises(SandboxError, match="Install and start Docker"):
        async with open_app("bash", sandbox="docker") as user:
            await user.until(lambda: user.app.return_code is not None)
    assert not list(log.sessions())
