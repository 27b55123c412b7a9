"""Whether a value fits a schema, or any one of its parts. A part that cannot be checked fails closed.

We write the graph out again as JSON Schema, and jsonschema-rs compiles that. A schema with a flaw is written in two
readings. The *sure* one passes a value only if it would pass whatever the flaw meant, and the *hopeful* one if it
might. Treating the flaw as `false` would not do: under `not`, `if` or `oneOf` a refusal lets a value through. So under
those keywords each reading uses the other.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

from . import memory
from .graph import Graph, Node, compile_schema, reached, stated_types
from .keywords import BEARS_ON, Keywords


class Validator:
    """A compiled schema. Raises `ValueError` for one that is too large, or that jsonschema-rs refuses."""

    def __init__(self, schema: Any, is_from_function: bool = False) -> None:
        self._nodes = Graph(schema, is_from_function).nodes
        self.root = self._nodes[0]
        self.memory = memory.of_compiled(self._nodes)  # This is an estimate, in bytes.
        self.flawed = [node for node in self._nodes if node.flaws]
        self._writer = _Writer(self._nodes, has_flaws=bool(self.flawed))
        self._types_by_key: dict[str | None, frozenset[str]] = {}
        # This is the library's own method, so a valid call runs no Python here.
        self.is_valid: Callable[[Any], bool] = compile_schema(self._writer.for_root()).is_valid

    def fits(self, node: Node, value: Any) -> bool:
        """Say whether the value surely fits a part of the schema."""
        return self._is_valid_by_name({_name_of(node, is_sure=True): value})

    def may_fit(self, node: Node, value: Any) -> bool:
        """Say whether the value might fit a part. For a schema with no flaw, that is the same as `fits`."""
        return self._is_valid_by_name({_name_of(node, is_sure=not self.flawed): value})

    def applied(self, node: Node, value: Any) -> Iterator[Node]:
        """Yield the schemas that a node surely applies to this same value, apart from the choices of its unions."""
        yield from node.bases()
        if type(value) is dict:
            for key, dependent in node.maps.get("dependentSchemas", {}).items():
                if key in value:
                    yield dependent
        condition = node.singles.get("if")
        if condition and "then" in node.singles and self.fits(condition, value):
            yield node.singles["then"]
        if condition and "else" in node.singles and not self.may_fit(condition, value):
            yield node.singles["else"]

    def matching(self, node: Node, value: Any) -> list[Node]:
        """Return the node, and those of its branches that hold for this value."""

        def following(parent: Node) -> list[Node]:
            fitting = [choice for choice in parent.choices() if self.fits(choice, value)]
            return [*self.applied(parent, value), *fitting]

        return list(reached([node], following))

    def undeclared_keys(self, arguments: dict[str, Any]) -> list[str]:
        """Return the top-level keys that the schema neither names nor allows outright."""
        keys = [key for key in arguments if key not in self.root.properties]
        if not keys:
            return []
        for node in self.matching(self.root, arguments):
            others = node.singles.get("additionalProperties") or node.singles.get("unevaluatedProperties")
            if others and not others.allows_nothing:
                return []
            required = set(node.rules.get("required", ()))
            keys = [key for key in keys if key not in required and not node.schemas_naming(key)]
        return keys

    def types_of(self, key: str) -> frozenset[str]:
        """Return the JSON types that any branch of the schema gives to a top-level key."""
        if self._pattern_holders:
            named = [node for parent in self._pattern_holders for node in parent.schemas_naming(key)]
            if named:
                return stated_types([*self._nodes_by_key.get(key, ()), *named])
        known = key if key in self._nodes_by_key else None  # The keys that a model makes up must not grow the cache.
        if known not in self._types_by_key:
            self._types_by_key[known] = stated_types(self._nodes_by_key[known])
        return self._types_by_key[known]

    @cached_property
    def _pattern_holders(self) -> list[Node]:
        return [node for node in reached([self.root], Node.branches) if "patternProperties" in node.maps]

    @cached_property
    def _nodes_by_key(self) -> dict[str | None, list[Node]]:
        """This has the schemas of each top-level property in any branch, and under None those of any other key."""
        by_key: dict[str | None, list[Node]] = {None: []}
        for parent in reached([self.root], Node.branches):
            for key, node in parent.properties.items():
                by_key.setdefault(key, []).append(node)
            if "additionalProperties" in parent.singles:
                by_key[None].append(parent.singles["additionalProperties"])
        return by_key

    @cached_property
    def _is_valid_by_name(self) -> Callable[[Any], bool]:
        """One compiled schema serves every node, since compiling one for each would take quadratic time."""
        is_valid: Callable[[Any], bool] = compile_schema(self._writer.for_every_node()).is_valid
        return is_valid


class _Writer:
    """Writes a graph as JSON Schema, with each node under `$defs` once for each reading."""

    def __init__(self, nodes: list[Node], has_flaws: bool) -> None:
        self._nodes = nodes
        self._has_flaws = has_flaws

    def for_root(self) -> Any:
        """Return the sure reading of the whole schema."""
        return self._with_definitions(self._write(self._nodes[0], is_sure=True))

    def for_every_node(self) -> Any:
        """Return a schema that checks `{name: value}` against the node and reading which have that name."""
        properties = {_name_of(node, is_sure): self._mention(node, is_sure) for node, is_sure in self._readings()}
        return self._with_definitions({"properties": properties})

    def _readings(self) -> Iterator[tuple[Node, bool]]:
        for node in self._nodes:
            yield node, True
            if self._has_flaws:
                yield node, False

    def _with_definitions(self, schema: Any) -> Any:
        if type(schema) is bool:
            return schema
        named = ((node, is_sure) for node, is_sure in self._readings() if not _is_leaf(node))
        return schema | {"$defs": {_name_of(node, is_sure): self._write(node, is_sure) for node, is_sure in named}}

    def _mention(self, node: Node, is_sure: bool) -> Any:
        """Return what stands for a node inside its parent. A leaf is written out there, which saves a reference."""
        if _is_leaf(node):
            return self._write(node, is_sure)
        return {"$ref": _pointer_to(node, is_sure)}

    def _write(self, node: Node, is_sure: bool) -> Any:
        if node.allows_nothing:
            return False
        schema = dict(node.rules)
        for keyword, other in node.singles.items():
            schema[keyword] = _pointer_to(other, is_sure) if keyword == "$ref" else self._mention(other, is_sure)
        for keyword, others in node.lists.items():
            schema[keyword] = [self._mention(other, is_sure) for other in others]
        for keyword, by_key in node.maps.items():
            schema[keyword] = {key: self._mention(other, is_sure) for key, other in by_key.items()}
        if self._has_flaws:
            more = [*self._restate_negations(node, is_sure, schema), *_stand_ins_for_flaws(node, is_sure)]
            if more:
                schema["allOf"] = [*schema.get("allOf", ()), *more]
        return schema

    def _restate_negations(self, node: Node, is_sure: bool, schema: Keywords) -> Iterator[Any]:
        """Take the keywords that a refusal can satisfy out of `schema`, and yield them in the other reading."""
        if "not" in schema:
            schema["not"] = self._mention(node.singles["not"], not is_sure)
        if "if" in schema:
            met = [schema.pop("if"), schema.pop("then", True)]
            unmet = [{"not": self._mention(node.singles["if"], not is_sure)}, schema.pop("else", True)]
            yield {"anyOf": [{"allOf": met}, {"allOf": unmet}]}
        if "oneOf" in schema:
            rivals = [self._mention(other, not is_sure) for other in node.lists["oneOf"]]
            fits_several = {"anyOf": rivals, "not": {"oneOf": rivals}}
            yield {"anyOf": schema.pop("oneOf"), "not": fits_several}
        if "contains" in schema and "maxContains" in schema:
            too_many = {"type": "array", "minContains": schema.pop("maxContains") + 1}
            yield {"not": too_many | {"contains": self._mention(node.singles["contains"], not is_sure)}}


def _stand_ins_for_flaws(node: Node, is_sure: bool) -> Iterator[Any]:
    for keyword in node.flaws:
        if not is_sure:  # The flaw may have covered any member, which matters to `unevaluatedProperties`.
            yield {"additionalProperties": True, "items": True}
        elif keyword in BEARS_ON:
            yield {"not": {"type": BEARS_ON[keyword]}}
        else:
            yield False


def _name_of(node: Node, is_sure: bool) -> str:
    return f"{'sure' if is_sure else 'hopeful'}{node.number}"


def _pointer_to(node: Node, is_sure: bool) -> str:
    return f"#/$defs/{_name_of(node, is_sure)}"


def _is_leaf(node: Node) -> bool:
    return not (node.singles or node.lists or node.maps or node.is_referenced)
