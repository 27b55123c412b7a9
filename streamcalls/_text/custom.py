"""A user's own syntax: one of ours under other markers."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import permutations

from msgspec.structs import replace

from . import families
from .grammar import Row
from .syntaxes import SYNTAXES

_COMMON = ("<tool_call>", "</tool_call>", "<think>", "</think>")
# The syntaxes that can be renamed: how each one's forms are made, and its markers.
RENAMEABLE: dict[str, tuple[Callable[[families.Renamed], families.Forms], tuple[str, ...]]] = {
    "hermes": (families.hermes, _COMMON),
    "qwen3-xml": (families.qwen_xml, (*_COMMON, "<function=", "</function>", "<parameter=", "</parameter>")),
    "glm": (families.glm, (*_COMMON, "<arg_key>", "</arg_key>", "<arg_value>", "</arg_value>")),
}
_LONGEST_MARKER = 256


@dataclass(frozen=True, init=False)
class Syntax:
    """The syntax of a model that writes calls as `hermes`, `qwen3-xml` or `glm` does, but with other markers.

    `markers` maps that syntax's markers to the model's. `stops` are the tokens that end its output, in place of that
    syntax's. Unknown, empty or overlapping markers are a `ValueError`. Pass it as `syntax=`.
    """

    __module__ = "streamcalls"  # So that pickles name nothing private.

    like: str
    markers: tuple[tuple[str, str], ...]
    stops: tuple[str, ...]

    def __init__(
        self,
        like: str,
        markers: Mapping[str, str] | Iterable[tuple[str, str]] = (),
        stops: Iterable[str] | None = None,
    ) -> None:
        if like not in RENAMEABLE:
            raise ValueError(f"like= must be one of {', '.join(RENAMEABLE)}, not {like!r}")
        if isinstance(stops, str):
            raise TypeError(f"stops must be a list of tokens, as in [{stops!r}]")
        renamed, known = dict(markers), RENAMEABLE[like][1]
        if unknown := [marker for marker in renamed if marker not in known]:
            raise ValueError(f"{like} has no marker {unknown[0]!r}: its markers are {', '.join(known)}")
        stops = SYNTAXES[like].stops if stops is None else tuple(dict.fromkeys(stops))
        _check_markers([*(renamed.get(marker, marker) for marker in known), *stops], has_json=like != "glm")
        for field, value in {"like": like, "markers": tuple(sorted(renamed.items())), "stops": stops}.items():
            object.__setattr__(self, field, value)


def _check_markers(texts: list[str], has_json: bool) -> None:
    for text in texts:
        if not isinstance(text, str):
            raise TypeError(f"a marker must be a str, not {type(text).__name__}")
        if not text or text != text.strip() or len(text) > _LONGEST_MARKER:
            raise ValueError(
                f"a marker has 1 to {_LONGEST_MARKER} characters and no blank at its ends, unlike {text!r}"
            )
        if not text.strip('{}[]",:>'):
            raise ValueError(f"the marker {text!r} overlaps with the punctuation of a call")
        if has_json and text[0] in '{"':
            raise ValueError(f"the marker {text!r} starts as JSON does, so it could not be told from a call's own text")
    for inner, outer in permutations(texts, 2):
        if inner in outer:
            raise ValueError(f"the markers {inner!r} and {outer!r} overlap, so they could not be told apart")


def row_of(syntax: str | Syntax) -> Row:
    if isinstance(syntax, Syntax):
        return _renamed_row(syntax)
    if syntax not in SYNTAXES:
        raise ValueError(f"unknown syntax {syntax!r}: use syntax_for(model), or one of {', '.join(sorted(SYNTAXES))}")
    return SYNTAXES[syntax]


@lru_cache(64)
def _renamed_row(syntax: Syntax) -> Row:
    renamed = dict(syntax.markers)
    thinking = renamed.get("<think>", "<think>"), renamed.get("</think>", "</think>")
    forms = RENAMEABLE[syntax.like][0](renamed)
    return replace(SYNTAXES[syntax.like], forms=forms, stops=syntax.stops, thinking=(thinking,))
