"""No valid call is condemned, and a lost one is stopped soon. The inputs are generated from seeds."""

import json
from itertools import accumulate
from random import Random

import pytest

import streamcalls
from streamcalls._core.json.loading import load
from streamcalls._core.json.scanner import Scanner
from streamcalls._early.prefix import Lost, PrefixChecker

from ..support.reading import declare, outcomes
from ..support.syntaxes import SYNTAXES, WHOLE_ANSWERS, WRITERS
from ..support.wires import WIRES, Script, body_of, chunk, cut, dumps, events_of, piece
from .checking import check_failing_fast

KEYS = ["a", "b", "x1", "mode"]
SCALARS = [0, 7, -2.5, 1e21, True, None, "7", "true", "fast", '"q"', "é😀 \\", "[1]"]


def value(random, depth=0):
    roll = random.random()
    if roll < 0.75 or depth > 1:
        return random.choice(SCALARS)
    if roll < 0.9:
        return [value(random, depth + 1) for _ in range(random.randrange(3))]
    return arguments(random, depth + 1)


def arguments(random, depth=0):
    return {key: value(random, depth) for key in random.sample(KEYS, random.randint(1, 3))}


def value_schema(random):
    types = random.sample(["string", "integer", "number", "boolean", "null", "array", "object"], random.randint(1, 4))
    return random.choice(
        [
            *({}, {}, {}, False, {"type": "string"}, {"type": types}, {"type": types}, {"type": "widget"}),
            {"enum": random.sample(SCALARS, 6)},
            {"anyOf": [{"type": "string"}, {"type": "integer", "minimum": 100}]},
            {"not": {"type": types[0]}},
            {"items": {"type": "string"}, "additionalProperties": {"type": "string"}},
            {"pattern": '^["7]'},
            {"$ref": "#/$defs/text"},
        ]
    )


def object_schema(random, depth=0):
    def inner():
        return object_schema(random, depth + 1)

    schema = {"properties": {key: value_schema(random) for key in random.sample(KEYS, random.randint(0, 4))}}
    extras = [
        lambda: {"additionalProperties": random.choice([False, value_schema(random)])},
        lambda: {"unevaluatedProperties": False},
        lambda: {"patternProperties": {random.choice(["^x", "^[ab]", "(broken"]): value_schema(random)}},
        lambda: {"propertyNames": {"maxLength": 2}},
        lambda: {random.choice(["allOf", "anyOf", "oneOf"]): [inner(), inner()]},
        lambda: {"if": inner(), "then": inner(), "else": inner()},
        lambda: {"dependentSchemas": {"a": inner()}},
    ]
    for extra in random.sample(extras[:4] if depth else extras, random.randint(0, 2)):
        schema |= extra()
    return schema


def toolset(random, names=("get", "get_all", "files.read")):
    root = {"type": "object", "$defs": {"text": {"type": "string"}}}
    tools = declare(**{name: root | object_schema(random) for name in names})
    space = {"type": "namespace", "name": "crm", "tools": [{"type": "function", "name": "add", "parameters": root}]}
    return streamcalls.Toolset([*tools, space], tolerant=True, coerce=random.random() < 0.3)


def cutter(random):
    size = random.choice([1, 2, 4, 9])
    return lambda text: cut(text, size)


def calls_to(random, names):
    return [(random.choice(names), arguments(random)) for _ in range(random.randint(1, 2))]


def check_many(seed, count, make):
    """Both outcomes must be common, or the property would say little."""
    random, valid, stopped = Random(seed), 0, 0
    for _ in range(count):
        chunks, options = make(random)
        plain, early = check_failing_fast(chunks, toolset(random), **options)
        valid += any(call.ok for call in plain.calls)
        stopped += early.ending != plain.ending
    return valid, stopped


@pytest.mark.parametrize("wire", WIRES)
def test_no_valid_call_is_condemned_on_a_wire(wire):
    names = ["get", "get_all", "files.read", "files_read", "functions.get", " get ", "crm.add", "crm__add", "erase"]

    def make(random):
        events = events_of(wire, Script(calls_to(random, names), random.choice(["", "So."]), cut=cutter(random)))
        return random.choice([events, cut(b"".join(body_of(wire, events)), 300)]), {}

    valid, stopped = check_many(wire, 60, make)
    assert valid > 10 and (stopped > 5 or wire == "ollama")  # Ollama sends each call whole.


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_no_valid_call_is_condemned_in_raw_text(syntax):
    def make(random):
        before, after = random.choice([("", "")] * 4 + [("Use `", "` for that."), ("So.\n", ""), ("", "\nDone.")])
        text = before + WRITERS[syntax](calls_to(random, ["get", "get_all", "get_all", "erase"])) + after
        return cutter(random)(text), {"syntax": syntax}

    valid, _ = check_many(syntax, 25, make)
    assert valid


def quirky_deltas(random, index, name, given):
    text = json.dumps(given, ensure_ascii=random.random() < 0.5, indent=random.choice([None, 2]))
    first = dumps(dict([next(iter(given.items()))]))
    text = random.choice([text] * 4 + ["{}" + text, text + text, first + text, dumps(text), text + "<|end|>"])
    fragments = cutter(random)(text)
    if random.random() < 0.2:
        fragments = list(accumulate(fragments))
    names = random.choice([[name], [name], cut(name, 3), ["", "", name], [name] * len(fragments)])
    id, index = random.choice([(f"call_{index}", index), (None, index), (f"call_{index}", 0), (f"call_{index}", None)])
    fragments = [""] * random.choice([0, 0, 1, len(names)]) + fragments
    for at in range(max(len(names), len(fragments))):
        yield piece("".join(fragments[at : at + 1]), "".join(names[at : at + 1]), None if at else id, index)


