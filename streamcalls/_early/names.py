"""What a call's name says for certain while more of that name may still come."""

from .._core.faults import Fault
from .._core.judge import Judge
from .._core.pending import NEXT_CALL, PendingCall
from .._tools.tool import Tool

_PREFIX = "functions."


def unknown_tool(call: PendingCall, judge: Judge) -> Fault | None:
    """Return the fault of a call whose name can become no tool's, however it goes on."""
    tools = judge.tools
    if tools is None or not call.name:
        return None
    namespace, name = judge.tool_of(call)
    is_in_prefix = _PREFIX.startswith(_bare(call.name))
    if is_in_prefix or tools.find(namespace, name) or _may_grow(call.name, tools.spellings):
        return None
    verdict = tools.check(namespace, name, call.kind, {}, 0)
    return verdict if isinstance(verdict, Fault) else None


def certain_tool(call: PendingCall, judge: Judge) -> Tool | None:
    """Return the tool that a call names, unless the call may yet turn out to be another's."""
    tools = judge.tools
    tool = tools.find(*judge.tool_of(call)) if tools else None
    if tools is None or tool is None or tool.kind != "function":
        return None
    # Some Chat servers send the rest of a name among the arguments.
    if call.boundary is NEXT_CALL and _may_grow(call.name, tools.spellings - {_bare(call.name)}):
        return None
    # On Responses, a call's namespace may come only with its end.
    has_namesake = any(other is not tool and other.definition.name == call.name for other in tools.tools)
    return None if has_namesake and call.namespace is None else tool


def _may_grow(name: str, spellings: frozenset[str]) -> bool:
    """Say whether one of the spellings starts with this name, with or without what servers put around a name."""
    starts = name, _bare(name)
    return any(spelling.startswith(starts) for spelling in spellings)


def _bare(name: str) -> str:
    return name.partition("<")[0].strip().removeprefix(_PREFIX)
