"""A clean Chat Completions body, for every choice."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from msgspec import UNSET, DecodeError

from ..._core.errors import StreamError
from ..._core.shapes import count, entries, fields, string
from ..._core.states import CUT, NORMAL, PAUSED, REFUSED
from ..._wires.chat.extras import DELTA_KEYS, REASONING_KEYS, SIGNATURE_KEYS
from ..._wires.chat.reader import CALLS, unwrapped
from ..._wires.chat.reasons import hidden_reason
from ..._wires.chat.shortcuts import Chat
from ..encoding import unnamed_event
from ..listening import TEXT
from ..outgoing import Conclusion, Outgoing
from ..screening import is_call, screen
from ..writer import Event, Writer, new_id, object_in, overlay
from .choice import ECHOES, ChoiceCleaner, drop_echoes
from .shortcut import CHUNK, Decode, Shape, decoder_of, shape_of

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
        self.seen = {"choices", "delta", "id", "object", *_ENVELOPE}  # The keys whose plain values are no news.
        self.like_last: Decode | None = None  # Takes only chunks that need the same as the last did.
        self.shapes: set[Shape] = set()

    @staticmethod
    def is_whole(event: Event) -> bool:
        choices = [*map(fields, entries(event.get("choices")))]
        if not any(choice.get("message") or choice.get("messages") for choice in choices):
            is_plain = event.get("object") == "text_completion" and any(one.get("finish_reason") for one in choices)
            return is_plain or (event.get("object") == "chat.completion" and not any("delta" in one for one in choices))
        # Perplexity's whole responses have a delta too, but an empty one.
        return not any(fields(choice.get("delta")).get(key) for choice in choices for key in DELTA_KEYS)

    def skim_json(self, data: bytes | memoryview) -> bool:
        """The shortcut, which holds no rule: a chunk with just the fields of the last is treated as that was."""
        if self.like_last is None:
            return Writer.skim_json(self, data)
        try:
            chunk = self.like_last(data)
        except (DecodeError, ValueError):
            return Writer.skim_json(self, data)
        usage = getattr(chunk, "usage", None)  # Some servers count as they go.
        if self.expected is CALLS:
            if type(usage) is dict and _has_counts(usage):
                self.last_fields["usage"] = usage
            return Chat.skim_json(self, data)
        if chunk.id != self.steady_id:
            if self.builder.calls_begun:  # A new id has a meaning for them.
                return Writer.skim_json(self, data)
            self.read_id(chunk.id)
        if type(usage) is dict:
            self.read_usage(usage, closes=False)
        (choice,) = chunk.choices
        delta = choice.delta
        self.read_prose(delta.said)
        if self.is_searched and self.expected == "content" and self.builder.heard != [(TEXT, delta.said)]:
            self.flush()
            return True
        self.builder.heard.clear()
        chunk.id = self.envelope["id"]
        if getattr(delta, "role", None):
            delta.role = UNSET
        if getattr(choice, "finish_reason", None) is not None:
            choice.finish_reason = None
        self.out.append(unnamed_event(chunk))
        return True

    def pass_on(self, event: Event) -> None:
        self.like_last = None
        self.read_chunk(event)
        if event.get("choices") is None:
            if "choices" in unwrapped(event):
                event = dict(unwrapped(event))
            elif event.get("object") != CHUNK and not event.get("usage"):
                self.pass_unknown(event)
                return
        said = None if self.choice or self.kept is not None else self.expected
        is_count_in_doubt = event.get("usage") and (self.is_searched or not _has_counts(event["usage"]))
        shape = None if said is None or is_count_in_doubt else shape_of(event, said)
        is_sent = self._pass_chunk(event, self._cleaned_choices(event))
        # A piece of a call went on only if it had news, which the same fields again will not be.
        is_routine = said is CALLS or is_sent or self.withheld
        if said and shape and is_routine and (shape in self.shapes or len(self.shapes) < _MOST_SHAPES):
            self.shapes.add(shape)
            self.like_last = decoder_of(shape, said)

    def pass_unknown(self, event: Event) -> None:
        if event.get("object") == CHUNK:  # It came first, with no choices, which clients look for in every chunk.
            self._pass_chunk(event, [])
        elif event and not (string(event.get("type")).startswith(_HELPER_EVENTS) or is_call(event)):
            event.pop("error", None)  # It is empty, or the reader would have raised. The SDK raises for some.
            screen(event)
            self.send_unknown(event)

    def _cleaned_choices(self, chunk: Event) -> list[Event]:
        given: dict[int, list[Event]] = {}
        for choice in entries(chunk.get("choices")):
            choice = choice if type(choice) is dict else {}
            if (index := choice.get("index") or 0) not in range(MOST_CHOICES):
                raise StreamError(f"a choice's index is not one from 0 to {MOST_CHOICES - 1}")
            given.setdefault(int(index), []).append(choice)
        for index in given or (self.cleaners if chunk.get("usage") else ()):
            if index != self.choice:
                self._cleaner(index).read_chunk(chunk | {"choices": given.get(index, [])})
        return [self.cleaners[index].cleaned(given[index][-1]) for index in sorted(given)]

    def _cleaner(self, index: int) -> ChoiceCleaner:
        if index not in self.cleaners:
            self.cleaners[index] = self.new_choice(index)
        return self.cleaners[index]

    def _pass_chunk(self, chunk: Event, choices: list[Event]) -> bool:
        """Hold the stop reasons and the closing usage, and send the rest. Returns whether there was any."""
        chunk.pop("error", None)
        screen(chunk, _KNOWN)
        has_usage = _has_counts(chunk.get("usage"))
        withheld = is_closing = is_said = False
        for choice in choices:
            withheld |= self.cleaners[choice["index"]].withheld
            is_said |= any(choice["delta"].values())
            is_closing |= self._hold_stop(choice)
        if withheld or self.builder.calls_begun:
            drop_echoes(chunk)
        if choices or has_usage or chunk.get("id"):
            self._mend(chunk)
        if is_closing or (has_usage and not is_said):
            self.hold(self.last_fields if choices else self.report, chunk)
            if not is_said:
                return False
            chunk = {key: value for key, value in chunk.items() if key not in _USAGE_KEYS}
        elif has_usage:  # A running count, which outdates any that is held.
            self.last_fields.pop("usage", None)
            self.report.clear()
        if not (self._has_news([chunk, *choices]) or is_said) and withheld:
            return False
        self._send_chunk(chunk, choices)
        return True

    def _has_news(self, holders: list[Event]) -> bool:
        """Whether a field is more than the labels that every chunk repeats."""
        has_news = False
        for holder in holders:
            for key, value in holder.items():
                if value and key not in self.seen:
                    has_news = True
                    if type(value) is not dict and type(value) is not list:
                        self.seen.add(self.builder.hold(key))
        return has_news

    def _mend(self, chunk: Event) -> None:
        if not self.envelope:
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
        held = {key: value for key, value in choice.items() if not (is_sent_now and key in ("logprobs", *ECHOES))}
        self.hold(self.cleaners[choice["index"]].closing, held)
        return True

    def _send_chunk(self, chunk: Event, choices: list[Event]) -> None:
        if choices and choices[-1]["index"]:
            self._open_lower_choices(choices[-1]["index"])
        self.send(chunk | {"choices": choices})

    def _open_lower_choices(self, index: int) -> None:
        """The SDK takes a choice's index for its place in a list."""
        for lower in range(index):
            if not self._cleaner(lower).has_role:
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
                choice["native_finish_reason"] = reason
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
        return response | {"object": "chat.completion", "choices": [choices[index] for index in sorted(choices)]}


def _has_counts(usage: Any) -> bool:
    """Not if it is a placeholder."""
    return bool(usage) and any(map(count, fields(usage).values()))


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
