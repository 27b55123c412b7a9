"""Running a turn's calls under asyncio."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Container, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from typing import Any

from .._events import Call, ToolCall
from .runner import Plan, is_async


class AsyncRunner(Plan):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.slots = asyncio.Semaphore(self.concurrency)
        self.tasks: list[asyncio.Task[None]] = []
        self.threads: list[Future[Any]] = []
        # Not the loop's own pool, whose threads would outlive the run.
        self.pool = ThreadPoolExecutor(self.concurrency, thread_name_prefix="streamcalls")

    async def run_all(self, calls: Sequence[Call], retracted: Container[str]) -> None:
        batches = [calls]

        async def next_batch() -> Sequence[Call]:
            return batches.pop() if batches else ()

        await self.run_eagerly(next_batch, retracted)

    async def run_eagerly(self, next_batch: Callable[[], Awaitable[Sequence[Call]]], retracted: Container[str]) -> None:
        self.retracted = retracted
        try:
            try:
                while batch := await next_batch():
                    self.tasks += [asyncio.create_task(self._run_one(call)) for call in self.runnable(batch)]
                    await asyncio.sleep(0)  # They start even if the next chunk is already here.
            except Exception:
                self.stopped = True
                await asyncio.gather(*self.tasks, return_exceptions=True)  # What has started may finish.
                raise
            await asyncio.gather(*self.tasks)
        finally:
            await self._wind_down()

    async def _run_one(self, call: ToolCall) -> None:
        async with self.slots:
            job = self.prepare(call) if self.may_start() else None
            if job is None:
                return
            if is_async(job[0]):
                awaitable = self.invoke(call, *job)
            else:
                self.threads.append(self.pool.submit(copy_context().run, self.invoke, call, job[0], job[1]))
                awaitable = await asyncio.wrap_future(self.threads[-1])
            if awaitable is not None:
                self.record(call, job[0], await _outcome(awaitable))

    async def _wind_down(self) -> None:
        """Cancel the async tools and wait for the threads, however often this is cancelled itself."""
        self.stopped = True
        for task in self.tasks:
            task.cancel()
        cancelled = None
        busy = [*self.tasks, *(asyncio.wrap_future(thread) for thread in self.threads if not thread.done())]
        while not all(future.done() for future in busy):
            try:
                await asyncio.wait(busy)
            except asyncio.CancelledError as error:
                cancelled = error
        self.pool.shutdown()
        for thread in self.threads:
            if not (thread.cancelled() or thread.exception()) and inspect.iscoroutine(unawaited := thread.result()):
                unawaited.close()
        if cancelled:
            raise cancelled


async def _outcome(awaitable: Awaitable[Any]) -> Any:
    try:
        return await awaitable
    except Exception as error:
        return error
    except asyncio.CancelledError as error:
        task = asyncio.current_task()
        if task and task.cancelling():
            raise
        return error  # The tool's own affair, not a cancellation of the run.
