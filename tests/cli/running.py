"""The command as a process."""

import json
import subprocess
import sys

from ..support.wires import Script, body_of, events_of

COMMAND = [sys.executable, "-m", "streamcalls"]


def pieces_of(calls, text="", wire="openai-chat"):
    return body_of(wire, events_of(wire, Script(calls, text)))


def command(*arguments, input=b""):
    done = subprocess.run([*COMMAND, *arguments], input=input, capture_output=True)
    assert b"Traceback" not in done.stderr
    return done.returncode, [json.loads(line) for line in done.stdout.splitlines()], done.stderr.decode()


def output_of(*arguments):
    return subprocess.check_output([*COMMAND, *arguments], text=True)


def calls_in(lines):
    return [(line["name"], line.get("arguments", line.get("reason"))) for line in lines if "ok" in line]
