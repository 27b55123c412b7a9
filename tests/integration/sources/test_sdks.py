"""Every official SDK, sync and async, on a mock transport."""

import asyncio
import base64
import inspect
import itertools
import json

import pytest

import streamcalls

from ...support.loopback import HOLD, serve
from ...support.reading import declare, essence, iterated, outcomes, with_quirks
from ...support.sdks import URL, WIRE_OF, Mock
from ...support.wires import (
    GEMINI_USAGE,
    SIGNATURE,
    Script,
    body_of,
    candidate,
    chunk,
    events_of,
    frame,
    piece,
    response_of,
)

SCRIPT = Script([("f", {"a": "é\n", "n": 3, "none": None}), ("g", {})], "Hi there", "Let me see")
TOOLS = declare("f", "g")
REQUEST = {"model": "m", "messages": [{"role": "user", "content": "Hi"}]}
CLIENTS = [
    (sdk, is_async) for sdk in WIRE_OF for is_async in (False, True) if (sdk, is_async) != ("bedrock-converse", True)
]
every_client = pytest.mark.parametrize(("sdk", "is_async"), CLIENTS)


def events_for(sdk):
    if sdk != "mistral":
        return events_of(WIRE_OF[sdk], SCRIPT)
    # Its SDK takes only whole calls, and reasoning as a kind of content.
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": SCRIPT.reasoning}], "signature": SIGNATURE}
    calls = [piece(arguments, name, id, at) for at, id, name, arguments in SCRIPT.numbered()]
    return [chunk(content=[thinking]), chunk(content=SCRIPT.text), *calls, chunk("tool_calls")]


async def settled(value):
    return await value if inspect.isawaitable(value) else value


def asked(mock, *arguments, **options):
    async def main():
        return await settled(mock.ask(*arguments, **options))

    return asyncio.run(main())


def is_closed(mock, sdk):
    """google-genai's sync generator is closed too, but it does not pass that on to its HTTP response."""
    return mock.open_bodies == 0 or (sdk, mock.is_async) == ("gemini", False)


def read_through(mock, sdk, history=(), most=None):
    """The turn, and the exception if there was one."""

    async def main():
        stream, count = None, 0
        try:
            if mock.is_async:
                async with streamcalls.awrap(await settled(mock.ask(sdk, history)), TOOLS) as stream:
                    async for _ in stream:
                        if (count := count + 1) == most:
                            break
            else:
                for _ in (stream := streamcalls.wrap(mock.ask(sdk, history), TOOLS)):
                    if (count := count + 1) == most:
                        break
        except Exception as error:
            return stream.turn, error
        return stream.turn, None

    return asyncio.run(main())


@every_client
def test_a_stream_gives_the_turn_of_its_body_and_is_closed(sdk, is_async):
    mock = Mock(body_of(WIRE_OF[sdk], events_for(sdk)), is_async)
    turn, error = read_through(mock, sdk)
    assert (error, outcomes(turn), turn.reasoning, mock.open_bodies) == (None, SCRIPT.calls, SCRIPT.reasoning, 0)
    assert essence(turn) == essence(iterated(mock.reply)[1])


@every_client
def test_leaving_early_closes_the_response(sdk, is_async):
    mock = Mock(body_of(WIRE_OF[sdk], events_for(sdk)), is_async)
    turn, error = read_through(mock, sdk, most=1)
    assert (error, outcomes(turn)[0]) == (None, SCRIPT.calls[0])
    assert is_closed(mock, sdk)


@every_client
def test_a_whole_response_goes_to_parse(sdk, is_async):
    wire = WIRE_OF[sdk]
    script = Script(SCRIPT.calls, SCRIPT.text, "" if sdk == "mistral" else SCRIPT.reasoning)
    response = asked(Mock(response_of(wire, script), is_async), sdk, stream=False)
    assert essence(streamcalls.parse(response, TOOLS)) == essence(iterated(events_of(wire, script))[1])
    with pytest.raises(TypeError, match="parse"):
        streamcalls.wrap(response)


def without_empties(value):
    if isinstance(value, dict):
        return {key: without_empties(member) for key, member in value.items() if member is not None}
    return [without_empties(member) for member in value] if isinstance(value, list) else value


def holds(sent, given):
    """Whether a request holds all that its SDK was given. An SDK may add defaults."""
    if isinstance(given, dict):
        return all(holds(sent.get(key), value) for key, value in given.items())
    if isinstance(given, list):
        return len(sent) == len(given) and all(map(holds, sent, given))
    return sent == given or (given == SIGNATURE and base64.urlsafe_b64decode(sent) == base64.b64decode(given))


