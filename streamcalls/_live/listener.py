"""The listener that turns the builder's steps into live events."""

from typing import Any

from .._core.builder import Builder
from .._core.events import Call, CallStarted, Reasoning, Refusal, Text, ToolCall
from .._core.json.loading import dump, quote, reload
from .._core.listener import ANSWER, REFUSAL, Listener, Prose
from .._core.pending import NEXT_CALL, PendingCall
from .._core.strings import WholeCharacters
from .preview import Preview
from .raw_preview import RawPreview

# Each restart of a preview reads the call's text again. After this many, the right preview waits for the release.
_MOST_RESTARTS = 4


class LiveEvents(Listener):
    """Fills `events` with previews and released calls, in the order in which the caller gets them."""

    def __init__(self, builder: Builder, raw: bool) -> None:
        self.events: list[Any] = []
        self._builder = builder
        self._preview_type = RawPreview if raw else Preview
        self._characters = {event: WholeCharacters() for event in (Text, Reasoning, Refusal)}
        self._restarts: dict[PendingCall, int] = {}  # This has an entry for each waiting call that we may show.
        self._by_call: dict[PendingCall, Preview | RawPreview] = {}
        # These two have what the caller was last shown under each index.
        self._by_index: dict[int, Preview | RawPreview] = {}
        self._started: dict[int, CallStarted] = {}

    def preview(self, index: int) -> dict[str, Any]:
        """A call's arguments so far."""
        released = self._builder.queue.released
        if 0 <= index < len(released) and isinstance(call := released[index], ToolCall):
            return {"input": call.raw} if call.kind == "custom" else dict(reload(call.raw))
        return self._by_index[index].snapshot() if index in self._by_index else {}

    # The steps of a `Listener`

    def prose(self, kind: Prose, text: str) -> None:
        event: type[Text | Reasoning | Refusal] = Text
        if kind is not ANSWER:
            event = Refusal if kind is REFUSAL else Reasoning
        if text := self._characters[event].take(text):
            self.events.append(event(text))

    def call_began(self, call: PendingCall) -> None:
        if not self._builder.queue.is_delayed:  # A delayed call may prove to be one that the provider runs.
            self._restarts[call] = 0
            self._show(call)

    def arguments(self, call: PendingCall, text: str) -> None:
        if call.fault:
            return
        preview = self._by_call.get(call)
        if preview is not None:
            preview.feed(text if call.kind == "function" else quote(text)[1:-1])
        elif call.kind != "builtin":
            self.call_changed(call)

    def call_changed(self, call: PendingCall) -> None:
        if call in self._restarts:
            self._show(call)

    def call_released(self, call: PendingCall, result: Call) -> None:
        """Make what was shown under the result's index agree with it, and then hand it over."""
        own = self._by_call.pop(call, None)
        self._restarts.pop(call, None)
        start = CallStarted(result.index, result.name, result.id)
        is_started = self._started.pop(result.index, None) == start
        if isinstance(result, ToolCall) and result.kind != "builtin":
            is_shown = is_started and own is self._by_index[result.index]
            self._complete(call, result, own if is_shown else None)
        else:
            (self._by_index[result.index] if is_started else self._start(start)).stop()
        self._hand_over(result)

    def call_answered_by_provider(self, call: PendingCall) -> None:
        self._by_call.pop(call, None)
        self._restarts.pop(call, None)

    def turn_ending(self) -> None:
        for event, characters in self._characters.items():
            if rest := characters.rest():
                self.events.append(event(rest))

    # Previews

    def _show(self, call: PendingCall) -> None:
        """Start a call's preview, or start it again."""
        shown = self._by_call.get(call)
        if not call.name or (shown is None and self._name_may_grow(call)):
            return
        if shown and not call.is_blank():
            self._restarts[call] += 1
            if self._restarts[call] > _MOST_RESTARTS:
                shown.stop()
                return
        judge = self._builder.judge
        preview = self._start(CallStarted(self._builder.queue.index_of(call), judge.name_of(call), judge.id_of(call)))
        if call.kind == "builtin":
            return
        self._by_call[call] = preview
        if call.kind == "custom":
            preview.feed('{"input": ' + quote(call.buffer.text())[:-1])
        elif not call.buffer.is_empty():
            preview.feed(call.buffer.text())

    def _name_may_grow(self, call: PendingCall) -> bool:
        """Some Chat servers send a name in pieces. We trust a declared one, or with no tools one that has an id."""
        if call.boundary is not NEXT_CALL or not call.is_blank():
            return False
        tools = self._builder.tools
        return not call.id if tools is None else call.name not in tools.names

    def _start(self, start: CallStarted) -> Preview | RawPreview:
        self._started[start.index] = start
        self.events.append(start)
        preview = self._preview_type(self.events, start.index, start.name, self._builder.limits.depth)
        self._by_index[start.index] = preview
        return preview

    def _complete(self, call: PendingCall, result: ToolCall, shown: Preview | RawPreview | None) -> None:
        """Finish a valid call's preview. If that has shown other arguments than the call has, show the right ones."""
        raw, text = result.raw, call.buffer.text()
        if result.id in self._builder.judge.retyped:
            raw, shown = dump(result.arguments), None
        if call.kind == "custom":
            raw = text = dump(result.arguments)
            if shown:
                shown.feed('"}')
        elif shown and not text:
            shown.feed("{}")
        if not (shown and shown.has_shown(raw, result.arguments, text)):
            self._start(CallStarted(result.index, result.name, result.id)).feed(raw)
        del self._by_index[result.index]

    def _hand_over(self, result: Call) -> None:
        """The chunk that releases a call often starts the next one too. The verdict goes before that start."""
        at = len(self.events)
        while at and getattr(self.events[at - 1], "index", result.index) > result.index:
            at -= 1
        self.events.insert(at, result)
