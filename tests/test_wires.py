"""What is particular to each wire."""

import pytest

import streamcalls
from streamcalls import StreamError

from .support.reading import declare, outcomes, read, release_points
from .support.wires import WIRES, Script, candidate, chunk, compact, events_of, ollama_line, piece, response_of

A = '{"a": 1}'
F_A = ("f", {"a": 1})


def replaced(value, old, new):
    if isinstance(value, dict):
        return {key: replaced(member, old, new) for key, member in value.items()}
    return (
        [replaced(member, old, new) for member in value] if isinstance(value, list) else new if value == old else value
    )


@pytest.mark.parametrize("wire", WIRES)
def test_unknown_events_and_fields_are_ignored(wire):
    events = events_of(wire, Script([F_A], "Hi"))
    novel = {"novelEvent": {}} if wire == "bedrock-converse" else {"type": "novel.event", "delta": "x"}
    mixed = [
        part for event in events for part in (novel, event if wire == "bedrock-converse" else event | {"novel": [1]})
    ]
    assert read(mixed, as_wire=wire) == read(events, as_wire=wire)


@pytest.mark.parametrize("wire", WIRES)
def test_a_named_wire_accepts_no_other(wire):
    for other in WIRES:
        events = events_of(other, Script([F_A]))
        if other == wire:
            assert outcomes(read(events, as_wire=other, wire=wire)) == [F_A]
        else:
            with pytest.raises(StreamError, match=f"no {wire} stream"):
                list(streamcalls.wrap(events, wire=wire))


@pytest.mark.parametrize("wire", WIRES)
def test_a_missing_choice_is_an_error(wire):
    with pytest.raises(StreamError, match="no choice 1"):
        streamcalls.parse(response_of(wire, Script([F_A])), choice=1)


@pytest.mark.parametrize(
    ("wire", "event", "code"),
    [
        ("openai-chat", {"error": {"message": "Busy", "type": "server_error", "code": None}}, "server_error"),
        ("openai-chat", chunk("error") | {"error": {"message": "Busy", "code": 502}}, 502),
        ("openai-chat", {"choices": [{"delta": {}, "error": {"message": "Busy"}}]}, None),
        ("openai-chat", {"object": "error", "message": "Busy", "code": 400}, 400),
        ("openai-responses", {"type": "error", "code": "rate_limit", "message": "Busy"}, "rate_limit"),
        ("openai-responses", {"type": "response.failed", "response": {"error": {"code": "x", "message": "Busy"}}}, "x"),
        ("anthropic", {"type": "error", "error": {"type": "overloaded_error", "message": "Busy"}}, "overloaded_error"),
        ("gemini", {"error": {"code": 503, "message": "Busy", "status": "UNAVAILABLE"}}, 503),
        ("bedrock-converse", {"throttlingException": {"message": "Busy"}}, "throttlingException"),
        ("cohere", {"type": "message-end", "delta": {"finish_reason": "ERROR", "error": "Busy"}}, None),
        ("ollama", {"error": "Busy"}, None),
    ],
)
def test_an_error_event_names_the_cause_and_keeps_what_was_read(wire, event, code):
    before = events_of(wire, Script([F_A], "Hi"))[:-1]
    for events, calls, text in (([*before, event], [F_A], "Hi"), ([event], [], "")):
        with pytest.raises(StreamError, match="Busy") as caught:
            read(events, as_wire=wire)
        turn = caught.value.turn
        assert (caught.value.code, outcomes(turn), turn.text, turn.complete) == (code, calls, text, False)


