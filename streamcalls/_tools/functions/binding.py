"""A Python function as a tool: its definition, and the function with a call's arguments applied."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Container
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from ..._core.errors import ToolError
from ..._core.strings import quoted
from ..lists.definitions import FROM_FUNCTION
from .digits import Digits
from .docstrings import Descriptions, read_docstring
from .handwritten import HandwrittenParameters
from .signatures import REQUIRED, Function, Parameter, Signature, docstring_of, name_of, signature_of

if TYPE_CHECKING:
    from .typed import TypedParameters

_MAX_ANALYSES = 64  # A program may give one function a new docstring or signature with every request.


class Binding:
    """A function, ready to be described and to be given a call's arguments."""

    def __init__(self, function: Function) -> None:
        self.function = function
        self._signature = signature_of(function)
        self._analysis = _analysis_of(self._signature, docstring_of(function))

    def definition(self) -> dict[str, Any]:
        """Return the function as an entry of a tool list. Raises `ValueError` if it has no name or no schema."""
        name = name_of(self.function)
        if name is None or name == "<lambda>":
            raise ValueError(f"{self.function!r} has no name to give its tool: write it with def, or set its __name__")
        if self._signature.failure:
            raise ValueError(f"the tool {name!r} has no signature to read: {self._signature.failure}")
        try:
            schema = self._analysis.typed(self._signature).schema
        except ValueError as error:
            raise ValueError(f"in the tool {name!r}, {error}") from error
        description = self._analysis.descriptions.tool
        return {"name": name, "description": description, "parameters": schema, FROM_FUNCTION: True}

    def apply_typed(self, arguments: dict[str, Any], digits: Digits) -> Callable[[], Any]:
        """Bind the arguments of a tool whose definition was made from a function. Raises `ToolError` for bad ones."""
        _refuse_hidden(self._signature.bound, arguments, declared=())
        return self._apply(self._analysis.typed(self._signature).convert(arguments, digits))

    def apply_handwritten(
        self, arguments: dict[str, Any], digits: Digits, declared: Container[str]
    ) -> Callable[[], Any]:
        """Do the same under a hand-written definition. The model may set any of its `declared` properties."""
        parameters = self._analysis.handwritten(self._signature)
        _refuse_hidden(self._signature.bound | parameters.hidden, arguments, declared)
        return self._apply(parameters.convert(arguments, digits))

    def _apply(self, arguments: dict[str, Any]) -> Callable[[], Any]:
        positional = []
        for parameter in self._signature.parameters:
            value = arguments.get(parameter.name, parameter.default)
            if not parameter.is_positional_only or value is REQUIRED:
                break
            positional.append(value)
            arguments.pop(parameter.name, None)
        return partial(self.function, *positional, **arguments)


def _refuse_hidden(hidden: frozenset[str], arguments: dict[str, Any], declared: Container[str]) -> None:
    for key in hidden:
        if key in arguments and key not in declared:
            raise ToolError(f"The tool has no argument {quoted(key)}, so it was not run.")


class _Analysis:
    """What we work out from one signature and docstring. That takes milliseconds, so we keep it.

    It must not hold the signature, whose function would then never leave the weak dict below.
    """

    def __init__(self, signature: Signature, docstring: str) -> None:
        self._parameters = signature.parameters
        self._takes_any_key = signature.takes_any_key
        self._docstring = docstring
        self._typed: TypedParameters | None = None
        self._handwritten: HandwrittenParameters | None = None

    def matches(self, signature: Signature) -> bool:
        """Functions that share their code can still differ, as when each is given its own `__signature__`."""
        is_alike = all(map(Parameter.is_like, self._parameters, signature.parameters))
        return is_alike and self._takes_any_key == signature.takes_any_key

    @cached_property
    def descriptions(self) -> Descriptions:
        return read_docstring(self._docstring)

    def typed(self, signature: Signature) -> TypedParameters:
        if self._typed is None:
            from .typed import TypedParameters  # This imports pydantic.

            self._typed = TypedParameters(signature, self.descriptions.parameters)
        return self._typed

    def handwritten(self, signature: Signature) -> HandwrittenParameters:
        if self._handwritten is None:
            self._handwritten = HandwrittenParameters(signature)
        return self._handwritten


# The key is the function under the partials and methods, since programs make those anew for each request.
_analyses: WeakKeyDictionary[Any, dict[tuple[str, ...], _Analysis]] = WeakKeyDictionary()


def _analysis_of(signature: Signature, docstring: str) -> _Analysis:
    if not inspect.isfunction(signature.innermost):  # A built-in or a class may not work as a weak key.
        return _Analysis(signature, docstring)
    known = _analyses.setdefault(signature.innermost, {})
    key = (docstring, *(parameter.name for parameter in signature.parameters))
    analysis = known.get(key)
    if analysis is None or not analysis.matches(signature):
        if len(known) >= _MAX_ANALYSES:
            known.clear()
        analysis = known[key] = _Analysis(signature, docstring)
    return analysis
