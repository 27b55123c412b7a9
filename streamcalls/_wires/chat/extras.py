"""What servers add to a Chat Completions delta: reasoning in its many forms, speech, and tools that they ran.

{"reasoning_content": "Hm."}                                                      DeepSeek, vLLM, llama.cpp
{"reasoning": "Hm.", "reasoning_details": [{"type": "reasoning.text", "text": "Hm."}]}            OpenRouter
{"thinking_blocks": [{"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}]}                  LiteLLM
{"content": [{"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]}]}                   Mistral
"""

from typing import Any

from ..._core.builder import Builder
from ..._core.json.loading import dump
from ..._core.quirks import Quirk
from ..._core.reader import AnswerSink
from ..._core.record import ProviderPart
from ..._core.shapes import Fields, copy_of, entries, fields, label, string

REASONING_KEYS = ("reasoning_content", "reasoning", "reasoning_text")
LIST_KEYS = ("reasoning_details", "thinking_blocks")  # Each entry of these lists is itself streamed in pieces.
_OTHER_KEYS = (*LIST_KEYS, "reasoning_items", "executed_tools", "audio", "reasoning_opaque", "extra_content")
EXTRA_KEYS = frozenset([*REASONING_KEYS, *_OTHER_KEYS])
DELTA_KEYS = EXTRA_KEYS | {"content", "refusal", "tool_calls", "function_call", "tool_call_id"}
# Gemini's endpoint and LiteLLM put a call's thought signature inside the first two. Other gateways put it on the entry.
SIGNATURE_KEYS = ("extra_content", "provider_specific_fields", "thoughtSignature", "thought_signature")
ENTRY_EXTRAS = ("custom", *SIGNATURE_KEYS)
_STREAMED_FIELDS = ("text", "summary", "thinking")
_CONTENT_TYPES = ("text", "thinking", "reference", "image_url", "document_url", "file", "input_audio", "refusal")


