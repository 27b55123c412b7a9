"""What the user has asked of a proxy, and how it refuses a request."""

from collections.abc import Callable
from dataclasses import dataclass, field

from .._core.record import WireName
from .._core.strings import quoted
from .._reading.parser import syntax_for
from .._relay.encoding import error_body
from .._relay.manner import check_validate
from .._running.options import AsyncApprove, check_approve
from .._text import Syntax

_MOST_UNKNOWN_MODELS = 1000  # A client chooses these names, so we must not keep them without bound.
_MODEL_NAME_SIZE = 256


@dataclass(frozen=True)
class Settings:
    note: Callable[[str, str], None]  # This logs a line, given its subject and what happened.
    syntax: str | Syntax | None = None  # With "auto", we find it from each request's model.
    coerce: bool = False
    validate: bool = True
    approve: AsyncApprove | None = None
    fail_fast: bool = False
    _unknown_models: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        check_approve(self.approve)
        check_validate(self.validate, self.approve, self.fail_fast)

    def syntax_of(self, model: str) -> str | Syntax | None:
        if self.syntax != "auto":
            return self.syntax
        model = model[-_MODEL_NAME_SIZE:]
        try:
            return syntax_for(model)
        except ValueError:
            if model not in self._unknown_models and len(self._unknown_models) < _MOST_UNKNOWN_MODELS:
                self._unknown_models.add(model)
                self.note(f"model {quoted(model)}", "its syntax is not known, so its text is not searched for calls")
            return None


class Refused(Exception):
    """The proxy answers by itself, with this status and message. The message is logged too."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status

    def body(self, wire: WireName | None) -> bytes:
        return error_body(wire, str(self))
