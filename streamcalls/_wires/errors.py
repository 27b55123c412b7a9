"""Errors in the shapes that servers and proxies give them."""

from typing import Any

from .._core.errors import StreamError
from .._core.json.loading import dump
from .._core.shapes import Fields, copy_of, fields, says_something, string


def raise_if_error(event: Fields) -> None:
    """Raise for an event that is an error."""
    if says_something(event.get("error")):
        raise server_error(event["error"])
    kind = string(event.get("type")) or string(event.get("object"))
    complains = string(event.get("message")) or string(event.get("Message")) or event.get("detail")
    if kind == "error" or (complains and (not kind or "error" in kind.lower())):
        raise server_error(event)
    for key, value in event.items():  # boto3 gives Bedrock's errors as events such as `throttlingException`.
        if type(key) is str and key.endswith("Exception"):
            raise server_error({"code": key, **fields(value)})


def server_error(error: Any) -> StreamError:
    """Make the exception for a server's error object, or for its bare text."""
    body = fields(error)
    message = body.get("message") or body.get("Message") or body.get("detail") or body or error
    codes = (body.get(key) for key in ("code", "type", "status"))
    code = next((code for code in codes if type(code) in (str, int) and code not in ("", "error")), None)
    if isinstance(message, str):
        text = message
    else:  # FastAPI gives a list of problems.
        text = dump(message) if type(message) is list else str(message)
    return StreamError(f"the server reported an error: {text}", code, copy_of(error) or None)
