"""A server's own data looks sound, though another has gone on, or its clock or ids deceive."""
import json
import shutil
import time
from pathlib import Path

import pytest
from harness import (ALWAYS_SYNCED, Cluster, Redis, Replicated, Sentinel, redis_program,
                     wait_until)

from .failover import LOGGED, pair, wait_until_enrolled, watched
from .machine import BentRedis, bend, preload
from .world import CATALOG, EXIT_STOPPED, EXIT_UNAVAILABLE, SHARDS

YEAR_S = 365 * 86400


def start_in_place_of(primary, volume):
    """As a container that has the same port and directory, with another volume."""
    shutil.rmtree(primary.volume / "appendonlydir", ignore_errors=True)
    shutil.copytree(volume, primary.volume, dirs_exist_ok=True,
                    ignore=shutil.ignore_patterns("redis.conf", "log"))
    primary.start()


@pytest.mark.quick
def test_two_primaries_with_no_sentinel(world, tmp_path):
    old, new = world.start(Replicated(tmp_path, LOGGED, proxied=True), lease="3s").nodes
    old.proxy.cut(new.greeting)
    new.proxy.cut()
    new.call("REPLICAOF", "NO", "ONE")
    for series in ("order", "bulk"):
        world.add_host(series, f"redis://127.0.0.1:{new.own_port}")
    world.surge()
    world.run_for(9)
    stranded, promoted = world.running("bulk")
    wait_until(lambda: "could still be promoted" in stranded.calls[-1].first, "the cause")
    assert any(call.ok and call.first != call.last for call in promoted.calls)
    world.check_no_duplicate()
    world.outcome = "one side waits"


@pytest.mark.parametrize("settings", [{}, LOGGED], ids=["snapshots", "log"])
def test_replicas_machine_comes_up_as_the_primary(world, tmp_path, settings):
    servers = world.define(Replicated(tmp_path, settings, replicas=0))
    primary, replica = servers.nodes[0], servers.add_replica(servers.nodes[0])
    wait_until_enrolled(world, replica)
    stale = shutil.copytree(replica.volume, tmp_path / "volume")
    for _ in range(3):
        world.draw(900)
    primary.kill()
    replica.kill()
    start_in_place_of(primary, stale)
    world.expect_stopped()


def test_everything_recreated_after_a_failover(world, tmp_path):
    servers = world.define(Sentinel(tmp_path, LOGGED))
    old, new = servers.nodes
    first_config = new.config.read_text()
    world.draw()
    old.kill()
    assert servers.primary(other_than=old) is new
    world.draw(3000)
    for node in (*servers.sentinels, new):
        node.stop()
    new.config.write_text(first_config)
    for sentinel in servers.sentinels:
        servers.forget(sentinel)
    for node in (old, new, *servers.sentinels):
        node.start()
    new.wait_for_sync(old)
    world.expect_stopped()


@pytest.mark.parametrize("then", ["nothing", "SENTINEL RESET"])
def test_replica_promoted_after_a_newcomer_took_its_place(world, tmp_path, then):
    servers = world.start(watched("sentinel", tmp_path, LOGGED))
    primary, replica = pair(world, servers)
    replica.freeze()
    primary.proxy.cut(replica.greeting)
    newcomer = servers.add_replica(primary)
    world.wait_for_surge()  # long before the lease ends
    world.stop_hosts()
    primary.kill()
    newcomer.kill()
    replica.thaw()
    assert servers.primary(other_than=primary) is replica
    if then == "SENTINEL RESET":
        wait_until(lambda: all(servers.view(each)["port"] == str(replica.port)
                               for each in servers.sentinels), "every Sentinel to know")
        for sentinel in servers.sentinels:
            sentinel.call("SENTINEL", "RESET", "*")
    world.expect_stopped()


