"""`streamcalls serve`: the proxy's arguments."""

import argparse
import os
import pkgutil
import re
import sys
from collections.abc import Sequence
from importlib.util import find_spec

from .._running.options import AsyncApprove
from .options import COERCE_HELP, syntax_named


def _argument_parser() -> argparse.ArgumentParser:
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
    parser.add_argument("--coerce", action="store_true", help=COERCE_HELP)
    parser.add_argument("--approve", metavar="MODULE:FUNCTION", help="send only calls for which this returns True")
    return parser


def serve(arguments: Sequence[str]) -> int:
    options = _argument_parser().parse_args(arguments)
    if find_spec("aiohttp") is None:
        raise ValueError('serve needs aiohttp: in a clone of streamcalls, run pip install ".[serve]"')
    from .._serve import server
    from .._serve.requests import Settings

    syntax = options.syntax if options.syntax in (None, "auto") else syntax_named(options.syntax)
    # An empty name, as from a variable that is not set, must not mean that there is no policy.
    approve = None if options.approve is None else _policy(options.approve)
    server.serve(options.upstream, options.host, options.port, Settings(syntax, options.coerce, approve))
    return 0


def _policy(name: str) -> AsyncApprove:
    if not re.fullmatch(r"[\w.]+(?<!\.py):[\w.]+", name):
        raise ValueError(f"--approve takes MODULE:FUNCTION, such as policy:approve for policy.py, not {name!r}")
    sys.path.insert(0, os.getcwd())  # As `python -m` does, and an installed script does not.
    try:
        approve: AsyncApprove = pkgutil.resolve_name(name)
    except Exception as error:
        raise ValueError(f"--approve {name}: {type(error).__name__}: {error}") from None
    if not callable(approve):
        raise ValueError(f"--approve {name} is not a function")
    return approve
