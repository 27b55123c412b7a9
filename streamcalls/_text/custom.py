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
# These syntaxes can be renamed. Each has the function that makes its forms, and its markers.
RENAMEABLE: dict[str, tuple[Callable[[families.Renamed], families.Forms], tuple[str, ...]]] = {
    "hermes": (families.hermes, _COMMON),
    "qwen3-xml": (families.qwen_xml, (*_COMMON, "<function=", "</function>", "<parameter=", "</parameter>")),
    "glm": (families.glm, (*_COMMON, "<arg_key>", "</arg_key>", "<arg_value>", "</arg_value>")),
}
_LONGEST_MARKER = 256


@dataclass(frozen=True, init=False)
class Syntax:
    """The syntax of a model that writes calls as a known family does, but with other markers.

    Pass it as `syntax=` wherever the name of a syntax would do. It is immutable, and can be hashed and pickled.

    Args:
        like: The family whose calls have the same shape: `"hermes"`, `"qwen3-xml"` or `"glm"`.
        markers: The model's marker for each of that family's that it replaces. All three families have `<tool_call>`,
            `</tool_call>`, `<think>` and `</think>`. `qwen3-xml` adds `<function=`, `</function>`, `<parameter=` and
            `</parameter>`. `glm` adds `<arg_key>`, `</arg_key>`, `<arg_value>` and `</arg_value>`.
        stops: The tokens that end the model's output. By default they are that family's.

    Attributes:
        like: The family's name.
        markers: The replacements, as sorted pairs of the family's marker and the model's.
        stops: The stop tokens, as a tuple.

    Raises:
        ValueError: The family is unknown, or has no such marker. Or a marker is empty, is too long, has a blank at
            one end, or could not be told from another marker or from a call's own text.
        TypeError: A marker is not a string, or `stops` is one string and not a list of them.

    >>> syntax = Syntax(like="hermes", markers={"<tool_call>": "<call>", "</tool_call>": "</call>"})
    >>> text = 'Let me look.<call>{"name": "get_weather", "arguments": {"city": "Oslo"}}</call>'
    >>> [(call.name, call.arguments) for call in streamcalls.wrap([text], syntax=syntax)]
    [('get_weather', {'city': 'Oslo'})]
    """

    __module__ = "streamcalls"  # This keeps private names out of pickles.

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
        if stops is None:
            stops = SYNTAXES[like].stops
        stops = tuple(dict.fromkeys(stops))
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
