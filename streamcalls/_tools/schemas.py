"""A plain schema as a graph of nodes, with its references followed and its unreadable keywords set apart."""

import re
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import msgspec

from .._core.strings import dotted, shorten
from .dialects import MAX_PARTS, TooLarge
from .keywords import ASSERTIONS, HOLD_LIST, HOLD_MAP, HOLD_ONE, listed
from .keywords import type_name as type_name
from .patterns import PydanticPattern, portable
from .references import follow

# A keyword whose reach is set by another cannot be checked without it.
_LEANS_ON = {
    "properties": "additionalProperties",
    "patternProperties": "additionalProperties",
    "prefixItems": "items",
    "minContains": "contains",
}
_PYDANTIC_PATTERN = "pydanticPattern"
_KEYWORDS: dict[str, Any] = {_PYDANTIC_PATTERN: PydanticPattern}
_MAX_CHAIN = 48
_ENDLESS = "a circle of references, or too long a chain of schemas,"
_is_metaschema = re.compile(r"https?://json-schema\.org/draft[\w/-]+/schema#?").fullmatch  # The validator has them.


def compiled(schema: Any) -> Any:
    """A validator, or a `ValueError`."""
    import jsonschema_rs as rs  # Only programs that validate pay for the import.

    try:
        return rs.Draft202012Validator(schema, offline=True, validate_formats=False, keywords=_KEYWORDS)
    except (rs.ValidationError, rs.ReferencingError) as error:
        raise ValueError(shorten(error.message, 200)) from None


def _compiles(schema: Any) -> bool:
    try:
        return bool(compiled(schema))
    except ValueError:
        return False


class Node:
    """One schema or subschema."""

    def __init__(self, number: int, parent: "Node | None", steps: tuple[str | int, ...]) -> None:
        self.number = number
        self._place = parent, steps
        self.allows_nothing = False
        self.is_target = False  # Of a reference.
        self.rules: dict[str, Any] = {}  # The keywords that hold no schema.
        self.one: dict[str, Node] = {}
        self.lists: dict[str, list[Node]] = {}
        self.maps: dict[str, dict[str, Node]] = {}
        self.flaws: dict[str, Any] = {}  # The keywords that cannot be checked. "" stands for the whole node.

    @property
    def properties(self) -> "dict[str, Node]":
        return self.maps.get("properties", {})

    @cached_property
    def _patterns(self) -> "list[tuple[Callable[[str], bool], Node]]":
        patterns = self.maps.get("patternProperties", {})
        return [(compiled({"pattern": pattern}).is_valid, node) for pattern, node in patterns.items()]

    def describe_flaw(self) -> str:
        keyword, value = next(iter(self.flaws.items()))
        steps: list[str | int] = [keyword] if keyword else []
        node: Node | None = self
        while node:
            node, more = node._place
            steps += reversed(more)
        problem = "leads to no schema" if keyword.endswith(("ref", "Ref")) else "cannot be checked"
        shown = value if value is _ENDLESS else shorten(msgspec.json.encode(value).decode(), 80)
        return f"{place(steps[::-1])}{shown} {problem}"

    def named(self, key: str) -> "list[Node]":
        """The schemas that name a key, or match it with a pattern."""
        matched = [node for matches, node in self._patterns if matches(key)]
        return [self.properties[key], *matched] if key in self.properties else matched

    def members(self, value: Any) -> "Iterator[tuple[Node, str | int]]":
        """Each schema that this one applies to a member of the value, with that member's key or index."""
        if type(value) is dict and (self.maps or self.one):
            others = [self.one["additionalProperties"]] if "additionalProperties" in self.one else []
            yield from ((node, key) for key in list(value) for node in self.named(key) or others)
        elif type(value) is list:
            first = self.lists.get("prefixItems", [])
            yield from zip(first, range(len(value)), strict=False)
            if rest := self.one.get("items"):
                yield from ((rest, index) for index in range(len(first), len(value)))

    def bases(self) -> "list[Node]":
        """The schemas that this one always applies to the same value."""
        return [*([self.one["$ref"]] if "$ref" in self.one else ()), *self.lists.get("allOf", ())]

    def tests(self) -> "list[Node]":
        """The schemas that it tries on the same value, which need not pass."""
        return [self.one[keyword] for keyword in ("not", "if") if keyword in self.one]

    def choices(self) -> "list[Node]":
        return [*self.lists.get("anyOf", ()), *self.lists.get("oneOf", ())]

    def branches(self) -> "list[Node]":
        """The schemas that this one may apply to the same value."""
        outcomes = [self.one[keyword] for keyword in ("then", "else") if keyword in self.one]
        return [*self.bases(), *self.choices(), *outcomes, *self.maps.get("dependentSchemas", {}).values()]


def place(steps: "list[str | int] | tuple[str | int, ...]") -> str:
    """A path, to start a message with."""
    return f"{shorten(dotted(steps), 60)}: " if steps else ""


