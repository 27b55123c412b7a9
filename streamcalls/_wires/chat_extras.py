"""What servers add to a Chat Completions delta: reasoning in its many forms, and tools that they ran."""

from typing import Any

from .._assembler import Assembler
from .._shapes import Fields, copy_of, entries, fields, label, string
from .._transcript import Block

REASONING_KEYS = ("reasoning_content", "reasoning", "reasoning_text")
_OPAQUE_KEYS = ("reasoning_opaque", "extra_content")
EXTRA_KEYS = frozenset({*REASONING_KEYS, *_OPAQUE_KEYS, "reasoning_details", "thinking_blocks", "executed_tools"})
# Where Gemini's endpoint and LiteLLM put a call's thought signature.
SIGNATURE_KEYS = ("extra_content", "provider_specific_fields")
_STREAMED_FIELDS = ("text", "summary", "thinking")


class Extras:
    """Keeps each extension under the key that it came in: a key that one server needs back, another rejects."""

    def __init__(self, turn: Assembler, blocks: list[Block]) -> None:
        self.turn = turn
        self.blocks = blocks
        self.latest: dict[Any, Block] = {}
        self.executed: set[Any] = set()

    def read(self, delta: Fields) -> None:
        has_thought = False  # The forms repeat one another, so only the first is shown.
        for key in REASONING_KEYS:
            if type(text := delta.get(key)) is str:
                self.add_reasoning(key, text, show=not has_thought)
                has_thought = has_thought or bool(text)
        for key in ("reasoning_details", "thinking_blocks"):
            for entry in entries(delta.get(key)):
                text = self._merge(key, copy_of(entry))
                if text and not has_thought:
                    self.turn.think(text)
        for key in _OPAQUE_KEYS:
            if delta.get(key):
                self._block(key, key).data["value"] = copy_of({key: delta[key]})[key]
        for tool in map(fields, entries(delta.get("executed_tools"))):
            if label(tool.get("index")) not in self.executed and string(tool.get("type")):
                self.executed.add(label(tool.get("index")))
                self.turn.provider_calls.append(tool["type"])

    def add_reasoning(self, key: str, text: str, show: bool = True) -> None:
        self._block(key, key).pieces.append(text)
        if show:
            self.turn.think(text)

    def read_content(self, content: Any) -> None:
        """Mistral's content is a list of text and thinking."""
        for part in map(fields, entries(content)):
            if part.get("type") == "thinking":
                thought = string(part.get("thinking")) or "".join(
                    string(fields(piece).get("text")) for piece in entries(part.get("thinking"))
                )
                self._merge(
                    "content", {"type": "thinking", "thinking": thought, "signature": string(part.get("signature"))}
                )
                self.turn.think(thought)
            elif text := string(part.get("text")):
                self.turn.say(text)

    def _merge(self, key: str, entry: dict[str, Any]) -> str:
        """Join the streamed parts of a list's entry. One index can hold two types."""
        slot = (key, label(entry.get("type")), label(entry.get("index")))
        field = next((name for name in _STREAMED_FIELDS if type(entry.get(name)) is str), None)
        text: str = entry.pop(field) if field else ""
        held = self.latest[slot].data["entry"] if slot in self.latest else {}
        if text and held.get("signature") or entry.get("data") and held.get("data"):
            del self.latest[slot]  # What is signed or encrypted is whole.
        block = self._block(slot, key)
        held = block.data.setdefault("entry", {})
        held.update({name: value for name, value in entry.items() if value or name not in held})
        if field:
            block.data["field"] = field
            block.pieces.append(text)
        return text

    def _block(self, slot: Any, key: str) -> Block:
        if slot not in self.latest:
            self.latest[slot] = Block("other", {"key": key})
            self.blocks.append(self.latest[slot])
        return self.latest[slot]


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
