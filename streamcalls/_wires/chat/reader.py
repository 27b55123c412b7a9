"""Chat Completions' chunks and whole responses into the builder."""

from collections.abc import Callable, Sequence
from typing import Any

from ..._core.builder import Builder
from ..._core.events import Kind
from ..._core.quirks import Quirk
from ..._core.record import Usage
from ..._core.shapes import Fields, copy_of, count, entries, fields, says_something, string
from ..._core.states import Stop
from ..base import Wire
from ..errors import raise_if_error, server_error
from ..usage import openai_usage
from .extras import DELTA_KEYS, EXTRA_KEYS, REASONING_KEYS, SIGNATURE_KEYS, Extras
from .reasons import OWN_WORDS, STOPS, hidden_reason, is_foreign
from .reply import reply
from .routing import Router

CALLS = "tool_calls"
_TELL_WHEN_EMPTY = frozenset([*REASONING_KEYS, "index"])  # Fields of a delta that do so once.


class ChatReader(Wire):
    stops = STOPS
    has_choices = True
    reply = staticmethod(reply)

    def __init__(self, builder: Builder, say: Callable[[str], None], choice: int) -> None:
        Wire.__init__(self, builder, say, choice)
        # Set here and not on the class, whose defaults Python 3.11 reads several times as slowly.
        self.router = Router(builder)
        self.extras: Extras | None = None
        self.has_deltas = False  # With any content.
        self.usage_runs = False  # The server counts tokens as it goes.
        self.usage_is_last = False
        self.running_usage: Fields | None = None  # The latest count. Some servers send one with every chunk.
        self.steady_id: Any = None  # The response's id, once two chunks in a row have had it.
        self.last_id = ""
        # What the next chunk is likely to be, for the shortcuts: more of this one field of the delta.
        self.expected: str | None = None
        self.add_prose: Callable[[str], None]  # Takes that field's text, unless it is `CALLS`.
        self.decode: Callable[[bytes | memoryview], Any] | None = None  # For such a chunk, once one is needed.
        self.unseen = _TELL_WHEN_EMPTY  # Those of them that have not yet come.

    @staticmethod
    def recognises(event: Fields) -> bool:
        return event.get("choices") is not None or "choices" in unwrapped(event)

    def read(self, event: Fields) -> None:
        self.decode = None
        choices = event.get("choices")
        if choices is None:
            raise_if_error(event)
            event = unwrapped(event) or event
            choices = event.get("choices")
        builder, latest = self.builder, self.router.latest
        if event.get("id") != self.steady_id:
            self.read_id(event.get("id"))
        if builder.model is None:
            builder.identify_response("", string(event.get("model")))
        has_choice = has_content = is_closing = False
        error, usage = event.get("error"), event.get("usage")
        for choice in choices if type(choices) is list else self._as_list(choices):
            choice = choice if type(choice) is dict else fields(choice)
            if (choice.get("index") or 0) != self.choice:
                self.saw_other_choice = True
                continue
            self.saw_choice = has_choice = True
            if self._read_choice(choice):
                has_content, self.usage_is_last = True, False
            is_closing = not has_content or bool(choice.get("finish_reason"))
            if choice.get("error") and not (error and says_something(error)):  # OpenRouter has it here.
                error = choice["error"]
        if "x_groq" in event and (is_closing or not has_content):  # Groq's usage comes with its stop reason.
            usage = usage or fields(event["x_groq"]).get("usage")
        if usage:
            closes = self._usage_closes(has_content) if has_choice else self.saw_choice and not choices
            self.read_usage(fields(usage), closes)
        if builder.model and not (self.has_deltas or self.usage_is_last or self.router.latest):
            self.expected = CALLS  # What comes after the role is often the head of a call.
        if builder.stopped and self.expected is CALLS:  # Arguments after a stop reason are a quirk to note.
            self.expected = None
        if error and self._is_more_than_padding(error):
            raise server_error(error)
        if self.router.latest is not latest:
            builder.release()

    def read_prose(self, text: str) -> None:
        """More of the `expected` field."""
        self.router.doubt_earlier_heads()
        self.add_prose(text)

    def catch_up(self) -> None:
        if usage := self.running_usage:
            self.running_usage = None
            self.builder.count(_usage_of(usage))

    def close(self) -> None:
        if self.usage_is_last and self.builder.stopped is None:
            self.builder.note(Quirk.STOP_MISSING)
            self.builder.stop(Stop.NORMAL)

    def read_id(self, given: Any) -> None:
        """Read a chunk's id, where that is not the steady one."""
        id = given if type(given) is str else string(given)
        if not id:
            return
        if self.steady_id is not None:
            self.router.suspect_restart()
        if not self.last_id:
            self.builder.identify_response(id, "")
        elif id != self.last_id:
            self.builder.note(Quirk.RESPONSE_ID_CHANGED)
        self.steady_id, self.last_id = id if id == self.last_id else None, id

    def read_usage(self, usage: Fields, closes: bool) -> None:
        if not (count(usage.get("prompt_tokens")) or any(map(count, usage.values()))):
            return  # A placeholder must not end a turn.
        if self.running_usage and not (usage.get("prompt_tokens") and len(usage) >= len(self.running_usage)):
            self.catch_up()  # It may have counts that this one lacks.
        self.running_usage, self.usage_is_last = usage, closes
        if closes:  # The next content has to say that it no longer is the last.
            self.expected = None
        elif self.has_deltas:
            self.usage_runs = True

    def _usage_closes(self, has_content: bool) -> bool:
        """Whether usage that comes beside our choice is a closing report. An opening or running count is none."""
        if has_content:
            return not self.has_deltas  # It is a whole response.
        return self.has_deltas and not self.usage_runs

    def _read_choice(self, choice: Fields) -> bool:
        """Returns whether the choice had any content."""
        given = choice.get("delta")
        # The plain Completions endpoint sends raw model text in place of a delta.
        delta = {"content": choice.get("text")} if given is None else fields(given)
        message, reason = choice.get("message") or choice.get("messages"), choice.get("finish_reason")
        # A message counts only where the deltas bring nothing. Some servers send both.
        if message and not (self.has_deltas or any(map(says_something, map(delta.get, DELTA_KEYS)))):
            has_content = self._read_whole(message)
        else:
            has_content = self._read_delta(delta, is_whole=False)
            if message and (reason or not has_content) and not self.builder.is_refused:
                has_content = self._read_closing_message(fields(message), bool(reason) or given is None) or has_content
            self.has_deltas = self.has_deltas or has_content
        if reason:
            self._read_stop(reason, choice)
        return has_content

    def _read_stop(self, reason: Any, choice: Fields) -> None:
        if reason not in OWN_WORDS and is_foreign(string(reason)):
            self.builder.note(Quirk.STOP_FOREIGN)
        if reason != "null":
            if hidden := hidden_reason(choice):
                self.stop(hidden)
            self.stop(reason)
            self.expected = None

    def _read_whole(self, messages: Any) -> bool:
        """One message, or from Mistral's hosted tools several."""
        has_content = [self._read_delta(fields(message), is_whole=True) for message in entries(messages)]
        self.expected = None
        if self.last_id:  # A whole response needs no second chunk to be sure of its id.
            self.steady_id = self.last_id
        return any(has_content)

    def _read_closing_message(self, message: Fields, is_final: bool) -> bool:
        """Some servers stream only the text, or only the calls' heads, and put the calls in a closing message."""
        if self.router.latest is None:
            has_content = self._read_calls(message, is_whole=True)
            if self.router.latest:
                self.builder.note(Quirk.CALL_IN_MESSAGE)
            return has_content
        if is_final:
            listed = [fields(entry) for entry in entries(message.get("tool_calls"))]
            for position, entry in self.router.restate(listed):
                self.builder.note(Quirk.CALL_IN_MESSAGE)
                self._read_call(position, entry)
        return False

    def _read_delta(self, delta: Fields, is_whole: bool) -> bool:
        if not any(delta.values()) and _TELL_WHEN_EMPTY.isdisjoint(delta):
            return False
        if delta.get("index") is not None and "index" in self.unseen:  # It numbers the messages of hosted tools.
            self.unseen -= {"index"}
            self.builder.hold_calls()
        if delta.get("tool_call_id"):
            self._read_hosted_result(string(delta["tool_call_id"]))
            return True
        has_content = False
        for key in EXTRA_KEYS.intersection(delta):
            if delta[key] is not None:  # SDK objects have a null for each field that did not come.
                has_content = self._read_extras(delta)
                break
        if has_content or delta.get("content"):
            self.router.doubt_earlier_heads()
        if content := delta.get("content"):
            has_content = True
            if type(content) is str:
                self.say(content)
                is_searched = self.say != self.builder.say
                self.expected, self.add_prose = "content", self.say if is_searched else self.builder.more_text()
            else:
                self._extras().read_content(content)
                self.expected = None
        return self._read_calls(delta, is_whole) or has_content

    def _read_hosted_result(self, id: str) -> None:
        """The server has answered a call itself. This delta's content is that answer, and not the model's text."""
        if draft := self.router.forget(id):
            self.builder.hand_to_provider(draft)
            self.builder.reopen()
        self.expected = None

    def _read_extras(self, delta: Fields) -> bool:
        extras = self._extras()
        keys = extras.read(delta)
        if not self.unseen.isdisjoint(extras.reasoning):
            self.unseen, self.expected = self.unseen.difference(extras.reasoning), None
        if len(keys) == 1 and keys[0] in extras.reasoning:
            self.expected, self.add_prose = keys[0], self.builder.more_reasoning(extras.reasoning[keys[0]])
        elif keys:
            self.expected = None
        return bool(keys)

    def _read_calls(self, delta: Fields, is_whole: bool) -> bool:
        """Returns whether there were any calls, or a refusal of them."""
        if refusal := delta.get("refusal") and string(delta["refusal"]):
            self.builder.refuse(refusal)
        if tool_calls := delta.get("tool_calls"):
            self.expected = CALLS
            for position, entry in enumerate(self._as_list(tool_calls)):
                entry = fields(entry)
                self._read_call(position if is_whole else entry.get("index"), entry)
        elif (function := delta.get("function_call")) and self._is_more_than_padding(function):
            self._read_call(None, {"function": function}, is_legacy=True)
        else:
            return bool(refusal)
        return True

    def _read_call(self, index: Any, entry: Fields, is_legacy: bool = False) -> None:
        custom = entry.get("custom")
        is_custom = custom and self._is_more_than_padding(custom)
        body = fields(custom if is_custom else entry.get("function"))
        text = body.get("input" if is_custom else "arguments")
        kind: Kind = "custom" if is_custom else "function"
        draft = self.router.route(index, entry.get("id"), body.get("name"), text, kind, is_legacy)
        if draft is None:
            return
        if draft.kind == "custom" or (is_legacy and not draft.id):
            draft.part.data["type"] = "custom" if draft.kind == "custom" else "legacy"
        for key in SIGNATURE_KEYS:
            if key in entry and (extra := string(entry[key]) or copy_of(entry[key])):
                draft.part.data[key] = self.builder.hold(extra)

    def _as_list(self, given: Any) -> Sequence[Any]:
        listed = entries(given)
        if listed and listed is not given:
            self.builder.note(Quirk.LIST_AS_OBJECT)
        return listed

    def _is_more_than_padding(self, value: Any) -> bool:
        if says_something(value):
            return True
        if any(member is not None for member in fields(value).values()):  # An SDK makes all-null fields of `{}`.
            self.builder.note(Quirk.EMPTY_PADDING)
        return False

    def _extras(self) -> Extras:
        self.extras = self.extras or Extras(self.builder, self.say)
        return self.extras


def _usage_of(usage: Fields) -> Usage:
    read, written = count(usage.get("prompt_tokens")), count(usage.get("completion_tokens"))
    return openai_usage(
        usage, read, written, usage.get("prompt_tokens_details"), usage.get("completion_tokens_details")
    )


def unwrapped(event: Fields) -> Fields:
    """The chunk inside an event of openai's `.stream()` helper, or of Mistral's SDK."""
    return fields(event.get("chunk") or event.get("data"))
