"""Power cuts. A killed process leaves its unsynced writes with the kernel; a power cut does not."""
import os
import subprocess
import sys
from pathlib import Path

from harness import Redis, Settings


class PowerCutRedis(Redis):
    """A server with an append-only log whose syncs are watched."""

    def __init__(self, parent: Path, settings: Settings) -> None:
        self._watcher = parent / "record_syncs.so"
        subprocess.run(["cc", "-shared", "-fPIC", "-o", str(self._watcher),
                        str(Path(__file__).with_name("record_syncs.c"))], check=True)
        super().__init__(parent, {"appendonly": "yes", **settings})

    def _command(self) -> list[str]:
        return ["env", f"LD_PRELOAD={self._watcher}", *super()._command()]

    def _logs(self) -> dict[Path, int]:
        """Each log, with its length at its last sync."""
        def synced(log: Path) -> int:
            note = Path(f"{log}.synced")
            return int.from_bytes(note.read_bytes(), sys.byteorder) if note.exists() else 0
        return {log: synced(log) for log in self.directory.glob("appendonlydir/*.incr.aof")}

    def unsynced_bytes(self) -> int:
        return sum(log.stat().st_size - synced for log, synced in self._logs().items())

    def cut_power(self) -> int:
        """Returns how many bytes of the log were lost."""
        self.kill()
        lost = self.unsynced_bytes()
        for log, synced in self._logs().items():
            os.truncate(log, synced)
        return lost
