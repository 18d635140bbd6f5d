"""Probes that load a server with the driver, redis-benchmark or wrk, and meter its CPU.

The server's own count is held against the tool's. The driver checks every reply. The other two
drop them, so afterwards a few numbers are drawn in the same way and must differ.
"""
import json
import math
import re
import uuid
from pathlib import Path
from typing import Callable, Optional, Sequence
from urllib.parse import quote

import redis
from harness import Certificates, Redis

from .driver import drive
from .figures import Probe, Sample
from .lab import LOAD_CORES, Lab
from .processes import cpu_seconds, on_cores, require, require_distinct, run
from .servers import Server, fetch
from .stores import Series

CONNECTIONS = 50
RANDOM = "__rand_int__"  # redis-benchmark puts twelve digits here
_SPOT_CHECKS = 4


def _metered(pid: int, load: Probe, count: Optional[Callable[[], int]], in_flight: int,
             batch: int = 1) -> Sample:
    counted = count() if count else 0
    cpu = cpu_seconds(pid)
    sample = load()
    cpu = cpu_seconds(pid) - cpu
    requests = sample.pop("requests")
    require(requests, "no request was answered")
    if count:
        served = (count() - counted) / batch
        require(requests <= served <= requests + in_flight,
                f"{requests:.0f} requests were answered, and the server counted {served:.0f}")
    return {**sample, "rate": sample["rate"] * batch, "CPU µs": cpu / requests * 1e6}


class _RedisBenchmark:
    """It takes a count and not a time, so each run is sized by the one before."""

    def __init__(self, lab: Lab, port: int, words: Sequence[object], pipeline: int,
                 connections: int = CONNECTIONS, values: int = 1,
                 tls: Optional[Certificates] = None) -> None:
        self.lab = lab
        self.in_flight = pipeline * connections
        self.requests = 2 * self.in_flight
        # Each run connects afresh, and the handshakes of TLS would be most of a short one.
        self.seconds = lab.effort.seconds * (10 if tls else 1)
        self.flags = ["-h", "127.0.0.1", "-p", port, "-c", connections, "-P", pipeline,
                      *(["-r", values] if values > 1 else []),
                      *(["--tls", "--cacert", tls.ca] if tls else []), *words]

    def warm_up(self) -> None:
        for _ in range(2):
            self(self.seconds / 4)

    def __call__(self, seconds: Optional[float] = None) -> Sample:
        requests = self.requests
        output = run(self.lab, [*on_cores(LOAD_CORES), "redis-benchmark", "-n", requests,
                                *self.flags])
        # A run of under a millisecond has a rate of "inf".
        rate = min(float(re.findall(r"throughput summary: (\S+)", output)[0]), requests * 1000)
        rounds = rate * (seconds or self.seconds) / self.in_flight
        self.requests = max(2, round(rounds)) * self.in_flight
        steps = [(float(share), float(ms) * 1000)
                 for share, ms in re.findall(r"([\d.]+)% <= ([\d.]+) milliseconds", output)]
        return {"requests": requests, "rate": rate,
                **{f"p{share} µs": min(us for reached, us in steps if reached >= share)
                   for share in (99, 99.9)}}

    def probe(self, pid: int, count: Callable[[], int], batch: int = 1) -> Probe:
        warm = False

        def sample() -> Sample:
            nonlocal warm
            if not warm:
                self.warm_up()
                self()
                warm = True
            return _metered(pid, self, count, self.in_flight, batch)
        return sample


def _pipelined(lab: Lab, port: int, pid: int, words: Sequence[object], pipeline: int,
               count: Callable[[], int], then: Sequence[object] = ()) -> Probe:
    flags = ["--interface=pipeline", f"--store={port}", f"--window={pipeline}",
             f"--seconds={lab.effort.seconds}", *(f"--option={word}" for word in words),
             *(f"--then={word}" for word in then)]

    def load() -> Sample:
        sample = drive(lab, flags, LOAD_CORES, counted=True)
        del sample["peak MiB"]
        return sample
    for _ in range(2):  # until blocks and ceilings have grown to the rate
        load()
    return lambda: _metered(pid, load, count, in_flight=0)


