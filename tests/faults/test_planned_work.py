"""Routine work, which loses nothing. bizid goes on by itself, or after `recover --intact`."""
import pytest
from harness import Cluster, Redis, Replicated, Sentinel, wait_until

from .failover import LOGGED, hand_over, pair, wait_until_enrolled
from .world import CATALOG, EXIT_STOPPED


def switch_over(primary, replica):
    primary.call("FAILOVER")
    wait_until(lambda: replica.is_primary, "the switchover")
    primary.wait_for_sync(replica)


@pytest.mark.quick
@pytest.mark.parametrize("new", ["port", "directory"])
def test_clean_move(world, tmp_path, new):
    servers = world.define(Replicated(tmp_path, LOGGED, replicas=0))
    world.operate("series", "add", "invoice", "INV{seq:4}", "--mode", "gapless")
    assert world.operate("next", "invoice", "--key", "a") == ["INV0001"]
    world.draw()
    server = servers.nodes[0]
    if new == "port":
        world.use_store(servers.recreate(server, {}).url)
    else:
        server.stop()
        (tmp_path / "moved").mkdir()
        (server.volume / "appendonlydir").rename(tmp_path / "moved" / "appendonlydir")
        server.config.write_text(server.config.read_text() + f'dir "{tmp_path / "moved"}"\n')
        server.start()
    world.expect_intact()
    assert world.skipped() <= 1000
    assert world.operate("next", "invoice", "--key", "b") == ["INV0002"]


def test_clean_restart_seen_by_another_address(world, tmp_path):
    servers = world.define(Replicated(tmp_path, {**LOGGED, "bind": "127.0.0.1 127.0.0.2"}))
    primary = servers.nodes[0]
    world.use_store(f"redis://127.0.0.2:{primary.port}")
    world.draw()
    primary.restart()
    world.use_store(world.url)
    world.draw(1500)
    world.expect_resumed()


def test_primary_and_replica_restart_with_no_sentinel(world, tmp_path):
    primary, replica = world.define(Replicated(tmp_path, LOGGED)).nodes
    world.draw()
    for node in (replica, primary):
        node.stop()
    for node in (primary, replica):
        node.start()
    replica.wait_for_sync(primary)
    world.expect_intact()


def test_sentinels_and_nodes_all_restart(world, tmp_path):
    servers = world.define(Sentinel(tmp_path, LOGGED, down_after_ms=30_000))
    world.draw()
    for node in (*servers.sentinels, *servers.nodes):
        node.kill()
    for node in (*servers.nodes, *servers.sentinels):
        node.start()
    world.use_store(world.url)
    world.draw(1500)
    world.expect_resumed()


def test_only_sentinel_in_the_url_starts_afresh(world, tmp_path):
    servers = world.define(Sentinel(tmp_path, LOGGED))
    lone = servers.sentinels[0]
    world.use_store(f"redis+sentinel://{lone.address}/{servers.NAME}")
    world.add_host("order")
    for _ in range(2):  # so that its first configuration names the primary again
        primary, replica = pair(world, servers)
        wait_until_enrolled(world, replica)
        hand_over(world, servers, primary, replica)
        world.wait_until_resumed()
    lone.kill()
    servers.forget(lone)
    lone.start()
    world.draw(3000)
    wait_until(lambda: servers.view(lone)["config-epoch"] != "0", "it to hear of the failovers")
    world.draw(20_000)
    world.expect_resumed()


def test_idle_store_long_after_a_promotion(world, tmp_path):
    old, new = world.define(Replicated(tmp_path, {**LOGGED, "repl-backlog-ttl": 1})).nodes
    world.draw()
    new.wait_for_sync(old)
    old.stop()
    new.call("REPLICAOF", "NO", "ONE")
    wait_until(lambda: new.info("replication")["repl_backlog_active"] == "0", "a new id")
    world.use_store(new.url)
    world.expect_intact()


def test_idle_switchover_and_back(world, tmp_path):
    first, second = world.define(Replicated(tmp_path, LOGGED)).nodes
    world.draw()
    switch_over(first, second)
    switch_over(second, first)
    world.expect_intact()


def test_switchover_long_after_the_last_host_was_killed(world, tmp_path):
    old, new = world.start(Replicated(tmp_path, LOGGED), lease="3s").nodes
    world.run_for(3)
    for host in world.hosts:
        host.kill()
    world.run_for(4)
    switch_over(old, new)
    world.use_store(new.url)
    world.draw(1500)
    world.expect_resumed()


