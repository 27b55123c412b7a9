"""What a tool returned or raised, as the model will see it."""

import dataclasses
import json
from typing import Any

import msgspec

from .._errors import ToolError


def as_json_value(result: Any) -> Any:
    """Raises `TypeError` for a result that is not JSON."""
    if isinstance(result, str):
        return result
    try:
        return json.loads(json.dumps(result, allow_nan=False, default=_from_model))
    except (TypeError, ValueError, RecursionError) as error:
        raise TypeError(f"the result is not JSON: {error}") from error


def _from_model(value: Any) -> Any:
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", by_alias=True)
    if dataclasses.is_dataclass(value) or isinstance(value, msgspec.Struct):
        return msgspec.to_builtins(value, enc_hook=_from_model)
    raise TypeError(f"it holds a {type(value).__name__}")


def error_text(error: BaseException) -> str:
    """Only a `ToolError` speaks to the model: other exceptions' texts hold URLs and keys."""
    return isinstance(error, ToolError) and str(error) or f"The tool failed with {type(error).__name__}."
