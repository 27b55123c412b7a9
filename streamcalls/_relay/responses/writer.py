"""Which of a Responses server's events go on, and in what form."""

import time
from collections.abc import Sequence
from typing import Any

from ..._core.listener import ANSWER, REASONING, REFUSAL, TAGGED_REASONING, Prose
from ..._core.progress import Stop
from ..._core.reader import ReaderInput
from ..._core.record import Part
from ..._core.shapes import copy_of, count, entries, fields, label, string
from ..._wires.responses import ResponsesReader
from ..._wires.responses.events import ITEM_ADDED, ITEM_DONE, ITEM_OF_CONTENT, LAST_EVENTS, PROSE_DELTAS
from ..._wires.responses.items import Item, kind_of
from ..encoding import Json
from ..outgoing import Conclusion
from ..screening import is_call, is_call_key, is_call_type, screen
from ..writer import Heard, Outlet, Writer, new_id, object_in
from .output import DELTA_OF_CONTENT, Output, SentItem, content_of, restate

_CONTENT_OF_PROSE = {
    ANSWER: "output_text",
    REFUSAL: "refusal",
    REASONING: "summary_text",
    TAGGED_REASONING: "reasoning_text",
}
_OPENING = ("response.created", "response.queued", "response.in_progress")
_SENT_IN_STEPS = frozenset([*PROSE_DELTAS, ITEM_ADDED, ITEM_DONE, "response.created"])
_INCOMPLETE = {Stop.CUT: "max_output_tokens", Stop.REFUSED: "content_filter"}
_ECHOED = ("tools", "tool_choice", "instructions", "text", "prompt", "metadata")  # A response repeats its request's.
_NO_EVENT: Json = {}


