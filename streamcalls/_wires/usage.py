"""Token counts, which every provider splits in a way of its own."""

from typing import Any

from .._core.record import Usage
from .._core.shapes import Fields, count, fields


def total(*counts: Any) -> int | None:
    """The sum of the counts that are known, or None if none is."""
    known = None
    for given in counts:
        if given is not None and (number := count(given)) is not None:
            known = (known or 0) + number
    return known


def chat_usage(usage: Fields) -> Usage:
    return _openai_usage(usage, "prompt_tokens", "completion_tokens")


def responses_usage(usage: Fields) -> Usage:
    return _openai_usage(usage, "input_tokens", "output_tokens")


def _openai_usage(usage: Fields, input_key: str, output_key: str) -> Usage:
    read, written = count(usage.get(input_key)), count(usage.get(output_key))
    of_input, of_output = fields(usage.get(f"{input_key}_details")), fields(usage.get(f"{output_key}_details"))
    # DeepSeek and some gateways put these counts at the top level of the usage, under other names.
    cached = _first(of_input.get("cached_tokens"), usage.get("prompt_cache_hit_tokens"))
    cache_written = _first(of_input.get("cache_write_tokens"), usage.get("cache_creation_input_tokens"))
    reasoning = _first(of_output.get("reasoning_tokens"), usage.get("reasoning_tokens"))
    billed = count(usage.get("total_tokens"))
    if billed and read is not None and written is not None and billed > read + written:
        # xAI and Gemini's endpoint count reasoning only in the total. Some gateways do that with the cache, and
        # Mistral's Voxtral with the audio that it heard.
        rest = billed - read - written
        is_input = rest in (total(cached, cache_written), count(of_input.get("audio_tokens")))
        if rest != reasoning and (is_input or usage.get("prompt_audio_seconds")):
            read += rest
        else:
            written += rest
    return Usage(read, written, cached, cache_written, reasoning)


def _first(usual: Any, other: Any) -> int | None:
    given = other if usual is None else usual
    return None if given is None else count(given)
