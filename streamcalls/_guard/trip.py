"""One request's way through a guarded client, as httpx's requests and responses. It does no I/O."""

import logging
from datetime import timedelta
from time import perf_counter
from types import ModuleType
from typing import Any

from .._core.record import WireName
from .._core.strings import printable, shorten
from .._proxying.endpoints import wire_for
from .._proxying.exchange import BODY_HEADERS, Exchange
from .._proxying.question import Question, read_question
from .._proxying.settings import Refused, Settings

logger = logging.getLogger("streamcalls")
# httpx has undone a body's encodings by the time that we read it.
_STALE_HEADERS = BODY_HEADERS | {"content-encoding", "transfer-encoding"}


def note(subject: str, what: str) -> None:
    logger.info("%s", printable(f"{shorten(subject, 120)}: {what}"))


class Trip:
    _question: Question
    _exchange: Exchange

    def __init__(self, library: ModuleType, request: Any, settings: Settings) -> None:
        self.library = library
        self.settings = settings
        self._request = request
        self._wire: WireName | None = None
        self._response: Any = None
        self._started_at = perf_counter()

    def is_to_a_model(self) -> bool:
        raw_path = self._request.url.raw_path.decode("ascii").partition("?")[0]
        self._wire = wire_for(self._request.method, raw_path, self.settings)
        return self._wire is not None

    def request_to_send(self, content: bytes) -> Any:
        """This is the client's own request, unless its history had a stand-in."""
        assert self._wire
        request = self._request
        if "Content-Encoding" in request.headers:
            content = self._decompressed(content)
        self._question, body = read_question(self._wire, content, self.settings)
        if body is content:
            return request
        headers = _fresh(request.headers)
        return self.library.Request(
            request.method, request.url, headers=headers, content=body, extensions=request.extensions
        )

    def _decompressed(self, content: bytes) -> bytes:
        try:  # A `Response` is httpx's public way to decompress.
            plain: bytes = self.library.Response(200, headers=self._request.headers, content=content).content
        except self.library.DecodingError:
            raise Refused(400, "the request's body cannot be decompressed") from None
        return plain

    def exchange_for(self, upstream: Any) -> Exchange | None:
        """There is none for an error or a redirect, which goes on unchanged."""
        if upstream.status_code >= 300:
            return None
        self._exchange = Exchange(self._question, self.settings, self._request.url.path)
        return self._exchange

    def refused(self, refusal: Refused) -> Any:
        self.settings.note(self._request.url.path, f"{refusal.status}, {refusal}")
        headers, content = {"Content-Type": "application/json"}, refusal.body(self._wire)
        response = self.library.Response(refusal.status, headers=headers, content=content, request=self._request)
        self._response = response
        self.stop_the_clock()
        return response

    def streamed(self, upstream: Any, stream: Any) -> Any:
        return self._like(upstream, upstream.status_code, stream)

    def whole(self, upstream: Any, status: int, content: bytes) -> Any:
        # With `content=`, httpx would count the response as read, and `iter_raw` would raise.
        response = self._like(upstream, status, self.library.ByteStream(content))
        response.headers["Content-Length"] = str(len(content))
        self.stop_the_clock()
        return response

    def stop_the_clock(self) -> None:
        """httpx gives a response its `elapsed` when that is closed."""
        if self._response is not None:
            self._response.elapsed = timedelta(seconds=perf_counter() - self._started_at)
            self._response = None  # It refers to us, and such a cycle would keep a long request in memory.

    def _like(self, upstream: Any, status: int, stream: Any) -> Any:
        headers = self.library.Headers(_fresh(upstream.headers))
        headers.update(self._exchange.headers)
        extensions = dict(upstream.extensions)
        if status != upstream.status_code:
            extensions.pop("reason_phrase", None)
        self._response = self.library.Response(
            status, headers=headers, stream=stream, request=upstream.request, extensions=extensions
        )
        self._response.history = upstream.history
        return self._response


def _fresh(headers: Any) -> list[tuple[bytes, bytes]]:
    return [(name, value) for name, value in headers.raw if name.decode("latin-1").lower() not in _STALE_HEADERS]
