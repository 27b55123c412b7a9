"""The command, run as a person runs it."""

import json
import os
import signal
import subprocess

import pytest

from ..support.reading import declare
from ..support.syntaxes import WRITERS
from .running import COMMAND, calls_in, command, pieces_of

CALLS = [("f", {"a": "é"}), ("g", {"b": 2})]
TOOLS = json.dumps(declare("f", "g"), indent=1)
BODY = b"".join(pieces_of(CALLS))


@pytest.fixture(autouse=True)
def buffered_output(monkeypatch):
    """Else a missing flush would go unseen."""
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)


def test_a_file_and_a_pipe_print_one_object_a_call(tmp_path):
    (tmp_path / "body").write_bytes(BODY)
    status, lines, _ = command(tmp_path / "body")
    assert (status, lines) == command(input=BODY)[:2] == command("-", input=BODY)[:2]
    fields = {"index": 1, "id": "call_1", "name": "g", "namespace": None, "raw": '{"b": 2}', "kind": "function"}
    assert (status, lines[1]) == (0, {"event": "ToolCall", "ok": True, "arguments": {"b": 2}, **fields})


@pytest.mark.parametrize(
    "saved",
    [
        json.dumps({"model": "m", "tools": declare("f", "g")}),
        "\ufeff\r\n\r\n" + TOOLS.replace("\n", "\r\n"),
        "// tools\r" + TOOLS.replace("\n", " /* a: [ */\r") + " # end",
        TOOLS.replace('"name": "f"', '"description": "see http://x/*", "name": "f"'),
    ],
)
def test_tools_files_as_people_save_them(tmp_path, saved):
    (tmp_path / "tools").write_bytes(saved.encode())
    status, lines, _ = command("--tools", tmp_path / "tools", input=b"".join(pieces_of([*CALLS, ("h", {})])))
    assert (status, calls_in(lines)) == (1, [*CALLS, ("h", "unknown_tool")])


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (TOOLS.encode("utf-16"), "not UTF-8"),
        (b"[\n{]", "line 2"),
        (b"", "not JSON"),
        (b"[1]", "tool 0"),
        (None, "No such file"),
    ],
)
def test_a_bad_tools_file_is_bad_usage(tmp_path, saved, cause):
    if saved is not None:
        (tmp_path / "tools").write_bytes(saved)
    status, lines, complaint = command("--tools", tmp_path / "tools", input=BODY)
    assert (status, lines) == (2, []) and cause in complaint


@pytest.mark.parametrize("arguments", [["missing"], ["."], ["--syntax", "x"], ["--demo", "file"], ["--choice", "-1"]])
def test_bad_usage(arguments):
    status, lines, complaint = command(*arguments)
    assert (status, lines) == (2, []) and "streamcalls: " in complaint


def test_a_cut_stream_is_mentioned():
    status, lines, complaint = command(input=b"".join(pieces_of(CALLS)[:-3]))
    assert (status, calls_in(lines)) == (0, CALLS) and "cut off" in complaint


def test_a_stream_error_comes_after_the_calls_and_stays_text():
    status, lines, complaint = command(input=BODY.replace(b"[DONE]", b"") + b'data: {"error": "\\u001b[2J\\nBusy"}\n\n')
    assert (status, calls_in(lines)) == (1, CALLS)
    assert complaint == "streamcalls: the server reported an error: \\x1b[2J\\nBusy\n"


@pytest.mark.parametrize(
    ("syntax", "saved"),
    [
        ("Qwen/Qwen3-Coder-30B", b"\xef\xbb\xbf" + WRITERS["qwen3-xml"](CALLS).replace("\n", "\r\n").encode()),
        ("llama3-json", WRITERS["llama3-json"](CALLS).encode()),
        ("hermes", b"".join(pieces_of([], WRITERS["hermes"](CALLS)))),
        ("hermes", b"".join(pieces_of([], WRITERS["hermes"](CALLS), "ollama"))),
        ("hermes", b": waiting\r\n\r\nretry: 5\nid: 1\n" + BODY),
        ("hermes", b":) " + WRITERS["hermes"](CALLS).encode()),
        ("hermes", b"id: 5 is the one.\n" + WRITERS["hermes"](CALLS).encode()),
    ],
)
def test_a_syntax_reads_raw_text_or_a_bodys_text(syntax, saved):
    status, lines, _ = command("--syntax", syntax, input=saved)
    assert (status, calls_in(lines)) == (0, CALLS)


def test_events_below_other_text_are_pointed_out_and_read_only_when_asked():
    saved = b"$ curl -sN $SERVER\n" + BODY
    status, lines, complaint = command("--syntax", "hermes", input=saved)
    assert (status, lines) == (0, []) and "give --wire" in complaint
    status, lines, complaint = command("--syntax", "hermes", "--wire", "openai-chat", input=saved)
    assert (status, calls_in(lines), complaint) == (0, CALLS, "")


def test_a_body_of_comments_alone_is_no_raw_text():
    saved = b": waiting\n\n" * 2
    assert command("--syntax", "hermes", input=saved) == command(input=saved)
    assert command(input=saved)[0] == 1


def test_the_demo_and_live_lines():
    status, lines, told = command("--demo")
    assert (status, [line.get("reason") for line in lines]) == (0, [None, None, "truncated"])
    assert "".join(line["name"] + line["raw"] for line in lines) in told
    lines = command("--live", input=b"".join(pieces_of(CALLS[:1], "Hi")))[1]
    assert [line["event"] for line in lines] == ["Text", "CallStarted", "ArgumentText", "ArgumentValue", "ToolCall"]


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize(("ending", "status"), [("Ctrl-C", 130), ("a closed pipe", 141)])
def test_a_call_is_printed_on_release_and_the_end_is_quiet(ending, status):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(COMMAND, **pipes, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as process:
        process.stdin.write(b"".join(pieces_of(CALLS)[:-3]))
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["name"] == "f"
        if ending == "Ctrl-C":
            process.send_signal(signal.SIGINT)
        else:
            process.stdout.close()
            process.stdin.close()
        assert (process.wait(30), process.stderr.read()) == (status, b"")


@pytest.mark.parametrize("arguments", [[], ["--live"]])
def test_a_terminal_gets_a_summary_that_the_stream_cannot_drive(arguments):
    ours, theirs = pytest.importorskip("pty").openpty()
    body = b"".join(pieces_of([("f\x1b[2J", {"k\x07": "v\x9b\r"})], "\x1b]0;title"))
    subprocess.run([*COMMAND, *arguments], input=body, stdout=theirs, env=os.environ | {"NO_COLOR": "1"}, check=True)
    shown = os.read(ours, 10_000).decode().replace("\r\n", "\n")
    os.close(ours)
    os.close(theirs)
    assert shown.replace("\n", "").isprintable()
    assert "[0] f\\x1b[2J" in shown and "v\\x9b\\r" in shown and "1 valid, 0 invalid" in shown
