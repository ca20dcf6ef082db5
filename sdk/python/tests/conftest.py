import os
import subprocess
from pathlib import Path

import pytest
from harness import Region

from reach import ReachClient


@pytest.fixture(scope="session")
def binary(tmp_path_factory):
    if given := os.environ.get("REACH_BINARY"):
        return given
    built = tmp_path_factory.mktemp("bin") / "reach"
    subprocess.run(["go", "build", "-o", built, "./cmd/reach"], cwd=Path(__file__).parents[3], check=True)
    return built


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path):
    for name in ("REACH_CREDS", "REACH_TOKEN_FILE", "REACH_HUB_ADDR", "REACH_NODE_ID"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("REACH_DEV_DIR", str(tmp_path / "dev"))


@pytest.fixture(scope="session")
def region(binary, tmp_path_factory):
    """One hub that tests share. Its limits are low, so that they are cheap to reach."""
    limits = "limits: {message_bytes: 200000, calls_in_flight: 512}\n"
    shared = Region(binary, tmp_path_factory.mktemp("shared") / "fed", 1, limits)
    try:
        yield shared.start()
    finally:
        shared.stop()


@pytest.fixture
def private(binary, tmp_path):
    """Make regions that a test may harm."""
    made = []

    def make(size, settings=""):
        made.append(Region(binary, tmp_path / f"fed{len(made)}", size, settings))
        return made[-1]

    yield make
    for each in made:
        each.stop()


@pytest.fixture
def connect(private):
    """Make clients, which are closed before the private hubs stop."""
    made = []

    def make(creds=None, **settings):
        made.append(ReachClient(creds=creds, **settings))
        return made[-1]

    yield make
    for client in made:
        client.blocking.close(0)


@pytest.fixture
def agent(region, connect):
    """A client with an identity, and so a service name, of its own."""
    return connect(region.issue())


@pytest.fixture(scope="session")
def caller(region):
    client = ReachClient(creds=region.issue())
    yield client
    client.blocking.close(0)
