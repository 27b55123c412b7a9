"""Structured output and previews, beside instructor, jiter and streaming-json-parser."""

from collections import deque
from collections.abc import Iterable

import instructor
import jiter
import pytest
from instructor.v2.providers.openai.handlers import OpenAIToolsHandler
from pydantic import BaseModel
from streaming_json_parser import StreamingJsonParser

import streamcalls
from tests.support.sdks import Mock
from tests.support.wires import Script, body_of, cut, dumps, events_of

from . import forms, ours
from .inputs import script

TABLE, OURS = "Structured output", "streamcalls"
RECORDS = "records, 10 KB"


class Row(BaseModel):
    id: int
    name: str
    price: float
    tags: list[str]


class Table(BaseModel):
    rows: list[Row]


def arguments_of(name):
    ((_, arguments),) = script(name).calls
    return arguments


def last(values):
    return deque(values, maxlen=1)[0]


def items_from_the_request():
    """instructor asks for the list under `tasks`, in a call to a tool that it names itself."""
    events = events_of("openai-chat", Script([("IterableRow", {"tasks": arguments_of(RECORDS)["rows"]})]))
    client = Mock(body_of("openai-chat", events)).openai
    patched = instructor.from_openai(client)
    request = {"model": "m", "messages": [{"role": "user", "content": "Hi"}], "stream": True}

    def read():
        return list(streamcalls.wrap(client.chat.completions.create(**request).response).items(Row, "tasks"))

    def peer():
        return list(patched.chat.completions.create(response_model=Iterable[Row], **request))

    return read, peer, Table(**arguments_of(RECORDS)).rows


def items_from_dicts(is_bare):
    """instructor reads the same chunks as SDK objects, or else only their fragments, which leaves it less to do."""
    value = {"tasks": arguments_of(RECORDS)["rows"]}
    chunks, fragments = events_of("openai-chat", Script([("IterableRow", value)])), cut(dumps(value))
    objects = Mock(body_of("openai-chat", chunks)).chunks("openai-chat")
    model, extract = instructor.IterableModel(Row), OpenAIToolsHandler().extract_streaming_json

    def peer():
        return list(model.tasks_from_chunks(fragments) if is_bare else model.from_streaming_response(objects, extract))

    return lambda: list(streamcalls.wrap(chunks).items(Row, "tasks")), peer, Table(**arguments_of(RECORDS)).rows


def jiter_again(name):
    fragments = cut(dumps(arguments_of(name)))

    def read():
        text = b""
        for fragment in fragments:
            text += fragment.encode()
            value = jiter.from_json(text, partial_mode="trailing-strings")
        return value

    return read


def instructor_partial(name):
    fragments, model = cut(dumps(arguments_of(name))), instructor.Partial[Table]
    return lambda: last(model.model_from_chunks(fragments)).model_dump()


def partials(name, peer):
    chunks = forms.dicts(name)
    return lambda: last(streamcalls.wrap(chunks).partials()), peer(name), arguments_of(name)


def previews(name):
    chunks = forms.dicts(name)

    def read():
        parser = streamcalls.LiveParser()
        for chunk in chunks:
            parser.feed(chunk)
            value = parser.preview(0)
        return value

    return read, jiter_again(name), arguments_of(name)


def live_events(name):
    """The peer's native build gets the bare fragments. It checks no schema, and shows no open string growing."""
    chunks, fragments = forms.dicts(name), cut(dumps(arguments_of(name)))

    def peer():
        parser = StreamingJsonParser()
        for fragment in fragments:
            value = parser.feed(fragment).value
        return value

    return lambda: ours.live(chunks)[0][1], peer, arguments_of(name)


# Each row has its peer's name, and makes our side, the peer's side, and the value that both must give.
ROWS = {
    "`items`, from the request": ("instructor", items_from_the_request),
    "`items`, from ready-made dicts": ("instructor", lambda: items_from_dicts(is_bare=False)),
    "`items`, the peer given bare fragments": ("instructor", lambda: items_from_dicts(is_bare=True)),
    f"`partials`, {RECORDS}": ("jiter", lambda: partials(RECORDS, jiter_again)),
    f"`partials` beside `Partial`, {RECORDS}": ("instructor", lambda: partials(RECORDS, instructor_partial)),
    "`partials`, source code, 10 KB": ("jiter", lambda: partials("source code, 10 KB", jiter_again)),
    "`partials`, source code, 100 KB": ("jiter", lambda: partials("source code, 100 KB", jiter_again)),
    f"`preview()` on every chunk, {RECORDS}": ("jiter", lambda: previews(RECORDS)),
    f"live events, {RECORDS}": ("streaming-json-parser", lambda: live_events(RECORDS)),
    "live events, source code, 10 KB": ("streaming-json-parser", lambda: live_events("source code, 10 KB")),
}


@pytest.mark.parametrize("is_peer", [False, True], ids=["ours", "peer"])
@pytest.mark.parametrize("row", ROWS)
def test_beside_a_peer(measure, row, is_peer):
    peer_name, make = ROWS[row]
    read, peer, expected = make()
    if is_peer:
        measure(TABLE, row, peer_name, peer, expected=expected, versus=(row, OURS))
    else:
        measure(TABLE, row, OURS, read, expected=expected)


@pytest.mark.parametrize("size", ["20 KB", "1 MB"])
def test_the_growth_of_items(measure, size):
    chunks, arguments = forms.shared(name := f"records, {size}", "dicts"), arguments_of(name)
    measure(
        "Growth",
        "`items`",
        name,
        lambda: sum(1 for _ in streamcalls.wrap(chunks).items(Row, "rows")),
        expected=len(arguments["rows"]),
        size=len(dumps(arguments)),
        chunks=len(chunks),
        versus=size == "1 MB" and ("`items`", "records, 20 KB"),
    )
