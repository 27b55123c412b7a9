"""Tool definitions with compiled validators."""

from collections.abc import Iterable, Iterator, Mapping, ValuesView
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any, TypeAlias

import msgspec

from .._events import Kind
from .._faults import Fault
from .._shapes import dump_model
from .._strings import dotted, printable, quoted, shorten
from .definitions import ANY_NAME, Definition, read_definitions
from .schemas import branches, property_types

_LARGE = 10_000
_encode = msgspec.json.Encoder(enc_hook=dump_model).encode


def qualified(namespace: str | None, name: str) -> str:
    return f"{namespace}.{name}" if namespace else name


class Tool:
    """One declared tool."""

    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        self.kind = definition.kind
        self.name = qualified(definition.namespace, definition.name)
        schema = True if definition.schema is None else definition.schema
        self.validator = _compile(self.name, schema)
        self.types_of = lru_cache(256)(lambda key: property_types(schema, key))

    def explain(self, arguments: dict[str, Any], size: int) -> Fault:
        errors: list[Any] = []
        if size < _LARGE:
            errors += islice(self.validator.iter_errors(arguments), 3)
        else:  # `iter_errors` would build every error first, and there may be millions.
            try:
                self.validator.validate(arguments)
            except ValueError as error:
                errors.append(error)
        problems = [shorten(f"{_path(error.instance_path)}{_expectation(error)}", 300) for error in errors]
        return Fault("schema", printable(f"The arguments do not fit the tool's schema: {'; '.join(problems)}."))

    def undeclared_keys(self, arguments: dict[str, Any]) -> list[str]:
        """The keys that the schema passes over in silence, instead of declaring or expressly allowing them."""
        return [key for key in arguments if not self._keys.is_valid(key)]

    @cached_property
    def _keys(self) -> Any:
        schema = self.definition.schema
        allowed: list[Any] = [schema is None]
        for branch in branches(schema, schema):
            extra = branch.get("additionalProperties", branch.get("unevaluatedProperties", False))
            allowed += (extra is not False, {"enum": [*branch.get("properties", ()), *branch.get("required", ())]})
            allowed += ({"pattern": pattern} for pattern in branch.get("patternProperties", ()))
        return _compile(self.name, {"anyOf": allowed})


def _compile(name: str, schema: Any) -> Any:
    import jsonschema_rs as rs  # Only programs that validate pay for the import.

    errors = []
    failures: Any = (ValueError, rs.ReferencingError)
    # Schemas seldom name their draft, and the older ones spell tuples and exclusive bounds differently.
    builders: Any = (rs.validator_for, rs.Draft7Validator, rs.Draft4Validator)
    for build in builders:
        try:
            return build(schema, offline=True, validate_formats=False)  # Else a `$ref` is followed to files and URLs.
        except failures as error:
            errors.append(error)
    where = _path(getattr(errors[0], "instance_path", []))
    cause = _expectation(errors[0]) if isinstance(errors[0], rs.ValidationError) else str(errors[0])
    raise ValueError(f"tool {name!r} has a bad schema: {where}{shorten(cause, 300)}")


def _path(steps: list[str | int]) -> str:
    return f"{shorten(dotted(steps), 60)}: " if steps else ""


def _expectation(error: Any) -> str:
    """The validator's message; for a union, which only says that nothing fits, what each member wanted."""
    members = [errors[0] for errors in getattr(error.kind, "context", ()) if errors]
    depth = len(error.instance_path)
    wanted = [shorten(_path(member.instance_path[depth:]) + _expectation(member), 80) for member in members[:3]]
    return ", or ".join(wanted) or shorten(error.message, 140)


class Toolset:
    """Tool definitions with compiled validators, to reuse across requests and threads.

    `tools` is the list that was sent to the provider, as dicts or SDK objects, or a request that holds it.
    A bad definition, or a `$ref` to anything outside its own schema, is a `ValueError` that names the tool.
    """

    def __init__(self, tools: Iterable[Any] | Mapping[str, Any]) -> None:
        self._source = _as_json(tools)
        self._tools: dict[tuple[str | None, str], Tool] = {}
        for definition in read_definitions(msgspec.json.decode(self._source)):
            tool = Tool(definition)
            if self._tools.setdefault(definition[:2], tool).definition != definition:
                raise ValueError(f"tool {tool.name!r} is declared twice, in different ways")
        self.names = frozenset(name for _, name in self._tools)

    def __repr__(self) -> str:
        return f"Toolset({shorten(', '.join(tool.name for tool in self._tools.values()), 200)})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _compiled, (self._source,)

    def find(self, namespace: str | None, name: str) -> Tool | None:
        """The tool that a call names."""
        tools = self._tools
        if namespace is None:
            return tools.get((None, name))
        # OpenAI puts a deferred top-level function in a namespace of its own name.
        top_level = tools.get((None, name)) if namespace == name else None
        return tools.get((namespace, name)) or tools.get((namespace, ANY_NAME)) or top_level

    def begins_a_name(self, text: str) -> bool:
        """Whether some declared name starts with this text."""
        return any(name.startswith(text) for name in self.names)

    def check(
        self, namespace: str | None, name: str, kind: Kind, arguments: dict[str, Any], size: int
    ) -> dict[str, Any] | Fault:
        """The arguments to call the tool with, or why there are none."""
        tool = self.find(namespace, name)
        if tool is None or tool.kind != kind:
            known = shorten(", ".join(tool.name for tool in self._tools.values() if tool.kind == kind), 200)
            missing = quoted(qualified(namespace, name))
            return Fault("unknown_tool", f"There is no {kind} tool named {missing}. Available: {known or 'none'}.")
        return arguments if tool.validator.is_valid(arguments) else tool.explain(arguments, size)


Tools: TypeAlias = Toolset | Iterable[Any] | Mapping[str, Any]


def as_toolset(tools: Tools) -> Toolset:
    """Programs pass the same list with every request. Keyed by content, its validators are compiled once."""
    return tools if isinstance(tools, Toolset) else _compiled(_as_json(tools))


@lru_cache(32)
def _compiled(source: bytes) -> Toolset:
    return Toolset(msgspec.json.decode(source))


def _as_json(tools: Any) -> bytes:
    if type(tools) is not list and isinstance(tools, Iterator | ValuesView):
        tools = list(tools)
    try:
        return _encode(tools)
    except TypeError as error:
        raise ValueError(f"tools must be definitions with JSON schemas, as dicts or SDK objects: {error}") from None
