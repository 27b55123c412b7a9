"""Stop reasons on Chat Completions, where gateways also pass on those of the provider behind them."""

import re

from ..._shapes import Fields, fields
from ..anthropic import Anthropic
from ..base import bare_reason
from ..bedrock import Bedrock
from ..cohere import Cohere
from ..gemini import Gemini

NORMAL = frozenset(
    {"stop", "tool_calls", "function_call", "tool_call", "tool_use", "end_turn", "stop_sequence", "eos", "eos_token"}
)
REFUSED = Anthropic.refused | Bedrock.refused | Cohere.refused | Gemini.refused | {"content_filter", "sensitive"}
# Each provider has its own words for a normal stop too, so here an unknown one cannot count as a cut.
_tells_of_a_cut = re.compile(
    "length|max_|exceeded|too_many|timeout|incomplete|error|fail|cancel|abort|malformed|unexpected|missing|^other"
).search


def hidden_reason(choice: Fields) -> str:
    """The provider's own reason, if it is a cut or a filter, which OpenRouter and LiteLLM may report as normal."""
    native = choice.get("native_finish_reason")
    if not native and "provider_specific_fields" in choice:
        native = fields(choice["provider_specific_fields"]).get("native_finish_reason")
    known = type(native) is str and bare_reason(native)
    return known if known and (known in REFUSED or _tells_of_a_cut(known)) else ""
