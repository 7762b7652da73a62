"""One RabbitMQ serves all of these tests, so those that use it run in one process."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.broker import Broker, Cable, cluster_of, has_streams, only_loopback
from support.fleet import Fleet
from support.needs import lacking
from support.own_service import PROXY


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "broker" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("broker"))


def serve(tree=None):
    folder = Path(tempfile.mkdtemp(prefix="broker-"))
    server = Broker(folder, tree)
    try:
        server.start()
        yield server
    finally:
        server.close()
        shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(scope="session")
def own_broker():
    yield from serve()


def newer_tree():
    if not os.environ.get("BROKER_TREE"):
        lacking("a fleet needs RabbitMQ 3.9 or later; BROKER_TREE may name a tree of a Debian that has one")
    return os.environ["BROKER_TREE"]


@pytest.fixture(scope="session")
def newer_broker():
    yield from serve(newer_tree())


@pytest.fixture
def nodes(request, folder):
    """A cluster of the test's own, to kill. The parameter is its size."""
    (folder / "nodes").mkdir()
    tree = None if has_streams() else newer_tree()
    with only_loopback(), cluster_of(request.param, folder / "nodes", tree) as running:
        yield running


@pytest.fixture
def broker(request):
    """This machine's RabbitMQ, unless the test has a fleet and that is too old for one."""
    return request.getfixturevalue("newer_broker" if "fleet" in request.fixturenames and not has_streams()
                                   else "own_broker")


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


@pytest.fixture
def bridge(fleet):
    """A throwaway host has a loopback of its own, so it reaches the test's broker through this socket file."""
    path = fleet.operator.root / "broker.sock"
    command = ["systemd-socket-activate", "--listen", path, PROXY, f"127.0.0.1:{fleet.broker.port}"]
    with subprocess.Popen(command) as proxy:
        yield path
        proxy.kill()
