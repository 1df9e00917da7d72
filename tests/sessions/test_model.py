"""The model player, through real litellm, against a server on the loopback."""

import pytest

from codeturn.sessions import opening
from codeturn.sessions.events import Usage
from codeturn.sessions.players.model import ModelPlayer
from codeturn.sessions.players.provider import Model, route
from codeturn.sessions.players.provider_errors import Unusable
from codeturn.sessions.rules import choose_rules
from codeturn.studies.batch import run_batch
from support.model_server import Failure, Page, Reply, block, closed_port
from support.playing import bash_task, begin

SOLVE = (block("cat a.txt"), block(":submit"))
FULL = Failure(400, "This model's maximum context length is 8192 tokens.")


@pytest.fixture
def run(log, any_backend, server):
    def play(model=None, task=None, **rules):
        player, tasks = ModelPlayer(model or server.model()), [task or bash_task()]
        [state] = run_batch(log, any_backend, tasks, lambda _: player, choose_rules(**rules))
        return state

    return play


def told(server, request):
    return server.requests[request]["messages"][-1]["content"]


def test_a_model_sees_the_task_and_each_result_but_never_the_answer(run, server):
    server.says(Reply(block("ls; touch /tmp/x; false"), reasoning="Look first."), *SOLVE)
    model = server.model("gpt-4o", temperature=0.5, max_tokens=99)
    state = run(model, bash_task("cat a.txt # canary"))
    assert (state.solved, state.turns[0].reply.reasoning) == (True, "Look first.")
    assert told(server, 0) == "Print a.txt."
    assert told(server, 1) == "a.txt\n[exit code 1]\n[added /tmp/x]\n[turn 1; 29 left]"
    assert "canary" not in str(server.requests)
    assert (server.requests[0]["temperature"], server.requests[0]["max_tokens"]) == (0.5, 99)
    assert state.usage == Usage(300, 60, pytest.approx(300 * 2.5e-6 + 60 * 1e-5))


def test_the_log_holds_exactly_what_was_sent_each_message_once(run, server):
    server.says(block("ls"), *SOLVE)
    state = run()
    replies = [*(turn.reply for turn in state.turns), state.reply]
    logged = [{"role": m.role, "content": m.content} for reply in replies for m in reply.sent]
    assert logged == server.requests[-1]["messages"]


def test_a_price_or_a_count_that_nobody_gave_is_unknown(run, server):
    server.says(*SOLVE)
    assert run().usage == Usage(200, 40, None)
    server.says(Reply(":submit", usage=None))
    assert run(server.model("gpt-4o")).usage == Usage(None, None, None)


@pytest.mark.parametrize(
    "reply",
    [
        Reply("", finish="length"),
        Reply("I would remove the file."),
        Reply("```bash\nrm a.txt", finish="length"),
        Reply("rm a.txt", finish="length"),
    ],
)
def test_a_reply_without_a_whole_action_costs_a_turn_and_runs_nothing(run, server, reply):
    server.says(reply, *SOLVE)
    state = run()
    assert (state.turns[0].outcome.invalid, state.solved) == (True, True)
    assert "nothing ran" in told(server, 1)


@pytest.mark.parametrize(
    "fault", [Failure(500, "oops"), Failure(429, "slow down"), Reply("rm a.txt", finish=None)]
)
def test_a_passing_fault_is_tried_again_and_costs_no_turn(run, server, fault):
    server.says(fault, *SOLVE)
    state = run()
    assert (state.solved, len(state.turns)) == (True, 1)


def test_a_provider_that_stays_down_gives_no_score_and_a_repeat_goes_on(run, server):
    server.says(SOLVE[0], *[Failure(503, "overloaded")] * 3)
    failed = run()
    assert (failed.status, failed.solved, failed.scores) == ("error", None, {})
    assert "overloaded" in failed.end.reason
    server.says(SOLVE[1])
    state = run()
    assert (state.id, state.solved, len(state.turns)) == (failed.id, True, 1)


def test_a_page_that_is_no_reply_is_an_error_and_not_a_wrong_answer(run, server):
    server.says(*[Page("<html>hi</html>", "text/html")] * 6)
    state = run()
    assert (state.status, state.solved, state.turns) == ("error", None, ())


def test_a_full_context_drops_the_oldest_turns_and_records_it(run, server):
    server.says(block("echo first"), block("echo second"), SOLVE[0], FULL, SOLVE[1])
    state = run()
    sent = str(server.requests[-1]["messages"])
    assert (state.solved, state.reply.dropped) == (True, 2)
    assert ("Print a.txt." in sent, "echo first" in sent, "second" in sent) == (True, False, True)


def test_a_task_that_never_fits_is_an_error_and_not_a_wrong_answer(run, server):
    server.says(FULL)
    state = run()
    assert (state.status, state.solved) == ("error", None)
    assert "does not fit" in state.end.reason


def test_a_refused_key_stops_at_once_and_no_key_reaches_the_log(run, server, home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-canary-key")
    server.says(SOLVE[0], Failure(401, "Incorrect API key provided: sk-canary-key"))
    with pytest.raises(Unusable, match="refused the API key") as refusal:
        run()
    assert server.keys == ["Bearer sk-canary-key"] * 2
    stored = b"".join(path.read_bytes() for path in home.glob("codeturn.db*") if path.is_file())
    assert b"refused the API key" in stored
    assert b"canary" not in stored + str(refusal.value).encode()


def test_an_unreachable_server_is_named_without_its_password(run):
    address = f"127.0.0.1:{closed_port()}/v1"
    with pytest.raises(Unusable, match=f"Cannot reach tiny at http://{address}") as refusal:
        run(Model("tiny", f"http://user:canary@{address}"))
    assert "canary" not in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("gpt-4o", "Set OPENAI_API_KEY"),
        ("anthropic/claude-sonnet-4-5", "Set ANTHROPIC_API_KEY"),
        ("nosuch", "No provider is known"),
    ],
)
def test_a_missing_key_or_provider_is_known_before_anything_is_sent(name, message):
    with pytest.raises(Unusable, match=message):
        route(Model(name))


def test_a_reply_that_was_logged_is_not_asked_for_again(log, any_backend, server):
    server.says(SOLVE[0])
    player = ModelPlayer(server.model())
    with begin(log, any_backend, bash_task(), player.actor) as session:
        player.propose(session)
    with opening.resume(log, any_backend, session.state.id) as session:
        player.take_turn(session)
    assert (session.state.turns[0].outcome.output, len(server.requests)) == ("hello\n", 1)
