"""The values that an ended turn has: the arguments of its calls, or else the JSON in its answer."""

from collections.abc import Iterable
from itertools import groupby
from typing import Any, NamedTuple

from .._core.events import Call, InvalidCall, ToolCall
from .._core.faults import REPEATED
from .._core.json.loading import dump, reload
from .._core.record import CallPart, Part, Record, TextPart
from .._core.strings import join_prose, quoted
from .._tools.functions.digits import Digits
from .._tools.tool import qualified
from .answer import json_in
from .problems import CUT_OFF, NO_VALUE, REFUSED, WITHDRAWN, Problem


class Document(NamedTuple):
    """One whole value, as JSON text that is known to load."""

    text: str
    retyped: str | None = None  # If `coerce=True` changed the value, this is its JSON afterwards.
    is_answer: bool = False

    def load(self, digits: Digits) -> Any:
        written = digits.load(self.text)
        return written if self.retyped is None else digits.load_retyped(written, reload(self.retyped))


def document_of(call: Call, retyped: dict[str, str]) -> Document:
    is_custom = isinstance(call, ToolCall) and call.kind == "custom"
    return Document(dump({"input": call.raw}) if is_custom else call.raw, retyped.get(call.id))


def is_wanted(namespace: str | None, name: str, tool: str | None) -> bool:
    """A call with no name counts, since it may have been meant for the tool."""
    return tool is None or not name or tool in (name, qualified(namespace, name))


def is_repeat(call: Call) -> bool:
    return isinstance(call, InvalidCall) and call.message == REPEATED.message


def documents_of(record: Record, tool: str | None) -> list[Document] | Problem:
    """At least one value, in order, or else the reason why the turn has no whole result."""
    if record.ending == "refused":
        return REFUSED
    wanted = [call for call in record.calls if is_wanted(call.namespace, call.name, tool) and not is_repeat(call)]
    quotations = _quotation_ids(record)
    calls = [call for call in wanted if call.id not in quotations]
    for call in calls:
        if isinstance(call, InvalidCall):
            return Problem(call.reason, call.message)
        if call.id in record.retracted:
            return WITHDRAWN
    if not record.complete:  # Whatever has come may be whole, but more of the result could have followed.
        return CUT_OFF
    if calls:
        return [document_of(call, record.retyped) for call in calls]
    return _without_calls(record, tool, has_quotation=bool(wanted))


def _without_calls(record: Record, tool: str | None, has_quotation: bool) -> list[Document] | Problem:
    found = _json_of_answer(record) if tool is None else NO_VALUE
    if isinstance(found, str):
        return [Document(found, is_answer=True)]
    if found is NO_VALUE and has_quotation:
        return WITHDRAWN
    if tool is not None:
        return Problem("missing", f"The response has no call to the tool {quoted(tool)}.")
    return found


def _json_of_answer(record: Record) -> str | Problem:
    """A model may announce a tool that the provider runs, and give its JSON only after that tool's result."""
    texts = [part for part in record.parts if isinstance(part, TextPart)]
    has_final_text = any(part.text.strip() for part in texts if not is_commentary(part))
    parts = [part for part in record.parts if not (has_final_text and is_commentary(part))]
    found = json_in(_text_of(parts))
    if found is not NO_VALUE:
        return found
    runs = [_text_of(run) for _, run in groupby(parts, lambda part: isinstance(part, TextPart))]
    return json_in(next((text for text in reversed(runs) if text.strip()), ""))


def is_commentary(part: Part) -> bool:
    """Responses marks the messages in which the model only says what it is about to do."""
    return isinstance(part, TextPart) and part.data.get("phase") == "commentary"


def _text_of(parts: Iterable[Part]) -> str:
    return join_prose("".join(part.text for part in parts if isinstance(part, TextPart)))


def _quotation_ids(record: Record) -> set[str]:
    """The model only quoted these calls in its text, so they are left out of the reply."""
    left_out = (part for part in record.parts if isinstance(part, CallPart) and not part.is_replayed)
    return {call.id for part in left_out for call in part.calls}
