"""How the command judges calls, and what it says about a turn."""

import json

import pytest

from streamcalls._core.quirks import Quirk

from ..support.wires import Script, body_of, chunk, events_of, piece
from .running import calls_in, command, output_of, pieces_of

SIZE = {"name": "f", "parameters": {"type": "object", "properties": {"size": {"type": "integer"}}}}
ODD = {"name": "odd", "parameters": {"type": "object", "properties": {"a": {"$ref": "#/$defs/missing"}}}}


@pytest.fixture
def judge(tmp_path):
    def judge(saved, calls, *arguments):
        (tmp_path / "tools").write_text(json.dumps(saved))
        status, lines, complaint = command("--tools", tmp_path / "tools", *arguments, input=b"".join(pieces_of(calls)))
        return status, calls_in(lines), complaint

    return judge


@pytest.mark.parametrize("saved", [[SIZE], {"model": "m", "tools": [SIZE]}])
def test_arguments_are_retyped_only_with_coerce(judge, saved):
    calls = [("f", {"size": "3"})]
    assert judge(saved, calls) == (1, [("f", "schema")], "")
    notice = f"streamcalls: quirk arguments_coerced: {Quirk.ARGUMENTS_COERCED.value}\n"
    assert judge(saved, calls, "--coerce") == (0, [("f", {"size": 3})], notice)


def test_coerce_does_not_guess(judge):
    assert judge([SIZE], [("f", {"size": "3.5"})], "--coerce") == (1, [("f", "schema")], "")


def test_coerce_needs_tools():
    status, lines, complaint = command("--coerce", input=b"".join(pieces_of([("f", {})])))
    assert (status, lines) == (2, []) and "--coerce needs --tools" in complaint


def test_an_odd_tool_in_a_saved_request_fails_only_its_own_calls(judge):
    request = {"model": "m", "messages": [], "tools": [ODD, SIZE]}
    assert judge(request, [("f", {"size": 3})]) == (0, [("f", {"size": 3})], "")
    assert judge(request, [("odd", {"a": 1}), ("f", {"size": 3})])[:2] == (1, [("odd", "schema"), ("f", {"size": 3})])


def test_an_odd_tool_in_a_list_is_bad_usage(judge):
    status, calls, complaint = judge([ODD, SIZE], [("f", {"size": 3})])
    assert (status, calls) == (2, []) and "odd" in complaint.rpartition("tools: ")[2]


@pytest.mark.parametrize(("ending", "status"), [(chunk("tool_calls"), 0), ({"error": {"message": "Busy"}}, 1)])
def test_each_quirk_is_listed_once_with_its_sentence(ending, status):
    events = [piece({"a": 1}, "f"), piece({"a": 2}, "f", index=1), ending]
    done, _, complaint = command(input=b"".join(body_of("openai-chat", events)))
    assert done == status
    assert sorted(line for line in complaint.splitlines() if "Busy" not in line) == [
        "streamcalls: quirk arguments_as_object: Arguments came as an object where the protocol has text.",
        "streamcalls: quirk id_missing: A call began with no id.",
    ]


@pytest.mark.parametrize(
    ("stop_reason", "notice"),
    [
        ("end_turn", None),
        ("max_tokens", "the stream was cut off, so calls may be missing"),
        ("pause_turn", "the turn was paused, and goes on when its messages are sent back"),
        ("refusal", "the request was refused"),
    ],
)
def test_a_turn_that_is_no_answer_gets_a_notice(stop_reason, notice):
    body = b"".join(body_of("anthropic", events_of("anthropic", Script(text="Hi"))))
    complaint = f"streamcalls: {notice} ({stop_reason})\n" if notice else ""
    assert command(input=body.replace(b"end_turn", stop_reason.encode())) == (0, [], complaint)


def test_the_help_tells_of_serve():
    assert "streamcalls serve UPSTREAM" in output_of("--help")
    assert "--approve MODULE:FUNCTION" in output_of("serve", "--help")
