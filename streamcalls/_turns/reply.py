"""Writing a turn and its calls' outcomes as the messages of the turn's own wire."""

from collections.abc import Sequence
from typing import Any

from .._core.record import Record
from .._running.results import Outcome
from .._wires import WIRES
from .._wires.transcript import AnsweredCall, Transcript


def reply_to(record: Record, outcomes: Sequence[Outcome], stored: bool = False) -> list[Any]:
    """Return the messages, given an outcome for each call. Bare text is answered in the form of Chat Completions."""
    answers = [
        AnsweredCall(
            call,
            made_id=call.id in record.made_ids,
            is_error=outcome.is_error,
            value=outcome.value,
            parts=outcome.parts,
            objects=outcome.objects,
            written_name=record.written_names.get(call.id, ""),
            is_action=call.id in record.actions,
        )
        for call, outcome in zip(record.calls, outcomes, strict=True)
    ]
    return WIRES[record.wire or "openai-chat"].reply(Transcript(record, answers, stored))
