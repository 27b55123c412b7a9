"""What servers add to a Chat Completions delta: reasoning in its many forms, and tools that they ran."""

from typing import Any

from ..._core.builder import Builder
from ..._shapes import Fields, copy_of, entries, fields, label, string
from ..._transcript import Block

REASONING_KEYS = ("reasoning_content", "reasoning", "reasoning_text")
_LIST_KEYS = ("reasoning_details", "thinking_blocks")
_IN_ORDER = (*REASONING_KEYS, *_LIST_KEYS, "reasoning_items", "executed_tools", "reasoning_opaque", "extra_content")
EXTRA_KEYS = frozenset(_IN_ORDER)
DELTA_KEYS = EXTRA_KEYS | {"content", "refusal", "tool_calls", "function_call"}
# Where Gemini's endpoint and LiteLLM put a call's thought signature.
SIGNATURE_KEYS = ("extra_content", "provider_specific_fields")
ENTRY_EXTRAS = ("custom", *SIGNATURE_KEYS)
_STREAMED_FIELDS = ("text", "summary", "thinking")


class Extras:
    """Keeps each extension under the key that it came in: a key that one server needs back, another rejects."""

    unseen = frozenset(REASONING_KEYS)  # The first of each is kept for the reply even if it is empty.

    def __init__(self, turn: Builder, blocks: list[Block]) -> None:
        self.turn = turn
        self.blocks = blocks
        self.latest: dict[Any, Block] = {}
        self.executed: set[Any] = set()

    def read(self, delta: Fields) -> list[str]:
        """Returns the keys that had a value."""
        keys = []
        has_thought = False  # The forms repeat one another, so only the first is shown.
        for key in _IN_ORDER:
            if key not in delta or (value := delta[key]) is None:
                continue
            if value:
                keys.append(key)
            if key in REASONING_KEYS:
                if type(value) is str:
                    self.add_reasoning(key, value, not has_thought)
                    has_thought = has_thought or value != ""
            elif key in _LIST_KEYS:
                for entry in entries(value):
                    text = self._merge(key, dict(fields(entry)))
                    if text and not has_thought:
                        self.turn.think(text)
            elif key == "reasoning_items":  # LiteLLM's, from a Responses model. Each comes whole.
                for item in entries(value):
                    self._block(key, key).data.setdefault("value", []).append(copy_of(item))
            elif key == "executed_tools":
                self._read_executed(value)
            elif value:
                self._block(key, key).data["value"] = copy_of({key: value})[key]
        return keys

    def add_reasoning(self, key: str, text: str, show: bool = True) -> None:
        if key in self.unseen:
            self.unseen -= {key}
            self._block(key, key)
        self.latest[key].pieces.append(text)
        if show:
            self.turn.think(text)

    def read_content(self, content: Any) -> None:
        """Mistral's content is a list of text and thinking."""
        for part in entries(content):
            part = fields(part)
            if part.get("type") == "thinking":
                thinking = part.get("thinking")
                thought = thinking if type(thinking) is str else ""
                for piece in entries(thinking):
                    thought += string(fields(piece).get("text"))
                self._merge("content", {"thinking": thought, "signature": string(part.get("signature"))})
                self.turn.think(thought)
            elif text := string(part.get("text")):
                self.turn.say(text)

    def _read_executed(self, tools: Any) -> None:
        for tool in map(fields, entries(tools)):
            if label(tool.get("index")) not in self.executed and string(tool.get("type")):
                self.executed.add(label(tool.get("index")))
                self.turn.provider_calls.append(tool["type"])

    def _merge(self, key: str, entry: dict[str, Any]) -> str:
        """Join the streamed parts of a list's entry, and return the new text. One index can hold two types."""
        text, streamed = "", None
        for field in _STREAMED_FIELDS:
            if type(entry.get(field)) is str:
                text, streamed = entry.pop(field), field
                break
        slot = (key, label(entry["type"]), label(entry.get("index"))) if "type" in entry else (key,)
        block = self.latest.get(slot)
        if block is None or _is_another(entry, text, block.data["entry"]):
            self.latest.pop(slot, None)
            block = self._block(slot, key)
            block.data["entry"] = {}
        held = block.data["entry"]
        if entry != held:
            held.update({name: value for name, value in entry.items() if value or name not in held})
        if streamed:
            block.data["field"] = streamed
            block.pieces.append(text)
        return text

    def _block(self, slot: Any, key: str) -> Block:
        if slot not in self.latest:
            self.latest[slot] = Block("other", {"key": key})
            self.blocks.append(self.latest[slot])
        return self.latest[slot]


def _is_another(entry: Fields, text: str, held: Fields) -> bool:
    """What is signed or encrypted is whole."""
    signature = held.get("signature")
    is_signed_apart = signature and (text or (entry.get("signature") or signature) != signature)
    return bool(is_signed_apart or entry.get("data") and held.get("data"))


def restore(block: Block, message: dict[str, Any]) -> None:
    """Put an extension back into the assistant's message."""
    key, entry = block.data["key"], block.data.get("entry")
    if entry is None:
        message[key] = block.data.get("value", block.text)
    elif key == "content":
        signed = {"signature": entry["signature"]} if entry["signature"] else {}
        thinking = {"type": "thinking", "thinking": [{"type": "text", "text": block.text}], **signed}
        parts = message["content"]
        if type(parts) is not list:
            parts = message["content"] = [{"type": "text", "text": parts}] if parts else []
        parts.insert(sum(part["type"] == "thinking" for part in parts), thinking)
    else:
        streamed = {block.data["field"]: block.text} if "field" in block.data else {}
        message.setdefault(key, []).append(entry | streamed)
