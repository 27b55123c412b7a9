"""Turning Python values into JSON values that any SDK can encode. No iterator or file is ever consumed."""

import copy
import dataclasses
import functools
import inspect
import json
import math
import os
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, MappingView, Set
from datetime import date, time
from enum import Enum
from typing import Annotated, Any, get_type_hints

import msgspec

from .._core.json.loading import dump
from .._core.media import Media
from .._core.strings import join_pairs
from .._tools.functions.signatures import parts_of, resolve


def as_json_value(value: Any) -> Any:
    """Return a copy that later changes to `value` leave alone. Raises `TypeError` if it has no JSON form."""
    try:
        return _plain(value)
    except RecursionError:
        raise TypeError("the result is not JSON: it holds itself, or nests too deeply") from None
    except Exception as error:  # A model's own serializers can raise anything.
        raise TypeError(f"the result is not JSON: {error}") from error


def encodable(text: str) -> str:
    """Spell out lone surrogates, which is what the undecodable bytes of a file's name become."""
    return join_pairs(text).encode("utf-8", "backslashreplace").decode()


def _plain(value: Any) -> Any:
    if value is None or type(value) is bool or (type(value) is str and value.isascii()):
        return value
    if isinstance(value, Enum):
        return _plain(value.value)
    if isinstance(value, str):
        return encodable(value)
    if isinstance(value, int):
        return int(int.__repr__(value))  # One with too many digits to write then raises here, and not in the SDK.
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else json.dumps(value)
    return _plain_object(value)


def _plain_object(value: Any) -> Any:
    kind: Any = type(value)
    if kind not in (dict, list) and _has_pydantic_rules(kind):  # Its rules hold even if it is a mapping.
        return _plain(_by_pydantic(value))
    if isinstance(value, Mapping):
        return {_plain_key(key): _plain(member) for key, member in value.items()}
    if isinstance(value, (list, tuple, deque, MappingView)):
        return [_plain(member) for member in value]  # type: ignore[union-attr]
    if isinstance(value, Set):
        return _in_order([_plain(member) for member in value])
    return _plain(_simpler(value))


def _plain_key(key: Any) -> str:
    plain = _plain(key)
    return plain if type(plain) is str else dump(plain)


def _in_order(members: list[Any]) -> list[Any]:
    """A set's own order differs from one process to the next."""
    try:
        return sorted(members)
    except TypeError:
        return sorted(members, key=dump)


def _simpler(value: Any) -> Any:
    """Return a value that is one step nearer to JSON than this object."""
    kind = type(value)
    if isinstance(value, Media):
        raise TypeError("Media must be the whole result, or a member of a list that is")
    if isinstance(value, (date, time)):
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, (bytes, bytearray)):
        return value.decode()
    if dataclasses.is_dataclass(kind):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(kind) if _is_set(value, field)}
    if isinstance(value, msgspec.Struct):
        return _by_msgspec(value)
    if hasattr(kind, "tolist"):  # NumPy's arrays and numbers have this.
        return value.tolist()
    if isinstance(value, Iterable):
        raise TypeError(f"it holds a {kind.__name__}")
    from pydantic_core import to_jsonable_python  # It knows decimals, durations, UUIDs, URLs and their like.

    return to_jsonable_python(value)


def _is_set(holder: Any, field: dataclasses.Field[Any]) -> bool:
    return getattr(holder, field.name, msgspec.UNSET) is not msgspec.UNSET


def _by_msgspec(struct: msgspec.Struct) -> Any:
    """msgspec would write a pydantic dataclass inside by its own rules, so we write the members first."""
    written = copy.copy(struct)
    for field in msgspec.structs.fields(struct):
        member = getattr(struct, field.name)
        is_left_out = struct.__struct_config__.omit_defaults and member is field.default
        if member is not msgspec.UNSET and not is_left_out:
            msgspec.structs.force_setattr(written, field.name, _plain(member))
    return msgspec.to_builtins(written, enc_hook=_plain)


