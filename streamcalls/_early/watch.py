"""The search for one call's first certain fault: in its name, in its JSON, or in a member of its object."""

from .._core.builder import Builder
from .._core.json.loading import load
from .._core.pending import PendingCall
from .._core.strings import join_pairs
from .names import certain_tool, unknown_tool
from .prefix import Lost, PrefixChecker
from .values import IsSettled


class Watch:
    """Checks one call. Make a new one if the call's name or the tools change."""

    def __init__(self, call: PendingCall, builder: Builder, is_settled: IsSettled) -> None:
        self._buffer = call.buffer
        self._depth = builder.limits.depth
        self._is_settled = is_settled
        self._tool = certain_tool(call, builder.judge)
        self._coerces = builder.tools is not None and builder.tools.coerce
        self._checker = PrefixChecker(self, self._depth)
        self._size_read = 0
        self.name, self.tools = call.name, builder.tools
        self.fault = unknown_tool(call, builder.judge)

    def read(self, text: str) -> None:
        """Read text that has just been added to the call's buffer."""
        self._size_read += len(text)
        if self.fault is None:
            try:
                self._checker.feed(text)
            except Lost as lost:
                self.fault = lost.fault

    def catch_up(self) -> None:
        """Read all that the buffer has gained."""
        self.read(self._buffer.between(self._size_read, self._buffer.size()))

    def has_lost_text(self) -> bool:
        return self._buffer.size() < self._size_read

    # The checker calls these two.

    def key_closed(self, key: str) -> None:
        if self._tool and (fault := self._tool.members.fault_of_key(key, self._coerces)):
            raise Lost(fault)

    def value_closed(self, key: str, start: int, end: int) -> None:
        tool = self._tool
        if tool is None or self._coerces:
            return
        try:
            value = load(join_pairs(self._buffer.between(start, end)), self._depth)
        except ValueError:  # The call's verdict will say what is wrong with it.
            return
        fault = tool.members.fault_of_value(key, value, end - start)
        if fault and self._is_settled(tool, key, value):
            raise Lost(fault)
