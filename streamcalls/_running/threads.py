"""Thread pools for the sync tools of async runs. Starting a thread costs more than many tools, so one pool is kept.

The event loop's own pool would not do: all runs, and DNS look-ups, would queue for its few threads.
"""

import asyncio
import threading
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor

_this_thread = threading.local()


class _Keeper:
    """Holds an idle pool between the runs of one event loop."""

    def __init__(self) -> None:
        self.loop: asyncio.AbstractEventLoop | None = asyncio.get_running_loop()
        self.idle: Pool | None = None
        self.life = self._live()

    async def _live(self) -> AsyncIterator[None]:
        """A loop closes its async generators as it shuts down, so no thread outlives `asyncio.run`."""
        try:
            yield
        finally:
            self.loop = None
            self.keep(None)

    def keep(self, pool: "Pool | None") -> None:
        if self.idle:
            self.idle.shutdown()
        self.idle = pool


class Pool(ThreadPoolExecutor):
    def __init__(self, size: int, keeper: _Keeper) -> None:
        super().__init__(size, thread_name_prefix="streamcalls")
        self.size, self._keeper = size, keeper

    def give_back(self) -> None:
        """For when all its work is done."""
        if self._keeper.loop:
            self._keeper.keep(self)
        else:
            self.shutdown()


async def borrow_pool(size: int) -> Pool:
    """A pool that no other run has. This never suspends."""
    keeper: _Keeper | None = getattr(_this_thread, "keeper", None)
    if keeper is None or keeper.loop is not asyncio.get_running_loop():
        keeper = _this_thread.keeper = _Keeper()
        await anext(keeper.life)
    if (pool := keeper.idle) is None or pool.size != size:
        return Pool(size, keeper)
    keeper.idle = None
    return pool
