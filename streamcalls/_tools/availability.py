"""Which declared tools a request lets the model call: its tool choice, and what its conversation has removed."""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, Self

from .._core.shapes import Fields, entries, fields, string

DEFAULT_NAMESPACE = "functions"  # On Responses, a tool in this namespace and a tool in none are called alike.
_GEMINI_NONE = 3  # Google's generated clients write the mode `NONE` as a number.
_NAMED_TYPES = ("function", "custom", "tool_reference")
# These are Responses' other names for a built-in tool, in its declaration or in its call.
_BUILTIN_NAMES = {"computer_use": "computer", "computer_use_preview": "computer", "mcp_approval_request": "mcp"}


class Selector(NamedTuple):
    """What a request points at when it allows or removes tools."""

    scope: Literal["all", "namespace", "tool", "builtin"]
    namespace: str = ""
    name: str = ""


ALL = Selector("all")


def tool_selector(namespace: str | None, name: str) -> Selector:
    return Selector("tool", "" if namespace in (None, DEFAULT_NAMESPACE) else namespace or "", name)


def builtin_selector(type: str) -> Selector:
    """From the type of a built-in tool, such as `shell`, or of its call, such as `shell_call`."""
    return Selector("builtin", "", _BUILTIN_NAMES.get(type) or type.removesuffix("_call"))


def selectors_in(reference: Any) -> list[Selector]:
    """What a reference names. Gemini gives bare names, Chat nests the name under the type, and the rest are flat."""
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
    """Each wire keeps it in a place of its own. None if the request has none."""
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
    """The tools that a tool choice leaves. One that forces a tool rules out no other."""
    own = fields(choice) if not isinstance(choice, str) else {"mode": choice}
    narrowing = fields(own.get("allowed_tools")) or own
    modes = (own.get("type"), narrowing.get("mode"))
    if "none" in [string(mode).lower() for mode in modes] or _GEMINI_NONE in modes:
        return []
    listed = narrowing.get("tools") or own.get("allowedFunctionNames") or own.get("allowed_function_names")
    if not listed and own.get("type") != "allowed_tools":
        return [ALL]
    return [selector for reference in entries(listed) for selector in selectors_in(reference)]


class Availability:
    """A tool may be called if the tool choice allows it, and the conversation's last word was not to remove it."""

    def __init__(self) -> None:
        self._allowed = frozenset([ALL])
        self._last_words: dict[Selector, tuple[int, bool]] = {}  # Each has its place in time, and says on or off.
        self._words_said = 0

    @property
    def rules_out_any(self) -> bool:
        return bool(self._last_words) or ALL not in self._allowed

    def allow_only(self, selectors: Iterable[Selector]) -> None:
        self._allowed = frozenset(selectors)

    def switch(self, selectors: Iterable[Selector], is_on: bool) -> None:
        if is_on and not self._last_words:  # Nothing is off.
            return
        self._words_said += 1
        self._last_words.update(dict.fromkeys(selectors, (self._words_said, is_on)))

    def allows(self, selectors: list[Selector], short_name: Selector | None = None) -> bool:
        """`selectors` are all those that cover one tool. A tool choice may also list it by its `short_name`."""
        selectors = [ALL, *selectors]
        if self._allowed.isdisjoint([*selectors, short_name]):
            return False
        _, is_on = max(self._last_words.get(selector, (0, True)) for selector in selectors)
        return is_on

    def to_data(self) -> dict[str, Any]:
        words = [(tuple(selector), *word) for selector, word in self._last_words.items()]
        return {"allowed": [tuple(selector) for selector in self._allowed], "words": words}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        availability = cls()
        availability.allow_only(Selector(*selector) for selector in data["allowed"])
        availability._last_words = {Selector(*selector): (time, is_on) for selector, time, is_on in data["words"]}
        availability._words_said = max((time for _, time, _ in data["words"]), default=0)
        return availability
