"""What the proxy makes of the stand-ins in a history. `guard` shares this code, so most tests need no server."""

import importlib
import json
import sys

import pytest

import streamcalls
from streamcalls._proxying.question import read_question
from streamcalls._proxying.settings import Settings

from ..support.wires import Script, chunk, piece
from .servers import PATHS, TOOLS, Upstream, answer, question, running

STAND_IN, WHY = "invalid_tool_call", "It was cut."
CARRIED, USER = {"tool": "write", "error": WHY}, {"role": "user", "content": "Go"}
every_wire = pytest.mark.parametrize("wire", PATHS)


def turn(wire, *calls, said="Unknown tool"):
    """One turn of a history. Each call is a name and its arguments, and its place is its id."""
    numbered = [(f"c{at}", name, arguments) for at, (name, arguments) in enumerate(calls)]
    if wire == "anthropic":
        uses = [{"type": "tool_use", "id": id, "name": name, "input": given} for id, name, given in numbered]
        results = [{"type": "tool_result", "tool_use_id": id, "content": said} for id, _, _ in numbered]
        reminder = {"type": "text", "text": "A reminder."}
        return [{"role": "assistant", "content": uses}, {"role": "user", "content": [*results, reminder]}]
    bodies = {id: {"name": name, "arguments": json.dumps(given)} for id, name, given in numbered}
    if wire == "openai-chat":
        made = {"role": "assistant", "tool_calls": [{"id": id, "function": body} for id, body in bodies.items()]}
        return [made, *({"role": "tool", "tool_call_id": id, "content": said} for id in bodies)]
    made = [{"type": "function_call", "call_id": id, **body} for id, body in bodies.items()]
    return [*made, *({"type": "function_call_output", "call_id": id, "output": said} for id in bodies)]


def request(wire, history, **more):
    return question(wire, **{"input" if wire == "openai-responses" else "messages": history}, **more)


def read(wire, history, **more):
    body = json.dumps(request(wire, history, **more)).encode()
    asked, sent = read_question(wire, body, Settings(print))
    return asked, None if sent is body else json.loads(sent)


@every_wire
def test_a_stand_in_becomes_its_call_and_its_answer_the_reason(wire):
    later = turn(wire, ("write", {"path": "a"}), said="Written")
    expected = [USER, *turn(wire, ("write", {}), said=WHY), *later]
    if wire == "anthropic":
        expected[2]["content"][0]["is_error"] = True
    assert read(wire, [USER, *turn(wire, (STAND_IN, CARRIED)), *later])[1] == request(wire, expected)


@every_wire
def test_an_undeclared_name_stays_a_stand_in_and_still_gets_its_reason(wire):
    sent = json.dumps(read(wire, turn(wire, (STAND_IN, CARRIED | {"tool": "no such!"})))[1])
    assert f'"name": "{STAND_IN}"' in sent and "Unknown tool" not in sent


def test_a_namespace_comes_back():
    wire, tools = "openai-responses", [{"type": "namespace", "name": "fs", "tools": TOOLS["openai-responses"]}]
    call = read(wire, turn(wire, (STAND_IN, CARRIED | {"namespace": "fs"})), tools=tools)[1]["input"][0]
    assert (call["namespace"], call["name"]) == ("fs", "write")


@every_wire
@pytest.mark.parametrize("arguments", [{}, {"tool": 1, "error": WHY}, [], "text"])
def test_a_call_that_only_has_the_stand_ins_name_changes_nothing(wire, arguments):
    assert read(wire, [USER, *turn(wire, (STAND_IN, arguments)), 5, None])[1] is None


@every_wire
def test_only_three_failed_turns_in_a_row_make_the_last_try(wire):
    failed = turn(wire, (STAND_IN, CARRIED), (STAND_IN, CARRIED))
    mixed = turn(wire, (STAND_IN, CARRIED), ("write", {"path": "a"}))
    histories = [failed * 3, failed * 2, failed * 2 + mixed + failed, [*failed, USER, *failed * 2], mixed + failed * 3]
    assert [read(wire, history)[0].is_last_try for history in histories] == [True, False, False, False, True]


