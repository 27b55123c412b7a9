"""Calls as JSON objects that hold both the name and the arguments. We call such an object an envelope.

<tool_call>{"name": "f", "arguments": {"a": 1}}</tool_call>    Hermes and Qwen
[TOOL_CALLS][{"name": "f", "arguments": {"a": 1}}]             Mistral 7B
{"name": "f", "parameters": {"a": 1}}                          Llama 3
<|tools_prefix|>[{"f": {"a": 1}}]<|tools_suffix|>              Apertus
"""

import re
from functools import cached_property, partial

from .._core.faults import CUT_OFF, Fault
from .._core.json.loading import load
from .._core.json.scanner import Scanner
from .._core.limits import NAME_SIZE
from .._core.pending import PendingCall
from .context import Context
from .cursor import Sink, Step, discard
from .grammar import BAD_MARKUP, Form, Scope
from .markers import Markers, markers, spaced
from .trial import NotACall

# Python 3.11 reads a plain name several times as quickly as an enum's member.
START, WHOLE_ANSWER = Scope.START, Scope.WHOLE_ANSWER
_BRACE = re.compile(r"\}")
_SCALAR = re.compile(r"[\w.+-]*")
# Each pair has a pattern, and a pattern for the beginnings of what that matches.
_PLAIN_KEY = re.compile(r'\s*"(\w*)"\s*:\s*'), re.compile(r'\s*(?:"\w*"?)?')
_PLAIN_STRING = re.compile(r'"([\w.-]*)"'), re.compile(r'"[\w.-]*')
_FIRST_KEY_SO_FAR = re.compile(r'\s*\{(?:"\w*)?')
_is_a_schema = re.compile(r'\{\s*"type"\s*:\s*"object"').match
_SCHEMA_START = '{"type":"object","properties"'
_NO_SCHEMA = r'\{\s*(?:\}|"(?!type")\w+")'
_LABELS = ("id", "type", "tool_call_id")  # Mistral and Cohere add such members, which hold no name and no argument.
_A_DEFINITION = Fault("malformed", 'A call has no "description". This describes a tool, and was not run.')


