"""One choice of a Chat Completions response, with all that belongs to a call taken out."""

from typing import Any

from ..._core.listener import ANSWER, REASONING, REFUSAL, TAGGED_REASONING, Listener, Prose
from ..._core.reader import ReaderInput
from ..._core.record import Part
from ..._core.shapes import entries, fields, string
from ..._wires.chat import ChatReader
from ..._wires.chat.extras import EXTRA_KEYS, REASONING_KEYS
from ..encoding import Json
from ..screening import screen
from ..writer import Heard, merge, object_in

_NEVER_IN_DELTA = ("tool_calls", "function_call")
_NEVER_IN_CHOICE = ("delta", "message", "messages", "error")  # The reader has raised any error that counts.
_PROSE_KEYS = ("content", "refusal", *REASONING_KEYS)
# vLLM, llama.cpp and others repeat a chunk's tokens in these fields, whether those were prose or a call.
ECHOES = frozenset(["text", "token_id", "token_ids", "tokens", "raw_output", "generated_text", "__verbose"])
_PROVIDERS_OWN = ("executed_tools", "reasoning_details", "thinking_blocks", "reasoning_items")


class ChoiceCleaner(Listener):
    """Listens while its reader reads a chunk. `cleaned` then gives the choice in the form that may go on."""

    def __init__(self, reader: ChatReader, reads_markup: bool, numbers_entries: bool) -> None:
        """`numbers_entries` is for a client that adds up the chunks itself."""
        self.reader = reader
        self.input = ReaderInput(reader)
        self.index = reader.choice
        self.heard = Heard()
        self.has_role = False  # We have sent the choice's role.
        self.has_withheld = False  # The last chunk had a piece of a call, or text that may be one.
        self.closing: Json = {}  # These are the fields of the choice that had the stop reason.
        self._builder = reader.builder
        self._reads_markup = reads_markup
        self._numbers_entries = numbers_entries
        self._delta: Json = {}  # This merges the deltas that counted in the last chunk.
        self._deltas_read = 0
        self._provider_calls_seen = 0
        self._unspoken: list[Any] = []  # These are the logprobs of tokens that have given no prose so far.
        self._list_sizes: dict[str, int] = {}  # Each list in the deltas has had so many entries.

    # The builder's steps

    def prose(self, kind: Prose, text: str) -> None:
        self.heard.add(kind, text)

    def field_read(self, part: Part | None, name: str, value: Any) -> None:
        """The reader has read a delta, or a message in place of one."""
        ran = self._builder.provider_calls
        if not value.get("tool_call_id"):
            merge(self._delta, dict(value))
        elif len(ran) > self._provider_calls_seen:
            # A client would take the result of Mistral's hosted tool for text, so we give it the form of Groq's.
            tool = {"index": self._provider_calls_seen, "type": ran[-1], "output": value.get("content")}
            self._delta["executed_tools"] = [*entries(self._delta.get("executed_tools")), tool]
        self._provider_calls_seen = len(ran)
        self._deltas_read += 1

    def turn_ending(self) -> None:
        self.heard.end()

    # Cleaning

    def cleaned(self, choice: Json) -> Json:
        """The choice that was just read, without its calls. Its stop reason is still there."""
        delta, is_merged = self._delta, self._deltas_read > 1
        self._delta, self._deltas_read = {}, 0
        had_message = bool(choice.get("message") or choice.get("messages"))
        had_call = any(map(delta.get, _NEVER_IN_DELTA))
        given_content = delta.get("content") or ""
        _drop_call_fields(choice, delta)
        self._put_prose(delta, choice, is_merged)
        self.has_withheld = had_call or (self._reads_markup and given_content != (delta.get("content") or ""))
        may_echo_a_call = self._builder.calls_begun and (had_message or not _has_prose(delta))
        if self.has_withheld or may_echo_a_call:
            drop_echoes(choice)
            drop_echoes(delta)
        self._clean_logprobs(choice, delta)
        self._put_role_once(delta)
        screen(delta, _PROVIDERS_OWN)
        screen(choice, ("logprobs",))
        if self._numbers_entries:
            self._number_entries(delta)
        return {"index": self.index, "delta": delta} | choice | {"index": self.index}

    def _put_role_once(self, delta: Json) -> None:
        if not self.has_role:
            delta["role"], self.has_role = "assistant", True
        elif delta.get("role") is not None:  # openai's SDK would join the repeats into one string.
            del delta["role"]

    def _put_prose(self, delta: Json, choice: Json, is_merged: bool) -> None:
        """Replace the delta's prose by what the builder heard, which is plain text with no markup in it."""
        content = delta.get("content")
        if content is None and not self.heard.pieces and "audio" not in delta:
            return
        heard = dict.fromkeys((ANSWER, REASONING, TAGGED_REASONING, REFUSAL), "")
        for kind, text in self.heard.take():
            heard[kind] += text
        is_structured = content is not None and type(content) is not str
        if is_structured:
            _keep_rest_of_content(content, delta, choice)
        answer = self._without_transcript(heard[ANSWER], delta)
        if answer or content or is_structured:
            delta["content"] = answer or None
        if heard[REFUSAL]:
            delta["refusal"] = heard[REFUSAL]
        _put_reasoning(delta, heard, is_in_place=not (is_structured or is_merged))

    def _without_transcript(self, answer: str, delta: Json) -> str:
        """The builder hears a spoken transcript as text. It must go on once, and only after it was read for calls."""
        transcript = string(object_in(delta, "audio").get("transcript"))
        if transcript and self._reads_markup:
            delta["audio"]["transcript"] = ""
            return answer
        return answer.removeprefix(transcript)

    def _clean_logprobs(self, choice: Json, delta: Json) -> None:
        """vLLM gives a call's first tokens beside empty deltas, so the logprobs of such tokens wait for prose."""
        if not (choice.get("logprobs") or self._unspoken):
            return
        logprobs = object_in(choice, "logprobs")
        if self.has_withheld or self._builder.calls_begun:
            self._unspoken.clear()
            _trim_logprobs(choice, string(delta.get("content")))
        elif not (choice.get("finish_reason") or _has_prose(delta)):
            if tokens := entries(logprobs.get("content")):
                self._unspoken += self._builder.budget.charge(tokens)
                choice["logprobs"] = None
        elif self._unspoken:
            choice["logprobs"] = logprobs | {"content": [*self._unspoken, *entries(logprobs.get("content"))]}
            self._unspoken.clear()

    def _number_entries(self, delta: Json) -> None:
        """openai's SDK raises when a list of objects, such as `annotations`, goes on with one that has no index."""
        for key, listed in delta.items():
            if type(listed) is not list or not listed or key in EXTRA_KEYS:  # Extras must go back as they came.
                continue
            earlier = self._list_sizes.get(key, 0)
            self._list_sizes[key if earlier else self._builder.budget.charge(key)] = earlier + len(listed)
            for index, entry in enumerate(listed if earlier else (), earlier):
                if type(entry) is dict and entry.get("index") is None:
                    entry["index"] = index