@pytest.mark.parametrize(
    ("wire", "normal", "cut", "refused"),
    [
        ("anthropic", "tool_use", "max_tokens", "refusal"),
        ("gemini", "STOP", "MAX_TOKENS", "SAFETY"),
        ("bedrock-converse", "tool_use", "malformed_tool_use", "guardrail_intervened"),
        ("cohere", "TOOL_CALL", "MAX_TOKENS", "ERROR_TOXIC"),
    ],
)
def test_cut_and_refused_endings(wire, normal, cut, refused):
    events = events_of(wire, Script([F_A, ("g", {})]))
    ending = -2 if wire in ("anthropic", "bedrock-converse") else -1
    for reason, last, retracted in ((cut, "truncated", set()), (refused, "withdrawn", {"call_0"})):
        turn = read(events[:ending] + replaced(events[ending:], normal, reason), as_wire=wire)
        assert (outcomes(turn), turn.finish, turn.retracted, turn.complete) == (
            [F_A, ("g", last)],
            reason,
            retracted,
            False,
        )


@pytest.mark.parametrize("wire", WIRES)
def test_a_bare_message_is_an_error_unless_it_has_another_type(wire):
    events = events_of(wire, Script([F_A]))
    assert streamcalls.parse(compact([*events, {"type": "status", "message": "Searching"}])).complete
    with pytest.raises(StreamError, match="Busy"):
        streamcalls.parse(compact([*events, {"code": 500, "message": "Busy"}]))


@pytest.mark.parametrize("wire", ["openai-chat", "openai-responses", "anthropic", "bedrock-converse", "cohere"])
def test_arguments_whose_start_is_lost_are_still_a_call(wire):
    events = [event for event in events_of(wire, Script([F_A])) if b'"f"' not in compact(event)]
    assert outcomes(read(events, as_wire=wire)) == [("", "malformed")]


@pytest.mark.parametrize("wire", ["anthropic", "bedrock-converse"])
def test_the_last_call_of_a_whole_response_that_was_cut_is_not_trusted(wire):
    response = response_of(wire, Script([F_A, F_A]))
    response["stop_reason" if wire == "anthropic" else "stopReason"] = "max_tokens"
    assert outcomes(streamcalls.parse(response)) == [F_A, ("f", "truncated")]


def test_a_frameworks_own_message_is_no_wire():
    with pytest.raises(StreamError, match="no known stream"):
        streamcalls.parse({"content": "", "tool_calls": [{"name": "f"}], "usage_metadata": None})


