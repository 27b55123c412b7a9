"""The items of a response, and which of them an event is about."""

from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from ..._core.buffer import TextBuffer
from ..._core.builder import Builder
from ..._core.events import Kind
from ..._core.pending import PendingCall
from ..._core.quirks import Quirk
from ..._core.record import Part
from ..._core.repeats import fingerprint
from ..._core.shapes import Fields, fields, label, string
from ..pairing import Pairing

_AWAITS_CLIENT = ("computer_call", "local_shell_call", "apply_patch_call", "mcp_approval_request")
_MAY_AWAIT_CLIENT = ("tool_search_call", "video_metadata_call", "video_read_call")


class Item(Struct, eq=False):
    type: str
    ids: tuple[str, ...]  # An event may name it by its `id` or by its `call_id`.
    part: Part
    call: PendingCall | None = None
    is_done: bool = False
    streamed: dict[str, TextBuffer] = {}  # This has the prose that came in deltas, by the type of its content.


def kind_of(item: Fields) -> Kind | None:
    """How the client has to answer an item. We list the types that it must answer, and any other gives None."""
    kind = item.get("type")
    if kind == "function_call":
        return "function"
    if kind == "custom_tool_call":
        is_xais_search = string(item.get("call_id")).startswith("xs_")
        return None if is_xais_search else "custom"
    if kind == "shell_call":
        is_hosted = string(fields(item.get("environment")).get("type")).startswith("container")
        return None if is_hosted else "builtin"
    awaits_client = kind in _AWAITS_CLIENT or (kind in _MAY_AWAIT_CLIENT and item.get("execution") == "client")
    return "builtin" if awaits_client else None


def ids_of(data: Fields, event: Fields) -> tuple[str, ...]:
    ids: tuple[str, ...] = ()
    for id in (data.get("id"), data.get("call_id"), event.get("item_id")):
        if id and isinstance(id, str):
            ids += (id,)
    return ids


class Items:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self.all: list[Item] = []
        self.by_index: dict[Any, Item] = {}
        self.by_id: dict[Any, Item] = {}
        self._listed_count = 0  # An earlier response in this stream has listed this many items in its output.

    def add(self, item: Item, index: Any) -> None:
        self.all.append(item)
        self.by_index[index] = item
        self.name(item, item.ids)

    def name(self, item: Item, ids: tuple[str, ...]) -> None:
        item.ids = ids
        self._builder.budget.charge("".join(ids))
        for id in ids:
            self.by_id.setdefault(id, item)

    def find(self, index: Any, id: Any) -> Item | None:
        """The item that an event's `output_index` and `item_id` point to."""
        at_index = self.by_index.get(index) if type(index) is int else None
        if at_index and id in at_index.ids:
            return at_index
        return self.by_id.get(label(id)) or self._guess(at_index, index, id)

    def _guess(self, item: Item | None, index: Any, id: Any) -> Item | None:
        """Copilot changes an item's id on every event, and some gateways send no index."""
        if type(index) is not int and self.all:
            self._builder.note(Quirk.EVENT_UNADDRESSED)
            item = self.all[-1]
        if item and id and item.ids:
            if item.is_done and item.call:  # Another call's text must not fill one that is over.
                return None
            self._builder.note(Quirk.ITEM_ID_CHANGED)
        return item

    def match(self, output: Sequence[Fields]) -> list[Item | None]:
        """For each entry of a response's final output, the streamed item that it repeats."""
        pairing = Pairing(output, self.all[self._listed_count :])
        paired: set[Item] = set()
        for position, data in enumerate(output):
            item = self._named(data, "id") or self._named(data, "call_id")
            if item and item not in paired:
                paired.add(item)
                pairing.pair(position, item)
        if pairing.unpaired and None in pairing.partners:
            self._pair_by_content(pairing)
            self._learn_new_ids(output, pairing.partners)
        if any(item.call for item in pairing.unpaired):
            self._builder.note(Quirk.FINAL_OMITS)
        return pairing.partners

    def mark_listed(self) -> None:
        self._listed_count = len(self.all)

    def _named(self, data: Fields, key: str) -> Item | None:
        item = self.by_id.get(string(data.get(key)))
        return item if item and item.type == data.get("type") else None

    def _pair_by_content(self, pairing: Pairing[Fields, Item]) -> None:
        """Calls to different tools are never the same call, but a call that never got a name may be any."""
        pairing.pair_by(_content_of_listed, _content_of_streamed)
        pairing.pair_by(self._tool_of_listed, self._tool_of_streamed)
        pairing.pair_by(lambda data: (string(data.get("type")), ""), self._tool_of_streamed)

    def _tool_of_listed(self, data: Fields) -> tuple[str, str]:
        name = string(data.get("name")) if kind_of(data) in ("function", "custom") else ""
        return string(data.get("type")), self._builder.judge.declared_name(name)

    def _tool_of_streamed(self, item: Item) -> tuple[str, str]:
        name = item.call.name if item.call and item.call.kind != "builtin" else ""
        return item.type, self._builder.judge.declared_name(name)

    def _learn_new_ids(self, output: Sequence[Fields], items: list[Item | None]) -> None:
        """The final response may come a second time, and must then find the same items."""
        for data, item in zip(output, items, strict=True):
            new_ids = tuple(id for id in ids_of(data, {}) if id not in self.by_id)
            if item and new_ids:
                if item.ids:
                    self._builder.note(Quirk.ITEM_ID_CHANGED)
                self.name(item, item.ids + new_ids)


class UnaddressedArguments:
    """Some gateways announce several calls, and then send each one's arguments in an event with no id or index.

    We give those events to the open calls in order. That is only sound once every one of the calls has had its own.
    """

    def __init__(self) -> None:
        self.open: dict[Item, None] = {}  # These calls have had no `done` event for their arguments.
        self.in_doubt: dict[Item, None] = {}  # These were open when we began to hand such events out.
        self._unserved: dict[Item, None] = {}

    def next(self) -> Item | None:
        """The call that such an event is for, if that is not simply the latest."""
        if not self._unserved:
            if len(self.open) < 2 or any(item.call and not item.call.is_blank() for item in self.open):
                return None
            self._unserved = dict(self.open)
            self.in_doubt |= self.open
        item = next(iter(self._unserved))
        del self._unserved[item]
        return item

    def settled(self) -> list[Item]:
        """The calls that were in doubt, once each has had its arguments."""
        if self._unserved or not self.in_doubt:
            return []
        items, self.in_doubt = list(self.in_doubt), {}
        return items


def _content_of_listed(data: Fields) -> tuple[str, str] | None:
    if kind_of(data) != "function":
        return None
    return _content(string(data.get("name")), string(data.get("arguments")))


def _content_of_streamed(item: Item) -> tuple[str, str] | None:
    if item.call is None or item.call.kind != "function":
        return None
    return _content(item.call.name, item.call.stated_text())


def _content(name: str, arguments: str) -> tuple[str, str]:
    try:
        return name, fingerprint(arguments or "{}", "function")
    except (ValueError, RecursionError):
        return name, arguments
