"""Gemini's finish reasons, by name and by number."""

from ..._core.progress import Stop

_FILTERS = (
    *("safety", "recitation", "language", "blocklist", "prohibited_content", "spii", "model_armor", "escalation"),
    *("pup_limited_disabled", "image_safety", "image_prohibited_content", "image_recitation"),
)
STOPS = {
    "stop": Stop.NORMAL,
    "continuation": Stop.CONTINUED,  # The SDK asks for the rest within the same stream.
    "malformed_function_call": Stop.MALFORMED_CALL,
    "unexpected_tool_call": Stop.MALFORMED_CALL,
    **dict.fromkeys(_FILTERS, Stop.REFUSED),
}

# Google's generated clients ask for numbers. From 6 on, Vertex numbers its reasons differently.
_SHARED = ("", "STOP", "MAX_TOKENS", "SAFETY", "RECITATION", "OTHER")
_ON_VERTEX = (*_SHARED, "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MALFORMED_FUNCTION_CALL", "MODEL_ARMOR")
_ON_GEMINI_API = (
    *(*_SHARED, "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MALFORMED_FUNCTION_CALL", "IMAGE_SAFETY"),
    *("UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS", "IMAGE_PROHIBITED_CONTENT", "IMAGE_OTHER", "NO_IMAGE"),
    "IMAGE_RECITATION",
)


def name_of_reason(number: int, is_vertex: bool) -> str:
    names = _ON_VERTEX if is_vertex else _ON_GEMINI_API
    return names[number] if 0 <= number < len(names) else str(number)


def may_be_a_filter(number: int) -> bool:
    """A response need not show which of the two services it is from, so we ask both. An unknown number may be one."""
    names = {name_of_reason(number, is_vertex).lower() for is_vertex in (True, False)}
    return number >= len(_ON_GEMINI_API) or not names.isdisjoint(_FILTERS)