class ResponsesWriter(Writer):
    def __init__(self, reader: ResponsesReader, outlet: Outlet, reads_markup: bool) -> None:
        """`reads_markup` says that calls may stand in the text, so that the server's messages cannot go on."""
        self._items = reader.items
        self._input = ReaderInput(reader)
        self._budget = reader.builder.budget
        self._outlet = outlet
        self._reads_markup = reads_markup
        self._heard = Heard()
        self._output = Output(reader.builder, outlet)
        self._event = _NO_EVENT  # The reader is reading this event.
        self._types: dict[Part, str] = {}  # This has the type of each of the server's items that is no call.
        self._sent: dict[Part, SentItem] = {}
        # Under `reads_markup`, this is the server's latest message. The message that we send instead takes its fields.
        self._withheld_message: Json = {"type": "message"}
        self._id = ""
        self._response: Json = {}  # This is the server's latest form of it.
        self._last_event: Json = {}  # These are its other fields.
        self._has_ended = False

    @staticmethod
    def is_whole(event: Json) -> bool:
        return event.get("object") == "response"

    def pass_on(self, event: Json) -> None:
        self._event, kind = event, string(event.get("type"))
        if not self._outlet.sent:
            self._open(event)
        if kind in _SENT_IN_STEPS:
            self._input.read(event)
            if event.get("delta") == "" and kind in PROSE_DELTAS:
                self._pass_empty_delta(event, PROSE_DELTAS[kind])
        elif kind in LAST_EVENTS or self.is_whole(event):
            self._keep_ending(event)  # The reader raises if the response has failed.
            self._input.read(event)
        else:
            self._input.read(event)
            if kind not in _OPENING:
                self.pass_unknown(event)
            elif not self._has_ended:
                self._send_opening(event, self._response_in(event))

    def pass_unknown(self, event: Json) -> None:
        if "output_index" in event or "item_id" in event:
            self._pass_about_item(event)
        elif event and not is_call(event) and not (self._reads_markup and "content_index" in event):
            if "response" in event:
                event["response"] = self._response_in(event)
            screen(event, ("response",))
            if "type" in event:
                event["sequence_number"] = self._outlet.sent
            self._outlet.send_unknown(event)

    def flush(self) -> None:
        self._event = _NO_EVENT
        self._send_in_own_items("")

    def keep_alive(self) -> None:
        self._output.send({"type": "keepalive"})

    # The builder's steps

    def prose(self, kind: Prose, text: str) -> None:
        self._heard.add(kind, text)

    def part_opened(self, part: Part) -> None:
        data = part.data
        type = self._types[part] = string(data.get("type"))
        if self._reads_markup and type == "message":
            self._output.close_own()
            self._withheld_message = data
        elif _may_be_a_call(data):
            self.may_withhold_a_call = True
        elif not _is_unreadable(type):
            id = string(data.get("id")) or string(self._event.get("item_id"))
            if id or type in ITEM_OF_CONTENT.values():  # Any other waits for its end: the SDK lets no id come late.
                unknown = self._unknown_fields(ITEM_ADDED)
                self._sent[part] = self._output.announce(data | {"id": id} if id else data, unknown)

    def field_read(self, part: Part | None, name: str, value: Any) -> None:
        """The reader has read more of an item's prose, whose type of content is `name`."""
        sent = self._sent.get(part) if part else None
        if sent is None or sent.is_done or sent.data["type"] != ITEM_OF_CONTENT[name]:
            self._send_in_own_items(value)
            return
        event = self._event if self._event.get("type") == DELTA_OF_CONTENT[name] else None
        for _, text in self._heard.take():
            if event is None and not sent.has_parts:
                self._output.keep_prose(sent, name, text)  # The item came whole, and goes part by part as it closes.
            else:
                self._output.add_prose(sent, name, text, event)

    def part_closed(self, part: Part, data: dict[str, Any], is_whole: bool) -> None:
        type, sent = self._types[part], self._sent.get(part)
        if kind_of(data) or _is_unreadable(type):
            return
        if self._reads_markup and type == "message":
            self._keep_annotations(data)
        elif not is_whole:
            return  # We close it at the end, unless the stream has failed.
        elif sent and sent.is_done:
            restate(sent, data)
        else:
            sent = self._sent[part] = sent or self._output.announce(data, {})
            self._output.close(sent, data, self._unknown_fields(ITEM_DONE))

    def turn_ending(self) -> None:
        self._heard.end()

    # The response

    def _open(self, event: Json) -> None:
        """A client needs `response.created` first, so we make one if the server began with another event."""
        self._id = string(self._given_response(event).get("id")) or new_id("resp_")
        response = self._response_in(event)
        if event.get("type") == "response.created":
            self._send_opening(dict(event), response)
        else:
            unfinished = {"status": "in_progress", "usage": None, "error": None, "incomplete_details": None}
            self._send_opening({"type": "response.created"}, response | unfinished)

    def _send_opening(self, event: Json, response: Json) -> None:
        self._response = response
        screen(event, ("response",))
        self._output.send(event | {"response": response})

    def _keep_ending(self, event: Json) -> None:
        self._response, self._has_ended = self._response_in(event), True
        if type(self._response.get("usage")) is dict:
            self._response["usage"] = copy_of(self._response["usage"])  # The reader has yet to read the server's.
            _fill_usage(self._response["usage"])
        if not self.is_whole(event):
            self._last_event = {key: value for key, value in event.items() if key not in ("response", "error")}
            screen(self._last_event)

    def _given_response(self, event: Json) -> Json:
        return event if self.is_whole(event) else object_in(event, "response")

    def _response_in(self, event: Json) -> Json:
        """The event's response with our id and no output. Some gateways send only what has changed in it."""
        given = self._given_response(event)
        earlier = {} if "model" in given else self._response
        response = earlier | given | {"id": self._id, "object": "response", "output": []}
        response.setdefault("created_at", int(time.time()))
        if self._reads_markup:
            response.pop("output_text", None)
        screen(response, _ECHOED)
        return response

    def send_ending(self, conclusions: Sequence[Conclusion]) -> None:
        (conclusion,) = conclusions
        status = "incomplete" if conclusion.stop in _INCOMPLETE else "completed"
        self._output.close_all(status)
        for call in conclusion.calls:
            self._output.add_call(call)
        response = self._response | self._ending(conclusion) | {"output": [sent.data for sent in self._output.items]}
        self._output.send(self._last_event | {"type": f"response.{status}", "response": response})

    def _ending(self, conclusion: Conclusion) -> Json:
        """The server's own status and reason stand if they say what we found."""
        reason = _INCOMPLETE.get(conclusion.stop)
        if reason is None:
            return {"status": "completed", "incomplete_details": None}
        given = string(object_in(self._response, "incomplete_details").get("reason"))
        if (given == "content_filter") == (conclusion.stop is Stop.REFUSED):
            if self._response.get("status") == "cancelled":
                return {}
            if given:
                return {"status": "incomplete"}
        return {"status": "incomplete", "incomplete_details": {"reason": reason}}

    def send_failure(self, error: Json) -> None:
        """Codex reads only `response.failed`, and OpenAI's SDK raises only at the `error` that follows."""
        if self._id:
            output = [sent.data for sent in self._output.items if sent.is_done and not kind_of(sent.data)]
            failure = {"status": "failed", "error": error | {"code": error["code"] or "server_error"}, "output": output}
            self._output.send(self._last_event | {"type": "response.failed", "response": self._response | failure})

    def fold(self, events: list[Json]) -> Json:
        """In a whole response, the calls can keep their places."""
        response: Json = events[-1]["response"]
        is_running = self._has_ended and self._response.get("status") in ("queued", "in_progress")
        if is_running and response["status"] == "incomplete":
            response = self._response  # It runs in the background, and the client will ask again.
        return response | {"output": [sent.data for sent in sorted(self._output.items, key=lambda sent: sent.place)]}

    # Items

    def _send_in_own_items(self, given: str) -> None:
        """Send the prose that was heard in items of our own. `given` is the text of the event that is being read."""
        for kind, text in self._heard.take():
            content_type = _CONTENT_OF_PROSE[kind]
            is_message = ITEM_OF_CONTENT[content_type] == "message"
            sent = self._output.own_item(self._withheld_message if is_message else {"type": "reasoning"})
            is_as_given = text == given and self._event.get("type") == DELTA_OF_CONTENT[content_type]
            self._output.add_prose(sent, content_type, text, self._event if is_as_given else None)

    def _pass_empty_delta(self, event: Json, content_type: str) -> None:
        item = self._item_of(event)
        sent = self._sent.get(item.part) if item else None
        if sent and not sent.is_done and sent.data["type"] == ITEM_OF_CONTENT[content_type]:
            event.pop("logprobs", None)  # They may be those of a call's tokens.
            self._output.add_prose(sent, content_type, "", event)

    def _keep_annotations(self, message: Json) -> None:
        own = self._output.own
        if own and own.data["type"] == "message" and not own.annotations:
            contents = map(fields, entries(message.get("content")))
            own.annotations += [note for content in contents for note in entries(content.get("annotations"))]

    def _pass_about_item(self, event: Json) -> None:
        """An event about an item goes on only while the client has that item open."""
        item = self._item_of(event)
        sent = self._open_item_for(item, event) if item else None
        if item is None or sent is None:
            return
        kind = string(event.get("type"))
        is_its_own = kind.startswith(f"response.{item.type}")  # One such is `response.mcp_call_arguments.delta`.
        if not is_its_own and (is_call_type(kind) or is_call(event)):
            return
        if item.type == "message" and not self._place_in_content(sent, kind, event):
            return
        if item.type == "reasoning" and kind.endswith("_part.added") and not _count_part(sent, kind, event):
            return
        if not is_its_own:
            screen(event)
        self._output.send(event | sent.address)

    def _item_of(self, event: Json) -> Item | None:
        index, id = event.get("output_index"), label(event.get("item_id"))
        at_index = self._items.by_index.get(index) if type(index) is int else None
        if at_index and id in at_index.ids:
            return at_index
        return self._items.by_id.get(id) or at_index

    def _open_item_for(self, item: Item, event: Json) -> SentItem | None:
        if self._reads_markup and item.type == "message" and "annotation" in event:  # It goes where the text went.
            own = self._output.own_item(self._withheld_message)
            own.annotations.append(self._budget.charge(event["annotation"]))
            return own
        sent = self._sent.get(item.part)
        return None if sent is None or sent.is_done else sent

    def _place_in_content(self, sent: SentItem, kind: str, event: Json) -> bool:
        """Give an event about a message's content the client's index for that. This says whether it may go on."""
        content = object_in(event, "part")
        content_type = string(content.get("type"))
        if kind.startswith("response.content_part.") and (not content or is_call(content)):
            return False
        if kind == "response.content_part.added":
            if content_type in ITEM_OF_CONTENT:  # Its text follows in deltas.
                event["part"] = content | content_of(content_type, "", content.get("annotations") or [])
            event["content_index"] = len(sent.content_types)
            sent.content_types.append(self._budget.charge(content_type))
            return True
        content_type = content_type or kind.removeprefix("response.").partition(".")[0]
        if content_type in ITEM_OF_CONTENT:
            event["content_index"] = self._output.content_index(sent, content_type)
        return True

    def _unknown_fields(self, kind: str) -> Json:
        """The fields that we do not know in the event that is being read, if that is of this kind."""
        if self._event.get("type") != kind:
            return {}
        unknown = {key: value for key, value in self._event.items() if key not in ("item", "item_id")}
        screen(unknown)
        return unknown


