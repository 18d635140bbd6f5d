"""Sentinel and Cluster change their primaries. bizid must resume by itself."""
import time

import pytest
from harness import Cluster, Proxy, Sentinel, wait_until

from .failover import (LOGGED, both_kinds, hand_over, isolate, lag, pair, rejoin, wait_for_numbers,
                       watched)
from .world import CATALOG, DAY_MS


def lose_primary(world, primary, replica):
    assert lag(primary, replica) > 0
    primary.kill()
    primary.proxy.cut()
    assert world.primary(other_than=primary) is replica
    world.check_that_plain_incr_repeated()


@both_kinds
def test_failover_to_a_lagging_replica(world, tmp_path, kind):
    primary, replica = pair(world, world.start(watched(kind, tmp_path)))
    primary.proxy.delay(1.5, only=replica.greeting)
    world.surge()
    world.run_for(4)
    lose_primary(world, primary, replica)
    world.expect_resumed()


@pytest.mark.quick
@both_kinds
def test_failover_to_a_cut_off_replica(world, tmp_path, kind):
    primary, replica = pair(world, world.start(watched(kind, tmp_path, LOGGED)))
    primary.proxy.cut(replica.greeting)
    world.run_for(1)
    world.surge()
    world.run_for(3)
    lose_primary(world, primary, replica)
    world.expect_resumed()


def test_newcomer_does_not_stand_in_for_a_cut_off_replica(world, tmp_path):
    servers = world.start(watched("sentinel", tmp_path, LOGGED))
    primary, replica = pair(world, servers)
    primary.proxy.cut(replica.greeting)
    servers.add_replica(primary).configure({"replica-priority": 0})
    world.surge()
    world.run_for(4)
    lose_primary(world, primary, replica)
    world.expect_resumed_or_recovered()


def strand_hosts(world, servers):
    """Starts hosts that will reach no Sentinel once the proxies that come back are cut."""
    if isinstance(servers, Cluster):
        return world.running("order"), []
    proxies = [world.cleanup.enter_context(Proxy(each.port)) for each in servers.sentinels]
    addresses = ",".join(f"127.0.0.1:{proxy.port}" for proxy in proxies)
    hosts = [world.add_host(series, f"redis+sentinel://{addresses}/{servers.NAME}")
             for series in ("order", "bulk")]
    world.wait_until_issuing()
    hosts[0].disturbed = True
    return hosts[:1], proxies


@both_kinds
@pytest.mark.parametrize("when", ["by day", "across midnight"])
def test_old_primary_still_serving(world, tmp_path, kind, when):
    if when == "across midnight":
        world.set(clock_offset_ms=DAY_MS - int(time.time() * 1000) % DAY_MS - 120_000)
    servers = world.start(watched(kind, tmp_path, LOGGED), lease="15s")
    old, new = pair(world, servers)
    stranded, proxies = strand_hosts(world, servers)
    for proxy in proxies:
        proxy.cut()
    isolate(servers, old, new)
    parted = time.monotonic()
    assert world.primary(other_than=old) is new
    if when == "across midnight":
        world.set(clock_offset_ms=world.hosts[0].get("clock_offset_ms") + 120_000)
    seeds = f"redis+cluster://{new.address}" if kind == "cluster" else ""
    wait_for_numbers(world, [*stranded, world.add_host("order", seeds)])
    world.add_host("bulk", seeds)
    world.surge()
    # Past the lease, when the old primary would like to drop its replica and go on alone.
    world.run_for(max(0, parted + 20 - time.monotonic()))
    assert old.is_primary
    world.check_that_plain_incr_repeated()
    for proxy in proxies:
        proxy.heal()
    rejoin(servers, old, new)
    world.expect_resumed()


@both_kinds
def test_primary_restarts_before_a_failover(world, tmp_path, kind):
    servers = (Sentinel(tmp_path, down_after_ms=30_000) if kind == "sentinel" else
               Cluster(tmp_path, {"cluster-node-timeout": 15_000}, replicas=1))
    primary, replica = pair(world, world.start(servers))
    world.surge()
    world.run_for(2)
    primary.kill()
    primary.start()
    replica.wait_for_sync(primary)
    assert world.primary() is primary
    world.check_that_plain_incr_repeated()
    world.expect_resumed()


