"""A turn in one line for the log, with no bodies or headers."""

from .._core.events import Call
from .._core.strings import shorten
from .._relay.outgoing import Outgoing
from .._tools.tool import qualified
from .._turns.turn import Turn


def summary(turn: Turn, outgoing: list[Outgoing], failure: str) -> str:
    """Describe a turn, as in `calls; read ok, write refused; quirks id_missing`."""
    by_id = {call.id: call for call in reversed(outgoing)}  # The first choice's calls outrank the others'.
    calls = []
    for call in turn.calls:
        name = shorten(qualified(call.namespace, call.name), 64)
        calls.append(f"{name} {_verdict(call, turn, by_id.get(call.id), bool(failure))}")
    quirks = f"quirks {', '.join(turn.quirks)}" if turn.quirks else ""
    return "; ".join(filter(None, [failure or turn.ending, ", ".join(calls), quirks]))


def _verdict(call: Call, turn: Turn, outgoing: Outgoing | None, has_failed: bool) -> str:
    if not call.ok:
        has_passed = outgoing is not None and not (outgoing.refusal or has_failed)
        return f"{call.reason} but passed on" if has_passed else call.reason
    if call.id in turn.retracted:
        return "retracted"
    if outgoing and outgoing.refusal:
        return "refused"
    return "ok" if outgoing and not has_failed else "unsent"
