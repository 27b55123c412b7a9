"""What a sync and an async stream both keep track of: their pipeline, and how the caller has used them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from .._core.errors import OutputError
from .._core.events import Path
from .._running.options import AsyncApprove, Functions
from .._tools.toolset import Tools
from .._turns.turn import check_stored
from .options import Options
from .pipeline import Pipeline

if TYPE_CHECKING:
    from .._live.listener import LiveEvents
    from .._output.follower import Follower, View
    from .._running.plan import Plan

_Runner = TypeVar("_Runner")


class StreamState:
    def __init__(self, tools: Tools | None, options: Options) -> None:
        self.pipeline = Pipeline(tools, options)
        self._is_used = False
        self._is_closed = False  # The caller has closed the stream. The end of the source does not set this.
        self._live: LiveEvents | None = None
        self._plan: Plan | None = None

    def claim(self) -> None:
        """The caller has chosen a way to read the stream, and there can be no second."""
        self._require_unused()
        self._is_used = True

    def go_live(self, raw: bool) -> None:
        self._live = self.pipeline.go_live(raw)

    def claim_for_items(self, kind: object, path: Path, tool: str | None) -> Follower:
        """A mistake in the arguments raises here, and leaves the stream unread."""
        from .._output.items import Items  # Only those who ask for output pay for the imports.
        from .._output.target import target_of

        if not all(type(step) is str or (type(step) is int and step >= 0) for step in path):
            raise TypeError(f"each step of a path is a key or a position from 0, and {path!r} has another")
        builder = self.pipeline.builder
        coerces = builder.tools is not None and builder.tools.coerce
        return self._follow(Items(target_of(kind), path, builder.limits.depth, coerces), tool)

    def claim_for_partials(self, tool: str | None) -> Follower:
        from .._output.partials import Partials

        return self._follow(Partials(self.pipeline.builder.limits.depth), tool)

    def check_output_type(self, kind: object) -> None:
        """Raise `TypeError` before the stream is spent on a type that no value converts to."""
        from .._output.target import target_of

        target_of(kind)

    def finish_output(self, follower: Follower) -> Iterator[Any]:
        """The source has ended. Yield what had to wait for that, and then raise unless the result is whole."""
        self.require_whole()
        pipeline = self.pipeline
        problem = follower.finish(pipeline.builder.record(pipeline.wire))
        yield from pipeline.outbox
        if isinstance(problem, Exception):
            raise problem
        if problem:
            raise OutputError(problem.reason, problem.message, pipeline.turn)

    def claim_for_run(
        self,
        make_runner: Callable[[Plan], _Runner],
        functions: Functions | None,
        approve: AsyncApprove | None,
        concurrency: int,
        timeout: float | None,
        stored: bool,
    ) -> _Runner:
        """A mistake in the arguments raises here, and leaves the stream unread."""
        from .._running.plan import Plan  # Only those who run calls pay for the import.

        def check_reply() -> None:
            check_stored(self.pipeline.wire, stored)

        self._require_unused()
        pipeline = self.pipeline
        plan = Plan(
            pipeline.builder, pipeline.ledger, functions, approve, concurrency, timeout, self._is_cut_short, check_reply
        )
        runner = make_runner(plan)
        self._plan, self._is_used = plan, True
        return runner

    def preview(self, index: int) -> dict[str, Any]:
        if self._live is None:
            raise RuntimeError("previews exist only for a stream that is read through events()")
        return self._live.preview(index)

    def close(self) -> None:
        self._is_closed = True
        self.stop_run()

    def stop_run(self) -> None:
        if self._plan:
            self._plan.stop()

    def stop_reading(self) -> None:
        self._is_used = True
        self.pipeline.abandon()

    def require_whole(self) -> None:
        if self._is_cut_short():
            raise RuntimeError("the stream was closed before its end: what had run by then is in `results`")

    def _follow(self, view: View, tool: str | None) -> Follower:
        from .._output.follower import Follower

        self.claim()
        follower = Follower(self.pipeline.builder, view, tool)
        self.pipeline.builder.add_listener(follower)
        self.pipeline.outbox = view.out
        return follower

    def _is_cut_short(self) -> bool:
        return self._is_closed or self.pipeline.is_interrupted

    def _require_unused(self) -> None:
        if self._is_used:
            raise RuntimeError("a stream can be read only once: its calls are in `turn`, and `turn.run` runs them")
