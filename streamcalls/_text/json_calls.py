"""Calls whose arguments are JSON: inside an envelope that also holds the name, or after a header that does."""

import re
from functools import cached_property, partial

from .._core.faults import CUT_OFF, Fault
from .._core.json.loading import load
from .._core.json.scanner import Scanner
from .._core.limits import NAME_SIZE
from .._core.pending import PendingCall
from .cursor import Sink, Step, discard
from .grammar import BAD_MARKUP, Context, Form, NotACall, Scope, is_name
from .markers import Markers, markers, spaced

# A plain name is several times quicker to read than an enum's member.
ANYWHERE, START, WHOLE_ANSWER = Scope.ANYWHERE, Scope.START, Scope.WHOLE_ANSWER
_BRACE = re.compile(r"\}")
_SCALAR = re.compile(r"[\w.+-]*")
_PLAIN_KEY = re.compile(r'\s*"(\w*)"\s*:\s*'), re.compile(r'\s*(?:"\w*"?)?')
_FIRST_KEY_SO_FAR = re.compile(r'\{(?:"\w*)?')
_PLAIN_STRING = re.compile(r'"([\w.-]*)"'), re.compile(r'"[\w.-]*')
_is_a_schema = re.compile(r'\{\s*"type"\s*:\s*"object"').match
_SCHEMA_START = '{"type":"object","properties"'
_NO_SCHEMA = r'\{\s*(?:\}|"(?!type")\w+")'
_LABELS = ("id", "type", "tool_call_id")  # Members that hold neither the name nor an argument.


