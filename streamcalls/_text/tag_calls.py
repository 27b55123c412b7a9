"""Calls with one tag an argument. Values are raw, so a closer counts only if something legal follows it."""

import re
from functools import cached_property

from .._core.faults import CUT_OFF, Fault
from .._core.json.loading import quote
from .._core.pending import PendingCall
from .._core.strings import quoted
from .cursor import Step
from .grammar import BAD_MARKUP, Context, Form
from .json_calls import read_body
from .markers import Markers, markers
from .values import STATED_JSON, TEXT, ValueWriter

_find_attributes = re.compile(r'(\w+)="([^"]*)"').findall
_is_no_name = re.compile(r"[\s{]").search
_KEY_LINE, _KEY_SO_FAR = re.compile(r"[^<>\n]+>\r?\n"), re.compile(r"[^<>\n]*(?:>\r?)?")
_NEWLINE = re.compile(r"(\r)?\n"), re.compile(r"\r?")
_CDATA_START, _CDATA_END = "<![CDATA[", "]]>"


class Tags(Form, frozen=True, kw_only=True):
    head_end: str = ">"  # After the call's name or attributes; empty if the name just runs up to the next tag.
    argument: str
    argument_head_end: str = ">"
    argument_end: str
    function: str = ""  # Before the name, in an element of its own inside the opener and closer.
    function_end: str = ""
    value: str = ""  # Between an argument's head and its value.
    has_attributes: bool = False  # Names and keys are attributes, and so may types be. Else the schema has those.
    has_entities: bool = False
    has_cdata: bool = False
    on_own_lines: bool = False  # A newline at each end of a value is layout, and a tag that starts a line ends it.
    may_end_open: bool = False  # At the very end of the output, the call's end also ends a value.

    @cached_property
    def end(self) -> str:
        """What follows the last argument."""
        return self.function_end or self.closer

    @property
    def finishers(self) -> tuple[str, ...]:
        return (self.closer, "/>") if self.has_attributes else (self.closer,)

    @property
    def inner_markers(self) -> tuple[str, ...]:
        return (self.function, self.function_end, self.argument, self.argument_head_end, self.value, self.argument_end)

    @cached_property
    def successors(self) -> Markers:
        return markers(self.argument, self.end)

    @cached_property
    def in_head(self) -> Markers:
        """What ends an argument's head that stands inside a value."""
        return self.successors.plus(self.argument_head_end, self.argument_end)

    @cached_property
    def in_value(self) -> dict[str, Markers]:
        """The markers that may end a value, by the newline that it starts with."""
        at_line_start = (self.argument_end, self.argument, self.end) if self.on_own_lines else ()
        open_end = self.end if self.may_end_open else ""
        anywhere = markers(self.argument_end, self.argument, open_end, *(f"\n{tag}" for tag in at_line_start))
        return {"\n": anywhere, "\r\n": anywhere.plus(*(f"\r\n{tag}" for tag in at_line_start))}

    @cached_property
    def markup(self) -> Markers:
        """What no key holds."""
        return markers("<", self.opener, self.closer, *(text for text in self.inner_markers if text != ">"))

    def read_head(self, head: str) -> tuple[str | None, str | None]:
        """The name of the call or the argument that has this head, and what the head says of its type."""
        if not self.has_attributes:
            return head.strip(), None
        given = dict(_find_attributes(head))
        name = given["name"] if "name" in given else given.get("tool", given.get("key"))
        if name and self.has_entities:
            name = name.replace("&quot;", '"').replace("&amp;", "&")
        return name, given.get("string", given.get("type"))

    def read(self, cx: Context) -> Step[None]:
        if not self.function:
            if draft := (yield from _Call(cx, self).read()):
                cx.finish(draft)
        elif self.opener == self.function or (yield from cx.take(markers(self.function))):
            yield from self._read_functions(cx)
        else:
            yield from cx.abandon(cx.begin(cx.draft()))

    def _read_functions(self, cx: Context) -> Step[None]:
        """From the first one's name to the closer, which is not needed where the opener was missing too."""
        successors, following = markers(self.function, self.closer), self.function
        while following == self.function and (draft := (yield from _Call(cx, self).read())):
            following = yield from cx.take(successors)
            is_cut = not following and self.opener != self.function and cx.is_at_end(successors)
            cx.finish(draft, CUT_OFF if is_cut else None)
            if is_cut or (not following and cx.is_at_end(markers(self.closer))):
                cx.at = len(cx.text)
            elif not following:
                cx.give_back(cx.blank)


