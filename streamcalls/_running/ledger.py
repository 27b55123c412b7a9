"""The record of a turn's runs, which keeps a call from running twice. Every parser has one, so it imports little."""

from binascii import a2b_base64
from collections.abc import Callable, Mapping
from copy import deepcopy
from threading import Lock, get_ident
from typing import Any, Literal, NamedTuple, Self

from msgspec import convert

from .._core.errors import ToolError
from .._core.events import Call
from .._core.faults import WITHDRAWN
from .._core.media import Media
from .results import Outcome, failure, outcome_of

_State = Literal["declined", "finished", "interrupted"]
_INTERRUPTED = failure("The tool was interrupted.")
_NOT_STARTED = failure("The run was stopped before this call started, so it was not run.")


class _Entry(NamedTuple):
    """What became of one call. Only a `declined` one, which was answered without a run, may still run."""

    state: _State
    outcome: Outcome


class _Running(NamedTuple):
    """A call in progress: the thread that started it, and whom to tell of its end."""

    thread: int
    listeners: list[Callable[[], object]]


class Ledger:
    """What became of each call, by id. All snapshots of a turn share one, and any thread may use it."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._entries: dict[str, _Entry] = {}
        self._running: dict[str, _Running] = {}
        self.was_stopped = False  # A run has ended, so a call with no entry is one that the run never reached.

    @property
    def results(self) -> dict[str, Any]:
        """This has what each finished tool returned or raised."""
        with self._lock:
            return {id: entry.outcome.result for id, entry in self._entries.items() if entry.state == "finished"}

    def has_started(self, id: str) -> bool:
        entry = self._entries.get(id)
        return entry is not None and entry.state != "declined"

    def has_succeeded(self, id: str) -> bool:
        entry = self._entries.get(id)
        return entry is not None and not entry.outcome.is_error

    def is_answered(self, id: str, or_declined: bool) -> bool:
        """Say whether the call has run to an end. With `or_declined`, an answer without a run counts too."""
        with self._lock:
            if id in self._running:
                return False
            return id in self._entries if or_declined else self.has_started(id)

    def start(self, id: str) -> bool:
        """Take the one run that a call has, if nobody else has. Whoever gets it must call `end`."""
        with self._lock:
            if self.has_started(id):
                return False
            self._entries[id] = _Entry("interrupted", _INTERRUPTED)  # A turn that is stored meanwhile will say this.
            self._running[id] = _Running(get_ident(), [])
            return True

    def end(self, id: str, outcome: Outcome | None) -> None:
        """End a call's run. With no outcome, the call stays interrupted. Only the first end counts."""
        with self._lock:
            run = self._running.pop(id, None)
            if run is None:
                return
            if outcome is not None:
                self._entries[id] = _Entry("finished", outcome)
            for listener in run.listeners:
                listener()

    def decline(self, id: str, outcome: Outcome) -> None:
        """Answer a call without running it."""
        with self._lock:
            if not self.has_started(id):
                self._entries[id] = _Entry("declined", outcome)

    def listen(self, id: str, listener: Callable[[], object]) -> int | None:
        """If the call is running, have `listener` called at its end, and return the thread that started it."""
        with self._lock:
            run = self._running.get(id)
            if run is None:
                return None
            run.listeners.append(listener)
            return run.thread

    def outcome(self, call: Call, is_retracted: bool, given: Mapping[str, Any] | None = None) -> Outcome:
        """Return what a call is answered with: a result that the caller has `given`, or else what is on record."""
        if not call.ok:
            return failure(call.message)
        recorded = self._recorded_outcome(call.id)
        if given and call.id in given:
            # A caller who hands back `turn.results` gets each in the form that it had when its tool returned.
            is_recorded = recorded is not None and recorded.result is given[call.id]
            if not is_recorded:
                return _given_outcome(call, given[call.id])
        if is_retracted and not self.has_started(call.id):
            return failure(WITHDRAWN.message)
        if recorded is not None:
            return recorded
        if self.was_stopped and call.kind != "builtin":
            return _NOT_STARTED
        raise ValueError(
            f"there is no result for the call {call.id!r} to {call.name!r}: run it, or give results by call id"
        )

    def _recorded_outcome(self, id: str) -> Outcome | None:
        """A call in progress has no outcome yet. Once the run has been stopped, it counts as interrupted."""
        with self._lock:
            if id not in self._entries or (id in self._running and not self.was_stopped):
                return None
            return self._entries[id].outcome

    def to_data(self) -> dict[str, Any]:
        """Return the ledger as plain JSON values. Each result is kept in the form that the model sees."""
        with self._lock:
            return {id: _entry_to_data(entry) for id, entry in self._entries.items()}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        """Undo `to_data`. A call that was running then is interrupted here, and does not run again."""
        ledger = cls()
        ledger._entries = {id: _entry_from_data(entry) for id, entry in data.items()}
        return ledger


def _given_outcome(call: Call, result: Any) -> Outcome:
    try:
        return outcome_of(result)
    except TypeError as error:
        raise TypeError(f"for the call {call.id!r} to {call.name!r}, {error}") from None


def _entry_to_data(entry: _Entry) -> dict[str, Any]:
    state, outcome = entry
    parts = [_part_to_data(part) for part in outcome.parts]
    data = {"state": state, "is_error": outcome.is_error, "value": outcome.value, "parts": parts}
    if outcome.objects:
        data["objects"] = list(outcome.objects)
    return data


def _entry_from_data(data: Mapping[str, Any]) -> _Entry:
    value, is_error = data["value"], convert(data["is_error"], bool)
    parts = [_part_from_data(part) for part in data["parts"]]
    result: Any  # What the tool returned is gone, so `turn.results` gets the nearest thing to it.
    if is_error:
        result = ToolError(value)
    elif not parts:
        result = deepcopy(value)
    else:
        result = parts[0] if len(parts) == 1 else parts
    objects = convert(data.get("objects", ()), tuple[int, ...])
    return _Entry(convert(data["state"], _State), Outcome(result, is_error, value, tuple(parts), objects))


def _part_to_data(part: str | Media) -> Any:
    return part if isinstance(part, str) else {"data": part.base64, "media_type": part.media_type}


def _part_from_data(part: Any) -> str | Media:
    return part if isinstance(part, str) else Media(a2b_base64(part["data"]), part["media_type"])