def reached(starts: list[Node], following: Callable[[Node], list[Node]]) -> Iterator[Node]:
    """The nodes and all that they lead to, each once, nearest first."""
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for node in found:
        yield node
        for other in following(node):
            if other not in seen:
                seen.add(other)
                found.append(other)


def stated_types(starts: list[Node]) -> frozenset[str]:
    """The JSON types that any branch of these schemas asks for; none if they do not say."""
    types: set[str] = set()
    for node in reached(starts, Node.branches):
        types.update(listed(node.rules.get("type", [])))
        types.update(map(type_name, [node.rules["const"]] if "const" in node.rules else node.rules.get("enum", ())))
    return frozenset(types | {"integer"} if "number" in types else types)


class Graph:
    """Every node that the root, which is the first, leads to."""

    def __init__(self, schema: Any, is_pydantics: bool = False) -> None:
        self._schema = schema
        self._is_pydantics = is_pydantics
        self._by_id: dict[int, Node] = {}
        self._found: list[tuple[Node, Any]] = []
        self._node(schema, None)
        for node, source in self._found:  # The list grows as nodes are read.
            self._read(node, source)
        self.nodes = [node for node, _ in self._found]
        self._cut_long_chains()

    def _cut_long_chains(self) -> None:
        """Make a flaw of each schema that applies itself, or too long a chain of others, to one and the same value.

        The validator recurses along such a chain at every level of a value, and would overflow the process's stack.
        """
        following = {node: others for node in self.nodes if (others := node.tests() + node.branches())}
        for _ in range(_MAX_CHAIN):  # Each round takes away the last link of every chain.
            following = {node: others for node, others in following.items() if any(map(following.__contains__, others))}
        for node in following:
            node.one, node.lists, node.maps = {}, {}, {}
            node.flaws = {"": _ENDLESS}

    def _node(self, source: Any, parent: Node | None, *steps: str | int) -> Node:
        if id(source) not in self._by_id:
            if len(self._found) > MAX_PARTS:
                raise TooLarge(f"it has more than {MAX_PARTS} parts")
            self._by_id[id(source)] = Node(len(self._found), parent, steps)
            self._found.append((self._by_id[id(source)], source))
        return self._by_id[id(source)]

    def _read(self, node: Node, source: Any) -> None:
        if type(source) is bool:
            node.allows_nothing = not source
        elif type(source) is not dict:
            node.flaws[""] = source
        else:
            node.flaws = {keyword: value for keyword, value in source.items() if not self._take(node, keyword, value)}
            for keyword in node.flaws:
                node.one.pop(_LEANS_ON.get(keyword, ""), None)

    def _take(self, node: Node, keyword: str, value: Any) -> bool:
        """Put a keyword into its node, and say whether it could be read. An annotation is passed over."""
        if keyword == "pattern" and self._is_pydantics:
            if not _compiles({_PYDANTIC_PATTERN: value}):
                return False
            node.rules[_PYDANTIC_PATTERN] = value
            return True
        if keyword in ASSERTIONS:
            return _take_rule(node, keyword, value)
        if keyword == "$ref":
            return type(value) is str and self._take_reference(node, value)
        if keyword in HOLD_MAP:
            return type(value) is dict and self._take_map(node, keyword, value)
        if keyword in HOLD_ONE:
            node.one[keyword] = self._node(value, node, keyword)
        elif keyword in HOLD_LIST:
            if type(value) is not list or (not value and keyword in ("anyOf", "oneOf")):
                return False
            if value:
                node.lists[keyword] = [self._node(member, node, keyword, at) for at, member in enumerate(value)]
        return keyword not in ("$dynamicRef", "$recursiveRef")

    def _take_reference(self, node: Node, reference: str) -> bool:
        target = follow(reference, self._schema)
        if isinstance(target, (dict, bool)):
            node.one["$ref"] = self._node(target, None, *reference.split("/")[1:])
            node.one["$ref"].is_target = True
        elif _is_metaschema(reference) and _compiles({"$ref": reference}):
            node.rules["$ref"] = reference
        return "$ref" in node.one or "$ref" in node.rules

    def _take_map(self, node: Node, keyword: str, schemas: dict[str, Any]) -> bool:
        nodes = {key: self._node(member, node, keyword, key) for key, member in schemas.items()}
        if keyword == "patternProperties":
            nodes = {portable(pattern): member for pattern, member in nodes.items()}
            if len(nodes) < len(schemas) or not all(_compiles({"pattern": pattern}) for pattern in nodes):
                return False
        node.maps[keyword] = nodes
        return True


def _take_rule(node: Node, keyword: str, value: Any) -> bool:
    if not ASSERTIONS[keyword](value):
        return False
    if keyword == "pattern" and not _compiles({keyword: (value := portable(value))}):
        return False
    if keyword == "dependentRequired":
        value = {key: list(dict.fromkeys(names)) for key, names in value.items()}
    elif keyword in ("type", "required") and type(value) is list:
        value = list(dict.fromkeys(value))
    node.rules[keyword] = value
    return True
