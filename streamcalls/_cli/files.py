"""Reading the command's input files: the tool list, and the response."""

import codecs
import io
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from .._core.errors import StreamError
from .._core.framing.decoding import decode
from .._core.json.scanner import Scanner
from .._core.shapes import fields
from .._tools.toolset import Toolset
from .._wires import WIRES
from .output import complain

_string_or_comment = re.compile(r'("(?:[^"\\]|\\.)*")|(?://|#)[^\n]*|/\*.*?\*/', re.DOTALL)
_starts_a_body = re.compile(rb"\0|HTTP/\d|(data|event):").match
_preamble = re.compile(rb"^(?:(?:id|retry)?:[^\r\n]*+\s*+)++")  # SSE may open with such lines, but so may prose.
_has_event_line = re.compile(r"^data: ?\{", re.MULTILINE).search
_HEAD_SIZE = 2**20


def read_tools(path: str, coerce: bool) -> Toolset:
    """Read a tool list or a saved request. A server has accepted the request, so we read that tolerantly."""
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
        # Comments become blanks, so that an error's line and column still hold.
        saved = json.loads(_string_or_comment.sub(lambda found: found[1] or re.sub(".", " ", found[0]), text))
        return Toolset(saved, tolerant=isinstance(saved, dict), coerce=coerce)
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8: save it as UTF-8") from None
    except (json.JSONDecodeError, RecursionError) as error:
        raise ValueError(f"{path} is not JSON: {error}") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def read_pieces(file: Any, may_be_text: bool) -> Iterator[bytes | str]:
    """Yield a file's pieces as soon as they can be read. A body gives `bytes`, and raw model text gives `str`."""
    pieces: Iterator[bytes] = iter(lambda: file.read1(2**16), b"")
    if not may_be_text:
        yield from pieces
        return
    head, is_body = _read_head(pieces)
    pieces = chain([head], pieces)
    yield from pieces if is_body else _as_raw_text(pieces)


def _read_head(pieces: Iterator[bytes]) -> tuple[bytes, bool]:
    """Read until we can tell a body from raw text. Return what was read, and whether it starts a body."""
    head = b""
    for piece in pieces:
        head += piece
        is_body = _is_body(head.removeprefix(codecs.BOM_UTF8).lstrip())
        if is_body is not None:
            return head, is_body
        if len(head) >= _HEAD_SIZE:
            break
    has_only_comments = bool(_preamble.fullmatch(head)) and head.endswith((b"\n\n", b"\n\r\n"))
    return head, has_only_comments or not head


def _as_raw_text(pieces: Iterable[bytes]) -> Iterator[str]:
    has_events = False
    for text in _decoded(pieces):
        has_events = has_events or bool(_has_event_line(text))
        yield text
    if has_events:  # If we read such lines as events unasked, we would release calls that a model only quoted.
        complain("read as raw text, though it has data: lines. If it is a body, give --wire or remove what precedes it")


def _decoded(pieces: Iterable[bytes]) -> Iterator[str]:
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8-sig")(), translate=True)
    try:
        for piece in chain(pieces, [b""]):
            yield decoder.decode(piece, final=not piece)
    except UnicodeDecodeError:
        raise StreamError("the input is not UTF-8: save it as UTF-8") from None


def _is_body(head: bytes) -> bool | None:
    """Say whether input that starts like this is a body, or return None if it is too early to tell."""
    first = head.lstrip(b"[ \r\n")
    if not first.startswith(b"{"):
        rest = _preamble.sub(b"", head)
        return bool(_starts_a_body(rest)) if min(len(first), len(rest)) >= len("event:") else None
    # Some models' calls begin with a brace, just as JSON Lines do, so the first object decides.
    end = Scanner().advance(first.decode("latin-1"), 0, len(first))
    if end < 0:
        return None
    event = fields(decode(first[:end]))
    return "error" in event or any(wire.recognises(event) for wire in WIRES.values())
