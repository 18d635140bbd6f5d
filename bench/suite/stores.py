"""Stores to measure, and series to define in them."""
import json
from contextlib import contextmanager
from typing import Any, Callable, Iterator, Optional

from harness import ALWAYS_SYNCED, Certificates, Cluster, Redis, Sentinel, free_port, wait_until

from .lab import BIZID, SERVER_CORES, Lab
from .processes import pin, run

NO_DISK = {"save": '""'}
EVERYSEC = {"appendonly": "yes", "appendfsync": "everysec", **NO_DISK}
# Wide enough that the fastest loop does not use up a day.
ORDER = "SO{shop:7}{yyyyMMdd}{seq:12}"


class Series:
    """Each has a namespace of its own, so that any templates can share a store."""

    def __init__(self, name: str, template: Optional[str] = ORDER, *,
                 parameter: Optional[str] = "shop", prefix: str = "S", **options: str) -> None:
        self.name = name
        self.template = template
        self.parameter = parameter if template and "{" + str(parameter) in template else None
        self.prefix = prefix
        self.options = {key.replace("_", "-"): value for key, value in options.items()}
        if "uuid7" not in options:
            self.options["namespace"] = name
        if template:
            self.options["timezone"] = "UTC"
        self.needs_key = options.get("mode") == "gapless"

    def arguments(self, value: str = "000000") -> list[str]:
        """What names one counter, to the command and in the Redis protocol."""
        return [self.name, *([f"{self.parameter}={self.prefix}{value}"] if self.parameter else [])]


class Store:
    """`nodes` are the Redis servers that hold it."""

    def __init__(self, lab: Lab, address: str, nodes: list[Redis]) -> None:
        self.lab = lab
        self.address = address
        self.nodes = nodes
        for node in nodes:
            pin(node.process.pid, SERVER_CORES)
        self.run("init")

    def command(self, *words: object) -> list[str]:
        return [str(BIZID), "--store", self.address, *map(str, words)]

    def run(self, *words: object) -> str:
        return run(self.lab, self.command(*words))

    def report(self, *words: object) -> Any:
        return json.loads(self.run(*words, "--json"))

    def define(self, series: Series) -> Series:
        flags = [f"--{name}" if value == "true" else f"--{name}={value}"
                 for name, value in series.options.items()]
        self.run("series", "add", series.name, *filter(None, [series.template]), *flags)
        return series

    def counter_count(self, series: Series) -> int:
        return int(self.report("status", series.name, "--limit", 1)["series"][0]["counter_count"])

    def forks(self) -> int:
        return int(self.nodes[0].info("stats")["total_forks"])


@contextmanager
def alone(lab: Lab, start: Callable[[Lab], Store]) -> Iterator[Store]:
    """A store that is gone before the next is timed."""
    with Lab(lab.effort) as inner:
        yield start(inner)


def file(lab: Lab) -> Store:
    return Store(lab, str(lab.new_directory() / "store.db"), [])


def _standalone(lab: Lab, settings: Any, **options: Any) -> Store:
    server = lab.enter_context(Redis(lab.directory, settings, **options))
    return Store(lab, server.url, [server])


def stock(lab: Lab) -> Store:
    return _standalone(lab, None)


def everysec(lab: Lab) -> Store:
    return _standalone(lab, EVERYSEC)


def always(lab: Lab) -> Store:
    return _standalone(lab, ALWAYS_SYNCED)


def over_tls(lab: Lab) -> Store:
    return _standalone(lab, EVERYSEC, tls=Certificates(lab.directory))


def delayed(lab: Lab) -> Store:
    store = _standalone(lab, EVERYSEC, proxied=True)
    store.nodes[0].proxy.delay(0.001)
    return store


def watched(lab: Lab) -> tuple[Store, Sentinel]:
    group = lab.enter_context(Sentinel(lab.directory, EVERYSEC))
    return Store(lab, group.url, group.nodes), group


def sentinel(lab: Lab) -> Store:
    return watched(lab)[0]


def cluster_of_three(lab: Lab) -> Store:
    group = lab.enter_context(Cluster(lab.directory, EVERYSEC))
    return Store(lab, group.url, group.nodes)


def cluster_of_one(lab: Lab) -> Store:
    node = lab.enter_context(Redis(
        lab.directory, {**EVERYSEC, "cluster-enabled": "yes", "cluster-port": free_port()}))
    node.call("CLUSTER", "ADDSLOTSRANGE", 0, 16383)
    wait_until(lambda: "cluster_state:ok" in node.call("CLUSTER", "INFO"), "the Cluster")
    return Store(lab, f"redis+cluster://{node.address}", [node])


def plain_redis(lab: Lab) -> Redis:
    """For baselines: it keeps nothing, which is Redis at its fastest."""
    server = lab.enter_context(Redis(lab.directory, NO_DISK))
    pin(server.process.pid, SERVER_CORES)
    return server
