"""A guarded client of httpx or httpx2, sync or async, behaves as the given one does but for the calls."""

import asyncio
import gzip
import json
import logging
import os
import subprocess
import sys
from pathlib import Path

import anyio
import pytest

import streamcalls

from ..support.loopback import HOLD
from ..support.reading import declare
from ..support.wires import Script, body_of, chat_response, chunk, events_of, piece
from .drivers import BREAK

CHAT = "openai-chat"
WHOLE = {"model": "m", "messages": [{"role": "user", "content": "Hi"}], "tools": declare("write")}
STREAMED = WHOLE | {"stream": True}
SCRIPT = Script([("write", {"text": "All."})], "On it.")
GOOD = body_of(CHAT, events_of(CHAT, SCRIPT))
CUT = body_of(CHAT, [chunk(content="On it."), piece('{"text": "Hal', "write", "c1"), chunk("length")])
PROSE, HALF = CUT[:1], CUT[:2]
STAND_IN = {"name": "invalid_tool_call", "arguments": '{"tool": "write", "error": "It was cut off."}'}
AFTER_A_STAND_IN = STREAMED | {
    "messages": [
        {"role": "assistant", "tool_calls": [{"id": "c1", "type": "function", "function": STAND_IN}]},
        {"role": "tool", "tool_call_id": "c1", "content": "No such tool."},
    ]
}
both_forms = pytest.mark.parametrize("asked", [WHOLE, STREAMED], ids=["whole", "streamed"])
only_async = pytest.mark.parametrize("is_async", [True], ids=["async"])


def names_in(body):
    return [call.name for call in streamcalls.parse(body).calls]


def last_told(seen):
    return json.loads(seen.body)["messages"][-1]["content"]


# The client


def test_it_is_of_the_same_kind_and_leaves_the_given_client_unguarded(driver, server):
    given = driver.plain()
    guarded = streamcalls.guard(given)
    server.reply(CUT)
    server.reply(CUT)
    assert isinstance(guarded, driver.kind)
    assert names_in(driver.post(guarded, json=STREAMED).content) == ["invalid_tool_call"]
    assert driver.post(given, json=STREAMED).content == b"".join(CUT)


def test_every_setting_is_shared(driver):
    given = driver.plain(headers={"x-team": "a"}, timeout=7, follow_redirects=True, max_redirects=2, auth=("u", "p"))
    guarded = streamcalls.guard(given)
    assert (given.headers["x-team"], given.timeout.read, given.max_redirects) == ("a", 7, 2)
    settings = [name for name in dir(given) if not name.startswith("_") and not callable(getattr(given, name))]
    assert "cookies" in settings
    assert [name for name in settings if getattr(guarded, name) is not getattr(given, name)] == []


def test_a_later_change_to_either_client_holds(driver, server):
    given, statuses = driver.plain(), []
    guarded = streamcalls.guard(given)
    given.headers = {"x-team": "b"}
    guarded.auth = ("u", "p")
    guarded.event_hooks = {"response": [driver.hook(lambda response: statuses.append(response.status_code))]}
    server.reply(GOOD, headers={"set-cookie": "seat=1"})
    server.reply(GOOD)
    driver.post(guarded, json=STREAMED)
    driver.post(guarded, json=STREAMED, auth=None)
    first, second = (seen.headers for seen in server.seen)
    assert (first["x-team"], first["authorization"], statuses) == ("b", "Basic dTpw", [200, 200])
    assert (second["cookie"], second["authorization"]) == ("seat=1", None)


@pytest.mark.parametrize("closes_the_given", [False, True])
def test_closing_either_closes_both(driver, closes_the_given):
    given = driver.plain()
    guarded = streamcalls.guard(given)
    driver.call(given if closes_the_given else guarded, "close")
    assert given.is_closed and guarded.is_closed
    with pytest.raises(RuntimeError, match="has been closed"):
        driver.post(guarded, json=STREAMED)


def test_with_gives_the_guarded_client_and_closes_the_given(driver):
    given = driver.plain()
    guarded = streamcalls.guard(given)

    async def use():
        async with guarded as entered:
            return entered

    if driver.is_async:
        assert driver.wait(use()) is guarded
    else:
        with guarded as entered:
            assert entered is guarded
    assert given.is_closed


