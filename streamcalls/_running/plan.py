"""What may run. The defaults are the safe ones: only what was declared, validated, approved and not taken back."""

import inspect
import logging
from collections.abc import Callable, Container, Iterable, Mapping
from typing import Any, NamedTuple, Protocol

from msgspec import structs, to_builtins

from .._core.errors import ToolError
from .._core.events import Call, InvalidCall, ToolCall, ToolResult
from .._core.faults import WITHDRAWN, Fault
from .._core.strings import quoted
from .._tools.catalog import Catalog
from .._tools.functions.binding import Binding
from .._tools.functions.digits import Digits
from .._tools.functions.signatures import is_async, name_of
from .._tools.lists.availability import DEFAULT_NAMESPACE
from .._tools.tool import Tool, qualified
from .ledger import Ledger
from .options import AsyncApprove, Functions, check_approve, refusal_in
from .results import Outcome, failure, outcome_of

_UNSENDABLE = "The tool ran, but its result could not be sent."
# Anthropic's models know these two answers word for word.
_AFTER_A_FAILED_ACTION = {
    "computer": "Not executed: an earlier computer action in this turn failed.",
    "browser": "Not executed: an earlier action in this turn failed.",
}
logger = logging.getLogger("streamcalls")


class TurnState(Protocol):
    """What a run reads of its turn. While a stream is read, both can grow."""

    @property
    def tools(self) -> Catalog | None: ...

    @property
    def retracted(self) -> Container[str]: ...


class EndedTurn(NamedTuple):
    tools: Catalog | None
    retracted: Container[str]


class Job(NamedTuple):
    """A call that has passed every check, and its function with the arguments bound."""

    call: ToolCall  # This is what `approve` is shown. Its arguments are new, and are those that will run.
    function: Callable[[], Any]
    is_async: bool

    def attempt(self) -> Any:
        """What the function returns or raises."""
        try:
            return self.function()
        except Exception as error:
            return error


class Plan:
    """One run's decisions and records, for both the sync and the async runner.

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
        is_closed: Callable[[], bool] = bool,
        check_reply: Callable[[], object] = bool,
    ) -> None:
        if turn.tools is None:
            raise ValueError("running needs tools=, because only declared and validated calls may run")
        if type(concurrency) is not int or concurrency < 1:
            raise ValueError(f"concurrency must be a positive integer, not {concurrency!r}")
        check_approve(approve)
        self.ledger = ledger
        self._given = {} if functions is None else _by_name(functions)
        self.functions = {name: binding.function for name, binding in turn.tools.functions.items()} | self._given
        self._bindings = dict(turn.tools.functions)  # Those of `_given` join them at their first call.
        self.approve = approve
        self.concurrency = concurrency
        self._turn = turn
        self._is_closed = is_closed
        self._check_reply = check_reply
        self._is_stopped = False
        self._last_actions: dict[str, str] = {}  # By toolset, the id of the latest call to it.
        self._earlier_actions: dict[str, tuple[str, str]] = {}  # By an action's id, its toolset and the id before it.
        self._unreported: set[str] = set()
        if missing := self._tools_without_functions(turn.tools):
            raise ValueError(f"there is no function for the declared tool {', '.join(map(repr, missing))}")

    def _tools_without_functions(self, tools: Catalog) -> list[str]:
        return [
            tool.name
            for tool in tools.tools
            if tool.definition.has_schema
            and self.functions.keys().isdisjoint(_function_names(tool, tools))
            and tool.name not in tools.loaded
            and tools.allows(tool)
        ]

    def stop(self) -> None:
        """Let nothing more start. The turn can then be answered, whatever the run had reached."""
        self._is_stopped = self.ledger.was_stopped = True

    def may_start(self) -> bool:
        return not (self._is_stopped or self._is_closed())

    def calls_in(self, events: Iterable[Any]) -> list[Call]:
        """The calls to answer among these events. Raises if there is one that a run cannot answer."""
        calls = [event for event in events if isinstance(event, (ToolCall, InvalidCall))]
        if not (calls and self.may_start()):
            return []
        self._check_reply()
        for call in calls:
            if call.ok and call.kind == "builtin":
                raise ValueError(f"run cannot answer the built-in {call.name}: give its reply item to turn.messages()")
        for call in calls:
            self._note_action(call)
        return calls

    def _note_action(self, call: Call) -> None:
        tools = self._turn.tools
        if toolset := tools and tools.toolset_of(call.namespace, call.name):
            if toolset in self._last_actions:
                self._earlier_actions[call.id] = toolset, self._last_actions[toolset]
            self._last_actions[toolset] = call.id
            self._unreported.add(call.id)

    def must_wait(self, call: Call) -> bool:
        """A model plans a computer's actions as a sequence, so each waits for the one before it."""
        return call.id in self._earlier_actions and self._earlier_actions[call.id][1] in self._unreported

    def prepare(self, call: Call) -> Job | None:
        """The call's job; or None if it needs none, because it has run or is answered without a run."""
        if not call.ok or self.ledger.has_started(call.id) or self._withdraws(call):
            return None
        try:
            return self._job(call)
        except Exception as error:
            self.ledger.decline(call.id, _failed(call, error))
            return None

    def _job(self, call: ToolCall) -> Job:
        if call.id in self._earlier_actions:
            toolset, earlier = self._earlier_actions[call.id]
            if not self.ledger.has_succeeded(earlier):
                raise ToolError(_AFTER_A_FAILED_ACTION[toolset])
        tools = self._turn.tools
        tool = None if tools is None else tools.find(call.namespace, call.name)
        binding = self._binding_for(call, tool, tools) if tools and tool else None
        if tools is None or tool is None or binding is None:
            raise ToolError(f"The tool {quoted(call.name)} is not available.")
        digits = Digits()
        arguments = _arguments_of(call, tool, tools, digits)
        shown = structs.replace(call, arguments=to_builtins(arguments)) if self.approve else call
        if tool.definition.is_from_function:
            function = binding.apply_typed(arguments, digits)
        else:
            function = binding.apply_handwritten(arguments, digits, tool.properties)
        return Job(shown, function, is_async(binding.function))

    def _binding_for(self, call: ToolCall, tool: Tool, tools: Catalog) -> Binding | None:
        names = [qualified(call.namespace, call.name), *_function_names(tool, tools)]
        return next(filter(None, map(self._binding, names)), None)

    def _binding(self, name: str) -> Binding | None:
        if name in self._given:
            self._bindings[name] = Binding(self._given.pop(name))
        return self._bindings.get(name)

    def _withdraws(self, call: ToolCall) -> bool:
        if is_retracted := call.id in self._turn.retracted:
            self.ledger.decline(call.id, failure(WITHDRAWN.message))
        return is_retracted

    def heeds(self, call: ToolCall, verdict: object) -> bool:
        """Whether what `approve` said allows the call. If not, the call is answered with the refusal."""
        if reason := refusal_in(verdict):
            self.ledger.decline(call.id, failure(reason))
        return verdict is True

    def start(self, call: ToolCall) -> bool:
        """The last check, after a wait in a queue or for `approve`. True gives the caller the call's one run."""
        return self.may_start() and not self._withdraws(call) and self.ledger.start(call.id)

    def finish(self, call: ToolCall, result: Any) -> None:
        """Record what a tool returned or raised."""
        if inspect.isgenerator(result) or inspect.isasyncgen(result):
            result = TypeError("the tool returned a generator, whose body has not run: return its values instead")
        elif inspect.isawaitable(result):
            if inspect.iscoroutine(result):
                result.close()
            result = TypeError("the tool returned an awaitable: await it in the tool, and use an async run")
        try:
            outcome = _failed(call, result) if isinstance(result, BaseException) else outcome_of(result)
        except TypeError:
            logger.exception("the result of the tool %r could not be sent", call.name)
            outcome = Outcome(result, False, _UNSENDABLE)
        self.ledger.end(call.id, outcome)

    def report(self, call: Call) -> list[ToolResult]:
        """The event for a call that this run is done with; none if the run stopped before it."""
        self._unreported.discard(call.id)
        if call.ok and not self.ledger.is_answered(call.id, or_declined=self.may_start()):
            return []
        outcome = self.ledger.outcome(call, call.id in self._turn.retracted)
        return [ToolResult(call.index, call.id, call.name, outcome.result, outcome.is_error)]


