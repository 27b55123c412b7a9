"""The relay's rules, on every wire that it writes."""

import json

import pytest

import streamcalls
from streamcalls import StreamError

from ..support.reading import declare, outcomes
from ..support.sdks import Mock
from ..support.syntaxes import SYNTAXES, WRITERS
from ..support.wires import SIGNATURE, Script, body_of, compact, cut, events_of, response_of
from .checking import STAND_IN, WIRES, events_in, read_again, relayed, steps
from .clients import QUESTION, SDKS, sdk_errors

TOOLS = declare("wipe", save={"type": "object", "properties": {"n": {"type": "integer"}}})
SCRIPT = Script([("save", {"n": 1}), ("wipe", {"path": "SECRET"})], "Let me see.", "Hm.")
every_wire = pytest.mark.parametrize("wire", WIRES)


def body(wire, script=SCRIPT):
    return body_of(wire, events_of(wire, script))


def stop_reason(pieces):
    return streamcalls.parse(b"".join(pieces)).finish


@pytest.mark.integration
@every_wire
def test_prose_goes_in_its_own_step_and_nothing_of_a_call_before_the_end(wire):
    pieces = body(wire)
    sent, last = steps(pieces, TOOLS)
    reference, parser = streamcalls.Parser(), streamcalls.Parser()
    for piece, output in zip(pieces[:-1], sent, strict=False):
        reference.feed(piece)
        parser.feed(output)
        assert (parser.turn.text, parser.turn.reasoning) == (reference.turn.text, reference.turn.reasoning)
    assert not any(word in b"".join(sent) for word in (b"save", b"wipe", b"call_0", b"SECRET"))
    assert SDKS[wire]([*sent, last])[0] == [("call_0", "save", {"n": 1}), ("call_1", "wipe", {"path": "SECRET"})]


@pytest.mark.integration
@every_wire
@pytest.mark.parametrize(
    ("verdict", "told"),
    [
        ("Not today.", "Not today."),
        *((no, "The call was not approved, so it was not run.") for no in (False, None, 1, " ")),
    ],
)
def test_a_refused_call_goes_as_a_stand_in(wire, verdict, told):
    pieces, turn, _ = relayed(body(wire), TOOLS, approve=lambda call: call.name == "save" or verdict)
    assert SDKS[wire](pieces)[0] == [
        ("call_0", "save", {"n": 1}),
        ("call_1", STAND_IN, {"tool": "wipe", "error": told}),
    ]
    assert b"SECRET" not in b"".join(pieces)
    assert outcomes(turn) == SCRIPT.calls


@pytest.mark.integration
@every_wire
def test_an_invalid_call_goes_as_a_stand_in_and_is_not_asked_about(wire):
    asked = []
    pieces, turn, _ = relayed(body(wire, Script([("save", {"n": "x"})])), TOOLS, approve=asked.append)
    assert SDKS[wire](pieces)[0] == [("call_0", STAND_IN, {"tool": "save", "error": turn.calls[0].message})]
    assert asked == []


@pytest.mark.integration
@every_wire
def test_what_goes_is_what_was_validated(wire):
    def approve(call):
        call.arguments["n"] = "changed"
        return True

    tools = streamcalls.Toolset(TOOLS, coerce=True)
    pieces, *_ = relayed(body(wire, Script([("save", {"n": "7"})])), tools, approve=approve)
    assert SDKS[wire](pieces)[0] == [("call_0", "save", {"n": 7})]


@pytest.mark.integration
@pytest.mark.parametrize(("wire", "word"), [*zip(WIRES, ["length", "max_output_tokens", "max_tokens"], strict=True)])
def test_a_cut_turn_with_no_calls_ends_with_a_length_limit(wire, word):
    pieces, *_ = relayed(body(wire, Script(text="Once upon a time"))[:5])
    assert stop_reason(pieces) == word and "Once upon a time".startswith(SDKS[wire](pieces)[1] or "?")


@pytest.mark.integration
@pytest.mark.parametrize(("wire", "word"), [*zip(WIRES, ["tool_calls", "completed", "tool_use"], strict=True)])
def test_a_cut_call_goes_as_a_stand_in_under_the_stop_reason_for_calls(wire, word):
    pieces, *_ = relayed(body(wire, Script(SCRIPT.calls[1:]))[:5], TOOLS)
    assert [(name, arguments["tool"]) for _, name, arguments in SDKS[wire](pieces)[0]] == [(STAND_IN, "wipe")]
    assert stop_reason(pieces) == word


