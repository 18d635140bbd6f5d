"""The targets. Each is a ratio to a baseline that is timed in the same run."""
import itertools
import sqlite3
import time
from contextlib import closing
from functools import partial
from typing import Any, Iterator

from . import commands, load, servers, stores
from .driver import baseline, fill, library
from .figures import Case, Group, Probe, Sample
from .lab import ALL_CORES, Lab
from .processes import require, resident_mib
from .stores import Series, Store, alone

BLOCK = Series("block", mode="block")
ORDERED = Series("ordered")
GAPLESS = Series("gapless", mode="gapless")
PRINTING, INCR = "snprintf and strftime", "an INCR round trip"
_NEW_NAMES = (f"new{index}" for index in itertools.count())

_RECIPE = """
local serial = redis.call('INCR', KEYS[1])
if serial > 999999999999 then return redis.error_reply('exhausted') end
return string.format('SO%s%s%012d', ARGV[1], ARGV[2], serial)
"""


def cursor(lab: Lab) -> Iterator[Case]:
    store, printing = stores.file(lab), baseline(lab, "snprintf", ALL_CORES)
    checked = Series("checked", stores.ORDER + "{check:luhn}", mode="block")
    yield Case("block, cursor", library(store, BLOCK, "cursor"), printing, PRINTING, 15)
    yield Case("block, cursor, check digit", library(store, checked, "cursor"), printing,
               PRINTING, 6)


def parameters(lab: Lab) -> Iterator[Case]:
    store, printing = stores.file(lab), baseline(lab, "snprintf", ALL_CORES)
    yield Case("block, parameters, 1 shop", library(store, BLOCK), printing, PRINTING, 4)
    # Blocks start small, and take some refills to reach their size.
    many = library(store, BLOCK, counters=lab.effort.size(10_000), warm_up=10 * lab.effort.seconds)
    yield Case("block, parameters, 10,000 shops", many, printing, PRINTING, 2)


def batches(lab: Lab) -> Iterator[Case]:
    store = stores.file(lab)

    def on_new_counter(interface: str, batch: int) -> Sample:
        series = Series(next(_NEW_NAMES), mode="block")
        return library(store, series, interface, batch=batch, warm_up=0)()
    yield Case("block, batches of 100, a new counter", partial(on_new_counter, "batch", 100),
               partial(on_new_counter, "shared", 1), "single calls", 1)


def _incr(store: Store, **options: Any) -> Probe:
    return baseline(store.lab, "incr", store=store.nodes[0].port, latency=True, **options)


def ordered_redis(lab: Lab) -> Iterator[Case]:
    store = stores.stock(lab)
    yield Case("ordered, Redis, 1 caller", library(store, ORDERED, latency=True), _incr(store),
               INCR, 0.7)
    for name, counters, target in (("1 counter", 1, 2), ("1,000 counters", 1000, 1.3)):
        yield Case(f"ordered, Redis, 50 callers, {name}",
                   library(store, ORDERED, threads=50, counters=counters, latency=True),
                   _incr(store, threads=50, counters=counters), "INCR from 50 threads", target)


def ordered_file(lab: Lab) -> Iterator[Case]:
    yield Case("ordered, file, 1 caller", library(stores.file(lab), ORDERED, latency=True),
               baseline(lab, "incr", store=stores.plain_redis(lab).port, latency=True), INCR, 2)


def _synced_commits(lab: Lab) -> Sample:
    """Bare SQLite, with a rollback journal, as a file store commits."""
    with closing(sqlite3.connect(lab.new_directory() / "bare.db", isolation_level=None)) as bare:
        bare.executescript("PRAGMA journal_mode=DELETE; PRAGMA synchronous=EXTRA;"
                           "CREATE TABLE counter (n); INSERT INTO counter VALUES (0)")
        commits, started = 0, time.perf_counter()
        while (elapsed := time.perf_counter() - started) < lab.effort.seconds:
            commits += bare.execute("UPDATE counter SET n = n + 1").rowcount
    return {"rate": commits / elapsed}


def _first_numbers(store: Store, date: str) -> Sample:
    """Only a few, since each may take a second. Forks are counted once the series is defined."""
    series = Series(next(_NEW_NAMES), "SO{shop:7}" + date + "{seq:12}")
    shops = 2 if store.lab.effort.smoke else 10
    forks: list[int] = []
    sample = library(store, series, counters=shops, each_once=True, warm_up=0,
                     when_ready=(lambda: forks.append(store.forks())) if store.nodes else None)()
    if forks:
        sample["forks"] = store.forks() - forks[0]
    require(store.counter_count(series) == shops, f"the store does not have {shops} new counters")
    return sample


def first_number(lab: Lab) -> Iterator[Case]:
    for name, start in (("file", stores.file), ("stock Redis", stores.stock),
                        ("everysec", stores.everysec)):
        for period, date in (("daily", "{yyyyMMdd}"), ("monthly", "{yyyyMM}")):
            with alone(lab, start) as store:
                yield Case(f"first number, {name}, {period}", partial(_first_numbers, store, date),
                           partial(_synced_commits, lab), "one synced commit", 1 / 3, repeats=3,
                           detail_limits={"forks": 0} if store.nodes else {})


