"""streamcalls beside every peer, on the input form that the peer takes."""

import pytest

import streamcalls
from tests.support.sdks import Mock
from tests.support.wires import Script, body_of, events_of

from . import forms, fresh, ours, peers
from .inputs import INPUTS, SHAPES, SIZES, SMALL, script
from .report import CHART


def client_bytes(client):
    with client.chat.completions.with_streaming_response.create(model="m", messages=[], stream=True) as response:
        return ours.sync(response.iter_bytes())


def anthropic_bytes(client):
    with client.messages.with_streaming_response.create(model="m", messages=[], max_tokens=1, stream=True) as response:
        return ours.sync(response.iter_bytes())


def anthropic_client(name):
    return Mock(body_of("anthropic", events_of("anthropic", script(name)))).anthropic


# For each race: its input form and our reader, then the others.
RACES = {
    "SDK objects": (
        forms.objects,
        ours.sync,
        {
            "eager-tools": peers.eager_tools,
            "the floor": peers.floor,
            "openai `ChatCompletionStreamState`": peers.openai_state,
            "pydantic-ai": peers.pydantic_ai,
        },
    ),
    "SDK objects, pushed": (forms.objects, ours.push, {"eager-tools": peers.eager_tools}),
    "SDK objects, async": (forms.objects, ours.asynchronous, {"eager-tools": peers.eager_tools_async}),
    "dicts": (forms.dicts, ours.sync, {"LangChain": peers.langchain}),
    "SSE bytes": (forms.body, ours.sync, {"a `json.loads` loop": peers.json_loop}),
    "openai response": (lambda name: Mock(forms.body(name)).openai, client_bytes, {"`.stream()`": peers.openai_helper}),
    "anthropic response": (anthropic_client, anthropic_bytes, {"`.stream()`": peers.anthropic_helper}),
    "Hermes text": (
        forms.text,
        lambda pieces: ours.sync(pieces, syntax="hermes"),
        {"transformers": peers.transformers},
    ),
}


@pytest.mark.benchmark(max_time=2, min_rounds=3)  # Long enough to meet a quiet moment on a shared machine.
@pytest.mark.parametrize(("race", "peer"), [(race, peer) for race in RACES for peer in (None, *RACES[race][2])])
@pytest.mark.parametrize("name", INPUTS)
def test_peers(measure, name, race, peer):
    form, read, others = RACES[race]
    given, read = form(name), others.get(peer, read)
    chunks = len(given if isinstance(given, list) else forms.dicts(name))
    row, versus = (f"· {peer} ({race})", (f"**{race}**", name)) if peer else (f"**{race}**", None)
    measure("Beside the peers", row, name, lambda: read(given), name=name, chunks=chunks, versus=versus)


FRESH = {
    "**sync**": (ours.sync, None),
    "· eager-tools": (peers.eager_tools, "**sync**"),
    "· openai `ChatCompletionStreamState`": (peers.openai_state, "**sync**"),
    "**pushed**": (ours.push, None),
    "· eager-tools (pushed)": (peers.eager_tools, "**pushed**"),
    "**async**": (ours.asynchronous, None),
    "· eager-tools (async)": (peers.eager_tools_async, "**async**"),
}


@pytest.mark.benchmark(timer=fresh.clock, max_time=0, min_rounds=15)
@pytest.mark.parametrize("row", FRESH)
@pytest.mark.parametrize("name", INPUTS[1:4])
def test_fresh_objects(measure, name, row):
    (read, base), events = FRESH[row], forms.dicts(name)
    cell = {"name": name, "chunks": len(events), "versus": base and (base, name)}
    measure("Fresh SDK objects", row, name, lambda: read(fresh.objects(events)), **cell)


