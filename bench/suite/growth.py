"""Time and memory as the work grows tenfold, and how long a script holds Redis."""
import json
from functools import partial
from typing import Callable, Iterator

from . import commands, stores
from .driver import fill, library
from .figures import Case, Probe, Sample
from .lab import Lab
from .rows import GAPLESS, ORDERED
from .stores import Series, Store, alone

_SCRIPT_LIMIT_MS = 5
_LOGGED_FROM_US = 200
_LEDGER = Series(GAPLESS.name, "INV-{seq:12}", mode="gapless")


def _watching_scripts(store: Store, probe: Probe) -> Probe:
    """Adds the longest script, where 0 means that none was slow enough to be logged."""
    def sample() -> Sample:
        node = store.nodes[0]
        # A rewrite's child would share Redis's one core, and its turns would count as script time.
        node.configure({"slowlog-log-slower-than": _LOGGED_FROM_US, "slowlog-max-len": 100_000,
                        "auto-aof-rewrite-percentage": 0})
        node.call("SLOWLOG", "RESET")
        result = probe()
        with node.client() as client:
            times = [entry["duration"] for entry in client.slowlog_get(-1)
                     if entry["command"].upper().startswith(b"EVAL")]
        return {**result, "longest script ms": max(times, default=0) / 1000}
    return sample if store.nodes else probe


def _case(name: str, store: Store, probe: Probe, measure: str = "ms") -> Case:
    limits: dict[str, float] = {"longest script ms": _SCRIPT_LIMIT_MS} if store.nodes else {}
    return Case(name, _watching_scripts(store, probe), measure=measure, repeats=1,
                detail_limits=limits)


def _audit(store: Store, size: int) -> Sample:
    return commands.once(store, "audit", GAPLESS.name, "--csv",
                         check=lambda text: text.count("\n") == size + 1)


def _fill_ledger(store: Store, size: int) -> Sample:
    """One counter holds it all: the template has no parameter for the driver to vary."""
    return fill(store, _LEDGER, size, by_text=True)


def _at_size(lab: Lab, name: str, starts: list[Callable[[Lab], Store]],
             size: int) -> Iterator[Case]:
    with alone(lab, starts[0]) as store:
        title = f"{name}, {size:,} counters"
        yield _case(f"{title}: create", store, partial(fill, store, ORDERED, size), "rate")
        yield _case(f"{title}: a call", store,
                    library(store, ORDERED, counters=size, warm_up=0, latency=True), "rate")
        yield _case(f"{title}: status", store, partial(commands.status, store, ORDERED, size))
        yield _case(f"{name}, {size:,} lines: adopt", store,
                    partial(commands.adopt, store, size, per_counter=100))
    with alone(lab, starts[-1]) as store:
        title = f"{name}, {size:,} entries"
        yield _case(f"{title}: create", store, partial(_fill_ledger, store, size), "rate")
        yield _case(f"{title}: audit", store, partial(_audit, store, size))
        yield _case(f"{title}: a call", store, library(store, _LEDGER, latency=True), "rate")


def scale(lab: Lab) -> Iterator[Case]:
    for size in map(lab.effort.size, (100, 100_000, 1_000_000)):
        yield from _at_size(lab, "file", [stores.file], size)
        yield from _at_size(lab, "Redis", [stores.everysec, stores.always], size)


def _next_among_many(store: Store) -> Probe:
    return commands.repeated(store.lab, lambda: store.command("next", "s0", "shop=S000000"))


def _parse_among_many(store: Store) -> Sample:
    number = store.run("next", "s0", "shop=S000000").strip()
    return commands.once(store, "parse", number, "--json",
                         check=lambda text: json.loads(text)["series"] == "s0")


def catalog(lab: Lab) -> Iterator[Case]:
    for name, start in (("file", stores.file), ("Redis", stores.always)):
        for size in (10, 20) if lab.effort.smoke else (10, 1000, 10_000):
            with alone(lab, start) as store:
                title = f"{name}, {size:,} series"
                yield _case(f"{title}: apply", store, partial(commands.apply, store, size))
                yield _case(f"{title}: next", store, _next_among_many(store))
                yield _case(f"{title}: parse", store, partial(_parse_among_many, store))
                yield _case(f"{title}: status", store, partial(commands.once, store, "status"))


def streaming(lab: Lab) -> Iterator[Case]:
    store = stores.file(lab)
    store.define(ORDERED)
    for size in map(lab.effort.size, (1_000_000, 10_000_000)):
        def sample(count: int = size) -> Sample:
            return commands.once(store, "next", *ORDERED.arguments(), "-n", count,
                                 check=lambda text: text.count("\n") == count)
        yield Case(f"{size:,} numbers to a file", sample, measure="ms")
