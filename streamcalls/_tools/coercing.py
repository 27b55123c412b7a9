"""What `coerce=True` does to arguments that failed their schema."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from .._core.json.loading import load
from .._core.limits import Limits
from .keywords import type_name
from .schemas import Node, stated_types
from .unions import failed_unions, with_bases
from .validator import Validator

_DEPTH = Limits().depth


class _Slot(NamedTuple):
    """Where a value stands, and a node that applies to it."""

    node: Node
    holder: Any
    key: str | int
    depth: int


def coerced(validator: Validator, arguments: dict[str, Any]) -> dict[str, Any]:
    """A copy, with strings decoded and nulls dropped where the schema refuses them. It may still be invalid."""
    top: list[dict[str, Any]] = [msgspec.to_builtins(arguments)]
    walks = [iter([_Slot(validator.root, top, 0, 0)])]
    seen: dict[tuple[Node, int, str | int], Any] = {}  # Holding each holder keeps its id from being reused.
    while walks:
        if (slot := next(walks[-1], None)) is None:
            walks.pop()
            continue
        node, holder, key, _ = slot
        if (node, id(holder), key) not in seen and not validator.may_fit(node, holder[key]):
            seen[node, id(holder), key] = holder
            walks.append(_mend(validator, slot))
    return top[0]


def is_retyping(written: Any, retyped: Any) -> bool:
    """Whether `coerced` could have made one value of the other, under some schema."""
    if type(written) is str and type(retyped) is not str:
        decoded = _decoded(written, frozenset([type_name(retyped)]), 0)
        return decoded is not written and is_retyping(decoded, retyped)
    if type(written) is not type(retyped):
        return False
    if type(written) is list:
        return len(written) == len(retyped) and all(map(is_retyping, written, retyped))
    if type(written) is dict:
        kept = {key for key, member in written.items() if member is not None or key in retyped}
        return kept == retyped.keys() and all(is_retyping(written[key], retyped[key]) for key in kept)
    return bool(written == retyped)


def _mend(validator: Validator, slot: _Slot) -> Iterator[_Slot]:
    """Mend one level, and give what lies below it. Branches come last, since mended members may decide them."""
    node, holder, key, depth = slot
    if type(holder[key]) is str:
        holder[key] = _decoded(holder[key], stated_types([node]), depth)
    value = holder[key]
    if type(value) is dict:
        _drop_nulls(validator, node, value)
    elif type(value) is not list:
        return
    yield from (_Slot(member, value, step, depth + 1) for member, step in node.members(value))
    yield from (slot._replace(node=other) for other in validator.applied(node, value))
    yield from (slot._replace(node=closest[0]) for closest in failed_unions(validator, node, value))


def _decoded(text: str, wanted: frozenset[str], depth: int) -> Any:
    try:
        value = load(text, max(_DEPTH - depth, 0))
    except ValueError:
        return text
    return value if type(value) is not str and type_name(value) in wanted else text


def _drop_nulls(validator: Validator, node: Node, value: dict[str, Any]) -> None:
    for key in [key for key, member in value.items() if member is None and key in node.properties]:
        is_required = any(key in base.rules.get("required", ()) for base in with_bases(node))
        if not is_required and not validator.may_fit(node.properties[key], None):
            del value[key]
