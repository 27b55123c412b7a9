"""What a Python function asks of its caller, seen through partials, methods and decorators."""

import inspect
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import is_dataclass
from functools import partial
from types import SimpleNamespace
from typing import Annotated, Any, NamedTuple, get_args, get_origin, get_type_hints

Function = Callable[..., Any]

REQUIRED: Any = inspect.Parameter.empty
# This stands as the default of an optional key in `**keys: Unpack[...]`. If the model leaves it out, so do we.
LEFT_OUT: Any = object()


class Parameter(NamedTuple):
    """A value that the model can be asked for."""

    name: str
    annotation: Any  # It is as it was written, so it may be a string.
    default: Any
    is_positional_only: bool = False

    def is_like(self, other: "Parameter") -> bool:
        """Defaults are compared by identity, since `1 == True` and some objects refuse `==`."""
        is_same_type = self.annotation is other.annotation or self.annotation == other.annotation
        return self.name == other.name and is_same_type and self.default is other.default


class Signature(NamedTuple):
    """The parameters that are left for the model to give."""

    innermost: Any  # This is the function that was written with `def`, which many partials and methods can share.
    parameters: tuple[Parameter, ...]
    bound: frozenset[str]  # Partials bind these keywords, but Python would let a caller override them.
    takes_any_key: bool  # The function has a plain `**keywords`.
    failure: str = ""  # If the parameters are not known, this says why.

    def annotation(self, parameter: Parameter) -> Any:
        """Resolve one annotation alone, since a bound parameter's type is often imported only for type checkers."""
        return _resolve_in(parameter.annotation, self.innermost)


def is_function(entry: Any) -> bool:
    """Say whether an entry of a tool list is a function. Some SDKs' definitions can be called too."""
    is_definition = hasattr(entry, "model_dump") or hasattr(entry, "to_dict")
    return callable(entry) and not isinstance(entry, type) and not is_definition


def is_async(function: Function) -> bool:
    while isinstance(function, partial):
        function = function.func
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


def name_of(function: Any) -> str | None:
    """Return a function's name. A partial has its function's, unless it was given one of its own."""
    names = (getattr(layer, "__name__", getattr(layer, "name", None)) for layer in _layers(function))
    return next((name for name in names if isinstance(name, str) and name != "__call__"), None)


def docstring_of(function: Function) -> str:
    """A decorator around a partial copies the docstring of `partial` itself, so we pass over that one."""
    layers = _layers(function)
    written = (layer for layer in layers if layer.__doc__ != partial.__doc__ and not has_generated_docstring(layer))
    return next(filter(None, map(inspect.getdoc, written)), "")


def has_generated_docstring(value: Any) -> bool:
    """A dataclass with no docstring gets its signature as one. That shows its defaults, which may be secrets."""
    kind = value if isinstance(value, type) else type(value)
    return is_dataclass(kind) and str(value.__doc__).startswith(tuple(f"{base.__name__}(" for base in kind.__mro__))


def is_alias(annotation: Any) -> bool:
    """Say whether this is what a `type` statement makes. `typing_extensions` has its own class of that name."""
    return type(annotation).__name__ == "TypeAliasType"


def parts_of(annotation: Any, aliases: tuple[Any, ...] = ()) -> Iterator[Any]:
    """Yield an annotation, and every type and note of an `Annotated` inside it. `aliases` are those we are within."""
    yield annotation
    if hasattr(annotation, "__supertype__"):  # It is a `NewType`.
        yield from parts_of(annotation.__supertype__, aliases)
    alias = get_origin(annotation) or annotation
    if is_alias(alias) and alias not in aliases:
        with suppress(NameError):  # Its value is evaluated only now, and may name what only type checkers see.
            yield from parts_of(alias.__value__, (*aliases, alias))
    for member in get_args(annotation):
        yield from parts_of(member, aliases)


def resolve(annotation: Any, module: dict[str, Any], nearer: dict[str, Any]) -> Any:
    """Evaluate the quoted parts of an annotation, with the names of a module and some nearer ones."""
    holder = SimpleNamespace(__annotations__={"it": annotation})
    return get_type_hints(holder, module, nearer, include_extras=True)["it"]


def signature_of(function: Function) -> Signature:
    layers = list(_layers(function))
    innermost = layers[-1]
    bound = frozenset(key for layer in layers if isinstance(layer, partial) for key in layer.keywords)
    try:
        parameters, takes_any_key = _parameters_of(function, innermost)
    except ValueError as error:  # Some built-in functions do not say, and a partial may bind what is not there.
        return Signature(innermost, (), bound, True, str(error))
    unbound = tuple(parameter for parameter in parameters if parameter.name not in bound)
    return Signature(innermost, unbound, bound, takes_any_key)


