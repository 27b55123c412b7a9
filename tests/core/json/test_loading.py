"""Arguments are parsed by one of two libraries, and the result is always that of `json`."""

import json

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import streamcalls

from ...support.reading import outcomes
from ...support.wires import piece

strings = st.sampled_from(
    ['"a"', '"\\u0061"', '":"', '"\\u003a"', '"\\u003A:"', '"\\\\u003a"', '"é\\ud83d\\ude00"', '"\t"']
)
numbers = st.sampled_from(["-0", "-0.0", "1E2", "1e-999", "0.1" + "0" * 30 + "1", str(2**64), str(-(10**40))])
scalars = strings | numbers | st.floats(allow_nan=False, allow_infinity=False).map(repr) | st.just("null")


def objects_of(values):
    members = st.lists(st.tuples(strings, values).map(": ".join), min_size=1, max_size=3)
    return members.map(lambda texts: f"{{{', '.join(texts)}}}")


def arrays_of(values):
    return st.lists(values, max_size=3).map(lambda texts: f"[{', '.join(texts)}]")


def expected(text):
    def unique(pairs):
        if len(dict(pairs)) < len(pairs):
            raise KeyError
        return dict(pairs)

    try:
        return json.loads(text, strict=False, object_pairs_hook=unique)
    except KeyError:
        return "malformed"


@pytest.mark.parametrize("padding", [0, 300, 70_000])
@settings(max_examples=max(300, settings().max_examples))
@given(objects_of(st.recursive(scalars, lambda inner: objects_of(inner) | arrays_of(inner), max_leaves=5)))
@example('{"a": 1, "a": "\\u003a"}')  # The escaped colon makes up for the one that the repeated key loses.
def test_arguments_are_what_json_reads_unless_a_key_repeats(padding, text):
    turn = streamcalls.parse(piece(text + " " * padding, "f"))
    assert repr(outcomes(turn)) == repr([("f", expected(text))])
