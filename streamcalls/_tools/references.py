"""What a `$ref` points to within its own schema. Nothing is ever fetched."""

from collections import Counter
from typing import Any
from urllib.parse import unquote, urljoin

from .._core.limits import NAME_SIZE


def follow(reference: str, root: Any) -> Any:
    """The value at a pointer such as `#/$defs/a`, or None. Generators often leave a name unescaped."""
    if reference.partition("/")[0] != "#":
        return None
    readings = (
        [step.replace("~1", "/").replace("~0", "~") for step in unquote(reference).split("/")[1:]],
        reference.split("/", 2)[1:],
    )
    return next((found for steps in readings if (found := _at(root, steps)) is not None), None)


def _at(value: Any, steps: list[str]) -> Any:
    for step in steps:
        if type(value) is list and step.isdecimal() and len(step) < 10 and int(step) < len(value):
            value = value[int(step)]
        elif type(value) is dict:
            value = value.get(step, value.get("defs") if step == "$defs" else None)  # Gemini's name for it.
        else:
            return None
    return value


def joined(base: str, address: str) -> str:
    if address.startswith("#") or not address:
        return base + address
    try:
        return urljoin(base, address)
    except ValueError:
        return address


class Addresses:
    """The parts of one schema that have an id or an anchor."""

    def __init__(self, root: Any) -> None:
        self._root = root
        self._root_base = ""
        self._parts: dict[str, Any] = {"#": root}
        self._dynamic: Counter[str] = Counter()

    def enter(self, schema: dict[str, Any], base: str) -> str:
        """Take note of a schema's names, and return the address that references inside it start from."""
        own = schema.get("$id", schema.get("id"))
        if type(own) is str and len(address := joined(base, own)) <= NAME_SIZE:
            base, _, anchor = address.partition("#")
            self._parts.setdefault(f"{base}#{anchor}", schema)
        if schema is self._root:
            self._root_base = base
        for keyword in ("$anchor", "$dynamicAnchor"):
            if type(name := schema.get(keyword)) is str:
                self._parts.setdefault(f"{base}#{name}", schema)
        if (name := _dynamic_name(schema)) is not None:
            self._dynamic[name] += 1
        return base

    def find(self, reference: str, base: str) -> Any:
        address, _, fragment = joined(base, reference).partition("#")
        if fragment.startswith("/"):
            # Generators that put an id on every part still write their pointers from the root.
            found = follow(f"#{fragment}", self._parts.get(f"{address}#"))
            return follow(reference, self._root) if found is None else found
        return self._parts.get(f"{address}#{fragment}")

    def find_dynamic(self, reference: str, base: str) -> Any:
        """The target of a `$dynamicRef` or `$recursiveRef`; None if it varies with the way that leads to it."""
        target, name = self.find(reference, base), reference.partition("#")[2]
        if type(target) is not dict or _dynamic_name(target) != name or self._dynamic[name] < 2:
            return target
        outermost = self._parts.get(f"{self._root_base}#{name}")
        return outermost if type(outermost) is dict and _dynamic_name(outermost) == name else None


def _dynamic_name(schema: dict[str, Any]) -> str | None:
    name = "" if schema.get("$recursiveAnchor") is True else schema.get("$dynamicAnchor")
    return name if type(name) is str else None