def test_stale_cluster_replica_with_its_statistics_reset(world, tmp_path):
    servers = world.start(watched("cluster", tmp_path, LOGGED))
    primary, replica = pair(world, servers)
    world.stop_hosts()
    replica.restart()
    replica.wait_for_sync(primary)
    primary.proxy.cut(replica.greeting)
    world.operate("recover", "--forget-replica", replica.address)
    for shop in range(4):
        assert world.one_shot("order", f"shop=S0{shop}", "-n", "5000", "--timeout", "30s") == 0
    replica.call("CONFIG", "RESETSTAT")
    primary.kill()
    assert world.primary(other_than=primary) is replica
    world.use_store(world.url)
    for shop in range(4):
        world.one_shot("order", f"shop=S0{shop}")
    world.expect_resumed_or_recovered()
    assert world.outcome == "stopped, recovered"


def test_drained_cluster_primary_promoted_from_its_stale_disk(world, tmp_path):
    servers = world.define(Cluster(tmp_path, {**LOGGED, "cluster-replica-validity-factor": 0}))
    world.draw()
    shard = max(SHARDS, key=lambda each: any(
        field.startswith(b"c") for field in servers.owner(each).client().hkeys(each)))
    primary, drained = servers.owner(shard), servers.add_primary()
    slot = servers.slot(next(key for key in map(str, range(99)) if servers.owner(key) is primary))

    def move(source, target):
        servers.begin_migration(slot, source, target)
        servers.end_migration(slot, source, target)
    move(primary, drained)
    world.operate("doctor")
    move(drained, primary)
    wait_until(lambda: drained.info("replication").get("master_link_status") == "up"
               or drained.call("CLUSTER", "REPLICATE", servers.ids[primary]) and False, "a replica")
    drained.wait_for_sync(primary)
    drained.stop()
    world.draw(4000)
    primary.kill()
    drained.start()
    wait_until(lambda: drained.is_primary or drained.call("CLUSTER", "FAILOVER", "FORCE") and False,
               "its promotion", interval=1)
    servers.wait_until_ok()
    world.expect_stopped()


@pytest.mark.quick
def test_rollback_that_other_hosts_overtake(world, tmp_path):
    server = world.define(Redis(tmp_path, {**ALWAYS_SYNCED, "enable-debug-command": "yes"}))
    world.draw()
    server.call("SAVE")
    world.draw(2)
    server.call("DEBUG", "RELOAD", "NOSAVE")
    stranger = world.new_machine()
    for _ in range(5):
        stranger("next", "order", "shop=S00")
    assert world.one_shot() == EXIT_STOPPED
    assert "older than a host has seen" in stranger.fails(EXIT_STOPPED, "next", "order", "shop=S00")
    assert "could repeat" in world.machine.fails(2, "recover", "--intact")
    world.expect_resumed_or_recovered()


@pytest.mark.parametrize("hosts", ["commands", "running"])
def test_power_cut_after_the_clock_steps_back(world, tmp_path, hosts):
    """With "appendfsync everysec", Redis syncs nothing until its clock has caught up."""
    server = (world.define if hosts == "commands" else world.start)(BentRedis(tmp_path, {}))
    world.draw(1500)
    bend(server, "clock-offset-s", -300)
    for _ in range(2):
        assert world.one_shot("order", "shop=S00", "-n", "9000", "--timeout", "30s") == 0
    assert 1 <= int(server.info("persistence")["aof_rewrites"]) <= 1 + len(world.hosts)
    world.stop_hosts()
    server.cut_power()
    server.start()
    world.use_store(world.url)
    world.draw()
    world.expect_resumed()


def test_primarys_clock_jumps_a_year_and_back(world, tmp_path):
    servers = Sentinel(tmp_path, {**LOGGED, "repl-timeout": 10**9}, down_after_ms=600_000)
    primary, replica = servers.nodes
    primary.under = ["env", preload(tmp_path)]
    primary.restart()
    replica.wait_for_sync(primary)
    world.start(servers, lease="12s")
    world.run_for(3)
    bend(primary, "clock-offset-s", YEAR_S)
    world.run_for(3)
    bend(primary, "clock-offset-s", 0)
    replica.kill()
    gone = time.monotonic()
    bend(primary, "clock-offset-s", 2 * YEAR_S)
    world.run_for(3)
    assert replica.address in primary.call("HGET", world.busy_shard, ":replicas"), (
        f"dropped after {time.monotonic() - gone:.1f} s")
    bend(primary, "clock-offset-s", 0)
    world.wait_for_surge()
    world.expect_resumed()


