"""Random turns, cuts, server quirks and damage, and an oracle for the scanner."""

import copy
import itertools

from hypothesis import strategies as st

from streamcalls._core.json.scanner import Scanner
from streamcalls._text.syntaxes import SYNTAXES as TABLE

from .wires import USAGE_CHUNK, Script, chunk, cut, dumps, piece

awkward = st.sampled_from([*"{}[]\"\\:, \n\t'<>/é😀\u2028\x00", "\\u", "null", "data: "])
texts = st.lists(awkward | st.characters(codec="utf-8"), max_size=8).map("".join)
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)


def objects(keys=texts, texts=texts):
    values = st.recursive(
        scalars | texts,
        lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
        max_leaves=6,
    )
    return st.dictionaries(keys, values, max_size=3)


def cutter(sizes):
    def cut_by_sizes(text):
        ends = itertools.takewhile(lambda end: end < len(text), itertools.accumulate(itertools.cycle(sizes)))
        return [text[start:end] for start, end in itertools.pairwise([0, *ends, len(text)]) if end > start]

    return cut_by_sizes


cutters = st.lists(st.integers(1, 40), min_size=1, max_size=5).map(cutter)
NAMES = ["get_time", "get_weather", "save"]
calls = st.tuples(st.sampled_from(NAMES), objects())
scripts = st.builds(Script, st.lists(calls, max_size=3), texts, texts, cutters)


@st.composite
def quirky_chats(draw):
    """The calls that a model made, and the chunks of a Chat Completions server with some mix of known quirks."""
    made = draw(st.lists(st.tuples(st.sampled_from(NAMES), objects().filter(bool)), min_size=1, max_size=3))
    ids = draw(st.sampled_from(["first", "every", "empty", "none"]))
    indexes = draw(st.sampled_from(["counting", "offset", "zero", "none"]))
    names = draw(st.sampled_from(["once", "every", "empty", "pieces"]))
    plain = ["plain", "object", "encoded"]
    form = draw(st.sampled_from(plain if ids == "none" else [*plain, "placeholder", "resent", "cumulative", "junk"]))
    cut_text = draw(cutters)
    events = []
    for at, (name, arguments) in enumerate(made):
        index = {"counting": at, "offset": at * 2 - 1, "zero": 0, "none": None}[indexes]
        id = None if ids == "none" else f"call_{at}"
        later_id = {"every": id, "empty": ""}.get(ids)
        text = dumps(arguments)
        fragments = {
            "plain": cut_text(text),
            "object": [arguments],
            "encoded": [dumps(text)] if ids == "none" else cut_text(dumps(text)),
            "placeholder": ["{}", *cut_text(text)],
            "resent": [*cut_text(text), text],
            "cumulative": ["{", text[:2], text],
            "junk": [*cut_text(text), "\n", "<|end|>"],
        }[form]
        first, *rest = cut(name, 3) if names == "pieces" else [name]
        if form == "encoded" and ids == "none":
            events.append(piece(fragments[0], name, id, index if indexes != "zero" else at))
            continue
        events += [piece("", first, id, index), *(piece("", part, later_id, index) for part in rest)]
        later_name = {"every": name, "empty": ""}.get(names)
        events += [piece(fragment, later_name, later_id, index) for fragment in fragments]
        if draw(st.booleans()):
            events.append(chunk("tool_calls"))
    return made, events + draw(st.sampled_from([[chunk("stop")], [chunk("tool_calls"), USAGE_CHUNK], [USAGE_CHUNK]]))


WRONG = [None, "", "x", "{", "\ud83d", 0, -1, 1.5, 10**30, True, False, [], [None], ["x"], [{}], [[]], {}, {"x": None}]


def slots(value):
    for key, member in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(member, (dict, list)):
            yield from slots(member)


def damaged(events, choose):
    """A copy with a few fields null, missing or of the wrong type, or events lost or repeated.

    `choose` picks one of a list.
    """
    events = copy.deepcopy(events)
    for _ in range(choose([1, 2, 4])):
        holder, key = choose(list(slots(events)) or [([None], 0)])
        action = choose(["replace", "replace", "swap", "remove", "repeat"])
        if action == "remove":
            del holder[key]
        elif action == "repeat" and isinstance(holder, list):
            holder.insert(choose(range(len(holder))), copy.deepcopy(holder[key]))
        elif holder is not events:
            others = [parent[name] for parent, name in slots(events)] if action == "swap" else []
            holder[key] = copy.deepcopy(choose(others or WRONG))
    return events


def markers_of(syntax):
    row = TABLE[syntax]
    own = [marker for form in row.forms for marker in (form.opener, form.closer, *form.inner_markers)]
    thinking = [marker for pair in row.thinking for marker in pair]
    return [marker for marker in dict.fromkeys([*own, *row.stops, *row.noise, *thinking]) if len(marker) > 1]


def ends_by_scanner(pieces):
    scanner, offset = Scanner(), 0
    for text in pieces:
        at = 0
        while (at := scanner.advance(text, at, len(text))) > 0:
            yield offset + at
        offset += len(text)


def ends_by_character(text):
    depth, in_string, escaped = 0, False, False
    for at, character in enumerate(text, 1):
        if escaped:
            escaped = False
        elif in_string:
            escaped, in_string = character == "\\", character != '"'
            if not in_string and not depth:
                yield at
        elif character == '"':
            in_string = True
        elif character == "{":
            depth += 1
        elif character == "}" and depth:
            depth -= 1
            if not depth:
                yield at
