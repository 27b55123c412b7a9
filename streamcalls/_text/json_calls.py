"""Calls whose arguments are JSON: inside an envelope that also holds the name, or after a header that does."""

import re
from typing import NamedTuple

from .._core.draft import Draft
from .._faults import Fault
from .._json.loading import load
from .._json.scanner import Scanner
from .._limits import NAME_SIZE
from .cursor import Sink, Step, discard, markers
from .grammar import BAD_MARKUP, Context

_ARGUMENT_KEYS = ("arguments", "parameters")
_SCALAR = re.compile(r"[\w.+-]*")
_NAME_FIRST = r'\{\s*"name"\s*:\s*"([\w.-]+)"\s*,'
_usual_start = re.compile(_NAME_FIRST).match
_up_to_arguments = re.compile(rf'\s*{_NAME_FIRST}\s*"arguments"\s*:\s*(?=\{{)').match
_plain_key = re.compile(r'\s*"(\w*)"\s*:\s*').match
_plain_string = re.compile(r'"([\w.-]*)"').match


def read_envelopes(cx: Context, opener: str) -> Step[None]:
    """`{"name": ..., "arguments": ...}`: one, several, or an array of them. With no opener it may be prose."""
    if _read_usual_envelope(cx):
        return
    is_array = bool(opener) and (yield from cx.peek()) == "["
    cx.at += is_array
    if is_array and not cx.syntax.closer and (yield from cx.take(markers("]"))):
        return
    while True:
        draft = cx.draft()
        if opener:
            cx.builder.begin(draft)
        else:
            cx.record()
        is_whole = (yield from cx.peek()) == "{" and (yield from _read_members(cx, draft, is_call=bool(opener)))
        if prose := cx.stop_recording():
            tools = cx.builder.tools
            if is_whole or not (cx.is_at_end() and tools and draft.name in tools.names):
                cx.say(prose)
                return
            cx.builder.begin(draft)
        if not is_whole:
            # With no closer to skip to, the element's own brace is where the next one may start.
            is_broken = not cx.syntax.closer and not cx.is_at_end(cx.syntax.call_ends)
            if not (is_broken and (yield from cx.json(cx.syntax.call_ends, discard, depth=1))):
                draft.fail(BAD_MARKUP if is_broken else None)
                yield from cx.abandon(draft)
                return
        elif cx.syntax.closer and not is_array and (yield from cx.peek()) != "{":
            yield from cx.close_call(draft)
            return
        cx.finish(draft, None if is_whole else BAD_MARKUP)
        following = yield from cx.peek()
        gap = cx.blank
        if following in (",", ";"):
            cx.at += 1
            gap, following = following, (yield from cx.peek())
        if is_array and (following == "]" or not following and not gap.strip()):
            cx.at += len(following)
            if cx.syntax.closer:
                yield from cx.skip_call()
            return
        if not is_array and following != "{":
            cx.say(gap + cx.blank if gap == "," else cx.blank)
            return


def _read_usual_envelope(cx: Context) -> bool:
    """A shortcut for a call that is all here, up to its closer, with just a name and an object. It holds no rule."""
    text, closer = cx.text, cx.syntax.closer
    usual = closer and _up_to_arguments(text, cx.at)
    following = usual and cx.syntax.call_ends.search(text, usual.end())
    if not (usual and following and following[0] == closer):
        return False
    end = Scanner().advance(text, usual.end(), following.start())
    if end < 0 or text[end : following.start()].strip() != "}":
        return False
    draft = cx.begin(usual[1])
    draft.add(text[usual.end() : end])
    cx.at = following.end()
    cx.finish(draft)
    return True


