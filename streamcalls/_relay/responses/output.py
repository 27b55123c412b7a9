"""A response's output as the relay's client has it: items with steady ids, numbered in the order of sending."""

from typing import Any

from msgspec import Struct

from ..._core.buffer import TextBuffer
from ..._core.builder import Builder
from ..._core.json.loading import reload
from ..._core.shapes import Fields, entries, fields, string
from ..._core.strings import join_prose
from ..._wires.responses.events import ITEM_ADDED, ITEM_DONE, ITEM_OF_CONTENT, PROSE_DELTAS
from ..encoding import Json
from ..outgoing import Outgoing
from ..screening import screen
from ..writer import Outlet, new_id

DELTA_OF_CONTENT = {content_type: kind for kind, content_type in PROSE_DELTAS.items()}
_REASONING_INDEX = {"summary_text": "summary_index", "reasoning_text": "content_index"}
_ID_PREFIXES = {"message": "msg_", "reasoning": "rs_", "function_call": "fc_", "custom_tool_call": "ctc_"}


class SentItem(Struct, eq=False):
    """An item that the client has been told of."""

    index: int
    data: Json
    place: float  # This is its place among the calls.
    is_done: bool = False
    content_types: list[str] = []  # A message has content of these types, in this order.
    reasoning_parts: dict[str, int] = {}  # This many parts of reasoning were announced under each name of an index.
    prose: dict[str, TextBuffer] = {}  # The keys are types of content.
    annotations: list[Any] = []

    @property
    def address(self) -> Json:
        return {"item_id": self.data.get("id"), "output_index": self.index}

    @property
    def has_parts(self) -> bool:
        return bool(self.content_types or self.reasoning_parts)

    def text(self, content_type: str) -> str:
        return join_prose(self.prose[content_type].joined()) if content_type in self.prose else ""


