"""The digits that a model wrote for each number. A float cannot keep them, but a `Decimal` or an `int` must."""

import json
import re
from typing import Any

_FLOAT_DIGITS = 15  # A float keeps at least this many.
# JSON text with no match for this has no float that is long or large enough to set `may_have_rounded_integer`.
may_round_an_integer = re.compile(rf"[0-9](?:[eE]|[0-9.]{{{_FLOAT_DIGITS - 1}}})").search


class Digits:
    """Loads a call's JSON, and can then say how each of its floats was written."""

    def __init__(self) -> None:
        # Two floats of one value may be written as 1.1 and 1.10. Only their identity then tells them apart.
        self.is_ambiguous = False
        # Some float is a whole number that may not be the one written, as 9007199254740993.0 becomes ...992.0.
        self.may_have_rounded_integer = False
        self._by_value: dict[float, str] = {}
        self._by_identity: dict[int, tuple[float, str]] = {}  # Keeping the float alive keeps its id from being reused.

    def load(self, text: str) -> Any:
        """Return the value of text that is known to be valid JSON."""
        return json.loads(text, strict=False, parse_float=self._remember)

    def load_retyped(self, written: Any, retyped: Any) -> Any:
        """Redo what `coerce=True` made of a loaded value, so as to learn the digits that had stood in strings."""
        if type(written) is str and type(retyped) is not str:
            return self.load_retyped(self.load(written), retyped)
        if type(written) is dict:
            return {key: self.load_retyped(written[key], member) for key, member in retyped.items()}
        if type(written) is list:
            return list(map(self.load_retyped, written, retyped))
        return written

    def text_of(self, number: float) -> str:
        """Return a float as the model wrote it."""
        if id(number) in self._by_identity:
            return self._by_identity[id(number)][1]
        return self._by_value.get(number, repr(number))

    def _remember(self, text: str) -> float:
        number = float(text)
        self._by_identity[id(number)] = number, text
        if self._by_value.setdefault(number, text) != text:
            self.is_ambiguous = True
        if number.is_integer() and (len(text) > _FLOAT_DIGITS or abs(number) >= 10**_FLOAT_DIGITS):
            self.may_have_rounded_integer = True
        return number
