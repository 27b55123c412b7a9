"""One assistant turn, as read so far."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from ._events import Call
from ._running.ledger import Ledger
from ._running.options import Approve, AsyncApprove, Functions
from ._strings import shorten
from ._tools.toolset import Toolset
from ._transcript import Answer, Block, Transcript
from ._wires import WIRES, WireName

if TYPE_CHECKING:
    from ._running.plan import Plan


class Usage(Struct, frozen=True):
    """Token counts. Input includes cached tokens and output includes reasoning; None where the server did not say."""

    input_tokens: int | None
    output_tokens: int | None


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

    @property
    def results(self) -> dict[str, Any]:
        """What each tool that has run to its end returned or raised, by call id."""
        return self._backing.ledger.results

    def messages(self, results: Mapping[str, Any] | None = None, *, stored: bool = False) -> list[Any]:
        """What to append to the conversation, in the wire's own form: this turn, then an answer to every call.

        `results` maps a valid call's id to its result. A `str` goes unchanged, an exception is an error, and anything
        else goes as JSON. A call that it leaves out is answered from its run. Invalid and retracted calls answer
        themselves.
        """
        self._require_end()
        check_stored(self.wire, stored)
        backing = self._backing
        answers = []
        for call in self.calls:
            outcome = backing.ledger.outcome(call, call.id in self.retracted, results)
            answers.append(Answer(call, backing.made_ids[call.id], outcome.is_error, outcome.value))
        transcript = Transcript(backing.blocks, answers, self.text, backing.rewritten)
        return WIRES[self.wire or "openai-chat"].reply(transcript)

    def run(
        self,
        functions: Functions | None = None,
        *,
        approve: Approve | None = None,
        concurrency: int = 1,
        stored: bool = False,
    ) -> list[Any]:
        """Run each valid call that has not yet run, and return `messages` with the results.

        `functions` adds to the `Toolset`'s own: a list of callables, or a mapping by name (`"namespace.name"` for a
        namespaced tool). `approve(call)` is asked first: only `True` allows, and a `str` is the reason that the model
        is told. Calls run in order on this thread, or `concurrency` at a time on others.
        """
        from ._running.runner import Runner

        deque(Runner(self._plan(functions, approve, concurrency, stored)).run(self.calls), maxlen=0)
        return self.messages(stored=stored)

    async def arun(
        self,
        functions: Functions | None = None,
        *,
        approve: AsyncApprove | None = None,
        concurrency: int = 1,
        stored: bool = False,
    ) -> list[Any]:
        """`run` for asyncio. Async functions are awaited, and the others run in a thread. `approve` may be async."""
        from ._running.async_runner import AsyncRunner

        async for _ in AsyncRunner(self._plan(functions, approve, concurrency, stored)).run(self.calls):
            pass
        return self.messages(stored=stored)

    def _plan(self, functions: Functions | None, approve: AsyncApprove | None, concurrency: int, stored: bool) -> Plan:
        from ._running.plan import EndedTurn, Plan

        self._require_end()
        check_stored(self.wire, stored)
        backing = self._backing
        return Plan(EndedTurn(backing.tools, self.retracted), backing.ledger, functions, approve, concurrency)

    def _require_end(self) -> None:
        if self._backing.streaming:
            raise RuntimeError("this turn is still streaming: read the stream to its end, then take `turn` again")


def check_stored(wire: WireName | None, stored: bool) -> None:
    """Refuse `stored=True` where no server keeps the conversation. A run asks this before any tool starts."""
    if stored and wire != "openai-responses":
        raise ValueError(f"stored=True is for a server that keeps the conversation, and {wire or 'raw text'} does not")
