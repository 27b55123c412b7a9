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
    """Only a `declined` call, which was answered without a run, may still run."""

    state: _State
    outcome: Outcome


class _Run(NamedTuple):
    """A run in progress: the thread that started it, and whom to tell of its end."""

    thread: int
    listeners: list[Callable[[], object]]


class Ledger:
    """What became of each call, by id. All snapshots of a turn share one, and any thread may use it."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._entries: dict[str, _Entry] = {}
        self._runs: dict[str, _Run] = {}
        self.was_stopped = False  # A run has ended, so a call with no entry is one that the run never reached.

    @property
    def results(self) -> dict[str, Any]:
        """What each finished tool returned or raised."""
        with self._lock:
            return {id: entry.outcome.result for id, entry in self._entries.items() if entry.state == "finished"}

    def has_started(self, id: str) -> bool:
        entry = self._entries.get(id)
        return entry is not None and entry.state != "declined"

    def has_succeeded(self, id: str) -> bool:
        entry = self._entries.get(id)
        return entry is not None and not entry.outcome.is_error

    def is_answered(self, id: str, or_declined: bool) -> bool:
        """Whether the call's run is over; or, if that is enough, whether it was answered without one."""
        with self._lock:
            return id not in self._runs and (id in self._entries if or_declined else self.has_started(id))

    def start(self, id: str) -> bool:
        """Take the one run that a call has, if nobody else has. Whoever gets it must call `end`."""
        with self._lock:
            if self.has_started(id):
                return False
            self._entries[id] = _Entry("interrupted", _INTERRUPTED)  # What a copy that is made meanwhile will say.
            self._runs[id] = _Run(get_ident(), [])
            return True

    def end(self, id: str, outcome: Outcome | None) -> None:
        """End a run; with None, as interrupted. Only the first end counts."""
        with self._lock:
            if (run := self._runs.pop(id, None)) is None:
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
            if (run := self._runs.get(id)) is None:
                return None
            run.listeners.append(listener)
            return run.thread

    def outcome(self, call: Call, is_retracted: bool, given: Mapping[str, Any] | None = None) -> Outcome:
        """What a call is answered with: a result that the caller has `given`, or else what is on record."""
        if not call.ok:
            return failure(call.message)
        with self._lock:
            entry = None if call.id in self._runs and not self.was_stopped else self._entries.get(call.id)
        if given and call.id in given and not (entry and entry.outcome.result is given[call.id]):
            try:
                return outcome_of(given[call.id])
            except TypeError as error:
                raise TypeError(f"for the call {call.id!r} to {call.name!r}, {error}") from None
        if is_retracted and not self.has_started(call.id):
            return failure(WITHDRAWN.message)
        if entry is None and self.was_stopped and call.kind != "builtin":
            return _NOT_STARTED
        if entry is None:
            raise ValueError(
                f"there is no result for the call {call.id!r} to {call.name!r}: run it, or give results by call id"
            )
        return entry.outcome

    def to_data(self) -> dict[str, Any]:
        """As plain JSON values. Each result is kept in the form that the model sees."""
        with self._lock:
            return {id: _entry_to_data(entry) for id, entry in self._entries.items()}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> Self:
        """The inverse of `to_data`. A call that was running then is interrupted here, and does not run again."""
        ledger = cls()
        ledger._entries = {id: _entry_from_data(entry) for id, entry in data.items()}
        return ledger


def _entry_to_data(entry: _Entry) -> dict[str, Any]:
    state, outcome = entry
    parts = [
        part if isinstance(part, str) else {"data": part.base64, "media_type": part.media_type}
        for part in outcome.parts
    ]
    data = {"state": state, "is_error": outcome.is_error, "value": outcome.value, "parts": parts}
    return data | {"objects": list(outcome.objects)} if outcome.objects else data


def _entry_from_data(data: Mapping[str, Any]) -> _Entry:
    value, is_error = data["value"], convert(data["is_error"], bool)
    parts = [
        part if isinstance(part, str) else Media(a2b_base64(part["data"]), part["media_type"]) for part in data["parts"]
    ]
    result: Any = parts[0] if len(parts) == 1 else parts
    if is_error:
        result = ToolError(value)
    elif not parts:
        result = deepcopy(value)
    objects = convert(data.get("objects", ()), tuple[int, ...])
    return _Entry(convert(data["state"], _State), Outcome(result, is_error, value, tuple(parts), objects))
