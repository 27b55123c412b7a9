"""One assistant turn, as read so far."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from msgspec import Struct

from ._events import Call
from ._faults import WITHDRAWN
from ._running.results import as_json_value, error_text
from ._strings import shorten
from ._tools.toolset import Toolset
from ._transcript import Answer, Block, Transcript
from ._wires import WIRES, WireName

# Callables. A type checker widens a variable that holds different functions to something that is not callable.
Functions: TypeAlias = Iterable[Any] | Mapping[str, Any]


class Usage(Struct, frozen=True):
    """Token counts. Input includes cached tokens and output includes reasoning; None where the server did not say."""

    input_tokens: int | None
    output_tokens: int | None


class Ledger(dict[str, list[tuple[Callable[..., Any], Any]]]):
    """For each call's id, the functions that have run it and their results: what keeps a call from running twice."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Ledger, ()  # Functions need not be picklable.


class Backing(Struct):
    """What a turn needs in order to reply and to run."""

    streaming: bool
    tools: Toolset | None
    blocks: list[Block]
    made_ids: dict[str, bool]
    rewritten: bool
    ledger: Ledger


@dataclass(frozen=True, slots=True, repr=False)
class Turn:
    """Everything read from one response.

    `finish` is the provider's own stop reason, and `complete` says that the turn ended in order. `provider_calls`
    names the tools that the provider ran itself. `retracted` has the ids of calls that were released as valid and
    then taken back by the provider. `wire` is None for bare text, and until the wire is recognised.
    """

    calls: tuple[Call, ...]
    text: str
    reasoning: str
    refusal: str
    finish: str | None
    complete: bool
    usage: Usage | None
    provider_calls: tuple[str, ...]
    retracted: frozenset[str]
    wire: WireName | None
    _backing: Backing = field(compare=False)

    def __repr__(self) -> str:
        names = shorten(repr([call.name for call in self.calls]), 80)
        text = shorten(repr(self.text), 60)
        return f"Turn(wire={self.wire!r}, calls={names}, text={text}, finish={self.finish!r}, complete={self.complete})"

    def messages(self, results: Mapping[str, Any] | None = None) -> list[Any]:
        """What to append to the conversation, in the wire's own form: this turn, then an answer to every call.

        `results` maps each valid call's id to its result. A `str` goes unchanged, an exception is an error, and
        anything else goes as JSON. Invalid and retracted calls answer themselves.
        """
        self._require_end()
        backing = self._backing
        answers = [Answer(call, backing.made_ids[call.id], *self._outcome(call, results or {})) for call in self.calls]
        transcript = Transcript(backing.blocks, answers, self.text, backing.rewritten)
        return WIRES[self.wire or "openai-chat"].reply(transcript)

    def run(self, functions: Functions, *, concurrency: int = 1) -> list[Any]:
        """Call `function(**arguments)` for each valid call, and return `messages` with the results.

        `functions` is a list of callables, or a mapping by name (`"namespace.name"` for a namespaced tool). Calls run
        in order on this thread, or `concurrency` at a time on others. A function never runs twice for one call.
        """
        from ._running.runner import Runner

        self._require_end()
        runner = Runner(self._backing.tools, functions, concurrency, self._backing.ledger, {})
        runner.run([self.calls], self.retracted)
        return self.messages(runner.answers())

    async def arun(self, functions: Functions, *, concurrency: int = 1) -> list[Any]:
        """`run` for asyncio. Async functions are awaited, and the others run in a thread."""
        from ._running.async_runner import AsyncRunner

        self._require_end()
        runner = AsyncRunner(self._backing.tools, functions, concurrency, self._backing.ledger, {})
        await runner.run_all(self.calls, self.retracted)
        return self.messages(runner.answers())

    def _require_end(self) -> None:
        if self._backing.streaming:
            raise RuntimeError("this turn is still streaming: read the stream to its end, then take `turn` again")

    def _outcome(self, call: Call, results: Mapping[str, Any]) -> tuple[bool, Any]:
        if not call.ok:
            return True, call.message
        if call.id not in results:
            if call.id in self.retracted:
                return True, WITHDRAWN.message
            raise ValueError(
                f"results must map each call's id to its result, and has nothing for {call.id!r} to {call.name!r}"
            )
        result = results[call.id]
        if isinstance(result, BaseException):
            return True, error_text(result)
        try:
            return False, as_json_value(result)
        except TypeError as error:
            raise TypeError(f"for the call {call.id!r} to {call.name!r}, {error}") from None
