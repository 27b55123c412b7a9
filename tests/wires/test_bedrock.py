"""What is particular to Bedrock."""

import streamcalls

from ..support.reading import outcomes

F_A = ("f", {"a": 1})


def test_bedrock_server_tools_never_become_calls_and_go_back_whole():
    use = {"toolUse": {"toolUseId": "s", "name": "nova_grounding", "type": "server_tool_use", "input": {"q": "x"}}}
    result = {"toolResult": {"toolUseId": "s", "content": [{"text": "found"}]}}
    turn = streamcalls.parse({"output": {"message": {"content": [use, result]}}, "stopReason": "end_turn"})
    assert (turn.calls, turn.provider_calls) == ((), ("nova_grounding",))
    assert turn.messages() == [{"role": "assistant", "content": [use, result]}]


def test_bedrocks_empty_fields_are_absent():
    use = {"toolUse": {"toolUseId": "1", "name": "f", "type": "", "input": {"a": 1}}}
    content = [{"reasoningContent": {"redactedContent": b"", "text": "Hm", "signature": "s"}}, use]
    turn = streamcalls.parse({"output": {"message": {"content": content}}, "stopReason": "tool_use"})
    thought = turn.messages({"1": ""})[0]["content"][0]
    assert (outcomes(turn), thought) == (
        [F_A],
        {"reasoningContent": {"reasoningText": {"text": "Hm", "signature": "s"}}},
    )


def test_unsigned_reasoning_is_shown_but_does_not_go_back():
    content = [{"reasoningContent": {"reasoningText": {"text": "Hm"}}}, {"text": "Hi"}]
    turn = streamcalls.parse({"output": {"message": {"content": content}}, "stopReason": "end_turn"})
    assert (turn.reasoning, turn.messages()) == ("Hm", [{"role": "assistant", "content": content[1:]}])
