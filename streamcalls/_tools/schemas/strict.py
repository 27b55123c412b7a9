"""Cutting a schema down to what a provider's constrained decoding takes.

Every object is closed. A keyword that the decoder does not know moves into the description, and the check of the call
still enforces it.
"""

import re
from graphlib import CycleError, TopologicalSorter
from typing import Any, NamedTuple

from ..._core.json.loading import dump
from ..._core.shapes import entries, fields, string
from .keywords import Keywords, listed
from .merging import COMBINERS, combined, described, has_union, merged
from .references import follow
from .relinking import relinked, without_stores
from .subschemas import map_subschemas, rewrite

_ALWAYS_KEPT = frozenset(
    ("type", "properties", "required", "additionalProperties", "items", "anyOf", "$ref", "description", "title")
)
_SAY_WHAT_IT_IS = frozenset(("type", "anyOf", "$ref", "enum", "const"))
# Merging writes references out, which never ends for a part that extends itself. This many characters may come of it.
_MAX_MERGED_SIZE = 2**20
# A decoder's grammar has no lookaround, flags or backreferences.
_is_beyond_a_grammar = re.compile(r"\(\?(?!:)|\\[1-9]").search


class StrictRules(NamedTuple):
    """What one provider's decoder takes."""

    keywords: frozenset[str]  # It takes these, beside those that every decoder does.
    formats: frozenset[str]
    requires_every_key: bool
    allows_recursion: bool


def strict_schema(root: Keywords, rules: StrictRules) -> Keywords:
    """Return the strict form of a tool's schema. If it has none, raises `ValueError` with the reason."""
    cutter = _Cutter(root, rules)
    plain = cutter.as_one_object(root)
    if not _has_free_keys(plain):  # Only at the root does an object that names no key mean that there are none.
        plain["additionalProperties"] = False
    strict = relinked(cutter.cut(plain, "the arguments"), root, lambda target: cutter.cut(target, "a shared part"))
    if not rules.allows_recursion and _is_recursive(strict):
        raise ValueError("its schema is recursive")
    return strict


