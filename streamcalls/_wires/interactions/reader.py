"""Reads Gemini's interaction events and whole interactions.

    {"event_type": "interaction.created", "interaction": {"id": "i1", "model": "gemini-3-pro"}}
    {"event_type": "step.start", "index": 0, "step": {"type": "function_call", "id": "c1", "name": "get_weather"}}
    {"event_type": "step.delta", "index": 0, "delta": {"type": "arguments_delta", "arguments": "{\\"ci"}}
    {"event_type": "step.stop", "index": 0}
    {"event_type": "interaction.completed", "interaction": {"status": "requires_action", "steps": [...]}}

The SDK continues a long interaction by itself, so one stream can hold several, which make one turn.
"""

from typing import Any

from msgspec.structs import astuple

from ..._core.builder import Builder
from ..._core.faults import CUT_OFF
from ..._core.json.loading import as_text, load
from ..._core.pending import PendingCall
from ..._core.progress import Stop
from ..._core.quirks import Quirk
from ..._core.reader import TOKEN_LIMITS, AnswerSink, Reader
from ..._core.record import Usage
from ..._core.shapes import Fields, copy_of, count, entries, fields, label, says_something, string
from ..envelopes import raw_if_unknown
from ..errors import raise_if_error, server_error
from ..pairing import Pairing
from ..usage import total
from .steps import CONTENT_KEYS, CallStep, ContentStep, ProviderStep, Step

_EVENTS = ("interaction.created", "interaction.status_update", "interaction.completed", "step.start", "step.delta")
_STEP_OF_DELTA = {
    "arguments_delta": "function_call",
    "text": "model_output",
    "thought_summary": "thought",
    "thought_signature": "thought",
}
_INPUTS = ("user_input", "system_input")
_NOT_FINAL = ("in_progress", "queued", "idle")


def recognises(event: Fields) -> bool:
    if event.get("outputs") and not event.get("steps"):  # The API's older form would pass for an empty answer.
        return False
    is_whole = event.get("object") == "interaction" or ("steps" in event and "status" in event)
    return is_whole or raw_if_unknown(event).get("event_type") in _EVENTS


