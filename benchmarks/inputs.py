"""What the benchmarks read: turns of several shapes and sizes, in fragments of 4 characters."""

import argparse
import inspect
import itertools
from functools import cache

import streamcalls
from tests.support.syntaxes import tools_for
from tests.support.wires import Script, dumps

SIZES = {"50 B": 50, "1 KB": 1000, "7 KB": 7000, "10 KB": 10_000, "20 KB": 20_000, "100 KB": 100_000, "1 MB": 1_000_000}
ONE, SMALL = "one small call", "five small calls"
_WEATHER = {
    "type": "object",
    "properties": {"location": {"type": "string"}, "unit": {"type": "string", "enum": ["celsius", "fahrenheit"]}},
    "required": ["location"],
}
_ROW = {
    "type": "object",
    "properties": {
        "id": {"type": "integer"},
        "name": {"type": "string"},
        "price": {"type": "number"},
        "tags": {"type": "array", "items": {"type": "string"}},
    },
    "required": ["id", "name"],
}
TOOL_LIST = [
    {"name": "get_weather", "parameters": _WEATHER},
    {"name": "add_rows", "parameters": {"type": "object", "properties": {"rows": {"type": "array", "items": _ROW}}}},
    *tools_for([("get_capital", {"country": ""}), ("write_file", {"path": "", "content": ""})]),
]
TOOLS = streamcalls.Toolset(TOOL_LIST)


def _filled(text, size):
    return (text * (size // len(text) + 1))[:size]


def _file(text, size):
    content = _filled(text, size)
    return Script([("write_file", {"content": content[: size * size // len(dumps({"content": content}))]})])


def _records(size):
    rows = (
        {"id": n, "name": f"part {n * 7919 % 1000}", "price": n % 97 + 0.25, "tags": ["new", "é"]}
        for n in itertools.count()
    )
    return Script([("add_rows", {"rows": list(itertools.islice(rows, max(1, size // 70)))})])


SHAPES = {
    "source code": lambda size: _file(inspect.getsource(argparse), size),
    "records": _records,
    "braces and escapes": lambda size: _file('{"k": "}\\"{"}\n\t\\{{}}', size),
    "text only": lambda size: Script(
        text=_filled("No tool is needed to answer that, so here are some words. ", size).strip()
    ),
}


INPUTS = [SMALL, *(f"{shape}, 10 KB" for shape in SHAPES)]


@cache
def script(name):
    """`ONE`, `SMALL`, or a shape and a size, as in `"records, 10 KB"`."""
    if name == ONE:
        return Script(script(SMALL).calls[:1])
    if name != SMALL:
        shape, size = name.split(", ")
        return SHAPES[shape](SIZES[size])
    places = [("Lisbon, Portugal", "celsius"), ("Portland, OR", "fahrenheit"), ("Osaka, Japan", "celsius")]
    weather = [("get_weather", {"location": location, "unit": unit}) for location, unit in places]
    return Script([*weather, ("get_capital", {"country": "Canada"}), ("get_capital", {"country": "Peru"})])


def size_of(script):
    return len(script.text) + sum(len(dumps(arguments)) for _, arguments in script.calls)
