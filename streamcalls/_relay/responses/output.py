"""A response's output as the client of a relay has it: items with steady ids, numbered in the order of sending."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from ..._core.buffer import TextBuffer
from ..._core.builder import Builder
from ..._core.json.loading import reload
from ..._core.shapes import entries, fields, string
from ..._core.strings import join_prose
from ..._wires.responses.reader import PROSE_DELTAS
from ..outgoing import Outgoing
from ..screening import screen
from ..writer import Event, new_id

ADDED, DONE = "response.output_item.added", "response.output_item.done"
DELTA_OF = {part: kind for kind, part in PROSE_DELTAS.items()}
ITEM_OF = {"output_text": "message", "refusal": "message", "summary_text": "reasoning", "reasoning_text": "reasoning"}
_ID_PREFIXES = {"message": "msg_", "reasoning": "rs_", "function_call": "fc_", "custom_tool_call": "ctc_"}


class Sent(Struct, eq=False):
    """An item that the client has been told of."""

    index: int
    data: Event
    place: float  # Among the calls.
    is_done: bool = False
    parts: list[str] = []  # The types of a message's content parts.
    spoken: dict[str, TextBuffer] = {}  # Its prose, by the type of the part.
    annotations: list[Any] = []

    @property
    def address(self) -> Event:
        return {"item_id": self.data.get("id"), "output_index": self.index}

    def text(self, part: str) -> str:
        return join_prose(self.spoken[part].joined()) if part in self.spoken else ""


class Output:
    """Where a method takes `rest`, that is the unknown fields of the server's own event."""

    def __init__(self, builder: Builder, send: Callable[[Event], None]) -> None:
        self.builder = builder
        self.send = send
        self.items: list[Sent] = []
        self.own: Sent | None = None  # An open item of our own, for prose that has no other.
        self._ids: set[str] = set()

    def announce(self, data: Event, rest: Event, place: float | None = None) -> Sent:
        self.close_own()
        kind, id = data["type"], string(data.get("id"))
        if id in self._ids or (not id and kind in _ID_PREFIXES):
            data = data | {"id": (id := new_id(_ID_PREFIXES.get(kind, "item_")))}
        if id:
            self._ids.add(id)
        if kind == "message":  # Its prose follows in deltas.
            data = {"role": "assistant"} | data | {"content": [], "status": "in_progress"}
            screen(data)
        elif kind == "reasoning":
            data = data | {"summary": []} | ({"content": []} if data.get("content") else {})
        sent = Sent(len(self.items), data, self.builder.calls_begun if place is None else place)
        self.items.append(sent)
        self.send(rest | {"type": ADDED, "output_index": sent.index, "item": dict(data)})
        return sent

    def close(self, sent: Sent, data: Event, rest: Event) -> None:
        """The item keeps its first id, and holds just the prose that was sent."""
        data = data | {key: sent.data[key] for key in ("id", "call_id") if key in sent.data}
        if data["type"] == "message":
            data = {"role": "assistant", "status": "completed"} | data | {"content": [*entries(data.get("content"))]}
            screen(data)
        if data["type"] in ITEM_OF.values():
            _agree(data, sent)
        sent.data, sent.is_done = data, True
        self.send(rest | {"type": DONE, "output_index": sent.index, "item": dict(data)})

    def add_prose(self, sent: Sent, part: str, text: str, event: Event | None) -> None:
        """In the server's own event, if that is given."""
        if part not in sent.spoken:
            sent.spoken[part] = self.builder.buffer()
        sent.spoken[part].add(text)
        if event is None:
            event = {"type": DELTA_OF[part]}
        else:
            screen(event, ("logprobs",))
        if part == "summary_text":
            event.setdefault("summary_index", 0)
        elif part == "reasoning_text":
            event.setdefault("content_index", 0)
        else:
            event["content_index"] = self.content_index(sent, part)
            if part == "output_text":
                event.setdefault("logprobs", [])
        event["item_id"], event["output_index"], event["delta"] = sent.data["id"], sent.index, text
        self.send(event)

    def content_index(self, sent: Sent, part: str) -> int:
        """Of a message's latest part, which has to be of this type. The SDK needs it announced."""
        if not sent.parts or sent.parts[-1] != part:
            added = {"content_index": len(sent.parts), "part": content_part(part, "", [])}
            sent.parts.append(part)
            self.send({"type": "response.content_part.added"} | sent.address | added)
        return len(sent.parts) - 1

    def own_item(self, data: Event) -> Sent:
        """The open item of our own if it has this one's type, or else this one."""
        if self.own is None or self.own.data["type"] != data["type"]:
            sent = self.announce(data, {})
            self.own = sent
        return self.own

    def close_own(self, status: str = "completed") -> None:
        sent, self.own = self.own, None
        if sent is None:
            return
        if sent.parts:
            part, where = sent.parts[-1], sent.address | {"content_index": len(sent.parts) - 1}
            whole = content_part(part, sent.text(part), sent.annotations)
            logprobs: Event = {"logprobs": []} if part == "output_text" else {}
            self.send({"type": f"response.{part}.done", _text_key(part): sent.text(part)} | where | logprobs)
            self.send({"type": "response.content_part.done", "part": whole} | where)
        self.close(sent, sent.data | {"status": status}, {})

    def close_all(self, status: str) -> None:
        """The SDK refuses to end with an item open. Such an item's encrypted content may be partial."""
        self.close_own(status)
        for sent in self.items:
            if not sent.is_done:
                data = {key: value for key, value in sent.data.items() if key != "encrypted_content"}
                self.close(sent, data | {"status": status if data["type"] == "message" else "incomplete"}, {})

    def add_call(self, call: Outgoing) -> None:
        if call.kind == "builtin":
            item = reload(call.text)
            item |= {"call_id": call.id} if "call_id" in item or not item.get("id") else {}
            self.close(self.announce(item, {}, call.place), item, {})
            return
        kind, key = ("custom_tool_call", "input") if call.kind == "custom" else ("function_call", "arguments")
        # The id and other fields of an item of another type would be refused when the client sends them back.
        own = call.data if call.data.get("type") == kind else {"caller": call.data.get("caller")}
        own = own | {"type": kind, "call_id": call.id, "name": call.name, "namespace": call.namespace}
        item = {name: value for name, value in own.items() if value is not None}
        screen(item)
        sent = self.announce(item | {key: "", "status": "in_progress"}, {}, call.place)
        self.send({"type": f"response.{kind}_{key}.delta", "delta": call.text} | sent.address)
        self.send({"type": f"response.{kind}_{key}.done", "name": call.name, key: call.text} | sent.address)
        self.close(sent, item | {key: call.text, "status": "completed"}, {})


def _agree(item: Event, sent: Sent) -> None:
    """Where an item's parts do not hold what was sent in deltas, put that in their place."""
    given = {key: [*map(fields, entries(item.get(key)))] for key in ("summary", "content")}
    for part in ITEM_OF:
        texts = [
            one.get("text") or one.get("refusal") for ones in given.values() for one in ones if one.get("type") == part
        ]
        if (texts or part in sent.spoken) and "".join(map(string, texts)) != (text := sent.text(part)):
            given = {key: [one for one in ones if one.get("type") != part] for key, ones in given.items()}
            if text:
                given["summary" if part == "summary_text" else "content"].append(
                    content_part(part, text, sent.annotations)
                )
            item |= {key: ones for key, ones in given.items() if ones or key in item}


def _text_key(part: str) -> str:
    return "refusal" if part == "refusal" else "text"


def content_part(part: str, text: str, annotations: list[Any]) -> Event:
    return {"type": part, _text_key(part): text} | ({"annotations": annotations} if part == "output_text" else {})
