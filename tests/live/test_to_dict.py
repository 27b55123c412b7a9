"""Events as plain JSON values."""

import datetime
import json
import pickle

import pytest

from streamcalls import Media, ToolError, ToolResult, wrap

from ..support.reading import declare
from ..support.wires import WIRES, Script, events_of


@pytest.mark.parametrize("wire", WIRES)
@pytest.mark.parametrize("raw", [False, True])
def test_every_event_comes_through_json_unchanged(wire, raw):
    script = Script([("f", {"rows": [{"id": "x"}, 2]}), ("unknown", {})], "Hi", "Hm")
    for event in wrap(events_of(wire, script), declare("f")).events(raw=raw):
        plain = event.to_dict()
        assert plain == json.loads(json.dumps(plain))
        assert plain.keys() - {"ok"} == {"event", *event.__struct_fields__}
        assert plain["event"] == type(event).__name__


def test_a_call_gives_a_copy_of_its_arguments():
    (call,) = wrap(events_of("openai-chat", Script([("f", {"a": [1]})])))
    plain = call.to_dict()
    assert (plain["ok"], plain["id"], plain["arguments"]) == (True, "call_0", {"a": [1]})
    plain["arguments"]["a"].clear()
    assert call.arguments == {"a": [1]}


def result_of(value):
    *_, result = wrap(events_of("openai-chat", Script([("f", {})])), declare("f")).run_events({"f": lambda: value})
    return result


@pytest.mark.parametrize(
    ("value", "told"),
    [
        (None, None),
        ((1, datetime.date(2031, 5, 6)), [1, "2031-05-06"]),
        (OSError("key=secret"), "The tool failed with OSError."),
        (ToolError("No such port."), "No such port."),
        ([OSError("key=secret")], "The tool ran, but its result could not be sent."),
        (["See:", Media(b"GIF89a", "image/png")], ["See:", {"media_type": "image/gif", "data": "R0lGODlh"}]),
    ],
)
def test_a_result_has_what_the_model_is_told(value, told):
    result = result_of(value)
    head = {"event": "ToolResult", "index": 0, "id": "call_0", "name": "f"}
    assert result.to_dict() == head | {"value": told, "is_error": isinstance(value, Exception)}
    assert pickle.loads(pickle.dumps(result)).to_dict() == result.to_dict()


def test_a_result_is_told_as_it_was_when_the_tool_returned():
    rows = [1]
    result = result_of(rows)
    rows.append(2)
    assert result.to_dict()["value"] == [1]
    assert result == ToolResult(0, "call_0", "f", [1, 2], False) != ToolResult(0, "call_0", "f", [1], False)
