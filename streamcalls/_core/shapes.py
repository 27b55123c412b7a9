"""Reading decoded dicts and SDK objects alike, where any field may be missing or of the wrong type."""

from collections.abc import Mapping, Sequence
from enum import Enum
from typing import Any, TypeAlias

import msgspec

Fields: TypeAlias = Mapping[str, Any]
_NOTHING: Fields = {}


def fields(value: Any) -> Fields:
    """An object's fields, one level deep and not copied. A value that is no object has none."""
    if type(value) is dict:
        return value
    if value is None:
        return _NOTHING
    try:
        # A pydantic model's `__dict__` is far quicker than its attributes, and missing ones cost nothing.
        own: dict[str, Any] = value.__dict__
        extra = value.__pydantic_extra__
    except AttributeError:
        return value if isinstance(value, Mapping) else getattr(value, "__dict__", _NOTHING)
    return own | extra if extra else own


def says_something(value: Any) -> bool:
    """Whether a value is more than padding. An SDK makes an object of empty fields out of `{}`, so that is padding."""
    return any(own.values()) if (own := fields(value)) else bool(value)


def entries(value: Any) -> Sequence[Any]:
    """A list's entries. One object stands for a list of one."""
    if type(value) is list or type(value) is tuple:
        return value
    return (value,) if value is not None and fields(value) else ()


def string(value: Any) -> str:
    """A string or an SDK's string enum as plain text; anything else as `""`."""
    if type(value) is str:
        return value
    if value is None or not isinstance(value, str):
        return ""
    return str(value.value if isinstance(value, Enum) else value)


def count(value: Any) -> int | None:
    """A token count. Cohere's SDK makes them floats."""
    if type(value) is int:
        return value
    return int(value) if type(value) is float and value.is_integer() else None


def label(value: Any) -> Any:
    """A wire's index in a form that can be a dict's key. Anything else gives None."""
    return value if isinstance(value, (int, str, float)) else None


def dump_model(value: Any) -> Any:
    """A msgspec hook that writes SDK objects as their SDKs send them: by alias, and without unset fields."""
    if isinstance(value, type):
        raise TypeError(f"the class {value.__name__} is not JSON")
    if hasattr(value, "model_dump"):
        return value.model_dump(by_alias=True, exclude_unset=True, warnings=False)
    if hasattr(value, "to_dict"):
        return value.to_dict()
    if isinstance(value, str):
        return str(value)
    if isinstance(value, Mapping) or (not callable(value) and fields(value)):
        return dict(fields(value))
    raise TypeError(f"{getattr(value, '__name__', None) or type(value).__name__} is not JSON")


def copy_of(value: Any) -> dict[str, Any]:
    """A deep copy of an object as plain JSON values, with bytes as base64."""
    copied = msgspec.to_builtins(value, enc_hook=dump_model) if type(value) is dict or fields(value) else None
    return copied if type(copied) is dict else {}
