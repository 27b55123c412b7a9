"""One declared tool. Its schema is compiled when it is first needed, and every toolset that has the tool shares it."""

import threading
from collections.abc import Callable, Container
from functools import cached_property
from typing import Any, NamedTuple

import msgspec

from .._core.faults import Fault
from .lists.aliases import alias_of
from .lists.definitions import Definition, Unreadable, read_definitions
from .schemas import memory
from .schemas.coercing import coerced
from .schemas.explaining import explain, unchecked
from .schemas.members import MemberRules
from .schemas.rereading import Path, reread
from .schemas.validator import Validator

_CACHE_CAPACITY = 32 * 2**20


def qualified(namespace: str | None, name: str) -> str:
    """Return a tool's full name, as in `crm.add`."""
    return f"{namespace}.{name}" if namespace else name


class _Compiled(NamedTuple):
    validator: Validator
    failure: str  # If the schema did not compile, this says why, and the validator passes nothing.


class Tool:
    """A definition, and the checks of a call's arguments against it."""

    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        self.kind = definition.kind
        self.name = qualified(definition.namespace, definition.name)
        # Only a function outside any namespace is rewritten for a wire. The `Catalog` makes its alias unique.
        self.alias = alias_of(definition.name) if definition.has_schema and not definition.namespace else ""

    @cached_property
    def _compiled(self) -> _Compiled:
        is_from_pydantic = self.definition.is_from_function or self.definition.is_from_class
        try:
            validator = Validator(self.definition.checked_schema(), is_from_pydantic)
        except ValueError as error:
            return _Compiled(Validator(False), str(error))
        _cache.charge(validator.memory)
        return _Compiled(validator, "")

    @cached_property
    def is_valid(self) -> Callable[[Any], bool]:
        """`tool.is_valid(arguments)` says whether they fit the schema as they are."""
        return self._compiled.validator.is_valid

    @cached_property
    def members(self) -> MemberRules:
        """These rules judge one member while the rest of the arguments are still to come."""
        return MemberRules(self._compiled.validator)

    def flaw(self) -> str:
        """Describe the first part of the schema that cannot be checked. The text is empty if there is none."""
        validator, failure = self._compiled
        return validator.flawed[0].describe_flaw() if validator.flawed else failure

    def judge_invalid(self, arguments: dict[str, Any], size: int, coerce: bool) -> dict[str, Any] | Fault:
        """Take arguments that failed `is_valid`, and return some that may run after all, or else the fault."""
        validator, failure = self._compiled
        if self.definition.is_misplaced and not arguments:  # The model was shown a tool with no parameters.
            return arguments
        if failure:
            return unchecked(f"the tool has a bad schema: {failure}")
        if coerce:
            arguments = coerced(validator, arguments)
            if validator.is_valid(arguments):
                return arguments
        return explain(validator, arguments, size)

    def reread(self, arguments: dict[str, Any], others: dict[Path, Any]) -> Any:
        """Take arguments that failed `is_valid`, and return valid ones with some values read otherwise, or None."""
        return reread(self._compiled.validator, arguments, others)

    def types_of(self, key: str) -> frozenset[str]:
        """Return the JSON types that a top-level property may have. The set is empty if the schema does not say."""
        return self._compiled.validator.types_of(key)

    @property
    def properties(self) -> Container[str]:
        """These are the names under the schema's own `properties`."""
        return self._compiled.validator.root.properties

    def undeclared_keys(self, arguments: dict[str, Any]) -> list[str]:
        """Return the keys that the schema says nothing about. A branch that the arguments do not fit declares none."""
        if not self.definition.has_schema:
            return []
        return self._compiled.validator.undeclared_keys(arguments)


class _ToolCache:
    """Keeps tools by the JSON of their entry, since programs pass much the same list with every request.

    It is bounded by size and not by count, since an entry may be of any size. When it is full we empty it: the tools
    in use are back after one request.
    """

    def __init__(self) -> None:
        self._tools: dict[bytes, list[Tool]] = {}
        self._size = 0
        self._lock = threading.Lock()

    def tools_of(self, source: bytes) -> list[Tool]:
        """Return the tools of an entry. Raises `Unreadable` for one that names none."""
        tools = self._tools.get(source)
        if tools is not None:
            return tools
        try:
            tools = [Tool(definition) for definition in read_definitions(msgspec.json.decode(source))]
        except (RecursionError, msgspec.DecodeError) as error:
            raise Unreadable(f"cannot be read: {error}") from None
        size = memory.of_entry(source, len(tools))
        self.charge(size)
        if size < _CACHE_CAPACITY:
            self._tools[source] = tools
        return tools

    def charge(self, size: int) -> None:
        """Count more bytes as used, and empty the cache if they do not fit."""
        with self._lock:
            self._size += size
            if self._size > _CACHE_CAPACITY:
                self._tools, self._size = {}, size


_cache = _ToolCache()
tools_of = _cache.tools_of
