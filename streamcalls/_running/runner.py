"""Running a turn's calls on the caller's thread, or in a pool of threads."""

import inspect
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from queue import SimpleQueue
from typing import Any

from .._core.events import Call, ToolResult
from .._tools.functions.signatures import is_async
from .jobs import Job
from .plan import Plan
from .timeouts import attempt_within


class Runner:
    """Carries out a plan. `approve` is always asked on the caller's thread."""

    def __init__(self, plan: Plan) -> None:
        for name, function in (*plan.functions.items(), ("approve", plan.approve)):
            if function is not None and is_async(function):
                raise TypeError(f"{name!r} is an async function: use awrap(...).run() or turn.arun()")
        self._plan = plan
        self._unreported: set[Future[list[ToolResult]]] = set()  # These are in the pool, or have only just left it.
        self._done: SimpleQueue[Future[list[ToolResult]]] = SimpleQueue()

    def run(self, calls: Sequence[Call]) -> Iterator[ToolResult]:
        """Answer a whole turn's calls. One starts only while the next result is being asked for."""
        calls = self._plan.calls_in(calls)
        if self._plan.concurrency > 1:
            yield from self._with_pool(lambda pool: self._submit_as_threads_free_up(pool, calls))
            return
        try:
            for call in calls:
                yield from self._answer(call, self._approved_job(call), has_started=False)
        finally:
            self._plan.stop()

    def run_eagerly(self, batches: Iterable[Sequence[Any]]) -> Iterator[Any]:
        """Pass on a stream's events, and start each call among them at once. Reading `batches` may raise."""
        return self._with_pool(lambda pool: self._submit_as_read(pool, batches))

    def _with_pool(self, submit_all: Callable[[ThreadPoolExecutor], Iterator[Any]]) -> Iterator[Any]:
        with ThreadPoolExecutor(self._plan.concurrency, thread_name_prefix="streamcalls") as pool:
            try:
                try:
                    yield from submit_all(pool)
                except Exception:
                    self._plan.stop()
                    yield from self._results(leaving=0)  # The calls that have started may finish.
                    raise
                yield from self._results(leaving=0)
            finally:
                self._plan.stop()

    def _submit_as_threads_free_up(self, pool: ThreadPoolExecutor, calls: Sequence[Call]) -> Iterator[ToolResult]:
        for call in calls:
            yield from self._results(leaving=self._plan.concurrency - 1)
            yield from self._submit(pool, call)

    def _submit_as_read(self, pool: ThreadPoolExecutor, batches: Iterable[Sequence[Any]]) -> Iterator[Any]:
        for batch in batches:
            yield from batch
            for call in self._plan.calls_in(batch):
                yield from self._submit(pool, call)
            yield from self._results(leaving=len(self._unreported))

    def _submit(self, pool: ThreadPoolExecutor, call: Call) -> Iterator[ToolResult]:
        """Hand a call to the pool. If it has to wait for an earlier action, yield the results that come meanwhile."""
        while self._unreported and self._plan.actions.must_wait(call.id):
            yield from self._results(leaving=len(self._unreported) - 1)
        job = self._approved_job(call)
        # With a thread free, the call counts as started now. Else a stop before the thread wakes would be a race.
        starts_now = len(self._unreported) - self._done.qsize() < self._plan.concurrency
        if job and starts_now and not self._plan.start(job.call):
            job = None
        future = pool.submit(copy_context().run, self._answer, call, job, starts_now)
        self._unreported.add(future)
        future.add_done_callback(self._done.put)

    def _results(self, leaving: int) -> Iterator[ToolResult]:
        """Yield the results that are ready, and wait for more until at most `leaving` calls are left in the pool."""
        while len(self._unreported) > leaving or not self._done.empty():
            future = self._done.get()
            self._unreported.remove(future)
            yield from future.result()

    def _approved_job(self, call: Call) -> Job | None:
        plan = self._plan
        job = plan.prepare(call) if plan.may_start() else None
        if job is None or plan.approve is None:
            return job
        verdict = plan.approve(job.call)
        if inspect.iscoroutine(verdict):
            verdict.close()
            raise TypeError("approve returned a coroutine: use awrap(...).run() or turn.arun()")
        return job if plan.apply_verdict(job.call, verdict) else None

    def _answer(self, call: Call, job: Job | None, has_started: bool) -> list[ToolResult]:
        plan = self._plan
        if job and (has_started or plan.start(job.call)):
            try:
                plan.finish(job.call, attempt_within(job, plan.timeout))
            except BaseException:
                plan.interrupt(job.call)
                raise
        elif plan.may_start():
            self._wait_for_other_run(call)
        return plan.report(call)

    def _wait_for_other_run(self, call: Call) -> None:
        """If another run of the same turn is busy with this call, wait for its result."""
        ended = threading.Event()
        thread = self._plan.ledger.listen(call.id, ended.set)
        if thread == threading.get_ident():
            raise RuntimeError(f"the call {call.id!r} is already being run by this thread, which cannot wait for it")
        if thread is not None:
            ended.wait()
