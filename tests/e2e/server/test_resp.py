import json
import socket
import subprocess

import pytest
import redis

from serving import TOKEN, TOKENS, encode

NEXT_ORDER = "BIZID.NEXT order shop=DGDA010 DATE 2024-01-01"


def order(serial):
    return f"SODGDA01020240101{serial:05}"


@pytest.mark.parametrize("protocol", ["-2", "-3"])
def test_redis_cli(defined, serve, protocol):
    server = serve(env=TOKENS)
    commands = f"{NEXT_ORDER}\nbizid.next order count 2 date 20240101 shop=DGDA010\nGET a\nINCR a\n"
    output = subprocess.run(
        ["redis-cli", protocol, "-p", str(server.ports["redis"]), "-n", "3"], input=commands,
        env={**defined.env, "REDISCLI_AUTH": TOKEN}, capture_output=True, text=True, check=True)
    assert output.stderr == ""
    assert output.stdout.splitlines() == [order(1), order(2), order(3), "", "1"]


def test_redis_py(defined, serve):
    client = serve(env=TOKENS).redis(username="default", password=TOKEN, db=2, client_name="shop",
                                     health_check_interval=1)
    assert client.ping() and client.client_getname() == "shop" and client.time()[0] > 0
    assert client.info()["bizid_status"] == "ok"
    assert client.command()["bizid.next"]["arity"] == -2
    assert client.execute_command(*NEXT_ORDER.split()) == order(1)
    assert client.execute_command(*NEXT_ORDER.split(), "COUNT", 1) == [order(2)]
    with pytest.raises(redis.ResponseError, match="^NOT-FOUND .*nothing"):
        client.execute_command("BIZID.NEXT", "nothing")


def test_a_replay_of_the_handshakes_in_jedis_source(defined, serve):
    """Jedis itself is not run: these are the commands that its Connection class sends."""
    server = serve(env=TOKENS)
    rest = ["CLIENT SETNAME app", "CLIENT SETINFO LIB-NAME jedis", "CLIENT SETINFO LIB-VER 5.2.0",
            "SELECT 1", "PING"]
    assert server.wire().pipeline([f"AUTH {TOKEN}", *rest]) == ["+OK"] * 5 + ["+PONG"]
    hello, *replies = server.wire().pipeline([f"HELLO 3 AUTH default {TOKEN}", *rest])
    assert (hello["proto"], hello["server"], hello["mode"]) == (3, "redis", "standalone")
    assert replies == ["+OK"] * 4 + ["+PONG"]


def test_hello_switches_the_protocol(server):
    wire = server.wire()
    assert wire("HELLO", 4).startswith("-NOPROTO")
    assert wire("HELLO", 3, "SETNAME", "a")["proto"] == 3
    assert wire.pipeline(["GET missing", "COMMAND DOCS", "CLIENT GETNAME"]) == ["_", {}, "a"]
    assert wire("HELLO", 2)[4:6] == ["proto", 2]
    assert wire("GET", "missing") is None
    wire.send(b"\r\n  ping \t hello\nQUIT\r\nINCR never\r\n")
    assert wire.rest() == b"$5\r\nhello\r\n+OK\r\n"
    assert server.wire()("EXISTS", "never") == 0


def test_peek_parse_and_void(server, defined):
    wire = server.wire()
    assert wire("BIZID.PEEK", "invoice", "DATE", "2024-01-01") == "INV/2024/0001"
    keyed = "BIZID.NEXT invoice DATE 2024-01-01 KEY a=b"
    assert wire.pipeline([keyed] * 5) == ["INV/2024/0001"] * 5
    assert json.loads(wire("BIZID.PARSE", "INV/2024/0001"))["series"] == "invoice"
    assert wire("BIZID.VOID", "INV/2024/0001", "typed", "twice").startswith("-INVALID")
    assert wire("BIZID.VOID", "INV/2024/0001", "REASON", "typed twice") == "+OK"
    assert wire("BIZID.VOID", "INV/2024/0001", "again") == "+OK"
    assert [entry["reason"] for entry in defined.json("audit", "invoice")["entries"]] == [
        "typed twice"]