class TestChat:
    def test_a_message_beside_an_empty_delta_counts(self):
        response = response_of("openai-chat", Script([F_A]))
        response["choices"][0]["delta"] = {"role": "assistant", "content": ""}
        assert outcomes(read([chunk(role="assistant"), response])) == [F_A]

    def test_a_choices_error_beside_empty_text(self):
        with pytest.raises(StreamError, match="Busy"):
            read([chunk(content="x"), {"choices": [{"index": 0, "delta": {"content": ""}, "error": "Busy"}]}])

    def test_choices(self):
        second = piece(A, "g", "2")
        second["choices"][0]["index"] = 1
        first = piece(A, "f", "1")
        del first["choices"][0]["index"]
        assert outcomes(read([first, second])) == [F_A]
        assert outcomes(read([first, second], choice=1)) == [("g", {"a": 1})]

    def test_calls_that_come_only_in_a_closing_message(self):
        (choice,) = response_of("openai-chat", Script([F_A, ("g", {})], "Hi"))["choices"]
        closing = {"choices": [choice | {"delta": {}}]}
        turn = read([chunk(content="Hi"), closing, closing])
        assert (outcomes(turn), turn.text) == ([F_A, ("g", {})], "Hi")
        assert outcomes(read([piece(A, "f", "other"), closing])) == [F_A]

    @pytest.mark.parametrize(
        ("message", "expected"),
        [
            ({"function_call": {"name": "f", "arguments": A}}, F_A),
            ({"tool_calls": [{"function": {"name": "f", "arguments": A}}], "refusal": "No"}, ("f", "withdrawn")),
        ],
    )
    def test_a_closing_message_before_the_stop_reason(self, message, expected):
        closing = {"choices": [{"index": 0, "delta": {}, "message": message}]}
        assert outcomes(read([chunk(content="Hi"), closing, chunk("stop")])) == [expected]

    def test_a_padded_delta_does_not_hide_a_message(self):
        assert read([{"choices": [{"delta": {"function_call": {}}, "message": {"content": "Hi"}}]}]).text == "Hi"

    def test_legacy_function_call(self):
        events = [chunk(function_call={"name": "f", "arguments": "{"}), chunk(function_call={"arguments": A[1:]})]
        assert outcomes(read(events)) == [F_A]

    def test_each_form_of_reasoning_counts_once(self):
        details = [{"type": "reasoning.text", "text": "b", "index": 0}]
        thinking = [{"type": "thinking", "thinking": [{"type": "text", "text": "d"}]}, {"type": "text", "text": "Hi"}]
        events = [chunk(reasoning_content="a", reasoning="a"), chunk(reasoning="b", reasoning_details=details)]
        turn = read([*events, chunk(reasoning_details=details), chunk(content=thinking), chunk(refusal="No")])
        assert (turn.reasoning, turn.text, turn.refusal) == ("abbd", "Hi", "No")

    def test_signed_blocks_with_no_index_stay_apart(self):
        blocks = [{"type": "thinking", "thinking": text, "signature": f"S{text}"} for text in ("a", "")]
        assert read([chunk(thinking_blocks=blocks), chunk("stop")]).messages()[0]["thinking_blocks"] == blocks

    def test_litellms_reasoning_items_go_back_whole(self):
        items = [{"type": "reasoning", "id": id, "encrypted_content": "x", "summary": []} for id in "ab"]
        turn = read([*(chunk(reasoning_items=[item]) for item in items), chunk("stop")])
        assert turn.messages()[0]["reasoning_items"] == items

    def test_late_text_is_malformed_in_a_refused_turn_too(self):
        events = [piece(A, "f", "1"), piece(A, "f", "2", 1), piece(', "b": 2}'), chunk("content_filter")]
        assert outcomes(read(events)) == [F_A, ("f", "withdrawn"), ("f", "malformed")]

    def test_text_rejoins_a_split_pair_and_stays_encodable(self):
        assert read([chunk(content=text) for text in ("a\ud83d", "\ude00", "\ud83d")]).text == "a😀\ufffd"

    def test_tools_that_groq_ran_count_once(self):
        ran = chunk(executed_tools=[{"index": 0, "type": "search"}])
        turn = read([ran, ran, chunk("stop") | {"x_groq": {"usage": {"prompt_tokens": 3, "completion_tokens": 4}}}])
        assert (turn.calls, turn.provider_calls, turn.usage) == ((), ("search",), streamcalls.Usage(3, 4))

    def test_a_message_beside_or_after_deltas_does_not_count_twice(self):
        message = {"message": {"content": "Hi"}}
        assert read([{"choices": [{"delta": {"content": "Hi"}, **message}]}, {"choices": [message]}]).text == "Hi"


def item_events(*items, done=True):
    kinds = ("added", "done") if done else ("added",)
    return [
        {"type": f"response.output_item.{kind}", "output_index": at, "item": item}
        for at, item in enumerate(items)
        for kind in kinds
    ]


def terminal(*output, status="completed", **more):
    return {"type": f"response.{status}", "response": {"status": status, "output": list(output), **more}}


FUNCTION = {"type": "function_call", "id": "fc", "call_id": "c", "name": "f", "arguments": A}
CUSTOM = {"type": "custom_tool_call", "call_id": "c", "name": "sh", "input": "rm -r /tmp/"}


