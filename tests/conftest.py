"""`pytest` runs the quick tests, which need only the `test` extra.

`pytest --integration` needs the `integration` extra. It adds the folder `integration/`, the tests that are marked
`integration`, and the SDKs' forms of input to the quick tests.
"""

import os
from pathlib import Path

from hypothesis import HealthCheck, Phase, settings

from .support import mode

settings.register_profile(
    "quick",
    max_examples=40,
    phases=[Phase.generate],
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.register_profile("long", settings.get_profile("quick"), max_examples=3000, derandomize=False, phases=Phase)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


def pytest_addoption(parser):
    parser.addoption(
        "--integration", action="store_true", help="also test with SDKs, frameworks, type checkers and load"
    )


def pytest_configure(config):
    mode.with_sdks = config.getoption("--integration")


def pytest_ignore_collect(collection_path):
    if not mode.with_sdks and collection_path == Path(__file__).parent / "integration":
        return True
    return None


def pytest_collection_modifyitems(config, items):
    if not mode.with_sdks:
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("integration")])
        items[:] = [item for item in items if not item.get_closest_marker("integration")]
