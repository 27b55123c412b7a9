"""Running a turn's calls under asyncio.

Each call is answered in a task of its own, and in an eager run one more task reads the stream. `run` waits on one
inbox, which gets each task as it ends and each batch of events as it is read.
"""

import asyncio
import inspect
import sys
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable, Coroutine, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, nullcontext
from contextvars import copy_context
from time import monotonic
from typing import Any

from .._core.events import Call, ToolResult
from .awaiting import result_within
from .jobs import Job
from .plan import Plan
from .timeouts import attempt_within, discard_result

# A task ends with its results, or with a `SystemExit` or `KeyboardInterrupt` for the caller to raise.
_TaskResult = list[ToolResult] | BaseException
_Task = asyncio.Task[_TaskResult]
_NextBatch = Callable[[], Awaitable[Sequence[Any]]]


class AsyncRunner:
    """Carries out a plan. A call starts only while the next event is being asked for."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._waiting: deque[Call] = deque()
        self._inbox: asyncio.Queue[_Task | Sequence[Any]] = asyncio.Queue()
        self._tasks: set[_Task] = set()  # A task stays here until `run` has taken it from the inbox.
        self._tasks_in_tools: set[_Task | None] = set()  # These have called their tool, so a failure lets them finish.
        self._reader: _Task | None = None
        self._batch_taken = asyncio.Event()
        self._approving = asyncio.Lock()
        self._pool: ThreadPoolExecutor | None = None
        self._threaded: list[tuple[Job, Future[Any]]] = []

    async def run(self, calls: Sequence[Call] = (), next_batch: _NextBatch | None = None) -> AsyncGenerator[Any, None]:
        """Answer a whole turn's calls. Or pass on the events from `next_batch`, and answer the calls among them."""
        self._waiting += self._plan.calls_in(calls)
        if next_batch:
            self._reader = self._spawn(self._read(next_batch))
        failure: Exception | None = None
        try:
            self._start_waiting()
            while self._tasks:
                try:
                    arrival = await self._inbox.get()
                    if isinstance(arrival, asyncio.Task):
                        for result in self._results_of(arrival):
                            yield result
                    else:
                        for event in arrival:
                            yield event
                        self._waiting += self._plan.calls_in(arrival)
                        self._start_waiting()  # The calls start before the reader wakes, even if its chunk is here.
                        self._batch_taken.set()
                except Exception as error:
                    failure = failure or error
                    self._stop_after_failure()
                self._start_waiting()
            if failure:
                raise failure
        finally:
            await self.wind_down()

    async def wind_down(self) -> None:
        """Cancel the async tools and wait for the threads, however often this is cancelled itself."""
        self._plan.stop()
        tasks = sorted(self._tasks, key=lambda task: task is not self._reader)  # The connection is closed first.
        for task in tasks:
            task.cancel()
        threads = [asyncio.wrap_future(future) for _, future in self._threaded if not future.done()]
        cancellation = await _wait_despite_cancellation([*tasks, *threads])
        self._release_threads()
        if cancellation:
            raise cancellation

    # These methods schedule the tasks.

    def _start_waiting(self) -> None:
        """Start as many of the waiting calls as there is room for, in order."""
        room = self._plan.concurrency
        if self._reader in self._tasks:
            room += 1
        while self._waiting and len(self._tasks) < room and self._plan.may_start():
            if self._tasks and self._plan.actions.must_wait(self._waiting[0].id):
                break
            self._spawn(self._answer(self._waiting.popleft()))

    def _spawn(self, work: Coroutine[Any, Any, _TaskResult]) -> _Task:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._inbox.put_nowait)
        return task

    def _results_of(self, task: _Task) -> list[ToolResult]:
        self._tasks.discard(task)
        if task.cancelled() and not self._plan.may_start():  # We cancelled it ourselves.
            return []
        result = task.result()
        if isinstance(result, BaseException):
            raise result
        return result

    def _stop_after_failure(self) -> None:
        """Stop reading and asking. The tools that have started may finish."""
        self._plan.stop()
        for task in self._tasks - self._tasks_in_tools:
            task.cancel()

    # These methods run inside the tasks.

    async def _read(self, next_batch: _NextBatch) -> _TaskResult:
        """Read no further than the caller has, so that the turn and its previews agree with the events."""
        while batch := await next_batch():
            self._batch_taken.clear()
            self._inbox.put_nowait(batch)
            await self._batch_taken.wait()
        return []

    async def _answer(self, call: Call) -> _TaskResult:
        plan = self._plan
        try:
            job = plan.prepare(call)
            if job and await self._is_approved(job) and plan.start(job.call):
                self._tasks_in_tools.add(asyncio.current_task())
                await self._run_job(job)
            elif plan.may_start():
                await self._wait_for_other_run(call)
        except (SystemExit, KeyboardInterrupt) as error:  # Out of a task, these would stop the whole event loop.
            plan.stop()
            return error
        return plan.report(call)

    async def _is_approved(self, job: Job) -> bool:
        plan = self._plan
        if plan.approve is None:
            return True
        async with self._approving:
            if not plan.may_start():
                return False
            try:
                verdict: object = plan.approve(job.call)
                if inspect.isawaitable(verdict):
                    verdict = await verdict
            except Exception:
                plan.stop()  # This must come before the lock lets the next call be asked about.
                raise
        return plan.apply_verdict(job.call, verdict)

    async def _run_job(self, job: Job) -> None:
        started = monotonic()
        awaitable = self._call(job) if job.is_async else await self._call_in_thread(job)
        if awaitable is not None:
            try:
                self._plan.finish(job.call, await result_within(awaitable, self._plan.timeout, started))
            finally:
                self._plan.ledger.end(job.call.id, None)  # This counts only if `finish` was not reached.

    def _call(self, job: Job) -> Awaitable[Any] | None:
        """Call the function and record its result. If that has to be awaited, return it instead."""
        try:
            result = job.attempt() if job.is_async else attempt_within(job, self._plan.timeout)
            if inspect.isawaitable(result):
                return result
            self._plan.finish(job.call, result)
        except BaseException:
            self._plan.interrupt(job.call)
            raise
        return None

    async def _call_in_thread(self, job: Job) -> Awaitable[Any] | None:
        if self._pool is None:  # In the event loop's own pool, all runs and DNS look-ups would queue for a few threads.
            self._pool = ThreadPoolExecutor(self._plan.concurrency, thread_name_prefix="streamcalls")
        future = self._pool.submit(copy_context().run, self._call, job)
        self._threaded.append((job, future))
        # If we awaited `wrap_future`, a cancellation could keep a call that counts as started from running.
        ended, wake = _threadsafe_event()
        future.add_done_callback(wake)
        await ended.wait()
        return future.result()

    async def _wait_for_other_run(self, call: Call) -> None:
        """If another run of the same turn is busy with this call, wait for its result."""
        ended, wake = _threadsafe_event()
        if self._plan.ledger.listen(call.id, wake):
            await ended.wait()

    def _release_threads(self) -> None:
        if self._pool:
            self._pool.shutdown()  # Its work is done, so this does not hold up the event loop.
            self._pool = None
        for job, future in self._threaded:
            discard_result(future)  # Its task may have been cancelled before the thread ended.
            self._plan.ledger.end(job.call.id, None)
        self._threaded.clear()


