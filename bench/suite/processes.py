"""Running, pinning and metering processes."""
import os
import subprocess
import time
from pathlib import Path
from typing import Any, Iterable, Sequence

from .lab import Lab

PATIENCE = 600  # seconds


class Wrong(Exception):
    """What was timed failed, or gave a wrong result."""


def require(condition: object, complaint: str) -> None:
    if not condition:
        raise Wrong(complaint)


def require_distinct(numbers: Sequence[object], count: int) -> None:
    require(len(numbers) == len(set(numbers)) == count,
            f"{count} numbers were asked for; {len(numbers)} came, {len(set(numbers))} distinct")


def run(lab: Lab, command: Iterable[object], **options: Any) -> str:
    """Returns the output of a command that must succeed."""
    words = [str(word) for word in command]
    options = {"stdout": subprocess.PIPE, "stdin": subprocess.DEVNULL, **options}
    done = subprocess.run(words, env=lab.env, stderr=subprocess.PIPE, encoding="utf-8",
                          timeout=PATIENCE, check=False, **options)
    require(done.returncode == 0,
            f"{Path(words[0]).name} exited with {done.returncode}: {done.stderr.strip()}")
    return str(done.stdout or "")


def on_cores(cores: Sequence[int]) -> list[str]:
    """What to put before a command."""
    return ["taskset", "--cpu-list", ",".join(map(str, cores))]


def pin(pid: int, cores: Sequence[int]) -> None:
    for task in Path(f"/proc/{pid}/task").iterdir():
        os.sched_setaffinity(int(task.name), cores)


def cpu_seconds(pid: int) -> float:
    """Of all threads, ended ones too. The id is the one that clock_getcpuclockid() gives."""
    return time.clock_gettime(~pid << 3 | 2)


def resident_mib(pid: int) -> float:
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20
