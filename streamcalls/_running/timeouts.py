"""Giving up on a tool that takes too long. Its result is then a `ToolError`, and nothing that it does later counts."""

import inspect
import threading
from concurrent.futures import Future
from contextvars import copy_context
from typing import Any

from .._core.errors import ToolError
from .jobs import Job


def timed_out(timeout: float, has_ended: bool) -> ToolError:
    """Return the result of a call that took too long. The model must not take it for one that had no effect."""
    fate = "It was cancelled, but some of its work may be done or going on" if has_ended else "It may still be running"
    return ToolError(f"The tool timed out after {timeout:g} s. {fate}.")


def attempt_within(job: Job, timeout: float | None) -> Any:
    """Do `job.attempt()`. With a timeout that takes a daemon thread, since Python can leave one but not stop it."""
    if timeout is None:
        return job.attempt()
    future: Future[Any] = Future()
    thread = threading.Thread(target=copy_context().run, args=(_attempt, job, future), name="streamcalls", daemon=True)
    thread.start()
    thread.join(min(timeout, threading.TIMEOUT_MAX))
    if future.done():
        return future.result()
    future.add_done_callback(discard_result)
    return timed_out(timeout, has_ended=False)


def discard_result(future: Future[Any]) -> None:
    """A sync function may have returned a coroutine, and Python warns of one that is neither awaited nor closed."""
    returned = None if future.exception() else future.result()
    if inspect.iscoroutine(returned) and inspect.getcoroutinestate(returned) == inspect.CORO_CREATED:
        returned.close()


def _attempt(job: Job, future: Future[Any]) -> None:
    try:
        future.set_result(job.attempt())
    except BaseException as error:  # The waiting thread raises a `SystemExit`, as if it had called the tool itself.
        future.set_exception(error)
