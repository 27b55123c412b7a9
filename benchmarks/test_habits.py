"""One Chat Completions call as real servers dress it, beside the fastest peers."""

import copy

import pytest

from tests.support.sdks import Mock
from tests.support.wires import CHAT_USAGE, body_of, cut

from . import forms, ours, peers

NAME = "records, 1 KB"
# What each habit adds to a fragment's chunk, by level.
ADDED = {
    "none": {},
    "a role and null content": {"delta": {"role": "assistant", "content": None}},
    "null fields at every level": {
        "delta": {"role": "assistant", "content": "", "reasoning": None, "token_id": None},
        "entry": {"id": None, "type": "function"},
        "function": {"name": None},
    },
    "empty reasoning": {"delta": {"content": "", "reasoning_content": ""}},
    "the id again": {"entry": {"id": "call_0", "type": "function"}},
    "the id and name again": {"entry": {"id": "call_0", "type": "function"}, "function": {"name": "add_rows"}},
    "usage in every chunk": {"event": {"usage": CHAT_USAGE}},
}
FRAMED = {
    "CRLF line ends": lambda pieces: [piece.replace(b"\n", b"\r\n") for piece in pieces],
    "pieces of 1,400 bytes": lambda pieces: cut(b"".join(pieces), 1400),
}
READERS = {
    "SDK objects": (ours.sync, None),
    "eager-tools": (peers.eager_tools, "SDK objects"),
    "SSE bytes": (ours.sync, None),
    "a `json.loads` loop": (peers.json_loop, "SSE bytes"),
}


def body(habit):
    if habit in FRAMED:
        return FRAMED[habit](forms.body(NAME))
    events = copy.deepcopy(forms.dicts(NAME))
    for event in events[2:-2]:  # Between the call's head and the stop reason.
        delta = event["choices"][0]["delta"]
        (entry,) = delta["tool_calls"]
        for level, holder in {"event": event, "delta": delta, "entry": entry, "function": entry["function"]}.items():
            holder.update(ADDED[habit].get(level, {}))
    return body_of("openai-chat", events)


@pytest.mark.benchmark(max_time=1, min_rounds=3)
@pytest.mark.parametrize(
    ("habit", "column"),
    [(habit, column) for habit in ADDED for column in READERS]
    + [(habit, column) for habit in FRAMED for column in list(READERS)[2:]],
)
def test_habits(measure, habit, column):
    (read, base), given = READERS[column], body(habit)
    if "SDK objects" in (column, base):
        given = Mock(given).chunks("openai-chat")
    cell = {"name": NAME, "chunks": len(forms.dicts(NAME)), "versus": base and (habit, base)}
    measure("Servers' habits", habit, column, lambda: read(given), **cell)