def drop_echoes(holder: Json) -> None:
    for key in ECHOES.intersection(holder):
        del holder[key]


def _has_prose(delta: Json) -> bool:
    return any(map(delta.get, _PROSE_KEYS))


def _drop_call_fields(choice: Json, delta: Json) -> None:
    if choice.get("delta") is None:  # The plain Completions endpoint has its text here, which has become the content.
        choice.pop("text", None)
    for key in _NEVER_IN_CHOICE:
        choice.pop(key, None)
    for key in _NEVER_IN_DELTA:
        if delta.get(key):
            del delta[key]


def _put_reasoning(delta: Json, heard: dict[Prose, str], is_in_place: bool) -> None:
    """`is_in_place` says that the delta already has the provider's own reasoning in a field that clients read."""
    if heard[TAGGED_REASONING] or (heard[REASONING] and not is_in_place):
        key = next((key for key in REASONING_KEYS if delta.get(key)), REASONING_KEYS[0])
        delta[key] = heard[REASONING] + heard[TAGGED_REASONING]


def _keep_rest_of_content(content: Any, delta: Json, choice: Json) -> None:
    """Mistral's list holds more than prose. A signature goes on in LiteLLM's form, and all else beside the delta."""
    for part in map(fields, entries(content) if type(content) is list else ()):
        if part.get("type") == "thinking" and part.get("signature"):
            delta["thinking_blocks"] = [{"index": 0, "type": "thinking", "signature": part["signature"]}]
        elif part.get("type") not in (None, "text", "thinking"):
            choice.setdefault("content_parts", []).append(part)


def _trim_logprobs(choice: Json, text: str) -> None:
    """Keep the logprobs only for as long as their tokens spell the text that goes on."""
    if not choice.get("logprobs"):
        return
    at, kept = 0, []
    for entry in entries(fields(choice["logprobs"]).get("content")):
        token = string(fields(entry).get("token"))
        if not (token and text.startswith(token, at)):
            break
        kept.append(entry)
        at += len(token)
    choice["logprobs"] = {"content": kept, "refusal": None} if kept else None
