"""Long-running hosts: tests/tools/host.c."""
import mmap
import tempfile
from pathlib import Path
from typing import NamedTuple

from command import PROGRAM
from harness import Process

_HOST = PROGRAM.parent / "tests" / "host"
THREADS = 2
_CONTROLS = ("clock_offset_ms", "interval_ms", "shops", "batch", "next_key")


class Call(NamedTuple):
    began: float
    ended: float
    thread: int
    key: str
    status: str
    first: str  # the message, if the call failed
    last: str = ""

    @property
    def ok(self) -> bool:
        return self.status == "ok"


class Host:
    """One process at a time, with a state directory and a record that last across restarts."""

    def __init__(self, parent: Path, store: str, series: str, key_prefix: str = "",
                 **controls: int) -> None:
        self.directory = Path(tempfile.mkdtemp(prefix=f"host-{series}-", dir=parent))
        self.series = series
        self.disturbed = False  # its pauses are the test's doing
        self._arguments = [store, series, *([key_prefix] if key_prefix else [])]
        self._calls: list[Call] = []
        self._read = 0
        (self.directory / "record").touch()
        with (self.directory / "controls").open("w+b") as file:
            file.truncate(8 * len(_CONTROLS))
            self._controls = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")
        self.set(**{"interval_ms": 40, "batch": 1, **controls})
        self.start()

    def __repr__(self) -> str:
        return f"{self.directory.name} (last call: {self.calls[-1:]})"

    def set(self, **controls: int) -> None:
        for name, value in controls.items():
            self._controls[_CONTROLS.index(name)] = value

    def get(self, control: str) -> int:
        return self._controls[_CONTROLS.index(control)]

    def start(self) -> None:
        self.process = Process([_HOST, self.directory, *self._arguments],
                               self.directory / "log")
        self.ended = False

    def kill(self) -> None:
        self.check_alive()
        self.disturbed = self.ended = True
        self.process.kill()

    def stop(self) -> None:
        self.ended = True
        assert self.process.stop() == 0, self.process.log.read_text()

    def freeze(self) -> None:
        self.disturbed = True
        self.process.freeze()

    def thaw(self) -> None:
        self.process.thaw()

    def check_alive(self) -> None:
        assert self.ended or self.process.running, self.process.log.read_text()

    @property
    def calls(self) -> list[Call]:
        with (self.directory / "record").open("rb") as record:
            record.seek(self._read)
            for line in record.read().split(b"\n")[:-1]:
                self._read += len(line) + 1
                began, ended, thread, *rest = line.decode().split("\t", 6)
                self._calls.append(Call(float(began), float(ended), int(thread), *rest))
        return self._calls

    def since(self, moment: float) -> list[Call]:
        return [call for call in self.calls if call.began >= moment]

    def is_issuing(self, since: float) -> bool:
        """Whether each thread's latest calls, begun after `since`, succeeded for every shop."""
        self.check_alive()
        calls, enough = self.since(since), max(self.get("shops"), 3)
        latest = ([call.ok for call in calls if call.thread == thread][-enough:]
                  for thread in range(THREADS))
        return all(outcomes == [True] * enough for outcomes in latest)