@pytest.mark.parametrize("asked_again", [True, False], ids=["as doctor says", "unannounced"])
def test_log_switched_on_before_a_restart(world, tmp_path, asked_again):
    server = world.define(Redis(tmp_path))
    world.draw()
    server.configure({"appendonly": "yes"})
    server.call("CONFIG", "REWRITE")
    wait_until(lambda: server.info("persistence")["aof_rewrite_in_progress"] == "0")
    if asked_again:
        world.operate("doctor")
    server.restart()
    if asked_again:
        world.draw()
        world.expect_resumed()
    else:
        world.expect_intact()


@pytest.mark.parametrize("replica_is", ["detached as a copy", "gone"])
def test_replica_leaves_with_no_sentinel(world, tmp_path, replica_is):
    replica = world.define(Replicated(tmp_path, LOGGED)).nodes[1]
    world.draw()
    if replica_is == "gone":
        replica.kill()
    else:
        replica.call("REPLICAOF", "NO", "ONE")
    world.expect_intact()
    assert world.skipped() == 0


def test_pods_replaced_under_sentinel(world, tmp_path):
    servers = world.start(Sentinel(tmp_path, LOGGED, replicas=2, down_after_ms=5000))
    primary = servers.nodes[0]
    for replica in servers.nodes[1:]:
        new = servers.recreate(replica, {"replicaof": f"127.0.0.1 {primary.port}"})
        new.wait_for_sync(primary)
        servers.wait_until_promotable(new)
    successor = servers.fail_over()
    world.wait_until_resumed()
    servers.recreate(primary, {"replicaof": f"127.0.0.1 {successor.port}"})
    world.wait_for_surge()  # long before a lease ends
    world.expect_resumed()


def test_pods_replaced_in_a_cluster(world, tmp_path):
    servers = world.start(Cluster(tmp_path, {**LOGGED, "cluster-node-timeout": 5000}, replicas=1))
    primary, replica = pair(world, servers)
    for _ in range(2):
        replica = servers.recreate(replica, {})
        replica.wait_for_sync(primary)
        wait_until_enrolled(world, replica)
        hand_over(world, servers, primary, replica)
        world.wait_until_resumed()
        primary, replica = replica, primary
    world.expect_resumed()


def move_slot(servers, slot, source, target):
    """Atomically, where the server can."""
    commands = source.call("CLUSTER", "HELP")
    if any(line.startswith("MIGRATESLOTS") for line in commands):
        source.call("CLUSTER", "MIGRATESLOTS", "SLOTSRANGE", slot, slot,
                    "NODE", servers.ids[target])
    elif any(line.startswith("MIGRATION") for line in commands):
        target.call("CLUSTER", "MIGRATION", "IMPORT", slot, slot)
    else:
        servers.begin_migration(slot, source, target)
        servers.end_migration(slot, source, target)


@pytest.mark.parametrize("hosts", ["commands", "running"])
def test_scaling_a_cluster_out(world, tmp_path, hosts):
    servers = (world.define if hosts == "commands" else world.start)(Cluster(tmp_path, LOGGED))
    world.draw()
    target = servers.add_primary()
    for shard in (*world.shards_by_size()[:3], CATALOG):
        move_slot(servers, servers.slot(shard), servers.owner(shard), target)
        wait_until(lambda: servers.owner(shard) is target, "the slot to move")
    world.draw(1500)
    world.expect_resumed()


def test_resharding_with_announced_host_names(world, tmp_path):
    servers = world.start(Cluster(tmp_path, {**LOGGED, "cluster-announce-hostname": "localhost"}))
    source = world.primary()
    target = next(node for node in servers.nodes if node is not source)
    servers.begin_migration(servers.slot(world.busy_shard), source, target)
    world.wait_until_resumed()
    world.draw(1500)
    servers.end_migration(servers.slot(world.busy_shard), source, target)
    world.wait_for_surge()
    world.expect_resumed()


def test_intact_recovery_after_a_loss_that_a_host_remembers(world, tmp_path):
    servers = world.define(Replicated(tmp_path, replicas=0))
    server = servers.nodes[0]
    world.draw()
    backup = (server.volume / "dump.rdb").read_bytes()
    world.draw(5000)
    server.kill()
    (server.volume / "dump.rdb").write_bytes(backup)
    server.config.write_text(server.config.read_text() + f'dir "{tmp_path}"\n')
    (server.volume / "dump.rdb").rename(tmp_path / "dump.rdb")
    server.start()
    assert "recover -" in world.machine.fails(2, "recover", "--intact", "--dry-run")
    world.new_machine()("recover", "--intact")
    assert world.one_shot() == EXIT_STOPPED
    assert "--intact" not in world.last_message
    world.expect_resumed_or_recovered()
