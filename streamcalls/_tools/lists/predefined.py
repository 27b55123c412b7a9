"""The tools that a provider predefines and the client runs, such as Anthropic's `bash` and Gemini's `click_at`.

Their schemas are built into the model, so we know only their names. The tools that work a computer or a browser are
*actions*. Anthropic calls such a group a toolset, and we use its word for Gemini's too.
"""

from ..._core.shapes import Fields, entries, fields, string


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


_ANTHROPIC_TOOLS = ("bash_2", "text_editor_2", "computer_2", "memory_2", "wait_2")
_POINTER_AND_KEYS = _names(
    "double_click hold_key key left_click left_click_drag left_mouse_down left_mouse_up middle_click mouse_move "
    "right_click screenshot scroll triple_click type wait zoom"
)
# These actions are on by default. The browser's `javascript_exec`, `file_upload` and log readers are not.
_ANTHROPIC_TOOLSETS = {
    "computer": (*_POINTER_AND_KEYS, "cursor_position"),
    "browser": _POINTER_AND_KEYS
    + _names("close_tab find form_input get_page_text hover list_tabs navigate new_tab read_page scroll_to switch_tab"),
}
# Gemini's request names neither its actions nor the generation of model that decides them.
GEMINI_ACTIONS = _names(
    "open_web_browser wait_5_seconds go_back go_forward search navigate click_at hover_at type_text_at "
    "key_combination scroll_document scroll_at drag_and_drop "
    "click double_click triple_click middle_click right_click mouse_down mouse_up move type wait press_key key_down "
    "key_up hotkey take_screenshot scroll"
)
_GEMINI_MOBILE_ACTIONS = _names("open_app list_apps long_press")


def predefined_names(entry: Fields) -> list[tuple[str | None, str]]:
    """Return the namespace and name of each predefined tool that an entry of a tool list declares."""
    kind = string(entry.get("type"))
    toolset, is_toolset, _ = kind.partition("_toolset_")
    if is_toolset and toolset in _ANTHROPIC_TOOLSETS:
        return [(toolset, name) for name in _enabled(_ANTHROPIC_TOOLSETS[toolset], fields(entry.get("configs")))]
    if kind.startswith(_ANTHROPIC_TOOLS):
        return [(None, string(entry.get("name")))]
    computer = entry if kind == "computer_use" else entry.get("computerUse", entry.get("computer_use"))
    if computer is None:
        return []
    return [(None, name) for name in _gemini_actions(fields(computer))]


def toolset_in(entry: Fields) -> str:
    """Return `"computer"` or `"browser"` if an entry's predefined tools are actions, and else an empty string."""
    kind = string(entry.get("type"))
    if kind.startswith(_ANTHROPIC_TOOLS) and not kind.startswith("computer"):
        return ""
    return "browser" if kind.startswith("browser") else "computer"


def _enabled(defaults: tuple[str, ...], configs: Fields) -> list[str]:
    is_on = dict.fromkeys(defaults, True)
    for name, config in configs.items():
        stated = fields(config).get("enabled")
        if stated is not None:
            is_on[name] = stated
    return [name for name in is_on if is_on[name]]


def _gemini_actions(options: Fields) -> list[str]:
    actions = GEMINI_ACTIONS
    if "mobile" in string(options.get("environment")).lower():
        actions += _GEMINI_MOBILE_ACTIONS
    excluded = entries(options.get("excludedPredefinedFunctions") or options.get("excluded_predefined_functions"))
    return [name for name in actions if name not in excluded]
