"""A clean Responses body: which of the server's events go on, and in what form."""

import time
from collections.abc import Sequence
from typing import Any

from ..._core.shapes import Fields, entries, fields, label, string
from ..._core.states import CUT, REFUSED
from ..._wires.responses.items import Item, kind_of
from ..._wires.responses.reader import PROSE_DELTAS, TERMINAL, Responses
from ..listening import REFUSAL, TAGGED, TEXT, THOUGHT
from ..outgoing import Conclusion
from ..screening import is_call, is_call_key, is_call_type, screen
from ..writer import Event, Writer, new_id, object_in
from .output import ADDED, DELTA_OF, DONE, ITEM_OF, Output, Sent, content_part

_PART_OF = {TEXT: "output_text", REFUSAL: "refusal", THOUGHT: "summary_text", TAGGED: "reasoning_text"}
_OPENING = ("response.created", "response.queued", "response.in_progress")
_INCOMPLETE = {CUT: "max_output_tokens", REFUSED: "content_filter"}
_ECHOED = ("tools", "tool_choice", "instructions", "text", "prompt", "metadata")  # A response repeats its request's.
_NO_EVENT: Event = {}


class ResponsesWriter(Writer, Responses):
    def attach(self, out: list[bytes], may_be_whole: bool) -> None:
        super().attach(out, may_be_whole)
        self.event = _NO_EVENT  # The one that is being read.
        self.output = Output(self.builder, self.send)
        self.passing: dict[Item, Sent] = {}
        self.searched: Event = {"type": "message"}  # Under `syntax=`, the server's latest. Ours takes its fields.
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
        if kind in PROSE_DELTAS or kind in (ADDED, DONE, "response.created"):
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
            self.output.close_own()
            self.searched = data
        elif _may_be_a_call(data):
            self.holds_more = True
        elif not _is_unreadable(item.type):
            id = string(data.get("id")) or string(event.get("item_id"))
            if id or item.type in ITEM_OF.values():  # Any other waits for its end: the SDK lets no id come late.
                self.passing[item] = self.output.announce(data | {"id": id} if id else data, self._rest_of(ADDED))
        return item

    def _add_prose(self, item: Item, part: str, text: str) -> None:
        Responses._add_prose(self, item, part, text)
        sent = self.passing.get(item)
        if sent is None or sent.is_done or item.type != ITEM_OF[part]:
            self._send_heard(text)
            return
        for _, heard in self.builder.take_heard():
            self.output.add_prose(sent, part, heard, self.event if self.event.get("type") == DELTA_OF[part] else None)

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
            sent = self.passing[item] = sent or self.output.announce(data, {})
            self.output.close(sent, data, self._rest_of(DONE))

    def _keep_annotations(self, message: Event) -> None:
        own = self.output.own
        if own and own.data["type"] == "message" and not own.annotations:
            parts = map(fields, entries(message.get("content")))
            own.annotations += [note for part in parts for note in entries(part.get("annotations"))]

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
            sent = self.output.own_item(self.searched)
            sent.annotations.append(self.builder.hold(event["annotation"]))
        is_its_own = kind.startswith(f"response.{item.type}")
        if sent is None or sent.is_done or (not is_its_own and (is_call_type(kind) or is_call(event))):
            return
        if item.type == "message" and not self._place_in_content(sent, kind, event):
            return
        if not is_its_own:
            screen(event)
        self.send(event | sent.address)

    def _place_in_content(self, sent: Sent, kind: str, event: Event) -> bool:
        """Give an event about a message's part that part's index. Returns whether the event is still news."""
        part = object_in(event, "part")
        if kind.startswith("response.content_part.") and (not part or is_call(part)):
            return False
        if kind == "response.content_part.added":
            if (part_type := string(part.get("type"))) in ITEM_OF:  # Its text follows in deltas.
                event["part"] = part | content_part(part_type, "", part.get("annotations") or [])
            event["content_index"] = len(sent.parts)
            sent.parts.append(self.builder.hold(part_type))
            return True
        part_type = string(part.get("type")) or kind.removeprefix("response.").partition(".")[0]
        if part_type in ITEM_OF:
            event["content_index"] = self.output.content_index(sent, part_type)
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

    def _send_heard(self, given: str) -> None:
        """Into items of our own. `given` is the text of the event that is being read."""
        for prose, text in self.builder.take_heard():
            part = _PART_OF[prose]
            sent = self.output.own_item(self.searched if ITEM_OF[part] == "message" else {"type": "reasoning"})
            is_as_given = text == given and self.event.get("type") == DELTA_OF[part]
            self.output.add_prose(sent, part, text, self.event if is_as_given else None)

    def send_ending(self, conclusions: Sequence[Conclusion]) -> None:
        (conclusion,) = conclusions
        reason = _INCOMPLETE.get(conclusion.stop)
        status = "incomplete" if reason else "completed"
        self.output.close_all(status)
        for call in conclusion.calls:
            self.output.add_call(call)
        ending = {"status": status, "incomplete_details": {"reason": reason} if reason else None}
        response = self.response | ending | {"output": [sent.data for sent in self.output.items]}
        self.send(self.last_event | {"type": f"response.{status}", "response": response})

    def fold(self, events: list[Event]) -> Event:
        """Here the calls can keep their places."""
        response: Event = events[-1]["response"]
        if response["status"] == "incomplete" and self.response.get("status") in ("queued", "in_progress"):
            response = self.response  # It runs in the background, and the client will ask again.
        return response | {"output": [sent.data for sent in sorted(self.output.items, key=lambda sent: sent.place)]}


def _is_unreadable(kind: str) -> bool:
    """Whether an item has no type, or another wire's word for a call. Nobody has checked what it holds."""
    return kind in ("", "function") or bool(is_call_key(kind))


def _may_be_a_call(data: Event) -> bool:
    """Some items say only at their end who has to run them."""
    return bool(
        kind_of(data) or kind_of({"execution": "client"} | {key: value for key, value in data.items() if value})
    )
