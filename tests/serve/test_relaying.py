"""What a client gets from the three endpoints."""

import gzip
import json
import os
import re
import socket
import threading
import time
from http.client import IncompleteRead

import pytest

import streamcalls

from ..support.syntaxes import WRITERS
from ..support.wires import Script, response_of
from .servers import END, PATHS, POLICY, TOOLS, answer, chunked, head, pieces_of, question, running, streamed, whole

GOOD, BAD, FORBIDDEN = ("write", {"path": "a"}), ("write", {"size": 1}), ("write", {"path": "/etc/x"})
CHAT = PATHS["openai-chat"]
STRIDE = 1 if os.environ.get("HYPOTHESIS_PROFILE") == "long" else 23  # Bytes between the deaths that are tried.
every_wire = pytest.mark.parametrize("wire", PATHS)
both_forms = pytest.mark.parametrize("stream", [True, False])


def calls_in(response):
    """Each call's name and arguments, or the name of the tool that a stand-in is for."""
    assert response.status == 200
    calls = streamcalls.parse(response.body).calls
    return [
        call.arguments["tool"] if call.name == "invalid_tool_call" else (call.name, call.arguments) for call in calls
    ]


def ask_sdk(wire, url, stream):
    import anthropic
    import openai

    request = {"model": "m", "tools": TOOLS[wire], "stream": stream}
    sdk = anthropic.Anthropic if wire == "anthropic" else openai.OpenAI
    with sdk(base_url=url, api_key="dummy", max_retries=0) as client:
        if wire == "anthropic":
            response = client.messages.create(messages=[], max_tokens=9, **request)
        elif wire == "openai-chat":
            response = client.chat.completions.create(messages=[], **request)
        else:
            response = client.responses.create(input="Hi", **request)
        if not stream:
            return streamcalls.parse(response)
        chunks = list(response)
    list(read := streamcalls.wrap(chunks))
    return read.turn


@pytest.mark.integration
@pytest.mark.parametrize(
    ("base", "version"), [("", "/v1"), ("/v1/", "/v1"), ("/openai/v1", "/openai/v1"), ("/v4", "/v4")]
)
def test_the_printed_base_url_suits_both_sdks(upstream, base, version):
    with running(upstream.url + base) as proxy:
        for wire, path in PATHS.items():
            for stream in (True, False):
                upstream.reply = answer(wire, Script([GOOD, BAD], "Hi"), stream)
                turn = ask_sdk(wire, proxy.url, stream)
                assert (turn.text, [call.name for call in turn.calls]) == ("Hi", ["write", "invalid_tool_call"])
                added = path if (wire, base) == ("anthropic", "/v4") else path.removeprefix("/v1")
                assert upstream.seen[-1].target == version + added


@every_wire
@both_forms
def test_only_valid_and_approved_calls_are_sent(upstream, guard, wire, stream):
    upstream.reply = answer(wire, Script([FORBIDDEN, GOOD, BAD]), stream)
    response = guard.ask(PATHS[wire], question(wire, stream=stream))
    assert calls_in(response) == ["write", GOOD, "write"]
    assert b"Stay in the project." in response.body and b"/etc/x" not in response.body


def test_an_async_policy(upstream):
    upstream.reply = answer("openai-chat", Script([FORBIDDEN, GOOD]))
    with running(upstream.url, "--approve", f"{POLICY}:approve_later") as proxy:
        assert calls_in(proxy.ask(CHAT, question())) == ["write", GOOD]


@pytest.mark.parametrize(
    "target",
    [
        *("/chat/completions", "/v1/chat/completions/", "/v1//chat//completions", "//v1/chat/completions"),
        *("/v1/chat/%63ompletions", "/v1/chat%2Fcompletions", "/V1/Chat/Completions", "/v1/chat/completions;x=1"),
        "/openai/deployments/m/chat/completions?api-version=1&q=%2F+%7e",
    ],
)
def test_every_spelling_of_an_endpoint_is_relayed_and_goes_on_as_written(upstream, proxy, target):
    upstream.reply = answer("openai-chat", Script([BAD]))
    assert calls_in(proxy.ask(target, question())) == ["write"]
    assert upstream.seen[0].target == target


