"""What the tests give to `--approve`."""

import asyncio
import threading

_terminal = threading.Lock()


def approve(call):
    path = call.arguments.get("path", "")
    if path == "ask":
        with _terminal:
            print("May it?", flush=True)
            return input() == "y"
    if path == "fail":
        raise KeyError(call.arguments)
    return not path.startswith("/") or "Stay in the project."


async def approve_later(call):
    await asyncio.sleep(0)
    return approve(call)
