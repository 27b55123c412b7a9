"""Generated schemas of each version of JSON Schema, against the `jsonschema` package."""

import random
import re

import jsonschema
import pytest

from streamcalls import Toolset
from streamcalls._tools.schemas.dialects import translated
from streamcalls._tools.schemas.validator import Validator
from streamcalls._tools.toolset import catalog_of

from .checking import shape, tool

VERSIONS = {
    3: jsonschema.Draft3Validator,
    4: jsonschema.Draft4Validator,
    6: jsonschema.Draft6Validator,
    7: jsonschema.Draft7Validator,
    2019: jsonschema.Draft201909Validator,
    2020: jsonschema.Draft202012Validator,
}
KEYS = ["a", "b", "id", "type", "items"]
TYPES = ["string", "integer", "number", "boolean", "array", "object", "null"]
PATTERNS = ["^a", "b$", r"^\w{2,}$", "[i-t]", r"^\d"]
SCALARS = [None, True, False, 0, 1, 2, 3, -1, 1.5, "", "a", "ab", "1", "type"]
HOLE = {"type": "widget"}


def a_value(rng, depth=2):
    kind = rng.randrange(4) if depth else 0
    if kind == 2:
        return [a_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    if kind == 3:
        return {key: a_value(rng, depth - 1) for key in rng.sample(KEYS, rng.randrange(4))}
    return rng.choice(SCALARS)


class Schemas:
    """Valid schemas of one version. With `holes`, some of their parts are `HOLE`."""

    def __init__(self, rng, version, holes=0):
        self.rng, self.version, self.holes = rng, version, holes
        self.store = "$defs" if version > 7 else "definitions"
        self.targets = []

    def whole(self):
        """The root applies a schema to `v`. Stored schemas are reached by pointer and by anchor."""
        self.targets = []
        leaf = self.part(1)
        anchor = {"$anchor": "x"} if self.version > 7 else {"$id" if self.version > 4 else "id": "#x"}
        stored = {
            "a/b": leaf,
            "anchored": {"minimum": 1, **anchor},
            "tree": {"items": {"$ref": f"#/{self.store}/tree"}},
        }
        stored["tree"]["maxItems"] = 2
        self.targets = [f"#/{self.store}/a~1b", f"#/{self.store}/tree", *(["#x"] if self.version > 3 else [])]
        if self.version < 2020:
            stored["pair"] = {"items": [{"type": "string"}, self.part(0)]}
            self.targets.append(f"#/{self.store}/pair/items/1")
        return shape(v=self.part(3)) | {self.store: stored, "$schema": VERSIONS[self.version].META_SCHEMA["$schema"]}

    def part(self, depth):
        rng = self.rng
        if rng.random() < self.holes:
            return HOLE
        if self.version > 4 and rng.random() < 0.05:
            return rng.random() < 0.5
        reference = {"$ref": rng.choice(self.targets)} if self.targets and rng.random() < 0.1 else {}
        if reference and self.version <= 7:
            return reference  # These versions ignore what stands beside a reference, and we do not.
        makers = self.assertions() + (self.applicators(lambda: self.part(depth - 1)) if depth else [])
        makers = [make for first, last, make in makers if first <= self.version <= last]
        return reference | {
            key: value for make in rng.sample(makers, rng.randint(1, 3)) for key, value in make().items()
        }

    def assertions(self):
        pick, some = self.rng.choice, lambda options: self.rng.sample(options, self.rng.randint(1, 3))
        counts = ["minLength", "maxLength", "minItems", "maxItems"]
        return [
            (3, 2020, lambda: {"type": pick([pick(TYPES), some(TYPES)])}),
            (3, 2020, lambda: {"enum": some([None, "a", 2, 1.5, ["a"], {}])}),
            (3, 2020, lambda: {pick(counts): pick([0, 1, 2])}),
            (3, 2020, lambda: {pick(["minimum", "maximum"]): pick([0, 1, 1.5])}),
            (3, 2020, lambda: {"pattern": pick(PATTERNS), "format": "email", "uniqueItems": pick([True, False])}),
            (3, 3, lambda: pick([{"divisibleBy": 2}, {"disallow": some(TYPES)}, {"type": "any"}])),
            (3, 4, lambda: {"minimum": 1, "exclusiveMinimum": pick([True, False])}),
            (3, 4, lambda: {"maximum": 2, "exclusiveMaximum": pick([True, False])}),
            (4, 2020, lambda: pick([{"required": some(KEYS)}, {"multipleOf": 2}, {"maxProperties": 1}])),
            (6, 2020, lambda: {pick(["const", "exclusiveMinimum", "exclusiveMaximum"]): pick([0, 1, 2])}),
            (2019, 2020, lambda: {"dependentRequired": {pick(KEYS): some(KEYS)}}),
        ]

    def applicators(self, part):
        pick = self.rng.choice

        def parts():
            return [part() for _ in range(self.rng.randint(1, 3))]

        return [
            (3, 2020, lambda: {"properties": dict(zip(self.rng.sample(KEYS, 3), parts(), strict=False))}),
            (3, 2020, lambda: {"patternProperties": {pick(PATTERNS): part()}}),
            (3, 2020, lambda: {"additionalProperties": pick([False, part()])}),
            (3, 2020, lambda: {"items": part()}),
            (3, 3, lambda: {"properties": {pick(KEYS): {"required": pick([True, False])}}, "extends": part()}),
            (3, 3, lambda: {"type": ["null", part()]}),
            (3, 2019, lambda: {"items": parts(), "additionalItems": pick([False, part()])}),
            (3, 7, lambda: {"dependencies": {"a": ["b"], pick(KEYS): part()}}),
            *[(4, 2020, lambda: {pick(["allOf", "anyOf", "oneOf"]): parts()})] * 3,
            (4, 2020, lambda: {"not": part()}),
            (6, 2020, lambda: {pick(["contains", "propertyNames"]): part()}),
            (7, 2020, lambda: {"if": part(), pick(["then", "else"]): part(), "else": part()}),
            (2019, 2020, lambda: {"contains": part(), pick(["minContains", "maxContains"]): pick([0, 1, 2])}),
            (2019, 2020, lambda: {"dependentSchemas": {pick(KEYS): part()}}),
            # The package's 2019 reading of these two departs from that version.
            (2020, 2020, lambda: {pick(["unevaluatedProperties", "unevaluatedItems"]): pick([False, part()])}),
            (2020, 2020, lambda: {"prefixItems": parts()}),
        ]


def cases(version, holes=0, count=200):
    rng = random.Random(version)
    schemas = Schemas(rng, version, holes)
    return ((schemas.whole(), [{"v": a_value(rng)} for _ in range(15)]) for _ in range(count))


def is_valid(reference, arguments):
    """None where the package itself fails, as it does on a boolean `items` beside `additionalItems`."""
    try:
        return reference.is_valid(arguments)
    except TypeError:
        return None


@pytest.mark.parametrize("version", VERSIONS)
def test_translating_a_valid_schema_changes_no_verdict(version):
    verdicts = []
    for schema, values in cases(version):
        tools = Toolset([tool(schema)])
        original, plain = VERSIONS[version](schema), VERSIONS[2020](catalog_of(tools).find(None, "f").definition.schema)
        for arguments in values:
            if (expected := is_valid(original, arguments)) is None:
                continue
            result = catalog_of(tools).check(None, "f", "function", arguments, 100)
            assert (result is arguments, plain.is_valid(arguments)) == (expected, expected), (schema, arguments)
            assert expected or re.search(r"schema: v|'v' was", result.message)
            verdicts.append(expected)
    assert len(verdicts) > 2900 and 0.2 < sum(verdicts) / len(verdicts) < 0.8


def filled(schema, fill):
    if schema is HOLE:
        return fill()
    if type(schema) is dict:
        return {key: filled(value, fill) for key, value in schema.items()}
    return [filled(value, fill) for value in schema] if type(schema) is list else schema


def test_a_verdict_beside_a_flaw_holds_whatever_the_flaw_meant():
    meanings = [True, False, {"type": "string"}, {"additionalProperties": True, "items": True}]
    rng, seen = random.Random(0), set()
    for schema, values in cases(2020, holes=0.15, count=300):
        validator = Validator(translated(schema))
        references = [VERSIONS[2020](filled(schema, lambda: rng.choice(meanings))) for _ in range(4)]
        for arguments in values if validator.flawed else ():
            is_sure, is_possible = validator.is_valid(arguments), validator.may_fit(validator.root, arguments)
            verdicts = [reference.is_valid(arguments) for reference in references]
            assert is_sure <= all(verdicts) and any(verdicts) <= is_possible, (schema, arguments)
            seen.add((is_sure, is_possible))
    assert seen == {(True, True), (False, True), (False, False)}


def test_coercion_gives_valid_arguments_and_leaves_its_input_alone():
    retyped = 0
    for schema, values in cases(2020, count=400):
        tools, reference = Toolset([tool(schema)], coerce=True), VERSIONS[2020](schema)
        for arguments in values:
            before = repr(arguments)
            result = catalog_of(tools).check(None, "f", "function", arguments, 100)
            assert repr(arguments) == before and (result is arguments) == reference.is_valid(arguments)
            if type(result) is dict and result is not arguments:
                assert reference.is_valid(result)
                retyped += 1
    assert retyped > 20
