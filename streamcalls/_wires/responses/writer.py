"""A clean Responses body. Items and events are numbered anew, since the calls go last."""

import time
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from ..._buffer import TextBuffer
from ..._core.states import CUT, REFUSED
from ..._json.loading import reload
from ..._shapes import Fields, entries, fields, label, string
from ..._strings import join_prose
from ..writing.base import Event, Writer, new_id, object_in
from ..writing.listening import REFUSAL, TAGGED, TEXT, THOUGHT
from ..writing.outgoing import Conclusion, Outgoing
from ..writing.screening import is_call, is_call_type, screen
from .items import Item, kind_of
from .reader import PROSE_DELTAS, TERMINAL, Responses

_DELTA_OF = {part: kind for kind, part in PROSE_DELTAS.items()}
_PART_OF = {TEXT: "output_text", REFUSAL: "refusal", THOUGHT: "summary_text", TAGGED: "reasoning_text"}
_ITEM_OF = {"output_text": "message", "refusal": "message", "summary_text": "reasoning", "reasoning_text": "reasoning"}
_ID_PREFIXES = {"message": "msg_", "reasoning": "rs_", "function_call": "fc_", "custom_tool_call": "ctc_"}
_OPENING = ("response.created", "response.queued", "response.in_progress")
_ITEM_EVENTS = ("response.output_item.added", "response.output_item.done")
_INCOMPLETE = {CUT: "max_output_tokens", REFUSED: "content_filter"}
_ECHOED = ("tools", "tool_choice", "instructions", "text", "prompt", "metadata")  # A response repeats its request's.
_NO_EVENT: Event = {}


class _Sent(Struct, eq=False):
    """An item that the client has been told of."""

    index: int
    data: Event
    place: float  # Among the calls.
    is_done: bool = False
    parts: list[str] = []  # The types of its content parts.
    spoken: dict[str, TextBuffer] = {}  # Its prose, by the type of the part.
    annotations: list[Any] = []


