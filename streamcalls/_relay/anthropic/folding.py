"""The whole blocks that a stream's events add up to."""

import msgspec

from ..._core.json.loading import load
from ..._core.shapes import entries, string
from ..._core.strings import join_prose
from ..encoding import Json


class FoldedBlock:
    def __init__(self, start: Json) -> None:
        self._block = dict(start)
        self._texts: dict[str, list[str]] = {}  # This has the pieces of each field that is streamed.
        self._citations: list[Json] = []
        self.is_cut = False

    def add(self, delta: Json) -> None:
        kind = delta.get("type")
        if kind == "citations_delta":
            self._citations.append(delta.get("citation", {}))
            return
        for key, value in delta.items():
            if kind in ("signature_delta", "compaction_delta"):  # These state a field, and do not add to it.
                if key != "type" and (value or not self._block.get(key)):
                    self._block[key] = value
            elif type(value) is str and (key == "partial_json" or kind == f"{key}_delta"):
                self._texts.setdefault(key, [string(self._block.get(key))]).append(value)

    def whole(self, depth: int) -> Json:
        """The input of a provider's tool may turn out to be cut, so look at `is_cut` afterwards."""
        block = self._block | {key: join_prose("".join(pieces)) for key, pieces in self._texts.items()}
        if self._citations:
            block["citations"] = [*entries(block.get("citations")), *self._citations]
        text = block.pop("partial_json", "")
        try:
            if text:  # A call's text is strict JSON by now, and goes in as it is so that numbers keep their digits.
                block["input"] = msgspec.Raw(text) if block.get("type") == "tool_use" else load(text, depth)
        except ValueError:
            block["partial_json"], self.is_cut = text, True
        return block


def blocks_in(events: list[Json]) -> list[FoldedBlock]:
    """The events are our own, so a block's index is its place in the list."""
    blocks: list[FoldedBlock] = []
    for event in events:
        if event["type"] == "content_block_start":
            blocks.append(FoldedBlock(event["content_block"]))
        elif event["type"] == "content_block_delta":
            blocks[event["index"]].add(event["delta"])
        elif event["type"] == "content_block_stop":
            blocks[event["index"]].is_cut = bool(event.get("incomplete"))
    return blocks