class Extras:
    """Keeps each addition under the key that it came in, since a key that one server needs back, another rejects."""

    def __init__(self, builder: Builder, answer: AnswerSink) -> None:
        self._builder = builder
        self._answer = answer
        self.reasoning: dict[str, dict[str, Any]] = {}  # Each key's one dict keeps its text in one part.
        self._not_sent_back: dict[str, Any] = {}  # This marks reasoning that is only shown. Another part has its copy.
        self._latest: dict[Any, ProviderPart] = {}
        self._executed: set[Any] = set()

    def read(self, delta: Fields) -> bool:
        """Returns whether any of these fields had a value."""
        has_value = False
        has_thought = False  # A server's several forms repeat one another, so we show only the first.
        for key in REASONING_KEYS:
            text = delta.get(key)
            has_value = has_value or bool(text)
            if type(text) is str:
                self._read_reasoning(key, text, is_copy=has_thought)
                has_thought = has_thought or text != ""
        for key in _OTHER_KEYS:
            if key in delta and delta[key]:
                has_value = True
                self._read_other(key, delta[key], has_thought)
        return has_value

    def read_content(self, content: Any) -> None:
        """Mistral's content is a list of text and thinking. Cloudflare gives a JSON answer as its value."""
        self._builder.note(Quirk.CONTENT_NOT_TEXT)
        parts = entries(content)
        if type(content) in (dict, list) and not (parts and _is_content_part(fields(parts[0]))):
            self._answer.say(dump(content))
            return
        for part in map(fields, parts):
            if part.get("type") == "thinking":
                self._read_thinking(part)
            else:
                self._answer.say(string(part.get("text")))

    def _read_thinking(self, part: Fields) -> None:
        thinking = part.get("thinking")
        thought = thinking if type(thinking) is str else ""
        for piece in entries(thinking):
            thought += string(fields(piece).get("text"))
        self._add_to_entry("content", {"signature": string(part.get("signature"))}, "thinking", thought)
        self._builder.think(thought, self._not_sent_back)

    def _read_reasoning(self, key: str, text: str, is_copy: bool) -> None:
        """DeepSeek needs its key back even if the text was empty, so a key's first appearance always makes a part."""
        if key in self.reasoning and not text:
            return
        data = self.reasoning.setdefault(key, {"key": key})
        if not is_copy:
            self._builder.think(text, data)
            return
        part = self._part(key)
        if text:
            part.buffer.add(text)

    def _read_other(self, key: str, value: Any, has_thought: bool) -> None:
        charge = self._builder.budget.charge
        if key in LIST_KEYS:
            for entry in entries(value):
                text = self._read_entry(key, dict(fields(entry)))
                if text and not has_thought:
                    self._builder.think(text, self._not_sent_back)
        elif key == "reasoning_items":  # LiteLLM sends these for a Responses model, and each comes whole.
            for item in entries(value):
                self._part(key).data.setdefault("value", []).append(charge(copy_of(item)))
        elif key == "executed_tools":
            self._read_executed(value)
        elif key == "audio":  # OpenAI takes speech back by its id alone.
            if id := string(fields(value).get("id")):
                self._part(key).data["value"] = {"id": id}
            self._answer.say(string(fields(value).get("transcript")))
        else:
            self._part(key).data["value"] = charge(copy_of({key: value})[key])

    def _read_executed(self, tools: Any) -> None:
        """Groq lists a tool that it runs twice under one index: as it starts, and with its output."""
        for tool in map(fields, entries(tools)):
            if label(tool.get("index")) not in self._executed and string(tool.get("type")):
                self._executed.add(label(tool.get("index")))
                self._builder.ran_by_provider(tool["type"])

    def _read_entry(self, key: str, entry: dict[str, Any]) -> str:
        """Add a piece to its entry of a list, and return the piece's new text."""
        for field in _STREAMED_FIELDS:
            if type(entry.get(field)) is str:
                text: str = entry.pop(field)
                if entry.get("signature") and self._repeats_streamed(key, entry, text):
                    text = ""
                self._add_to_entry(key, entry, field, text)
                return text
        self._add_to_entry(key, entry, "", "")
        return ""

    def _repeats_streamed(self, key: str, entry: Fields, text: str) -> bool:
        """LiteLLM sends all the thinking again with its signature, and Anthropic refuses thinking that is doubled."""
        part = self._latest.get(_slot(key, entry))
        return part is not None and not part.data["entry"].get("signature") and part.text == text

    def _add_to_entry(self, key: str, entry: dict[str, Any], field: str, text: str) -> None:
        """`text` is more of the entry's streamed `field`, and `entry` has its other fields."""
        slot = _slot(key, entry)
        part = self._latest.get(slot)
        if part is None or _starts_another(entry, text, part.data["entry"]):
            part = self._latest[slot] = self._builder.open_part(ProviderPart, {"key": key, "entry": {}})
        if entry != part.data["entry"]:
            self._update(part.data["entry"], entry)
        if field:
            part.data["field"] = field
        if text:
            part.buffer.add(text)

    def _update(self, kept: dict[str, Any], entry: Fields) -> None:
        news = {name: value for name, value in entry.items() if name not in kept or (value and value != kept[name])}
        if news:
            kept.update(self._builder.budget.charge(copy_of(news)))

    def _part(self, key: str) -> ProviderPart:
        if key not in self._latest:
            self._latest[key] = self._builder.open_part(ProviderPart, {"key": key})
        return self._latest[key]


def _slot(key: str, entry: Fields) -> tuple[Any, ...]:
    """Which entry of a list a piece belongs to. On OpenRouter, one index can hold entries of two types."""
    return (key, label(entry["type"]), label(entry.get("index"))) if "type" in entry else (key,)


def _is_content_part(value: Fields) -> bool:
    return value.get("type") in _CONTENT_TYPES or value.keys() == {"text"}


def _starts_another(piece: Fields, text: str, kept: Fields) -> bool:
    """An entry that is signed or encrypted is whole, so more content at its place belongs to a new entry."""
    if piece.get("data") and kept.get("data"):
        return True
    signature = kept.get("signature")
    has_other_signature = (piece.get("signature") or signature) != signature
    return bool(signature) and (bool(text) or has_other_signature)
