"""MiniMax M3's calls, in which every member at every depth is an element named after its key."""

import re
from functools import cached_property, lru_cache

from .._core.faults import too_deep
from .._core.json.loading import quote
from .._core.pending import PendingCall
from .._tools.schemas import Graph, Node, reached, stated_types
from .._tools.tool import Tool
from .cursor import Step, discard
from .grammar import Context, Form
from .markers import markers
from .values import TEXT, ValueWriter, as_json

_find_name = re.compile(r'name="([^"\s]*)"').search
_ITEM = "item"


class Elements(Form, frozen=True, kw_only=True):
    prefix: str  # Before every tag.

    @property
    def inner_markers(self) -> tuple[str, ...]:
        return (f"{self.prefix}<", f"{self.prefix}</")

    @cached_property
    def plain_step(self) -> re.Pattern[str]:
        """A whole leaf, the opener of a container with its first key in sight, or a closer."""
        prefix, first = re.escape(self.prefix), re.escape(self.prefix[0])
        key, leaf = r"(\w{1,99}+)", rf"([^\s{first}][^{first}]*+)"
        return re.compile(rf"{prefix}<(?:{key}>(?:{leaf}{prefix}</\1>|(?={prefix}<{key}>))|/{key}>)")

    def read(self, cx: Context) -> Step[None]:
        head, marker = yield from cx.word(cx.call_ends.plus(">"))
        draft = cx.begin(cx.draft(found[1] if (found := _find_name(head)) else ""))
        if marker != ">":
            cx.give_back(marker)
        if marker == ">" and (yield from _Tree(cx, self, draft).read()):
            cx.finish(draft)
        else:
            yield from cx.abandon(draft)


class _Place:
    """The schemas that may apply to a value."""

    def __init__(self, nodes: list[Node]) -> None:
        self._nodes = list(reached(nodes, Node.branches))
        self.types = stated_types(nodes)
        self.tuple_size = max((len(node.lists.get("prefixItems", ())) for node in self._nodes), default=0)
        self.member = lru_cache(256)(self._find_member)

    def _find_member(self, step: str | int) -> "_Place":
        value = {step: None} if isinstance(step, str) else [None] * (step + 1)
        return _Place([member for node in self._nodes for member, at in node.members(value) if at == step])


@lru_cache(64)
def _root_of(tool: Tool | None) -> _Place:
    try:
        return _Place(Graph(tool.definition.checked_schema()).nodes[:1] if tool else [])
    except ValueError:  # The call's verdict will say what is wrong with the schema.
        return _Place([])


class _Container:
    def __init__(self, key: str, place: _Place, is_array: bool) -> None:
        self.key = key
        self.place = place
        self.is_array = is_array
        self.closer = "]" if is_array else "}"
        self.size = 0

    def add_member(self, key: str) -> tuple[str, _Place]:
        """The JSON before the next member's value, and the schemas of that value."""
        at, self.size = self.size, self.size + 1
        comma = ", " if at else ""
        if self.is_array:
            return comma, self.place.member(min(at, self.place.tuple_size))
        return f"{comma}{quote(key)}: ", self.place.member(key)


class _Tree:
    """Reads a call's elements. The prefix is a token of its own, so it is never part of a value."""

    def __init__(self, cx: Context, form: Elements, draft: PendingCall) -> None:
        self.cx = cx
        self.draft = draft
        self.opening, self.closing = form.inner_markers
        self.tags = markers(*form.inner_markers)
        self.plain_step = form.plain_step.match
        self.opened = [_Container("invoke", _root_of(cx.tool(draft.name)), is_array=False)]

    def read(self) -> Step[bool]:
        """False if it is cut or broken. The tag at fault is then unread."""
        self.cx.builder.add(self.draft, "{")
        tag = yield from self._read_tag()
        while tag:
            start, key = tag
            if start == self.closing and key == self.opened[-1].key:
                self.cx.builder.add(self.draft, self.opened.pop().closer)
                if not self.opened:
                    return True
                tag = yield from self._read_tag()
            elif start == self.opening and self._may_open(key):
                tag = yield from self._read_element(key)
            else:
                self.cx.give_back(f"{start}{key}>")
                break
        return False

    def _may_open(self, key: str) -> bool:
        if len(self.opened) > self.cx.limits.depth:
            self.cx.builder.fail(self.draft, too_deep(self.cx.limits.depth))
            return False
        if self.opened[-1].is_array:
            return key == _ITEM
        return "<" not in key and not key.startswith("invoke name=")

    def _take_plain_members(self) -> None:
        """A shortcut: each leaf or tag that is all here, in one step."""
        cx, draft, opened = self.cx, self.draft, self.opened
        while (step := self.plain_step(cx.text, cx.at)) and not draft.fault:
            key, text, first_key, closed = step.groups()
            if closed == opened[-1].key and len(opened) > 1:
                cx.builder.add(draft, opened.pop().closer)
            elif closed or not self._may_open(key):
                return
            elif text:
                label, place = opened[-1].add_member(key)
                typed = "" if place.types == TEXT else as_json(cx, text, place.types, draft)
                cx.builder.add(draft, label + (typed or quote(text)))
            else:
                label, place = opened[-1].add_member(key)
                cx.builder.add(draft, label + self._open(key, place, first_key == _ITEM))
            cx.at = step.end()

    def _read_tag(self) -> Step[tuple[str, str] | None]:
        self._take_plain_members()
        start = yield from self.cx.take(self.tags)
        return (yield from self._read_key(start)) if start else None

    def _read_key(self, start: str) -> Step[tuple[str, str] | None]:
        key, marker = yield from self.cx.word(markers(">"))
        return (start, key) if marker else None

    def _read_element(self, key: str) -> Step[tuple[str, str] | None]:
        """From after its opening tag. Returns the next tag that is not its own closer."""
        cx, draft = self.cx, self.draft
        label, place = self.opened[-1].add_member(key)
        cx.builder.add(draft, label)
        start = yield from cx.take(self.tags)
        is_empty = start == self.closing and "string" not in place.types and bool(place.types & {"array", "object"})
        if start == self.opening or is_empty:
            tag = yield from self._read_key(start)
            cx.builder.add(draft, self._open(key, place, tag is not None and (is_empty or tag[1] == _ITEM)))
            return tag
        writer = ValueWriter(cx, draft, place.types)
        cx.give_back(cx.blank + start)
        start = yield from cx.until(self.tags, discard if draft.fault else writer.add)
        tag = (yield from self._read_key(start)) if start else None
        if tag != (self.closing, key):
            cx.give_back(f"{tag[0]}{tag[1]}>" if tag else "")
            return None
        writer.close(key)
        return (yield from self._read_tag())

    def _open(self, key: str, place: _Place, looks_like_array: bool) -> str:
        is_array = looks_like_array and ("array" in place.types or "object" not in place.types)
        self.opened.append(_Container(key, place, is_array))
        return "[" if is_array else "{"