def require_asyncio() -> None:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        raise RuntimeError("an async run needs asyncio's event loop: under another, call run() in a thread") from None


async def _wait_despite_cancellation(futures: list[asyncio.Future[Any]]) -> asyncio.CancelledError | None:
    """Wait until all are done, and return any cancellation that came meanwhile."""
    cancellation = None
    while not all(future.done() for future in futures):
        try:
            with _shield_from_anyio():
                await asyncio.wait(futures)
        except asyncio.CancelledError as error:
            cancellation = error
    for future in futures:
        if not future.cancelled():
            future.exception()  # asyncio would log one that nobody saw, but the run is ending for another reason.
    return cancellation


def _shield_from_anyio() -> AbstractContextManager[object]:
    """anyio, and so Starlette, cancels a task anew on every turn of the loop, so waiting unshielded would spin."""
    anyio = sys.modules.get("anyio")
    return anyio.CancelScope(shield=True) if anyio else nullcontext()


def _threadsafe_event() -> tuple[asyncio.Event, Callable[..., None]]:
    """Return an event, and a function that sets it from any thread."""
    loop, event = asyncio.get_running_loop(), asyncio.Event()

    def wake(*_: object) -> None:
        if not loop.is_closed():
            loop.call_soon_threadsafe(event.set)

    return event, wake