class TestResponses:
    def read(self, *events, tools=None):
        return read(list(events), tools, "openai-responses")

    def test_arguments_count_once_wherever_they_come(self):
        added = item_events(FUNCTION | {"arguments": ""}, done=False)
        delta = {"type": "response.function_call_arguments.delta", "item_id": "c", "delta": A}
        for events in ([terminal(FUNCTION)], [*item_events(FUNCTION), terminal()], [*added, delta, terminal(FUNCTION)]):
            assert [(call.id, call.arguments) for call in self.read(*events).calls] == [("c", {"a": 1})]

    def test_a_known_id_outranks_a_wrong_index(self):
        second = FUNCTION | {"id": "fc2", "call_id": "c2", "arguments": '{"a": 2}'}
        (add_1, done_1), (add_2, done_2) = item_events(FUNCTION), item_events(second)
        assert outcomes(self.read(add_1, add_2, done_1, done_2, terminal(FUNCTION, second))) == [F_A, ("f", {"a": 2})]

    def test_two_items_with_one_call_id(self):
        items = [FUNCTION | {"id": None}, FUNCTION | {"id": None, "arguments": '{"a": 2}'}]
        assert outcomes(self.read(*item_events(*items), terminal(*items))) == [F_A, ("f", {"a": 2})]

    def test_items_go_back_with_late_encrypted_content_and_without_a_dumps_additions(self):
        reasoning = {"type": "reasoning", "id": "r", "summary": []}
        events = item_events(reasoning | {"status": None}, FUNCTION | {"async_": None, "caller": None})
        turn = self.read(*events, terminal(reasoning | {"encrypted_content": "x"}))
        assert turn.messages({"c": ""})[:2] == [reasoning | {"encrypted_content": "x"}, FUNCTION]

    def test_ids_that_rotate(self):
        final = FUNCTION | {"id": "other", "call_id": "another", "arguments": '{"a":1}'}
        assert outcomes(self.read(*item_events(FUNCTION), terminal(final))) == [F_A]

    def test_the_done_item_outranks_the_deltas_but_not_a_release(self):
        added = item_events(FUNCTION | {"arguments": '{"b": "x'}, done=False)
        assert outcomes(self.read(*added, item_events(FUNCTION)[1])) == [F_A]
        changed = terminal(FUNCTION | {"arguments": '{"a": 2}'})
        assert outcomes(self.read(*item_events(FUNCTION), changed)) == [F_A, ("f", "malformed")]

    def test_only_listed_items_await_the_client(self):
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
        turn = self.read(*item_events(*items), terminal(*items), tools=[])
        assert turn.provider_calls == ("teleport", "ask", "x_search", "shell", "tool_search")
        found = [(call.id, call.name, call.kind, call.arguments) for call in turn.calls]
        assert found == [("3", "shell_call", "builtin", items[6]), ("4", "mcp_approval_request", "builtin", items[7])]

    @pytest.mark.parametrize(
        "item", [{"type": "custom_tool_call", "name": "f", "input": "x"}, {"type": "apply_patch_call"}]
    )
    def test_a_call_with_no_brace_needs_its_item_done(self, item):
        assert self.read(*item_events(item)).calls[0].ok
        for events in (item_events(item, done=False), item_events(item | {"status": "incomplete"})):
            assert [call.reason for call in self.read(*events).calls] == ["truncated"]

    @pytest.mark.parametrize("item", [CUSTOM, {"type": "apply_patch_call", "call_id": "c", "status": "in_progress"}])
    @pytest.mark.parametrize("status", ["incomplete", "cancelled"])
    def test_the_output_of_a_cut_response_finishes_no_call(self, item, status):
        for start in ([], item_events(item, done=False)):
            assert [call.reason for call in self.read(*start, terminal(item, status=status)).calls] == ["truncated"]
        assert self.read(terminal(item)).calls[0].ok
        assert self.read(terminal(item | {"status": "completed"}, status=status)).calls[0].ok
        assert self.read(terminal(item | {"status": None}, FUNCTION, status=status)).calls[0].ok

    def test_a_custom_call_in_which_the_tokens_ran_out_never_runs(self):
        item, ran = CUSTOM | {"status": "completed"}, []
        ending = terminal(item, status="incomplete", incomplete_details={"reason": "max_output_tokens"})
        assert outcomes(self.read(ending)) == [("sh", "truncated")]
        streamcalls.wrap([*item_events(item), ending], [{"type": "custom", "name": "sh"}]).run(
            {"sh": lambda input: ran.append(input)}
        )
        assert ran == []

    def test_any_sign_of_a_cut_stops_an_empty_call(self):
        empty = FUNCTION | {"arguments": "{ }"}
        cancelled = terminal(empty, status="cancelled") | {"type": "response.completed"}
        for ending in (cancelled, terminal(empty | {"status": "incomplete"})):
            assert outcomes(self.read(*item_events(empty), ending)) == [("f", "truncated")]

    @pytest.mark.parametrize("error", [{}, {"code": "", "message": ""}])
    def test_an_empty_error_is_none(self, error):
        assert self.read(terminal(FUNCTION, error=error)).complete

    def test_arguments_whose_item_is_never_announced(self):
        done = {"type": "response.function_call_arguments.done", "output_index": 0, "name": "f", "arguments": A}
        assert outcomes(self.read(done, terminal())) == outcomes(self.read(done, terminal(FUNCTION))) == [F_A]

    def test_an_incomplete_response(self):
        cut = FUNCTION | {"arguments": "", "status": "incomplete"}
        turn = self.read(terminal(cut, status="incomplete", incomplete_details={"reason": "max_output_tokens"}))
        assert (outcomes(turn), turn.finish) == ([("f", "truncated")], "max_output_tokens")
        turn = self.read(terminal(FUNCTION, status="incomplete", incomplete_details={"reason": "content_filter"}))
        assert outcomes(turn) == [("f", "withdrawn")]

    def test_a_refusal(self):
        turn = self.read(terminal({"type": "message", "content": [{"type": "refusal", "refusal": "No"}]}, FUNCTION))
        assert (turn.refusal, turn.text, outcomes(turn)) == ("No", "", [("f", "withdrawn")])

    def test_namespaces(self):
        tools = [{"type": "namespace", "name": "crm", "tools": [{"type": "function", "name": "f"}]}, *declare("g")]
        called = [("crm", "f"), (None, "f"), ("crm", "g"), ("g", "g")]
        items = [
            FUNCTION | {"id": None, "call_id": f"{space}{name}", "namespace": space, "name": name}
            for space, name in called
        ]
        assert [call.ok for call in self.read(terminal(*items), tools=tools).calls] == [True, False, False, True]


