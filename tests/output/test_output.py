import asyncio
import os
import pickle
import subprocess
import sys
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Any

import pytest
from pydantic import AfterValidator

from streamcalls import OutputError, StreamError, Toolset, Turn, awrap, parse, wrap

from ..support.events import block_events, message_delta, terminal
from ..support.reading import from_async
from ..support.syntaxes import SYNTAXES, WRITERS, tools_for
from ..support.wires import WIRES, Script, body_of, chunk, cut, dumps, events_of, piece


@dataclass
class Port:
    name: str
    berths: int


@dataclass
class Coast:
    ports: list[Port]


PORTS = [Port("Oban", 3), Port("Uig", 1)]
VALUE = {"ports": [vars(port) for port in PORTS]}
TEXT = dumps(VALUE)


def call(text, name="save", index=0, id=None):
    return [piece("", name, id or f"id{index}", index), *(piece(part, index=index) for part in cut(text))]


def calls(*texts):
    return [*(each for index, text in enumerate(texts) for each in call(text, index=index)), chunk("tool_calls")]


def answer(text, finish="stop"):
    return [*(chunk(content=part) for part in cut(text)), chunk(finish)]


def drained(values):
    got = []
    try:
        got.extend(values)
    except OutputError as error:
        return got, error.reason
    return got, None


@pytest.mark.parametrize("script", [Script([("save", VALUE)]), Script(text=TEXT)], ids=["call", "answer"])
@pytest.mark.parametrize("wire", WIRES)
def test_every_wire(wire, script):
    events = events_of(wire, script)
    assert list(wrap(events).items(Port, "ports")) == PORTS
    assert list(wrap(events).partials())[-1] == VALUE
    assert wrap(events).output(Coast) == Coast(PORTS)


@pytest.mark.parametrize("syntax", SYNTAXES)
def test_every_syntax(syntax):
    both = [("save", VALUE), ("keep", VALUE)]
    pieces, tools = cut(WRITERS[syntax](both)), tools_for(both, is_deep=True)
    assert list(wrap(pieces, tools, syntax=syntax).items(Port, "ports")) == PORTS * 2
    assert drained(wrap(pieces, tools, syntax=syntax).partials())[1] == "ambiguous"


def test_async():
    async def main():
        assert await awrap(from_async(calls(TEXT))).output(Coast) == Coast(PORTS)
        assert [value async for value in awrap(from_async(answer(TEXT))).partials()][-1] == VALUE
        items = awrap(from_async(calls(TEXT[:-5]))).items(Port, "ports")
        assert await anext(items) == PORTS[0]
        with pytest.raises(OutputError, match="cut off"):
            await anext(items)

    asyncio.run(main())


def test_a_later_calls_elements_come_before_its_end():
    source = iter(calls('{"n": [1]}', dumps({"n": list(range(2, 99))})))
    items = wrap(source).items(int, "n")
    assert [next(items), next(items)] == [1, 2]
    assert len(list(source)) > 50


def test_calls_that_a_server_glued_together_stay_in_order():
    chunks = [*call('{"n": [1]}{"n": [2]}'), piece('{"n": [3]}', "save", "id1", 1), chunk("tool_calls")]
    assert drained(wrap(chunks).items(int, "n")) == ([1, 2, 3], None)


def test_a_call_that_is_sent_again_counts_once():
    chunks = [*call(TEXT), *call(TEXT, index=1, id="id0"), chunk("tool_calls")]
    assert drained(wrap(chunks).items(Port, "ports")) == (PORTS, None)


@pytest.mark.parametrize(
    ("chunks", "items", "reason"),
    [
        (answer("[1, 2]", "length"), [1, 2], "truncated"),
        (answer("[1, 2]", "content_filter"), [1, 2], "refused"),
        (answer("[1, 2,]"), [1, 2], "malformed"),
        (answer("[1, 2 3]"), [1, 2], "malformed"),
        (answer("[1, 02, 3]"), [1], "malformed"),
        (answer("[1][2]"), [1], "malformed"),
        (answer('[1, "2", 3]'), [1, 3], "schema"),
        (answer("{}"), [], "schema"),
        (answer("[]"), [], None),
        (answer("One and two."), [], "missing"),
        (answer("```\n[1]\n```"), [1], None),
        (answer("```toml\n[1]\n```"), [], "missing"),
        (answer("```json\n[1]\n[2]\n```"), [1], "malformed"),
        (answer("[Source](a) has:\n```JSON\n[1]\n```"), [1], None),
        (answer("[7] has:\n```json\n[1]\n```"), [7], "withdrawn"),
        (answer('["see\n```json\n[1]\n```'), [], "truncated"),
        (answer("Perhaps:\n```json\n[1]\n```\nNo.</think>[1, 2]"), [1], "ambiguous"),
        (answer("```json\n[1]\n```\nI left `</think>` out."), [1], None),
        (answer('[1, "x"]\nWith no match, it would be:\n```json\n[]\n```'), [1], "malformed"),
    ],
)
def test_answers(chunks, items, reason):
    assert drained(wrap(chunks).items(int)) == (items, reason)


