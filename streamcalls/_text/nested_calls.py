"""MiniMax M3's calls, in which every member at every depth is an element named after its key.

    <invoke name="f"><city>Oslo</city><days><item>1</item><item>2</item></days></invoke>

The model writes the token `]<]minimax[>[` before every tag. The sample leaves it out.
"""

import re
from functools import cached_property, lru_cache

from .._core.faults import too_deep
from .._core.json.loading import quote
from .._core.pending import PendingCall
from .._tools.schemas import Graph, Node, reached, stated_types
from .._tools.schemas.rereading import Path
from .._tools.tool import Tool
from .context import Context
from .cursor import Sink, Step, discard
from .grammar import Form
from .markers import markers
from .values import TEXT, ValueWriter, as_json, settle_readings

_find_name = re.compile(r'name="([^"\s]*)"').search
_ITEM = "item"


class Elements(Form, frozen=True, kw_only=True):
    prefix: str  # This token stands before every tag.

    @property
    def inner_markers(self) -> tuple[str, ...]:
        return (f"{self.prefix}<", f"{self.prefix}</")

    @cached_property
    def plain_step(self) -> re.Pattern[str]:
        """This matches a whole leaf, the opener of a container with its first key in sight, or a closer."""
        prefix, first = re.escape(self.prefix), re.escape(self.prefix[0])
        key, leaf = r"(\w{1,99}+)", rf"([^\s{first}][^{first}]*+)"
        return re.compile(rf"{prefix}<(?:{key}>(?:{leaf}{prefix}</\1>|(?={prefix}<{key}>))|/{key}>)")

    def read(self, cx: Context) -> Step[None]:
        head, marker = yield from cx.cursor.word(cx.call_ends.plus(">"))
        name = ""
        if found := _find_name(head):
            name = found[1]
        call = cx.turn.begin_new(name)
        if marker != ">":
            cx.cursor.give_back(marker)
        if marker == ">" and (yield from _Tree(cx, self, call).read()):
            cx.turn.finish(call)
        else:
            yield from cx.abandon(call)


class _Place:
    """A place has the schemas that may apply to the value that stands there."""

    def __init__(self, nodes: list[Node]) -> None:
        self._nodes = list(reached(nodes, Node.branches))
        self.types = stated_types(nodes)
        self.tuple_size = max((len(node.lists.get("prefixItems", ())) for node in self._nodes), default=0)
        self.member = lru_cache(256)(self._find_member)

    def _find_member(self, step: str | int) -> "_Place":
        value: dict[str, None] | list[None]  # This is the least value that has such a member.
        if isinstance(step, str):
            value = {step: None}
        else:
            value = [None] * (step + 1)
        return _Place([member for node in self._nodes for member, at in node.members(value) if at == step])


@lru_cache(64)
def _root_of(tool: Tool | None) -> _Place:
    if tool is None:
        return _Place([])
    try:
        return _Place(Graph(tool.definition.checked_schema()).nodes[:1])
    except ValueError:  # The call's verdict will say what is wrong with the schema.
        return _Place([])


class _Container:
    def __init__(self, key: str, place: _Place, is_array: bool) -> None:
        self.key = key
        self.place = place
        self.is_array = is_array
        self.opener, self.closer = "{", "}"
        if is_array:
            self.opener, self.closer = "[", "]"
        self.size = 0
        self.step: str | int = 0  # This is the key or the index of its latest member.

    def add_member(self, key: str) -> tuple[str, _Place]:
        """Return the JSON before the next member's value, and the schemas of that value."""
        at, self.size = self.size, self.size + 1
        comma = ""
        if at:
            comma = ", "
        self.step = at if self.is_array else key
        if self.is_array:
            return comma, self.place.member(min(at, self.place.tuple_size))
        return f"{comma}{quote(key)}: ", self.place.member(key)


