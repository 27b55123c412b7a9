"""A schema for Ollama, whose SDK keeps only four keywords of each parameter, and so drops a `$ref` or a union."""

from typing import Any

from .._core.json.loading import dump
from .._core.shapes import fields
from .keywords import ASSERTIONS, HOLD_LIST, HOLD_MAP, HOLD_ONE, STORES, listed
from .references import follow

_KEPT = ("type", "items", "enum", "description")
_MAX_REFERENCES = 200  # Models that share parts can double in size at each level when they are written out.


def for_ollama(schema: dict[str, Any]) -> dict[str, Any]:
    inliner = _Inliner(schema)
    flat: dict[str, Any] = inliner.inlined({key: schema[key] for key in schema if key not in STORES}, ("#",))
    if type(flat["properties"]) is dict:
        flat["properties"] = {name: _parameter(member) for name, member in flat["properties"].items()}
    stores = {key: schema[key] for key in schema if key in STORES}
    return flat | stores if inliner.has_left_references else flat


class _Inliner:
    """Writes references out, except those that are recursive or too many."""

    def __init__(self, root: dict[str, Any]) -> None:
        self._root = root
        self._budget = _MAX_REFERENCES
        self.has_left_references = False

    def inlined(self, schema: Any, within: tuple[str, ...]) -> Any:
        if type(schema) is not dict:
            return schema
        own = {keyword: self._value(keyword, value, within) for keyword, value in schema.items()}
        if type(reference := own.get("$ref")) is not str:
            return own
        target = follow(reference, self._root)
        if reference in within or type(target) is not dict or not self._budget:
            self.has_left_references = True
            return own
        self._budget -= 1
        del own["$ref"]
        return self.inlined(target, (*within, reference)) | own

    def _value(self, keyword: str, value: Any, within: tuple[str, ...]) -> Any:
        if keyword in HOLD_LIST and type(value) is list:
            return [self.inlined(member, within) for member in value]
        if keyword in HOLD_MAP and type(value) is dict:
            return {name: self.inlined(member, within) for name, member in value.items()}
        return self.inlined(value, within) if keyword in HOLD_ONE else value


def _parameter(schema: Any) -> dict[str, Any]:
    """The same schema, with all that it says also within the keywords that are kept."""
    if type(schema) is not dict:
        return {}
    flat = _without_union(schema)
    if "const" in flat:
        flat["enum"] = [flat.pop("const")]
    if lost := {key: value for key, value in flat.items() if key not in (*_KEPT, "title")}:
        flat["description"] = f"{flat.get('description', '')} Schema: {dump(lost)}".lstrip()
    return flat


def _without_union(schema: dict[str, Any]) -> dict[str, Any]:
    """An optional value becomes its one branch with a second type. Any other union only lends its types."""
    choices = schema.get("anyOf", schema.get("oneOf"))
    if type(choices) is not list or not all(ASSERTIONS["type"](fields(choice).get("type")) for choice in choices):
        return dict(schema)
    types = list(dict.fromkeys(name for choice in choices for name in listed(choice["type"])))
    others = [choice for choice in choices if choice["type"] != "null"]
    if len(others) == 1:
        schema = others[0] | {key: value for key, value in schema.items() if value is not choices}
    return schema | {"type": types[0] if len(types) == 1 else types}
