import contextlib
import re
import warnings
from pathlib import Path

import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

from codeturn import BadInput, CodeturnError, load_session
from codeturn.tasks import suites
from support.suites import install, stand_in

ID = "codeturn.sessions.gym:codeturn/Task-v0"
TASK = "starter/bash-01"
MANUAL = Path(__file__).parents[2] / "docs" / "gymnasium.md"

pytestmark = pytest.mark.usefixtures("quickest_sandbox")


def test_it_passes_gymnasiums_check_without_a_warning():
    with gymnasium.make(ID) as env, warnings.catch_warnings(action="error", category=UserWarning):
        check_env(env.unwrapped)


@pytest.mark.parametrize("number", [0, 1])
def test_the_manuals_examples_print_what_it_says(number, capsys):
    examples = re.findall(r"```python\n(.*?)```\s+```text\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    code, printed = examples[number]
    exec(code, {"__name__": "__main__"})
    assert capsys.readouterr().out == printed


def test_a_limit_truncates_and_the_episode_is_logged_as_a_scripts(log):
    with gymnasium.make(ID, tasks=TASK, max_turns=1, player="anonymous") as env:
        session = env.reset()[1]["session"]
        assert env.step("grep -c ERROR server.log")[1:4] == (0, False, False)
        assert env.step("ls")[1:4] == (1, False, True)
        with pytest.raises(gymnasium.error.ResetNeeded):
            env.step("ls")
    [logged] = log.sessions()
    assert (logged.id, logged.player.kind, logged.status) == (session, "script", "limit")


def test_a_published_suite_gives_its_papers_score_under_its_rules():
    task = next(iter(stand_in("humaneval").values()))
    with gymnasium.make(ID, tasks="humaneval", rules="paper") as env:
        env.reset(options={"task": task.name})
        assert env.step(task.reference)[1:4] == (1, True, False)


def test_a_broken_task_gives_no_reward_and_is_not_drawn_once_flagged(tmp_path, log, any_backend):
    (folder := tmp_path / "mine").mkdir()
    for name, reference in {"broken": "cat /nowhere", "sound": "echo hi"}.items():
        text = f'language = "bash"\ninstructions = "Do it."\nreference = "{reference}"\n'
        (folder / f"{name}.toml").write_text(text)
    log.flags.set(install("mine", folder)["broken"], any_backend.name, {"reference-fails": "No."})
    with gymnasium.make(ID, tasks="mine") as env:
        env.reset(options={"task": "mine/broken"})
        with pytest.raises(CodeturnError, match="mine/broken cannot be graded"):
            env.step(":submit")
        assert {env.reset(seed=seed)[1]["task"] for seed in range(4)} == {"mine/sound"}


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_vectors_carry_any_text_and_reset_by_themselves(mode, log):
    instructions = suites.find_task(TASK).instructions
    with contextlib.closing(gymnasium.make_vec(ID, 2, mode, tasks=TASK)) as envs:
        assert envs.reset(seed=1)[0] == (instructions, instructions)
        first = envs.step(["echo 日本 🐍", ":give-up"])
        second = envs.step([r"printf 'a\0b'", "ignored"])
        assert first[0] in envs.observation_space
    assert (first[0], list(first[2])) == (("日本 🐍", "Not solved."), [False, True])
    assert second[0] == ("a\0b", instructions)
    assert sorted(session.status for session in log.sessions()) == ["gave-up", "open", "open"]


def test_a_vector_that_is_forked_beside_an_open_environment_loses_no_turn():
    with gymnasium.make(ID, tasks=TASK) as lone:
        lone.reset()
        envs = gymnasium.make_vec(ID, 1, "async", tasks=TASK)
        [session] = envs.reset()[1]["session"]
    with contextlib.closing(envs):
        envs.step(["ls"])
        assert len(load_session(session).turns) == 1


def test_bad_arguments_are_named():
    with pytest.raises(BadInput, match="no suite called 'nothing'"):
        gymnasium.make(ID, tasks="nothing")
    with gymnasium.make(ID, tasks=TASK) as env, pytest.raises(BadInput, match="not among"):
        env.reset(options={"task": "starter/sql-01"})