def test_a_guarded_client_cannot_be_guarded_again(driver):
    with pytest.raises(TypeError, match="guarded already"):
        streamcalls.guard(driver.guarded())


def test_wrong_arguments_are_refused_at_once(library):
    async def waits(call):
        return True

    with library.Client(transport=library.BaseTransport()) as client:
        pytest.raises(TypeError, streamcalls.guard, client, approve=waits)
        pytest.raises(ValueError, streamcalls.guard, client, syntax="no-such-syntax")
        pytest.raises(ValueError, streamcalls.guard, client, approve=print, validate=False)
    with pytest.raises(TypeError, match="not object"):
        streamcalls.guard(object())


@pytest.mark.integration
def test_copies_of_an_sdks_client_stay_guarded(driver, server):
    import openai

    kind = openai.AsyncOpenAI if driver.is_async else openai.OpenAI
    sdk = kind(base_url=server.url, api_key="dummy", http_client=driver.guarded(timeout=7))
    for copy in (sdk.with_options(max_retries=0), sdk.copy(api_key="other")):
        server.reply(CUT)
        (call,) = driver.wait(copy.chat.completions.create(**WHOLE)).choices[0].message.tool_calls
        assert (call.function.name, copy.timeout.read) == ("invalid_tool_call", 7)


@pytest.mark.integration
@pytest.mark.parametrize("checker", [["mypy"], ["pyright", "--pythonpath", sys.executable]], ids=lambda c: c[0])
def test_type_checkers_see_the_same_type(checker, tmp_path):
    kinds = ["httpx.Client", "httpx.AsyncClient", "httpx2.Client", "httpx2.AsyncClient"]
    lines = [f"typing.assert_type(streamcalls.guard({kind}()), {kind})" for kind in kinds]
    (tmp_path / "user.py").write_text("\n".join(["import httpx, httpx2, streamcalls, typing", *lines]), "utf-8")
    root = str(Path(__file__).parents[2])
    # Without the last, pyright's launcher looks for a newer version online.
    settings = {"MYPYPATH": root, "PYTHONPATH": root, "PYRIGHT_PYTHON_IGNORE_WARNINGS": "1"}
    command = [sys.executable, "-m", *checker, "user.py"]
    checked = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=os.environ | settings)
    assert checked.returncode == 0, checked.stdout


# Requests


def test_a_redirect_is_followed_with_the_mended_request_and_its_answer_is_guarded(driver, server):
    server.reply([], 307, {"location": "/elsewhere"})
    server.reply(CUT)
    response = driver.post(driver.guarded(follow_redirects=True), json=AFTER_A_STAND_IN)
    assert (response.url.path, [earlier.status_code for earlier in response.history]) == ("/elsewhere", [307])
    assert names_in(response.content) == ["invalid_tool_call"] and last_told(server.seen[1]) == "It was cut off."


def test_an_auth_flow_sees_the_body_that_is_sent_and_may_try_again(driver, server):
    class Signing(driver.library.Auth):
        requires_request_body = requires_response_body = True

        def auth_flow(self, request):
            challenge = yield request
            request.headers["signature"] = f"{challenge.text} {len(request.content)}"
            yield request

    server.reply([b"nonce"], 401)
    server.reply(CUT)
    response, (_, seen) = driver.post(driver.guarded(auth=Signing()), json=AFTER_A_STAND_IN), server.seen
    assert (seen.headers["signature"], last_told(seen)) == (f"nonce {len(seen.body)}", "It was cut off.")
    assert names_in(response.content) == ["invalid_tool_call"]


def test_hooks_run_once_on_what_the_server_gets_and_sends(driver, server):
    requests, responses = [], []
    read = driver.library.Response.aread if driver.is_async else driver.library.Response.read
    hooks = {"request": [driver.hook(requests.append)], "response": [read, driver.hook(responses.append)]}
    server.reply(CUT)
    assert names_in(driver.post(driver.guarded(event_hooks=hooks), json=AFTER_A_STAND_IN).content) == [STAND_IN["name"]]
    assert [message.content for message in requests + responses] == [server.seen[0].body, b"".join(CUT)]


