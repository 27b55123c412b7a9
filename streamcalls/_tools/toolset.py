"""The tools of a request, by name."""

from collections.abc import Iterable, Iterator, Mapping, ValuesView
from contextlib import suppress
from dataclasses import replace
from typing import Any, Self, TypeAlias

import msgspec

from .._events import Kind
from .._faults import Fault
from .._record import WireName
from .._strings import printable, quoted, shorten
from .definitions import Definition, Unreadable
from .functions import Binding
from .requests import Entry, Origin, find_entries, split
from .signatures import is_function
from .tool import Tool, tools_of
from .tool import qualified as qualified
from .writing import write_definitions

MAX_TOOLS = 10_000
_TWICE = "it is declared twice, in different ways"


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
        unreadable = self._add(find_entries(tools, self._define))
        # A list of which nothing can be read is a mistake in the program, not one odd tool.
        if unreadable and not (tolerant and self._tools):
            raise ValueError(unreadable)
        for tool in () if tolerant else self.tools:
            if flaw := tool.flaw():
                problem = flaw.removeprefix("it ") if flaw == _TWICE else f"has a bad schema: {flaw}"
                raise ValueError(printable(f"tool {tool.name!r} {problem}"))

    def _start(self, tolerant: bool, coerce: bool) -> None:
        self.tolerant, self.coerce = tolerant, coerce
        self.functions: dict[str, Binding] = {}  # By name. They are no part of a pickle.
        self._written: dict[WireName, bytes] = {}
        self._entries: list[Entry] = []
        self._tools: dict[tuple[str | None, str], Tool] = {}
        self.names: frozenset[str] = frozenset()  # Without their namespaces.
        self.loaded: frozenset[str] = frozenset()  # The full names of the tools that a search or a response added.

    def __repr__(self) -> str:
        return f"Toolset({shorten(', '.join(tool.name for tool in self.tools), 200)})"

    def __deepcopy__(self, memo: Any = None) -> Self:
        return self  # It never changes, and a copy by way of its state would lose the functions.

    __copy__ = __deepcopy__

    def __getstate__(self) -> dict[str, Any]:
        return {"entries": [tuple(entry) for entry in self._entries], "tolerant": self.tolerant, "coerce": self.coerce}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._start(state["tolerant"], state["coerce"])
        self._add(Entry(*entry) for entry in state["entries"])

    @property
    def tools(self) -> ValuesView[Tool]:
        """Every tool that the client runs, in order."""
        return self._tools.values()

    @property
    def is_empty(self) -> bool:
        return not self._tools

    def definitions(self, wire: WireName) -> list[Any]:
        """The list of tools to send, in this wire's form. An entry that is no function is passed on as it was given."""
        if wire not in self._written:
            self._written[wire] = msgspec.json.encode(write_definitions(self._to_send(), wire))
        written: list[Any] = msgspec.json.decode(self._written[wire])  # A new one, since some SDKs change theirs.
        return written

    def extended(self, entries: list[Any]) -> "Toolset":
        """A copy that also has the tools which a response loads. They give way to those that it has already."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), _entries=list(self._entries), _tools=dict(self._tools))
        with suppress(ValueError):  # Whatever a server sends, the tools read so far stand.
            other._add(split("loaded", entries))
        return other

    def find(self, namespace: str | None, name: str) -> Tool | None:
        """The tool that a call names."""
        tool = self._tools.get((namespace, name))
        # OpenAI puts a deferred top-level function in a namespace of its own name.
        return self._tools.get((None, name)) if tool is None and namespace == name else tool

    def begins_a_name(self, text: str) -> bool:
        """Whether some declared name starts with this text."""
        return any(name.startswith(text) for name in self.names)

    def check(
        self, namespace: str | None, name: str, kind: Kind, arguments: dict[str, Any], size: int
    ) -> dict[str, Any] | Fault:
        """The arguments to call the tool with, or why there are none. They are a new dict only if they were retyped."""
        tool = self._tools.get((namespace, name)) or self.find(namespace, name)
        if tool is None or tool.kind != kind:
            known = printable(shorten(", ".join(tool.name for tool in self.tools if tool.kind == kind), 200))
            missing = quoted(qualified(namespace, name))
            return Fault("unknown_tool", f"There is no {kind} tool named {missing}. Available: {known or 'none'}.")
        return arguments if tool.is_valid(arguments) else tool.reconsider(arguments, size, self.coerce)

    def _define(self, entry: Any) -> Any:
        if not is_function(entry):
            return entry
        binding = Binding(entry)
        definition = binding.definition()
        if self.functions.setdefault(definition["name"], binding).function != entry:
            raise ValueError(f"two functions are named {definition['name']!r}: give one another __name__")
        return definition

    def _to_send(self) -> Iterator[Definition | dict[str, Any]]:
        """Each function once, and every other entry as it was given. The server already has what it loaded."""
        sent = set()
        for origin, source in self._entries:
            if origin == "loaded":
                continue
            with suppress(Unreadable):
                functions = [tool for tool in tools_of(source) if tool.definition.written is not None]
                if not functions or functions[0].definition.namespace:
                    yield msgspec.json.decode(source)
                elif (name := functions[0].name) not in sent:
                    sent.add(name)
                    yield self._tools[None, name].definition

    def _add(self, entries: Iterable[Entry]) -> str:
        """Take in the entries, and say what is wrong with the first that names no tool."""
        unreadable, loaded = "", list[Tool]()
        try:
            for position, entry in enumerate(entries):
                try:
                    tools = tools_of(entry.source)
                except Unreadable as error:
                    unreadable, tools = unreadable or f"tool {position} {error}", []
                if max(len(self._entries) + 1, len(self._tools) + len(loaded) + len(tools)) > MAX_TOOLS:
                    raise ValueError(f"there are more than {MAX_TOOLS} tools")
                self._entries.append(entry)
                if entry.origin == "loaded":
                    loaded += tools
                    continue
                for tool in tools:
                    self._declare(tool, entry.origin)
        finally:
            if loaded:
                self._load(loaded)
            self.names = frozenset(name for _, name in self._tools)
        return unreadable

    def _declare(self, tool: Tool, origin: Origin) -> None:
        key = tool.definition.namespace, tool.definition.name
        earlier = self._tools.get(key)
        self._tools[key] = tool if earlier is None or origin == "updated" else _reconciled(earlier, tool)

    def _load(self, tools: list[Tool]) -> None:
        taken = {tool.name for tool in self.tools}  # `run` finds a function by this name, whatever the namespace.
        added = []
        for tool in tools:
            key = tool.definition.namespace, tool.definition.name
            if tool.name not in taken and not self.find(*key):
                self._tools[key] = tool
                taken.add(tool.name)
                added.append(tool.name)
        self.loaded = self.loaded.union(added)


def _reconciled(earlier: Tool, later: Tool) -> Tool:
    """What stands when a name is declared twice."""
    first, second = earlier.definition, later.definition
    if first.kind == second.kind and (first.written is None) != (second.written is None):
        return later if first.written is None else earlier  # A user's function replaces a provider's predefined one.
    if first.flaw or earlier is later:
        return earlier
    if second.flaw or (first.kind, first.schema) == (second.kind, second.schema):
        return later
    return Tool(replace(first, flaw=_TWICE))


Tools: TypeAlias = Toolset | Iterable[Any] | Mapping[str, Any]


def as_toolset(tools: Tools, coerce: bool = False) -> Toolset:
    """A plain list is read tolerantly, since the server has already accepted it. A `Toolset` keeps its own options."""
    if isinstance(tools, Toolset):
        return tools
    toolset = Toolset(tools, tolerant=True, coerce=coerce)
    if toolset.functions:  # google-genai would take the same list, and run each call too.
        raise ValueError("tools must be definitions: give functions to Toolset([...]), and send its definitions(wire)")
    return toolset
