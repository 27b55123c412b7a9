"""Python functions as tools: their definitions, and their arguments as the annotations say."""

from __future__ import annotations

import inspect
import re
from collections import abc
from collections.abc import Callable, Container
from functools import cached_property, partial
from inspect import Parameter
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypeVar, Union, get_args, get_origin
from weakref import WeakKeyDictionary

from .._errors import ToolError
from .._strings import quoted
from .definitions import FROM_FUNCTION
from .signatures import Function, Signature, docstring_of, name_of, signature_of

if TYPE_CHECKING:
    from .annotations import Arguments

_TITLE = "(?:Args|Arguments|Parameters|Params|Other Parameters|Returns|Yields|Raises)"
_FIELD = "(?:param|parameter|arg|argument|key|keyword|type|returns?|rtype|yields?|ytype|raises?)"
_INDENTED = r"(?: .*\n?|\n)*"
# What a description leaves out, by the docstring's style. The parser's own description would also drop a warning.
_SECTIONS = {
    "GOOGLE": rf"(?m)^{_TITLE}: *\n{_INDENTED}",
    "NUMPYDOC": rf"(?m)^{_TITLE} *\n-+ *\n(?:(?!.+\n---).+\n?|\n)*",
    **dict.fromkeys(("REST", "EPYDOC"), rf"(?m)^[:@]{_FIELD}\b.*\n?{_INDENTED}"),
}
_JSON_TYPES = (Any, object, str, int, float, bool, None, NoneType)
_JSON_CONTAINERS = (
    *(Union, UnionType, list, dict, abc.Sequence, abc.MutableSequence),
    *(abc.Mapping, abc.MutableMapping, abc.Collection, abc.Iterable),
)


class _Reading:
    """What is worked out from one signature and docstring, which takes milliseconds. It holds no function."""

    def __init__(self, docstring: str) -> None:
        self._docstring = docstring
        self._arguments: Arguments | None = None
        self._converters: dict[str, Callable[[Any], Any]] | None = None

    @cached_property
    def descriptions(self) -> tuple[str, dict[str, str]]:
        """The tool's, and each parameter's."""
        import docstring_parser

        parsed = docstring_parser.parse(self._docstring)
        by_name = {parameter.arg_name: parameter.description or "" for parameter in parsed.params}
        description = re.sub(_SECTIONS[parsed.style.name], "", self._docstring) if parsed.style else self._docstring
        return description.strip(), {name: text for name, text in by_name.items() if text}

    def arguments(self, signature: Signature) -> Arguments:
        if self._arguments is None:
            from .annotations import Arguments

            self._arguments = Arguments(signature, self.descriptions[1])
        return self._arguments

    def converters(self, signature: Signature) -> dict[str, Callable[[Any], Any]]:
        """For the parameters whose type JSON cannot be."""
        if self._converters is None:
            pairs = ((parameter.name, _converter(signature, parameter)) for parameter in signature.parameters)
            self._converters = {name: converter for name, converter in pairs if converter}
        return self._converters


# By the function under the partials and methods, which programs make anew for each request.
_readings: WeakKeyDictionary[Any, dict[tuple[str, ...], _Reading]] = WeakKeyDictionary()


class Binding:
    """A function, ready to be described and to be given a call's arguments."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self._signature = signature = signature_of(function)
        docstring = docstring_of(function)
        known = _readings.setdefault(signature.core, {}) if inspect.isfunction(signature.core) else {}
        key = (docstring, *(parameter.name for parameter in signature.parameters))
        self._reading = known.setdefault(key, _Reading(docstring))

    def definition(self) -> dict[str, Any]:
        """The name, description and parameters. What has none, or no schema, is a `ValueError`."""
        name = name_of(self.function)
        if name is None or name == "<lambda>":
            raise ValueError(f"{self.function!r} has no name to give its tool: write it with def, or set its __name__")
        if self._signature.flaw:
            raise ValueError(f"the tool {name!r} has no signature to read: {self._signature.flaw}")
        try:
            schema = self._reading.arguments(self._signature).schema
        except ValueError as error:
            raise ValueError(f"in the tool {name!r}, {error}") from error
        return {"name": name, "description": self._reading.descriptions[0], "parameters": schema, FROM_FUNCTION: True}

    def with_typed_arguments(self, arguments: dict[str, Any]) -> Callable[[], Any]:
        """For a tool whose definition was made from a function. Raises `ToolError` for what does not convert."""
        self._refuse_bound(arguments, declared=())
        return self._applied(self._reading.arguments(self._signature).convert(arguments))

    def with_declared_arguments(self, arguments: dict[str, Any], declared: Container[str]) -> Callable[[], Any]:
        """For a hand-written definition, which stays the authority, and names the properties in `declared`."""
        self._refuse_bound(arguments, declared)
        for name, convert in self._reading.converters(self._signature).items():
            if arguments.get(name) is not None:
                arguments[name] = convert(arguments[name])
        for parameter in self._signature.parameters:  # Left to Python, the function would get `Field(...)` itself.
            field = parameter.default
            if type(field).__name__ == "FieldInfo" and parameter.name not in arguments and not field.is_required():
                arguments[parameter.name] = field.get_default(call_default_factory=True)
        return self._applied(arguments)

    def _refuse_bound(self, arguments: dict[str, Any], declared: Container[str]) -> None:
        for key in self._signature.bound:
            if key in arguments and key not in declared:
                raise ToolError(f"The tool has no argument {quoted(key)}, so it was not run.")

    def _applied(self, arguments: dict[str, Any]) -> Callable[[], Any]:
        positional = []
        for parameter in self._signature.parameters:
            value = arguments.get(parameter.name, parameter.default)
            if parameter.kind is not Parameter.POSITIONAL_ONLY or value is Parameter.empty:
                break
            positional.append(value)
            arguments.pop(parameter.name, None)
        return partial(self.function, *positional, **arguments)


def _converter(signature: Signature, parameter: Parameter) -> Callable[[Any], Any] | None:
    try:
        annotation = signature.annotation(parameter)
    except Exception:  # An annotation in quotes is any expression, and this one was never needed.
        return None
    if _is_json(annotation):
        return None
    from .annotations import converter_to

    convert = converter_to(annotation, parameter.name)
    if convert is None or get_origin(annotation) not in (Union, UnionType):
        return convert
    as_they_are = [get_origin(member) or member for member in get_args(annotation) if _is_json(member)]
    return lambda value: value if type(value) in as_they_are else convert(value)  # As for `str | Path`.


def _is_json(annotation: Any, within: tuple[Any, ...] = ()) -> bool:
    """Whether a decoded JSON value can already be of this type."""
    origin, members = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _is_json(members[0], within)
    if origin is Literal:
        return all(type(member) in _JSON_TYPES for member in members)
    if hasattr(annotation, "__supertype__"):  # A `NewType`.
        return _is_json(annotation.__supertype__)
    if type(annotation).__name__ == "TypeAliasType":  # Made by `type`, and it can hold itself.
        return annotation in within or _is_json(annotation.__value__, (*within, annotation))
    if (origin or annotation) in _JSON_CONTAINERS:
        return all(_is_json(member, within) for member in members)
    is_typed_dict = hasattr(annotation, "__required_keys__")
    return annotation in _JSON_TYPES or is_typed_dict or isinstance(annotation, (TypeVar, str))