class Envelopes(Form, frozen=True):
    """`{"name": ..., "arguments": ...}`: one, several, or an array of them."""

    may_precede_word: bool = False
    name_key: str = "name"  # Empty where the only key is the name, and its value the arguments.
    argument_keys: tuple[str, ...] = ("arguments", "parameters")
    holds_many: bool = False  # The closer ends all the calls, so each is finished at its own brace.

    @property
    def finishers(self) -> tuple[str, ...]:
        return (self.closer,) if self.closer and not self.holds_many else ("}",)

    def read(self, cx: Context) -> Step[None]:
        if not (draft := self._take_plain(cx, cx.call_ends)) and (yield from cx.peek()) == "[":
            cx.at += 1
            yield from self._read_array(cx)
            return
        while draft := draft or (yield from self._read_one(cx)):
            if self.closer and not self.holds_many and (yield from cx.peek()) != "{":
                yield from cx.close_call(draft)
                return
            cx.finish(draft)
            if not (yield from self._finds_another(cx)):
                return
            draft = self._take_plain(cx, cx.call_ends)

    def plain_head(self, cx: Context) -> re.Match[str] | None:
        """A shortcut for reading member by member: all that stands before the arguments, if that is just the name."""
        return self._plain_head.match(cx.text, cx.at)

    @cached_property
    def _plain_head(self) -> re.Pattern[str]:
        keys = "|".join(map(re.escape, self.argument_keys))
        arguments = _NO_SCHEMA if self.scope is START else r"\{"
        head = rf'\s*\{{\s*"{self.name_key}"\s*:\s*"([\w.-]+)"\s*,\s*"(?:{keys})"\s*:\s*(?={arguments})'
        return re.compile(head if self.name_key and self.scope is not WHOLE_ANSWER else "(?!)")

    def take_whole(self, cx: Context) -> bool:
        if not self.closer or self.holds_many or self.scope is not ANYWHERE:
            return False
        if draft := self._take_plain(cx, cx.row.boundaries.plus(self.closer), self._plain_end):
            cx.finish(draft)
        return draft is not None

    def _take_plain(self, cx: Context, ends: Markers, ending: re.Pattern[str] = _BRACE) -> PendingCall | None:
        """An envelope that is all here, with a plain head and then just an object."""
        if not (head := self.plain_head(cx)):
            return None
        text, start = cx.text, head.end()
        marker = ends.search(text, start)
        end = Scanner(1).advance(text, start + 1, marker.start() if marker else len(text))
        if end < 0 or not (last := ending.match(text, end)):
            return None
        draft = cx.begin(cx.draft(head[1]))
        cx.builder.add(draft, text[start:end])
        cx.at = last.end()
        return draft

    @cached_property
    def _plain_end(self) -> re.Pattern[str]:
        return re.compile(rf"\}}\s*{re.escape(self.closer)}")

    def _finds_another(self, cx: Context) -> Step[bool]:
        separator = yield from cx.take(markers(",", ";"))
        gap = cx.blank + separator
        if (yield from cx.peek()) == "{":
            return True
        if self.closer:
            yield from self._read_closer(cx)
        else:
            cx.give_back(cx.blank if separator == ";" else gap + cx.blank)
        return False

    def _read_closer(self, cx: Context) -> Step[None]:
        """After calls that have left already. Anything before it may be the remains of another."""
        marker = yield from cx.take(cx.call_ends)
        if marker != self.closer:
            cx.give_back(marker)
        if not marker and cx.is_at_end(cx.call_ends):
            cx.at, cx.was_cut = len(cx.text), True
        elif not marker:
            yield from cx.abandon(cx.begin(cx.draft()))

    def _read_array(self, cx: Context) -> Step[None]:
        if not self.closer and (yield from cx.take(markers("]"))):
            return
        marker = ","
        while marker in (",", ""):
            if not (draft := self._take_plain(cx, cx.call_ends) or (yield from self._read_one(cx))):
                return
            cx.finish(draft)
            marker = yield from cx.take(cx.call_ends.plus(",", "]"))
            if marker == "," and (yield from cx.take(markers("]"))):
                marker = "]"
            elif not marker and cx.is_at_end(cx.call_ends):
                cx.at = len(cx.text)
                break
        if marker != "]":
            cx.was_cut = True  # More calls may have been meant to follow.
            cx.give_back("" if marker == self.closer else marker)
        elif self.closer:
            yield from self._read_closer(cx)

    def _read_one(self, cx: Context) -> Step[PendingCall | None]:
        """An envelope, up to its last brace. None if no other can follow: it was prose, or has been dealt with."""
        if self.scope is START:  # It shows nothing before its name, so it can wait for what may be a plain head.
            yield from cx.ahead(self._plain_head, _FIRST_KEY_SO_FAR)
        envelope = _Envelope(cx, self)
        draft = envelope.draft
        is_object = cx.text.startswith("{", cx.at) or (yield from cx.peek()) == "{"
        is_whole = is_object and (yield from envelope.read())
        is_cut = not is_whole and cx.is_at_end(cx.call_ends)
        if not envelope.is_call:
            prose = cx.stop_recording()
            if not (is_cut and cx.tool(draft.name)):
                cx.say(prose)
                return None
            cx.begin(draft)
        if is_whole:
            return draft
        if self.scope is Scope.WHOLE_ANSWER and not is_cut:
            raise NotACall
        if not (self.closer or is_cut) and cx.on_trial is None:
            # With no closer to skip to, the element's own brace is where the next one may start.
            cx.builder.fail(draft, BAD_MARKUP)
            if (yield from cx.json(cx.call_ends, discard, depth=1)):
                return draft
        yield from cx.abandon(draft)
        return None


