"""Hosts and the store are killed at random. The ledger stays 1..N, with one number for a key."""
import csv
import random

import pytest
from harness import Sentinel

from .machine import BentRedis
from .failover import LOGGED, wait_for_numbers


def start_hosts(world):
    world.operate("series", "add", "invoice", "{seq}", "--mode", "gapless")
    world.set(shops=0, interval_ms=5)
    for prefix in ("shared", "shared", "own", "other"):
        world.add_host("invoice", key_prefix=prefix)
    world.wait_until_issuing()


def kill_at_random(world, rounds, break_store=None):
    chance = random.Random(4)
    for _ in range(rounds):
        world.run_for(chance.uniform(0.1, 0.7))
        if break_store and chance.random() < 0.3:
            break_store()
            continue
        for host in chance.sample(world.hosts, chance.choice([1, 1, len(world.hosts)])):
            host.kill()
            # As an application would after a crash, it asks again for its latest documents.
            host.set(next_key=max(0, host.get("next_key") - 4))
            host.start()


def check_ledger(world):
    world.wait_until_resumed()
    for host in world.running():
        host.stop()
    ledger = list(csv.DictReader(world.operate("audit", "invoice", "--csv")))
    assert [int(entry["number"]) for entry in ledger] == list(range(1, len(ledger) + 1))
    assert {entry["state"] for entry in ledger} == {"issued"}
    listed = {entry["key"]: entry["number"] for entry in ledger}
    assert len(listed) == len(ledger), "a key has two numbers"
    given = [(call.key, call.first) for call in world.calls() if call.ok]
    assert len(given) > len(set(given)), "no key was asked for twice"
    assert set(given) - set(listed.items()) == set()
    assert {call.status for call in world.calls()} <= {"ok", "unavailable"}
    world.outcome = f"ledger 1..{len(ledger)}"


@pytest.mark.quick
def test_gapless_on_the_embedded_store(world, tmp_path):
    world.use_store(str(tmp_path / "store.db"))
    start_hosts(world)
    kill_at_random(world, 15)
    check_ledger(world)


@pytest.mark.parametrize("sync", ["always", "everysec"])
def test_gapless_through_power_cuts(world, tmp_path, sync):
    def cut_power():
        server.cut_power()
        server.start()
        wait_for_numbers(world, world.hosts[:1])

    server = world.create(BentRedis(tmp_path, {"appendfsync": sync}))
    start_hosts(world)
    world.start_plain_clients()
    kill_at_random(world, 20, cut_power)
    check_ledger(world)


def test_gapless_through_a_failover(world, tmp_path):
    servers = world.create(Sentinel(tmp_path, {**LOGGED, "appendfsync": "always"}, proxied=True))
    primary, replica = servers.nodes
    start_hosts(world)
    world.start_plain_clients()
    primary.proxy.delay(0.5, only=replica.greeting)
    kill_at_random(world, 8)
    primary.kill()
    primary.proxy.cut()
    kill_at_random(world, 8)
    assert world.primary(other_than=primary) is replica
    world.check_that_plain_incr_repeated()
    check_ledger(world)
