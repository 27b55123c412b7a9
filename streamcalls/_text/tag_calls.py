"""Calls with one tag an argument. Values are raw, so a closer counts only if something legal follows it."""

import re
from typing import NamedTuple

from .._core.draft import Draft
from .._faults import CUT_OFF
from .._json.loading import quote
from .cursor import Step, markers
from .grammar import Context
from .json_calls import read_body
from .values import STATED_JSON, TEXT, ValueWriter

_find_attributes = re.compile(r'(\w+)="([^"]*)"').findall
_KEY_LINE, _KEY_SO_FAR = re.compile(r"([^<>\n]+)>\n"), re.compile(r"[^<>\n]*>?")
# What follows an opener that really starts a call, and the beginnings of that.
_CALL_HEAD = (
    re.compile(r'\s*(?:[\w.-]+\s*<arg_key>|<function=[\w.-]+>|(?:name|tool)="[\w.-]+")'),
    re.compile(r'\s*[\w.-]*\s*(?:<\w*(?:=[\w.-]*)?|="?[\w.-]*)?'),
)


class Tags(NamedTuple):
    head_end: str  # After the call's name or attributes; empty if the name just runs up to the next tag.
    argument: str
    argument_head_end: str
    argument_end: str
    end: str  # After the last argument.
    function: str = ""  # Before the name, where that is not the opener.
    value: str = ""  # Between an argument's head and its value.
    has_attributes: bool = False  # Names, keys and types are attributes. Else types come from the schema.
    has_entities: bool = False
    on_own_lines: bool = False  # A newline at each end of a value is layout, and a tag that starts a line ends it.
    may_end_open: bool = False  # At the very end of the output, the call's end also ends a value.


def read_tagged(cx: Context, opener: str) -> Step[None]:
    tags: Tags = cx.syntax.form
    if tags.function and opener != tags.function and not (yield from cx.take(markers(tags.function))):
        yield from cx.abandon(cx.begin())
        return
    while True:
        draft = yield from _read_function(cx, tags)
        if draft is None:
            return
        if tags.end == cx.syntax.closer:
            cx.finish(draft)
            return
        following = yield from cx.take(markers(tags.function, cx.syntax.closer))
        is_cut = not following and opener != tags.function and cx.is_at_end(markers(tags.function, cx.syntax.closer))
        cx.finish(draft, CUT_OFF if is_cut else None)
        if is_cut or cx.is_at_end(markers(cx.syntax.closer)):
            cx.at = len(cx.text)
        elif not following:
            cx.say(cx.blank)
        if following != tags.function:
            return


def _read_function(cx: Context, tags: Tags) -> Step[Draft | None]:
    """Returns the draft once its arguments are whole; None if it has been dealt with."""
    successors = markers(tags.argument, tags.end)
    head, marker = yield from cx.word(
        markers(tags.head_end, tags.argument, tags.end, cx.syntax.closer, *cx.syntax.openers)
    )
    attributes = _attributes(head, tags)
    name = attributes.get("name", attributes.get("tool", "")) if tags.has_attributes else head.strip()
    draft = cx.begin("" if re.search(r"[\s{]", name) else name)
    if marker != tags.head_end:
        cx.give_back(marker)
    if not marker or tags.head_end and marker != tags.head_end:
        yield from cx.abandon(draft)
        return None
    if tags.has_attributes and head.endswith("/"):
        return draft
    if tags.has_attributes and (yield from cx.peek()) == "{":
        yield from read_body(cx, draft)
        return None
    marker = yield from cx.take(successors)
    lead, key = "{", ""
    while marker == tags.argument:
        head, marker = (
            (key, tags.argument_head_end) if key else (yield from cx.word(markers(tags.argument_head_end, tags.end)))
        )
        attributes = _attributes(head, tags)
        named = attributes.get("name", attributes.get("key")) if tags.has_attributes else head.strip()
        if (
            marker != tags.argument_head_end
            or named is None
            or tags.value
            and not (yield from cx.take(markers(tags.value)))
        ):
            cx.give_back(marker if marker == tags.end else "")
            marker = ""
            break
        draft.add(f"{lead}{quote(named)}: ")
        lead = ", "
        writer = ValueWriter(draft, _types(cx, tags, name, named, attributes), cx.draft(), tags.on_own_lines)
        marker, key = yield from _read_value(cx, tags, writer)
        if marker:
            writer.close(named, cx.builder.limits.depth)
    if not marker:
        yield from cx.abandon(draft)
        return None
    if lead != "{":
        draft.add("}")
    return draft


def _attributes(head: str, tags: Tags) -> dict[str, str]:
    pairs = _find_attributes(head) if tags.has_attributes else ()
    return {
        key: value.replace("&quot;", '"').replace("&amp;", "&") if tags.has_entities else value for key, value in pairs
    }


def _types(cx: Context, tags: Tags, name: str, key: str, attributes: dict[str, str]) -> frozenset[str]:
    if tags.has_attributes and (stated := attributes.get("string", attributes.get("type"))):
        return TEXT if stated in ("true", "string") else STATED_JSON
    tool = cx.builder.tools and cx.builder.tools.find(None, name)
    return tool.types_of(key) if tool else frozenset()


def _read_value(cx: Context, tags: Tags, writer: ValueWriter) -> Step[tuple[str, str]]:
    """Returns the tag that follows the value, and the next key if that had to be read to be sure."""
    syntax = cx.syntax
    successors = markers(tags.argument, tags.end)
    ends = markers(tags.argument_end, tags.end if tags.may_end_open else "")
    if tags.on_own_lines:
        ends = markers(tags.argument_end, f"\n{tags.argument_end}", f"\n{tags.argument}", f"\n{tags.end}")
    while marker := (yield from cx.until(ends, writer.add)):
        if marker.endswith(tags.argument):
            if key := (yield from cx.ahead(_KEY_LINE, _KEY_SO_FAR)):
                cx.at = key.end() - 1
                return tags.argument, key[1]
            writer.add(marker)
            continue
        if marker.endswith(tags.argument_end):
            following = yield from cx.take(successors)
            if following:
                return following, ""
        blank = cx.blank if marker.endswith(tags.argument_end) else ""
        following = yield from cx.take(markers(syntax.closer, *syntax.openers, *syntax.stops))
        blank += cx.blank
        is_last = following in syntax.stops or not following and cx.is_at_end() and cx.is_whole
        if following == syntax.closer and tags.on_own_lines or marker == tags.end and is_last:
            cx.give_back(following)
            return tags.end, ""
        if following in syntax.openers and (yield from cx.ahead(*_CALL_HEAD)):
            cx.give_back(following)  # A closer is missing. Reading on would make two calls into one.
            break
        cx.give_back(blank + following)
        writer.add(marker)
    return "", ""
