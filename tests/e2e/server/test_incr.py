"""The drop-in for code that numbers with INCR."""
from serving import Wire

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