class _Cutter:
    def __init__(self, root: Keywords, rules: StrictRules) -> None:
        self._root = root
        self._rules = rules
        self._merged_size = 0

    def cut(self, schema: Any, place: str) -> Keywords:
        """Return the strict form of one part. `place` names the part in an error."""
        if type(schema) is not dict:
            raise ValueError(f"{place} has no type")
        part = self._with_one_form(without_stores(schema))
        types = listed(part.get("type"))
        if "object" in types:
            part = self._closed(part, place)
        if "array" in types:
            part = _with_one_kind_of_item(part)
        if "default" in part and part["default"] is None:
            del part["default"]
        part = described(part, [key for key, value in part.items() if not self._keeps(key, value)])
        if _SAY_WHAT_IT_IS.isdisjoint(part):
            raise ValueError(f"{place} has no type")
        if "$ref" in part:
            part = self._with_lone_reference(part, place)

        def cut_inner(inner: Any, location: tuple[Any, ...]) -> Any:
            if location[0] == "additionalProperties":
                return inner
            if location[0] == "properties":
                return self.cut(inner, repr(location[1]))
            return self.cut(inner, f"an item of {place}" if location[0] == "items" else place)

        return map_subschemas(part, cut_inner)

    def as_one_object(self, schema: Keywords) -> Keywords:
        if self._rules.requires_every_key and has_union(schema, self._root):
            raise ValueError("it offers a choice of keys, and this wire would require them all")
        plain = merged(schema, self._root, will_be_closed=True)
        self._merged_size += len(dump(plain["properties"]))
        if self._merged_size > _MAX_MERGED_SIZE:
            raise ValueError("its schema is too large once its objects are merged")
        return plain

    def _with_one_form(self, schema: Keywords) -> Keywords:
        """Return a copy that has a type, a union or a reference, and no `allOf` or `oneOf`."""
        parts = entries(schema.get("allOf"))
        is_combined_object = "properties" in schema and not COMBINERS.isdisjoint(schema)
        if is_combined_object or (len(parts) > 1 and merged(schema, self._root)["properties"]):
            return self.as_one_object(schema) | {"type": schema.get("type", "object")}
        part = {key: value for key, value in schema.items() if key != "allOf"}
        if parts:
            inherited = {key: value for one in parts for key, value in fields(one).items()}
            return self._with_one_form(without_stores(inherited) | part)
        if "oneOf" in part and "anyOf" not in part:
            part["anyOf"] = part.pop("oneOf")
        if "properties" in part:
            part.setdefault("type", "object")
        if "$ref" in part:
            part.pop("type", None)
        elif "anyOf" in part:
            return _with_type_in_branches(part)
        return part

    def _closed(self, schema: Keywords, place: str) -> Keywords:
        properties = {key: value for key, value in fields(schema.get("properties")).items() if value is not False}
        is_shapeless = not properties and schema.get("additionalProperties") is not False
        required = entries(schema.get("required"))
        if is_shapeless or _has_free_keys(schema) or not all(string(key) in properties for key in required):
            raise ValueError(f"{place} may have keys that the schema does not list")
        if self._rules.requires_every_key and _forbids_some_keys_together(schema, len(properties)):
            raise ValueError(f"{place} may not have all its keys at once, and this wire would require them all")
        closed = schema | {"properties": properties, "additionalProperties": False}
        return closed | {"required": list(properties)} if self._rules.requires_every_key else closed

    def _keeps(self, keyword: str, value: Any) -> bool:
        if keyword == "format":
            return string(value) in self._rules.formats
        if keyword in ("enum", "const"):
            members = entries(value) if keyword == "enum" else [value]
            return not any(isinstance(member, (dict, list)) for member in members)
        if keyword == "pattern" and _is_beyond_a_grammar(string(value)):
            return False
        if keyword == "minItems" and value in (0, 1):
            return True
        return keyword in _ALWAYS_KEPT or keyword in self._rules.keywords

    def _with_lone_reference(self, schema: Keywords, place: str) -> Keywords:
        """OpenAI refuses a keyword beside `$ref`. We do not write the target out, since it may be recursive."""
        reference = schema["$ref"]
        if follow(string(reference), self._root) is None:
            raise ValueError(f"{place} refers to a schema that is not there")
        notes = described(schema, [key for key in schema if key not in ("$ref", "title", "description")])
        del notes["$ref"]
        return notes | {"anyOf": [{"$ref": reference}]} if notes else schema


def _has_free_keys(schema: Keywords) -> bool:
    """An object that names its keys, and merely tolerates others, loses nothing when it is closed."""
    others = schema.get("additionalProperties", False)
    is_tolerant = others in (True, {}) and bool(schema.get("properties"))
    return bool(schema.get("patternProperties")) or not (others is False or is_tolerant)


def _with_type_in_branches(union: Keywords) -> Keywords:
    """Each branch must say what it is, and a union that kept the type `object` would be closed with no keys."""
    shared = {key: union[key] for key in ("type", "items") if key in union}
    branches = [
        shared | branch if type(branch) is dict and "type" not in branch else branch
        for branch in entries(union["anyOf"])
    ]
    return {key: value for key, value in union.items() if key not in shared} | {"anyOf": branches}


def _with_one_kind_of_item(array: Keywords) -> Keywords:
    """No decoder knows tuples, so an item may be of any of the tuple's types."""
    places = entries(array.get("prefixItems"))
    rest = array.get("items", True)
    if not places:
        return array | {"items": rest}
    if rest is False:
        array = {"maxItems": len(places)} | array
    return array | {"items": combined("anyOf", [*places, rest] if fields(rest) else places)}


def _is_recursive(schema: Keywords) -> bool:
    """Every reference of this schema is to a member of its `$defs`."""
    references = {f"#/$defs/{name}": _references_in(part) for name, part in schema.get("$defs", {}).items()}
    try:
        TopologicalSorter(references).prepare()
    except CycleError:
        return True
    return False


def _references_in(schema: Keywords) -> list[str]:
    parts: list[Keywords] = []
    rewrite(schema, parts.append)
    return [part["$ref"] for part in parts if "$ref" in part]


def _forbids_some_keys_together(schema: Keywords, keys: int) -> bool:
    most = schema.get("maxProperties")
    return fields(schema.get("not")).keys() == {"required"} or (type(most) is int and most < keys)
