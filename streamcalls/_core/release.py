"""When a held call may leave, and what its text then means. These rules change nothing: the builder acts on them.

Each gives the call's readings if it may leave, or else the state in which it waits.
"""

from collections.abc import Sequence

from .draft import Draft
from .faults import CUT_OFF, Fault
from .json.splitting import SNAPSHOTS, Reading, has_structure, is_placeholder, read_arguments
from .limits import Limits
from .quirks import Quirk
from .states import AWAITS_END, AWAITS_NEXT, OPEN, TEXT, UNMARKED, Life
from .strings import has_surrogate

_HALF_PAIR = Fault("malformed", "The input holds half of a surrogate pair.")


def while_streaming(draft: Draft, calls_begun: int, limits: Limits) -> list[Reading] | Life:
    """Of the first held call. If that is open, it is too long, or is overtaken on a wire that marks no ends."""
    life = draft.life
    if draft.is_too_long:
        return _read(draft, limits)
    if life is OPEN:
        if not draft.name or draft.fault or draft.kind != "function":
            return life
        return _when_overtaken(draft, limits)
    is_settled = draft.origin is TEXT or calls_begun > draft.ended_at
    if life is AWAITS_END or (life is AWAITS_NEXT and not is_settled):
        return life
    readings = _read(draft, limits)
    if readings:
        return readings if is_settled or readings[-1][1] is not CUT_OFF else AWAITS_NEXT
    if draft.origin is not TEXT and has_no_text(draft):
        return AWAITS_END
    return [("{}", {})] if is_settled else AWAITS_NEXT


def _when_overtaken(draft: Draft, limits: Limits) -> list[Reading] | Life:
    """On a wire that marks no ends, a later call has begun. Calls can interleave, so this one must have closed."""
    if not draft.is_closed_and_filled():
        return OPEN
    readings = _read(draft, limits)
    return AWAITS_END if not readings or (_has_fault(readings) and draft.last_snapshot()) else readings


def at_the_end(draft: Draft, in_order: bool, limits: Limits) -> list[Reading]:
    """The readings of a call that was still held when the turn ended. None at all means empty arguments."""
    # Free text has no brace to show that it is whole, and markup is whole only with its closer.
    is_unproven = draft.origin is TEXT or (draft.kind != "function" and not in_order)
    if is_unproven and draft.life is OPEN and not draft.fault:
        return [(draft.text(), CUT_OFF)]
    readings = _read(draft, limits)
    if in_order and draft.origin is UNMARKED and _has_fault(readings) and (snapshot := draft.last_snapshot()):
        alone = read_arguments(snapshot, limits)
        return readings if _has_fault(alone) else alone
    return readings


def means_empty(draft: Draft, in_order: bool, calls_begun: int, is_last: bool) -> bool:
    """Empty arguments look just like a call that was cut before its first one, and would run with the defaults."""
    has_ended = draft.life is not OPEN
    if draft.origin is TEXT:
        return True
    if has_no_text(draft):
        return in_order and (has_ended or draft.origin is UNMARKED)
    if draft.origin is UNMARKED:
        return in_order or not is_last
    return in_order or (has_ended and calls_begun > draft.ended_at)


def mere_heads(drafts: Sequence[Draft], names: Sequence[str]) -> dict[Draft, bool]:
    """The calls whose arguments may have come as another call; and for each, whether that is a nameless one.

    A proxy may send a call's head and then the whole call, make two calls of one, or send the text before its head.
    """
    heads: dict[Draft, bool] = {}
    later: set[tuple[str, str, object]] = set()
    strays = [not (name or draft.is_blank()) for draft, name in zip(drafts, names, strict=True)]
    stray_indexes = {draft.index for draft, is_stray in zip(drafts, strays, strict=True) if is_stray} - {None}
    next_is_stray = False
    for draft, name, is_stray in zip(reversed(drafts), reversed(names), reversed(strays), strict=True):
        is_split = next_is_stray or draft.index in stray_indexes
        if is_split or (name, "index", draft.index) in later or (name, "id", draft.id) in later:
            heads[draft] = is_split
        if draft.index is not None:
            later.add((name, "index", draft.index))
        if draft.id and not draft.is_blank():
            later.add((name, "id", draft.id))
        next_is_stray = is_stray
    return heads


def has_no_text(draft: Draft) -> bool:
    """Of a call whose arguments are empty: whether the model has not even written `{}`."""
    return "}" not in draft.text()


def _read(draft: Draft, limits: Limits) -> list[Reading]:
    text = draft.text()
    if draft.fault:
        return [("" if draft.fault.reason == "limit" else text, draft.fault)]
    if draft.kind != "custom":
        return read_arguments(text, limits)
    return [(text, _HALF_PAIR if has_surrogate(text) else {"input": text})] if text else []


def _has_fault(readings: list[Reading]) -> bool:
    return Fault in [type(value) for _, value in readings]


def quirk_of(text: str, readings: list[Reading]) -> Quirk | None:
    """What the server did to a call's text, if its readings are not just that text."""
    raw, value = readings[0]
    if len(readings) > 1:
        return Quirk.ARGUMENTS_JOINED
    if isinstance(value, Fault):
        return Quirk.ARGUMENTS_RESENT if value is SNAPSHOTS else None
    if raw == text or is_placeholder(text):
        return Quirk.ARGUMENTS_NULL if not value and "null" in text else None
    if text.lstrip().startswith('"'):
        return Quirk.ARGUMENTS_ENCODED_TWICE
    return Quirk.ARGUMENTS_RESENT if has_structure(text.replace(raw, "", 1)) else Quirk.ARGUMENTS_WITH_TAIL
