"""`streamcalls FILE`: print the calls in a response body."""

import argparse
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from typing import Any

from .. import StreamError, Turn, wrap
from .._core.quirks import Quirk
from .._tools.toolset import Tools
from .._wires import WIRES
from . import demo
from .files import read_pieces, read_tools
from .options import COERCE_HELP, syntax_named
from .output import JsonLines, Terminal, complain

_ENDINGS = {
    "cut": "the stream was cut off, so calls may be missing",
    "paused": "the turn was paused, and goes on when its messages are sent back",
    "refused": "the request was refused",
}


def _argument_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="streamcalls",
        usage="%(prog)s [options] [FILE]\n       %(prog)s serve UPSTREAM [options]",
        description="Print the tool calls in an LLM's response body as they are released: readably on a terminal, "
        "as one JSON object a line when piped.",
        epilog="Exit status: 0 if every call is valid, 1 for an invalid call or a stream error, 2 for bad usage. "
        "serve is a proxy that gives any client whole, validated calls; see streamcalls serve --help.",
    )
    parser.add_argument("file", metavar="FILE", nargs="?", help="a saved body (default: standard input)")
    parser.add_argument("--tools", metavar="FILE", help="validate against this JSON tool list or request body")
    parser.add_argument("--coerce", action="store_true", help=f"with --tools, {COERCE_HELP}")
    parser.add_argument("--live", action="store_true", help="also show text, reasoning and arguments as they arrive")
    parser.add_argument("--syntax", metavar="NAME", help="read calls out of raw model text: a syntax, or a model's id")
    parser.add_argument("--prompt", metavar="TEXT", help="with --syntax, the prompt's tail, such as '<think>'")
    parser.add_argument("--wire", choices=WIRES, metavar="WIRE", help=f"accept only one of {', '.join(WIRES)}")
    parser.add_argument("--choice", type=int, default=0, metavar="N", help="which alternative to read (default: 0)")
    parser.add_argument("--demo", action="store_true", help="read a small built-in stream")
    return parser


def read(arguments: Sequence[str]) -> int:
    parser = _argument_parser()
    options = parser.parse_args(arguments)
    if options.demo and options.file:
        parser.error("--demo reads its own stream, so it takes no FILE")
    if not (options.demo or options.file) and (sys.stdin is None or sys.stdin.isatty()):
        parser.error("give a FILE, pipe a body in, or try --demo")
    if options.prompt and not options.syntax:
        parser.error("--prompt needs --syntax")
    if options.coerce and options.tools is None:
        parser.error("--coerce needs --tools")
    with ExitStack() as files:
        return _run(options, files)


def _run(options: argparse.Namespace, files: ExitStack) -> int:
    tools: Tools | None = demo.TOOLS if options.demo else None
    if options.tools is not None:
        tools = read_tools(options.tools, options.coerce)
    syntax = options.syntax and syntax_named(options.syntax)
    source: Iterable[Any]
    if options.demo:
        source = demo.pieces(paced=options.live)
    else:
        file = sys.stdin.buffer if options.file in (None, "-") else files.enter_context(open(options.file, "rb"))  # noqa: SIM115
        source = read_pieces(file, may_be_text=bool(syntax) and not options.wire)
    source = _flushing(source)
    stream = wrap(source, tools, wire=options.wire, choice=options.choice, syntax=syntax, prompt=options.prompt)
    output = Terminal(sys.stdout) if sys.stdout.isatty() else JsonLines(sys.stdout, tagged=options.live)
    try:
        try:
            for event in stream.events() if options.live else stream:
                output.show(event)
        finally:
            output.end_line()
    except StreamError as error:
        complain(error)
        _list_quirks(error.turn)
        return 1
    output.summarise(stream.turn)
    sys.stdout.flush()
    if ending := _ENDINGS.get(stream.turn.ending or ""):
        complain(ending + (f" ({stream.turn.finish})" if stream.turn.finish else ""))
    _list_quirks(stream.turn)
    return _status(stream.turn)


def _flushing(source: Iterable[Any]) -> Iterator[Any]:
    """Shows all that a piece released before waiting for the next, in one write instead of one an event."""
    for piece in source:
        yield piece
        sys.stdout.flush()


def _status(turn: Turn) -> int:
    if turn.retracted:
        complain(f"the provider took back {', '.join(sorted(turn.retracted))} after its release")
    return int(bool(turn.retracted) or not all(call.ok for call in turn.calls))


def _list_quirks(turn: Turn) -> None:
    for code in turn.quirks:
        complain(f"quirk {code}: {Quirk[code.upper()].value}")
