"""The slowest calls, while the library or the store is busy with something else."""
import threading
import time
from functools import partial
from typing import Any, Iterator

from . import stores
from .driver import baseline, library
from .figures import Case, Probe, Sample
from .lab import Lab
from .rows import BLOCK, INCR, ORDERED
from .stores import Series, alone

_DAY = 86400
_STORES = (("file", stores.file), ("everysec", stores.everysec))


def _tail(name: str, probe: Probe) -> Case:
    return Case(name, probe, measure="max µs", repeats=1)


def _seconds(lab: Lab) -> float:
    return 1 if lab.effort.smoke else 3


def renewals(lab: Lab) -> Iterator[Case]:
    """With next to no warm-up, blocks and ceilings are outgrown again and again."""
    for name, start in (*_STORES, ("stock Redis", stores.stock)):
        with alone(lab, start) as store:
            for series in (BLOCK, ORDERED):
                yield _tail(f"{name}, {series.name}",
                            library(store, series, latency=True, warm_up=1e-6, from_cold=True,
                                    seconds=_seconds(lab)))


def midnight(lab: Lab) -> Iterator[Case]:
    # The replaced clock stands just before midnight for the warm-up, and passes it while timed.
    clock = int(((time.time() // _DAY + 1) * _DAY - _seconds(lab) / 2) * 1000)
    for name, start in _STORES:
        for series in (BLOCK, ORDERED):
            with alone(lab, start) as store:
                yield _tail(f"{name}, {series.name}, 10,000 shops", library(
                    store, series, counters=lab.effort.size(10_000), window=2048, clock=clock,
                    pause=_seconds(lab), seconds=_seconds(lab), latency=True, by_text=True))


def _through_failover(lab: Lab, series: Series) -> Sample:
    with Lab(lab.effort) as inner:
        store, group = stores.watched(inner)
        old = group.primary()
        crash = threading.Timer(0.5, old.kill)
        sample = library(store, series, threads=4, counters=100, latency=True, seconds=8,
                         when_ready=crash.start, may_fail=True)()
        group.primary(other_than=old)
    return sample


def failover(lab: Lab) -> Iterator[Case]:
    """The pause includes the two seconds that Sentinel is set to wait."""
    for series in (ORDERED, BLOCK):
        yield _tail(f"Sentinel, primary killed, {series.name}",
                    partial(_through_failover, lab, series))


def delay(lab: Lab) -> Iterator[Case]:
    store = stores.delayed(lab)
    for series, threads in ((ORDERED, 1), (ORDERED, 50), (BLOCK, 1)):
        timing: dict[str, Any] = {"threads": threads, "latency": True, "seconds": _seconds(lab) / 2}
        yield Case(f"1 ms away, {series.name}, callers: {threads}",
                   library(store, series, "shared", **timing),
                   baseline(lab, "incr", store=store.nodes[0].port, **timing), INCR)
