"""Probes that time whole commands, from start to exit."""
import json
import os
import shutil
import time
import uuid
from pathlib import Path
from statistics import median
from typing import Callable, Optional, Sequence

from .figures import Probe, Sample
from .lab import Lab
from .processes import require, require_distinct, run
from .stores import Series, Store


def _milliseconds(lab: Lab, command: Sequence[str], output: Path) -> float:
    program = shutil.which(command[0]) or command[0]
    with output.open("ab") as sink:
        started = time.perf_counter()
        pid = os.posix_spawn(program, list(command), lab.env,
                             file_actions=[(os.POSIX_SPAWN_DUP2, sink.fileno(), 1)])
        status = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
        elapsed = time.perf_counter() - started
    require(status == 0, f"{Path(program).name} exited with {status}")
    return elapsed * 1000


def repeated(lab: Lab, command: Callable[[], Sequence[str]], count: int = 1) -> Probe:
    """The median of many runs after a first, each of which must print `count` new lines."""
    def sample() -> Sample:
        output = lab.new_directory() / "output"
        _milliseconds(lab, command(), output)
        times: list[float] = []
        while sum(times) < lab.effort.seconds * 1000:
            times.append(_milliseconds(lab, command(), output))
        require_distinct(output.read_bytes().splitlines(), (len(times) + 1) * count)
        output.unlink()
        return {"ms": median(times), "runs": len(times), "slowest ms": max(times)}
    return sample


def next_number(store: Store, series: Series, batch: int = 1, keys: bool = False) -> Probe:
    def command() -> list[str]:
        key = ["--key", uuid.uuid4().hex] if keys or series.needs_key else []
        return store.command("next", *series.arguments(), "-n", batch, *key)
    store.define(series)
    return repeated(store.lab, command, batch)


def once(store: Store, *words: object, source: Path = Path(os.devnull),
         check: Optional[Callable[[str], bool]] = None) -> Sample:
    """One run of the command, with its peak memory. `check` judges its output."""
    # A child's own figure would count the memory of this process, from which it was forked.
    directory = store.lab.new_directory()
    peak, output = directory / "peak", directory / "output"
    with output.open("w") as sink, source.open() as feed:
        started = time.perf_counter()
        run(store.lab, ["/usr/bin/time", "--format=%M", f"--output={peak}", *store.command(*words)],
            stdin=feed, stdout=sink)
        elapsed = time.perf_counter() - started
    text = output.read_text()
    output.unlink()
    require(not check or check(text), f"{words[0]} gave a wrong result: {text[:200]}")
    return {"ms": elapsed * 1000, "peak MiB": int(peak.read_text()) / 1024}


def adopt(store: Store, lines: int, per_counter: int = 1) -> Sample:
    series = store.define(Series("adopted", "A{shop:7}-{seq:8}"))
    numbers = store.lab.new_directory() / "numbers"
    numbers.write_text("".join(f"AS{line // per_counter:06}-{line + 1:08}\n"
                               for line in range(lines)))
    sample = once(store, "adopt", series.name, "-", "--json", source=numbers,
                  check=lambda text: int(json.loads(text)["numbers"]) == lines)
    following = store.run("peek", *series.arguments(f"{(lines - 1) // per_counter:06}")).strip()
    require(int(following[-8:]) == lines + 1, f"{following} follows the last line, {lines}")
    return sample


def status(store: Store, series: Series, counters: int) -> Sample:
    return once(store, "status", series.name, "--json", "--limit=20",
                check=lambda text: int(json.loads(text)["series"][0]["counter_count"]) == counters)


def apply(store: Store, size: int) -> Sample:
    file = store.lab.new_directory() / "series.ini"
    file.write_text("".join(f"[s{index}]\ntemplate=T{index}-{{shop:7}}{{yyyyMMdd}}{{seq:9}}\n"
                            "timezone=UTC\n" for index in range(size)))
    return once(store, "series", "apply", file, "--json",
                check=lambda text: len(json.loads(text)["added"]) == size)
