"""What every scenario shares: a store, hosts and plain clients on it, and the verdict."""
import contextlib
import json
import tempfile
import time
from pathlib import Path
from typing import Callable, Optional, TypeVar, Union

from command import Command
from harness import Cluster, Redis, Replicated, Sentinel, wait_until

from . import tally
from .hosts import Call, Host
from .plain import PlainClients

Servers = TypeVar("Servers", bound=Union[Redis, Replicated, Cluster])
DAY_MS = 86_400_000
SHARDS = [f"bizid:{{{index}}}" for index in range(64)]
CATALOG = "bizid:{catalog}"
EXIT_UNAVAILABLE, EXIT_STOPPED = 4, 5

# "bulk" is there to run into its ceiling during a fault, which the others are too slow to do.
SERIES = {"order": ["SO{shop:3}{yyyyMMdd}{seq:5}", "--timezone", "UTC"],
          "parcel": ["PK{shop:3}{yyyyMMdd}{seq:5}", "--timezone", "UTC", "--mode", "block"],
          "bulk": ["BK{shop:3}{yyyyMMdd}{seq:12}", "--timezone", "UTC"]}
_BY_PREFIX = {definition[0][:2]: name for name, definition in SERIES.items()}
_SURGE = 3000


class World:
    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.hosts: list[Host] = []
        self.plain: Optional[PlainClients] = None
        self.outcome = "failed"
        self.last_message = ""
        self.read: tally.Reader = tally.read_number
        self.cleanup = contextlib.ExitStack()
        self._one_shots: list[Call] = []
        self._began = 0.0
        self._controls = {"shops": 4, "clock_offset_ms": 0}

    # ---- Setting up ----

    def create(self, servers: Servers, lease: str = "") -> Servers:
        """Takes the servers over, and creates a store on them."""
        self.cleanup.enter_context(servers)
        self.servers: Union[Redis, Replicated, Cluster] = servers
        self.use_store(servers.url)
        self.operate("init", "--store", self.url + (f"?lease={lease}" if lease else ""))
        return servers

    def use_store(self, url: str) -> None:
        """Commands are run from a machine that remembers nothing yet."""
        self.url = url
        self.machine = self.new_machine()

    def new_machine(self, url: str = "") -> Command:
        machine = Command(tempfile.mkdtemp(prefix="machine-", dir=self.directory))
        machine.env["BIZID_STORE"] = url or self.url
        return machine

    def operate(self, *arguments: str, stdin: str = "") -> list[str]:
        """An operator's command. It must succeed, but may take its time on a busy machine."""
        return self.machine(*arguments, "--timeout", "60s", "--retries", "30", input=stdin)

    def define(self, servers: Servers, lease: str = "") -> Servers:
        """Creates the store and the usual series, for commands alone."""
        self.create(servers, lease)
        for name, definition in SERIES.items():
            self.operate("series", "add", name, *definition)
        return servers

    def start(self, servers: Servers, lease: str = "") -> Servers:
        """The same, and returns once the usual hosts and the plain clients are all issuing."""
        self.define(servers, lease)
        for series in ("order", "order", "parcel", "parcel", "bulk"):
            self.add_host(series)
        self.wait_until_issuing()
        self.start_plain_clients()
        return servers

    def add_host(self, series: str, url: str = "", key_prefix: str = "", **controls: int) -> Host:
        host = Host(self.directory, url or self.url, series, key_prefix,
                    **{**self._controls, **controls})
        self.cleanup.callback(lambda: host.process.kill())
        self.hosts.append(host)
        return host

    def start_plain_clients(self) -> None:
        self.busy_shard = self.shards_by_size()[0]
        if isinstance(self.servers, Cluster):  # plain clients ask a node that stays up
            self._bystander = next(n for n in self.servers.nodes if n is not self.primary())
        self.plain = plain = PlainClients(f"plain:{self.busy_shard}", self._primary_port)
        plain.clock_offset_ms = self._controls["clock_offset_ms"]
        self.cleanup.callback(plain.close)
        wait_until(lambda: len(plain.numbers) > 20, "plain INCR to work")
        self._began = time.monotonic() - 0.2

    def shards_by_size(self) -> list[str]:
        """The first are those that hold counters."""
        return sorted(SHARDS, key=lambda shard: -self.primary(shard).call("HLEN", shard))

    def primary(self, shard: str = "", other_than: Optional[Redis] = None) -> Redis:
        """The server of a shard; by default, of one that is in use and shares plain INCR's slot."""
        if isinstance(self.servers, Cluster):
            return self.servers.owner(shard or self.busy_shard, other_than)
        if isinstance(self.servers, Sentinel):
            return self.servers.primary(other_than)
        return self.servers if isinstance(self.servers, Redis) else self.servers.nodes[0]

    def _primary_port(self) -> int:
        if isinstance(self.servers, Sentinel):
            return int(self.servers.view(self.servers.sentinels[0])["port"])
        if isinstance(self.servers, Cluster):
            slot = self._bystander.call("CLUSTER", "KEYSLOT", self.busy_shard)
            return next(int(served[2][1]) for served in self._bystander.call("CLUSTER", "SLOTS")
                        if served[0] <= slot <= served[1])
        return self.primary().port

    # ---- Load ----

    def running(self, series: str = "") -> list[Host]:
        return [host for host in self.hosts if not host.ended and series in ("", host.series)]

    def set(self, **controls: int) -> None:
        self._controls.update(controls)
        for host in self.hosts:
            host.set(**controls)
        if self.plain:
            self.plain.clock_offset_ms = self._controls["clock_offset_ms"]

    def stop_hosts(self) -> None:
        for host in self.running():
            host.stop()
            host.disturbed = True

    def run_for(self, seconds: float) -> None:
        """Lets a fault last. This is part of a scenario, never a way to wait for a result."""
        time.sleep(seconds)

    def surge(self) -> None:
        """Opens new shops, and has "bulk" outrun whatever ceiling was confirmed for it."""
        self.set(shops=self._controls["shops"] + 2)
        for host in self.running("bulk"):
            host.set(batch=_SURGE)

    def calm(self) -> None:
        for host in self.running("bulk"):
            host.set(batch=1)

    def wait_for_surge(self) -> None:
        """Waits until ceilings were raised and confirmed well past those from before."""
        began = time.monotonic()
        self.surge()
        bulk = self.running("bulk")[0]
        wait_until(lambda: sum(call.ok and call.first != call.last for call in bulk.since(began))
                   > 100, f"a surge on {bulk}", timeout=120, interval=0.2)
        self.calm()

    def one_shot(self, series: str = "order", *arguments: str) -> int:
        """Runs `bizid next` with default time-outs, records its numbers, and returns its status."""
        began = time.monotonic()
        done = self.machine.run("next", series, *(arguments or ["shop=S00"]))
        self._one_shots += [Call(began, time.monotonic(), 0, "", "ok", number, number)
                            for number in done.stdout.split()]
        self.last_message = done.stderr
        return done.returncode

    def draw(self, count: int = 1) -> None:
        """Takes orders with a command, which must succeed."""
        status = self.one_shot("order", "shop=S00", "-n", str(count), "--timeout", "30s")
        assert status == 0, self.last_message

    # ---- Verdicts ----

    def calls(self) -> list[Call]:
        return [call for host in self.hosts for call in host.calls] + self._one_shots

    def stops(self, since: float = 0) -> list[Call]:
        return [call for host in self.hosts for call in host.since(since)
                if call.status in ("stopped", "uninitialised")]

    def wait_until_issuing(self, or_else: Callable[[], object] = lambda: False) -> None:
        now = time.monotonic()
        try:
            wait_until(lambda: or_else() or all(host.is_issuing(now) for host in self.running()),
                       timeout=90, interval=0.2)
        except TimeoutError:
            stuck = [host for host in self.running() if not host.is_issuing(now)]
            raise AssertionError(f"these hosts do not issue: {stuck}") from None

    def wait_until_resumed(self) -> None:
        self.wait_until_issuing(or_else=self.stops)
        assert not self.stops(), f"a false stop: {self.stops()[0].first}"

    def wait_for_unsaved_writes(self, server: Redis) -> None:
        """A surge takes snapshots, and a crash just after one would lose no plain INCR."""
        plain = self.plain
        assert plain
        drawn_at: dict[str, int] = {}

        def unsaved() -> bool:
            info = server.info("persistence")
            if info["rdb_bgsave_in_progress"] != "0":
                return False
            drawn = len(plain.numbers)
            return drawn - drawn_at.setdefault(info["rdb_last_save_time"], drawn) > 4
        wait_until(unsaved, "writes that no snapshot has")

    def check_that_plain_incr_repeated(self) -> None:
        """Shows that the fault really lost writes."""
        plain = self.plain
        assert plain
        wait_until(lambda: plain.duplicates, "the fault to make plain INCR repeat", timeout=20)

    def expect_resumed(self) -> None:
        self.calm()
        self.wait_until_resumed()
        assert not (message := self._stop_message()), f"a false stop: {message}"
        self._finish("resumed")

    def expect_undisturbed(self) -> None:
        self.expect_resumed()
        assert [call for call in self.calls() if not call.ok] == []
        self.outcome = "no failed call"

    def expect_resumed_or_recovered(self) -> None:
        self.calm()
        self.wait_until_issuing(or_else=self.stops)
        message = self.stops()[0].first if self.stops() else self._stop_message()
        if not message:
            self._finish("resumed")
            return
        assert "bizid recover" in message
        self.run_for(1)
        self.check_no_duplicate()
        self.recover()
        self.wait_until_issuing()
        assert not (message := self._stop_message()), f"still stopped: {message}"
        self._finish("stopped, recovered")

    def recover(self, *options: str) -> None:
        """Recovers from a list of all that was issued."""
        issued = [call.last for call in self.calls() if call.ok]
        used = {_BY_PREFIX.get(number[:2]) for number in issued}
        defined = {each["name"] for each in json.loads(
            self.machine.run("status", "--json").stdout or '{"series": []}')["series"]}
        unused = [f"--unused={name}" for name in SERIES if name in defined - used]
        self.operate("recover", *unused, *options, "-", stdin="\n".join(issued))

    def expect_stopped(self) -> None:
        """A machine that remembers nothing is refused, and a list brings the store back."""
        self.use_store(self.url)
        wait_until(lambda: self.one_shot() != EXIT_UNAVAILABLE, "an answer", interval=0.5)
        assert "has stopped" in self.last_message
        self.expect_resumed_or_recovered()
        assert self.outcome == "stopped, recovered"

    def expect_intact(self) -> None:
        """The store has stopped or waits, and does as its message says with no list."""
        assert self.one_shot("bulk", "shop=S00", "-n", "5000") != 0
        assert "bizid recover --intact" in self.last_message
        self.operate("recover", "--intact")
        self.draw(1500)
        self.wait_until_issuing()
        self._finish("recovered intact")

    def _stop_message(self) -> str:
        """Asks about every shard, since hosts meet only those that they use."""
        done = self.machine.run("status", "--json", "--timeout", "60s")
        if done.returncode == EXIT_STOPPED:
            return done.stderr or done.stdout
        assert done.returncode == 0, done.stderr
        store = json.loads(done.stdout)["store"]
        return "" if store["state"] == "ok" else str(store["message"])

    def _repeats(self) -> list[tuple[str, int, int]]:
        """A request key may get the same number again."""
        distinct = {(call.key or at, call.first): call for at, call in enumerate(self.calls())}
        return tally.repeats(tally.spans(distinct.values(), self.read))

    def check_no_duplicate(self) -> None:
        assert self._repeats() == []

    def _finish(self, outcome: str) -> None:
        for host in self.running():
            host.stop()
        self.check_no_duplicate()
        self._check_counters_are_past_their_numbers()
        unexpected = {call.first for call in self.calls()
                      if call.status not in ("ok", "unavailable", "stopped", "uninitialised")}
        assert not unexpected, "callers were not told to try again"
        self.outcome = outcome

    def _check_counters_are_past_their_numbers(self) -> None:
        """Finds the duplicates that were still to come when the hosts ended."""
        for counter, spans in tally.spans(self.calls()).items():
            if series := _BY_PREFIX.get(counter[:2]):
                number, = self.operate("peek", series, f"shop={counter[2:5]}",
                                       "--date", counter[5:])
                assert int(number[len(counter):]) > spans[-1][1], f"{number} is due again"

    def skipped(self) -> int:
        """Of the ordered series; blocks leave gaps with no fault at all."""
        return tally.skipped(tally.spans(c for c in self.calls() if c.first.startswith("SO")))

    def report(self) -> dict[str, object]:
        timed = [host for host in self.hosts
                 if host.series not in ("parcel", "bulk") and not host.disturbed]
        gaps = [gap for host in timed for gap in tally.gaps(host.since(self._began))]
        comebacks = self.plain.comebacks if self.plain else []
        return {
            "plain": self.plain.duplicates if self.plain else None,
            "duplicates": sum(count for *_, count in self._repeats()),
            "outcome": self.outcome,
            "pause": max((end - start for start, end in gaps), default=None),
            "late": max((tally.after_comeback(gap, comebacks) for gap in gaps), default=None)
            if self.plain and not self.stops() else None,
            "skipped": self.skipped() if any(host.series == "order" for host in self.hosts)
            else None}
