"""Random calls, written in every syntax."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamcalls._text.syntaxes import SYNTAXES as TABLE

from .support.reading import agreed, iterated, outcomes, watched
from .support.strategies import awkward, cutters, markers_of, objects
from .support.syntaxes import SYNTAXES, WRITERS, tools_for

every_syntax = pytest.mark.parametrize("syntax", SYNTAXES)


def random_calls(syntax):
    # An unescaped value that holds a closer and then a legal successor cannot be told from the real thing.
    quoted_markers = st.sampled_from(
        [f"x{marker}x" for marker in markers_of(syntax) if syntax != "glm" or marker != "</tool_call>"]
    )
    texts = st.lists(awkward | quoted_markers | st.characters(codec="utf-8"), max_size=6).map("".join)
    arguments = objects(st.sampled_from(["a", "name", "arguments", "_b2", "größe"]), texts)
    names = st.sampled_from(["f", "get_weather", "fs.read-file"])
    return st.dictionaries(names, arguments, min_size=1).map(lambda calls: list(calls.items()))


def test_every_syntax_has_a_writer():
    assert sorted(SYNTAXES) == sorted(TABLE)


@every_syntax
@given(data=st.data(), cut=cutters)
def test_calls_come_back_under_any_cut(syntax, data, cut):
    calls = data.draw(random_calls(syntax))
    text = WRITERS[syntax](calls) + data.draw(st.sampled_from(["", TABLE[syntax].stops[0]]))
    forms = [text], cut(text), list(text)
    turn = agreed([read(form, tools_for(calls), syntax=syntax) for form in forms for read in (iterated, watched)])
    assert repr(outcomes(turn)) == repr(calls)
    assert (turn.text, turn.reasoning, turn.complete) == ("", "", True)


@every_syntax
@given(data=st.data())
def test_no_prefix_yields_a_call_that_the_whole_would_not(syntax, data):
    calls = data.draw(random_calls(syntax))
    text, tools = WRITERS[syntax](calls), tools_for(calls)
    for end in data.draw(st.lists(st.integers(0, len(text)), min_size=10, max_size=10)):
        for call in iterated([text[:end]], tools, syntax=syntax)[0]:
            assert (call.name, call.arguments) == calls[call.index] if call.ok else call.reason == "truncated"


@every_syntax
@given(data=st.data(), cut=cutters)
def test_damaged_markup_reads_the_same_under_any_cut(syntax, data, cut):
    text = WRITERS[syntax](data.draw(random_calls(syntax)))
    for _ in range(3):
        at, lost = data.draw(st.integers(0, len(text))), data.draw(st.integers(0, 12))
        text = text[:at] + data.draw(st.sampled_from(["", *markers_of(syntax)]) | awkward) + text[at + lost :]
    forms = [text], cut(text) or [""], list(text) or [""]
    turn = agreed([read(form, syntax=syntax) for form in forms for read in (iterated, watched)])
    assert bool(turn.messages({call.id: "" for call in turn.calls})) == bool(turn.calls or turn.text.strip())
