"""What a call is released as: its id, its tool, and whether it may run."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .events import Call, InvalidCall, ToolCall
from .faults import CUT_OFF, REPEATED, WITHDRAWN, Fault
from .json.loading import dump
from .limits import NAME_SIZE
from .pending import PendingCall
from .quirks import Quirk
from .record import is_joined_name
from .repeats import Repeats

if TYPE_CHECKING:
    from .._tools.catalog import Catalog

_NAMELESS = Fault("malformed", "The call has no tool name.")
_ID_ALPHABET = (b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789" * 5)[:256]
# This takes only a template's tokens and a channel's name. Any other word after a name could be an argument.
_is_template_tail = re.compile(
    r"(?:(?:<\|channel\|>\s*(?:commentary|analysis|final)|<[|｜][\w▁]+[|｜]>|</?[\w▁]+>)\s*)*"
).fullmatch


class Judge:
    def __init__(self, tools: Catalog | None, quirks: set[Quirk]) -> None:
        self.tools = tools
        self._quirks = quirks
        # The `Record` has these three, and explains them.
        self.made_ids: list[str] = []
        self.retyped: dict[str, str] = {}
        self.written_names: dict[str, str] = {}
        self._owners: dict[str, PendingCall] = {}  # The first call with each id keeps it.
        self._repeats: Repeats | None = None  # Comparing calls means parsing them again, so we start only on a sign.

    def judge(
        self, call: PendingCall, index: int, raw: str, value: dict[str, Any] | Fault, begun: Sequence[PendingCall]
    ) -> Call:
        """`raw` and `value` are one object of the call's text, and `begun` has all the turn's calls."""
        namespace, name = self.tool_of(call)
        verdict = self._verdict(call, namespace, name, raw, value, begun)
        if isinstance(verdict, Fault):
            return self.invalid(call, index, raw, verdict)
        id = self._take_id(call, namespace, name)
        if verdict is not value:
            self.retyped[id] = dump(verdict)
            self._quirks.add(Quirk.ARGUMENTS_COERCED)
        return ToolCall(index, id, name, namespace, verdict, raw, call.kind)

    def invalid(self, call: PendingCall, index: int, raw: str, fault: Fault) -> InvalidCall:
        namespace, name = self.tool_of(call)
        return InvalidCall(index, self._take_id(call, namespace, name), name, namespace, raw, *fault)

    def _verdict(
        self,
        call: PendingCall,
        namespace: str | None,
        name: str,
        raw: str,
        value: dict[str, Any] | Fault,
        begun: Sequence[PendingCall],
    ) -> dict[str, Any] | Fault:
        """The arguments that the call may run with, or why it must not run."""
        if not name:
            if call.fault is None:
                self._quirks.add(Quirk.NAME_MISSING)
            return call.fault or _NAMELESS
        if call.is_withdrawn and value is not CUT_OFF:
            return WITHDRAWN
        if not isinstance(value, dict):
            return value
        if self._repeats and self._repeats.has(call, namespace, name, raw, begun):
            self._quirks.add(Quirk.CALL_REPEATED)
            return REPEATED
        if self.tools is None:
            return value
        return self.tools.check(namespace, name, call.kind, value, len(raw))

    # Names

    def tool_of(self, call: PendingCall) -> tuple[str | None, str]:
        """The namespace and name of the declared tool that a call means. For an unknown tool they are its own."""
        if self.tools is None:
            return call.namespace, call.name
        if call.namespace is not None:
            name = self.declared_name(call.name)
            tool = self.tools.find(call.namespace, name)
            return call.namespace, tool.definition.name if tool else name
        tool = self.tools.find(None, call.name) or self.tools.find(None, self.declared_name(call.name))
        if tool is None:
            return None, self.declared_name(call.name)
        return tool.definition.namespace, tool.definition.name

    def name_of(self, call: PendingCall) -> str:
        return self.tool_of(call)[1]

    def declared_name(self, name: str) -> str:
        """Some servers leave blanks, a `functions.` prefix or their template's tokens around a name or an alias."""
        if self.tools is None or name in self.tools.names or len(name) > NAME_SIZE:
            return name
        before, bracket, after = name.partition("<")
        if _is_template_tail(bracket + after):
            for bare in (before.strip(), before.strip().removeprefix("functions.")):
                if bare in self.tools.names:
                    return bare
        return name

    # Ids

    def claim_id(self, call: PendingCall) -> None:
        if self._owners.setdefault(call.id, call) is not call:
            self._quirks.add(Quirk.ID_REUSED)
            self.watch_for_repeats()

    def watch_for_repeats(self) -> None:
        self._repeats = self._repeats or Repeats()

    def id_of(self, call: PendingCall) -> str:
        """The id that the call will be released with. We make one if it has none, or if an earlier call has its own."""
        if not call.released_as and self._owners.get(call.id) is call:
            return call.id
        call.made_id = call.made_id or _new_id()
        return call.made_id

    def _take_id(self, call: PendingCall, namespace: str | None, name: str) -> str:
        """Give the call its id, and record where its id or name is not what the server sent."""
        id = self.id_of(call)
        if id is call.made_id:
            self.made_ids.append(id)
        call.made_id = ""
        if name != call.name:
            self._record_name(id, call.name, namespace, name)
        return id

    def _record_name(self, id: str, written: str, namespace: str | None, name: str) -> None:
        """Keep the name that the reply must have, for a call that is released under another."""
        bare = self.declared_name(written)
        is_alias = self.tools is not None and self.tools.names_by_alias.get(bare) == name
        if is_alias or is_joined_name(written, namespace, name):
            self.written_names[id] = bare
        if not is_alias or bare != written:
            self._quirks.add(Quirk.NAME_DECORATED)


def _new_id() -> str:
    """Mistral takes back only nine letters and digits, and every other provider takes those too."""
    return os.urandom(9).translate(_ID_ALPHABET).decode()
