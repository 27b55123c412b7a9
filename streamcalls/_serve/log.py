"""The proxy's log: a line for each turn and each refusal, with no bodies or headers."""

import logging
import sys
import time

from .._core.strings import printable, shorten


def note(subject: str, what: str) -> None:
    line = f"{time.strftime('%H:%M:%S')} {shorten(subject, 120)}: {what}"
    print(printable(line), file=sys.stderr, flush=True)


class _TypesOnly(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        note("aiohttp", record.getMessage() + (f" ({type(error).__name__})" if error else ""))


def server_logger() -> logging.Logger:
    """Make a logger that shows only an exception's type, since aiohttp's quote the request, which may hold a key."""
    logger = logging.Logger("streamcalls.serve", logging.WARNING)
    logger.addHandler(_TypesOnly())
    return logger