def _read_members(cx: Context, draft: Draft, is_call: bool) -> Step[bool]:
    has_arguments = False
    strangers: set[str] = set()
    if usual := _usual_start(cx.text, cx.at):  # Saves the steps that the loop below would take over the name.
        cx.at = usual.end()
        draft.rename(usual[1])
    else:
        cx.at += 1
    while True:
        if plain := _plain_key(cx.text, cx.at):
            cx.at, key = plain.end(), plain[1]
        else:
            key = yield from _read_string(cx)
            if not (yield from cx.take(markers(":"))):
                return False
        is_arguments = key in _ARGUMENT_KEYS
        if is_arguments and has_arguments or key == "name" and draft.name:
            draft.fail(Fault("malformed", f'The call has more than one "{key}".'))
        has_arguments = has_arguments or is_arguments
        if key == "name" and (yield from cx.peek()) == '"':
            draft.rename((yield from _read_string(cx)))
        elif not is_arguments and not (yield from _read_value(cx, discard)):
            return False
        if has_arguments and draft.name and not is_call:
            is_call = True
            cx.stop_recording()
            cx.builder.begin(draft)
        if is_arguments and not (yield from _read_value(cx, draft.add)):
            return False
        if not is_arguments and key not in ("name", "id", "type") and len(strangers) < NAME_SIZE:
            strangers.add(key)
        following = yield from cx.peek()
        if following not in (",", "}"):
            return False
        cx.at += 1
        if following == "}":
            # Running the call would drop what was meant as an argument.
            tool = strangers and cx.builder.tools and cx.builder.tools.find(None, draft.name)
            if strangers and not has_arguments or tool and any(map(tool.types_of, strangers)):
                draft.fail(Fault("malformed", 'The call must have its arguments under "arguments".'))
            return True


def _read_string(cx: Context) -> Step[str]:
    """A key or a name. `""` if it is none."""
    if (yield from cx.peek()) != '"':
        return ""
    if plain := _plain_string(cx.text, cx.at):
        cx.at = plain.end()
        return plain[1]
    held = cx.draft()
    yield from cx.json(cx.syntax.call_ends, held.add)
    try:
        return str(load(held.text(), 1))
    except ValueError:
        return ""


def _read_value(cx: Context, sink: Sink) -> Step[bool]:
    depth = 0
    while True:
        character = yield from cx.peek()
        if character in ("{", '"'):
            if not (yield from cx.json(cx.syntax.call_ends, sink)):
                return False
        elif character == "[" or depth and character in ("]", ","):
            if marker := (yield from cx.take(cx.syntax.call_ends)):
                cx.give_back(marker)
                return False
            depth += {"[": 1, "]": -1, ",": 0}[character]
            cx.at += 1
            sink(character)
        elif scalar := (yield from cx.run(_SCALAR)):
            sink(scalar)
        else:
            return False
        if not depth:
            return True


class Header(NamedTuple):
    ends: tuple[str, ...]  # The markers between the header and the JSON.
    pattern: str  # Its groups are `name`, and `id` where the header has one.


def read_headed(cx: Context, opener: str) -> Step[None]:
    """A header with the name, then the arguments."""
    form: Header = cx.syntax.form
    header, marker = yield from cx.word(markers(*form.ends, cx.syntax.closer, *cx.syntax.openers, *cx.syntax.stops))
    found = re.fullmatch(form.pattern, header.strip(), re.DOTALL)
    parts = found.groupdict("") if found else {}
    draft = cx.begin(parts.get("name", "").strip(), parts.get("id", "").strip())
    if marker not in form.ends:
        cx.give_back(marker)
    if marker in form.ends and found:
        yield from read_body(cx, draft)
    else:
        yield from cx.abandon(draft)


def read_body(cx: Context, draft: Draft) -> Step[None]:
    closer = cx.syntax.closer
    following = yield from cx.peek()
    if following == "{" and (yield from cx.json(cx.syntax.call_ends, draft.add)):
        yield from cx.close_call(draft)
    elif following != "{" and closer and (yield from cx.take(markers(closer))):
        cx.finish(draft)
    else:
        yield from cx.abandon(draft)
