"""The public `Toolset`: a tool list that has been read once, to send and to check calls against."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import msgspec

from .._core.record import WireName
from .._core.strings import printable, shorten
from .catalog import DECLARED_TWICE, Catalog
from .functions.signatures import is_function, name_of
from .lists.definitions import Definition, Unreadable
from .lists.requests import RULINGS, Entry, find_entries
from .tool import tools_of

if TYPE_CHECKING:
    from .functions.binding import Binding


class Toolset:
    """Tools with compiled validators, to reuse across requests and threads.

    Send `definitions(wire)` with the request, and give the toolset to `wrap` or `parse` with the response.

    Args:
        tools: A list of any provider's definitions, as dicts or SDK objects, or a request that holds one. A list may
            also have typed functions, methods and partials. Each is defined by its signature and docstring, and `run`
            calls it. A pydantic model, a dataclass or a `TypedDict` is a definition with no function. Another
            `Toolset` gives its tools and functions, but not its options.
        tolerant: Let a definition that cannot be checked fail only the calls that depend on it.
        coerce: Try arguments that fail their schema again, with strings decoded as the schema's type (`"5"` as
            `5`), and without nulls for optional keys.

    Raises:
        ValueError: `tools` is no tool list, a function has no name or no schema, or, unless `tolerant`, a definition
            cannot be checked. The message names the tool.

    Example:
        >>> import streamcalls
        >>> def tides(port: str, days: int = 1):
        ...     "List the high tides."
        >>> tools = streamcalls.Toolset([tides])
        >>> text = '<tool_call>{"name": "tides", "arguments": {"days": 2}}</tool_call>'
        >>> (call,) = streamcalls.parse(text, tools, syntax="hermes").calls
        >>> print(call.message)
        The arguments do not fit the tool's schema: "port" is a required property.
    """

    def __init__(
        self, tools: Iterable[Any] | Mapping[str, Any], *, tolerant: bool = False, coerce: bool = False
    ) -> None:
        _refuse_lone_tool(tools)
        self._start_empty(tolerant, coerce)
        problem = self._catalog.add(self._keeping(find_entries(tools, self._expand)))
        # A list of which nothing can be read is a mistake in the program, so even a tolerant toolset refuses it.
        if problem and not (tolerant and self._catalog.tools):
            raise ValueError(problem)
        if not tolerant:
            self._refuse_flaws()

    def definitions(self, wire: WireName, *, strict: bool = False) -> list[Any]:
        """Return a new list of the tools, in the form that a provider's request takes.

        Names and schemas are fitted to the wire's rules. Calls still have the declared names, and are checked against
        the declared schemas. An entry that is no function tool, such as a provider's own search, is passed on as it is.

        Args:
            wire: The provider's API, such as `"openai-chat"`, `"openai-responses"`, `"anthropic"` or `"gemini"`.
            strict: Ask for constrained decoding, on the wires that have it: OpenAI's Chat Completions and Responses,
                Anthropic and Bedrock. On OpenAI every key is then required.

        Raises:
            ValueError: There is no such wire, the wire forbids a parameter's name, or a tool cannot be strict. The
                message names the tool.

        Example:
            >>> import streamcalls
            >>> def tides(port: str):
            ...     "List the high tides."
            >>> (definition,) = streamcalls.Toolset([tides]).definitions("anthropic")
            >>> definition["description"], definition["input_schema"]["properties"]
            ('List the high tides.', {'port': {'type': 'string'}})
        """
        if (wire, strict) not in self._sent_json:
            from .lists.writing import write_definitions  # A program that only reads does not pay for the import.

            aliases = {name: alias for alias, name in self._catalog.names_by_alias.items()}
            written = write_definitions(self._to_send(), wire, aliases, strict)
            self._sent_json[wire, strict] = msgspec.json.encode(written)
        # We decode a new list each time, since some SDKs change the one that they are given.
        definitions: list[Any] = msgspec.json.decode(self._sent_json[wire, strict])
        return definitions

    def __repr__(self) -> str:
        return f"Toolset({shorten(', '.join(tool.name for tool in self._catalog.tools), 200)})"

    def __deepcopy__(self, memo: Any = None) -> Self:
        return self  # It never changes, and a copy by way of its state would lose the functions.

    __copy__ = __deepcopy__

    def __getstate__(self) -> dict[str, Any]:
        entries = [tuple(entry) for entry in self._entries]
        return {"entries": entries, "tolerant": self._is_tolerant, "coerce": self._catalog.coerce}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._start_empty(state["tolerant"], state["coerce"])
        self._catalog.add(self._keeping(Entry(*entry) for entry in state["entries"]))

    def _start_empty(self, tolerant: bool, coerce: bool) -> None:
        self._is_tolerant = tolerant
        self._catalog = Catalog(coerce)
        self._entries: list[Entry] = []
        self._sent_json: dict[tuple[WireName, bool], bytes] = {}  # The key is the arguments of `definitions`.

    def _keeping(self, entries: Iterable[Entry]) -> Iterator[Entry]:
        """Keep each entry and pass it on. They go one by one, so that an endless list meets the catalog's limit."""
        for entry in entries:
            self._entries.append(entry)
            yield entry

    def _expand(self, members: Iterable[Any]) -> Iterator[Any]:
        """Yield a definition for each function and class, the entries of each toolset, and anything else as it is."""
        for member in members:
            if isinstance(member, Toolset):
                yield from self._take_in(member)
            elif callable(member):
                yield self._define(member)
            else:
                yield member

    def _take_in(self, other: Toolset) -> list[Entry]:
        """Return another toolset's entries, and keep its functions."""
        entries = [entry for entry in other._entries if entry.kind not in RULINGS]
        if other._catalog.rules_out_any or any(entry.kind != "declared" for entry in entries):
            raise ValueError(f"{other!r} is from a request that adds or rules out tools: make it from a list of tools")
        for name, binding in other._catalog.functions.items():
            self._keep_function(name, binding)
        return entries

    def _define(self, given: Any) -> Any:
        """Return the definition for a callable in the list, and keep a function for `run`."""
        if isinstance(given, type):
            from .functions.classes import definition_of_class  # Only programs with classes pay for the import.

            return definition_of_class(given)
        if not is_function(given):
            return given
        from .functions.binding import Binding  # Only programs with functions pay for the import.

        binding = Binding(given)
        definition = binding.definition()
        self._keep_function(definition["name"], binding)
        return definition

    def _keep_function(self, name: str, binding: Binding) -> None:
        kept = self._catalog.functions.setdefault(name, binding)
        if kept.function != binding.function:
            raise ValueError(f"two functions are named {name!r}: give one another __name__")

    def _refuse_flaws(self) -> None:
        for tool in self._catalog.tools:
            flaw = tool.flaw()
            if flaw:
                problem = flaw.removeprefix("it ") if flaw == DECLARED_TWICE else f"has a bad schema: {flaw}"
                raise ValueError(printable(f"tool {tool.name!r} {problem}"))

    def _to_send(self) -> Iterator[Definition | dict[str, Any]]:
        """Yield each function tool once, and every other entry as it was given. The server has the loaded tools."""
        sent = set()
        for kind, source in self._entries:
            if kind not in ("declared", "updated"):
                continue
            try:
                function = next((tool for tool in tools_of(source) if tool.definition.has_schema), None)
            except Unreadable:
                continue
            if function is None or function.definition.namespace:
                yield msgspec.json.decode(source)
            elif function.name not in sent:
                sent.add(function.name)
                latest = self._catalog.find(None, function.name) or function
                yield latest.definition


def _refuse_lone_tool(tools: Any) -> None:
    if isinstance(tools, Toolset):
        raise ValueError("tools must be a list: put the toolset in a list, as in Toolset([toolset])")
    if isinstance(tools, type) or (is_function(tools) and not isinstance(tools, Iterable)):
        name = name_of(tools) or "function"
        raise ValueError(f"tools must be a list: put {name} in a list, as in Toolset([{name}])")


Tools: TypeAlias = Toolset | Iterable[Any] | Mapping[str, Any]


def as_toolset(tools: Tools, coerce: bool = False) -> Toolset:
    """Return a `Toolset` as it is. A plain list is read tolerantly, since the server has already accepted it."""
    if isinstance(tools, Toolset):
        return tools
    toolset = Toolset(tools, tolerant=True, coerce=coerce)
    if toolset._catalog.functions:  # google-genai would take the same list, and run each call too.
        raise ValueError("tools must be definitions: give functions to Toolset([...]), and send its definitions(wire)")
    return toolset


def catalog_of(tools: Tools) -> Catalog:
    """Return the private half of a toolset, which the rest of the package works with."""
    return as_toolset(tools)._catalog
