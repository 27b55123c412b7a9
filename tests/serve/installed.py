"""`python -m tests.serve.installed` sends calls through the installed `streamcalls serve`, on each wire."""

import sysconfig
import tempfile
from pathlib import Path

import streamcalls

from ..support.reading import outcomes
from ..support.wires import Script
from .servers import PATHS, Upstream, answer, question, running

COMMAND = [Path(sysconfig.get_path("scripts")) / "streamcalls", "serve"]
SCRIPT = Script([("write", {"path": "a"}), ("write", {"path": 1})])


def main():
    with (
        tempfile.TemporaryDirectory() as folder,
        Upstream() as upstream,
        running(upstream.url, command=COMMAND, cwd=folder) as proxy,
    ):
        for wire, path in PATHS.items():
            upstream.reply = answer(wire, SCRIPT)
            valid, invalid = outcomes(streamcalls.parse(proxy.ask(path, question(wire)).body))
            assert (valid, invalid[0]) == (SCRIPT.calls[0], "invalid_tool_call"), wire


if __name__ == "__main__":
    main()
