"""What every wire has in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar

from msgspec import DecodeError, json

from .._core.builder import Builder
from .._core.draft import Draft
from .._errors import StreamError
from .._faults import CUT_OFF
from .._json.loading import dump
from .._shapes import Fields, count, fields, string
from .._transcript import Block, Transcript

_decode_object = json.Decoder(dict).decode
_NEVER_NULL = ("status", "caller", "namespace", "toolset_name", "created_by")


class Wire(ABC):
    """Reads one provider's events into the assembler, and writes that provider's follow-up."""

    # Stop reasons, in lower case. One that is in neither set counts as a cut.
    normal: ClassVar[frozenset[str]]
    refused: ClassVar[frozenset[str]] = frozenset()
    has_choices: ClassVar[bool] = False
    saw_choice = saw_other_choice = False  # Kept by the wires that have choices.

    def __init__(self, turn: Builder, choice: int) -> None:
        self.turn = turn
        self.choice = choice
        self.blocks: list[Block] = []

    @staticmethod
    @abstractmethod
    def recognises(event: Fields) -> bool:
        """Whether this event, or whole response, can only be this wire's."""

    @abstractmethod
    def read(self, event: Fields) -> None:
        """Read one event, or a whole response. Any field may be missing or of the wrong type."""

    @staticmethod
    @abstractmethod
    def reply(transcript: Transcript) -> list[Any]:
        """The assistant's turn, then the answers."""

    def reader_for(self, chunk: Any) -> Callable[[Any], None]:
        """The quickest way to read chunks of this one's type."""
        return self.read if type(chunk) is dict else self.read_object

    def read_object(self, chunk: Any) -> None:
        self.read(chunk if type(chunk) is dict else fields(chunk))

    def skim_json(self, data: bytes | memoryview) -> bool:
        """Read an undecoded event if it is a plain JSON object, and say whether it was."""
        try:
            event = _decode_object(data)
        except (DecodeError, ValueError, RecursionError):
            return False
        self.read(event)
        return True

    def doubt_last_call(self, draft: Draft | None) -> None:
        """In a turn that was cut off, a last call whose object the model did not close itself is cut too."""
        if draft and self.turn.ending == "cut":
            draft.fail(CUT_OFF)

    def lacks_choice(self) -> bool:
        return self.saw_other_choice and not self.saw_choice if self.has_choices else self.choice > 0

    def close(self) -> None:  # noqa: B027
        """No more events will come."""

    def begin(self, draft: Draft, data: dict[str, Any]) -> Block:
        block = Block("call", data, [], self.turn.begin(draft).calls)
        self.blocks.append(block)
        return block

    def stop(self, reason: Any) -> None:
        if reason := string(reason):
            known = bare_reason(reason)
            self.turn.stop(reason, "normal" if known in self.normal else "refused" if known in self.refused else "cut")

    def report_usage(self, input_tokens: int | None, output_tokens: int | None) -> None:
        if input_tokens is not None:
            self.turn.input_tokens = input_tokens
        if output_tokens is not None:
            self.turn.output_tokens = output_tokens


def bare_reason(reason: str) -> str:
    """A stop reason in lower case, without the detail that some add, as in "content_filter: SPII"."""
    return reason.lower().partition(":")[0]


def total(*counts: Any) -> int | None:
    known = [number for number in map(count, counts) if number is not None]
    return sum(known) if known else None


def raise_if_error(event: Fields) -> None:
    """Raise for an event that is an error, in any of the shapes that servers and proxies use."""
    if event.get("error"):
        raise server_error(event["error"])
    kind = string(event.get("type")) or string(event.get("object"))
    complains = string(event.get("message")) or string(event.get("Message")) or event.get("detail")
    if kind == "error" or complains and (not kind or "error" in kind.lower()):
        raise server_error(event)
    for key, value in event.items():
        if type(key) is str and key.endswith("Exception"):
            raise server_error({"code": key, **fields(value)})


def as_sent(data: dict[str, Any]) -> dict[str, Any]:
    """Undo what a plain `model_dump()` adds to an item, which servers refuse: `async_` for `async`, and stray nulls."""
    stray = {key for key, value in data.items() if value is None and (key in _NEVER_NULL or str(key).endswith("_"))}
    return {str(key).removesuffix("_"): value for key, value in data.items() if key not in stray}


def server_error(error: Any) -> StreamError:
    body = fields(error)
    message = body.get("message") or body.get("Message") or body.get("detail") or body or error
    codes = (body.get(key) for key in ("code", "type", "status"))
    code = next((code for code in codes if type(code) in (str, int) and code not in ("", "error")), None)
    text = message if isinstance(message, str) else dump(message) if type(message) is list else str(message)
    return StreamError(f"the server reported an error: {text}", code)