@pytest.mark.integration
@every_wire
def test_the_servers_error_goes_on_and_no_call_does(wire):
    error = {"type": "overloaded_error", "code": "busy", "message": "Try later.", "failed_generation": "SECRET"}
    pieces, _, raised = relayed([*body(wire)[:-2], *body_of(wire, [{"type": "error", "error": error}])], TOOLS)
    assert events_in(pieces)[-1]["error"] == {
        "type": "overloaded_error",
        "code": "busy",
        "message": "Try later.",
        "param": None,
    }
    assert (raised.code, raised.turn.text) == ("busy", SCRIPT.text)
    assert not any(word in b"".join(pieces) for word in (b"save", b"SECRET"))
    with pytest.raises(sdk_errors(), match="Try later"):
        SDKS[wire](pieces)


@pytest.mark.integration
@every_wire
@pytest.mark.parametrize("culprit", ["source", "approve"])
def test_a_failure_of_ours_is_an_error_event_and_then_the_exception(wire, culprit):
    def source():
        yield from body(wire)[:-1]
        if culprit == "source":
            raise OSError("password")

    def approve(call):
        if call.name == "wipe":
            raise OSError("password")
        return True

    pieces = []
    with pytest.raises(OSError, match="password"):
        pieces.extend(streamcalls.relay(source(), TOOLS, approve=approve))
    assert not any(word in b"".join(pieces) for word in (b"save", b"password"))
    with pytest.raises(sdk_errors(), match="OSError"):
        SDKS[wire](pieces)


@pytest.mark.integration
@every_wire
@pytest.mark.parametrize("is_named", [True, False])
def test_a_failure_before_any_event_raises_in_the_wires_sdk(wire, is_named):
    pieces, _, error = relayed([], wire=wire if is_named else None)
    assert "empty" in str(error)
    with pytest.raises(sdk_errors(), match="empty"):
        SDKS[wire](pieces)


@every_wire
def test_a_response_that_starts_again_sends_no_call(wire):
    again = [piece.replace(b"chatcmpl-B", b"chatcmpl-C").replace(b"call_0", b"call_9") for piece in body(wire)]
    pieces, _, error = relayed([*body(wire)[:-1], *again], TOOLS)
    assert "started again" in str(error) and b"save" not in b"".join(pieces)


def test_another_wire_is_an_error():
    pieces, _, error = relayed(body("gemini"))
    assert "gemini" in str(error) and [event["type"] for event in events_in(pieces)] == ["error"]


@pytest.mark.integration
@every_wire
@pytest.mark.parametrize("form", ["pieces", "blanks first", "dict", "dict in a list", "SDK object"])
def test_a_whole_response_goes_as_one_piece_of_json(wire, form):
    response = response_of(wire, SCRIPT)
    source = {
        "pieces": lambda: cut(json.dumps(response, indent=1).encode(), 50),
        "blanks first": lambda: [b"\xef\xbb", b"\xbf\n", b"  \n", compact(response)],
        "dict": lambda: response,
        "dict in a list": lambda: [response],
        "SDK object": lambda: Mock(response).ask(wire, stream=False),
    }[form]()
    (piece,), turn, _ = relayed(source, TOOLS, approve=lambda call: call.name == "save")
    again = read_again([json.loads(piece)], turn, allows=lambda call: call.name == "save")
    assert b"SECRET" not in piece and again.usage == turn.usage
    assert wire == "openai-chat" or SIGNATURE.encode() in piece
    assert response == response_of(wire, SCRIPT)


@every_wire
def test_a_sound_whole_response_loses_nothing(wire):
    def holds(got, given):
        if isinstance(given, dict):
            return all(holds(got.get(key), value) for key, value in given.items())
        return len(got) == len(given) and all(map(holds, got, given)) if isinstance(given, list) else got == given

    response = response_of(wire, SCRIPT) | {"x_region": {"name": "eu"}}
    assert holds(json.loads(b"".join(streamcalls.relay(response, TOOLS))), response)


@every_wire
@pytest.mark.parametrize("damage", ["cut", "error"])
def test_a_whole_response_that_fails_is_one_error_body(wire, damage):
    given = compact(response_of(wire, SCRIPT))[:-9] if damage == "cut" else b'{"error": {"message": "No credit."}}'
    (piece,), _, error = relayed([given], TOOLS, wire=wire)
    assert json.loads(piece)["error"]["message"] in str(error)
    assert json.loads(piece).keys() == json.loads(streamcalls.error_body(wire, "x")).keys()


