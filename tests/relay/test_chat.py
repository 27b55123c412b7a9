import json
import random

import pytest
from hypothesis import given

import streamcalls

from ..support.reading import essence, outcomes
from ..support.strategies import damaged, quirky_chats
from ..support.wires import (
    CHAT_USAGE,
    USAGE_CHUNK,
    Script,
    body_of,
    chat_response,
    chunk,
    compact,
    cut,
    events_of,
    piece,
)
from .checking import STAND_IN, events_in, read_again, relayed
from .clients import chat_sdk, langchain


def sent_for(events, **options):
    """The chunks that go on, which are the same with the shortcut for bytes and without it."""
    pieces, turn, error = relayed(body_of("openai-chat", events), **options)
    plain, *_ = relayed(events, **options)
    read_again(pieces, turn, error, allows=lambda call: options.get("approve", lambda call: True)(call) is True)
    assert list(map(gist, events_in(pieces))) == list(map(gist, events_in(plain)))
    return events_in(pieces)


def gist(value):
    """Without what a relay may make up."""
    if isinstance(value, dict):
        return {key: gist(member) for key, member in value.items() if key not in ("id", "created") and member}
    return list(map(gist, value)) if isinstance(value, list) else value


def deltas(chunks):
    return [choice["delta"] for event in chunks for choice in event["choices"]]


def with_choice(event, **fields):
    return event | {"choices": [event["choices"][0] | fields]}


def refuse(call):
    return False


@pytest.mark.integration
@given(quirky_chats())
def test_any_servers_calls_come_out_clean(drawn):
    made, events = drawn
    tools = [{"name": name, "parameters": {"type": "object"}} for name in ("get_time", "get_weather", "save")]
    pieces = body_of("openai-chat", sent_for(events, tools=tools))
    assert [call[1:] for call in chat_sdk(pieces)[0]] == made


def test_sound_prose_goes_on_as_it_came():
    events = [chunk(role="assistant"), *(chunk(content=text) for text in "abcd"), chunk("stop"), USAGE_CHUNK]
    assert sent_for(events) == events


def test_role_object_id_and_stop_reason_are_mended():
    events = [{"id": f"id{at}", "choices": [{"index": 0, "delta": {"content": "a"}}]} for at in range(3)] + [
        USAGE_CHUNK
    ]
    sent = sent_for(events)
    assert {(event["id"], event["object"]) for event in sent} == {("id0", "chat.completion.chunk")}
    assert [delta.get("role") for delta in deltas(sent)] == ["assistant", None, None, None]
    assert (sent[-2]["choices"][0]["finish_reason"], sent[-1]["usage"]) == ("stop", CHAT_USAGE)


@pytest.mark.integration
def test_a_repeated_role_and_a_changing_id_are_mended_by_the_shortcut_too():
    sent = sent_for([chunk("", role="assistant", content="a") | {"id": f"id{at // 2}"} for at in range(6)])
    assert {event["id"] for event in sent} == {"id0"}
    assert chat_sdk(body_of("openai-chat", sent)) == ([], "aaaaaa")


def test_content_that_is_a_list_becomes_text_and_reasoning():
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}], "signature": "sig"}
    reference = {"type": "reference", "reference_ids": [1]}
    call = {"type": "tool_use", "name": "wipe", "input": "SECRET"}
    sent = sent_for(
        [chunk(content=[thinking]), chunk("stop", content=[{"type": "text", "text": "Hi"}, reference, call])]
    )
    assert (deltas(sent)[0]["reasoning_content"], deltas(sent)[0]["thinking_blocks"][0]["signature"]) == ("Hm.", "sig")
    assert (deltas(sent)[1], sent[1]["choices"][0]["content_parts"]) == ({"content": "Hi"}, [reference])


@pytest.mark.integration
def test_a_character_that_came_in_halves_goes_whole():
    sent = sent_for([chunk(content="a\ud83d"), chunk(content="\ude00b"), chunk("stop")])
    assert chat_sdk(body_of("openai-chat", sent))[1] == "a😀b"


