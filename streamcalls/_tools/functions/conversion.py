"""Converting JSON values into the types that annotations name. Importing this imports pydantic.

Left alone, pydantic drops a key that it does not know, lets any key set a hidden field, reads a `Decimal` by way of a
float, takes the date "20240115" for seconds since 1970, checks an `Iterable` only while the tool runs, and refuses the
value of an enum's member in a `Literal`. So we validate with a copy of its core schema in which each of those is put
right. The user's classes do not change.

We validate in pydantic's JSON mode, where even a strict model takes a string for a date. A validator function would
take all below it out of that mode. So where we need to look at a value first, we use the function that picks the
choice of a tagged union, which leaves the mode alone.
"""

import re
from collections.abc import Callable
from contextvars import ContextVar
from decimal import Decimal
from enum import Enum
from functools import cached_property
from typing import Any, NoReturn, cast

import msgspec
from pydantic import TypeAdapter
from pydantic_core import ErrorDetails, SchemaValidator, ValidationError, core_schema

from ..._core.errors import ToolError
from ..._core.events import Path
from ..._core.json.splitting import same
from ..._core.strings import dotted, printable, quoted, shorten
from .digits import Digits
from .fields import CLASS_NODES, CoreSchema, hidden_references, keys_in, keys_of

# These keys of a core schema's node hold one node, a list of them, or a map from names or tags to them.
_HOLD_NODES = frozenset(
    ("schema", "items_schema", "keys_schema", "values_schema", "choices", "steps", "definitions", "fields")
    + ("lax_schema", "strict_schema", "json_schema", "python_schema", "extras_schema", "extras_keys_schema")
    + ("arguments_schema", "var_args_schema", "var_kwargs_schema")
)
# These are the tags of our unions.
_UNCHANGED = "<unchanged>"
_FLOAT = "<float>"
_NUMERAL = "<numeral>"
# To refuse a key, we return this tag with the key after it. No choice has it, so pydantic's error carries it.
_REFUSED = "<refused>"
# An error's path names a member of the user's union by its schema, which is now our union. This finds the plain name.
_OUR_UNION = re.compile(r"tagged-union\[([\w.-]+)(?:,function-before\[\w+\(\), [\w-]+\])?\]")
_is_numeral = re.compile(r"[+-]?[\d.]+(?:[eE][+-]?\d+)?").fullmatch
_MAX_PROBLEMS = 3


class Converter:
    """Converts values to one type."""

    def __init__(self, adapter: TypeAdapter[Any]) -> None:
        self._schema = cast(CoreSchema, adapter.core_schema)
        self._usual = _Correction(self._schema, restores_integers=False)
        self.needs_digits = self._usual.needs_digits  # This says whether the type has a `Decimal`.

    def convert(self, value: Any, digits: Digits, path: Path = ()) -> Any:
        """Convert a value that `digits` has loaded, and that stands at `path` in the arguments.

        Raises `ToolError` with the place of each problem.
        """
        try:
            return self._validate(value, digits)
        except ValidationError as error:
            raise _tool_error(_problems_in(error), path) from error

    def check_keys(self, value: Any, digits: Digits, path: Path) -> None:
        """Raise `ToolError` for an undeclared or hidden key, and let any other problem pass."""
        try:
            self._validate(value, digits)
        except ValidationError as error:
            # A list that is too long hides its items' errors, which could include a hidden key, so it fails too.
            problems = [each for each in _problems_in(error) if _is_refusal(each) or each["type"] == "too_long"]
            if problems:
                raise _tool_error(problems, path) from error

    @cached_property
    def _restoring_integers(self) -> "_Correction":
        """This one calls Python for every integer, so we use it only for the rare call that needs it."""
        return _Correction(self._schema, restores_integers=True)

    def _validate(self, value: Any, digits: Digits) -> Any:
        correction = self._restoring_integers if digits.may_have_rounded_integer else self._usual
        text = msgspec.json.encode(value)
        token = _current.set(_Written(text, digits))
        try:
            converted = correction.validator.validate_json(text)
            if correction.needs_digits and digits.is_ambiguous:
                # Only in Python mode does a float keep its identity. The pass above has applied the strict rules.
                converted = correction.validator.validate_python(value, strict=False)
            return converted
        finally:
            _current.reset(token)