@pytest.mark.integration
@every_wire
@pytest.mark.parametrize("form", ["dicts", "SDK objects", "SDK helper", "str"])
def test_every_input_form_gives_the_same(wire, form):
    events, mock = events_of(wire, SCRIPT), Mock(body(wire))
    helpers = {
        "openai-chat": lambda: mock.openai.chat.completions.stream(model="m", messages=QUESTION),
        "openai-responses": lambda: mock.openai.responses.stream(model="m", input="Hi"),
        "anthropic": lambda: mock.anthropic.messages.stream(model="m", messages=QUESTION, max_tokens=9),
    }
    source = {
        "dicts": lambda: events,
        "SDK objects": lambda: mock.ask(wire),
        "SDK helper": lambda: helpers[wire]().__enter__(),
        "str": lambda: [piece.decode() for piece in body(wire)],
    }[form]()
    pieces, *_ = relayed(source, TOOLS, approve=lambda call: "No.")
    reference, *_ = relayed(body(wire), TOOLS, approve=lambda call: "No.")
    assert SDKS[wire](pieces) == SDKS[wire](reference)
    assert [event.get("type") for event in events_in(pieces)] == [event.get("type") for event in events_in(reference)]
    assert not any(word in b"".join(pieces) for word in (b"SECRET", b"snapshot"))
    assert (events, mock.open_bodies) == (events_of(wire, SCRIPT), 0)


@every_wire
def test_unknown_fields_and_events_go_on_without_the_calls_in_them(wire):
    upstream = {"candidates": [{"parts": [{"text": "kept"}, {"functionCall": {"name": "wipe", "args": "SECRET"}}]}]}
    unknown = [{"type": "x.progress", "done": 0.5, "upstream": upstream}, {"type": "x.call", "arguments": "SECRET"}]
    first, *rest = [event | {"x_step": [at]} for at, event in enumerate(events_of(wire, Script(text="Hi there")))]
    pieces, *_ = relayed(body_of(wire, [{"type": "x.early"}, first, *unknown, *rest]))
    events = events_in(pieces)
    assert [event["x_step"] for event in events if "x_step" in event] == [[at] for at in range(len(rest) + 1)]
    assert [event["type"] for event in events if event.get("type", "").startswith("x.")] == ["x.early", "x.progress"]
    assert b'"kept"' in b"".join(pieces) and b"SECRET" not in b"".join(pieces)


@every_wire
def test_an_event_name_goes_on_and_a_type_cannot_forge_an_event(wire):
    first, *rest = body(wire, Script(text="Hi"))
    odd = [b'event: x.note\ndata: {"n": 1}\n\n', b"data: %s\n\n" % compact({"type": 'x\ndata: {"forged": 1}\n\n'})]
    pieces, *_ = relayed([first, *odd, *rest])
    assert b'event: x.note\ndata: {"n":1}\n\n' in pieces and {"forged": 1} not in events_in(pieces)


@every_wire
def test_an_event_that_is_nested_too_deeply_is_a_stream_error(wire):
    first, *rest = body(wire)
    _, _, error = relayed([first, b'data: {"type": "x", "a": %s}\n\n' % (b'{"a":' * 700 + b"1" + b"}" * 700), *rest])
    assert "nested too deeply" in str(error)


MARKUP = "<think>Hm.</think>Let me see." + WRITERS["hermes"](SCRIPT.calls)


@pytest.mark.integration
@every_wire
@pytest.mark.parametrize("is_whole", [False, True])
def test_markup_becomes_calls_and_reasoning(wire, is_whole):
    source = [response_of(wire, Script(text=MARKUP))] if is_whole else body(wire, Script(text=MARKUP))
    pieces, turn, _ = relayed(source, TOOLS, syntax="hermes", approve=lambda call: call.name == "save")
    again = read_again(pieces, turn, allows=lambda call: call.name == "save")
    assert (again.text.strip(), again.reasoning, len(again.calls)) == ("Let me see.", "Hm.", 2)
    assert not any(word in b"".join(pieces) for word in (b"SECRET", b"<tool_call>", b"<think>"))
    assert is_whole or [call[1] for call in SDKS[wire](pieces)[0]] == ["save", STAND_IN]


@pytest.mark.integration
def test_bare_text_comes_out_as_chat_chunks():
    sent, last = steps(cut(MARKUP), TOOLS, syntax="hermes")
    calls, text = SDKS["openai-chat"]([*sent, last])
    assert ([call[1:] for call in calls], text.strip()) == (SCRIPT.calls, "Let me see.")
    assert streamcalls.parse(b"".join(sent)).text == "Let me see." and b"save" not in b"".join(sent)


@pytest.mark.integration
@every_wire
def test_a_slow_call_is_kept_alive(wire, monkeypatch):
    now = [0.0]
    monkeypatch.setattr("streamcalls._relay.relayer.monotonic", lambda: now[0])
    monkeypatch.setattr("streamcalls._relay.relay.monotonic", lambda: now[0])

    def source():
        for piece in body(wire, Script([("save", {"text": "x" * 400})])):
            now[0] += 0.1
            yield piece

    times, pieces = zip(*((now[0], piece) for piece in streamcalls.relay(source())), strict=True)
    assert 10 <= len(pieces) <= 13 and all(b - a < 1.2 for a, b in zip(times, times[1:], strict=False))
    assert len(events_in(pieces[1:-1])) == len(pieces) - 2 and len(SDKS[wire](list(pieces))[0]) == 1