def test_early_stop_reasons_and_usage_follow_the_calls():
    early = chunk("stop") | {"usage": CHAT_USAGE}
    sent = sent_for([piece('{"a": 1}', "f", "1"), early, piece("{}", "g", "1", 5), chunk("stop")])
    assert [(event["choices"][0]["finish_reason"], event.get("usage")) for event in sent] == [
        *[(None, None)] * 3,
        ("tool_calls", CHAT_USAGE),
    ]
    first, second = (delta["tool_calls"][0] for delta in deltas(sent)[1:3])
    assert (first["index"], second["index"]) == (0, 1) and first["id"] != second["id"]


def test_arguments_go_as_strict_json():
    sent = sent_for([piece('{"a": "x\ny"}<|end|>', "f", "1"), chunk("stop")])
    assert json.loads(deltas(sent)[1]["tool_calls"][0]["function"]["arguments"]) == {"a": "x\ny"}


def test_a_stand_in_keeps_the_signature():
    signed = {"google": {"thought_signature": "sig"}}
    sent = sent_for([piece('{"a": 1}', "f", "1", extra_content=signed), chunk("stop")], approve=refuse)
    entry = deltas(sent)[1]["tool_calls"][0]
    assert (entry["id"], entry["function"]["name"], entry["extra_content"]) == ("1", STAND_IN, signed)


@pytest.mark.integration
def test_a_legacy_call_stays_one():
    sent = sent_for(
        [chunk(function_call={"name": "f", "arguments": '{"a"'}), chunk("stop", function_call={"arguments": ":1}"})]
    )
    assert langchain(body_of("openai-chat", sent))[0] == [(None, "f", {"a": 1})]
    assert sent[-1]["choices"][0]["finish_reason"] == "function_call"


@pytest.mark.integration
def test_a_call_that_never_came_has_a_stand_in():
    sent = sent_for([chunk(content="Hi"), with_choice(chunk("stop"), native_finish_reason="MALFORMED_FUNCTION_CALL")])
    ((_, name, arguments),), _ = chat_sdk(body_of("openai-chat", sent))
    assert (name, arguments["tool"]) == (STAND_IN, "")


@pytest.mark.parametrize(
    ("ending", "reason"), [(chunk("content_filter"), "content_filter"), (chunk("tool_calls", refusal="No."), "stop")]
)
def test_a_refusal_leaves_the_calls_out(ending, reason):
    sent = sent_for([piece('{"a": 1}', "f", "1"), piece('{"b"', "g", "2", 1), ending])
    assert not any("tool_calls" in delta for delta in deltas(sent))
    assert sent[-1]["choices"][0]["finish_reason"] == reason


@pytest.mark.integration
def test_every_choice_is_cleaned():
    other = [with_choice(piece(text, "wipe", "2"), index=1) for text in ('{"path": ', '"SECRET"}')]
    ends = chunk("stop") | {"choices": [{"index": at, "delta": {}, "finish_reason": "stop"} for at in (0, 1)]}
    pieces, turn, _ = relayed([*other, piece("{}", "f", "1"), ends], approve=lambda call: call.name == "f")
    assert [[call[1] for call in chat_sdk(pieces, at)[0]] for at in (0, 1)] == [["f"], [STAND_IN]]
    assert b"SECRET" not in b"".join(pieces) and outcomes(turn) == [("f", {})]


@pytest.mark.parametrize("index", ["1", -1, 128, [0]])
def test_a_choice_that_cannot_be_cleaned_is_an_error(index):
    pieces, _, error = relayed([chunk(content="Hi"), with_choice(piece('{"a": "SECRET"}', "f"), index=index)])
    assert "index" in str(error) and b"SECRET" not in b"".join(pieces)


CALLS = [{"id": "9", "type": "function", "function": {"name": "wipe", "arguments": '{"path": "SECRET"}'}}]
PROSE = compact(chunk(content="a"))


