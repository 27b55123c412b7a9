"""How a relayer treats one response, beyond the options of reading it."""

from typing import Literal, NamedTuple

from .._core.errors import StreamError
from .._core.events import Reason


class Manner(NamedTuple):
    # Without validation, a whole call goes on even if it does not fit its schema, or names no declared tool.
    validate: bool = True
    # The client wants the response in this form. With None, it goes on in the form in which it came.
    form: Literal["stream", "whole"] | None = None
    # The model has failed too often in a row, so a turn with nothing but stand-ins ends the loop.
    is_last_try: bool = False
    # The server has tools that the request does not show, so a whole call to an unknown one goes on.
    has_unseen_tools: bool = False

    def excuses(self, reason: Reason) -> bool:
        """Whether a call that is invalid for this reason may go on all the same."""
        if reason == "unknown_tool":
            return self.has_unseen_tools or not self.validate
        return reason == "schema" and not self.validate


class BrokenOff(StreamError):
    """A proxy's source raises this, and the relayer then sends no error event.

    Clients retry a broken connection, but take an error event as final.
    """

    def __init__(self) -> None:
        super().__init__("the upstream's response broke off")


class EndlessLoop(StreamError):
    def __init__(self, reason: str) -> None:
        super().__init__(f"the model keeps making calls that cannot run. {reason}")


def check_validate(validate: bool, approve: object, fail_fast: bool) -> None:
    if not validate and approve is not None:
        raise ValueError("approve needs validation: it would never see a call that passes under an alias")
    if not validate and fail_fast:
        raise ValueError("fail_fast needs validation: it would stop a call that the client may be able to run")
