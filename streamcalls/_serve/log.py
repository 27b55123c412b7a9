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
    print(printable(f"{time.strftime('%H:%M:%S')} {shorten(subject, 120)}: {what}"), file=sys.stderr, flush=True)


def summary(turn: Turn, refused: Container[str], failure: str) -> str:
    """As in `calls; read ok, write refused; quirks id_missing`. After a failure, no call was sent."""
    calls = (
        f"{shorten(qualified(call.namespace, call.name), 64)} {_verdict(call, turn, refused, bool(failure))}"
        for call in turn.calls
    )
    quirks = f"quirks {', '.join(turn.quirks)}" if turn.quirks else ""
    return "; ".join(filter(None, [failure or turn.ending, ", ".join(calls), quirks]))


def _verdict(call: Call, turn: Turn, refused: Container[str], has_failed: bool) -> str:
    if not call.ok:
        return call.reason
    if call.id in turn.retracted:
        return "retracted"
    if call.id in refused:
        return "refused"
    return "unsent" if has_failed or turn.ending == "refused" else "ok"


class _TypesOnly(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        note("aiohttp", record.getMessage() + (f" ({type(error).__name__})" if error else ""))


def server_logger() -> logging.Logger:
    """For aiohttp, whose exceptions quote the line of a request that it could not read."""
    logger = logging.Logger("streamcalls.serve", logging.WARNING)
    logger.addHandler(_TypesOnly())
    return logger
