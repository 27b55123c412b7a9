"""The providers' own tools that the client runs. Their schemas are built into the model, so only names are known."""

from .._core.shapes import Fields, entries, fields, string


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


_ANTHROPIC_TOOLS = ("bash_2", "text_editor_2", "computer_2", "memory_2", "wait_2")
_POINTER_AND_KEYS = _names(
    "double_click hold_key key left_click left_click_drag left_mouse_down left_mouse_up middle_click mouse_move "
    "right_click screenshot scroll triple_click type wait zoom"
)
# The members that are on by default. The browser's `javascript_exec`, `file_upload` and log readers are not.
_ANTHROPIC_TOOLSETS = {
    "computer": (*_POINTER_AND_KEYS, "cursor_position"),
    "browser": _POINTER_AND_KEYS
    + _names("close_tab find form_input get_page_text hover list_tabs navigate new_tab read_page scroll_to switch_tab"),
}
# Gemini's request names neither its actions nor the generation of model that decides them.
_GEMINI_ACTIONS = _names(
    "open_web_browser wait_5_seconds go_back go_forward search navigate click_at hover_at type_text_at "
    "key_combination scroll_document scroll_at drag_and_drop "
    "click double_click triple_click middle_click right_click mouse_down mouse_up move type wait press_key key_down "
    "key_up hotkey take_screenshot scroll"
)
_GEMINI_MOBILE_ACTIONS = _names("open_app list_apps long_press")


def provided_names(entry: Fields) -> list[tuple[str | None, str]]:
    """The namespace and name of each such tool that an entry declares."""
    kind = string(entry.get("type"))
    family, is_toolset, _ = kind.partition("_toolset_")
    if is_toolset and family in _ANTHROPIC_TOOLSETS:
        return [(family, name) for name in _enabled(_ANTHROPIC_TOOLSETS[family], fields(entry.get("configs")))]
    if kind.startswith(_ANTHROPIC_TOOLS):
        return [(None, string(entry.get("name")))]
    computer = entry if kind == "computer_use" else entry.get("computerUse", entry.get("computer_use"))
    return [] if computer is None else [(None, name) for name in _gemini_actions(fields(computer))]


def toolset_in(entry: Fields) -> str:
    """The computer or browser that such an entry's tools act on. It is empty for a shell and its like."""
    kind = string(entry.get("type"))
    if kind.startswith(_ANTHROPIC_TOOLS) and not kind.startswith("computer"):
        return ""
    return "browser" if kind.startswith("browser") else "computer"


def _enabled(defaults: tuple[str, ...], configs: Fields) -> list[str]:
    stated = {name: fields(config).get("enabled") for name, config in configs.items()}
    return [
        name
        for name, is_on in (dict.fromkeys(defaults) | stated).items()
        if is_on or (is_on is None and name in defaults)
    ]


def _gemini_actions(options: Fields) -> list[str]:
    excluded = entries(options.get("excludedPredefinedFunctions") or options.get("excluded_predefined_functions"))
    is_mobile = "mobile" in string(options.get("environment")).lower()
    return [name for name in _GEMINI_ACTIONS + (_GEMINI_MOBILE_ACTIONS if is_mobile else ()) if name not in excluded]