def incr(lab: Lab) -> Iterator[Case]:
    redis = stores.plain_redis(lab)
    for name, start in (("file", stores.file), ("Redis", stores.stock)):
        with alone(lab, start) as store:
            server = servers.Server(store)
            for then in (("EXPIRE", "86400"), ("GET",)):
                yield Case(f"INCR with {then[0]}, server on {name}",
                           load.incr_then(lab, server.port, server.pid, *then),
                           load.incr_then(lab, redis.port, redis.process.pid, *then),
                           "the same on Redis", 0.7, repeats=3)


def resp_block(lab: Lab) -> Iterator[Case]:
    server, redis = servers.Server(stores.file(lab)), stores.plain_redis(lab)
    yield Case("Redis protocol, block, pipelined", load.one_counter(server, BLOCK, 16),
               load.on_redis(lab, redis, ["INCR", "order"], "order", 16), "Redis's INCR", 1.3,
               "CPU µs")


def resp_ordered(lab: Lab) -> Iterator[Case]:
    server, redis = servers.Server(stores.stock(lab)), stores.plain_redis(lab)
    recipe = ["EVALSHA", redis.call("SCRIPT", "LOAD", _RECIPE), 1, "order", "S000000", "20240101"]
    yield Case("Redis protocol, ordered, pipelined", load.one_counter(server, ORDERED, 16),
               load.on_redis(lab, redis, recipe, "order", 16), "a Lua script", 4)


def http_block(lab: Lab) -> Iterator[Case]:
    yield Case("HTTP, block", load.http(servers.Server(stores.file(lab)), BLOCK),
               load.on_nginx(lab, *servers.nginx(lab)), "nginx's return 200", 0.9, "CPU µs")


def _audited(store: Store, probe: Probe) -> Probe:
    def sample() -> Sample:
        result = probe()
        audit = store.report("audit", GAPLESS.name, "--summary")
        require(audit["counters"], "the ledger is empty")
        for counter in audit["counters"]:
            require(int(counter["issued"]) == int(counter["last"][-12:]),
                    f"the ledger has a hole: {counter}")
        return result
    return sample


def gapless(lab: Lab) -> Iterator[Case]:
    row = baseline(lab, "postgres", ALL_CORES, store=servers.postgres(lab), threads=50,
                   latency=True)
    for name, start in (("file", stores.file), ("appendfsync always", stores.always)):
        store = start(lab)
        yield Case(f"gapless, 50 callers, {name}",
                   _audited(store, library(store, GAPLESS, threads=50, latency=True)),
                   row, "a PostgreSQL counter row", 7)


def adopt(lab: Lab) -> Iterator[Case]:
    count = lab.effort.size(60_000)
    yield Case("adopt, 60,000 counters, everysec",
               partial(commands.adopt, stores.everysec(lab), count),
               partial(commands.adopt, stores.always(lab), count),
               "the same on appendfsync always", 1 / 2, "ms", repeats=1)


def status(lab: Lab) -> Iterator[Case]:
    few = Series("few")
    for name, start in (("file", stores.file), ("Redis", stores.everysec)):
        with alone(lab, start) as large, alone(lab, start) as small:
            fill(large, ORDERED, lab.effort.size(100_000))
            for store in (large, small):
                fill(store, few, 10)
            yield Case(f"status among 100,000 counters, {name}",
                       partial(commands.status, large, few, 10),
                       partial(commands.status, small, few, 10), "a small store", 1 / 3, "ms")


def parse(lab: Lab) -> Iterator[Case]:
    large = stores.file(lab)
    commands.apply(large, lab.effort.size(1000) - 1)
    yield Case("parse among 1,000 series", library(large, ORDERED, "parse"),
               library(stores.file(lab), ORDERED, "parse"), "a store of one series", 1 / 3)


def _bytes_in_redis(store: Store) -> Sample:
    def used_with(counters: int) -> int:
        fill(store, ORDERED, counters)
        require(store.counter_count(ORDERED) == counters, f"there are not {counters} counters")
        return int(store.nodes[0].info("memory")["used_memory"])
    # The first ones also pay for scripts and shards, which do not grow.
    first, more = store.lab.effort.size(1000), store.lab.effort.size(100_000)
    before = used_with(first)
    return {"bytes": (used_with(first + more) - before) / more}


def memory(lab: Lab) -> Iterator[Case]:
    store = stores.everysec(lab)
    store.define(BLOCK)
    server = servers.Server(store)

    def idle() -> Sample:
        with server.client() as client:
            client.execute_command("BIZID.NEXT", *BLOCK.arguments())
        require(server.issued() == 1, "the server did not count its one number")
        return {"MiB": resident_mib(server.pid)}
    yield Case("idle server", idle, measure="MiB", limit=20, repeats=1)
    yield Case("each counter in Redis", lambda: _bytes_in_redis(stores.everysec(lab)),
               measure="bytes", limit=300, repeats=1)


ROWS: dict[str, Group] = {
    "cursor": cursor, "parameters": parameters, "batches": batches, "ordered-redis": ordered_redis,
    "ordered-file": ordered_file, "gapless": gapless, "first-number": first_number, "incr": incr,
    "resp-block": resp_block, "resp-ordered": resp_ordered, "http": http_block, "adopt": adopt,
    "status": status, "parse": parse, "memory": memory}