def _parameters_of(function: Function, innermost: Any) -> tuple[list[Parameter], bool]:
    """Return the named parameters, and whether the function also takes keywords that it does not name."""
    parameters, takes_any_key = [], False
    for name, found in _inspect(_without_wrapper_marks(function)).parameters.items():
        if found.kind is found.VAR_KEYWORD:
            keys = _unpacked_keys(found.annotation, innermost)
            takes_any_key = keys is None
            parameters += keys or []
        elif found.kind is not found.VAR_POSITIONAL:
            parameters.append(Parameter(name, found.annotation, found.default, found.kind is found.POSITIONAL_ONLY))
    return parameters, takes_any_key


def _inspect(function: Function) -> inspect.Signature:
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        # Python would raise for any name that only type checkers see, even in an annotation that we never use.
        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.signature(function)


def _unpacked_keys(annotation: Any, innermost: Any) -> list[Parameter] | None:
    """Return the keys of `**keys: Unpack[SomeTypedDict]` as parameters, or None for any other annotation."""
    if "Unpack[" not in repr(annotation):
        return None
    try:
        unpacked = _resolve_in(annotation, innermost)
        if _form_of(unpacked) != "Unpack":
            return None
        return _keys_of(get_args(unpacked)[0])
    except Exception as error:  # An annotation in quotes is any expression.
        raise ValueError(f"the annotation {annotation!r} cannot be resolved: {error}") from error


def _keys_of(typed_dict: Any) -> list[Parameter]:
    declared = get_origin(typed_dict) or typed_dict
    variables = dict(zip(getattr(declared, "__parameters__", ()), get_args(typed_dict), strict=False))
    keys = []
    for name, hint in get_type_hints(declared, include_extras=True).items():
        annotation, qualifiers = _without_qualifiers(_with_variables(hint, variables))
        # `__required_keys__` does not see a qualifier that stands in quotes.
        is_required = "Required" in qualifiers or name in declared.__required_keys__
        is_optional = "NotRequired" in qualifiers or not is_required
        keys.append(Parameter(name, annotation, LEFT_OUT if is_optional else REQUIRED))
    return keys


def _with_variables(hint: Any, variables: dict[Any, Any]) -> Any:
    """`list[Item]` becomes `list[int]` in a generic `TypedDict` whose `Item` is `int`."""
    if not variables:
        return hint
    holder: Any = Annotated[hint, None]  # Unlike a bare variable, this can be subscripted.
    if not holder.__parameters__:
        return hint
    return holder[tuple(variables.get(variable, Any) for variable in holder.__parameters__)]


def _without_qualifiers(hint: Any) -> tuple[Any, set[str]]:
    """Take `Required`, `NotRequired` and `ReadOnly` off a key's type, and say which of them it had."""
    form = _form_of(hint)
    if form not in ("Required", "NotRequired", "ReadOnly", "Annotated"):
        return hint, set()
    inner, *notes = get_args(hint)
    bare, qualifiers = _without_qualifiers(inner)
    if notes:
        return Annotated[bare, *notes], qualifiers
    return bare, qualifiers | {form}


def _form_of(annotation: Any) -> str:
    """We go by name, because `typing` and `typing_extensions` may each have their own `Unpack` or `ReadOnly`."""
    return getattr(get_origin(annotation), "__name__", "")


def _resolve_in(annotation: Any, innermost: Any) -> Any:
    if annotation is inspect.Parameter.empty:
        return Any
    module = getattr(innermost, "__globals__", {})
    type_parameters = {variable.__name__: variable for variable in getattr(innermost, "__type_params__", ())}
    return resolve(annotation, module, _enclosing_names(innermost) | _class_types(innermost, module) | type_parameters)


def _enclosing_names(function: Any) -> dict[str, Any]:
    """An annotation in quotes can name a type of the enclosing function, if the body uses it too."""
    try:
        return dict(inspect.getclosurevars(function).nonlocals)
    except (TypeError, ValueError):  # It is no Python function, or a variable has no value yet.
        return {}


def _class_types(function: Any, module: dict[str, Any]) -> dict[str, Any]:
    """A method's annotation in quotes can name a type that its class defines."""
    owners = getattr(function, "__qualname__", "").split(".")[:-1]
    if not owners:
        return {}
    scope: Any = module
    for name in owners:
        scope = getattr(scope.get(name), "__dict__", {})
    return {name: value for name, value in scope.items() if isinstance(value, type) or get_origin(value)}


def _layers(function: Any) -> Iterator[Any]:
    """Yield the function, and then each one that it passes its call on to."""
    while function is not None:
        yield function
        if isinstance(function, partial):
            function = function.func
        elif inspect.ismethod(function):
            function = function.__func__
        elif hasattr(function, "__wrapped__"):
            function = function.__wrapped__
        elif inspect.isfunction(type(function).__call__) and not isinstance(function, type):
            function = type(function).__call__
        else:
            return


def _without_wrapper_marks(function: Function) -> Function:
    """After `update_wrapper`, `inspect` looks straight through a partial and shows the arguments that it binds."""
    inner = inspect.unwrap(function, stop=lambda layer: isinstance(layer, partial) or inspect.ismethod(layer))
    if isinstance(inner, partial):
        return partial(_without_wrapper_marks(inner.func), *inner.args, **inner.keywords)
    return function
