"""A function's parameters under a hand-written definition, where we convert only what JSON cannot be.

A function that takes only JSON's own types never imports pydantic.
"""

from collections import abc
from collections.abc import Callable, Iterator
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from .digits import Digits
from .signatures import Parameter, Signature

Convert = Callable[[Any, Digits], Any]

_JSON_TYPES = (Any, object, str, int, float, bool, None, NoneType)
_JSON_CONTAINERS = (
    *(Union, UnionType, list, dict, abc.Sequence, abc.MutableSequence),
    *(abc.Mapping, abc.MutableMapping, abc.Collection, abc.Iterable),
)


def converter_for(signature: Signature, parameter: Parameter) -> Convert | None:
    """None if the value goes to the function as it is."""
    annotation = _annotation_of(signature, parameter)
    is_json = _is_json(annotation)
    if is_json and not any(map(_is_typed_dict, _leaves(annotation))):
        return None
    from .annotations import converter_to  # This imports pydantic.

    converter = converter_to(annotation)
    if converter is None:
        return None
    unconverted = _json_branches(annotation)

    def convert(value: Any, digits: Digits) -> Any:
        if is_json or type(value) in unconverted:
            converter.check_keys(value, digits, (parameter.name,))
            return value
        return converter.convert(value, digits, (parameter.name,))

    return convert


def is_hidden_parameter(signature: Signature, parameter: Parameter) -> bool:
    annotation = _annotation_of(signature, parameter)
    notes = get_args(annotation)[1:] if get_origin(annotation) is Annotated else ()
    if not any(hasattr(note, "__get_pydantic_json_schema__") for note in notes):
        return False
    from .annotations import hides  # This imports pydantic.

    return hides(notes)


def _annotation_of(signature: Signature, parameter: Parameter) -> Any:
    try:
        return signature.annotation(parameter)
    except Exception:  # An annotation in quotes is any expression, and the definition does not need this one.
        return Any


def _json_branches(annotation: Any) -> list[Any]:
    """In `str | Path`, a string is already what the function asks for."""
    if get_origin(annotation) not in (Union, UnionType):
        return []
    return [get_origin(member) or member for member in get_args(annotation) if _is_json(member)]


def _is_json(annotation: Any) -> bool:
    """Whether a decoded JSON value can already be of this type."""
    return all(
        leaf in _JSON_TYPES or _is_typed_dict(leaf) or isinstance(leaf, (TypeVar, str)) for leaf in _leaves(annotation)
    )


def _is_typed_dict(annotation: Any) -> bool:
    return hasattr(annotation, "__required_keys__")


def _leaves(annotation: Any, aliases: tuple[Any, ...] = ()) -> Iterator[Any]:
    """The types that are left once JSON's containers, and all other names for a type, are taken away."""
    origin, members = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        yield from _leaves(members[0], aliases)
    elif origin is Literal:
        yield from map(type, members)
    elif hasattr(annotation, "__supertype__"):  # It is a `NewType`.
        yield from _leaves(annotation.__supertype__, aliases)
    elif type(annotation).__name__ == "TypeAliasType":
        if annotation not in aliases:  # An alias that `type` makes can hold itself.
            yield from _leaves(annotation.__value__, (*aliases, annotation))
    elif (origin or annotation) in _JSON_CONTAINERS:
        for member in members:
            yield from _leaves(member, aliases)
    else:
        yield annotation
