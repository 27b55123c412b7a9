"""Which of a Chat Completions server's chunks go on, and in what form, for every choice."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from ..._core.errors import StreamError
from ..._core.progress import Stop
from ..._core.shapes import Fields, count, entries, fields, string
from ..._wires.chat.extras import DELTA_KEYS, SIGNATURE_KEYS
from ..._wires.chat.reader import unwrapped
from ..._wires.chat.reasons import hidden_reason
from ..encoding import Json
from ..outgoing import Conclusion, Outgoing
from ..screening import is_call, screen
from ..writer import Outlet, Writer, merge_and_charge, new_id, object_in
from .choice import ECHOES, ChoiceCleaner, drop_echoes
from .folding import whole_response

CHUNK = "chat.completion.chunk"
MOST_CHOICES = 128  # This is OpenAI's own limit on `n`.
_STOP_WORDS = {Stop.NORMAL: "stop", Stop.CUT: "length", Stop.REFUSED: "content_filter"}
# The SDK's `.stream()` helper adds events of these types, which only repeat the server's.
_HELPER_EVENTS = ("content.", "refusal.", "logprobs.", "tool_calls.")
_ENVELOPE_KEYS = ("created", "model", "system_fingerprint", "service_tier")
_USAGE_KEYS = ("usage", "x_groq")


class ChatWriter(Writer):
    """Each choice has a turn of its own, with a `ChoiceCleaner` as its listener. This writer joins them in one body."""

    def __init__(self, own: ChoiceCleaner, outlet: Outlet, open_choice: Callable[[int], ChoiceCleaner]) -> None:
        """`own` is for the caller's choice, and `open_choice` makes the cleaner of another."""
        outlet.names_events = False
        self._own = own
        self._outlet = outlet
        self._open_choice = open_choice
        self._builder = own.reader.builder
        self._cleaners = {own.index: own}
        self.envelope: Json = {}  # Every chunk that we make has these fields.
        # We send the stop reasons and the usage last. These two have the fields of the chunks that brought them.
        self._beside_stop: Json = {}
        self._usage_chunk: Json = {}
        self._seen_keys = {"choices", "delta", "id", "object", *_ENVELOPE_KEYS}  # Their plain values are no news.

    @staticmethod
    def is_whole(event: Json) -> bool:
        choices = [*map(fields, entries(event.get("choices")))]
        if any(map(_has_message, choices)):
            return not any(map(_has_delta, choices))  # Perplexity's whole responses have a delta too, but an empty one.
        if event.get("object") == "text_completion":
            return any(choice.get("finish_reason") for choice in choices)
        return event.get("object") == "chat.completion" and not any("delta" in choice for choice in choices)

    def pass_on(self, event: Json) -> None:
        self._own.input.read(event)
        if event.get("choices") is None:
            if "choices" in unwrapped(event):
                event = dict(unwrapped(event))
            elif event.get("object") != CHUNK and not event.get("usage"):
                self.pass_unknown(event)
                return
        self._pass_chunk(event, self._cleaned_choices(event))

    def pass_unknown(self, event: Json) -> None:
        if event.get("object") == CHUNK:  # It came first and had no `choices`, which clients look for in every chunk.
            self._pass_chunk(event, [])
        elif event and not (string(event.get("type")).startswith(_HELPER_EVENTS) or is_call(event)):
            event.pop("error", None)  # It is empty, or the reader would have raised. The SDK raises for some even so.
            screen(event)
            self._outlet.send_unknown(event)

    def flush(self) -> None:
        for cleaner in list(self._cleaners.values()):
            if cleaner.heard.pieces:
                self._send_delta(cleaner, {})

    def keep_alive(self) -> None:
        self._send_delta(self._own, {})

    def keep_usage(self, usage: Json) -> None:
        """This count came beside a piece of a call, and goes on beside the stop reason."""
        self._beside_stop["usage"] = usage

    # A chunk of the server's

    def _cleaned_choices(self, chunk: Json) -> list[Json]:
        by_index = _choices_by_index(chunk)
        # A chunk with only usage is for every choice.
        for index in by_index or (self._cleaners if chunk.get("usage") else ()):
            if index != self._own.index:
                self._cleaner(index).input.read(chunk | {"choices": by_index.get(index, [])})
        return [self._cleaners[index].cleaned(by_index[index][-1]) for index in sorted(by_index)]

    def _cleaner(self, index: int) -> ChoiceCleaner:
        if index not in self._cleaners:
            self._cleaners[index] = self._open_choice(index)
        return self._cleaners[index]

    def _pass_chunk(self, chunk: Json, choices: list[Json]) -> None:
        """Keep the stop reasons and the closing usage for the end, and send the rest."""
        chunk.pop("error", None)
        screen(chunk, ("choices", "usage"))
        has_withheld = has_stop = says_something = False
        for choice in choices:
            has_withheld |= self._cleaners[choice["index"]].has_withheld
            says_something |= any(choice["delta"].values())
            has_stop |= self._keep_stop(choice)
        if has_withheld or self._builder.calls_begun:
            drop_echoes(chunk)
        rest = self._without_ending(chunk, bool(choices), has_stop, says_something)
        if rest is not None and (self._has_news([rest, *choices]) or says_something or not has_withheld):
            self._send_chunk(rest, choices)

    def _without_ending(self, chunk: Json, has_choices: bool, has_stop: bool, says_something: bool) -> Json | None:
        """Keep a closing chunk's fields for the end. This returns what of the chunk goes on now, if anything does."""
        has_usage = has_counts(chunk.get("usage"))
        if has_choices or has_usage or _is_labelled(chunk):
            self._put_envelope(chunk)
        if has_usage and has_choices and not has_stop:  # A stale count leaves the one that we keep standing.
            has_usage = not self._own.reader.is_stale(chunk["usage"])
        if has_stop or (has_usage and not says_something):
            merge_and_charge(self._beside_stop if has_choices else self._usage_chunk, chunk, self._builder.budget)
            return {key: value for key, value in chunk.items() if key not in _USAGE_KEYS} if says_something else None
        if has_usage:  # This running count outdates any that we have kept.
            self._beside_stop.pop("usage", None)
            self._usage_chunk.clear()
        return chunk

    def _keep_stop(self, choice: Json) -> bool:
        """Take the stop reason out of a choice, and say whether it had one."""
        reason, choice["finish_reason"] = choice.get("finish_reason"), None
        if not reason or reason == "null":
            return False
        goes_on_now = ("logprobs", "content_parts", *ECHOES) if any(choice["delta"].values()) else ()
        kept = {key: value for key, value in choice.items() if key not in goes_on_now}
        merge_and_charge(self._cleaners[choice["index"]].closing, kept, self._builder.budget)
        return True

    def _has_news(self, holders: list[Json]) -> bool:
        """Whether any field is more than the labels that every chunk repeats."""
        has_news = False
        for holder in holders:
            for key, value in holder.items():
                if value and key not in self._seen_keys:
                    has_news = True
                    if type(value) is not dict and type(value) is not list:
                        self._seen_keys.add(self._builder.budget.charge(key))
        return has_news

    def _put_envelope(self, chunk: Json) -> None:
        """Clients need one steady id, and need the other fields in the first chunk."""
        if not self.envelope:
            self.envelope = {"id": self._builder.id or new_id("chatcmpl-"), "object": CHUNK}
            self.envelope |= {"created": int(time.time()), "model": ""}
            self.envelope |= {key: chunk[key] for key in _ENVELOPE_KEYS if chunk.get(key) is not None}
            chunk |= self.envelope
        chunk["id"], chunk["object"] = self.envelope["id"], CHUNK

    # Sending

    def _send_chunk(self, chunk: Json, choices: list[Json]) -> None:
        # openai's SDK takes a choice's index for its place in a list, so every lower one must have come.
        for lower in range(choices[-1]["index"] if choices else 0):
            if not self._cleaner(lower).has_role:
                self._outlet.send(self.envelope | {"choices": [self._cleaners[lower].cleaned({"finish_reason": None})]})
        self._outlet.send(chunk | {"choices": choices})

    def _send_delta(self, cleaner: ChoiceCleaner, delta: Json) -> None:
        """Send a chunk of our own. It also carries the choice's role and prose, if those have not yet gone."""
        if not self.envelope:
            self._put_envelope({})
        if cleaner.heard.pieces or not cleaner.has_role:
            choice = cleaner.cleaned({"finish_reason": None})
        else:
            choice = {"index": cleaner.index, "delta": {}, "finish_reason": None}
        choice["delta"] |= delta
        self._send_chunk(self.envelope, [choice])

    def send_ending(self, conclusions: Sequence[Conclusion]) -> None:
        ended = list(zip(self._cleaners.values(), conclusions, strict=False))
        for cleaner, conclusion in ended:
            if not cleaner.has_role:
                self._send_delta(cleaner, {})
            reason = self._send_calls(cleaner, conclusion.calls) or _stop_word(conclusion)
            choice = cleaner.closing | {"index": cleaner.index, "delta": {}, "finish_reason": reason}
            if hidden_reason(choice) and conclusion.stop not in (Stop.CUT, Stop.REFUSED):
                # A client that reads the provider's own reason would take our calls for cut.
                choice["native_finish_reason"] = reason
                object_in(choice, "provider_specific_fields").pop("native_finish_reason", None)
            beside = self._beside_stop if cleaner is ended[-1][0] else {}
            self._outlet.send(self.envelope | beside | {"choices": [choice]})
        if self._usage_chunk:
            self._outlet.send(self._usage_chunk | {"choices": []})
        if self._outlet.collected is None:
            self._outlet.pieces.append(b"data: [DONE]\n\n")

    def _send_calls(self, cleaner: ChoiceCleaner, calls: list[Outgoing]) -> str:
        """This returns the stop reason that the calls need, if there are any."""
        if len(calls) == 1 and calls[0].data.get("type") == "legacy":  # The legacy form has room for only one.
            self._send_delta(cleaner, {"function_call": _entry(calls[0])["function"]})
            return "function_call"
        for index, call in enumerate(calls):
            self._send_delta(cleaner, {"tool_calls": [{"index": index} | _entry(call)]})
        return "tool_calls" if calls else ""

    def fold(self, events: list[Json]) -> Json:
        parts = {index: cleaner.reader.builder.parts.all for index, cleaner in self._cleaners.items()}
        return whole_response(events, parts)