def test_a_compressed_request_keeps_its_bytes_unless_it_is_mended(driver, server):
    client, headers = driver.guarded(), {"content-encoding": "gzip"}
    bodies = [gzip.compress(json.dumps(asked).encode()) for asked in (STREAMED, AFTER_A_STAND_IN)]
    for body in bodies:
        server.reply(GOOD)
        assert names_in(driver.post(client, content=body, headers=headers).content) == ["write"]
    kept, mended = server.seen
    assert (kept.body, kept.headers["content-encoding"]) == (bodies[0], "gzip")
    assert (last_told(mended), mended.headers["content-encoding"]) == ("It was cut off.", None)


@pytest.mark.parametrize("headers", [{}, {"content-encoding": "gzip"}], ids=["plain", "gzip"])
def test_a_request_that_cannot_be_read_is_not_sent(driver, server, headers):
    response = driver.post(driver.guarded(), content=b"neither gzip nor JSON", headers=headers)
    assert (response.status_code, server.seen) == (400, [])
    assert "the request's body" in response.json()["error"]["message"]


def test_another_endpoint_passes_only_without_a_policy(driver, server):
    server.reply(CUT)
    assert driver.post(driver.guarded(), "/embeddings", json={}).content == b"".join(CUT)
    assert driver.post(streamcalls.guard(driver.plain(), approve=bool), "/embeddings", json={}).status_code == 403


# Answers


@both_forms
def test_a_compressed_answer_is_read_and_its_other_headers_are_kept(driver, server, asked):
    server.reply([gzip.compress(b"".join(CUT))], headers={"content-encoding": "gzip", "x-request-id": "r1"})
    response = driver.open(driver.guarded(), json=asked)
    assert names_in(b"".join(driver.pieces(response))) == ["invalid_tool_call"]
    assert response.headers["x-request-id"] == "r1" and "content-encoding" not in response.headers
    assert response.is_closed and response.elapsed.total_seconds() > 0


@both_forms
@pytest.mark.parametrize("status", [307, 429, 500])
def test_an_error_or_a_redirect_is_unchanged(driver, server, asked, status):
    server.reply([b"Not now."], status, {"retry-after": "3", "location": "/elsewhere"})
    response = driver.post(driver.guarded(), json=asked)
    assert (response.status_code, response.text, response.headers["retry-after"]) == (status, "Not now.", "3")


def test_a_receipt_is_unchanged(driver, server):
    server.reply([receipt := b'{"id": "r1",  "status": "queued"}'])
    assert driver.post(driver.guarded(), "/responses", json={"background": True}).content == receipt


@pytest.mark.parametrize(
    ("path", "asked", "pieces"),
    [
        ("/chat/completions", STREAMED, GOOD),
        ("/chat/completions", WHOLE, GOOD),
        ("/chat/completions", WHOLE, [json.dumps(chat_response(SCRIPT)).encode()]),
        ("/responses", {"stream": True}, body_of("openai-responses", events_of("openai-responses", SCRIPT))),
        ("/messages", {"stream": True}, body_of("anthropic", events_of("anthropic", SCRIPT))),
    ],
    ids=["chat", "folded", "whole", "responses", "anthropic"],
)
def test_a_connection_is_used_again(driver, server, path, asked, pieces):
    client = driver.guarded()
    for _ in range(2):
        server.reply(pieces)
        assert names_in(driver.post(client, path, json=asked).content) == ["write"]
    assert server.seen[0].peer == server.seen[1].peer


def test_the_calls_do_not_wait_for_a_server_that_keeps_the_body_open(driver, server):
    server.reply([*GOOD, HOLD])
    response = driver.open(driver.guarded(timeout=None), json=STREAMED)
    pieces = driver.pieces(response)
    assert b"All." in next(piece for piece in pieces if b"[DONE]" in piece)
    driver.call(response, "close")
    assert server.hung_up.wait(5)


# Stopping and failing


@pytest.mark.parametrize("reads_some", [False, True])
def test_closing_early_hangs_up(driver, server, caplog, reads_some):
    caplog.set_level(logging.INFO, "streamcalls")
    server.reply([*HALF, HOLD])
    response = driver.open(driver.guarded(), json=STREAMED)
    pieces = driver.pieces(response)
    assert not reads_some or b"On it." in next(pieces)
    assert server.is_holding.wait(5)
    driver.call(response, "close")
    assert server.hung_up.wait(5) and caplog.text.count("closed early") == 1


