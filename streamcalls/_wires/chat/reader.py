"""OpenAI Chat Completions, and every server that imitates it."""

from collections.abc import Callable
from functools import partial
from typing import Any

from ..._core.builder import Builder
from ..._core.draft import Draft
from ..._shapes import Fields, copy_of, count, entries, fields, says_something, string
from ..._transcript import Block, Transcript
from ..base import raise_if_error, server_error
from .decoders import CALLS
from .extras import DELTA_KEYS, EXTRA_KEYS, REASONING_KEYS, SIGNATURE_KEYS, Extras, restore
from .reasons import NORMAL, REFUSED, hidden_reason
from .routing import NO_CALL, Router
from .shortcuts import Guard


class Chat(Guard):
    normal = NORMAL
    refused = REFUSED
    has_choices = True

    extras: Extras | None = None
    usage_runs = False  # The server counts tokens as it goes.

    def __init__(self, turn: Builder, choice: int) -> None:
        super().__init__(turn, choice)
        self.router = Router(turn)
        self.replayed: dict[Draft, Block] = {}
        self.key = None
        self.watch_for(Extras.unseen)
        self.has_deltas = False  # With any content.
        self.usage_is_last = False

    @staticmethod
    def recognises(event: Fields) -> bool:
        return event.get("choices") is not None or "choices" in _unwrapped(event)

    def reader_for(self, chunk: Any) -> Callable[[Any], None]:
        if type(chunk) is dict:
            return self.read_dict
        is_openai = type(chunk).__module__ == "openai.types.chat.chat_completion_chunk"
        return self.read_openai if is_openai else self.read_object

    def read(self, event: Fields) -> None:
        choices = event.get("choices")
        if choices is None:
            raise_if_error(event)
            event = _unwrapped(event) or event
            choices = event.get("choices")
        latest = self.router.latest
        has_choice = has_content = has_reason = False
        error, usage = event.get("error"), event.get("usage")
        for choice in choices if type(choices) is list else entries(choices):
            choice = fields(choice)
            if (choice.get("index") or 0) != self.choice:
                self.saw_other_choice = True
                continue
            self.saw_choice = has_choice = True
            if self._read_choice(choice):
                has_content = True
                self.usage_is_last = False
            if (has_reason := bool(choice.get("finish_reason"))) or not has_content:
                error = error if error and says_something(error) else choice.get("error")
        if "x_groq" in event and (has_reason or not has_content):  # Groq's usage comes with its stop reason.
            usage = usage or fields(event["x_groq"]).get("usage")
        if usage:
            closes = self._usage_closes(has_content) if has_choice else self.saw_choice and not choices
            self.read_usage(fields(usage), closes)
        if not self.has_deltas:  # Only a guard that goes through `read_lone_call` would record the first.
            self.key, self.router.index = CALLS, NO_CALL
        if error and says_something(error):
            raise server_error(error)
        if self.router.latest is not latest:
            self.turn.release_overtaken()

    def read_lone_call(self, index: Any, id: Any, name: Any, arguments: Any) -> None:
        self.saw_choice = self.has_deltas = True
        self.key, self.usage_is_last = CALLS, False
        router = self.router
        latest = router.latest
        router.route(index, id, name, arguments, "function")
        if router.latest is not latest:
            self.turn.release_overtaken()

    def close(self) -> None:
        if self.usage_is_last and self.turn.ending is None:
            self.turn.in_order = True

    def read_usage(self, usage: Fields, closes: bool) -> None:
        prompt, completion = count(usage.get("prompt_tokens")), count(usage.get("completion_tokens"))
        if not (prompt or any(map(count, usage.values()))):  # A placeholder must not end a turn.
            return
        self.report_usage(prompt, completion)
        self.usage_is_last = closes
        if closes:  # The next content has to say that it no longer is the last.
            self.key, self.router.index = None, NO_CALL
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
        # A message counts only where the deltas bring nothing. Some servers send both.
        message, is_whole = choice.get("message"), False
        if message and not (self.has_deltas or any(map(says_something, map(delta.get, DELTA_KEYS)))):
            delta, is_whole = fields(message), True
        has_content = False
        if not EXTRA_KEYS.isdisjoint(delta):
            extras = self._extras()
            keys = extras.read(delta)
            has_content = bool(keys)
            if extras.unseen is not self.unseen:
                self.watch_for(extras.unseen)
            if len(keys) == 1 and keys[0] in REASONING_KEYS:
                self.key, self.add_prose = keys[0], partial(extras.add_reasoning, keys[0])
            elif keys:
                self.key = None
        if content := delta.get("content"):
            has_content = True
            if type(content) is str:
                self.turn.say(content)
                self.key, self.add_prose = "content", self.turn.say
            else:
                self._extras().read_content(content)
                self.key = None
        has_content = self._read_calls(delta, is_whole) or has_content
        reason = choice.get("finish_reason")
        # Some servers stream the text, and put the calls in a closing message.
        if message and (reason or not has_content) and not (self.router.latest or self.turn.refused):
            has_content = self._read_calls(fields(message), is_whole=True) or has_content
        if reason and reason != "null":
            if hidden := hidden_reason(choice):
                self.stop(hidden)
            self.stop(reason)
            self.key = None
        self.has_deltas = self.has_deltas or has_content and not is_whole
        return has_content

    def _read_calls(self, delta: Fields, is_whole: bool) -> bool:
        """Returns whether there were any calls, or a refusal of them."""
        if refusal := string(delta.get("refusal")):
            self.turn.refuse(refusal)
        if tool_calls := delta.get("tool_calls"):
            self.key = CALLS
            for position, entry in enumerate(entries(tool_calls)):
                entry = fields(entry)
                self._read_call(position if is_whole else entry.get("index"), entry)
        elif (function := delta.get("function_call")) and says_something(function):
            self._read_call(None, {"function": function}, legacy=True)
        else:
            return bool(refusal)
        return True

    def _read_call(self, index: Any, entry: Fields, legacy: bool = False) -> None:
        custom = entry.get("custom")
        is_custom = custom and says_something(custom)
        body = fields(custom if is_custom else entry.get("function"))
        text = body.get("input" if is_custom else "arguments")
        draft = self.router.route(index, entry.get("id"), body.get("name"), text, "custom" if is_custom else "function")
        if draft is None:
            return
        if draft.kind == "custom":
            self._replayed(draft)["type"] = "custom"
        elif legacy and not draft.id:
            self._replayed(draft)["type"] = "legacy"
        for key in SIGNATURE_KEYS:
            if key in entry and (extra := copy_of(entry[key])):
                self._replayed(draft)[key] = extra

    def _replayed(self, draft: Draft) -> dict[str, Any]:
        if draft not in self.replayed:
            self.replayed[draft] = Block("call", {}, [], draft.calls)
            self.blocks.append(self.replayed[draft])
        return self.replayed[draft].data

    def _extras(self) -> Extras:
        self.extras = self.extras or Extras(self.turn, self.blocks)
        return self.extras

    @staticmethod
    def reply(transcript: Transcript) -> list[Any]:
        message: dict[str, Any] = {
            "role": "assistant",
            "content": transcript.text or (None if transcript.answers else ""),
        }
        replayed = {}
        for block, answer in transcript:
            if answer:
                replayed[answer.call.index] = block.data
            elif block.role == "other":
                restore(block, message)
        messages = [message]
        for answer in transcript.answers:
            call, data = answer.call, replayed[answer.call.index]
            form = data.pop("type", None)
            if form == "legacy":
                if len(messages) > 1:  # This form holds one call a message.
                    messages.append({"role": "assistant", "content": None})
                messages[-1]["function_call"] = answer.as_function_call["function"]
                messages.append({"role": "function", "name": answer.name, "content": answer.content})
                continue
            if form == "custom":
                entry = {"id": call.id, "type": "custom", "custom": {"name": answer.name, "input": call.raw}}
            else:
                entry = answer.as_function_call
            message.setdefault("tool_calls", []).append(entry | data)
            name = {"name": answer.name} if answer.made_id else {}  # A server that gives no ids pairs by name.
            messages.append({"role": "tool", "tool_call_id": call.id, **name, "content": answer.content})
        return messages


def _unwrapped(event: Fields) -> Fields:
    """The chunk inside an event of openai's `.stream()` helper, or of Mistral's SDK."""
    return fields(event.get("chunk") or event.get("data"))
