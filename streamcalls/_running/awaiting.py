"""Awaiting an async tool, with or without a timeout."""

import asyncio
from collections.abc import Awaitable
from time import monotonic
from typing import Any

from .timeouts import timed_out

_CLEAN_UP_SECONDS = 1.0  # This is enough for a cancelled tool to close a connection or roll back.
_tasks: set[asyncio.Task[Any]] = set()  # The event loop holds tasks only weakly, and we may leave one behind.


async def result_within(awaitable: Awaitable[Any], timeout: float | None, started: float) -> Any:
    """Return what an async tool returns or raises, or cancel it `timeout` seconds after the time `started`.

    The tool then has a task of its own. Under `asyncio.timeout`, one that ignores its cancellation would hang the run.
    """
    if timeout is None:
        return await _result_of(awaitable)
    deadline = started + timeout
    task = asyncio.create_task(_result_or_exit(awaitable))
    _tasks.add(task)
    task.add_done_callback(_tasks.discard)
    try:
        in_time, _ = await asyncio.wait([task], timeout=deadline - monotonic())
    finally:
        if task.cancel():  # If the whole run was cancelled, the tool has the rest of its time to clean up.
            await asyncio.wait([task], timeout=max(deadline - monotonic(), _CLEAN_UP_SECONDS))
    if not in_time:
        return timed_out(timeout, has_ended=task.done())
    result, exit_request = task.result()
    if exit_request:
        raise exit_request
    return result


async def _result_or_exit(awaitable: Awaitable[Any]) -> tuple[Any, BaseException | None]:
    try:
        return await _result_of(awaitable), None
    except (SystemExit, KeyboardInterrupt) as error:  # Out of a task, these would stop the whole event loop.
        return None, error


async def _result_of(awaitable: Awaitable[Any]) -> Any:
    try:
        return await awaitable
    except Exception as error:
        return error
    except asyncio.CancelledError as error:
        task = asyncio.current_task()
        if task and task.cancelling():
            raise
        return error  # Nobody cancelled the run, so this came from something that the tool itself awaited.
