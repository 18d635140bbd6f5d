"""A lone Redis dies. bizid must resume by itself."""
import time

import pytest
from harness import Redis, wait_until

from .machine import BentRedis
from .hosts import THREADS
from .world import EXIT_UNAVAILABLE


def crash(server):
    server.kill()
    server.start()


def is_saving(server):
    return server.info("persistence")["rdb_bgsave_in_progress"] == "1"


def slow_down_snapshots(server):
    server.configure({"rdb-key-save-delay": 1_000_000})


@pytest.mark.quick
def test_kill_with_stock_snapshots(world, tmp_path):
    server = world.start(Redis(tmp_path))
    world.surge()
    world.run_for(2)
    world.wait_for_unsaved_writes(server)
    crash(server)
    world.check_that_plain_incr_repeated()
    world.expect_resumed()


@pytest.mark.quick
def test_power_cut_truncates_an_everysec_log(world, tmp_path):
    server = world.start(BentRedis(tmp_path, {"appendfsync": "everysec"}))
    world.surge()
    world.run_for(2)
    wait_until(lambda: server.unsynced_bytes() < 500, "a sync", interval=0.005)
    world.run_for(0.4)
    assert server.cut_power() > 0
    server.start()
    world.expect_resumed()


def test_power_cut_with_appendfsync_no(world, tmp_path):
    server = world.start(BentRedis(tmp_path, {"appendfsync": "no"}))
    world.surge()
    world.run_for(2)
    assert server.cut_power() > 0
    server.start()
    world.expect_resumed()


@pytest.mark.quick
def test_power_cut_with_always_skips_nothing(world, tmp_path):
    server = world.start(BentRedis(tmp_path, {"appendfsync": "always"}))
    world.surge()
    world.run_for(1)
    world.set(batch=0)
    wait_until(lambda: all(host.calls[-1].ended < time.monotonic() - 0.5 for host in world.hosts))
    server.cut_power()
    server.start()
    world.set(batch=1)
    world.expect_resumed()
    assert world.skipped() == 0


def test_power_cut_with_always_skips_only_calls_in_flight(world, tmp_path):
    server = world.start(BentRedis(tmp_path, {"appendfsync": "always"}))
    world.surge()
    world.run_for(1)
    in_flight = THREADS * len(world.running("order"))
    server.cut_power()
    server.start()
    world.expect_resumed()
    assert world.skipped() <= in_flight


def test_power_cut_with_always_during_a_snapshot(world, tmp_path):
    server = world.start(BentRedis(
        tmp_path, {"appendfsync": "always", "no-appendfsync-on-rewrite": "yes"}))
    slow_down_snapshots(server)
    wait_until(lambda: server.call("BGSAVE"), "a snapshot to begin")
    world.run_for(1)
    world.surge()
    world.run_for(3)
    assert is_saving(server)
    assert server.cut_power() > 0
    server.start()
    world.check_that_plain_incr_repeated()
    world.expect_resumed()


def test_two_crashes_in_a_row(world, tmp_path):
    server = world.start(Redis(tmp_path))
    crash(server)
    restarted = time.monotonic()
    wait_until(lambda: any(call.ok and call.ended > restarted + 0.1
                           for call in world.running("order")[0].calls[-5:]), "a first number")
    crash(server)
    world.check_that_plain_incr_repeated()
    world.expect_resumed()


def test_second_crash_before_the_first_is_mended(world, tmp_path):
    server = world.start(Redis(tmp_path))
    server.kill()
    with server.config.open("a") as config:
        config.write("rdb-key-save-delay 20000\n")
    server.start()
    wait_until(lambda: is_saving(server), "hosts to ask for a snapshot", interval=0.01)
    crash(server)
    server.configure({"rdb-key-save-delay": 0})
    world.check_that_plain_incr_repeated()
    world.expect_resumed()


def test_crash_between_a_write_and_its_confirmation(world, tmp_path):
    server = world.start(Redis(tmp_path))
    wait_until(lambda: not is_saving(server))
    slow_down_snapshots(server)
    world.surge()
    wait_until(lambda: is_saving(server), "hosts to ask for a snapshot")
    world.run_for(2)
    assert is_saving(server)
    crash(server)
    world.check_that_plain_incr_repeated()
    world.expect_resumed()


def test_commands_alone_across_a_crash(world, tmp_path):
    server = world.start(Redis(tmp_path))
    world.stop_hosts()
    for _ in range(2):
        for count in ("1", "1500", "1"):
            assert world.one_shot("order", "shop=S00", "-n", count) == 0, world.last_message
        server.kill()
        assert world.one_shot("order", "shop=S00", "--timeout", "300ms") == EXIT_UNAVAILABLE
        server.start()
    assert world.one_shot() == 0, world.last_message
    world.check_that_plain_incr_repeated()
    world.expect_resumed()
