"""Turning a valid call into a job: finding its function, and applying the arguments that the model wrote."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from msgspec import structs, to_builtins

from .._core.errors import ToolError
from .._core.events import ToolCall
from .._core.faults import Fault
from .._core.strings import quoted
from .._tools.catalog import Catalog
from .._tools.functions.binding import Binding
from .._tools.functions.digits import Digits
from .._tools.functions.signatures import Function, is_async, name_of
from .._tools.lists.availability import DEFAULT_NAMESPACE
from .._tools.tool import Tool, qualified
from .._tools.toolset import Toolset
from .options import Functions


class Job(NamedTuple):
    """A call that has passed every check, and its function with the arguments applied."""

    call: ToolCall  # This is what `approve` is shown.
    function: Callable[[], Any]
    is_async: bool

    def attempt(self) -> Any:
        """Call the function, and return what it returns or raises."""
        try:
            return self.function()
        except Exception as error:
            return error


class JobMaker:
    """Holds the functions of one run: the `Toolset`'s own, and those given to `run`, which override them."""

    def __init__(self, tools: Catalog, given: Functions | None) -> None:
        self._unbound = {} if given is None else _by_name(given)  # Binding is slow, so it waits for the first call.
        self._bindings = dict(tools.functions)
        self.functions = {name: binding.function for name, binding in tools.functions.items()} | self._unbound
        missing = [tool.name for tool in tools.tools if self._lacks_function(tool, tools)]
        if missing:
            raise ValueError(f"there is no function for the declared tool {', '.join(map(repr, missing))}")

    def job_for(self, call: ToolCall, tools: Catalog | None, is_shown: bool) -> Job:
        """Return a call's job, or raise `ToolError`. `tools` is the catalog now, with any that the response loaded.

        If the call `is_shown` to `approve`, the job has a copy of it with the very arguments that will run.
        """
        tool = tools.find(call.namespace, call.name) if tools else None
        binding = self._binding_for(call, tool, tools) if tools and tool else None
        if tools is None or tool is None or binding is None:
            raise ToolError(f"The tool {quoted(call.name)} is not available.")
        digits = Digits()
        arguments = _arguments_of(call, tool, tools, digits)
        if is_shown:
            call = structs.replace(call, arguments=to_builtins(arguments))
        if tool.definition.is_from_function:
            function = binding.apply_typed(arguments, digits)
        else:
            function = binding.apply_handwritten(arguments, digits, tool.properties)
        return Job(call, function, is_async(binding.function))

    def _lacks_function(self, tool: Tool, tools: Catalog) -> bool:
        """Only a function tool that the user declared, and that the model may call, must have one from the start."""
        if not tool.definition.has_schema or tool.name in tools.loaded:
            return False
        return self.functions.keys().isdisjoint(_function_names(tool, tools)) and tools.allows(tool)

    def _binding_for(self, call: ToolCall, tool: Tool, tools: Catalog) -> Binding | None:
        for name in (qualified(call.namespace, call.name), *_function_names(tool, tools)):
            if name in self._unbound:
                self._bindings[name] = Binding(self._unbound[name])
                del self._unbound[name]
            if name in self._bindings:
                return self._bindings[name]
        return None


def _function_names(tool: Tool, tools: Catalog) -> list[str]:
    """Return the names that a tool's function can be given under. In the default namespace it needs no prefix."""
    name = tool.definition.name
    if tool.definition.namespace == DEFAULT_NAMESPACE and tools.find(None, name) is tool:
        return [tool.name, name]
    return [tool.name]


def _arguments_of(call: ToolCall, tool: Tool, tools: Catalog, digits: Digits) -> dict[str, Any]:
    """Read and check the model's text again, since the caller may have changed `call.arguments`."""
    written = {"input": call.raw} if call.kind == "custom" else digits.load(call.raw)
    checked = tools.check(call.namespace, call.name, call.kind, written, len(call.raw))
    if isinstance(checked, Fault):
        raise ToolError(checked.message)
    arguments: dict[str, Any] = written if checked is written else digits.load_retyped(written, checked)
    undeclared = tool.undeclared_keys(arguments)
    if undeclared:  # Without this check, the model could set any parameter of the Python function.
        raise ToolError(f"The tool has no argument {', '.join(map(quoted, undeclared[:5]))}, so it was not run.")
    return arguments


def _by_name(functions: Functions) -> dict[str, Function]:
    if callable(functions):
        raise TypeError(f"put the function in a list, as in run([{name_of(functions) or 'function'}])")
    if isinstance(functions, Toolset):
        raise TypeError("give the Toolset to wrap or parse, as in wrap(response, toolset).run()")
    if isinstance(functions, str) or not isinstance(functions, Iterable):
        raise TypeError(f"functions must be a list of callables, or a mapping by name, not {type(functions).__name__}")
    pairs = functions.items() if isinstance(functions, Mapping) else ((name_of(each), each) for each in functions)
    named: dict[str, Function] = {}
    for name, function in pairs:
        if not callable(function):
            raise TypeError(f"{function!r} is not callable")
        if name is None:
            raise TypeError(f"{function!r} has no name: pass the functions as a mapping by name")
        if name in named:
            raise ValueError(f"two functions are named {name!r}: pass them as a mapping by tool name")
        named[name] = function
    return named
