"""One step of an interaction, as it is streamed or whole.

A thought or a model's output becomes a part for the step itself, and then one for each block of its content.
"""

from typing import Any

from ..._core.builder import Builder
from ..._core.pending import PendingCall
from ..._core.reader import AnswerSink
from ..._core.record import Part, ProviderPart, ReasoningPart, StreamedPart, TextPart
from ..._core.shapes import Fields, copy_of, entries, string
from ..blocks import store_streamed_input

CONTENT_KEYS = {"thought": "summary", "model_output": "content"}


class CallStep:
    def __init__(self, builder: Builder, call: PendingCall) -> None:
        self._builder = builder
        self.call = call

    def finish(self) -> None:
        self._builder.end(self.call)


class ContentStep:
    """A thought or a model's output. A thought goes back only once it is whole."""

    def __init__(self, builder: Builder, answer: AnswerSink, data: dict[str, Any]) -> None:
        self._builder = builder
        self._answer = answer
        self.type = data["type"]
        self._text_kind = ReasoningPart if self.type == "thought" else TextPart
        self._is_replayed = self.type != "thought"
        blocks = data.pop(CONTENT_KEYS[self.type], None)
        self._parts: list[Part] = [builder.open_part(ProviderPart, data, self._is_replayed)]
        for block in entries(blocks):
            self.add_block(copy_of(block))

    @property
    def is_signed(self) -> bool:
        return bool(self._parts[0].data.get("signature"))

    @property
    def has_content(self) -> bool:
        return len(self._parts) > 1

    def add_streamed_text(self, text: str) -> None:
        if type(self._parts[-1]) is not self._text_kind:
            self._open(self._text_kind, {})
        if self._text_kind is TextPart:
            self._answer.say(text)
        else:
            self._builder.think(text)

    def add_block(self, block: dict[str, Any]) -> None:
        if block.get("type") == "text":
            text = string(block.pop("text", None))
            self._open(self._text_kind, block)
            self.add_streamed_text(text)
        elif block:
            self._open(ProviderPart, {"block": block})

    def read_delta(self, delta: dict[str, Any]) -> None:
        """Read any delta but plain text."""
        kind = string(delta.get("type"))
        if kind == "thought_signature":
            self.sign(delta.get("signature"))
        elif kind.endswith("annotation_delta"):
            self._annotate(entries(delta.get("annotations")))
        elif kind == "thought_summary":
            self.add_block(copy_of(delta.get("content")))
        elif kind in ("image", "audio", "video", "document"):
            self.add_block(delta)

    def sign(self, signature: Any) -> None:
        self._parts[0].data["signature"] = self._builder.budget.charge(string(signature))
        self.finish()

    def finish(self) -> None:
        if not self._is_replayed:
            self._is_replayed = True
            for part in self._parts:
                self._builder.parts.replay(part)

    def _annotate(self, annotations: Any) -> None:
        if self.has_content:
            block = self._parts[-1].data.get("block", self._parts[-1].data)
            if type(block) is dict:
                if type(block.get("annotations")) is not list:
                    block["annotations"] = []
                block["annotations"] += self._builder.budget.charge(annotations)

    def _open(self, kind: type[StreamedPart], data: dict[str, Any]) -> None:
        self._parts.append(self._builder.open_part(kind, data, self._is_replayed))


class ProviderStep:
    """A tool that the provider runs, its result, or a step that we do not know. It goes back once it is whole."""

    def __init__(self, builder: Builder, data: dict[str, Any], goes_back: bool) -> None:
        self._builder = builder
        self._goes_back = goes_back
        self._is_over = False
        self._part = builder.open_part(ProviderPart, data, is_replayed=False)

    def read_delta(self, delta: Fields) -> None:
        """The step starts nearly empty, and a delta of its own type brings the other fields."""
        data = self._part.data
        if delta.get("type") == "arguments_delta":
            self._part.buffer.add(string(delta.get("arguments")))
        elif delta.get("type") == data.get("type"):
            news = {key: value for key, value in delta.items() if value or not data.get(key)}
            data.update(self._builder.budget.charge(news))

    def finish(self, is_whole: bool = True) -> None:
        if self._is_over:
            return
        self._is_over = True
        data = self._part.data
        kind = string(data.get("type"))
        if kind.endswith("_call"):
            self._builder.ran_by_provider(string(data.get("name")) or kind.removesuffix("_call"))
        has_whole_input = store_streamed_input(self._part, data, "arguments", self._builder.limits)
        if kind and has_whole_input and is_whole and self._goes_back:
            self._builder.parts.replay(self._part)


Step = CallStep | ContentStep | ProviderStep
