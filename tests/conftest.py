"""`pytest` runs the quick tests, which need only the `test` extra.

`pytest --integration` needs the `integration` extra. It adds the folder `integration/`, the tests that are marked
`integration`, and gives the quick tests the SDKs' forms of input and more generated cases.
"""

import gc
import os
from pathlib import Path

from hypothesis import HealthCheck, Phase, settings

from .support import mode

settings.register_profile(
    "quick",
    max_examples=10,
    phases=[Phase.generate],
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("full", settings.get_profile("quick"), max_examples=40)
settings.register_profile("long", settings.get_profile("quick"), max_examples=3000, derandomize=False, phases=Phase)


def pytest_addoption(parser):
    parser.addoption(
        "--integration", action="store_true", help="also test with SDKs, frameworks, type checkers and load"
    )


def pytest_configure(config):
    mode.is_full = config.getoption("--integration")
    settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "full" if mode.is_full else "quick"))


def pytest_ignore_collect(collection_path):
    if not mode.is_full and collection_path == Path(__file__).parent / "integration":
        return True
    return None


def pytest_collection_modifyitems(config, items):
    if not mode.is_full:
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("integration")])
        items[:] = [item for item in items if not item.get_closest_marker("integration")]


def pytest_collection_finish():
    gc.freeze()  # Without this, every full collection of garbage walks thousands of tests.
