"""A newcomer's slips get an error that says what to write."""

import re

import pytest

from streamcalls import LiveParser, Parser, Toolset, parse, relay, wrap


@pytest.mark.parametrize("start", [wrap, parse, relay, Parser, LiveParser])
@pytest.mark.parametrize(
    ("option", "advice"),
    [
        ("coerce", "Toolset(tools, coerce=True)"),
        ("tolerent", "Toolset(tools, tolerant=True)"),
        ("timeout", "run(timeout=...)"),
        ("keepopen", "did you mean 'keep_open'?"),
        ("tool", "did you mean 'tools'?"),
        ("xyz", "the options are choice, "),
    ],
)
def test_a_wrong_option_is_pointed_to_the_right_one(start, option, advice):
    source = [] if start in (Parser, LiveParser) else [b"{}" if start is parse else [b"{}"]]
    with pytest.raises(TypeError, match=f"no option '{option}'.*{re.escape(advice)}"):
        start(*source, **{option: True})


def tides():
    return "06:12"


@pytest.mark.parametrize(
    ("functions", "advice"),
    [(tides, "run([tides])"), (Toolset([tides]), "wrap(response, toolset)"), ("tides", "a list of callables")],
)
def test_functions_in_the_wrong_form_are_shown_the_right_one(functions, advice):
    with pytest.raises(TypeError, match=re.escape(advice)):
        wrap([], Toolset([tides])).run(functions)
