import asyncio

import pytest

import streamcalls

from ..support.sdks import Mock
from ..support.wires import Script, body_of, compact, events_of, response_of
from .checking import STAND_IN, WIRES, events_in
from .clients import SDKS, sdk_errors

SCRIPT = Script([("save", {"text": "x" * 200}), ("wipe", {})], "Let me see.")
every_wire = pytest.mark.parametrize("wire", WIRES)


@pytest.fixture
def quick_timer(monkeypatch):
    monkeypatch.setattr("streamcalls._relay.relayer.KEEP_ALIVE_SECONDS", 0.001)


class Upstream:
    """Gives its pieces, and before the one at `stalls_at` waits until it is told to go on."""

    def __init__(self, wire, script=SCRIPT, stalls_at=None, pause=0):
        self.pause = pause
        self.pieces = body_of(wire, events_of(wire, script))
        self.stalls_at, self.go_on = stalls_at, asyncio.Event()
        self.given, self.is_closed, self.tasks = 0, False, set()

    async def __aiter__(self):
        try:
            for at, piece in enumerate(self.pieces):
                self.tasks.add(asyncio.current_task())
                await (self.go_on.wait() if at == self.stalls_at else asyncio.sleep(self.pause))
                self.given += 1
                yield piece
        finally:
            self.is_closed = True


def is_keep_alive(piece):
    (event, *rest) = events_in([piece])
    is_empty = event.get("choices") == [{"index": 0, "delta": {}, "finish_reason": None}]
    return not rest and (is_empty or event.get("type") in ("ping", "keepalive"))


async def until_given(upstream, count):
    while upstream.given < count:
        await asyncio.sleep(0)


async def until_kept_alive(relay, times=3):
    pieces = []
    while sum(map(is_keep_alive, pieces)) < times:
        pieces.append(await anext(relay))
    return pieces


@pytest.mark.integration
@every_wire
def test_an_async_sdk_stream_with_an_async_approve(wire):
    async def approve(call):
        return call.name == "save"

    async def main():
        mock = Mock(body_of(wire, events_of(wire, SCRIPT)), is_async=True)
        pieces = [piece async for piece in streamcalls.arelay(await mock.ask(wire), approve=approve)]
        return pieces, mock.open_bodies

    pieces, open_bodies = asyncio.run(main())
    calls, text = SDKS[wire](pieces)
    assert ([call[1] for call in calls], text, open_bodies) == (["save", STAND_IN], SCRIPT.text, 0)


@pytest.mark.integration
@every_wire
def test_a_stalled_server_gets_no_keep_alives_and_loses_nothing(wire, quick_timer):
    async def main():
        upstream, pieces = Upstream(wire, stalls_at=20), []

        async def read():
            async for piece in streamcalls.arelay(upstream):
                pieces.append(piece)

        reading = asyncio.create_task(read())
        await until_given(upstream, 20)
        before = len(pieces)
        await asyncio.sleep(0.02)
        assert len(pieces) <= before + 1  # One may be owed for the last chunk.
        upstream.go_on.set()
        await reading
        return pieces

    assert [call[1:] for call in SDKS[wire](asyncio.run(main()))[0]] == SCRIPT.calls


@pytest.mark.integration
@every_wire
def test_a_slow_approve_is_kept_alive(wire, quick_timer):
    async def main():
        asked, answer = asyncio.Event(), asyncio.Event()

        async def approve(call):
            asked.set()
            return await answer.wait()

        relay, pieces = streamcalls.arelay(Upstream(wire), approve=approve), []
        while not asked.is_set():
            pieces.append(await anext(relay))
        pieces += await until_kept_alive(relay)
        answer.set()
        return pieces + [piece async for piece in relay]

    assert [call[1:] for call in SDKS[wire](asyncio.run(main()))[0]] == SCRIPT.calls


