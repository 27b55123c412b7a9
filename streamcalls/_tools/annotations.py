"""A signature's annotations as a JSON Schema, and JSON values as what they say. Importing this imports pydantic."""

import json
import re
import sys
from collections.abc import Callable, Iterator
from enum import Enum
from functools import cached_property
from inspect import Parameter
from types import GenericAlias, UnionType
from typing import Annotated, Any, Literal, NotRequired, Union, get_args, get_origin, get_type_hints, is_typeddict

import msgspec
import typing_extensions
from pydantic import BeforeValidator, ConfigDict, Field, PydanticUserError, TypeAdapter, ValidationError, with_config
from pydantic.fields import FieldInfo
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import SchemaError, to_jsonable_python

from .._errors import ToolError
from .._json.splitting import same
from .._strings import dotted, printable, shorten
from .signatures import Signature

_FLAGS = {"i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "x": re.VERBOSE}
_typed_dict: Any = typing_extensions.TypedDict  # Before Python 3.12, pydantic refuses the standard one.


class _Schemas(GenerateJsonSchema):
    ignored_warning_kinds = {"skipped-choice", "non-serializable-default"}

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False  # It would only repeat the name, in every request.

    def model_fields_schema(self, schema: Any) -> dict[str, Any]:
        """A model with a field that `SkipJsonSchema` hides is closed, since pydantic would still accept that field."""
        written = super().model_fields_schema(schema)
        hides_a_field = len(written["properties"]) < len(schema["fields"])
        return written | {"additionalProperties": False} if hides_a_field else written

    def str_schema(self, schema: Any) -> dict[str, Any]:
        """pydantic leaves out a compiled pattern's flags, without which it would refuse good values."""
        written = super().str_schema(schema)
        flags = getattr(schema.get("pattern"), "flags", 0)
        if letters := "".join(letter for letter, flag in _FLAGS.items() if flags & flag):
            written["pattern"] = f"(?{letters}){written['pattern']}"
        return written


class Arguments:
    """A function's parameters as one object."""

    def __init__(self, signature: Signature, descriptions: dict[str, str]) -> None:
        self._members = {}
        twins: dict[type, type] = {}
        for parameter in signature.parameters:
            try:
                annotation = _for_pydantic(signature.annotation(parameter), twins)
            except Exception as error:  # An annotation in quotes is any expression.
                raise ValueError(f"the annotation of {parameter.name!r} cannot be resolved: {error}") from error
            self._members[parameter.name] = _member(parameter, annotation, descriptions.get(parameter.name))
        self._takes_any_key = signature.takes_any_key

    @cached_property
    def schema(self) -> dict[str, Any]:
        """Closed to other keys. A `ValueError` names a parameter that has no schema."""
        try:
            return _schema(self._members)
        except (PydanticUserError, SchemaError):
            for name, member in self._members.items():
                try:
                    _schema({name: member})
                except PydanticUserError as error:
                    cause = error.message.split(". ")[0].splitlines()[0]
                    advice = "change its type, or bind it with functools.partial"
                    raise ValueError(f"the parameter {name!r} has no JSON schema ({cause}): {advice}") from error
                except SchemaError as error:  # Usually a pattern that looks ahead, which `re.compile` lets through.
                    raise ValueError(f"pydantic refuses the parameter {name!r}: {error}") from error
            raise

    def convert(self, arguments: dict[str, Any]) -> dict[str, Any]:
        converted: dict[str, Any] = _validated(self._adapter, arguments)
        return converted

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        return _adapter(self._members, self._takes_any_key)


def converter_to(annotation: Any, name: str) -> Callable[[Any], Any] | None:
    """What converts one argument; None for a type that pydantic does not know."""
    try:
        adapter: TypeAdapter[Any] = TypeAdapter(_for_pydantic(annotation, {}))
    except (PydanticUserError, NameError):
        return None
    return (lambda value: _validated(adapter, value, name)) if adapter.pydantic_complete else None


def _for_pydantic(annotation: Any, twins: dict[type, type]) -> Any:
    """The annotation, with what pydantic cannot read from JSON made again: a standard `TypedDict`, an enum's member."""
    if is_typeddict(annotation) and sys.version_info < (3, 12):
        if annotation not in twins:
            twin = twins[annotation] = _typed_dict(annotation.__name__, {})  # Known first, since it can hold itself.
            for name, value in vars(annotation).items():
                if name not in ("__dict__", "__weakref__"):
                    setattr(twin, name, value)
            hints = get_type_hints(annotation, localns={annotation.__name__: annotation}, include_extras=True)
            twin.__annotations__ = {key: _for_pydantic(hint, twins) for key, hint in hints.items()}
        return twins[annotation]
    if (origin := get_origin(annotation)) is None:
        return annotation
    if origin is Literal:
        return _with_members_by_value(annotation)
    members = tuple(_for_pydantic(member, twins) for member in getattr(annotation, "__args__", ()))
    if is_typeddict(origin) and sys.version_info < (3, 12):  # A generic one.
        return GenericAlias(_for_pydantic(origin, twins), members)
    if members == getattr(annotation, "__args__", ()):
        return annotation
    if isinstance(annotation, UnionType):
        return Union[members]  # noqa: UP007
    return origin[members] if isinstance(annotation, GenericAlias) else annotation.copy_with(members)


def _with_members_by_value(literal: Any) -> Any:
    """pydantic writes an enum's member in a `Literal` as its value, and then refuses that value."""
    members = [member for member in get_args(literal) if isinstance(member, Enum)]

    def member_of(value: Any) -> Any:
        return next((member for member in members if same(member.value, value)), value)

    return Annotated[literal, BeforeValidator(member_of)] if members else literal


def _member(parameter: Parameter, annotation: Any, description: str | None) -> Any:
    """A `TypedDict`'s member. A plain default is only shown: leaving the argument out has Python apply it."""
    kind, *notes = get_args(annotation) if get_origin(annotation) is Annotated else (annotation,)
    description = next((note for note in notes if isinstance(note, str)), description)
    default, shown = parameter.default, {}
    if isinstance(default, FieldInfo):
        notes.append(default)
    elif default is not Parameter.empty:
        shown = _shown_default(default)
    member: Any = Annotated[kind, Field(description=description, json_schema_extra=shown or None), *notes]
    return member if default is Parameter.empty or isinstance(default, FieldInfo) else NotRequired[member]


def _shown_default(default: Any) -> dict[str, Any]:
    if default is None or isinstance(default, Iterator):  # pydantic would read a file to its end.
        return {}
    try:
        return {"default": json.loads(json.dumps(to_jsonable_python(default), allow_nan=False))}
    except ValueError:  # A sentinel, or infinity.
        return {}


def _adapter(members: dict[str, Any], is_open: bool = False) -> TypeAdapter[Any]:
    config = ConfigDict(extra="allow" if is_open else "forbid")
    return TypeAdapter(with_config(config)(_typed_dict("Arguments", members)))


def _schema(members: dict[str, Any]) -> dict[str, Any]:
    schema = _adapter(members).json_schema(schema_generator=_Schemas)
    del schema["title"]
    return schema


def _validated(adapter: TypeAdapter[Any], value: Any, *path: str) -> Any:
    try:
        return adapter.validate_json(msgspec.json.encode(value))
    except ValidationError as error:
        errors = error.errors(include_url=False, include_context=False, include_input=False)[:3]
        problems = "; ".join(shorten(f"{dotted((*path, *one['loc']))}: {one['msg']}", 300) for one in errors)
        raise ToolError(printable(f"The arguments do not fit the tool, so it was not run: {problems}.")) from error
