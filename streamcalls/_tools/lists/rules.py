"""What each wire's server demands of a function's definition. One that breaks a rule gets the whole request refused."""

import re
from typing import NamedTuple

from ..._core.record import WireName
from ..schemas.keywords import BOUNDS
from ..schemas.strict import StrictRules


class Rules(NamedTuple):
    name: re.Pattern[str]
    key: re.Pattern[str] | None = None  # The name of each top-level parameter must match this.
    needs_items: bool = False  # Every array must have an object under `items`.
    needs_plain_root: bool = False  # The root may not be a union, or be made of other schemas in any other way.
    strict: StrictRules | None = None  # It is None if a definition cannot ask for constrained decoding.


_FORMATS = frozenset(("date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"))

# The name is from `openai.types.shared_params.FunctionDefinition`, and strict objects from `openai.lib._pydantic`.
# The SDK does not state the rest, which the server's errors do.
_OPENAI = Rules(
    name=re.compile(r"[A-Za-z0-9_-]{1,64}"),
    needs_items=True,
    needs_plain_root=True,
    strict=StrictRules(
        keywords=frozenset(
            ("default", "pattern", "minLength", "maxLength", "minItems", "maxItems", "multipleOf", *BOUNDS)
        ),
        formats=_FORMATS,
        requires_every_key=True,
        allows_recursion=True,
    ),
)
# The keywords and formats are those that `anthropic.transform_schema` keeps.
_CLAUDE_STRICT = StrictRules(
    keywords=frozenset(), formats=_FORMATS | {"uri"}, requires_every_key=False, allows_recursion=False
)
# This is from `google.genai.types.FunctionDeclaration`. Its rule for keys is for the OpenAPI form, which we never send.
_GEMINI = Rules(name=re.compile(r"[A-Za-z_][A-Za-z0-9_.:-]{0,127}"))

RULES: dict[WireName, Rules] = {
    "openai-chat": _OPENAI,
    "openai-responses": _OPENAI,
    "openai-realtime": _OPENAI._replace(strict=None),
    # Anthropic's SDK states neither pattern. The server's errors quote both.
    "anthropic": Rules(
        name=re.compile(r"[A-Za-z0-9_-]{1,128}"),
        key=re.compile(r"[A-Za-z0-9_.-]{1,64}"),
        needs_plain_root=True,
        strict=_CLAUDE_STRICT,
    ),
    "gemini": _GEMINI,
    "gemini-interactions": _GEMINI,
    # The name is botocore's `ToolName`.
    "bedrock-converse": Rules(name=re.compile(r"[A-Za-z0-9_-]{1,64}"), needs_plain_root=True, strict=_CLAUDE_STRICT),
    # The name is from `cohere.types.Tool`.
    "cohere": Rules(name=re.compile(r"[A-Za-z_][A-Za-z0-9_]*")),
    # `ollama.Tool` takes any name, and drops a union at the root with all its parameters.
    "ollama": Rules(name=re.compile(r".+", re.DOTALL), needs_plain_root=True),
}
