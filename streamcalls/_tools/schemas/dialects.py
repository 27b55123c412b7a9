"""Translating a whole schema, as a provider or a person wrote it, into plain JSON Schema 2020-12.

The result is fit to send on: descriptions and other annotations stay, and so does whatever cannot be translated.
"""

import re
from typing import Any, NamedTuple

from .keywords import ASSERTIONS, HOLD_MAP, HOLD_ONE, STORES, Keywords
from .references import Addresses, follow
from .spellings import allowing_null, constrain, respelled
from .subschemas import map_subschemas

MAX_PARTS = 20_000
MAX_DEPTH = 128
_ADDRESSING = ("$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$vocabulary")
_UNLIKELY_PARAMETER_NAMES = HOLD_ONE - {"items", "contains"}
# These keywords hold an object that is no schema. Each is also a likely name for a parameter.
_HOLD_DATA = frozenset(("const", "default", "example", "dependencies", "dependentRequired", "discriminator"))


class TooLarge(ValueError):
    """A schema has too many parts, or nests too deeply."""


def from_flat(parameters: Any, required: Any) -> Any:
    """Return an object schema for Gray Swan's form, which is a bare map of properties with `required` beside it.

    Read as a schema, `{"date": {"type": "string"}}` would accept anything. A real schema only gains the `required`.
    """
    if type(parameters) is not dict:
        return parameters
    schema = dict(parameters)
    names = schema.pop("required") if type(schema.get("required")) is list else []
    if _is_map_of_properties(schema):
        schema = {"type": "object", "properties": schema}
    elif type(required) is not list:
        return parameters
    if type(required) is list:
        names = [*names, *required]
    if names:
        schema["required"] = list({repr(name): name for name in names}.values())  # A bad name may be unhashable.
    return schema


def _is_map_of_properties(parameters: Keywords) -> bool:
    """A property may be called `type` or `properties`, so the values decide."""
    if not all(type(value) is dict for value in parameters.values()):
        return False
    for keyword in (HOLD_MAP | STORES).intersection(parameters):
        if all(isinstance(value, (dict, bool)) for value in parameters[keyword].values()):
            return False
    return not parameters or not all(_is_keyword(key, value) for key, value in parameters.items())


def _is_keyword(key: str, value: Keywords) -> bool:
    """Say whether a member of a root with no `type` is a keyword, and not a parameter."""
    if key in _HOLD_DATA or key.startswith("x-"):
        return not _describes_a_value(value)
    return key in _UNLIKELY_PARAMETER_NAMES


def _describes_a_value(value: Keywords) -> bool:
    plain = respelled(value, is_openapi=False)
    has_type = ASSERTIONS["type"](plain.get("type"))
    return has_type or not plain.keys().isdisjoint(("description", "$ref", "enum", "anyOf", "oneOf", "allOf"))


def translated(schema: Any, is_openapi: bool = False) -> Any:
    """Return the same schema in JSON Schema 2020-12. Each reference that has a target is a pointer from the root."""
    return _Translation(schema, is_openapi).root


class _Reference(NamedTuple):
    holder: Keywords  # This translated schema has the `$ref`.
    base: str
    is_dynamic: bool


class _Translation:
    """Translates the parts first and the references afterwards, since translating can move a reference's target."""

    def __init__(self, schema: Any, is_openapi: bool) -> None:
        self._is_openapi = is_openapi
        self._addresses = Addresses(schema)
        self._parts: dict[int, Keywords] = {}  # Each translated part is here under the id of its original.
        self._originals: list[Keywords] = []  # Keeping them alive keeps their ids from being reused.
        self._references: list[_Reference] = []
        self._new_pointers: dict[int, str] = {}  # Each part that we added to `$defs` is here under its id.
        self.root = self._translate(schema, "", 0)
        for reference in self._references:  # The list grows as targets in odd places are translated.
            self._repoint(reference)

    def _translate(self, schema: Any, base: str, depth: int) -> Any:
        if type(schema) is not dict:
            return schema
        if id(schema) in self._parts:
            return self._parts[id(schema)]
        if depth > MAX_DEPTH or len(self._parts) > MAX_PARTS:
            raise TooLarge(f"it has more than {MAX_PARTS} parts, or nests more than {MAX_DEPTH} deep")
        base = self._addresses.register(schema, base)
        plain = respelled(schema, self._is_openapi)
        for key in _ADDRESSING:
            plain.pop(key, None)
        plain = map_subschemas(plain, lambda subschema, _: self._translate(subschema, base, depth + 1))
        self._collect_references(plain, base)
        if plain.pop("nullable", False):
            plain = allowing_null(plain)
        self._parts[id(schema)] = plain
        self._originals.append(schema)
        return plain

    def _collect_references(self, schema: Keywords, base: str) -> None:
        if type(schema.get("$ref")) is str:
            self._references.append(_Reference(schema, base, is_dynamic=False))
        for keyword in ("$dynamicRef", "$recursiveRef"):
            if type(schema.get(keyword)) is str:
                holder = {"$ref": schema.pop(keyword)}
                constrain(schema, {"allOf": [holder]})
                self._references.append(_Reference(holder, base, is_dynamic=True))

    def _repoint(self, reference: _Reference) -> None:
        holder, base, is_dynamic = reference
        find = self._addresses.find_dynamic if is_dynamic else self._addresses.find
        target = find(holder["$ref"], base)
        if isinstance(target, (dict, bool)):
            holder["$ref"] = self._pointer_to(self._translate(target, base, 0), holder["$ref"])
        elif is_dynamic:  # The graph marks this keyword as one that cannot be checked.
            holder["$dynamicRef"] = holder.pop("$ref")

    def _pointer_to(self, target: Any, written: str) -> str:
        """Return the pointer as it was written, if that still leads to the target. Else name the target in `$defs`."""
        name = written.rpartition("/")[2]
        for pointer in (written, "#", f"#/$defs/{name}"):
            if follow(pointer, self.root) is target:
                return pointer
        if type(self.root.get("$defs")) is not dict:
            self.root["$defs"] = {}
        if id(target) not in self._new_pointers:
            name = f"{re.sub('[^A-Za-z0-9]', '', name)[:40]}_{len(self._new_pointers)}"
            while name in self.root["$defs"]:
                name += "_"
            self.root["$defs"][name] = target
            self._new_pointers[id(target)] = f"#/$defs/{name}"
        return self._new_pointers[id(target)]
