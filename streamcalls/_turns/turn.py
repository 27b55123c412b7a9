"""The public `Turn`: one response of the assistant, as far as it has been read."""

from __future__ import annotations

import json
from collections.abc import Mapping
from copy import deepcopy
from typing import TYPE_CHECKING, Any, TypeVar, overload

from .._core.errors import OutputError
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

_Value = TypeVar("_Value")

# Equality leaves out the quirks, which tell only how a turn was sent and not what it says.
_COMPARED = (
    *("calls", "text", "reasoning", "refusal", "finish", "ending", "complete", "continues", "usage"),
    *("provider_calls", "retracted", "wire", "id", "model"),
)


class Turn:
    """Everything read from one response: its calls, its text, how it ended, and the way to answer it.

    You get one from `parse`, or as the `turn` of a stream, a parser or a `StreamError`. It is a snapshot, so take
    `turn` again to see more of a stream. Turns can be compared, copied and pickled.

    Example:
        >>> import streamcalls
        >>> text = 'I will look.<tool_call>{"name": "tides", "arguments": {"port": "Oban"}}</tool_call>'
        >>> turn = streamcalls.parse(text, syntax="hermes")
        >>> turn.text, [call.name for call in turn.calls]
        ('I will look.', ['tides'])
        >>> turn.ending, turn.continues
        ('calls', True)
    """

    __slots__ = ("_ledger", "_prose", "_record", "_tools")

    def __init__(self, record: Record, tools: Catalog | None, ledger: Ledger) -> None:
        self._record = record
        self._tools = tools
        self._ledger = ledger
        self._prose: dict[type, str] = {}  # We join each kind when it is first read, so that a snapshot stays cheap.

    @property
    def calls(self) -> tuple[Call, ...]:
        """Every call so far, in order. Each is a `ToolCall` if `call.ok`, and else an `InvalidCall`."""
        return self._record.calls

    @property
    def text(self) -> str:
        """The visible answer, or `""` if there is none."""
        return self._joined(TextPart)

    @property
    def reasoning(self) -> str:
        """The model's reasoning, as far as the provider shows it."""
        return self._joined(ReasoningPart)

    @property
    def refusal(self) -> str:
        """The model's words of refusal, or `""` if it did not refuse."""
        return self._joined(RefusalPart)

    @property
    def finish(self) -> str | None:
        """The provider's own stop reason, such as `"end_turn"`, or None if it gave none."""
        return self._record.finish

    @property
    def ending(self) -> Ending | None:
        """How the turn ended: `"answer"`, `"calls"`, `"paused"`, `"cut"` or `"refused"`. It is None while streaming."""
        return self._record.ending

    @property
    def complete(self) -> bool:
        """Whether the model stopped by itself, if only to refuse. A cut, a filter or a pause makes this false."""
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
        """The provider's API, such as `"anthropic"`. It is None for bare text, and until the wire is recognised."""
        return self._record.wire

    @property
    def id(self) -> str | None:
        """The response's own id, or None if it gave none."""
        return self._record.id

    @property
    def model(self) -> str | None:
        """The model as the response names it, or None if it does not."""
        return self._record.model

    @property
    def results(self) -> dict[str, Any]:
        """What each tool that has run to its end returned or raised, by call id."""
        return self._ledger.results

    @overload
    def output(self, type: type[_Value], tool: str | None = None) -> _Value: ...
    @overload
    def output(self, type: object, tool: str | None = None) -> Any: ...
    def output(self, type: object, tool: str | None = None) -> Any:
        """Return the turn's JSON value, converted to `type`: a call's arguments, or else the JSON in the answer.

        Args:
            type: Any type that a function's parameter may have. A key that it does not declare is refused.
            tool: Take only a call to this tool.

        Raises:
            OutputError: The turn has no value that is whole and fits, or has several calls.
            RuntimeError: The turn is still streaming.
            TypeError: The type has no JSON schema.

        Example:
            >>> import streamcalls
            >>> streamcalls.parse('{"high": [6, 18]}', syntax="hermes").output(dict[str, tuple[int, int]])
            {'high': (6, 18)}
        """
        from .._output.problems import Problem
        from .._output.target import target_of  # This imports pydantic.
        from .._output.whole import output_of

        self._require_end()
        output = output_of(self._record, target_of(type), tool)
        if isinstance(output, Problem):
            raise OutputError(output.reason, output.message, self)
        return output

    def messages(self, results: Mapping[str, Any] | None = None, *, stored: bool = False) -> list[Any]:
        """Return what to append to the conversation, in the wire's own form: this turn, then an answer to every call.

        Use this if you call the tools yourself, or after a run was interrupted. An invalid or retracted call answers
        itself, with a message that the model can act on.

        Args:
            results: Each valid call's result, by call id. A `str` goes unchanged, an exception is an error, and
                anything else goes as JSON. A call that is left out is answered from its run.
            stored: Return only the answers, for a server that keeps the conversation.

        Raises:
            RuntimeError: The turn is still streaming.
            ValueError: A valid call has no result and was not part of a run, or the wire cannot keep a conversation.
            TypeError: A result cannot be written as JSON.

        Example:
            >>> import streamcalls
            >>> text = '<tool_call>{"name": "tides", "arguments": {"port": "Oban"}}</tool_call>'
            >>> turn = streamcalls.parse(text, syntax="hermes")
            >>> messages = turn.messages({call.id: "06:12" for call in turn.calls if call.ok})
            >>> [message["role"] for message in messages], messages[1]["content"]
            (['assistant', 'tool'], '06:12')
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
        timeout: float | None = None,
        stored: bool = False,
    ) -> list[Any]:
        """Run each valid call that has not yet run, and return the messages to append to the conversation.

        A call runs only once, however often you run the turn. A tool's exception becomes an error result: the model
        sees the text of a `ToolError`, and only the type of any other.

        Args:
            functions: A list of callables, or a mapping by tool name (`"namespace.name"` for a namespaced tool). They
                add to the `Toolset`'s own.
            approve: A function that is asked about each call before it runs. Only `True` allows the call, and a `str`
                is the reason that the model is told.
            concurrency: How many calls may run at a time, in threads. By default they run in order on this thread.
            timeout: The seconds that each call may take. One that takes longer gets an error result, and the others go
                on. Each function then runs in a daemon thread, where a late one is left to end.
            stored: Return only the answers, for a server that keeps the conversation.

        Raises:
            RuntimeError: The turn is still streaming.
            ValueError: The turn has no tools, a declared tool has no function, a call is to a built-in tool, or the
                wire cannot keep a conversation.
            TypeError: A function or `approve` is not callable, or is async and so needs `arun`.

        Example:
            >>> import streamcalls
            >>> def add(a: int, b: int):
            ...     return a + b
            >>> text = '<tool_call>{"name": "add", "arguments": {"a": 2, "b": 3}}</tool_call>'
            >>> turn = streamcalls.parse(text, streamcalls.Toolset([add]), syntax="hermes")
            >>> turn.run(approve=lambda call: "Ask me tomorrow.")[-1]["content"]
            'Ask me tomorrow.'
            >>> turn.run()[-1]["content"]
            '5'
        """
        from .._running.runner import Runner

        for _ in Runner(self._plan(functions, approve, concurrency, timeout, stored)).run(self.calls):
            pass
        return self.messages(stored=stored)

    async def arun(
        self,
        functions: Functions | None = None,
        *,
        approve: AsyncApprove | None = None,
        concurrency: int = 1,
        timeout: float | None = None,
        stored: bool = False,
    ) -> list[Any]:
        """Run each valid call that has not yet run under asyncio, and return the messages to append.

        This is `run` for async programs. Async functions are awaited, and the others run in a thread. If you cancel
        it, it cancels the async functions and waits for the threads, and `messages()` still answers every call.

        Args:
            functions: A list of callables, or a mapping by tool name. They add to the `Toolset`'s own.
            approve: A function, sync or async, that is asked about each call before it runs. Only `True` allows the
                call, and a `str` is the reason that the model is told.
            concurrency: How many calls may run at a time.
            timeout: The seconds that each call may take. One that takes longer gets an error result, and the others go
                on. A late async function is cancelled, and a sync one is left to end in a daemon thread.
            stored: Return only the answers, for a server that keeps the conversation.

        Raises:
            RuntimeError: The turn is still streaming, or the event loop is not asyncio's.
            ValueError: The turn has no tools, a declared tool has no function, a call is to a built-in tool, or the
                wire cannot keep a conversation.
            TypeError: A function or `approve` is not callable.
        """
        from .._running.async_runner import AsyncRunner, require_asyncio

        require_asyncio()
        async for _ in AsyncRunner(self._plan(functions, approve, concurrency, timeout, stored)).run(self.calls):
            pass
        return self.messages(stored=stored)

    def to_json(self) -> str:
        """Return the turn as JSON text to store, with the results of the calls that have run.

        The text holds no tools, so give them again to `from_json`. Resume a stored turn only once: two copies of the
        text know nothing of each other's runs.

        Example:
            >>> import streamcalls
            >>> turn = streamcalls.parse("High tide is at six.", syntax="hermes")
            >>> again = streamcalls.Turn.from_json(turn.to_json())
            >>> again == turn, again.text
            (True, 'High tide is at six.')
        """
        return json.dumps(self._to_data(), separators=(",", ":"))

    @staticmethod
    def from_json(text: str | bytes, tools: Tools | None = None) -> Turn:
        """Return the turn that `to_json` stored. It is equal, replies alike, and remembers what has run.

        Args:
            text: What `to_json` returned, in this release or an earlier one.
            tools: A `Toolset`, a tool list or a request. Only running the turn needs it.

        Raises:
            ValueError: The text is no stored turn, is damaged, or was stored by a later release.
        """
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
        return all(getattr(self, name) == getattr(other, name) for name in _COMPARED)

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
        return Turn(record, self._tools, self._ledger)  # The copies share a ledger, so a call runs only once.

    def __getstate__(self) -> dict[str, Any]:
        return {"turn": self._to_data(), "tools": None if self._tools is None else self._tools.to_data()}

    def __setstate__(self, state: dict[str, Any] | list[Any]) -> None:
        self._prose = {}
        if isinstance(state, list):  # Release 0.1 pickled a list of fields.
            self._record, self._ledger = from_format_0(state), Ledger()
            tools = state[-1].tools
        else:
            self._record, self._ledger = from_data(state["turn"])
            tools = state["tools"]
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

    def _plan(
        self,
        functions: Functions | None,
        approve: AsyncApprove | None,
        concurrency: int,
        timeout: float | None,
        stored: bool,
    ) -> Plan:
        from .._running.plan import EndedTurn, Plan

        self._require_end()
        check_stored(self.wire, stored)
        return Plan(EndedTurn(self._tools, self.retracted), self._ledger, functions, approve, concurrency, timeout)

    def _require_end(self) -> None:
        if self.ending is None:
            raise RuntimeError("this turn is still streaming: read the stream to its end, then take `turn` again")


def check_stored(wire: WireName | None, stored: bool) -> None:
    """Refuse `stored=True` where no server keeps the conversation. A run asks this before any tool starts."""
    if stored and not (wire and WIRES[wire].can_be_stored):
        raise ValueError(f"stored=True is for a server that keeps the conversation, and {wire or 'raw text'} does not")


keep_pickled_names(Turn)
