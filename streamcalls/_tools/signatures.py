"""What a Python function asks of its caller, seen through partials, methods and decorators."""

import inspect
from collections.abc import Callable, Iterator
from functools import partial
from inspect import Parameter
from types import SimpleNamespace
from typing import Any, NamedTuple, get_origin, get_type_hints

Function = Callable[..., Any]


class Signature(NamedTuple):
    core: Any  # The function that was written with `def`, which many partials and methods can share.
    parameters: tuple[Parameter, ...]  # Those that are left for the model, without `*args` and `**kwargs`.
    bound: frozenset[str]  # The keywords that partials bind. Python would let a caller override them.
    takes_any_key: bool
    flaw: str = ""  # Why the parameters are not known.

    def annotation(self, parameter: Parameter) -> Any:
        """Resolved alone, since a hidden parameter's type is often imported only for type checkers."""
        if parameter.annotation is Parameter.empty:
            return Any
        holder = SimpleNamespace(__annotations__={"it": parameter.annotation})
        module = getattr(self.core, "__globals__", {})
        nearer = _enclosing_names(self.core) | _class_types(self.core, module)
        return get_type_hints(holder, module, nearer, include_extras=True)["it"]


def is_function(entry: Any) -> bool:
    """Whether an entry of a tool list is a function. Some SDKs' definitions can be called too."""
    is_definition = hasattr(entry, "model_dump") or hasattr(entry, "to_dict")
    return callable(entry) and not isinstance(entry, type) and not is_definition


def is_async(function: Function) -> bool:
    while isinstance(function, partial):
        function = function.func
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


def name_of(function: Any) -> str | None:
    """A partial has its function's name, unless it was given one of its own."""
    names = (getattr(layer, "__name__", getattr(layer, "name", None)) for layer in _layers(function))
    return next((name for name in names if isinstance(name, str) and name != "__call__"), None)


def docstring_of(function: Function) -> str:
    """Never that of `partial` itself, which a decorator around one copies."""
    written = (layer for layer in _layers(function) if layer.__doc__ != partial.__doc__)
    return next(filter(None, map(inspect.getdoc, written)), "")


def signature_of(function: Function) -> Signature:
    layers = list(_layers(function))
    bound = frozenset(key for layer in layers if isinstance(layer, partial) for key in layer.keywords)
    try:
        every = list(inspect.signature(_without_wrapper_marks(function)).parameters.values())
    except ValueError as error:  # Some built-in functions do not say, and a partial may bind what is not there.
        return Signature(layers[-1], (), bound, True, str(error))
    named = (
        parameter for parameter in every if parameter.kind not in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)
    )
    parameters = tuple(parameter for parameter in named if parameter.name not in bound)
    return Signature(layers[-1], parameters, bound, any(parameter.kind is Parameter.VAR_KEYWORD for parameter in every))


def _enclosing_names(function: Any) -> dict[str, Any]:
    """An annotation in quotes can name a type of the enclosing function, if the body uses it too."""
    try:
        return dict(inspect.getclosurevars(function).nonlocals)
    except (TypeError, ValueError):  # It is no Python function, or a variable has no value yet.
        return {}


def _class_types(function: Any, module: dict[str, Any]) -> dict[str, Any]:
    """A method's annotation in quotes can name a type that its class defines."""
    scope: Any = {}
    for depth, name in enumerate(getattr(function, "__qualname__", "").split(".")[:-1]):
        scope = getattr((scope if depth else module).get(name), "__dict__", {})
    return {name: value for name, value in scope.items() if isinstance(value, type) or get_origin(value)}


def _layers(function: Any) -> Iterator[Any]:
    """The function, and each that it passes its call on to."""
    while function is not None:
        yield function
        if isinstance(function, partial):
            function = function.func
        elif inspect.ismethod(function):
            function = function.__func__
        elif hasattr(function, "__wrapped__"):
            function = function.__wrapped__
        else:
            method = type(function).__call__
            function = method if inspect.isfunction(method) and not isinstance(function, type) else None


def _without_wrapper_marks(function: Function) -> Function:
    """After `update_wrapper`, `inspect` looks straight through a partial and shows the arguments that it binds."""
    inner = inspect.unwrap(function, stop=lambda layer: isinstance(layer, partial) or inspect.ismethod(layer))
    if isinstance(inner, partial):
        return partial(_without_wrapper_marks(inner.func), *inner.args, **inner.keywords)
    return function