def test_no_valid_call_is_condemned_by_a_quirky_chat_server():
    names = ["get", "get_all", "files_read", "functions.get_all", "get_all<|channel|>commentary", "crm__add", "erase"]

    def make(random):
        deltas = [list(quirky_deltas(random, at, *call)) for at, call in enumerate(calls_to(random, names))]
        if random.random() < 0.2:
            order = [each for each in deltas for _ in each]
            random.shuffle(order)
            deltas = [[each.pop(0) for each in order]]
        return [*(delta for each in deltas for delta in each), chunk("tool_calls")], {}

    valid, stopped = check_many("quirks", 600, make)
    assert valid > 150 and stopped > 50


class Unheard:
    def key_closed(self, key):
        pass

    def value_closed(self, key, start, end):
        pass


def is_lost(fragments):
    checker = PrefixChecker(Unheard(), 4)
    try:
        for fragment in fragments:
            checker.feed(fragment)
    except Lost:
        return True
    return False


def test_the_checker_refuses_just_what_the_loader_does():
    random, refused = Random(1), 0
    tokens = [*'{}[]":,\\ \n-+.eE01a\xa0٣', "\\ud83d", "\\ude00", "\\u00e9", '"a":1,', "1e999", "NaN", "null", "[[[]]]"]
    for _ in range(4000):
        text = json.dumps(arguments(random))
        at = random.randrange(1, len(text))
        text = text[:at] + "".join(random.choices(tokens, k=random.randint(0, 2))) + text[at + random.randint(0, 1) :]
        end = Scanner().advance(text, 0, len(text))
        if end < 0:
            continue
        try:
            load(text[:end], 4)
        except ValueError:
            refused += 1
            assert is_lost(cutter(random)(text[:end])), text
        else:
            assert not is_lost(cutter(random)(text[:end])), text
    assert refused > 500


STRICT = {
    "type": "object",
    "properties": {"a": {}, "b": {}, "size": {"type": "integer"}, "mode": {"enum": ["r"]}, "rest": {"type": "string"}},
    "additionalProperties": False,
}
REST = "word " * 40
# Each member is in two parts, and the last character of the first is the one that dooms the call.
DOOMS = [
    ('"colour"', ": 1", "schema"),
    ('"size": "big"', "", "schema"),
    ('"size": 2.5,', '"b": 1', "schema"),
    ('"size": [1, {"c": 2}]', "", "schema"),
    ('"b": [1, 2:', "", "malformed"),
    ('"b": "\\x', '"', "malformed"),
    ('"b": 01', "1" * 40, "malformed"),
    ('"b": tra', "in" * 20, "malformed"),
    ("'", "b': 1", "malformed"),
    ('"a"', ": 2", "malformed"),
    ('"b":' + " " * 1000, " " * 100 + "1", "limit"),
    ('"b": ' + "[" * streamcalls.Limits().depth, "[" * 100, "limit"),
]


def pushed_until_over(chunks, **options):
    parser = streamcalls.Parser(declare(write=STRICT), fail_fast=True, **options)
    for count, each in enumerate(chunks, 1):
        parser.feed(each)
        if parser.is_over:
            return count, parser.turn
    pytest.fail("the turn was read to its end")


@pytest.mark.parametrize("wire", [wire for wire in WIRES if wire not in ("gemini", "ollama")])
def test_a_lost_call_ends_the_turn_with_the_fragment_that_dooms_it(wire):
    random = Random(wire)
    for name, (doom, more, reason) in [("erase", ("", '"b": 1', "unknown_tool")), *(("write", each) for each in DOOMS)]:
        start = f'{{"a": {dumps(value(random))}, {doom}'
        fragments = cutter(random)(f'{start}{more}, "rest": "{REST}"}}')
        doomed_at = len(start) if name == "write" else 1
        needed = next(at for at, size in enumerate(accumulate(map(len, fragments)), 1) if size >= doomed_at)
        whole, short = (
            events_of(wire, Script([(name, {"a": 1})], cut=lambda text, sent=sent: sent if text else []))
            for sent in (fragments, fragments[: needed - 1] + ["<>"])
        )
        count, turn = pushed_until_over(whole)
        assert [call.reason for call in turn.calls] == [reason]
        assert "<>" in dumps(short[count - 1])


# No call of a list in Python's notation leaves before the list ends, so only the first is ever the only one waiting.
PYTHON_LISTS = ["lfm2", "llama4-pythonic", "olmo3"]


@pytest.mark.parametrize("syntax", [syntax for syntax in SYNTAXES if syntax not in WHOLE_ANSWERS])
def test_a_lost_call_in_raw_text_is_stopped_within_16_characters(syntax):
    """We count from the start of the value after the fault, since the markup before that is of any length."""
    lost = [("erase", {"rest": REST}, "unknown_tool")]
    if syntax != "functiongemma":  # Its reader withholds the arguments until they are whole.
        lost += [("write", {"a": "x", "colour": REST}, "schema"), ("write", {"mode": "w", "rest": REST}, "schema")]
    earlier = [] if syntax in PYTHON_LISTS else [("write", {"a": "x"})]
    for name, given, reason in lost:
        text = WRITERS[syntax]([*earlier, (name, given)])
        count, turn = pushed_until_over(cut(text), syntax=syntax)
        assert outcomes(turn) == [*earlier, (name, reason)] and not turn.retracted
        assert count * 4 <= text.index(REST) + 16
