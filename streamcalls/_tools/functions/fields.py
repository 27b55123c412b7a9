"""Which keys a model, a dataclass or a `TypedDict` takes, read from its node in a pydantic core schema."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import PydanticOmit

CoreSchema = dict[str, Any]

CLASS_NODES = ("model", "dataclass", "typed-dict")
_FIELD_HOLDERS = ("model-fields", "dataclass-args", "typed-dict")


class Keys(NamedTuple):
    shown: frozenset[str]
    hidden: frozenset[str]  # The names and aliases of the fields that the model is not shown.
    allows_extras: bool
    reads_its_own_input: bool  # A validator of the user's gets the object first, and may rename its keys.

    def first_refused(self, given: dict[str, Any]) -> str | None:
        """The first key that would set a hidden field, or that pydantic would drop in silence."""
        takes_others = self.allows_extras or self.reads_its_own_input
        for key in given:
            if key in self.hidden or not (takes_others or key in self.shown):
                return key
        return None


def keys_of(node: CoreSchema) -> Keys | None:
    """None for a class that has no fields, such as a `RootModel`."""
    if node.get("root_model"):
        return None
    holder, reads_its_own_input = node, False
    while holder["type"] not in _FIELD_HOLDERS:
        if "schema" not in holder:
            return None
        reads_its_own_input |= holder["type"] in ("function-before", "function-wrap")
        holder = holder["schema"]
    config = node.get("config") or {}
    shown: set[str] = set()
    hidden: set[str] = set()
    for name, field in _named_fields(holder):
        if is_hidden(field):
            hidden.update([name, *_aliases(field)])
        else:
            shown.update(_keys_for(name, field, config))
    return Keys(frozenset(shown), frozenset(hidden - shown), _allows_extras(node), reads_its_own_input)


def is_hidden(field: CoreSchema) -> bool:
    """Whether a field, or a type, stays out of the JSON schema, as `SkipJsonSchema` makes it."""
    if field.get("init") is False:  # A dataclass sets such a field itself.
        return True
    try:
        _Shallow().generate_inner(field)
    except PydanticOmit:
        return True
    except Exception:  # A type with no JSON schema can still be converted, and nothing has hidden it.
        return False
    return False


class _Shallow(GenerateJsonSchema):
    """Writes a field's own schema, and does not enter the classes that it holds."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default", "skipped-discriminator"}

    def model_schema(self, schema: Any) -> dict[str, Any]:
        return {}

    dataclass_schema = typed_dict_schema = model_schema


def _named_fields(holder: CoreSchema) -> Iterator[tuple[str, CoreSchema]]:
    if type(holder["fields"]) is dict:
        yield from holder["fields"].items()
    else:
        yield from ((field["name"], field) for field in holder["fields"])


def _aliases(field: CoreSchema) -> list[str]:
    """An alias is a key, a path such as `["names", 0]`, or a list of paths."""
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
