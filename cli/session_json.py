"""Sessions as the JSON that scripts depend on. Keys may be added, never changed or removed."""

from typing import Any

import msgspec
from msgspec.structs import asdict

from codeturn.sessions.events import Noted
from codeturn.sessions.state import State, Turn
from codeturn.sessions.store.summary import Summary
from codeturn.tasks import suites
from codeturn.tasks.outcome import Outcome


def summary_json(summary: Summary) -> dict[str, Any]:
    return asdict(summary) | {"player": summary.player.name, "player_kind": summary.player.kind}


def session_json(state: State) -> dict[str, Any]:
    strict = state.scores.get("strict")
    return summary_json(Summary.of(state)) | {
        "reason": state.end.reason if state.end else "",
        "answer_turn": state.end.answer_turn if state.end else None,
        "answer": state.end.answer if state.end else "",
        "failure": state.failure,
        "results": [asdict(result) for result in strict.results] if strict else [],
        "task_changed": suites.has_changed(state.task.name, state.start.task_hash),
        "differing_turns": state.differing_turns,
        "rule_values": asdict(state.rules),
        "settings": state.start.settings,
        "provenance": asdict(state.start.provenance),
        "notes": [note_json(note) for note in state.notes],
        "curve": state.curve.values if state.curve else None,
        "turns": [_turn_json(turn) for turn in state.turns],
    }


def note_json(note: Noted) -> dict[str, Any]:
    return {
        "turn": note.turn or None,
        "author": note.actor.name,
        "text": note.text,
        "labels": note.labels,
    }


def _turn_json(turn: Turn) -> dict[str, Any]:
    outcome = turn.outcome or Outcome()
    return {
        "turn": turn.number,
        "actor": turn.actor.name,
        "action": turn.action,
        "output": outcome.output if turn.outcome else None,
        "exit_code": outcome.exit_code,
        "timed_out": outcome.timed_out,
        "stopped": outcome.stopped,
        "invalid": outcome.invalid,
        "notes": outcome.notes,
        "duration": outcome.duration,
        "active": turn.active,
        "files": [asdict(change) for change in outcome.files],
        "tables": [asdict(change) for change in outcome.tables],
        "table": msgspec.to_builtins(outcome.table),
        "solution": outcome.solution,
        "score": outcome.score,
        "rewards": outcome.rewards,
        "results": [asdict(result) for result in outcome.results],
        "reply": turn.reply.text if turn.reply else None,
        "reasoning": turn.reply.reasoning if turn.reply else None,
    }