class _Tree:
    """This reads a call's elements. The prefix is a token of its own, so it is never part of a value."""

    def __init__(self, cx: Context, form: Elements, call: PendingCall) -> None:
        self.cx = cx
        self.call = call
        self.opening, self.closing = form.inner_markers
        self.tags = markers(*form.inner_markers)
        self.plain_step = form.plain_step
        self.opened = [_Container("invoke", _root_of(cx.turn.tool(call.name)), is_array=False)]
        self.other_readings: dict[Path, str] = {}

    def read(self) -> Step[bool]:
        """This returns False if the call is cut or broken. The tag at fault is then unread."""
        self.cx.builder.add(self.call, "{")
        tag = yield from self._read_tag()
        while tag:
            start, key = tag
            if start == self.closing and key == self.opened[-1].key:
                self.cx.builder.add(self.call, self.opened.pop().closer)
                if not self.opened:
                    settle_readings(self.cx, self.call, self.other_readings)
                    return True
                tag = yield from self._read_tag()
            elif start == self.opening and self._may_open(key):
                tag = yield from self._read_element(key)
            else:
                self.cx.cursor.give_back(f"{start}{key}>")
                break
        return False

    def _may_open(self, key: str) -> bool:
        if len(self.opened) > self.cx.builder.limits.depth:
            self.cx.builder.fail(self.call, too_deep(self.cx.builder.limits.depth))
            return False
        if self.opened[-1].is_array:
            return key == _ITEM
        return "<" not in key and not key.startswith("invoke name=")

    def _take_plain_members(self) -> None:
        """This is a shortcut, which reads each leaf or tag that has all come in one step."""
        cx, call, opened = self.cx, self.call, self.opened
        while (step := cx.cursor.match(self.plain_step)) and not call.fault:
            key, text, first_key, closed = step.groups()
            if closed == opened[-1].key and len(opened) > 1:
                cx.builder.add(call, opened.pop().closer)
            elif closed or not self._may_open(key):
                return
            elif text:
                label, place = opened[-1].add_member(key)
                typed = place.types != TEXT and as_json(cx, text, place.types, call)
                cx.builder.add(call, label + (typed or quote(text)))
                if typed:
                    self._keep_other_reading(text)
            else:
                label, place = opened[-1].add_member(key)
                cx.builder.add(call, label + self._open(key, place, first_key == _ITEM))
            cx.cursor.skip_past(step)

    def _read_tag(self) -> Step[tuple[str, str] | None]:
        self._take_plain_members()
        start = yield from self.cx.cursor.take(self.tags)
        return (yield from self._read_key(start))

    def _read_key(self, start: str) -> Step[tuple[str, str] | None]:
        """Read the rest of a tag that has this start. This returns the start and the key, or None if it is no tag."""
        if not start:
            return None
        key, marker = yield from self.cx.cursor.word(markers(">"))
        if not marker:
            return None
        return start, key

    def _read_element(self, key: str) -> Step[tuple[str, str] | None]:
        """Read from just after the opening tag. This returns the next tag that is not the element's own closer."""
        cursor = self.cx.cursor
        cx, call = self.cx, self.call
        label, place = self.opened[-1].add_member(key)
        cx.builder.add(call, label)
        start = yield from cursor.take(self.tags)
        is_empty = start == self.closing and "string" not in place.types and bool(place.types & {"array", "object"})
        if start == self.opening or is_empty:
            tag = yield from self._read_key(start)
            cx.builder.add(call, self._open(key, place, tag is not None and (is_empty or tag[1] == _ITEM)))
            return tag
        writer = ValueWriter(cx, call, place.types)
        cursor.give_back(cursor.blank + start)
        sink: Sink = writer.add
        if call.fault:
            sink = discard
        start = yield from cursor.until(self.tags, sink)
        tag = yield from self._read_key(start)
        if tag is None:
            return None
        if tag != (self.closing, key):
            cursor.give_back(f"{tag[0]}{tag[1]}>")
            return None
        writer.close(key)
        if writer.other_reading is not None:
            self._keep_other_reading(writer.other_reading)
        return (yield from self._read_tag())

    def _keep_other_reading(self, text: str) -> None:
        self.other_readings[tuple(container.step for container in self.opened)] = text

    def _open(self, key: str, place: _Place, looks_like_array: bool) -> str:
        is_array = looks_like_array and ("array" in place.types or "object" not in place.types)
        self.opened.append(_Container(key, place, is_array))
        return self.opened[-1].opener
