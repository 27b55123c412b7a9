"""Each HTTP library's response as a source, from a real server on the loopback address."""

import asyncio
import gzip
import json
import urllib.error
import urllib.request
import zlib
from contextlib import AsyncExitStack
from functools import partial

import aiohttp
import aiohttp.test_utils
import aiohttp.web
import httpx
import httpx2
import pytest

import streamcalls
from streamcalls import Limits, StreamError

from ..support import mode
from ..support.loopback import HOLD, serve
from ..support.reading import essence, iterated, outcomes, release_points, with_quirks
from ..support.sdks import Mock
from ..support.wires import Script, body_of, events_of, response_of

SCRIPT = Script([("f", {"a": 1}), ("g", {"b": "é"})], "Hi")
PIECES = body_of("openai-chat", events_of("openai-chat", SCRIPT))
UNTIL_THE_FIRST_CALL_LEAVES = PIECES[: release_points(PIECES)[0] + 1]
REQUEST = {"model": "m", "messages": []}


async def with_httpx(library, url, stack, stream=True):
    client = stack.enter_context(library.Client(trust_env=False, verify=False, timeout=5))
    return client.send(client.build_request("POST", url, json={}), stream=stream)


async def with_async_httpx(library, url, stack, stream=True):
    client = await stack.enter_async_context(library.AsyncClient(trust_env=False, verify=False, timeout=5))
    return await client.send(client.build_request("POST", url, json={}), stream=stream)


async def with_requests(url, stack, stream=True):
    import requests

    session = stack.enter_context(requests.Session())
    session.trust_env = False
    return session.post(url, json={}, stream=stream, timeout=5)


async def with_urllib3(url, stack, stream=True):
    import urllib3

    return stack.enter_context(urllib3.PoolManager()).request(
        "POST", url, json={}, preload_content=not stream, timeout=5
    )


async def with_urllib(url, stack, stream=True):
    try:
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(url, b"{}", timeout=5)
    except urllib.error.HTTPError as response:
        return response


async def with_aiohttp(url, stack, stream=True):
    session = await stack.enter_async_context(aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(5)))
    response = await session.post(url, json={})
    if not stream:
        await response.read()
    return response


SYNC = {
    "httpx": partial(with_httpx, httpx),
    "httpx2": partial(with_httpx, httpx2),
    "urllib": with_urllib,
}
if mode.is_full:
    SYNC |= {"requests": with_requests, "urllib3": with_urllib3}
ASYNC = {
    "async httpx": partial(with_async_httpx, httpx),
    "async httpx2": partial(with_async_httpx, httpx2),
    "aiohttp": with_aiohttp,
}
every_library = pytest.mark.parametrize("library", SYNC | ASYNC)


def using(library, server, use, **options):
    """What `use` makes of the response, while its client is still open."""

    async def main():
        async with AsyncExitStack() as stack:
            result = use(await (SYNC | ASYNC)[library](server.url, stack, **options))
            return await result if asyncio.iscoroutine(result) else result

    return asyncio.run(main())


async def turn_of(response, is_async, most=None, **options):
    if is_async:
        async with streamcalls.awrap(response, **options) as stream:
            async for call in stream:
                if call.index + 1 == most:
                    break
    else:
        for call in (stream := streamcalls.wrap(response, **options)):
            if call.index + 1 == most:
                break
    return stream.turn


def read(library, server, **options):
    return using(library, server, partial(turn_of, is_async=library in ASYNC), **options)


def gzipped(pieces):
    packer = zlib.compressobj(wbits=31)
    return [packer.compress(piece) + packer.flush(zlib.Z_SYNC_FLUSH) for piece in pieces]


def chunked(pieces):
    return [b"%x\r\n%s\r\n" % (len(piece), piece) for piece in pieces]


CODINGS = {
    "until the connection closes": ({}, list),
    "of a stated length": ({"content-length": "99999"}, list),
    "chunked": ({"transfer-encoding": "chunked"}, chunked),
    "gzip": ({"content-encoding": "gzip"}, gzipped),
    "chunked gzip": ({"transfer-encoding": "chunked", "content-encoding": "gzip"}, lambda body: chunked(gzipped(body))),
}


