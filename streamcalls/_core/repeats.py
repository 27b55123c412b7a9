"""Comparing a call with what came before: an earlier call, or its own earlier arguments."""

import json
from collections.abc import Sequence

from .draft import Draft
from .events import Kind, has_arguments
from .faults import Fault
from .json.splitting import Reading, has_structure, read_arguments
from .limits import Limits
from .release import has_no_text
from .states import TEXT


class Repeats:
    """A call repeats a valid one if they are alike and share an id, or if just one of them was found in the text.

    A call with no text repeats any call that had its id and name, and some text.
    """

    def __init__(self) -> None:
        self._seen: set[tuple[object, ...]] = set()
        self._drafts_seen = 0

    def has(self, draft: Draft, namespace: str | None, name: str, raw: str, drafts: Sequence[Draft]) -> bool:
        while (earlier := drafts[self._drafts_seen]) is not draft:
            self._drafts_seen += 1
            for call in earlier.calls:
                if call.raw and earlier.id:
                    self._seen.add((earlier.id, call.name))
                if call.ok:
                    likeness = call.namespace, call.name, fingerprint(call.raw, call.kind)
                    self._seen.update([(earlier.id or None, likeness), (earlier.origin is TEXT, likeness)])
        is_bare_head = draft.origin is not TEXT and (raw == "" or (raw == "{}" and has_no_text(draft)))
        if is_bare_head and (draft.id, name) in self._seen:
            return True
        likeness = namespace, name, fingerprint(raw, draft.kind)
        return (draft.id, likeness) in self._seen or (draft.origin is not TEXT, likeness) in self._seen


def fingerprint(raw: str, kind: Kind) -> str:
    """The same for two valid argument texts if their values are the same."""
    return raw if kind == "custom" else json.dumps(json.loads(raw, strict=False, parse_float=_number), sort_keys=True)


def _number(text: str) -> int | float:
    number = float(text)
    return int(number) if number.is_integer() else number


def says_nothing_new(draft: Draft, text: str, limits: Limits) -> bool:
    """Whether text that came after a call's release is a copy of its arguments, or a stray token."""
    if text.strip() in (call.raw.strip() for call in draft.calls):
        return True
    if draft.kind != "function":
        return False
    return not has_structure(text) or _fingerprints(read_arguments(text, limits)) <= _stated(draft, limits)


def differs(draft: Draft, text: str, limits: Limits) -> bool:
    """Whether a final form with other text contradicts a call that has ended. Empty arguments contradict nothing."""
    if draft.kind != "function":
        return bool(draft.calls or draft.text())
    final = _fingerprints(read_arguments(text, limits))
    stated = _stated(draft, limits) if final else set()
    return bool(stated) and not final <= stated


def _stated(draft: Draft, limits: Limits) -> set[str | None]:
    """The whole objects that a call has had. Its own `arguments` may have been changed since, so not those."""
    if draft.calls:
        return {fingerprint(call.raw, "function") for call in draft.calls if has_arguments(call)}
    return _fingerprints(read_arguments(draft.text(), limits)) - {None}


def _fingerprints(readings: list[Reading]) -> set[str | None]:
    return {None if isinstance(value, Fault) else fingerprint(raw, "function") for raw, value in readings}
