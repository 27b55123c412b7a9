"""The tools of a request by name: which tool a call means, and whether the call fits it."""

from __future__ import annotations

import json
from collections.abc import Iterable, ValuesView
from contextlib import suppress
from copy import deepcopy
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from .._core.events import Kind
from .._core.faults import Fault
from .._core.strings import printable, quoted, shorten
from .lists.aliases import made_unique
from .lists.availability import DEFAULT_NAMESPACE, Availability, Selector, builtin_selector, tool_selector
from .lists.definitions import Definition, Unreadable
from .lists.predefined import GEMINI_ACTIONS
from .lists.requests import RULINGS, Entry, entries_of
from .tool import Tool, qualified, tools_of

if TYPE_CHECKING:
    from .functions.binding import Binding

MAX_TOOLS = 10_000
DECLARED_TWICE = "it is declared twice, in different ways"
# A stored turn keeps only these fields of a definition. The rest of a request's entry may hold a token.
_STORED_FIELDS = (
    "namespace",
    "name",
    "kind",
    "given_schema",
    "is_openapi",
    "flaw",
    "is_from_function",
    "is_from_class",
    "toolset",
)


class Catalog:
    """What a `Toolset` knows, for the parser and the runner. It does not change once `add` has filled it."""

    def __init__(self, coerce: bool = False) -> None:
        self.coerce = coerce
        self.functions: dict[str, Binding] = {}  # The `Toolset`'s functions are here by name. They are never stored.
        self.names: frozenset[str] = frozenset()  # These are the tools' names without their namespaces, and aliases.
        self.names_by_alias: dict[str, str] = {}  # A wire that forbids a tool's name is sent its alias.
        self.loaded: frozenset[str] = frozenset()  # These are the full names of the tools that a tool search added.
        self._tools: dict[tuple[str | None, str], Tool] = {}
        self._availability = Availability()

    @property
    def tools(self) -> ValuesView[Tool]:
        """These are all the tools that the client runs, in order."""
        return self._tools.values()

    @property
    def is_empty(self) -> bool:
        """This is true if the request says nothing about what the model may call."""
        return not (self._tools or self._availability.rules_out_any)

    @property
    def rules_out_any(self) -> bool:
        return self._availability.rules_out_any

    # These methods find a tool.

    def find(self, namespace: str | None, name: str) -> Tool | None:
        """Return the tool that a call names, whether or not the request lets the model call it."""
        tool = self._tools.get((namespace, name))
        if tool:
            return tool
        declared = self.names_by_alias.get(name, name)
        if namespace is not None:  # OpenAI puts a deferred function in a namespace of its own name.
            is_plain = namespace == DEFAULT_NAMESPACE or self.names_by_alias.get(namespace, namespace) == declared
            return self._tools.get((None, declared)) if is_plain else None
        if declared != name:
            return self._tools[None, declared]
        if name in self.names:
            return self._tools.get((DEFAULT_NAMESPACE, name))
        fitting = self._by_joined_name.get(name, [])
        return fitting[0] if len(fitting) == 1 else None

    def begins_a_name(self, text: str) -> bool:
        """Say whether some declared name starts with this text."""
        return any(name.startswith(text) for name in self.names)

    @cached_property
    def spellings(self) -> frozenset[str]:
        """These are all the names under which `find` may know a tool: its own, its alias, and its joined ones."""
        return self.names.union(self._by_joined_name)

    def toolset_of(self, namespace: str | None, name: str) -> str:
        """Return `"computer"` or `"browser"` for a call that is a provider's action, and else an empty string."""
        tool = self.find(namespace, name)
        if tool:
            return tool.definition.toolset
        if namespace is None and self._has_gemini_computer:  # It may be an action that is excluded, or newer than ours.
            return "computer"
        return namespace if namespace in self.toolsets else ""

    @cached_property
    def toolsets(self) -> frozenset[str]:
        """These are the provider's toolsets of actions that the request declares: its computer and its browser."""
        return frozenset(tool.definition.toolset for tool in self.tools) - {""}

    @cached_property
    def _has_gemini_computer(self) -> bool:
        """Unlike Anthropic's, Gemini's actions have no namespace to be known by."""
        return any(
            namespace is None and name in GEMINI_ACTIONS and tool.definition.toolset
            for (namespace, name), tool in self._tools.items()
        )

    @cached_property
    def _by_joined_name(self) -> dict[str, list[Tool]]:
        """Models and gateways that know no namespaces write `crm.add` or `crm__add`."""
        by_name: dict[str, list[Tool]] = {}
        for (namespace, name), tool in self._tools.items():
            if namespace:
                by_name.setdefault(f"{namespace}.{name}", []).append(tool)
                by_name.setdefault(f"{namespace}__{name}", []).append(tool)
        return by_name

    # These methods judge a call.

    def check(
        self, namespace: str | None, name: str, kind: Kind, arguments: dict[str, Any], size: int
    ) -> dict[str, Any] | Fault:
        """Return the arguments that a call may run with, or the reason why it may not run.

        The arguments are a new dict only if `coerce` changed them. `size` is the length of their text.
        """
        if kind == "builtin":
            is_allowed = self._availability.allows([builtin_selector(name)])
            return arguments if is_allowed else self._ruled_out(name, "function")
        tool = self.find(namespace, name)
        if tool is None or tool.kind != kind:
            missing = quoted(qualified(namespace, name))
            return Fault("unknown_tool", f"There is no {kind} tool named {missing}. {self._list_available(kind)}")
        if self._availability.rules_out_any and not self.allows(tool):
            return self._ruled_out(tool.name, kind)
        if tool.is_valid(arguments):
            return arguments
        return tool.judge_invalid(arguments, size, self.coerce)

    def allows(self, tool: Tool) -> bool:
        """Say whether the request lets the model call this declared tool."""
        if not self._availability.rules_out_any:
            return True
        namespace, name = _key_of(tool)
        selectors = [tool_selector(namespace, name), Selector("namespace", namespace or DEFAULT_NAMESPACE)]
        short_name = None if self.find(None, name) else tool_selector(None, name)
        return self._availability.allows(selectors, short_name)

    def _ruled_out(self, name: str, kind: Kind) -> Fault:
        return Fault("unknown_tool", f"The tool {quoted(name)} cannot be called now. {self._list_available(kind)}")

    def _list_available(self, kind: Kind) -> str:
        names = [tool.name for tool in self.tools if tool.kind == kind and self.allows(tool)]
        return f"Available: {printable(shorten(', '.join(names), 200)) or 'none'}."

    # These methods fill the catalog.

    def add(self, entries: Iterable[Entry]) -> str:
        """Take in the entries. Return what is wrong with the first unreadable one, or an empty string."""
        first_problem = ""
        loaded: list[Tool] = []  # These go in last, since they give way even to a tool that is declared later.
        try:
            for position, entry in enumerate(entries):
                if entry.kind in RULINGS:
                    self._apply_ruling(entry)
                    continue
                try:
                    tools = tools_of(entry.source)
                except Unreadable as error:
                    first_problem = first_problem or f"tool {position} {error}"
                    tools = []
                if position >= MAX_TOOLS or len(self._tools) + len(loaded) + len(tools) > MAX_TOOLS:
                    raise ValueError(f"there are more than {MAX_TOOLS} tools")
                for tool in tools:
                    self._add_tool(tool, entry, loaded)
        finally:
            self._give_aliases()
            self._add_loaded(loaded)
            self._list_names()
        return first_problem

    def extended(self, definitions: list[Any]) -> Catalog:
        """Return a copy that also has the tools which a response loads. They give way to those that it has already."""
        copy = Catalog(self.coerce)
        copy.functions = self.functions
        copy.loaded = self.loaded
        copy._tools = dict(self._tools)
        copy._availability = deepcopy(self._availability)
        with suppress(ValueError):  # Whatever a server sends, the tools read so far stand.
            copy.add(entries_of("loaded", definitions))
        return copy

    def _give_aliases(self) -> None:
        """A loaded tool has no say in this, since the aliases were sent before it came."""
        aliases = {tool.name: tool.alias for tool in self.tools if tool.alias and tool.name not in self.loaded}
        if aliases:
            declared = {tool.definition.name for tool in self.tools if tool.name not in self.loaded}
            self.names_by_alias = made_unique(aliases, declared)

    def _list_names(self) -> None:
        self.names = frozenset(name for _, name in self._tools).union(self.names_by_alias)

    def _apply_ruling(self, ruling: Entry) -> None:
        selectors = [Selector(*selector) for selector in json.loads(ruling.source)]
        if ruling.kind == "allowed":
            self._availability.allow_only(selectors)
        else:
            self._availability.switch(selectors, is_on=ruling.kind == "restored")

    def _add_tool(self, tool: Tool, entry: Entry, loaded: list[Tool]) -> None:
        key = _key_of(tool)
        earlier = self._tools.get(key)
        if entry.kind == "loaded":
            loaded.append(tool)
        elif earlier is None or entry.kind == "updated":
            self._tools[key] = tool
        else:
            self._tools[key] = _reconciled(earlier, tool)
        if not self._availability.rules_out_any:
            return
        namespace, name = key
        aliases = (None, DEFAULT_NAMESPACE) if namespace in (None, DEFAULT_NAMESPACE) else (namespace,)
        is_found_again = entry.kind == "loaded" and any((alias, name) in self._tools for alias in aliases)
        if not is_found_again:  # A search must not bring back a declared tool that was removed.
            self._availability.switch([tool_selector(namespace, name)], is_on=True)

    def _add_loaded(self, tools: list[Tool]) -> None:
        if not tools:
            return
        taken = {_function_name(tool) for tool in self.tools}.union(self.names_by_alias)
        added = []
        for tool in tools:
            namespace, name = _key_of(tool)
            shadows_deferred = namespace == name and (None, name) in self._tools
            if _function_name(tool) not in taken and not shadows_deferred:
                self._tools[namespace, name] = tool
                taken.add(_function_name(tool))
                added.append(tool.name)
        self.loaded = self.loaded.union(added)

    # These methods store the catalog with a pickled turn.

    def to_data(self) -> dict[str, Any]:
        """Return all that is needed to check and run calls, as plain values."""
        return {
            "coerce": self.coerce,
            "tools": [{name: getattr(tool.definition, name) for name in _STORED_FIELDS} for tool in self.tools],
            "loaded": sorted(self.loaded),
            "availability": self._availability.to_data(),
        }

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        catalog = cls(data["coerce"])
        tools = [Tool(Definition(**stored)) for stored in data["tools"]]
        catalog._tools = {_key_of(tool): tool for tool in tools}
        catalog.loaded = frozenset(data["loaded"])
        catalog._give_aliases()
        catalog._list_names()
        catalog._availability = Availability.from_data(data["availability"])
        return catalog


def _key_of(tool: Tool) -> tuple[str | None, str]:
    return tool.definition.namespace, tool.definition.name


def _function_name(tool: Tool) -> str:
    """`run` can find a function by this name, so a loaded tool that shared it would get a declared tool's function."""
    return tool.name.removeprefix(f"{DEFAULT_NAMESPACE}.")


def _reconciled(earlier: Tool, later: Tool) -> Tool:
    """Return the tool that stands when a name is declared twice."""
    first, second = earlier.definition, later.definition
    if first.kind == second.kind and first.has_schema != second.has_schema:  # The user's replaces a predefined one.
        return _replacing(later, earlier) if first.has_schema else _replacing(earlier, later)
    if first.flaw or earlier is later:
        return earlier
    if second.flaw or (first.kind, first.schema) == (second.kind, second.schema):
        return _replacing(earlier, later)
    return Tool(replace(first, flaw=DECLARED_TWICE))


def _replacing(old: Tool, new: Tool) -> Tool:
    """Return the tool that takes another's place. If that was a provider's action, the new one is too."""
    if old.definition.toolset:
        return Tool(replace(new.definition, toolset=old.definition.toolset))
    return new
