"""Running a turn's calls under asyncio."""

import asyncio
import inspect
import sys
from collections import deque
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, nullcontext
from contextvars import copy_context
from typing import Any

from .._core.events import Call, ToolResult
from .plan import Job, Plan
from .threads import Pool, borrow_pool


class AsyncRunner:
    """Carries out a plan. A call starts only while the next event is being asked for."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._waiting: deque[Call] = deque()
        self._tasks: set[asyncio.Task[Any]] = set()  # Those whose end has not yet been taken from the inbox.
        self._started: set[asyncio.Task[Any] | None] = set()  # Those whose tool has been called.
        self._reader: asyncio.Task[Any] | None = None
        self._pool: Pool | None = None
        self._threads: list[tuple[Job, Future[Any]]] = []
        self._inbox: asyncio.Queue[asyncio.Task[Any] | Sequence[Any]] = asyncio.Queue()  # Ended tasks, and batches.
        self._batch_taken = asyncio.Event()
        self._asking = asyncio.Lock()

    def run(
        self, calls: Sequence[Call] = (), next_batch: Callable[[], Awaitable[Sequence[Any]]] | None = None
    ) -> AsyncGenerator[Any, None]:
        """Answer a whole turn's calls; or pass on the events from `next_batch`, and answer the calls among them."""
        if next_batch is None and self._plan.concurrency == 1:
            return self._one_by_one(calls)
        return self._in_tasks(calls, next_batch)

    async def _one_by_one(self, calls: Sequence[Call]) -> AsyncGenerator[ToolResult, None]:
        """In the caller's own task, which spares each call several turns of the event loop."""
        try:
            for call in self._plan.calls_in(calls):
                cancellations = _cancellations()
                results = await self._answer(call) if self._plan.may_start() else ()
                if _cancellations() > cancellations:  # The tool swallowed one, or failed as it cleaned up.
                    raise asyncio.CancelledError
                for result in results:
                    yield result
        finally:
            await self.wind_down()

    async def _in_tasks(
        self, calls: Sequence[Call], next_batch: Callable[[], Awaitable[Sequence[Any]]] | None
    ) -> AsyncGenerator[Any, None]:
        self._waiting += self._plan.calls_in(calls)
        if next_batch:
            self._reader = self._spawn(self._read(next_batch))
        failure: Exception | None = None
        try:
            while self._start_waiting():
                try:
                    item = await self._inbox.get()
                    for event in self._reap(item) if isinstance(item, asyncio.Task) else item:
                        yield event
                    if not isinstance(item, asyncio.Task):
                        self._go_on_reading(item)
                except Exception as error:
                    failure = failure or error
                    self._stop()
            if failure:
                raise failure
        finally:
            await self.wind_down()

    def _go_on_reading(self, batch: Sequence[Any]) -> None:
        self._waiting += self._plan.calls_in(batch)
        self._start_waiting()  # They start even if the next chunk is already here.
        self._batch_taken.set()

    def _stop(self) -> None:
        """Stop reading and asking. The tools that have started may finish."""
        self._plan.stop()
        for task in self._tasks - self._started:
            task.cancel()

    def _spawn(self, work: Any) -> asyncio.Task[Any]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._inbox.put_nowait)
        return task

    def _start_waiting(self) -> bool:
        """Start what there is room for, and say whether anything is still going on."""
        room = self._plan.concurrency + (self._reader in self._tasks)
        while self._waiting and len(self._tasks) < room and self._plan.may_start():
            if self._tasks and self._plan.must_wait(self._waiting[0]):
                break
            self._spawn(self._answer(self._waiting.popleft()))
        return bool(self._tasks)

    def _reap(self, task: asyncio.Task[Any]) -> Sequence[ToolResult]:
        self._tasks.discard(task)
        return () if task.cancelled() and not self._plan.may_start() else task.result()

    async def _read(self, next_batch: Callable[[], Awaitable[Sequence[Any]]]) -> list[ToolResult]:
        """Never ahead of the consumer, so that the turn and its previews agree with the events."""
        while batch := await next_batch():
            self._batch_taken.clear()
            self._inbox.put_nowait(batch)
            await self._batch_taken.wait()
        return []

    async def _answer(self, call: Call) -> list[ToolResult]:
        plan = self._plan
        job = plan.prepare(call)
        if job and await self._is_approved(job) and plan.start(job.call):
            self._started.add(asyncio.current_task())
            await self._run(job)
        elif plan.may_start():
            await self._wait_for_other_run(call)
        return plan.report(call)

    async def _is_approved(self, job: Job) -> bool:
        plan = self._plan
        if plan.approve is None:
            return True
        async with self._asking:
            if not plan.may_start():
                return False
            try:
                verdict: object = plan.approve(job.call)
                if inspect.isawaitable(verdict):
                    verdict = await verdict
            except Exception:
                plan.stop()  # Before the lock lets the next call be asked about.
                raise
        return plan.heeds(job.call, verdict)

    async def _run(self, job: Job) -> None:
        if job.is_async:
            awaitable = self._begin(job)
        else:
            self._pool = self._pool or await borrow_pool(self._plan.concurrency)
            thread = self._pool.submit(copy_context().run, self._begin, job)
            self._threads.append((job, thread))
            ended, wake = _signal()  # Not `wrap_future`, which would cancel a call that already counts as started.
            thread.add_done_callback(wake)
            await ended.wait()
            awaitable = thread.result()
        if awaitable is not None:
            try:
                self._plan.finish(job.call, await _result_of(awaitable))
            finally:
                self._plan.ledger.end(job.call.id, None)

    def _begin(self, job: Job) -> Awaitable[Any] | None:
        """Call the function and record its result. One that has to be awaited is returned instead."""
        try:
            if inspect.isawaitable(result := job.attempt()):
                return result
            self._plan.finish(job.call, result)
        except BaseException:
            self._plan.stop()
            self._plan.ledger.end(job.call.id, None)
            raise
        return None

    async def _wait_for_other_run(self, call: Call) -> None:
        ended, wake = _signal()
        if self._plan.ledger.listen(call.id, wake):
            await ended.wait()

    async def wind_down(self) -> None:
        """Cancel the async tools and wait for the threads, however often this is cancelled itself."""
        self._plan.stop()
        tasks = sorted(self._tasks, key=lambda task: task is not self._reader)  # The connection is closed first.
        for task in tasks:
            task.cancel()
        cancelled = None
        busy = [*tasks, *(asyncio.wrap_future(thread) for _, thread in self._threads if not thread.done())]
        while not all(future.done() for future in busy):
            try:
                with _shield_from_anyio():
                    await asyncio.wait(busy)
            except asyncio.CancelledError as error:
                cancelled = error
        for future in busy:
            if not future.cancelled():
                future.exception()  # Seen, so that asyncio does not log it: the run is ending for another reason.
        self._release_threads()
        if cancelled:
            raise cancelled

    def _release_threads(self) -> None:
        if self._pool:
            self._pool.give_back()
            self._pool = None
        for job, thread in self._threads:
            if not thread.exception() and inspect.iscoroutine(unawaited := thread.result()):
                unawaited.close()
            self._plan.ledger.end(job.call.id, None)
        self._threads.clear()


def require_asyncio() -> None:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        raise RuntimeError("an async run needs asyncio's event loop: under another, call run() in a thread") from None


def _shield_from_anyio() -> AbstractContextManager[object]:
    """anyio, and so Starlette, cancels a task anew on every turn of the loop, so waiting unshielded would spin."""
    anyio = sys.modules.get("anyio")
    return anyio.CancelScope(shield=True) if anyio else nullcontext()


def _signal() -> tuple[asyncio.Event, Callable[..., object]]:
    """An event, and what sets it from any thread."""
    loop, event = asyncio.get_running_loop(), asyncio.Event()
    return event, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(event.set)


def _cancellations() -> int:
    task = asyncio.current_task()
    return task.cancelling() if task else 0


async def _result_of(awaitable: Awaitable[Any]) -> Any:
    try:
        return await awaitable
    except Exception as error:
        return error
    except asyncio.CancelledError as error:
        if _cancellations():
            raise
        return error  # The tool's own affair, not a cancellation of the run.
