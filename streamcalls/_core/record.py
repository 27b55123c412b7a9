"""The record of a turn: one ordered list of parts, and the facts about the whole."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from msgspec import Struct, structs

from .buffer import TextBuffer
from .events import Call, ToolCall
from .json.loading import reload
from .strings import join_prose

Ending: TypeAlias = Literal["answer", "calls", "paused", "cut", "refused"]
WireName: TypeAlias = Literal[
    "openai-chat",
    "openai-responses",
    "anthropic",
    "gemini",
    "bedrock-converse",
    "cohere",
    "ollama",
    "gemini-interactions",
    "openai-realtime",
]


class Usage(Struct, frozen=True):
    """A turn's token counts. Each is None where the server did not say, and the two totals add up to what was billed.

    Attributes:
        input_tokens: All of the input, including `cached_tokens` and `cache_write_tokens`.
        output_tokens: All of the output, including `reasoning_tokens`.
        cached_tokens: The input that was read from the provider's cache.
        cache_write_tokens: The input that was written to the provider's cache.
        reasoning_tokens: The output that the model spent on reasoning.
    """

    input_tokens: int | None
    output_tokens: int | None
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None


def updated_usage(earlier: Usage, later: Usage) -> Usage:
    pairs = zip(structs.astuple(earlier), structs.astuple(later), strict=True)
    return Usage(*[old if new is None else new for old, new in pairs])


def is_joined_name(written: str, namespace: str | None, name: str) -> bool:
    """Say whether the model wrote a tool's namespace and name as one. Any other written name is the tool's alias."""
    return namespace is not None and written in (f"{namespace}.{name}", f"{namespace}__{name}")


class Part(Struct, eq=False):
    """One piece of the assistant's turn."""

    data: dict[str, Any]  # These are the provider's own fields, such as signatures. Only its wire knows their form.
    is_replayed: bool  # It goes back to the provider in the reply.

    @property
    def text(self) -> str:
        """What was streamed into it."""
        return ""


class CallPart(Part, eq=False):
    """A call's place in the turn."""

    calls: list[Call]  # It was released as these. There are several only if its text held several objects.

    def data_for(self, position: int) -> dict[str, Any]:
        """The data of one of its calls. The provider knows only the first, so ids and signatures go with that."""
        return {key: value for key, value in self.data.items() if not position or key == "type"}


class StreamedPart(Part, eq=False):
    """Any part that is no call. Its subclasses only name its kind."""

    buffer: TextBuffer

    @property
    def text(self) -> str:
        return join_prose(self.buffer.joined())


class TextPart(StreamedPart, eq=False):
    """Some of the visible answer."""


class ReasoningPart(StreamedPart, eq=False):
    """Some of the model's reasoning."""


class RefusalPart(StreamedPart, eq=False):
    """The model's words of refusal."""


class ProviderPart(StreamedPart, eq=False):
    """Whatever else the provider sent. Text that it streamed into this is kept, and not shown."""


class Record(Struct, eq=False):
    """What a `Turn`, its reply and its stored form are made from."""

    parts: Sequence[Part]
    # The parts of a turn that is still streaming go on growing. This is how far each kind of prose had come.
    prose_sizes: dict[type[StreamedPart], int]
    calls: tuple[Call, ...]
    made_ids: frozenset[str]  # We made these ids, and the server does not know them.
    retracted: frozenset[str]
    provider_calls: tuple[str, ...]
    loaded_tools: tuple[Any, ...]  # The response itself brought these definitions.
    wire: WireName | None
    id: str | None
    model: str | None
    finish: str | None
    ending: Ending | None
    complete: bool
    continues: bool
    usage: Usage | None
    quirks: tuple[str, ...]
    retyped: dict[str, str] = {}  # Where `coerce=True` changed a call's arguments, this has their JSON by call id.
    written_names: dict[str, str] = {}  # Where the model's name for a tool stands for another, this has it by call id.
    actions: frozenset[str] = frozenset()  # These are the ids of the calls to a provider's computer or browser.

    def arguments_of(self, call: ToolCall) -> dict[str, Any]:
        """A new copy of what was validated. We never trust `call.arguments`, which the caller may have changed."""
        if call.id in self.retyped:
            return dict(reload(self.retyped[call.id]))
        return {"input": call.raw} if call.kind == "custom" else dict(reload(call.raw))

    def prose(self, kind: type[StreamedPart]) -> str:
        text = "".join([part.buffer.joined() for part in self.parts if isinstance(part, kind)])
        return join_prose(text[: self.prose_sizes.get(kind)])
