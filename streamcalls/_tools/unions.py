"""Which branch of a union a value was meant for, judged by its top level alone."""

from itertools import islice
from typing import Any, NamedTuple

from .keywords import listed, type_name
from .schemas import Node, reached
from .validator import Validator

# A guess need not look further, and a hostile schema cannot then make it slow.
_MAX_BRANCHES = 512
_MAX_BASES = 16


class Distance(NamedTuple):
    """How far a value is from a branch. The earlier fields weigh more."""

    has_wrong_type: bool
    right_tags: int  # Negated, as is `known_keys`.
    wrong_tags: int
    missing_keys: int
    known_keys: int


def with_bases(node: Node) -> list[Node]:
    return list(islice(reached([node], lambda other: other.bases()[:_MAX_BASES]), _MAX_BASES))


def constants(node: Node) -> list[Any]:
    """The values that a schema lists. A property that has some is a tag."""
    for base in with_bases(node):
        if "const" in base.rules or "enum" in base.rules:
            return [base.rules["const"]] if "const" in base.rules else base.rules["enum"]
    return []


def tags(branch: Node, value: Any) -> list[tuple[str, Node]]:
    """The branch's tags that the value has."""
    if type(value) is not dict:
        return []
    shared = ((key, node) for base in with_bases(branch) for key, node in base.properties.items() if key in value)
    return [(key, node) for key, node in shared if constants(node)]


def failed_unions(validator: Validator, node: Node, value: Any) -> list[list[Node]]:
    """For each of a node's unions that the value fails, the branches that come closest, and equally close."""
    unions = (node.lists[keyword] for keyword in ("anyOf", "oneOf") if keyword in node.lists)
    failed = (union for union in unions if not any(validator.may_fit(branch, value) for branch in union))
    return [_closest(validator, union, value) for union in failed]


def _closest(validator: Validator, union: list[Node], value: Any) -> list[Node]:
    branches = [node for node in islice(reached(union, _inner), _MAX_BRANCHES) if not _inner(node)] or union[:1]
    distances = [_distance(validator, branch, value) for branch in branches]
    least = min(distances)
    return [branch for branch, distance in zip(branches, distances, strict=True) if distance == least]


def _inner(node: Node) -> list[Node]:
    """The branches of a schema that is no more than a union, or a reference to one."""
    if node.maps or node.rules.keys() - {"type"} or node.one.keys() - {"$ref"} or len(node.lists) + len(node.one) != 1:
        return []
    inner = node.choices() or ([] if node.rules or node.lists else node.bases())
    return inner[:_MAX_BRANCHES]


def _distance(validator: Validator, branch: Node, value: Any) -> Distance:
    bases = with_bases(branch)
    names = {"integer", "number"} if type(value) is int else {type_name(value)}
    has_wrong_type = any(
        base.allows_nothing or ("type" in base.rules and names.isdisjoint(listed(base.rules["type"]))) for base in bases
    )
    if has_wrong_type or type(value) is not dict:
        return Distance(has_wrong_type, 0, 0, 0, 0)
    verdicts = [validator.may_fit(node, value[key]) for key, node in tags(branch, value)]
    missing = sum(key not in value for base in bases for key in base.rules.get("required", ()))
    known = sum(key in value for base in bases for key in base.properties)
    return Distance(False, -sum(verdicts), verdicts.count(False), missing, -known)
