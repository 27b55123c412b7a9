"""Which of a call's closed values may be judged, since some readers change a value after they have written it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

from .._core.record import WireName
from .._tools.schemas import type_name
from .._tools.tool import Tool

if TYPE_CHECKING:
    from .._text import Syntax

# This is given a tool, a key and its value. It says whether the schema's refusal of that value would stand.
IsSettled: TypeAlias = Callable[[Tool, str, Any], bool]


def rule_for_wire(wire: WireName | None) -> IsSettled:
    return _is_settled_on_gemini if wire == "gemini" else _is_settled_in_json


def rule_for_syntax(syntax: str | Syntax) -> IsSettled:
    # Only those who read raw text pay for these imports.
    from .._text.custom import row_of
    from .._text.nested_calls import Elements
    from .._text.tag_calls import Tags

    has_tags = any(isinstance(form, (Tags, Elements)) for form in row_of(syntax).forms)
    return _is_settled_in_tags if has_tags else _is_settled_in_json


def _is_settled_in_json(tool: Tool, key: str, value: Any) -> bool:
    return True


def _is_settled_on_gemini(tool: Tool, key: str, value: Any) -> bool:
    """Gemini may come back to a string or a container that it has left. Only its type stays as it is."""
    return type(value) not in (str, list, dict) or tool.members.refuses_type(key, type_name(value))


def _is_settled_in_tags(tool: Tool, key: str, value: Any) -> bool:
    """A tag's `5`, at any depth, becomes `"5"` if that makes the call valid. So a string must fail too."""
    if type(value) is str and "string" in tool.types_of(key):  # This one was read as text at once.
        return True
    if not tool.members.refuses_type(key, "string"):
        return False
    return type(value) not in (list, dict) or tool.members.refuses_type(key, type_name(value))
