"""The walk over a schema's parts."""

import copy

from streamcalls._tools.schemas.subschemas import map_subschemas, rewrite

SCHEMA = {
    "title": "root",
    "properties": {"title": {"title": "property"}, "items": True},
    "anyOf": [{"items": {"title": "item"}, "title": "choice"}],
    "$defs": {"Row": {"title": "definition", "$ref": "#"}},
    "default": {"title": "data"},
    "oneOf": "no list",
}


def test_a_rewrite_meets_every_schema_innermost_first_and_no_name_or_data():
    before, titles = copy.deepcopy(SCHEMA), []

    def without_title(schema):
        titles.append(schema.pop("title"))
        return schema

    assert rewrite(SCHEMA, without_title) == {
        "properties": {"title": {}, "items": True},
        "anyOf": [{"items": {}}],
        "$defs": {"Row": {"$ref": "#"}},
        "default": {"title": "data"},
        "oneOf": "no list",
    }
    assert (titles, SCHEMA) == (["property", "item", "choice", "definition", "root"], before)


def test_one_level_is_mapped_with_each_location():
    assert map_subschemas(SCHEMA | {"not": False}, lambda _, location: location) == SCHEMA | {
        "properties": {"title": ("properties", "title"), "items": ("properties", "items")},
        "anyOf": [("anyOf", 0)],
        "$defs": {"Row": ("$defs", "Row")},
        "not": ("not",),
    }