def block_events(index, block, *deltas, **stop):
    return [
        {"type": "content_block_start", "index": index, "content_block": block},
        *({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas),
        {"type": "content_block_stop", "index": index, **stop},
    ]


def tool_use(id, name="f", **input):
    return {"type": "tool_use", "id": id, "name": name, "input": input}


def json_delta(text):
    return {"type": "input_json_delta", "partial_json": text}


STOP = {"type": "message_delta", "delta": {"stop_reason": "tool_use"}}


class TestAnthropic:
    def test_the_starts_input_counts_only_if_no_text_follows(self):
        events = [*block_events(0, tool_use("1", a=1)), *block_events(1, tool_use("2", b=2), json_delta(A)), STOP]
        assert outcomes(read(events, as_wire="anthropic")) == [F_A, F_A]

    def test_a_call_that_a_proxy_has_split_does_not_run_with_its_defaults(self):
        text = block_events(1, {"type": "text", "text": "\n"})
        events = [*block_events(0, tool_use("1")), *text, *block_events(2, tool_use("2", ""), json_delta(A)), STOP]
        assert outcomes(read(events, as_wire="anthropic")) == [("f", "truncated"), ("", "malformed")]

    def test_arguments_at_a_text_blocks_index_are_not_lost(self):
        turn = read([*block_events(0, {"type": "text", "text": "Hi"}, json_delta(A)), STOP], as_wire="anthropic")
        assert (outcomes(turn), turn.messages()[0]["content"][0]["text"]) == ([("", "malformed")], "Hi")

    def test_an_empty_signature_erases_none(self):
        signatures = ({"type": "signature_delta", "signature": text} for text in ("S", ""))
        events = [*block_events(0, {"type": "thinking", "thinking": "Hm"}, *signatures), STOP]
        assert read(events, as_wire="anthropic").messages()[0]["content"][0]["signature"] == "S"

    def test_server_tools_never_become_calls_and_go_back_whole(self):
        search = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}
        novel = {"type": "novel_tool_use", "id": "n", "name": "f", "input": {}}
        cited = [{"type": "citations_delta", "citation": {"url": "u"}}, {"type": "text_delta", "text": "Hi"}]
        events = [
            *block_events(0, search, json_delta(A)),
            *block_events(1, novel),
            *block_events(2, {"type": "text"}, *cited),
        ]
        turn = read([*events, STOP], as_wire="anthropic")
        assert (turn.calls, turn.provider_calls) == ((), ("web_search",))
        text = {"type": "text", "text": "Hi", "citations": [{"url": "u"}]}
        assert turn.messages() == [{"role": "assistant", "content": [search | {"input": {"a": 1}}, novel, text]}]

    def test_a_fallback_takes_back_the_calls_before_it(self):
        fallback = {"type": "fallback", "from": {"model": "a"}, "to": {"model": "b"}}
        events = [
            *block_events(0, {"type": "thinking", "thinking": "hm", "signature": "s"}),
            *block_events(1, tool_use("1", a=1)),
            *block_events(2, tool_use("2", a=1)),
            *block_events(3, fallback),
            *block_events(4, tool_use("3", a=1)),
            STOP,
        ]
        turn = read(events, declare(f={"additionalProperties": True}), "anthropic")
        assert (outcomes(turn), turn.retracted) == ([F_A, ("f", "withdrawn"), F_A], {"1"})
        ran = []
        assistant, user = turn.run({"f": lambda a: ran.append(a)})
        assert (ran, assistant["content"]) == ([1], [fallback, tool_use("3", a=1)])
        assert [result["tool_use_id"] for result in user["content"]] == ["3"]

    @pytest.mark.parametrize(("text", "reason"), [(A, "withdrawn"), ('{"a', "truncated"), ("", "truncated")])
    def test_an_incomplete_block_never_runs(self, text, reason):
        events = [*block_events(0, tool_use("1"), json_delta(text), incomplete=True), STOP]
        assert outcomes(read(events, as_wire="anthropic")) == [("f", reason)]


