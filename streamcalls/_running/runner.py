"""Running a turn's calls on the caller's thread, or in a pool."""

import inspect
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from queue import SimpleQueue
from typing import Any

from .._core.events import Call, ToolResult
from .._tools.functions.signatures import is_async
from .plan import Job, Plan


class Runner:
    """Carries out a plan. `approve` is always asked on the caller's thread."""

    def __init__(self, plan: Plan) -> None:
        for name, function in (*plan.functions.items(), ("approve", plan.approve)):
            if function is not None and is_async(function):
                raise TypeError(f"{name!r} is an async function: use awrap(...).run() or turn.arun()")
        self._plan = plan
        self._busy: set[Future[list[ToolResult]]] = set()  # In the pool, or done and not yet reported.
        self._done: SimpleQueue[Future[list[ToolResult]]] = SimpleQueue()

    def run(self, calls: Sequence[Call]) -> Iterator[ToolResult]:
        """Answer a whole turn's calls. One starts only while the next result is being asked for."""
        plan = self._plan
        calls = plan.calls_in(calls)
        if plan.concurrency > 1:
            yield from self._with_pool(lambda pool: self._submit_in_turn(pool, calls))
            return
        try:
            for call in calls:
                yield from self._answer(call, self._admit(call), has_started=False)
        finally:
            plan.stop()

    def run_eagerly(self, batches: Iterable[Sequence[Any]]) -> Iterator[Any]:
        """Pass on a stream's events, and start each call among them at once. Reading `batches` may raise."""
        return self._with_pool(lambda pool: self._submit_as_read(pool, batches))

    def _with_pool(self, submit: Callable[[ThreadPoolExecutor], Iterator[Any]]) -> Iterator[Any]:
        with ThreadPoolExecutor(self._plan.concurrency, thread_name_prefix="streamcalls") as pool:
            try:
                try:
                    yield from submit(pool)
                except Exception:
                    self._plan.stop()
                    yield from self._results(leaving=0)  # What has started may finish.
                    raise
                yield from self._results(leaving=0)
            finally:
                self._plan.stop()

    def _submit_in_turn(self, pool: ThreadPoolExecutor, calls: Sequence[Call]) -> Iterator[ToolResult]:
        for call in calls:
            yield from self._results(leaving=self._plan.concurrency - 1)
            yield from self._submit(pool, call)

    def _submit_as_read(self, pool: ThreadPoolExecutor, batches: Iterable[Sequence[Any]]) -> Iterator[Any]:
        for batch in batches:
            yield from batch
            for call in self._plan.calls_in(batch):
                yield from self._submit(pool, call)
            yield from self._results(leaving=len(self._busy))

    def _submit(self, pool: ThreadPoolExecutor, call: Call) -> Iterator[ToolResult]:
        while self._busy and self._plan.must_wait(call):
            yield from self._results(leaving=len(self._busy) - 1)
        job = self._admit(call)
        is_free = len(self._busy) - self._done.qsize() < self._plan.concurrency
        if job and is_free and not self._plan.start(job.call):  # It starts now, whatever happens before a thread wakes.
            job = None
        future = pool.submit(copy_context().run, self._answer, call, job, is_free)
        self._busy.add(future)
        future.add_done_callback(self._done.put)

    def _results(self, leaving: int) -> Iterator[ToolResult]:
        """The results that are ready, and as many more as leave only so many calls in the pool."""
        while len(self._busy) > leaving or not self._done.empty():
            future = self._done.get()
            self._busy.remove(future)
            yield from future.result()

    def _admit(self, call: Call) -> Job | None:
        plan = self._plan
        job = plan.prepare(call) if plan.may_start() else None
        if job is None or plan.approve is None:
            return job
        verdict = plan.approve(job.call)
        if inspect.iscoroutine(verdict):
            verdict.close()
            raise TypeError("approve returned a coroutine: use awrap(...).run() or turn.arun()")
        return job if plan.heeds(job.call, verdict) else None

    def _answer(self, call: Call, job: Job | None, has_started: bool) -> list[ToolResult]:
        plan = self._plan
        if job and (has_started or plan.start(job.call)):
            try:
                plan.finish(job.call, job.attempt())
            except BaseException:
                plan.stop()
                plan.ledger.end(call.id, None)
                raise
        elif plan.may_start():
            self._wait_for_other_run(call)
        return plan.report(call)

    def _wait_for_other_run(self, call: Call) -> None:
        ended = threading.Event()
        thread = self._plan.ledger.listen(call.id, ended.set)
        if thread == threading.get_ident():
            raise RuntimeError(f"the call {call.id!r} is already being run by this thread, which cannot wait for it")
        if thread is not None:
            ended.wait()
