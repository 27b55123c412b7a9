"""How the proxy starts and stops."""

import os
import signal
import subprocess
import sys
from http.client import IncompleteRead

import pytest

import streamcalls

from ..support import mode
from ..support.docs import example
from ..support.wires import Script
from .servers import COMMAND, PATHS, POLICY, ROOT, answer, question, running

MAIN = "import sys; from streamcalls._cli import main; sys.exit(main())"


def complaint(*arguments, command=COMMAND):
    done = subprocess.run([*command, *arguments], capture_output=True, text=True, cwd=ROOT, timeout=30)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    return done.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"),
    mode.sample(
        [
            ("127.0.0.1:1", "must be a URL such as"),
            ("localhost:1", "must be a URL such as"),
            ("ftp://127.0.0.1", "must be a URL such as"),
            ("http://", "must be a URL such as"),
            ("http://127.0.0.1:port", "must be a URL such as"),
            ("http://user:SECRET@127.0.0.1:1", "no user"),
            ("http://127.0.0.1:1?key=SECRET", "query"),
            ("{url}/v1/chat/completions", "is an endpoint"),
            ("{url} --port {port}", "is the upstream's"),
            ("http://127.0.0.1:1 --port {port}", "in use"),
            ("{url} --port 65536", "0-65535"),
            ("{url} --host=", "--host"),
            ("{url} --syntax unheard-of", "hermes"),
            ("{url} --approve=", "MODULE:FUNCTION"),
            ("{url} --approve policy.py:approve", "MODULE:FUNCTION"),
            ("{url} --approve missing:approve", "No module named 'missing'"),
            (f"{{url}} --approve {POLICY}:missing", "no attribute 'missing'"),
            (f"{{url}} --approve {POLICY}:asyncio", "not a function"),
        ],
        4,
    ),
)
def test_what_keeps_it_from_starting_gets_one_line(upstream, arguments, cause):
    line = complaint(*arguments.format(url=upstream.url, port=upstream.server_port).split())
    assert cause in line and "SECRET" not in line


def test_without_the_extra(upstream):
    command = [sys.executable, "-c", f"import sys; sys.modules['aiohttp'] = None; {MAIN}", "serve"]
    assert ".[serve]" in complaint(upstream.url, command=command)


def test_the_docs_policy_is_found_in_the_current_folder(upstream, tmp_path):
    (tmp_path / "rules.py").write_text(example("policy").partition("\nbody = ")[0])
    calls = [("write_file", {"path": "a/b"}), ("write_file", {"path": "a/../../b"})]
    upstream.reply = answer("openai-chat", Script(calls))
    script = [sys.executable, "-P", "-c", MAIN, "serve"]  # Like an installed script, it lacks that folder on its path.
    options = {"command": script, "cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(ROOT)}}
    with running(upstream.url, "--approve", "rules:policy", **options) as proxy:
        turn = streamcalls.parse(proxy.ask(PATHS["openai-chat"], question(tools=None)).body)
    assert [call.name for call in turn.calls] == ["write_file", "invalid_tool_call"]


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_breaks_open_streams_off_with_no_call(upstream, number):
    with running(upstream.url, "--approve", f"{POLICY}:approve") as proxy:
        script, responses = Script([("write", {"path": "ask"})], "Hi"), []
        for wire, path in PATHS.items():
            upstream.reply = [*answer(wire, script)[:-4], lambda connection: connection.recv(1)]
            responses.append(proxy.open(path, question(wire)))
        upstream.reply = answer("openai-chat", script)
        with proxy.open(PATHS["openai-chat"], question()):
            assert proxy.process.stdout.readline() == b"May it?\n"
            proxy.process.send_signal(number)
            assert proxy.process.wait(20) == 0
        for response in responses:
            with response, pytest.raises(IncompleteRead) as failure:
                response.read()
            turn = streamcalls.parse(failure.value.partial)
            assert (turn.text, turn.calls) == ("Hi", ())
        assert len(proxy.log.splitlines()) == 4
