"""The one rule that tells a call that is meant from a quotation or a draft, in every syntax."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import streamcalls
from streamcalls._text import SYNTAXES as TABLE

from ..support.reading import agreed, iterated, outcomes, read, read_text, release_points, watched
from ..support.strategies import cutters
from ..support.syntaxes import SYNTAXES, WHOLE_ANSWERS, WRITERS, tools_for
from ..support.wires import chunk, cut

TOOLS = streamcalls.Toolset(tools_for([("f", {"n": 0, "s": ""})]))
# The writers of these give a form with no opener, or a message's header, which cannot stand among prose.
OPENERS = {"llama3-json": "<|python_tag|>", "llama4-pythonic": "<|python_start|>"}
IN_PROSE = [syntax for syntax in SYNTAXES if syntax not in (*WHOLE_ANSWERS, "harmony")]
WITH_CLOSER = [syntax for syntax in IN_PROSE if TABLE[syntax].reasoning_closers]


def call(n):
    return "f", {"n": n, "s": "a `b` c"}


def written(syntax, *numbers):
    text = WRITERS[syntax]([call(n) for n in numbers])
    if syntax in ("muse", "inkling"):
        opener = TABLE[syntax].forms[0].opener
        return "".join(opener + WRITERS[syntax]([call(n)]).partition(opener)[2] for n in numbers)
    return OPENERS.get(syntax, "") + text


def valid(turn):
    return [(one.name, one.arguments) for one in turn.calls if one.ok and one.id not in turn.retracted]


def squeezed(text):
    return "".join(text.split())


def provided(text, finish="stop"):
    return [*(chunk(content=part) for part in cut(text, 6)), chunk(finish)]


def hermes(frame):
    return frame.replace("CALL", written("hermes", 1))


MEANT = ["{}", "One moment.{}", "Here goes {}", "{}Sent.", "Момент! {} Готово.", "稍等。{}", "- Next:\n{}"]
QUOTED = [
    "```\n{}\n```",
    "~~~~json\n{}\n~~~~",
    "Try `{}`.",
    "``{}`` There.",
    "One might write {} here, too.",
    "{}, say.",
    "Пишем {}!",
    "比如{}这样",
]
FILLERS = ["It`s late.", "Use `ls`.", "```sh\nls\n```", "a < b [c] {d}", "~5 km", "Plain words"]
lines = st.lists(st.tuples(st.sampled_from([*MEANT, *QUOTED, *FILLERS]), st.integers(1, 2)), min_size=1, max_size=5)


@pytest.mark.parametrize("syntax", IN_PROSE)
@settings(max_examples=settings().max_examples // 5)
@given(lines, cutters)
def test_in_generated_prose_just_the_meant_calls_run_and_the_rest_is_text(syntax, lines, cut):
    text, prose, meant = "Well.", "Well.", []
    for at, (frame, count) in enumerate(lines):
        numbers = range(at * 2, at * 2 + count)
        line = frame.replace("{}", written(syntax, *numbers))
        text += f"\n{line}\nAnd so on."
        prose += f"\n{frame.format('') if frame in MEANT else line}\nAnd so on."
        meant += [call(n) for n in numbers if frame in MEANT]
    turn = agreed([way(form, TOOLS, syntax=syntax) for form in ([text], cut(text)) for way in (iterated, watched)])
    assert (valid(turn), squeezed(turn.text)) == (meant, squeezed(prose))
    assert {one.reason for one in turn.calls if not one.ok} <= {"withdrawn"}
    assert (turn.complete, turn.continues) == (True, bool(meant))


@pytest.mark.parametrize("syntax", WITH_CLOSER)
def test_a_closer_that_nothing_opened_makes_drafts_if_more_follows(syntax):
    closer, draft = TABLE[syntax].reasoning_closers[0], f"Shall I?\n{written(syntax, 1)}\n"
    assert valid(read_text(f"{draft}{closer}\nNo.", syntax, TOOLS)) == []
    assert valid(read_text(f"{draft}Not that{closer}{written(syntax, 2)}", syntax, TOOLS)) == [call(2)]
    for rest in (closer, f"It ends in `{closer}`.", f"It ends in {closer} as a rule."):
        assert valid(read_text(draft + rest, syntax, TOOLS)) == [call(1)]
    assert outcomes(read(provided(draft + closer, "length"), TOOLS, syntax=syntax)) == [("f", "truncated")]


@pytest.mark.parametrize(
    ("frame", "expected"),
    [
        ("```\nCALL", "truncated"),
        ("Try `CALL", "truncated"),
        ("I might send CALL ", "truncated"),
        ("Done.\nCALL would", "truncated"),
        ("I will send CALL\n", call(1)[1]),
        ("A stray ` CALL\n", call(1)[1]),
        ("Sending. CALL", call(1)[1]),
    ],
)
def test_a_cut_turn_runs_no_call_that_could_have_become_a_quotation(frame, expected):
    assert outcomes(read(provided(hermes(frame), "length"), TOOLS, syntax="hermes")) == [("f", expected)]


def test_a_quotation_in_code_is_never_shown_and_its_text_goes_on_when_the_code_closes():
    text, parser = hermes("Like so:\n```\nCALL\n```\nThat is all"), streamcalls.LiveParser(TOOLS, syntax="hermes")
    events = [event for part in cut(text) for event in parser.feed(part)]
    assert {type(event) for event in events} == {streamcalls.Text} and "".join(e.text for e in events) == text
    assert (parser.close(), parser.turn.calls) == ((), ())


def test_a_quotation_that_was_shown_ends_as_withdrawn_and_is_no_part_of_the_reply():
    text = hermes("I might send CALL if asked.")
    turn = read(provided(text), TOOLS, syntax="hermes")
    assert (outcomes(turn), turn.ending, turn.quirks) == ([("f", "withdrawn")], "answer", ())
    assert turn.messages({}) == [{"role": "assistant", "content": text}]


def test_a_call_leaves_when_the_next_begins_only_while_the_answer_has_no_text():
    first, second = written("hermes", 1), written("hermes", 2)
    assert release_points([first, "<tool_call>", second[11:]], TOOLS, syntax="hermes") == [1, "close"]
    assert release_points(["So.", first, second], TOOLS, syntax="hermes") == ["close", "close"]


def test_a_call_that_has_left_is_retracted_if_it_proves_to_be_a_draft():
    turn = read_text(f"{written('hermes', 1, 2)}</think>No.", "hermes", TOOLS)
    assert (valid(turn), turn.retracted, turn.continues) == ([], {turn.calls[0].id}, False)


@pytest.mark.parametrize(
    "frame",
    [
        "```xml\nCALL\n```",
        "A stray ` CALL",
        "```\nnever closed\nCALL",
        'It starts `<tool_call>{"name": "` as here.\nCALL',
        'It is\n```\n<tool_call>{"name": ...}\n```\nCALL',
        "<think>It`s hard.</think>Use `ls`.\nCALL",
        "<think>I end in `</think>`, or\n```\n</think>\n```\nso.</think>CALL",
        "Both <tool_call></tool_call> and <think> are tags.\nCALL",
    ],
)
def test_code_and_named_markers_hide_no_call(frame):
    turn = read_text(hermes(frame), "hermes", TOOLS)
    assert (outcomes(turn), turn.complete) == ([call(1)], True)


def test_calls_keep_their_order_when_the_first_stands_after_a_stray_backtick():
    text = f"A ` {written('hermes', 1)}\nThen:\n{written('hermes', 2)}, {written('hermes', 3)}"
    assert outcomes(read_text(text, "hermes", TOOLS)) == [call(1), call(2), call(3)]


@pytest.mark.parametrize("frame", ["So:\n```\nCALL\n```", "`CALL`", "I might send CALL if asked.", "CALL, say."])
@pytest.mark.parametrize("ending", ["", "<|im_end|>"])
def test_an_example_with_no_closer_is_a_quotation_too(frame, ending):
    text = hermes(frame).replace("\n</tool_call>", "")
    for turn in (read_text(text + ending, "hermes", TOOLS), read(provided(text), TOOLS, syntax="hermes")):
        assert (valid(turn), turn.text, turn.ending) == ([], text, "answer")


def test_only_a_models_own_tag_counts_in_a_fence_that_is_the_whole_answer():
    assert valid(read_text(f"```\n{written('minimax-m2', 1)}\n```", "minimax-m2", TOOLS)) == []
    assert valid(read_text(hermes("```\nCALL\n```\nLike that."), "hermes", TOOLS)) == []


@pytest.mark.parametrize("syntax", ["solar", "minimax-m2"])
def test_a_section_with_no_closer_ends_at_the_first_prose_after_a_call(syntax):
    text = written(syntax, 1).removesuffix("</minimax:tool_call>")
    turn = read_text(f"{text}\nThat will {{soon}} be done.", syntax, TOOLS)
    assert (outcomes(turn), turn.text.strip()) == ([call(1)], "That will {soon} be done.")


def test_a_muse_message_to_the_user_holds_no_call_and_the_next_message_may():
    quoted = f" to=user<|message|>So:\n{written('muse', 1)}<|eom|><|start|>assistant"
    assert outcomes(read_text(quoted + WRITERS["muse"]([call(2)]), "muse", TOOLS)) == [call(2)]


def test_a_reasoning_opener_after_a_reasoning_field_is_text_once_the_answer_has_begun():
    turn = read([chunk(reasoning_content="Hm"), *provided("It writes:\n<think>\nfirst.")], TOOLS, syntax="hermes")
    assert (turn.text, turn.reasoning, turn.complete) == ("It writes:\n<think>\nfirst.", "Hm", True)


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_a_providers_normal_stop_does_what_a_stop_token_does(syntax):
    text, row = WRITERS[syntax]([call(1)]), TABLE[syntax]
    closers = [form.closer for form in row.forms if form.closer]
    while row.stops and (closer := next((one for one in closers if text.rstrip().endswith(one)), "")):
        text = text.rstrip().removesuffix(closer)
        by_token = valid(read_text(text + row.stops[0], syntax, TOOLS))
        assert by_token in ([], valid(read(provided(text), TOOLS, syntax=syntax)))
    assert valid(read(provided(text.rstrip()[:-12], "stop"), TOOLS, syntax=syntax)) in ([], [call(1)])


def test_a_response_that_comes_twice_runs_its_call_once_but_a_model_may_repeat_itself():
    text = written("hermes", 1)
    assert outcomes(read(provided(text) * 2, TOOLS, syntax="hermes")) == [call(1), ("f", "malformed")]
    anew = [part | {"id": "another"} for part in provided(text)]
    assert outcomes(read([*provided(text)[:-1], *anew], TOOLS, syntax="hermes")) == [call(1), ("f", "malformed")]
    assert outcomes(read(provided(text * 2), TOOLS, syntax="hermes")) == [call(1), call(1)]


@pytest.mark.parametrize("syntax", ["hermes", "glm", "internlm"])
def test_a_call_with_only_its_closer_is_reported_unless_it_is_quoted(syntax):
    text = written(syntax, 1).replace(TABLE[syntax].forms[0].opener, "oops ")
    assert outcomes(read_text(text, syntax, TOOLS)) == [("", "malformed")]
    for prose in (f"```\n{text}\n```", f"{text} is wrong.", f"End with {TABLE[syntax].forms[0].closer}"):
        turn = read_text(prose, syntax, TOOLS)
        assert (turn.text, turn.continues) == (prose, False)


@pytest.mark.parametrize(
    "frame",
    [
        "Try ```ls```. It looks so:\n```xml\nCALL\n```\nWell?",
        "So:\n```md\nUse:\n```xml\nCALL\n```\n```\nThere.",
        "So:\n```\n# It starts with ```\nCALL\n```",
        "So: ```xml\nCALL```. There.",
        "Shall I run this: CALL?",
        "There is this: CALL \u2014 but no.",
        "(e.g. CALL) is risky.",
        "I might send CALL or CALL",
        "Maybe:\nCALL\nNo (risky)</think>**No.**",
        "Maybe:\nCALL\n不对</think>你好。",
        "Maybe:\nCALL\nno</think> i will not.",
    ],
)
def test_untidy_quotations_and_drafts(frame):
    turn = read_text(hermes(frame), "hermes", TOOLS)
    assert (valid(turn), turn.text) == ([], hermes(frame))


@pytest.mark.parametrize("frame", ["Ran ```ls```, so:\nCALL\nSee:\n```\nok\n```", "CALL\nIt ends in **</think>**."])
def test_their_look_alikes_run(frame):
    assert valid(read_text(hermes(frame), "hermes", TOOLS)) == [call(1)]


def test_a_call_amid_prose_may_be_a_draft_if_the_tokens_ran_out_before_any_closer():
    text = hermes("I might:\nCALL\nBut that is ris")
    assert outcomes(read(provided(text, "length"), TOOLS, syntax="hermes")) == [("f", "truncated")]
    assert outcomes(read(provided(f"Hm.</think>{text}", "length"), TOOLS, syntax="hermes")) == [call(1)]
    assert outcomes(read(provided(text, "length"), TOOLS, syntax="hermes", prompt="assistant\n")) == [call(1)]
