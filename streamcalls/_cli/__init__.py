"""The `streamcalls` command."""

import io
import os
import sys
from collections.abc import Sequence

from .output import complain
from .reading import read
from .serving import serve


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        return serve(arguments[1:]) if arguments[:1] == ["serve"] else read(arguments)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more as it exits.
        return 141
    except KeyboardInterrupt:
        return 130
    except (OSError, ValueError) as error:
        complain(f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else error)
        return 2
