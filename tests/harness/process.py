"""Child processes that die with the test, and ports for them."""
import os
import random
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Mapping, Optional, Sequence, Union

# The kernel sends the parent-death signal when the forking *thread* ends, so one thread forks all.
_spawner = ThreadPoolExecutor(max_workers=1)
_claims: list[socket.socket] = []
_BELOW_EPHEMERAL = range(11000, 32000)


def free_port() -> int:
    """A port that no other test process takes while this one lives, even between restarts."""
    while True:
        port = random.SystemRandom().choice(_BELOW_EPHEMERAL)
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0bizid-test-port-{port}")
            with socket.socket() as probe:
                probe.bind(("127.0.0.1", port))
        except OSError:
            claim.close()
            continue
        _claims.append(claim)
        return port


class Process:
    """A running program, with its output appended to `log`. Signals reach its children too."""

    def __init__(self, command: Sequence[Union[str, Path]], log: Path,
                 env: Optional[Mapping[str, str]] = None) -> None:
        self.log = log
        with log.open("ab") as output:
            self._child = _spawner.submit(lambda: subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *map(str, command)],
                stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=env,
                start_new_session=True)).result()
        self.pid = self._child.pid

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    @property
    def running(self) -> bool:
        return self._child.poll() is None

    def _signal(self, number: int) -> None:
        if self.running:
            os.killpg(self.pid, number)

    def freeze(self) -> None:
        self._signal(signal.SIGSTOP)

    def thaw(self) -> None:
        self._signal(signal.SIGCONT)

    def kill(self) -> None:
        self._signal(signal.SIGKILL)
        self._child.wait()

    def stop(self, timeout: float = 60) -> int:
        """Asks it to end, and returns its exit status."""
        self._child.terminate()
        self.thaw()
        return self._child.wait(timeout)
