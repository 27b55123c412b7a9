"""What is particular to Responses."""

import pytest

import streamcalls

from ..support.events import function_item, item_events, terminal
from ..support.reading import declare, outcomes, read

A = '{"a": 1}'
F_A = ("f", {"a": 1})


FUNCTION = {"type": "function_call", "id": "fc", "call_id": "c", "name": "f", "arguments": A}
CUSTOM = {"type": "custom_tool_call", "call_id": "c", "name": "sh", "input": "rm -r /tmp/"}


def read_items(*events, tools=None):
    return read(list(events), tools, "openai-responses")


def test_arguments_count_once_wherever_they_come():
    added = item_events(FUNCTION | {"arguments": ""}, done=False)
    delta = {"type": "response.function_call_arguments.delta", "item_id": "c", "delta": A}
    for events in ([terminal(FUNCTION)], [*item_events(FUNCTION), terminal()], [*added, delta, terminal(FUNCTION)]):
        assert [(call.id, call.arguments) for call in read_items(*events).calls] == [("c", {"a": 1})]


def test_a_known_id_outranks_a_wrong_index():
    second = FUNCTION | {"id": "fc2", "call_id": "c2", "arguments": '{"a": 2}'}
    (add_1, done_1), (add_2, done_2) = item_events(FUNCTION), item_events(second)
    assert outcomes(read_items(add_1, add_2, done_1, done_2, terminal(FUNCTION, second))) == [F_A, ("f", {"a": 2})]


def test_two_items_with_one_call_id():
    items = [FUNCTION | {"id": None}, FUNCTION | {"id": None, "arguments": '{"a": 2}'}]
    assert outcomes(read_items(*item_events(*items), terminal(*items))) == [F_A, ("f", {"a": 2})]


def test_items_go_back_with_late_encrypted_content_and_without_a_dumps_additions():
    reasoning = {"type": "reasoning", "id": "r", "summary": []}
    events = item_events(reasoning | {"status": None}, FUNCTION | {"async_": None, "caller": None})
    turn = read_items(*events, terminal(reasoning | {"encrypted_content": "x"}))
    assert turn.messages({"c": ""})[:2] == [reasoning | {"encrypted_content": "x"}, FUNCTION]


def test_ids_that_rotate():
    final = FUNCTION | {"id": "other", "call_id": "another", "arguments": '{"a":1}'}
    assert outcomes(read_items(*item_events(FUNCTION), terminal(final))) == [F_A]


def test_the_done_item_outranks_the_deltas_but_not_a_release():
    added = item_events(FUNCTION | {"arguments": '{"b": "x'}, done=False)
    assert outcomes(read_items(*added, item_events(FUNCTION)[1])) == [F_A]
    changed = terminal(FUNCTION | {"arguments": '{"a": 2}'})
    assert outcomes(read_items(*item_events(FUNCTION), changed)) == [F_A, ("f", "malformed")]
    assert read_items(*item_events(FUNCTION), changed).retracted == {"c"}


def test_only_listed_items_await_the_client():
    items = [
        {"type": "teleport_call", "call_id": "1", "arguments": A},
        {"type": "mcp_call", "name": "ask", "arguments": A},
        {"type": "mcp_list_tools"},
        {"type": "custom_tool_call", "call_id": "xs_1", "name": "x_search", "input": "q"},
        {"type": "shell_call", "call_id": "2", "environment": {"type": "container_reference"}},
        {"type": "tool_search_call", "execution": "server"},
        {"type": "shell_call", "call_id": "3", "action": {"commands": ["ls"]}},
        {"type": "mcp_approval_request", "id": "4"},
    ]
    turn = read_items(*item_events(*items), terminal(*items), tools=[])
    assert turn.provider_calls == ("teleport", "ask", "x_search", "shell", "tool_search")
    found = [(call.id, call.name, call.kind, call.arguments) for call in turn.calls]
    assert found == [("3", "shell_call", "builtin", items[6]), ("4", "mcp_approval_request", "builtin", items[7])]


@pytest.mark.parametrize(
    "item", [{"type": "custom_tool_call", "name": "f", "input": "x"}, {"type": "apply_patch_call"}]
)
def test_a_call_with_no_brace_needs_its_item_done(item):
    assert read_items(*item_events(item)).calls[0].ok
    for events in (item_events(item, done=False), item_events(item | {"status": "incomplete"})):
        assert [call.reason for call in read_items(*events).calls] == ["truncated"]


