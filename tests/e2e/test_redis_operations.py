"""Running a Redis store: its layout, the doctor, forgetting a replica, and the breaker."""
import json
import time

import pytest
from faults.hosts import Host
from harness import ALWAYS_SYNCED, Cluster, Redis, Replicated, Sentinel, wait_until


def test_shards_are_spread_over_a_cluster(bizid, tmp_path):
    with Cluster(tmp_path, ALWAYS_SYNCED) as cluster:
        bizid.env["BIZID_STORE"] = f"redis+cluster://{cluster.nodes[1].address}"
        bizid("init")
        for shop in range(20):
            assert bizid("next", "S{shop}-{seq}", f"shop={shop}") == [f"S{shop}-1"]
        for node in cluster.nodes:
            keys = node.call("KEYS", "bizid:{*}")
            fields = [field for key in keys for field in node.client().hkeys(key)]
            assert 16 <= len(keys) <= 27
            assert any(field.startswith(b"c") for field in fields), "it holds no counter"
        assert "redis+cluster://" in bizid.fails(1, "status", "--store", cluster.nodes[0].url)


def test_sentinel_works_with_one_of_three_down(bizid, tmp_path):
    with Sentinel(tmp_path, ALWAYS_SYNCED, down_after_ms=30_000) as servers:
        bizid.env["BIZID_STORE"] = servers.url
        assert "other" in bizid.fails(1, "init", "--store", servers.url.replace("main", "other"))
        assert "redis+sentinel://" in bizid.fails(1, "init", "--store", servers.sentinels[1].url)
        servers.sentinels[0].kill()
        bizid("init")
        assert bizid("next", "N{seq}") == ["N1"]


def test_one_lost_write_under_a_ceiling_stops_the_shard(bizid, tmp_path):
    with Redis(tmp_path, {"appendonly": "no", "save": '""'}) as server:
        bizid.env["BIZID_STORE"] = server.url
        bizid("init")
        assert [bizid("next", "N{seq:6}") for _ in range(2)] == [["N000001"], ["N000002"]]
        client = server.client()
        before = {key: client.dump(key) for key in client.keys("bizid:*")}
        assert bizid("next", "N{seq:6}") == ["N000003"]
        for key, value in before.items():
            client.restore(key, 0, value, replace=True)
        assert "recover" in bizid.fails(5, "next", "N{seq:6}")


def concerns(bizid):
    """What the doctor says that is not good news."""
    findings = json.loads(bizid.run("doctor", "--json").stdout)["findings"]
    return " ".join(f"{each['message']} {each.get('advice')}" for each in findings
                    if each["level"] != "ok")


@pytest.mark.parametrize("settings, word", [
    ({"maxmemory": "1gb", "maxmemory-policy": "allkeys-lru"}, "maxmemory-policy"),
    ({"appendonly": "no", "save": '""'}, "appendonly"),
    ({"appendonly": "no", "save": "3600 1"}, "appendonly"),
    ({"appendfsync": "no"}, "appendfsync")])
def test_doctor_says_what_to_change(bizid, redis, tmp_path, settings, word):
    with Redis(tmp_path, {**ALWAYS_SYNCED, **settings}) as unsound:
        for server in (redis, unsound):
            bizid.env["BIZID_STORE"] = server.url
            bizid("init")
            assert (word in concerns(bizid)) == (server is unsound)


@pytest.mark.parametrize("named_by", ["address", "run id"])
def test_forgetting_a_replica(bizid, tmp_path, named_by):
    with Replicated(tmp_path, ALWAYS_SYNCED) as servers:
        replica = servers.nodes[1]
        name = replica.address if named_by == "address" else replica.info()["run_id"]
        bizid.env["BIZID_STORE"] = servers.url
        bizid("init")
        assert bizid("next", "N{seq:6}") == ["N000001"]
        replica.kill()
        assert bizid("next", "N{seq:6}") == ["N000002"], "the ceiling carries it"
        past_the_ceiling = ("next", "N{seq:6}", "-n", 200_000)
        command = f"bizid recover --forget-replica {replica.address}"
        assert command in bizid.fails(4, *past_the_ceiling, "--timeout", "1s")
        assert command in concerns(bizid)
        assert "unheard-of" in bizid.fails(2, "recover", "--forget-replica", "unheard-of")
        bizid("recover", "--forget-replica", name)
        assert bizid(*past_the_ceiling)[0] == "N000003"
        assert replica.address not in concerns(bizid)


def test_the_breaker_fails_fast_and_closes_by_itself(on_redis, redis, tmp_path):
    on_redis("series", "add", "ticket", "{seq}")
    host = Host(tmp_path, redis.url, "ticket", interval_ms=10)
    with host.process:
        wait_until(lambda: host.is_issuing(0), "numbers")
        redis.freeze()
        # Two threads that waited out each time-out would need twenty minutes for this many.
        wait_until(lambda: sum(not call.ok for call in host.calls) > 500, "calls to fail fast")
        assert {call.status for call in host.calls} == {"ok", "unavailable"}
        redis.thaw()
        thawed = time.monotonic()
        wait_until(lambda: host.is_issuing(thawed), "numbers again")
        host.stop()
