"""The targets. Each is a ratio to a baseline that is timed in the same run."""
import itertools
from typing import Any, Iterator

from . import load, servers, stores
from .driver import baseline, library
from .figures import Case, Group, Probe, Sample
from .lab import ALL_CORES, Lab
from .processes import require, resident_mib
from .stores import Series, Store

BLOCK = Series("block", mode="block")
ORDERED = Series("ordered")
GAPLESS = Series("gapless", mode="gapless")
PRINTING, INCR = "snprintf and strftime", "an INCR round trip"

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
    many = library(store, BLOCK, counters=lab.effort.size(10_000), warm_up=3 * lab.effort.seconds)
    yield Case("block, parameters, 10,000 shops", many, printing, PRINTING, 2)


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


def _first_numbers(store: Store) -> Probe:
    """Each run has a new series, and no warm-up. Forks are counted once it is defined."""
    names = (f"new{index}" for index in itertools.count())

    def sample() -> Sample:
        forks: list[int] = []

        def count_forks() -> None:
            forks.append(store.forks())
        result = library(store, Series(next(names)), counters=1000, each_once=True, warm_up=0,
                         when_ready=count_forks)()
        count_forks()
        return {**result, "forks": forks[1] - forks[0]}
    return sample


def new_shops(lab: Lab) -> Iterator[Case]:
    for name, start in (("stock Redis", stores.stock), ("everysec", stores.everysec)):
        store = start(lab)
        yield Case(f"1,000 new shops, {name}", _first_numbers(store),
                   library(store, ORDERED, latency=True), "one shop in use", 0.5,
                   detail_limits={"forks": 2})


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


ROWS: dict[str, Group] = {
    "cursor": cursor, "parameters": parameters, "ordered-redis": ordered_redis,
    "ordered-file": ordered_file, "gapless": gapless, "first-number": new_shops,
    "resp-block": resp_block, "resp-ordered": resp_ordered, "http": http_block, "memory": memory}
