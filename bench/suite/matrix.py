"""Modes, fields, stores and sizes, through each way in."""
from functools import partial
from typing import Callable, Iterator

from harness import Certificates

from . import commands, load, stores
from .driver import fill, library
from .figures import Case, Probe, Sample
from .lab import Lab
from .rows import BLOCK, GAPLESS, ORDERED
from .servers import Server
from .stores import Series, Store, alone

_FIELDS = {
    "unpadded": "A{seq}", "base 36": "B{seq:9:base36}", "base 32": "C{seq:9:base32}",
    "scrambled": "D{seq:12:scramble}", "scrambled base 32": "E{seq:9:base32:scramble}",
    "month": "F{yyyy-MM}-{seq:12}", "minute": "G{yyyyMMddHHmm}{seq:12}",
    "day of the year": "H{yy}{doy}{seq:12}", "week": "I{weekyear}W{week}-{seq:12}",
    "fiscal year": "J/{fy:yy-yy}/{seq:12}", "free parameter": "K-{shop}-{seq:12}",
    "tail": "L{seq:12}{shop:tail4}", "shard": "M{shop:shard10}{seq:12}",
    "non-ASCII": "订单-{shop}-{yyyy}年{MM}月{dd}日-{seq:12}号",
    "luhn": "N{seq:12}{check:luhn}", "gs1": "106{seq:12}{check:gs1}",
    "mod97": "P{seq:12}{check:mod97}", "s10": "RB{seq:8}{check:s10}GB",
    "mod7": "176-{seq:12}{check:mod7}", "rf": "RF{check:rf}{seq:12}"}

_STORES: dict[str, Callable[[Lab], Store]] = {
    "file": stores.file, "stock Redis": stores.stock, "everysec": stores.everysec,
    "everysec, TLS": stores.over_tls, "always": stores.always, "Sentinel": stores.sentinel,
    "Cluster of 1": stores.cluster_of_one, "Cluster of 3": stores.cluster_of_three}


def _every_way(name: str, server: Server, series: Series, keys: bool = False,
               by_text: bool = False) -> Iterator[Case]:
    yield Case(f"{name}: library", library(server.store, series, keys=keys or series.needs_key,
                                           by_text=by_text))
    yield Case(f"{name}: command", commands.next_number(server.store, series, keys=keys),
               measure="ms")
    yield Case(f"{name}: HTTP", load.http(server, series, keys=keys))
    yield Case(f"{name}: Redis protocol", load.resp(server, series, pipeline=16, keys=keys))


def modes(lab: Lab) -> Iterator[Case]:
    store = stores.file(lab)
    server, secure = Server(store), Server(store, tls=Certificates(lab.directory))
    for series in (ORDERED, BLOCK, GAPLESS, Series("snowflake", None, snowflake="true")):
        yield from _every_way(series.name, server, series)
    yield from _every_way("UUIDv7", server, Series("uuid", None, uuid7="true"), by_text=True)
    for series in (ORDERED, BLOCK):
        yield from _every_way(f"{series.name}, keys", server, series, keys=True)
        yield Case(f"{series.name}: submit", library(store, series, "submit"))
        yield Case(f"{series.name}: HTTP, TLS", load.http(secure, series))
        yield Case(f"{series.name}: Redis protocol, TLS", load.resp(secure, series, pipeline=16))


def fields(lab: Lab) -> Iterator[Case]:
    server = Server(stores.file(lab))
    for index, (name, template) in enumerate(_FIELDS.items()):
        options = {"fiscal_start": "04-01"} if "{fy" in template else {}
        series = Series(f"field{index}", template, prefix="S" if template.isascii() else "Zürich北京",
                        mode="block", **options)
        # Serials start again each minute.
        yield from _every_way(name, server, series, by_text=name == "minute")
        yield Case(f"{name}: parse", library(server.store, series, "parse"))


def kinds_of_store(lab: Lab) -> Iterator[Case]:
    for name, start in _STORES.items():
        with alone(lab, start) as store:
            yield Case(f"{name}: ordered, 1 caller", library(store, ORDERED, latency=True))
            yield Case(f"{name}: ordered, keys", library(store, ORDERED, latency=True, keys=True))
            yield Case(f"{name}: ordered, 50 on 1,000 counters",
                       library(store, ORDERED, threads=50, counters=1000, latency=True))
            yield Case(f"{name}: block", library(store, BLOCK))
            if start is not stores.stock:  # which would fork for each number, and is refused
                yield Case(f"{name}: gapless, 50 callers",
                           library(store, GAPLESS, threads=50, latency=True))
            yield Case(f"{name}: command", commands.next_number(store, ORDERED), measure="ms")


def _after(preparation: Probe, probe: Probe) -> Probe:
    def sample() -> Sample:
        preparation()
        return probe()
    return sample


def counters(lab: Lab) -> Iterator[Case]:
    for name in ("file", "everysec"):
        for mode in ("ordered", "block"):
            with alone(lab, _STORES[name]) as store:
                server = Server(store)
                series = Series(mode, "SO-{shop}-{yyyyMMdd}{seq:12}", mode=mode)
                # redis-benchmark's values have six more digits, and so are other counters.
                padded = Series(mode, series.template, prefix="S000000", mode=mode)
                for count in map(lab.effort.size, (1, 10_000, 1_000_000)):
                    title = f"{name}, {mode}, {count:,}"
                    yield Case(f"{title}: library", library(store, series, counters=count,
                                                            window=2048, latency=True))
                    yield Case(f"{title}: HTTP", load.http(server, series, counters=count))
                    yield Case(f"{title}: Redis protocol", _after(
                        partial(fill, store, padded, count),
                        load.resp(server, series, pipeline=16, counters=count)))


def batches(lab: Lab) -> Iterator[Case]:
    store = stores.everysec(lab)
    server = Server(store, "--max-batch", "1000000")
    for size in map(lab.effort.size, (1, 100, 10_000, 1_000_000)):
        for series in (ORDERED, BLOCK):
            yield Case(f"{size:,}, {series.name}: library",
                       library(store, series, "batch", batch=size))
        yield Case(f"{size:,}: command", commands.next_number(store, ORDERED, size), measure="ms")
        yield Case(f"{size:,}: HTTP", load.http(server, ORDERED, batch=size, connections=2))
        yield Case(f"{size:,}: Redis protocol",
                   load.resp(server, ORDERED, batch=size, connections=2))