def _count_part(sent: SentItem, kind: str, event: Json) -> bool:
    """The server announces a part of its reasoning. This says whether that is news to the client."""
    key = "summary_index" if "summary" in kind else "content_index"
    known, index = sent.reasoning_parts.get(key, 0), event.get(key)
    if type(index) is int and index < known:
        return False
    event[key], sent.reasoning_parts[key] = known, known + 1
    return True


def _fill_usage(usage: Json) -> None:
    """Strict clients, such as Codex, refuse a usage without its total, or details without their count."""
    read, written = count(usage.get("input_tokens")), count(usage.get("output_tokens"))
    if usage.get("total_tokens") is None and read is not None and written is not None:
        usage["total_tokens"] = read + written
    for key, needed in (("input_tokens_details", "cached_tokens"), ("output_tokens_details", "reasoning_tokens")):
        if type(usage.get(key)) is dict and usage[key].get(needed) is None:
            usage[key][needed] = 0


def _is_unreadable(type: str) -> bool:
    """Whether an item has no type, or has another wire's word for a call. Nobody has checked what it holds."""
    return type in ("", "function") or bool(is_call_key(type))


def _may_be_a_call(data: Json) -> bool:
    """A tool search may say only at its end who has to run it, so until then we assume that the client does."""
    stated = {key: value for key, value in data.items() if value}
    return bool(kind_of(data) or kind_of({"execution": "client"} | stated))