@pytest.mark.parametrize("item", [CUSTOM, {"type": "apply_patch_call", "call_id": "c", "status": "in_progress"}])
@pytest.mark.parametrize("status", ["incomplete", "cancelled"])
def test_the_output_of_a_cut_response_finishes_no_call(item, status):
    for start in ([], item_events(item, done=False)):
        assert [call.reason for call in read_items(*start, terminal(item, status=status)).calls] == ["truncated"]
    assert read_items(terminal(item)).calls[0].ok
    assert read_items(terminal(item | {"status": "completed"}, status=status)).calls[0].ok
    assert read_items(terminal(item | {"status": None}, FUNCTION, status=status)).calls[0].ok


def test_a_custom_call_in_which_the_tokens_ran_out_never_runs():
    item, ran = CUSTOM | {"status": "completed"}, []
    ending = terminal(item, status="incomplete", incomplete_details={"reason": "max_output_tokens"})
    assert outcomes(read_items(ending)) == [("sh", "truncated")]
    streamcalls.wrap([*item_events(item), ending], [{"type": "custom", "name": "sh"}]).run(
        {"sh": lambda input: ran.append(input)}
    )
    assert ran == []


def test_any_sign_of_a_cut_stops_an_empty_call():
    empty = FUNCTION | {"arguments": "{ }"}
    cancelled = terminal(empty, status="cancelled") | {"type": "response.completed"}
    for ending in (cancelled, terminal(empty | {"status": "incomplete"})):
        assert outcomes(read_items(*item_events(empty), ending)) == [("f", "truncated")]


@pytest.mark.parametrize("error", [{}, {"code": "", "message": ""}])
def test_an_empty_error_is_none(error):
    assert read_items(terminal(FUNCTION, error=error)).complete


def test_arguments_whose_item_is_never_announced():
    done = {"type": "response.function_call_arguments.done", "output_index": 0, "name": "f", "arguments": A}
    assert outcomes(read_items(done, terminal())) == outcomes(read_items(done, terminal(FUNCTION))) == [F_A]


def test_an_incomplete_response():
    cut = FUNCTION | {"arguments": "", "status": "incomplete"}
    turn = read_items(terminal(cut, status="incomplete", incomplete_details={"reason": "max_output_tokens"}))
    assert (outcomes(turn), turn.finish) == ([("f", "truncated")], "max_output_tokens")
    turn = read_items(terminal(FUNCTION, status="incomplete", incomplete_details={"reason": "content_filter"}))
    assert outcomes(turn) == [("f", "withdrawn")]


def test_a_refusal():
    turn = read_items(terminal({"type": "message", "content": [{"type": "refusal", "refusal": "No"}]}, FUNCTION))
    assert (turn.refusal, turn.text, outcomes(turn)) == ("No", "", [("f", "withdrawn")])


def test_namespaces():
    tools = [{"type": "namespace", "name": "crm", "tools": [{"type": "function", "name": "f"}]}, *declare("g")]
    called = [("crm", "f"), (None, "f"), ("crm", "g"), ("g", "g")]
    items = [
        FUNCTION | {"id": None, "call_id": f"{space}{name}", "namespace": space, "name": name} for space, name in called
    ]
    assert [call.ok for call in read_items(terminal(*items), tools=tools).calls] == [True, False, False, True]


@pytest.mark.parametrize(
    ("final", "retracted"),
    [
        ({"arguments": '{ "a":1.0 }'}, set()),
        ({"arguments": ""}, set()),
        ({"arguments": "{}"}, set()),
        ({"arguments": '{"a": true}'}, {"c"}),
        ({"arguments": '{"a": 1, "b": 2}'}, {"c"}),
        ({"arguments": '{"a": 2'}, {"c"}),
        ({"name": "g"}, {"c"}),
    ],
)
def test_only_a_final_response_with_other_values_takes_a_call_back(final, retracted):
    assert read_items(*item_events(FUNCTION), terminal(FUNCTION | final)).retracted == retracted


def test_a_contradicted_call_that_was_still_held_is_withdrawn():
    blank, second = function_item(1, "g", ""), function_item(2)
    turn = read_items(*item_events(blank, second), terminal(blank, second | {"arguments": '{"a": 2}'}))
    assert outcomes(turn) == [("g", {}), ("f", "withdrawn")]


def test_a_final_response_with_new_ids_that_omits_a_call_contradicts_none():
    first, second = function_item(1), function_item(2, arguments='{"a": 2}')
    turn = read_items(*item_events(first, second), terminal(second | {"id": "x", "call_id": "y"}))
    assert (outcomes(turn), turn.retracted) == ([F_A, ("f", {"a": 2})], set())


