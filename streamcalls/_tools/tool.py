"""One declared tool, compiled when it is first needed, and shared by every toolset that has it."""

import threading
from collections.abc import Callable, Container
from functools import cached_property
from typing import Any

import msgspec

from .._core.faults import Fault
from .coercing import coerced
from .definitions import Definition, Unreadable, read_definitions
from .explaining import explain, unchecked
from .validator import Validator


def qualified(namespace: str | None, name: str) -> str:
    return f"{namespace}.{name}" if namespace else name


class Tool:
    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        self.kind = definition.kind
        self.name = qualified(definition.namespace, definition.name)

    @cached_property
    def _compiled(self) -> tuple[Validator, str]:
        """The validator; or one that passes nothing, with the reason."""
        try:
            validator = Validator(self.definition.checked_schema(), self.definition.is_from_function)
        except ValueError as error:
            return Validator(False), str(error)
        _shelf.weigh(validator.size * _Shelf.OVERHEAD)
        return validator, ""

    @cached_property
    def is_valid(self) -> Callable[[Any], bool]:
        return self._compiled[0].is_valid

    def flaw(self) -> str:
        """The first part of the schema that cannot be checked, if there is one."""
        validator, cause = self._compiled
        return validator.flawed[0].describe_flaw() if validator.flawed else cause

    def reconsider(self, arguments: dict[str, Any], size: int, coerce: bool) -> dict[str, Any] | Fault:
        """For arguments that are not valid: a retyped copy that is, or what is wrong."""
        validator, cause = self._compiled
        if self.definition.is_misplaced and not arguments:  # The model was shown a tool with no parameters.
            return arguments
        if cause:
            return unchecked(f"the tool has a bad schema: {cause}")
        if coerce and validator.is_valid(arguments := coerced(validator, arguments)):
            return arguments
        return explain(validator, arguments, size)

    def types_of(self, key: str) -> frozenset[str]:
        """The JSON types that a top-level property may have; none if the schema does not say."""
        return self._compiled[0].types_of(key)

    @property
    def properties(self) -> Container[str]:
        """The names under the schema's own `properties`."""
        return self._compiled[0].root.properties

    def undeclared_keys(self, arguments: dict[str, Any]) -> list[str]:
        """The keys that the schema passes over in silence. A branch that the arguments do not match declares none."""
        return [] if self.definition.written is None else self._compiled[0].undeclared_keys(arguments)


class _Shelf:
    """Tools by the JSON of their entry. Programs pass much the same list with every request.

    It is bounded by size and not by count, since an entry may be of any size, and is emptied when full: the tools in
    use are back after one request.
    """

    CAPACITY = 8 * 2**20
    OVERHEAD = 512  # What a tool weighs apart from its JSON, and each part of its schema once it is compiled.

    def __init__(self) -> None:
        self._tools: dict[bytes, list[Tool]] = {}
        self._size = 0
        self._lock = threading.Lock()

    def tools_of(self, source: bytes) -> list[Tool]:
        if (tools := self._tools.get(source)) is not None:
            return tools
        try:
            tools = [Tool(definition) for definition in read_definitions(msgspec.json.decode(source))]
        except (RecursionError, msgspec.DecodeError) as error:
            raise Unreadable(f"cannot be read: {error}") from None
        self.weigh(len(source) + self.OVERHEAD * max(len(tools), 1))
        if len(source) < self.CAPACITY:
            self._tools[source] = tools
        return tools

    def weigh(self, size: int) -> None:
        with self._lock:
            self._size += size
            if self._size > self.CAPACITY:
                self._tools, self._size = {}, size


_shelf = _Shelf()
tools_of = _shelf.tools_of
