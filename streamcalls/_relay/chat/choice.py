"""One choice of a Chat Completions response, with all that belongs to a call taken out."""

from collections.abc import Callable
from typing import Any

from ..._core.builder import Builder
from ..._core.shapes import Fields, entries, fields, string
from ..._wires.chat.extras import EXTRA_KEYS, REASONING_KEYS
from ..._wires.chat.reader import ChatReader
from ..._wires.chat.shortcuts import Chat
from ..listening import REFUSAL, TAGGED, TEXT, THOUGHT, ListeningBuilder
from ..screening import screen
from ..writer import Event, object_in, overlay

_NEVER_IN_DELTA = ("tool_calls", "function_call")
_NEVER_IN_CHOICE = ("delta", "message", "messages", "error")  # An error that counts has been raised.
_PROSE_KEYS = ("content", "refusal", *REASONING_KEYS)
# Fields that repeat a chunk's tokens, whether those were prose or a call.
ECHOES = frozenset(["text", "token_id", "token_ids", "tokens", "raw_output", "generated_text", "__verbose"])
_PROVIDERS_OWN = ("executed_tools", "reasoning_details", "thinking_blocks", "reasoning_items")


class ChoiceCleaner(Chat):
    """Reads one choice, and keeps the deltas that counted until `cleaned` is asked for them."""

    builder: ListeningBuilder

    def __init__(self, builder: Builder, say: Callable[[str], None], choice: int) -> None:
        Chat.__init__(self, builder, say, choice)
        self.is_searched = say != builder.say
        self.has_role = False
        self.withheld = False  # The last chunk had a piece of a call, or text that may be one.
        self.closing: Event = {}  # The fields of the choice that had the stop reason.
        self._delta: Event = {}  # Those that counted in the last chunk, as one.
        self._deltas_read = 0
        self._unspoken: list[Any] = []  # The logprobs of tokens that came to nothing so far.
        self._listed: dict[str, int] = {}  # How many entries each list of the deltas has had.

    def read_chunk(self, event: Event) -> None:
        ChatReader.read(self, event)

    def _read_delta(self, delta: Fields, is_whole: bool) -> bool:
        ran = self.builder.provider_calls
        ran_before = len(ran)
        has_content = ChatReader._read_delta(self, delta, is_whole)
        if not delta.get("tool_call_id"):
            overlay(self._delta, dict(delta))
        elif len(ran) > ran_before:  # As content, a client would take the result for text. This is Groq's form.
            tool = {"index": ran_before, "type": ran[-1], "output": delta.get("content")}
            self._delta["executed_tools"] = [*entries(self._delta.get("executed_tools")), tool]
        self._deltas_read += 1
        return has_content

    def cleaned(self, choice: Event) -> Event:
        """The choice that was just read, as it may go on. Its stop reason is still there."""
        delta, is_merged = self._delta, self._deltas_read > 1
        self._delta, self._deltas_read = {}, 0
        has_message = choice.get("message") or choice.get("messages")
        has_call = bool(delta.get("tool_calls") or delta.get("function_call"))
        if choice.get("delta") is None:  # From the plain Completions endpoint. It has become the content.
            choice.pop("text", None)
        for key in _NEVER_IN_CHOICE:
            choice.pop(key, None)
        for key in _NEVER_IN_DELTA:
            delta.pop(key, None)
        content = delta.get("content")
        if content is not None or self.builder.heard:
            self._put_prose(delta, choice, is_merged)
        self.withheld = has_call or (self.is_searched and (content or "") != (delta.get("content") or ""))
        if self.withheld or (self.builder.calls_begun and (has_message or not any(map(delta.get, _PROSE_KEYS)))):
            drop_echoes(choice)
            drop_echoes(delta)
        if choice.get("logprobs") or self._unspoken:
            self._clean_logprobs(choice, delta)
        if not self.has_role:
            delta["role"], self.has_role = "assistant", True
        elif delta.get("role") is not None:  # The SDK would join the repeats.
            del delta["role"]
        screen(delta, _PROVIDERS_OWN)
        screen(choice, ("logprobs",))
        for key, value in delta.items():
            if type(value) is list and value and key not in EXTRA_KEYS:  # Those go back to the server as they came.
                self._number_entries(key, value)
        return {"index": self.choice, "delta": delta} | choice | {"index": self.choice}

    def _clean_logprobs(self, choice: Event, delta: Event) -> None:
        """A server that looks for calls gives their first tokens beside empty deltas, so such tokens wait for prose."""
        logprobs = object_in(choice, "logprobs")
        if self.withheld or self.builder.calls_begun:
            self._unspoken.clear()
            _trim_logprobs(choice, string(delta.get("content")))
        elif not (choice.get("finish_reason") or any(map(delta.get, _PROSE_KEYS))):
            if tokens := entries(logprobs.get("content")):
                self._unspoken += self.builder.hold(tokens)
                choice["logprobs"] = None
        elif self._unspoken:
            choice["logprobs"] = logprobs | {"content": [*self._unspoken, *entries(logprobs.get("content"))]}
            self._unspoken.clear()

    def _number_entries(self, key: str, listed: list[Any]) -> None:
        """The SDK raises when a list of objects, such as `annotations`, goes on with one that has no index."""
        earlier = self._listed.get(key, 0)
        self._listed[key if earlier else self.builder.hold(key)] = earlier + len(listed)
        for index, entry in enumerate(listed if earlier else (), earlier):
            if type(entry) is dict and entry.get("index") is None:
                entry["index"] = index

    def _put_prose(self, delta: Event, choice: Event, is_merged: bool) -> None:
        """The prose is what the builder heard: text, with no markup in it."""
        heard = {TEXT: "", THOUGHT: "", TAGGED: "", REFUSAL: ""}
        for prose, text in self.builder.take_heard():
            heard[prose] += text
        content = delta.get("content")
        is_structured = content is not None and type(content) is not str
        if is_structured:
            _keep_rest_of_content(content, delta, choice)
        if transcript := string(object_in(delta, "audio").get("transcript")):
            if self.is_searched:
                delta["audio"]["transcript"] = ""
            else:
                heard[TEXT] = heard[TEXT].removeprefix(transcript)
        if heard[TEXT] or content or is_structured:
            delta["content"] = heard[TEXT] or None
        if heard[TAGGED] or (heard[THOUGHT] and (is_structured or is_merged)):
            key = next((key for key in REASONING_KEYS if delta.get(key)), REASONING_KEYS[0])
            delta[key] = heard[THOUGHT] + heard[TAGGED]
        if heard[REFUSAL]:
            delta["refusal"] = heard[REFUSAL]


def _keep_rest_of_content(content: Any, delta: Event, choice: Event) -> None:
    """What a list holds beside prose. A signature goes in LiteLLM's form, and all else beside the delta."""
    for part in map(fields, entries(content) if type(content) is list else ()):
        if part.get("type") == "thinking" and part.get("signature"):
            delta["thinking_blocks"] = [{"index": 0, "type": "thinking", "signature": part["signature"]}]
        elif part.get("type") not in (None, "text", "thinking"):
            choice.setdefault("content_parts", []).append(part)


def drop_echoes(holder: Event) -> None:
    for key in ECHOES.intersection(holder):
        del holder[key]


def _trim_logprobs(choice: Event, text: str) -> None:
    """They stay for as long as their tokens spell the text that goes on."""
    if not choice.get("logprobs"):
        return
    at, kept = 0, []
    for entry in entries(fields(choice["logprobs"]).get("content")):
        token = string(fields(entry).get("token"))
        if not (token and text.startswith(token, at)):
            break
        kept.append(entry)
        at += len(token)
    choice["logprobs"] = {"content": kept, "refusal": None} if kept else None
