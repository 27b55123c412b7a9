"""The tools of a request by name: which tool a call means, and whether the call may run."""

import json
from collections.abc import Iterable, ValuesView
from contextlib import suppress
from copy import copy, deepcopy
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

from .._core.events import Kind
from .._core.faults import Fault
from .._core.strings import printable, quoted, shorten
from .availability import DEFAULT_NAMESPACE, Availability, Selector, builtin_selector, tool_selector
from .definitions import Definition, Unreadable
from .functions import Binding
from .requests import RULINGS, Entry, split
from .tool import Tool, qualified, tools_of

MAX_TOOLS = 10_000
DECLARED_TWICE = "it is declared twice, in different ways"
# A stored turn keeps only these fields of a definition. The rest of a request's entry may hold a token.
_STORED_FIELDS = ("namespace", "name", "kind", "written", "is_openapi", "flaw", "is_from_function", "toolset")


class Catalog:
    """What a `Toolset` knows, for the parser and the runner. It does not change once `add` has filled it."""

    def __init__(self, coerce: bool = False) -> None:
        self.coerce = coerce
        self.functions: dict[str, Binding] = {}  # By name. They are never stored.
        self.names: frozenset[str] = frozenset()  # These have no namespaces.
        self.loaded: frozenset[str] = frozenset()  # The full names of the tools that a search or a response added.
        self._tools: dict[tuple[str | None, str], Tool] = {}
        self._availability = Availability()

    @property
    def tools(self) -> ValuesView[Tool]:
        """Every tool that the client runs, in order."""
        return self._tools.values()

    @property
    def is_empty(self) -> bool:
        """Whether the request says nothing about what the model may call."""
        return not (self._tools or self._availability.rules_out_any)

    # Finding a tool

    def find(self, namespace: str | None, name: str) -> Tool | None:
        """The tool that a call names, whether or not the request lets the model call it."""
        if tool := self._tools.get((namespace, name)):
            return tool
        if namespace in (name, DEFAULT_NAMESPACE):  # OpenAI puts a deferred function in a namespace of its own name.
            return self._tools.get((None, name))
        if namespace is not None:
            return None
        if name in self.names:
            return self._tools.get((DEFAULT_NAMESPACE, name))
        fitting = self._by_joined_name.get(name, [])
        return fitting[0] if len(fitting) == 1 else None

    def begins_a_name(self, text: str) -> bool:
        """Whether some declared name starts with this text."""
        return any(name.startswith(text) for name in self.names)

    def toolset_of(self, namespace: str | None, name: str) -> str:
        """The provider's computer or browser that a call acts on; empty for any other call."""
        if tool := self.find(namespace, name):
            return tool.definition.toolset
        return namespace if namespace in self.toolsets else ""

    @cached_property
    def toolsets(self) -> frozenset[str]:
        return frozenset(tool.definition.toolset for tool in self.tools) - {""}

    @cached_property
    def _by_joined_name(self) -> dict[str, list[Tool]]:
        """Models and gateways that know no namespaces write `crm.add` or `crm__add`."""
        by_name: dict[str, list[Tool]] = {}
        for (namespace, name), tool in self._tools.items():
            if namespace:
                by_name.setdefault(f"{namespace}.{name}", []).append(tool)
                by_name.setdefault(f"{namespace}__{name}", []).append(tool)
        return by_name

    # Judging a call

    def check(
        self, namespace: str | None, name: str, kind: Kind, arguments: dict[str, Any], size: int
    ) -> dict[str, Any] | Fault:
        """The arguments to call the tool with, or why there are none. They are a new dict only if they were retyped."""
        if kind == "builtin":
            is_allowed = self._availability.allows([builtin_selector(name)])
            return arguments if is_allowed else self._ruled_out(name, "function")
        tool = self.find(namespace, name)
        if tool is None or tool.kind != kind:
            missing = quoted(qualified(namespace, name))
            return Fault("unknown_tool", f"There is no {kind} tool named {missing}. {self._on_offer(kind)}")
        if not self.allows(tool):
            return self._ruled_out(tool.name, kind)
        return arguments if tool.is_valid(arguments) else tool.reconsider(arguments, size, self.coerce)

    def allows(self, tool: Tool) -> bool:
        """Whether the request lets the model call this declared tool."""
        if not self._availability.rules_out_any:
            return True
        name = tool.definition.name
        short_name = None if self.find(None, name) else tool_selector(None, name)
        return self._availability.allows(_selectors_of(tool), short_name)

    def _ruled_out(self, name: str, kind: Kind) -> Fault:
        return Fault("unknown_tool", f"The tool {quoted(name)} cannot be called now. {self._on_offer(kind)}")

    def _on_offer(self, kind: Kind) -> str:
        names = [tool.name for tool in self.tools if tool.kind == kind and self.allows(tool)]
        return f"Available: {printable(shorten(', '.join(names), 200)) or 'none'}."

    # Filling it

    def add(self, entries: Iterable[Entry]) -> str:
        """Take in the entries, and say what is wrong with the first that names no tool."""
        unreadable = ""
        loaded: list[Tool] = []  # These give way to a tool of the same name, even one that is declared later.
        try:
            for position, entry in enumerate(entries):
                if entry.origin in RULINGS:
                    self._apply(entry)
                    continue
                try:
                    tools = tools_of(entry.source)
                except Unreadable as error:
                    unreadable, tools = unreadable or f"tool {position} {error}", []
                if max(position + 1, len(self._tools) + len(loaded) + len(tools)) > MAX_TOOLS:
                    raise ValueError(f"there are more than {MAX_TOOLS} tools")
                for tool in tools:
                    self._take(tool, entry, loaded)
        finally:
            self._load(loaded)
            self.names = frozenset(name for _, name in self._tools)
        return unreadable

    def extended(self, definitions: list[Any]) -> "Catalog":
        """A copy that also has the tools which a response loads. They give way to those that it has already."""
        other = Catalog(self.coerce)
        other.functions, other.loaded = self.functions, self.loaded
        other._tools, other._availability = copy(self._tools), deepcopy(self._availability)
        with suppress(ValueError):  # Whatever a server sends, the tools read so far stand.
            other.add(split("loaded", definitions))
        return other

    def _apply(self, ruling: Entry) -> None:
        selectors = [Selector(*selector) for selector in json.loads(ruling.source)]
        if ruling.origin == "allowed":
            self._availability.allow_only(selectors)
        else:
            self._availability.switch(selectors, is_on=ruling.origin == "restored")

    def _take(self, tool: Tool, entry: Entry, loaded: list[Tool]) -> None:
        key = tool.definition.namespace, tool.definition.name
        earlier = self._tools.get(key)
        if entry.origin == "loaded":
            loaded.append(tool)
        elif earlier is None or entry.origin == "updated":
            self._tools[key] = tool
        else:
            self._tools[key] = _reconciled(earlier, tool)
        is_echo = entry.origin == "loaded" and earlier is not None  # A search must not bring back a removed tool.
        if self._availability.rules_out_any and not is_echo:
            self._availability.switch([tool_selector(*key)], is_on=True)

    def _load(self, tools: list[Tool]) -> None:
        if not tools:
            return
        taken = {_function_name(tool) for tool in self.tools}
        added = []
        for tool in tools:
            namespace, name = tool.definition.namespace, tool.definition.name
            shadows_deferred = namespace == name and (None, name) in self._tools
            if _function_name(tool) not in taken and not shadows_deferred:
                self._tools[namespace, name] = tool
                taken.add(_function_name(tool))
                added.append(tool.name)
        self.loaded = self.loaded.union(added)

    # Storing it with a turn

    def to_data(self) -> dict[str, Any]:
        """All that is needed to check and run calls, as plain values."""
        return {
            "coerce": self.coerce,
            "tools": [{name: getattr(tool.definition, name) for name in _STORED_FIELDS} for tool in self.tools],
            "loaded": sorted(self.loaded),
            "availability": self._availability.to_data(),
        }

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        catalog = cls(data["coerce"])
        catalog._tools = {(one["namespace"], one["name"]): Tool(Definition(**one)) for one in data["tools"]}
        catalog.names = frozenset(name for _, name in catalog._tools)
        catalog.loaded = frozenset(data["loaded"])
        catalog._availability = Availability.from_data(data["availability"])
        return catalog


def _selectors_of(tool: Tool) -> list[Selector]:
    namespace, name = tool.definition.namespace, tool.definition.name
    return [tool_selector(namespace, name), Selector("namespace", namespace or DEFAULT_NAMESPACE)]


def _function_name(tool: Tool) -> str:
    """`run` can find a function by this name, so a loaded tool that shared it would get a declared tool's function."""
    return tool.name.removeprefix(f"{DEFAULT_NAMESPACE}.")


def _reconciled(earlier: Tool, later: Tool) -> Tool:
    """What stands when a name is declared twice."""
    first, second = earlier.definition, later.definition
    if first.kind == second.kind and (first.written is None) != (second.written is None):
        return later if first.written is None else earlier  # A user's function replaces a provider's predefined one.
    if first.flaw or earlier is later:
        return earlier
    if second.flaw or (first.kind, first.schema) == (second.kind, second.schema):
        return later
    return Tool(replace(first, flaw=DECLARED_TWICE))
