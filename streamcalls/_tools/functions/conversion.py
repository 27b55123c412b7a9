"""JSON values into the types that annotations name. Importing this imports pydantic.

Left alone, pydantic drops a key that it does not know, lets any key set a hidden field, reads a `Decimal` by way of a
float, and refuses the value of an enum's member in a `Literal`. So we validate with a copy of its core schema in which
each of those is put right. The user's classes do not change.
"""

import re
from collections.abc import Callable
from contextvars import ContextVar
from decimal import Decimal
from enum import Enum
from typing import Any, cast

import msgspec
from pydantic import TypeAdapter
from pydantic_core import ErrorDetails, SchemaValidator, ValidationError, core_schema

from ..._core.errors import ToolError
from ..._core.events import Path
from ..._core.json.splitting import same
from ..._core.strings import dotted, printable, quoted, shorten
from .digits import Digits
from .fields import CLASS_NODES, CoreSchema, keys_of

_HOLD_SCHEMAS = frozenset(
    ("schema", "items_schema", "keys_schema", "values_schema", "choices", "steps", "definitions", "fields")
    + ("lax_schema", "strict_schema", "json_schema", "python_schema", "extras_schema", "extras_keys_schema")
    + ("arguments_schema", "var_args_schema", "var_kwargs_schema")
)
# A gate is a union whose one tag is `_ADMITTED`. It refuses a key by answering with a tag that the union lacks.
_ADMITTED = "<admitted>"
_REFUSED = "<refused>"
_MOST_PROBLEMS = 3
_digits: ContextVar[Digits] = ContextVar("digits")  # pydantic's own `context` would show in the user's validators.


class Converter:
    """Converts values to one type. A value that does not convert is a `ToolError` that names its place."""

    def __init__(self, adapter: TypeAdapter[Any]) -> None:
        self._has_decimals = False
        schema = self._corrected(cast(CoreSchema, adapter.core_schema))
        # Without the flag, pydantic takes each class's own validator and passes over our copy.
        self._validator = SchemaValidator(schema, _use_prebuilt=False)

    def convert(self, value: Any, digits: Digits, path: Path = ()) -> Any:
        """`digits` has loaded the value, which stands at `path` in the arguments."""
        try:
            return self._validate(value, digits)
        except ValidationError as error:
            raise _misfit(_details(error), path) from error

    def check_keys(self, value: Any, digits: Digits, path: Path) -> None:
        """Refuse undeclared and hidden keys, and nothing else."""
        try:
            self._validate(value, digits)
        except ValidationError as error:
            if refusals := _refused_keys(error):
                raise _misfit(refusals, path) from error

    def _validate(self, value: Any, digits: Digits) -> Any:
        token = _digits.set(digits)
        try:
            if self._has_decimals and digits.is_ambiguous:  # Only in Python mode does a float keep its identity.
                return self._validator.validate_python(value)
            return self._validator.validate_json(msgspec.json.encode(value))
        finally:
            _digits.reset(token)

    def _corrected(self, node: CoreSchema) -> CoreSchema:
        copied = {key: self._within(held) if key in _HOLD_SCHEMAS else held for key, held in node.items()}
        kind = node.get("type")
        if kind in CLASS_NODES:
            return _gated(node, copied)
        if kind == "decimal":
            self._has_decimals = True
            return _preceded(copied, _as_written)
        if kind == "literal":
            return _taking_values_of_members(copied)
        if kind == "tagged-union":
            by_value = {tag.value: choice for tag, choice in copied["choices"].items() if isinstance(tag, Enum)}
            copied["choices"] |= by_value
        return copied

    def _within(self, held: Any) -> Any:
        """A key holds one schema, a list of them, or a map from names or tags to them."""
        if isinstance(held, (list, tuple)):
            return type(held)(map(self._within, held))
        if type(held) is not dict:
            return held
        is_parameter = type(held.get("name")) is str  # A named tuple's field is a schema with no `type`.
        if type(held.get("type")) is str or is_parameter:
            return self._corrected(held)
        return {name: self._within(member) for name, member in held.items()}


def _gated(original: CoreSchema, node: CoreSchema) -> CoreSchema:
    """The class behind a check of its keys. A validator function would take it out of JSON mode, and a tag does not."""
    keys = keys_of(original)
    if keys is None:
        return node

    def tag_of(given: Any) -> str:
        refused = keys.first_refused(given) if type(given) is dict else None
        return _ADMITTED if refused is None else f"{_REFUSED}{refused}"

    reference = node.pop("ref", None)
    if node.get("custom_init"):
        node = _checked_before_init(node)
    return cast(CoreSchema, core_schema.tagged_union_schema({_ADMITTED: node}, tag_of, ref=reference))


def _checked_before_init(model: CoreSchema) -> CoreSchema:
    """A model's own `__init__` validates by the class's own schema, so our copy has to look at its fields first."""

    def check_keys(given: Any, validate_fields: Callable[[Any], Any]) -> Any:
        try:
            validate_fields(given)
        except ValidationError as error:
            if _refused_keys(error):
                raise
        return given

    check = core_schema.no_info_wrap_validator_function(check_keys, model["schema"])
    return cast(CoreSchema, core_schema.chain_schema([check, model]))


def _preceded(node: CoreSchema, prepare: Callable[[Any], Any]) -> CoreSchema:
    reference = node.pop("ref", None)
    return cast(CoreSchema, core_schema.no_info_before_validator_function(prepare, node, ref=reference))


def _as_written(given: Any) -> Any:
    if type(given) is float:
        return Decimal(_digits.get().of(given))
    return given


def _taking_values_of_members(literal: CoreSchema) -> CoreSchema:
    members = [member for member in literal["expected"] if isinstance(member, Enum)]

    def member_of(given: Any) -> Any:
        return next((member for member in members if same(member.value, given)), given)

    return _preceded(literal, member_of) if members else literal


def _details(error: ValidationError) -> list[ErrorDetails]:
    return error.errors(include_url=False, include_input=False)


def _refused_key(problem: ErrorDetails) -> str | None:
    tag = str(problem.get("ctx", {}).get("tag", ""))
    return tag.removeprefix(_REFUSED) if tag.startswith(_REFUSED) else None


def _refused_keys(error: ValidationError) -> list[ErrorDetails]:
    return [problem for problem in _details(error) if _refused_key(problem) is not None]


def _misfit(problems: list[ErrorDetails], path: Path) -> ToolError:
    listing = "; ".join(shorten(_described(problem, path), 300) for problem in problems[:_MOST_PROBLEMS])
    return ToolError(printable(f"The arguments do not fit the tool, so it was not run: {listing}."))


def _described(problem: ErrorDetails, path: Path) -> str:
    place = dotted(step for step in (*path, *problem["loc"]) if step != _ADMITTED)
    place = re.sub(r"tagged-union\[([\w.-]+)\]", r"\1", place)  # pydantic names a union's branch after our gate.
    key = _refused_key(problem)
    cause = problem["msg"] if key is None else f"there is no key {quoted(key)}"
    return f"{place}: {cause}" if place else cause
