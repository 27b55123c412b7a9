"""The assistant's turn as it has to go back, and the answers that follow it."""

import copy
import json
import re
from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from ._events import Call, has_arguments
from ._json.loading import dump, reload
from ._strings import join_prose


class Block(Struct):
    """One piece of the assistant's turn: the provider's own fields, and what was streamed into them."""

    role: Literal["text", "call", "other", "dropped"]
    data: dict[str, Any]
    pieces: list[str] = []
    calls: list[Call] = []

    @property
    def text(self) -> str:
        return join_prose(self.pieces)


class Answer(Struct):
    """A call as it is replayed, with its result."""

    call: Call
    made_id: bool
    is_error: bool
    value: Any  # The result as a JSON value.

    @property
    def content(self) -> str:
        return self.value if isinstance(self.value, str) else dump(self.value)

    @property
    def name(self) -> str:
        """Servers refuse a whole request over one call's name that no tool could have."""
        call = self.call
        return call.name if call.ok else re.sub(r"[^A-Za-z0-9_-]", "_", call.name[:64]) or "unnamed"

    @property
    def arguments(self) -> Any:
        """Servers also refuse broken JSON, so `{}` stands in for it."""
        call = self.call
        return reload(call.raw) if has_arguments(call) else {}

    @property
    def arguments_text(self) -> str:
        """The model's own text where that is strict JSON, which keeps the provider's prompt cache warm."""
        arguments = self.arguments
        try:
            json.loads(self.call.raw)
        except (ValueError, RecursionError):
            return dump(arguments)
        return self.call.raw if arguments else "{}"

    @property
    def as_function_call(self) -> dict[str, Any]:
        return {
            "id": self.call.id,
            "type": "function",
            "function": {"name": self.name, "arguments": self.arguments_text},
        }


class Transcript(Struct):
    """What a wire writes its follow-up from."""

    blocks: list[Block]
    answers: list[Answer]
    text: str
    rewritten: bool  # Calls were taken out of the text, so `text` replaces that of the blocks.

    def __iter__(self) -> Iterator[tuple[Block, Answer | None]]:
        """Copies of the blocks in order, a call's once for each call it became, then the calls that have no block."""
        waiting = {answer.call.index: answer for answer in self.answers}
        text = self.text
        for block in self.blocks:
            answers = [waiting.pop(call.index) for call in block.calls]
            if block.role == "call":
                for position, answer in enumerate(answers):
                    # Ids and signatures belong to the call that the provider knows of.
                    data = {key: block.data[key] for key in block.data if not position or key == "type"}
                    yield Block("call", copy.deepcopy(data)), answer
            elif block.role == "text" and self.rewritten:
                yield Block("text", copy.deepcopy(block.data), [text]), None
                text = ""
            elif block.role != "dropped":
                yield Block(block.role, copy.deepcopy(block.data), block.pieces), None
        if text and not any(block.role == "text" for block in self.blocks):
            yield Block("text", {}, [text]), None
        for answer in waiting.values():
            yield Block("call", {}), answer
