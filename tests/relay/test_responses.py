import json

import streamcalls

from ..support import mode
from ..support.wires import Script, events_of, responses_response
from .checking import STAND_IN, events_in, read_again, relayed
from .clients import responses_sdk

SCRIPT = Script([("wipe", {"path": "SECRET"})], "Hi there", "Hm.")
RESPONSE = responses_response(SCRIPT)
REASONING, MESSAGE, CALL = RESPONSE["output"]
CREATED = {"type": "response.created", "response": RESPONSE | {"status": "in_progress", "output": []}}


def item(index, data, *between, added=None):
    yield {"type": "response.output_item.added", "output_index": index, "item": data | (added or {})}
    yield from (event | {"output_index": index, "item_id": data["id"]} for event in between)
    yield {"type": "response.output_item.done", "output_index": index, "item": data}


def completed(*output):
    return {"type": "response.completed", "response": RESPONSE | {"output": list(output)}}


def refused(events):
    pieces, turn, _ = relayed(events, approve=lambda call: False)
    again = read_again(pieces, turn, allows=lambda call: False)
    assert b"SECRET" not in b"".join(pieces)
    names = [call.name for call in again.calls]
    if mode.is_full:
        calls, text = responses_sdk(pieces)
        assert ([name for _, name, _ in calls], text) == (names, again.text)
    return names, again.text, events_in(pieces)


def test_a_final_output_alone_becomes_a_whole_stream():
    names, text, events = refused([completed(REASONING, MESSAGE, CALL)])
    assert (names, text, events[0]["type"]) == ([STAND_IN], "Hi there", "response.created")


def test_an_empty_final_output_is_filled():
    names, text, _ = refused([*events_of("openai-responses", SCRIPT)[:-1], completed()])
    assert (names, text) == ([STAND_IN], "Hi there")


def test_an_output_in_an_opening_event_is_removed():
    early = [
        {"type": kind, "response": RESPONSE} for kind in ("response.created", "response.in_progress", "response.x")
    ]
    assert refused([*early, completed(CALL)])[0] == [STAND_IN]


def test_ids_that_change_are_kept_as_they_first_were():
    events = events_of("openai-responses", SCRIPT)
    for at, event in enumerate(events):
        for key in {"item", "response"} & event.keys():
            event[key] = event[key] | {"id": f"id{at}"}
        event |= {"item_id": f"id{at}"} if "item_id" in event else {}
    *_, sent = refused(events)
    ids = [one["id"] for one in sent[-1]["response"]["output"]]
    assert sent[-1]["response"]["id"] == "id0" and ids[0] == "id1"
    assert all(event["item_id"] == ids[event["output_index"]] for event in sent if "item_id" in event)


def test_a_message_after_a_call_takes_the_lower_index():
    *_, sent = refused([CREATED, *item(0, CALL), *item(1, MESSAGE), completed(CALL, MESSAGE)])
    assert [one["type"] for one in sent[-1]["response"]["output"]] == ["message", "function_call"]


def test_a_call_that_the_final_output_contradicts_is_left_out():
    events = [CREATED, *item(0, CALL), completed(CALL | {"arguments": '{"path": "SECRET2"}'})]
    pieces, turn, _ = relayed(events)
    assert turn.retracted and b"SECRET" not in b"".join(pieces)


def test_a_builtin_call_is_held_and_approved_like_any():
    shell = {
        "type": "shell_call",
        "id": "sh_1",
        "call_id": "1",
        "action": {"commands": ["SECRET"]},
        "status": "completed",
    }
    events = [
        CREATED,
        *item(0, shell, {"type": "response.shell_call_command.delta", "delta": "SECRET"}),
        completed(shell),
    ]
    assert refused(events)[0] == [STAND_IN]
    pieces, *_ = relayed(events)
    assert events_in(pieces)[-1]["response"]["output"] == [shell] and b"SECRET" not in b"".join(pieces[:-1])


def test_an_item_that_turns_out_to_be_the_clients_was_held():
    search = {
        "type": "tool_search_call",
        "id": "ts_1",
        "call_id": "1",
        "arguments": {"q": "SECRET"},
        "execution": "client",
    }
    assert refused([CREATED, *item(0, search, added={"execution": None}), completed(search)])[0] == [STAND_IN]


def test_a_refused_custom_call_becomes_a_function_call_with_a_fitting_id():
    custom = {
        "type": "custom_tool_call",
        "id": "ctc_1",
        "call_id": "1",
        "name": "run",
        "input": "SECRET",
        "namespace": "n",
    }
    *_, sent = refused([CREATED, *item(0, custom), completed(custom)])
    (stand_in,) = sent[-1]["response"]["output"]
    assert (stand_in["id"][:3], stand_in["call_id"], "namespace" in stand_in) == ("fc_", "1", False)


def test_the_providers_own_tools_go_on_at_once():
    mcp = {"type": "mcp_call", "id": "mcp_1", "name": "f", "arguments": "{}", "server_label": "s"}
    events = [CREATED, *item(0, mcp, {"type": "response.mcp_call_arguments.done", "arguments": "{}"})]
    pieces, *_ = relayed([*events, completed(mcp)])
    assert events_in(pieces[1:-1]) == [event | {"sequence_number": at} for at, event in enumerate(events)][1:]


def test_arguments_that_are_addressed_to_another_item_do_not_get_past():
    search = {"type": "web_search_call", "id": "ws_1"}
    stray = [
        {"type": f"response.function_call_arguments.{kind}", key: "SECRET"}
        for kind, key in (("delta", "delta"), ("done", "arguments"))
    ]
    assert refused([CREATED, *item(0, search, *stray), completed(search)])[0] == []


def test_citations_survive_a_search_for_markup():
    note = {"type": "url_citation", "url": "https://example.com", "title": "x", "start_index": 0, "end_index": 2}
    message = MESSAGE | {"phase": "commentary", "content": [MESSAGE["content"][0] | {"annotations": [note]}]}
    (piece,) = streamcalls.relay(RESPONSE | {"output": [message]}, syntax="hermes")
    assert json.loads(piece)["output"] == [message]


def test_a_response_that_is_queued_stays_so():
    (piece,) = streamcalls.relay(RESPONSE | {"status": "queued", "output": []})
    assert json.loads(piece)["status"] == "queued"


def test_an_item_whose_id_comes_at_its_end_keeps_it():
    search = {"type": "web_search_call", "id": "ws_1", "status": "completed"}
    *_, events = refused([CREATED, *item(0, search, added={"id": None}), completed(search)])
    assert events[-1]["response"]["output"] == [search]


def test_a_content_part_that_is_missing_takes_no_index():
    between = [{"type": "response.content_part.added"}, {"type": "response.output_text.delta", "delta": "Hi there"}]
    assert refused([CREATED, *item(0, MESSAGE, *between), completed(MESSAGE)])[:2] == ([], "Hi there")


def test_a_built_in_call_with_no_id_gets_one():
    pieces, turn, _ = relayed([CREATED, completed({"type": "apply_patch_call"})])
    assert read_again(pieces, turn).calls[0].id == turn.calls[0].id


def test_another_wires_call_is_removed_as_an_item_and_as_a_part():
    stranger = CALL | {"type": "toolCall"}
    between = [{"type": f"response.content_part.{end}", "part": stranger} for end in ("added", "done")]
    events = [CREATED, *item(0, MESSAGE, *between), *item(1, stranger), completed(MESSAGE, stranger)]
    assert refused(events)[:2] == ([], "Hi there")
