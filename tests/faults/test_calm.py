"""No fault at all: no false stop, and no failed call."""
import pytest
from harness import Cluster, Redis, Sentinel

from .failover import LOGGED

SET_UPS = {"stock": lambda parent: Redis(parent),
           "everysec": lambda parent: Redis(parent, LOGGED),
           "sentinel": lambda parent: Sentinel(parent, LOGGED, replicas=2, down_after_ms=30_000),
           "cluster": lambda parent: Cluster(parent, {"cluster-node-timeout": 15_000}, replicas=1)}


@pytest.mark.parametrize("set_up", SET_UPS)
def test_soak(world, tmp_path, set_up):
    world.start(SET_UPS[set_up](tmp_path), lease="6s")
    for shops in range(5, 10):
        world.set(shops=shops)
        assert world.one_shot() == 0, world.last_message
        visitor = world.add_host("order")
        world.run_for(5)
        visitor.stop()
    world.expect_undisturbed()
    assert world.skipped() == 0


@pytest.mark.parametrize("set_up", SET_UPS)
def test_clean_restarts(world, tmp_path, set_up):
    servers = world.start(SET_UPS[set_up](tmp_path), lease="6s")
    nodes = getattr(servers, "nodes", [servers])
    world.primary().restart()
    world.wait_until_resumed()

    world.stop_hosts()
    for node in reversed(nodes):
        node.stop()
    world.run_for(7)
    for node in nodes:
        node.start()
    for host in world.hosts:
        host.start()
    world.expect_resumed()
