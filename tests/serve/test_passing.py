"""What the proxy passes on unread, and what it refuses."""

import gzip
import http.client
import json
import socket

import pytest

from ..support.wires import Script
from .servers import PATHS, answer, question, running, streamed, whole

CHAT = PATHS["openai-chat"]
OTHERS = [
    ("GET", "/v1/responses/resp_1?stream=true"),
    ("GET", "/v1/responses/resp_1/input_items"),
    ("GET", "/v1/responses/models"),
    ("POST", "/v1/responses/resp_1/cancel"),
    ("POST", "/v1/responses/compact"),
    ("GET", "/v1/chat/completions"),
    ("GET", "/v1/chat/completions/chat_1/messages"),
    ("POST", "/v1/threads/thread_1/messages"),
    ("POST", "/v1/messages/batches"),
    ("POST", "/v1/models/gemini:generateContent"),
    ("POST", "/api/chat"),
    ("DELETE", "/v1/models/m"),
    ("GET", "/"),
]
FREE_OF_CALLS = [
    ("GET", "/v1/models"),
    ("GET", "/models/Qwen/Qwen3-8B"),
    ("GET", "/api/v0/models/"),
    ("POST", "/v1/messages/count_tokens?beta=true"),
    ("POST", "/v1/responses/input_tokens"),
    ("OPTIONS", "/v1/chat/completions"),
]


@pytest.mark.parametrize(("method", "target"), OTHERS + FREE_OF_CALLS)
def test_other_requests_pass_unchanged_unless_calls_could_get_past_a_policy(upstream, proxy, guard, method, target):
    packed, body = gzip.compress(b"anything"), b"\xff not JSON" if method == "POST" else b""
    upstream.reply = whole(packed, 201, "text/odd", "Content-Encoding: gzip")
    response = proxy.ask(target, body, method, {"Accept-Encoding": "gzip"})
    assert (response.status, response.body, response.headers["Content-Encoding"]) == (201, packed, "gzip")
    assert (response.headers["Content-Type"], response.length, response.chunked) == ("text/odd", 0, False)
    seen = upstream.seen.pop()
    assert (seen.method, seen.target, seen.body, seen.headers["Accept-Encoding"]) == (method, target, body, "gzip")
    status = guard.ask(target, body, method).status
    assert (status, len(upstream.seen)) == ((201, 1) if (method, target) in FREE_OF_CALLS else (403, 0))


@pytest.mark.parametrize(("background", "status"), [(True, 403), ("true", 403), (False, 200), (None, 200)])
def test_a_policy_refuses_background(upstream, guard, background, status):
    upstream.reply = answer("openai-responses", Script(text="Hi"))
    assert guard.ask("/v1/responses", question("openai-responses", background=background)).status == status


def test_an_error_status_passes_unchanged(upstream, guard):
    upstream.reply = whole(b"Slow down", 429, "text/plain", "Retry-After: 3")
    response = guard.ask(CHAT, question())
    assert (response.status, response.body, response.headers["Retry-After"]) == (429, b"Slow down", "3")


def test_head_has_a_length_and_no_body(upstream, proxy):
    upstream.reply = whole(b"12345")[:1]
    response = proxy.ask("/v1/models", method="HEAD")
    assert (response.status, response.headers["Content-Length"], response.body) == (200, "5", b"")


def test_a_passed_body_that_breaks_off_does_not_look_whole(upstream, proxy):
    upstream.reply = streamed([b"half"])[:-1]
    with pytest.raises(http.client.IncompleteRead):
        proxy.ask("/v1/files/f/content")


@pytest.mark.parametrize("target", [CHAT, "/v1/embeddings"])
def test_headers_go_on_but_for_those_of_one_hop_and_none_is_kept(upstream, target):
    theirs = ["Set-Cookie: a=1", "Set-Cookie: b=2", "X-Request-Id: r", "Connection: x-hop", "X-Hop: 1", "Alt-Svc: h3"]
    upstream.reply = streamed([answer("openai-chat", Script(text="Hi"), False)[1]], "application/json", *theirs)
    kept = {"Authorization": "Bearer " + "k" * 20_000, "X-Api-Key": "k", "Cookie": "c=3", "Anthropic-Beta": "b"}
    hops = {
        "Connection": "Upgrade, X-Hop",
        "X-Hop": "1",
        "Upgrade": "h2c",
        "TE": "trailers",
        "Proxy-Authorization": "p",
    }
    with running(upstream.url.replace("127.0.0.1", "localhost")) as proxy:  # A jar ignores an IP address's cookies.
        response = proxy.ask(target, question(), headers=kept | hops)
        proxy.ask(target, question())
    first, second = (dict(seen.headers) for seen in upstream.seen)
    assert first == second | kept and set(second) == {"Host", "Accept-Encoding", "Content-Length"}
    assert (first["Host"], json.loads(upstream.seen[0].body)) == (f"localhost:{upstream.server_port}", question())
    assert (response.headers.get_all("Set-Cookie"), response.headers["X-Request-Id"]) == (["a=1", "b=2"], "r")
    assert "X-Hop" not in response.headers and "Alt-Svc" not in response.headers


