"""A user's own syntax."""

import pickle
import re

import pytest

from streamcalls._text import Syntax
from streamcalls._text.custom import RENAMEABLE

from ..support.reading import outcomes, read_text
from ..support.syntaxes import WRITERS, tools_for

CALLS = [("f", {"a": "x <b> y", "b": [1]}), ("g", {"b": 2})]


def renamed(text, markers):
    return re.sub("|".join(map(re.escape, markers)), lambda found: markers[found[0]], text)


@pytest.mark.parametrize("like", RENAMEABLE)
@pytest.mark.parametrize("spelling", ["<x:{}>", "[{}]", "(*{}+?)", "§{}§"])
def test_it_reads_whole_and_damaged_text_as_its_model_does(like, spelling):
    markers = {marker: spelling.format(marker.strip("<>").upper()) for marker in RENAMEABLE[like][1]}
    syntax, tools = Syntax(like=like, markers=markers, stops=["<END>"]), tools_for(CALLS)
    text = f"<think>{WRITERS[like](CALLS[1:])} No.</think>Hi{WRITERS[like](CALLS)}"
    turn = read_text(renamed(text, markers) + "<END>", syntax, tools)
    assert (outcomes(turn), turn.text, turn.complete) == (CALLS, "Hi", True)
    for lost in markers:
        damaged = WRITERS[like](CALLS).replace(lost, "", 1).replace("<b>", "")
        assert outcomes(read_text(renamed(damaged, markers), syntax, tools)) == outcomes(
            read_text(damaged, like, tools)
        )


def test_the_markers_and_stops_that_it_replaces_are_text():
    syntax = Syntax(
        like="hermes",
        markers={"<tool_call>": "<CALL>", "</tool_call>": "</CALL>", "<think>": "<MUSE>"},
        stops=["<END>"],
    )
    text = f"<think>{WRITERS['hermes'](CALLS)}<|im_end|>"
    assert read_text(text, syntax).text == text
    assert read_text("Hm</think>", syntax, prompt="<MUSE>").reasoning == "Hm"


def test_it_is_a_value():
    one = Syntax(like="glm", markers={"<think>": "<a>", "</think>": "</a>"}, stops=["<END>"])
    same = Syntax("glm", {"</think>": "</a>", "<think>": "<a>"}, ("<END>",))
    assert len({one, same, pickle.loads(pickle.dumps(one)), eval(repr(one))}) == 1 and one != Syntax("glm")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"like": "harmony"}, "one of hermes, qwen3-xml, glm"),
        ({"markers": {"<arg_key>": "<k>"}}, "hermes has no marker '<arg_key>'"),
        ({"markers": {"<tool_call>": ""}}, "1 to 256 characters"),
        ({"markers": {"<tool_call>": "\n<call>"}}, "no blank at its ends"),
        ({"stops": [""]}, "1 to 256 characters"),
        ({"markers": {"<tool_call>": "<c>", "</tool_call>": "<c>"}}, "overlap"),
        ({"markers": {"<tool_call>": "CALL", "</tool_call>": "END_CALL"}}, "overlap"),
        ({"markers": {"<tool_call>": "<think>"}}, "overlap"),
        ({"stops": ["</tool_call>"]}, "overlap"),
        ({"markers": {"</tool_call>": "}}"}}, "punctuation"),
        ({"markers": {"</tool_call>": "{% end %}"}}, "starts as JSON does"),
        ({"like": "qwen3-xml", "markers": {"<tool_call>": '"call"'}}, "starts as JSON does"),
    ],
)
def test_bad_markers_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        Syntax(**{"like": "hermes"} | options)


def test_one_string_is_no_list_of_stops():
    with pytest.raises(TypeError, match=r"as in \['<END>'\]"):
        Syntax(like="hermes", stops="<END>")
