"""Stop reasons on Chat Completions, where gateways also pass on those of the provider behind them."""

from .._shapes import Fields, fields
from .anthropic import Anthropic
from .bedrock import Bedrock
from .cohere import Cohere
from .gemini import Gemini

NORMAL = frozenset(
    {"stop", "tool_calls", "function_call", "tool_call", "tool_use", "end_turn", "stop_sequence", "eos", "eos_token"}
)
REFUSED = Anthropic.refused | Bedrock.refused | Cohere.refused | Gemini.refused | {"content_filter", "sensitive"}
_ABNORMAL = REFUSED | {"length", "max_tokens", "max_output_tokens", "model_length", "malformed_function_call"}


def hidden_reason(choice: Fields) -> str:
    """The provider's own reason, if it is a cut or a filter, which OpenRouter and LiteLLM may report as normal."""
    native = choice.get("native_finish_reason")
    if not native and "provider_specific_fields" in choice:
        native = fields(choice["provider_specific_fields"]).get("native_finish_reason")
    return native if type(native) is str and native.lower() in _ABNORMAL else ""