class Envelopes(Form, frozen=True):
    """This form has one envelope, several, or an array of them."""

    name_key: str = "name"  # This is empty for Apertus, whose only key is the name, with the arguments as its value.
    argument_keys: tuple[str, ...] = ("arguments", "parameters")
    holds_many: bool = False  # The closer ends all the calls, so each is finished at its own brace.

    @property
    def finishers(self) -> tuple[str, ...]:
        if self.closer and not self.holds_many:
            return (self.closer,)
        return ("}",)

    @property
    def beginners(self) -> tuple[str, ...]:
        if self.finishers == ("}",):
            return (self.opener, "{")
        return (self.opener,)

    def read(self, cx: Context) -> Step[None]:
        call = self._take_plain(cx, cx.call_ends)
        if not call and (yield from cx.cursor.peek()) == "[":
            cx.cursor.skip(1)
            yield from self._read_array(cx)
            return
        while call := call or (yield from self._read_one(cx)):
            if self.closer and not self.holds_many and (yield from cx.cursor.peek()) != "{":
                yield from cx.close_call(call)
                return
            cx.turn.finish(call)
            if not (yield from self._finds_another(cx)):
                return
            call = self._take_plain(cx, cx.call_ends)

    def _finds_another(self, cx: Context) -> Step[bool]:
        """Say whether another envelope follows. Llama 3 parts its calls with semicolons."""
        cursor = cx.cursor
        separator = yield from cursor.take(markers(",", ";"))
        gap = cursor.blank + separator
        if (yield from cursor.peek()) == "{":
            return True
        if self.closer:
            yield from self._read_closer(cx)
        elif separator == ";":
            cursor.give_back(cursor.blank)
        else:
            cursor.give_back(gap + cursor.blank)
        return False

    def _read_closer(self, cx: Context) -> Step[None]:
        """Read the closer after calls that are finished. Anything before it may be the remains of another."""
        cursor = cx.cursor
        marker = yield from cursor.take(cx.call_ends)
        if marker != self.closer:
            cursor.give_back(marker)
        if not marker and cursor.is_at_end(cx.call_ends):
            cursor.skip_rest()
            cx.turn.was_cut = True
        elif not marker:
            yield from cx.abandon(cx.turn.begin_new())

    def _read_array(self, cx: Context) -> Step[None]:
        """Read from just after the opening bracket."""
        if not self.closer and (yield from cx.cursor.take(markers("]"))):
            return
        marker: str | None = None
        while marker is None:
            call = self._take_plain(cx, cx.call_ends) or (yield from self._read_one(cx))
            if not call:
                return
            cx.turn.finish(call)
            marker = yield from _read_array_end(cx)
        if marker != "]":
            cx.turn.was_cut = True  # More calls may have been meant to follow.
            if marker != self.closer:
                cx.cursor.give_back(marker)
        elif self.closer:
            yield from self._read_closer(cx)

    def _read_one(self, cx: Context) -> Step[PendingCall | None]:
        """Read an envelope up to its last brace, and return its call for the caller to finish.

        This returns None if no other envelope can follow, because this one was prose or has been finished as broken.
        """
        cursor = cx.cursor
        cx.turn.answer.next_call_begins()
        yield from cursor.ahead(self._plain_head, _FIRST_KEY_SO_FAR)  # Nothing shows before the name, so we can wait.
        envelope = _Envelope(cx, self)
        call = envelope.call
        is_object = cursor.starts_with("{") or (yield from cursor.peek()) == "{"
        is_whole = is_object and (yield from envelope.read())
        is_cut = not is_whole and cursor.is_at_end(cx.call_ends)
        if not envelope.is_call:
            prose = cursor.stop_recording(envelope.recording)
            if not (is_cut and cx.turn.tool(call.name)):
                cx.turn.say(prose)
                return None
            cx.turn.begin(call)
        if is_whole:
            return call
        return (yield from self._skip_broken(cx, call, is_cut))

    def _skip_broken(self, cx: Context, call: PendingCall, is_cut: bool) -> Step[PendingCall | None]:
        if self.scope is WHOLE_ANSWER and not is_cut:
            raise NotACall
        if not (self.closer or is_cut or cx.trial.is_open):
            # With no closer to skip to, the envelope's own brace is where the next one may start.
            cx.builder.fail(call, BAD_MARKUP)
            if (yield from cx.cursor.json(cx.call_ends, discard, depth=1)):
                return call
        yield from cx.abandon(call)
        return None

    # The rest of this class is a shortcut for reading member by member.

    def plain_head(self, cx: Context) -> re.Match[str] | None:
        """Match all that stands before the arguments, if that has all come and is just the name."""
        return cx.cursor.match(self._plain_head)

    def take_whole(self, cx: Context) -> bool:
        if not self.closer or self.holds_many or self.starts:
            return False
        if call := self._take_plain(cx, cx.row.boundaries.plus(self.closer), self._plain_end):
            cx.turn.finish(call)
        return call is not None

    def _take_plain(self, cx: Context, ends: Markers, ending: re.Pattern[str] = _BRACE) -> PendingCall | None:
        """Read an envelope that has all come, if it has a plain head and then just an object."""
        if not (head := self.plain_head(cx)):
            return None
        text, start = head.string, head.end()
        limit = len(text)
        if marker := ends.search(text, start):
            limit = marker.start()
        end = Scanner(1).advance(text, start + 1, limit)
        if end < 0 or not (last := ending.match(text, end)):
            return None
        call = cx.turn.begin_new(head[1])
        cx.builder.add(call, text[start:end])
        cx.cursor.skip_past(last)
        return call

    @cached_property
    def _plain_head(self) -> re.Pattern[str]:
        if not self.name_key or self.scope is WHOLE_ANSWER:
            return re.compile("(?!)")  # This matches nothing.
        keys = "|".join(map(re.escape, self.argument_keys))
        arguments = r"\{"
        if self.scope is START:
            arguments = _NO_SCHEMA
        return re.compile(rf'\s*\{{\s*"{self.name_key}"\s*:\s*"([\w.-]+)"\s*,\s*"(?:{keys})"\s*:\s*(?={arguments})')

    @cached_property
    def _plain_end(self) -> re.Pattern[str]:
        return re.compile(rf"\}}\s*{re.escape(self.closer)}")


