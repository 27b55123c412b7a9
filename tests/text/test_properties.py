"""Random calls, written in every syntax."""

from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamcalls._text import SYNTAXES as TABLE

from ..support.reading import agreed, declare, iterated, outcomes, watched
from ..support.strategies import awkward, cutters, markers_of, objects
from ..support.syntaxes import M3, SYNTAXES, WRITERS, tools_for

every_syntax = pytest.mark.parametrize("syntax", SYNTAXES)


# Many rows share each reader, so between them the readers still get more examples than other properties have.
fewer_examples = settings(max_examples=settings().max_examples // 5)
# What a syntax has no way to write inside a value.
UNWRITABLE = {"gemma4": '<|"|>', "functiongemma": "<escape>", "minimax-m3": M3}
UNWRITABLE |= dict.fromkeys(["glm", "laguna", "ling", "spark"], "</tool_call>")


@cache
def random_calls(syntax):
    writable = [marker for marker in markers_of(syntax) if UNWRITABLE.get(syntax, "\0") not in marker]
    # An unescaped value that holds a closer and then a legal successor cannot be told from the real thing.
    quoted_markers = st.sampled_from([f"x{marker}x" for marker in writable])
    texts = st.lists(awkward | quoted_markers | st.characters(codec="utf-8"), max_size=6).map("".join)
    arguments = objects(st.sampled_from(["a", "name", "arguments", "_b2", "größe"]), texts)
    names = st.sampled_from(["f", "get_weather", "fs.read-file"])
    return st.dictionaries(names, arguments, min_size=1).map(lambda calls: list(calls.items()))


@every_syntax
@fewer_examples
@given(data=st.data(), cut=cutters)
def test_calls_come_back_under_any_cut(syntax, data, cut):
    calls = data.draw(random_calls(syntax))
    text = WRITERS[syntax](calls) + data.draw(st.sampled_from(["", *TABLE[syntax].stops]))
    forms = [text], cut(text), list(text)
    turn = agreed(
        [read(form, tools_for(calls, is_deep=True), syntax=syntax) for form in forms for read in (iterated, watched)]
    )
    assert repr(outcomes(turn)) == repr(calls)
    assert (turn.text, turn.reasoning, turn.complete) == ("", "", True)


@every_syntax
@fewer_examples
@given(data=st.data())
def test_no_prefix_yields_a_call_that_the_whole_would_not(syntax, data):
    calls = data.draw(random_calls(syntax))
    text, tools = WRITERS[syntax](calls), tools_for(calls, is_deep=True)
    for end in data.draw(st.lists(st.integers(0, len(text)), min_size=10, max_size=10)):
        for call in iterated([text[:end]], tools, syntax=syntax)[0]:
            assert (call.name, call.arguments) == calls[call.index] if call.ok else call.reason == "truncated"


@every_syntax
@fewer_examples
@given(data=st.data(), cut=cutters)
def test_damaged_markup_reads_the_same_under_any_cut(syntax, data, cut):
    text = WRITERS[syntax](data.draw(random_calls(syntax)))
    for _ in range(3):
        at, lost = data.draw(st.integers(0, len(text))), data.draw(st.integers(0, 12))
        text = text[:at] + data.draw(st.sampled_from(["", *markers_of(syntax)]) | awkward) + text[at + lost :]
    forms = [text], cut(text) or [""], list(text) or [""]
    options = {"syntax": syntax, "tools": data.draw(st.sampled_from([None, declare("f", "get_weather")]))}
    turn = agreed([read(form, **options) for form in forms for read in (iterated, watched)])
    assert bool(turn.messages({call.id: "" for call in turn.calls})) == bool(turn.calls or turn.text.strip())
