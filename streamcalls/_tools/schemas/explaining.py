"""Saying why arguments failed their schema, in words for the model.

The errors of jsonschema-rs cover every choice of every union, which is exponential in depth. So we ask it only whether
a value fits, and follow just the parts that fail and the one choice of a union that the value was meant for.
"""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, NamedTuple

import msgspec

from ..._core.events import Path
from ..._core.faults import Fault
from ..._core.strings import printable, shorten
from .graph import Node, compile_schema, path_prefix, reached
from .unions import constants, failed_unions, tags, with_bases
from .validator import Validator

_MAX_PROBLEMS = 3
# Each step down validates all that lies below it, so larger arguments get fewer steps.
_MAX_STEPS = 4000
_MIN_STEPS = 50
_MAX_CHARACTERS_VALIDATED = 2**29


class _Misfit(NamedTuple):
    """A value that fails a node, and the value's place in the arguments."""

    node: Node
    value: Any
    path: Path


# A cause is either a problem in words, or a smaller misfit that we still have to look into.
_Cause = str | _Misfit


def unchecked(cause: str) -> Fault:
    """Return the fault of a call that is refused because of its tool's schema, and not because of its arguments."""
    return Fault("schema", printable(f"The arguments cannot be checked, so the call was not run: {cause}."))


def explain(validator: Validator, arguments: dict[str, Any], size: int) -> Fault:
    """Return the fault of arguments that are not valid. `size` is the length of their text."""
    if validator.flawed and validator.may_fit(validator.root, arguments):
        return unchecked(f"in the tool's schema, {_deciding_flaw(validator, arguments).describe_flaw()}")
    return _fault_of(_problems(validator, _Misfit(validator.root, arguments, ()), size))


def explain_member(validator: Validator, node: Node, key: str, value: Any, size: int) -> Fault:
    """Return the fault of one top-level value that cannot fit a node."""
    return _fault_of(_problems(validator, _Misfit(node, value, (key,)), size))


def explain_key(key: str) -> Fault:
    """Return the fault of a top-level key that the schema forbids."""
    return _fault_of(iter([_unexpected_key((), key)]))


def _fault_of(problems: Iterator[str]) -> Fault:
    listing = "; ".join(dict.fromkeys(shorten(problem, 300) for problem in islice(problems, _MAX_PROBLEMS)))
    return Fault("schema", printable(f"The arguments do not fit the tool's schema: {listing}."))


