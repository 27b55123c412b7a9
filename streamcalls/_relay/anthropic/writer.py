"""Which of Anthropic's events go on, and in what form. We number the blocks anew, since the calls go last."""

from collections.abc import Sequence
from typing import Any

from ..._core.listener import ANSWER, Prose
from ..._core.progress import Stop
from ..._core.reader import ReaderInput
from ..._core.record import Part, ProviderPart, ReasoningPart, TextPart
from ..._core.shapes import entries, fields, label
from ..._wires.anthropic import AnthropicReader
from ..encoding import Json
from ..outgoing import Conclusion, Outgoing
from ..screening import is_call, screen
from ..writer import Heard, Outlet, Writer, merge, merge_and_charge, new_id, object_in
from .folding import blocks_in

_STOP_WORDS = {Stop.HAS_CALLS: "tool_use", Stop.NORMAL: "end_turn", Stop.CUT: "max_tokens", Stop.REFUSED: "refusal"}
# The SDK's `.stream()` helper adds these events, which only repeat the server's.
_HELPER_EVENTS = ("text", "citation", "thinking", "signature", "compaction", "input_json")
_ENDING_KEYS = ("stop_reason", "stop_sequence", "stop_details")
# For each kind of prose, these are its field, the type of its deltas, and the part that holds it.
_TEXT = ("text", "text_delta", TextPart)
_THINKING = ("thinking", "thinking_delta", ReasoningPart)
_NO_EVENT: Json = {"type": "content_block_delta"}


