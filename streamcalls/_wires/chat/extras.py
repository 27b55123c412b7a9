"""What servers add to a Chat Completions delta: reasoning in its many forms, speech, and tools that they ran."""

from collections.abc import Callable
from typing import Any

from ..._core.builder import Builder
from ..._core.json.loading import dump
from ..._core.quirks import Quirk
from ..._core.record import ProviderPart
from ..._core.shapes import Fields, copy_of, entries, fields, label, string

REASONING_KEYS = ("reasoning_content", "reasoning", "reasoning_text")
_LIST_KEYS = ("reasoning_details", "thinking_blocks")
_OTHER_KEYS = ("reasoning_items", "executed_tools", "audio", "reasoning_opaque", "extra_content")
_IN_ORDER = (*REASONING_KEYS, *_LIST_KEYS, *_OTHER_KEYS)
EXTRA_KEYS = frozenset(_IN_ORDER)
DELTA_KEYS = EXTRA_KEYS | {"content", "refusal", "tool_calls", "function_call", "tool_call_id"}
# Gemini's endpoint and LiteLLM put a call's thought signature inside the first two. Other gateways put it on the entry.
SIGNATURE_KEYS = ("extra_content", "provider_specific_fields", "thoughtSignature", "thought_signature")
ENTRY_EXTRAS = ("custom", *SIGNATURE_KEYS)
_STREAMED_FIELDS = ("text", "summary", "thinking")
_CONTENT_TYPES = ("text", "thinking", "reference", "image_url", "document_url", "file", "input_audio", "refusal")


class Extras:
    """Keeps each extension under the key that it came in: a key that one server needs back, another rejects."""

    def __init__(self, builder: Builder, say: Callable[[str], None]) -> None:
        self.builder = builder
        self.say = say
        self.reasoning: dict[str, dict[str, Any]] = {}  # The data of each key's parts.
        self._shown_only: dict[str, Any] = {}  # The data of reasoning that goes back in another part.
        self._latest: dict[Any, ProviderPart] = {}
        self._has_read_content = False
        self._executed: set[Any] = set()

    def read(self, delta: Fields) -> list[str]:
        """Returns the keys that had a value."""
        keys = []
        has_thought = False  # The forms repeat one another, so only the first is shown.
        for key in _IN_ORDER:
            if key not in delta or (value := delta[key]) is None:
                continue
            if value:
                keys.append(key)
            if key not in REASONING_KEYS:
                if value:
                    self._read_other(key, value, has_thought)
            elif type(value) is str:
                self._read_reasoning(key, value, is_copy=has_thought)
                has_thought = has_thought or value != ""
        return keys

    def read_content(self, content: Any) -> None:
        """Mistral's content is a list of text and thinking. Cloudflare gives a JSON answer as its value."""
        if not self._has_read_content:
            self._has_read_content = True
            self.builder.note(Quirk.CONTENT_NOT_TEXT)
        parts = entries(content)
        if type(content) in (dict, list) and not (parts and _is_content_part(fields(parts[0]))):
            self.say(dump(content))
            return
        for part in map(fields, parts):
            if part.get("type") == "thinking":
                self._read_thinking(part)
            else:
                self.say(string(part.get("text")))

    def _read_thinking(self, part: Fields) -> None:
        thinking = part.get("thinking")
        thought = thinking if type(thinking) is str else ""
        for piece in entries(thinking):
            thought += string(fields(piece).get("text"))
        self._add_to_entry("content", {"signature": string(part.get("signature"))}, "thinking", thought)
        self.builder.think(thought, self._shown_only)

    def _read_reasoning(self, key: str, text: str, is_copy: bool) -> None:
        """The first of each key is kept for the reply even if it is empty."""
        if is_first := key not in self.reasoning:
            self.reasoning[key] = {"key": key}
        if is_copy and (text or is_first):
            self._add_copy(key, text)
        elif text or is_first:
            self.builder.think(text, self.reasoning[key])

    def _add_copy(self, key: str, text: str) -> None:
        part = self._part(key)
        if text:
            part.buffer.add(text)

    def _read_other(self, key: str, value: Any, has_thought: bool) -> None:
        if key in _LIST_KEYS:
            for entry in entries(value):
                text = self._merge(key, dict(fields(entry)))
                if text and not has_thought:
                    self.builder.think(text, self._shown_only)
        elif key == "reasoning_items":  # LiteLLM's, from a Responses model. Each comes whole.
            for item in entries(value):
                self._part(key).data.setdefault("value", []).append(self.builder.hold(copy_of(item)))
        elif key == "executed_tools":
            self._read_executed(value)
        elif key == "audio":  # It goes back by its id alone.
            if id := string(fields(value).get("id")):
                self._part(key).data["value"] = {"id": id}
            self.say(string(fields(value).get("transcript")))
        else:
            self._part(key).data["value"] = self.builder.hold(copy_of({key: value})[key])

    def _read_executed(self, tools: Any) -> None:
        for tool in map(fields, entries(tools)):
            if label(tool.get("index")) not in self._executed and string(tool.get("type")):
                self._executed.add(label(tool.get("index")))
                self.builder.ran_by_provider(tool["type"])

    def _merge(self, key: str, entry: dict[str, Any]) -> str:
        """Join the streamed parts of a list's entry, and return the new text."""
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
        """`entry` has the fields other than the streamed one."""
        slot = _slot(key, entry)
        part = self._latest.get(slot)
        if part is None or _is_another(entry, text, part.data["entry"]):
            part = self._latest[slot] = self.builder.open(ProviderPart, {"key": key, "entry": {}})
        held = part.data["entry"]
        if entry != held:
            news = {name: value for name, value in entry.items() if name not in held or (value and value != held[name])}
            held.update(self.builder.hold(copy_of(news)) if news else ())
        if field:
            part.data["field"] = field
        if text:
            part.buffer.add(text)

    def _part(self, key: str) -> ProviderPart:
        if key not in self._latest:
            self._latest[key] = self.builder.open(ProviderPart, {"key": key})
        return self._latest[key]


def _slot(key: str, entry: Fields) -> tuple[Any, ...]:
    """Which entry of a list a piece belongs to. One index can hold two types."""
    return (key, label(entry["type"]), label(entry.get("index"))) if "type" in entry else (key,)


def _is_content_part(value: Fields) -> bool:
    return value.get("type") in _CONTENT_TYPES or value.keys() == {"text"}


def _is_another(entry: Fields, text: str, held: Fields) -> bool:
    """What is signed or encrypted is whole."""
    signature = held.get("signature")
    is_signed_apart = signature and (text or (entry.get("signature") or signature) != signature)
    return bool(is_signed_apart or (entry.get("data") and held.get("data")))
