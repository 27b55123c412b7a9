"""One choice of a Chat Completions response, with all that belongs to a call taken out."""

from collections.abc import Callable
from typing import Any

from ..._core.builder import Builder
from ..._shapes import Fields, entries, fields, string
from ..writing.base import Event, object_in, overlay
from ..writing.listening import REFUSAL, TAGGED, TEXT, THOUGHT, ListeningBuilder
from ..writing.screening import screen
from .extras import REASONING_KEYS
from .reader import ChatReader
from .shortcuts import Chat

_CALL_KEYS = ("tool_calls", "function_call")
# Fields that repeat a chunk's tokens, whether those were prose or a call.
ECHOES = ("text", "token_id", "token_ids", "tokens", "raw_output", "__verbose")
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
        self._deltas: list[Fields] = []

    def read_chunk(self, event: Event) -> None:
        ChatReader.read(self, event)

    def _read_delta(self, delta: Fields, is_whole: bool) -> bool:
        self._deltas.append(delta)
        return ChatReader._read_delta(self, delta, is_whole)

    def cleaned(self, choice: Event) -> Event:
        """The choice that was just read, as it may go on. Its stop reason is still there."""
        deltas, self._deltas = self._deltas, []
        delta: Event = {}
        for given in deltas:
            overlay(delta, self._hosted_result(given) if given.get("tool_call_id") else dict(given))
        has_message = [choice.pop("message", None), choice.pop("messages", None)] != [None, None]
        has_call = any([delta.pop(key, None) for key in _CALL_KEYS])  # noqa: C419 (each has to be removed)
        content = delta.get("content")
        self._put_prose(delta, choice, is_merged=len(deltas) > 1)
        self.withheld = has_call or (self.is_searched and (content or "") != (delta.get("content") or ""))
        is_silent = not any(map(delta.get, ("content", "refusal", *REASONING_KEYS)))
        if self.withheld or ((is_silent or has_message) and self.builder.calls_begun) or "delta" not in choice:
            _drop_echoes(choice, delta, self.withheld or bool(self.builder.calls_begun))
        if not self.has_role:
            delta["role"], self.has_role = "assistant", True
        elif delta.get("role") is not None:  # The SDK would join the repeats.
            del delta["role"]
        screen(delta, _PROVIDERS_OWN)
        choice.pop("delta", None)
        screen(choice, ("logprobs",))
        return {"index": self.choice, "delta": delta} | choice | {"index": self.choice}

    def _hosted_result(self, given: Fields) -> Event:
        """As its content, a client would take it for the model's text. This is Groq's form."""
        ran = self.builder.provider_calls
        tool = {"index": len(ran) - 1, "type": ran[-1], "output": given.get("content")} if ran else None
        return {"executed_tools": [tool]} if tool else {}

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


def _drop_echoes(choice: Event, delta: Event, may_hold_a_call: bool) -> None:
    """Logprobs stay for as long as their tokens spell the prose that goes on."""
    choice.pop("text", None)
    if not may_hold_a_call:
        return
    for key in ECHOES:
        choice.pop(key, None)
        delta.pop(key, None)
    if logprobs := choice.get("logprobs"):
        text, at, kept = string(delta.get("content")), 0, []
        for entry in entries(fields(logprobs).get("content")):
            token = string(fields(entry).get("token"))
            if not (token and text.startswith(token, at)):
                break
            kept.append(entry)
            at += len(token)
        choice["logprobs"] = {"content": kept, "refusal": None} if kept else None
