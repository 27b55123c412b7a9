"""The assembler for those who ask for live events. Everyone else runs none of this."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._events import CallStarted, Reasoning, Text
from .._faults import Fault
from .._json.loading import dump, quote, reload
from .._json.preview import Preview
from .._json.splitting import Reading
from .._limits import Limits
from .._strings import join_pairs, split_half_pair
from .._tools.toolset import Toolset
from .builder import Builder
from .draft import Draft


class _Prose:
    """Keeps text or reasoning, and shows it in whole characters."""

    def __init__(self, kept: list[str], out: list[Any], event: Callable[[str], Any]) -> None:
        self.kept = kept
        self.out = out
        self.event = event
        self.half_pair = ""

    def add(self, text: str) -> None:
        self.kept.append(text)
        if self.half_pair or not text.isascii():
            text, self.half_pair = split_half_pair(self.half_pair + text)
            text = join_pairs(text, "replace")
        if text:
            self.out.append(self.event(text))

    def close(self) -> None:
        if self.half_pair:
            self.out.append(self.event(join_pairs(self.half_pair, "replace")))


class LiveDraft(Draft):
    turn: LiveBuilder | None = None  # Set from when it begins until it is released.
    preview: Preview | None = None

    def add(self, fragment: str) -> None:
        self.fragments.append(fragment)  # As `Draft.add`, whose call would cost more than its work.
        self.room -= len(fragment)
        if self.room < 0:
            self._pack()
        if self.fault:
            return
        if self.preview is not None:
            self.preview.feed(fragment if self.kind == "function" else quote(fragment)[1:-1])
        elif self.turn and self.name and self.kind != "builtin":
            self.turn.show(self)

    def foresee(self, text: str) -> None:
        if self.preview and not self.fault:
            self.preview.feed(text)

    def confirm(self, text: str, as_foreseen: bool) -> None:
        super().add(text)
        if self.turn and self.preview and not as_foreseen:
            self.turn.show(self)

    def rename(self, name: str) -> None:
        if name != self.name:
            self.name = name
            if self.turn:
                self.turn.show_if_named(self)

    def clear(self) -> None:
        Draft.clear(self)
        if self.turn and self.preview:
            self.turn.show(self)


class LiveBuilder(Builder):
    draft_type = LiveDraft

    def __init__(self, tools: Toolset | None, limits: Limits) -> None:
        super().__init__(tools, limits)
        self._prose = _Prose(self.text, self.out, Text), _Prose(self.reasoning, self.out, Reasoning)
        self.say, self.think = self._prose[0].add, self._prose[1].add
        self._previews: dict[int, Preview] = {}

    def begin(self, draft: Draft) -> Draft:
        assert isinstance(draft, LiveDraft)
        super().begin(draft)
        draft.turn = self
        self.show_if_named(draft)
        return draft

    def close(self) -> None:
        for prose in self._prose:
            prose.close()
        super().close()

    def preview(self, index: int) -> dict[str, Any]:
        if 0 <= index < len(self.calls) and (call := self.calls[index]).ok:
            return {"input": call.raw} if call.kind == "custom" else dict(reload(call.raw))
        return self._previews[index].snapshot() if index in self._previews else {}

    def show_if_named(self, draft: LiveDraft) -> None:
        """A name that may still be arriving in pieces waits for the first argument text."""
        is_whole = draft.has_end or (draft.id if self.tools is None else draft.name in self.tools.names)
        if draft.name and (is_whole or draft.preview or not draft.is_blank()):
            self.show(draft)

    def show(self, draft: LiveDraft) -> None:
        """Start a draft's preview, or start it again."""
        index = len(self.calls) + self.held.index(draft)
        preview = self._start(index, draft.name)
        if draft.kind == "builtin":
            return
        draft.preview = preview
        if draft.kind == "custom":
            draft.preview.feed('{"input": ' + quote(draft.text())[:-1])
        elif not draft.is_blank():
            draft.preview.feed(draft.text())

    def _start(self, index: int, name: str) -> Preview:
        self.out.append(CallStarted(index, name))
        preview = self._previews[index] = Preview(self.out, index, name, self.limits.depth)
        return preview

    def _resolve(self, draft: Draft, readings: list[Reading]) -> None:
        super()._resolve(draft, readings)
        if len(draft.calls) > 1:  # The later calls' indexes have moved.
            for later in self.held:
                if isinstance(later, LiveDraft) and later.preview:
                    self.show(later)

    def _emit(self, draft: Draft, raw: str, value: dict[str, Any] | Fault) -> None:
        """Before a call leaves, make what was shown for its index agree with it."""
        assert isinstance(draft, LiveDraft)
        index, own = len(self.calls), draft.preview
        draft.turn = draft.preview = None
        shown = self._previews.get(index)
        if draft.kind == "builtin" or isinstance(value, Fault):
            if shown is None or shown is not own and draft.kind != "builtin":
                shown = self._start(index, draft.name)
            shown.stop()
        else:
            if own and draft.kind == "custom":
                own.feed('"}')
            if not (own and own is shown and _agrees(own, draft, raw, value)):
                self._start(index, draft.name).feed(dump(value))
            del self._previews[index]
        super()._emit(draft, raw, value)
        # The chunk that releases a call often starts the next one. The verdict goes first.
        at = len(self.out) - 1
        while at and getattr(self.out[at - 1], "index", index) > index:
            at -= 1
        self.out.insert(at, self.out.pop())


def _agrees(preview: Preview, draft: Draft, raw: str, value: dict[str, Any]) -> bool:
    """A preview shows the first object of the text that is not empty, which nearly always is the call."""
    if not value:
        return not preview.root
    if not preview.is_whole or draft.kind == "custom" or len(raw) == draft.size + sum(map(len, draft.fragments)):
        return preview.is_whole
    return draft.text().lstrip("{} \t\r\n").startswith(raw.lstrip("{ \t\r\n"))
