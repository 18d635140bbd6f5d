"""Servers on Redis, while it or they fail."""
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException

import pytest

from harness import Redis, wait_until
from serving import TOKEN, TOKENS, Response, encode


@pytest.fixture
def shared(on_redis):
    on_redis("series", "add", "slow", "S{seq}")
    on_redis("series", "add", "fast", "F{seq}", "--mode", "block", "--block", "1000")
    return on_redis


def test_a_server_starts_without_its_store_and_says_why(bizid, redis, serve):
    bizid.env["BIZID_STORE"] = redis.url
    redis.stop()
    server = serve("--timeout", "300ms", env=TOKENS)
    assert server.http("GET", "/healthz").status == 200
    assert server.http("GET", "/readyz").problem == (503, "unavailable")
    assert redis.address not in server.http("GET", "/readyz").text
    wait_until(lambda: redis.address in server.http("GET", "/readyz", token=TOKEN).text)
    response = server.http("POST", "/v1/series/slow/next", token=TOKEN)
    assert (response.problem, response.headers["Retry-After"]) == ((503, "unavailable"), "1")

    redis.start()
    wait_until(lambda: server.http("GET", "/readyz").problem == (503, "uninitialised"))
    response = server.http("POST", "/v1/series/slow/next", token=TOKEN)
    assert response.problem == (500, "uninitialised")
    bizid("init")
    wait_until(server.is_ready)


def test_a_frozen_store_holds_up_only_the_calls_that_need_it(shared, redis, serve):
    server = serve("--timeout", "10m")
    assert server.next("fast") == ["F1"] and server.next("slow") == ["S1"]
    redis.freeze()
    stuck = [server.wire() for _ in range(40)]  # more than the pool has threads
    for wire in stuck:
        wire.send(encode("GET", "a") + encode("BIZID.NEXT", "slow"))
    waiting = server.connection()
    waiting.request("POST", "/v1/series/slow/next")
    try:
        wait_until(lambda: not server.is_ready())
        assert server.http("GET", "/healthz").status == 200
        assert server.metrics()["bizid_ready"] == 0
        assert server.next("fast", "count=2") == ["F2", "F3"]
        assert server.wire().pipeline(["BIZID.NEXT fast"] * 2) == ["F4", "F5"]
    finally:
        redis.thaw()
    numbers = Response(waiting.getresponse()).json["numbers"]
    numbers += [[wire.read(), wire.read()][1] for wire in stuck]
    assert len(set(numbers)) == 41 and all(number.startswith("S") for number in numbers)
    wait_until(server.is_ready)


def test_a_pipeline_gets_a_blocks_last_numbers_in_an_outage(shared, redis, serve):
    server = serve("--timeout", "1s")
    wait_until(lambda: server.http("POST", "/v1/series/fast/next").status == 200)
    redis.kill()
    replies = server.wire().pipeline(["BIZID.NEXT fast"] * 3000)
    serials = [int(reply[1:]) for reply in replies if reply.startswith("F")]
    assert serials == list(range(serials[0], serials[-1] + 1)) and serials[-1] % 1000 == 0
    assert all(reply.startswith("-UNAVAILABLE") for reply in replies[len(serials):])


def test_a_wiped_store_stops_the_server_issuing(shared, redis, serve):
    server = serve()
    assert server.next("slow") == ["S1"]
    redis.call("FLUSHALL")
    assert server.http("POST", "/v1/series/slow/next").problem == (500, "stopped")
    assert server.wire()("INCR", "a").startswith("-STOPPED")
    wait_until(lambda: not server.is_ready() and server.metrics()["bizid_stopped_shards"] > 0)
    assert server.http("GET", "/readyz").problem == (503, "stopped")


def test_sigterm_finishes_the_requests_that_have_arrived(shared, redis, serve):
    server = serve("--timeout", "60s")
    wire, idle, connection = server.wire(), server.wire(), server.connection()
    assert wire("BIZID.NEXT", "slow") == "S1" and idle("PING") == "+PONG"
    redis.freeze()
    wire.send(encode("BIZID.NEXT", "slow") + encode("INCR", "a") + encode("GET", "a"))
    connection.request("POST", "/v1/series/slow/next")
    assert server.http("GET", "/healthz").status == 200

    def refuses(scheme):
        try:
            server.wire(scheme).close()
        except ConnectionError:
            return True

    with ThreadPoolExecutor() as pool:
        status = pool.submit(server.process.stop)
        try:
            assert idle.rest() == b""
            wait_until(lambda: refuses("http") and refuses("redis"))
        finally:
            redis.thaw()
        response = Response(connection.getresponse())
        assert {wire.read(), *response.json["numbers"]} == {"S2", "S3"}
        assert (wire.rest(), response.headers["Connection"]) == (b":1\r\n$1\r\n1\r\n", "close")
        assert status.result() == 0


def draw_over_resp(server):
    commands = ["BIZID.NEXT slow"] * 8 + ["BIZID.NEXT fast"] * 8 + ["INCR a"] * 8
    wire = server.wire()
    while True:
        wire.send(b"".join(encode(*command.split()) for command in commands))
        for _ in commands:
            if not str(reply := wire.read()).startswith("-"):
                yield reply if isinstance(reply, str) else f"I{reply}"


def draw_over_http(server):
    connection = server.connection()
    while True:
        for series in ("slow", "fast"):
            connection.request("POST", f"/v1/series/{series}/next?count=3")
            yield from Response(connection.getresponse()).json.get("numbers", [])


def test_two_servers_under_load_with_one_and_then_redis_killed(bizid, serve, tmp_path):
    """Redis has its stock settings, so it forgets everything since its last snapshot."""
    drawn = {kind: [] for kind in "SFI"}
    done = threading.Event()

    def load(draw, server):
        try:
            for number in draw(server):
                drawn[number[0]].append(number)
                if done.is_set():
                    return
        except (OSError, HTTPException, AssertionError, ValueError):
            assert server is doomed

    def progress():
        marks = {kind: len(numbers) + 500 for kind, numbers in drawn.items()}
        wait_until(lambda: all(len(drawn[kind]) > marks[kind] for kind in marks), "more numbers")

    with Redis(tmp_path) as store, ThreadPoolExecutor(8) as pool:
        bizid.env["BIZID_STORE"] = store.url
        bizid("init")
        bizid("series", "add", "slow", "S{seq}")
        bizid("series", "add", "fast", "F{seq}", "--mode", "block")
        doomed = serve(env={"XDG_STATE_HOME": str(tmp_path / "other-host")})
        survivor = serve()
        loads = [pool.submit(load, draw, server) for server in (doomed, survivor)
                 for draw in (draw_over_resp, draw_over_http) * 2]
        try:
            progress()
            doomed.process.kill()
            progress()
            store.kill()
            store.start()
            progress()
            wait_until(lambda: survivor.metrics().get('bizid_skipped_numbers{series="slow"}'))
        finally:
            done.set()
        for finished in loads:
            finished.result()
    for numbers in drawn.values():
        assert len(numbers) == len(set(numbers))
