"""The items of a response, and which of them an event is about."""

from typing import Any

from msgspec import Struct

from ..._core.buffer import TextBuffer
from ..._core.builder import Builder
from ..._core.draft import Draft
from ..._core.events import Kind
from ..._core.quirks import Quirk
from ..._core.record import Part
from ..._core.repeats import fingerprint
from ..._core.shapes import Fields, fields, label, string

_AWAITS_CLIENT = ("computer_call", "local_shell_call", "apply_patch_call", "mcp_approval_request")
_MAY_AWAIT_CLIENT = ("tool_search_call", "video_metadata_call", "video_read_call")


class Item(Struct, eq=False):
    type: str
    ids: tuple[str, ...]
    part: Part
    draft: Draft | None = None
    is_done: bool = False
    streamed: dict[str, TextBuffer] = {}  # Prose that came in deltas, by the type of its part.


def kind_of(item: Fields) -> Kind | None:
    """How the client has to answer an item, by allow-list. None for all that it need not answer."""
    kind = item.get("type")
    if kind == "function_call":
        return "function"
    if kind == "custom_tool_call":
        return None if string(item.get("call_id")).startswith("xs_") else "custom"  # xAI's own searches.
    if kind == "shell_call":
        return None if string(fields(item.get("environment")).get("type")).startswith("container") else "builtin"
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
        self.builder = builder
        self.all: list[Item] = []
        self.by_index: dict[Any, Item] = {}
        self.by_id: dict[Any, Item] = {}
        self._summed_up = 0  # How many of `all` an earlier final output has covered.

    def add(self, item: Item, index: Any) -> None:
        self.all.append(item)
        self.by_index[index] = item
        self.name(item, item.ids)

    def name(self, item: Item, ids: tuple[str, ...]) -> None:
        item.ids = ids
        self.builder.hold("".join(ids))
        for id in ids:
            self.by_id.setdefault(id, item)

    def find(self, index: Any, id: Any) -> Item | None:
        """Some servers change an item's id on every event, and others send no index or a wrong one."""
        item = self.by_index.get(index) if type(index) is int else None
        if item and id in item.ids:
            return item
        if known := self.by_id.get(label(id)):
            return known
        if type(index) is not int and self.all:
            self.builder.note(Quirk.EVENT_UNADDRESSED)
            item = self.all[-1]
        if item and id and item.ids:
            if item.is_done and item.draft:  # Another call's text must not fill one that is over.
                return None
            self.builder.note(Quirk.ITEM_ID_CHANGED)
        return item

    def match(self, output: list[Fields]) -> list[Item | None]:
        """The streamed item that each entry of a final output repeats: by id, else by its call, else by its place."""
        matches: list[Item | None] = []
        unclaimed = dict.fromkeys(self.all[self._summed_up :])
        claimed: set[Item] = set()
        for data in output:
            item = self._named(data, "id") or self._named(data, "call_id")
            matches.append(None if item in claimed else item)
            if item:
                claimed.add(item)
                unclaimed.pop(item, None)
        if unclaimed and None in matches:
            self._match_renamed(output, matches, unclaimed)
        if unclaimed and any(item.draft for item in unclaimed):
            self.builder.note(Quirk.FINAL_OMITS)
        return matches

    def _named(self, data: Fields, key: str) -> Item | None:
        item = self.by_id.get(string(data.get(key)))
        return item if item and item.type == data.get("type") else None

    def _match_renamed(self, output: list[Any], matches: list[Item | None], unclaimed: dict[Item, None]) -> None:
        """Calls to different tools are never one, but a call that never got a name may be any."""
        name_of = self.builder.tool_name

        def kind_of_data(data: Fields) -> tuple[str, str]:
            is_named = kind_of(data) in ("function", "custom")
            return string(data.get("type")), name_of(string(data.get("name"))) if is_named else ""

        def kind_of_item(item: Item) -> tuple[str, str]:
            return item.type, name_of(item.draft.name) if item.draft and item.draft.kind != "builtin" else ""

        _pair(output, matches, unclaimed, _likeness_of_data, _likeness_of_item)
        _pair(output, matches, unclaimed, kind_of_data, kind_of_item)
        _pair(output, matches, unclaimed, lambda data: (string(data.get("type")), ""), kind_of_item)
        for data, item in zip(output, matches, strict=True):
            if item and (new_ids := tuple(id for id in ids_of(data, {}) if id not in self.by_id)):
                if item.ids:
                    self.builder.note(Quirk.ITEM_ID_CHANGED)
                self.name(item, item.ids + new_ids)  # The final response may come again.

    def sum_up(self) -> None:
        self._summed_up = len(self.all)


def _pair(
    output: list[Any], matches: list[Item | None], unclaimed: dict[Item, None], of_data: Any, of_item: Any
) -> None:
    """Fill the gaps in `matches`, in order, with unclaimed items that have the same key."""
    waiting: dict[Any, list[Item]] = {}
    for item in reversed(unclaimed):
        waiting.setdefault(of_item(item), []).append(item)
    for at, data in enumerate(output):
        if matches[at] is None and (key := of_data(data)) is not None and waiting.get(key):
            matches[at] = item = waiting[key].pop()
            del unclaimed[item]


def _likeness_of_data(data: Fields) -> tuple[str, str] | None:
    return _likeness(string(data.get("name")), string(data.get("arguments"))) if kind_of(data) == "function" else None


def _likeness_of_item(item: Item) -> tuple[str, str] | None:
    draft = item.draft
    if draft is None or draft.kind != "function":
        return None
    return _likeness(draft.name, draft.stated_text())


def _likeness(name: str, arguments: str) -> tuple[str, str]:
    try:
        return name, fingerprint(arguments or "{}", "function")
    except (ValueError, RecursionError):
        return name, arguments