@every_client
def test_our_messages_reach_the_server_intact(sdk, is_async):
    mock = Mock(body_of(WIRE_OF[sdk], events_for(sdk)), is_async)
    turn, _ = read_through(mock, sdk)
    messages = turn.messages({turn.calls[0].id: {"ok": True}, turn.calls[1].id: OSError()})
    assert (SIGNATURE in json.dumps(messages)) is (sdk not in ("openai-chat", "cohere", "ollama"))
    mock = Mock(mock.reply, is_async)
    assert read_through(mock, sdk, messages)[1] is None
    request = mock.requests[0]
    assert holds(request.get("messages", request.get("input", request.get("contents")))[1:], messages)


def test_bedrocks_redacted_reasoning_reaches_the_server_as_it_came():
    start, *rest = events_of("bedrock-converse", Script([("f", {})]))
    redacted = {"reasoningContent": {"redactedContent": SIGNATURE}}
    mock = Mock(
        body_of("bedrock-converse", [start, {"contentBlockDelta": {"contentBlockIndex": 9, "delta": redacted}}, *rest])
    )
    mock.ask("bedrock-converse", read_through(mock, "bedrock-converse")[0].messages({"call_0": ""}))
    assert mock.requests[1]["messages"][1]["content"][0] == redacted


ERRORS = {
    "openai-chat": (b'data: {"error": {"message": "Busy"}}\n\n', "APIError"),
    "openai-responses": (b'event: error\ndata: {"type": "error", "message": "Busy"}\n\n', "StreamError"),
    "anthropic": (b'event: error\ndata: {"type": "error", "error": {"message": "Busy"}}\n\n', "APIStatusError"),
    "gemini": (b'data: {"error": {"code": 503, "message": "Busy"}}\n\n', "ServerError"),
    "bedrock-converse": (
        frame(b'{"message": "Busy"}', {":message-type": "exception", ":exception-type": "throttlingException"}),
        "EventStreamError",
    ),
    "cohere": (
        b'data: {"type": "message-end", "delta": {"finish_reason": "ERROR", "error": "Busy"}}\n\n',
        "StreamError",
    ),
    "ollama": (b'{"error": "Busy"}\n', "ResponseError"),
}


@pytest.mark.parametrize(("sdk", "is_async"), [client for client in CLIENTS if client[0] in ERRORS])
def test_an_error_is_the_sdks_own_if_it_raises_and_ours_if_it_only_yields(sdk, is_async):
    piece, kind = ERRORS[sdk]
    body = body_of(sdk, events_for(sdk))[: {"openai-chat": -3, "anthropic": -2, "bedrock-converse": -2}.get(sdk, -1)]
    mock = Mock([*body, piece], is_async)
    turn, error = read_through(mock, sdk)
    assert (type(error).__name__, "Busy" in str(error), is_closed(mock, sdk)) == (kind, True, True)
    assert outcomes(turn) == [SCRIPT.calls[0], ("g", "truncated")]


def test_anthropics_compaction_block_gains_no_field_from_the_sdk():
    start, *_, ending, stop = events_of("anthropic", Script())
    block = [
        {"type": "content_block_start", "index": 0, "content_block": {"type": "compaction", "content": None}},
        {"type": "content_block_delta", "index": 0, "delta": {"type": "compaction_delta", "content": "So far"}},
        {"type": "content_block_stop", "index": 0},
    ]
    turn = iterated(Mock(body_of("anthropic", [start, *block, ending, stop])).chunks("anthropic"))[1]
    assert turn.messages()[0]["content"] == [{"type": "compaction", "content": "So far"}]


def test_data_that_coheres_sdk_cannot_parse_is_an_error():
    first, *rest = body_of("cohere", events_for("cohere"))
    assert "corrupt" in str(read_through(Mock([first, b"data: {oops\n\n", *rest]), "cohere")[1])


HELPERS = {
    "openai-chat": lambda mock: mock.openai.chat.completions.stream(**REQUEST),
    "openai-responses": lambda mock: mock.openai.responses.stream(model="m", input="Hi"),
    "anthropic": lambda mock: mock.anthropic.messages.stream(**REQUEST, max_tokens=9),
}


