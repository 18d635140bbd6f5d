"""The drop-in for code that numbers with INCR."""
import random

from harness import Replicated, wait_until
from serving import Wire, encode

# Each gets the same reply as from a real Redis, in this order.
SAME_AS_REDIS = """
GET a; EXISTS a; TTL a; PTTL a; TYPE a; EXPIRE a 100; PERSIST a; SET a 1 XX; DEL a
INCR a; incr a; INCR A; INCRBY a 10; INCRBY a 0; GET a; EXISTS a a b; MGET a b; TYPE a; TTL a
INCRBY zero 0; GET zero; INCR zero; SETNX a 0; SETNX b 41; INCR b; SET b 100; INCR b; GETSET b 200
SET b 5 NX; SET c 5 NX EX 1000; TTL c; INCR c; TTL c; SET c 9 KEEPTTL; TTL c; SET c 10 GET; TTL c
SET c 11 XX PX 2000000; TTL c; SETEX d 3000 7; TTL d; PSETEX d 4000000 8; TTL d; GETSET e 1
EXPIRE a 100 XX; EXPIRE a 100 GT; EXPIRE a 1000 NX; EXPIRE a 5 NX; EXPIRE a 2000 LT; TTL a
EXPIRE a 2000 GT; PEXPIRE a 3000000; TTL a; PERSIST a; PERSIST a; TTL a; EXPIREAT a 4000000000
PEXPIREAT a 4000000000000; SET big 201605131024011014; INCR big; SET big 9223372036854775807
INCR big; GET big; INCR; INCR a b; INCRBY a x; INCRBY a 1.5; INCRBY a +1; INCRBY a 01; GET
INCRBY a 9223372036854775808; EXPIRE a x; EXPIRE a 9223372036854775807; EXPIRE a 5 SOON; SET a
SET a 1 NX XX; SET a 1 EX; SET a 1 EX 0; SET a 1 EX 5 PX 5; SETEX a -1 1; SELECT x; SELECT -1
MULTI; INCR t; EXPIRE t 1000; GET t; EXEC; MULTI; EXEC; EXEC; DISCARD; UNWATCH
MULTI; MULTI; INCR t; DISCARD; MULTI; INCR; INCR t; EXEC; GET t
"""


def test_replies_are_those_of_redis(each_store, serve, redis):
    ours, theirs = serve().wire(), Wire(redis.port)
    for command in SAME_AS_REDIS.strip().replace("\n", ";").split(";"):
        expected, reply = theirs(*command.split()), ours(*command.split())
        if "TTL" in command[:5] and expected > 0:
            assert expected - 60 < reply <= expected + 60, command
        else:
            assert reply == expected, command


def test_an_expiry_is_put_off_only_by_a_tenth_of_a_second_or_more(server):
    wire, start = server.wire(), 4_000_000_000_000
    wire("INCR", "a")
    for later_ms, stored_ms in (0, 0), (99, 0), (100, 100), (99, 99):
        assert wire("PEXPIREAT", "a", start + later_ms) == 1
        # GT and LT compare with what is stored.
        assert wire("PEXPIREAT", "a", start + stored_ms, "LT") == 0
        assert wire("PEXPIREAT", "a", start + stored_ms, "GT") == 0


def test_nothing_lowers_a_counter(server):
    wire = server.wire()
    assert wire("INCRBY", "a", 10) == 10
    for command, reply in [("SET a 0", "+OK"), ("GETSET a 0", "10"), ("SETEX a 1 0", "+OK"),
                           ("DEL a", 0), ("UNLINK a", 0), ("EXPIRE a 0", 1), ("PEXPIRE a -5", 1),
                           ("EXPIREAT a 1", 1), ("TTL a", 0), ("EXISTS a", 1)]:
        assert wire(*command.split()) == reply, command
    for command in ["DECR a", "DECRBY a 1", "INCRBY a -1", "GETDEL a", "RENAME a b", "FLUSHALL"]:
        assert "never lowers" in wire(*command.split()), command
    for value in ["-1", "a-lock", ""]:
        assert wire("SET", "a", value).startswith("-ERR value is not an integer")
    assert wire("INCR", "a") == 11


def test_the_commands_in_redis_atomic_long_source(server):
    """Spring itself is not run. Two instances race to create the counter in its constructor."""
    one, other = server.wire(), server.wire()
    assert one("GET", "seq") is None and other("GET", "seq") is None
    assert one.pipeline(["SET seq 0", "INCRBY seq 1", "PEXPIRE seq 86400000"]) == ["+OK", 1, 1]
    assert other.pipeline(["SET seq 0", "SETNX seq 0", "INCRBY seq 1"]) == ["+OK", 0, 2]
    assert "compare-and-set" in one("WATCH", "seq")


def test_redis_py_with_its_default_pipeline(server):
    client = server.redis()
    for expected in (1, 2):
        assert client.pipeline().incr("day").expire("day", 86400).execute() == [expected, True]