class _Envelope:
    """Reads the members of one envelope into a draft."""

    def __init__(self, cx: Context, form: Envelopes) -> None:
        self.cx = cx
        self.form = form
        self.head = head = form.plain_head(cx)
        self.draft = cx.draft(head[1] if head else "")
        self.is_call = bool(head) or form.scope is not START  # Else it is data until it has both a name and arguments.
        self.is_strict = form.scope is WHOLE_ANSWER
        self.has_arguments = False
        self.is_definition = False  # It has no opener, and describes a tool.
        self.strangers: set[str] = set()
        if self.is_call:
            cx.begin(self.draft)
        else:
            cx.record()

    def read(self) -> Step[bool]:
        """From the opening brace. False if it is cut or broken."""
        cx, following = self.cx, ","
        if self.head:
            cx.at, self.has_arguments = self.head.end(), True
            following = (
                (yield from cx.peek())
                if (yield from cx.json(cx.call_ends, partial(self.cx.builder.add, self.draft)))
                else ""
            )
        while following == ",":
            cx.at += 1
            if plain := (yield from cx.ahead(*_PLAIN_KEY)):
                cx.at, key = plain.end(), plain[1]
            else:
                key = yield from _read_string(cx)
                if not (yield from cx.take(markers(":"))):
                    return False
            following = (yield from cx.peek()) if (yield from self._value_reader(key)) else ""
        if following != "}":
            return False
        cx.at += 1
        if self.strangers or self.is_strict or self.is_definition:
            self._check_members()
        return True

    def _value_reader(self, key: str) -> Step[bool]:
        cx, form = self.cx, self.form
        if not (form.name_key or self.draft.name):
            self.cx.builder.rename(self.draft, key)
        if key not in form.argument_keys and form.name_key:
            return self._read_other(key)
        if self.has_arguments:
            repeated = f'"{key}"' if form.name_key else "name"
            self.cx.builder.fail(self.draft, Fault("malformed", f"The call has more than one {repeated}."))
        if self.is_strict or not (self.is_call and cx.text.startswith("{", cx.at)):
            return self._read_doubtful_arguments()
        self.has_arguments = True
        return cx.json(cx.call_ends, partial(self.cx.builder.add, self.draft))

    def _read_other(self, key: str) -> Step[bool]:
        cx, form = self.cx, self.form
        if key == form.name_key and (yield from cx.peek()) == '"':
            self._take_name((yield from _read_string(cx)))
            return True
        if key not in _LABELS and key != form.name_key:
            if self.is_strict:
                raise NotACall
            self.is_definition = self.is_definition or (key == "description" and form.scope is Scope.START)
            if len(self.strangers) < NAME_SIZE:
                self.strangers.add(key)
        return (yield from _read_value(cx, discard))

    def _take_name(self, name: str) -> None:
        cx, draft = self.cx, self.draft
        if draft.name:
            cx.builder.fail(draft, Fault("malformed", f'The call has more than one "{self.form.name_key}".'))
        cx.builder.rename(draft, name)
        if self.is_strict and not (cx.may_be_tool(draft.name) or (not draft.name and cx.is_at_end())):
            raise NotACall
        if self.has_arguments:
            self._begin_if_call()

    def _read_doubtful_arguments(self) -> Step[bool]:
        """They may be no object, or show that this is no call."""
        cx = self.cx
        if self.is_strict and not (yield from cx.ahead(*spaced(("{", '"{')))) and (yield from cx.peek()):
            raise NotACall
        if not self.is_call and (yield from cx.ahead(*spaced((_SCHEMA_START,)))):
            tool = cx.tool(self.draft.name)
            self.is_definition = self.is_definition or not (tool and tool.types_of("properties"))
        self.has_arguments = True
        self._begin_if_call()
        if cx.text.startswith("{", cx.at):
            return (yield from cx.json(cx.call_ends, partial(self.cx.builder.add, self.draft)))
        return (yield from _read_value(cx, partial(self.cx.builder.add, self.draft)))

    def _begin_if_call(self) -> None:
        if not self.is_call and self.has_arguments and self.draft.name and not self.is_definition:
            self.is_call = True
            self.cx.stop_recording()
            self.cx.begin(self.draft)

    def _check_members(self) -> None:
        draft = self.draft
        tool = self.cx.tool(draft.name) if self.strangers or self.is_strict else None
        if self.is_strict:
            is_definition = _is_a_schema(draft.buffer.text()) and not (tool and tool.types_of("type"))
            if is_definition or not (draft.name and self.has_arguments):
                raise NotACall
        if self.is_definition:  # That showed only after it had begun.
            self.cx.builder.fail(
                draft, Fault("malformed", 'A call has no "description". This describes a tool, and was not run.')
            )
        # Running the call would drop what was meant as an argument.
        if (self.strangers and not self.has_arguments) or (tool and any(map(tool.types_of, self.strangers))):
            self.cx.builder.fail(
                draft, Fault("malformed", f'The call must have its arguments under "{self.form.argument_keys[0]}".')
            )


