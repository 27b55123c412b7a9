import asyncio

import httpx
import httpx2
import pytest

from .drivers import Driver, upstream


@pytest.fixture
def server():
    with upstream() as server:
        yield server


@pytest.fixture(params=[httpx, httpx2], ids=lambda library: library.__name__)
def library(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["sync", "async"])
def is_async(request):
    return request.param


@pytest.fixture
def driver(library, is_async, server):
    with asyncio.Runner() as runner:
        driver = Driver(library, is_async, server.url, runner)
        yield driver
        for client in driver.clients:
            driver.call(client, "close")