@every_library
@pytest.mark.parametrize(("headers", "encode"), CODINGS.values(), ids=CODINGS)
def test_a_body_is_read_as_it_arrives_and_closed_on_an_early_exit(library, headers, encode):
    async def leave(response):
        turn = await turn_of(response, library in ASYNC, most=1)
        return turn, await asyncio.to_thread(server.hung_up.wait, 5)

    with serve(lambda _: [*encode(UNTIL_THE_FIRST_CALL_LEAVES), HOLD], headers=headers) as server:
        turn, hung_up = using(library, server, leave)
    assert (outcomes(turn), hung_up) == ([SCRIPT.calls[0], ("g", "truncated")], True)


@every_library
@pytest.mark.parametrize("stream", [True, False], ids=["streamed", "already read"])
def test_a_whole_body_gives_the_turn_of_its_bytes(library, stream):
    with serve(lambda _: [gzip.compress(b"".join(PIECES))], headers={"content-encoding": "gzip"}) as server:
        assert with_quirks(read(library, server, stream=stream)) == with_quirks(iterated(PIECES)[1])


@every_library
def test_an_error_status_has_the_servers_words(library):
    said = {"message": "Slow down", "code": "rate_limit", "param": None}
    with serve(lambda _: {"error": said}, status=429) as server, pytest.raises(StreamError) as caught:
        read(library, server)
    error = caught.value
    assert str(error) == "HTTP 429: the server reported an error: Slow down"
    assert (error.code, error.body, error.turn.ending) == ("rate_limit", said, "cut")


FAILURES = {
    "nothing": (b"", "no reason", 503),
    "words": (b"upstream \x1b[2J down", r"upstream \S+ down", 503),
    "a page": (b"<html><title>Bad Gateway</title><p>nginx", "Bad Gateway.$", 503),
    "an array": (b'[{"error": {"message": "Busy", "status": "UNAVAILABLE"}}]', "Busy$", "UNAVAILABLE"),
    "an event": (b'event: error\ndata: {"error": {"message": "Busy", "code": 7}}\n\n', "Busy$", 7),
    "a heading": (b'{"error": "Unavailable", "message": "Busy"}', "Busy$", 503),
    "a string": (b'{"error": "Busy"}', "Busy$", 503),
    "endless nesting": (b"[" * 200_000, r"\[\[\[", 503),
    "a stream with calls": (b"".join(PIECES), "", 503),
}


@pytest.mark.parametrize(("body", "words", "code"), FAILURES.values(), ids=FAILURES)
def test_whatever_comes_with_an_error_status_is_no_turn(body, words, code):
    with pytest.raises(StreamError, match=f"^HTTP 503: .*{words}") as caught:
        streamcalls.parse(httpx.Response(503, content=body))
    assert (caught.value.code, caught.value.turn.calls, str(caught.value).isprintable()) == (code, (), True)


def test_an_endless_error_body_is_not_read_to_its_end():
    with pytest.raises(StreamError, match="HTTP 500"):
        streamcalls.parse(httpx.Response(500, content=iter(lambda: b"x" * 2**16, None)))


@pytest.mark.integration
def test_a_dropped_connection_raises_what_requests_own_callers_catch():
    import requests

    server = serve(lambda _: chunked(UNTIL_THE_FIRST_CALL_LEAVES), headers={"transfer-encoding": "chunked"})
    with server as server, pytest.raises(requests.exceptions.ChunkedEncodingError):
        read("requests", server)


@pytest.mark.parametrize(
    ("encoding", "body"),
    [
        ("gzip", b"".join(map(gzip.compress, PIECES))),
        ("deflate", zlib.compress(b": " + b"x" * 2**18 + b"\n" + b"".join(PIECES))),
    ],
    ids=["several gzip members", "deflate"],
)
def test_urllibs_body_is_decompressed(encoding, body):
    with serve(lambda _: [body], headers={"content-encoding": encoding}) as server:
        assert with_quirks(read("urllib", server)) == with_quirks(iterated(PIECES)[1])


