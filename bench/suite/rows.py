"""The targets. Each is a ratio to a baseline that is timed in the same run."""
import itertools
from typing import Any, Iterator

from . import commands, load, servers, stores
from .driver import baseline, library
from .figures import Case, Group, Probe, Sample
from .lab import ALL_CORES, Lab
from .processes import require, require_distinct, resident_mib
from .stores import Series, Store

BLOCK = Series("block", mode="block")
ORDERED = Series("ordered")
GAPLESS = Series("gapless", mode="gapless")
ATOMIC, PRINTING, INCR = "an atomic add", "snprintf and strftime", "an INCR round trip"

_RECIPE = """
local serial = redis.call('INCR', KEYS[1])
if serial > 999999999999 then return redis.error_reply('exhausted') end
return string.format('SO%s%s%012d', ARGV[1], ARGV[2], serial)
"""


def cursor_text(lab: Lab) -> Iterator[Case]:
    store = stores.embedded(lab)
    one = library(store, BLOCK, "cursor")
    yield Case("block, cursor, text", one, baseline(lab, "atomic", ALL_CORES), ATOMIC, 1)
    yield Case("block, cursor, two threads", library(store, BLOCK, "cursor", threads=2), one,
               "one thread", 1.8)


def cursor_integer(lab: Lab) -> Iterator[Case]:
    yield Case("block, cursor, integer", library(stores.embedded(lab), BLOCK, "cursor-integer"),
               baseline(lab, "atomic", ALL_CORES), ATOMIC, 2)


def shared_handle(lab: Lab) -> Iterator[Case]:
    store, printing = stores.embedded(lab), baseline(lab, "snprintf", ALL_CORES)
    yield Case("block, shared, 1 shop", library(store, BLOCK), printing, PRINTING, 4)
    # Blocks start small, and take some refills to reach their size.
    many = library(store, BLOCK, counters=lab.effort.size(10_000), warm_up=3 * lab.effort.seconds)
    yield Case("block, shared, 10,000 shops", many, printing, PRINTING, 3)


def _incr(store: Store, **options: Any) -> Probe:
    return baseline(store.lab, "incr", store=store.nodes[0].port, latency=True, **options)


def one_caller(lab: Lab) -> Iterator[Case]:
    store = stores.stock(lab)
    yield Case("ordered, Redis, 1 caller", library(store, ORDERED, latency=True), _incr(store),
               INCR, 0.75)


def many_callers(lab: Lab) -> Iterator[Case]:
    store = stores.stock(lab)
    for name, counters, target in (("1 counter", 1, 2), ("1,000 counters", 1000, 1.5)):
        yield Case(f"ordered, Redis, 50 threads, {name}",
                   library(store, ORDERED, threads=50, counters=counters, latency=True),
                   _incr(store, threads=50, counters=counters), "INCR from 50 threads", target)


def embedded_caller(lab: Lab) -> Iterator[Case]:
    yield Case("ordered, embedded, 1 caller", library(stores.embedded(lab), ORDERED, latency=True),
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
    server, redis = servers.Server(stores.embedded(lab)), stores.plain_redis(lab)
    bare = servers.responder(lab)
    for name, pipeline, target in (("pipelined", 16, 2), ("unpipelined", 1, 1 / 0.9)):
        incr = load.on_redis(lab, redis, ["INCR", "order"], "order", pipeline)
        yield Case(f"Redis protocol, block, {name}", load.one_counter(server, BLOCK, pipeline),
                   incr, "Redis's INCR", target, "CPU µs")
        yield Case("the limit: a read and a write", load.on_responder(lab, *bare, BLOCK, pipeline),
                   incr, "Redis's INCR", measure="CPU µs")


def resp_ordered(lab: Lab) -> Iterator[Case]:
    server, redis = servers.Server(stores.stock(lab)), stores.plain_redis(lab)
    recipe = ["EVALSHA", redis.call("SCRIPT", "LOAD", _RECIPE), 1, "order", "S000000", "20240101"]
    yield Case("Redis protocol, ordered, pipelined", load.one_counter(server, ORDERED, 16),
               load.on_redis(lab, redis, recipe, "order", 16), "a Lua script", 4)


def http_block(lab: Lab) -> Iterator[Case]:
    yield Case("HTTP, block", load.http(servers.Server(stores.embedded(lab)), BLOCK),
               load.on_nginx(lab, *servers.nginx(lab)), "nginx's return 200", 1, "CPU µs")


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
    for name, start in (("embedded", stores.embedded), ("appendfsync always", stores.always)):
        store = start(lab)
        yield Case(f"gapless, 50 callers, {name}",
                   _audited(store, library(store, GAPLESS, threads=50, latency=True)),
                   row, "a PostgreSQL counter row", 10)


def snowflake(lab: Lab) -> Iterator[Case]:
    store = stores.embedded(lab)
    usual = Series("usual", None, snowflake="true")
    wide = Series("wide", None, snowflake="true", bits="41,2,20")
    yield Case("Snowflake, 41,10,12", library(store, usual, "shared-integer"),
               lambda: {"rate": 2**12 * 1000}, "the layout's cap", 0.99)
    yield Case("Snowflake, 41,2,20", library(store, wide, "shared-integer"),
               baseline(lab, "snprintf", ALL_CORES), PRINTING, 6)


def whole_commands(lab: Lab) -> Iterator[Case]:
    store, count = stores.stock(lab), lab.effort.size(10_000_000)
    incr = ["redis-cli", "-h", "127.0.0.1", "-p", str(store.nodes[0].port), "INCR", "order"]
    yield Case("bizid next, 1 number, Redis", commands.next_number(store, ORDERED),
               commands.repeated(lab, lambda: incr), "redis-cli INCR", 0.5, "ms")
    local = stores.embedded(lab)
    local.define(ORDERED)
    printing = commands.discarding(lab, local.command("next", *ORDERED.arguments(), "-n", count))

    def next_serial() -> int:
        return int(local.run("peek", *ORDERED.arguments())[-13:])

    def counted() -> Sample:
        before, result = next_serial(), printing()
        require(next_serial() - before == count, f"the counter did not rise by {count}")
        return result
    seq = ["seq", "-f", "SOS00000020240101%012.0f", str(count)]
    yield Case("bizid next, 10 million numbers", counted, commands.discarding(lab, seq), "seq -f",
               5, "ms")


def _bytes_for_a_counter(server: servers.Server, counters: int) -> Sample:
    def touch(shops: range) -> None:
        with server.client() as client:
            for at in range(0, len(shops), 500):
                pipeline = client.pipeline(transaction=False)
                for shop in shops[at:at + 500]:
                    pipeline.execute_command("BIZID.NEXT", *BLOCK.arguments(f"{shop:06}"))
                require_distinct(pipeline.execute(), len(shops[at:at + 500]))
    # The first ones also pay for buffers that do not grow.
    touch(range(counters // 10))
    before = resident_mib(server.pid)
    touch(range(counters // 10, counters // 10 + counters))
    return {"bytes": (resident_mib(server.pid) - before) * 2**20 / counters}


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
    yield Case("each active counter", lambda: _bytes_for_a_counter(server, lab.effort.size(50_000)),
               measure="bytes", limit=400, repeats=1)


ROWS: dict[str, Group] = {
    "1": cursor_text, "2": cursor_integer, "3": shared_handle, "4": one_caller, "5": many_callers,
    "6": embedded_caller, "7": new_shops, "8": resp_block, "9": resp_ordered, "10": http_block,
    "11": gapless, "12": snowflake, "13": whole_commands, "memory": memory}