@only_async
@both_forms
@pytest.mark.parametrize("sent", [[], PROSE, HALF], ids=["nothing", "prose", "half-a-call"])
@pytest.mark.parametrize("by_scope", [False, True], ids=["asyncio", "anyio"])
def test_cancelling_hangs_up_and_leaves_no_task(driver, server, asked, sent, by_scope):
    client = driver.guarded(limits=driver.library.Limits(max_connections=1))

    async def cancel():
        scope = anyio.CancelScope()

        async def ask():
            with scope:
                await client.post("/chat/completions", json=asked)

        task = asyncio.create_task(ask())
        await asyncio.to_thread(server.is_holding.wait, 5)
        await asyncio.sleep(0.02)
        (scope if by_scope else task).cancel()
        await asyncio.wait([task])
        assert scope.cancelled_caught if by_scope else task.cancelled()
        assert await asyncio.to_thread(server.hung_up.wait, 5) and len(asyncio.all_tasks()) == 1

    server.reply([*sent, HOLD])
    server.reply(GOOD)
    driver.wait(cancel())
    assert names_in(driver.post(client, json=asked).content) == ["write"]  # The only connection is free again.


@both_forms
def test_a_stalled_server_is_the_librarys_own_timeout(driver, server, asked):
    server.reply([*HALF, HOLD])
    with pytest.raises(driver.library.ReadTimeout) as raised:
        driver.post(driver.guarded(), json=asked, timeout=driver.library.Timeout(5, read=0.1))
    assert raised.value.request.url.path == "/chat/completions" and server.hung_up.wait(5)


def test_a_stream_that_breaks_off_raises_after_its_text_and_with_no_call(driver, server):
    server.reply([*GOOD[:-1], BREAK])
    received = []
    with pytest.raises(driver.library.RemoteProtocolError):
        received.extend(driver.pieces(driver.open(driver.guarded(), json=STREAMED)))
    turn = streamcalls.parse(b"".join(received))
    assert (turn.text, list(turn.calls)) == ("On it.", [])


def test_a_whole_answer_that_breaks_off_is_a_502(driver, server):
    server.reply([json.dumps(chat_response(SCRIPT)).encode()[:-9], BREAK])
    response = driver.post(driver.guarded(), json=WHOLE)
    assert (response.status_code, response.reason_phrase) == (502, "Bad Gateway")
    assert "broke off" in response.json()["error"]["message"]


def read_with_the_sdk(driver, http_client):
    """openai's stream closes its response at the last event, and asks for nothing more."""
    import openai

    kind = openai.AsyncOpenAI if driver.is_async else openai.OpenAI
    sdk = kind(base_url=driver.url, api_key="dummy", http_client=http_client)
    return list(driver.each(driver.wait(sdk.chat.completions.create(**STREAMED))))


@pytest.mark.integration
def test_a_turn_that_an_sdk_has_read_is_logged_as_sent(driver, server, caplog):
    caplog.set_level(logging.INFO, "streamcalls")
    server.reply(GOOD)
    read_with_the_sdk(driver, driver.guarded())
    lines = [record.message for record in caplog.records if record.name == "streamcalls"]
    assert lines == ["/chat/completions: calls; write ok"]


@pytest.mark.integration
def test_a_policy_that_raises_fails_the_turn_and_is_logged(driver, server, caplog):
    import openai

    server.reply(GOOD)
    with pytest.raises(openai.APIError, match="KeyError"):
        read_with_the_sdk(driver, streamcalls.guard(driver.plain(), approve=lambda call: call.arguments["path"]))
    assert [record.exc_info[0] for record in caplog.records if record.name == "streamcalls"] == [KeyError]


@only_async
@both_forms
def test_an_async_policy_gives_its_reason(driver, server, asked):
    async def policy(call):
        return f"No {call.name} today."

    server.reply(GOOD)
    response = driver.post(streamcalls.guard(driver.plain(), approve=policy), json=asked)
    assert names_in(response.content) == ["invalid_tool_call"] and "No write today." in response.text
