"""Each way in which a server leaves its protocol has a code."""

import pytest

import streamcalls
from streamcalls._core.quirks import Quirk

from ..support.docs import MANUAL
from ..support.events import block_events, function_item, item_events, json_delta, message_delta, terminal, tool_use
from ..support.reading import declare, pushed
from ..support.wires import USAGE_CHUNK, chunk, piece

A, B = '{"a": 1}', '{"a": 2}'
END = chunk("tool_calls")
CALL = piece(A, "f", "1")
MARKUP = f'<tool_call>{{"name": "f", "arguments": {A}}}</tool_call>'
MESSAGE = {"tool_calls": [{"id": "1", "function": {"name": "f", "arguments": A}}]}
ITEM = function_item()
ADDED, DONE = item_events(ITEM)
ARGUMENTS = {"type": "response.function_call_arguments.done", "arguments": A}
START, DELTA, STOP = block_events(0, tool_use("1"), json_delta(A))
SAID = {"type": "message", "id": "m", "content": [{"type": "output_text", "text": "Hi"}]}
HI = b'data: {"choices": [{"delta": {"content": "Hi"}}]}\n'
TOOLS = streamcalls.Toolset(declare(f={"properties": {"a": {"type": "integer"}}}), coerce=True)

# The codes of each stream, the first of which it is here for.
STREAMS = {
    "id_missing": [piece(A, "f"), END],
    "id_reused": [CALL, piece(B, "f", "1", 1), END],
    "id_changed": [piece("{", "f", "1"), piece(A[1:], id="2"), END],
    "index_missing": [piece(A, "f", "1", None), END],
    "index_odd": [piece(A, "f", "1", 1), END],
    "index_shared": [CALL, piece(B, "f", "2"), END],
    "index_drifted": [piece("{", "f", "1"), piece(A[1:], index=1), END],
    "name_missing": [piece(A, id="1"), END],
    "name_in_pieces": [piece("", "fu", "1"), piece(A, "n"), END],
    "name_repeated": [piece("{", "f", "1"), piece(A[1:], "f"), END],
    "name_late": [piece(A, id="1"), piece(name="f"), END],
    "name_decorated": [piece(A, " f", "1"), END],
    "arguments_as_object": [piece({"a": 1}, "f", "1"), END],
    "arguments_encoded_twice": [piece('"{\\"a\\": 1}"', "f", "1"), END],
    "arguments_resent": [CALL, piece(A), END],
    "arguments_joined": [CALL, piece(B), END],
    "arguments_with_tail": [CALL, piece("<|end|>"), END],
    "arguments_late": [*item_events(ITEM | {"arguments": ""}), terminal(ITEM)],
    "arguments_coerced": [piece('{"a": "1"}', "f", "1"), END],
    "call_repeated id_reused": [CALL, piece(A, "f", "1", 1), END],
    "call_begun_again index_shared": [piece("", "f", "1"), piece(A, "f", "2"), END],
    "call_split name_missing": [piece("", "f", "1"), piece(A, id="2", index=1), END],
    "call_never_came": [END],
    "call_in_message": [chunk(content="Hi"), {"choices": [{"message": MESSAGE, "finish_reason": "stop"}]}],
    "call_in_text": [chunk("stop", content=MARKUP)],
    "call_in_reasoning": [chunk("stop", reasoning_content=MARKUP)],
    "start_missing": [DONE, terminal(ITEM)],
    "end_missing": [START, DELTA, message_delta()],
    "event_unaddressed": [ADDED, ARGUMENTS, DONE, terminal(ITEM)],
    "item_id_changed": [ADDED, ARGUMENTS | {"output_index": 0, "item_id": "x"}, DONE, terminal(ITEM)],
    "final_contradicts arguments_late": [ADDED, DONE, terminal(ITEM | {"arguments": B})],
    "final_omits": [ADDED, DONE, terminal()],
    "arguments_null": [piece("null", "f", "1"), chunk("stop")],
    "arguments_unstreamed": [{"type": "response.created"}, ADDED, DONE, terminal(ITEM)],
    "text_unstreamed": [{"type": "response.created"}, *item_events(SAID), terminal(SAID)],
    "list_as_object": [{"choices": {"delta": {"content": "Hi"}, "finish_reason": "stop"}}],
    "stop_foreign": [chunk("end_turn", content="Hi")],
    "blank_line_missing": [HI, HI, b"\n"],
    "data_not_json": [HI, b"\ndata: ping\n\n"],
    "data_not_strict": [HI.replace(b"Hi", b"H\ti"), b"\n"],
    "error_field": [HI, b'\nerror: {"message": "down"}\n\n'],
    "content_not_text": [chunk("stop", content=[{"type": "text", "text": "Hi"}])],
    "reasoning_twice": [chunk("stop", reasoning_content="Hm", content="<think>Hm</think>Hi")],
    "empty_padding": [chunk("stop", function_call={"name": "", "arguments": ""})],
    "stop_missing": [CALL, USAGE_CHUNK],
    "stop_early": [CALL, END, piece(B, "f", "2", 1), END],
    "stop_hides_cut": [chunk("length"), chunk("stop")],
    "response_id_changed": [chunk(content="Hi"), chunk("stop") | {"id": "other"}],
    "response_restarted": [{"type": "message_start"}, START, {"type": "message_start"}],
}


@pytest.mark.parametrize(("codes", "events"), STREAMS.items(), ids=STREAMS)
def test_a_deviation_notes_its_quirk(codes, events):
    assert pushed(events, TOOLS, syntax="hermes")[1].quirks == tuple(sorted(codes.split()))


OLLAMA_CALL = {"message": {"tool_calls": [{"function": {"name": "f", "arguments": A}}]}, "done": False}
OVER = {"type": "response.completed", "response": {"incomplete_details": {"reason": "max_output_tokens"}}}


@pytest.mark.parametrize(
    ("events", "quirks"),
    [
        ([OLLAMA_CALL, {"message": {"content": ""}, "done": True}], ("arguments_encoded_twice", "stop_missing")),
        ([OVER], ("stop_hides_cut",)),
        ([piece('{"b": "x"}{"b": "xy"}', "f", "1"), chunk("stop")], ("arguments_resent",)),
        ([piece("{}{}", "f", "1"), chunk("stop")], ("arguments_resent",)),
        ([piece('"{}"', "f", "1"), chunk("stop")], ("arguments_encoded_twice",)),
        ([piece("{ }", "f", "1"), chunk("stop")], ()),
        ([piece(" ", "f", "1"), chunk("stop")], ()),
        ([chunk("null", content="Hi"), chunk("stop")], ("stop_foreign",)),
        ([chunk("pause_turn", content="Hi")], ()),
        ([chunk("model_length", content="Hi")], ()),
        ([HI, b"\n: ping\n\nevent: ping\ndata: alive\n\n", HI, b"data:\n\n"], ()),
        ([HI.replace(b"Hi", rb"\ud83d"), b"\n"], ()),
    ],
)
def test_codes_that_wires_share_and_what_only_looks_like_a_deviation(events, quirks):
    assert pushed(events, TOOLS)[1].quirks == quirks


def test_every_quirk_has_a_stream_here_and_its_sentence_in_the_docs():
    assert {codes.split()[0] for codes in STREAMS} == {quirk.code for quirk in Quirk}
    assert [quirk.code for quirk in Quirk if f"| `{quirk.code}` | {quirk.value} |" not in MANUAL] == []
