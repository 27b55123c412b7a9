"""`streamcalls serve`: start the proxy."""

import os
import pkgutil
import re
import sys
from collections.abc import Sequence
from importlib.util import find_spec

from .._running.options import AsyncApprove
from .options import serving_options, syntax_named


def serve(arguments: Sequence[str]) -> int:
    options = serving_options(arguments)
    if find_spec("aiohttp") is None:
        raise ValueError('serve needs aiohttp: in a clone of streamcalls, run pip install ".[serve]"')
    from .._proxying.settings import Settings
    from .._serve import log, server

    syntax = options.syntax if options.syntax in (None, "auto") else syntax_named(options.syntax)
    # A shell variable that is not set gives an empty name, which must not mean that every call is approved.
    approve = None if options.approve is None else _import_approve(options.approve)
    settings = Settings(log.note, syntax, options.coerce, options.validate, approve, options.fail_fast)
    server.serve(options.upstream, options.host, options.port, settings)
    return 0


def _import_approve(name: str) -> AsyncApprove:
    if not re.fullmatch(r"[\w.]+(?<!\.py):[\w.]+", name):
        raise ValueError(f"--approve takes MODULE:FUNCTION, such as policy:approve for policy.py, not {name!r}")
    sys.path.insert(0, os.getcwd())  # `python -m` looks here by itself, but an installed script does not.
    try:
        approve: AsyncApprove = pkgutil.resolve_name(name)
    except Exception as error:
        raise ValueError(f"--approve {name}: {type(error).__name__}: {error}") from None
    if not callable(approve):
        raise ValueError(f"--approve {name} is not a function")
    return approve