@pytest.mark.parametrize("commentary", ["I will search.", "[]", "My plan:\n```json\n[7]\n```\n"])
def test_commentary_is_no_part_of_the_result(commentary):
    def message(phase, text):
        return {"type": "message", "id": phase, "phase": phase, "content": [{"type": "output_text", "text": text}]}

    events = [terminal(message("commentary", commentary), message("final_answer", "[1, 2]"))]
    assert drained(wrap(events).items(int)) == ([1, 2], None)
    assert wrap(events).output(list[int]) == [1, 2]
    assert wrap([terminal(message("commentary", "[3]"))]).output(list[int]) == [3]


def test_the_result_may_follow_a_tool_that_the_provider_ran():
    def events(before):
        search = {"type": "server_tool_use", "id": "srv", "name": "web_search", "input": {}}
        blocks = [{"type": "text", "text": before}, search, {"type": "text", "text": "[1, 2]"}]
        return [event for at, block in enumerate(blocks) for event in block_events(at, block)]

    assert drained(wrap(events("I will search.")).items(int)) == ([1, 2], "truncated")
    assert wrap([*events("I will search."), message_delta("end_turn")]).output(list[int]) == [1, 2]
    assert drained(wrap([*events("[7]"), message_delta("end_turn")]).items(int)) == ([7], "malformed")


def test_a_body_in_one_piece_does_not_pile_up_partials():
    value = {"text": "word " * 2000}
    partials = list(wrap([b"".join(body_of("openai-chat", calls(dumps(value))))]).partials())
    assert 100 < len(partials) < 300 and partials[-1] == value


def test_a_fault_before_the_list_lets_nothing_through():
    assert drained(wrap(calls('{"a": 1, "a": 2, "n": [1]}')).items(int, "n")) == ([], "malformed")


def test_a_quoted_call_is_never_the_result():
    quoted = 'You could write <tool_call>{"name": "save", "arguments": {"n": [1, 2]}}</tool_call> if you like.'
    real = '\n<tool_call>{"name": "save", "arguments": {"n": [3]}}</tool_call>'
    stream = wrap(cut(quoted + real), syntax="hermes")
    assert drained(stream.items(int, "n")) == ([1, 2], "withdrawn")
    for turn in (stream.turn, Turn.from_json(stream.turn.to_json()), parse(quoted + real, syntax="hermes")):
        assert turn.output(dict) == {"n": [3]}


@pytest.mark.parametrize("read", [lambda stream, kind: list(stream.items(kind)), lambda s, kind: s.output(list[kind])])
def test_numbers_have_the_digits_that_were_written(read):
    assert list(map(str, read(wrap(answer("[1.10, 1.1]")), Decimal))) == ["1.10", "1.1"]
    assert read(wrap(answer("[9007199254740993.0, 1e23]")), int) == [9007199254740993, 10**23]


def test_a_type_need_not_be_hashable():
    assert wrap(answer('["2026-05-01"]')).output(list[Annotated[date, []]]) == [date(2026, 5, 1)]


def test_coerced_elements_wait_for_the_release():
    tools = Toolset(
        [{"name": "save", "parameters": {"properties": {"n": {"items": {"type": "integer"}}}}}], coerce=True
    )
    assert drained(wrap(calls('{"n": [1, "2", 3]}'), tools).items(int, "n")) == ([1, 2, 3], None)


def test_the_error_names_the_place_and_pickles():
    with pytest.raises(OutputError, match=r"at ports\[1\] does not fit its schema: berths") as caught:
        list(wrap(calls(TEXT.replace("1", "[]"))).items(Port, "ports"))
    again = pickle.loads(pickle.dumps(caught.value))
    assert (again.reason, again.message, again.turn) == ("schema", caught.value.message, caught.value.turn)


def test_a_fault_in_the_callers_validator_is_raised_as_it_is():
    items = wrap(answer("[1, 0]")).items(Annotated[int, AfterValidator(lambda number: 1 // number)])
    assert next(items) == 1
    with pytest.raises(ZeroDivisionError):
        next(items)


def test_a_servers_error_passes():
    with pytest.raises(StreamError, match="busy"):
        wrap([*call(TEXT), {"error": {"message": "busy"}}]).output(Coast)


def test_a_stream_that_is_closed_in_the_loop_does_not_look_whole():
    stream = wrap([chunk("stop", content="[1, 2, 3]"), chunk()])
    with pytest.raises(RuntimeError, match="closed before its end"):
        for _ in stream.items(int):
            stream.close()


def test_a_mistake_leaves_the_stream_unread():
    stream = wrap(answer("[1]"))
    for mistake in (lambda: stream.items(Turn), lambda: stream.output(Turn), lambda: stream.items(int, -1)):
        with pytest.raises(TypeError):
            mistake()
    with pytest.raises(RuntimeError, match="still streaming"):
        stream.turn.output(Any)
    assert stream.output(Any) == [1]


@pytest.mark.integration
def test_pyright_infers_the_type(tmp_path):
    """mypy reads the same file in the tests of live events. pyright does not narrow on `ok`, so it gets only a part."""
    root = Path(__file__).parents[2]
    usage = (root / "tests" / "support" / "typed_usage.py").read_text(encoding="utf-8")
    (tmp_path / "usage.py").write_text(usage[: usage.index("def calls")] + usage[usage.index("@dataclass") :], "utf-8")
    settings = {"PYTHONPATH": str(root), "PYRIGHT_PYTHON_IGNORE_WARNINGS": "1"}
    command = [sys.executable, "-m", "pyright", "--pythonpath", sys.executable, "."]
    checked = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=os.environ | settings)
    assert checked.returncode == 0, checked.stdout
