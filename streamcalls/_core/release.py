"""When a waiting call may be released, and what its text then means.

These rules change nothing: the `CallQueue` acts on them. Where a call's text is "empty", it is `""`, `null` or `{}`.
"""

from collections.abc import Sequence

from .faults import CUT_OFF, Fault
from .json.splitting import SNAPSHOTS, Parsed, has_structure, is_placeholder, parse_arguments
from .limits import Limits
from .pending import AWAITS_END, AWAITS_NEXT, MARKUP, NEXT_CALL, OPEN, CallState, PendingCall
from .quirks import Quirk
from .strings import has_surrogate

_HALF_PAIR = Fault("malformed", "The input holds half of a surrogate pair.")


def while_streaming(call: PendingCall, calls_begun: int, is_newest: bool, limits: Limits) -> list[Parsed] | CallState:
    """Decide about the oldest waiting call. This gives its arguments if it may leave, or the state to wait in."""
    state = call.state
    if call.buffer.is_too_long:
        return _parse(call, limits)
    if state is OPEN:
        is_overtaken = call.boundary is NEXT_CALL and not is_newest
        return _when_overtaken(call, limits) if is_overtaken else OPEN
    # Once a later call has begun, we know that no more text is coming for this one.
    is_settled = call.boundary is MARKUP or calls_begun > call.calls_before_end
    if state is AWAITS_END or (state is AWAITS_NEXT and not is_settled):
        return state
    return _when_ended(call, is_settled, limits)


def _when_overtaken(call: PendingCall, limits: Limits) -> list[Parsed] | CallState:
    """On Chat Completions, a later call has begun. Calls can interleave there, so this one must have closed."""
    if not call.name or call.fault or call.kind != "function" or not call.is_closed_and_filled():
        return OPEN
    parsed = _parse(call, limits)
    if not parsed or (_has_fault(parsed) and call.buffer.last_snapshot()):
        return AWAITS_END
    return parsed


def _when_ended(call: PendingCall, is_settled: bool, limits: Limits) -> list[Parsed] | CallState:
    """Some servers end a call and then send more of it, so one that is unclosed or empty waits until it is settled."""
    if parsed := _parse(call, limits):
        is_unclosed = parsed[-1][1] is CUT_OFF
        return AWAITS_NEXT if is_unclosed and not is_settled else parsed
    if call.boundary is not MARKUP and call.lacks_braces():
        return AWAITS_END
    return [("{}", {})] if is_settled else AWAITS_NEXT


def at_the_end(call: PendingCall, in_order: bool, limits: Limits) -> list[Parsed]:
    """The arguments of a call that was still waiting when the turn ended. An empty list stands for empty text."""
    # Markup is whole only with its closer, and a custom call's free text has no brace to show that it is whole.
    needs_its_end = call.boundary is MARKUP or (call.kind != "function" and not in_order)
    if needs_its_end and call.state is OPEN and not call.fault:
        return [(call.buffer.text(), CUT_OFF)]
    parsed = _parse(call, limits)
    if in_order and call.boundary is NEXT_CALL and _has_fault(parsed):
        return _last_snapshot(call, limits, otherwise=parsed)
    return parsed


def _last_snapshot(call: PendingCall, limits: Limits, otherwise: list[Parsed]) -> list[Parsed]:
    """Some Chat servers send all the text so far in each fragment, so that only the last fragment counts."""
    snapshot = call.buffer.last_snapshot()
    if not snapshot:
        return otherwise
    parsed = parse_arguments(snapshot, limits)
    return otherwise if _has_fault(parsed) else parsed


def is_meant_to_be_empty(call: PendingCall, in_order: bool, calls_begun: int, is_newest: bool) -> bool:
    """A call that was cut before its first argument is empty too, and would run with the tool's defaults."""
    has_ended = call.state is not OPEN
    if call.boundary is MARKUP:
        return True
    if call.lacks_braces():
        return in_order and (has_ended or call.boundary is NEXT_CALL)
    if call.boundary is NEXT_CALL:
        return in_order or not is_newest
    return in_order or (has_ended and calls_begun > call.calls_before_end)


def false_starts(calls: Sequence[PendingCall], names: Sequence[str]) -> dict[PendingCall, Quirk]:
    """The calls whose arguments may have come as another call, each with the quirk that this would be.

    Some gateways send a call's name and then the whole call again. Others send its name and its arguments as two
    calls, in either order. `names` has each call's declared name.
    """
    nameless = {call for call, name in zip(calls, names, strict=True) if not (name or call.is_blank())}
    nameless_indexes = {call.index for call in nameless} - {None}
    found: dict[PendingCall, Quirk] = {}
    later_labels: set[tuple[str, str, object]] = set()
    following = None
    for call, name in zip(reversed(calls), reversed(names), strict=True):
        by_index, by_id = (name, "index", call.index), (name, "id", call.id)
        if following in nameless or call.index in nameless_indexes:
            found[call] = Quirk.CALL_SPLIT
        elif not later_labels.isdisjoint((by_index, by_id)):
            found[call] = Quirk.CALL_BEGUN_AGAIN
        if call.index is not None:
            later_labels.add(by_index)
        if call.id and not call.is_blank():
            later_labels.add(by_id)
        following = call
    return found


def quirk_of(text: str, parsed: list[Parsed]) -> Quirk | None:
    """What the server did to a call's text, if that text was more or less than its one object."""
    raw, value = parsed[0]
    if len(parsed) > 1:
        return Quirk.ARGUMENTS_JOINED
    if isinstance(value, Fault):
        return Quirk.ARGUMENTS_RESENT if value is SNAPSHOTS else None
    if raw == text or is_placeholder(text):
        return Quirk.ARGUMENTS_NULL if not value and "null" in text else None
    if text.lstrip().startswith('"'):
        return Quirk.ARGUMENTS_ENCODED_TWICE
    if has_structure(text.replace(raw, "", 1)):
        return Quirk.ARGUMENTS_RESENT
    return Quirk.ARGUMENTS_WITH_TAIL


def _parse(call: PendingCall, limits: Limits) -> list[Parsed]:
    text = call.buffer.text()
    if call.fault:
        return [("" if call.fault.reason == "limit" else text, call.fault)]
    if call.kind != "custom":
        return parse_arguments(text, limits)
    if has_surrogate(text):
        return [(text, _HALF_PAIR)]
    return [(text, {"input": text})] if text else []


def _has_fault(parsed: list[Parsed]) -> bool:
    return Fault in [type(value) for _, value in parsed]
