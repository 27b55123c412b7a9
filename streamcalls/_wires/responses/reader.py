"""Responses' events and whole responses into the builder."""

from collections.abc import Callable, Sequence
from typing import Any

from ..._core.builder import Builder
from ..._core.draft import Draft
from ..._core.events import Kind
from ..._core.faults import CUT_OFF
from ..._core.json.loading import dump
from ..._core.json.splitting import is_placeholder
from ..._core.quirks import Quirk
from ..._core.record import ProviderPart, ReasoningPart, StreamedPart, TextPart
from ..._core.shapes import Fields, copy_of, count, entries, fields, label, says_something, string
from ..._core.states import Stop
from ..base import Wire
from ..errors import raise_if_error, server_error
from ..usage import openai_usage
from .items import Item, Items, ids_of, kind_of
from .kin import api_of
from .reply import reply
from .unaddressed import Line

_ARGUMENT_DELTAS = {
    "response.function_call_arguments.delta": "function_call",
    "response.custom_tool_call_input.delta": "custom_tool_call",
}
_ARGUMENTS_DONE = {kind.replace(".delta", ".done"): item for kind, item in _ARGUMENT_DELTAS.items()}
PROSE_DELTAS = {
    "response.output_text.delta": "output_text",
    "response.refusal.delta": "refusal",
    "response.reasoning_summary_text.delta": "summary_text",
    "response.reasoning_text.delta": "reasoning_text",
}
_PROSE_ITEMS: dict[str, type[StreamedPart]] = {"message": TextPart, "reasoning": ReasoningPart}
_CUT_SHORT = ("incomplete", "failed", "cancelled")
TERMINAL = tuple(f"response.{status}" for status in ("completed", *_CUT_SHORT))
_LOADS_TOOLS = ("tool_search_output", "additional_tools")


