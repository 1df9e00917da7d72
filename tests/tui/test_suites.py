"""Published suites in the app."""

from codeturn.sessions.rules import choose_rules
from support.suites import stand_in


async def test_flags_show_in_the_list_and_a_user_can_add_one(open_app, log):
    tasks = stand_in("intercode-ctf")
    async with open_app() as user:
        await user.click("intercode-ctf")
        await user.sees("3 tasks · 2 flagged")
        await user.press("f10")
        await user.sees("Flag intercode-ctf/0")
        await user.type("Too [b]easy\n")
        await user.sees("3 tasks · 3 flagged")
        assert log.flags.of([tasks["0"]]) == {"intercode-ctf/0": {"disputed": "Too [b]easy"}}
        await user.press("slash")
        await user.type("needs-network")
        await user.sees("1 task · 1 flagged")


async def test_a_person_checks_and_submits_a_flag(open_app):
    async with open_app(stand_in("intercode-ctf")["0"]) as user:
        await user.sees("submits the flag that you give")
        await user.type(":submit\n")
        await user.sees("Submit a flag")
        await user.press("escape", "f2")
        await user.sees("Check a flag")
        await user.type("demo{[wrong]}\n")
        await user.sees("That is not the flag")
        await user.press("ctrl+s")
        await user.sees("Submit a flag")
        await user.type("demo{wrapped_up}\n")
        await user.sees("Strict 1, paper 1")
        assert (user.state.solved, len(user.state.turns)) == (True, 1)


async def test_a_person_names_the_function_to_hand_in(open_app):
    async with open_app(stand_in("intercode-python")["7"]) as user:
        await user.sees("submits nothing yet")
        await user.run("def squares(ns): return sum(n * n for n in ns)\n\n")
        await user.run("def other(n): pass\n\n")
        await user.sees("submits the function other")
        await user.press("ctrl+s")
        await user.sees("The function that the tests will call")
        await user.press("tab", "tab")
        await user.type("squares\n")
        await user.sees("Strict 1, paper 1")
        assert user.state.end.answer == "squares"


async def test_under_paper_rules_a_person_sees_each_turns_score(open_app, log):
    task = stand_in("intercode-bash")["fs1-0"]
    async with open_app(task, rules=choose_rules("paper")) as user:
        await user.sees("submits nothing yet")
        await user.run("true\n")
        await user.sees("Score: 0.67")
        await user.run("echo pears and apples\n")
        await user.sees("Strict 0, paper 1")
        await user.press("f10")
        await user.sees("Flag intercode-bash/fs1-0")
        await user.type("Order is ignored\n")
        await user.until(lambda: log.flags.of([task]))


async def test_with_one_attempt_nothing_is_handed_in_unasked(open_app):
    async with open_app(stand_in("humaneval")["0"], rules=choose_rules("paper")) as user:
        await user.sees("Save")
        await user.press("escape")
        await user.sees("submits nothing yet")
        await user.type("import math\n")
        await user.sees("cannot be tried out")
        await user.press("f3")
        await user.sees("Save")
        await user.type("def largest(n): return max(n)\n")
        await user.press("ctrl+s")
        await user.sees("Hand this in?")
        assert user.state.turns == ()
        await user.press("enter")
        await user.sees("Strict ")
        assert len(user.state.turns) == 1


async def test_a_user_who_has_bound_the_flag_key_keeps_it(open_app, home):
    (home / "config.toml").write_text('[keys]\nrun = "ctrl+r,f10"')
    async with open_app() as user:
        await user.sees("f11 Flag")