def has_counts(usage: Any) -> bool:
    """Some gateways send zeros as a placeholder, and those are no counts."""
    return bool(usage) and any(map(count, fields(usage).values()))


def _is_labelled(chunk: Json) -> bool:
    """Azure opens with a report of its filter that has a blank `object`, so that SDKs do not take it for a chunk."""
    return bool(chunk.get("id")) and chunk.get("object") != ""


def _has_message(choice: Fields) -> bool:
    return bool(choice.get("message") or choice.get("messages"))


def _has_delta(choice: Fields) -> bool:
    return any(map(fields(choice.get("delta")).get, DELTA_KEYS))


def _choices_by_index(chunk: Json) -> dict[int, list[Json]]:
    by_index: dict[int, list[Json]] = {}
    for given in entries(chunk.get("choices")):
        choice = given if type(given) is dict else {}
        index = choice.get("index") or 0
        if index not in range(MOST_CHOICES):
            raise StreamError(f"a choice's index is not one from 0 to {MOST_CHOICES - 1}")
        by_index.setdefault(int(index), []).append(choice)
    return by_index


def _stop_word(conclusion: Conclusion) -> str:
    """The protocol has no word for a pause, so the provider's own stands."""
    return string(conclusion.finish) if conclusion.stop is Stop.PAUSED else _STOP_WORDS[conclusion.stop]


def _entry(call: Outgoing) -> Json:
    body = {"name": call.name, "input" if call.kind == "custom" else "arguments": call.text}
    signatures = {key: call.data[key] for key in SIGNATURE_KEYS if key in call.data}
    screen(signatures)
    return {"id": call.id, "type": call.kind, call.kind: body} | signatures
