"""The builder for those who ask for live events. Everyone else runs none of this."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from .._core.builder import Builder
from .._core.draft import Draft
from .._core.events import CallStarted, Kind, Reasoning, Refusal, Text
from .._core.faults import Fault
from .._core.json.loading import dump, quote, reload
from .._core.json.splitting import Reading
from .._core.limits import Limits
from .._core.states import STREAMING, UNMARKED
from .._core.strings import WholeCharacters
from .._tools.catalog import Catalog
from .preview import Preview
from .raw_preview import RawPreview

# Each restart of a preview reads the call's text again. Past this many, the right one waits for the release.
_MOST_RESTARTS = 4
_keep = Draft.add  # A plain name is quicker to read than a class's attribute.


@dataclass(slots=True, eq=False, repr=False)
class LiveDraft(Draft):
    """Passes its text on to its preview."""

    preview: Preview | RawPreview | None = None
    show: Callable[[LiveDraft], None] | None = None  # Starts the preview anew. Set from `begin` until the release.
    restarts: int = 0

    def add(self, fragment: str) -> None:
        _keep(self, fragment)
        if self.fault:
            return
        if self.preview is not None:
            self.preview.feed(fragment if self.kind == "function" else quote(fragment)[1:-1])
        elif self.show and self.kind != "builtin":
            self.show(self)

    def foresee(self, text: str) -> None:
        if self.preview and not self.fault:
            self.preview.feed(text)

    def confirm(self, text: str, as_foreseen: bool) -> None:
        _keep(self, text)
        if self.show and self.preview and not as_foreseen:
            self.show(self)

    def rename(self, name: str) -> None:
        if name != self.name:
            self.name = name
            if self.show:
                self.show(self)

    def clear(self) -> None:
        Draft.clear(self)
        if self.show and self.preview:
            self.show(self)


class LiveBuilder(Builder):
    draft_type = LiveDraft

    def __init__(self, tools: Catalog | None, limits: Limits, raw: bool) -> None:
        super().__init__(tools, limits)
        self._preview_type = RawPreview if raw else Preview
        self._characters = {event: WholeCharacters() for event in (Text, Reasoning, Refusal)}
        self._previews: dict[int, Preview | RawPreview] = {}
        self._started: dict[int, CallStarted] = {}

    def say(self, text: str) -> None:
        self._show_prose(Text, text)
        Builder.say(self, text)

    def think(self, text: str, under: dict[str, Any] | None = None) -> None:
        self._show_prose(Reasoning, text)
        Builder.think(self, text, under)

    def more_text(self) -> Callable[[str], None]:
        return self.say

    def more_reasoning(self, under: dict[str, Any]) -> Callable[[str], None]:
        return partial(self.think, under=under)

    def think_tagged(self, text: str) -> None:
        self._show_prose(Reasoning, text)
        super().think_tagged(text)

    def refuse(self, text: str = "") -> None:
        self._show_prose(Refusal, text)
        super().refuse(text)

    def begin(self, draft: Draft, data: dict[str, Any] | None = None) -> Draft:
        assert isinstance(draft, LiveDraft)
        Builder.begin(self, draft, data)
        if not self.holds_calls:  # Else it may prove to be the provider's own.
            draft.show = self._show
            self._show(draft)
        return draft

    def identify(
        self, draft: Draft, id: str = "", *, index: Any = None, namespace: str = "", kind: Kind | None = None
    ) -> None:
        assert isinstance(draft, LiveDraft)
        before = draft.id, draft.kind
        super().identify(draft, id, index=index, namespace=namespace, kind=kind)
        if draft.show and before != (draft.id, draft.kind):
            self._show(draft)

    def hand_to_provider(self, draft: Draft) -> None:
        assert isinstance(draft, LiveDraft)
        draft.show = draft.preview = None
        super().hand_to_provider(draft)

    def close(self, failed: bool) -> None:
        for event, characters in self._characters.items():
            if rest := characters.rest():
                self.out.append(event(rest))
        super().close(failed)

    def preview(self, index: int) -> dict[str, Any]:
        if 0 <= index < len(self.calls) and (call := self.calls[index]).ok:
            return {"input": call.raw} if call.kind == "custom" else dict(reload(call.raw))
        return self._previews[index].snapshot() if index in self._previews else {}

    def _show_prose(self, event: type[Text | Reasoning | Refusal], text: str) -> None:
        if text := self._characters[event].take(text):
            self.out.append(event(text))

    def _show(self, draft: LiveDraft) -> None:
        """Start a draft's preview, or start it again."""
        if not draft.name or (draft.preview is None and self._name_may_grow(draft) and draft.is_blank()):
            return
        if draft.preview and not draft.is_blank():
            draft.restarts += 1
            if draft.restarts > _MOST_RESTARTS:
                draft.preview.stop()
                return
        preview = self._start(len(self.calls) + self._held.index(draft), draft, self._judge.name_of(draft))
        if draft.kind != "builtin":
            draft.preview = preview
            if draft.kind == "custom":
                preview.feed('{"input": ' + quote(draft.text())[:-1])
            elif not draft.is_empty():
                preview.feed(draft.text())

    def _name_may_grow(self, draft: Draft) -> bool:
        return draft.origin is UNMARKED and not (draft.id if self.tools is None else draft.name in self.tools.names)

    def _start(self, index: int, draft: Draft, name: str) -> Preview | RawPreview:
        self._started[index] = CallStarted(index, name, self._judge.id_of(draft))
        self.out.append(self._started[index])
        preview = self._previews[index] = self._preview_type(self.out, index, name, self.limits.depth)
        return preview

    def _release_as(self, draft: Draft, readings: list[Reading]) -> None:
        Builder._release_as(self, draft, readings)
        if len(draft.calls) > 1 and self.phase is STREAMING:  # The later calls' indexes have moved.
            for later in self._held:
                if isinstance(later, LiveDraft) and later.preview:
                    self._show(later)

    def _emit(self, draft: Draft, name: str, raw: str, verdict: dict[str, Any] | Fault) -> None:
        assert isinstance(draft, LiveDraft)
        index = len(self.calls)
        self._settle_preview(index, draft, name, raw, verdict)
        Builder._emit(self, draft, name, raw, verdict)
        # The chunk that releases a call often starts the next one. The verdict goes first.
        at = len(self.out) - 1
        while at and getattr(self.out[at - 1], "index", index) > index:
            at -= 1
        self.out.insert(at, self.out.pop())

    def _settle_preview(self, index: int, draft: LiveDraft, name: str, raw: str, verdict: Any) -> None:
        """Before a call leaves, make what was shown for its index agree with it."""
        own, draft.preview, draft.show = draft.preview, None, None
        is_started = self._started.pop(index, None) == CallStarted(index, name, self._judge.id_of(draft))
        if draft.kind == "builtin" or isinstance(verdict, Fault):
            (self._previews[index] if is_started else self._start(index, draft, name)).stop()
            return
        is_shown = own is not None and is_started and own is self._previews[index]
        text = draft.text()
        if draft.kind == "custom":
            raw = text = dump(verdict)
        elif self._judge.id_of(draft) in self._judge.retyped:
            raw, is_shown = dump(verdict), False
        if own and is_shown and (draft.kind == "custom" or not text):
            own.feed('"}' if draft.kind == "custom" else "{}")
        if not (own and is_shown and own.shows(raw, verdict, text)):
            self._start(index, draft, name).feed(raw)
        del self._previews[index]
