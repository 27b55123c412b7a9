"""The command's input files."""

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
_body_start = re.compile(rb"\0|HTTP/\d|(data|event):").match
_preamble = re.compile(rb"^(?:(?:id|retry)?:[^\r\n]*+\s*+)++")  # SSE may open with such lines, but so may prose.
_event_line = re.compile(r"^data: ?\{", re.MULTILINE).search
_HEAD_SIZE = 2**20


def read_tools(path: str, coerce: bool) -> Toolset:
    """A server has accepted a saved request, so one odd tool in it fails only its own calls. A list must be sound."""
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
    """The file's pieces as soon as they can be read: bytes of a body, or `str` if it holds raw model text."""
    pieces: Iterator[bytes] = iter(lambda: file.read1(2**16), b"")
    if not may_be_text:
        yield from pieces
        return
    head, is_body = b"", None
    while is_body is None and len(head) < _HEAD_SIZE and (piece := next(pieces, b"")):
        head += piece
        is_body = _is_body(head.removeprefix(codecs.BOM_UTF8).lstrip())
    has_only_comments = is_body is None and _preamble.fullmatch(head) and head.endswith((b"\n\n", b"\n\r\n"))
    if is_body or has_only_comments or not head:
        yield from chain([head], pieces)
        return
    has_events = False
    for text in _decoded(chain([head], pieces)):
        has_events = has_events or bool(_event_line(text))
        yield text
    if has_events:  # To read them unasked would release calls that a model only quoted.
        complain("read as raw text, though it has data: lines. If it is a body, give --wire or remove what precedes it")


def _decoded(pieces: Iterable[bytes]) -> Iterator[str]:
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8-sig")(), translate=True)
    try:
        for piece in chain(pieces, [b""]):
            yield decoder.decode(piece, final=not piece)
    except UnicodeDecodeError:
        raise StreamError("the input is not UTF-8: save it as UTF-8") from None


def _is_body(head: bytes) -> bool | None:
    """None until enough has come to tell. Some models' calls begin with a brace, just as JSON Lines do."""
    first = head.lstrip(b"[ \r\n")
    if not first.startswith(b"{"):
        rest = _preamble.sub(b"", head)
        return bool(_body_start(rest)) if min(len(first), len(rest)) >= 6 else None
    end = Scanner().advance(first.decode("latin-1"), 0, len(first))
    if end < 0:
        return None
    event = fields(decode(first[:end]))
    return "error" in event or any(wire.recognises(event) for wire in WIRES.values())