def test_a_client_that_expects_100_and_sends_chunks(upstream, proxy):
    upstream.reply = whole(b"ok")
    with socket.create_connection(("127.0.0.1", proxy.port), 20) as client, client.makefile("rb") as lines:
        client.sendall(
            b"PUT /f HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n"
        )
        assert (lines.readline(), lines.readline()) == (b"HTTP/1.1 100 Continue\r\n", b"\r\n")
        client.sendall(b"2\r\nab\r\n1\r\nc\r\n0\r\n\r\n")
        assert lines.readline().startswith(b"HTTP/1.1 200")
    assert (upstream.seen[0].body, upstream.seen[0].headers["Expect"]) == (b"abc", None)


def test_it_talks_to_the_upstream_alone_and_follows_no_redirect(upstream, proxy):
    with type(upstream)() as other:
        place = other.url.removeprefix("http://")
        upstream.reply = whole(b"", 307, "text/plain", f"Location: {other.url}/v1/chat/completions")
        for target in (f"{other.url}/x", f"//{place}/x", f"/@{place}/x"):
            response = proxy.ask(target, headers={"Host": place})
            assert (response.status, response.headers["Location"]) == (307, f"{other.url}/v1/chat/completions")
        assert proxy.ask(CHAT, question()).status == 502  # The client would follow it, and get its calls unread.
        assert (len(upstream.seen), other.seen) == (4, [])


def test_a_redirect_within_the_upstream_leads_back_through_the_proxy(upstream):
    upstream.reply = whole(b"", 307, "text/plain", f"Location: {upstream.url}/api/v1/chat/completions?a=%20")
    with running(f"{upstream.url}/api") as proxy:
        response = proxy.ask(f"{CHAT}/", question())
    assert (response.status, response.headers["Location"]) == (307, f"{CHAT}?a=%20")


@pytest.mark.parametrize(
    ("target", "headers", "status"),
    [
        ("/v1/models/../chat/completions", {}, 400),
        ("/v1/%2e%2e/admin", {}, 400),
        ("/v1/chat/completions/.", {}, 400),
        ("/v1/chat/completions%00", {}, 400),
        ("/v1/chat/completions%3Fx", {}, 400),
        (CHAT, {"Content-Encoding": "gzip"}, 400),
        (CHAT, {"Host": "rebound.example:8411"}, 403),
        (CHAT, {"Host": "localhost.example"}, 403),
        (CHAT, {"Host": "127.0.0.1.example"}, 403),
        (CHAT, {"Content-Length": str(2**26 + 1)}, 413),
    ],
)
def test_a_refusal_is_json_and_reaches_no_upstream(upstream, proxy, target, headers, status):
    response = proxy.ask(target, question(), headers=headers)
    assert (response.status, upstream.seen) == (status, []) and json.loads(response.body)["error"]["message"]


def test_the_size_limit_is_on_the_decompressed_request(upstream, proxy):
    response = proxy.ask(CHAT, gzip.compress(b" " * (2**26 + 1), 1), headers={"Content-Encoding": "gzip"})
    assert (response.status, upstream.seen) == (413, [])


def test_a_websocket_is_refused(upstream, proxy):
    response = proxy.ask("/v1/responses", headers={"Connection": "Upgrade", "Upgrade": "WebSocket"})
    assert (response.status, upstream.seen) == (426, [])


@pytest.mark.parametrize("host", ["localhost", "LocalHost.:1", "app.localhost:80", "[::1]:8411", "[::1]", "127.0.0.2"])
def test_local_hosts_are_served(upstream, proxy, host):
    upstream.reply = whole(b"ok")
    assert proxy.ask("/v1/models", headers={"Host": host}).body == b"ok"