class Output:
    """Where a method takes `unknown`, that has the fields of the server's own event which we do not know."""

    def __init__(self, builder: Builder, outlet: Outlet) -> None:
        self._builder = builder
        self._outlet = outlet
        self.items: list[SentItem] = []
        self.own: SentItem | None = None  # We opened this item ourselves, for prose that had none.
        self._ids: set[str] = set()

    def send(self, event: Json) -> None:
        event["sequence_number"] = self._outlet.sent
        self._outlet.send(event)

    def announce(self, data: Json, unknown: Json, place: float | None = None) -> SentItem:
        self.close_own()
        data = self._with_unique_id(data)
        if data["type"] == "message":  # Its prose follows in deltas.
            data = {"role": "assistant"} | data | {"content": [], "status": "in_progress"}
            screen(data)
        elif data["type"] == "reasoning":
            data = data | {"summary": []} | ({"content": []} if data.get("content") else {})
        sent = SentItem(len(self.items), data, self._builder.calls_begun if place is None else place)
        self.items.append(sent)
        self.send(unknown | {"type": ITEM_ADDED, "output_index": sent.index, "item": dict(data)})
        return sent

    def _with_unique_id(self, data: Json) -> Json:
        id = string(data.get("id"))
        if data["type"] == "reasoning" and (id or data.get("encrypted_content")):
            return data  # Encrypted content is good only under the id that it came with.
        if id in self._ids or (not id and data["type"] in _ID_PREFIXES):
            id = new_id(_ID_PREFIXES.get(data["type"], "item_"))
            data = data | {"id": id}
        if id:
            self._ids.add(id)
        return data

    def close(self, sent: SentItem, data: Json, unknown: Json) -> None:
        """The item keeps its first id, and has just the prose that was sent."""
        data = data | {key: sent.data[key] for key in ("id", "call_id") if key in sent.data}
        if data["type"] == "message":
            data = {"role": "assistant", "status": "completed"} | data | {"content": [*entries(data.get("content"))]}
            screen(data)
        if data["type"] in ITEM_OF_CONTENT.values():
            for content_type in ITEM_OF_CONTENT:
                _make_agree(data, sent, content_type)
        if sent.prose and not sent.has_parts:
            self._send_parts(sent, data)
        sent.data, sent.is_done = data, True
        self.send(unknown | {"type": ITEM_DONE, "output_index": sent.index, "item": dict(data)})

    def _send_parts(self, sent: SentItem, item: Json) -> None:
        """Stream the content of an item that came whole."""
        for content in map(fields, (*entries(item.get("summary")), *entries(item.get("content")))):
            content_type = string(content.get("type"))
            if ITEM_OF_CONTENT.get(content_type) != item["type"]:
                continue
            where = self._announce_part(sent, content_type)
            logprobs = {"logprobs": content.get("logprobs") or []} if content_type == "output_text" else {}
            self.send({"type": DELTA_OF_CONTENT[content_type], "delta": _text_in(content)} | where | logprobs)
            for at, note in enumerate(entries(content.get("annotations"))):
                added = {"type": "response.output_text.annotation.added", "annotation_index": at, "annotation": note}
                self.send(added | where)
            self._close_part(dict(content), where)

    def _announce_part(self, sent: SentItem, content_type: str) -> Json:
        """This returns the fields by which an event points to the new part."""
        if key := _REASONING_INDEX.get(content_type):
            where = sent.address | {key: sent.reasoning_parts.get(key, 0)}
            sent.reasoning_parts[key] = where[key] + 1
        else:
            where = sent.address | {"content_index": len(sent.content_types)}
            sent.content_types.append(content_type)
        self.send({"type": f"{_part_event(content_type)}.added", "part": content_of(content_type, "", [])} | where)
        return where

    def _close_part(self, content: Json, where: Json) -> None:
        content_type = content["type"]
        done = {"type": DELTA_OF_CONTENT[content_type].replace(".delta", ".done")}
        done[_text_key(content_type)] = _text_in(content)
        logprobs = {"logprobs": content.get("logprobs") or []} if content_type == "output_text" else {}
        self.send(done | where | logprobs)
        self.send({"type": f"{_part_event(content_type)}.done", "part": content} | where)

    def keep_prose(self, sent: SentItem, content_type: str, text: str) -> None:
        if content_type not in sent.prose:
            sent.prose[content_type] = TextBuffer(self._builder.budget)
        sent.prose[content_type].add(text)

    def add_prose(self, sent: SentItem, content_type: str, text: str, event: Json | None) -> None:
        """The text goes in the server's own `event`, if one is given."""
        self.keep_prose(sent, content_type, text)
        if event is None:
            event = {"type": DELTA_OF_CONTENT[content_type]}
        else:
            screen(event, ("logprobs",))
        if key := _REASONING_INDEX.get(content_type):
            event[key] = self._reasoning_index(sent, content_type, event.get(key))
        else:
            event["content_index"] = self.content_index(sent, content_type)
            if content_type == "output_text" and "logprobs" not in event:
                event["logprobs"] = []
        event["item_id"], event["output_index"], event["delta"] = sent.data.get("id"), sent.index, text
        self.send(event)

    def _reasoning_index(self, sent: SentItem, content_type: str, given: Any) -> int:
        """openai's JavaScript SDK throws at a delta whose part was not announced, so we announce a new one."""
        known = sent.reasoning_parts.get(_REASONING_INDEX[content_type], 0)
        index = given if type(given) is int and given >= 0 else max(known - 1, 0)
        if index < known:
            return index
        self._announce_part(sent, content_type)
        return known

    def content_index(self, sent: SentItem, content_type: str) -> int:
        """The index of a message's latest content. The SDK needs that announced, so we do that if its type is new."""
        if not sent.content_types or sent.content_types[-1] != content_type:
            self._announce_part(sent, content_type)
        return len(sent.content_types) - 1

    def own_item(self, data: Json) -> SentItem:
        """Our own open item if it has the type of `data`, and else a new one."""
        if self.own is None or self.own.data["type"] != data["type"]:
            self.own = self.announce(data, {})
        return self.own

    def close_own(self, status: str = "completed") -> None:
        sent, self.own = self.own, None
        if sent is None:
            return
        if sent.content_types:
            content_type = sent.content_types[-1]
            where = sent.address | {"content_index": len(sent.content_types) - 1}
            self._close_part(content_of(content_type, sent.text(content_type), sent.annotations), where)
        for content_type, key in _REASONING_INDEX.items():
            if key in sent.reasoning_parts:
                where = sent.address | {key: sent.reasoning_parts[key] - 1}
                self._close_part(content_of(content_type, sent.text(content_type), []), where)
        self.close(sent, sent.data | {"status": status}, {})

    def close_all(self, status: str) -> None:
        """The SDK refuses a response that ends with an item open. Such an item's encrypted content may be partial."""
        self.close_own(status)
        for sent in self.items:
            if not sent.is_done:
                data = {key: value for key, value in sent.data.items() if key != "encrypted_content"}
                self.close(sent, data | {"status": status if data["type"] == "message" else "incomplete"}, {})

    def add_call(self, call: Outgoing) -> None:
        if call.kind == "builtin":
            item = reload(call.text)
            if "call_id" in item or not item.get("id"):
                item["call_id"] = call.id
            self.close(self.announce(item, {}, call.place), item, {})
            return
        type, key = ("custom_tool_call", "input") if call.kind == "custom" else ("function_call", "arguments")
        # OpenAI would refuse the id and other fields of an item of another type when the client sends them back.
        own = call.data if call.data.get("type") == type else {"caller": call.data.get("caller")}
        own = own | {"type": type, "call_id": call.id, "name": call.name, "namespace": call.namespace}
        item = {name: value for name, value in own.items() if value is not None}
        screen(item)
        sent = self.announce(item | {key: "", "status": "in_progress"}, {}, call.place)
        self.send({"type": f"response.{type}_{key}.delta", "delta": call.text} | sent.address)
        self.send({"type": f"response.{type}_{key}.done", "name": call.name, key: call.text} | sent.address)
        self.close(sent, item | {key: call.text, "status": "completed"}, {})


