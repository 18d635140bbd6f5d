"""Redis loses what was confirmed. bizid may stop, never repeats, and comes back by `recover`."""
import functools
import itertools
import os
import random

import pytest
from harness import Redis, wait_until

from .failover import LOGGED, both_kinds, lag, pair, watched
from .pressure import fill_memory
from .world import CATALOG, SERIES, SHARDS


def save(server):
    wait_until(lambda: server.call("SAVE"), "a snapshot")
    return (server.directory / "dump.rdb").read_bytes()


@pytest.mark.quick
def test_flushall(world, tmp_path):
    server = world.start(Redis(tmp_path, LOGGED))
    world.wait_for_surge()
    server.call("FLUSHALL")
    world.check_that_plain_incr_repeated()
    world.expect_resumed_or_recovered()


def test_allkeys_lru_pressure(world, tmp_path):
    server = world.start(Redis(tmp_path, LOGGED))
    server.configure({"maxmemory-policy": "allkeys-lru"})
    world.set(batch=0)  # a quiet night, in which the counters are the least recently used
    world.run_for(1.5)
    fill_memory(server)
    assert server.call("EXISTS", *SHARDS) < len(SHARDS)
    server.configure({"maxmemory": 0, "maxmemory-policy": "noeviction"})
    world.set(batch=1)
    world.expect_resumed_or_recovered()


def test_empty_restart(world, tmp_path):
    server = world.start(Redis(tmp_path, {"save": '""'}))
    world.wait_for_surge()
    server.kill()
    (server.directory / "dump.rdb").unlink(missing_ok=True)
    server.start()
    world.check_that_plain_incr_repeated()
    world.expect_resumed_or_recovered()


@pytest.mark.quick
def test_older_snapshot_restored(world, tmp_path):
    server = world.start(Redis(tmp_path))
    backup = save(server)
    world.wait_for_surge()
    server.kill()
    (server.directory / "dump.rdb").write_bytes(backup)
    server.start()
    world.check_that_plain_incr_repeated()
    world.expect_resumed_or_recovered()


@pytest.mark.parametrize("since", ["new ceilings", "same ceilings"])
def test_live_restore(world, tmp_path, since):
    server = world.start(Redis(tmp_path, LOGGED))
    client = server.client()
    backup = {key: client.dump(key) for key in client.keys()}
    assert CATALOG.encode() in backup
    if since == "new ceilings":
        world.wait_for_surge()
    else:
        world.run_for(2)
    transaction = client.pipeline()
    for key, value in backup.items():
        transaction.restore(key, 0, value, replace=True)
    transaction.execute()
    world.check_that_plain_incr_repeated()
    world.expect_resumed_or_recovered()


def replace_hosts(world):
    """Hosts that remember nothing, so that the store alone must notice what it lost."""
    for host in world.running():
        host.kill()
        world.add_host(host.series)


@both_kinds
def test_long_frozen_replica_promoted(world, tmp_path, kind):
    primary, replica = pair(world, world.start(watched(kind, tmp_path, LOGGED), lease="6s"))
    if kind == "sentinel":  # promotes no replica that has been away for ten of these
        for sentinel in world.servers.sentinels:
            sentinel.call("SENTINEL", "SET", world.servers.NAME, "down-after-milliseconds", 8000)
    world.run_for(3)
    replica.freeze()
    primary.proxy.cut(replica.greeting)
    world.run_for(8)
    world.wait_for_surge()
    primary.kill()
    replace_hosts(world)
    replica.thaw()
    assert world.primary(other_than=primary) is replica
    world.check_that_plain_incr_repeated()
    world.expect_resumed_or_recovered()


def test_stale_disk_replica_promoted(world, tmp_path):
    primary, replica = pair(world, world.start(watched("sentinel", tmp_path)))
    backup = save(replica)
    world.wait_for_surge()
    replica.kill()
    primary.proxy.cut(replica.greeting)
    (replica.directory / "dump.rdb").write_bytes(backup)
    replica.start()
    assert lag(primary, replica) > 0
    primary.kill()
    replace_hosts(world)
    assert world.primary(other_than=primary) is replica
    world.check_that_plain_incr_repeated()
    world.expect_resumed_or_recovered()


def test_failing_back_to_the_old_primary(world, tmp_path):
    old, new = pair(world, world.start(watched("sentinel", tmp_path, LOGGED), lease="15s"))
    stamp = old.info("replication")["master_replid"]
    old.proxy.cut()
    assert world.primary(other_than=old) is new
    world.wait_for_surge()
    new.kill()
    replace_hosts(world)
    world.run_for(3)  # Sentinel must give the new one up before it meets the old one again
    old.proxy.heal()
    assert world.primary(other_than=new) is old
    assert old.info("replication")["master_replid"] == stamp
    world.surge()
    world.check_that_plain_incr_repeated()
    world.run_for(18)  # past the lease, when the old primary may drop its replica
    world.expect_resumed_or_recovered()


def test_replica_cut_off_just_after_a_slot_migration_promoted(world, tmp_path):
    servers = world.start(watched("cluster", tmp_path, LOGGED))
    world.stop_hosts()
    source, slot = world.primary(), servers.slot(world.busy_shard)
    target = [node for node in servers.nodes[:3] if node is not source][-1]
    servers.begin_migration(slot, source, target)
    servers.end_migration(slot, source, target)
    wait_until(lambda: world.primary() is target, "the slot to move")
    _, replica = pair(world, servers)
    replica.wait_for_sync(target)
    target.proxy.cut(replica.greeting)

    def draw_from_a_new_machine():
        world.use_store(world.url)
        for series, shop in itertools.product(SERIES, range(4)):
            world.one_shot(series, f"shop=S0{shop}", "--timeout", "3s")
    draw_from_a_new_machine()
    target.kill()
    assert world.primary(other_than=target) is replica
    draw_from_a_new_machine()
    world.expect_resumed_or_recovered()


@both_kinds
def test_random_faults(world, tmp_path, kind):
    """Crashes, freezes and partitions overlap on one primary and its replica."""
    servers = world.start(watched(kind, tmp_path), lease="6s")
    nodes = pair(world, servers)
    chance = random.Random(os.environ.get("SEED", "1"))
    world.surge()
    for _ in range(8):
        node, other = chance.sample(nodes, 2)
        fault, mend = chance.choice([
            (node.kill, node.start), (node.freeze, node.thaw), (node.proxy.cut, node.proxy.heal),
            (functools.partial(node.proxy.hold, other.greeting), node.proxy.heal)])
        fault()
        world.run_for(chance.choice([0.2, 2, 5]))
        mend()
        world.run_for(chance.choice([0, 1, 3]))

    def settled():
        replicas = [node for node in nodes if not node.is_primary]
        return len(replicas) == 1 and replicas[0].info()["master_link_status"] == "up"
    wait_until(settled, "one primary and one replica", timeout=120)
    world.expect_resumed_or_recovered()