def test_keys_are_bytes_and_are_not_series(server):
    wire = server.wire()
    java = b"\xac\xed\x00\x05t\x00\x01"
    keys = [java + b"a", java + b"b", b"\0", b"%00", b"%2500", b"", "订单", "fast", "{seq}"]
    assert [wire("INCR", key) for key in keys * 2] == [1] * len(keys) + [2] * len(keys)
    assert wire("INCR", "k" * 251).startswith("-ERR")
    assert wire("BIZID.NEXT", "fast") == "F1"
    assert len(server.http("GET", "/v1/series").json) == 3


def test_a_counter_outlives_a_killed_server(each_store, serve):
    first = serve()
    assert first.wire().pipeline(["INCR a"] * 50)[-1] == 50
    first.process.kill()
    assert serve().wire()("INCR", "a") > 50


def test_a_lock_is_refused_and_a_seed_is_not(server):
    wire = server.wire()
    for lock in ["token NX EX 30", "1 NX PX 599999", "0 EX 60 NX", "1 NX EX 61 GET"]:
        assert "the application's own Redis" in wire("SET", "k", *lock.split()), lock
    assert wire("KEYS", "*") == []
    for index, seed in enumerate(["0 NX EX 61", "5 NX EX 600", "1 NX", "1 EX 5", "1 NX KEEPTTL"]):
        assert wire("SET", index, *seed.split()) == "+OK", seed


def test_keys_are_listed_as_redis_lists_them(each_store, serve, redis):
    ours, theirs = serve().wire(), Wire(redis.port)
    theirs("SELECT", 1)
    for key in ["a:1", "a:2", "a/b", "b", "\0x", "%00", "50%", "\\x41", "订单", ""]:
        assert ours("INCR", key) == theirs("INCR", key)
    for pattern in ["*", "a*", "a:[^1]", "\0*", "%*", "??", "???", "\\\\*", "none"]:
        expected = sorted(theirs("KEYS", pattern))
        assert sorted(ours("KEYS", pattern)) == expected, pattern
        cursor, keys = ours("SCAN", 0, "COUNT", 1, "MATCH", pattern, "TYPE", "string")
        assert (cursor, sorted(keys)) == ("0", expected), pattern
    assert len(ours("SCAN", 0)[1]) == 10
    for command in ["SCAN 0 TYPE hash COUNT 99", "SCAN x", "SCAN 0 MATCH", "SCAN 0 COUNT 0"]:
        assert ours(*command.split()) == theirs(*command.split()), command


def test_status_lists_keys(embedded, serve):
    server = serve()
    server.wire().pipeline(["INCRBY a 7", "INCR b", "INCR c"])
    assert [line.split() for line in embedded("status", "--limit", 1)[-2:]] == [
        ["a", "7"], "... and 2 more; --limit 0 lists all.".split()]
    assert server.http("GET", "/v1/status").json["incr_keys"]["key_count"] == 3


def test_the_waits_of_new_keys_overlap(bizid, serve, tmp_path):
    with Replicated(tmp_path, {"save": '""'}) as group:
        bizid.env["BIZID_STORE"] = group.url
        bizid("init")
        server = serve("--timeout", "60s")
        wire, watcher = server.wire(), server.wire()
        assert wire("INCR", "warm") == 1
        recipes = [(["SETNX {} 0", "INCR {}"], [1, 1]),
                   (["SETNX {} 100", "INCR {}", "GET {}"], [1, 101, "101"]),
                   (["SET {} 0 NX EX 1000", "INCR {}", "EXPIRE {} 2000"], ["+OK", 1, 1]),
                   (["MULTI", "INCR {}", "GET {}", "EXEC"], ["+OK", "+QUEUED", "+QUEUED", [1, "1"]])
                   ] * 2
        # Nothing is confirmed without the replica, so the first INCR cannot be answered.
        group.nodes[1].freeze()
        wire.send(b"".join(encode(*command.format(f"k{index}").split())
                           for index, (commands, _) in enumerate(recipes) for command in commands))
        wait_until(lambda: len(watcher("KEYS", "k*")) == len(recipes), timeout=20)
        group.nodes[1].thaw()
        for _, replies in recipes:
            assert [wire.read() for _ in replies] == replies
        assert server.process.stop() == 0


def test_each_command_of_a_pipeline_sees_those_before_it(each_store, serve, redis):
    ours, theirs = serve().wire(), Wire(redis.port)
    choose = random.Random(1).choice
    kinds = ["INCR {}", "INCR {}", "INCRBY {} 0", "GET {}", "SETNX {} 9", "EXISTS {}", "PING",
             "EXPIRE {} 1000", "PERSIST {}", "MGET {} 0"]
    commands = [choose(kinds).format(index // 100 * 3 + choose([0, 1, 2])) for index in range(1500)]
    assert ours.pipeline(commands) == theirs.pipeline(commands)