@pytest.mark.parametrize(
    ("wire", "kept"),
    [("openai-responses", {"conversation": "c"}), ("anthropic", {"thread": {"type": "continue"}})],
)
def test_where_the_server_keeps_the_history_one_answer_to_a_stand_in_is_enough(wire, kept):
    for said, expected in [(f"No {STAND_IN} here", True), ("Written", False)]:
        only_answer = turn(wire, (STAND_IN, CARRIED), said=said)[1:]
        assert (read(wire, only_answer, **kept)[0].is_last_try, read(wire, only_answer)[0].is_last_try) == (
            expected,
            False,
        )


@every_wire
def test_the_last_try_ends_in_the_length_limit_or_an_error(upstream, proxy, wire):
    asked = request(wire, turn(wire, (STAND_IN, CARRIED)) * 3)
    upstream.reply = answer(wire, Script([("write", {"size": 1})]))
    with pytest.raises(streamcalls.StreamError, match="keeps making calls.*path"):
        streamcalls.parse(proxy.ask(PATHS[wire], asked).body)
    upstream.reply = [*upstream.reply[:5], upstream.reply[-1]]
    ended = streamcalls.parse(proxy.ask(PATHS[wire], asked).body)
    assert (ended.calls, ended.ending) == ((), "cut")


def names_sent(chunks, **options):
    pieces = streamcalls.relay(chunks, TOOLS["openai-chat"], validate=False, **options)
    return [call.name for call in streamcalls.parse(b"".join(pieces)).calls]


def test_without_validation_only_a_call_that_the_client_would_have_seen_passes_unfit():
    end, leaked = chunk("stop"), '<tool_call>{"name": "write", "arguments": {}}</tool_call>'
    assert names_sent([piece('{"x": 1}', "Write", "1"), end]) == ["Write"]
    assert names_sent([piece('{"x": 1}', "write"), piece('{"path": "a"}', "write"), end]) == [STAND_IN, "write"]
    assert names_sent([piece('{"x": 1', "write", "1"), end]) == [STAND_IN]
    assert names_sent([chunk(content=leaked), end], syntax="hermes") == [STAND_IN]


def test_the_proxy_says_at_the_start_that_the_upstream_is_down_and_goes_on():
    with Upstream() as closed:
        address = closed.url
    with running(address) as proxy:
        assert proxy.ask(PATHS["openai-chat"], question()).status == 502
        assert "does not answer yet" in proxy.log


def test_an_unknown_model_is_noted_once():
    lines = []
    settings = Settings(lambda *line: lines.append(line), syntax="auto")
    assert [settings.syntax_of(model) for model in ("mine", "qwen3", "mine")] == [None, "hermes", None]
    assert len(lines) == 1 and "mine" in lines[0][0]


def test_a_zstandard_request_is_read(upstream, proxy):
    zstd = importlib.import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    upstream.reply = answer("anthropic", Script(text="Hi"))
    body = json.dumps(question("anthropic")).encode()
    packed = zstd.compress(body)
    response = proxy.ask(PATHS["anthropic"], packed, headers={"Content-Encoding": "zstd"})
    assert (streamcalls.parse(response.body).text, upstream.seen[0].body) == ("Hi", body)


def test_a_tool_that_only_the_server_knows_passes_unless_there_is_a_policy(upstream, proxy, guard):
    wire = "openai-responses"
    upstream.reply = answer(wire, Script([("stored", {"a": 1}), ("write", {"size": 1})]))

    def names(server, **more):
        return [call.name for call in streamcalls.parse(server.ask(PATHS[wire], question(wire, **more)).body).calls]

    assert names(proxy, prompt={"id": "p"}) == ["stored", STAND_IN]
    assert names(proxy) == names(guard, prompt={"id": "p"}) == [STAND_IN, STAND_IN]


def test_escaping_a_raw_line_end_keeps_the_digits_of_a_number():
    pieces = streamcalls.relay([piece('{"a": "x\ny", "b": 0.100000000000000000010}', "f", "1"), chunk("stop")])
    assert streamcalls.parse(b"".join(pieces)).calls[0].raw == '{"a": "x\\ny", "b": 0.100000000000000000010}'