class ResponsesWriter(Writer, Responses):
    def attach(self, out: list[bytes], may_be_whole: bool) -> None:
        super().attach(out, may_be_whole)
        self.event = _NO_EVENT  # The one that is being read.
        self.output: list[_Sent] = []
        self.passing: dict[Item, _Sent] = {}
        self.own: _Sent | None = None  # An open item for prose that has no other.
        self.searched: Event = {}  # The server's latest message, whose text goes into our own under `syntax=`.
        self.ids: set[str] = set()
        self.id = ""
        self.response: Event = {}  # In its latest form.
        self.last_event: Event = {}

    @staticmethod
    def is_whole(event: Event) -> bool:
        return event.get("object") == "response"

    def send(self, event: Event) -> None:
        event["sequence_number"] = self.sent
        Writer.send(self, event)

    def keep_alive(self) -> None:
        self.send({"type": "keepalive"})

    def pass_on(self, event: Event) -> None:
        self.event, kind = event, string(event.get("type"))
        if not self.sent:
            self._open(event)
        Responses.read(self, event)
        if kind in PROSE_DELTAS or kind in _ITEM_EVENTS or kind == "response.created":
            return
        if kind in TERMINAL:
            self.response = self._response_in(event) or self.response
            screen(event, ("response",))
            self.last_event = event
        elif kind in _OPENING:
            self._send_opening(event, self._response_in(event))
        elif event.get("object") == "response":
            self.response = self._response_in(event)
        else:
            self.pass_unknown(event)

    def pass_unknown(self, event: Event) -> None:
        if "output_index" in event or "item_id" in event:
            self._pass_addressed(string(event.get("type")), event)
        elif event and not is_call(event) and not (self.is_searched and "content_index" in event):
            if "response" in event:
                event["response"] = self._response_in(event)
            screen(event, ("response",))
            self.send_unknown(event)

    # The response

    def _open(self, event: Event) -> None:
        is_created = event.get("type") == "response.created"
        given = event if self.is_whole(event) else object_in(event, "response")
        self.id = string(given.get("id")) or new_id("resp_")
        response = self._response_in(event)
        if not is_created:
            response |= {"status": "in_progress", "usage": None, "error": None, "incomplete_details": None}
        self._send_opening(dict(event) if is_created else {"type": "response.created"}, response)

    def _send_opening(self, event: Event, response: Event) -> None:
        self.response = response
        screen(event, ("response",))
        self.send(event | {"response": response})

    def _response_in(self, event: Event) -> Event:
        """With our id, and no output."""
        given = event if self.is_whole(event) else object_in(event, "response")
        earlier = self.response if "model" not in given else {}
        response = earlier | given | {"id": self.id, "object": "response", "output": []}
        response.setdefault("created_at", int(time.time()))
        if self.is_searched:
            response.pop("output_text", None)
        screen(response, _ECHOED)
        return response

    # What the reader meets

    def _add(self, data: dict[str, Any], event: Fields) -> Item:
        item = super()._add(data, event)
        if self.is_searched and item.type == "message":
            self._close_own()
            self.searched = data
        elif not (_is_unreadable(item.type) or _may_be_a_call(data)):
            id = string(data.get("id")) or string(event.get("item_id"))
            self.passing[item] = self._announce(data | {"id": id} if id else data, self._rest_of(_ITEM_EVENTS[0]))
        return item

    def _add_prose(self, item: Item, part: str, text: str) -> None:
        Responses._add_prose(self, item, part, text)
        sent = self.passing.get(item)
        if sent is None or sent.is_done or item.type != _ITEM_OF[part]:
            self._send_heard(text)
            return
        for _, heard in self.builder.take_heard():
            sent.spoken[part] = item.streamed[part]
            self._send_prose(sent, part, heard, self.event.get("type") == _DELTA_OF[part])

    def _finish(self, item: Item, data: dict[str, Any], is_cut: bool = False) -> None:
        super()._finish(item, data, is_cut)
        sent = self.passing.get(item)
        if item.draft or kind_of(data) or _is_unreadable(item.type):
            return
        if self.is_searched and item.type == "message":
            self._keep_annotations(data)
        elif is_cut:
            pass  # It is closed at the end, unless the stream has failed.
        elif sent and sent.is_done:  # The final output may know more of it.
            sent.data |= {key: value for key, value in data.items() if value and not sent.data.get(key)}
        else:
            sent = self.passing[item] = sent or self._announce(data, {})
            self._close(sent, data, self._rest_of(_ITEM_EVENTS[1]))

    def _keep_annotations(self, message: Event) -> None:
        if self.own and self.own.data["type"] == "message" and not self.own.annotations:
            parts = map(fields, entries(message.get("content")))
            self.own.annotations += [note for part in parts for note in entries(part.get("annotations"))]

    def _pass_addressed(self, kind: str, event: Event) -> None:
        """An event about an item goes on only while the client has that item open."""
        index, items = event.get("output_index"), self.items
        at_index = items.by_index.get(index) if type(index) is int else None
        id = label(event.get("item_id"))
        item = at_index if at_index and id in at_index.ids else items.by_id.get(id) or at_index
        if item is None:
            return
        sent = self.passing.get(item)
        if self.is_searched and item.type == "message" and "annotation" in event:
            sent = self._own_item("message")
            sent.annotations.append(self.builder.hold(event["annotation"]))
        is_its_own = kind.startswith(f"response.{item.type}")
        if sent is None or sent.is_done or (not is_its_own and (is_call_type(kind) or is_call(event))):
            return
        if item.type == "message" and not self._place_in_content(sent, kind, event):
            return
        if not is_its_own:
            screen(event)
        self.send(event | self._address(sent))

    def _place_in_content(self, sent: _Sent, kind: str, event: Event) -> bool:
        """Give an event about a message's part that part's index. Returns whether the event is still news."""
        part = object_in(event, "part")
        if kind == "response.content_part.added":
            if (part_type := string(part.get("type"))) in _ITEM_OF:  # Its text follows in deltas.
                event["part"] = part | _content_part(part_type, "", part.get("annotations") or [])
            event["content_index"] = len(sent.parts)
            sent.parts.append(self.builder.hold(part_type))
            return bool(part)
        part_type = string(part.get("type")) or kind.removeprefix("response.").partition(".")[0]
        if part_type in _ITEM_OF:
            event["content_index"] = self._content_index(sent, part_type)
        return True

    # Sending

    def flush(self) -> None:
        self.event = _NO_EVENT
        self._send_heard("")

    def _rest_of(self, kind: str) -> Event:
        """The unknown fields of the event that is being read, if it is of this kind."""
        rest = {key: value for key, value in self.event.items() if key not in ("item", "item_id")}
        if rest.get("type") != kind:
            return {}
        screen(rest)
        return rest

    def _address(self, sent: _Sent) -> Event:
        return {"item_id": sent.data.get("id"), "output_index": sent.index}

    def _announce(self, data: Event, rest: Event, place: float | None = None) -> _Sent:
        self._close_own()
        kind, id = data["type"], string(data.get("id"))
        if id in self.ids or (not id and kind in _ID_PREFIXES):
            data = data | {"id": (id := new_id(_ID_PREFIXES.get(kind, "item_")))}
        if id:
            self.ids.add(id)
        if kind == "message":  # Its prose follows in deltas.
            data = {"role": "assistant"} | data | {"content": [], "status": "in_progress"}
            screen(data)
        elif kind == "reasoning":
            data = data | {"summary": []} | ({"content": []} if data.get("content") else {})
        sent = _Sent(len(self.output), data, self.builder.calls_begun if place is None else place)
        self.output.append(sent)
        self.send(rest | {"type": _ITEM_EVENTS[0], "output_index": sent.index, "item": dict(data)})
        return sent

    def _close(self, sent: _Sent, data: Event, rest: Event) -> None:
        """The item keeps its first id, and holds the prose that was sent."""
        data = data | {key: sent.data[key] for key in ("id", "call_id") if key in sent.data}
        for part, buffer in sent.spoken.items():
            key, text = "summary" if part == "summary_text" else "content", join_prose(buffer.joined())
            given = [*map(fields, entries(data.get(key)))]
            if "".join(string(one.get(_text_key(part))) for one in given if one.get("type") == part) != text:
                others = [one for one in given if one.get("type") != part]
                data[key] = [*others, _content_part(part, text, sent.annotations)]
        if data["type"] == "message":
            data = {"role": "assistant", "status": "completed"} | data | {"content": [*entries(data.get("content"))]}
            screen(data)
        sent.data, sent.is_done = data, True
        self.send(rest | {"type": _ITEM_EVENTS[1], "output_index": sent.index, "item": dict(data)})

    def _send_heard(self, given: str) -> None:
        """Into items of our own. `given` is the text of the event that is being read."""
        for prose, text in self.builder.take_heard():
            part = _PART_OF[prose]
            sent = self._own_item(_ITEM_OF[part])
            if part not in sent.spoken:
                sent.spoken[part] = self.builder.buffer()
            sent.spoken[part].add(text)
            self._send_prose(sent, part, text, text == given and self.event.get("type") == _DELTA_OF[part])

    def _send_prose(self, sent: _Sent, part: str, text: str, is_the_event: bool) -> None:
        event: Event = self.event if is_the_event else {"type": _DELTA_OF[part]}
        for value in event.values():
            if value and type(value) in (dict, list):
                screen(event, ("logprobs",))
                break
        if part == "summary_text":
            event.setdefault("summary_index", 0)
        elif part == "reasoning_text":
            event.setdefault("content_index", 0)
        else:
            event["content_index"] = self._content_index(sent, part)
            if part == "output_text":
                event.setdefault("logprobs", [])
        event["item_id"], event["output_index"], event["delta"] = sent.data["id"], sent.index, text
        self.send(event)

    def _content_index(self, sent: _Sent, part: str) -> int:
        """Of a message's latest part of this type. The SDK needs it announced."""
        if not sent.parts or sent.parts[-1] != part:
            added = {"content_index": len(sent.parts), "part": _content_part(part, "", [])}
            sent.parts.append(part)
            self.send({"type": "response.content_part.added"} | self._address(sent) | added)
        return len(sent.parts) - 1

    def _own_item(self, kind: str) -> _Sent:
        if self.own is None or self.own.data["type"] != kind:
            sent = self._announce((self.searched if kind == "message" else {}) | {"type": kind}, {})
            self.own = sent
        return self.own

    def _close_own(self, status: str = "completed") -> None:
        sent, self.own = self.own, None
        if sent is None:
            return
        for index, part in enumerate(sent.parts):
            text = join_prose(sent.spoken[part].joined()) if part in sent.spoken else ""
            where = self._address(sent) | {"content_index": index}
            logprobs: Event = {"logprobs": []} if part == "output_text" else {}
            self.send({"type": f"response.{part}.done", _text_key(part): text} | where | logprobs)
            self.send(
                {"type": "response.content_part.done", "part": _content_part(part, text, sent.annotations)} | where
            )
        self._close(sent, sent.data | {"status": status}, {})

    def send_ending(self, conclusions: Sequence[Conclusion]) -> None:
        (conclusion,) = conclusions
        reason = _INCOMPLETE.get(conclusion.stop)
        status = "incomplete" if reason else "completed"
        self._close_own(status)
        for sent in self.output:
            if not sent.is_done:  # The SDK refuses to end with it open. Its encrypted content may be partial.
                data = {key: value for key, value in sent.data.items() if key != "encrypted_content"}
                self._close(sent, data | {"status": status if data["type"] == "message" else "incomplete"}, {})
        for call in conclusion.calls:
            self._send_call(call)
        ending = {"status": status, "incomplete_details": {"reason": reason} if reason else None}
        response = self.response | ending | {"output": [sent.data for sent in self.output]}
        self.send(self.last_event | {"type": f"response.{status}", "response": response})

    def _send_call(self, call: Outgoing) -> None:
        if call.kind == "builtin":
            item = reload(call.text)
            item |= {"call_id": call.id} if "call_id" in item else {}
            self._close(self._announce(item, {}, call.place + 0.5), item, {})
            return
        kind, key = ("custom_tool_call", "input") if call.kind == "custom" else ("function_call", "arguments")
        # The id and other fields of an item of another type would be refused when the client sends them back.
        own = call.data if call.data.get("type") == kind else {"caller": call.data.get("caller")}
        item = {name: value for name, value in own.items() if value is not None and name != "namespace"}
        screen(item)
        item |= {"type": kind, "call_id": call.id, "name": call.name} | (
            {"namespace": call.namespace} if call.namespace else {}
        )
        sent = self._announce(item | {key: "", "status": "in_progress"}, {}, call.place + 0.5)
        address = self._address(sent)
        self.send({"type": f"response.{kind}_{key}.delta", "delta": call.text} | address)
        self.send({"type": f"response.{kind}_{key}.done", "name": call.name, key: call.text} | address)
        self._close(sent, item | {key: call.text, "status": "completed"}, {})

    def fold(self, events: list[Event]) -> Event:
        """Here the calls can keep their places."""
        response: Event = events[-1]["response"]
        if response["status"] == "incomplete" and self.response.get("status") in ("queued", "in_progress"):
            response = self.response  # It runs in the background, and the client will ask again.
        return response | {"output": [sent.data for sent in sorted(self.output, key=lambda sent: sent.place)]}


def _is_unreadable(kind: str) -> bool:
    """Whether an item has no type, or another wire's word for a call. Nobody has checked what it holds."""
    return kind in ("", "function", "tool_call", "tool_calls", "tool_use")


def _may_be_a_call(data: Event) -> bool:
    """Some items say only at their end who has to run them."""
    return bool(
        kind_of(data) or kind_of({"execution": "client"} | {key: value for key, value in data.items() if value})
    )


def _text_key(part: str) -> str:
    return "refusal" if part == "refusal" else "text"


def _content_part(part: str, text: str, annotations: list[Any]) -> Event:
    return {"type": part, _text_key(part): text} | ({"annotations": annotations} if part == "output_text" else {})
