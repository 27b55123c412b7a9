"""Why a call must not run, in words for the model."""

from typing import NamedTuple

from .events import Reason


class Fault(NamedTuple):
    reason: Reason
    message: str


CUT_OFF = Fault("truncated", "The call was cut off before its arguments were complete, so it was not run.")
OUT_OF_TOKENS = Fault(
    "truncated",
    "The call was cut off because your response reached its token limit, so it was not run. "
    "Send less at once: use shorter arguments, or split the work into several smaller calls, one in each response.",
)
NOT_AN_OBJECT = Fault("malformed", "The arguments must be one JSON object.")
TRAILING_TEXT = Fault("malformed", "The arguments must be one JSON object, but more text followed its closing brace.")
REPEATED = Fault("malformed", "This repeats an earlier call, so it was not run again.")
WITHDRAWN = Fault("withdrawn", "The provider withdrew this call, so it was not run.")


def too_long(size: int) -> Fault:
    return Fault("limit", f"The arguments are longer than the limit of {size} characters.")


def too_deep(depth: int) -> Fault:
    return Fault("limit", f"The arguments nest more than {depth} levels deep.")
