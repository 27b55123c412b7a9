"""Fitting a schema to Ollama, whose SDK keeps only four keywords of each parameter and so drops a `$ref` or a union."""

from typing import Any

from ..._core.json.loading import dump
from ..._core.shapes import fields
from ..schemas.keywords import ASSERTIONS, STORES, Keywords, listed
from ..schemas.references import follow
from ..schemas.subschemas import Location, map_subschemas

_KEPT = ("type", "items", "enum", "description")
_MAX_REFERENCES = 200  # Models that share parts can double in size at each level when they are written out.


def for_ollama(schema: Keywords) -> Keywords:
    """Return a copy of a tool's schema that still says everything once the SDK has been through it."""
    inliner = _Inliner(schema)
    flat: Keywords = inliner.inline({key: schema[key] for key in schema if key not in STORES}, enclosing=("#",))
    if type(flat["properties"]) is dict:
        flat["properties"] = {name: _fit_parameter(member) for name, member in flat["properties"].items()}
    if inliner.has_left_references:
        flat |= {key: schema[key] for key in schema if key in STORES}
    return flat


class _Inliner:
    """Replaces each reference by its target, unless it is recursive or there have been too many."""

    def __init__(self, root: Keywords) -> None:
        self._root = root
        self._references_left = _MAX_REFERENCES
        self.has_left_references = False

    def inline(self, schema: Any, enclosing: tuple[str, ...]) -> Any:
        """`enclosing` has the references that are being written out around this schema."""
        if type(schema) is not dict:
            return schema

        def inline_unless_stored(subschema: Any, location: Location) -> Any:
            return subschema if location[0] in STORES else self.inline(subschema, enclosing)

        copy = map_subschemas(schema, inline_unless_stored)
        reference = copy.get("$ref")
        if type(reference) is not str:
            return copy
        target = follow(reference, self._root)
        if reference in enclosing or type(target) is not dict or not self._references_left:
            self.has_left_references = True
            return copy
        self._references_left -= 1
        del copy["$ref"]
        written_out = self.inline(target, (*enclosing, reference))
        if "properties" in copy:  # These must not replace the target's own.
            return copy | {"allOf": [*listed(copy.get("allOf", [])), written_out]}
        return written_out | copy


def _fit_parameter(schema: Any) -> Keywords:
    """Return the same schema, with the keywords that the SDK will drop repeated in its description."""
    if type(schema) is not dict:
        return {}
    flat = _without_union(schema)
    if "const" in flat:
        flat["enum"] = [flat.pop("const")]
    dropped = {key: value for key, value in flat.items() if key not in (*_KEPT, "title")}
    if dropped:
        flat["description"] = f"{flat.get('description', '')} Schema: {dump(dropped)}".lstrip()
    return flat


def _without_union(schema: Keywords) -> Keywords:
    """An optional value becomes its one choice with a second type. Any other union gains a list of its types."""
    choices = schema.get("anyOf", schema.get("oneOf"))
    if type(choices) is not list or not all(map(_has_type, choices)):
        return dict(schema)
    types = list(dict.fromkeys(name for choice in choices for name in listed(choice["type"])))
    not_null = [choice for choice in choices if choice["type"] != "null"]
    if len(not_null) == 1:
        schema = not_null[0] | {key: value for key, value in schema.items() if value is not choices}
    return schema | {"type": types[0] if len(types) == 1 else types}


def _has_type(schema: Any) -> bool:
    return ASSERTIONS["type"](fields(schema).get("type"))
