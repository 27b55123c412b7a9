"""What may run: only a call that was declared, validated, approved and not taken back.

A runner takes each call through these steps of its `Plan`, and goes straight to `report` if one of them says no:

    calls_in  ->  prepare  ->  apply_verdict  ->  start  ->  finish  ->  report
"""

import inspect
import logging
from collections.abc import Callable, Container, Iterable
from typing import Any, NamedTuple, Protocol

from .._core.errors import ToolError
from .._core.events import Call, InvalidCall, ToolCall, ToolResult
from .._core.faults import WITHDRAWN
from .._tools.catalog import Catalog
from .actions import ActionOrder
from .jobs import Job, JobMaker
from .ledger import Ledger
from .options import AsyncApprove, Functions, check_approve, check_timeout, refusal_in
from .results import Outcome, failure, outcome_of

_UNSENDABLE = "The tool ran, but its result could not be sent."
logger = logging.getLogger("streamcalls")


class TurnState(Protocol):
    """What a run reads of its turn. While a stream is read, both can grow."""

    @property
    def tools(self) -> Catalog | None: ...

    @property
    def retracted(self) -> Container[str]: ...


class EndedTurn(NamedTuple):
    """The `TurnState` of a turn that has been read to its end."""

    tools: Catalog | None
    retracted: Container[str]


class Plan:
    """One run's decisions, for both the sync and the async runner. It records what happens in the turn's ledger.

    `is_closed` says whether the stream has failed or been closed. `check_reply` is called before any call of a batch
    runs, and raises if the turn could not be answered.
    """

    def __init__(
        self,
        turn: TurnState,
        ledger: Ledger,
        functions: Functions | None,
        approve: AsyncApprove | None,
        concurrency: int,
        timeout: float | None,
        is_closed: Callable[[], bool] = lambda: False,
        check_reply: Callable[[], object] = lambda: None,
    ) -> None:
        if turn.tools is None:
            raise ValueError("running needs tools=, because only declared and validated calls may run")
        if type(concurrency) is not int or concurrency < 1:
            raise ValueError(f"concurrency must be a positive integer, not {concurrency!r}")
        check_approve(approve)
        check_timeout(timeout)
        self._job_maker = JobMaker(turn.tools, functions)
        self.functions = self._job_maker.functions
        self.ledger = ledger
        self.actions = ActionOrder(ledger)
        self.approve = approve
        self.concurrency = concurrency
        self.timeout = timeout
        self._turn = turn
        self._is_closed = is_closed
        self._check_reply = check_reply
        self._is_stopped = False

    def stop(self) -> None:
        """Let nothing more start. The turn can then be answered, whatever the run had reached."""
        self._is_stopped = True
        self.ledger.was_stopped = True

    def may_start(self) -> bool:
        return not (self._is_stopped or self._is_closed())

    def calls_in(self, events: Iterable[Any]) -> list[Call]:
        """Return the calls to answer among these events. Raises `ValueError` if a run cannot answer one."""
        calls = [event for event in events if isinstance(event, (ToolCall, InvalidCall))]
        if not (calls and self.may_start()):
            return []
        self._check_reply()
        for call in calls:
            if call.ok and call.kind == "builtin":
                raise ValueError(f"run cannot answer the built-in {call.name}: give its reply item to turn.messages()")
        tools = self._turn.tools
        for call in calls:
            toolset = tools and tools.toolset_of(call.namespace, call.name)
            if toolset:
                self.actions.append(call.id, toolset)
        return calls

    def prepare(self, call: Call) -> Job | None:
        """Return the call's job, or None if the call has run already or is answered without a run."""
        if not call.ok or self.ledger.has_started(call.id) or self._decline_if_retracted(call):
            return None
        try:
            self.actions.require_earlier_success(call.id)
            return self._job_maker.job_for(call, self._turn.tools, is_shown=self.approve is not None)
        except Exception as error:
            self.ledger.decline(call.id, _logged_failure(call, error))
            return None

    def apply_verdict(self, call: ToolCall, verdict: object) -> bool:
        """Say whether what `approve` returned allows the call. If it does not, answer the call with the refusal."""
        refusal = refusal_in(verdict)
        if refusal:
            self.ledger.decline(call.id, failure(refusal))
        return not refusal

    def start(self, call: ToolCall) -> bool:
        """Check once more, after any wait for a thread or for `approve`. True gives the caller the call's one run."""
        return self.may_start() and not self._decline_if_retracted(call) and self.ledger.start(call.id)

    def finish(self, call: ToolCall, result: Any) -> None:
        """Record what a tool returned or raised."""
        if inspect.isgenerator(result) or inspect.isasyncgen(result):
            result = TypeError("the tool returned a generator, whose body has not run: return its values instead")
        elif inspect.isawaitable(result):
            if inspect.iscoroutine(result):
                result.close()
            result = TypeError("the tool returned an awaitable: await it in the tool, and use an async run")
        try:
            outcome = _logged_failure(call, result) if isinstance(result, BaseException) else outcome_of(result)
        except TypeError:
            logger.exception("the result of the tool %r could not be sent", call.name)
            outcome = Outcome(result, False, _UNSENDABLE)
        self.ledger.end(call.id, outcome)

    def interrupt(self, call: ToolCall) -> None:
        """Record that Ctrl-C or its like has cut a started call short, and stop the run."""
        self.stop()
        self.ledger.end(call.id, None)

    def report(self, call: Call) -> list[ToolResult]:
        """Return the event for a call that this run is done with. The list is empty if the run stopped before it."""
        self.actions.mark_answered(call.id)
        if call.ok and not self.ledger.is_answered(call.id, or_declined=self.may_start()):
            return []
        outcome = self.ledger.outcome(call, call.id in self._turn.retracted)
        told = outcome.parts or outcome.value
        return [ToolResult(call.index, call.id, call.name, outcome.result, outcome.is_error, told)]

    def _decline_if_retracted(self, call: ToolCall) -> bool:
        is_retracted = call.id in self._turn.retracted
        if is_retracted:
            self.ledger.decline(call.id, failure(WITHDRAWN.message))
        return is_retracted


def _logged_failure(call: Call, error: BaseException) -> Outcome:
    """The model is told only the type of an unexpected exception, so we log the rest."""
    if not isinstance(error, ToolError):
        logger.error("the tool %r failed", call.name, exc_info=error)
    return outcome_of(error)
