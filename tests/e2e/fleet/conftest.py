"""One RabbitMQ serves all of these tests, so those that use it run in one process."""

import shutil
import tempfile
from pathlib import Path

import pytest

from support.broker import Broker, Cable
from support.fleet import Fleet


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "broker" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("broker"))


@pytest.fixture(scope="session")
def broker():
    folder = Path(tempfile.mkdtemp(prefix="broker-"))
    server = Broker(folder)
    try:
        server.start()
        yield server
    finally:
        server.close()
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture
def cable(broker):
    path = Cable(broker)
    yield path
    path.close()


@pytest.fixture
def fleet(folder, agent, broker):
    hosts = Fleet(folder, agent, broker)
    yield hosts
    hosts.close()
