"""Which declared tools a request lets the model call: its tool choice, and what its conversation has removed."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, Self

from ..._core.shapes import Fields, entries, fields, string

DEFAULT_NAMESPACE = "functions"  # On Responses, a tool in this namespace and a tool in none are called alike.
_GEMINI_NONE = 3  # Google's generated clients write the mode `NONE` as a number.
_NAMED_TYPES = ("function", "custom", "tool_reference")
# These are Responses' other names for a built-in tool, in its declaration or in its call.
_BUILTIN_NAMES = {"computer_use": "computer", "computer_use_preview": "computer", "mcp_approval_request": "mcp"}


class Selector(NamedTuple):
    """What a request points at when it allows or removes tools: all of them, a namespace, or one tool."""

    scope: Literal["all", "namespace", "tool", "builtin"]
    namespace: str = ""
    name: str = ""


ALL = Selector("all")


def tool_selector(namespace: str | None, name: str) -> Selector:
    if namespace is None or namespace == DEFAULT_NAMESPACE:
        return Selector("tool", "", name)
    return Selector("tool", namespace, name)


def builtin_selector(type: str) -> Selector:
    """Return the selector for the type of a built-in tool, such as `shell`, or of its call, such as `shell_call`."""
    return Selector("builtin", "", _BUILTIN_NAMES.get(type) or type.removesuffix("_call"))


def selectors_in(reference: Any) -> list[Selector]:
    """Return what a request's reference to tools names. Gemini gives a bare name, and Chat nests it under the type."""
    if isinstance(reference, str):
        return [tool_selector(None, reference)]
    own = fields(reference)
    kind = string(own.get("type")) or "function"
    name = string(own.get("name") or fields(own.get(kind)).get("name"))
    if kind in _NAMED_TYPES:
        return [tool_selector(string(own.get("namespace")), name)]
    if kind != "namespace":
        return [builtin_selector(kind)]
    if own.get("tools"):
        return [tool_selector(name, string(fields(member).get("name"))) for member in entries(own["tools"])]
    return [Selector("namespace", name)]


def tool_choice_in(request: Fields) -> Any:
    """Return a request's tool choice, which each wire keeps in a place of its own, or None if it has none."""
    gemini = fields(request.get("toolConfig") or request.get("tool_config"))
    places = (
        request.get("tool_choice"),
        request.get("function_call"),  # This is Chat's legacy name.
        gemini.get("functionCallingConfig") or gemini.get("function_calling_config"),
        fields(request.get("generation_config")).get("tool_choice"),  # Gemini Interactions has it here.
        fields(request.get("additionalModelRequestFields")).get("tool_choice"),  # Bedrock passes it to the model.
    )
    return next((choice for choice in places if choice), None)


def allowed_by(choice: Any) -> list[Selector]:
    """Return the tools that a tool choice allows. A choice that forces one tool rules out no other."""
    own = {"mode": choice} if isinstance(choice, str) else fields(choice)
    narrowing = fields(own.get("allowed_tools")) or own  # Chat and Interactions nest what Responses has at the top.
    modes = (own.get("type"), narrowing.get("mode"))
    if "none" in [string(mode).lower() for mode in modes] or _GEMINI_NONE in modes:
        return []
    listed = narrowing.get("tools") or own.get("allowedFunctionNames") or own.get("allowed_function_names")
    if not listed and own.get("type") != "allowed_tools":
        return [ALL]
    return [selector for reference in entries(listed) for selector in selectors_in(reference)]


class _Switch(NamedTuple):
    """A step of the conversation that removed tools or added them. Of two switches, the later is the greater."""

    number: int
    is_on: bool


_NEVER_SWITCHED = _Switch(0, is_on=True)


class Availability:
    """A tool may be called if the tool choice allows it, and the conversation has not left it switched off."""

    def __init__(self) -> None:
        self._allowed = frozenset([ALL])
        self._latest_switches: dict[Selector, _Switch] = {}
        self._switch_count = 0
        self.rules_out_any = False  # Every call reads this, so we keep it up to date and do not work it out.

    def allow_only(self, selectors: Iterable[Selector]) -> None:
        """Apply a tool choice."""
        self._allowed = frozenset(selectors)
        self._update_summary()

    def switch(self, selectors: Iterable[Selector], is_on: bool) -> None:
        """Apply the conversation's next removal or addition."""
        if is_on and not self._latest_switches:  # Nothing is off.
            return
        self._switch_count += 1
        self._latest_switches.update(dict.fromkeys(selectors, _Switch(self._switch_count, is_on)))
        self._update_summary()

    def _update_summary(self) -> None:
        self.rules_out_any = bool(self._latest_switches) or ALL not in self._allowed

    def allows(self, selectors: list[Selector], short_name: Selector | None = None) -> bool:
        """Say whether the one tool that all these selectors cover may be called.

        A tool choice may also list that tool by its `short_name`, which has no namespace.
        """
        selectors = [ALL, *selectors]
        if self._allowed.isdisjoint([*selectors, short_name]):
            return False
        return max(self._latest_switches.get(selector, _NEVER_SWITCHED) for selector in selectors).is_on

    def to_data(self) -> dict[str, Any]:
        """Return plain values, so that a pickle names none of these classes."""
        switches = [(tuple(selector), *switch) for selector, switch in self._latest_switches.items()]
        return {"allowed": [tuple(selector) for selector in self._allowed], "switches": switches}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        availability = cls()
        for selector, number, is_on in data["switches"]:
            availability._latest_switches[Selector(*selector)] = _Switch(number, is_on)
            availability._switch_count = max(availability._switch_count, number)
        availability.allow_only(Selector(*selector) for selector in data["allowed"])
        return availability
