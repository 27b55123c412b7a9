"""What is particular to Chat Completions."""

import json

import pytest

import streamcalls
from streamcalls import StreamError

from ...support.reading import outcomes, read
from ...support.wires import Script, body_of, chunk, piece, response_of

A = '{"a": 1}'
F_A = ("f", {"a": 1})


def test_a_message_beside_an_empty_delta_counts():
    response = response_of("openai-chat", Script([F_A]))
    response["choices"][0]["delta"] = {"role": "assistant", "content": ""}
    assert outcomes(read([chunk(role="assistant"), response])) == [F_A]


def test_a_choices_error_beside_empty_text():
    with pytest.raises(StreamError, match="Busy"):
        read([chunk(content="x"), {"choices": [{"index": 0, "delta": {"content": ""}, "error": "Busy"}]}])


def test_choices():
    second = piece(A, "g", "2")
    second["choices"][0]["index"] = 1
    first = piece(A, "f", "1")
    del first["choices"][0]["index"]
    assert outcomes(read([first, second])) == [F_A]
    assert outcomes(read([first, second], choice=1)) == [("g", {"a": 1})]


def test_calls_that_come_only_in_a_closing_message():
    (choice,) = response_of("openai-chat", Script([F_A, ("g", {})], "Hi"))["choices"]
    closing = {"choices": [choice | {"delta": {}}]}
    turn = read([chunk(content="Hi"), closing, closing])
    assert (outcomes(turn), turn.text) == ([F_A, ("g", {})], "Hi")
    assert outcomes(read([piece(A, "f", "other"), closing])) == [F_A, ("g", {})]
    assert outcomes(read([piece(A, "h", "other"), closing])) == [("h", {"a": 1})]


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ({"function_call": {"name": "f", "arguments": A}}, F_A),
        ({"tool_calls": [{"function": {"name": "f", "arguments": A}}], "refusal": "No"}, ("f", "withdrawn")),
    ],
)
def test_a_closing_message_before_the_stop_reason(message, expected):
    closing = {"choices": [{"index": 0, "delta": {}, "message": message}]}
    assert outcomes(read([chunk(content="Hi"), closing, chunk("stop")])) == [expected]


def test_a_padded_delta_does_not_hide_a_message():
    assert read([{"choices": [{"delta": {"function_call": {}}, "message": {"content": "Hi"}}]}]).text == "Hi"


def test_legacy_function_call():
    events = [chunk(function_call={"name": "f", "arguments": "{"}), chunk(function_call={"arguments": A[1:]})]
    assert outcomes(read(events)) == [F_A]


def test_each_form_of_reasoning_counts_once():
    details = [{"type": "reasoning.text", "text": "b", "index": 0}]
    thinking = [{"type": "thinking", "thinking": [{"type": "text", "text": "d"}]}, {"type": "text", "text": "Hi"}]
    events = [chunk(reasoning_content="a", reasoning="a"), chunk(reasoning="b", reasoning_details=details)]
    turn = read([*events, chunk(reasoning_details=details), chunk(content=thinking), chunk(refusal="No")])
    assert (turn.reasoning, turn.text, turn.refusal) == ("abbd", "Hi", "No")


def test_signed_blocks_with_no_index_stay_apart():
    blocks = [{"type": "thinking", "thinking": text, "signature": f"S{text}"} for text in ("a", "")]
    assert read([chunk(thinking_blocks=blocks), chunk("stop")]).messages()[0]["thinking_blocks"] == blocks


def test_litellms_reasoning_items_go_back_whole():
    items = [{"type": "reasoning", "id": id, "encrypted_content": "x", "summary": []} for id in "ab"]
    turn = read([*(chunk(reasoning_items=[item]) for item in items), chunk("stop")])
    assert turn.messages()[0]["reasoning_items"] == items


def test_late_text_is_malformed_in_a_refused_turn_too():
    events = [piece(A, "f", "1"), piece(A, "f", "2", 1), piece(', "b": 2}'), chunk("content_filter")]
    assert outcomes(read(events)) == [F_A, ("f", "withdrawn"), ("f", "malformed")]


def test_text_rejoins_a_split_pair_and_stays_encodable():
    assert read([chunk(content=text) for text in ("a\ud83d", "\ude00", "\ud83d")]).text == "a😀\ufffd"


def test_tools_that_groq_ran_count_once():
    ran = chunk(executed_tools=[{"index": 0, "type": "search"}])
    turn = read([ran, ran, chunk("stop") | {"x_groq": {"usage": {"prompt_tokens": 3, "completion_tokens": 4}}}])
    assert (turn.calls, turn.provider_calls, turn.usage) == ((), ("search",), streamcalls.Usage(3, 4))


def test_a_message_beside_or_after_deltas_does_not_count_twice():
    message = {"message": {"content": "Hi"}}
    assert read([{"choices": [{"delta": {"content": "Hi"}, **message}]}, {"choices": [message]}]).text == "Hi"


def under(id, *events):
    return [event | {"id": id} for event in events]