def test_primary_restarts_and_is_failed_over_anyway(world, tmp_path):
    servers = world.start(watched("sentinel", tmp_path, LOGGED))
    old, new = pair(world, servers)
    isolate(servers, old, new)
    world.run_for(0.5)
    old.kill()
    old.start()
    world.surge()
    assert world.primary(other_than=old) is new
    world.check_that_plain_incr_repeated()
    rejoin(servers, old, new)
    world.expect_resumed()


@both_kinds
def test_replica_gone_for_good(world, tmp_path, kind):
    _, replica = pair(world, world.start(watched(kind, tmp_path, LOGGED), lease="6s"))
    world.run_for(3)
    replica.kill()
    world.wait_for_surge()
    world.expect_resumed()


def test_failover_while_another_replica_is_gone(world, tmp_path):
    servers = world.start(Sentinel(tmp_path, LOGGED, replicas=2), lease="15s")
    primary, survivor, gone = servers.nodes
    world.run_for(6)
    gone.kill()
    world.run_for(1)
    primary.kill()
    assert world.primary(other_than=primary) is survivor
    world.expect_resumed()


@both_kinds
def test_rolling_upgrade(world, tmp_path, kind):
    servers = world.start(watched(kind, tmp_path))
    primary, replica = pair(world, servers)
    for _ in range(2):
        replica.restart()
        replica.wait_for_sync(primary)
        world.run_for(10)
        hand_over(world, servers, primary, replica)
        world.wait_until_resumed()
        primary, replica = replica, primary
    world.expect_resumed()


@pytest.mark.parametrize("replicas", [pytest.param(0, marks=pytest.mark.quick, id="no replicas"),
                                      pytest.param(1, id="replicas")])
def test_slot_migration(world, tmp_path, replicas):
    servers = world.start(Cluster(tmp_path, LOGGED, replicas=replicas))
    world.surge()
    for shard in dict.fromkeys([world.busy_shard, *world.shards_by_size()[:4], CATALOG]):
        source = servers.owner(shard)
        target = next(node for node in servers.nodes[:3] if node is not source)
        servers.begin_migration(servers.slot(shard), source, target)
        world.run_for(0.5)
        servers.end_migration(servers.slot(shard), source, target)
        wait_until(lambda: servers.owner(shard) is target, "the slot to move")
        assert target.call("EXISTS", shard)
    world.expect_resumed()


def test_failover_soon_after_a_slot_migration(world, tmp_path):
    servers = world.start(watched("cluster", tmp_path, LOGGED))
    source, slot = world.primary(), servers.slot(world.busy_shard)
    target = [node for node in servers.nodes[:3] if node is not source][-1]
    servers.begin_migration(slot, source, target)
    servers.end_migration(slot, source, target)
    wait_until(lambda: world.primary() is target, "the slot to move")
    world.wait_until_resumed()
    primary, replica = pair(world, servers)
    primary.proxy.cut(replica.greeting)
    world.surge()
    world.run_for(2)
    lose_primary(world, primary, replica)
    world.expect_resumed()


@both_kinds
def test_commands_alone_across_a_failover(world, tmp_path, kind):
    primary, replica = pair(world, world.start(watched(kind, tmp_path, LOGGED), lease="6s"))
    world.stop_hosts()
    world.run_for(7)  # longer than the lease, which the last host released
    for shop in range(4):
        assert world.one_shot("order", f"shop=S0{shop}") == 0, world.last_message
    primary.proxy.cut(replica.greeting)
    for shop in range(4):
        world.one_shot("order", f"shop=S0{shop}", "--timeout", "1s")
        world.one_shot("order", f"shop=S0{shop}", "--timeout", "1s", "-n", "20000")
    lose_primary(world, primary, replica)
    for shop in range(4):
        assert world.one_shot("order", f"shop=S0{shop}") == 0, world.last_message
    world.expect_resumed()
