"""Stop reasons on Chat Completions, where gateways also pass on those of the provider behind them."""

import re

from ..._core.progress import Stop
from ..._core.reader import bare_reason
from ..._core.shapes import Fields, fields
from ..anthropic.reader import STOPS as ANTHROPICS
from ..bedrock.reader import STOPS as BEDROCKS
from ..cohere.reader import STOPS as COHERES
from ..gemini.reasons import STOPS as GEMINIS

_PASSED_ON = {
    reason: stop
    for stops in (ANTHROPICS, BEDROCKS, COHERES, GEMINIS)
    for reason, stop in stops.items()
    if stop in (Stop.REFUSED, Stop.MALFORMED_CALL, Stop.PAUSED)
}
STOPS = {
    **_PASSED_ON,
    **dict.fromkeys(("stop", "end_turn", "stop_sequence", "eos", "eos_token"), Stop.NORMAL),
    **dict.fromkeys(("tool_calls", "function_call", "tool_call", "tool_use"), Stop.HAS_CALLS),
    **dict.fromkeys(("content_filter", "sensitive"), Stop.REFUSED),
}
OWN_WORDS = ("stop", "tool_calls", "length", "function_call", "content_filter")
# Each provider has its own words for a normal stop too, so here an unknown one cannot count as a cut.
_tells_of_a_cut = re.compile(
    "length|max_|exceeded|too_many|timeout|incomplete|error|fail|cancel|abort|malformed|unexpected|missing|^other"
).search


def is_foreign(reason: str) -> bool:
    """Whether another provider's word stands for one of the protocol's own. The protocol has no word for a pause."""
    return reason == "null" or STOPS.get(bare_reason(reason), Stop.PAUSED) is not Stop.PAUSED


def hidden_reason(choice: Fields) -> str:
    """OpenRouter and LiteLLM may report a cut or a filter as a normal stop. This finds the provider's own reason."""
    native = choice.get("native_finish_reason")
    if not native and "provider_specific_fields" in choice:
        native = fields(choice["provider_specific_fields"]).get("native_finish_reason")
    if type(native) is not str:
        return ""
    known = bare_reason(native)
    return known if known in _PASSED_ON or known in ("content_filter", "sensitive") or _tells_of_a_cut(known) else ""
