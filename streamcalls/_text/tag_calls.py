"""Calls with one tag for each argument.

    <tool_call><function=f><parameter=city>Oslo</parameter></function></tool_call>    Qwen3-Coder
    <tool_call>f<arg_key>city</arg_key><arg_value>Oslo</arg_value></tool_call>        GLM
    <invoke name="f"><parameter name="city">Oslo</parameter></invoke>                 MiniMax M2

These models do not escape a value, so a closer counts only if something legal follows it.
"""

import re
from functools import cached_property

from .._core.faults import CUT_OFF, Fault
from .._core.json.loading import quote
from .._core.pending import PendingCall
from .._core.strings import quoted
from .._tools.schemas.rereading import Path
from .context import Context
from .cursor import Sink, Step, discard
from .grammar import BAD_MARKUP, Form
from .headed_calls import read_body
from .markers import Markers, markers
from .values import STATED_JSON, TEXT, ValueWriter, settle_readings

_find_attributes = re.compile(r'(\w+)="([^"]*)"').findall
_is_no_name = re.compile(r"[\s{]").search
_KEY_LINE, _KEY_SO_FAR = re.compile(r"[^<>\n]+>\r?\n"), re.compile(r"[^<>\n]*(?:>\r?)?")
_NEWLINE = re.compile(r"\r?\n"), re.compile(r"\r?")
_JSON_TYPES = ("string", "integer", "number", "boolean", "null", "array", "object")
_CDATA_START, _CDATA_END = "<![CDATA[", "]]>"


class Tags(Form, frozen=True, kw_only=True):
    head_end: str = ">"  # This follows the call's name or attributes. GLM has none: its name runs up to the next tag.
    argument: str
    argument_head_end: str = ">"
    argument_end: str
    function: str = ""  # Qwen has the name in an element of its own, which starts with this.
    function_end: str = ""
    value: str = ""  # GLM has this between an argument's head and its value.
    type: str = ""  # K2 Horizon may state a value's type before it, in an element that starts with this.
    type_end: str = ""
    padding: str = ""  # An engine has put this before each value, as it has around every special token.
    has_attributes: bool = False  # Names and keys are attributes, as MiniMax M2's are. DeepSeek states types there too.
    has_entities: bool = False  # Kimi K3 escapes quotes and ampersands in an attribute.
    has_cdata: bool = False  # MiniCPM5 may put a value in a CDATA section.
    on_own_lines: bool = False  # Qwen puts a newline at each end of a value, and a tag that starts a line ends it.
    may_end_open: bool = False  # GLM may leave out the last value's closer, at the very end of its output.

    @cached_property
    def end(self) -> str:
        """This marker follows the last argument."""
        return self.function_end or self.closer

    @property
    def finishers(self) -> tuple[str, ...]:
        if self.has_attributes:
            return self.closer, "/>"
        return (self.closer,)

    @property
    def inner_markers(self) -> tuple[str, ...]:
        around_value = (self.type, self.type_end, self.value, self.argument_end.removeprefix(self.padding))
        return (self.function, self.function_end, self.argument, self.argument_head_end, *around_value)

    @cached_property
    def successors(self) -> Markers:
        """One of these follows each argument."""
        return markers(self.argument, self.end)

    @cached_property
    def in_head(self) -> Markers:
        """Any of these ends an argument's head that stands inside a value."""
        return self.successors.plus(self.argument_head_end, self.argument_end)

    @cached_property
    def in_value(self) -> dict[str, Markers]:
        """These markers may end a value. They depend on the newline that the value starts with, if it has one."""
        wanted = markers(self.argument_end, self.argument)
        if self.may_end_open:
            wanted = wanted.plus(self.end)
        if not self.on_own_lines:
            return {"": wanted}
        at_line_start = (self.argument_end, self.argument, self.end)
        wanted = wanted.plus(*(f"\n{tag}" for tag in at_line_start))
        return {"": wanted, "\n": wanted, "\r\n": wanted.plus(*(f"\r\n{tag}" for tag in at_line_start))}

    @cached_property
    def markup(self) -> Markers:
        """No key holds any of these."""
        return markers("<", self.opener, self.closer, *(text for text in self.inner_markers if text != ">"))

    def read_head(self, head: str) -> tuple[str | None, str | None]:
        """Return the name of the call or the argument that has this head, and what the head says of its type."""
        if not self.has_attributes:
            return head.strip(), None
        given = dict(_find_attributes(head))
        name = given.get("name", given.get("tool", given.get("key")))
        if name and self.has_entities:
            name = name.replace("&quot;", '"').replace("&amp;", "&")
        return name, given.get("string", given.get("type"))

    def read(self, cx: Context) -> Step[None]:
        if not self.function:
            if call := (yield from _CallReader(cx, self).read()):
                cx.turn.finish(call)
        elif self.opener == self.function or (yield from cx.cursor.take(markers(self.function))):
            yield from self._read_functions(cx)
        else:
            yield from cx.abandon(cx.turn.begin_new())

    def _read_functions(self, cx: Context) -> Step[None]:
        """Read from the first function's name to the closer. Where Qwen left out the opener, we need no closer."""
        cursor = cx.cursor
        successors, following = markers(self.function, self.closer), self.function
        while following == self.function and (call := (yield from _CallReader(cx, self).read())):
            following = yield from cursor.take(successors)
            needs_closer = self.opener != self.function and not cx.turn.has_stopped_normally
            is_cut = needs_closer and not following and cursor.is_at_end(successors)
            if is_cut:
                cx.turn.finish(call, CUT_OFF)
            else:
                cx.turn.finish(call)
            if is_cut or (not following and cursor.is_at_end(markers(self.closer))):
                cursor.skip_rest()
            elif not following:
                cursor.give_back(cursor.blank)


