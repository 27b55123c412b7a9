"""The digits that a model wrote for each number, which a float cannot keep and a `Decimal` must."""

import json
from typing import Any


class Digits:
    """Loads a call's JSON, and can then say how each of its floats was written."""

    def __init__(self) -> None:
        # Two floats of one value may be written as 1.1 and 1.10. Only their identity then tells them apart.
        self.is_ambiguous = False
        self._by_value: dict[float, str] = {}
        self._by_identity: dict[int, tuple[float, str]] = {}  # Holding the float keeps its id from being reused.

    def load(self, text: str) -> Any:
        """The value of text that is known to be valid."""
        return json.loads(text, strict=False, parse_float=self._remember)

    def load_retyped(self, written: Any, retyped: Any) -> Any:
        """What `coerce=True` made of a loaded value, with the digits of the numbers that had stood in strings."""
        if type(written) is str and type(retyped) is not str:
            return self.load_retyped(self.load(written), retyped)
        if type(written) is dict:
            return {key: self.load_retyped(written[key], member) for key, member in retyped.items()}
        if type(written) is list:
            return list(map(self.load_retyped, written, retyped))
        return written

    def of(self, number: float) -> str:
        if id(number) in self._by_identity:
            return self._by_identity[id(number)][1]
        return self._by_value.get(number, repr(number))

    def _remember(self, text: str) -> float:
        number = float(text)
        self._by_identity[id(number)] = number, text
        if self._by_value.setdefault(number, text) != text:
            self.is_ambiguous = True
        return number
