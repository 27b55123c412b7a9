import compileall
import gc
from pathlib import Path

import pytest

import streamcalls

from .inputs import script, size_of
from .tables import Result, tables

RESULTS = []


def pytest_addoption(parser):
    parser.addoption("--bodies", type=Path, help="also run on the recorded response bodies in this folder")


def pytest_configure(config):
    compileall.compile_dir(Path(streamcalls.__file__).parent, quiet=1)  # As pip has done for the peers.
    config.option.benchmark_quiet = True  # The tables below say the same in terms of chunks and ratios.


def pytest_terminal_summary(terminalreporter):
    for title, table in tables(RESULTS).items():
        terminalreporter.write(f"\n{title}\n\n{table}\n")


@pytest.fixture
def measure(benchmark):
    """Times `read()`, checks that it gave the right calls, and files the best time under a table's row and column.

    With `versus`, another row and column, the cell is the ratio of this cost to that one.
    """

    def run(table, row, column, read, *, name=None, chunks=1, versus=None, expected=None, size=1, figure=None):
        if name:
            expected, size = script(name).calls, size_of(script(name))
        gc.collect()
        gc.freeze()  # Else the collector's walk over the inputs and the SDKs is billed to whoever triggers it.
        assert benchmark(read) == expected
        gc.unfreeze()
        labels = {"table": table, "row": row, "column": column, "chunks": chunks, "size": size, "versus": versus}
        benchmark.extra_info.update(labels, figure=figure)
        if benchmark.stats:
            RESULTS.append(Result(**benchmark.extra_info, seconds=benchmark.stats["min"]))

    return run


def pytest_collection_modifyitems(items):
    for item in items:
        if not item.get_closest_marker("benchmark"):
            item.add_marker(pytest.mark.benchmark(max_time=0.3, min_rounds=3))