def altered(parent, old, new):
    """A wrapper that runs a copy of the server, with one text in it changed."""
    program = parent / "altered-server"
    original = Path(redis_program()).read_bytes()
    assert old in original and len(old) == len(new)
    program.write_bytes(original.replace(old, new))
    program.chmod(0o755)
    libraries = Path(redis_program()).resolve().parent.parent / "lib"
    return ["env", f"LD_LIBRARY_PATH={libraries}", "sh", "-c", f'shift; exec {program} "$@"', "sh"]


@pytest.mark.parametrize("field, instead", [(b"run_id:", b"run_by:"),
                                            (b"master_replid:%s", b"master_replid:%p")])
def test_server_with_no_true_id(bizid, tmp_path, field, instead):
    with Redis(tmp_path, under=altered(tmp_path, field, instead)) as server:
        assert "run_id and master_replid" in bizid.fails(1, "init", "--store", server.url)
        assert server.call("DBSIZE") == 0


def test_server_whose_ids_never_change(world, tmp_path):
    without_chance = altered(tmp_path, b"/dev/urandom", b"/dev/zero\0\0\0")
    server = world.define(Redis(tmp_path, under=without_chance))
    repl_id = server.info("replication")["master_replid"]
    world.draw()
    returning = world.machine
    server.call("SAVE")
    world.use_store(world.url)
    world.draw(3)
    server.kill()
    assert world.one_shot("order", "shop=S00", "--timeout", "200ms") == EXIT_UNAVAILABLE
    server.start()
    assert server.info("replication")["master_replid"] == repl_id
    assert "replication id" in returning.fails(EXIT_STOPPED, "next", "order", "shop=S00")
    world.expect_stopped()


@pytest.mark.parametrize("settings", [{}, LOGGED], ids=["snapshots", "log"])
def test_hidden_replica_promoted(world, tmp_path, settings):
    """A managed service's nodes have one port and directory, so the note of those is altered."""
    servers = Replicated(tmp_path, settings, replicas=0, proxied=True)
    primary = world.define(servers).nodes[0]
    hidden = servers.add_replica(primary)
    hidden.proxy.cut()
    world.draw()
    hidden.wait_for_sync(primary)
    primary.proxy.cut(hidden.greeting)
    world.draw(4000)
    primary.kill()
    hidden.call("REPLICAOF", "NO", "ONE")
    hidden.call("CONFIG", "RESETSTAT")
    for shard in (*SHARDS, CATALOG):
        noted = json.loads(hidden.call("HGET", shard, ":replicas"))
        noted["node"] = f"{hidden.own_port} {hidden.volume}"
        hidden.call("HSET", shard, ":replicas", json.dumps(noted))
    primary.proxy.target = hidden.own_port
    world.expect_stopped()


def test_replicas_volume_at_the_primarys_address_under_sentinel(world, tmp_path):
    primary, replica = world.define(Sentinel(tmp_path, down_after_ms=30_000)).nodes
    for _ in range(2):
        world.draw(3000)
    primary.kill()
    replica.kill()
    start_in_place_of(primary, replica.volume)
    replica.start()
    replica.wait_for_sync(primary)
    world.use_store(world.url)
    world.draw()
    world.expect_resumed()


@pytest.mark.parametrize("switched", ["in the file", "while running"])
def test_log_switched_off_and_loaded_again(world, tmp_path, switched):
    server = world.define(Redis(tmp_path, LOGGED))
    with_log = server.config.read_text()
    world.draw()
    if switched == "in the file":
        server.config.write_text(with_log + "appendonly no\n")
        server.restart()
        world.operate("recover", "--intact")
    else:
        server.configure({"appendonly": "no"})
        world.operate("doctor")
    world.draw(4000)
    server.config.write_text(with_log)
    server.restart()
    world.use_store(world.url)
    assert "could repeat" in world.machine.fails(2, "recover", "--intact")
    world.expect_stopped()
