"""Which keys a model, a dataclass or a `TypedDict` takes. Importing this imports pydantic.

We read that from the class's node in pydantic's *core schema*, which is the tree of dicts that pydantic validates by.
A field is *hidden* if it stays out of the JSON schema, as `SkipJsonSchema` makes it. The model must not set it.
"""

import json
from collections.abc import Container, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import PydanticOmit

CoreSchema = dict[str, Any]

CLASS_NODES = ("model", "dataclass", "typed-dict")
_FIELD_HOLDERS = ("model-fields", "dataclass-args", "typed-dict")


class Keys(NamedTuple):
    shown: frozenset[str]  # These keys set the fields that the model is shown.
    hidden: frozenset[str]  # These would set a hidden field.
    private: frozenset[str]  # In a dump of the class, these would hold the value of a hidden or excluded field.
    allows_extras: bool
    reads_its_own_input: bool  # A validator of the user's gets the object first, and may rename its keys.

    def refused(self, given: dict[str, Any]) -> Iterator[str]:
        """Yield the keys that would set a hidden field, or that pydantic would drop in silence."""
        takes_others = self.allows_extras or self.reads_its_own_input
        for key in given:
            if key in self.hidden or not (takes_others or key in self.shown):
                yield key


def keys_of(node: CoreSchema, hidden_references: Container[str]) -> Keys | None:
    """Return a class's keys, or None if it has no fields, like a `RootModel`."""
    if node.get("root_model"):
        return None
    holder, reads_its_own_input = node, False
    while holder["type"] not in _FIELD_HOLDERS:
        if "schema" not in holder:
            return None
        reads_its_own_input |= holder["type"] in ("function-before", "function-wrap")
        holder = holder["schema"]
    shown: set[str] = set()
    hidden: set[str] = set()
    private: set[str] = set()
    for name, field in _named_fields(holder):
        is_field_hidden = is_hidden(field, hidden_references)
        if is_field_hidden:
            hidden.update([name, *_aliases(field)])
        else:
            shown.update(_keys_for(name, field, node.get("config") or {}))
        if is_field_hidden or field.get("serialization_exclude"):
            private.update([name, field.get("serialization_alias", name)])
    hidden -= shown
    return Keys(frozenset(shown), frozenset(hidden), frozenset(private), _allows_extras(node), reads_its_own_input)


def keys_in(value: Any) -> Iterator[str]:
    """Yield every key at any depth of a JSON value. A string may hold JSON too, as for pydantic's `Json`."""
    if type(value) is dict:
        for key, member in value.items():
            yield key
            yield from keys_in(member)
    elif type(value) is list:
        for member in value:
            yield from keys_in(member)
    elif type(value) is str:
        with suppress(ValueError):
            yield from keys_in(json.loads(value, strict=False))


def is_hidden(node: CoreSchema, hidden_references: Container[str] = ()) -> bool:
    """Say whether a field, or a type, stays out of the JSON schema."""
    if node.get("init") is False:  # A dataclass sets such a field itself.
        return True
    try:
        _ShallowWriter(hidden_references).generate_inner(node)
    except PydanticOmit:
        return True
    except Exception:  # A type with no JSON schema can still be converted, and nothing has hidden it.
        return False
    return False


def hidden_references(root: CoreSchema) -> set[str]:
    """Return the names of the root's hidden definitions. A type alias that two fields use becomes a definition."""
    hidden: set[str] = set()
    for definition in root.get("definitions", ()):
        if is_hidden(definition, hidden):
            hidden.add(definition["ref"])
    return hidden


class _ShallowWriter(GenerateJsonSchema):
    """Writes one field's JSON schema, to see whether pydantic omits it. It does not enter the classes inside."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default", "skipped-discriminator"}

    def __init__(self, hidden_references: Container[str]) -> None:
        super().__init__()
        self._hidden_references = hidden_references

    def model_schema(self, schema: Any) -> dict[str, Any]:
        return {}

    dataclass_schema = typed_dict_schema = model_schema

    def definition_ref_schema(self, schema: Any) -> dict[str, Any]:
        if schema["schema_ref"] in self._hidden_references:
            raise PydanticOmit
        return super().definition_ref_schema(schema)


def _named_fields(holder: CoreSchema) -> Iterator[tuple[str, CoreSchema]]:
    if type(holder["fields"]) is dict:
        yield from holder["fields"].items()
    else:
        yield from ((field["name"], field) for field in holder["fields"])


def _aliases(field: CoreSchema) -> list[str]:
    """Return the keys that a field's alias reads. It is a key, a path like `["names", 0]`, or a list of paths."""
    alias = field.get("validation_alias")
    if not isinstance(alias, list):
        return [] if alias is None else [alias]
    paths = alias if isinstance(alias[0], list) else [alias]
    return [path[0] for path in paths]


def _keys_for(name: str, field: CoreSchema, config: dict[str, Any]) -> list[str]:
    aliases = _aliases(field) if config.get("validate_by_alias", True) else []
    if aliases and not config.get("validate_by_name"):
        return aliases
    return [name, *aliases]


def _allows_extras(node: CoreSchema) -> bool:
    """We ask the class and not its node, since a plain dataclass or `TypedDict` inherits its holder's setting there."""
    kind: Any = node.get("cls")
    if node["type"] == "model":
        return bool(node["cls"].model_config.get("extra") == "allow")
    bases = (kind, *getattr(kind, "__orig_bases__", ()))  # A `TypedDict` inherits no attributes.
    configs = [base.__pydantic_config__ for base in bases if hasattr(base, "__pydantic_config__")]
    if configs and configs[0].get("extra") == "allow":
        return True
    return "extras_schema" in node or getattr(kind, "__extra_items__", None) is Any