class LoneEnvelope(Envelopes, frozen=True):
    """Hermes and Qwen models may leave out the opener, and write one envelope bare, in a fence, or before a closer."""

    def read(self, cx: Context) -> Step[None]:
        cursor = cx.cursor
        fence = yield from cursor.take(markers("```json", "```"))
        if not (call := (yield from self._read_one(cx))):
            return
        if not fence:
            if not (yield from cursor.take(markers(self.closer))):
                cursor.give_back(cursor.blank)
        elif not (yield from cursor.take(markers("```"))):
            if not cursor.is_at_end(markers("```")):
                raise NotACall
            cursor.skip_rest()
            cx.turn.finish(call, CUT_OFF)


class _Envelope:
    """This reads the members of one envelope into a call."""

    def __init__(self, cx: Context, form: Envelopes) -> None:
        self.cx = cx
        self.cursor = cx.cursor
        self.form = form
        self.head = form.plain_head(cx)
        name = ""
        if self.head:
            name = self.head[1]
        self.call = cx.turn.new_call(name)
        self.add_arguments = partial(cx.builder.add, self.call)
        # Llama 3's calls have no opener, so its object is data until it has both a name and arguments.
        self.is_call = bool(self.head) or form.scope is not START
        self.is_strict = form.scope is WHOLE_ANSWER  # Anything unusual shows that the object is data.
        self.has_arguments = False
        self.is_definition = False  # The object has no opener, and describes a tool.
        self.unknown_keys: set[str] = set()
        if self.is_call:
            cx.turn.begin(self.call)
        else:
            self.recording = cx.cursor.record()

    def read(self) -> Step[bool]:
        """Read from the opening brace. This returns False if the envelope is cut or broken."""
        cursor = self.cursor
        if self.head:
            cursor.skip_past(self.head)
            self.has_arguments = True
            is_whole = yield from cursor.json(self.cx.call_ends, self.add_arguments)
        else:
            is_whole = yield from self._read_member()
        following = ""
        while is_whole and (following := (yield from cursor.peek())) == ",":
            is_whole = yield from self._read_member()
        if following != "}":
            return False
        cursor.skip(1)
        if self.is_strict:
            self._check_is_no_data()
        if self.is_definition:  # That may have shown only after the call had begun.
            self.cx.builder.fail(self.call, _A_DEFINITION)
        if self.unknown_keys:
            self._check_unknown_keys()
        return True

    def _read_member(self) -> Step[bool]:
        """Read from the brace or the comma before a member."""
        cursor = self.cursor
        cursor.skip(1)
        if plain := (yield from cursor.ahead(*_PLAIN_KEY)):
            cursor.skip_past(plain)
            key = plain[1]
        else:
            key = yield from _read_string(self.cx)
            if not (yield from cursor.take(markers(":"))):
                return False
        return (yield from self._value_reader(key))

    def _value_reader(self, key: str) -> Step[bool]:
        form = self.form
        if not (form.name_key or self.call.name):
            self.cx.builder.rename(self.call, key)
        if key not in form.argument_keys and form.name_key:
            return self._read_other(key)
        if self.has_arguments and form.name_key:
            self._fail(f'The call has more than one "{key}".')
        elif self.has_arguments:
            self._fail("The call has more than one name.")
        if self.is_strict or not (self.is_call and self.cursor.starts_with("{")):
            return self._read_doubtful_arguments()
        self.has_arguments = True
        return self.cursor.json(self.cx.call_ends, self.add_arguments)

    def _read_other(self, key: str) -> Step[bool]:
        """Read the value of a member that does not hold the arguments."""
        form = self.form
        if key == form.name_key and (yield from self.cursor.peek()) == '"':
            self._take_name((yield from _read_string(self.cx)))
            return True
        if key not in _LABELS and key != form.name_key:
            if self.is_strict:
                raise NotACall
            if key == "description" and form.scope is START:
                self.is_definition = True
            if len(self.unknown_keys) < NAME_SIZE:
                self.unknown_keys.add(key)
        return (yield from _read_value(self.cx, discard))

    def _take_name(self, name: str) -> None:
        if self.call.name:
            self._fail(f'The call has more than one "{self.form.name_key}".')
        self.cx.builder.rename(self.call, name)
        if self.is_strict:
            is_cut_short = not name and self.cursor.is_at_end()
            if not (self.cx.turn.may_be_tool(name) or is_cut_short):
                raise NotACall
        if self.has_arguments:
            self._begin_if_call()

    def _read_doubtful_arguments(self) -> Step[bool]:
        """Read arguments that may be no object, or may show that this is no call."""
        cx, cursor = self.cx, self.cursor
        if self.is_strict and not (yield from cursor.ahead(*spaced(("{", '"{')))) and (yield from cursor.peek()):
            raise NotACall
        if not self.is_call and (yield from cursor.ahead(*spaced((_SCHEMA_START,)))):
            self.is_definition = self.is_definition or not self._is_parameter("properties")
        self.has_arguments = True
        self._begin_if_call()
        if cursor.starts_with("{"):
            return (yield from cursor.json(cx.call_ends, self.add_arguments))
        return (yield from _read_value(cx, self.add_arguments))

    def _begin_if_call(self) -> None:
        if not self.is_call and self.has_arguments and self.call.name and not self.is_definition:
            self.is_call = True
            self.cursor.stop_recording(self.recording)
            self.cx.turn.begin(self.call)

    def _check_is_no_data(self) -> None:
        is_definition = _is_a_schema(self.call.buffer.text()) and not self._is_parameter("type")
        if is_definition or not (self.call.name and self.has_arguments):
            raise NotACall

    def _check_unknown_keys(self) -> None:
        """The model may have put arguments beside the name. Running the call would drop them."""
        if not self.has_arguments or any(map(self._is_parameter, self.unknown_keys)):
            self._fail(f'The call must have its arguments under "{self.form.argument_keys[0]}".')

    def _is_parameter(self, key: str) -> bool:
        tool = self.cx.turn.tool(self.call.name)
        return bool(tool and tool.types_of(key))

    def _fail(self, message: str) -> None:
        self.cx.builder.fail(self.call, Fault("malformed", message))