class _CallReader:
    """This reads one call, from its name to the end of its arguments."""

    call: PendingCall

    def __init__(self, cx: Context, tags: Tags) -> None:
        self.cx = cx
        self.tags = tags
        self.given: set[str] = set()
        self.other_readings: dict[Path, str] = {}
        self.swallowed: set[str] = set()  # These declared arguments have their openers inside a value.

    def read(self) -> Step[PendingCall | None]:
        """This returns the call once its arguments are whole, or None if it has finished the call itself."""
        cursor = self.cx.cursor
        cx, tags = self.cx, self.tags
        head, marker = yield from cursor.word(cx.call_ends.plus(tags.head_end, tags.argument, tags.end))
        name = tags.read_head(head)[0] or ""
        self.tool = cx.turn.tool(name)
        if _is_no_name(name):
            name = ""
        call = self.call = cx.turn.begin_new(name)
        if marker != tags.head_end:
            cursor.give_back(marker)
        if marker and tags.head_end in (marker, ""):
            if tags.has_attributes and head.endswith("/"):
                return call
            if tags.has_attributes and (yield from cursor.peek()) == "{":
                yield from read_body(cx, call, tags.closer)
                return None
            if (yield from self._read_arguments()):
                return call
        yield from cx.abandon(call)
        return None

    def _read_arguments(self) -> Step[bool]:
        marker = yield from self.cx.cursor.take(self.tags.successors)
        while marker == self.tags.argument:
            marker = yield from self._read_argument()
        if marker and self.given:
            self.cx.builder.add(self.call, "}")
        if marker and (lost := self.swallowed - self.given):
            self.cx.builder.fail(
                self.call, Fault("malformed", f"The value before the argument {quoted(min(lost))} is not closed.")
            )
        if marker:
            settle_readings(self.cx, self.call, self.other_readings)
        return bool(marker)

    def _read_argument(self) -> Step[str]:
        """Read from just after the opener. This returns the tag that follows, or `""` if it is cut or broken."""
        cursor = self.cx.cursor
        cx, tags, call = self.cx, self.tags, self.call
        head, marker = yield from cursor.word(cx.call_ends.plus(tags.argument_head_end, tags.end))
        key, stated_type = tags.read_head(head)
        if marker != tags.argument_head_end or key is None:
            cursor.give_back(marker)
            return ""
        if tags.markup.search(key) and not self._is_declared(key):
            cx.builder.fail(call, BAD_MARKUP)
        if tags.type:
            stated_type = yield from self._read_type(discard)
        has_opener = not tags.value or (yield from cursor.take(markers(tags.value)))
        self._write_key(key)
        writer = ValueWriter(cx, call, self._types(key, stated_type))
        writer.layout = tags.padding
        if not has_opener:
            marker = yield from self._read_unopened_value(writer)
        elif tags.has_cdata and (yield from self._starts_cdata()):
            marker = yield from self._read_cdata(writer)
        else:
            marker = yield from self._read_value(writer)
        if marker:
            writer.close(key)
        if writer.other_reading is not None:
            self.other_readings[key,] = writer.other_reading
        return marker

    def _read_type(self, sink: Sink) -> Step[str | None]:
        """Pass on the element with a value's type, if one comes. This returns the type if it is one of JSON's."""
        cursor, tags = self.cx.cursor, self.tags
        opener = yield from cursor.take(markers(tags.type))
        blank = cursor.blank
        if not opener:
            cursor.give_back(blank)
            return None
        name, marker = yield from cursor.word(tags.markup)
        if marker != tags.type_end:
            cursor.give_back(blank + opener + name + marker)
            return None
        sink(blank + opener + name + marker)
        return name.strip() if name.strip() in _JSON_TYPES else None

    def _write_key(self, key: str) -> None:
        before = "{"
        if self.given:
            before = ", "
        self.cx.builder.add(self.call, f"{before}{quote(key)}: ")
        if self.call.fault:  # The call may be past its size limit, so we keep no more of its keys.
            key = ""
        self.given.add(key)

    def _is_declared(self, key: str) -> bool:
        return self.tool is not None and key in self.tool.properties

    def _types(self, key: str, stated: str | None) -> frozenset[str]:
        if stated in ("true", "string"):  # DeepSeek writes `string="true"`, and Kimi K3 writes `type="string"`.
            return TEXT
        if stated:
            return STATED_JSON
        if self.tool:
            return self.tool.types_of(key)
        return frozenset()

    def _read_unopened_value(self, writer: ValueWriter) -> Step[str]:
        """GLM may leave out a value's opener. The value must then be closed, and hold text but no trace of a tag."""
        cursor, tags = self.cx.cursor, self.tags
        traces = markers("<", tags.value[0], tags.value[1:], tags.argument_end[0])
        if cursor.look(1) in (*traces.texts, ""):
            return ""
        writer.add(cursor.blank.removeprefix("\n"))  # Some versions of GLM put each tag on its own line.
        cursor.give_back((yield from cursor.until(traces, writer.add)))
        return (yield from self._read_closer())

    def _starts_cdata(self) -> Step[bool]:
        cursor = self.cx.cursor
        marker = yield from cursor.take(markers(_CDATA_START))
        if cursor.blank:
            cursor.give_back(cursor.blank + marker)
        return bool(marker) and not cursor.blank

    def _read_cdata(self, writer: ValueWriter) -> Step[str]:
        cursor = self.cx.cursor
        while (yield from cursor.until(markers(_CDATA_END), writer.add)):
            following = yield from cursor.take(markers(self.tags.argument_end, _CDATA_START))
            if following == self.tags.argument_end:
                return (yield from cursor.take(self.tags.successors))
            # If a second section follows at once, the value goes on in that, which is how XML writes a `]]>`.
            if not following or cursor.blank:
                writer.add(_CDATA_END + cursor.blank + following)
        return ""

    def _read_closer(self) -> Step[str]:
        if not (yield from self.cx.cursor.take(markers(self.tags.argument_end))):
            return ""
        return (yield from self.cx.cursor.take(self.tags.successors))

    def _read_value(self, writer: ValueWriter) -> Step[str]:
        """Read a raw value. This returns the tag that follows it, or `""` if the call is cut or broken."""
        cx, cursor, tags = self.cx, self.cx.cursor, self.tags
        newline = ""
        if tags.on_own_lines and (found := (yield from cursor.ahead(*_NEWLINE))):
            newline = writer.layout = found[0]
        wanted = tags.in_value[newline].plus(*cx.row.call_openers)
        while marker := (yield from cursor.until(wanted, writer.add)):
            if marker.endswith(tags.argument):
                following = yield from self._after_argument_opener(marker, writer)
            elif marker in cx.row.call_openers:
                following = yield from self._after_call_opener(marker, writer)
            else:
                following = yield from self._after_closer(marker, writer)
            if following is not None:
                return following
        return ""

    # Each of the next three methods judges a marker inside a value. It returns what `_read_value` should if the value
    # ends there. Otherwise it adds the marker to the value, and returns None.

    def _after_argument_opener(self, marker: str, writer: ValueWriter) -> Step[str | None]:
        """Qwen may leave out a value's closer, so a key on a line of its own starts the next argument."""
        starts_a_line = marker != self.tags.argument
        if starts_a_line and (yield from self.cx.cursor.ahead(_KEY_LINE, _KEY_SO_FAR)):
            return self.tags.argument
        yield from self._note_swallowed()
        writer.add(marker)
        return None

    def _after_call_opener(self, marker: str, writer: ValueWriter) -> Step[str | None]:
        cx = self.cx
        if not (yield from self._starts_a_call()):
            writer.add(marker)
            return None
        if not cx.turn.thinking_until:
            yield from self._read_quoted_call(writer, marker)
            return None
        for call in cx.trial.calls:  # The model broke off in this value, so all of its calls so far were drafts.
            cx.builder.fail(call, BAD_MARKUP)
        cx.cursor.give_back(marker)
        return ""

    def _after_closer(self, marker: str, writer: ValueWriter) -> Step[str | None]:
        cx, cursor, tags, row = self.cx, self.cx.cursor, self.tags, self.cx.row
        blank = ""
        if marker.endswith(tags.argument_end):
            if following := (yield from cursor.take(tags.successors)):
                return following
            blank = cursor.blank
        following = yield from cursor.decide(cursor.take(row.boundaries.plus(tags.closer)))
        blank += cursor.blank
        is_last = following in row.stops or (not following and cursor.is_at_end() and cx.turn.is_whole)
        if (following == tags.closer and tags.on_own_lines) or (marker == tags.end and is_last):
            cursor.give_back(following)
            return tags.end
        if following in row.call_openers and (yield from self._starts_a_call()):
            cursor.give_back(following)  # A closer is missing. Reading on would make two calls into one.
            return ""
        cursor.give_back(blank + following)
        writer.add(marker)
        return None

    def _read_quoted_call(self, writer: ValueWriter, opener: str) -> Step[None]:
        """Read a call that stands inside a value. Its closers are its own, and do not end that value."""
        cursor, tags = self.cx.cursor, self.tags
        head, marker = yield from cursor.word(markers(tags.head_end or tags.argument))
        if not tags.head_end:
            cursor.give_back(marker)
        writer.add(opener + head + tags.head_end)
        while tag := (yield from cursor.take(tags.successors)):
            writer.add(cursor.blank + tag)
            if tag == tags.end:
                return
            yield from self._note_swallowed()
            head, marker = yield from cursor.word(tags.in_head)
            if marker != tags.argument_head_end:
                cursor.give_back(head + marker)
                return
            writer.add(head + marker)
            if tags.type:
                yield from self._read_type(writer.add)
            if tags.value:
                if not (yield from cursor.take(markers(tags.value))):
                    break
                writer.add(cursor.blank + tags.value)
            writer.add((yield from cursor.until(markers(tags.argument_end), writer.add)))
        cursor.give_back(cursor.blank)

    def _starts_a_call(self) -> Step[bool]:
        """Say whether the head of a call follows the opener that was just read."""
        tags = self.tags
        head, marker = yield from self.cx.cursor.word_ahead(tags.successors.plus(tags.head_end, tags.argument_end))
        name, _ = tags.read_head(head.strip().removeprefix(tags.function))
        return marker == (tags.head_end or tags.argument) and bool(name and re.fullmatch(r"[\w.-]+", name))

    def _note_swallowed(self) -> Step[None]:
        tags = self.tags
        head, marker = yield from self.cx.cursor.word_ahead(tags.in_head)
        key, _ = tags.read_head(head)
        if marker == tags.argument_head_end and key and self._is_declared(key):
            self.swallowed.add(key)
