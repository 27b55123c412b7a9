"""`streamcalls FILE`: print the calls in a response body."""

import argparse
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from .. import Event, StreamError, Turn, wrap
from .._core.quirks import Quirk
from .._tools.toolset import Tools
from . import demo
from .files import read_pieces, read_tools
from .options import reading_options, syntax_named
from .output import JsonLines, Terminal, complain

_ENDINGS = {
    "cut": "the stream was cut off, so calls may be missing",
    "paused": "the turn was paused, and goes on when its messages are sent back",
    "refused": "the request was refused",
}


def read(arguments: Sequence[str]) -> int:
    """Print what a body holds, and return the exit status."""
    options = reading_options(arguments)
    tools: Tools | None = demo.TOOLS if options.demo else None
    if options.tools is not None:
        tools = read_tools(options.tools, options.coerce)
    syntax = options.syntax and syntax_named(options.syntax)
    output = Terminal(sys.stdout) if sys.stdout.isatty() else JsonLines(sys.stdout)
    with _open_input(options) as pieces:
        source = _flushing(pieces)
        stream = wrap(
            source,
            tools,
            wire=options.wire,
            choice=options.choice,
            syntax=syntax,
            prompt=options.prompt,
            fail_fast=options.fail_fast,
        )
        try:
            _show(stream.events() if options.live else stream, output)
        except StreamError as error:
            complain(error)
            _list_quirks(error.turn)
            return 1
    output.summarise(stream.turn)
    sys.stdout.flush()
    status = _report_end(stream.turn)
    return 0 if options.demo else status  # The demo's cut call is what it is there to show.


@contextmanager
def _open_input(options: argparse.Namespace) -> Iterator[Iterable[Any]]:
    may_be_text = bool(options.syntax) and not options.wire
    if options.demo:
        print(demo.INTRODUCTION, file=sys.stderr)
        yield demo.pieces(is_paced=options.live)
    elif options.file in (None, "-"):
        yield read_pieces(sys.stdin.buffer, may_be_text)
    else:
        with open(options.file, "rb") as file:
            yield read_pieces(file, may_be_text)


def _flushing(pieces: Iterable[Any]) -> Iterator[Any]:
    """Show all that a piece released before waiting for the next. That takes one write, and not one for each event."""
    for piece in pieces:
        yield piece
        sys.stdout.flush()


def _show(events: Iterable[Event], output: Terminal | JsonLines) -> None:
    try:
        for event in events:
            output.show(event)
    finally:
        output.end_line()


def _report_end(turn: Turn) -> int:
    """Tell standard error whatever was unusual about the turn, and return the exit status."""
    if turn.ending in _ENDINGS:
        complain(_ENDINGS[turn.ending] + (f" ({turn.finish})" if turn.finish else ""))
    _list_quirks(turn)
    if turn.retracted:
        complain(f"the provider took back {', '.join(sorted(turn.retracted))} after its release")
        return 1
    return 0 if all(call.ok for call in turn.calls) else 1


def _list_quirks(turn: Turn) -> None:
    for code in turn.quirks:
        complain(f"quirk {code}: {Quirk[code.upper()].value}")
