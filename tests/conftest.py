"""Fixtures for driving the command. $BIZID names it, and defaults to the release build."""
import pytest

pytest.register_assert_rewrite("command")

from command import Command  # noqa: E402
from harness import Redis  # noqa: E402


@pytest.fixture
def bizid(tmp_path):
    """The command on a new host, with no store named."""
    return Command(tmp_path)


@pytest.fixture
def state_dir(bizid):
    return bizid.state_dir


@pytest.fixture
def redis(tmp_path):
    """An empty Redis that confirms a write at once."""
    with Redis(tmp_path, {"appendonly": "yes", "appendfsync": "always", "save": '""'}) as server:
        yield server


@pytest.fixture
def embedded(bizid):
    """The command with a file as its store."""
    bizid.env["BIZID_STORE"] = str(bizid.directory / "numbers.db")
    return bizid


@pytest.fixture
def on_redis(bizid, redis):
    """The command with an initialised Redis as its store."""
    bizid.env["BIZID_STORE"] = redis.url
    bizid("init")
    return bizid


@pytest.fixture(params=["embedded", "on_redis"])
def each_store(request):
    """Runs the test with each of the two above."""
    return request.getfixturevalue(request.param)
