"""`python -m benchmarks.against REVISION [ROW...]` prints what this checkout costs beside an earlier commit."""

import argparse
import gc
import importlib.util
import io
import statistics
import subprocess
import sys
import tarfile
import tempfile
import time
from functools import partial
from pathlib import Path

import streamcalls
from tests.support.sdks import Mock
from tests.support.syntaxes import SYNTAXES
from tests.support.wires import WIRES

from . import forms
from .inputs import SMALL, TOOL_LIST, script
from .ours import LOOP, one_by_one

COLUMNS = [SMALL, "source code, 10 KB", "records, 10 KB", "text only, 10 KB"]
RELAYED_WIRES = ("openai-chat", "openai-responses", "anthropic")
SECONDS_A_CELL = 0.5
FEWEST_TURNS = 9
SECONDS_A_TURN = 0.003  # Short, so that both sides meet the same load on the machine.


def package_at(revision, folder):
    root = Path(__file__).parent.parent
    archive = subprocess.run(["git", "archive", revision, "streamcalls"], cwd=root, capture_output=True, check=True)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    spec = importlib.util.spec_from_file_location("earlier", Path(folder, "streamcalls", "__init__.py"))
    package = sys.modules["earlier"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    return package


class Request:
    """An SDK's stream anew for each reading, so that making its objects is part of the cost."""

    def __init__(self, name, wire):
        self.ask = partial(Mock(forms.body(name, wire)).chunks, wire)

    def __iter__(self):
        return iter(self.ask())


def valid_calls(events, package):
    return [(event.name, event.arguments) for event in events if type(event) is package.ToolCall]


def wrapped(package, chunks, tools, syntax):
    return valid_calls(package.wrap(chunks, tools, syntax=syntax), package)


def pushed(package, chunks, tools, syntax):
    parser = package.Parser(tools, syntax=syntax)
    return valid_calls([*(call for chunk in chunks for call in parser.feed(chunk)), *parser.close()], package)


def live(package, chunks, tools, syntax):
    return valid_calls(package.wrap(chunks, tools, syntax=syntax).events(), package)


def awaited(package, chunks, tools, syntax):
    async def read():
        return [call async for call in package.awrap(one_by_one(chunks), tools, syntax=syntax)]

    return valid_calls(LOOP.run_until_complete(read()), package)


def relayed(package, chunks, tools, syntax):
    relay = package.relay(chunks, tools, syntax=syntax)
    assert sum(map(len, relay))
    return valid_calls(relay.turn.calls, package)


def rows():
    """Each row's label, its way of reading, what makes its chunks from an input's name, and its options."""
    for wire in WIRES:
        for form, make in forms.BY_NAME.items():
            yield f"{wire}, {form}", wrapped, partial(make, wire=wire), {"wire": wire}
        yield f"{wire}, through the SDK", wrapped, partial(Request, wire=wire), {"wire": wire}
        for way in (pushed, live, awaited, *([relayed] if wire in RELAYED_WIRES else [])):
            yield f"{wire}, bytes, {way.__name__}", way, partial(forms.body, wire=wire), {"wire": wire}
    for syntax in SYNTAXES:
        yield f"{syntax}, text", wrapped, partial(forms.text, syntax=syntax), {"syntax": syntax}
    for way in (pushed, live, awaited, relayed):
        yield f"hermes, text, {way.__name__}", way, forms.text, {"syntax": "hermes"}


def knows(package, options):
    try:
        package.Parser(**options)
    except ValueError:
        return False
    return True


def seconds(read, times):
    start = time.process_time()
    for _ in range(times):
        read()
    return time.process_time() - start


def ratio(now, earlier):
    """The median over many turns, in which the two take turns to go first."""
    times = max(1, round(SECONDS_A_TURN / (seconds(earlier, 3) / 3)))
    ratios, deadline = [], time.perf_counter() + SECONDS_A_CELL
    while time.perf_counter() < deadline or len(ratios) < FEWEST_TURNS:
        first, second, third, fourth = (seconds(read, times) for read in (now, earlier, earlier, now))
        ratios.append((first + fourth) / (second + third))
    return statistics.median(ratios)


def cell(earlier, way, chunks, options, name):
    packages, syntax = (streamcalls, earlier), options.get("syntax")
    readers = [partial(way, package, chunks, package.Toolset(TOOL_LIST), syntax) for package in packages]
    if any(read() != script(name).calls for read in readers):
        return "wrong calls"
    gc.collect()
    gc.freeze()
    return f"{ratio(*readers):.2f}x"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("revision")
    parser.add_argument("rows", nargs="*", default=[""], help="only the rows whose label has one of these in it")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        earlier = package_at(given.revision, folder)
        print(" " * 40, *(f"{name:>20}" for name in COLUMNS))
        for label, way, make, options in rows():
            if knows(earlier, options) and any(wanted in label for wanted in given.rows):
                cells = (cell(earlier, way, make(name), options, name) for name in COLUMNS)
                print(f"{label:40}", *(f"{text:>20}" for text in cells), flush=True)


if __name__ == "__main__":
    main()
