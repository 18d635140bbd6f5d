"""Steps that the scenarios with replicas share, for Sentinel and Cluster alike."""
import time
from pathlib import Path
from typing import Optional, Union

import pytest
from harness import Cluster, Redis, Sentinel, Settings, wait_until

from .world import World

Watched = Union[Sentinel, Cluster]
LOGGED = {"appendonly": "yes"}
both_kinds = pytest.mark.parametrize("kind", ["sentinel", "cluster"])


def watched(kind: str, parent: Path, settings: Optional[Settings] = None) -> Watched:
    """Primaries with one replica each, all behind proxies."""
    if kind == "sentinel":
        return Sentinel(parent, settings, proxied=True)
    return Cluster(parent, settings, replicas=1, proxied=True)


def pair(world: World, servers: Watched) -> tuple[Redis, Redis]:
    """The primary of a shard that is in use, and its replica."""
    primary = world.primary()
    if isinstance(servers, Cluster):
        return primary, servers.replicas_of(primary)[0]
    return primary, next(node for node in servers.nodes if node is not primary)


def lag(primary: Redis, replica: Redis) -> int:
    """How many bytes of the primary's stream the replica lacks."""
    written = int(primary.info("replication")["master_repl_offset"])
    return written - int(replica.info("replication")["master_repl_offset"])


def isolate(servers: Watched, primary: Redis, replica: Redis) -> None:
    """Parts a primary from its replica and from those who vote, but not from its clients."""
    if isinstance(servers, Cluster):
        primary.configure({"cluster-node-timeout": 600_000})  # or it would stop serving at once
        servers.isolate(primary)
    else:
        primary.proxy.cut(replica.greeting)
        primary.proxy.cut(Sentinel.GREETING)


def rejoin(servers: Watched, old: Redis, new: Redis) -> None:
    """Ends an isolation. Time-outs grow, so that a busy machine causes no second failover."""
    if isinstance(servers, Cluster):
        for node in servers.nodes:
            node.configure({"cluster-node-timeout": 15_000})
        servers.heal()
    else:
        for sentinel in servers.sentinels:
            sentinel.call("SENTINEL", "SET", servers.NAME, "down-after-milliseconds", 30_000)
        old.proxy.heal()
    old.wait_for_sync(new)


def hand_over(world: World, servers: Watched, primary: Redis, replica: Redis) -> None:
    """An orderly failover."""
    if isinstance(servers, Cluster):
        replica.call("CLUSTER", "FAILOVER")
        assert world.primary(other_than=primary) is replica
    else:
        servers.wait_until_promotable(replica)
        assert servers.fail_over() is replica
    primary.wait_for_sync(replica)


def wait_for_numbers(world: World, hosts: list) -> None:
    """Waits until each of these hosts gets a number, whatever becomes of its other calls."""
    now = time.monotonic()
    wait_until(lambda: world.stops() or all(any(call.ok for call in host.since(now))
                                            for host in hosts), f"numbers from {hosts}")


def wait_until_enrolled(world: World, replica: Redis) -> None:
    """Does as the runbook says before a planned failover."""
    wait_until(lambda: f"{replica.address} holds every ceiling" in " ".join(
        world.machine.run("doctor").stdout.split()), f"{replica.address} to be ready", interval=0.5)
