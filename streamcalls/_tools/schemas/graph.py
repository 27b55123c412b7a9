"""A translated schema as a graph, with a `Node` for each part and an edge for each subschema or `$ref`.

A *flaw* is a keyword that cannot be checked, such as `{"type": "widget"}` or a `$ref` that leads nowhere. A node keeps
its flaws apart from its other keywords, so that only the calls which depend on them fail.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import msgspec

from ..._core.strings import dotted, shorten
from .dialects import MAX_PARTS, TooLarge
from .keywords import ASSERTIONS, HOLD_LIST, HOLD_MAP, HOLD_ONE, listed, type_name
from .patterns import PydanticPattern, portable
from .references import follow
from .subschemas import map_keyword

# The meaning of the second keyword depends on the first. If the first is a flaw, the second cannot be checked either.
_DEPENDENT_KEYWORDS = {
    "properties": "additionalProperties",
    "patternProperties": "additionalProperties",
    "prefixItems": "items",
    "minContains": "contains",
}
_PYDANTIC_PATTERN = "pydanticPattern"
_CUSTOM_KEYWORDS: dict[str, Any] = {_PYDANTIC_PATTERN: PydanticPattern}
_WHOLE_NODE = ""  # This stands for a keyword in `Node.flaws`.
_MAX_CHAIN = 48
_ENDLESS = "a circle of references, or too long a chain of schemas,"
# jsonschema-rs has the metaschemas built in, so a reference to one needs no fetching.
_is_metaschema = re.compile(r"https?://json-schema\.org/draft[\w/-]+/schema#?").fullmatch


def compile_schema(schema: Any) -> Any:
    """Return a validator of jsonschema-rs. Raises `ValueError` if that library refuses the schema."""
    import jsonschema_rs as rs  # Only programs that validate pay for the import.

    try:
        return rs.Draft202012Validator(schema, offline=True, validate_formats=False, keywords=_CUSTOM_KEYWORDS)
    except (rs.ValidationError, rs.ReferencingError) as error:
        raise ValueError(shorten(error.message, 200)) from None


def _compiles(schema: Any) -> bool:
    try:
        compile_schema(schema)
    except ValueError:
        return False
    return True


class Node:
    """One schema or subschema. Each of its keywords is in one of five dicts, by what the keyword holds."""

    def __init__(self, number: int, parent: Node | None, location: Sequence[str | int]) -> None:
        self.number = number
        self._parent = parent
        self._location = location  # These steps lead here from the parent, or from the root if there is none.
        self.allows_nothing = False  # The schema is `false`.
        self.is_referenced = False  # Some `$ref` points here.
        self.rules: dict[str, Any] = {}  # These keywords hold no schema, like `type` and `minimum`.
        self.singles: dict[str, Node] = {}  # These hold one, like `items` and `$ref`.
        self.lists: dict[str, list[Node]] = {}  # These hold a list, like `anyOf`.
        self.maps: dict[str, dict[str, Node]] = {}  # These hold a map, like `properties`.
        self.flaws: dict[str, Any] = {}  # These cannot be checked.

    def describe_flaw(self) -> str:
        """Say where this node's first flaw stands in the schema, and what it is."""
        keyword, value = next(iter(self.flaws.items()))
        path: list[str | int] = [] if keyword == _WHOLE_NODE else [keyword]
        node: Node | None = self
        while node:
            path = [*node._location, *path]
            node = node._parent
        problem = "leads to no schema" if keyword.endswith(("ref", "Ref")) else "cannot be checked"
        shown = value if value is _ENDLESS else shorten(msgspec.json.encode(value).decode(), 80)
        return f"{path_prefix(path)}{shown} {problem}"

    # These methods give the schemas that apply to the members of a value.

    @property
    def properties(self) -> dict[str, Node]:
        return self.maps.get("properties", {})

    def schemas_naming(self, key: str) -> list[Node]:
        """Return the schemas that name a key under `properties`, or match it under `patternProperties`."""
        matched = [node for matches, node in self._pattern_properties if matches(key)]
        if key in self.properties:
            return [self.properties[key], *matched]
        return matched

    def members(self, value: Any) -> Iterator[tuple[Node, str | int]]:
        """Yield each schema that this one applies to a member of the value, with that member's key or index."""
        if type(value) is dict and (self.maps or self.singles):
            additional = self._present("additionalProperties")
            for key in list(value):
                for node in self.schemas_naming(key) or additional:
                    yield node, key
        elif type(value) is list:
            prefix = self.lists.get("prefixItems", [])
            yield from zip(prefix, range(len(value)), strict=False)
            if "items" in self.singles:
                for index in range(len(prefix), len(value)):
                    yield self.singles["items"], index

    @cached_property
    def _pattern_properties(self) -> list[tuple[Callable[[str], bool], Node]]:
        patterns = self.maps.get("patternProperties", {})
        return [(compile_schema({"pattern": pattern}).is_valid, node) for pattern, node in patterns.items()]

    # These methods give the schemas that apply to the same value as this one.

    def bases(self) -> list[Node]:
        """Return the schemas that the value must always fit too."""
        return [*self._present("$ref"), *self.lists.get("allOf", ())]

    def choices(self) -> list[Node]:
        """Return the alternatives of this schema's unions."""
        return [*self.lists.get("anyOf", ()), *self.lists.get("oneOf", ())]

    def branches(self) -> list[Node]:
        """Return every schema that the value may have to fit: the bases, the choices and the conditional ones."""
        conditional = [*self._present("then", "else"), *self.maps.get("dependentSchemas", {}).values()]
        return [*self.bases(), *self.choices(), *conditional]

    def conditions(self) -> list[Node]:
        """Return the schemas that are only tried on the value, and that it need not fit."""
        return self._present("not", "if")

    def _present(self, *keywords: str) -> list[Node]:
        return [self.singles[keyword] for keyword in keywords if keyword in self.singles]


