"""Redis is flushed or restored, and a recovery must cover what neither it nor the list shows."""
import datetime
import time

import pytest
from e2e.server.serving import Server
from harness import ALWAYS_SYNCED, Proxy, Redis, wait_until
from redis import ResponseError

from .world import EXIT_STOPPED

LATER = str(datetime.date.today() + datetime.timedelta(days=40))


def back_up(server):
    server.call("SAVE")
    return (server.volume / "dump.rdb").read_bytes()


def restore(server, backup):
    server.kill()
    (server.volume / "dump.rdb").write_bytes(backup)
    server.start()


def test_cut_off_host_goes_on_from_its_blocks(world, tmp_path):
    server = world.create(Redis(tmp_path, ALWAYS_SYNCED))
    world.operate("series", "add", "pay", "{seq:9}", "--mode", "block")
    link = world.cleanup.enter_context(Proxy(server.port))
    host = world.add_host("pay", link.url, interval_ms=0, batch=50, shops=0)
    wait_until(lambda: len(host.calls) > 300, "blocks to grow")
    host.set(batch=0)
    wait_until(lambda: host.calls[-1].ended < time.monotonic() - 0.5, "the host to rest")
    link.cut()
    server.call("FLUSHALL")
    world.recover()
    world.add_host("pay", batch=50, shops=0)
    host.set(batch=500)
    wait_until(lambda: not host.calls[-1].ok, "its blocks to run out")
    link.heal()
    world.expect_resumed()


@pytest.mark.quick
def test_list_that_lacks_a_series(world, tmp_path):
    server = world.define(Redis(tmp_path, ALWAYS_SYNCED))
    order, = world.operate("next", "order", "shop=S00")
    bulk = world.operate("next", "bulk", "shop=S00", "-n", "3000")
    server.call("FLUSHALL")
    refusal = world.machine.fails(2, "recover", "-", input=order)
    assert "bulk" in refusal and "parcel" in refusal
    assert world.one_shot() == EXIT_STOPPED
    world.operate("recover", "--unused", "parcel", "--skip", "bulk=3000", "-", stdin=order)
    assert world.operate("next", "bulk", "shop=S00") > bulk[-1:]
    assert world.operate("next", "parcel", "shop=S00")[0].endswith("00001")
    world.outcome = "stopped, recovered"


@pytest.mark.parametrize("comes_back", ["before the recovery", "after it"])
def test_skip_covers_what_only_a_host_remembers(world, tmp_path, comes_back):
    server = world.define(Redis(tmp_path))
    backup, application = back_up(server), world.new_machine()
    requests = [["order", "shop=S00"], ["order", "shop=S00", "--date", LATER], ["RMA{seq:6}"]]

    def draw():
        return {number for request in requests
                for number in application("next", *request, "-n", 3, "--timeout", "30s")}
    before = draw()
    restore(server, backup)
    if comes_back == "after it":
        world.operate("recover", "--skip", "5000")
    assert "recover" in application.fails(EXIT_STOPPED, "next", *requests[0])
    world.operate("recover", "--skip", "5000")
    assert not before & draw()
    world.outcome = "stopped, recovered"


def test_skip_that_would_exhaust_a_narrow_series(world, tmp_path):
    server = world.define(Redis(tmp_path))
    world.operate("series", "add", "lot", "LOT{yyyyMMdd}{seq:3}", "--timezone", "UTC")
    backup = back_up(server)
    world.operate("next", "lot", "-n", "30")
    restore(server, backup)
    assert "--skip lot=" in world.machine.fails(2, "recover", "--skip", "10000")
    shown = []
    for _ in range(2):
        world.operate("recover", "--skip", "10000", "--skip", "lot=50")
        shown += world.operate("peek", "lot")
    assert shown == world.operate("next", "lot") * 2 and 50 < int(shown[0][-3:]) < 100
    assert world.operate("next", "lot", "--date", LATER)[0].endswith("001")
    world.outcome = "stopped, recovered"


@pytest.mark.quick
def test_incr_keys_after_a_flush(world, tmp_path):
    server = world.define(Redis(tmp_path, ALWAYS_SYNCED))
    world.operate("series", "add", "refund", "RF{seq:6}", "--incr-match", "seq:RF")
    service = Server(world.machine)
    with service.process:
        client = service.redis()
        assert (client.incrby("k", 3000), client.incrby("seq:RF", 4000)) == (3000, 4000)
        world.draw()
        server.call("FLUSHALL")
        world.recover("--skip", "refund=4000")
        assert wait_until(lambda: client.incr("seq:RF"), "the series' key") > 4000
        with pytest.raises(ResponseError, match="--incr-values"):
            client.incr("k")
        (tmp_path / "values").write_text("k 3000\n")
        peeked = world.operate("peek", "order", "shop=S00")
        world.operate("recover", "--incr-values", str(tmp_path / "values"))
        assert wait_until(lambda: client.incr("k"), "the plain key") > 3000
        assert world.operate("peek", "order", "shop=S00") == peeked
    world.outcome = "stopped, recovered"


def test_returning_host_knows_of_a_lost_pattern(world, tmp_path):
    server = world.define(Redis(tmp_path))
    backup, application = back_up(server), world.new_machine()
    application("series", "set", "order", "--incr-match", "seed:*", "--timeout", "30s")
    restore(server, backup)
    world.operate("recover", "--skip", "50")
    assert "last recovery" in application.fails(EXIT_STOPPED, "next", "order", "shop=S00")
    world.operate("recover", "--skip", "50")
    assert application.json("series", "show", "order")["incr-match"] == "seed:*"
    world.outcome = "stopped, recovered"


@pytest.mark.parametrize("by", ["a skip", "a list"])
def test_restore_that_stops_only_some_shards(world, tmp_path, by):
    server = world.define(Redis(tmp_path))
    backup = back_up(server)
    for shop in range(4):
        assert world.one_shot("order", f"shop=S0{shop}", "-n", "3000", "--timeout", "30s") == 0
    restore(server, backup)
    world.use_store(world.url)
    world.operate("doctor")
    shard = world.shards_by_size()[-1]  # is made to stop, as one node of a Cluster might
    server.client().hset(shard, ":replicas", server.client().hget(shard, ":replicas").replace(
        server.info("server")["run_id"][:12].encode(), b"0" * 12))
    if by == "a skip":
        world.operate("recover", "--skip", "5000")
    else:
        world.recover()
    for shop in range(4):
        assert int(world.operate("peek", "order", f"shop=S0{shop}")[0][-5:]) >= 4000
    world.expect_resumed()


@pytest.mark.parametrize("command", [["init"], ["recover", "--intact"]], ids=" ".join)
def test_command_cut_short_is_run_again(world, tmp_path, command):
    server = world.cleanup.enter_context(Redis(tmp_path, ALWAYS_SYNCED, proxied=True))
    world.servers = server
    world.use_store(server.url)
    if command != ["init"]:
        world.operate("init")
    server.proxy.cut_at(b"\r\nresume\r\n")
    assert world.machine.run(*command, "--retries", "0").returncode != 0
    server.proxy.heal()
    assert "cut short" in world.machine.fails(EXIT_STOPPED, "next", "N{seq:4}")
    world.operate(*command)
    assert world.operate("next", "N{seq:4}") == ["N0001"]
    world.outcome = "finished"