def test_text_arrives_while_the_upstream_is_still_at_work(upstream, proxy):
    pieces, has_arrived = answer("openai-chat", Script([GOOD], "Hi")), threading.Event()
    upstream.reply = [*pieces[:3], lambda _: has_arrived.wait(30), *pieces[3:]]
    with proxy.open(CHAT, question()) as response:
        assert any(b'"Hi"' in line for line in iter(response.readline, b""))
        has_arrived.set()
        assert b'"write"' in response.read()


@both_forms
@pytest.mark.parametrize("kind", ["text/plain", "application/json", "text/event-stream"])
def test_the_answer_has_the_form_that_was_asked_for_whatever_came_or_was_claimed(upstream, proxy, stream, kind):
    script = Script([GOOD, BAD])
    right_kind = "text/event-stream" if stream else "application/json"
    for reply in (
        streamed(pieces_of("openai-chat", script), kind),
        whole(response_of("openai-chat", script), 200, kind),
    ):
        upstream.reply = reply
        response = proxy.ask(CHAT, question(stream=stream))
        assert (calls_in(response), response.headers.get_content_type()) == ([GOOD, "write"], right_kind)


@both_forms
def test_compressed_bodies_are_read_in_both_directions(upstream, proxy, stream):
    script, request = Script([GOOD, BAD]), json.dumps(question(stream=stream)).encode()
    body = b"".join(pieces_of("openai-chat", script)) if stream else answer("openai-chat", script, False)[1]
    upstream.reply = whole(gzip.compress(body), 200, "application/json", "Content-Encoding: gzip", 'ETag: "1"')
    response = proxy.ask(CHAT, gzip.compress(request), headers={"Content-Encoding": "gzip", "Accept-Encoding": "br"})
    assert calls_in(response) == [GOOD, "write"]
    assert (response.headers["Content-Encoding"], response.headers["ETag"]) == (None, None)
    (seen,) = upstream.seen
    assert (seen.body, seen.headers["Content-Encoding"], seen.headers["Accept-Encoding"]) == (request, None, "identity")


@pytest.mark.parametrize("tools", [None, [], [{"type": "web_search"}], [{"type": "openrouter:web_search"}]])
def test_without_tools_calls_need_only_be_whole_and_text_is_not_searched(upstream, guard, tools):
    markup = WRITERS["hermes"]([GOOD])
    upstream.reply = answer("openai-chat", Script([BAD], markup))
    response = guard.ask(CHAT, {"model": "Qwen3-8B", "stream": True, "tools": tools})
    assert (calls_in(response), streamcalls.parse(response.body).text) == ([BAD], markup)


@every_wire
@pytest.mark.parametrize(
    ("more", "calls"),
    [
        ({"model": "Qwen3-8B"}, [GOOD]),
        ({"model": "unheard-of"}, []),
        ({"model": ["Qwen3-8B"]}, []),
        ({"model": "Qwen3-8B", "tool_choice": "none"}, []),
        ({"model": "Qwen3-8B", "tool_choice": {"type": "none"}}, []),
    ],
)
def test_a_leaked_call_is_found_by_the_requests_model(upstream, guard, wire, more, calls):
    upstream.reply = answer(wire, Script(text=WRITERS["hermes"]([GOOD])))
    assert calls_in(guard.ask(PATHS[wire], question(wire, **more))) == calls


def test_arguments_are_retyped_only_with_coerce(upstream, proxy, guard):
    upstream.reply = answer("openai-chat", Script([("write", {"path": "a", "size": "3"})]))
    assert calls_in(proxy.ask(CHAT, question())) == ["write"]
    assert calls_in(guard.ask(CHAT, question())) == [("write", {"path": "a", "size": 3})]


@pytest.mark.parametrize("body", [b"", b"model=m", b"[]", b'{"model": "m"', b"[" * 10**5, b'{"tools": [1]}'], ids=len)
def test_a_request_whose_tools_cannot_be_known_is_refused(upstream, proxy, body):
    response = proxy.ask(CHAT, body)
    assert (response.status, upstream.seen) == (400, [])
    assert "request's" in json.loads(response.body)["error"]["message"]


