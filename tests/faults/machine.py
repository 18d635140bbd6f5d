"""Redis on a machine that misbehaves: its power, its disk or its clock."""
import os
import subprocess
import sys
from pathlib import Path

from harness import Redis, Settings


def preload(parent: Path) -> str:
    """Builds bend_machine.c, and gives the setting that loads it."""
    library = parent / "bend_machine.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", str(library),
                    str(Path(__file__).with_name("bend_machine.c"))], check=True)
    return f"LD_PRELOAD={library}"


def bend(server: Redis, setting: str, number: int) -> None:
    (server.volume / "next-setting").symlink_to(str(number))
    (server.volume / "next-setting").replace(server.volume / setting)


class BentRedis(Redis):
    """A server whose syncs are watched; by default, with an append-only log. A killed process
    leaves its unsynced writes with the kernel, and a power cut does not."""

    def __init__(self, parent: Path, settings: Settings) -> None:
        super().__init__(parent, {"appendonly": "yes", **settings}, under=["env", preload(parent)])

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
