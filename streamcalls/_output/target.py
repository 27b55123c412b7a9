"""The type that the caller asked for. Importing this imports pydantic.

A value passes the same two steps as a function's arguments: the type's closed JSON schema, and then the conversion.
"""

from functools import lru_cache
from typing import Any

from pydantic import PydanticUserError
from pydantic_core import SchemaError

from .._core.errors import ToolError
from .._core.events import Path
from .._core.json.loading import dump
from .._core.strings import dotted, printable
from .._tools.functions.digits import Digits, may_round_an_integer
from .._tools.functions.typed import converter_to, schema_of_class
from .._tools.schemas.explaining import explain
from .._tools.schemas.validator import Validator
from .problems import Problem

_NO_DIGITS = Digits()


class Misfit(Exception):
    """A value is not of the type."""

    def __init__(self, message: str) -> None:
        # The message opens with "The arguments do not fit the tool...: ", but an answer has no tool.
        self.causes = message.partition(": ")[2]

    def problem_at(self, path: Path) -> Problem:
        return Problem("schema", f"{place_of(path)} does not fit its schema: {self.causes}")


def place_of(path: Path) -> str:
    return f"The value at {printable(dotted(path))}" if path else "The result"


class Target:
    """Raises `TypeError` for a type that JSON cannot be converted to."""

    def __init__(self, kind: Any) -> None:
        try:
            schema = schema_of_class(kind)
            converter = converter_to(kind)
        except (PydanticUserError, SchemaError, NameError) as error:
            raise TypeError(f"the type {kind!r} has no JSON schema: {str(error).splitlines()[0]}") from error
        if converter is None:
            raise TypeError(f"pydantic cannot convert to the type {kind!r}")
        self._converter = converter
        self._validator = Validator(schema, is_from_function=True)

    def convert(self, value: Any, digits: Digits) -> Any:
        """Convert a value that `digits` has loaded, or raise `Misfit`."""
        if not self._validator.is_valid(value):
            raise Misfit(explain(self._validator, value, len(dump(value))).message)
        try:
            return self._converter.convert(value, digits)
        except ToolError as error:
            raise Misfit(str(error)) from error

    def convert_loaded(self, value: Any, text: str) -> Any:
        """Convert `value`, which was loaded from `text`. We load that again only if its numbers' digits matter."""
        if self._converter.needs_digits or may_round_an_integer(text):
            digits = Digits()
            return self.convert(digits.load(text), digits)
        return self.convert(value, _NO_DIGITS)


def target_of(kind: Any) -> Target:
    """Making a target takes milliseconds, so we keep the latest."""
    try:
        hash(kind)
    except TypeError:  # An `Annotated` may hold anything.
        return Target(kind)
    return _kept_target(kind, repr(kind))


@lru_cache(maxsize=128)
def _kept_target(kind: Any, spelling: str) -> Target:
    """The spelling is in the key because unions are equal in any order, and the order can decide a conversion."""
    return Target(kind)
