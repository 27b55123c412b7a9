"""Reads Responses' events and whole responses.

    {"type": "response.created", "response": {"id": "resp_1", "output": []}}
    {"type": "response.output_item.added", "output_index": 0,
     "item": {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": "get_weather", "arguments": ""}}
    {"type": "response.function_call_arguments.delta", "output_index": 0, "item_id": "fc_1", "delta": "{\\"ci"}
    {"type": "response.function_call_arguments.done", "output_index": 0, "item_id": "fc_1", "arguments": "..."}
    {"type": "response.output_item.done", "output_index": 0, "item": {"type": "function_call", "arguments": "..."}}
    {"type": "response.completed", "response": {"status": "completed", "output": [...], "usage": {...}}}

So a call's arguments come in fragments and then whole three more times. Gateways leave out any of these.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from ..._core.buffer import TextBuffer
from ..._core.builder import Builder
from ..._core.events import Kind
from ..._core.faults import CUT_OFF
from ..._core.json.loading import dump
from ..._core.json.splitting import is_placeholder
from ..._core.pending import PendingCall
from ..._core.progress import Stop
from ..._core.quirks import Quirk
from ..._core.reader import AnswerSink, Reader
from ..._core.record import ProviderPart, ReasoningPart, StreamedPart, TextPart
from ..._core.shapes import Fields, copy_of, entries, fields, label, says_something, string
from ..errors import raise_if_error, server_error
from ..usage import responses_usage
from .events import (
    ARGUMENT_DELTAS,
    ARGUMENTS_DONE,
    ITEM_ADDED,
    ITEM_DONE,
    ITEM_OF_CONTENT,
    LAST_EVENTS,
    PROSE_DELTAS,
    UNFINISHED_STATUSES,
    api_of,
)
from .items import Item, Items, UnaddressedArguments, ids_of, kind_of

_PROSE_ITEMS: dict[str, type[StreamedPart]] = {"message": TextPart, "reasoning": ReasoningPart}
_LOADS_TOOLS = ("tool_search_output", "additional_tools")


def recognises(event: Fields) -> bool:
    return api_of(event) == "responses"


class ResponsesReader(Reader):
    stops = {"completed": Stop.NORMAL, "content_filter": Stop.REFUSED, "steered": Stop.CONTINUED}

    def __init__(
        self, builder: Builder, answer: AnswerSink, choice: int, prose_deltas: Mapping[str, str] = PROSE_DELTAS
    ) -> None:
        """Realtime has the same items, and gives its own names for the `prose_deltas`."""
        Reader.__init__(self, builder, answer, choice)
        self.items = Items(builder)
        self._prose_deltas = prose_deltas
        self._unaddressed = UnaddressedArguments()
        self._is_streamed = False
        self._awaits_message = False  # The server has run a program, and the model has not spoken since.

    def read(self, event: Fields) -> None:
        kind = event.get("type")
        if type(kind) is not str:
            kind = string(kind)
        if kind in ARGUMENT_DELTAS:
            item = self.items.find(event.get("output_index"), event.get("item_id"))
            if item is None or item.type in _PROSE_ITEMS:  # A later event may bring this call's name.
                item = self._add_unannounced({"type": ARGUMENT_DELTAS[kind]}, event)
            if item.call:
                self.builder.add(item.call, event.get("delta"))
        elif content_type := self._prose_deltas.get(kind):
            item = self.items.find(event.get("output_index"), event.get("item_id"))
            if item is None or item.call:
                item = self._add_unannounced({"type": ITEM_OF_CONTENT[content_type]}, event)
            self._add_prose(item, content_type, string(event.get("delta")))
        else:
            self._read_other_event(kind, event)

    def close(self) -> None:
        self._fail_calls_in_doubt()
        for item in self.items.all:
            if not item.is_done and item.call is None:
                self._finish(item, item.part.data, is_cut=True)

    def _read_other_event(self, kind: str, event: Fields) -> None:
        if kind in ARGUMENTS_DONE:
            self._read_arguments_done(ARGUMENTS_DONE[kind], event)
        elif kind == ITEM_ADDED:
            self._read_item_added(copy_of(event.get("item")), event)
        elif kind == ITEM_DONE:
            self._read_item_done(copy_of(event.get("item")), event)
        elif kind == "response.created":
            self._is_streamed = True
            self._start(fields(event.get("response")))
        elif kind in LAST_EVENTS:
            self._read_response(fields(event.get("response")), kind.removeprefix("response."))
        elif event.get("object") == "response":
            is_end_of_stream = self.builder.id is not None and event.get("id") == self.builder.id
            if not is_end_of_stream:
                self._start(event)
            self._read_response(event, string(event.get("status")))
        elif kind != "response.steer.failed":  # That one's error is only about the steering input.
            raise_if_error(event)

    def _start(self, response: Fields) -> None:
        self.builder.start(string(response.get("id")), string(response.get("model")))

    # An item begins

    def _read_item_added(self, data: dict[str, Any], event: Fields) -> None:
        """Some servers announce an item twice, or only after its first argument text."""
        item = self.items.by_index.get(label(event.get("output_index")))
        if item is None or not _is_announced_by(item, data, event):
            self._add(data, event)
            return
        self.items.name(item, ids_of(data, event))
        if item.call:
            self.builder.note(Quirk.CALL_BEGUN_AGAIN if item.call.name else Quirk.START_MISSING)
            self._update_call(item.call, data)
            self._restate(item, data)
            self.builder.parts.replay(item.part, _without_arguments(data))

    def _add_unannounced(self, data: dict[str, Any], event: Fields) -> Item:
        self.builder.note(Quirk.START_MISSING)
        return self._add(data, event)

    def _add(self, data: dict[str, Any], event: Fields) -> Item:
        type, kind, index = string(data.get("type")), kind_of(data), label(event.get("output_index"))
        if kind in ("function", "custom"):
            call = self._begin(data, kind, string(data.get("name")), index)
            item = Item(type, ids_of(data, event), call.part, call)
            self._unaddressed.open[item] = None
            if kind == "custom" or data.get("arguments") != "":
                self._restate(item, data)
        else:  # Only a message can go back unfinished. Another item's encrypted content may be partial.
            part = self.builder.open_part(_PROSE_ITEMS.get(type, ProviderPart), data, is_replayed=type == "message")
            item = Item(type, ids_of(data, event), part)
        self.items.add(item, index)
        if type in ("program", "program_output", "message"):
            self._awaits_message = type != "message"
        return item

    def _begin(self, data: dict[str, Any], kind: Kind, name: str, index: Any = None) -> PendingCall:
        id = string(data.get("call_id")) or string(data.get("id"))
        call = self.builder.new_call(id, name, kind, index, namespace=string(data.get("namespace")) or None)
        return self.begin(call, data if kind == "builtin" else _without_arguments(data))

    # More of an item

    def _add_prose(self, item: Item, content_type: str, text: str) -> None:
        if not text:
            return
        if content_type not in item.streamed:
            item.streamed[content_type] = TextBuffer(self.builder.budget)
        item.streamed[content_type].add(text)
        if content_type == "output_text":
            self.answer.say(text)
        elif content_type == "refusal":
            self.builder.refuse(text)
        else:
            self.builder.think(text)
        self.builder.report_field(item.part, content_type, text)

    def _read_arguments_done(self, type: str, event: Fields) -> None:
        index, id = event.get("output_index"), event.get("item_id")
        item = self._unaddressed.next() if index is None and not id else None
        if item:
            self.builder.note(Quirk.EVENT_UNADDRESSED)
        else:
            item = self.items.find(index, id) or self._add_unannounced({"type": type, "name": event.get("name")}, event)
        self._unaddressed.open.pop(item, None)
        self._restate(item, event)
        for settled in self._unaddressed.settled():
            if settled.is_done and settled.call:
                self.builder.end(settled.call)

    def _update_call(self, call: PendingCall, data: Fields) -> None:
        id, name, namespace = data.get("call_id"), data.get("name"), data.get("namespace")
        if not call.released_as and (id, name, namespace) != (call.id, call.name, call.namespace):
            self.builder.identify(call, string(id), namespace=string(namespace))
            self.builder.rename(call, string(name) or call.name)

    def _restate(self, item: Item, source: Fields) -> bool:
        """Read the whole arguments in an event or an item, and say whether there were any."""
        call = item.call
        if call is None or call.kind == "builtin":
            return False
        text = source.get("arguments" if call.kind == "function" else "input")
        if type(text) is not str:
            text = self.builder.as_text(text)
        name = string(source.get("name"))
        if text and self._is_streamed and call.is_blank() and not is_placeholder(text):
            self.builder.note(Quirk.ARGUMENTS_UNSTREAMED)
        if text or name != call.name:
            self.builder.restate(call, text, name)
        return bool(text)

    # An item ends

    def _read_item_done(self, data: dict[str, Any], event: Fields) -> None:
        id = data.get("id") if string(data.get("id")) in self.items.by_id else data.get("call_id")
        item = self.items.find(event.get("output_index"), id)
        if item is None or not _is_finished_by(item, data):
            item = self._add_unannounced(data, event)
        self._finish(item, data)

    def _finish(self, item: Item, data: dict[str, Any], is_cut: bool = False) -> None:
        """Keep an item's final form for the reply. `response.completed` repeats it, so this may run twice."""
        was_done, item.is_done = item.is_done, True
        if not (item.call or was_done) and kind_of(data) == "builtin":  # Only now do we know all that it asks.
            item.call = self._begin(data, "builtin", item.type)
            item.part = item.call.part
            self.builder.add_whole(item.call, dump(data))
        if item.call:
            self._finish_call(item, item.call, data, was_done, is_cut or data.get("status") == "incomplete")
            return
        if not was_done:
            self._finish_other(item, data, is_cut)
        elif data.get("encrypted_content") and not item.part.data.get("encrypted_content"):  # LiteLLM sends it late.
            item.part.data["encrypted_content"] = self.builder.budget.charge(data["encrypted_content"])
        self.builder.close_part(item.part, data, is_whole=not is_cut)

    def _finish_call(self, item: Item, call: PendingCall, data: dict[str, Any], was_done: bool, is_cut: bool) -> None:
        self._unaddressed.open.pop(item, None)
        if self._restate(item, data):
            self._unaddressed.in_doubt.pop(item, None)
        elif was_done:
            self._compare_final_form(call, data)
        if not was_done and call.kind != "builtin":
            self._update_call(call, data)
            self.builder.parts.replay(item.part, _without_arguments(data))
        if is_cut and not call.released_as and not _can_show_it_is_whole(call):
            self.builder.fail(call, CUT_OFF)
        if item not in self._unaddressed.in_doubt:
            self.builder.end(call)

    def _compare_final_form(self, call: PendingCall, data: Fields) -> None:
        """A call that was done has come again, with no argument text."""
        if call.kind != "builtin":
            if not call.is_blank():
                self.builder.note(Quirk.FINAL_OMITS)
        elif _asks_something_else(data, call.part.data):
            self.builder.note(Quirk.FINAL_CONTRADICTS)
            self.builder.withdraw(call)

    def _finish_other(self, item: Item, data: dict[str, Any], is_cut: bool) -> None:
        builder = self.builder
        if item.type.endswith("_call") or item.type == "program":
            builder.ran_by_provider(string(data.get("name")) or item.type.removesuffix("_call"))
        if item.type in _PROSE_ITEMS:
            self._add_unstreamed_prose(item, data)
        if not is_cut:
            if item.type:
                builder.parts.replay(item.part, data)
            if item.type in _LOADS_TOOLS:
                builder.load_tools([*entries(data.get("tools"))])
        elif item.type == "message":  # It goes back as plain text, since the server never finished the item.
            builder.parts.replay(item.part, {"phase": data["phase"]} if "phase" in data else {})

    def _add_unstreamed_prose(self, item: Item, data: Fields) -> None:
        for content_type, text in _prose_of(data).items():
            streamed = item.streamed[content_type].joined() if content_type in item.streamed else ""
            if text.startswith(streamed) and text != streamed:
                if content_type == "output_text" and self._is_streamed:
                    self.builder.note(Quirk.TEXT_UNSTREAMED)
                self._add_prose(item, content_type, text[len(streamed) :])
        item.streamed.clear()

    # The response ends

    def _read_response(self, response: Fields, status: str) -> None:
        builder = self.builder
        if response.get("status") in UNFINISHED_STATUSES:
            status = response["status"]
        builder.identify_response("" if builder.id else string(response.get("id")), string(response.get("model")))
        self._read_output(entries(response.get("output")), has_completed=status in ("completed", ""))
        builder.count(responses_usage(fields(response.get("usage"))))
        self._read_stop(fields(response.get("incomplete_details")).get("reason") or status, status)
        if says_something(response.get("error")):
            raise server_error(response["error"])
        if status == "failed":
            raise server_error("the response failed")
        builder.conclude()

    def _read_stop(self, reason: Any, status: str) -> None:
        builder, progress = self.builder, self.builder.progress
        self.stop(reason)
        if status == "completed" and progress.stop in (Stop.CUT, Stop.REFUSED):
            builder.note(Quirk.STOP_HIDES_CUT)
        if self._awaits_message and progress.in_order:
            builder.stop(Stop.PAUSED)
        last = self.items.all[-1].call if self.items.all else None
        if progress.finish == "max_output_tokens" and last and self._may_hide_a_cut(last):
            builder.fail(last, CUT_OFF)
            builder.withdraw(last)

    def _may_hide_a_cut(self, call: PendingCall) -> bool:
        """LiteLLM reports a call as completed even if the tokens ran out in it. Only a streamed brace tells."""
        came_whole = not (self._is_streamed or call.released_as)
        return call.kind == "custom" or (call.kind == "function" and came_whole)

    def _read_output(self, given: Sequence[Any], has_completed: bool) -> None:
        """The final output repeats the streamed items. It may also be empty, or the only place that has them."""
        output = [*map(fields, given)]
        for source, listed, item in zip(given, output, self.items.match(output), strict=True):
            if item and item.is_done and item.call and item.call.kind != "builtin":
                # A finished call is only compared with its listed form, so we skip the deep copy.
                is_cut = listed.get("status") == "incomplete"
                self._finish_call(item, item.call, dict(listed), was_done=True, is_cut=is_cut)
            else:
                self._read_listed_item(copy_of(source), item, has_completed, is_last=listed is output[-1])
        self.items.mark_listed()
        self._fail_calls_in_doubt()

    def _read_listed_item(self, data: dict[str, Any], item: Item | None, has_completed: bool, is_last: bool) -> None:
        is_call = kind_of(data) is not None
        if item is None:
            if is_call and self._is_streamed:
                self.builder.note(Quirk.START_MISSING)
            item = self._add(data, {})
        # A response that was cut also lists the call that it was in the middle of.
        is_open = data.get("status") == "in_progress" or (is_last and data.get("status") != "completed")
        self._finish(item, data, is_cut=is_call and is_open and not (item.is_done or has_completed))

    def _fail_calls_in_doubt(self) -> None:
        """Arguments with no id or index go to the calls in order. If some never came, the rest may be mismatched."""
        for item in self._unaddressed.in_doubt:
            if item.call:
                self.builder.fail(item.call, CUT_OFF)