class LoneEnvelope(Envelopes, frozen=True):
    """Just one envelope: bare, in a code fence, or with only the closer."""

    def read(self, cx: Context) -> Step[None]:
        fence = yield from cx.take(markers("```json", "```"))
        if not (draft := (yield from self._read_one(cx))):
            return
        if not fence:
            cx.give_back("" if (yield from cx.take(markers(self.closer))) else cx.blank)
        elif not (yield from cx.take(markers("```"))):
            if not cx.is_at_end(markers("```")):
                raise NotACall
            cx.at = len(cx.text)
            cx.finish(draft, CUT_OFF)


def _read_string(cx: Context) -> Step[str]:
    """A key or a name. `""` if it is none."""
    if (yield from cx.peek()) != '"':
        return ""
    if plain := (yield from cx.ahead(*_PLAIN_STRING)):
        cx.at = plain.end()
        return plain[1]
    held = cx.draft()
    yield from cx.json(cx.call_ends, partial(cx.builder.add, held))
    try:
        return str(load(held.buffer.text(), 1))
    except ValueError:
        return ""


def _read_value(cx: Context, sink: Sink) -> Step[bool]:
    depth = 0
    while True:
        character = yield from cx.peek()
        if character in ("{", '"'):
            if not (yield from cx.json(cx.call_ends, sink)):
                return False
        elif marker := (yield from cx.take(cx.call_ends)):
            cx.give_back(marker)
            return False
        elif character == "[" or (depth and character in ("]", ",")):
            depth += {"[": 1, "]": -1, ",": 0}[character]
            cx.at += 1
            sink(character)
        elif scalar := (yield from cx.run(_SCALAR)):
            sink(scalar)
        else:
            return False
        if not depth:
            return True


class Headed(Form, frozen=True, kw_only=True):
    """A header with the name, then the arguments."""

    header_end: str
    header: str = r"(?P<name>.*)"  # Its groups are `name`, and `id` where the header has one.
    may_lack_header_end: bool = False

    @property
    def finishers(self) -> tuple[str, ...]:
        return (self.closer or "}",)

    @property
    def inner_markers(self) -> tuple[str, ...]:
        return (self.header_end,)

    @cached_property
    def header_pattern(self) -> re.Pattern[str]:
        return re.compile(self.header, re.DOTALL)

    def read(self, cx: Context) -> Step[None]:
        header, marker = yield from cx.word(cx.call_ends.plus(self.header_end, "{" if self.may_lack_header_end else ""))
        found = self.header_pattern.fullmatch(header.strip())
        parts = found.groupdict("") if found else {}
        draft = cx.begin(cx.draft(parts.get("name", "").strip(), parts.get("id", "").strip()))
        if marker != self.header_end:
            cx.give_back(marker)
        if found and (marker == self.header_end or (marker == "{" and is_name(draft.name))):
            yield from read_body(cx, draft, self.closer)
        else:
            yield from cx.abandon(draft)


def read_body(cx: Context, draft: PendingCall, closer: str) -> Step[None]:
    """The arguments of a call that has its name, and its closer if the form has one."""
    following = yield from cx.peek()
    if following == "{" and (yield from cx.json(cx.call_ends, partial(cx.builder.add, draft))):
        yield from cx.close_call(draft)
    elif following != "{" and closer and (yield from cx.take(markers(closer))):
        cx.finish(draft)
    else:
        yield from cx.abandon(draft)