def restate(sent: SentItem, final: Json) -> None:
    """The response's final output has an item again, perhaps with more in it or with new encrypted content."""
    news = {key: value for key, value in final.items() if value or key not in sent.data}
    sent.data = sent.data | news | {key: sent.data[key] for key in ("type", "id", "call_id") if key in sent.data}
    if sent.data["type"] == "message":
        screen(sent.data)
        for content_type in ITEM_OF_CONTENT if sent.prose else ():
            _make_agree(sent.data, sent, content_type)


def _part_event(content_type: str) -> str:
    return "response.reasoning_summary_part" if content_type == "summary_text" else "response.content_part"


def _make_agree(item: Json, sent: SentItem, content_type: str) -> None:
    """If an item's content of this type is not the text that we sent in deltas, put that text in its place."""
    lists = {key: [*map(fields, entries(item.get(key)))] for key in ("summary", "content")}
    given = [content for contents in lists.values() for content in contents if content.get("type") == content_type]
    text, stated = sent.text(content_type), "".join(map(_text_in, given))
    if stated == text or _is_reworded(item, content_type, stated, text):
        return
    own_key = "summary" if content_type == "summary_text" else "content"
    for key, contents in lists.items():
        others = [content for content in contents if content.get("type") != content_type]
        if text and key == own_key:
            others.append(content_of(content_type, text, sent.annotations))
        if others or key in item:
            item[key] = others


def _is_reworded(item: Json, content_type: str, stated: str, streamed: str) -> bool:
    """When the tokens run out, OpenAI may end its reasoning with other text than it streamed."""
    is_reasoning = item["type"] == ITEM_OF_CONTENT[content_type] == "reasoning"
    return is_reasoning and bool(stated) and not stated.startswith(streamed)


def _text_in(content: Fields) -> str:
    return string(content.get("text") or content.get("refusal"))


def _text_key(content_type: str) -> str:
    return "refusal" if content_type == "refusal" else "text"


def content_of(content_type: str, text: str, annotations: list[Any]) -> Json:
    content: Json = {"type": content_type, _text_key(content_type): text}
    return content | {"annotations": annotations} if content_type == "output_text" else content