def test_a_queued_response_passes_and_one_that_came_at_once_is_relayed(upstream, proxy):
    request = question("openai-responses", stream=False, background=True)
    upstream.reply = whole({"id": "resp_1", "object": "response", "status": "queued", "output": []})
    assert proxy.ask("/v1/responses", request).body == upstream.reply[1]
    upstream.reply = answer("openai-responses", Script([BAD]), stream=False)
    assert calls_in(proxy.ask("/v1/responses", request)) == ["write"]


@every_wire
@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ([], "did not answer"),
        ([b"not HTTP\r\n\r\n"], "did not answer"),
        (whole(b""), "empty"),
        (whole(b"<html>Sign in</html>", 200, "text/html"), "Sign in"),
        (whole({"error": {"message": "Busy"}}), "Busy"),
        (whole(b"not gzip", 200, "application/json", "Content-Encoding: gzip"), "upstream"),
    ],
)
def test_a_whole_response_that_fails_is_a_502_in_the_wires_form(upstream, proxy, wire, reply, message):
    upstream.reply = reply
    response = proxy.ask(PATHS[wire], question(wire, stream=False))
    body = json.loads(response.body)
    assert (response.status, body.get("type")) == (502, "error" if wire == "anthropic" else None)
    assert message in body["error"]["message"]


@pytest.mark.integration
def test_an_upstream_that_is_not_running():
    import anthropic
    import openai

    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with running(f"http://127.0.0.1:{reserved.getsockname()[1]}") as proxy:
            for wire in PATHS:
                with pytest.raises((openai.APIStatusError, anthropic.APIStatusError), match="502.*did not answer"):
                    ask_sdk(wire, proxy.url, stream=True)


@every_wire
@pytest.mark.parametrize("form", ["chunked", "of a length", "until closed", "whole", "whole until closed"])
def test_an_upstream_that_dies_at_any_byte_gives_an_error_and_no_call(upstream, proxy, wire, form):
    script, stream = Script([GOOD], "Hi", cut=lambda text: [text[:5], text[5:]] if text else []), "whole" not in form
    reply = answer(wire, script, stream)
    if "until closed" in form:
        reply = [head(), *(pieces_of(wire, script) if stream else reply[1:])]
    elif form == "of a length":
        reply = whole(b"".join(pieces_of(wire, script)), 200, "text/event-stream")
    sent = b"".join(reply)
    # The turn is whole once the wire's last event has come, whatever HTTP has left to say.
    ending = len(sent.removesuffix(END).rstrip())
    # Some servers stop after the stop reason. Without a length or chunks, a death between lines looks the same.
    stop = {"openai-chat": b'"finish_reason":"tool_calls"', "anthropic": b'"stop_reason":"tool_use"'}
    stop_at = sent.rindex(stop.get(wire, b"response.completed")) if form == "until closed" else len(sent)
    between_lines = {at for found in re.finditer(b"\n", sent) for at in found.span() if at > stop_at}
    for size in sorted({*range(0, len(sent), STRIDE), *range(ending - 20, len(sent))}):
        upstream.reply = [sent[:size]]
        try:
            response = proxy.ask(PATHS[wire], question(wire, stream=stream))
        except IncompleteRead as broken:  # Clients retry this, unless an error event has come before it.
            assert stream and b'"write"' not in broken.partial and b'"api_error"' not in broken.partial, size
            continue
        if b'"write"' in response.body:  # Where an error's message quotes the name, the quotes are escaped.
            assert size >= ending or size in between_lines, sent[:size][-60:]
            assert calls_in(response) == [GOOD]
            continue
        with pytest.raises(streamcalls.StreamError) as failure:
            streamcalls.parse(response.body)
        assert failure.value.body and not failure.value.turn.calls, size
        assert response.status == 502 or stream, size