class _Call:
    """Reads one call, from its name to the end of its arguments."""

    draft: PendingCall

    def __init__(self, cx: Context, tags: Tags) -> None:
        self.cx = cx
        self.tags = tags
        self.given: set[str] = set()
        self.swallowed: set[str] = set()  # Declared arguments whose openers stand inside a value.

    def read(self) -> Step[PendingCall | None]:
        """Returns the draft once its arguments are whole; None if it has been dealt with."""
        cx, tags = self.cx, self.tags
        head, marker = yield from cx.word(cx.call_ends.plus(tags.head_end, tags.argument, tags.end))
        name = tags.read_head(head)[0] or ""
        draft = self.draft = cx.begin(cx.draft("" if _is_no_name(name) else name))
        self.tool = cx.tool(name)
        if marker != tags.head_end:
            cx.give_back(marker)
        if marker and tags.head_end in (marker, ""):
            if tags.has_attributes and head.endswith("/"):
                return draft
            if tags.has_attributes and (yield from cx.peek()) == "{":
                yield from read_body(cx, draft, tags.closer)
                return None
            if (yield from self._read_arguments()):
                return draft
        yield from cx.abandon(draft)
        return None

    def _read_arguments(self) -> Step[bool]:
        marker = yield from self.cx.take(self.tags.successors)
        while marker == self.tags.argument:
            marker = yield from self._read_argument()
        if marker and self.given:
            self.cx.builder.add(self.draft, "}")
        if marker and (lost := self.swallowed - self.given):
            self.cx.builder.fail(
                self.draft, Fault("malformed", f"The value before the argument {quoted(min(lost))} is not closed.")
            )
        return bool(marker)

    def _read_argument(self) -> Step[str]:
        """From after its opener. Returns the tag that follows it, or `""` if it is cut or broken."""
        cx, tags, draft = self.cx, self.tags, self.draft
        head, marker = yield from cx.word(cx.call_ends.plus(tags.argument_head_end, tags.end))
        key, stated_type = tags.read_head(head)
        if marker != tags.argument_head_end or key is None:
            cx.give_back(marker)
            return ""
        if tags.markup.search(key) and not self._is_declared(key):
            cx.builder.fail(draft, BAD_MARKUP)
        has_opener = not tags.value or (yield from cx.take(markers(tags.value)))
        cx.builder.add(draft, f"{', ' if self.given else '{'}{quote(key)}: ")
        self.given.add("" if draft.fault else key)  # Past the limit, no more is kept.
        writer = ValueWriter(cx, draft, self._types(key, stated_type))
        if not has_opener:
            marker = yield from self._read_unopened_value(writer)
        elif tags.has_cdata and (yield from self._starts_cdata()):
            marker = yield from self._read_cdata(writer)
        else:
            marker = yield from self._read_value(writer)
        if marker:
            writer.close(key)
        return marker

    def _is_declared(self, key: str) -> bool:
        return self.tool is not None and key in self.tool.properties

    def _types(self, key: str, stated: str | None) -> frozenset[str]:
        if stated:
            return TEXT if stated in ("true", "string") else STATED_JSON
        return self.tool.types_of(key) if self.tool else frozenset()

    def _read_unopened_value(self, writer: ValueWriter) -> Step[str]:
        """It has only one reading if it is not empty, holds no trace of a tag, and is closed."""
        cx, tags = self.cx, self.tags
        traces = markers("<", tags.value[0], tags.value[1:], tags.argument_end[0])
        if cx.text[cx.at : cx.at + 1] in (*traces.texts, ""):
            return ""
        writer.add(cx.blank.removeprefix("\n"))  # Some versions put each tag on a line of its own.
        cx.give_back((yield from cx.until(traces, writer.add)))
        return (yield from self._read_closer())

    def _starts_cdata(self) -> Step[bool]:
        cx = self.cx
        marker = yield from cx.take(markers(_CDATA_START))
        if cx.blank:
            cx.give_back(cx.blank + marker)
        return bool(marker) and not cx.blank

    def _read_cdata(self, writer: ValueWriter) -> Step[str]:
        cx = self.cx
        while (yield from cx.until(markers(_CDATA_END), writer.add)):
            following = yield from cx.take(markers(self.tags.argument_end, _CDATA_START))
            if following == self.tags.argument_end:
                return (yield from cx.take(self.tags.successors))
            if not following or cx.blank:  # Else it goes on in a second section, which is how XML writes a `]]>`.
                writer.add(_CDATA_END + cx.blank + following)
        return ""

    def _read_closer(self) -> Step[str]:
        is_closed = yield from self.cx.take(markers(self.tags.argument_end))
        return (yield from self.cx.take(self.tags.successors)) if is_closed else ""

    def _read_value(self, writer: ValueWriter) -> Step[str]:
        cx, tags = self.cx, self.tags
        newline = (yield from cx.ahead(*_NEWLINE)) if tags.on_own_lines else None
        writer.layout = newline[0] if newline else ""
        wanted = tags.in_value["\r\n" if newline and newline[1] else "\n"].plus(*cx.row.call_openers)
        while marker := (yield from cx.until(wanted, writer.add)):
            if marker.endswith(tags.argument):
                if marker != tags.argument and (yield from cx.ahead(_KEY_LINE, _KEY_SO_FAR)):
                    return tags.argument
                yield from self._note_swallowed()
            elif marker in cx.row.call_openers:
                if (yield from self._starts_a_call()):
                    if cx.on_trial is None:
                        yield from self._read_quoted_call(writer, marker)
                        continue
                    for draft in cx.on_trial:  # The model broke off in this value, so all so far were drafts.
                        cx.builder.fail(draft, BAD_MARKUP)
                    cx.give_back(marker)
                    return ""
            elif (following := (yield from self._after_closer(marker))) is not None:
                return following
            writer.add(marker)
        return ""

    def _read_quoted_call(self, writer: ValueWriter, opener: str) -> Step[None]:
        """A call inside a value, whose closers are its own and do not end that value."""
        cx, tags = self.cx, self.tags
        head, marker = yield from cx.word(markers(tags.head_end or tags.argument))
        cx.give_back("" if tags.head_end else marker)
        writer.add(opener + head + tags.head_end)
        while tag := (yield from cx.take(tags.successors)):
            writer.add(cx.blank + tag)
            if tag == tags.end:
                return
            yield from self._note_swallowed()
            head, marker = yield from cx.word(tags.in_head)
            if marker != tags.argument_head_end:
                cx.give_back(head + marker)
                return
            writer.add(head + marker)
            if tags.value:
                if not (yield from cx.take(markers(tags.value))):
                    break
                writer.add(cx.blank + tags.value)
            writer.add((yield from cx.until(markers(tags.argument_end), writer.add)))
        cx.give_back(cx.blank)

    def _after_closer(self, marker: str) -> Step[str | None]:
        """The tag that follows the value, or `""` if the call is broken. None if the closer is part of the value."""
        cx, tags, row = self.cx, self.tags, self.cx.row
        blank = ""
        if marker.endswith(tags.argument_end):
            if following := (yield from cx.take(tags.successors)):
                return following
            blank = cx.blank
        cx.is_deciding = True
        following = yield from cx.take(row.boundaries.plus(tags.closer))
        cx.is_deciding = False
        blank += cx.blank
        is_last = following in row.stops or (not following and cx.is_at_end() and cx.is_whole)
        if (following == tags.closer and tags.on_own_lines) or (marker == tags.end and is_last):
            cx.give_back(following)
            return tags.end
        if following in row.call_openers and (yield from self._starts_a_call()):
            cx.give_back(following)  # A closer is missing. Reading on would make two calls into one.
            return ""
        cx.give_back(blank + following)
        return None

    def _starts_a_call(self) -> Step[bool]:
        """Whether the head of a call follows the opener that was just read."""
        tags = self.tags
        head, marker = yield from self.cx.word_ahead(tags.successors.plus(tags.head_end, tags.argument_end))
        name, _ = tags.read_head(head.strip().removeprefix(tags.function))
        return marker == (tags.head_end or tags.argument) and bool(name and re.fullmatch(r"[\w.-]+", name))

    def _note_swallowed(self) -> Step[None]:
        tags = self.tags
        head, marker = yield from self.cx.word_ahead(tags.in_head)
        key, _ = tags.read_head(head)
        if marker == tags.argument_head_end and key and self._is_declared(key):
            self.swallowed.add(key)