def _function_names(tool: Tool, tools: Catalog) -> list[str]:
    """The names that a tool's function can be given under. In the default namespace it needs no prefix."""
    name = tool.definition.name
    if tool.definition.namespace == DEFAULT_NAMESPACE and tools.find(None, name) is tool:
        return [tool.name, name]
    return [tool.name]


def _arguments_of(call: ToolCall, tool: Tool, tools: Catalog, digits: Digits) -> dict[str, Any]:
    """We read the model's text again, since the caller may have changed `call.arguments`."""
    written = {"input": call.raw} if call.kind == "custom" else digits.load(call.raw)
    checked = tools.check(call.namespace, call.name, call.kind, written, len(call.raw))
    if isinstance(checked, Fault):
        raise ToolError(checked.message)
    arguments: dict[str, Any] = written if checked is written else digits.load_retyped(written, checked)
    if extra := tool.undeclared_keys(arguments):  # Else the model could set any parameter of the Python function.
        raise ToolError(f"The tool has no argument {', '.join(map(quoted, extra[:5]))}, so it was not run.")
    return arguments


def _failed(call: Call, error: BaseException) -> Outcome:
    if not isinstance(error, ToolError):
        logger.error("the tool %r failed", call.name, exc_info=error)
    return outcome_of(error)


def _by_name(functions: Functions) -> dict[str, Callable[..., Any]]:
    if callable(functions):
        raise TypeError("functions must be a list of callables, or a mapping by name")
    pairs = functions.items() if isinstance(functions, Mapping) else ((name_of(one), one) for one in functions)
    named: dict[str, Callable[..., Any]] = {}
    for name, function in pairs:
        if not callable(function):
            raise TypeError(f"{function!r} is not callable")
        if name is None:
            raise TypeError(f"{function!r} has no name: pass the functions as a mapping by name")
        if name in named:
            raise ValueError(f"two functions are named {name!r}: pass them as a mapping by tool name")
        named[name] = function
    return named
