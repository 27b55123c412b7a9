"""A whole schema, as a provider or a person wrote it, into plain JSON Schema 2020-12.

The result is fit to send on: descriptions and other annotations stay, and so does whatever cannot be translated.
"""

import re
from typing import Any

from .keywords import HOLD_LIST, HOLD_MAP, HOLD_ONE, STORES
from .references import Addresses, follow
from .spellings import Keywords, add, or_null, respelled

MAX_PARTS = 20_000
MAX_DEPTH = 128
_ADDRESSING = ("$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor", "$vocabulary")
_MAPS = HOLD_MAP | STORES
_NEVER_FLAT = HOLD_ONE - {"items", "contains"}


class TooLarge(ValueError):
    pass


def from_flat(parameters: Any, required: Any) -> Any:
    """Gray Swan's form, a bare map of properties with `required` beside it, would accept anything as it stands.

    A property may be called `type` or `properties`, so the values decide.
    """
    if type(parameters) is not dict:
        return parameters
    members = dict(parameters)
    inside = members.pop("required") if type(members.get("required")) is list else []
    names = [*inside, *required] if type(required) is list else inside
    maps = (members[keyword] for keyword in _MAPS if keyword in members)
    if (
        all(type(value) is dict for value in members.values())
        and not any(all(isinstance(value, (dict, bool)) for value in schemas.values()) for schemas in maps)
        and not (members and members.keys() <= _NEVER_FLAT)
    ):
        members = {"type": "object", "properties": members}
    elif type(required) is not list:
        return parameters
    return members | {"required": list({repr(name): name for name in names}.values())} if names else members


def translated(schema: Any, is_openapi: bool = False) -> Any:
    """The same schema in Draft 2020-12, with every reference that has a target as a pointer from the root."""
    return _Translation(schema, is_openapi).root


class _Translation:
    def __init__(self, schema: Any, is_openapi: bool) -> None:
        self.is_openapi = is_openapi
        self.addresses = Addresses(schema)
        self.done: dict[int, tuple[Keywords, Keywords]] = {}  # Holding the original keeps its id from being reused.
        self.references: list[tuple[Keywords, str, bool]] = []
        self.stored: dict[int, str] = {}
        self.root = self._part(schema, "", 0)
        for holder, base, is_dynamic in self.references:  # The list grows as targets in odd places are translated.
            reference = holder["$ref"]
            target = (self.addresses.find_dynamic if is_dynamic else self.addresses.find)(reference, base)
            if isinstance(target, (dict, bool)):
                holder["$ref"] = self._pointer_to(self._part(target, base, 0), reference)
            elif is_dynamic:
                holder["$dynamicRef"] = holder.pop("$ref")

    def _part(self, schema: Any, base: str, depth: int) -> Any:
        if type(schema) is not dict:
            return schema
        if id(schema) in self.done:
            return self.done[id(schema)][1]
        if depth > MAX_DEPTH or len(self.done) > MAX_PARTS:
            raise TooLarge(f"it has more than {MAX_PARTS} parts, or nests more than {MAX_DEPTH} deep")
        base = self.addresses.enter(schema, base)
        plain = respelled(schema, self.is_openapi)
        for key in _ADDRESSING:
            plain.pop(key, None)
        for key, value in plain.items():
            if key in HOLD_ONE:
                plain[key] = self._part(value, base, depth + 1)
            elif key in HOLD_LIST and type(value) is list:
                plain[key] = [self._part(member, base, depth + 1) for member in value]
            elif key in _MAPS and type(value) is dict:
                plain[key] = {name: self._part(member, base, depth + 1) for name, member in value.items()}
        self._note_references(plain, base)
        if plain.pop("nullable", False):
            plain = or_null(plain)
        self.done[id(schema)] = schema, plain
        return plain

    def _note_references(self, schema: Keywords, base: str) -> None:
        if type(schema.get("$ref")) is str:
            self.references.append((schema, base, False))
        for keyword in ("$dynamicRef", "$recursiveRef"):
            if type(schema.get(keyword)) is str:
                holder = {"$ref": schema.pop(keyword)}
                add(schema, {"allOf": [holder]})
                self.references.append((holder, base, True))

    def _pointer_to(self, target: Any, reference: str) -> str:
        """The reference as it was, if it still leads there. A target that moved gets a name under `$defs`."""
        name = reference.rpartition("/")[2]
        for pointer in (reference, "#", f"#/$defs/{name}"):
            if follow(pointer, self.root) is target:
                return pointer
        if type(self.root.get("$defs")) is not dict:
            self.root["$defs"] = {}
        if id(target) not in self.stored:
            name = f"{re.sub('[^A-Za-z0-9]', '', name)[:40]}_{len(self.stored)}"
            while name in self.root["$defs"]:
                name += "_"
            self.root["$defs"][name] = target
            self.stored[id(target)] = f"#/$defs/{name}"
        return self.stored[id(target)]