class InteractionsReader(Reader):
    stops = {"completed": Stop.NORMAL, "requires_action": Stop.HAS_CALLS, "requires_continuation": Stop.CONTINUED}
    token_limits = TOKEN_LIMITS | {"incomplete"}  # This wire gives a status, and no reason.

    def __init__(self, builder: Builder, answer: AnswerSink, choice: int) -> None:
        Reader.__init__(self, builder, answer, choice)
        self._by_index: dict[Any, Step] = {}
        self._unfinished: list[Step] = []  # These steps have started since an interaction last began or ended.
        self._by_type: dict[str, list[Step]] = {}  # This has only the steps of the current interaction.
        self._types: set[str] = set()  # This has the types of all the turn's steps.
        self._calls_by_id: dict[str, PendingCall] = {}
        self._is_at_checkpoint = False  # A continuation token has come, and no content since.
        self._earlier_usage: Usage | None = None  # This is the total of the stream's earlier interactions.

    def read(self, event: Fields) -> None:
        if event.get("event_type") != "step.delta":
            self._read_other_event(raw_if_unknown(event))
            return
        index = event.get("index")
        self._read_delta(index if type(index) is int else label(index), event.get("delta"))
        if metadata := event.get("metadata"):
            self._read_usage(fields(metadata).get("total_usage"))

    def close(self) -> None:
        self._finish_steps()

    def _read_other_event(self, event: Fields) -> None:
        kind, index = event.get("event_type"), label(event.get("index"))
        if kind == "step.start":
            self._by_index[index] = self._start(copy_of(event.get("step")), index)
        elif kind == "step.delta":  # The SDK could not type this one.
            self._read_delta(index, event.get("delta"))
        elif kind == "step.stop":
            if step := self._by_index.get(index):
                step.finish()
            self._read_usage(event.get("usage"))
        else:
            self._read_interaction_event(kind, event)

    def _read_interaction_event(self, kind: Any, event: Fields) -> None:
        if kind == "interaction.created":
            self._read_created(fields(event.get("interaction")))
        elif kind == "interaction.status_update":
            self._read_status(event)
        elif kind == "interaction.completed":
            self._read_ending(fields(event.get("interaction")))
        elif kind == "error":
            raise server_error(event.get("error") or "no details")
        elif not kind and recognises(event):
            self._read_created(event)
            self._read_ending(event)
        elif not kind:
            raise_if_error(event)

    def _read_created(self, interaction: Fields) -> None:
        if self._is_at_checkpoint:  # The connection dropped, and the SDK has resumed from the token.
            self.builder.stop(Stop.CONTINUED)
        self.builder.start(string(interaction.get("id")), string(interaction.get("model")))
        self._finish_steps()
        self._by_type.clear()
        self._earlier_usage, self._is_at_checkpoint = self.builder.usage, False

    def _read_status(self, event: Fields) -> None:
        if event.get("continuation_token"):
            self._is_at_checkpoint = True
        self._read_usage(event.get("usage"))
        if event.get("status") not in _NOT_FINAL:
            self.stop(event.get("status"))

    # Steps

    def _start(self, data: dict[str, Any], index: Any = None, is_answered: bool = False) -> Step:
        kind = string(data.get("type"))
        self._is_at_checkpoint = False
        if self.builder.progress.in_order:  # A new step after a normal status voids that status.
            self.builder.reopen()
        step: Step
        if kind == "function_call" and not is_answered:
            step = self._start_call(data, index)
        elif kind in CONTENT_KEYS:
            error = data.pop("error", None)
            step = ContentStep(self.builder, self.answer, data)
            if says_something(error):
                raise server_error(error)
        else:
            step = self._start_provider_step(kind, data)
        self._unfinished.append(step)
        self._by_type.setdefault(kind, []).append(step)
        self._types.add(kind)
        return step

    def _start_call(self, data: dict[str, Any], index: Any) -> CallStep:
        arguments = data.pop("arguments", None)
        call = self.builder.new_call(string(data.get("id")), string(data.get("name")), index=index)
        self._calls_by_id[call.id] = self.begin(call, data)
        self.builder.offer_arguments(call, arguments)
        return CallStep(self.builder, call)

    def _start_provider_step(self, kind: str, data: dict[str, Any]) -> ProviderStep:
        answered = self._calls_by_id.pop(string(data.get("call_id")), None) if kind == "function_result" else None
        goes_back = self._hand_over(answered) if answered else kind not in _INPUTS
        return ProviderStep(self.builder, data, goes_back)

    def _hand_over(self, call: PendingCall) -> bool:
        """Google has run this call itself, for an agent or an MCP server. This says whether its step can go back."""
        builder = self.builder
        builder.settle_arguments(call)
        builder.hand_to_provider(call)
        try:
            arguments = load(call.stated_text() or "{}", builder.limits.depth)
        except ValueError:
            return False
        builder.parts.put_after(call.part, {"type": "function_call"} | call.part.data | {"arguments": arguments})
        return True

    def _read_delta(self, index: Any, given: Any) -> None:
        delta = fields(given)
        kind, step = delta.get("type"), self._by_index.get(index)
        self._is_at_checkpoint = False
        if type(step) is CallStep and kind == "arguments_delta":
            self.builder.add(step.call, delta.get("arguments"))
        elif type(step) is ContentStep and kind == "text":
            step.add_streamed_text(string(delta.get("text")))
        else:
            self._read_rarer_delta(index, step, raw_if_unknown(delta) if kind == "UNKNOWN" else given)

    def _read_rarer_delta(self, index: Any, step: Step | None, given: Any) -> None:
        delta = fields(given)
        kind, content = string(delta.get("type")), fields(delta.get("content"))
        if kind in _STEP_OF_DELTA and not _takes(step, kind):
            self.builder.note(Quirk.START_MISSING)
            step = self._by_index[index] = self._start({"type": _STEP_OF_DELTA[kind]}, index)
        if isinstance(step, CallStep):
            if kind == "arguments_delta":
                self.builder.add(step.call, delta.get("arguments"))
        elif isinstance(step, ContentStep) and "text" in (kind, content.get("type")):
            step.add_streamed_text(string((content or delta).get("text")))
        elif step:
            step.read_delta(copy_of(given))

    def _finish_steps(self) -> None:
        """A step that got no end event is whole only if the interaction ended in order."""
        in_order = self.builder.progress.in_order
        for step in self._unfinished:
            if isinstance(step, ProviderStep):
                step.finish(is_whole=in_order)
            elif in_order and (isinstance(step, ContentStep) or step.call.initial_text):
                step.finish()
        self._unfinished.clear()

    # The ending

    def _read_ending(self, interaction: Fields) -> None:
        builder, status = self.builder, interaction.get("status")
        builder.identify_response(string(interaction.get("id")), string(interaction.get("model")))
        listed = [copy_of(step) for step in entries(interaction.get("steps"))]
        last = self._read_final_steps(_since_last_input(listed), is_cut=string(status) not in self.stops)
        self._read_usage(interaction.get("usage"))
        self.stop(status)
        in_order = builder.progress.in_order
        if isinstance(last, CallStep) and not in_order:  # Its object is the server's, which may have closed it.
            builder.fail(last.call, CUT_OFF)
        self._finish_steps()
        errors = entries(interaction.get("errors"))
        if status == "failed" or (errors and not in_order):
            raise server_error(errors[0] if errors else "the interaction failed")
        builder.conclude()

    def _read_final_steps(self, listed: list[dict[str, Any]], is_cut: bool) -> Step | None:
        """The list repeats the streamed steps, or is the only place that has them. This returns the last new step."""
        answered = {string(data.get("call_id")) for data in listed if data.get("type") == "function_result"} - {""}
        if self._by_type and listed:
            self._add_signatures([data for data in listed if data.get("type") == "thought"])
            listed = self._unstreamed(listed, is_cut)
        step = None
        for data in listed:
            step = self._start(data, is_answered=string(data.get("id")) in answered)
            step.finish()
        return step

    def _add_signatures(self, thoughts: list[dict[str, Any]]) -> None:
        streamed = self._by_type.get("thought", ())
        if len(streamed) != len(thoughts):
            return
        for step, data in zip(streamed, thoughts, strict=True):
            if isinstance(step, ContentStep) and data.get("signature") and not step.is_signed:
                step.sign(data["signature"])

    def _unstreamed(self, listed: list[dict[str, Any]], is_cut: bool) -> list[dict[str, Any]]:
        """Restate the listed calls that were streamed, and return the listed steps that were not."""
        # The server may divide the same text into other steps, so for content we go by the type alone.
        streamed_types = self._types - {"function_call"} - self._types_without_content()
        new = []
        for data, call in zip(listed, self._streamed_calls(listed), strict=True):
            if call is None:
                if string(data.get("type")) not in streamed_types:
                    new.append(data)
                    self._note_unstreamed(data)
            elif call.released_as or not (is_cut and data is listed[-1]):  # At a cut, the server closes the object.
                self.builder.restate(call, as_text(data.get("arguments")), string(data.get("name")))
        return new

    def _types_without_content(self) -> set[str]:
        outputs = self._by_type.get("model_output", ())
        has_content = any(isinstance(step, ContentStep) and step.has_content for step in outputs)
        return {"model_output"} if outputs and not has_content else set()

    def _note_unstreamed(self, data: Fields) -> None:
        if data.get("type") == "function_call":
            self.builder.note(Quirk.START_MISSING)
        elif data.get("type") == "model_output" and any(
            fields(one).get("text") for one in entries(data.get("content"))
        ):
            self.builder.note(Quirk.TEXT_UNSTREAMED)

    def _streamed_calls(self, listed: list[dict[str, Any]]) -> list[PendingCall | None]:
        """For each listed step, the streamed call that it repeats. We pair them by id, and else by name."""
        declared_name = self.builder.judge.declared_name
        current = [step.call for step in self._by_type.get("function_call", ()) if isinstance(step, CallStep)]
        current_ids = {call.id for call in current}
        ids = [_of_call(data, "id") for data in listed]
        pairing = Pairing(listed, current)
        for position, id in enumerate(ids):
            if id and id in self._calls_by_id and id not in current_ids:  # It is from before a continuation.
                pairing.pair(position, self._calls_by_id[id])
        pairing.pair_by(lambda data: _of_call(data, "id"), lambda call: call.id or None)

        def name_of_listed(data: Fields) -> str | None:
            name = _of_call(data, "name")
            return name and declared_name(name)

        pairing.pair_by(name_of_listed, lambda call: declared_name(call.name))
        pairing.pair_by(lambda data: data.get("type") == "function_call" or None, lambda call: not call.name)
        return pairing.partners

    def _read_usage(self, given: Any) -> None:
        """Gemini counts thoughts apart from the output, and the prompts of its own tools apart from the input."""
        if usage := fields(given):
            read = total(usage.get("total_input_tokens"), usage.get("total_tool_use_tokens"))
            thought = count(usage.get("total_thought_tokens"))
            written = total(usage.get("total_output_tokens"), thought)
            counts = [read, written, count(usage.get("total_cached_tokens")), None, thought]
            if self._earlier_usage:
                counts = [*map(total, counts, astuple(self._earlier_usage))]
            self.builder.count(Usage(*counts))


def _since_last_input(listed: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """An interaction that is fetched later begins with its history."""
    inputs = [at for at, data in enumerate(listed) if data.get("type") in _INPUTS]
    return listed[inputs[-1] + 1 :] if inputs else listed


def _of_call(step: Fields, key: str) -> str | None:
    """A field of a listed step, if that step is a call."""
    return string(step.get(key)) if step.get("type") == "function_call" else None


def _takes(step: Step | None, delta_type: str) -> bool:
    """Whether a delta of this type can belong to the step at its index."""
    if isinstance(step, ContentStep):
        return delta_type == "text" or step.type == _STEP_OF_DELTA[delta_type]
    return step is not None and delta_type == "arguments_delta"
