"""The view behind `items`: each element of one list, converted."""

from typing import Any

import msgspec

from .._core.events import Path
from .._core.json.loading import load
from .._core.json.splitting import same
from .._core.strings import join_pairs
from .._tools.functions.digits import Digits
from .documents import Document
from .elements import Elements
from .outline import Outline
from .problems import WITHDRAWN, Problem
from .target import Misfit, Target, place_of

_ABSENT = object()


class Items:
    """A `View`. An element that does not fit is reported only by `settle`, since the text may yet be replaced."""

    def __init__(self, target: Target, path: Path, depth: int, coerces: bool) -> None:
        self.out: list[Any] = []
        self.problem: Problem | Exception | None = None
        self._target = target
        self._path = path
        self._depth = depth
        self._element_depth = max(depth - len(path) - 1, 0)
        self._coerces = coerces
        self._shown: dict[int, Any] = {}  # This has the plain value of each yielded element, by its position.
        self.begin(is_answer=False)

    @property
    def has_shown(self) -> bool:
        return bool(self._shown)

    def begin(self, is_answer: bool) -> None:
        self._elements = Elements(Outline(is_answer, self._depth), self._path)
        self._position = 0
        self._may_be_retyped = self._coerces and not is_answer
        if self._shown:  # Only the whole value can tell whether the new text agrees with what was yielded.
            self._elements.stop()

    def feed(self, text: str) -> None:
        for element in self._elements.feed(text) or ():
            if not self._take(join_pairs(element)):
                self._elements.stop()
                return
            self._position += 1

    def settle(self, document: Document) -> bool:
        shown, self._shown = self._shown, {}
        digits = Digits()
        found = _value_at(document.load(digits), self._path)
        elements = found if type(found) is list else []
        last_shown = max(shown, default=-1)
        if last_shown >= len(elements) or not _is_same(list(shown.values()), [elements[at] for at in shown]):
            return False
        if found is _ABSENT:
            self._report(Problem("missing", f"{place_of(self._path)} is missing. It must be a list."))
        elif found is not elements:
            self._report(Problem("schema", f"{place_of(self._path)} must be a list."))
        for position, element in enumerate(elements):
            if position not in shown:
                self._take_unshown(element, digits, position, was_skipped=position < last_shown)
        return True

    def _take(self, text: str) -> bool:
        """Yield an element if it fits, and say whether the next one may follow before the value is whole."""
        try:
            value = load(text, self._element_depth)
            self.out.append(self._target.convert_loaded(value, text))
        except Misfit:
            return not self._may_be_retyped
        except Exception:  # The text is malformed, or the caller's own validator failed. `settle` will meet either.
            return False
        self._shown[self._position] = value
        return True

    def _take_unshown(self, element: Any, digits: Digits, position: int, was_skipped: bool) -> None:
        try:
            converted = self._target.convert(element, digits)
        except Misfit as misfit:
            self._report(misfit.problem_at((*self._path, position)))
        except Exception as error:  # A listener must not raise, so the caller gets their validator's error at the end.
            self._report(error)
        else:
            if was_skipped:  # We skipped what stood here before, and later elements have been yielded since.
                self._report(WITHDRAWN)
            else:
                self.out.append(converted)

    def _report(self, problem: Problem | Exception) -> None:
        self.problem = self.problem or problem


def _value_at(value: Any, path: Path) -> Any:
    for step in path:
        is_key = type(value) is dict and step in value
        is_position = type(value) is list and type(step) is int and step < len(value)
        if not (is_key or is_position):
            return _ABSENT
        value = value[step]
    return value


def _is_same(first: Any, second: Any) -> bool:
    """Comparing the encoded forms is far quicker, and fails only if keys have moved or a number is spelled anew."""
    return msgspec.json.encode(first) == msgspec.json.encode(second) or same(first, second)
