"""Bounds on what one turn may hold."""

from msgspec import Struct

# This is far past any provider's limit on a name. It bounds what we keep while a name, key or header is arriving.
NAME_SIZE = 1024


class Limits(Struct, frozen=True, kw_only=True):
    """Bounds on one turn, to pass as `limits=`.

    Attributes:
        call_size: The most characters in a call. A longer one is an `InvalidCall` whose text is dropped.
        depth: The deepest nesting of a call's arguments. A deeper one is an `InvalidCall` whose text is dropped.
        calls: The most calls in a turn. More is a `StreamError`.
        event_size: The most bytes in one event of a body. More is a `StreamError`.
        turn_size: The most characters in all that a turn holds. More is a `StreamError`.

    Raises:
        ValueError: A bound is not a positive integer.

    Example:
        >>> import streamcalls
        >>> text = '<tool_call>{"name": "plot", "arguments": {"points": [[1, 2]]}}</tool_call>'
        >>> streamcalls.parse(text, syntax="hermes", limits=streamcalls.Limits(depth=2)).calls[0].reason
        'limit'
    """

    call_size: int = 16 * 2**20
    depth: int = 128
    calls: int = 1024
    event_size: int = 32 * 2**20
    turn_size: int = 128 * 2**20

    def __post_init__(self) -> None:
        for name in self.__struct_fields__:
            value = getattr(self, name)
            if type(value) is not int or value < 1:
                raise ValueError(f"Limits.{name} must be a positive integer, not {value!r}")
