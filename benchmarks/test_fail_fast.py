"""What `fail_fast` costs a good call, beside that call's live events."""

import gc
from time import process_time

import pytest

from . import forms, ours
from .inputs import script, size_of

SHAPES = ["source code", "records"]
MOST_BESIDE_LIVE = 1.5
MOST_GROWTH = 1.5
READERS = {
    "calls with fail_fast": lambda body: ours.sync(body, fail_fast=True),
    "live events with fail_fast": lambda body: ours.live(body, fail_fast=True),
}


def cost_ratio(read, base, rounds):
    """The sides take turns, and each counts with its least CPU time, so that other work on the machine cancels out."""
    least = {read: float("inf"), base: float("inf")}
    gc.collect()
    gc.freeze()
    for _ in range(rounds):
        for side in least:
            start = process_time()
            side()
            least[side] = min(least[side], process_time() - start)
    gc.unfreeze()
    return least[read] / least[base]


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("shape", SHAPES)
def test_beside_live_events(measure, shape, reader):
    name = f"{shape}, 10 KB"
    body, read = forms.body(name), READERS[reader]
    ratio = cost_ratio(lambda: read(body), lambda: ours.live(body), rounds=40)
    measure("Failing fast, beside live events", reader, name, lambda: read(body), name=name, figure=f"{ratio:.2f}x")
    if reader == "calls with fail_fast":  # The other row does both jobs, and is only shown.
        assert ratio <= MOST_BESIDE_LIVE


@pytest.mark.benchmark(max_time=0.1, min_rounds=1)
@pytest.mark.parametrize("shape", SHAPES)
def test_is_flat(measure, shape):
    short, long = f"{shape}, 10 KB", f"{shape}, 1 MB"
    short_body, long_body, read = forms.body(short), forms.body(long), READERS["calls with fail_fast"]
    ratio = cost_ratio(lambda: read(long_body), lambda: [read(short_body) for _ in range(100)], rounds=2)
    growth = ratio * 100 * size_of(script(short)) / size_of(script(long))
    table = "Failing fast, a character's cost at 1 MB beside 10 KB"
    measure(table, "calls with fail_fast", shape, lambda: read(long_body), name=long, figure=f"{growth:.2f}x")
    assert growth <= MOST_GROWTH
