"""Finding what a `$ref` points to within its own schema. Nothing is ever fetched."""

from collections import Counter
from typing import Any
from urllib.parse import unquote, urljoin

from ..._core.limits import NAME_SIZE


def follow(reference: str, root: Any) -> Any:
    """Return the value at a pointer such as `#/$defs/a`, or None if there is none."""
    if reference.partition("/")[0] != "#":
        return None
    steps = [step.replace("~1", "/").replace("~0", "~") for step in unquote(reference).split("/")[1:]]
    found = _value_at(root, steps)
    if found is None:  # Schema generators often leave a name unescaped, as in `#/$defs/Page<a/b>`.
        found = _value_at(root, reference.split("/", 2)[1:])
    return found


def _value_at(value: Any, steps: list[str]) -> Any:
    for step in steps:
        if type(value) is list and step.isdecimal() and len(step) < 10 and int(step) < len(value):
            value = value[int(step)]
        elif type(value) is not dict:
            return None
        elif step == "$defs" and step not in value:
            value = value.get("defs")  # Gemini writes it without the dollar sign.
        else:
            value = value.get(step)
    return value


def _absolute(base: str, address: str) -> str:
    if address.startswith("#") or not address:
        return base + address
    try:
        return urljoin(base, address)
    except ValueError:
        return address


class Addresses:
    """An index of the parts of one schema that have an id or an anchor.

    A *base* is the address of the nearest enclosing part with an id. References are relative to it.
    """

    def __init__(self, root: Any) -> None:
        self._root = root
        self._root_base = ""
        self._parts: dict[str, Any] = {"#": root}
        self._dynamic_anchor_counts: Counter[str] = Counter()

    def register(self, schema: dict[str, Any], base: str) -> str:
        """Index a part under its id and its anchors, and return the base for the references inside it."""
        own_id = schema.get("$id", schema.get("id"))
        if type(own_id) is str:
            address = _absolute(base, own_id)
            if len(address) <= NAME_SIZE:
                base, _, anchor = address.partition("#")
                self._parts.setdefault(f"{base}#{anchor}", schema)
        if schema is self._root:
            self._root_base = base
        for keyword in ("$anchor", "$dynamicAnchor"):
            if type(schema.get(keyword)) is str:
                self._parts.setdefault(f"{base}#{schema[keyword]}", schema)
        dynamic_anchor = _dynamic_anchor_of(schema)
        if dynamic_anchor is not None:
            self._dynamic_anchor_counts[dynamic_anchor] += 1
        return base

    def find(self, reference: str, base: str) -> Any:
        """Return the target of a `$ref`, or None if there is none."""
        address, _, fragment = _absolute(base, reference).partition("#")
        if not fragment.startswith("/"):
            return self._parts.get(f"{address}#{fragment}")
        found = follow(f"#{fragment}", self._parts.get(f"{address}#"))
        if found is None:  # Generators that put an id on every part still write their pointers from the root.
            found = follow(reference, self._root)
        return found

    def find_dynamic(self, reference: str, base: str) -> Any:
        """Return the target of a `$dynamicRef` or `$recursiveRef`, or None if it depends on the path to it."""
        target = self.find(reference, base)
        anchor = reference.partition("#")[2]
        if _dynamic_anchor_of(target) != anchor or self._dynamic_anchor_counts[anchor] < 2:
            return target
        outermost = self._parts.get(f"{self._root_base}#{anchor}")
        return outermost if _dynamic_anchor_of(outermost) == anchor else None


def _dynamic_anchor_of(schema: Any) -> str | None:
    """Return a schema's dynamic anchor. The `$recursiveAnchor` of JSON Schema 2019-09 is one with an empty name."""
    if type(schema) is not dict:
        return None
    if schema.get("$recursiveAnchor") is True:
        return ""
    anchor = schema.get("$dynamicAnchor")
    return anchor if type(anchor) is str else None