@functools.lru_cache(256)
def _has_pydantic_rules(kind: Any) -> bool:
    """Say whether pydantic must write this class, since its own `exclude` or serializers could hide something."""
    if hasattr(kind, "model_dump"):
        return True
    is_record = dataclasses.is_dataclass(kind) or (issubclass(kind, tuple) and hasattr(kind, "_fields"))
    if not is_record or "pydantic" not in sys.modules:
        return False
    return hasattr(kind, "__pydantic_serializer__") or _uses_pydantic(kind, enclosing=())


def _uses_pydantic(kind: Any, enclosing: tuple[Any, ...]) -> bool:
    """Say whether a plain class has one of pydantic's fields or serializers, also deep inside an annotation."""
    marks = [member for base in kind.__mro__ for member in vars(base).values()]
    # A dataclass with slots keeps its defaults only in its fields.
    marks += [field.default for field in getattr(kind, "__dataclass_fields__", {}).values()]
    marks += getattr(kind, "_field_defaults", {}).values()  # A named tuple keeps its defaults here.
    for annotation, owner in _annotations_of(kind):
        module = getattr(sys.modules.get(owner.__module__), "__dict__", {})
        try:
            marks += parts_of(resolve(annotation, module, {owner.__name__: owner}))
        except Exception:  # It names what only type checkers see. If it has notes, one of them may exclude it.
            if "Annotated[" in repr(annotation):
                return True
    return any(_is_pydantic_rule(mark, enclosing) for mark in marks)


def _is_pydantic_rule(mark: Any, enclosing: tuple[Any, ...]) -> bool:
    if not isinstance(mark, type):
        return type(mark).__module__.startswith("pydantic.")
    # An instance of any other class brings its own rules, but a `TypedDict`'s is a plain dict.
    is_typed_dict = hasattr(mark, "__required_keys__")
    return is_typed_dict and mark not in enclosing and _uses_pydantic(mark, (*enclosing, mark))


def _annotations_of(kind: Any) -> Iterator[tuple[Any, type]]:
    """Yield each annotation of a class and its bases as it was written, with the class that has it."""
    for owner in kind.__mro__:
        if sys.version_info >= (3, 14):
            from annotationlib import Format, get_annotations

            annotations = get_annotations(owner, format=Format.FORWARDREF)
        else:
            annotations = inspect.get_annotations(owner)
        for annotation in annotations.values():
            yield annotation, owner


def _by_pydantic(value: Any) -> Any:
    # pydantic passes over some of a named tuple's rules, but keeps all of a dataclass's.
    if isinstance(value, tuple) and not hasattr(value, "model_dump"):
        kind: Any = type(value)
        return list(_by_pydantic(_dataclass_like(kind)(*value)).values())
    write = getattr(value, "model_dump", None) or functools.partial(_dump_by_class, value)
    if _holds_iterator(write(warnings=False)):  # JSON mode would exhaust an iterator, which Python mode only wraps.
        raise TypeError("it holds an iterator")
    return write(mode="json", by_alias=True)


@functools.lru_cache(256)
def _dataclass_like(named_tuple: Any) -> type:
    """Return a dataclass with a named tuple's fields, and with its `Field`s and serializers."""
    annotations = dict.fromkeys(named_tuple._fields, Any) | get_type_hints(named_tuple, include_extras=True)
    for name, default in named_tuple._field_defaults.items():
        annotations[name] = Annotated[annotations[name], default]  # The default may be a `Field`.
    serializers = {
        name: member for name, member in inspect.getmembers_static(named_tuple) if _is_pydantic_rule(member, ())
    }
    fields = [(name, annotations[name]) for name in named_tuple._fields]
    return dataclasses.make_dataclass(named_tuple.__name__, fields, namespace=serializers)


def _dump_by_class(value: Any, **options: Any) -> Any:
    return _list_adapter_for(value.__class__).dump_python([value], fallback=_plain, **options)[0]


@functools.lru_cache(256)
def _list_adapter_for(kind: Any) -> Any:
    from .._tools.functions.typed import lenient_list_adapter  # This imports pydantic.

    return lenient_list_adapter(kind)


def _holds_iterator(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_holds_iterator, value.values()))
    if isinstance(value, (list, tuple, set, frozenset, deque)):
        return any(map(_holds_iterator, value))
    return isinstance(value, Iterator)
