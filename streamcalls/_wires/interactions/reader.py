"""Gemini's interaction events and whole interactions into the builder."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from msgspec.structs import astuple

from ..._core.arguments import as_text
from ..._core.builder import Builder
from ..._core.draft import Draft
from ..._core.faults import CUT_OFF
from ..._core.quirks import Quirk
from ..._core.record import Usage
from ..._core.shapes import Fields, copy_of, count, entries, fields, label, says_something, string
from ..._core.states import Stop
from ..base import Wire
from ..envelopes import raw_if_unknown
from ..errors import raise_if_error, server_error
from ..usage import total
from .reply import reply
from .steps import CONTENT_KEYS, CallStep, ContentStep, ProviderStep, Step

_EVENTS = ("interaction.created", "interaction.status_update", "interaction.completed", "step.start", "step.delta")
_STARTED_BY = {
    "arguments_delta": "function_call",
    "text": "model_output",
    "thought_summary": "thought",
    "thought_signature": "thought",
}
_INPUTS = ("user_input", "system_input")
_NOT_FINAL = ("in_progress", "queued", "idle")


class Interactions(Wire):
    """The SDK continues a long interaction by itself, so one stream can hold several, which make one turn."""

    stops = {"completed": Stop.NORMAL, "requires_action": Stop.CALLS, "requires_continuation": Stop.CONTINUED}
    reply = staticmethod(reply)
    can_be_stored = True
    is_at_checkpoint = False  # A continuation token has come, and no content since.
    earlier_usage: Usage | None = None  # Of the interactions before this one.

    def __init__(self, builder: Builder, say: Callable[[str], None], choice: int) -> None:
        super().__init__(builder, say, choice)
        self.by_index: dict[Any, Step] = {}
        self.steps: list[Step] = []  # Since the last opening or closing event.
        self.by_type: dict[str, list[Step]] = {}  # Those of this interaction.
        self.types: set[str] = set()  # Of all the turn's steps.
        self.drafts: dict[str, Draft] = {}  # By id.

    @staticmethod
    def recognises(event: Fields) -> bool:
        if event.get("outputs") and not event.get("steps"):  # The older form would pass for an empty answer.
            return False
        is_whole = event.get("object") == "interaction" or ("steps" in event and "status" in event)
        return is_whole or raw_if_unknown(event).get("event_type") in _EVENTS

    def read(self, event: Fields) -> None:
        kind = event.get("event_type")
        if kind == "step.delta":
            index = event.get("index")
            self._read_delta(index if type(index) is int else label(index), event.get("delta"))
            if metadata := event.get("metadata"):
                self._read_usage(fields(metadata).get("total_usage"))
        else:
            self._read_boundary(raw_if_unknown(event))
            self.builder.release()

    def close(self) -> None:
        self._finish_steps()

    def _read_boundary(self, event: Fields) -> None:
        kind = event.get("event_type")
        if kind == "step.start":
            index = label(event.get("index"))
            self.by_index[index] = self._start(copy_of(event.get("step")), index)
        elif kind == "step.delta":  # One that the SDK could not type.
            self._read_delta(label(event.get("index")), event.get("delta"))
        elif kind == "step.stop":
            if step := self.by_index.get(label(event.get("index"))):
                step.finish()
            self._read_usage(event.get("usage"))
        elif kind == "interaction.created":
            self._read_created(fields(event.get("interaction")))
        elif kind == "interaction.status_update":
            self._read_status(event)
        elif kind == "interaction.completed":
            self._read_ending(fields(event.get("interaction")))
        elif kind == "error":
            raise server_error(event.get("error") or "no details")
        elif not kind and self.recognises(event):
            self._read_created(event)
            self._read_ending(event)
        elif not kind:
            raise_if_error(event)

    def _read_created(self, interaction: Fields) -> None:
        builder = self.builder
        if self.is_at_checkpoint:  # The connection dropped, and the SDK has resumed from the token.
            builder.stop(Stop.CONTINUED)
        builder.start(string(interaction.get("id")), string(interaction.get("model")))
        self._finish_steps()
        self.by_type.clear()
        self.earlier_usage, self.is_at_checkpoint = builder.usage, False

    def _read_status(self, event: Fields) -> None:
        self.is_at_checkpoint = self.is_at_checkpoint or bool(event.get("continuation_token"))
        self._read_usage(event.get("usage"))
        if event.get("status") not in _NOT_FINAL:
            self.stop(event.get("status"))

    def _read_delta(self, index: Any, given: Any) -> None:
        delta = fields(given)
        kind, step = delta.get("type"), self.by_index.get(index)
        self.is_at_checkpoint = False
        if type(step) is CallStep and kind == "arguments_delta":
            self.builder.add(step.draft, delta.get("arguments"))
        elif type(step) is ContentStep and kind == "text":
            step.add_streamed_text(string(delta.get("text")))
        else:
            self._read_rarer_delta(index, step, raw_if_unknown(delta) if kind == "UNKNOWN" else given)

    def _read_rarer_delta(self, index: Any, step: Step | None, given: Any) -> None:
        delta = fields(given)
        kind, content = string(delta.get("type")), fields(delta.get("content"))
        if kind in _STARTED_BY and not _takes(step, kind):
            self.builder.note(Quirk.START_MISSING)
            step = self.by_index[index] = self._start({"type": _STARTED_BY[kind]}, index)
        if isinstance(step, CallStep):
            self.builder.add(step.draft, delta.get("arguments") if kind == "arguments_delta" else None)
        elif isinstance(step, ContentStep) and "text" in (kind, content.get("type")):
            step.add_streamed_text(string((content or delta).get("text")))
        elif step:
            step.read_delta(copy_of(given))

    def _start(self, data: dict[str, Any], index: Any = None, is_answered: bool = False) -> Step:
        builder, kind = self.builder, string(data.get("type"))
        self.is_at_checkpoint = False
        if builder.in_order:  # The status that said so was not the last.
            builder.reopen()
        step: Step
        if kind == "function_call" and not is_answered:
            draft = builder.draft(string(data.get("id")), string(data.get("name")), index=index)
            step = CallStep(builder, draft, data.pop("arguments", None))
            self.drafts[draft.id] = self.begin(draft, data)
        elif kind in CONTENT_KEYS:
            error = data.pop("error", None)
            step = ContentStep(builder, data, builder.think if kind == "thought" else self.say)
            if says_something(error):
                raise server_error(error)
        else:
            answered = self.drafts.pop(string(data.get("call_id")), None) if kind == "function_result" else None
            if answered:  # An agent ran this call itself.
                builder.hand_to_provider(answered)
            step = ProviderStep(builder, data, goes_back=not answered and kind not in _INPUTS)
        self.steps.append(step)
        self.by_type.setdefault(kind, []).append(step)
        self.types.add(kind)
        return step

    def _read_ending(self, interaction: Fields) -> None:
        builder, status = self.builder, interaction.get("status")
        builder.identify_response(string(interaction.get("id")), string(interaction.get("model")))
        is_cut = string(status) not in self.stops
        last = self._read_final_steps([copy_of(step) for step in entries(interaction.get("steps"))], is_cut)
        self._read_usage(interaction.get("usage"))
        self.stop(status)
        if isinstance(last, CallStep) and not builder.in_order:
            last.draft.fail(CUT_OFF)  # Its object is the server's, which may have closed it.
        self._finish_steps()
        errors = entries(interaction.get("errors"))
        if status == "failed" or (errors and not builder.in_order):
            raise server_error(errors[0] if errors else "the interaction failed")
        builder.conclude()

    def _read_final_steps(self, listed: list[dict[str, Any]], is_cut: bool) -> Step | None:
        """They repeat the streamed steps, or are the only place that has them. Returns the last step, if it is new."""
        inputs = [at for at, data in enumerate(listed) if data.get("type") in _INPUTS]
        listed = listed[inputs[-1] + 1 :] if inputs else listed  # A fetched interaction begins with its history.
        answered = {string(data.get("call_id")) for data in listed if data.get("type") == "function_result"} - {""}
        if self.by_type and listed:
            self._add_signatures([data for data in listed if data.get("type") == "thought"])
            listed = self._unstreamed(listed, is_cut)
        step = None
        for data in listed:
            step = self._start(data, is_answered=string(data.get("id")) in answered)
            step.finish()
        return step

    def _add_signatures(self, thoughts: list[dict[str, Any]]) -> None:
        streamed = self.by_type.get("thought", ())
        for step, data in zip(streamed, thoughts, strict=True) if len(streamed) == len(thoughts) else ():
            if isinstance(step, ContentStep) and data.get("signature") and not step.parts[0].data.get("signature"):
                step.sign(data["signature"])

    def _unstreamed(self, listed: list[dict[str, Any]], is_cut: bool) -> list[dict[str, Any]]:
        """The listed steps that are new. A repeated call is restated, but not one that the server closed at a cut."""
        outputs = self.by_type.get("model_output", ())
        is_blank = outputs and not any(isinstance(step, ContentStep) and step.parts[1:2] for step in outputs)
        streamed = self.types - {"model_output"} if is_blank else self.types
        new = []
        for data, draft in zip(listed, self._paired_calls(listed), strict=True):
            kind = string(data.get("type"))
            if draft is None:
                if kind == "function_call" or kind not in streamed:  # A server may divide the same text anew.
                    new.append(data)
                    self._note_unstreamed(kind, data)
            elif draft.calls or not (is_cut and data is listed[-1]):
                self.builder.restate(draft, as_text(data.get("arguments")), string(data.get("name")))
        return new

    def _note_unstreamed(self, kind: str, data: Fields) -> None:
        if kind == "function_call":
            self.builder.note(Quirk.START_MISSING)
        elif kind == "model_output" and any(fields(block).get("text") for block in entries(data.get("content"))):
            self.builder.note(Quirk.TEXT_UNSTREAMED)

    def _paired_calls(self, listed: list[dict[str, Any]]) -> Iterator[Draft | None]:
        """For each listed step the streamed call that it repeats, by id and else by name."""
        ids = {string(data.get("id")) for data in listed if data.get("type") == "function_call"} - {""}
        by_id: dict[str, deque[Draft]] = {}
        by_name: dict[str, deque[Draft]] = {}
        for step in self.by_type.get("function_call", ()):
            if isinstance(step, CallStep) and step.draft.id in ids:
                by_id.setdefault(step.draft.id, deque()).append(step.draft)
            elif isinstance(step, CallStep):
                by_name.setdefault(self.builder.tool_name(step.draft.name), deque()).append(step.draft)
        for data in listed:
            id, name = string(data.get("id")), self.builder.tool_name(string(data.get("name")))
            if data.get("type") != "function_call":
                yield None
            elif id in self.drafts and id not in by_id:  # It is from before a continuation.
                yield self.drafts[id]
            else:
                waiting = by_id.get(id) or by_name.get(name) or by_name.get("")
                yield waiting.popleft() if waiting else None

    def _finish_steps(self) -> None:
        """Those that got no end event are whole only if the interaction ended in order."""
        in_order = self.builder.in_order
        for step in self.steps:
            if isinstance(step, ProviderStep):
                step.finish(is_whole=in_order)
            elif in_order and (isinstance(step, ContentStep) or step.given):
                step.finish()
        self.steps.clear()

    def _read_usage(self, given: Any) -> None:
        """Thoughts are counted apart from the output, and the prompts of the provider's tools from the input."""
        if usage := fields(given):
            read = total(usage.get("total_input_tokens"), usage.get("total_tool_use_tokens"))
            thought = count(usage.get("total_thought_tokens"))
            written = total(usage.get("total_output_tokens"), thought)
            counts = [read, written, count(usage.get("total_cached_tokens")), None, thought]
            if self.earlier_usage:
                counts = [*map(total, counts, astuple(self.earlier_usage))]
            self.builder.count(Usage(*counts))


def _takes(step: Step | None, delta_type: str) -> bool:
    """Whether a delta of this type can belong to the step at its index."""
    if isinstance(step, ContentStep):
        return delta_type == "text" or step.type == _STARTED_BY[delta_type]
    return step is not None and delta_type == "arguments_delta"
