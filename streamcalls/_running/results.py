"""What a tool returned or raised, as the model will see it."""

from binascii import a2b_base64
from typing import Any

from msgspec import Struct

from .._core.errors import ToolError
from .._core.json.loading import dump
from .._core.media import UNKNOWN, Media
from .._core.shapes import fields
from .values import as_json_value, encodable


class Outcome(Struct, frozen=True):
    """A call's result, and its form for the model. We take that at once, since a later tool may change the result."""

    result: Any
    is_error: bool
    value: Any  # This is a JSON value. If the result has media, it is the text of the other parts.
    parts: tuple[str | Media, ...] = ()  # If the result has media, this is all of it, in order.
    objects: tuple[int, ...] = ()  # At these indexes, `parts` has the text of a JSON object.


def outcome_of(result: Any) -> Outcome:
    """Return the outcome of what a tool returned or raised. Raises `TypeError` for a result that cannot be sent."""
    if isinstance(result, BaseException):
        return Outcome(result, True, _error_text(result))
    if isinstance(result, Media):
        return _from_parts(result, [result])
    if isinstance(result, (list, tuple)) and any(isinstance(part, Media) for part in result):
        return _from_parts(result, list(result))
    if any(kind.__name__ == "CallToolResult" for kind in type(result).__mro__):  # We do not import `mcp`.
        return _from_mcp(result)
    return Outcome(result, False, as_json_value(result))


def failure(message: str) -> Outcome:
    """Return an error result that no tool raised."""
    return outcome_of(ToolError(message))


def _error_text(error: BaseException) -> str:
    """Only a `ToolError` speaks to the model: other exceptions' texts hold URLs and keys."""
    text = str(error) if isinstance(error, ToolError) else ""
    return encodable(text) or f"The tool failed with {type(error).__name__}."


def _from_parts(result: Any, members: list[Any], is_error: bool = False) -> Outcome:
    values = [member if isinstance(member, Media) else as_json_value(member) for member in members]
    texts = [_as_text(value) for value in values if not isinstance(value, Media)]
    text = "\n".join(texts)
    has_media = len(texts) < len(values)
    if not has_media:
        return Outcome(result, is_error, text)
    values = [value for value in values if value != ""]
    parts = tuple(value if isinstance(value, Media) else _as_text(value) for value in values)
    objects = tuple(index for index, value in enumerate(values) if type(value) is dict)
    return Outcome(result, is_error, text, parts, objects)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else dump(value)


def _from_mcp(result: Any) -> Outcome:
    """Version 1 of the `mcp` package names fields in camel case, and version 2 in snake case."""
    own = fields(result)
    is_error = bool(own.get("is_error") or own.get("isError"))
    structured = own.get("structured_content", own.get("structuredContent"))
    try:
        members = [_mcp_part(block) for block in own.get("content") or ()]
    except ValueError as error:
        raise TypeError(f"the result holds a damaged file: {error}") from error
    if members:
        return _from_parts(result, members, is_error)
    if structured is not None:
        return Outcome(result, is_error, as_json_value(structured))
    return Outcome(result, is_error, "The tool failed." if is_error else "")


def _mcp_part(block: Any) -> Any:
    own = fields(fields(block).get("resource", block))
    if "text" in own:
        return own["text"]
    encoded = own.get("data", own.get("blob"))
    if encoded is not None:
        return Media(a2b_base64(encoded), own.get("mime_type") or own.get("mimeType") or UNKNOWN)
    # This is a link to a resource. MCP's metadata is for the client, and not for the model.
    return {key: value for key, value in own.items() if value is not None and key not in ("meta", "_meta")}
