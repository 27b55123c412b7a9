"""A request to a model: what goes to the upstream, and what we keep in order to relay its answer."""

import json

from .._core.record import WireName
from .._core.shapes import entries, fields, string
from .._relay.encoding import Json, encoded
from .._relay.outgoing import STAND_IN
from .._tools.catalog import Catalog
from .._tools.toolset import Toolset, as_toolset, catalog_of
from . import history
from .settings import Refused, Settings


class Question:
    """This keeps nothing of the conversation, since the upstream may take minutes to answer."""

    def __init__(self, wire: WireName, request: Json, settings: Settings) -> None:
        self.wire = wire
        self.wants_stream = bool(request.get("stream"))
        self.is_background = request.get("background") not in (None, False)
        # A policy sees only valid calls, so under one we must refuse a call to a tool that we cannot see.
        self.has_unseen_tools = _may_have_unseen_tools(request) and not settings.approve
        # Some servers send one choice after another, so the relay would learn too late that there are several.
        self.fails_fast = settings.fail_fast and request.get("n") in (None, 1) and not self.has_unseen_tools
        self.is_last_try = False
        if self.is_background and settings.approve:
            raise Refused(403, "with approve, background is refused: its calls would be fetched past the policy")
        try:
            tools = as_toolset({"tools": None} | request, settings.coerce)
        except ValueError as error:
            raise Refused(400, f"the request's tools cannot be read: {error}") from None
        self.catalog = catalog = catalog_of(tools)
        self.tools: Toolset | None = None if catalog.is_empty else tools
        may_call = any(catalog.allows(tool) for tool in catalog.tools)
        self.syntax = settings.syntax_of(string(request.get("model"))) if may_call else None


def read_question(wire: WireName, body: bytes, settings: Settings) -> tuple[Question, bytes]:
    """Return the question, and the body to send. That is the very same object unless its history had a stand-in."""
    try:
        request = json.loads(body)
    except (ValueError, RecursionError):
        request = None
    if not isinstance(request, dict):  # An upstream might still make sense of it, and we would not know its tools.
        raise Refused(400, "the request's body is not a JSON object")
    question = Question(wire, request, settings)
    if STAND_IN.encode() not in body:
        return question, body
    said = history.entries_of(request, wire)
    question.is_last_try = history.failed_turns(said, _is_kept_by_server(request)) >= history.MOST_FAILED_TURNS
    if _declares_the_stand_in(question.catalog) or not history.give_back(said, question.catalog):
        return question, body
    return question, encoded(request)


def _is_kept_by_server(request: Json) -> bool:
    """Whether the request has only the end of its history. Responses has two ways to say so, and Anthropic one."""
    continues_a_thread = fields(request.get("thread")).get("type") == "continue"
    return bool(request.get("previous_response_id") or request.get("conversation") or continues_a_thread)


def _may_have_unseen_tools(request: Json) -> bool:
    """On Responses, a stored prompt can declare tools, and so can a tool search in a history that the server keeps."""
    has_search = any(fields(tool).get("type") == "tool_search" for tool in entries(request.get("tools")))
    return bool(fields(request.get("prompt")).get("id")) or (has_search and _is_kept_by_server(request))


def _declares_the_stand_in(tools: Catalog) -> bool:
    """Such a client answers a stand-in with the reason by itself."""
    return STAND_IN in tools.names