@every_wire
def test_a_whole_response_is_never_kept_alive(wire, quick_timer):
    async def approve(call):
        await asyncio.sleep(0.01)
        return True

    async def main():
        return [piece async for piece in streamcalls.arelay(compact(response_of(wire, SCRIPT)), approve=approve)]

    (piece,) = asyncio.run(main())
    assert len(streamcalls.parse(piece).calls) == 2 and piece.startswith(b"{")


@every_wire
def test_the_source_is_read_only_as_far_as_the_caller_asks(wire, quick_timer):
    async def main():
        upstream = Upstream(wire, pause=0.002)
        async with streamcalls.arelay(upstream) as relay:
            await anext(relay)
            await asyncio.sleep(0.005)
            at_first = upstream.given
            await until_kept_alive(relay, times=1)
            given = upstream.given
            await asyncio.sleep(0.005)
            return at_first, upstream.given - given

    assert asyncio.run(main()) in ((1, 0), (1, 1))  # A read that was pending ends, and no other starts.


@every_wire
@pytest.mark.parametrize("syntax", [None, "hermes"])
def test_chunks_do_not_get_a_task_each(wire, syntax):
    async def main():
        upstream = Upstream(wire, Script(SCRIPT.calls, "word" * 100))
        assert len([piece async for piece in streamcalls.arelay(upstream, syntax=syntax)]) > 100
        return len(upstream.tasks)

    assert asyncio.run(main()) <= 6


@every_wire
@pytest.mark.parametrize("stalls_at", [2, 20], ids=["in prose", "in a call"])
@pytest.mark.parametrize("how", ["cancelled", "closed by another task"])
def test_leaving_closes_the_source_and_leaves_no_task(wire, stalls_at, how):
    async def main():
        upstream, pieces = Upstream(wire, stalls_at=stalls_at), []
        relay = streamcalls.arelay(upstream)

        async def read():
            async for piece in relay:
                pieces.append(piece)

        reader = asyncio.create_task(read())
        while upstream.given < stalls_at and not reader.done():
            await asyncio.sleep(0)
        await asyncio.sleep(0)
        if how == "cancelled":
            reader.cancel()
        else:
            await relay.aclose()
            upstream.go_on.set()
        await asyncio.wait([reader])
        assert reader.cancelled() if how == "cancelled" else reader.exception() is None
        assert upstream.is_closed and len(asyncio.all_tasks()) == 1 and relay.turn.ending == "cut"
        assert b"save" not in b"".join(pieces) and [piece async for piece in relay] == []

    asyncio.run(main())


@pytest.mark.integration
@every_wire
@pytest.mark.parametrize("fails_at", [2, 20])
def test_a_failure_is_an_error_event_and_then_the_exception(wire, fails_at):
    pieces = []

    async def source():
        for piece in Upstream(wire).pieces[:fails_at]:
            yield piece
        raise ConnectionResetError

    async def main():
        async for piece in streamcalls.arelay(source()):
            pieces.append(piece)

    with pytest.raises(ConnectionResetError):
        asyncio.run(main())
    with pytest.raises(sdk_errors(), match="ConnectionResetError"):
        SDKS[wire](pieces)


@pytest.mark.parametrize("held", ["a built-in call", "text that may be a call"])
def test_what_is_not_yet_a_call_is_kept_alive_too(held, quick_timer):
    patch = {"type": "response.output_item.added", "output_index": 0, "item": {"type": "apply_patch_call"}}
    events = [{"type": "response.created", "response": {"id": "1"}}, patch]
    chunks, syntax = (events, None) if held == "a built-in call" else (["Hi", "<tool_"], "hermes")

    async def source():
        for chunk in chunks:
            yield chunk
        yield chunks[-1] if syntax is None else "c"
        await asyncio.Event().wait()

    async def main():
        async with streamcalls.arelay(source(), syntax=syntax) as relay, asyncio.timeout(10):
            return await until_kept_alive(relay, times=1)

    assert len(asyncio.run(main())) == 2
