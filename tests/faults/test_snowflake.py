"""Snowflake ids under wrong clocks, frozen holders, too few slots and crashes."""
import time

import pytest
from harness import Redis, wait_until

from .failover import LOGGED
from .hosts import THREADS

HOUR_MS = 3_600_000
SEQUENCE_BITS = 2


def start_hosts(world, server, worker_bits, hosts):
    """Each uses most of its slot's ids, so that two hosts on one slot would be sure to collide."""
    def read(text):
        rest, sequence = divmod(int(text), 1 << SEQUENCE_BITS)
        millisecond, worker = divmod(rest, 1 << worker_bits)
        return str(worker), millisecond << SEQUENCE_BITS | sequence

    world.create(server)
    world.read = read
    world.operate("series", "add", "id", "--snowflake",
                  "--bits", f"41,{worker_bits},{SEQUENCE_BITS}")
    world.start_plain_clients()
    world.set(shops=0, interval_ms=20, batch=30)
    started = [world.add_host("id") for _ in range(hosts)]
    world.wait_until_issuing()
    return started


def expect_rising_ids(world):
    world.expect_resumed()
    for host in world.hosts:
        for thread in range(THREADS):
            ids = [int(text) for call in host.calls if call.ok and call.thread == thread
                   for text in (call.first, call.last)]
            assert ids == sorted(ids)


def wait_for_refusal(host):
    now = time.monotonic()
    refusal = wait_until(lambda: next((call for call in host.since(now) if not call.ok), None))
    assert refusal.status == "unavailable"
    assert "slot" in refusal.first and "--bits" in refusal.first


def slot_of(world, host):
    return world.read([call for call in host.calls if call.ok][-1].first)[0]


@pytest.mark.quick
def test_clocks_jump_an_hour_either_way(world, tmp_path):
    hosts = start_hosts(world, Redis(tmp_path, LOGGED), worker_bits=4, hosts=3)
    for offsets in ((-1, 1, 0), (1, 0, -1), (0, -1, 1), (0, 0, 0)):
        for host, hours in zip(hosts, offsets):
            host.set(clock_offset_ms=hours * HOUR_MS)
        world.wait_until_resumed()
        world.run_for(0.5)
    world.add_host("id", clock_offset_ms=-HOUR_MS)
    expect_rising_ids(world)


def test_holder_frozen_past_its_lease(world, tmp_path):
    holder, other = start_hosts(world, Redis(tmp_path, LOGGED), worker_bits=1, hosts=2)
    holder.freeze()
    frozen_at = time.monotonic()
    heir = world.add_host("id")
    heir.disturbed = True
    wait_until(lambda: heir.is_issuing(frozen_at), "the lease to run out", timeout=120)
    assert slot_of(world, heir) == slot_of(world, holder)
    # As a paused virtual machine does, it wakes with the time at which it was frozen.
    holder.set(clock_offset_ms=int((frozen_at - time.monotonic()) * 1000))
    holder.thaw()
    world.run_for(2)
    holder.set(clock_offset_ms=0)
    wait_for_refusal(holder)
    other.stop()
    world.set(clock_offset_ms=HOUR_MS)  # rather than wait for the last lease of the one that left
    expect_rising_ids(world)


def test_more_hosts_than_slots(world, tmp_path):
    first = start_hosts(world, Redis(tmp_path, LOGGED), worker_bits=1, hosts=2)
    spare = [world.add_host("id") for _ in range(2)]
    for host in spare:
        host.disturbed = True
        wait_for_refusal(host)
    for host in first:
        host.kill()
    expect_rising_ids(world)


@pytest.mark.parametrize("clocks", ["true clocks", "new hosts an hour slow"])
def test_redis_killed(world, tmp_path, clocks):
    server = Redis(tmp_path)
    start_hosts(world, server, worker_bits=3, hosts=2)
    for _ in range(2):
        world.run_for(2)
        server.kill()
        world.run_for(0.5)
        server.start()
        world.add_host("id", clock_offset_ms=0 if clocks == "true clocks" else -HOUR_MS)
        world.wait_until_resumed()
    world.check_that_plain_incr_repeated()
    expect_rising_ids(world)
