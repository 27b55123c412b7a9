"""The public parsers, which do no I/O, and `parse`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Unpack

from .._core.builder import Builder
from .._core.errors import StreamError
from .._core.events import Call, Event
from .._core.limits import Limits
from .._sources.source import whole_response
from .._tools.catalog import Catalog
from .._tools.toolset import Tools
from .._turns.turn import Turn
from .pipeline import BaseParser, Options

if TYPE_CHECKING:
    from .._live.listener import LiveBuilder


class Parser(BaseParser[Call]):
    """Turns the chunks that you push into calls.

    `tools` is a `Toolset` or the list that was sent to the provider; without it, calls are only checked to be whole
    JSON objects. The options are those of `wrap`.
    """


class LiveParser(BaseParser[Event]):
    """A `Parser` that also returns live events: text, reasoning and each call's arguments as they arrive.

    With `raw=True`, arguments come as their JSON text, in `ArgumentDelta` events.
    """

    _builder: LiveBuilder
    _is_live = True

    def __init__(self, tools: Tools | None = None, *, raw: bool = False, **options: Unpack[Options]) -> None:
        self._raw = raw
        super().__init__(tools, **options)

    def preview(self, index: int) -> dict[str, Any]:
        """A copy of a call's arguments so far, with the open string as far as it has come; `{}` if there are none."""
        return self._builder.preview(index)

    def _new_builder(self, tools: Catalog | None, limits: Limits) -> Builder:
        from .._live.listener import LiveBuilder  # Only those who watch pay for the import.

        return LiveBuilder(tools, limits, self._raw)


def parse(response: Any, tools: Tools | None = None, **options: Unpack[Options]) -> Turn:
    """The `Turn` of a non-streamed response (an SDK object or a dict), an HTTP response, a whole body or raw text."""
    source = whole_response(response)
    parser = Parser(tools, **options)
    try:
        if source is None:
            parser.feed(response)
        else:
            parser._feed_source(source)
        parser.close()
    except StreamError as error:
        error.calls = error.events = error.turn.calls  # None has been delivered.
        raise
    return parser.turn


def syntax_for(model: str) -> str:
    """The raw-text syntax of a model id, in any letter case and with a quantiser's prefix or suffix.

    An unknown model is a `ValueError` that lists the syntaxes.
    """
    from .._text.syntaxes import find_syntax

    return find_syntax(model)