@pytest.mark.parametrize(
    ("encoding", "body", "cause"),
    [
        ("br", b"x", "compressed as .br"),
        ("gzip", b"plain", "decompressed"),
        ("gzip", gzip.compress(b"x" * 10**6), "limit"),
    ],
    ids=["another coding", "damaged", "swelling"],
)
def test_what_urllibs_body_cannot_be(encoding, body, cause):
    with serve(lambda _: [body], headers={"content-encoding": encoding}) as server:
        with pytest.raises(StreamError, match=cause) as caught:
            using("urllib", server, partial(streamcalls.parse, limits=Limits(event_size=10**5)))
        assert caught.value.turn.calls == ()


@pytest.mark.parametrize("library", SYNC)
def test_parse_takes_a_response(library):
    with serve(lambda _: response_of("openai-chat", SCRIPT)) as server:
        assert outcomes(using(library, server, streamcalls.parse)) == SCRIPT.calls


@every_library
def test_the_wrong_function_for_a_response_names_the_right_one(library):
    wrong, advice = (streamcalls.wrap, r"awrap\(\)") if library in ASYNC else (streamcalls.awrap, r" wrap\(\)")

    def use(response):
        for function in [wrong, streamcalls.parse] if library in ASYNC else [wrong]:
            with pytest.raises(TypeError, match=advice):
                function(response)

    with serve(lambda _: [PIECES[0], HOLD]) as server:
        using(library, server, use)


RESOURCES = {
    "openai-chat": lambda mock: (mock.openai.chat.completions, REQUEST),
    "openai-responses": lambda mock: (mock.openai.responses, {"model": "m", "input": "Hi"}),
    "anthropic": lambda mock: (mock.anthropic.messages, REQUEST | {"max_tokens": 9}),
}


@pytest.mark.integration
@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("way", ["its stream's response", "with_raw_response", "with_streaming_response"])
@pytest.mark.parametrize("wire", RESOURCES)
def test_an_sdks_response_is_read_and_closed(wire, way, is_async):
    async def main():
        resource, request = RESOURCES[wire](mock)
        async with AsyncExitStack() as stack:
            given = getattr(resource, way, resource).create(**request, stream=True)
            if way == "with_streaming_response":
                given = await stack.enter_async_context(given) if is_async else stack.enter_context(given)
            elif is_async:
                given = await given
            turn = await turn_of(given if way.startswith("with") else given.response, is_async)
            return essence(turn), mock.open_bodies

    mock = Mock(body_of(wire, events_of(wire, SCRIPT)), is_async)
    assert asyncio.run(main()) == (essence(iterated(mock.reply)[1]), 0)


@pytest.mark.integration
def test_an_sdks_stream_is_never_bypassed():
    import openai

    class Traced(openai.Stream):
        def __iter__(self):
            for chunk in super().__iter__():
                seen.append(json.loads(chunk.to_json()))
                yield chunk

    stream, seen = Mock(PIECES).ask("openai-chat"), []
    stream.__class__ = Traced
    assert outcomes(iterated(stream)[1]) == SCRIPT.calls
    assert len(seen) == len(PIECES) - 1


@pytest.mark.parametrize(("lingers", "connections"), [(0.005, 1), (5, 2)])
def test_an_async_connection_is_used_again_if_its_body_ends_soon_after_done(lingers, connections):
    peers = set()

    async def answer(request):
        peers.add(request.transport.get_extra_info("peername"))
        response = aiohttp.web.StreamResponse()
        await response.prepare(request)
        await response.write(b"".join(PIECES))
        await asyncio.sleep(lingers)
        return response

    async def main():
        app = aiohttp.web.Application()
        app.router.add_post("/", answer)
        server = aiohttp.test_utils.TestServer(app, host="127.0.0.1")
        async with server, httpx.AsyncClient(trust_env=False, verify=False) as client:
            for _ in range(2):
                response = await client.send(client.build_request("POST", str(server.make_url("/"))), stream=True)
                assert len([call async for call in streamcalls.awrap(response)]) == 2

    asyncio.run(main())
    assert len(peers) == connections


def test_urllib_fails_on_a_body_that_is_shorter_than_its_length():
    with serve(lambda _: PIECES[:-1], headers={"content-length": str(len(b"".join(PIECES)))}) as server:
        response = asyncio.run(with_urllib(server.url, None))
        with pytest.raises(StreamError, match=f"closed {len(PIECES[-1])} bytes before"):
            list(streamcalls.wrap(response))