class TestGemini:
    def streamed(self, *entries, end=True):
        parts = [{"name": "f", "willContinue": True}]
        for path, value, *more in entries:
            kind = {str: "stringValue", bool: "boolValue"}.get(type(value), "numberValue")
            entry = {"jsonPath": path, "willContinue": bool(more)} | ({} if value is None else {kind: value})
            parts.append({"partialArgs": [entry], "willContinue": True})
        events = [candidate({"functionCall": part}) for part in parts + [{}] * end]
        return outcomes(read([*events, candidate(finish="STOP")], as_wire="gemini"))[0][1]

    def test_paths(self):
        found = self.streamed(
            ("$.a[0].b", 3.0), ("$.a[1]", None), ("$['x.\\'y']", False), ("$.s", "x", ...), ("$.s", None)
        )
        assert repr(found) == repr({"a": [{"b": 3}, None], "x.'y": False, "s": "x"})

    def test_values_out_of_order(self):
        found = self.streamed(("$.a.b", "x", ...), ("$.c[0]", 1), ("$.a.b", "y"), ("$.a.d", 2), ("$.c[1]", 3))
        assert found == {"a": {"b": "xy", "d": 2}, "c": [1, 3]}

    @pytest.mark.parametrize(
        "paths", [("$.a", "$.a"), ("$.a", "$.a.b"), ("$.a[1]",), ("$.a[0]", "$.a.b"), ("a",), ("$[0]",)]
    )
    def test_paths_that_add_up_to_no_object(self, paths):
        assert self.streamed(*((path, 1) for path in paths)) == "malformed"

    def test_a_call_or_string_that_never_ends(self):
        assert self.streamed(end=False) == self.streamed(("$.a", 1), end=False) == "truncated"
        assert self.streamed(("$.a", "x", ...)) == "truncated"

    @pytest.mark.parametrize(("finish", "expected"), [("STOP", {"a": 1}), ("MAX_TOKENS", "truncated")])
    def test_a_streamed_call_that_ends_with_the_turn(self, finish, expected):
        start = {"name": "f", "partialArgs": [{"jsonPath": "$.a", "numberValue": 1}], "willContinue": True}
        events = [candidate({"functionCall": start}), candidate({"functionCall": {}}, finish=finish)]
        assert outcomes(read(events, as_wire="gemini")) == [("f", expected)]
        whole = candidate({"functionCall": {"name": "f", "args": {"a": 1}}}, finish=finish)
        assert outcomes(read([whole], as_wire="gemini")) == [F_A]

    def test_an_unspecified_block_reason_is_none(self):
        feedback = {"promptFeedback": {"blockReason": "BLOCKED_REASON_UNSPECIFIED"}}
        assert outcomes(read([feedback, *events_of("gemini", Script([F_A]))], as_wire="gemini")) == [F_A]

    def test_a_filter_in_the_same_event_comes_before_the_release(self):
        event = candidate({"functionCall": {"name": "f", "args": {"a": 1}}}, finish="SAFETY")
        assert outcomes(read([event], as_wire="gemini")) == [("f", "withdrawn")]

    def test_a_blocked_prompt(self):
        turn = read([{"promptFeedback": {"blockReason": "SAFETY"}}], as_wire="gemini")
        assert (turn.finish, turn.complete) == ("SAFETY", False)

    def test_a_continuation_is_not_the_end(self):
        assert read([candidate(finish="CONTINUATION"), candidate(finish="STOP")], as_wire="gemini").complete

    def test_provider_parts_and_signed_text_go_back_as_they_came(self):
        parts = [
            {"executableCode": {"code": "1"}},
            {"toolCall": {"toolType": "GOOGLE_SEARCH_WEB"}, "thoughtSignature": "AAAA"},
            {"text": "a"},
            {"text": "", "thoughtSignature": "BBBB"},
            {"text": "b"},
        ]
        turn = read([*map(candidate, parts), candidate(finish="STOP")], as_wire="gemini")
        assert turn.provider_calls == ("code_execution", "GOOGLE_SEARCH_WEB")
        assert turn.messages() == [{"role": "model", "parts": parts}]