def path_prefix(path: Sequence[str | int]) -> str:
    """Return the start of a message about a place, as in `rows[3].name: `. It is empty for the root."""
    return f"{shorten(dotted(path), 60)}: " if path else ""


def reached(starts: list[Node], following: Callable[[Node], list[Node]]) -> Iterator[Node]:
    """Yield the nodes and all that `following` leads to from them, each once, nearest first."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for node in found:
        yield node
        for other in following(node):
            if other not in seen:
                seen.add(other)
                found.append(other)


def stated_types(starts: list[Node]) -> frozenset[str]:
    """Return the JSON types that any branch of these schemas asks for. The set is empty if they do not say."""
    types: set[str] = set()
    for node in reached(starts, Node.branches):
        types.update(listed(node.rules.get("type", [])))
        constants = [node.rules["const"]] if "const" in node.rules else node.rules.get("enum", ())
        types.update(map(type_name, constants))
    if "number" in types:
        types.add("integer")
    return frozenset(types)


class Graph:
    """Reads a translated schema. `nodes` then has every part that the root leads to, with the root first.

    `is_from_function` says that pydantic wrote the schema, so its patterns mean what they do to pydantic.
    """

    def __init__(self, schema: Any, is_from_function: bool = False) -> None:
        self._schema = schema
        self._is_from_function = is_from_function
        self._nodes_by_id: dict[int, Node] = {}
        self._found: list[tuple[Node, Any]] = []
        self._node_for(schema, None, ())
        for node, source in self._found:  # The list grows as nodes are read.
            self._read(node, source)
        self.nodes = [node for node, _ in self._found]
        self._cut_long_chains()

    def _node_for(self, source: Any, parent: Node | None, location: Sequence[str | int]) -> Node:
        """Return the one node of a part. A new one is read later, so that a deep schema needs no recursion."""
        if id(source) not in self._nodes_by_id:
            if len(self._found) > MAX_PARTS:
                raise TooLarge(f"it has more than {MAX_PARTS} parts")
            node = self._nodes_by_id[id(source)] = Node(len(self._found), parent, location)
            self._found.append((node, source))
        return self._nodes_by_id[id(source)]

    def _read(self, node: Node, source: Any) -> None:
        if type(source) is bool:
            node.allows_nothing = not source
            return
        if type(source) is not dict:
            node.flaws[_WHOLE_NODE] = source
            return
        for keyword, value in source.items():
            if not self._add_keyword(node, keyword, value):
                node.flaws[keyword] = value
        for keyword in node.flaws:
            if keyword in _DEPENDENT_KEYWORDS:
                node.singles.pop(_DEPENDENT_KEYWORDS[keyword], None)

    def _add_keyword(self, node: Node, keyword: str, value: Any) -> bool:
        """Put a keyword into its node, or return False if it is a flaw. An annotation is passed over."""
        if keyword == "pattern" and self._is_from_function:
            return _add_if_it_compiles(node, _PYDANTIC_PATTERN, value)
        if keyword in ASSERTIONS:
            return _add_rule(node, keyword, value)
        if keyword == "$ref":
            return type(value) is str and self._add_reference(node, value)
        if keyword in HOLD_ONE or keyword in HOLD_LIST or keyword in HOLD_MAP:
            held = map_keyword(keyword, value, lambda subschema, location: self._node_for(subschema, node, location))
            return _add_subschemas(node, keyword, held)
        return keyword not in ("$dynamicRef", "$recursiveRef")  # Translation has replaced those that it could follow.

    def _add_reference(self, node: Node, reference: str) -> bool:
        target = follow(reference, self._schema)
        if not isinstance(target, (dict, bool)):
            return bool(_is_metaschema(reference)) and _add_if_it_compiles(node, "$ref", reference)
        node.singles["$ref"] = self._node_for(target, None, reference.split("/")[1:])
        node.singles["$ref"].is_referenced = True
        return True

    def _cut_long_chains(self) -> None:
        """Make a flaw of each schema that applies itself, or too long a chain of others, to one and the same value.

        jsonschema-rs recurses along such a chain at every level of a value, and would overflow the process's stack.
        """
        chains = {node: node.conditions() + node.branches() for node in self.nodes}
        chains = {node: following for node, following in chains.items() if following}
        for _ in range(_MAX_CHAIN):  # Each round takes away the last link of every chain.
            chains = {node: following for node, following in chains.items() if not chains.keys().isdisjoint(following)}
        for node in chains:
            node.singles, node.lists, node.maps = {}, {}, {}
            node.flaws = {_WHOLE_NODE: _ENDLESS}


def _add_subschemas(node: Node, keyword: str, held: Any) -> bool:
    if keyword in HOLD_ONE:
        node.singles[keyword] = held
        return True
    if keyword in HOLD_MAP:
        return type(held) is dict and _add_map(node, keyword, held)
    if type(held) is not list:
        return False
    if not held:  # An empty `allOf` or `prefixItems` says nothing, but an empty union is a mistake.
        return keyword not in ("anyOf", "oneOf")
    node.lists[keyword] = held
    return True


def _add_map(node: Node, keyword: str, nodes: dict[str, Node]) -> bool:
    if keyword == "patternProperties":
        by_pattern = {portable(pattern): member for pattern, member in nodes.items()}
        if len(by_pattern) < len(nodes) or not all(_compiles({"pattern": pattern}) for pattern in by_pattern):
            return False
        nodes = by_pattern
    node.maps[keyword] = nodes
    return True


def _add_rule(node: Node, keyword: str, value: Any) -> bool:
    if not ASSERTIONS[keyword](value):
        return False
    if keyword == "pattern":
        return _add_if_it_compiles(node, keyword, portable(value))
    # jsonschema-rs refuses a list that has a name twice.
    if keyword == "dependentRequired":
        value = {key: list(dict.fromkeys(names)) for key, names in value.items()}
    elif keyword in ("type", "required") and type(value) is list:
        value = list(dict.fromkeys(value))
    node.rules[keyword] = value
    return True


def _add_if_it_compiles(node: Node, keyword: str, value: Any) -> bool:
    if not _compiles({keyword: value}):
        return False
    node.rules[keyword] = value
    return True
