"""Running a turn's calls. The defaults are the safe ones: only what was declared, validated and not taken back."""

import inspect
import logging
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import Any

from .._errors import ToolError
from .._events import Call, ToolCall
from .._faults import WITHDRAWN
from .._json.loading import reload
from .._strings import quoted
from .._tools.toolset import Toolset, qualified
from .._turn import Functions, Ledger
from .results import as_json_value

_INTERRUPTED = ToolError("The tool was interrupted.")
logger = logging.getLogger("streamcalls")


def is_async(function: Callable[..., Any]) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


class Plan:
    """Decides what may run and keeps the results, for both the sync and the async runner."""

    def __init__(
        self, tools: Toolset | None, functions: Functions, concurrency: int, ledger: Ledger, results: dict[str, Any]
    ) -> None:
        if tools is None:
            raise ValueError("running needs tools=, because only declared and validated calls may run")
        if type(concurrency) is not int or concurrency < 1:
            raise ValueError(f"concurrency must be a positive integer, not {concurrency!r}")
        self.tools = tools
        self.functions = _by_name(functions)
        self.concurrency = concurrency
        self.ledger = ledger
        self.results = results
        self.retracted: Container[str] = ()
        # The results as they were when they came: a later tool may change their objects.
        self.sent: dict[str, Any] = {}
        self.stopped = False
        self.is_interrupted: Callable[[], bool] = bool  # Whether the stream that is being read has failed.
        declared = (tool.name for tool in tools._tools.values() if tool.definition.schema is not None)
        if missing := [name for name in declared if name not in self.functions]:
            raise ValueError(f"there is no function for the declared tool {', '.join(map(repr, missing))}")

    def runnable(self, calls: Sequence[Call]) -> list[ToolCall]:
        valid = [call for call in calls if call.ok]
        for call in valid:
            if call.kind == "builtin":
                raise ValueError(f"run cannot answer the built-in {call.name}: give its reply item to turn.messages()")
        return valid

    def prepare(self, call: ToolCall) -> tuple[Callable[..., Any], dict[str, Any]] | None:
        """The function and its own copy of the arguments; or None, once the call has a result without a run."""
        tool = self.tools.find(call.namespace, call.name)
        assert tool
        function = self.functions.get(qualified(call.namespace, call.name), self.functions.get(tool.name))
        arguments = {"input": call.raw} if call.kind == "custom" else reload(call.raw)
        if earlier := [outcome for ran, outcome in self.ledger.get(call.id, ()) if ran == function]:
            self.results[call.id], self.sent[call.id] = earlier[-1]
        elif call.id in self.retracted:
            self.results[call.id] = ToolError(WITHDRAWN.message)
        elif function is None:
            self.results[call.id] = ToolError(f"The tool {quoted(call.name)} is not available.")
        elif extra := tool.undeclared_keys(arguments):
            # Else the model could set any parameter of the Python function.
            keys = ", ".join(map(quoted, extra[:5]))
            self.results[call.id] = ToolError(f"The tool has no argument {keys}, so it was not run.")
        else:
            self.ledger.setdefault(call.id, []).append((function, (_INTERRUPTED, _INTERRUPTED)))
            return function, arguments
        return None

    def invoke(self, call: ToolCall, function: Callable[..., Any], arguments: dict[str, Any]) -> Any:
        """Run a sync function, and record its result. One that has to be awaited is returned instead."""
        try:
            result = function(**arguments)
        except Exception as error:
            result = error
        if inspect.isawaitable(result):
            return result
        self.record(call, function, result)
        return None

    def record(self, call: ToolCall, function: Callable[..., Any], result: Any) -> None:
        try:
            sent = result if isinstance(result, BaseException) else as_json_value(result)
        except Exception as error:
            sent = result = error
        if isinstance(result, BaseException) and not isinstance(result, ToolError):
            logger.error("the tool %r failed", call.name, exc_info=result)
        self.results[call.id], self.sent[call.id] = result, sent
        self.ledger[call.id].append((function, (result, sent)))

    def answers(self) -> dict[str, Any]:
        return self.results | self.sent

    def may_start(self) -> bool:
        return not (self.stopped or self.is_interrupted())


class Runner(Plan):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        for name, function in self.functions.items():
            if is_async(function):
                raise TypeError(f"{name!r} is an async function: use awrap(...).run() or turn.arun()")

    def run(self, batches: Iterable[Sequence[Call]], retracted: Container[str], eager: bool = False) -> None:
        """`batches` may read a stream as it goes, and raise; `retracted` may grow meanwhile."""
        self.retracted = retracted
        calls = (call for batch in batches for call in self.runnable(batch))
        if self.concurrency == 1 and not eager:
            for call in calls:
                self._run_one(call, self.prepare(call))
            return
        running: list[Future[None]] = []
        with ThreadPoolExecutor(self.concurrency, thread_name_prefix="streamcalls") as pool:
            try:
                for call in calls:
                    running = [future for future in running if not future.done() or future.result()]
                    if len(running) < self.concurrency:  # It starts now, whatever happens before its thread wakes.
                        running.append(pool.submit(copy_context().run, self._run_one, call, self.prepare(call)))
                    else:
                        running.append(pool.submit(copy_context().run, self._run_queued, call))
                for future in running:
                    future.result()
            finally:
                self.stopped = True

    def _run_queued(self, call: ToolCall) -> None:
        if self.may_start():
            self._run_one(call, self.prepare(call))

    def _run_one(self, call: ToolCall, job: tuple[Callable[..., Any], dict[str, Any]] | None) -> None:
        try:
            if job and (awaitable := self.invoke(call, *job)):
                if inspect.iscoroutine(awaitable):
                    awaitable.close()
                self.record(call, job[0], TypeError("the tool returned an awaitable: use an async run"))
        except BaseException:
            self.stopped = True
            raise


def _by_name(functions: Functions) -> dict[str, Callable[..., Any]]:
    if callable(functions):
        raise TypeError("functions must be a list of callables, or a mapping by name")
    pairs = (
        functions.items()
        if isinstance(functions, Mapping)
        else ((getattr(f, "__name__", getattr(f, "name", None)), f) for f in functions)
    )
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