def test_errors_stay_one_line_and_use_nothing(server):
    wire = server.wire()
    for words, start in [
        (["BIZID.NEXT"], "-ERR wrong number"), (["BIZID.NEXT", "order"], "-INVALID"),
        (["BIZID.NEXT", "fast", "COUNT"], "-INVALID"), (["BIZID.NEXT", "fast\0"], "-INVALID"),
        (["BIZID.NEXT", "fast", "COUNT", 10001], "-INVALID"),
        (["BIZID.PEEK", "fast", "COUNT", 2], "-INVALID"),
        (["BIZID.NEXT", "a\r\n+OK"], "-"), (["BIZID.NEXT", "fast", b"\xff\r\n:1"], "-INVALID"),
        ([b"\r\n+OK\r\n\xff"], "-ERR unknown command"), (["PING\0"], "-ERR unknown command"),
    ]:
        assert wire(*words).startswith(start), words
    assert wire("BIZID.NEXT", "fast") == "F1"


def test_a_mixed_pipeline_keeps_its_order(server):
    commands, expected = [], []
    orders = increments = 0
    for run in [1, 2, 3, 4, 17, 1, 1500, 2]:
        commands += [NEXT_ORDER] * run + [f"ECHO {run}"] + ["INCRBY a 3"] * run + ["GET a", "PING"]
        expected += [order(orders + i + 1) for i in range(run)] + [str(run)]
        expected += [3 * (increments + i + 1) for i in range(run)]
        orders, increments = orders + run, increments + run
        expected += [str(3 * increments), "+PONG"]
    assert server.wire().pipeline(commands) == expected


def test_a_pipeline_over_many_counters(server):
    commands = [f"INCR k{i % 600}" for i in range(3000)]
    assert server.wire().pipeline(commands) == [i // 600 + 1 for i in range(3000)]


def test_block_numbers_rise_within_a_connection(server):
    commands = (["BIZID.NEXT fast"] * 37 + ["BIZID.NEXT fast COUNT 5", "BIZID.NEXT fast"]) * 200
    serials = []
    for reply in server.wire().pipeline(commands):
        serials += [int(number[1:]) for number in (reply if isinstance(reply, list) else [reply])]
    assert serials == sorted(set(serials)) and len(serials) == 43 * 200


def test_requests_that_are_merged_still_get_the_last_numbers(server):
    wire = server.wire()
    assert len(wire("BIZID.NEXT", "X{seq:1}", "COUNT", 6)) == 6
    replies = wire.pipeline(["BIZID.NEXT X{seq:1}"] * 6 + ["PING"])
    assert [reply.split()[0] for reply in replies] == [
        "X7", "X8", "X9", "-EXHAUSTED", "-EXHAUSTED", "-EXHAUSTED", "+PONG"]
    top = 2 ** 63 - 1
    overflow = "-ERR increment or decrement would overflow"
    assert wire.pipeline([f"SET a {top - 2}", "MULTI", *["INCR a"] * 4, "GET a", "EXEC"])[-1] == [
        top - 1, top, overflow, overflow, str(top)]


def test_a_request_may_arrive_a_byte_at_a_time(server):
    wire, other = server.wire(), server.wire()
    wire.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for byte in encode(*NEXT_ORDER.split()) * 2:
        wire.send(bytes([byte]))
        assert other("PING") == "+PONG"
    assert [wire.read(), wire.read()] == [order(1), order(2)]


def test_a_client_that_has_stopped_sending_gets_its_replies(server):
    wire = server.wire()
    wire.send(encode("INCR", "a") + encode("GET", "a") + b"*2\r\n")
    wire.socket.shutdown(socket.SHUT_WR)
    assert wire.rest() == b":1\r\n$1\r\n1\r\n"


def test_a_batch_larger_than_the_reply_buffer(defined, serve):
    wire = serve("--max-batch", "1000000").wire()
    wire.send(encode("BIZID.NEXT", "fast", "COUNT", 1000000) + encode("QUIT"))
    lines = wire.rest().split(b"\r\n")
    assert (lines[0], lines[-2]) == (b"*1000000", b"+OK")
    assert lines[2:-2:2] == [b"F%d" % serial for serial in range(1, 1000001)]
