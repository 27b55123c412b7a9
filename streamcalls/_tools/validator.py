"""Verdicts on a schema and on each of its parts, which fail closed where a part cannot be checked.

A schema with such a flaw is compiled in two readings. The *sure* one passes a value only if it would pass whatever the
flaw meant, and the *hopeful* one if it might. Calling the flaw false would not do: under `not`, `if` or `oneOf` a
refusal lets a value through, so there each reading asks the other.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

from .keywords import BEARS_ON
from .schemas import Graph, Node, compiled, reached, stated_types


class Validator:
    """A plain schema, compiled. One that is too large, or that the library refuses, is a `ValueError`."""

    def __init__(self, schema: Any, is_pydantics: bool = False) -> None:
        self._nodes = Graph(schema, is_pydantics).nodes
        self.root = self._nodes[0]
        self.size = len(self._nodes)
        self.flawed = [node for node in self._nodes if node.flaws]
        self._readings = (True, False) if self.flawed else (True,)
        self._types: dict[str | None, frozenset[str]] = {}
        self.is_valid: Callable[[Any], bool] = self._compile(self._written(self.root, True))

    def fits(self, node: Node, value: Any) -> bool:
        return self._is_valid_at({_name(node, True): value})

    def may_fit(self, node: Node, value: Any) -> bool:
        return self._is_valid_at({_name(node, not self.flawed): value})

    def applied(self, node: Node, value: Any) -> Iterator[Node]:
        """The schemas that a node applies to this same value, apart from the branches of its unions."""
        yield from node.bases()
        if type(value) is dict:
            yield from (other for key, other in node.maps.get("dependentSchemas", {}).items() if key in value)
        if condition := node.one.get("if"):
            if "then" in node.one and self.fits(condition, value):
                yield node.one["then"]
            if "else" in node.one and not self.may_fit(condition, value):
                yield node.one["else"]

    def matching(self, node: Node, value: Any) -> list[Node]:
        """The node, and those of its branches that hold for this value."""

        def following(parent: Node) -> list[Node]:
            return [*self.applied(parent, value), *(other for other in parent.choices() if self.fits(other, value))]

        return list(reached([node], following))

    def undeclared_keys(self, arguments: dict[str, Any]) -> list[str]:
        keys = [key for key in arguments if key not in self.root.properties]
        for node in self.matching(self.root, arguments) if keys else ():
            others = node.one.get("additionalProperties") or node.one.get("unevaluatedProperties")
            if others and not others.allows_nothing:
                return []
            required = set(node.rules.get("required", ()))
            keys = [key for key in keys if key not in required and not node.named(key)]
        return keys

    def types_of(self, key: str) -> frozenset[str]:
        known = key if key in self._by_key else None  # A model's own keys must not grow the cache.
        if known not in self._types:
            self._types[known] = stated_types(self._by_key[known])
        return self._types[known]

    @cached_property
    def _by_key(self) -> dict[str | None, list[Node]]:
        """The schemas of each top-level property in any branch, and under None those of any other key."""
        by_key: dict[str | None, list[Node]] = {None: []}
        for parent in reached([self.root], Node.branches):
            for key, node in parent.properties.items():
                by_key.setdefault(key, []).append(node)
            if others := parent.one.get("additionalProperties"):
                by_key[None].append(others)
        return by_key

    @cached_property
    def _is_valid_at(self) -> Callable[[Any], bool]:
        """One validator for every node: it takes `{a node's name: a value}`."""
        uses = {_name(node, is_sure): self._use(node, is_sure) for node in self._nodes for is_sure in self._readings}
        return self._compile({"properties": uses})

    def _compile(self, top: Any) -> Callable[[Any], bool]:
        parts = {
            _name(node, is_sure): self._written(node, is_sure)
            for node in self._nodes
            if not _is_leaf(node)
            for is_sure in self._readings
        }
        is_valid: Callable[[Any], bool] = compiled(top if type(top) is bool else top | {"$defs": parts}).is_valid
        return is_valid

    def _use(self, node: Node, is_sure: bool) -> Any:
        return self._written(node, is_sure) if _is_leaf(node) else {"$ref": f"#/$defs/{_name(node, is_sure)}"}

    def _written(self, node: Node, is_sure: bool) -> Any:
        """One node, in one reading, as JSON Schema."""
        if node.allows_nothing:
            return False
        schema = dict(node.rules)
        for keyword, other in node.one.items():
            schema[keyword] = f"#/$defs/{_name(other, is_sure)}" if keyword == "$ref" else self._use(other, is_sure)
        for keyword, others in node.lists.items():
            schema[keyword] = [self._use(other, is_sure) for other in others]
        for keyword, by_key in node.maps.items():
            schema[keyword] = {key: self._use(other, is_sure) for key, other in by_key.items()}
        if self.flawed and (more := [*self._crossed(node, is_sure, schema), *_flaws(node, is_sure)]):
            schema["allOf"] = [*schema.get("allOf", ()), *more]
        return schema

    def _crossed(self, node: Node, is_sure: bool, schema: dict[str, Any]) -> Iterator[Any]:
        """Take out of `schema` the keywords that gain by a refusal, and restate them with the other reading."""
        if "not" in schema:
            schema["not"] = self._use(node.one["not"], not is_sure)
        if "if" in schema:
            met = [schema.pop("if"), schema.pop("then", True)]
            unmet = [{"not": self._use(node.one["if"], not is_sure)}, schema.pop("else", True)]
            yield {"anyOf": [{"allOf": met}, {"allOf": unmet}]}
        if "oneOf" in schema:
            rivals = [self._use(other, not is_sure) for other in node.lists["oneOf"]]
            yield {"anyOf": schema.pop("oneOf"), "not": {"anyOf": rivals, "not": {"oneOf": rivals}}}
        if "contains" in schema and "maxContains" in schema:
            too_many = {"type": "array", "minContains": schema.pop("maxContains") + 1}
            yield {"not": too_many | {"contains": self._use(node.one["contains"], not is_sure)}}


def _flaws(node: Node, is_sure: bool) -> Iterator[Any]:
    for keyword in node.flaws:
        if not is_sure:  # It may have been meant to cover any member.
            yield {"additionalProperties": True, "items": True}
        else:
            yield {"not": {"type": BEARS_ON[keyword]}} if keyword in BEARS_ON else False


def _name(node: Node, is_sure: bool) -> str:
    return f"{'sure' if is_sure else 'hopeful'}{node.number}"


def _is_leaf(node: Node) -> bool:
    """A leaf is written where it is used, which spares the validator a reference."""
    return not (node.one or node.lists or node.maps or node.is_target)
