"""Guessing which choice of a union a value was meant for, from the value's top level alone.

A *tag* is a property with listed values, as in `{"kind": {"const": "circle"}}`. It is the best sign of what was meant.
"""

from itertools import islice
from typing import Any, NamedTuple

from .graph import Node, reached
from .keywords import listed, type_name
from .validator import Validator

# A guess need not look further than this, so a hostile schema cannot make it slow.
_MAX_CHOICES = 512
_MAX_BASES = 16


class _Distance(NamedTuple):
    """How far a value is from a choice. The least is the closest, and the earlier fields weigh more."""

    has_wrong_type: bool
    minus_right_tags: int = 0
    wrong_tags: int = 0
    missing_keys: int = 0
    minus_known_keys: int = 0


def with_bases(node: Node) -> list[Node]:
    """Return the node, and the schemas that it always includes through `$ref` and `allOf`."""
    return list(islice(reached([node], lambda other: other.bases()[:_MAX_BASES]), _MAX_BASES))


def constants(node: Node) -> list[Any]:
    """Return the values that a schema lists under `const` or `enum`."""
    for base in with_bases(node):
        if "const" in base.rules:
            return [base.rules["const"]]
        if "enum" in base.rules:
            return listed(base.rules["enum"])
    return []


def tags(choice: Node, value: Any) -> list[tuple[str, Node]]:
    """Return the key and the schema of each of the choice's tags that the value has."""
    if type(value) is not dict:
        return []
    properties = (pair for base in with_bases(choice) for pair in base.properties.items())
    return [(key, node) for key, node in properties if key in value and constants(node)]


def failed_unions(validator: Validator, node: Node, value: Any) -> list[list[Node]]:
    """Return a list for each of a node's unions that the value fails. It has the choices that tie for closest."""
    closest = []
    for keyword in ("anyOf", "oneOf"):
        union = node.lists.get(keyword)
        if union and not any(validator.may_fit(choice, value) for choice in union):
            closest.append(_closest(validator, union, value))
    return closest


def _closest(validator: Validator, union: list[Node], value: Any) -> list[Node]:
    nested = islice(reached(union, _nested_choices), _MAX_CHOICES)
    choices = [node for node in nested if not _nested_choices(node)] or union[:1]
    distances = [_distance(validator, choice, value) for choice in choices]
    least = min(distances)
    return [choice for choice, distance in zip(choices, distances, strict=True) if distance == least]


def _nested_choices(node: Node) -> list[Node]:
    """Return what a schema leads to if it is only a union or only a reference, and else nothing."""
    says_more = node.maps or node.rules.keys() - {"type"} or node.singles.keys() - {"$ref"}
    if says_more or len(node.lists) + len(node.singles) != 1:
        return []
    if node.lists:
        return node.choices()[:_MAX_CHOICES]
    return [] if node.rules else node.bases()


def _distance(validator: Validator, choice: Node, value: Any) -> _Distance:
    bases = with_bases(choice)
    has_wrong_type = any(_refuses_type(base, value) for base in bases)
    if has_wrong_type or type(value) is not dict:
        return _Distance(has_wrong_type)
    tag_fits = [validator.may_fit(node, value[key]) for key, node in tags(choice, value)]
    missing = sum(key not in value for base in bases for key in base.rules.get("required", ()))
    known = sum(key in value for base in bases for key in base.properties)
    return _Distance(False, -tag_fits.count(True), tag_fits.count(False), missing, -known)


def _refuses_type(node: Node, value: Any) -> bool:
    if "type" not in node.rules:
        return node.allows_nothing
    names = {"integer", "number"} if type(value) is int else {type_name(value)}
    return names.isdisjoint(listed(node.rules["type"]))
