"""Real clients read the relay's output, and end up with exactly the valid calls and the text.

The streams are our own servers', or the cases under the folders in `STREAMCALLS_TEST_STREAMS` (separated as in
`PATH`). A case is a folder with a `body.*`, and a `case.json` that has its `wire`, its `tools` and what is `expected`.
"""

import json
import os
from pathlib import Path

import pytest

from ..support.reading import declare, essence, iterated
from ..support.wires import Script, body_of, cut, events_of, response_of
from .checking import WIRES, brief, due, events_in, read_again, relayed, without_ids
from .clients import SDKS, chat_sdk, langchain, sdk_errors

TOOLS = declare("g", f={"type": "object", "properties": {"a": {"type": "string"}}})
SCRIPTS = {
    "text": Script(text="It is 18 °C 😀.\u2028", reasoning="Hm."),
    "calls": Script([("f", {"a": 'x"}\\é😀'}), ("g", {})], "Let me see.", "Hm."),
    "invalid": Script([("f", {"a": 1}), ("h", {"b": 2}), ("g", {"c": [3]})]),
}


def own_cases():
    for wire in WIRES:
        for name, script in SCRIPTS.items():
            events = events_of(wire, script)
            signatures = ["c2ln+/8A"] if script.reasoning and script.calls and wire != "openai-chat" else []
            case = {"wire": wire, "tools": TOOLS, "expected": {"keep": signatures}}
            forms = {"all": events, "whole": [response_of(wire, script)], "headless": events[1:]}
            for form, sent in forms.items():
                yield pytest.param(case, b"".join(body_of(wire, sent)), id=f"{wire}-{name}-{form}")
            for end in range(1, len(events), 5):
                body = b"".join(body_of(wire, events[:end]))
                yield pytest.param(case | {"expected": {}}, body, id=f"{wire}-{name}-cut-{end}")


def cases_in(folders):
    for path in sorted(path for folder in folders for path in Path(folder).rglob("case.json")):
        case = json.loads(path.read_text(encoding="utf-8"))
        if case["wire"] in WIRES:
            yield pytest.param(case, next(path.parent.glob("body.*")).read_bytes(), id="/".join(path.parts[-4:-1]))


FOLDERS = os.environ.get("STREAMCALLS_TEST_STREAMS")
CASES = list(cases_in(FOLDERS.split(os.pathsep)) if FOLDERS else own_cases())


def as_streamed(body):
    """A case may hold a whole response as its one line. A client that streams would get it as an event."""
    return b"data: " + body if body.startswith(b"{") and len(body.strip().splitlines()) == 1 else body


def has_other_choices(pieces):
    return any(choice["index"] for event in events_in(pieces) for choice in event.get("choices", ()))


def test_there_are_cases_of_every_wire():
    assert {case.values[0]["wire"] for case in CASES} == set(WIRES)


@pytest.mark.integration
@pytest.mark.parametrize(("case", "body"), CASES)
def test_clients_get_exactly_the_valid_calls_and_the_text(case, body):
    wire, expected = case["wire"], case["expected"]
    pieces, turn, error = relayed([as_streamed(body)], case["tools"])
    assert bool(error) == bool(expected.get("error"))
    if error:
        for client in [SDKS[wire], *([langchain] if wire == "openai-chat" else [])]:
            with pytest.raises(sdk_errors()):
                client(pieces)
        return
    if "calls" in expected:
        assert [call.name for call in turn.calls if call.ok] == [call["name"] for call in expected["calls"]]
    kinds = {call.id: call.kind for call in turn.calls if call.ok}
    wanted = [call for call in due(turn) if kinds.get(call[0]) != "builtin"]
    readings = [SDKS[wire](pieces)]
    is_beyond_langchain = "custom" in kinds.values() or b'"transcript"' in body or has_other_choices(pieces)
    if wire == "openai-chat" and not is_beyond_langchain:  # It skips the first two, and runs choices together.
        readings.append(langchain(pieces))
    for calls, text in readings:
        assert without_ids(brief(calls)) == without_ids(wanted)
        assert all(got[0] in (want[0], None) for got, want in zip(calls, wanted, strict=True))
        assert text == expected.get("text", turn.text)
    for choice, others in expected.get("other_choices", {}).items():
        calls, _ = chat_sdk(pieces, int(choice))
        assert without_ids(calls) == [(call["name"], call["arguments"]) for call in others]


@pytest.mark.parametrize(("case", "body"), CASES)
def test_a_second_reading_finds_the_same_and_no_quirk(case, body):
    _, first, first_error = iterated([body], case["tools"])
    for chunks in ([body], cut(body, 61), body.splitlines(keepends=True)):
        pieces, turn, error = relayed(chunks, case["tools"])
        assert (essence(turn), str(error)) == (essence(first), str(first_error))
        again = read_again(pieces, turn, error)
        if not error:
            assert again.usage == turn.usage
            assert sorted(again.provider_calls) == sorted(turn.provider_calls)
            results = {call.id: {"type": "result"} for call in again.calls}
            follow_up = json.dumps(again.messages(results))
            assert [text for text in case["expected"].get("keep", ()) if json.dumps(text)[1:-1] not in follow_up] == []
