"""The usual recipe, for comparison: INCR on a key for the day."""
import contextlib
import threading
import time
from typing import Callable, Optional

import redis


class PlainClients:
    """Two clients: one looks for the primary twice a second, the other only after an error."""

    def __init__(self, key: str, find_port: Callable[[], int]) -> None:
        self.clock_offset_ms = 0
        self.numbers: list[tuple[str, int]] = []
        self.comebacks: list[float] = []  # when a write first worked after an outage or failover
        self._key = key
        self._find_port = find_port
        self._closing = threading.Event()
        self._threads = [threading.Thread(target=self._run, args=(watchful,), daemon=True)
                         for watchful in (True, False)]
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._closing.set()
        for thread in self._threads:
            thread.join()

    @property
    def duplicates(self) -> int:
        numbers = list(self.numbers)
        return len(numbers) - len(set(numbers))

    def _run(self, watchful: bool) -> None:
        while not self._closing.wait(0.05):
            with contextlib.suppress(redis.RedisError, OSError):
                self._use(self._find_port(), watchful)

    def _use(self, port: int, watchful: bool) -> None:
        connection = redis.Connection(host="127.0.0.1", port=port, socket_timeout=2)
        looked: Optional[float] = None
        try:
            while not self._closing.wait(0.04):
                day = time.strftime("%Y%m%d", time.gmtime(time.time() + self.clock_offset_ms / 1e3))
                connection.send_command("INCR", f"{self._key}:{day}")
                self.numbers.append((day, connection.read_response()))
                if looked is None:
                    looked = time.monotonic()
                    if watchful:
                        self.comebacks.append(looked)
                elif watchful and time.monotonic() > looked + 0.5:
                    looked = time.monotonic()
                    if self._find_port() != port:
                        return
        finally:
            connection.disconnect()