@every_wire
def test_a_connection_to_the_upstream_is_used_again(upstream, wire):
    first, *pieces, end = answer(wire, Script([GOOD], "Hi"))
    ports = []

    def end_late(connection):
        ports.append(connection.getpeername()[1])
        time.sleep(0.005)
        connection.sendall(end)

    upstream.reply = [first.replace(b"Connection: close\r\n", b""), *pieces, end_late]
    upstream.keeps_alive = True
    with running(upstream.url) as proxy:
        for _ in range(6):
            assert calls_in(proxy.ask(PATHS[wire], question(wire))) == [GOOD]
    assert len(set(ports)) <= 3  # On a busy machine, an end may come too late.


def test_a_body_that_stays_open_after_done_holds_up_no_call(upstream, proxy):
    upstream.reply = [*answer("openai-chat", Script([GOOD]))[:-1], lambda connection: connection.recv(1)]
    assert calls_in(proxy.ask(CHAT, question())) == [GOOD]


@pytest.mark.integration
@every_wire
def test_the_sdks_raise_when_a_stream_breaks_off(upstream, proxy, wire):
    upstream.reply = answer(wire, Script([GOOD], "Hi"))[:-4]
    with pytest.raises(Exception, match="(?i)connection"):
        ask_sdk(wire, proxy.url, stream=True)


@pytest.mark.parametrize("pieces", [0, 3, 5], ids=["before the headers", "in the text", "in a call"])
def test_a_client_that_leaves_closes_the_upstream_request(upstream, proxy, pieces):
    is_waiting, is_closed = threading.Event(), threading.Event()

    def wait(connection):
        is_waiting.set()
        try:
            connection.recv(1)
        finally:
            is_closed.set()

    upstream.reply = [*answer("openai-chat", Script([GOOD], "Hi"))[:pieces], wait]
    body = json.dumps(question()).encode()
    with socket.create_connection(("127.0.0.1", proxy.port), 20) as client:
        client.sendall(b"POST /chat/completions HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n" % len(body))
        client.sendall(body)
        assert is_waiting.wait(20) and (not pieces or client.recv(1))
    assert is_closed.wait(20)


def test_a_policy_that_waits_for_a_person_stalls_no_other_stream(upstream, guard):
    upstream.reply = answer("openai-chat", Script([("write", {"path": "ask"})], "Hi"))
    waiting = [guard.open(CHAT, question()) for _ in range(40)]  # More than a pool has threads.
    upstream.reply = answer("openai-chat", Script([GOOD]))
    assert calls_in(guard.ask(CHAT, question())) == [GOOD]
    guard.process.stdin.write(b"y\n" * 40)
    guard.process.stdin.flush()
    for response in waiting:
        with response:
            assert [call.name for call in streamcalls.parse(response.read()).calls] == ["write"]


def test_the_log_has_a_line_a_turn_and_no_body_or_header(upstream):
    calls = [("write", {"path": "SECRET"}), ("write", {"path": "/SECRET"}), ("x\x1b[2J", {})]
    no_ids = [piece.replace(b'"id":"call_0",', b"") for piece in pieces_of("openai-chat", Script(calls, "SECRET"))]
    replies = [
        streamed(no_ids),
        answer("openai-chat", Script([GOOD, ("write", {"path": "fail", "key": "SECRET"})])),
        [streamed([])[0], chunked(b'data: {"error": {"message": "SECRET"}}\n\n'), END],
        whole(b"SECRET", 429),
    ]
    with running(upstream.url, "--approve", f"{POLICY}:approve") as proxy:
        bodies = []
        for upstream.reply in replies:
            bodies.append(proxy.ask(f"{CHAT}?key=SECRET", question(user="SECRET"), headers={"Cookie": "SECRET"}).body)
        assert proxy.ask("/v1/models", headers={"Bad name": "SECRET"}).status == 400
        lines = [line.partition(": ")[2] for line in proxy.log.splitlines()]
        assert "SECRET" not in proxy.log
    assert lines[0] == "calls; write ok, write refused, x\\x1b[2J unknown_tool; quirks id_missing"
    assert lines[1].startswith("failed: the policy raised KeyError at ") and lines[1].endswith("unsent, write unsent")
    assert lines[2:4] == ["failed: the upstream reported an error", "the upstream answered 429"]
    assert b'"error"' in bodies[1] and b"write" not in bodies[1]
