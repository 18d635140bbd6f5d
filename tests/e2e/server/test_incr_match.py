"""INCR keys that are a series' counters."""
import threading
from concurrent.futures import ThreadPoolExecutor

from harness import wait_until

TEMPLATE = "D{yyyyMMdd}{seq:8}"
KEY = "d:20990101"
NEXT = "BIZID.NEXT d DATE 2099-01-01"


def test_no_value_repeats_while_a_key_moves_under_two_servers(each_store, serve):
    each_store("series", "add", "d", TEMPLATE)
    servers = [serve(), serve()]
    drawn = [[], []]
    done = threading.Event()

    def draw(server, values):
        wire = server.wire()
        while not done.wait(0.002):
            values += wire.pipeline([f"INCR {KEY}", f"INCRBY {KEY} 1"])

    def let_both_draw():
        marks = [len(values) for values in drawn]
        wait_until(lambda: all(len(values) > mark + 50 for values, mark in zip(drawn, marks)))

    with ThreadPoolExecutor() as pool:
        callers = [pool.submit(draw, *pair) for pair in zip(servers, drawn)]
        try:
            let_both_draw()
            each_store("series", "set", "d", "--incr-match", "d:*")
            serials = [int(each_store("next", "d", "--date", "2099-01-01")[0][-8:])]
            let_both_draw()
        finally:
            done.set()
        for caller in callers:
            caller.result()
    for values in drawn:
        assert all(isinstance(value, int) for value in values), values
        assert values == sorted(values)
        serials += values
    assert len(set(serials)) == len(serials)
    assert servers[0].wire()(*NEXT.split()) == f"D20990101{max(serials) + 1:08}"
    assert each_store.json("status")["incr_keys"]["keys"] == []


def test_old_and_new_callers_share_a_counter(embedded, serve):
    server = serve()
    added = server.http("PUT", "/v1/series/d",
                        {"template": TEMPLATE, "options": {"incr-match": "d:*"}})
    assert added.json["incr-match"] == "d:*", added.text
    wire = server.wire()
    assert wire.pipeline([f"EXISTS {KEY}", f"SET {KEY} 41 NX EX 86400", NEXT, f"GET {KEY}",
                          f"INCR {KEY}", f"EXPIRE {KEY} 1", f"TTL {KEY}", "KEYS *"]) == [
        0, "+OK", "D2099010100000042", "42", 43, 1, -1, []]
    assert wire("INCRBY", KEY, 10**8).startswith("-EXHAUSTED d: counter D20990101")
    assert 'matches --incr-match "d:*"' in wire("INCR", "d:lock")


def test_an_export_has_every_pattern(embedded):
    embedded("series", "apply", "-", input=f"[d]\ntemplate={TEMPLATE}\nincr-match=d:\\[*\n")
    assert embedded.json("series", "show", "d")["incr-match"] == "d:\\[*"
    exported = "\n".join(embedded("series", "export"))
    assert embedded.json("series", "apply", "-", input=exported)["unchanged"] == ["d"]
    embedded("series", "apply", "-", input=f"[d]\ntemplate={TEMPLATE}\n")
    assert sum("incr-match" in line for line in embedded("series", "export")) == 1


def test_a_key_is_recovered_with_its_series(on_redis, redis, serve):
    on_redis("series", "add", "d", TEMPLATE, "--incr-match", "d:*")
    wire, key = serve().wire(), "d:20240101"
    assert wire("INCRBY", key, 3000) == 3000
    redis.call("FLUSHALL")
    assert wire("INCR", key).startswith("-STOPPED")
    on_redis("recover", "-", input="D2024010100003000\n")
    assert wait_until(lambda: isinstance(value := wire("INCR", key), int) and value) > 3000
