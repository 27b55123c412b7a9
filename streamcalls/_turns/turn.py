"""One assistant turn, as read so far."""

from __future__ import annotations

import json
from collections import deque
from collections.abc import Mapping
from copy import deepcopy
from typing import TYPE_CHECKING, Any

from .._core.events import Call
from .._core.record import Ending, ReasoningPart, Record, RefusalPart, TextPart, Usage, WireName
from .._core.strings import shorten
from .._running.ledger import Ledger
from .._running.options import Approve, AsyncApprove, Functions
from .._tools.catalog import Catalog
from .._tools.toolset import Tools, Toolset, catalog_of
from .._wires import WIRES
from .migration import from_format_0, keep_pickled_names
from .reply import reply_to
from .stored import from_data, to_data

if TYPE_CHECKING:
    from .._running.plan import Plan

# Not the quirks, which tell how the turn was sent: a body that lost its blank lines on being saved is the same turn.
_FACTS = (
    *("calls", "text", "reasoning", "refusal", "finish", "ending", "complete", "continues", "usage"),
    *("provider_calls", "retracted", "wire", "id", "model"),
)


class Turn:
    """Everything read from one response. It does not change: take `turn` again to see more of a stream."""

    __slots__ = ("_ledger", "_prose", "_record", "_tools")

    def __init__(self, record: Record, tools: Catalog | None, ledger: Ledger) -> None:
        self._record = record
        self._tools = tools
        self._ledger = ledger
        self._prose: dict[type, str] = {}  # Joined when first asked for, so that taking a snapshot stays cheap.

    @property
    def calls(self) -> tuple[Call, ...]:
        """Every call so far, valid or not."""
        return self._record.calls

    @property
    def text(self) -> str:
        """The visible answer."""
        return self._joined(TextPart)

    @property
    def reasoning(self) -> str:
        """The model's reasoning, as far as the provider shows it."""
        return self._joined(ReasoningPart)

    @property
    def refusal(self) -> str:
        """The model's words of refusal."""
        return self._joined(RefusalPart)

    @property
    def finish(self) -> str | None:
        """The provider's own stop reason."""
        return self._record.finish

    @property
    def ending(self) -> Ending | None:
        """How the turn ended, in the same words for every provider; None while it is streaming."""
        return self._record.ending

    @property
    def complete(self) -> bool:
        """Whether the turn ended in order, and is not merely paused."""
        return self._record.complete

    @property
    def continues(self) -> bool:
        """Whether the model should be asked again: the turn has calls to answer and was not refused, or is paused."""
        return self._record.continues

    @property
    def usage(self) -> Usage | None:
        """The token counts, if the server gave any."""
        return self._record.usage

    @property
    def provider_calls(self) -> tuple[str, ...]:
        """The names of the tools that the provider ran itself."""
        return self._record.provider_calls

    @property
    def retracted(self) -> frozenset[str]:
        """The ids of calls that were released as valid, and then taken back."""
        return self._record.retracted

    @property
    def quirks(self) -> tuple[str, ...]:
        """A short code for each way in which the server left its protocol."""
        return self._record.quirks

    @property
    def wire(self) -> WireName | None:
        """None for bare text, and until the wire is recognised."""
        return self._record.wire

    @property
    def id(self) -> str | None:
        """The response's own id."""
        return self._record.id

    @property
    def model(self) -> str | None:
        """The model, as the response names it."""
        return self._record.model

    @property
    def results(self) -> dict[str, Any]:
        """What each tool that has run to its end returned or raised, by call id."""
        return self._ledger.results

    def messages(self, results: Mapping[str, Any] | None = None, *, stored: bool = False) -> list[Any]:
        """What to append to the conversation, in the wire's own form: this turn, then an answer to every call.

        `results` maps a valid call's id to its result. A `str` goes unchanged, an exception is an error, and anything
        else goes as JSON. A call that it leaves out is answered from its run. Invalid and retracted calls answer
        themselves. `stored=True` gives only the answers, for a server that keeps the conversation.
        """
        self._require_end()
        check_stored(self.wire, stored)
        record = self._record
        outcomes = [self._ledger.outcome(call, call.id in record.retracted, results) for call in record.calls]
        return reply_to(record, outcomes, stored)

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
        from .._running.runner import Runner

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
        from .._running.async_runner import AsyncRunner, require_asyncio

        require_asyncio()
        async for _ in AsyncRunner(self._plan(functions, approve, concurrency, stored)).run(self.calls):
            pass
        return self.messages(stored=stored)

    def to_json(self) -> str:
        """The turn as text to store, with what has run. It holds no tools: give them again to `from_json`."""
        return json.dumps(self._to_data(), separators=(",", ":"))

    @staticmethod
    def from_json(text: str | bytes, tools: Tools | None = None) -> Turn:
        """An equal turn, which replies alike and remembers what has run. Running needs `tools`."""
        try:
            data = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise ValueError(f"this is no stored turn, since it is not JSON: {error}") from None
        record, ledger = from_data(data)
        catalog = None if tools is None else catalog_of(tools)
        if catalog is not None and record.loaded_tools:
            catalog = catalog.extended(list(record.loaded_tools))
        return Turn(record, catalog, ledger)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Turn):
            return NotImplemented
        return all(getattr(self, name) == getattr(other, name) for name in _FACTS)

    def __hash__(self) -> int:
        return hash((self.id, self.text, len(self.calls)))

    def __repr__(self) -> str:
        names = shorten(repr([call.name for call in self.calls]), 80)
        text = shorten(repr(self.text), 60)
        return f"Turn(wire={self.wire!r}, calls={names}, text={text}, finish={self.finish!r}, ending={self.ending!r})"

    def __copy__(self) -> Turn:
        return self  # It does not change, and a copy must know of the runs that the original makes.

    def __deepcopy__(self, memo: dict[int, Any]) -> Turn:
        record, _ = from_data(deepcopy(self._to_data(), memo))
        return Turn(record, self._tools, self._ledger)  # One ledger, so that a call runs once among all the copies.

    def __getstate__(self) -> dict[str, Any]:
        return {"turn": self._to_data(), "tools": None if self._tools is None else self._tools.to_data()}

    def __setstate__(self, state: dict[str, Any] | list[Any]) -> None:
        self._prose = {}
        if isinstance(state, list):
            self._record, self._ledger, tools = from_format_0(state), Ledger(), state[-1].tools
        else:
            (self._record, self._ledger), tools = from_data(state["turn"]), state["tools"]
        if isinstance(tools, Toolset):  # Releases 0.1 and 0.2 pickled the whole `Toolset`.
            self._tools = catalog_of(tools)
        else:
            self._tools = None if tools is None else Catalog.from_data(tools)

    def _to_data(self) -> dict[str, Any]:
        return to_data(self._record, self._ledger)

    def _joined(self, kind: type[TextPart | ReasoningPart | RefusalPart]) -> str:
        if kind not in self._prose:
            self._prose[kind] = self._record.prose(kind)
        return self._prose[kind]

    def _plan(self, functions: Functions | None, approve: AsyncApprove | None, concurrency: int, stored: bool) -> Plan:
        from .._running.plan import EndedTurn, Plan

        self._require_end()
        check_stored(self.wire, stored)
        return Plan(EndedTurn(self._tools, self.retracted), self._ledger, functions, approve, concurrency)

    def _require_end(self) -> None:
        if self.ending is None:
            raise RuntimeError("this turn is still streaming: read the stream to its end, then take `turn` again")


def check_stored(wire: WireName | None, stored: bool) -> None:
    """Refuse `stored=True` where no server keeps the conversation. A run asks this before any tool starts."""
    if stored and not (wire and WIRES[wire].can_be_stored):
        raise ValueError(f"stored=True is for a server that keeps the conversation, and {wire or 'raw text'} does not")


keep_pickled_names(Turn)
