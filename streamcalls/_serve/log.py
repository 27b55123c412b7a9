"""The proxy's log: a line for each turn and each refusal, with no bodies or headers."""

import logging
import sys
import time
from collections.abc import Container

from .._core.events import Call
from .._core.strings import printable, shorten
from .._tools.tool import qualified
from .._turns.turn import Turn


def note(subject: str, what: str) -> None:
    line = f"{time.strftime('%H:%M:%S')} {shorten(subject, 120)}: {what}"
    print(printable(line), file=sys.stderr, flush=True)


def summary(turn: Turn, refused: Container[str], failure: str) -> str:
    """Describe a turn in one line, such as `calls; read ok, write refused; quirks id_missing`."""
    calls = []
    for call in turn.calls:
        name = shorten(qualified(call.namespace, call.name), 64)
        calls.append(f"{name} {_verdict(call, turn, refused, bool(failure))}")
    quirks = f"quirks {', '.join(turn.quirks)}" if turn.quirks else ""
    return "; ".join(filter(None, [failure or turn.ending, ", ".join(calls), quirks]))


def _verdict(call: Call, turn: Turn, refused: Container[str], has_failed: bool) -> str:
    if not call.ok:
        return call.reason
    if call.id in turn.retracted:
        return "retracted"
    if call.id in refused:
        return "refused"
    if has_failed or turn.ending == "refused":  # The relay sends no call of such a turn.
        return "unsent"
    return "ok"


class _TypesOnly(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        note("aiohttp", record.getMessage() + (f" ({type(error).__name__})" if error else ""))


def server_logger() -> logging.Logger:
    """Make a logger that shows only an exception's type, since aiohttp's quote the request, which may hold a key."""
    logger = logging.Logger("streamcalls.serve", logging.WARNING)
    logger.addHandler(_TypesOnly())
    return logger
