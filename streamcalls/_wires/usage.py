"""Token counts, which every provider splits in a way of its own."""

from typing import Any

from .._core.record import Usage
from .._core.shapes import Fields, count, fields

_FLAT_DETAILS = ("prompt_cache_hit_tokens", "cache_creation_input_tokens", "reasoning_tokens")


def total(*counts: Any) -> int | None:
    """None if none of them is known."""
    known = None
    for given in counts:
        if given is not None and (number := count(given)) is not None:
            known = (known or 0) + number
    return known


def openai_usage(usage: Fields, read: int | None, written: int | None, of_input: Any, of_output: Any) -> Usage:
    """From OpenAI's form, given its two totals and their objects of details."""
    cached = cache_written = reasoning = None
    if of_input or of_output or not usage.keys().isdisjoint(_FLAT_DETAILS):
        inputs, outputs = fields(of_input), fields(of_output)
        cached = _first(inputs.get("cached_tokens"), usage.get("prompt_cache_hit_tokens"))  # The second is DeepSeek's.
        cache_written = _first(inputs.get("cache_write_tokens"), usage.get("cache_creation_input_tokens"))
        reasoning = _first(outputs.get("reasoning_tokens"), usage.get("reasoning_tokens"))
    billed = count(usage.get("total_tokens"))
    # xAI and Gemini's endpoint count reasoning apart from the output, and some gateways the cache apart from the input.
    if billed and read is not None and written is not None and (apart := billed - read - written) > 0:
        is_cache = apart == total(cached, cache_written)
        # Mistral's Voxtral counts the audio that it heard only in the total.
        is_audio = apart == count(fields(of_input).get("audio_tokens")) or bool(usage.get("prompt_audio_seconds"))
        if apart != reasoning and (is_cache or is_audio):
            read += apart
        else:
            written += apart
    return Usage(read, written, cached, cache_written, reasoning)


def _first(usual: Any, flat: Any) -> int | None:
    return count(flat if usual is None else usual)
