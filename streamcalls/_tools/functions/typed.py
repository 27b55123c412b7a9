"""A function's parameters as a JSON Schema, and as a converter of arguments. Importing this imports pydantic.

We make a `TypedDict` with a member for each parameter, and pydantic does the rest.
"""

import json
import re
import sys
from collections.abc import Iterator
from functools import cached_property
from types import GenericAlias, UnionType
from typing import Annotated, Any, Literal, NotRequired, Union, cast, get_args, get_origin, get_type_hints, is_typeddict

import typing_extensions
from pydantic import ConfigDict, Field, PydanticUserError, TypeAdapter
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import PydanticOmit, SchemaError, to_jsonable_python

from ..schemas.subschemas import rewrite
from .conversion import Converter
from .digits import Digits
from .fields import CoreSchema, hidden_references, is_hidden, keys_in, keys_of
from .signatures import LEFT_OUT, REQUIRED, Parameter, Signature

_FLAGS = {"a": re.ASCII, "i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "x": re.VERBOSE}
_typed_dict: Any = typing_extensions.TypedDict  # Before Python 3.12, pydantic refuses the standard one.


class _SchemaWriter(GenerateJsonSchema):
    """pydantic's writer of schemas, changed to show the model every rule that the conversion holds it to."""

    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._hidden_references: set[str] = set()
        self._private_keys: set[str] = set()

    def generate(self, schema: Any, mode: Any = "validation") -> dict[str, Any]:
        self._hidden_references = hidden_references(schema)
        written: dict[str, Any] = rewrite(super().generate(schema, mode), self._without_private_default)
        return written

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False  # It would only repeat the name, in every request.

    def definitions_schema(self, schema: Any) -> dict[str, Any]:
        """pydantic raises for a hidden definition. We leave it out, and with it the fields that refer to it."""
        shown = [each for each in schema["definitions"] if each["ref"] not in self._hidden_references]
        return super().definitions_schema(schema | {"definitions": shown})

    def definition_ref_schema(self, schema: Any) -> dict[str, Any]:
        if schema["schema_ref"] in self._hidden_references:
            raise PydanticOmit
        return super().definition_ref_schema(schema)

    def model_schema(self, schema: Any) -> dict[str, Any]:
        return self._closed(super().model_schema(schema), schema)

    def dataclass_schema(self, schema: Any) -> dict[str, Any]:
        return self._closed(super().dataclass_schema(schema), schema)

    def typed_dict_schema(self, schema: Any) -> dict[str, Any]:
        return self._closed(super().typed_dict_schema(schema), schema)

    def dataclass_field_schema(self, schema: Any) -> dict[str, Any]:
        if schema.get("init") is False:
            raise PydanticOmit
        return super().dataclass_field_schema(schema)

    def dict_schema(self, schema: Any) -> dict[str, Any]:
        """pydantic puts the keys' pattern under `patternProperties`, which refuses no key."""
        written = super().dict_schema(schema)
        for pattern, values in written.pop("patternProperties", {}).items():
            written["propertyNames"] = written.get("propertyNames", {}) | {"pattern": pattern}
            written["additionalProperties"] = values
        return written

    def str_schema(self, schema: Any) -> dict[str, Any]:
        """pydantic leaves out a compiled pattern's flags, which change what it matches."""
        written = super().str_schema(schema)
        flags = getattr(schema.get("pattern"), "flags", 0)
        letters = "".join(letter for letter, flag in _FLAGS.items() if flags & flag)
        if letters:
            written["pattern"] = f"(?{letters}){written['pattern']}"
        return written

    def _closed(self, written: dict[str, Any], node: CoreSchema) -> dict[str, Any]:
        """Forbid the keys that a class does not have, and take note of its private ones.

        A class that allows extras is closed too if it hides a field, since to forbid just that key would show its name.
        """
        keys = keys_of(node, self._hidden_references)
        if keys is None:
            return written
        self._private_keys |= keys.private
        is_open = keys.allows_extras and not keys.hidden
        if is_open or "properties" not in written:
            return written
        return written | {"additionalProperties": False}

    def _without_private_default(self, written: dict[str, Any]) -> dict[str, Any]:
        """A default such as `Options(token=...)` is written with its hidden fields, which the model must not see."""
        if not self._private_keys.isdisjoint(keys_in(written.get("default"))):
            del written["default"]
        return written


class TypedParameters:
    """A function's parameters as one object. Raises `ValueError` for an annotation that cannot be resolved."""

    def __init__(self, signature: Signature, descriptions: dict[str, str]) -> None:
        self._members = {}
        twins: dict[type, type] = {}
        for parameter in signature.parameters:
            try:
                annotation = _for_pydantic(signature.annotation(parameter), twins)
            except Exception as error:  # An annotation in quotes is any expression.
                raise ValueError(f"the annotation of {parameter.name!r} cannot be resolved: {error}") from error
            self._members[parameter.name] = _member_for(parameter, annotation, descriptions.get(parameter.name))
        self._takes_any_key = signature.takes_any_key

    @cached_property
    def schema(self) -> dict[str, Any]:
        """This schema is closed to other keys. Reading it raises `ValueError` if some parameter has no schema."""
        try:
            return _schema_of(self._members)
        except (PydanticUserError, SchemaError):
            for name, member in self._members.items():  # pydantic does not say which parameter is at fault.
                _require_schema(name, member)
            raise

    def convert(self, arguments: dict[str, Any], digits: Digits) -> dict[str, Any]:
        """Return the arguments as the annotations say. Raises `ToolError` for one that does not convert."""
        converted: dict[str, Any] = self._converter.convert(arguments, digits)
        return converted

    @cached_property
    def _converter(self) -> Converter:
        return Converter(_adapter_for(self._members, self._takes_any_key))


def _require_schema(name: str, member: Any) -> None:
    try:
        _schema_of({name: member})
    except PydanticUserError as error:
        cause = error.message.split(". ")[0].splitlines()[0]
        advice = "change its type, or bind it with functools.partial"
        raise ValueError(f"the parameter {name!r} has no JSON schema ({cause}): {advice}") from error
    except SchemaError as error:  # The usual cause is a pattern that looks ahead and is not from `re.compile`.
        raise ValueError(f"pydantic refuses the parameter {name!r}: {error}") from error


def schema_of_class(kind: Any) -> dict[str, Any]:
    """Return the schema of a model or of any other type, closed as it would be for a parameter."""
    return TypeAdapter(_for_pydantic(kind, {})).json_schema(schema_generator=_SchemaWriter)


def converter_to(annotation: Any) -> Converter | None:
    """Return a converter to one type, or None if pydantic does not know the type."""
    try:
        adapter: TypeAdapter[Any] = TypeAdapter(_for_pydantic(annotation, {}))
        adapter.rebuild(raise_errors=False)  # A model with `defer_build` has no schema before this.
    except (PydanticUserError, NameError):
        return None
    return Converter(adapter) if adapter.pydantic_complete else None


def is_hidden_type(annotation: Any) -> bool:
    """Say whether a parameter of this type would stay out of its function's schema."""
    try:
        root = cast(CoreSchema, lenient_list_adapter(annotation).core_schema)
        return is_hidden(root.get("schema", root), hidden_references(root))
    except (PydanticUserError, NameError):  # We cannot tell, so the model may set it only if the definition names it.
        return True


def lenient_list_adapter(annotation: Any) -> TypeAdapter[Any]:
    """Return an adapter for a list of a type that may hold any class. pydantic takes no config for a bare dataclass."""
    as_list: Any = GenericAlias(list, _for_pydantic(annotation, {}))
    return TypeAdapter(as_list, config=ConfigDict(arbitrary_types_allowed=True))


def _for_pydantic(annotation: Any, twins: dict[type, type]) -> Any:
    """Before Python 3.12, pydantic refuses a standard `TypedDict`. Replace each by a twin from `typing_extensions`."""
    if sys.version_info >= (3, 12):
        return annotation
    if is_typeddict(annotation):
        return _twin_of(annotation, twins)
    origin = get_origin(annotation)
    if origin in (None, Literal):
        return annotation
    given_members = getattr(annotation, "__args__", ())
    members = tuple(_for_pydantic(member, twins) for member in given_members)
    if is_typeddict(origin):  # It is a generic one.
        return GenericAlias(_twin_of(origin, twins), members)
    if members == given_members:
        return annotation
    if isinstance(annotation, UnionType):
        return Union[members]  # noqa: UP007
    return origin[members] if isinstance(annotation, GenericAlias) else annotation.copy_with(members)


def _twin_of(typed_dict: Any, twins: dict[type, type]) -> Any:
    if typed_dict not in twins:
        twin = twins[typed_dict] = _typed_dict(typed_dict.__name__, {})  # We note it first, since it can hold itself.
        for name, value in vars(typed_dict).items():
            if name not in ("__dict__", "__weakref__"):
                setattr(twin, name, value)
        hints = get_type_hints(typed_dict, localns={typed_dict.__name__: typed_dict}, include_extras=True)
        twin.__annotations__ = {key: _for_pydantic(hint, twins) for key, hint in hints.items()}
    return twins[typed_dict]


def _member_for(parameter: Parameter, annotation: Any, description: str | None) -> Any:
    """Return the annotation of a parameter's member in the `TypedDict`."""
    kind, *notes = get_args(annotation) if get_origin(annotation) is Annotated else (annotation,)
    field = Field(description=_description_in(notes) or description)
    default = parameter.default
    if default is REQUIRED:
        return Annotated[kind, field, *notes]
    if isinstance(default, FieldInfo):
        return Annotated[kind, field, *notes, default]
    # A plain default goes only into the schema. Python applies it when we leave the argument out.
    shown = Field(json_schema_extra=_shown_default(default) or None)
    return NotRequired[Annotated[kind, field, shown, *notes]]


def _description_in(notes: list[Any]) -> str | None:
    """Return the first plain string or `Doc` among the notes of an `Annotated`."""
    texts = (getattr(note, "documentation", note) for note in notes)
    return next((text for text in texts if isinstance(text, str)), None)


def _shown_default(default: Any) -> dict[str, Any]:
    if default is None or default is LEFT_OUT:
        return {}
    if isinstance(default, Iterator):  # pydantic would read a file to its end.
        return {}
    try:
        return {"default": json.loads(json.dumps(to_jsonable_python(default), allow_nan=False))}
    except ValueError:  # It is a sentinel or infinity, which JSON cannot write.
        return {}


def _adapter_for(members: dict[str, Any], takes_any_key: bool = False) -> TypeAdapter[Any]:
    """We give it no pydantic config, which the plain dataclasses and `TypedDict`s inside would inherit."""
    others = {"extra_items": Any} if takes_any_key else {}
    return TypeAdapter(_typed_dict("Arguments", members, **others))


def _schema_of(members: dict[str, Any]) -> dict[str, Any]:
    schema = _adapter_for(members).json_schema(schema_generator=_SchemaWriter)
    del schema["title"]
    return schema
