"""Which call a Chat Completions delta belongs to, and what its text means."""

import pytest

from ...support.reading import declare, outcomes, read
from ...support.wires import chunk, piece

END = chunk("tool_calls")
A, B = '{"a": 1}', '{"b": 2}'
ENCODED = '"{\\"a\\": 1}"'
F_A, F_B, G_B = ("f", {"a": 1}), ("f", {"b": 2}), ("g", {"b": 2})

ROUTES = {
    "an index is a label": (
        [piece("", "f", "1", -1), piece("", "g", "2", 7), piece(A, index=-1), piece(B, index=7)],
        [F_A, G_B],
    ),
    "a known id outranks the index": (
        [piece("", "f", "1"), piece("", "g", "2"), piece(A, id="1"), piece(B, id="2")],
        [F_A, G_B],
    ),
    "a known id needs no index": (
        [piece("", "f", "1"), piece(B, "g", "2", 1), piece(A, id="1", index=None)],
        [F_A, G_B],
    ),
    "an index may come late": ([piece("", "f", "1", None), piece(A, id="1")], [F_A]),
    "one id at two indexes": ([piece(A, "f", "1"), piece(B, "f", "1", 1)], [F_A, F_B]),
    "the same call at a new index": ([piece(A, "f", "1"), piece('{"a":1}', "f", "1", 1)], [F_A, ("f", "malformed")]),
    "equal calls with their own ids": ([piece(A, "f", "1"), piece(A, "f", "2", 1)], [F_A, F_A]),
    "an index that drifts": ([piece('{"a', "f", "1"), piece('": ', index=1), piece("1}", index=2)], [F_A]),
    "an index that drifts under one id": (
        [piece("", "f", "1"), piece(A, id="1", index=1)],
        [("f", "truncated"), ("", "malformed")],
    ),
    "a nameless call after a literal empty object": (
        [piece("{}", "f", "1"), piece(A, id="2", index=1)],
        [("f", {}), ("", "malformed")],
    ),
    "a late name after a call with no text": (
        [piece("", "f", "1"), piece(B, id="2", index=1), piece(name="g", index=1)],
        [("f", {}), G_B],
    ),
    "the word null for an id": (
        [piece(A, "f", "1"), piece("", id="null"), piece(A, "f", "null", 1), piece('{"a": 1, "b": 2}', "g", "null", 1)],
        [F_A, F_A, ("g", {"a": 1, "b": 2})],
    ),
    "an empty custom call beside a function": ([piece(A, "f", "1", custom={"name": "", "input": ""})], [F_A]),
    "a new index after a closed call": ([piece(A, "f", "1"), piece(B, index=1)], [F_A, ("", "malformed")]),
    "an empty delta starts nothing": ([piece(A, "f", "1"), piece("", index=1)], [F_A]),
    "a new id with a name": ([piece('{"a', "f", "1"), piece(B, "g", "2")], [("f", "truncated"), G_B]),
    "an id that keeps changing": ([piece("{", "f", "1"), piece('"a": 1', id="2"), piece("}", id="3")], [F_A]),
    "a new id after a placeholder": ([piece("{}", "f", "1"), piece(A, id="2")], [F_A]),
    "a new id after a closed call": ([piece(A, "f", "1"), piece(B, id="2"), piece(name="g")], [F_A, G_B]),
    "a new name under one id": ([piece(A, "f", "1"), piece(B, "g", "1")], [F_A, G_B]),
    "a new name after null": ([piece("null", "f"), piece(B, "g")], [("f", {}), G_B]),
    "the same name, then a brace": ([piece(A, "f"), piece("", "f"), piece(" "), piece(A)], [F_A, F_A]),
    "the same name, then an encoded object": ([piece(ENCODED, "f"), piece(ENCODED, "f")], [F_A, F_A]),
    "the same name, then nothing": ([piece(A, "f"), piece("", "f"), piece(B, "g")], [F_A, G_B]),
    "the same name under an id": ([piece(A, "f", "1"), piece(A, "f", "1")], [F_A]),
    "a brace in a string": ([piece('{"a": "}', "f"), piece('{\\"}"}', "f")], [("f", {"a": '}{"}'})]),
    "a name in pieces": ([piece("", "re"), piece("", "ad"), piece(A)], [("read", {"a": 1})]),
    "a name that grows": ([piece("", "re"), piece("", "read"), piece(A)], [("read", {"a": 1})]),
    "a name after the arguments": ([piece(A, id="1"), piece(name="f")], [F_A]),
    "no name at all": ([piece(A, id="1")], [("", "malformed")]),
    "a name without end": ([piece("", "f"), *[piece("", "x" * 600)] * 2], [(("f" + "x" * 1023), "limit")]),
    "a copy after the release": ([piece(A, "f", "1"), piece(B, "g", "2", 1), piece('{"a":1}\n')], [F_A, G_B]),
    "copies with no ids": ([piece(A, "f"), piece(B, "g", index=1), piece(A, "f")], [F_A, G_B]),
    "other text after the release": (
        [piece(A, "f", "1"), piece(B, "g", "2", 1), piece(B)],
        [F_A, G_B, ("f", "malformed")],
    ),
    "a stray token after the release": ([piece(A, "f", "1"), piece(B, "g", "2", 1), piece("\n<eos>")], [F_A, G_B]),
}
ROUTES_BY_DECLARED_NAME = {
    "no arguments, then a name": ([piece("", "f"), piece("", "g"), piece(B)], [("f", {}), G_B]),
    "one tool's name begins another's": ([piece("", "f"), piece("", "_all"), piece(A)], [("f_all", {"a": 1})]),
    "the same, after a call to the first": (
        [piece(A, "f"), piece("", "f"), piece(B, "_all")],
        [F_A, ("f_all", {"b": 2})],
    ),
    "a name repeated with the text": ([piece("", "f"), piece(A, "f")], [F_A]),
    "only the joined name is declared": ([piece("", "do", "1"), piece(A, "do")], [("dodo", {"a": 1})]),
    "only the new name is declared": ([piece("", "functions", "1"), piece(A, "f")], [F_A]),
    "a piece that is a tool too": ([piece("", "do", "1"), piece("", "d"), piece(A, "o")], [("dodo", {"a": 1})]),
    "a name after an unfinished call": ([piece('{"a": "x', "f"), piece(B, "g")], [("f", "truncated"), G_B]),
}
TEXTS = {
    "empty": ([""], [{}]),
    "null": (["nu", "ll"], [{}]),
    "an empty object": (["{ ", "}"], [{}]),
    "an object, not text": ([{"a": [1]}], [{"a": [1]}]),
    "a placeholder first": (["{}", A], [{"a": 1}]),
    "a placeholder last": ([A, "{}"], [{"a": 1}]),
    "a placeholder, then a cut": (["{}", '{"a'], ["truncated"]),
    "a later object with more keys": ([A, '{"b": 2, "a": 1}'], [{"b": 2, "a": 1}]),
    "two different objects": ([A + "\n" + B], [{"a": 1}, {"b": 2}]),
    "two objects, both sent twice": ([A + B, A + B], [{"a": 1}, {"b": 2}]),
    "true is not one": ([A, '{"a": true}'], [{"a": 1}, {"a": True}]),
    "a string that grew": (['{"a": {"b": "x"}}', '{"a": {"b": "xy"}}'], ["malformed"]),
    "an array that grew": (['{"a": [1]}', '{"a": [1, 2], "b": 0}'], ["malformed"]),
    "snapshots": (['{"a', '{"a": 1', A], [{"a": 1}]),
    "what only looks like a snapshot": (['{"a": ', A, "}"], [{"a": {"a": 1}}]),
    "a last fragment that is no snapshot": (['{"b": ', A], ["truncated"]),
    "fragments that repeat": (['{"a": 1', "1", "1", "}"], [{"a": 111}]),
    "a stray brace or token": ([A, "}", "<|end|>"], [{"a": 1}]),
    "a second object that is cut": ([A, '{"b'], [{"a": 1}, "truncated"]),
    "closed too early": ([A, ', "b": 2}'], ["malformed"]),
    "a lost start": (['"a": 1}'], ["malformed"]),
    "raw control characters": (['{"a": "x\n\ty"}'], [{"a": "x\n\ty"}]),
    "a split surrogate pair": (['{"a": "\ud83d', '\ude00"}'], [{"a": "😀"}]),
    "encoded twice": (['"{\\"a\\"', ': 1}"'], [{"a": 1}]),
    "encoded twice and cut": (['"{\\"a\\"'], ["truncated"]),
    "encoded three times": (['"\\"{}\\""'], ["malformed"]),
    "a big integer": ([f'{{"a": {10**40}}}'], [{"a": 10**40}]),
    "a repeated key": (['{"a": 1, "a": 1}'], ["malformed"]),
    "a repeated inner key": (['{"a": {"b": 1, "\\u0062": 2}}'], ["malformed"]),
    "NaN": (['{"a": NaN}'], ["malformed"]),
    "a float too large": (['{"a": 1e999}'], ["malformed"]),
    "an integer too long": (['{"a": ' + "9" * 5000 + "}"], ["malformed"]),
    "an escaped lone surrogate": (['{"a": "\\ud83d"}'], ["malformed"]),
    "a raw lone surrogate": (['{"a": "\ude00"}'], ["malformed"]),
    "an escaped backslash before ud83d": (['{"a": ["\\\\ud83d", ":"]}'], [{"a": ["\\ud83d", ":"]}]),
    "an array": (["[", A, "]"], ["malformed"]),
    "a trailing comma": (['{"a": 1,}'], ["malformed"]),
}


