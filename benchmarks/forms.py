"""An input in each form that a reader takes. Building one is slow, so the latest few are kept."""

from functools import lru_cache

from openai.types.chat import ChatCompletionChunk

from tests.support.sdks import Mock
from tests.support.syntaxes import WRITERS
from tests.support.wires import body_of, cut, dumps, events_of

from .inputs import script


@lru_cache(2)
def dicts(name, wire="openai-chat"):
    return events_of(wire, script(name))


@lru_cache(2)
def body(name, wire="openai-chat"):
    """A piece an event, as they come off the network."""
    return body_of(wire, dicts(name, wire))


@lru_cache(2)
def objects(name, wire="openai-chat"):
    return Mock(body(name, wire)).chunks(wire)


def fragments(name):
    return [(tool, cut(dumps(arguments))) for tool, arguments in script(name).calls]


def text(name, syntax="hermes"):
    calls = script(name).calls
    return cut(WRITERS[syntax](calls) if calls else script(name).text)


BY_NAME = {"SDK objects": objects, "dicts": dicts, "bytes": body}


@lru_cache(4)
def shared(name, form, wire="openai-chat"):
    """Equal chunks are one object, so that a million of them measure the reader and not the processor's cache."""
    pieces = body_of(wire, events := events_of(wire, script(name)))
    if form == "bytes":
        made = {piece: piece for piece in pieces}
        return [made[piece] for piece in pieces]
    made = dict(zip(pieces, events, strict=False))
    if form == "SDK objects":
        made = {piece: ChatCompletionChunk.construct(**event) for piece, event in made.items()}
    return [made[piece] for piece in pieces[: len(events)]]
