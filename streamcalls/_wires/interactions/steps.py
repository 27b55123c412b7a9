"""One step of an interaction, as it is streamed or whole.

A thought or a model's output becomes a part for the step itself, and then one for each block of its content.
"""

from collections.abc import Callable
from typing import Any

from ..._core.arguments import as_text
from ..._core.builder import Builder
from ..._core.draft import Draft
from ..._core.json.loading import load
from ..._core.record import Part, ProviderPart, ReasoningPart, StreamedPart, TextPart
from ..._core.shapes import Fields, copy_of, entries, string

CONTENT_KEYS = {"thought": "summary", "model_output": "content"}


class CallStep:
    """A function call. The object in its start counts only if no text follows, so it waits for the step's end."""

    def __init__(self, builder: Builder, draft: Draft, arguments: Any) -> None:
        self.builder = builder
        self.draft = draft
        self.given = builder.hold(as_text(arguments))

    def finish(self) -> None:
        self.builder.fall_back_on(self.draft, self.given)
        self.given = ""
        self.builder.end(self.draft)


class ContentStep:
    """A thought or a model's output. A thought goes back only once it is whole."""

    def __init__(self, builder: Builder, data: dict[str, Any], add_text: Callable[[str], None]) -> None:
        self.builder = builder
        self.type = data["type"]
        self.add_text = add_text
        self.text_kind = ReasoningPart if self.type == "thought" else TextPart
        self.is_replayed = self.type != "thought"
        blocks = data.pop(CONTENT_KEYS[self.type], None)
        self.parts: list[Part] = [builder.open(ProviderPart, data, self.is_replayed)]
        for block in entries(blocks):
            self.add_block(copy_of(block))

    def add_streamed_text(self, text: str) -> None:
        if type(self.parts[-1]) is not self.text_kind:
            self._open(self.text_kind, {})
        self.add_text(text)

    def add_block(self, block: dict[str, Any]) -> None:
        if block.get("type") == "text":
            text = string(block.pop("text", None))
            self._open(self.text_kind, block)
            self.add_text(text)
        elif block:
            self._open(ProviderPart, {"block": block})

    def read_delta(self, delta: dict[str, Any]) -> None:
        """Any delta but plain text."""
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
        self.parts[0].data["signature"] = self.builder.hold(string(signature))
        self.finish()

    def finish(self) -> None:
        if not self.is_replayed:
            self.is_replayed = True
            for part in self.parts:
                self.builder.replay(part)

    def _annotate(self, annotations: Any) -> None:
        if len(self.parts) > 1:
            block = self.parts[-1].data.get("block", self.parts[-1].data)
            if type(block) is dict:
                if type(block.get("annotations")) is not list:
                    block["annotations"] = []
                block["annotations"] += self.builder.hold(annotations)

    def _open(self, kind: type[StreamedPart], data: dict[str, Any]) -> None:
        self.parts.append(self.builder.open(kind, data, self.is_replayed))


class ProviderStep:
    """A tool that the provider runs, its result, or a step that we do not know. It goes back once it is whole."""

    is_over = False

    def __init__(self, builder: Builder, data: dict[str, Any], goes_back: bool) -> None:
        self.builder = builder
        self.goes_back = goes_back
        self.part = builder.open(ProviderPart, data, is_replayed=False)

    def read_delta(self, delta: Fields) -> None:
        """The step starts nearly empty, and a delta of its own type brings the other fields."""
        data = self.part.data
        if delta.get("type") == "arguments_delta":
            self.part.buffer.add(string(delta.get("arguments")))
        elif delta.get("type") == data.get("type"):
            data.update(self.builder.hold({key: value for key, value in delta.items() if value or not data.get(key)}))

    def finish(self, is_whole: bool = True) -> None:
        if self.is_over:
            return
        self.is_over, data = True, self.part.data
        if (kind := string(data.get("type"))).endswith("_call"):
            self.builder.ran_by_provider(string(data.get("name")) or kind.removesuffix("_call"))
        try:
            if text := self.part.text:
                data["arguments"] = load(text, self.builder.limits.depth)
        except ValueError:
            return
        if kind and is_whole and self.goes_back:
            self.builder.replay(self.part)


Step = CallStep | ContentStep | ProviderStep