def on_redis(lab: Lab, server: Redis, words: Sequence[object], key: str, pipeline: int) -> Probe:
    """`words` must add one to `key`."""
    return _pipelined(lab, server.port, server.process.pid, words, pipeline,
                      lambda: int(server.call("GET", key) or 0))


def incr_then(lab: Lab, port: int, pid: int, command: str, *arguments: object) -> Probe:
    """Each connection sends INCR and `command` together, and waits for both."""
    def count() -> int:
        with redis.Redis("127.0.0.1", port, socket_timeout=60) as client:
            return int(client.get("order") or 0)
    return _pipelined(lab, port, pid, ["INCR", "order"], 1, count, [command, "order", *arguments])


def one_counter(server: Server, series: Series, pipeline: int) -> Probe:
    server.store.define(series)
    return _pipelined(server.lab, server.port, server.pid, ["BIZID.NEXT", *series.arguments()],
                      pipeline, server.issued)


def _spot_checked(probe: Probe, draw: Callable[[], list[object]], batch: int) -> Probe:
    def sample() -> Sample:
        result = probe()
        require_distinct([number for _ in range(_SPOT_CHECKS) for number in draw()],
                         _SPOT_CHECKS * batch)
        return result
    return sample


def resp(server: Server, series: Series, *, pipeline: int = 1, counters: int = 1, batch: int = 1,
         keys: bool = False, connections: int = CONNECTIONS) -> Probe:
    """With several counters, the parameter's value ends in twelve digits, and not in six."""
    keys = keys or series.needs_key
    words = ["BIZID.NEXT", *(series.arguments(RANDOM) if counters > 1 else series.arguments()),
             *(["COUNT", str(batch)] if batch > 1 else []),
             *(["KEY", f"{RANDOM}-{RANDOM}"] if keys else [])]

    def draw() -> list[object]:
        with server.client() as client:
            reply = client.execute_command(
                *(word.replace(RANDOM, f"{uuid.uuid4().int:012}"[-12:]) for word in words))
        return reply if batch > 1 else [reply]
    tool = _RedisBenchmark(server.lab, server.port, words, pipeline, connections,
                           2**31 - 1 if keys else counters, server.tls)
    server.store.define(series)
    return _spot_checked(tool.probe(server.pid, lambda: server.issued("resp", series.name), batch),
                         draw, batch)


def _wrk(lab: Lab, url: str, connections: int = CONNECTIONS, counters: int = 1,
         keys: bool = False) -> Sample:
    output = run(lab, [*on_cores(LOAD_CORES), "wrk", "--threads", 1, "--connections", connections,
                       "--duration", math.ceil(lab.effort.seconds), "--timeout", 10,
                       "--script", Path(__file__).with_name("wrk.lua"), url, "--", counters,
                       "keys" if keys else "none"])
    sample: Sample = json.loads(output.splitlines()[-1])
    errors = sample.pop("errors")
    require(errors == 0, f"{errors} of {sample['requests']} requests failed")
    return sample


def on_nginx(lab: Lab, pid: int, url: str) -> Probe:
    return lambda: _metered(pid, lambda: _wrk(lab, f"{url}/v1/series/order/next?shop=S000000"),
                            None, CONNECTIONS)


def http(server: Server, series: Series, *, counters: int = 1, batch: int = 1, keys: bool = False,
         connections: int = CONNECTIONS) -> Probe:
    keys = keys or series.needs_key
    name, *query = series.arguments("______") if counters > 1 else series.arguments()
    query += [f"count={batch}"] if batch > 1 else []
    url = f"{server.url}/v1/series/{name}/next?{quote('&'.join(query), safe='=&')}".rstrip("?")

    def draw() -> list[object]:
        headers = {"Idempotency-Key": uuid.uuid4().hex} if keys else None
        reply = fetch(url.replace("______", "000000"), "POST", headers, server.tls)
        return list(json.loads(reply)["numbers"])

    def sample() -> Sample:
        for _ in range(2):  # a new counter waits for a first ceiling, then one that fits its rate
            draw()
        return _metered(server.pid, lambda: _wrk(server.lab, url, connections, counters, keys),
                        lambda: server.issued("http", series.name), connections, batch)
    server.store.define(series)
    return _spot_checked(sample, draw, batch)
