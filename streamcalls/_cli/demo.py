"""The stream of `--demo`. Its server glues all its calls together, and then runs out of tokens inside the last."""

import json
import time
from collections.abc import Iterator
from typing import Any

_STRING = {"type": "string"}
TOOLS = [
    {"name": "get_weather", "parameters": {"type": "object", "properties": {"city": _STRING}, "required": ["city"]}},
    {"name": "write_file", "parameters": {"type": "object", "properties": {"path": _STRING, "content": _STRING}}},
]
_CALLS = [
    ("get_weather", '{"city": "Oslo"}'),
    ("get_weather", '{"city": "Nairobi"}'),
    ("write_file", '{"path": "pack.txt", "content": "Oslo: a coat. Nairo'),
]
INTRODUCTION = f"""\
The server sent this in small pieces, with no ids to part the calls, and then ran out of tokens:

    {"".join(name + arguments for name, arguments in _CALLS)}

streamcalls splits the glued calls, checks each, and refuses the cut one:
"""


def _cut(text: str) -> list[str]:
    return [text[at : at + 4] for at in range(0, len(text), 4)]


def _choices() -> Iterator[dict[str, Any]]:
    for piece in _cut("I'll check the weather and write down what to pack."):
        yield {"delta": {"content": piece}}
    for name, arguments in _CALLS:
        for field, text in (("name", name), ("arguments", arguments)):
            for piece in _cut(text):
                yield {"delta": {"tool_calls": [{"index": 0, "function": {field: piece}}]}}
    yield {"delta": {}, "finish_reason": "length"}


def pieces(is_paced: bool) -> Iterator[bytes]:
    for choice in _choices():
        yield f"data: {json.dumps({'choices': [choice]})}\n\n".encode()
        if is_paced:
            time.sleep(0.04)
