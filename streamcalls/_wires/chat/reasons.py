"""Stop reasons on Chat Completions, where gateways also pass on those of the provider behind them."""

import re

from ..._core.shapes import Fields, fields
from ..._core.states import Stop
from ..anthropic.reader import Anthropic
from ..base import bare_reason
from ..bedrock.reader import Bedrock
from ..cohere.reader import Cohere
from ..gemini.reader import Gemini

_PASSED_ON = {
    reason: stop
    for wire in (Anthropic, Bedrock, Cohere, Gemini)
    for reason, stop in wire.stops.items()
    if stop in (Stop.REFUSED, Stop.MALFORMED_CALL, Stop.PAUSED)
}
STOPS = {
    **_PASSED_ON,
    **dict.fromkeys(("stop", "end_turn", "stop_sequence", "eos", "eos_token"), Stop.NORMAL),
    **dict.fromkeys(("tool_calls", "function_call", "tool_call", "tool_use"), Stop.CALLS),
    **dict.fromkeys(("content_filter", "sensitive"), Stop.REFUSED),
}
OWN_WORDS = ("stop", "tool_calls", "length", "function_call", "content_filter")
# Each provider has its own words for a normal stop too, so here an unknown one cannot count as a cut.
_tells_of_a_cut = re.compile(
    "length|max_|exceeded|too_many|timeout|incomplete|error|fail|cancel|abort|malformed|unexpected|missing|^other"
).search


def is_foreign(reason: str) -> bool:
    """Of a word that is not the protocol's own: whether we read it as one. The protocol has no word for a pause."""
    return reason == "null" or STOPS.get(bare_reason(reason), Stop.PAUSED) is not Stop.PAUSED


def hidden_reason(choice: Fields) -> str:
    """The provider's own reason, if it is no normal one. OpenRouter and LiteLLM may report it as normal."""
    native = choice.get("native_finish_reason")
    if not native and "provider_specific_fields" in choice:
        native = fields(choice["provider_specific_fields"]).get("native_finish_reason")
    if type(native) is not str:
        return ""
    known = bare_reason(native)
    return known if known in _PASSED_ON or known in ("content_filter", "sensitive") or _tells_of_a_cut(known) else ""
