"""The round trips of tests/integration/test_real_server.py, through the proxy. The same variables name the server."""

import pytest

from ...serve.servers import running
from .. import test_real_server as direct

pytestmark = direct.pytestmark


@pytest.fixture(autouse=True)
def proxy(monkeypatch):
    with running(direct.SERVER) as proxy:
        monkeypatch.setattr(direct, "SERVER", proxy.url.removesuffix("/v1"))
        yield proxy


def test_a_round_trip(wire, proxy):
    messages, asked = direct.history(wire), []
    stream = direct.ask(wire, messages, asked)
    messages += stream.run()
    assert asked[0] is direct.City.paris and not stream.turn.quirks
    assert direct.is_accepted(wire, messages)
    assert "get_weather ok" in proxy.log


def test_a_call_that_the_token_limit_cuts_off(wire, proxy):
    messages, asked = direct.history(wire), []
    for tokens in range(16, 60):
        stream = direct.ask(wire, messages, asked, tokens)
        reply = stream.run()
        if stream.turn.calls:
            break
    assert ([call.name for call in stream.turn.calls], asked) == (["invalid_tool_call"], [])
    assert direct.is_accepted(wire, messages + reply)
    assert "get_weather truncated" in proxy.log