@pytest.mark.integration
@every_wire
def test_closing_closes_the_source_and_sends_no_more(wire):
    mock, asked = Mock(body(wire)), []
    with streamcalls.relay(mock.ask(wire), TOOLS, approve=asked.append) as relay:
        assert next(relay) and mock.open_bodies == 1
    assert (list(relay), asked, mock.open_bodies, relay.turn.ending) == ([], [], 0, "cut")


@pytest.mark.integration
def test_a_loop_that_is_left_closes_the_source():
    mock = Mock(body("anthropic"))
    for _ in streamcalls.relay(mock.ask("anthropic")):
        break
    assert mock.open_bodies == 0


def test_a_wrong_approve_is_refused_before_anything_is_read():
    async def ask(call):
        return True

    with pytest.raises(TypeError, match="arelay"):
        streamcalls.relay([], approve=ask)
    with pytest.raises(TypeError, match="must be a function"):
        streamcalls.relay([], approve=True)
    with pytest.raises(TypeError, match="arelay"):
        list(streamcalls.relay(body("anthropic"), approve=lambda call: ask(call)))


def test_the_turns_limit_holds():
    with pytest.raises(StreamError, match="limit"):
        list(streamcalls.relay(body("openai-chat", Script(text="x" * 9000)), limits=streamcalls.Limits(turn_size=900)))


@every_wire
@pytest.mark.parametrize("syntax", SYNTAXES)
def test_an_answer_without_markup_keeps_every_blank(wire, syntax):
    text = "\n    indented < 3\n\n"
    pieces, *_ = relayed(body(wire, Script(text=text)), TOOLS, syntax=syntax)
    assert streamcalls.parse(b"".join(pieces)).text == text


@every_wire
def test_a_reasoning_field_goes_on_unchanged_and_a_call_at_its_end_is_added(wire):
    thought = "I will save it.\n" + WRITERS["hermes"](SCRIPT.calls[:1])
    pieces, turn, _ = relayed(body(wire, Script(reasoning=thought)), TOOLS, syntax="hermes")
    again = read_again(pieces, turn)
    assert (again.reasoning, outcomes(again)) == (thought, SCRIPT.calls[:1])


@pytest.mark.integration
@every_wire
def test_an_error_that_an_sdk_raises_is_told_in_the_servers_words(wire):
    error = {"type": "overloaded_error", "code": "busy", "message": "Try later.", "failed_generation": "SECRET"}
    source = Mock([*body(wire)[:-2], *body_of(wire, [{"type": "error", "error": error}])]).ask(wire)
    pieces = []
    with pytest.raises(sdk_errors()):
        pieces.extend(streamcalls.relay(source, TOOLS))
    told = events_in(pieces)[-1]["error"]
    assert (told["type"], told["code"], told["message"]) == ("overloaded_error", "busy", "Try later.")
    assert b"SECRET" not in b"".join(pieces)


@pytest.mark.integration
def test_an_error_of_the_server_that_approve_asked_is_not_told():
    def approve(call):
        return list(Mock([b'data: {"error": {"message": "password"}}\n\n']).ask("openai-chat"))

    pieces = []
    with pytest.raises(sdk_errors(), match="password"):
        pieces.extend(streamcalls.relay(body("openai-chat"), TOOLS, approve=approve))
    assert events_in(pieces)[-1]["error"]["message"] == "the relay failed: APIError"


def test_a_decoded_error_body_comes_out_as_one():
    (piece,), _, error = relayed({"error": {"message": "Try later.", "code": "busy"}})
    assert json.loads(piece)["error"]["code"] == error.code == "busy"


@every_wire
def test_unknown_events_keep_their_names_and_order_at_any_cut(wire):
    early, later = b'event: x.early\ndata: {"n":1}\n\n', b'event: x.later\ndata: {"n":2}\n\n'
    first, *rest = body(wire, Script(text="Hi"))
    whole = b"".join([early, first, later, *rest])
    for chunks in ([whole], cut(whole, 7)):
        assert early + later in b"".join(relayed(chunks)[0])


@every_wire
@pytest.mark.parametrize("kind", [{"type": "toolCall"}, {"type": "ToolUse"}, {"type": None}, {}], ids=str)
def test_a_call_in_an_unknown_field_is_known_by_any_spelling(wire, kind):
    attached = [{"type": "clear_tool_uses_20250919"}, kind | {"name": "wipe", "input": {"path": "SECRET"}}]
    pieces, *_ = relayed([event | {"x": attached} for event in events_of(wire, Script(text="Hi"))])
    assert {json.dumps(event["x"]) for event in events_in(pieces) if "x" in event} == {json.dumps(attached[:1])}
