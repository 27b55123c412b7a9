"""A model's answer on its way to the client. The caller moves the bytes, through a `Relay` or an `AsyncRelay`."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Literal

from .._core.errors import StreamError
from .._core.shapes import fields
from .._reading.options import Options
from .._relay.manner import BrokenOff, EndlessLoop, Manner
from .._relay.relayer import Relayer
from .question import Question
from .settings import Settings
from .summary import summary

# These headers describe a body's exact bytes, so they are wrong once we have changed those.
BODY_HEADERS = frozenset(["content-length", "content-md5", "content-digest", "repr-digest", "digest", "etag"])
RECEIPT_SIZE = 2**25  # OpenAI's receipt for a queued response repeats the request's instructions and tools.
_BAD_GATEWAY = 502


class PolicyError(Exception):
    """`approve` raised. The message says what and where, and leaves out its text, which may quote a call."""

    def __init__(self, error: BaseException) -> None:
        trace = error.__traceback__
        while trace and trace.tb_next:
            trace = trace.tb_next
        place = f" at {trace.tb_frame.f_code.co_filename}:{trace.tb_lineno}" if trace else ""
        super().__init__(f"the policy raised {type(error).__name__}{place}")


class Exchange:
    """Make one for an answer whose status is no error or redirect. Any other goes to the client unchanged."""

    def __init__(self, question: Question, settings: Settings, path: str) -> None:
        self._settings = settings
        self._path = path
        self.wants_stream = question.wants_stream
        self.may_be_receipt = question.is_background and not question.wants_stream
        self._outcome = "closed early"  # This stands if the client leaves, or the proxy stops.
        form: Literal["stream", "whole"] = "stream" if question.wants_stream else "whole"
        manner = Manner(settings.validate, form, question.is_last_try, question.has_unseen_tools)
        options: Options = {"wire": question.wire, "syntax": question.syntax, "fail_fast": question.fails_fast}
        self.relayer = Relayer(question.tools, False, options, manner)

    @property
    def headers(self) -> dict[str, str]:
        """These replace the upstream's, since the answer has the form that the client asked for."""
        if self.wants_stream:  # Without the second, nginx would hold the pieces back.
            return {"Content-Type": "text/event-stream; charset=utf-8", "X-Accel-Buffering": "no"}
        return {"Content-Type": "application/json"}

    @property
    def has_failed_fast(self) -> bool:
        """Whether the upstream is still writing a call that is lost. Only closing its connection stops it."""
        return self.relayer.pipeline.has_failed_fast

    def is_receipt(self, body: bytes) -> bool:
        """Whether a body only says that a background response is queued. A server may ignore `background`."""
        with suppress(ValueError, RecursionError):
            if fields(json.loads(body)).get("status") in ("queued", "in_progress"):
                self._outcome = "queued"
                return True
        return False

    def check_end(self, first_piece: bytes, last_piece: bytes) -> None:
        """The body has ended because its connection closed, which also happens if the server dies.

        So we take a cut line, or a turn with no stop reason, for a death. Whole JSON shows by itself whether it is cut.
        """
        if first_piece.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{"):
            return
        if last_piece and not last_piece.endswith((b"\n", b"\r", b"}", b"]")):
            raise BrokenOff
        pipeline = self.relayer.pipeline
        pipeline.feed(b"\n\n")  # This ends the last event, which may hold the stop reason.
        if pipeline.turn.finish is None and not pipeline.is_over:
            raise BrokenOff

    def succeed(self) -> None:
        self._outcome = ""

    def fail(self, error: Exception) -> int:
        """The relay has raised. This returns the status for a client that asked for a whole answer."""
        self._outcome = f"failed: {_cause(error)}"
        return _BAD_GATEWAY

    def log(self) -> None:
        line = summary(self.relayer.pipeline.turn, self.relayer.calls, self._outcome)
        self._settings.note(self._path, f"{line}; stopped early" if self.has_failed_fast else line)


def ends_by_closing(headers: Mapping[str, str]) -> bool:
    """Whether only the closing of its connection ends an HTTP/1 body. The mapping must ignore letter case."""
    return "Content-Length" not in headers and "Transfer-Encoding" not in headers


def _cause(error: Exception) -> str:
    """Name a failure for the log. We show only the texts that we wrote, since any other may quote the response."""
    if isinstance(error, BrokenOff | PolicyError):
        return str(error)
    if isinstance(error, EndlessLoop):
        return "the model keeps making calls that cannot run"
    if not isinstance(error, StreamError):
        return type(error).__name__
    return "the upstream's response cannot be read" if error.body is None else "the upstream reported an error"