class _Written:
    """What the model wrote for the value that is being converted."""

    def __init__(self, text: bytes, digits: Digits) -> None:
        self._text = text
        self.digits = digits
        self.restored: dict[int, tuple[float, Any]] = {}  # Each float that we replaced is here under its id.

    def has_key(self, key: Any) -> bool:
        """Say whether the model wrote this key anywhere, in any style. If not, it came from the user's validator."""
        return _without_style(key) in self._keys

    @cached_property
    def _keys(self) -> set[str]:
        return set(map(_without_style, keys_in(msgspec.json.decode(self._text))))


_current: ContextVar[_Written] = ContextVar("current")  # pydantic's own `context` would show in the user's validators.


def _without_style(key: Any) -> str:
    """A validator may have turned the model's `isAdmin` into `is_admin`."""
    return re.sub(r"[\W_]", "", str(key)).casefold()


class _Correction:
    """A validator for a corrected copy of a core schema."""

    def __init__(self, schema: CoreSchema, restores_integers: bool) -> None:
        self._hidden_references = hidden_references(schema)
        self._restores_integers = restores_integers
        self.needs_digits = False
        # Without the flag, pydantic takes each class's own validator and passes over our copy.
        self.validator = SchemaValidator(self._correct(schema), _use_prebuilt=False)

    def _correct(self, original: CoreSchema) -> CoreSchema:
        node = {key: self._correct_all(held) if key in _HOLD_NODES else held for key, held in original.items()}
        kind = node.get("type")
        if kind in CLASS_NODES:
            return self._refusing_keys(node, original)
        if kind == "decimal":
            return self._restoring(node, _decimal_as_written)
        if kind == "int" and self._restores_integers:
            return self._restoring(node, _integer_as_written)
        if kind in ("date", "datetime"):
            return _refusing_numerals(node)
        if kind == "generator":
            return _checked_at_once(node)
        if kind == "literal":
            return _taking_values_of_members(node)
        if kind == "tagged-union":
            node["choices"] |= {tag.value: choice for tag, choice in node["choices"].items() if isinstance(tag, Enum)}
        return node

    def _correct_all(self, held: Any) -> Any:
        if isinstance(held, (list, tuple)):
            return type(held)(map(self._correct_all, held))
        if type(held) is not dict:
            return held
        is_parameter = type(held.get("name")) is str  # A named tuple's field is a node with no `type`.
        if type(held.get("type")) is str or is_parameter:
            return self._correct(held)
        return {name: self._correct_all(member) for name, member in held.items()}

    def _refusing_keys(self, node: CoreSchema, original: CoreSchema) -> CoreSchema:
        """Put a class behind a check of the keys that it is given."""
        keys = keys_of(original, self._hidden_references)
        if keys is None:
            return node

        def tag_of(given: Any) -> str:
            if type(given) is dict:
                for key in keys.refused(given):
                    if _current.get().has_key(key):
                        return f"{_REFUSED}{key}"
            return _UNCHANGED

        reference = node.pop("ref", None)
        if node.get("custom_init"):
            node = _checked_before_init(node)
        return cast(CoreSchema, core_schema.tagged_union_schema({_UNCHANGED: node}, tag_of, ref=reference))

    def _restoring(self, node: CoreSchema, as_written: Callable[[float], Any]) -> CoreSchema:
        """Give a number's node the digits that the model wrote in place of a float, and anything else as it is."""
        self.needs_digits = True

        def restore(number: float) -> Any:
            restored = as_written(number)
            _current.get().restored[id(number)] = number, restored
            return restored

        def tag_of(given: Any) -> str:
            return _FLOAT if type(given) is float else _UNCHANGED

        reference = node.pop("ref", None)
        choices = {_UNCHANGED: node, _FLOAT: core_schema.no_info_before_validator_function(restore, node)}
        return cast(CoreSchema, core_schema.tagged_union_schema(choices, tag_of, ref=reference))