class AnthropicWriter(Writer):
    def __init__(self, reader: AnthropicReader, outlet: Outlet, reads_markup: bool) -> None:
        """`reads_markup` says that calls may stand in the text, so that the server's text blocks cannot go on."""
        self._reader = reader
        self._input = ReaderInput(reader)
        self._builder = reader.builder
        self._outlet = outlet
        self._reads_markup = reads_markup
        self._heard = Heard()
        self._event = _NO_EVENT  # The reader is reading this event.
        # These give the client's index for each of the server's blocks. A signature may come after its block's stop.
        self._open: dict[Part, int] = {}
        self._closed: dict[Part, int] = {}
        self._own: tuple[str, int] | None = None  # We opened a block of this type and index, for prose that had none.
        self._places: list[float] = []  # For each block that we sent, this is its place among the calls.
        self._message_delta: Json = {"type": "message_delta", "delta": {}, "usage": {}}
        self._message_stop: Json = {"type": "message_stop"}
        self._first_usage: Json = {}
        self._cut_blocks: list[Any] = []  # This is a whole message's `incomplete_content`, without its calls.

    @staticmethod
    def is_whole(event: Json) -> bool:
        return event.get("type") == "message"

    def pass_on(self, event: Json) -> None:
        self._event, kind = event, event.get("type")
        if kind in ("message_start", "message"):
            self._start_message(event)
        elif not self._outlet.sent:
            self._send_message_start({"type": "message_start"}, {})
        self._input.read(event)
        if kind == "content_block_delta":
            self._pass_delta(event)
        elif kind == "content_block_start":
            self._send_heard(self._reader.blocks[label(event.get("index"))].part)
        elif kind == "message_delta":
            self._keep_ending(event)
        elif kind == "message_stop":
            event.pop("message", None)  # The SDK's helper adds this.
            screen(event)
            self._message_stop = event
        elif kind not in ("message_start", "message", "content_block_stop"):
            self.pass_unknown(event)

    def pass_unknown(self, event: Json) -> None:
        # A `message` gets here only if it came first and had no content. To a client it would be a second start.
        if not event or event.get("type") in (*_HELPER_EVENTS, "message") or is_call(event):
            return
        if "index" in event and (block := self._reader.blocks.get(label(event["index"]))):
            if block.part not in self._open:
                return
            event["index"] = self._open[block.part]
        screen(event)
        self._outlet.send_unknown(event)

    def flush(self) -> None:
        self._event = _NO_EVENT
        self._send_heard(None)

    def keep_alive(self) -> None:
        self._outlet.send({"type": "ping"})

    # The builder's steps

    def prose(self, kind: Prose, text: str) -> None:
        self._heard.add(kind, text)

    def part_opened(self, part: Part) -> None:
        is_withheld = self._reads_markup if type(part) is TextPart else not part.data or is_call(part.data)
        if not is_withheld:
            block = _without_prose(part)
            if self._owes_signature(part):
                block["signature"] = ""
            self._open[part] = self._open_block(block, self._unknown_fields("content_block_start"))

    def part_closed(self, part: Part, data: dict[str, Any], is_whole: bool) -> None:
        self._send_heard(part)
        if part in self._open:
            self._closed[part] = self._open.pop(part)
            if self._owes_signature(part):
                self._send_delta(self._closed[part], {"type": "signature_delta", "signature": data["signature"]})
            mark = {} if is_whole else {"incomplete": True}
            self._close_block(self._closed[part], self._unknown_fields("content_block_stop") | mark)

    def turn_ending(self) -> None:
        self._heard.end()

    def _owes_signature(self, part: Part) -> bool:
        """Whether this is signed thinking that had no events. Some clients read a signature only from its delta."""
        is_in_message = self._event.get("type") in ("message", "message_start")
        return is_in_message and type(part) is ReasoningPart and bool(part.data.get("signature"))

    # The message

    def _start_message(self, event: Json) -> None:
        is_whole = self.is_whole(event)
        message = event if is_whole else object_in(event, "message")
        rest = {key: value for key, value in message.items() if key not in ("content", "incomplete_content")}
        self._cut_blocks = [block for block in entries(message.get("incomplete_content")) if not is_call(fields(block))]
        ending = {key: rest[key] for key in _ENDING_KEYS if rest.get(key)}
        if self._outlet.sent:  # The message goes on after a pause, and a client takes only one start.
            self._keep_ending({"delta": ending, "usage": rest.get("usage")})
        else:
            self._keep_ending({"delta": ending})
            self._send_message_start({"type": "message_start"} if is_whole else event, rest | dict.fromkeys(ending))

    def _send_message_start(self, event: Json, message: Json) -> None:
        screen(event, ("message",))
        screen(message, ("usage",))
        self._first_usage = object_in(message, "usage")
        needed = {"id": message.get("id") or new_id("msg_"), "type": "message", "role": "assistant"}
        empty: Json = {"content": [], "stop_reason": None, "usage": self._first_usage}
        self._outlet.send(event | {"message": {"model": "", "stop_sequence": None} | message | needed | empty})

    def _keep_ending(self, event: Json) -> None:
        screen(event, ("usage",))
        for key in ("delta", "usage"):
            merge_and_charge(self._message_delta[key], object_in(event, key), self._builder.budget)
            event.pop(key, None)
        merge_and_charge(self._message_delta, event, self._builder.budget)

    def send_ending(self, conclusions: Sequence[Conclusion]) -> None:
        (conclusion,) = conclusions
        self._close_own_block()
        for index in self._open.values():
            self._close_block(index, {})
        for call in conclusion.calls:
            self._send_call(call)
        delta, usage = self._message_delta["delta"], self._message_delta["usage"]
        if conclusion.finish and self._reader.stops.get(conclusion.finish, Stop.CUT) is conclusion.stop:
            delta |= {"stop_reason": conclusion.finish, "stop_sequence": delta.get("stop_sequence")}
        else:
            delta |= {"stop_reason": _STOP_WORDS.get(conclusion.stop, "pause_turn"), "stop_sequence": None}
        if usage.get("output_tokens") is None:  # The SDK takes this count from here, even if it is missing.
            known = {key: value for key, value in usage.items() if value is not None}
            self._message_delta["usage"] = self._first_usage | known
        self._outlet.send(self._message_delta)
        self._outlet.send(self._message_stop)

    def fold(self, events: list[Json]) -> Json:
        """In a whole message, the calls can keep their places."""
        content, cut = [], []
        for _, folded in sorted(zip(self._places, blocks_in(events), strict=True), key=lambda pair: pair[0]):
            block = folded.whole(self._builder.limits.depth)
            if folded.is_cut:
                cut.append(block | {"type": f"incomplete_{block.get('type')}"})
            else:
                content.append(block)
        if self._cut_blocks:
            cut = [block for block in self._cut_blocks if not (self._reads_markup and "text" in fields(block))]
        message: Json = events[0]["message"]
        ending = {key: value for key, value in self._message_delta.items() if key not in ("type", "delta", "usage")}
        merge(message, ending | self._message_delta["delta"])
        merge(message["usage"], self._message_delta["usage"])
        return message | {"content": content} | ({"incomplete_content": cut} if cut else {})

    # Blocks

    def _pass_delta(self, event: Json) -> None:
        index = event.get("index")
        block = self._reader.blocks.get(index if type(index) is int else label(index))
        if block is None:
            return
        if self._heard.pieces:
            self._send_heard(block.part)
        elif not block.call:
            self._pass_other_delta(block.part, object_in(event, "delta"))

    def _pass_other_delta(self, part: Part, delta: Json) -> None:
        """Pass on a signature, a citation, a sign of progress, or the input of a tool that the provider runs."""
        is_providers = type(part) is ProviderPart
        if delta.get("type") in ("text_delta", "thinking_delta"):
            key = "text" if type(part) is TextPart else "thinking"
            if delta["type"] != f"{key}_delta" or delta.get(key) != "" or part not in self._open:
                return  # Its prose goes on as the builder tells us of it.
        if is_call(delta) and not is_providers:
            return
        index = self._open.get(part, self._closed.get(part))
        if self._reads_markup and type(part) is TextPart:  # A citation goes where the text went.
            index = self._own_block("text")
        if index is not None:
            screen(delta, known=set(delta) if is_providers else ())
            self._send_delta(index, delta)

    def _send_heard(self, host: Part | None) -> None:
        """Prose goes into the server's block `host` if that is of its kind, and else into a block of our own."""
        for kind, text in self._heard.take():
            key, delta_type, fitting = _TEXT if kind is ANSWER else _THINKING
            index = self._open.get(host) if host and type(host) is fitting else None
            delta = self._event.get("delta")
            if type(delta) is dict and len(delta) > 2 and delta.get(key) == text:  # We keep the server's other fields.
                screen(delta)
            else:
                delta = {"type": delta_type, key: text}
            self._send_delta(self._own_block(key) if index is None else index, delta)

    def _send_call(self, call: Outgoing) -> None:
        block = call.data | {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}
        block.pop("toolset_name", None)
        screen(block, ("input",))
        if call.namespace:
            block["toolset_name"] = call.namespace
        index = self._open_block(block, {}, call.place)
        self._send_delta(index, {"type": "input_json_delta", "partial_json": call.text})
        self._close_block(index, {})

    def _own_block(self, kind: str) -> int:
        if self._own is None or self._own[0] != kind:
            blank = {"type": kind, kind: ""} | ({"signature": ""} if kind == "thinking" else {})
            self._own = kind, self._open_block(blank, {})
        return self._own[1]

    def _close_own_block(self) -> None:
        if self._own:
            self._close_block(self._own[1], {})
            self._own = None

    def _open_block(self, block: Json, unknown: Json, place: float | None = None) -> int:
        self._close_own_block()
        index = len(self._places)
        self._places.append(self._builder.calls_begun if place is None else place)
        self._outlet.send({"type": "content_block_start", "index": index, "content_block": block} | unknown)
        return index

    def _send_delta(self, index: int, delta: Json) -> None:
        event = {"type": "content_block_delta", "index": index, "delta": delta}
        has_unknown = len(self._event) > len(event)
        self._outlet.send(self._unknown_fields("content_block_delta") | event if has_unknown else event)

    def _close_block(self, index: int, unknown: Json) -> None:
        self._outlet.send({"type": "content_block_stop", "index": index} | unknown)

    def _unknown_fields(self, kind: str) -> Json:
        """The fields that we do not know in the event that is being read, if that is of this kind."""
        if self._event.get("type") != kind:
            return {}
        unknown = {key: value for key, value in self._event.items() if key not in ("type", "index", "content_block")}
        screen(unknown)
        return unknown


def _without_prose(part: Part) -> Json:
    """A block as it starts. Some clients read its prose only from deltas."""
    if type(part) is ReasoningPart:
        return part.data | {"thinking": "", "signature": part.data.get("signature") or ""}
    block = dict(part.data)
    if type(part) is TextPart:
        block["text"] = ""
    if type(block.get("citations")) is list:  # The reader adds to its own list.
        block["citations"] = list(block["citations"])
    return block
