"""Reads Chat Completions' chunks and whole responses.

    {"id": "c1", "choices": [{"index": 0, "delta": {"role": "assistant", "content": "Let me look."}}]}
    {"id": "c1", "choices": [{"index": 0, "delta": {"tool_calls": [
        {"index": 0, "id": "call_1", "function": {"name": "get_weather", "arguments": ""}}]}}]}
    {"id": "c1", "choices": [{"index": 0, "delta": {"tool_calls": [
        {"index": 0, "function": {"arguments": "{\\"city\\": \\"Oslo\\"}"}}]}}]}
    {"id": "c1", "choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls"}]}
    {"id": "c1", "choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 7}}

A whole response has a `message` in place of each `delta`.
"""

from collections.abc import Sequence
from typing import Any

from ..._core.builder import Builder
from ..._core.events import Kind
from ..._core.pending import PendingCall
from ..._core.progress import Stop
from ..._core.quirks import Quirk
from ..._core.reader import AnswerSink, Reader
from ..._core.shapes import Fields, copy_of, count, entries, fields, says_something, string
from ..errors import raise_if_error, server_error
from ..usage import chat_usage
from .extras import DELTA_KEYS, EXTRA_KEYS, REASONING_KEYS, SIGNATURE_KEYS, Extras
from .reasons import OWN_WORDS, STOPS, hidden_reason, is_foreign
from .routing import Router

# The first appearance of one of these delta fields matters even if its value is empty.
_MATTER_WHEN_EMPTY = frozenset([*REASONING_KEYS, "index"])


def recognises(event: Fields) -> bool:
    return event.get("choices") is not None or "choices" in unwrapped(event)


def unwrapped(event: Fields) -> Fields:
    """The chunk inside an event of openai's `.stream()` helper, or of Mistral's SDK."""
    return fields(event.get("chunk") or event.get("data"))