@pytest.mark.parametrize(("events", "expected"), ROUTES.values(), ids=ROUTES)
def test_routing(events, expected):
    assert outcomes(read([*events, END])) == expected


@pytest.mark.parametrize(("events", "expected"), ROUTES_BY_DECLARED_NAME.values(), ids=ROUTES_BY_DECLARED_NAME)
def test_routing_by_declared_names(events, expected):
    assert outcomes(read([*events, END], declare("f", "g", "f_all", "dodo", "d"))) == expected


@pytest.mark.parametrize(("fragments", "expected"), TEXTS.values(), ids=TEXTS)
def test_argument_text(fragments, expected):
    turn = read([piece("", "f", "1"), *map(piece, fragments), END])
    assert repr(outcomes(turn)) == repr([("f", outcome) for outcome in expected])


def test_snapshots_count_only_in_a_turn_that_ended_in_order():
    assert outcomes(read([piece('{"a": ', "f"), piece(A), chunk("length")])) == [("f", "truncated")]


def test_snapshots_that_happen_to_close_wait_for_the_end():
    events = [piece('{"a": "', "f", "1"), piece('{"a": "}"}'), piece(B, "g", "2", 1), END]
    assert outcomes(read(events)) == [("f", {"a": "}"}), G_B]


def test_a_call_keeps_its_first_id_and_a_repeated_or_missing_one_is_made():
    events = [piece("{", "f", "x"), piece('"a": 1}', id="y"), piece(B, "g", "x", 1), piece(B, "g", index=2), END]
    first, second = ([call.id for call in read(events).calls] for _ in range(2))
    assert first[0] == second[0] == "x"
    assert len({*first, *second}) == 5
    assert all(id.isalnum() and len(id) == 9 for id in first[1:])


def test_a_call_that_splits_moves_the_later_indexes():
    events = [
        piece(A, "f", "1"),
        piece("{", index=0),
        piece('{"c": "x', "g", "2", 1),
        piece('"b": 2}'),
        piece('"}', index=1),
    ]
    assert outcomes(read([*events, END])) == [F_A, F_B, ("g", {"c": "x"})]
