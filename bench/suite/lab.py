"""How hard to measure, and a place to do it in."""
import os
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BIZID = ROOT / "build" / "bizid"
DRIVER = ROOT / "build" / "bench_driver"

ALL_CORES = sorted(os.sched_getaffinity(0))
LOAD_CORES = ALL_CORES[:max(1, len(ALL_CORES) // 2)]
SERVER_CORES = ALL_CORES[len(ALL_CORES) // 2:]


@dataclass(frozen=True)
class Effort:
    repeats: int
    seconds: float
    smoke: bool

    def size(self, full: int) -> int:
        """A count of things, cut down for a smoke run."""
        return min(full, max(10, full // 1000)) if self.smoke else full


class Lab(ExitStack):
    """A directory and the servers in it, which end together."""

    def __init__(self, effort: Effort) -> None:
        super().__init__()
        self.effort = effort
        # /tmp is often in memory, where syncing a file costs nothing.
        self.directory = Path(self.enter_context(tempfile.TemporaryDirectory(
            prefix="bizid-bench-", dir=os.environ.get("TMPDIR", "/var/tmp"))))
        self.env = {name: value for name, value in os.environ.items()
                    if not name.startswith("BIZID_")}
        self.env["XDG_STATE_HOME"] = str(self.directory / "state")

    def new_directory(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.directory))
