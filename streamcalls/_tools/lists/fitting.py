"""Fitting a tool's schema to a wire's rules. Unless it is strict, the copy allows every call that the original does."""

from ..._core.shapes import entries, fields
from ..schemas.keywords import STORES, Keywords, listed
from ..schemas.merging import COMBINERS, described, merged
from ..schemas.references import follow
from ..schemas.relinking import relinked
from ..schemas.strict import strict_schema
from ..schemas.subschemas import rewrite
from .definitions import Definition
from .rules import Rules

_MAY_STAND_BESIDE_A_ROOT_REFERENCE = {"$ref", "title", "description", "type", *STORES}
_NOT_IN_A_PLAIN_ROOT = ("enum", "const", "not")
_NO_PARAMETERS: Keywords = {"type": "object", "properties": {}}  # Servers refuse a schema without these two keywords.


def fitted_schema(tool: Definition, rules: Rules, is_strict: bool) -> Keywords:
    """Return the schema to send. Raises `ValueError` with the reason if the wire can take none."""
    schema = _without_root_reference(tool.schema) if isinstance(tool.schema, dict) else {}
    if is_strict and rules.strict:
        try:
            schema = strict_schema(described(schema, ("enum", "const")), rules.strict)
        except ValueError as error:
            raise ValueError(f"it cannot be strict, since {error}. Change that, or send it without strict") from None
    elif tool.schema is tool.given_schema:  # It was too large to translate, so it is too large to walk.
        schema = _NO_PARAMETERS | schema
    else:
        schema = _with_object_root(schema, rules)
        if rules.needs_items:
            schema = rewrite(schema, _with_items)
    _check_keys(schema, rules)
    return schema


def _without_root_reference(schema: Keywords) -> Keywords:
    """pydantic writes a recursive model, and zod a named one, as a bare `$ref`, which seems to have no parameters."""
    if type(schema.get("$ref")) is not str or not schema.keys() <= _MAY_STAND_BESIDE_A_ROOT_REFERENCE:
        return schema
    target = follow(schema["$ref"], schema)
    if type(target) is not dict:
        return schema
    return target | {key: schema[key] for key in schema if key != "$ref"}


def _with_object_root(schema: Keywords, rules: Rules) -> Keywords:
    """We relink a root that changes, so that a reference to it or into it still means what it did."""
    is_plain = COMBINERS.isdisjoint(schema) and schema.keys().isdisjoint(_NOT_IN_A_PLAIN_ROOT)
    if rules.needs_plain_root and not is_plain:
        return relinked(described(merged(schema, schema), _NOT_IN_A_PLAIN_ROOT), schema)
    if schema.get("type") != "object":
        return relinked(_NO_PARAMETERS | schema | {"type": "object"}, schema)
    return _NO_PARAMETERS | schema


def _with_items(schema: Keywords) -> Keywords:
    if "array" not in listed(schema.get("type")) or type(schema.get("items")) is dict:
        return schema
    if schema.get("items") is False:  # This forbids any item after the tuple's own.
        size = len(entries(schema.get("prefixItems")))
        stated = schema.get("maxItems")
        schema["maxItems"] = min(size, stated) if type(stated) is int else size
    return schema | {"items": {}}


def _check_keys(schema: Keywords, rules: Rules) -> None:
    """A key cannot go under an alias, since the arguments are the model's own text."""
    if rules.key is None:
        return
    for key in fields(schema["properties"]):
        if not rules.key.fullmatch(key):
            raise ValueError(f"its parameter {key!r} does not match {rules.key.pattern}. Rename that, or omit the tool")
