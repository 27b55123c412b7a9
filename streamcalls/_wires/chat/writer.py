"""A clean Chat Completions body, for every choice."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from msgspec import UNSET, DecodeError

from ..._core.states import CUT, NORMAL, PAUSED, REFUSED
from ..._errors import StreamError
from ..._shapes import count, entries, fields, string
from ..writing.base import Event, Writer, new_id, object_in, overlay
from ..writing.encoding import unnamed_event
from ..writing.listening import TEXT
from ..writing.outgoing import Conclusion, Outgoing
from ..writing.screening import is_call, screen
from .cleaning import ECHOES, ChoiceCleaner
from .extras import REASONING_KEYS, SIGNATURE_KEYS
from .reader import CALLS, unwrapped
from .reasons import hidden_reason
from .shapes import CHUNK, Decode, decoder_of, shape_of
from .shortcuts import Chat

MOST_CHOICES = 128  # OpenAI's own limit on `n`.
_MOST_SHAPES = 32  # Each costs as much as fifty chunks, unless an earlier stream had it.
_STOP_WORDS = {NORMAL: "stop", CUT: "length", REFUSED: "content_filter"}
_HELPER_EVENTS = ("content.", "refusal.", "logprobs.", "tool_calls.")  # The SDK's own repeats.
_ENVELOPE = ("created", "model", "system_fingerprint", "service_tier")
_USAGE_KEYS = ("usage", "x_groq")
_KNOWN = ("choices", "usage")


class ChatWriter(Writer, ChoiceCleaner):
    """It reads the caller's choice itself. `new_choice` gives a reader for each other one."""

    has_event_names = False
    new_choice: Callable[[int], ChoiceCleaner]

    def attach(self, out: list[bytes], may_be_whole: bool) -> None:
        super().attach(out, may_be_whole)
        self.cleaners: dict[int, ChoiceCleaner] = {self.choice: self}
        self.envelope: Event = {}  # What every chunk of ours has.
        self.last_fields: Event = {}  # Of the held chunks that had choices. They go beside the last stop reason.
        self.report: Event = {}  # Of those that had usage and no choices.
        self.seen: set[str] = set()  # The keys that have gone on with a value.
        self.like_last: Decode | None = None  # Takes only chunks that need the same as the last did.
        self.shapes: set[Any] = set()

    @staticmethod
    def is_whole(event: Event) -> bool:
        choices = [*map(fields, entries(event.get("choices")))]
        if event.get("object") == CHUNK or any(choice.get("delta") for choice in choices):
            return False
        is_answered = any(
            choice.get("message") or choice.get("messages") or choice.get("finish_reason") for choice in choices
        )
        return is_answered or event.get("object") == "chat.completion"

    def skim_json(self, data: bytes | memoryview) -> bool:
        """The shortcut, which holds no rule: a chunk with just the fields of the last is treated as that was."""
        if self.like_last is None:
            return Writer.skim_json(self, data)
        try:
            chunk = self.like_last(data)
        except (DecodeError, ValueError):
            return Writer.skim_json(self, data)
        if self.expected is CALLS:
            return Chat.skim_json(self, data)
        if chunk.id != self.steady_id:
            self.read_id(chunk.id)
        delta = chunk.choices[0].delta
        self.add_prose(delta.said)
        if self.is_searched and self.expected == "content" and self.builder.heard != [(TEXT, delta.said)]:
            self.flush()
            return True
        self.builder.heard.clear()
        chunk.id = self.envelope["id"]
        if getattr(delta, "role", None):
            delta.role = UNSET
        self.out.append(unnamed_event(chunk))
        return True

    def pass_on(self, event: Event) -> None:
        self.like_last = None
        if event.get("choices") is None:
            self.read_chunk(event)
            if "choices" not in unwrapped(event):
                self.pass_unknown(event)
                return
            event = dict(unwrapped(event))
        else:
            self.read_chunk(event)
        shape = self._shape_of(event)
        sent, choices = self.sent, self._cleaned_choices(event)
        self._pass_chunk(event, choices)
        is_routine = (self.sent == sent) if self.expected is CALLS else (self.sent == sent + 1 or self.withheld)
        if shape and is_routine and (shape in self.shapes or len(self.shapes) < _MOST_SHAPES):
            self.shapes.add(shape)
            self.like_last = decoder_of(shape)

    def pass_unknown(self, event: Event) -> None:
        if event and not (string(event.get("type")).startswith(_HELPER_EVENTS) or is_call(event)):
            screen(event)
            self.send(event)

    def _shape_of(self, chunk: Event) -> Any:
        """Only of a chunk that the reader's own shortcuts would take, and that needs no more mending than ours does."""
        key, choices = self.expected, chunk["choices"]
        if key is None or self.choice or self.kept is not None or type(choices) is not list or len(choices) != 1:
            return None
        choice = fields(choices[0])
        delta = fields(choice.get("delta"))
        is_plain = choice.get("index") == 0 and not choice.get("finish_reason") and self._has_only(key, delta)
        if not (is_plain and delta.get(key) and string(chunk.get("id")) and chunk.get("object") == CHUNK):
            return None
        return shape_of(chunk, "" if key is CALLS else key) if key is CALLS or type(delta[key]) is str else None

    def _cleaned_choices(self, chunk: Event) -> list[Event]:
        given: dict[int, list[Event]] = {}
        for choice in entries(chunk["choices"]):
            choice = choice if type(choice) is dict else {}
            if (index := choice.get("index") or 0) not in range(MOST_CHOICES):
                raise StreamError(f"a choice's index is not one from 0 to {MOST_CHOICES - 1}")
            given.setdefault(int(index), []).append(choice)
        for index in given.keys() - self.cleaners.keys():
            self.cleaners[index] = self.new_choice(index)
        for index in given or (self.cleaners if chunk.get("usage") else ()):
            if index != self.choice:
                self.cleaners[index].read_chunk(chunk | {"choices": given.get(index, [])})
        return [self.cleaners[index].cleaned(given[index][-1]) for index in sorted(given)]

    def _pass_chunk(self, chunk: Event, choices: list[Event]) -> None:
        """Hold the stop reasons and the closing usage, and send the rest."""
        screen(chunk, _KNOWN)
        has_usage = any(map(count, fields(chunk.get("usage")).values()))
        withheld = any(self.cleaners[choice["index"]].withheld for choice in choices)
        for key in ECHOES if withheld or self.builder.calls_begun else ():
            chunk.pop(key, None)
        if choices or has_usage:
            self._mend(chunk)
        is_closing = any([self._hold_stop(choice) for choice in choices])  # noqa: C419 (each has to be held)
        is_said = any(any(choice["delta"].values()) for choice in choices)
        if is_closing or (has_usage and not is_said):
            overlay(self.last_fields if choices else self.report, chunk)
            if not is_said:
                return
            chunk = {key: value for key, value in chunk.items() if key not in _USAGE_KEYS}
        elif has_usage:  # A running count, which outdates any that is held.
            self.last_fields.pop("usage", None)
            self.report.clear()
        holders = [chunk, *choices]
        news = [key for holder in holders for key, value in holder.items() if value and self._is_news(key, value)]
        if is_said or news or not withheld:
            self.seen.update(news)
            self._send_chunk(chunk, choices)

    def _is_news(self, key: str, value: Any) -> bool:
        return key not in ("choices", "delta") and (key not in self.seen or type(value) in (dict, list))

    def _mend(self, chunk: Event) -> None:
        if not self.envelope or (self.last_id and not self.sent):
            self.envelope = {"id": self.builder.id or new_id("chatcmpl-"), "object": CHUNK}
            self.envelope |= {"created": int(time.time()), "model": ""}
            self.envelope |= {key: chunk[key] for key in _ENVELOPE if chunk.get(key)}
            chunk |= self.envelope
        chunk["id"], chunk["object"] = self.envelope["id"], CHUNK

    def _hold_stop(self, choice: Event) -> bool:
        reason, choice["finish_reason"] = choice.get("finish_reason"), None
        if not reason or reason == "null":
            return False
        is_sent_now = any(choice["delta"].values())
        overlay(self.cleaners[choice["index"]].closing, choice | {"logprobs": None} if is_sent_now else choice)
        return True

    def _send_chunk(self, chunk: Event, choices: list[Event]) -> None:
        if choices and choices[-1]["index"]:
            self._open_lower_choices(choices[-1]["index"])
        self.send(chunk | {"choices": choices})

    def _open_lower_choices(self, index: int) -> None:
        """The SDK takes a choice's index for its place in a list."""
        for lower in range(index):
            if lower not in self.cleaners:
                self.cleaners[lower] = self.new_choice(lower)
            if not self.cleaners[lower].has_role:
                self.send(self.envelope | {"choices": [self.cleaners[lower].cleaned({"finish_reason": None})]})

    def flush(self) -> None:
        for cleaner in [*self.cleaners.values()]:
            if cleaner.builder.heard:
                self._send_own(cleaner, {})

    def keep_alive(self) -> None:
        self._send_own(self, {})

    def _send_own(self, cleaner: ChoiceCleaner, delta: Event) -> None:
        if not self.envelope:
            self._mend({})
        choice = cleaner.cleaned({"finish_reason": None}) if cleaner.builder.heard or not cleaner.has_role else None
        choice = choice or {"index": cleaner.choice, "delta": {}, "finish_reason": None}
        choice["delta"] |= delta
        self._send_chunk(self.envelope, [choice])

    def send_ending(self, conclusions: Sequence[Conclusion]) -> None:
        ended = [*zip(self.cleaners.values(), conclusions, strict=False)]
        for cleaner, conclusion in ended:
            if not cleaner.has_role:
                self._send_own(cleaner, {})
            reason = self._send_calls(cleaner, conclusion.calls) or _stop_word(conclusion)
            choice = cleaner.closing | {"index": cleaner.choice, "delta": {}, "finish_reason": reason}
            if hidden_reason(choice) and conclusion.stop not in (CUT, REFUSED):  # It would take the calls back.
                choice.pop("native_finish_reason", None)
                object_in(choice, "provider_specific_fields").pop("native_finish_reason", None)
            self.send(self.envelope | (self.last_fields if cleaner is ended[-1][0] else {}) | {"choices": [choice]})
        if self.report:
            self.send(self.report | {"choices": []})
        if self.kept is None:
            self.out.append(b"data: [DONE]\n\n")

    def _send_calls(self, cleaner: ChoiceCleaner, calls: list[Outgoing]) -> str:
        """Returns the stop reason that they call for. The legacy form has room for only one."""
        if len(calls) == 1 and calls[0].data.get("type") == "legacy":
            self._send_own(cleaner, {"function_call": _entry(calls[0])["function"]})
            return "function_call"
        for index, call in enumerate(calls):
            self._send_own(cleaner, {"tool_calls": [{"index": index} | _entry(call)]})
        return "tool_calls" if calls else ""

    def fold(self, events: list[Event]) -> Event:
        response: Event = {}
        choices: dict[int, Event] = {}
        for chunk in events:
            overlay(response, chunk)
            for choice in chunk["choices"]:
                whole = choices.setdefault(choice["index"], {"index": choice["index"], "message": {"content": None}})
                _add_delta(whole["message"], choice.pop("delta"))
                overlay(whole, choice)
        for whole in choices.values():
            if whole["finish_reason"] not in ("length", "content_filter"):
                whole.pop("native_finish_reason" if hidden_reason(whole) else "", None)
        return response | {"object": "chat.completion", "choices": [choices[index] for index in sorted(choices)]}


def _stop_word(conclusion: Conclusion) -> str:
    return string(conclusion.finish) if conclusion.stop is PAUSED else _STOP_WORDS[conclusion.stop]


def _entry(call: Outgoing) -> Event:
    body = {"name": call.name, "input" if call.kind == "custom" else "arguments": call.text}
    signatures = {key: call.data[key] for key in SIGNATURE_KEYS if key in call.data}
    screen(signatures)
    return {"id": call.id, "type": call.kind, call.kind: body} | signatures


def _add_delta(message: Event, delta: Event) -> None:
    for entry in delta.pop("tool_calls", ()):
        del entry["index"]
        message.setdefault("tool_calls", []).append(entry)
    for key in ("content", *REASONING_KEYS):
        if string(message.get(key)) and key in delta:
            delta[key] = message[key] + string(delta[key])
    overlay(message, delta)
