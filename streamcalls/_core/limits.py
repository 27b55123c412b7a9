"""Bounds on what one turn may hold."""

from msgspec import Struct

# This is far past any provider's limit on a name. It bounds what we keep while a name, key or header is arriving.
NAME_SIZE = 1024


class Limits(Struct, frozen=True, kw_only=True):
    """Bounds on one turn.

    A call of more than `call_size` characters, or nested deeper than `depth`, is an `InvalidCall` whose text is
    dropped. More than `calls` calls, a body event of more than `event_size` bytes, or more than `turn_size`
    characters in all that the turn holds, is a `StreamError`.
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
