"""The further forms in which some models write a call."""

import re

import pytest

from ..support.reading import read_text
from ..support.syntaxes import WRITERS, envelope, tools_for

ARGUMENTS = {"word": " 7 ", "empty": "", "size": 7}
TOOLS = tools_for([("f", ARGUMENTS)])
K3 = WRITERS["kimi-k3"]([("f", ARGUMENTS)])


def padded(text):
    return " ".join(filter(None, re.split(r"(<\|\w+\|>)", text)))


def k2_typed(size_type):
    types = iter(["string", "string", size_type])
    plain = WRITERS["k2-horizon"]([("f", ARGUMENTS)])
    return re.sub(r"(?=<ifm\|arg_value>)", lambda _: f"<ifm|arg_type>{next(types)}</ifm|arg_type>", plain)


VARIANTS = [
    ("kimi-k3", K3),
    ("kimi-k3", padded(K3)),
    ("functools", f"<|tool_call|>[{envelope('f', ARGUMENTS)}]<|/tool_call|>"),
    ("k2-horizon", f"<ifm|tool_calls><ifm|tool_call>{envelope('f', ARGUMENTS)}</ifm|tool_call></ifm|tool_calls>"),
    ("k2-horizon", k2_typed("integer")),
    ("k2-horizon", k2_typed("any")),
    ("solar2", WRITERS["solar2"]([("f", ARGUMENTS)])),
]


def run_in(text, syntax):
    return [call.arguments for call in read_text(text, syntax, TOOLS).calls if call.ok]


@pytest.mark.parametrize(("syntax", "text"), VARIANTS)
def test_a_variant_runs_unless_it_is_cut_or_quoted(syntax, text):
    assert run_in(text, syntax) == [ARGUMENTS]
    assert not any(run_in(text[:size], syntax) for size in range(text.rindex("7") + 1, 0, -7))
    assert not run_in(f"It looks so:\n```\n{text}\n```\nI have not run it.", syntax)


def test_the_type_that_k2_horizon_states_stands():
    assert not run_in(k2_typed("string"), "k2-horizon")


@pytest.mark.parametrize("tag", ["think_fast", "think_faster"])
def test_k2_horizons_shorter_reasoning(tag):
    turn = read_text(f"<ifm|{tag}>Easy.</ifm|{tag}>Yes.", "k2-horizon", TOOLS)
    assert (turn.reasoning, turn.text) == ("Easy.", "Yes.")


@pytest.mark.parametrize("is_in_prompt", [False, True])
def test_kimi_k3s_padded_reasoning_keeps_its_draft(is_in_prompt):
    opener = "<|open|>think<|sep|>"
    rest = f"{K3}No.<|close|>think<|sep|><|open|>response<|sep|>Hi<|close|>response<|sep|><|close|>message<|sep|>"
    prompt, text = (opener, rest) if is_in_prompt else ("", opener + rest)
    turn = read_text(padded(text), "kimi-k3", TOOLS, prompt=prompt)
    assert (list(turn.calls), turn.text.strip(), turn.reasoning.split()[-1]) == ([], "Hi", "No.")
