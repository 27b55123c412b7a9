"""The command line: the options of `streamcalls FILE` and of `streamcalls serve`."""

import argparse
import sys
from collections.abc import Sequence

from .._reading.parser import syntax_for
from .._wires import WIRES

_COERCE_HELP = 'retype arguments that fail their schema only by their type, such as "3" for 3'
_FAIL_FAST_HELP = "end the turn as soon as a call is certain to be invalid"


def reading_options(arguments: Sequence[str]) -> argparse.Namespace:
    """Parse the arguments of `streamcalls FILE`. Bad usage ends the process."""
    parser = _reading_parser()
    options = parser.parse_args(arguments)
    if options.demo and options.file:
        parser.error("--demo reads its own stream, so it takes no FILE")
    if not (options.demo or options.file) and (sys.stdin is None or sys.stdin.isatty()):
        parser.error("give a FILE, pipe a body in, or try --demo")
    if options.prompt and not options.syntax:
        parser.error("--prompt needs --syntax")
    if options.coerce and options.tools is None:
        parser.error("--coerce needs --tools")
    return options


def serving_options(arguments: Sequence[str]) -> argparse.Namespace:
    """Parse the arguments of `streamcalls serve`. Bad usage ends the process."""
    return _serving_parser().parse_args(arguments)


def syntax_named(name: str) -> str:
    """Return the syntax that `--syntax` means. It takes a syntax's own name, or a model's id."""
    from .._text.syntaxes import SYNTAXES

    return name if name in SYNTAXES else syntax_for(name)


def _reading_parser() -> argparse.ArgumentParser:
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
    parser.add_argument("--coerce", action="store_true", help=f"with --tools, {_COERCE_HELP}")
    parser.add_argument("--fail-fast", action="store_true", help=_FAIL_FAST_HELP)
    parser.add_argument("--live", action="store_true", help="also show text, reasoning and arguments as they arrive")
    parser.add_argument("--syntax", metavar="NAME", help="read calls out of raw model text: a syntax, or a model's id")
    parser.add_argument("--prompt", metavar="TEXT", help="with --syntax, the prompt's tail, such as '<think>'")
    parser.add_argument("--wire", choices=WIRES, metavar="WIRE", help=f"accept only one of {', '.join(WIRES)}")
    parser.add_argument("--choice", type=int, default=0, metavar="N", help="which alternative to read (default: 0)")
    parser.add_argument("--demo", action="store_true", help="read a small built-in stream")
    return parser


def _serving_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="streamcalls serve",
        description="A proxy for Chat Completions, Responses and Anthropic's Messages. Text goes on at once, and tool "
        "calls go whole, validated and approved.",
    )
    parser.add_argument("upstream", metavar="UPSTREAM", help="the server's base URL, such as http://127.0.0.1:8080")
    parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    parser.add_argument("--port", type=int, default=8411, help="0 picks a free one (default: %(default)s)")
    parser.add_argument(
        "--syntax", metavar="NAME", help="recover calls from text: a syntax, a model's id, or auto for each request's"
    )
    parser.add_argument("--coerce", action="store_true", help=_COERCE_HELP)
    parser.add_argument(
        "--no-validate",
        dest="validate",
        action="store_false",
        help="also send a whole call that does not fit its schema or names no declared tool",
    )
    parser.add_argument("--fail-fast", action="store_true", help=_FAIL_FAST_HELP)
    parser.add_argument("--approve", metavar="MODULE:FUNCTION", help="send only calls for which this returns True")
    return parser
