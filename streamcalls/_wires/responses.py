"""OpenAI Responses."""

from typing import Any

from msgspec import Struct

from .._core.builder import Builder
from .._core.draft import Draft, as_text
from .._events import Kind
from .._faults import CUT_OFF
from .._json.loading import dump
from .._shapes import Fields, copy_of, count, entries, fields, label, says_something, string
from .._transcript import Answer, Block, Transcript
from .base import Wire, as_sent, raise_if_error, server_error

_ARGUMENT_DELTAS = {
    "response.function_call_arguments.delta": "function_call",
    "response.custom_tool_call_input.delta": "custom_tool_call",
}
_ARGUMENTS_DONE = {kind.replace(".delta", ".done"): item for kind, item in _ARGUMENT_DELTAS.items()}
_PROSE_DELTAS = {
    "response.output_text.delta": "output_text",
    "response.refusal.delta": "refusal",
    "response.reasoning_summary_text.delta": "summary_text",
    "response.reasoning_text.delta": "reasoning_text",
}
_CUT_SHORT = ("incomplete", "failed", "cancelled")
_TERMINAL = tuple(f"response.{status}" for status in ("completed", *_CUT_SHORT))
_AWAITS_CLIENT = ("computer_call", "local_shell_call", "apply_patch_call", "mcp_approval_request")
_MAY_AWAIT_CLIENT = ("tool_search_call", "video_metadata_call", "video_read_call")


class _Item(Struct, eq=False):
    type: str
    ids: tuple[str, ...]
    block: Block
    draft: Draft | None = None
    done: bool = False
    stated: str = ""  # The arguments as they last came whole.
    streamed: dict[str, list[str]] = {}  # Prose that came in deltas, by the type of its part.


def _kind(item: Fields) -> Kind | None:
    """How the client has to answer an item, by allow-list. None for all that it need not answer."""
    kind = item.get("type")
    if kind == "function_call":
        return "function"
    if kind == "custom_tool_call":
        return None if string(item.get("call_id")).startswith("xs_") else "custom"  # xAI's own searches.
    if kind == "shell_call":
        return None if string(fields(item.get("environment")).get("type")).startswith("container") else "builtin"
    return (
        "builtin" if kind in _AWAITS_CLIENT or kind in _MAY_AWAIT_CLIENT and item.get("execution") == "client" else None
    )


