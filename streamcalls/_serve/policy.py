"""The user's `--approve` function, called so that it holds up only its own turn."""

import asyncio
import threading
from concurrent.futures import Future
from inspect import isawaitable
from typing import Any

from .._core.events import ToolCall
from .._proxying.exchange import PolicyError
from .._running.options import AsyncApprove
from .._tools.functions.signatures import is_async

_THREAD_NAME = "streamcalls-approve"


async def ask(approve: AsyncApprove, call: ToolCall) -> bool | str | None:
    try:
        if is_async(approve):
            verdict = approve(call)
        else:
            verdict = await _in_a_thread(approve, call)
        return await verdict if isawaitable(verdict) else verdict
    except PolicyError:
        raise
    except (Exception, SystemExit) as error:
        raise PolicyError(error) from None


def is_being_asked() -> bool:
    """Whether a sync `--approve` function is still running in one of our threads."""
    return any(thread.name == _THREAD_NAME for thread in threading.enumerate())


def _in_a_thread(approve: AsyncApprove, call: ToolCall) -> asyncio.Future[Any]:
    """Each call gets a thread of its own, because a pool would fill up with those that wait for a person."""
    verdict: Future[Any] = Future()

    def decide() -> None:
        if verdict.set_running_or_notify_cancel():
            try:
                verdict.set_result(approve(call))
            except BaseException as error:
                verdict.set_exception(PolicyError(error))

    threading.Thread(target=decide, name=_THREAD_NAME, daemon=True).start()
    return asyncio.wrap_future(verdict)
