"""The `streamcalls` command."""

import io
import os
import sys
from collections.abc import Sequence

from .output import complain
from .reading import read
from .serving import serve

_BAD_USAGE = 2
# A shell reports these for a process that SIGINT or SIGPIPE has ended.
_INTERRUPTED = 130
_CLOSED_PIPE = 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return serve(arguments[1:]) if arguments[:1] == ["serve"] else read(arguments)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more as it exits.
        return _CLOSED_PIPE
    except KeyboardInterrupt:
        return _INTERRUPTED
    except (OSError, ValueError) as error:
        complain(f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error)
        return _BAD_USAGE
