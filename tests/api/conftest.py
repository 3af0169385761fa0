"""Tests talk to a real daemon, and every reply is held against the OpenAPI document."""

import json
import subprocess

import pytest

from support.contract import Contract
from support.daemon import BUILD, DATA, Daemon


@pytest.fixture(scope="session")
def contract():
    """As the program gives it. test_service.py checks that protocol/openapi.json is the same."""
    return Contract(json.loads(subprocess.check_output([BUILD / "facetd", "openapi"])))


@pytest.fixture(scope="session")
def daemon(tmp_path_factory, contract):
    """One with default settings, shared by all tests."""
    with Daemon(tmp_path_factory.mktemp("daemon"), check=contract) as shared:
        yield shared


@pytest.fixture
def api(daemon):
    client = daemon.api.another()
    yield client
    client.close()


@pytest.fixture
def start_daemon(tmp_path, contract):
    """Starts a daemon of the test's own: `start_daemon(max_queue=2).api`."""
    started = []

    def start(**options):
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
