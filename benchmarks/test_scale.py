"""Cost as the input grows, memory, and the cost of starting."""

import json
import subprocess
import sys
import time
import tracemalloc

import pytest

import streamcalls
from tests.support.wires import WIRES, Script, body_of, cut, events_of

from . import forms, ours
from .inputs import SMALL, TOOLS, script, size_of


def one_event_in_tiny_pieces(wire):
    return lambda name: cut(
        b"".join(body_of(wire, events_of(wire, Script(script(name).calls, cut=lambda text: [text]))))
    )


def in_form(form, wire="openai-chat"):
    return lambda name: forms.shared(name, form, wire)


def in_syntax(syntax, read):
    return lambda name: forms.text(name, syntax), lambda pieces: read(pieces, syntax=syntax)


READERS = ["hermes", "mistral", "qwen3-xml", "gemma4", "llama4-pythonic", "harmony"]
MODES = {
    **{form: (in_form(form), ours.sync) for form in forms.BY_NAME},
    **{wire: (in_form("bytes", wire), ours.sync) for wire in WIRES[1:]},
    "one event in 4-byte pieces": (one_event_in_tiny_pieces("openai-chat"), ours.sync),
    "one frame in 4-byte pieces": (one_event_in_tiny_pieces("bedrock-converse"), ours.sync),
    "live": (in_form("dicts"), ours.live),
    **{syntax: in_syntax(syntax, ours.sync) for syntax in READERS},
    "hermes, live": in_syntax("hermes", ours.live),
}


BARE = "`json.loads` of the joined text"


def parse_bare(calls):
    """What any reader has to hold: the text, and its value."""
    return [(name, json.loads("".join(fragments))) for name, fragments in calls]


def peak_of(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@pytest.mark.parametrize("size", ["20 KB", "1 MB"])
@pytest.mark.parametrize("shape", ["source code", "records"])
@pytest.mark.parametrize("mode", MODES)
def test_growth(measure, mode, shape, size):
    form, read = MODES[mode]
    given = form(name := f"{shape}, {size}")
    versus = size == "1 MB" and (mode, f"{shape}, 20 KB")
    measure("Growth", mode, name, lambda: read(given), name=name, chunks=len(given), versus=versus)


@pytest.mark.parametrize("shape", ["source code", "records"])
@pytest.mark.parametrize("mode", [*MODES, BARE])
def test_peak_memory(measure, mode, shape):
    form, read = MODES.get(mode) or (forms.fragments, parse_bare)
    read(form(SMALL))
    given = form(name := f"{shape}, 100 KB")
    figure = f"{peak_of(lambda: read(given)) / size_of(script(name)):.1f}x its text"
    measure("Peak memory", mode, name, lambda: read(given), name=name, figure=figure)


@pytest.mark.parametrize("parser_type", [streamcalls.Parser, streamcalls.LiveParser])
def test_an_idle_open_parser(measure, parser_type):
    start = forms.body(SMALL)[:6]

    def open_parsers(count=1000):
        parsers = [parser_type(TOOLS) for _ in range(count)]
        for parser in parsers:
            for piece in start:
                parser.feed(piece)
        return len(parsers)

    open_parsers(1)
    figure = f"{peak_of(open_parsers) / 1e6:.1f} KB"
    measure("Start-up", f"an open `{parser_type.__name__}`", "cost", open_parsers, expected=1000, figure=figure)


@pytest.mark.parametrize("module", ["streamcalls", "openai"])
def test_import(measure, module):
    def seconds():
        code = f"import time; start = time.perf_counter(); import {module}; print(time.perf_counter() - start)"
        return float(subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout)

    figure = f"{min(seconds() for _ in range(5)) * 1e3:.0f} ms"
    measure("Start-up", f"`import {module}`", "cost", lambda: seconds() > 0, expected=True, figure=figure)


@pytest.mark.parametrize("eager", [False, True])
@pytest.mark.parametrize("concurrency", [1, 5])
def test_running_eagerly(measure, concurrency, eager):
    """Five calls stream at 5 ms a chunk, and the tools sleep for 200, 150, 100, 50 and 10 ms."""

    def paced():
        for event in forms.dicts(SMALL):
            time.sleep(0.005)
            yield event

    def read():
        sleeps = [0.2, 0.15, 0.1, 0.05, 0.01]
        tool = lambda **_: time.sleep(sleeps.pop(0))  # noqa: E731
        stream = streamcalls.wrap(paced(), TOOLS)
        stream.run(dict.fromkeys(ours.TOOL_NAMES, tool), concurrency=concurrency, eager=eager)
        return not sleeps and [(call.name, call.arguments) for call in stream.turn.calls]

    measure("Running", f"`concurrency={concurrency}`", f"`eager={eager}`", read, name=SMALL)