def _decimal_as_written(number: float) -> Decimal:
    return Decimal(_current.get().digits.text_of(number))


def _integer_as_written(number: float) -> int | float:
    written = _decimal_as_written(number)
    if not number.is_integer() or written == Decimal.from_float(number):
        return number
    if written != written.to_integral_value():
        raise ValueError("it is not a whole number")
    return int(written)


def _checked_before_init(model: CoreSchema) -> CoreSchema:
    """A model's own `__init__` validates by the class's own schema, so our copy has to look at its fields first."""

    def prepare(given: Any, validate_fields: Callable[[Any], Any]) -> Any:
        try:
            validate_fields(given)
        except ValidationError as error:
            if any(map(_is_refusal, _problems_in(error))):
                raise
        return _with_restored_numbers(given)

    preparation = core_schema.no_info_wrap_validator_function(prepare, model["schema"])
    return cast(CoreSchema, core_schema.chain_schema([preparation, model]))


def _with_restored_numbers(value: Any) -> Any:
    """Return a copy in which each float that has met a `Decimal` or an `int` is the number that the model wrote."""
    if type(value) is dict:
        return {key: _with_restored_numbers(member) for key, member in value.items()}
    if type(value) is list:
        return [_with_restored_numbers(member) for member in value]
    restored = _current.get().restored
    return restored[id(value)][1] if id(value) in restored else value


def _refusing_numerals(date: CoreSchema) -> CoreSchema:
    """Refuse a date that is a string of digits, which could be a year, a day or a Unix time."""

    def tag_of(given: Any) -> str:
        return _NUMERAL if type(given) is str and _is_numeral(given) else _UNCHANGED

    def refuse(given: str) -> NoReturn:
        raise ValueError("write it in the form 2024-01-31, with any time as in 2024-01-31T09:30:00")

    reference = date.pop("ref", None)
    choices = {_UNCHANGED: date, _NUMERAL: core_schema.no_info_before_validator_function(refuse, date)}
    return cast(CoreSchema, core_schema.tagged_union_schema(choices, tag_of, ref=reference))


def _checked_at_once(generator: CoreSchema) -> CoreSchema:
    """Validate an `Iterable` as a list, so that a bad item keeps the tool from starting."""
    reference = generator.pop("ref", None)
    as_list = generator | {"type": "list"}
    return cast(CoreSchema, core_schema.no_info_after_validator_function(iter, as_list, ref=reference))


def _taking_values_of_members(literal: CoreSchema) -> CoreSchema:
    """Let `Literal[Shape.circle]` take `"circle"`, which is what its JSON schema asks for."""
    members = [member for member in literal["expected"] if isinstance(member, Enum)]
    if not members:
        return literal

    def member_of(given: Any) -> Any:
        return next((member for member in members if same(member.value, given)), given)

    reference = literal.pop("ref", None)
    return cast(CoreSchema, core_schema.no_info_before_validator_function(member_of, literal, ref=reference))


def _problems_in(error: ValidationError) -> list[ErrorDetails]:
    return error.errors(include_url=False, include_input=False)


def _tag_in(problem: ErrorDetails) -> str:
    return str(problem.get("ctx", {}).get("tag", ""))


def _is_refusal(problem: ErrorDetails) -> bool:
    return _tag_in(problem).startswith(_REFUSED)


def _tool_error(problems: list[ErrorDetails], path: Path) -> ToolError:
    listing = "; ".join(shorten(_describe(problem, path), 300) for problem in problems[:_MAX_PROBLEMS])
    return ToolError(printable(f"The arguments do not fit the tool, so it was not run: {listing}."))


def _describe(problem: ErrorDetails, path: Path) -> str:
    steps = [step for step in (*path, *problem["loc"]) if step not in (_UNCHANGED, _FLOAT, _NUMERAL)]
    place = _OUR_UNION.sub(r"\1", dotted(steps))
    cause = problem["msg"]
    if _is_refusal(problem):
        cause = f"there is no key {quoted(_tag_in(problem).removeprefix(_REFUSED))}"
    return f"{place}: {cause}" if place else cause
