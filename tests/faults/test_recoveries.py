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


@pytest.mark.parametrize("plain_skip", [0, 100])
def test_restore_from_before_keys_were_moved(world, tmp_path, plain_skip):
    server = world.define(Redis(tmp_path))
    world.operate("series", "add", "refund", "RF{seq:6}")
    service = Server(world.machine)
    with service.process:
        client = service.redis()
        assert wait_until(lambda: client.incrby("seq:RF", 50000), "the plain key") >= 50000
        backup = back_up(server)
        world.operate("series", "set", "refund", "--incr-match", "seq:RF")
        last = wait_until(lambda: client.incrby("seq:RF", 20000), "the series' key")
    restore(server, backup)
    world.operate("recover", "--skip", "100", "--skip", "refund=25000",
                  "--skip", f"INCR={plain_skip}")
    assert int(world.operate("next", "refund")[0][2:]) > last
    world.outcome = "stopped, recovered"


def test_restore_leaves_room_in_a_narrow_series_whose_keys_it_unmoved(world, tmp_path):
    server = world.define(Redis(tmp_path))
    world.operate("series", "add", "lot", "LOT{seq:4}")
    service = Server(world.machine)
    with service.process:
        client = service.redis()
        wait_until(lambda: client.incrby("seq:LOT", 5), "the plain key")
        backup = back_up(server)
        world.operate("series", "set", "lot", "--incr-match", "seq:LOT")
        last = wait_until(lambda: client.incrby("seq:LOT", 20), "the series' key")
    restore(server, backup)
    assert "lot is said" in world.machine.fails(2, "recover", "--skip", "20000", "--unused", "lot")
    world.operate("recover", "--skip", "20000", "--skip", "lot=30")
    assert last < int(world.operate("next", "lot")[0][3:]) < 1100  # the restart skips 1,000
    world.outcome = "stopped, recovered"


def test_running_host_hands_over_before_it_issues(world, tmp_path):
    server = world.define(Redis(tmp_path, ALWAYS_SYNCED))
    application = world.new_machine()
    service = Server(application)
    with service.process:
        client = service.redis()

        def draw():
            return client.execute_command("BIZID.NEXT", "order", "shop=S00", "DATE", LATER)
        first = draw()
        wait_until(lambda: any(b"ahead" in copy.read_bytes()
                               for copy in application.state_dir.rglob("catalog")),
                   "the host to note the date")
        server.call("FLUSHALL")
        skips = [word for name in ("order", "bulk", "parcel", "INCR")
                 for word in ("--skip", f"{name}=50")]
        world.operate("recover", *skips)
        with pytest.raises(ResponseError, match="STOPPED"):
            draw()
        wait_until(lambda: "last recovery" in world.machine.run("status").stderr, "the stop")
        world.operate("recover", *skips)
        assert wait_until(draw, "the next number") > first
    world.outcome = "stopped, recovered"


@pytest.mark.parametrize("flushed", ["after the move", "before the move"])
def test_post_dated_keys_extend_a_floor(world, tmp_path, flushed):
    server = world.cleanup.enter_context(Redis(tmp_path, ALWAYS_SYNCED))
    world.servers = server
    world.use_store(server.url)
    world.operate("init")
    known, lost = (f"seat:{hall}:{LATER.replace('-', '')}" for hall in "AB")
    add = ["series", "add", "seat", "S{hall:1}{yyyyMMdd}{seq:6}", "--incr-match", "seat:*"]
    service = Server(world.machine)
    with service.process:
        client = service.redis()
        assert (client.incrby(known, 7), client.incrby(lost, 9)) == (7, 9)
    if flushed == "after the move":
        world.operate(*add)
        server.call("FLUSHALL")
        world.operate("recover", "--skip", "seat=100", "--skip", "INCR=100")
    else:
        server.call("FLUSHALL")
        (tmp_path / "values").write_text(f"{known} 7\n")
        world.operate("recover", "--incr-values", str(tmp_path / "values"))
        world.operate(*add)
    assert int(world.operate("next", "seat", "hall=B", "--date", LATER)[0][-6:]) > 9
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