def test_a_restart_takes_both_a_changed_steady_id_and_a_call_at_an_index_in_use():
    first, again, other = piece(A, "f", "1"), piece(A, "f", "2"), piece(A, "f", "2", 1)
    for between in ([], [piece(" "), piece(" ")], [chunk(content="a"), chunk(content="b")]):
        with pytest.raises(StreamError, match="started again"):
            read([*under("a", chunk(role="assistant"), first), *under("b", *between, again)])
    assert outcomes(read([*under("a", chunk(role="assistant"), first), *under("b", other)])) == [F_A, F_A]
    assert outcomes(read([*under("a", chunk(role="assistant")), *under("b", first), *under("c", again)])) == [F_A, F_A]
    assert outcomes(read([*under("a", chunk(content="a"), chunk(content="b")), *under("b", first, again)])) == [
        F_A,
        F_A,
    ]


def test_a_whole_response_that_comes_again_under_new_ids_is_a_restart():
    response = response_of("openai-chat", Script([F_A]))
    with pytest.raises(StreamError, match="started again"):
        read([response, json.loads(json.dumps(response | {"id": "b"}).replace("call_0", "call_1"))])


def test_a_call_that_the_server_answers_itself_is_the_providers():
    def message(index, event):
        event["choices"][0]["delta"]["index"] = index
        return event

    hosted = [chunk(content="a"), message(0, piece(A, "search", "h")), message(1, chunk(tool_call_id="h", content="x"))]
    turn = read([*hosted, message(2, piece(A, "f", "1")), message(2, chunk("tool_calls", content="b"))])
    assert (outcomes(turn), turn.text, turn.provider_calls, turn.quirks) == ([F_A], "ab", ("search",), ())
    assert [call["id"] for call in turn.messages({"1": ""})[0]["tool_calls"]] == ["1"]
    hosted[1]["choices"][0]["finish_reason"] = "tool_calls"
    assert read(hosted).ending == "cut"


def test_speech_is_text_and_goes_back_by_its_id():
    turn = read([chunk(audio={"id": "a1", "transcript": "He"}), chunk(audio={"transcript": "y"}), chunk("stop")])
    assert turn.messages() == [{"role": "assistant", "content": "Hey", "audio": {"id": "a1"}}]


@pytest.mark.parametrize("answer", [{"title": "x"}, [{"title": "x"}], [1, 2], {"type": "fruit", "text": "x"}])
def test_a_json_answer_given_as_its_value_is_its_text(answer):
    assert json.loads(read([chunk("stop", content=answer)]).text) == answer


def test_the_reply_has_no_blank_content():
    assistant, result = read([chunk(content="\n\n"), piece(A, "f", "1"), chunk("tool_calls")]).messages({"1": " "})
    assert (assistant["content"], result["content"]) == (None, "(no output)")
    assert read([chunk("length", content=" ", reasoning_content="Hm")]).messages() == []
    assert read([chunk("stop", refusal="No.")]).messages() == [
        {"role": "assistant", "content": "No.", "refusal": "No."}
    ]


def test_arguments_after_the_stop_reason_are_noted_in_every_form():
    assert "stop_early" in read([piece("{", "f", "1"), chunk("stop"), piece("", "f", "1"), piece(A[1:])]).quirks


@pytest.mark.parametrize("said", [{"content": "No."}, {"reasoning": "No."}])
def test_a_head_that_only_another_responses_prose_follows_is_cut(said):
    other = [chunk(**said) | {"id": "other"}, chunk("stop") | {"id": "other"}]
    assert outcomes(read([chunk(role="assistant"), piece("", "f", "1"), chunk(**said), *other])) == [("f", "truncated")]


@pytest.mark.parametrize("last", [chunk(content="b"), piece("1}")], ids=["text", "arguments"])
def test_an_error_beside_a_choices_content_is_raised(last):
    failed = last | {"choices": [last["choices"][0] | {"error": {"message": "gave up"}}]}
    events = [piece('{"a": ', "f", "1"), *([chunk(content="a")] * 3 if "content" in str(last) else [piece(" ")] * 3)]
    with pytest.raises(streamcalls.StreamError, match="gave up"):
        read([*events, failed, chunk("stop")])
    with pytest.raises(streamcalls.StreamError, match="gave up"):
        list(streamcalls.relay(body_of("openai-chat", [*events, failed, chunk("stop")])))


@pytest.mark.parametrize(("streamed", "text"), [({"reasoning_content": "Hm"}, "Hi"), ({"content": "Ho"}, "Ho")])
def test_a_closing_messages_text_counts_once_if_none_was_streamed(streamed, text):
    closing = {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop", "message": {"content": "Hi"}}]}
    assert read([chunk(**streamed), closing, closing]).text == text


@pytest.mark.parametrize("last", [chunk(), chunk("stop")])
def test_groqs_own_error_fails_the_turn(last):
    ending = {"error": "over_capacity", "usage": {"prompt_tokens": 3, "completion_tokens": 4}}
    with pytest.raises(StreamError, match="over_capacity") as raised:
        read([piece("", "f", "1"), last | {"x_groq": ending}])
    assert (outcomes(raised.value.turn), raised.value.turn.complete) == ([("f", "truncated")], False)