class Responses(Wire):
    stops = {"completed": Stop.NORMAL, "content_filter": Stop.REFUSED, "steered": Stop.CONTINUED}
    reply = staticmethod(reply)
    prose_deltas = PROSE_DELTAS
    can_be_stored = True
    has_events = False  # It is streamed, and not whole.
    awaits_message = False  # A program has run, and the model has not spoken since.

    def __init__(self, builder: Builder, say: Callable[[str], None], choice: int) -> None:
        super().__init__(builder, say, choice)
        self.items = Items(builder)
        self.line = Line()

    @staticmethod
    def recognises(event: Fields) -> bool:
        return api_of(event) == "responses"

    def read(self, event: Fields) -> None:
        kind = event.get("type")
        if type(kind) is not str:
            kind = string(kind)
        if kind in _ARGUMENT_DELTAS:
            try:  # Nearly always, its index and its id both point to one call.
                item = self.items.by_index[index := event["output_index"]]
                draft = item.draft if event["item_id"] in item.ids and index is not None else None
            except (KeyError, TypeError):
                draft = None
            if draft or (draft := self._find_call(_ARGUMENT_DELTAS[kind], event).draft):
                self.builder.add(draft, event.get("delta"))
        elif part := self.prose_deltas.get(kind):
            host = self.items.find(event.get("output_index"), event.get("item_id"))
            if host is None or host.draft:
                is_spoken = part in ("output_text", "refusal")
                host = self._add_unannounced({"type": "message" if is_spoken else "reasoning"}, event)
            self._add_prose(host, part, string(event.get("delta")))
        else:
            self._read_boundary(kind, event)
            self.builder.release()

    def close(self) -> None:
        self._give_up_on_line()
        for item in self.items.all:
            if not item.is_done and item.draft is None:
                self._finish(item, item.part.data, is_cut=True)

    def _find_call(self, type: str, event: Fields) -> Item:
        """For a fragment whose index and id do not both point to one call. A later event may bring its name."""
        item = self.items.find(event.get("output_index"), event.get("item_id"))
        return item if item and item.type not in _PROSE_ITEMS else self._add_unannounced({"type": type}, event)

    def _read_boundary(self, kind: str, event: Fields) -> None:
        if kind in _ARGUMENTS_DONE:
            self._read_arguments_done(_ARGUMENTS_DONE[kind], event)
        elif kind == "response.output_item.added":
            self._read_added(copy_of(event.get("item")), event)
        elif kind == "response.output_item.done":
            data = copy_of(event.get("item"))
            id = data.get("id") if string(data.get("id")) in self.items.by_id else data.get("call_id")
            item = self.items.find(event.get("output_index"), id)
            self._finish(item if item and _is_same(item, data) else self._add_unannounced(data, event), data)
        elif kind == "response.created":
            self.has_events = True
            self._start(fields(event.get("response")))
        elif kind in TERMINAL:
            self._read_response(fields(event.get("response")), kind.removeprefix("response."))
        elif event.get("object") == "response":
            if self.builder.id is None or event.get("id") != self.builder.id:  # Else it closes the stream.
                self._start(event)
            self._read_response(event, string(event.get("status")))
        elif kind != "response.steer.failed":  # Its error is about the steering input alone.
            raise_if_error(event)

    def _start(self, response: Fields) -> None:
        self.builder.start(string(response.get("id")), string(response.get("model")))

    def _read_arguments_done(self, type: str, event: Fields) -> None:
        index, id = event.get("output_index"), event.get("item_id")
        item = self.line.next() if index is None and not id else None
        if item:
            self.builder.note(Quirk.EVENT_UNADDRESSED)
        item = item or self.items.find(index, id)
        item = item or self._add_unannounced({"type": type, "name": event.get("name")}, event)
        self.line.open.pop(item, None)
        self._restate(item, event)
        for settled in self.line.settled() if self.line.in_doubt else ():
            if settled.is_done and settled.draft:
                self.builder.end(settled.draft)

    def _read_added(self, data: dict[str, Any], event: Fields) -> None:
        """An item may be announced twice, or after its first argument text."""
        item = self.items.by_index.get(label(event.get("output_index")))
        if item is None or not _is_announced_by(item, data, event):
            self._add(data, event)
            return
        self.items.name(item, ids_of(data, event))
        if item.draft:
            self.builder.note(Quirk.CALL_BEGUN_AGAIN if item.draft.name else Quirk.START_MISSING)
            self._update_call(item.draft, data)
            self._restate(item, data)
            self.builder.replay(item.part, _without_arguments(data))

    def _add_unannounced(self, data: dict[str, Any], event: Fields) -> Item:
        self.builder.note(Quirk.START_MISSING)
        return self._add(data, event)

    def _add(self, data: dict[str, Any], event: Fields) -> Item:
        type, kind, index = string(data.get("type")), kind_of(data), label(event.get("output_index"))
        if kind in ("function", "custom"):
            draft = self._begin(data, kind, string(data.get("name")), index)
            item = Item(type, ids_of(data, event), draft.part, draft)
            self.line.open[item] = None
            if kind == "custom" or data.get("arguments") != "":
                self._restate(item, data)
        else:  # Only a message can go back unfinished. Other items' encrypted content may be partial.
            part = self.builder.open(_PROSE_ITEMS.get(type, ProviderPart), data, is_replayed=type == "message")
            item = Item(type, ids_of(data, event), part)
        self.items.add(item, index)
        if type in ("program", "program_output", "message"):
            self.awaits_message = type != "message"
        return item

    def _begin(self, data: dict[str, Any], kind: Kind, name: str, index: Any = None) -> Draft:
        id, namespace = string(data.get("call_id")) or string(data.get("id")), data.get("namespace")
        draft = self.builder.draft(id, name, kind, index, namespace=(namespace and string(namespace)) or None)
        return self.begin(draft, data if kind == "builtin" else _without_arguments(data))

    def _update_call(self, draft: Draft, data: Fields) -> None:
        id, name, namespace = data.get("call_id"), data.get("name"), data.get("namespace")
        if not draft.calls and (id, name, namespace) != (draft.id, draft.name, draft.namespace):
            self.builder.identify(draft, string(id), namespace=string(namespace))
            draft.rename(string(name) or draft.name)

    def _restate(self, item: Item, source: Fields) -> bool:
        """Arguments come whole up to three more times. Returns whether these were any."""
        draft = item.draft
        if draft is None or draft.kind == "builtin":
            return False
        text, name = source.get("arguments" if draft.kind == "function" else "input"), source.get("name", "")
        if type(text) is not str or type(name) is not str:
            text, name = self.builder.as_text(text), string(name)
        if text and draft.is_blank() and self.has_events and not is_placeholder(text):
            self.builder.note(Quirk.ARGUMENTS_UNSTREAMED)
        if text or name != draft.name:
            self.builder.restate(draft, text, name)
        return bool(text)

    def _finish(self, item: Item, data: dict[str, Any], is_cut: bool = False) -> None:
        """Take the item's final form, which is the one to replay."""
        was_done, item.is_done = item.is_done, True
        if not (item.draft or was_done) and kind_of(data) == "builtin":
            item.draft = self._begin(data, "builtin", item.type)
            item.part = item.draft.part
            item.draft.add(dump(data))
        if item.draft:
            self._finish_call(item, item.draft, data, was_done, is_cut or data.get("status") == "incomplete")
        elif not was_done:
            self._finish_other(item, data, is_cut)
        elif data.get("encrypted_content") and not item.part.data.get("encrypted_content"):
            item.part.data["encrypted_content"] = self.builder.hold(data["encrypted_content"])  # LiteLLM's comes late.

    def _finish_call(self, item: Item, draft: Draft, data: dict[str, Any], was_done: bool, is_cut: bool) -> None:
        self.line.open.pop(item, None)
        if self._restate(item, data):
            self.line.in_doubt.pop(item, None)
        elif was_done and draft.kind != "builtin" and not draft.is_blank():
            self.builder.note(Quirk.FINAL_OMITS)
        elif was_done and draft.kind == "builtin" and _contradicts(data, item.part.data):
            self.builder.note(Quirk.FINAL_CONTRADICTS)
            self.builder.withdraw(draft)
        if not was_done and draft.kind != "builtin":
            self._update_call(draft, data)
            self.builder.replay(item.part, _without_arguments(data))
        # Only an object that has something in it can show by itself whether it is whole.
        if is_cut and not draft.calls and (draft.kind != "function" or draft.text().strip("{} \t\r\n") in ("", "null")):
            draft.fail(CUT_OFF)
        if item not in self.line.in_doubt:
            self.builder.end(draft)

    def _finish_other(self, item: Item, data: dict[str, Any], is_cut: bool) -> None:
        builder = self.builder
        if item.type.endswith("_call") or item.type == "program":
            builder.ran_by_provider(string(data.get("name")) or item.type.removesuffix("_call"))
        if item.type in _PROSE_ITEMS:
            self._add_unstreamed_prose(item, data)
        if is_cut and item.type == "message":
            builder.replay(item.part, {key: data[key] for key in ("phase",) if key in data})
        elif item.type and not is_cut:
            builder.replay(item.part, data)
            if item.type in _LOADS_TOOLS:
                builder.load_tools([*entries(data.get("tools"))])

    def _add_unstreamed_prose(self, item: Item, data: Fields) -> None:
        whole: dict[str, list[str]] = {}
        for part in (*entries(data.get("summary")), *entries(data.get("content"))):
            if type(part) is dict and string(part.get("type")) in PROSE_DELTAS.values():
                part.pop("parsed", None)  # Added by the SDK's `.stream()` helper.
                whole.setdefault(part["type"], []).append(string(part.get("text")) or string(part.get("refusal")))
        for kind, texts in whole.items():
            text, streamed = "".join(texts), item.streamed[kind].joined() if kind in item.streamed else ""
            if text.startswith(streamed) and text != streamed:
                if kind == "output_text" and self.has_events:
                    self.builder.note(Quirk.TEXT_UNSTREAMED)
                self._add_prose(item, kind, text[len(streamed) :])
        item.streamed.clear()

    def _add_prose(self, item: Item, part: str, text: str) -> None:
        if not text:
            return
        if part not in item.streamed:
            item.streamed[part] = self.builder.buffer()
        item.streamed[part].add(text)
        if part == "output_text":
            self.say(text)
        elif part == "refusal":
            self.builder.refuse(text)
        else:
            self.builder.think(text)

    def _read_response(self, response: Fields, status: str) -> None:
        """The final output repeats the streamed items. It may also be empty, or the only place that has them."""
        builder = self.builder
        status = response["status"] if response.get("status") in _CUT_SHORT else status
        builder.identify_response("" if builder.id else string(response.get("id")), string(response.get("model")))
        self._read_output(entries(response.get("output")), status)
        usage = fields(response.get("usage"))
        read, written = count(usage.get("input_tokens")), count(usage.get("output_tokens"))
        details = usage.get("input_tokens_details"), usage.get("output_tokens_details")
        builder.count(openai_usage(usage, read, written, *details))
        self.stop(fields(response.get("incomplete_details")).get("reason") or status)
        if status == "completed" and builder.stopped in (Stop.CUT, Stop.REFUSED):
            builder.note(Quirk.STOP_HIDES_CUT)
        if self.awaits_message and builder.in_order:
            builder.stop(Stop.PAUSED)
        last = self.items.all[-1].draft if self.items.all else None
        if builder.finish == "max_output_tokens" and last and last.kind == "custom":
            last.fail(CUT_OFF)  # LiteLLM reports it as completed although the tokens ran out in it.
            builder.withdraw(last)
        if says_something(response.get("error")):
            raise server_error(response["error"])
        if status == "failed":
            raise server_error("the response failed")
        builder.conclude()

    def _read_output(self, given: Sequence[Any], status: str) -> None:
        output = [*map(fields, given)]
        for source, own, item in zip(given, output, self.items.match(output), strict=True):
            if item and item.is_done and item.draft and item.draft.kind != "builtin":  # Nothing of it is kept.
                self._finish_call(item, item.draft, dict(own), was_done=True, is_cut=own.get("status") == "incomplete")
                continue
            data = copy_of(source)
            if item is None and self.has_events and kind_of(data):
                self.builder.note(Quirk.START_MISSING)
            item = item or self._add(data, {})
            # A response that was cut also lists the call that it was in the middle of.
            is_open = data.get("status") == "in_progress" or (own is output[-1] and data.get("status") != "completed")
            is_cut = is_open and not item.is_done and status not in ("completed", "")
            self._finish(item, data, is_cut and kind_of(data) is not None)
        self.items.sum_up()
        self._give_up_on_line()

    def _give_up_on_line(self) -> None:
        """Fewer unaddressed arguments came than there were calls, so any of them may have gone to the wrong one."""
        for item in self.line.in_doubt:
            if item.draft:
                item.draft.fail(CUT_OFF)


def _is_announced_by(item: Item, data: Fields, event: Fields) -> bool:
    """Whether an added event is for this item, which is there already, and not for a new one at its index."""
    if item.is_done or item.type != data.get("type") or set(ids_of(data, event)).isdisjoint(item.ids):
        return False
    return not (item.draft and item.draft.name and not item.draft.is_blank())


def _is_same(item: Item, data: Fields) -> bool:
    """Whether a done event is this item's, and not that of a new one which was never announced."""
    return item.type == data.get("type") and not (item.is_done and item.part.data.get("call_id") != data.get("call_id"))


def _contradicts(final: Fields, earlier: Fields) -> bool:
    """Whether a built-in call's final form gives another value for something that the call asks."""
    asked = (key for key in final if key not in ("id", "call_id", "status", "created_by"))
    return any(final[key] and earlier.get(key) and final[key] != earlier[key] for key in asked)


def _without_arguments(data: dict[str, Any]) -> dict[str, Any]:
    """The call itself has them. `parsed_arguments` is added by the SDK's `.stream()` helper."""
    rest = data.copy()
    rest.pop("arguments", None)
    rest.pop("input", None)
    rest.pop("parsed_arguments", None)
    return rest
