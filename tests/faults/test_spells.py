"""Trouble that loses nothing bizid needs. It must resume by itself."""
import pytest
from harness import Redis, free_port, wait_until

from .failover import LOGGED
from .pressure import fill_memory
from .world import DAY_MS


def refused(server, error):
    return f"errorstat_{error}" in server.info("errorstats")


def test_volatile_lru_pressure(world, tmp_path):
    server = world.start(Redis(tmp_path, {"maxmemory-policy": "volatile-lru", **LOGGED}))
    world.surge()
    fill_memory(server, "EX", 3600)
    world.expect_resumed()


@pytest.mark.quick
def test_lost_replies(world, tmp_path):
    server = world.start(Redis(tmp_path, LOGGED, proxied=True))
    world.surge()
    for _ in range(4):
        before = server.proxy.dropped_replies
        server.proxy.drop_replies()
        wait_until(lambda: server.proxy.dropped_replies >= before + 6, "replies to be lost")
        server.proxy.heal()
        world.run_for(0.7)
    world.expect_resumed()
    assert world.skipped() > 0, "no reply with a number in it was lost"


def test_redis_frozen_past_the_time_out(world, tmp_path):
    server = world.start(Redis(tmp_path, LOGGED))
    server.freeze()
    wait_until(lambda: any(not call.ok for call in world.calls()), "a call to time out")
    server.thaw()
    world.expect_resumed()


@pytest.mark.quick
def test_script_flush(world, tmp_path):
    server = world.start(Redis(tmp_path, LOGGED))
    for _ in range(10):
        server.call("SCRIPT", "FLUSH")
        world.run_for(0.2)
    assert refused(server, "NOSCRIPT")
    world.expect_undisturbed()


def test_out_of_memory_spell(world, tmp_path):
    server = world.start(Redis(tmp_path))
    server.configure({"maxmemory": 1})
    world.surge()
    world.run_for(7)
    assert refused(server, "OOM")
    server.configure({"maxmemory": 0})
    world.expect_resumed()


def test_read_only_spell(world, tmp_path):
    server = world.start(Redis(tmp_path))
    server.call("REPLICAOF", "127.0.0.1", free_port())
    world.surge()
    world.run_for(7)
    assert refused(server, "READONLY")
    server.call("REPLICAOF", "NO", "ONE")
    world.expect_resumed()


def test_too_few_replicas_spell(world, tmp_path):
    server = world.start(Redis(tmp_path))
    server.configure({"min-replicas-to-write": 1})
    world.run_for(7)
    assert refused(server, "NOREPLICAS")
    server.configure({"min-replicas-to-write": 0})
    world.expect_resumed()


def test_hosts_killed(world, tmp_path):
    world.start(Redis(tmp_path))
    world.surge()
    for host in world.hosts[1:] * 2:
        host.kill()
        world.run_for(0.3)
        host.start()
        world.run_for(0.4)
    world.expect_resumed()


def test_hosts_frozen_across_a_crash(world, tmp_path):
    server = world.start(Redis(tmp_path))
    frozen = [world.add_host(series) for series in ("order", "parcel", "bulk")]
    world.wait_until_resumed()
    world.surge()
    world.run_for(0.5)
    for host in frozen:
        host.freeze()
    world.wait_for_unsaved_writes(server)
    server.kill()
    server.start()
    world.wait_for_surge()
    for host in frozen:
        host.thaw()
    world.check_that_plain_incr_repeated()
    world.expect_resumed()


def test_host_clocks_a_day_off_and_a_crash(world, tmp_path):
    server = world.start(Redis(tmp_path))
    wrong = {world.add_host(series, clock_offset_ms=offset): offset
             for series in ("order", "parcel") for offset in (-DAY_MS, DAY_MS)}
    world.wait_until_resumed()
    server.kill()
    server.start()
    for host, offset in wrong.items():
        host.set(clock_offset_ms=-offset)
    world.wait_until_resumed()
    assert len({call.first[5:13] for call in world.calls() if call.ok}) >= 3
    for host in wrong:
        host.set(clock_offset_ms=0)
    world.expect_resumed()