class ChatReader(Reader):
    stops = STOPS

    def __init__(self, builder: Builder, answer: AnswerSink, choice: int) -> None:
        Reader.__init__(self, builder, answer, choice)
        self.router = Router(builder)
        self.extras = Extras(builder, answer)
        self.has_deltas = False  # A delta has had content.
        self._has_text = False
        self.steady_id: str | None = None  # This is the response's id, once two chunks in a row have had it.
        self._last_id = ""
        self._has_own_choice = self._has_other_choice = False
        # Some servers send no stop reason, and a closing token count then shows that the turn is whole. So we have to
        # tell such a count from those that other servers send with every chunk.
        self.ends_with_usage = False
        self._counts_as_it_goes = False
        self._latest_usage: Fields | None = None  # We convert it only when someone looks, since it may soon be stale.

    def read(self, event: Fields) -> None:
        if event.get("choices") is None:
            raise_if_error(event)
            event = unwrapped(event) or event
        if event.get("id") != self.steady_id:
            self.read_id(event.get("id"))
        if self.builder.model is None:
            self.builder.identify_response("", string(event.get("model")))
        own_choices = self._own_choices(event.get("choices"))
        has_content = False
        for choice in own_choices:
            has_content |= self._read_choice(choice)
        groq = _groq_ending(event, own_choices, has_content) if "x_groq" in event else {}
        if usage := event.get("usage") or groq.get("usage"):
            self._read_usage_of(event, usage, own_choices, has_content)
        for holder in (event, groq, *own_choices):  # OpenRouter reports a failure in mid-answer inside the choice.
            if holder.get("error") and self._is_more_than_padding(holder["error"]):
                raise server_error(holder["error"])

    def catch_up(self) -> None:
        if usage := self._latest_usage:
            self._latest_usage = None
            self.builder.count(chat_usage(usage))

    def close(self) -> None:
        if self.ends_with_usage and self.builder.progress.stop is None:
            self.builder.note(Quirk.STOP_MISSING)
            self.builder.stop(Stop.NORMAL)

    def lacks_choice(self) -> bool:
        return self._has_other_choice and not self._has_own_choice

    def unseen_fields(self) -> frozenset[str]:
        """The delta fields that would still matter if they came with an empty value."""
        unseen = _MATTER_WHEN_EMPTY.difference(self.extras.reasoning) if self.extras.reasoning else _MATTER_WHEN_EMPTY
        return unseen - {"index"} if self.builder.queue.is_delayed else unseen

    # The chunk

    def read_id(self, given: Any) -> None:
        """Read an id other than `steady_id`. Some servers give each chunk its own, so only a steady one counts."""
        id = string(given)
        if not id:
            return
        if self.steady_id is not None:
            self.router.suspect_restart()
        if not self._last_id:
            self.builder.identify_response(id, "")
        elif id != self._last_id:
            self.builder.note(Quirk.RESPONSE_ID_CHANGED)
        self.steady_id = id if id == self._last_id else None
        self._last_id = id

    def read_usage(self, usage: Fields, is_closing: bool) -> None:
        if not (count(usage.get("prompt_tokens")) or any(map(count, usage.values()))):
            return  # Some gateways send zeros as a placeholder, which must not end a turn.
        earlier = self._latest_usage
        if earlier and not (usage.get("prompt_tokens") and len(usage) >= len(earlier)):
            self.catch_up()  # The earlier report may have counts that this one lacks.
        self._latest_usage, self.ends_with_usage = usage, is_closing
        if self.has_deltas and not is_closing:
            self._counts_as_it_goes = True

    def _read_usage_of(self, event: Fields, usage: Any, own_choices: list[Fields], has_content: bool) -> None:
        if not own_choices:
            is_closing = self._has_own_choice and not event.get("choices")
        elif has_content:
            is_closing = not self.has_deltas  # The content was a whole message.
        else:
            is_closing = self.has_deltas and not self._counts_as_it_goes
        if _has_stopped(own_choices) or not own_choices or not self.is_stale(fields(usage)):
            self.read_usage(fields(usage), is_closing)

    def is_stale(self, usage: Fields) -> bool:
        """Whether this count is lower than the one at the stop, which marks an earlier chunk that has come again."""
        if self.builder.progress.stop is None:
            return False
        self.catch_up()
        written, known = chat_usage(usage).output_tokens, self.builder.usage
        return written is not None and known is not None and written < (known.output_tokens or 0)

    def _own_choices(self, choices: Any) -> list[Fields]:
        own = []
        for choice in map(fields, choices if type(choices) is list else self._as_list(choices)):
            if (choice.get("index") or 0) == self.choice:
                self._has_own_choice = True
                own.append(choice)
            else:
                self._has_other_choice = True
        return own

    # A choice

    def _read_choice(self, choice: Fields) -> bool:
        """Returns whether the choice had any content."""
        given = choice.get("delta")
        # The plain Completions endpoint sends the model's raw text in place of a delta.
        delta = {"content": choice.get("text")} if given is None else fields(given)
        message = choice.get("message") or choice.get("messages")
        is_whole = bool(message) and not (self.has_deltas or _has_content(delta))
        if is_whole:
            has_content = self._read_whole(message)
        elif message:
            has_content = self._read_with_message(choice, delta, message)
        else:
            has_content = self._read_delta(delta, is_whole=False)
            self.has_deltas |= has_content
        if has_content:
            self.ends_with_usage = False
        if choice.get("finish_reason"):
            self._read_stop(choice["finish_reason"], choice)
        if is_whole and self.builder.progress.is_out_of_tokens:  # LiteLLM passes on the object that Anthropic closed.
            self.fail_if_cut(self.router.latest)
        return has_content

    def _read_with_message(self, choice: Fields, delta: Fields, message: Any) -> bool:
        """Some servers send a message beside their deltas. It counts only for what the deltas do not bring."""
        has_content = self._read_delta(delta, is_whole=False)
        has_stopped = bool(choice.get("finish_reason"))
        if (has_stopped or not has_content) and not self.builder.progress.is_refused:
            is_final = has_stopped or choice.get("delta") is None
            has_content |= self._read_closing_message(fields(message), is_final)
        self.has_deltas |= has_content
        return has_content

    def _read_whole(self, messages: Any) -> bool:
        """A whole response has one message, or several if Mistral has run its hosted tools."""
        has_content = [self._read_delta(fields(message), is_whole=True) for message in entries(messages)]
        if self._last_id:  # A whole response needs no second chunk to be sure of its id.
            self.steady_id = self._last_id
        return any(has_content)

    def _read_closing_message(self, message: Fields, is_final: bool) -> bool:
        """Some servers stream only the reasoning, the text or the calls' names. A closing message has the rest."""
        if self.router.latest is None:
            has_content = is_final and self._read_unstreamed_text(string(message.get("content")))
            has_content |= self._read_calls(message, is_whole=True)
            if self.router.latest:
                self.builder.note(Quirk.CALL_IN_MESSAGE)
            return has_content
        if is_final:
            listed = [fields(entry) for entry in entries(message.get("tool_calls"))]
            for index, entry in self.router.restate(listed):
                self.builder.note(Quirk.CALL_IN_MESSAGE)
                self._read_call(index, entry)
        return False

    def _read_unstreamed_text(self, text: str) -> bool:
        if self._has_text or not text:
            return False
        self.builder.note(Quirk.TEXT_UNSTREAMED)
        return self._read_all_prose({"content": text})

    def _read_stop(self, reason: Any, choice: Fields) -> None:
        if reason not in OWN_WORDS and is_foreign(string(reason)):
            self.builder.note(Quirk.STOP_FOREIGN)
        if reason != "null":
            self.stop(hidden_reason(choice))
            self.stop(reason)

    # A delta

    def read_prose(self, key: str, text: str) -> None:
        """Read more text of the `content`, or of a field of reasoning that has come before."""
        if self.router.suspects:
            self.router.fail_blank_suspects()
        if key == "content":
            self.answer.say(text)
        else:
            self.builder.think(text, self.extras.reasoning[key])

    def _read_delta(self, delta: Fields, is_whole: bool) -> bool:
        """Returns whether the delta had any content."""
        has_content = False
        if any(delta.values()) or not _MATTER_WHEN_EMPTY.isdisjoint(delta):
            if delta.get("index") is not None:  # Mistral numbers its messages when it runs hosted tools.
                self.builder.delay_calls()
            if delta.get("tool_call_id"):
                self._read_hosted_result(string(delta["tool_call_id"]))
                has_content = True
            else:
                has_content = self._read_all_prose(delta) | self._read_calls(delta, is_whole)
        self.builder.report_field(None, "delta", delta)
        return has_content

    def _read_all_prose(self, delta: Fields) -> bool:
        has_extras = not EXTRA_KEYS.isdisjoint(delta) and self.extras.read(delta)
        content = delta.get("content")
        if not (has_extras or content):
            return False
        self.router.fail_blank_suspects()
        self._has_text |= bool(content)
        if type(content) is str:
            if content:
                self.answer.say(content)
        elif content:
            self.extras.read_content(content)
        return True

    def _read_hosted_result(self, id: str) -> None:
        """Mistral has answered a call itself. This delta's content is that answer, and not the model's text."""
        if call := self.router.forget(id):
            self.builder.hand_to_provider(call)
            self.builder.reopen()

    def _read_calls(self, delta: Fields, is_whole: bool) -> bool:
        """Returns whether there were any calls, or a refusal of them."""
        refusal = string(delta.get("refusal"))
        if refusal:
            self.builder.refuse(refusal)
        if delta.get("tool_calls"):
            for position, entry in enumerate(map(fields, self._as_list(delta["tool_calls"]))):
                self._read_call(position if is_whole else entry.get("index"), entry)
            return True
        if delta.get("function_call") and self._is_more_than_padding(delta["function_call"]):
            self._read_call(None, {"function": delta["function_call"]}, is_legacy=True)
            return True
        return bool(refusal)

    def _read_call(self, index: Any, entry: Fields, is_legacy: bool = False) -> None:
        kind: Kind
        if entry.get("custom") and self._is_more_than_padding(entry["custom"]):
            kind, body = "custom", fields(entry["custom"])
            text = body.get("input")
        else:
            kind, body = "function", fields(entry.get("function"))
            text = body.get("arguments")
        if call := self.router.route(index, entry.get("id"), body.get("name"), text, kind, is_legacy):
            self._keep_for_reply(call, entry, is_legacy)

    def _keep_for_reply(self, call: PendingCall, entry: Fields, is_legacy: bool) -> None:
        if call.kind == "custom" or (is_legacy and not call.id):
            form = "custom" if call.kind == "custom" else "legacy"
            if call.part.data.get("type") != form:
                self.builder.annotate(call, {"type": form})
        for key in SIGNATURE_KEYS:
            if key in entry and (signature := string(entry[key]) or copy_of(entry[key])):
                self.builder.annotate(call, {key: signature})

    def _as_list(self, given: Any) -> Sequence[Any]:
        listed = entries(given)
        if listed and listed is not given:
            self.builder.note(Quirk.LIST_AS_OBJECT)
        return listed

    def _is_more_than_padding(self, value: Any) -> bool:
        if says_something(value):
            return True
        if any(member is not None for member in fields(value).values()):  # An SDK makes all-null fields of `{}`.
            self.builder.note(Quirk.EMPTY_PADDING)
        return False


def _has_content(delta: Fields) -> bool:
    return any(says_something(delta.get(key)) for key in DELTA_KEYS)


def _has_stopped(choices: list[Fields]) -> bool:
    return bool(choices and choices[-1].get("finish_reason"))


def _groq_ending(event: Fields, choices: list[Fields], has_content: bool) -> Fields:
    """Groq's last chunk has a field of its own for the usage, and for an error that stopped the stream early."""
    return fields(event["x_groq"]) if _has_stopped(choices) or not has_content else {}
