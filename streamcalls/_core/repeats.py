"""Comparing a call with what came before: an earlier call, or its own earlier arguments."""

import json
from collections.abc import Sequence

from .events import Kind, has_arguments
from .faults import Fault
from .json.splitting import Parsed, has_structure, parse_arguments
from .limits import Limits
from .pending import MARKUP, PendingCall


class Repeats:
    """Finds the calls that a server or a gateway has sent a second time.

    A call repeats a valid one with the same tool and arguments if they share an id, or if just one of the two stood in
    the model's text, or if a gateway may have begun the response again between them.
    A call with no text repeats any earlier one that had its id and name, and some text.
    """

    def __init__(self) -> None:
        self._remembered = 0  # We have remembered this many of the turn's calls.
        self._named_ids: set[tuple[str, str]] = set()
        self._by_id: set[tuple[str, object]] = set()
        self._by_source: set[tuple[bool, object]] = set()  # The flag says whether the call stood in the text.
        self._sent_first: set[object] = set()

    def has(self, call: PendingCall, namespace: str | None, name: str, raw: str, begun: Sequence[PendingCall]) -> bool:
        while begun[self._remembered] is not call:
            self._remember(begun[self._remembered])
            self._remembered += 1
        is_in_text = call.boundary is MARKUP
        has_no_text = raw == "" or (raw == "{}" and call.lacks_braces())
        if has_no_text and not is_in_text and (call.id, name) in self._named_ids:
            return True
        content = namespace, name, fingerprint(raw, call.kind)
        if call.may_be_resent and content in self._sent_first:
            return True
        return (call.id, content) in self._by_id or (not is_in_text, content) in self._by_source

    def _remember(self, call: PendingCall) -> None:
        for result in call.released_as:
            if result.raw and call.id:
                self._named_ids.add((call.id, result.name))
            if result.ok:
                content = result.namespace, result.name, fingerprint(result.raw, result.kind)
                self._by_source.add((call.boundary is MARKUP, content))
                if not call.may_be_resent:
                    self._sent_first.add(content)
                if call.id:
                    self._by_id.add((call.id, content))


def fingerprint(raw: str, kind: Kind) -> str:
    """Two valid argument texts have the same fingerprint if their values are the same."""
    if kind == "custom":
        return raw
    return json.dumps(json.loads(raw, strict=False, parse_float=_number), sort_keys=True)


def _number(text: str) -> int | float:
    number = float(text)
    return int(number) if number.is_integer() else number


def says_nothing_new(call: PendingCall, text: str, limits: Limits) -> bool:
    """Whether text that came after a call's release is a copy of its arguments, or a stray token."""
    if text.strip() in (result.raw.strip() for result in call.released_as):
        return True
    if call.kind != "function":
        return False
    return not has_structure(text) or _fingerprints(parse_arguments(text, limits)) <= _objects_of(call, limits)


def contradicts(text: str, call: PendingCall, limits: Limits) -> bool:
    """Whether a call's final form, which has other text, has other values too. Empty arguments contradict nothing."""
    if call.kind != "function":
        return bool(call.released_as or call.buffer.text())
    final = _fingerprints(parse_arguments(text, limits))
    earlier = _objects_of(call, limits) if final else set()
    return bool(earlier) and not final <= earlier


def _objects_of(call: PendingCall, limits: Limits) -> set[str | None]:
    """The whole objects that a call has had. We go by its text, since the caller may have changed its `arguments`."""
    if call.released_as:
        return {fingerprint(result.raw, "function") for result in call.released_as if has_arguments(result)}
    return _fingerprints(parse_arguments(call.buffer.text(), limits)) - {None}


def _fingerprints(parsed: list[Parsed]) -> set[str | None]:
    """None stands for any text that is no whole object."""
    return {None if isinstance(value, Fault) else fingerprint(raw, "function") for raw, value in parsed}