SHORT = script(SMALL).calls
STAGES = {
    "no calls": Script(),
    "five calls, unsplit": Script(SHORT, cut=lambda text: [text] if text else []),
    SMALL: Script(SHORT),
}
READERS = {
    "**SDK objects**": ("SDK objects", ours.sync),
    "· eager-tools": ("SDK objects", peers.eager_tools),
    "· the floor": ("SDK objects", peers.floor),
    "**SSE bytes**": ("bytes", ours.sync),
    "· a `json.loads` loop": ("bytes", peers.json_loop),
}


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize("row", READERS)
def test_where_a_short_turns_time_goes(measure, row, stage):
    (form, read), body = READERS[row], body_of("openai-chat", events_of("openai-chat", STAGES[stage]))
    given = body if form == "bytes" else Mock(body).chunks("openai-chat")
    measure("A short turn", row, stage, lambda: read(given), expected=STAGES[stage].calls)


@pytest.mark.benchmark(max_time=2, min_rounds=3)
@pytest.mark.parametrize("peer", [None, "jsonriver", "jiter, re-parsing"])
@pytest.mark.parametrize("name", [f"{shape}, {size}" for size in ("10 KB", "100 KB") for shape in list(SHAPES)[:3]])
def test_live(measure, name, peer):
    given = forms.fragments(name) if peer else forms.dicts(name)
    read = {None: ours.live, "jsonriver": peers.river}.get(peer, peers.jiter_again)
    column, versus = peer or "streamcalls", peer and (name, "streamcalls")
    measure("Live events", name, column, lambda: read(given), name=name, chunks=len(forms.dicts(name)), versus=versus)


# The slow and the quadratic ones stop where a run would take minutes.
LINES = {
    "streamcalls": ("SDK objects", ours.sync, "1 MB"),
    "eager-tools": ("SDK objects", peers.eager_tools, "1 MB"),
    "pydantic-ai": ("SDK objects", peers.pydantic_ai, "100 KB"),
    "openai SDK": ("SDK objects", peers.openai_state, "100 KB"),
    "LangChain": ("dicts", peers.langchain, "10 KB"),
    "floor": ("SDK objects", peers.floor, "1 MB"),
}


@pytest.mark.parametrize(
    ("size", "library"),
    [
        (size, library)
        for size in SIZES
        for library in LINES
        if size not in ("7 KB", "20 KB") and SIZES[size] <= SIZES[LINES[library][2]]
    ],
)
def test_cost_against_size(measure, size, library):
    form, read, _ = LINES[library]
    name = f"source code, {size}"
    given = forms.shared(name, form)
    measure(CHART, library, size, lambda: read(given), name=name, chunks=len(given))


def recordings(folder):
    """Each file that reads as a turn, with its pieces and its valid calls."""
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        try:
            turn = streamcalls.parse(path.read_bytes())
        except streamcalls.StreamError:
            continue
        pieces = (
            path.read_bytes().replace(b"\n\n", b"\n\n\0").split(b"\0") if path.suffix == ".sse" else [path.read_bytes()]
        )
        yield (
            turn,
            [piece for piece in pieces if piece],
            [(call.name, call.arguments) for call in turn.calls if call.ok],
        )


def is_read_right(read, pieces, calls):
    try:
        return read(pieces) == calls
    except (KeyError, ValueError, TypeError):
        return False


@pytest.mark.parametrize(
    ("row", "peer"), [("all", None), ("those the loop reads right", None), ("those the loop reads right", "loop")]
)
def test_recorded_bodies(measure, pytestconfig, row, peer):
    if not (folder := pytestconfig.getoption("bodies")):
        pytest.skip("--bodies is not given")
    bodies = list(recordings(folder))
    if row != "all":
        bodies = [
            body for body in bodies if body[0].wire == "openai-chat" and is_read_right(peers.json_loop, *body[1:])
        ]
    if not bodies:
        pytest.skip(f"{folder} has no such body")
    read = peers.json_loop if peer else lambda pieces: ours.sync(pieces, None)
    size = sum(len(turn.text + turn.reasoning) + sum(len(call.raw) for call in turn.calls) for turn, _, _ in bodies)
    row = f"{row} ({len(bodies)})"
    measure(
        "Recorded bodies",
        row,
        "a `json.loads` loop" if peer else "streamcalls",
        lambda: [read(pieces) for _, pieces, _ in bodies],
        expected=[calls for _, _, calls in bodies],
        chunks=sum(len(pieces) for _, pieces, _ in bodies),
        size=size,
        versus=peer and (row, "streamcalls"),
    )
