from concurrent.futures import ThreadPoolExecutor

from codeturn.sessions.players.script import ScriptPlayer, reference_player
from codeturn.sessions.rules import choose_rules
from codeturn.studies.batch import run_batch
from support.playing import SCRIPT, bash_task, sql_task

STANDARD = choose_rules()


def test_a_broken_task_is_named_and_the_next_one_runs(log, any_backend):
    tasks = [sql_task(name="test/broken", database="INSERT INTO nowhere VALUES (1)"), sql_task()]
    broken, sound = run_batch(log, any_backend, tasks, reference_player, STANDARD)
    assert (broken.status, broken.solved, sound.solved) == ("error", None, True)
    assert "test/broken" in broken.end.reason
    assert "no such table: nowhere" in broken.end.reason


def test_work_is_done_again_only_if_something_about_it_differs(log, any_backend):
    def session(task=None, actions=("ls",), rules=STANDARD, again=False):
        player = ScriptPlayer(actions, SCRIPT)
        tasks = [task or bash_task()]
        [state] = run_batch(log, any_backend, tasks, lambda _: player, rules, again)
        return state.id

    first = session()
    assert session() == first
    others = [
        session(task=bash_task("echo changed")),
        session(actions=["pwd"]),
        session(rules=choose_rules(max_turns=5)),
        session(again=True),
    ]
    assert len({first, *others}) == 5


def test_two_runs_at_once_do_the_work_once(log, any_backend):
    def run(_):
        [state] = run_batch(log, any_backend, [bash_task()], reference_player, STANDARD)
        return state.id

    with ThreadPoolExecutor(2) as pool:
        assert len(set(pool.map(run, range(2)))) == 1
    assert len(list(log.sessions())) == 1