def _read_array_end(cx: Context) -> Step[str | None]:
    """Read what follows an array's element.

    This returns None if another element follows. Otherwise it returns the marker that ends the array, or `""`.
    """
    cursor = cx.cursor
    marker = yield from cursor.take(cx.call_ends.plus(",", "]"))
    if marker == ",":
        return (yield from cursor.take(markers("]"))) or None
    if marker:
        return marker
    if cursor.is_at_end(cx.call_ends):
        cursor.skip_rest()
        return ""
    return None


def _read_string(cx: Context) -> Step[str]:
    """Read a key or a name. This returns `""` if no valid string comes next."""
    cursor = cx.cursor
    if (yield from cursor.peek()) != '"':
        return ""
    if plain := (yield from cursor.ahead(*_PLAIN_STRING)):
        cursor.skip_past(plain)
        return plain[1]
    scratch = cx.turn.new_call()  # This never begins. It holds the string within a call's size limit.
    yield from cursor.json(cx.call_ends, partial(cx.builder.add, scratch))
    try:
        return str(load(scratch.buffer.text(), 1))
    except ValueError:
        return ""


def _read_value(cx: Context, sink: Sink) -> Step[bool]:
    """Pass on a JSON value of any type. This returns False if it is cut or broken."""
    cursor, depth = cx.cursor, 0
    while True:
        character = yield from cursor.peek()
        if character in ("{", '"'):
            if not (yield from cursor.json(cx.call_ends, sink)):
                return False
        elif marker := (yield from cursor.take(cx.call_ends)):
            cursor.give_back(marker)
            return False
        elif character == "[" or (depth and character in ("]", ",")):
            depth += {"[": 1, "]": -1, ",": 0}[character]
            cursor.skip(1)
            sink(character)
        elif scalar := (yield from cursor.run(_SCALAR)):
            sink(scalar)
        else:
            return False
        if not depth:
            return True