class Responses(Wire):
    normal = frozenset({"completed"})
    refused = frozenset({"content_filter"})

    def __init__(self, turn: Builder, choice: int) -> None:
        super().__init__(turn, choice)
        self.items: list[_Item] = []
        self.summed_up = 0  # How many of `items` an earlier final output has covered.
        self.by_index: dict[Any, _Item] = {}
        self.by_id: dict[Any, _Item] = {}

    @staticmethod
    def recognises(event: Fields) -> bool:
        return string(event.get("type")).startswith("response.") or event.get("object") == "response"

    def read(self, event: Fields) -> None:
        kind = string(event.get("type"))
        if kind in _ARGUMENT_DELTAS:
            item = self._find(event.get("output_index"), event.get("item_id"))
            if item is None or item.type in ("message", "reasoning"):  # Its start is lost; its end may bring a name.
                item = self._add({"type": _ARGUMENT_DELTAS[kind]}, event)
            if item.draft:
                item.draft.add_value(event.get("delta"))
            return
        if kind in _PROSE_DELTAS:
            part = _PROSE_DELTAS[kind]
            item = self._find(event.get("output_index"), event.get("item_id"))
            if item is None or item.draft:
                item = self._add({"type": "message" if part in ("output_text", "refusal") else "reasoning"}, event)
            self._add_prose(item, part, string(event.get("delta")))
            return
        if kind in _ARGUMENTS_DONE:
            item = self._find(event.get("output_index"), event.get("item_id"))
            _restate(item or self._add({"type": _ARGUMENTS_DONE[kind], "name": event.get("name")}, event), event)
        elif kind == "response.output_item.added":
            self._add(copy_of(event.get("item")), event)
        elif kind == "response.output_item.done":
            data = copy_of(event.get("item"))
            id = data.get("id") if string(data.get("id")) in self.by_id else data.get("call_id")
            item = self._find(event.get("output_index"), id)
            self._finish(item if item and _is_same(item, data) else self._add(data, event), data)
        elif kind in _TERMINAL:
            self._read_response(fields(event.get("response")), kind.removeprefix("response."))
        elif event.get("object") == "response":
            self._read_response(event, string(event.get("status")))
        else:
            raise_if_error(event)
        self.turn.release()

    def close(self) -> None:
        for item in self.items:
            if not item.done and item.draft is None:
                self._finish(item, item.block.data, cut=True)

    def _find(self, index: Any, id: Any) -> _Item | None:
        """Some servers change an item's id on every event, and others send no index or a wrong one."""
        item = self.by_index.get(index) if type(index) is int else None
        if item and id in item.ids:
            return item
        latest = self.items[-1] if self.items and type(index) is not int else None
        return self.by_id.get(label(id)) or item or latest

    def _add(self, data: dict[str, Any], event: Fields) -> _Item:
        ids = tuple(filter(None, map(string, (data.get("id"), data.get("call_id"), event.get("item_id")))))
        item = _Item(string(data.get("type")), ids, Block("dropped", data))
        self.items.append(item)
        self.blocks.append(item.block)
        self.by_index[label(event.get("output_index"))] = item
        for id in ids:
            self.by_id.setdefault(id, item)
        kind = _kind(data)
        if kind in ("function", "custom"):
            self._begin(item, kind, string(data.get("name")))
            _restate(item, data)
        return item

    def _begin(self, item: _Item, kind: Kind, name: str) -> Draft:
        data = item.block.data
        id = string(data.get("call_id")) or string(data.get("id"))
        item.draft = self.turn.draft(id, name, kind, string(data.get("namespace")) or None)
        item.draft.twin = bool(id) and self.by_id.get(id, item) is not item
        item.block.role, item.block.calls = "call", self.turn.begin(item.draft).calls
        return item.draft

    def _finish(self, item: _Item, data: dict[str, Any], cut: bool = False) -> None:
        """Take the item's final form, which is the one to replay."""
        draft = item.draft
        _restate(item, data)
        cut_off = cut or data.get("status") == "incomplete"
        if item.done:
            if draft and cut_off:
                _doubt(draft)
            if data.get("encrypted_content") and not item.block.data.get("encrypted_content"):
                item.block.data["encrypted_content"] = data["encrypted_content"]  # LiteLLM sends it only at the end.
            return
        item.done = True
        data.pop("parsed_arguments", None)  # Added by the SDK's `.stream()` helper.
        item.block.data = data
        if draft:
            if not draft.calls:
                draft.id = string(data.get("call_id")) or draft.id
                draft.namespace = string(data.get("namespace")) or draft.namespace
                draft.rename(string(data.get("name")) or draft.name)
        elif _kind(data) == "builtin":
            draft = self._begin(item, "builtin", item.type)
            draft.add(dump(data))
        else:
            self._finish_other(item, data, cut)
            return
        if cut_off:
            _doubt(draft)
        self.turn.end(draft)

    def _finish_other(self, item: _Item, data: dict[str, Any], cut: bool) -> None:
        if item.type.endswith("_call") or item.type == "program":
            self.turn.provider_calls.append(string(data.get("name")) or item.type.removesuffix("_call"))
        if item.type in ("message", "reasoning"):
            whole: dict[str, str] = {}
            for part in (*entries(data.get("summary")), *entries(data.get("content"))):
                if type(part) is dict and string(part.get("type")) in _PROSE_DELTAS.values():
                    part.pop("parsed", None)  # Also the helper's.
                    text = string(part.get("text")) or string(part.get("refusal"))
                    whole[part["type"]] = whole.get(part["type"], "") + text
            for kind, text in whole.items():
                streamed = "".join(item.streamed.get(kind, ()))
                if text.startswith(streamed):
                    self._add_prose(item, kind, text[len(streamed) :])
        if item.type == "message":
            item.block.role, item.block.pieces = "text", item.streamed.get("output_text", [])
            item.block.data = {} if cut else data
        elif item.type and not cut:  # An unfinished item's encrypted content may be partial.
            item.block.role = "other"

    def _add_prose(self, item: _Item, part: str, text: str) -> None:
        if text:
            item.streamed.setdefault(part, []).append(text)
            turn = self.turn
            (turn.say if part == "output_text" else turn.refuse if part == "refusal" else turn.think)(text)

    def _read_response(self, response: Fields, status: str) -> None:
        """The final output repeats the streamed items. It may also be empty, or the only place that has them."""
        status = response["status"] if response.get("status") in _CUT_SHORT else status
        output = [copy_of(data) for data in entries(response.get("output"))]
        known: list[_Item | None] = []
        claimed: set[_Item | None] = set()
        for data in output:
            match = self._known(data)
            known.append(None if match in claimed else match)
            claimed.add(match)
        unclaimed: dict[str, list[_Item]] = {}
        for item in reversed(self.items[self.summed_up :]):
            if item not in claimed:
                unclaimed.setdefault(item.type, []).append(item)
        for data, match in zip(output, known, strict=True):
            same_type = unclaimed.get(string(data.get("type")))
            item = match or (same_type.pop() if same_type else self._add(data, {}))
            # A response that was cut also lists the call that it was in the middle of.
            is_open = data.get("status") == "in_progress" or data is output[-1] and data.get("status") != "completed"
            is_cut = is_open and not item.done and status not in ("completed", "")
            self._finish(item, data, is_cut and _kind(data) is not None)
        self.summed_up = len(self.items)
        usage = fields(response.get("usage"))
        self.report_usage(count(usage.get("input_tokens")), count(usage.get("output_tokens")))
        self.stop(fields(response.get("incomplete_details")).get("reason") or status)
        if self.turn.finish == "max_output_tokens" and self.items:
            self._doubt_last_custom_call(self.items[-1].draft)
        if says_something(response.get("error")):
            raise server_error(response["error"])
        if status == "failed":
            raise server_error("the response failed")

    def _doubt_last_custom_call(self, draft: Draft | None) -> None:
        """LiteLLM reports one as completed although the tokens ran out in it. If it has left, it is taken back."""
        if draft and draft.kind == "custom":
            _doubt(draft)
            self.turn.retracted.update(call.id for call in draft.calls if call.ok)

    def _known(self, data: Fields) -> _Item | None:
        items = (self.by_id.get(string(data.get(key))) for key in ("id", "call_id"))
        return next((item for item in items if item and item.type == data.get("type")), None)

    @staticmethod
    def reply(transcript: Transcript) -> list[Any]:
        items, outputs = [], []
        for block, answer in transcript:
            if answer:
                item, output = _answered(as_sent(block.data), answer)
                items.append(item)
                outputs.append(output)
            elif block.role == "other" or block.data and not transcript.rewritten:
                items.append(as_sent(block.data))
            elif block.text:
                items.append({"role": "assistant", "content": block.text})
        while items and items[-1].get("type") == "reasoning":  # Refused without the item that it led to.
            items.pop()
        return items + outputs


