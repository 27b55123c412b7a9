"""A relay's source: chunks, and one way to close them."""

from collections.abc import AsyncIterator, Iterator
from inspect import isawaitable
from typing import Any

HttpResponse = Any


def is_whole(value: Any) -> bool:
    return hasattr(value, "model_dump") or hasattr(value, "keys") or isinstance(value, (str, bytes, bytearray))


class _Source:
    def __init__(self, given: Any, function: str, keep_open: object) -> None:
        self._source = given
        self._iterator: Any = iter(given) if function == "relay" else aiter(given)
        self.is_closed = False

    def _let_go(self) -> list[Any]:
        self.is_closed = True
        if getattr(self._iterator, "gi_running", False) or getattr(self._iterator, "ag_running", False):
            return []
        held, self._source = [self._iterator, self._source], None
        return held


class Source(_Source):
    def __iter__(self) -> Iterator[Any]:
        iterator: Iterator[Any] = self._iterator
        return iterator

    def close(self) -> None:
        for held in self._let_go():
            if hasattr(held, "close"):
                held.close()


class AsyncSource(_Source):
    def __aiter__(self) -> AsyncIterator[Any]:
        iterator: AsyncIterator[Any] = self._iterator
        return iterator

    async def aclose(self) -> None:
        for held in self._let_go():
            close = getattr(held, "aclose", None) or getattr(held, "close", None)
            if close and isawaitable(closing := close()):
                await closing