def _problems(validator: Validator, start: _Misfit, size: int) -> Iterator[str]:
    """Search depth first. We keep our own stack, since a deep value would overflow Python's."""
    steps = min(_MAX_STEPS, _MAX_CHARACTERS_VALIDATED // (size + 1) + _MIN_STEPS)
    latest = start
    stack: list[Iterator[_Cause]] = [iter([latest])]
    seen: set[tuple[Node, Path]] = set()
    has_found_any = False
    while stack and len(seen) < steps:
        cause = next(stack[-1], None)
        if cause is None:
            stack.pop()
        elif isinstance(cause, str):
            has_found_any = True
            yield cause
        elif (cause.node, cause.path) not in seen:
            seen.add((cause.node, cause.path))
            latest = cause
            stack.append(_causes(validator, cause))
    if not has_found_any:
        yield f"{path_prefix(latest.path)}{_shown(latest.value)} is not allowed"


def _causes(validator: Validator, misfit: _Misfit) -> Iterator[_Cause]:
    has_cause = False
    for find in (_own_problems, _causes_in_members, _causes_in_branches):
        for cause in find(validator, misfit):
            has_cause = True
            yield cause
    if not has_cause:  # The `unevaluated` keywords can be judged only when all the others hold.
        yield from _causes_in_unevaluated(validator, misfit)


def _own_problems(validator: Validator, misfit: _Misfit) -> Iterator[str]:
    """Yield the problems of the value as a whole."""
    node, value, path = misfit
    problems = chain(
        _broken_rules(node, value),
        _broken_exclusions(validator, node, value),
        _broken_contents(validator, node, value),
    )
    for problem in problems:
        yield path_prefix(path) + problem


def _broken_rules(node: Node, value: Any) -> Iterator[str]:
    if node.allows_nothing:
        yield f"{_shown(value)} is not allowed"
    for keyword, rule in node.rules.items():
        if keyword == "required":
            missing = (key for key in rule if type(value) is dict and key not in value)
            for key in islice(missing, _MAX_PROBLEMS):
                yield f"{_shown(key)} is a required property"
        elif keyword == "$ref":  # It points to a metaschema, which is full of recursive unions.
            if not compile_schema({keyword: rule}).is_valid(value):
                yield f"{_shown(value)} is not a valid JSON Schema"
        else:
            try:
                compile_schema({keyword: rule}).validate(value)
            except ValueError as error:
                yield shorten(getattr(error, "message", str(error)), 140)


def _broken_exclusions(validator: Validator, node: Node, value: Any) -> Iterator[str]:
    if "not" in node.singles and validator.fits(node.singles["not"], value):
        yield f"{_shown(value)} is ruled out"
    if sum(validator.fits(choice, value) for choice in node.lists.get("oneOf", ())) > 1:
        yield f"{_shown(value)} fits more than one of the choices, and must fit exactly one"


def _broken_contents(validator: Validator, node: Node, value: Any) -> Iterator[str]:
    if "contains" in node.singles and type(value) is list:
        count = sum(validator.may_fit(node.singles["contains"], item) for item in value)
        if not node.rules.get("minContains", 1) <= count <= node.rules.get("maxContains", count):
            yield f"{count} is the wrong number of items of the kind that it must contain"
    if "propertyNames" in node.singles and type(value) is dict:
        wrong = (key for key in value if not validator.may_fit(node.singles["propertyNames"], key))
        for key in islice(wrong, _MAX_PROBLEMS):
            yield f"{_shown(key)} is not allowed as a key"


def _causes_in_members(validator: Validator, misfit: _Misfit) -> Iterator[_Cause]:
    node, value, path = misfit
    for member, key in node.members(value):
        if member.allows_nothing and isinstance(key, str):
            yield _unexpected_key(path, key)
        elif not validator.may_fit(member, value[key]):
            yield _Misfit(member, value[key], (*path, key))


def _causes_in_branches(validator: Validator, misfit: _Misfit) -> Iterator[_Cause]:
    node, value, path = misfit
    for branch in validator.applied(node, value):
        if not validator.may_fit(branch, value):
            yield _Misfit(branch, value, path)
    for closest in failed_unions(validator, node, value):
        problem = None
        if len(closest) > 1:
            problem = _tag_that_fits_none(validator, closest, value, path) or _rule_of_each(closest, value, path)
        yield problem or _Misfit(closest[0], value, path)


def _tag_that_fits_none(validator: Validator, choices: list[Node], value: Any, path: Path) -> str | None:
    """If one of the value's tags is wrong for every choice, say which values that tag may have."""
    wrong_tags = [_wrong_tags(validator, choice, value) for choice in choices]
    for key in wrong_tags[0]:
        if all(key in by_key for by_key in wrong_tags):
            allowed = dict.fromkeys(_shown(tag) for by_key in wrong_tags for tag in constants(by_key[key])[:20])
            return f"{path_prefix((*path, key))}{_shown(value[key])} is not one of {', '.join(allowed)}"
    return None


def _wrong_tags(validator: Validator, choice: Node, value: Any) -> dict[str, Node]:
    return {key: node for key, node in tags(choice, value) if not validator.may_fit(node, value[key])}


def _rule_of_each(choices: list[Node], value: Any, path: Path) -> str | None:
    """If the value breaks a top-level rule of every choice, list those rules as alternatives."""
    first_problems = []
    for choice in choices[:8]:
        problems = (problem for base in with_bases(choice) for problem in _broken_rules(base, value))
        first_problems.append(next(problems, ""))
    if not all(first_problems):
        return None
    return path_prefix(path) + ", or ".join(shorten(problem, 80) for problem in dict.fromkeys(first_problems))


def _causes_in_unevaluated(validator: Validator, misfit: _Misfit) -> Iterator[_Cause]:
    node, value, path = misfit
    if type(value) is list and "unevaluatedItems" in node.singles:
        yield f"{path_prefix(path)}it has items beyond those that are allowed"
    if type(value) is not dict or "unevaluatedProperties" not in node.singles:
        return
    others = node.singles["unevaluatedProperties"]
    matching = validator.matching(node, value)
    for key, member in value.items():
        is_evaluated = any(branch.schemas_naming(key) for branch in matching)
        if not is_evaluated and not validator.may_fit(others, member):
            yield _unexpected_key(path, key) if others.allows_nothing else _Misfit(others, member, (*path, key))


def _unexpected_key(path: Path, key: str) -> str:
    return f"{path_prefix(path)}Additional properties are not allowed ('{shorten(key, 60)}' was unexpected)"


def _shown(value: Any) -> str:
    return shorten(msgspec.json.encode(value).decode(), 60)


def _deciding_flaw(validator: Validator, arguments: dict[str, Any]) -> Node:
    """Find the flawed node that leaves these arguments in doubt, by following the members that are in doubt too."""

    def is_in_doubt(node: Node, value: Any) -> bool:
        return validator.may_fit(node, value) and not validator.fits(node, value)

    def following(node: Node) -> list[Node]:
        return [other for other in node.branches() + node.conditions() if is_in_doubt(other, value)]

    doubted: tuple[Node, Any] | None = (validator.root, arguments)
    while doubted:
        start, value = doubted
        nodes = list(islice(reached([start], following), 100))
        for node in nodes:
            if node.flaws:
                return node
        members = ((member, value[key]) for node in nodes for member, key in node.members(value))
        doubted = next((member for member in members if is_in_doubt(*member)), None)
    return validator.flawed[0]