@pytest.mark.parametrize("wire", HELPERS)
def test_the_stream_helpers_extra_events_and_fields_do_not_count(wire):
    async def main():
        async with HELPERS[wire](Mock(body, is_async=True)) as helper:
            stream = streamcalls.awrap(helper)
            return stream.turn if [call async for call in stream] else None

    body = body_of(wire, events_for(wire))
    with HELPERS[wire](Mock(body)) as helper:
        turns = [iterated(helper)[1], asyncio.run(main())]
    expected, results = iterated(body)[1], {"call_0": "", "call_1": ""}
    for turn in turns:
        assert with_quirks(turn) == with_quirks(expected)
        assert without_empties(turn.messages(results)) == without_empties(expected.messages(results))


def test_geminis_objects_read_as_its_dicts_whatever_shares_a_chunk():
    from google.genai.types import GenerateContentResponse

    start = {"functionCall": {"name": "f", "willContinue": True}}
    more = {"functionCall": {"partialArgs": [{"jsonPath": "$.a", "stringValue": "x"}], "willContinue": True}}
    parts = [{"text": "a"}, {"text": "b", "thought": True}, start, more, {"functionCall": {"args": {"b": 1}}}]
    turns = [[part] for part in parts] + [[part | {"thoughtSignature": SIGNATURE}] for part in parts]
    turns += map(list, itertools.permutations(parts, 2))
    endings = [{}, {"finishReason": "SAFETY"}, {"index": 1}]
    for before, middle, ending, usage in itertools.product(parts[::2], turns, endings, [None, GEMINI_USAGE]):
        event = {"candidates": [candidate(*middle)["candidates"][0] | ending], "usageMetadata": usage}
        events = [candidate(before), event, candidate({"functionCall": {}}, finish="STOP")]
        objects = [GenerateContentResponse.model_validate_json(json.dumps(event)) for event in events]
        read = [iterated(chunks)[1] for chunks in (events, objects)]
        replies = [turn.messages({call.id: "" for call in turn.calls}) for turn in read]
        assert (essence(read[0]), replies[0]) == (essence(read[1]), replies[1])


def test_litellm():
    import litellm

    body = body_of("openai-chat", events_for("openai-chat"))
    options = {**REQUEST, "model": "openai/m", "api_key": "dummy", "api_base": URL, "stream": True}
    turn = iterated(litellm.completion(**options, client=Mock(body).openai), TOOLS)[1]
    assert (outcomes(turn), turn.text, turn.reasoning, turn.complete) == (
        SCRIPT.calls,
        SCRIPT.text,
        SCRIPT.reasoning,
        True,
    )


def test_the_clients_raw_bytes_are_read_and_its_lines_are_refused():
    create = Mock(
        body_of("openai-chat", events_for("openai-chat"))
    ).openai.chat.completions.with_streaming_response.create
    with create(**REQUEST, stream=True) as response:
        assert outcomes(iterated(response.iter_bytes())[1]) == SCRIPT.calls
    with create(**REQUEST, stream=True) as response:
        assert "iter_bytes" in str(iterated(response.iter_lines())[2])


@pytest.mark.parametrize("way", ["break", "raise", "Ctrl-C", "cancel"])
def test_a_real_server_sees_the_connection_close(way):
    import openai

    async def cancel():
        async with openai.AsyncOpenAI(api_key="dummy", base_url=server.url) as client:
            stream = streamcalls.awrap(await client.chat.completions.create(**REQUEST, stream=True), TOOLS)
            task = asyncio.create_task(stream.run({"f": print, "g": print}))
            while not stream.turn.calls:
                await asyncio.sleep(0.001)
            task.cancel()
            await asyncio.wait([task])
            assert await asyncio.to_thread(server.hung_up.wait, 5)
            return stream

    def leave(client):
        stream = streamcalls.wrap(client.chat.completions.create(**REQUEST, stream=True), TOOLS)
        try:
            for _ in stream:
                if way == "break":
                    break
                raise KeyError if way == "raise" else KeyboardInterrupt
        except (KeyError, KeyboardInterrupt):
            pass
        assert server.hung_up.wait(5)
        return stream

    body = body_of("openai-chat", events_for("openai-chat"))[:-3]
    with serve(lambda _: [*body, HOLD]) as server, openai.OpenAI(api_key="dummy", base_url=server.url) as client:
        stream = asyncio.run(cancel()) if way == "cancel" else leave(client)
    assert outcomes(stream.turn) == [SCRIPT.calls[0], ("g", "truncated")]