def _is_same(item: _Item, data: Fields) -> bool:
    """Whether a done event is this item's, and not that of a new one which was never announced."""
    return item.type == data.get("type") and not (item.done and item.block.data.get("call_id") != data.get("call_id"))


def _doubt(draft: Draft) -> None:
    """The item was cut. Only an object that has something in it can show by itself whether it is whole."""
    if not draft.calls and (draft.kind != "function" or draft.text().strip("{} \t\r\n") in ("", "null")):
        draft.fail(CUT_OFF)


def _restate(item: _Item, source: Fields) -> None:
    """Arguments come whole up to three more times. Until the release the latest counts; after it, it is late text."""
    draft = item.draft
    if draft is None or draft.kind == "builtin":
        return
    text = as_text(source.get("arguments" if draft.kind == "function" else "input"))
    if not text or text == item.stated and item.done or text == "{}" and not draft.is_blank():
        return
    item.stated = text
    if not (draft.calls or draft.is_blank()):
        if text == draft.text():
            draft.share(text)
            return
        draft.clear()
    draft.add(text)


def _answered(item: dict[str, Any], answer: Answer) -> tuple[dict[str, Any], Any]:
    call = answer.call
    if call.ok and call.kind == "builtin":
        if answer.is_error or type(answer.value) is not dict:
            raise TypeError(f"the result for the built-in call {call.id!r} must be the provider's reply item")
        return item, answer.value
    if item.get("type") == "custom_tool_call":
        item["input"] = call.raw
    else:
        # A built-in call that cannot be answered in its own form goes back as a function call.
        item = item if item.get("type") == "function_call" else {"type": "function_call"}
        item["arguments"] = answer.arguments_text
    item.update(call_id=call.id, name=answer.name)
    if call.namespace:
        item["namespace"] = call.namespace
    if not call.ok:
        item.pop("status", None)
    return item, {"type": f"{item['type']}_output", "call_id": call.id, "output": answer.content}
