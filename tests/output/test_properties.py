"""`items` and `partials` agree with `output` however the text is cut into chunks, and all raise if it is cut short."""

import json
import random
from typing import Any

import pytest

from streamcalls import OutputError, wrap

from ..support.wires import chunk, piece

STRINGS = ["", "rows", '"rows": [', "}],{[", "\\", '\\"', "é😀", "```json\n", "a\u2028b", " "]
SCALARS = [*STRINGS, 0, -12, 2**70, 1.5, -2.5e-7, 1e22, True, False, None]
FORMS = ["call", "hermes", "answer", "fence"]


def any_value(rng, depth=0):
    kind = rng.randrange(4) if depth < 3 else 0
    if kind == 2:
        return [any_value(rng, depth + 1) for _ in range(rng.randrange(3))]
    if kind == 3:
        return {rng.choice(STRINGS): any_value(rng, depth + 1) for _ in range(rng.randrange(3))}
    return rng.choice(SCALARS)


def any_document(rng):
    value = {"before": any_value(rng), "rows": [any_value(rng) for _ in range(rng.randrange(6))]}
    value["after"] = any_value(rng)
    style = rng.choice([{}, {"indent": 1}, {"separators": (",", ":")}])
    return value, json.dumps(value, ensure_ascii=rng.random() < 0.5, **style)


def stream_of(form, text, rng, is_whole=True):
    """A short text still gets a normal stop reason, so that only the text itself shows the cut."""
    before, after = {
        "hermes": ('<tool_call>{"name": "save", "arguments": ', "}</tool_call>"),
        "fence": ("See [this]:\n```python\nx\n```\n[1]\n```json\n", "\n```\nDone."),
    }.get(form, ("", ""))
    text = before + text + (after if is_whole else "")
    ends = sorted(rng.sample(range(len(text)), rng.randrange(len(text) + 1)))
    pieces = [text[start:end] for start, end in zip([0, *ends], [*ends, None], strict=True)]
    if form == "hermes":
        return wrap(pieces, syntax="hermes")
    if form == "call":
        return wrap([piece("", "save", "1"), *map(piece, pieces), chunk("tool_calls")])
    return wrap([*(chunk(content=each) for each in pieces), chunk("stop")])


@pytest.mark.parametrize("form", FORMS)
def test_items_are_the_list_of_output_however_the_text_is_cut(form):
    rng = random.Random(form)
    for _ in range(200):
        value, text = any_document(rng)
        whole = stream_of(form, text, rng).output(dict[str, Any])
        items = list(stream_of(form, text, rng).items(Any, "rows"))
        assert repr(items) == repr(whole["rows"]) == repr(value["rows"])
        assert list(stream_of(form, text, rng).partials())[-1] == whole == value


@pytest.mark.parametrize("form", FORMS)
def test_text_that_is_cut_short_anywhere_raises_after_true_elements(form):
    rng = random.Random(form)
    for _ in range(8):
        value, text = any_document(rng)
        for end in range(1, len(text)):  # A call with no text at all has the arguments `{}`.
            items = []
            with pytest.raises(OutputError):
                items.extend(stream_of(form, text[:end], rng, is_whole=False).items(Any, "rows"))
            assert repr(items) == repr(value["rows"][: len(items)])
            if '"after"' in text[:end]:
                assert len(items) == len(value["rows"])
            with pytest.raises(OutputError):
                list(stream_of(form, text[:end], rng, is_whole=False).partials())
            with pytest.raises(OutputError):
                stream_of(form, text[:end], rng, is_whole=False).output(Any)
