"""One stream through every interface and input form, which must all agree."""

import asyncio
import json

import streamcalls
from streamcalls import ArgumentText, ArgumentValue, CallStarted, Reasoning, Refusal, StreamError, Text, ToolCall

from . import mode
from .wires import body_of, cut


def as_sdk_objects(events):
    from openai.types.chat import ChatCompletionChunk

    return [ChatCompletionChunk.construct(**event) for event in events]


CHAT_FORMS = {"dicts": lambda events: events, "bytes": lambda events: body_of("openai-chat", events)}
if mode.is_full:
    # The SDK raises an event's `error` itself, and makes no object of it.
    CHAT_FORMS["SDK objects"] = lambda events: as_sdk_objects(event for event in events if not event.get("error"))


async def from_async(chunks):
    for chunk in chunks:
        yield chunk


def pushed(chunks, tools=None, parser_type=streamcalls.Parser, **options):
    """Each interface returns what it delivered, the turn, and the error or None."""
    parser, delivered = parser_type(tools, **options), []
    try:
        for chunk in chunks:
            delivered += parser.feed(chunk)
        delivered += parser.close()
    except StreamError as error:
        return [*delivered, *error.events], error.turn, error
    return delivered, parser.turn, None


def iterated(chunks, tools=None, **options):
    stream, delivered = streamcalls.wrap(chunks, tools, **options), []
    try:
        for call in stream:
            delivered.append(call)
    except StreamError as error:
        return delivered, error.turn, error
    return delivered, stream.turn, None


def awaited(chunks, tools=None, **options):
    async def main():
        stream, delivered = streamcalls.awrap(from_async(chunks), tools, **options), []
        try:
            async for call in stream:
                delivered.append(call)
        except StreamError as error:
            return delivered, error.turn, error
        return delivered, stream.turn, None

    return asyncio.run(main())


def watched(chunks, tools=None, **options):
    """Reads live, and checks the live events against the calls."""
    events, turn, error = pushed(chunks, tools, streamcalls.LiveParser, **options)
    check_live(events, turn)
    return [event for event in events if hasattr(event, "ok")], turn, error


def values_in(value, path=()):
    """Every value below the top level, in the order in which they close."""
    if isinstance(value, (dict, list)):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            yield from values_in(member, (*path, key))
    if path:
        yield path, value


def check_live(events, turn):
    shown = {}
    for event in events:
        match event:
            case CallStarted(index, name, id):
                shown[index] = name, {}, [], id
            case ArgumentText(index, name, path, text):
                assert text.encode() and name == shown[index][0]
                shown[index][1][path] = shown[index][1].get(path, "") + text
            case ArgumentValue(index, _, path, value):
                shown[index][2].append((path, value))
            case ToolCall() if event.kind != "builtin":
                values = list(values_in(event.arguments))
                strings = {path: value for path, value in values if isinstance(value, str) and value}
                assert shown[event.index][:2] == (event.name, strings)
                assert repr(shown[event.index][2]) == repr(values)
    assert "".join(event.text for event in events if isinstance(event, Text)) == turn.text
    assert "".join(event.text for event in events if isinstance(event, Reasoning)) == turn.reasoning
    assert "".join(event.text for event in events if isinstance(event, Refusal)) == turn.refusal
    assert [shown[call.index][3] for call in turn.calls] == [call.id for call in turn.calls]


def outcomes(turn):
    """Each call as its name, and its arguments or the reason that it has none."""
    return [(call.name, call.arguments if call.ok else call.reason) for call in turn.calls]


def essence(turn):
    """A turn, apart from its ids and from how its arguments were spaced."""
    prose = turn.text, turn.reasoning, turn.refusal
    return (
        repr(outcomes(turn)),
        prose,
        turn.finish,
        turn.ending,
        turn.quirks,
        turn.complete,
        turn.usage,
        turn.provider_calls,
        turn.wire,
    )


def with_quirks(turn):
    """For comparing turns, whose own equality leaves the quirks out."""
    return turn, turn.quirks


def agreed(readings):
    """The turn, once all the readings are seen to agree. Raises their error, if they have one."""
    _, first, first_error = readings[0]
    for delivered, turn, error in readings:
        assert essence(turn) == essence(first)
        assert [call.raw for call in turn.calls] == [call.raw for call in first.calls]
        assert str(error) == str(first_error)
        assert tuple(delivered) == turn.calls
        assert [call.index for call in delivered] == list(range(len(delivered)))
        assert len({call.id for call in delivered if call.id}) == len(delivered)
        for call in delivered:
            if call.ok and call.kind == "function":
                assert repr(call.arguments) == repr(json.loads(call.raw, strict=False))
    if first_error:
        raise first_error
    return first


def read(events, tools=None, as_wire="openai-chat", **options):
    """The turn of these events. Raises the stream's error, if it has one."""
    body = body_of(as_wire, events)
    forms = [events, body, cut(b"".join(body), 7)]
    if as_wire == "openai-chat":
        forms.append(body_of("ollama", events))
        if mode.is_full:
            forms.append(as_sdk_objects(events))
    interfaces = pushed, iterated, awaited, watched
    return agreed([interface(form, tools, **options) for form in forms for interface in interfaces])


def read_text(text, syntax, tools=None, **options):
    forms = [[text], list(text) or [""], cut(text, 5) or [""]]
    return agreed(
        [interface(form, tools, syntax=syntax, **options) for form in forms for interface in (iterated, watched)]
    )


def release_points(chunks, tools=None, **options):
    """For each call, the position of the chunk that released it; `"close"` for the end of the stream."""
    parser = streamcalls.Parser(tools, **options)
    return [at for at, chunk in enumerate(chunks) for _ in parser.feed(chunk)] + ["close" for _ in parser.close()]


def declare(*names, **schemas):
    schemas |= dict.fromkeys(names, {"type": "object"})
    return [{"type": "function", "function": {"name": name, "parameters": schema}} for name, schema in schemas.items()]
