"""A function's parameters under a hand-written definition.

That definition stays the authority on what is valid, so we convert only the types that JSON does not have, such as a
`Path` or a model. A function that takes only JSON's own types never imports pydantic.
"""

from collections import abc
from collections.abc import Callable, Iterator
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from ..._core.errors import ToolError
from ..._core.strings import quoted
from .digits import Digits
from .signatures import Parameter, Signature, is_alias, parts_of

_Convert = Callable[[Any, Digits], Any]

_JSON_TYPES = (Any, object, str, int, float, bool, None, NoneType)
_JSON_CONTAINERS = (
    *(Union, UnionType, list, dict, abc.Sequence, abc.MutableSequence),
    *(abc.Mapping, abc.MutableMapping, abc.Collection, abc.Iterable),
)


class HandwrittenParameters:
    """Knows which of a function's parameters are hidden from the model, and converts those that need it."""

    def __init__(self, signature: Signature) -> None:
        annotations = {parameter.name: _annotation_of(signature, parameter) for parameter in signature.parameters}
        self.hidden = frozenset(
            parameter.name for parameter in signature.parameters if _is_hidden(parameter, annotations[parameter.name])
        )
        converters = {name: _converter_for(name, annotation) for name, annotation in annotations.items()}
        self._converters = {name: convert for name, convert in converters.items() if convert}
        self._with_field_defaults = [
            parameter for parameter in signature.parameters if type(parameter.default).__name__ == "FieldInfo"
        ]

    def convert(self, arguments: dict[str, Any], digits: Digits) -> dict[str, Any]:
        """Convert the arguments in place, and return them. Raises `ToolError` for one that does not convert."""
        for name, convert in self._converters.items():
            if arguments.get(name) is not None:
                arguments[name] = convert(arguments[name], digits)
        for parameter in self._with_field_defaults:  # If we left these to Python, it would pass `Field(...)` itself.
            if parameter.name in arguments:
                continue
            if parameter.default.is_required():
                raise ToolError(f"The argument {quoted(parameter.name)} is missing, so the tool was not run.")
            arguments[parameter.name] = parameter.default.get_default(call_default_factory=True)
        return arguments


def _annotation_of(signature: Signature, parameter: Parameter) -> Any:
    try:
        return signature.annotation(parameter)
    except Exception:  # An annotation in quotes can raise anything. The schema is hand-written, so we need no type.
        return Any


def _is_hidden(parameter: Parameter, annotation: Any) -> bool:
    if annotation is Any:  # It may be one that we could not resolve, so we go by its text.
        return "SkipJsonSchema" in repr(parameter.annotation)
    notes = (part for part in parts_of(annotation) if not isinstance(part, type))
    if not any(hasattr(note, "__get_pydantic_json_schema__") for note in notes):
        return False
    from .typed import is_hidden_type  # This imports pydantic.

    return is_hidden_type(annotation)


def _converter_for(name: str, annotation: Any) -> _Convert | None:
    """Return the conversion of one parameter, or None if its value goes to the function as it is."""
    is_json = _is_json(annotation)
    if is_json and not any(map(_is_typed_dict, _leaves(annotation))):
        return None
    from .typed import converter_to  # This imports pydantic.

    converter = converter_to(annotation)
    if converter is None:
        return None
    json_types = _json_types_in_union(annotation)

    def convert(value: Any, digits: Digits) -> Any:
        if is_json or type(value) in json_types:  # A `TypedDict` needs no converting, but may hide a key.
            converter.check_keys(value, digits, (name,))
            return value
        return converter.convert(value, digits, (name,))

    return convert


def _json_types_in_union(annotation: Any) -> list[Any]:
    """In `str | Path`, a string is already what the function asks for."""
    if get_origin(annotation) not in (Union, UnionType):
        return []
    return [get_origin(member) or member for member in get_args(annotation) if _is_json(member)]


def _is_json(annotation: Any) -> bool:
    """Say whether a decoded JSON value can already be of this type."""
    return all(
        leaf in _JSON_TYPES or _is_typed_dict(leaf) or isinstance(leaf, (TypeVar, str)) for leaf in _leaves(annotation)
    )


def _is_typed_dict(annotation: Any) -> bool:
    return hasattr(annotation, "__required_keys__")


def _leaves(annotation: Any, aliases: tuple[Any, ...] = ()) -> Iterator[Any]:
    """Yield the types that are left once JSON's containers, and all other names for a type, are taken away."""
    origin, members = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        yield from _leaves(members[0], aliases)
    elif origin is Literal:
        yield from map(type, members)
    elif hasattr(annotation, "__supertype__"):  # It is a `NewType`.
        yield from _leaves(annotation.__supertype__, aliases)
    elif is_alias(annotation):
        if annotation not in aliases:  # An alias that `type` makes can hold itself.
            yield from _leaves(annotation.__value__, (*aliases, annotation))
    elif (origin or annotation) in _JSON_CONTAINERS:
        for member in members:
            yield from _leaves(member, aliases)
    else:
        yield annotation
