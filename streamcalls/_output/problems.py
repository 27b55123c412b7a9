"""Why a turn has no whole output, in words for the model."""

from typing import NamedTuple

from .._core.errors import OutputReason


class Problem(NamedTuple):
    reason: OutputReason
    message: str


REFUSED = Problem("refused", "The response was refused, so it has no result.")
CUT_OFF = Problem("truncated", "The response was cut off before its result was complete.")
TRAILING_TEXT = Problem("malformed", "The result must be one JSON value, but more text followed it.")
NO_VALUE = Problem("missing", "The response has no tool call, and its text holds no JSON object or list.")
AMBIGUOUS = Problem("ambiguous", "The response has several tool calls. Give the result in just one.")
WITHDRAWN = Problem("withdrawn", "The result was changed or taken back after a part of it had come. Send it once.")
DRAFT = Problem("ambiguous", "The first JSON in the response is in its reasoning. Give the result just once.")
