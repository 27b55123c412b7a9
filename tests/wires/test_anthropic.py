"""What is particular to Anthropic."""

import pytest

import streamcalls

from ..support.events import block_events, json_delta, message_delta, tool_use
from ..support.reading import declare, outcomes, read

A = '{"a": 1}'
F_A = ("f", {"a": 1})


STOP = message_delta()
HI = {"type": "text", "text": "Hi"}


def test_the_starts_input_counts_only_if_no_text_follows():
    events = [*block_events(0, tool_use("1", a=1)), *block_events(1, tool_use("2", b=2), json_delta(A)), STOP]
    assert outcomes(read(events, as_wire="anthropic")) == [F_A, F_A]


def test_a_call_that_a_proxy_has_split_does_not_run_with_its_defaults():
    text = block_events(1, {"type": "text", "text": "\n"})
    events = [*block_events(0, tool_use("1")), *text, *block_events(2, tool_use("2", ""), json_delta(A)), STOP]
    assert outcomes(read(events, as_wire="anthropic")) == [("f", "truncated"), ("", "malformed")]


def test_arguments_at_a_text_blocks_index_are_not_lost():
    turn = read([*block_events(0, {"type": "text", "text": "Hi"}, json_delta(A)), STOP], as_wire="anthropic")
    assert (outcomes(turn), turn.messages()[0]["content"][0]["text"]) == ([("", "malformed")], "Hi")


def test_an_empty_signature_erases_none():
    signatures = ({"type": "signature_delta", "signature": text} for text in ("S", ""))
    events = [*block_events(0, {"type": "thinking", "thinking": "Hm"}, *signatures), *block_events(1, HI), STOP]
    assert read(events, as_wire="anthropic").messages()[0]["content"][0]["signature"] == "S"


def test_server_tools_never_become_calls_and_go_back_whole():
    search = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}
    novel = {"type": "novel_tool_use", "id": "n", "name": "f", "input": {}}
    cited = [{"type": "citations_delta", "citation": {"url": "u"}}, {"type": "text_delta", "text": "Hi"}]
    events = [
        *block_events(0, search, json_delta(A)),
        *block_events(1, novel),
        *block_events(2, {"type": "text"}, *cited),
    ]
    turn = read([*events, STOP], as_wire="anthropic")
    assert (turn.calls, turn.provider_calls) == ((), ("web_search",))
    text = {"type": "text", "text": "Hi", "citations": [{"url": "u"}]}
    assert turn.messages() == [{"role": "assistant", "content": [search | {"input": {"a": 1}}, novel, text]}]


def test_a_fallback_takes_back_the_calls_before_it():
    fallback = {"type": "fallback", "from": {"model": "a"}, "to": {"model": "b"}}
    events = [
        *block_events(0, {"type": "thinking", "thinking": "hm", "signature": "s"}),
        *block_events(1, tool_use("1", a=1)),
        *block_events(2, tool_use("2", a=1)),
        *block_events(3, fallback),
        *block_events(4, tool_use("3", a=1)),
        STOP,
    ]
    turn = read(events, declare(f={"additionalProperties": True}), "anthropic")
    assert (outcomes(turn), turn.retracted) == ([F_A, ("f", "withdrawn"), F_A], {"1"})
    ran = []
    assistant, user = turn.run({"f": lambda a: ran.append(a)})
    assert (ran, assistant["content"]) == ([1], [fallback, tool_use("3", a=1)])
    assert [result["tool_use_id"] for result in user["content"]] == ["3"]


@pytest.mark.parametrize(("text", "reason"), [(A, "withdrawn"), ('{"a', "truncated"), ("", "truncated")])
def test_an_incomplete_block_never_runs(text, reason):
    events = [*block_events(0, tool_use("1"), json_delta(text), incomplete=True), STOP]
    assert outcomes(read(events, as_wire="anthropic")) == [("f", reason)]


def test_calls_before_a_fallback_leave_nothing_to_answer():
    events = [*block_events(0, tool_use("1", a=1)), *block_events(1, {"type": "fallback"}), message_delta("end_turn")]
    turn = read(events, as_wire="anthropic")
    assert (turn.ending, turn.continues) == ("answer", False)


def test_arguments_that_come_after_their_blocks_stop():
    late = [{"type": "content_block_delta", "index": 0, "delta": json_delta(text)} for text in ('{"a"', ": 1}")]
    start, stop = block_events(1, tool_use("2", "g", b=2))
    turn = read([*block_events(0, tool_use("1")), start, late[0], stop, late[1], STOP], as_wire="anthropic")
    assert outcomes(turn) == [F_A, ("g", {"b": 2})]


def test_a_whole_messages_incomplete_content():
    def cut_in(block):
        message = {"type": "message", "stop_reason": "max_tokens", "content": [tool_use("1", a=1)]}
        return streamcalls.parse(message | {"incomplete_content": [block]})

    turn = cut_in({"type": "incomplete_tool_use", "tool_use_id": "2", "name": "g", "partial_json": '{"b'})
    assert (outcomes(turn), turn.calls[1].id) == ([F_A, ("g", "truncated")], "2")
    turn = cut_in({"type": "incomplete_text", "text": "And"})
    assert (outcomes(turn), turn.text, turn.messages({"1": ""})[0]["content"]) == ([F_A], "And", [tool_use("1", a=1)])


@pytest.mark.parametrize("reason", ["pause_turn", "compaction"])
def test_a_paused_turn_continues_and_may_go_on_in_the_same_stream(reason):
    start = {"type": "message_start", "message": {}}
    paused = [start, *block_events(0, {"type": "text", "text": "Hi"}), message_delta(reason)]
    turn = read(paused, as_wire="anthropic")
    assert (turn.ending, turn.complete, turn.continues) == ("paused", False, True)
    assert outcomes(read([*paused, start, *block_events(0, tool_use("1", a=1)), STOP], as_wire="anthropic")) == [F_A]


@pytest.mark.parametrize(
    "ending", [[message_delta("max_tokens")], [*block_events(2, HI | {"text": "\n"}), message_delta("end_turn")]]
)
def test_a_reply_never_ends_in_thinking(ending):
    thinking = {"type": "thinking", "thinking": "Hm", "signature": "S"}
    assert read([*block_events(1, thinking), *ending], as_wire="anthropic").messages() == []
    turn = read([*block_events(0, HI), *block_events(1, thinking), *ending], as_wire="anthropic")
    assert turn.messages() == [{"role": "assistant", "content": [HI]}]


SEARCH = {"type": "server_tool_use", "id": "srv", "name": "web_search", "input": {}}
FOUND = {"type": "web_search_tool_result", "tool_use_id": "srv", "content": []}


@pytest.mark.parametrize(
    ("after", "types"),
    [
        ([], ["text"]),
        ([message_delta("max_tokens")], ["text"]),
        (block_events(2, FOUND)[:1], ["text"]),
        (block_events(2, FOUND), ["text", "server_tool_use", "web_search_tool_result"]),
        ([message_delta("pause_turn")], ["text", "server_tool_use"]),
    ],
)
def test_a_cut_turn_sends_back_no_search_without_its_result(after, types):
    turn = read([*block_events(0, HI), *block_events(1, SEARCH, json_delta(A)), *after], as_wire="anthropic")
    assert [block["type"] for block in turn.messages()[0]["content"]] == types