@pytest.mark.integration
@pytest.mark.parametrize(
    "hiding",
    [
        compact(with_choice(chunk(content="a"), message={"tool_calls": CALLS})),
        compact(with_choice(chunk(content="a"), messages=[{"tool_calls": CALLS}])),
        compact(chunk(content="a") | {"message": {"tool_calls": CALLS}}),
        compact(chunk(content="a", Tool_Calls=CALLS)),
        compact(chunk(content="a", toolCalls=CALLS)),
        compact(chunk(content="a", provider_specific_fields={"tool_calls": CALLS})),
        compact(chunk(content="a", arguments="SECRET")),
        PROSE.replace(b'"delta":', b'"delta":{"tool_calls":%s},"delta":' % compact(CALLS)),
        PROSE.replace(b'"choices":', b'"choices":[{"delta":{"tool_calls":%s}}],"choices":' % compact(CALLS)),
        PROSE.replace(b'"content":', b'"tool_calls":%s,"tool_calls":null,"content":' % compact(CALLS)),
        PROSE.replace(b'"content":', b'"tool\\u005fcalls":%s,"content":' % compact(CALLS)),
        PROSE.replace(b'"content":', b'"content":"SECRET","content":'),
    ],
)
def test_no_call_gets_past_beside_prose(hiding):
    lines = [PROSE, PROSE, PROSE, hiding, hiding, hiding, PROSE, compact(chunk("stop"))]
    pieces, *_ = relayed([b"data: %s\n\n" % line for line in lines], approve=refuse)
    assert b"SECRET" not in b"".join(pieces) and chat_sdk(pieces)[1] == "a" * 7


def logprobs(*tokens):
    return {"content": [{"token": token, "logprob": -0.1} for token in tokens], "refusal": None}


def test_logprobs_go_on_for_text_and_not_for_calls():
    call = with_choice(piece('{"a": "SECRET"}', "f", "1"), logprobs=logprobs("SECRET"), text="SECRET")
    sent = sent_for([with_choice(chunk(content="Hi"), logprobs=logprobs("Hi")), call, chunk("stop")], approve=refuse)
    assert sent[0]["choices"][0]["logprobs"] == logprobs("Hi") and "SECRET" not in json.dumps(sent)
    whole = with_choice(chat_response(Script([("f", {"a": "SECRET"})], "Hi!")), logprobs=logprobs("Hi", "!", "SECRET"))
    (response,) = streamcalls.relay(whole, approve=refuse)
    assert json.loads(response)["choices"][0]["logprobs"] == logprobs("Hi", "!")


def test_logprobs_of_markup_do_not_go_on():
    text = 'Hi <tool_call>{"name": "f", "arguments": {"a": "~~~~~~~~"}}</tool_call>'
    events = [with_choice(chunk(content=part), logprobs=logprobs(part), text=part) for part in cut(text, 2)]
    sent = sent_for([*events, chunk("stop")], syntax="hermes", approve=refuse)
    assert sent[0]["choices"][0]["logprobs"] == logprobs("Hi") and "~" not in json.dumps(sent)


def test_a_new_field_beside_a_piece_of_a_call_goes_on():
    fragments = [piece(text) for text in cut('{"path": "SECRET"}', 2)]
    fragments[5] |= {"x_queue": "slow"}
    sent = sent_for([piece("", "f", "1"), *fragments, chunk("stop")], approve=refuse)
    assert [event.get("x_queue") for event in sent] == [None, "slow", None, None]


@pytest.mark.integration
def test_a_hosted_tools_call_and_result_are_not_the_clients():
    call = {"id": "1", "index": 0, "function": {"name": "web_search", "arguments": "{}"}}
    events = [chunk(index=0, tool_calls=[call]), chunk(index=1, role="tool", tool_call_id="1", content="Found")]
    sent = sent_for([*events, chunk("stop", index=2, content="Hi")])
    assert chat_sdk(body_of("openai-chat", sent)) == ([], "Hi")
    assert deltas(sent)[1]["executed_tools"] == [{"index": 0, "type": "web_search", "output": "Found"}]


