import pytest

from .servers import POLICY, Upstream, running


@pytest.fixture(scope="package")
def _upstream():
    with Upstream() as server:
        yield server


@pytest.fixture
def upstream(_upstream):
    _upstream.reply, _upstream.seen, _upstream.keeps_alive = [], [], False
    return _upstream


@pytest.fixture(scope="package")
def proxy(_upstream):
    with running(_upstream.url) as proxy:
        yield proxy


@pytest.fixture(scope="package")
def guard(_upstream):
    """A proxy with every option."""
    with running(_upstream.url, "--approve", f"{POLICY}:approve", "--syntax", "auto", "--coerce") as proxy:
        yield proxy
