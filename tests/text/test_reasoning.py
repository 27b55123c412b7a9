"""Calls in reasoning: which are drafts, and which are meant."""

import pytest

from streamcalls import CallStarted, Limits, LiveParser
from streamcalls._core.builder import Builder
from streamcalls._text import SYNTAXES as TABLE
from streamcalls._text import TextReader
from streamcalls._tools.toolset import catalog_of

from ..support.reading import declare, iterated, outcomes, pushed, read, read_text
from ..support.syntaxes import WRITERS
from ..support.wires import chunk, cut, piece

F_A, G_B = ("f", {"a": 1}), ("g", {"b": 2})
TOOLS = declare("f", "g")
HERMES_F, HERMES_G = WRITERS["hermes"]([F_A]), WRITERS["hermes"]([G_B])
# Left out are those whose calls are messages of their own, or have no opener to be found by.
THINKERS = [name for name, row in TABLE.items() if row.thinking and name not in ("harmony", "muse", "inkling", "xlam")]
every_thinker = pytest.mark.parametrize("syntax", THINKERS)


def tags_of(syntax):
    return *TABLE[syntax].thinking[0], "".join(TABLE[syntax].stops[:1])


@pytest.mark.parametrize("syntax", [name for name in THINKERS if TABLE[name].stops])
@pytest.mark.parametrize("is_closed", [False, True])
def test_the_last_run_counts_if_the_turn_ends_with_it(syntax, is_closed):
    (opener, closer, stop), write = tags_of(syntax), WRITERS[syntax]
    thought = f"Maybe {write([G_B])}\nNo."
    turn = read_text(opener + thought + write([F_A, G_B]) + closer * is_closed + stop, syntax, TOOLS)
    assert (outcomes(turn), turn.reasoning, turn.text, turn.complete) == ([F_A, G_B], thought, "", True)
    assert "call_in_reasoning" in turn.quirks


@every_thinker
def test_without_a_stop_token_bare_text_may_have_been_cut(syntax):
    turn = read_text(tags_of(syntax)[0] + WRITERS[syntax]([F_A]), syntax, TOOLS)
    assert outcomes(turn) == [F_A if syntax == "qwen3-xml" else ("f", "truncated")]


@every_thinker
def test_a_call_with_anything_after_it_is_a_draft(syntax):
    (opener, closer, stop), write = tags_of(syntax), WRITERS[syntax]
    draft = write([F_A])
    for thought, rest, text, calls in [
        (draft, "Hi", "Hi", []),
        (draft, write([G_B]), "", [G_B]),
        (f"{draft} Or not.", "", "", []),
        (f"```\n{draft}\n```", "", "", []),
    ]:
        turn = read_text(opener + thought + closer + rest + stop, syntax, TOOLS)
        assert (outcomes(turn), turn.reasoning, turn.text, turn.complete) == (calls, thought, text, True)


@every_thinker
def test_no_prefix_of_a_draft_runs_or_hides_the_real_call(syntax):
    (opener, closer, stop), write = tags_of(syntax), WRITERS[syntax]
    draft = write([("f", {"a": "x", "b": 1})])
    for end in range(len(draft)):
        text = f"{opener}{draft[:end]} hmm, no.{closer}{write([G_B])}{stop}"
        turn = iterated([text], TOOLS, syntax=syntax)[1]
        calls = [(call.name, call.arguments) for call in turn.calls if call.ok]
        assert calls == [G_B] or (turn.calls and not calls and not stop), text


@pytest.mark.parametrize("syntax", ["hermes", "qwen3-xml", "glm", "gemma4", "lfm2", "deepseek-v4"])
def test_a_closer_inside_a_value_is_part_of_it(syntax):
    opener, closer, stop = tags_of(syntax)
    calls = [("f", {"a": f"x{closer}y"})]
    turn = read_text(opener + WRITERS[syntax](calls) + stop, syntax, TOOLS)
    assert (outcomes(turn), turn.text) == (calls, "")


def test_a_draft_that_is_broken_off_in_a_string_does_not_take_the_answer():
    draft = '<tool_call>{"name": "f", "arguments": {"a": "no, wait'
    turn = read_text(f"<think>{draft}</think>Hi<|im_end|>", "hermes", TOOLS)
    assert (turn.calls, turn.reasoning, turn.text, turn.complete) == ((), draft, "Hi", True)
    assert outcomes(read_text(f"<think>{draft}</think>Hi", "hermes", TOOLS)) == [("f", "truncated")]


def test_a_broken_call_at_the_end_is_reported_and_a_mention_is_not():
    broken = HERMES_F.replace("}}", "}")
    assert outcomes(read_text(f"<think>{broken}<|im_end|>", "hermes", TOOLS)) == [("f", "malformed")]
    assert read_text("<think>No need for <tool_call>\n</think><|im_end|>", "hermes", TOOLS).calls == ()


def test_a_draft_is_never_shown_as_a_call():
    events, _, _ = pushed(list(f"<think>{HERMES_F} No.</think>{HERMES_G}"), TOOLS, LiveParser, syntax="hermes")
    assert [event.name for event in events if isinstance(event, CallStarted)] == ["g"]


@pytest.mark.parametrize(("is_whole", "expected"), [(True, F_A), (False, ("f", "truncated"))])
def test_through_a_wire_its_stop_reason_stands_for_the_stop_token(is_whole, expected):
    builder = Builder(catalog_of(TOOLS), Limits())
    reader = TextReader(builder, "hermes", "<think>")
    reader.say(f"Hm{HERMES_F}")
    assert not builder.queue.released
    reader.close(is_whole)
    builder.close(has_failed=False)
    assert outcomes(builder.record(None)) == [expected]


def test_a_proper_call_makes_a_draft_of_one_in_tagged_reasoning():
    events = [chunk(content=f"<think>{HERMES_F}</think>"), piece('{"b": 2}', "g", "1"), chunk("tool_calls")]
    turn = read(events, syntax="hermes")
    assert (outcomes(turn), turn.reasoning) == ([G_B], HERMES_F)


@pytest.mark.parametrize(
    ("thought", "rest", "calls"),
    [
        (f"{HERMES_G} No. {HERMES_F}\n", [chunk("stop")], [F_A]),
        (f"{HERMES_F}</think>", [chunk(content="\n"), chunk("stop")], [F_A]),
        (f"{HERMES_F} No.", [chunk("stop")], []),
        (f"{HERMES_F}</think>No.", [chunk("stop")], []),
        (HERMES_F, [chunk("length")], []),
        (HERMES_F, [], []),
        (HERMES_F, [chunk(content="Hi"), chunk("stop")], []),
        (HERMES_F, [chunk(content=HERMES_G), chunk("stop")], [G_B]),
        (HERMES_F, [piece('{"b": 2}', "g", "1"), chunk("tool_calls")], [G_B]),
    ],
)
def test_a_call_at_the_end_of_a_reasoning_field(thought, rest, calls):
    turn = read([*(chunk(reasoning_content=text) for text in cut(thought, 30)), *rest], TOOLS, syntax="hermes")
    assert (outcomes(turn), turn.reasoning) == (calls, thought)
    assert ("call_in_reasoning" in turn.quirks) == (calls == [F_A])


def test_tagged_reasoning_beside_a_field_is_a_copy():
    turn = read([chunk(reasoning_content="Hm"), chunk(content="<think>Hm</think>Hi"), chunk("stop")], syntax="hermes")
    assert (turn.reasoning, turn.text, turn.quirks) == ("Hm", "Hi", ("reasoning_twice",))