def test_bedrock_server_tools_never_become_calls_and_go_back_whole():
    use = {"toolUse": {"toolUseId": "s", "name": "nova_grounding", "type": "server_tool_use", "input": {"q": "x"}}}
    result = {"toolResult": {"toolUseId": "s", "content": [{"text": "found"}]}}
    turn = streamcalls.parse({"output": {"message": {"content": [use, result]}}, "stopReason": "end_turn"})
    assert (turn.calls, turn.provider_calls) == ((), ("nova_grounding",))
    assert turn.messages() == [{"role": "assistant", "content": [use, result]}]


def test_bedrocks_empty_fields_are_absent():
    use = {"toolUse": {"toolUseId": "1", "name": "f", "type": "", "input": {"a": 1}}}
    content = [{"reasoningContent": {"redactedContent": b"", "text": "Hm"}}, use]
    turn = streamcalls.parse({"output": {"message": {"content": content}}, "stopReason": "tool_use"})
    thought = turn.messages({"1": ""})[0]["content"][0]
    assert (outcomes(turn), thought) == ([F_A], {"reasoningContent": {"reasoningText": {"text": "Hm"}}})


def test_a_cohere_plan_is_reasoning_and_goes_back_as_a_plan():
    start, *rest = events_of("cohere", Script([F_A], "Text"))
    turn = read(
        [start, {"type": "tool-plan-delta", "delta": {"message": {"tool_plan": "Plan"}}}, *rest], as_wire="cohere"
    )
    assert (turn.reasoning, turn.text) == ("Plan", "Text")
    assert turn.messages({"call_0": ""})[0].keys() == {"role", "tool_plan", "tool_calls"}


def test_ollama_calls_that_are_alike_are_separate_calls():
    line = ollama_line(tool_calls=[{"function": {"name": "f", "arguments": {"a": 1}}}])
    assert outcomes(read([line, line | {"done": True}], as_wire="ollama")) == [F_A, F_A]
    assert release_points([line, line]) == [0, 1]
