"""What a number costs in forks, waits and skipped serials, also on a slow or failing disk."""
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from e2e.server.serving import Server
from harness import Redis, wait_until

from .failover import LOGGED
from .machine import BentRedis, bend
from .world import EXIT_UNAVAILABLE

PERIODS = {"day": "{yyyyMMdd}", "month": "{yyyyMM}", "year": "{yyyy}", "never": ""}


def forks(server):
    return int(server.info("stats")["total_forks"])


def serial(lines):
    return int(lines[-1].rpartition("-")[2])


@pytest.mark.quick
@pytest.mark.parametrize("mode", ["ordered", "block"])
def test_first_numbers_need_no_disk(world, tmp_path, mode):
    server = world.create(Redis(tmp_path))
    for name, date in PERIODS.items():
        world.operate("series", "add", name, f"{name}{{c:2}}{date}-{{seq:5}}", "--mode", mode)
    before = forks(server)
    for name in PERIODS:
        assert [serial(world.machine("next", name, f"c={c}")) for c in range(10, 20)] == [1] * 10
    assert forks(server) == before
    for crashes in (1, 2, 3):
        server.kill()
        server.start()
        world.operate("doctor")
        before = forks(server)
        for name in ("month", "year", "never"):
            assert serial(world.machine("next", name, f"c=2{crashes}")) == 1 + 10 * crashes
        assert forks(server) == before
    assert all(serial(world.machine("next", name, "c=10")) > 1 for name in PERIODS)
    world.outcome = "no fork"


def test_first_numbers_of_series_that_share_counters(world, tmp_path):
    server = world.create(Redis(tmp_path))
    world.operate("series", "add", "some", "A{c:1}-{seq:4}")
    world.operate("series", "add", "any", "{c:2}-{seq:4}")
    before = forks(server)
    assert world.machine("next", "any", "c=AB") == ["AB-0001"]
    assert forks(server) == before
    server.kill()
    server.start()
    assert world.new_machine()("next", "some", "c=B", "--timeout", "30s") == ["AB-0011"]
    world.outcome = "no fork"


def test_burst_and_a_clean_restart(world, tmp_path):
    server = world.define(Redis(tmp_path, LOGGED))
    host = world.add_host("bulk", interval_ms=0, shops=1)
    wait_until(lambda: len(host.calls) > 3000, "a burst")
    host.stop()
    server.restart()
    after, = world.operate("next", "bulk", "shop=S00")
    assert int(after[-12:]) <= 4 * len(host.calls) + 1000
    world.expect_resumed()


def test_clean_restarts_of_narrow_serials(world, tmp_path):
    server = world.create(Redis(tmp_path, LOGGED))
    world.operate("series", "add", "lot", "L-{seq:3}")
    world.operate("series", "add", "ticket", "T-{seq:2}")
    for _ in range(6):
        lots = [serial(world.operate("next", "lot")) for _ in range(5)]
        ticket = serial(world.operate("next", "ticket"))
        server.restart()
    assert lots[-1] <= 5 * 30 and ticket <= 5 * 6
    world.outcome = "resumed"


def test_confirmations_overlap(world, tmp_path):
    """Each waits for a second to pass on Redis's clock, and only one such second is let pass."""
    server = world.create(BentRedis(tmp_path, {}))
    world.operate("series", "add", "invoice", "INV{shop:3}{yyyyMMdd}{seq:5}", "--mode", "gapless")
    service = Server(world.machine, "--timeout", "60s")
    now = int(time.time()) + 2
    bend(server, "clock-stuck-at-s", now)
    with service.process, ThreadPoolExecutor() as callers:
        calls = []
        for key in "abc":
            calls.append(callers.submit(service.next, "invoice", f"shop=S00&key={key}"))
            world.run_for(0.7)
        assert not any(call.done() for call in calls)
        bend(server, "clock-stuck-at-s", now + 2)
        assert len({call.result()[0] for call in calls}) == 3
        assert forks(server) == 0
        bend(server, "clock-stuck-at-s", 0)
    world.outcome = "no failed call"


def test_snapshot_slower_than_the_time_out(world, tmp_path):
    server = world.define(Redis(tmp_path))
    server.configure({"rdb-key-save-delay": 4_000_000 // server.call("DBSIZE")})
    before = forks(server)
    batch = ("order", "shop=S00", "-n", "3000", "--timeout", "2s")
    assert world.one_shot(*batch) == EXIT_UNAVAILABLE
    wait_until(lambda: server.info("persistence")["rdb_bgsave_in_progress"] == "0", "the snapshot")
    world.use_store(world.url)
    assert world.one_shot(*batch) == 0, world.last_message
    assert forks(server) <= before + 2  # the second is for the next ceiling
    server.kill()
    server.start()
    world.expect_resumed()


def test_slow_busy_disk_and_a_power_cut(world, tmp_path):
    server = world.define(BentRedis(tmp_path, {}))
    done = threading.Event()

    def keep_writing(client=server.client()):
        while not done.wait(0.001):
            client.incr("another application")
    other = threading.Thread(target=keep_writing)
    other.start()
    bend(server, "sync-delay-ms", 1300)
    try:
        for count in (1500, 9000):
            world.draw(count)
    finally:
        done.set()
        other.join()
    assert forks(server) == 0
    server.cut_power()
    bend(server, "sync-delay-ms", 0)
    server.start()
    world.use_store(world.url)
    world.draw()
    world.expect_resumed()


def test_snapshot_fails_once(world, tmp_path):
    server = world.define(BentRedis(tmp_path, {"appendonly": "no"}))
    bend(server, "saves-fail", 1)
    assert world.one_shot("order", "shop=S00", "-n", "3000") == EXIT_UNAVAILABLE
    wait_until(lambda: server.info("persistence")["rdb_bgsave_in_progress"] == "0")
    assert server.info("persistence")["rdb_last_bgsave_status"] == "err"
    bend(server, "saves-fail", 0)
    world.draw()
    assert server.call("SET", "another application", 1) == "OK"
    world.expect_resumed()
