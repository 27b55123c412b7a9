"""The assistant's turn as it has to go back, and the answers that follow it."""

import json
import re
from collections.abc import Container, Iterator
from typing import Any

from msgspec import Struct, structs, to_builtins

from .._core.events import Call, has_arguments
from .._core.json.loading import dump, reload
from .._core.media import Media, fitted
from .._core.record import CallPart, Part, Record, RefusalPart, TextPart, is_joined_name


class AnsweredCall(Struct):
    """A call as it goes back, with its result."""

    call: Call
    made_id: bool  # We made the call's id, so the server does not know it.
    is_error: bool
    value: Any  # This is the result as a JSON value. Beside media, it is the text of `parts`.
    parts: tuple[str | Media, ...] = ()  # If the result has media, this is all of it, in its order.
    objects: tuple[int, ...] = ()  # The text at these places in `parts` is that of a JSON object.
    written_name: str = ""  # The model wrote this name, if it did not write `call.name`.
    is_action: bool = False  # The call is to a provider's computer or browser.

    @property
    def members(self) -> list[Any]:
        """The result as a list of JSON values and media, for an action, whose objects must stay objects."""
        if self.parts:
            return [json.loads(str(part)) if at in self.objects else part for at, part in enumerate(self.parts)]
        value = self.own_value
        return value if type(value) is list else [value]

    @property
    def media(self) -> tuple[Media, ...]:
        return tuple(part for part in self.parts if isinstance(part, Media))

    def taking(self, types: Container[str]) -> "AnsweredCall":
        """This answer for a wire that takes only these types of media. Any other becomes text."""
        if not self.parts:
            return self
        every = (fitted(part, types) if isinstance(part, Media) else part for part in self.parts)
        parts = tuple(part for part in every if isinstance(part, Media) or part.strip())
        texts = [part for part in parts if isinstance(part, str)]
        return structs.replace(self, value="\n".join(texts), parts=parts if len(texts) < len(parts) else (), objects=())

    def with_media_apart(self) -> tuple["AnsweredCall", list[str | Media]]:
        """For a result that holds only text: this answer with a note that its files follow, and those files."""
        if not self.parts:
            return self, []
        pointer = f"{self.content}\n(The result's files follow.)".lstrip()
        call = self.name if self.made_id else f"{self.name} (call {self.call.id})"
        return structs.replace(self, value=pointer, parts=()), [f"The files from the tool {call}:", *self.media]

    @property
    def own_value(self) -> Any:
        """A copy to put in a message, which the caller may change."""
        return to_builtins(self.value)

    @property
    def content(self) -> str:
        return self.value if isinstance(self.value, str) else dump(self.value)

    @property
    def nonblank_content(self) -> str:
        """Some servers refuse a blank result."""
        content = self.content
        return content if content.strip() else "(no output)"

    @property
    def name(self) -> str:
        return self.name_allowing("")

    @property
    def name_in_namespace(self) -> str:
        """The name for a wire on which a call's namespace has a field of its own."""
        return self.call.name if self._has_joined_name else self.name

    @property
    def _has_joined_name(self) -> bool:
        return is_joined_name(self.written_name, self.call.namespace, self.call.name)

    def name_allowing(self, marks: str) -> str:
        """The name to send back.

        Servers refuse a request with an odd name, so an unknown one keeps only letters, digits, `_`, `-` and `marks`.
        """
        call = self.call
        has_alias = self.written_name and not self._has_joined_name
        if call.ok or call.reason == "schema" or has_alias:
            return self.written_name or call.name
        return re.sub(f"[^A-Za-z0-9_{marks}-]", "_", call.name[:64]) or "unnamed"

    @property
    def arguments(self) -> Any:
        """The arguments to send back. Servers refuse broken JSON, so `{}` stands in for it."""
        call = self.call
        if call.ok and call.kind == "custom":  # On a wire that has no such calls, it goes back as a function's.
            return {"input": call.raw}
        try:
            value = reload(call.raw) if has_arguments(call) else {}
        except (ValueError, RecursionError):  # It is the free text of a custom call to an unknown tool.
            return {}
        return value if type(value) is dict else {}

    @property
    def arguments_text(self) -> str:
        """The model's own text where that is strict JSON, which keeps the provider's prompt cache warm."""
        arguments = self.arguments
        try:
            is_as_written = json.loads(self.call.raw) == arguments
        except (ValueError, RecursionError):
            is_as_written = False
        return self.call.raw if arguments and is_as_written else dump(arguments)

    @property
    def reply_item(self) -> dict[str, Any]:
        """The result of a built-in call, which only the caller can put in the provider's form."""
        if self.is_error or type(self.value) is not dict:
            raise TypeError(f"the result for the built-in call {self.call.id!r} must be the provider's reply item")
        return self.value

    @property
    def as_function_call(self) -> dict[str, Any]:
        return {
            "id": self.call.id,
            "type": "function",
            "function": {"name": self.name, "arguments": self.arguments_text},
        }


class Transcript:
    """What a wire writes its reply from."""

    def __init__(self, record: Record, answers: list[AnsweredCall], is_stored: bool = False) -> None:
        """`answers` has one for each of the record's calls. If the server stores the turn, we give only its calls."""
        self.is_stored = is_stored
        self._record = record
        self._answers = answers

    @property
    def model(self) -> str:
        return self._record.model or ""

    @property
    def text(self) -> str:
        return self._record.prose(TextPart)

    @property
    def refusal(self) -> str:
        return self._record.prose(RefusalPart)

    @property
    def notice(self) -> str:
        """What the model is told, as user text, of a call that never came and so cannot be replayed."""
        came = sum(len(part.calls) for part in self._record.parts if isinstance(part, CallPart))
        return "\n".join(answer.content for answer in self._answers[came:])

    @property
    def notice_as_message(self) -> list[Any]:
        """The notice, if there is one, in the form that most wires share."""
        return [{"role": "user", "content": self.notice}] if self.notice else []

    def server_holds(self, part: Part, call: Call) -> bool:
        """Whether only this call's answer goes back. A server refuses an item that it already has."""
        return self.is_stored and is_known_to_server(part, call)

    def __iter__(self) -> Iterator[tuple[Part, AnsweredCall | None]]:
        """Copies of the parts that go back, in order. A call's part comes with its answer, once for each call in it."""
        for part in self._record.parts:
            if isinstance(part, CallPart):
                yield from self._answered(part)
            elif self._goes_back(part):
                yield _copied(part), None

    def calls(self) -> Iterator[tuple[Part, AnsweredCall]]:
        """Only the calls, for a wire that keeps them apart from the rest."""
        for part in self._record.parts:
            if isinstance(part, CallPart):
                yield from self._answered(part)

    def other_parts(self) -> list[Part]:
        return [_copied(part) for part in self._record.parts if self._goes_back(part)]

    def _goes_back(self, part: Part) -> bool:
        return part.is_replayed and not self.is_stored and not isinstance(part, (CallPart, RefusalPart))

    def _answered(self, part: CallPart) -> Iterator[tuple[Part, AnsweredCall]]:
        for position, call in enumerate(part.calls if part.is_replayed else ()):
            data = part.data_for(position)
            yield CallPart(to_builtins(data) if data else data, True, [call]), self._answers[call.index]


def _copied(part: Part) -> Part:
    """The caller may change the messages that we make of a part's data."""
    return structs.replace(part, data=to_builtins(part.data))


def is_known_to_server(part: Part, call: Call) -> bool:
    """The server does not know a call that we found in its text, or that we had to give a new id."""
    return call.id in (part.data.get("call_id"), part.data.get("id"))
