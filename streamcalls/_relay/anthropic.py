"""A clean Anthropic body. Blocks are numbered anew, since the calls go last."""

from collections.abc import Sequence
from typing import Any

from .._core.json.loading import reload
from .._core.record import Part, ProviderPart, ReasoningPart, TextPart
from .._core.shapes import Fields, entries, fields, label, string
from .._core.states import CALLS, CUT, NORMAL, REFUSED
from .._wires.anthropic.reader import Anthropic, Block
from .listening import TEXT
from .outgoing import Conclusion, Outgoing
from .screening import is_call, screen
from .writer import Event, Writer, new_id, object_in

_STOP_WORDS = {CALLS: "tool_use", NORMAL: "end_turn", CUT: "max_tokens", REFUSED: "refusal"}
_HELPER_EVENTS = ("text", "citation", "thinking", "signature", "compaction", "input_json")  # The SDK's own repeats.
_ENDING_KEYS = ("stop_reason", "stop_sequence", "stop_details")
_NO_EVENT: Event = {"type": "content_block_delta"}


class AnthropicWriter(Writer, Anthropic):
    def attach(self, out: list[bytes], may_be_whole: bool) -> None:
        super().attach(out, may_be_whole)
        self.event = _NO_EVENT  # The one that is being read.
        self.numbers: dict[Part, int] = {}  # The client's index for each of the server's blocks that is open.
        self.closed: dict[Part, int] = {}  # And for the others, whose signature may come late.
        self.own: tuple[str, int] | None = None  # The type and index of an open block for prose that has no other.
        self.places: list[float] = []  # Of each block that was sent, among the calls.
        self.message_delta: Event = {"type": "message_delta", "delta": {}, "usage": {}}
        self.message_stop: Event = {"type": "message_stop"}
        self.first_usage: Event = {}
        self.cut_blocks: list[Any] = []  # A whole message's `incomplete_content`, without its calls.

    @staticmethod
    def is_whole(event: Event) -> bool:
        return event.get("type") == "message"

    def pass_on(self, event: Event) -> None:
        self.event, kind = event, event.get("type")
        if not self.sent and kind not in ("message_start", "message"):
            self._open_message({"type": "message_start"}, {})
        Anthropic.read(self, event)
        if kind == "content_block_delta":
            return
        if kind == "message_delta":
            self._hold_ending(event)
        elif kind == "message_stop":
            event.pop("message", None)  # From the SDK's helper.
            screen(event)
            self.message_stop = event
        elif kind not in ("message_start", "message", "content_block_start", "content_block_stop"):
            self.pass_unknown(event)

    def pass_unknown(self, event: Event) -> None:
        # A `message` is here only if it came first and had no content. To a client it would be a second start.
        if not event or event.get("type") in (*_HELPER_EVENTS, "message") or is_call(event):
            return
        if "index" in event and (block := self.blocks.get(label(event["index"]))):
            if block.part not in self.numbers:
                return
            event["index"] = self.numbers[block.part]
        screen(event)
        self.send_unknown(event)

    def keep_alive(self) -> None:
        self.send({"type": "ping"})

    # What the reader meets

    def _read_message(self, message: Fields) -> None:
        rest = {key: value for key, value in message.items() if key not in ("content", "incomplete_content")}
        self.cut_blocks = [block for block in entries(message.get("incomplete_content")) if not is_call(fields(block))]
        ending = {key: rest[key] for key in _ENDING_KEYS if rest.get(key)}
        if self.sent:  # It goes on after a pause. A client takes only one start.
            self._hold_ending({"delta": ending, "usage": rest.get("usage")})
        else:
            self._hold_ending({"delta": ending})
            start = {"type": "message_start"} if message is self.event else self.event
            self._open_message(start, rest | dict.fromkeys(ending))
        super()._read_message(message)

    def _start(self, content_block: Any, index: Any = None) -> Block:
        block = super()._start(content_block, index)
        part = block.part
        is_withheld = self.is_searched if type(part) is TextPart else not part.data or is_call(part.data)
        if not (block.draft or is_withheld):
            self.numbers[part] = self._open_block(_without_prose(part), self._rest_of("content_block_start"))
        self._send_heard(part)
        return block

    def _read_delta(self, index: Any, delta: Fields) -> None:
        Anthropic._read_delta(self, index, delta)
        block, kind = self.blocks.get(index), delta.get("type")
        if block is None:
            return
        part = block.part
        if self.builder.heard:
            self._send_heard(part)
        elif block.draft or kind in ("text_delta", "thinking_delta"):
            pass
        elif type(part) is ProviderPart or not is_call(delta):
            number = self.numbers.get(part, self.closed.get(part))
            if self.is_searched and type(part) is TextPart:  # A citation goes where the text went.
                number = self._own_block("text")
            if number is not None:
                screen(passing := dict(delta), delta if type(part) is ProviderPart else ())
                self._send_delta(number, passing)

    def _stop_block(self, block: Block, is_incomplete: bool = False) -> None:
        super()._stop_block(block, is_incomplete)
        if (number := self.numbers.pop(block.part, None)) is not None:
            self.closed[block.part] = number
            mark = {"incomplete": True} if is_incomplete else {}
            self._close_block(number, self._rest_of("content_block_stop") | mark)

    # Sending

    def flush(self) -> None:
        self.event = _NO_EVENT
        self._send_heard(None)

    def _open_message(self, event: Event, message: Event) -> None:
        screen(event, ("message",))
        screen(message, ("usage",))
        self.first_usage = object_in(message, "usage")
        needed = {"id": message.get("id") or new_id("msg_"), "type": "message", "role": "assistant"}
        message = {"model": "", "stop_sequence": None} | message | needed
        self.send(event | {"message": message | {"content": [], "stop_reason": None, "usage": self.first_usage}})

    def _hold_ending(self, event: Event) -> None:
        screen(event, ("usage",))
        held = self.message_delta
        for key in ("delta", "usage"):
            self.hold(held[key], object_in(event, key))
            event.pop(key, None)
        self.hold(held, event)

    def _rest_of(self, kind: str) -> Event:
        """The unknown fields of the event that is being read, if it is of this kind."""
        if self.event.get("type") != kind:
            return {}
        rest = {key: value for key, value in self.event.items() if key not in ("type", "index", "content_block")}
        screen(rest)
        return rest

    def _send_heard(self, host: Part | None) -> None:
        for prose, text in self.builder.take_heard():
            key, fits = ("text", TextPart) if prose is TEXT else ("thinking", ReasoningPart)
            number = self.numbers.get(host) if host and type(host) is fits else None
            delta = {"type": f"{key}_delta", key: text}
            if len(given := object_in(self.event, "delta")) > 2 and given.get(key) == text:
                screen(delta := given)
            self._send_delta(self._own_block(key) if number is None else number, delta)

    def _send_delta(self, number: int, delta: Event) -> None:
        event = {"type": "content_block_delta", "index": number, "delta": delta}
        self.send(self._rest_of("content_block_delta") | event if len(self.event) > 3 else event)

    def _own_block(self, kind: str) -> int:
        if self.own is None or self.own[0] != kind:
            blank = {"type": kind, kind: ""} | ({"signature": ""} if kind == "thinking" else {})
            number = self._open_block(blank, {})
            self.own = kind, number
        return self.own[1]

    def _open_block(self, block: Event, rest: Event, place: float | None = None) -> int:
        self._close_own_block()
        number = len(self.places)
        self.places.append(self.builder.calls_begun if place is None else place)
        self.send({"type": "content_block_start", "index": number, "content_block": block} | rest)
        return number

    def _close_own_block(self) -> None:
        if self.own:
            self._close_block(self.own[1], {})
            self.own = None

    def _close_block(self, number: int, rest: Event) -> None:
        self.send({"type": "content_block_stop", "index": number} | rest)

    def send_ending(self, conclusions: Sequence[Conclusion]) -> None:
        (conclusion,) = conclusions
        self._close_own_block()
        for number in self.numbers.values():
            self._close_block(number, {})
        for call in conclusion.calls:
            self._send_call(call)
        is_right = self.stops.get(conclusion.finish or "") is conclusion.stop
        delta, usage = self.message_delta["delta"], self.message_delta["usage"]
        delta["stop_reason"] = conclusion.finish if is_right else _STOP_WORDS.get(conclusion.stop, "pause_turn")
        delta["stop_sequence"] = delta.get("stop_sequence") if is_right else None
        if usage.get("output_tokens") is None:  # The SDK takes this count from here, even if it is missing.
            self.message_delta["usage"] = self.first_usage | {key: n for key, n in usage.items() if n is not None}
        self.send(self.message_delta)
        self.send(self.message_stop)

    def _send_call(self, call: Outgoing) -> None:
        block = call.data | {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}
        block.pop("toolset_name", None)
        screen(block, ("input",))
        number = self._open_block(block | ({"toolset_name": call.namespace} if call.namespace else {}), {}, call.place)
        self._send_delta(number, {"type": "input_json_delta", "partial_json": call.text})
        self._close_block(number, {})

    def fold(self, events: list[Event]) -> Event:
        """Here the calls can keep their places."""
        blocks: dict[int, Event] = {}
        for event in events:
            delta = event.get("delta", {})
            if "content_block" in event:
                blocks[event["index"]] = event["content_block"]
            elif "partial_json" in delta:
                blocks[event["index"]]["input"] = reload(delta["partial_json"])
            elif (key := string(delta.get("type")).removesuffix("_delta")) in ("text", "thinking"):
                blocks[event["index"]][key] += delta[key]
            elif event.get("incomplete"):
                del blocks[event["index"]]
        content = [blocks[number] for number in sorted(blocks, key=self.places.__getitem__)]
        cut = [block for block in self.cut_blocks if not (self.is_searched and "text" in fields(block))]
        message: Event = events[0]["message"] | self.message_delta["delta"] | {"content": content}
        return message | {"incomplete_content": cut} if cut else message


def _without_prose(part: Part) -> Event:
    """A block as it starts. Some clients read its prose only from deltas."""
    if type(part) is ReasoningPart:
        return part.data | {"thinking": "", "signature": part.data.get("signature") or ""}
    return part.data | ({"text": ""} if type(part) is TextPart else {})
