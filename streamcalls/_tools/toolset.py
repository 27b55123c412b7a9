"""The public `Toolset`: a tool list that has been read once, to send and to check calls against."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, Self, TypeAlias

import msgspec

from .._core.record import WireName
from .._core.strings import printable, shorten
from .catalog import DECLARED_TWICE, Catalog
from .definitions import Definition, Unreadable
from .functions import Binding
from .requests import Entry, find_entries
from .signatures import is_function
from .tool import tools_of
from .writing import write_definitions


class Toolset:
    """Tool definitions with compiled validators, to reuse across requests and threads.

    `tools` is the list that was sent to the provider, as dicts or SDK objects, or a request that holds it. A list may
    also have typed functions, methods and partials: each is defined by its signature and docstring, and `run` calls it.
    A definition that cannot be checked is a `ValueError` that names the tool. With `tolerant`, it instead fails the
    calls that depend on it. With `coerce`, arguments that fail their schema are tried again with strings decoded as
    the type that it wants, and without nulls for optional keys.
    """

    def __init__(
        self, tools: Iterable[Any] | Mapping[str, Any], *, tolerant: bool = False, coerce: bool = False
    ) -> None:
        self._start(tolerant, coerce)
        unreadable = self._catalog.add(self._kept(find_entries(tools, self._define)))
        # A list of which nothing can be read is a mistake in the program, not one odd tool.
        if unreadable and not (tolerant and self._catalog.tools):
            raise ValueError(unreadable)
        if not tolerant:
            self._refuse_flaws()

    def definitions(self, wire: WireName) -> list[Any]:
        """The list of tools to send, in this wire's form. An entry that is no function is passed on as it was given."""
        if wire not in self._written:
            self._written[wire] = msgspec.json.encode(write_definitions(self._to_send(), wire))
        written: list[Any] = msgspec.json.decode(self._written[wire])  # A new one, since some SDKs change theirs.
        return written

    def __repr__(self) -> str:
        return f"Toolset({shorten(', '.join(tool.name for tool in self._catalog.tools), 200)})"

    def __deepcopy__(self, memo: Any = None) -> Self:
        return self  # It never changes, and a copy by way of its state would lose the functions.

    __copy__ = __deepcopy__

    def __getstate__(self) -> dict[str, Any]:
        entries = [tuple(entry) for entry in self._entries]
        return {"entries": entries, "tolerant": self._is_tolerant, "coerce": self._catalog.coerce}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._start(state["tolerant"], state["coerce"])
        self._catalog.add(self._kept(Entry(*entry) for entry in state["entries"]))

    def _start(self, tolerant: bool, coerce: bool) -> None:
        self._is_tolerant = tolerant
        self._catalog = Catalog(coerce)
        self._entries: list[Entry] = []
        self._written: dict[WireName, bytes] = {}

    def _kept(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        """The entries go on one by one, so that an endless list meets the catalog's limit."""
        for entry in entries:
            self._entries.append(entry)
            yield entry

    def _define(self, entry: Any) -> Any:
        if not is_function(entry):
            return entry
        binding = Binding(entry)
        definition = binding.definition()
        if self._catalog.functions.setdefault(definition["name"], binding).function != entry:
            raise ValueError(f"two functions are named {definition['name']!r}: give one another __name__")
        return definition

    def _refuse_flaws(self) -> None:
        for tool in self._catalog.tools:
            if flaw := tool.flaw():
                problem = flaw.removeprefix("it ") if flaw == DECLARED_TWICE else f"has a bad schema: {flaw}"
                raise ValueError(printable(f"tool {tool.name!r} {problem}"))

    def _to_send(self) -> Iterator[Definition | dict[str, Any]]:
        """Each function once, and every other entry as it was given. The server already has what it loaded."""
        sent = set()
        for origin, source in self._entries:
            if origin not in ("declared", "updated"):
                continue
            with suppress(Unreadable):
                functions = [tool for tool in tools_of(source) if tool.definition.written is not None]
                if not functions or functions[0].definition.namespace:
                    yield msgspec.json.decode(source)
                elif (name := functions[0].name) not in sent:
                    sent.add(name)
                    yield (self._catalog.find(None, name) or functions[0]).definition


Tools: TypeAlias = Toolset | Iterable[Any] | Mapping[str, Any]


def as_toolset(tools: Tools, coerce: bool = False) -> Toolset:
    """A plain list is read tolerantly, since the server has already accepted it. A `Toolset` keeps its own options."""
    if isinstance(tools, Toolset):
        return tools
    toolset = Toolset(tools, tolerant=True, coerce=coerce)
    if toolset._catalog.functions:  # google-genai would take the same list, and run each call too.
        raise ValueError("tools must be definitions: give functions to Toolset([...]), and send its definitions(wire)")
    return toolset


def catalog_of(tools: Tools) -> Catalog:
    return as_toolset(tools)._catalog
