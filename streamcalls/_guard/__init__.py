"""`guard`: the proxy inside the process, in front of a client of httpx or httpx2."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar, cast

from .._running.options import AsyncApprove

if TYPE_CHECKING:
    from .._text import Syntax

_Client = TypeVar("_Client")


def guard(
    http_client: _Client,
    *,
    syntax: str | Syntax | None = None,
    coerce: bool = False,
    validate: bool = True,
    approve: AsyncApprove | None = None,
    fail_fast: bool = False,
) -> _Client:
    """Return an HTTP client whose answers from a model have only whole, validated calls, as behind `streamcalls serve`.

    Give it to an SDK or a framework as its `http_client`. It sends each request through the given client, whose
    settings it shares, and closing it closes that one. The tools are read from each request.

    Args:
        http_client: A sync or async client of httpx or httpx2. The result is of the same kind.
        syntax: Also recover calls from the text, in this syntax. With `"auto"`, each request's model decides.
        coerce: Retype arguments such as `"3"` for `3`, as a `Toolset` does.
        validate: With False, a whole call also goes on if it does not fit its schema or names no declared tool.
        approve: A function that is asked about each valid call. Only `True` allows the call, and a `str` is the reason
            that the model is told. It may be async if the client is.
        fail_fast: Stop the server as soon as a call is certain to be invalid. Later calls and the usage are then lost.

    Raises:
        TypeError: The client is of no such library or is guarded already, or it is sync and `approve` is async.
        ValueError: The syntax is unknown, or `approve` or `fail_fast` is given without validation.

    Example:
        >>> import httpx
        >>> call = {"id": "c1", "function": {"name": "write", "arguments": '{"text": "Half a fi'}}
        >>> cut = {"choices": [{"message": {"tool_calls": [call]}, "finish_reason": "length"}]}
        >>> client = guard(httpx.Client(transport=httpx.MockTransport(lambda _: httpx.Response(200, json=cut))))
        >>> answer = client.post("http://127.0.0.1/v1/chat/completions", json={}).json()
        >>> answer["choices"][0]["message"]["tool_calls"][0]["function"]["name"]
        'invalid_tool_call'
    """
    # Only those who guard a client pay for these imports.
    from .._proxying.settings import Settings
    from .._text.custom import row_of
    from .clients import guarded
    from .trip import note

    if syntax is not None and syntax != "auto":
        row_of(syntax)
    return cast(_Client, guarded(http_client, Settings(note, syntax, coerce, validate, approve, fail_fast)))
