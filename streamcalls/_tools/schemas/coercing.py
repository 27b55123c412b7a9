"""What `coerce=True` does to arguments that failed their schema.

Where the schema wants an integer and an optional string, `{"days": "5", "port": null}` becomes `{"days": 5}`.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from ..._core.json.loading import load
from ..._core.limits import Limits
from .graph import Node, stated_types
from .keywords import type_name
from .unions import failed_unions, with_bases
from .validator import Validator

_MAX_DEPTH = Limits().depth


class _Slot(NamedTuple):
    """The place `holder[key]` in the arguments, and a node that applies to the value there."""

    node: Node
    holder: Any
    key: str | int
    depth: int


def coerced(validator: Validator, arguments: dict[str, Any]) -> dict[str, Any]:
    """Return a copy with strings decoded and nulls dropped where the schema refuses them. It may still be invalid."""
    top: list[dict[str, Any]] = [msgspec.to_builtins(arguments)]
    stack = [iter([_Slot(validator.root, top, 0, 0)])]
    seen: dict[tuple[Node, int, str | int], Any] = {}  # Keeping each holder alive keeps its id from being reused.
    while stack:
        slot = next(stack[-1], None)
        if slot is None:
            stack.pop()
            continue
        node, holder, key, _ = slot
        if (node, id(holder), key) not in seen and not validator.may_fit(node, holder[key]):
            seen[node, id(holder), key] = holder
            stack.append(_coerce_one_level(validator, slot))
    return top[0]


def could_be_coerced(written: Any, retyped: Any) -> bool:
    """Say whether `coerced` could have made the second value of the first, under some schema."""
    if type(written) is str and type(retyped) is not str:
        decoded = _decoded(written, frozenset([type_name(retyped)]), 0)
        return decoded is not written and could_be_coerced(decoded, retyped)
    if type(written) is not type(retyped):
        return False
    if type(written) is list:
        return len(written) == len(retyped) and all(map(could_be_coerced, written, retyped))
    if type(written) is dict:
        return _object_could_be_coerced(written, retyped)
    return bool(written == retyped)


def _object_could_be_coerced(written: dict[str, Any], retyped: dict[str, Any]) -> bool:
    kept = {key for key, member in written.items() if member is not None or key in retyped}
    return kept == retyped.keys() and all(could_be_coerced(written[key], retyped[key]) for key in kept)


def _coerce_one_level(validator: Validator, slot: _Slot) -> Iterator[_Slot]:
    """Coerce a slot's value, and yield the slots to try next. Branches come last, as the members may decide them."""
    node, holder, key, depth = slot
    if type(holder[key]) is str:
        holder[key] = _decoded(holder[key], stated_types([node]), depth)
    value = holder[key]
    if type(value) is dict:
        _drop_nulls(validator, node, value)
    elif type(value) is not list:
        return
    for member, member_key in node.members(value):
        yield _Slot(member, value, member_key, depth + 1)
    for branch in validator.applied(node, value):
        yield slot._replace(node=branch)
    for closest in failed_unions(validator, node, value):
        yield slot._replace(node=closest[0])


def _decoded(text: str, wanted_types: frozenset[str], depth: int) -> Any:
    """Return the JSON value in a string if it has a wanted type, and else the string."""
    try:
        value = load(text, max(_MAX_DEPTH - depth, 0))
    except ValueError:
        return text
    if type(value) is not str and type_name(value) in wanted_types:
        return value
    return text


def _drop_nulls(validator: Validator, node: Node, value: dict[str, Any]) -> None:
    null_keys = [key for key, member in value.items() if member is None and key in node.properties]
    for key in null_keys:
        is_required = any(key in base.rules.get("required", ()) for base in with_bases(node))
        if not is_required and not validator.may_fit(node.properties[key], None):
            del value[key]
