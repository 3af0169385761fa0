"""Tests talk to a real daemon, and every reply is held against the OpenAPI document.

With --fleet they go through HAProxy to three nodes instead. Of the tests that start daemons of their own,
those marked `any_keeper` then run on fleets of one node.
"""

import json
import subprocess

import pytest

from support.contract import Contract
from support.daemon import BUILD, DATA, Daemon
from support.fleet import Fleet, Nats


def pytest_addoption(parser):
    parser.addoption("--fleet", action="store_true", help="test a fleet, through a proxy")


def pytest_collection_modifyitems(config, items):
    def suits_a_fleet(item):
        if "start_daemon" in item.fixturenames and not item.get_closest_marker("any_keeper"):
            return False
        return {"api", "start_daemon"} & set(item.fixturenames) and not item.get_closest_marker("one_node")

    if config.getoption("fleet"):
        items[:] = filter(suits_a_fleet, items)


@pytest.fixture(scope="session")
def nats(tmp_path_factory):
    with Nats(tmp_path_factory.mktemp("nats") / "cluster") as cluster:
        yield cluster


@pytest.fixture(scope="session")
def contract():
    """As the program gives it. test_service.py checks that protocol/openapi.json is the same."""
    return Contract(json.loads(subprocess.check_output([BUILD / "facetd", "openapi"])))


@pytest.fixture(scope="session")
def daemon(tmp_path_factory, contract, request):
    """One with default settings, shared by all tests."""
    directory = tmp_path_factory.mktemp("daemon")
    in_fleet = request.config.getoption("fleet")
    with (
        Fleet(directory, request.getfixturevalue("nats"), contract)
        if in_fleet
        else Daemon(directory, check=contract) as shared
    ):
        yield shared


@pytest.fixture
def api(daemon):
    client = daemon.api.another()
    yield client
    client.close()


@pytest.fixture
def start_daemon(tmp_path, contract, request):
    """Starts a daemon of the test's own: `start_daemon(max_queue=2).api`."""
    started = []

    def start(**options):
        if request.config.getoption("fleet"):
            options |= request.getfixturevalue("nats").settings(tmp_path / f"shared-{len(started)}")
            options |= {"fleet_grace": 4, "job_lease": 2}
        started.append(Daemon(tmp_path / f"daemon-{len(started)}", **{"check": contract, **options}))
        return started[-1]

    yield start
    for own in started:
        own.stop()


@pytest.fixture(scope="session")
def data():
    """The folder of real files."""
    if not (DATA / "manifest.json").exists():
        pytest.skip(f"the real files are not at {DATA}; set FACETD_DATA")
    return DATA


@pytest.fixture
def lone_nats(tmp_path):
    """One NATS server of the test's own."""
    with Nats(tmp_path / "nats", count=1) as server:
        yield server
