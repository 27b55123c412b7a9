"""Merging a schema that is made of others, by `anyOf`, `oneOf`, `allOf` or `$ref`, into one plain object schema.

The result allows every object that the original does. It allows more too, so its description says what was lost.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

from ..._core.json.loading import dump
from ..._core.shapes import entries, fields, string
from .keywords import Keywords, listed
from .references import follow

UNIONS = ("anyOf", "oneOf")
COMBINERS = frozenset((*UNIONS, "allOf", "$ref"))


class _Shape(NamedTuple):
    """What a schema says of an object's keys."""

    properties: dict[str, Any]
    required: list[str]
    is_closed: bool  # It allows no key beyond `properties`.
    choices: list[list[str]]  # If it has a union, these are the keys that each branch requires.


_ANY_OBJECT = _Shape({}, [], False, [])


def merged(schema: Keywords, root: Keywords, will_be_closed: bool = False) -> Keywords:
    """Return the schema as one object. Its references still point into `root`.

    If it `will_be_closed`, we assume that a branch takes no key that it does not name.
    """
    shape = _Merger(root, will_be_closed).shape_of(schema)
    # `unevaluatedProperties` would refuse the keys that only a branch's patterns allowed.
    plain = {key: value for key, value in schema.items() if key not in COMBINERS and key != "unevaluatedProperties"}
    plain |= {"type": "object", "properties": shape.properties}
    if shape.required:
        plain["required"] = shape.required
    if shape.is_closed:
        plain["additionalProperties"] = False
    choices = distinct(shape.choices)
    if len(choices) > 1 and all(choices):
        return with_note(plain, f"Give the keys of one of these lists: {', '.join(map(dump, choices))}.")
    return plain


def has_union(schema: Keywords, root: Keywords) -> bool:
    """Say whether merging this schema would join the branches of a union."""
    return len(_Merger(root, will_be_closed=True).shape_of(schema).choices) > 1


def with_note(schema: Keywords, note: str) -> Keywords:
    return schema | {"description": f"{string(schema.get('description'))} {note}".lstrip()}


def described(schema: Keywords, keywords: Iterable[str]) -> Keywords:
    """Return a copy in which these keywords have moved into the description, where the model can still read them."""
    moved = {key: schema[key] for key in keywords if key in schema}
    kept = {key: value for key, value in schema.items() if key not in moved}
    return with_note(kept, f"Schema: {dump(moved)}") if moved else kept


def distinct(values: Iterable[Any]) -> list[Any]:
    """We compare values as JSON, since to Python `1 == True`."""
    return list({dump(value): value for value in values}.values())


def combined(keyword: str, schemas: Iterable[Any]) -> Any:
    """Return the schemas under `anyOf` or `allOf`, or just the one if they are all alike."""
    different = distinct(schemas)
    return different[0] if len(different) == 1 else {keyword: different}


class _Merger:
    def __init__(self, root: Keywords, will_be_closed: bool) -> None:
        self._root = root
        self._will_be_closed = will_be_closed
        self._shapes: dict[int, _Shape] = {}  # Each is here under its schema's id, since many may refer to one.

    def shape_of(self, schema: Any) -> _Shape:
        if type(schema) is not dict:
            return _ANY_OBJECT
        if id(schema) not in self._shapes:
            self._shapes[id(schema)] = _ANY_OBJECT  # A schema that is made of itself finds this.
            parts = [*entries(schema.get("allOf")), follow(string(schema.get("$ref")), self._root)]
            unions = [self._any_of(entries(schema.get(keyword))) for keyword in UNIONS]
            self._shapes[id(schema)] = _all_of([_own_shape(schema), *map(self.shape_of, parts), *unions])
        return self._shapes[id(schema)]

    def _any_of(self, branches: Iterable[Any]) -> _Shape:
        shapes = [self.shape_of(branch) for branch in branches if _may_be_object(branch)]
        if len(shapes) < 2:
            return shapes[0] if shapes else _ANY_OBJECT
        shared = set.intersection(*(set(shape.required) for shape in shapes))
        required = [key for key in shapes[0].required if key in shared]
        is_closed = all(shape.is_closed for shape in shapes)
        return _Shape(self._properties_of_any(shapes), required, is_closed, [shape.required for shape in shapes])

    def _properties_of_any(self, shapes: list[_Shape]) -> dict[str, Any]:
        open_shapes = [] if self._will_be_closed else [shape for shape in shapes if not shape.is_closed]
        properties = {}
        for key, schemas in _by_key(shapes).items():
            # An open branch that does not name the key allows any value for it.
            is_free = any(key not in shape.properties for shape in open_shapes)
            properties[key] = combined("anyOf", [*schemas, {}] if is_free else schemas)
        return properties


def _own_shape(schema: Keywords) -> _Shape:
    required = [key for key in entries(schema.get("required")) if type(key) is str]
    is_closed = schema.get("additionalProperties") is False and not schema.get("patternProperties")
    return _Shape(dict(fields(schema.get("properties"))), required, is_closed, [])


def _all_of(shapes: list[_Shape]) -> _Shape:
    properties = {key: combined("allOf", schemas) for key, schemas in _by_key(shapes).items()}
    required = list(dict.fromkeys(key for shape in shapes for key in shape.required))
    choices = next((shape.choices for shape in shapes if shape.choices), [])
    return _Shape(properties, required, any(shape.is_closed for shape in shapes), choices)


def _by_key(shapes: list[_Shape]) -> dict[str, list[Any]]:
    by_key: dict[str, list[Any]] = {}
    for shape in shapes:
        for key, schema in shape.properties.items():
            by_key.setdefault(key, []).append(schema)
    return by_key


def _may_be_object(schema: Any) -> bool:
    return schema is not False and "object" in listed(fields(schema).get("type", "object"))