def _is_announced_by(item: Item, data: Fields, event: Fields) -> bool:
    """Whether an `added` event is for this item, which we have already, and not for a new one at its index."""
    if item.is_done or item.type != data.get("type") or set(ids_of(data, event)).isdisjoint(item.ids):
        return False
    return not (item.call and item.call.name and not item.call.is_blank())


def _is_finished_by(item: Item, data: Fields) -> bool:
    """Whether a `done` event is for this item, and not for a new one that was never announced."""
    is_another_call = item.is_done and item.part.data.get("call_id") != data.get("call_id")
    return item.type == data.get("type") and not is_another_call


def _can_show_it_is_whole(call: PendingCall) -> bool:
    """Only an object with something in it can, by its closing brace."""
    return call.kind == "function" and call.buffer.text().strip("{} \t\r\n") not in ("", "null")


def _asks_something_else(final: Fields, earlier: Fields) -> bool:
    """Whether a built-in call's final form has another value for something that the call asks for."""
    asked = (key for key in final if key not in ("id", "call_id", "status", "created_by"))
    return any(final[key] and earlier.get(key) and final[key] != earlier[key] for key in asked)


def _prose_of(item: Fields) -> dict[str, str]:
    """All of an item's prose, by the type of its content."""
    texts: dict[str, list[str]] = {}
    for content in (*entries(item.get("summary")), *entries(item.get("content"))):
        if type(content) is dict and string(content.get("type")) in ITEM_OF_CONTENT:
            content.pop("parsed", None)  # The SDK's `.stream()` helper adds this, and the server would refuse it.
            texts.setdefault(content["type"], []).append(string(content.get("text")) or string(content.get("refusal")))
    return {content_type: "".join(pieces) for content_type, pieces in texts.items()}


def _without_arguments(data: dict[str, Any]) -> dict[str, Any]:
    """The call itself keeps the arguments. The SDK's `.stream()` helper adds `parsed_arguments`."""
    rest = data.copy()
    rest.pop("arguments", None)
    rest.pop("input", None)
    rest.pop("parsed_arguments", None)
    return rest