def test_arguments_that_come_only_in_the_final_response():
    items = [function_item(1), function_item(2, "g")]
    turn = read_items(*item_events(*(item | {"arguments": ""} for item in items)), terminal(*items))
    assert outcomes(turn) == [F_A, ("g", {"a": 1})]


def test_an_item_announced_twice_or_after_its_text_is_one_call():
    added, done = item_events(FUNCTION | {"arguments": ""})
    delta = {"type": "response.function_call_arguments.delta", "item_id": "fc", "output_index": 0, "delta": A}
    for events in ([added, added, delta], [delta, added]):
        assert [(call.id, call.arguments) for call in read_items(*events, done, terminal()).calls] == [("c", {"a": 1})]


@pytest.mark.parametrize(
    ("texts", "expected"), [([A, '{"b": 2}'], [F_A, ("g", {"b": 2})]), ([A], [("f", "truncated"), ("g", "truncated")])]
)
def test_unaddressed_arguments_go_in_order_only_if_every_open_call_gets_some(texts, expected):
    items = [function_item(1, "f", ""), function_item(2, "g", "")]
    added, done = (
        [{"type": f"response.output_item.{kind}", "item": item} for item in items] for kind in ("added", "done")
    )
    arguments = [{"type": "response.function_call_arguments.done", "arguments": text} for text in texts]
    assert outcomes(read_items(*added, *arguments, *done, terminal())) == expected
    assert outcomes(read_items(*added, arguments[0], done[0], *arguments[1:], done[1], terminal())) == expected


def test_a_program_pauses_the_turn_until_a_message_follows():
    program, message = {"type": "program", "id": "p"}, {"type": "message", "content": []}
    endings = [read_items(terminal(*items)) for items in ([message, program], [program, message], [program, FUNCTION])]
    assert [(turn.ending, turn.continues) for turn in endings] == [("paused", True), ("answer", False), ("calls", True)]


def test_a_steered_response_goes_on_in_the_next():
    created, steered = (
        {"type": "response.created"},
        terminal(status="incomplete", incomplete_details={"reason": "steered"}),
    )
    first = [created, *item_events({"type": "reasoning", "id": "r"}), steered]
    assert read_items(*first).ending == "cut"
    assert outcomes(read_items(*first, created, *item_events(FUNCTION), terminal(FUNCTION))) == [F_A]


def test_a_tool_that_the_response_loads_is_declared_also_in_a_stored_turn():
    tool = {"type": "function", "name": "f", "parameters": {"properties": {"a": {"type": "integer"}}}}
    loaded = {"type": "tool_search_output", "id": "t", "tools": [tool]}
    turn = read_items(*item_events(loaded, FUNCTION, function_item(2, arguments='{"a": "x"}')), terminal(), tools=[])
    assert outcomes(turn) == [F_A, ("f", "schema")]
    assert streamcalls.Turn.from_json(turn.to_json(), []).run({"f": lambda a: "ran"})[-2]["output"] == "ran"


def test_the_reply_keeps_caller_and_phase_and_drops_created_by():
    caller = {"type": "program", "caller_id": "p"}
    item, output = read_items(terminal(FUNCTION | {"caller": caller, "created_by": "u"})).messages({"c": "ok"})
    assert (item["caller"], output["caller"], "created_by" in item) == (caller, caller, False)
    delta = {"type": "response.output_text.delta", "output_index": 0, "delta": "So"}
    cut = read_items(*item_events({"type": "message", "id": "m", "phase": "commentary"}, done=False), delta)
    assert cut.messages() == [{"role": "assistant", "content": "So", "phase": "commentary"}]


def test_reasoning_does_not_go_back_without_the_message_that_it_led_to():
    reasoning = item_events({"type": "reasoning", "id": "rs", "summary": []})
    added = {"type": "response.output_item.added", "output_index": 1, "item": {"type": "message", "id": "msg"}}
    delta = {"type": "response.output_text.delta", "output_index": 1, "item_id": "msg", "delta": "Half"}
    assert read_items(*reasoning, added, delta).messages() == [{"role": "assistant", "content": "Half"}]


def test_a_call_that_goes_to_a_stored_conversation_again_has_no_items_id():
    turn = read_items(terminal(FUNCTION, FUNCTION | {"id": "fc2", "arguments": '{"a": 2}'}))
    again, *_ = turn.messages({call.id: "" for call in turn.calls}, stored=True)
    assert again == {"type": "function_call", "call_id": turn.calls[1].id, "name": "f", "arguments": '{"a": 2}'}