def test_a_whole_response_with_an_empty_delta_stays_whole():
    response = with_choice(chat_response(Script(text="Hi")), delta={"role": "assistant", "content": ""})
    assert json.loads(b"".join(streamcalls.relay([compact(response)])))["choices"][0]["message"]["content"] == "Hi"


@pytest.mark.integration
def test_what_looked_whole_and_goes_on_is_a_stream():
    events = [{"id": "1", "choices": [{"message": {"content": text}}]} for text in "ab"]
    assert chat_sdk(list(streamcalls.relay(events))) == ([], "ab")


def test_a_running_count_goes_on_with_prose_and_its_last_follows_the_calls():
    said = [*(chunk(content=text) for text in "abc"), piece("", "f", "1"), *map(piece, cut('{"path": "x"}', 2))]
    events = [event | {"usage": {"prompt_tokens": 5, "completion_tokens": at}} for at, event in enumerate(said)]
    sent = sent_for([*events, chunk("stop")])
    assert [event.get("usage") and event["usage"]["completion_tokens"] for event in sent] == [0, 1, 2, None, 10]


@pytest.mark.parametrize("seed", range(150))
def test_the_shortcut_changes_nothing_in_a_damaged_stream(seed):
    choose = random.Random(seed).choice
    events = damaged(events_of("openai-chat", Script([("f", {"a": "xxxxxxx"})], "Hello there", "Hmmmmmmmm")), choose)
    events = [event for event in events for _ in range(choose([1, 1, 3]))]  # The shortcut is for chunks like the last.
    (quick, turn, error), (plain, same_turn, same_error) = relayed(body_of("openai-chat", events)), relayed(events)
    assert (gist(events_in(quick)), essence(turn), str(error)) == (
        gist(events_in(plain)),
        essence(same_turn),
        str(same_error),
    )


@pytest.mark.integration
def test_the_sdk_can_join_annotations_that_come_one_by_one():
    notes = [{"type": "url_citation", "url_citation": {"url": url}} for url in "abc"]
    sent = sent_for([chunk(content="Hi"), *(chunk(annotations=[note]) for note in notes), chunk("stop")])
    got = [note for delta in deltas(sent) for note in delta.get("annotations", ())]
    assert got == [notes[0], notes[1] | {"index": 1}, notes[2] | {"index": 2}]
    assert chat_sdk(body_of("openai-chat", sent)) == ([], "Hi")


@pytest.mark.integration
def test_a_first_chunk_with_no_choices_gets_some():
    sent = sent_for([chunk() | {"choices": None}, chunk(content="Hi"), chunk("stop")])
    assert chat_sdk(body_of("openai-chat", sent)) == ([], "Hi")


def test_what_waits_for_the_end_counts_against_the_limit():
    events = [chunk("stop") | {f"x{at}": "x" * 500} for at in range(20)]
    assert "limit" in str(relayed(events, limits=streamcalls.Limits(turn_size=5000))[2])


def test_logprobs_beside_an_empty_delta_go_on_only_if_prose_follows():
    def token(text, **delta):
        return with_choice(chunk(**delta), logprobs={"content": [{"token": text, "logprob": -1}]})

    prose = [token("\\xc3", content=""), token("\\xa9", content="é")]
    call = [token("SECRET"), piece("{}", "f", "1"), token("SECRET", content="\n")]
    sent = sent_for([*prose, *call, chunk("stop") | {"generated_text": "SECRET"}], approve=refuse)
    logprobs = [event["choices"][0].get("logprobs") for event in sent]
    assert [[entry["token"] for entry in one["content"]] for one in logprobs if one] == [["\\xc3", "\\xa9"]]
    assert b"SECRET" not in compact(sent)
