"""Why arguments failed their schema, in words for the model.

The library's own errors cover every branch of every union, which is exponential in depth. So it is asked only for
verdicts, and this walk follows the parts that fail and the one branch of a union that the value was meant for.
"""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import msgspec

from .._core.faults import Fault
from .._core.strings import printable, shorten
from .schemas import Node, compiled, place, reached
from .unions import constants, failed_unions, tags, with_bases
from .validator import Validator

_MAX_PROBLEMS = 3
# Each step down takes a verdict on all that lies below it, so larger arguments get fewer steps.
_MAX_STEPS = 4000
_MAX_WORK = 2**29

Path = tuple[str | int, ...]


class _Step(NamedTuple):
    """A value that fails a node."""

    node: Node
    value: Any
    path: Path


def unchecked(cause: str) -> Fault:
    return Fault("schema", printable(f"The arguments cannot be checked, so the call was not run: {cause}."))


def explain(validator: Validator, arguments: dict[str, Any], size: int) -> Fault:
    """`size` is the length of the arguments' text."""
    if validator.flawed and validator.may_fit(validator.root, arguments):
        return unchecked(f"in the tool's schema, {_flaw_reached(validator, arguments).describe_flaw()}")
    problems = islice(_problems(validator, arguments, min(_MAX_STEPS, _MAX_WORK // (size + 1) + 50)), _MAX_PROBLEMS)
    listing = "; ".join(dict.fromkeys(shorten(problem, 300) for problem in problems))
    return Fault("schema", printable(f"The arguments do not fit the tool's schema: {listing}."))


def _problems(validator: Validator, arguments: dict[str, Any], steps: int) -> Iterator[str]:
    walks: list[Iterator[_Step | str]] = [iter([_Step(validator.root, arguments, ())])]
    seen: set[tuple[Node, Path]] = set()
    last, has_found = _Step(validator.root, arguments, ()), False
    while walks and len(seen) < steps:
        found = next(walks[-1], None)
        if found is None:
            walks.pop()
        elif isinstance(found, str):
            has_found = True
            yield found
        elif (found.node, found.path) not in seen:
            seen.add((found.node, found.path))
            walks.append(_causes(validator, last := found))
    if not has_found:
        yield f"{place(last.path)}{_shown(last.value)} is not allowed"


def _causes(validator: Validator, step: _Step) -> Iterator[_Step | str]:
    """The problems of a value that fails a node, and the failing parts to look into."""
    has_cause = False
    for find in (_own, _in_members, _in_branches):
        for cause in find(validator, step):
            has_cause = True
            yield cause
    if not has_cause:  # What is left can be judged only when all else holds.
        yield from _unevaluated(validator, step)


def _own(validator: Validator, step: _Step) -> Iterator[str]:
    node, value, path = step
    problems = list(_broken_rules(node, value))
    if "not" in node.one and validator.fits(node.one["not"], value):
        problems.append(f"{_shown(value)} is ruled out")
    if sum(validator.fits(branch, value) for branch in node.lists.get("oneOf", ())) > 1:
        problems.append(f"{_shown(value)} fits more than one of the choices, and must fit exactly one")
    if "contains" in node.one and type(value) is list:
        count = sum(validator.may_fit(node.one["contains"], item) for item in value)
        if not node.rules.get("minContains", 1) <= count <= node.rules.get("maxContains", count):
            problems.append(f"{count} is the wrong number of items of the kind that it must contain")
    if "propertyNames" in node.one and type(value) is dict:
        wrong = (key for key in value if not validator.may_fit(node.one["propertyNames"], key))
        problems += (f"{_shown(key)} is not allowed as a key" for key in islice(wrong, _MAX_PROBLEMS))
    return (place(path) + problem for problem in problems)


def _broken_rules(node: Node, value: Any) -> Iterator[str]:
    if node.allows_nothing:
        yield f"{_shown(value)} is not allowed"
    for keyword, rule in node.rules.items():
        if keyword == "required":
            missing = (key for key in rule if type(value) is dict and key not in value)
            yield from (f"{_shown(key)} is a required property" for key in islice(missing, _MAX_PROBLEMS))
        elif keyword == "$ref":  # A metaschema, which is full of recursive unions.
            if not compiled({keyword: rule}).is_valid(value):
                yield f"{_shown(value)} is not a valid JSON Schema"
        else:
            try:
                compiled({keyword: rule}).validate(value)
            except ValueError as error:
                yield shorten(getattr(error, "message", str(error)), 140)


def _in_members(validator: Validator, step: _Step) -> Iterator[_Step | str]:
    node, value, path = step
    for member, key in node.members(value):
        if member.allows_nothing and isinstance(key, str):
            yield _unexpected(path, key)
        elif not validator.may_fit(member, value[key]):
            yield _Step(member, value[key], (*path, key))


def _in_branches(validator: Validator, step: _Step) -> Iterator[_Step | str]:
    node, value, path = step
    yield from (
        _Step(other, value, path) for other in validator.applied(node, value) if not validator.may_fit(other, value)
    )
    for closest in failed_unions(validator, node, value):
        yield _undecided(validator, closest, value, path) or _Step(closest[0], value, path)


def _undecided(validator: Validator, closest: list[Node], value: Any, path: Path) -> str | None:
    """What the branches want, when several are equally close and the value fails each at its top level."""
    if len(closest) == 1:
        return None
    wrong = [
        {key: node for key, node in tags(branch, value) if not validator.may_fit(node, value[key])}
        for branch in closest
    ]
    for key in wrong[0]:
        if all(key in by_key for by_key in wrong):
            allowed = dict.fromkeys(_shown(tag) for by_key in wrong for tag in constants(by_key[key])[:20])
            return f"{place((*path, key))}{_shown(value[key])} is not one of {', '.join(allowed)}"
    wanted = [
        next((problem for base in with_bases(branch) for problem in _broken_rules(base, value)), "")
        for branch in closest[:8]
    ]
    return place(path) + ", or ".join(shorten(text, 80) for text in dict.fromkeys(wanted)) if all(wanted) else None


def _unevaluated(validator: Validator, step: _Step) -> Iterator[_Step | str]:
    node, value, path = step
    if type(value) is dict and (others := node.one.get("unevaluatedProperties")):
        matching = validator.matching(node, value)
        for key, member in value.items():
            if not any(branch.named(key) for branch in matching) and not validator.may_fit(others, member):
                yield _unexpected(path, key) if others.allows_nothing else _Step(others, member, (*path, key))
    elif type(value) is list and "unevaluatedItems" in node.one:
        yield f"{place(path)}it has items beyond those that are allowed"


def _unexpected(path: Path, key: str) -> str:
    return f"{place(path)}Additional properties are not allowed ('{shorten(key, 60)}' was unexpected)"


def _shown(value: Any) -> str:
    return shorten(msgspec.json.encode(value).decode(), 60)


def _flaw_reached(validator: Validator, arguments: dict[str, Any]) -> Node:
    """The flawed node that leaves the verdict open, found by following the members whose verdict is open too."""

    def is_open(node: Node, value: Any) -> bool:
        return validator.may_fit(node, value) and not validator.fits(node, value)

    def following(node: Node) -> list[Node]:
        return [other for other in node.branches() + node.tests() if is_open(other, value)]

    at: tuple[Node, Any] | None = (validator.root, arguments)
    while at:
        start, value = at
        nodes = list(islice(reached([start], following), 100))
        if flawed := [node for node in nodes if node.flaws]:
            return flawed[0]
        members = ((member, value[key]) for node in nodes for member, key in node.members(value))
        at = next((member for member in members if is_open(*member)), None)
    return validator.flawed[0]
