"""A loaded server's memory over time."""
import itertools
import sys
import time
from statistics import median
from typing import Iterator

from . import load, stores
from .figures import Case, Sample
from .lab import Lab
from .processes import resident_mib
from .servers import Server
from .stores import Series

_TEMPLATE = "SO-{shop}-{yyyyMMdd}{seq:12}"


def _sample(lab: Lab, minutes: float) -> Sample:
    server, shops = Server(stores.everysec(lab)), lab.effort.size(10_000)
    block, ordered = Series("block", _TEMPLATE, mode="block"), Series("ordered", _TEMPLATE)
    # The requests that one load leaves in flight must not be counted for the next.
    loads = [load.http(server, ordered, keys=True),
             load.resp(server, block, pipeline=16, counters=shops),
             load.http(server, block, counters=shops),
             load.http(server, ordered, counters=shops, batch=100),
             load.resp(server, ordered, pipeline=16, counters=shops)]
    started, sizes = time.monotonic(), []
    for probe in itertools.cycle(loads):
        probe()
        sizes.append(resident_mib(server.pid))
        elapsed = time.monotonic() - started
        if len(sizes) % len(loads) == 0:
            print(f"{elapsed:6.0f} s {sizes[-1]:8.1f} MiB", file=sys.stderr)
            if elapsed >= minutes * 60:
                break
    quarter = len(sizes) // 4
    early, late = median(sizes[quarter:2 * quarter]), median(sizes[-quarter:])
    return {"MiB": late - early, "second quarter MiB": early, "last quarter MiB": late,
            "peak MiB": max(sizes), "numbers": server.issued()}


def soak(minutes: float, lab: Lab) -> Iterator[Case]:
    """The first quarter is left for caches to fill."""
    yield Case(f"growth in {minutes:g} minutes", lambda: _sample(lab, minutes), measure="MiB",
               limit=1, repeats=1)
