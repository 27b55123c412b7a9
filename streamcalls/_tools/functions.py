"""Python functions as tools: their definitions, and their arguments as the annotations say."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Container
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from .._core.errors import ToolError
from .._core.strings import quoted
from .declared import Convert, converter_for, is_hidden_parameter
from .definitions import FROM_FUNCTION
from .digits import Digits
from .docstrings import Descriptions, read_docstring
from .signatures import REQUIRED, Function, Parameter, Signature, docstring_of, name_of, signature_of

if TYPE_CHECKING:
    from .annotations import Arguments

_MOST_ANALYSES = 64  # A program may give one function a new docstring or signature with every request.


class _Analysis:
    """What we work out from one signature and docstring, which takes milliseconds. It holds no function."""

    def __init__(self, signature: Signature, docstring: str) -> None:
        self._parameters = signature.parameters
        self._takes_any_key = signature.takes_any_key
        self._docstring = docstring
        self._arguments: Arguments | None = None
        self._converters: dict[str, Convert] | None = None
        self._hidden: frozenset[str] | None = None

    def is_of(self, signature: Signature) -> bool:
        """Functions that share their code can still differ, as when each is given its own `__signature__`."""
        is_alike = all(map(Parameter.is_like, self._parameters, signature.parameters))
        return is_alike and self._takes_any_key == signature.takes_any_key

    @cached_property
    def descriptions(self) -> Descriptions:
        return read_docstring(self._docstring)

    def arguments(self, signature: Signature) -> Arguments:
        if self._arguments is None:
            from .annotations import Arguments  # This imports pydantic.

            self._arguments = Arguments(signature, self.descriptions.parameters)
        return self._arguments

    def converters(self, signature: Signature) -> dict[str, Convert]:
        """Under a hand-written definition, for the parameters that need one."""
        if self._converters is None:
            pairs = ((parameter.name, converter_for(signature, parameter)) for parameter in signature.parameters)
            self._converters = {name: converter for name, converter in pairs if converter}
        return self._converters

    def hidden(self, signature: Signature) -> frozenset[str]:
        """The parameters that stand under `SkipJsonSchema`."""
        if self._hidden is None:
            self._hidden = frozenset(one.name for one in signature.parameters if is_hidden_parameter(signature, one))
        return self._hidden


# The key is the function under the partials and methods, since programs make those anew for each request.
_analyses: WeakKeyDictionary[Any, dict[tuple[str, ...], _Analysis]] = WeakKeyDictionary()


def _analysis_of(signature: Signature, docstring: str) -> _Analysis:
    known = _analyses.setdefault(signature.core, {}) if inspect.isfunction(signature.core) else {}
    key = (docstring, *(parameter.name for parameter in signature.parameters))
    analysis = known.get(key)
    if analysis is None or not analysis.is_of(signature):
        if len(known) >= _MOST_ANALYSES:
            known.clear()
        analysis = known[key] = _Analysis(signature, docstring)
    return analysis


class Binding:
    """A function, ready to be described and to be given a call's arguments."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self._signature = signature_of(function)
        self._analysis = _analysis_of(self._signature, docstring_of(function))

    def definition(self) -> dict[str, Any]:
        """The name, description and parameters. A function with no name or no schema is a `ValueError`."""
        name = name_of(self.function)
        if name is None or name == "<lambda>":
            raise ValueError(f"{self.function!r} has no name to give its tool: write it with def, or set its __name__")
        if self._signature.flaw:
            raise ValueError(f"the tool {name!r} has no signature to read: {self._signature.flaw}")
        try:
            schema = self._analysis.arguments(self._signature).schema
        except ValueError as error:
            raise ValueError(f"in the tool {name!r}, {error}") from error
        description = self._analysis.descriptions.tool
        return {"name": name, "description": description, "parameters": schema, FROM_FUNCTION: True}

    def with_typed_arguments(self, arguments: dict[str, Any], digits: Digits) -> Callable[[], Any]:
        """For a tool whose definition was made from a function. Raises `ToolError` for what does not convert."""
        _refuse(self._signature.bound, arguments, declared=())
        return self._applied(self._analysis.arguments(self._signature).convert(arguments, digits))

    def with_declared_arguments(
        self, arguments: dict[str, Any], digits: Digits, declared: Container[str]
    ) -> Callable[[], Any]:
        """For a hand-written definition, which stays the authority, and names the properties in `declared`."""
        _refuse(self._signature.bound | self._analysis.hidden(self._signature), arguments, declared)
        for name, convert in self._analysis.converters(self._signature).items():
            if arguments.get(name) is not None:
                arguments[name] = convert(arguments[name], digits)
        for parameter in self._signature.parameters:  # Left to Python, the function would get `Field(...)` itself.
            field = parameter.default
            if type(field).__name__ == "FieldInfo" and parameter.name not in arguments and not field.is_required():
                arguments[parameter.name] = field.get_default(call_default_factory=True)
        return self._applied(arguments)

    def _applied(self, arguments: dict[str, Any]) -> Callable[[], Any]:
        positional = []
        for parameter in self._signature.parameters:
            value = arguments.get(parameter.name, parameter.default)
            if not parameter.is_positional_only or value is REQUIRED:
                break
            positional.append(value)
            arguments.pop(parameter.name, None)
        return partial(self.function, *positional, **arguments)


def _refuse(hidden: frozenset[str], arguments: dict[str, Any], declared: Container[str]) -> None:
    for key in hidden:
        if key in arguments and key not in declared:
            raise ToolError(f"The tool has no argument {quoted(key)}, so it was not run.")
