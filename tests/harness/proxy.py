"""A TCP proxy that misbehaves on request."""
import contextlib
import queue
import socket
import threading
import time
from dataclasses import dataclass
from typing import Callable

from .process import free_port

_GREETING_SIZE = 256


@dataclass(frozen=True)
class _Fault:
    kind: str
    only: bytes
    seconds: float = 0
    request: bytes = b""


@dataclass(eq=False)
class _Link:
    client: socket.socket
    server: socket.socket
    greeting: bytes = b""
    closed: bool = False

    def close(self) -> None:
        self.closed = True
        for end in (self.client, self.server):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


def _in_background(work: Callable[..., None], *arguments: object) -> None:
    threading.Thread(target=work, args=arguments, daemon=True).start()


class Proxy:
    """Listens on `port` and forwards to `target`.

    Each fault lasts until `heal`. `only` limits it to the connections whose first bytes contain
    that text, which tells apart replicas, Sentinels and Cluster nodes: see `Redis.greeting`.
    """

    def __init__(self, target: int) -> None:
        self.target = target
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self.dropped_replies = 0
        self._faults: list[_Fault] = []
        self._links: set[_Link] = set()
        self._listener = socket.create_server(("127.0.0.1", self.port))
        _in_background(self._accept)

    def __enter__(self) -> "Proxy":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.cut()

    def cut(self, only: bytes = b"") -> None:
        """Closes connections, now and as they come. What was held or delayed is lost."""
        self._faults.append(_Fault("cut", only))
        for link in list(self._links):
            if only in link.greeting:
                link.close()

    def cut_at(self, request: bytes) -> None:
        """Closes a connection in place of passing on a request that has this text in it."""
        self._faults.append(_Fault("cut at", b"", request=request))

    def hold(self, only: bytes = b"") -> None:
        """Keeps connections open, but passes nothing either way."""
        self._faults.append(_Fault("hold", only))

    def delay(self, seconds: float, only: bytes = b"") -> None:
        """Delivers what the server sends that much later."""
        self._faults.append(_Fault("delay", only, seconds))

    def drop_replies(self, only: bytes = b"") -> None:
        """Delivers requests, and closes the connection in place of the reply."""
        self._faults.append(_Fault("drop", only))

    def heal(self) -> None:
        self._faults = []

    def _faults_of(self, link: _Link, kind: str) -> list[_Fault]:
        return [each for each in self._faults if each.kind == kind and each.only in link.greeting]

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                _in_background(self._serve, self._listener.accept()[0])

    def _serve(self, client: socket.socket) -> None:
        with client, socket.socket() as server, contextlib.suppress(OSError):
            server.connect(("127.0.0.1", self.target))
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            link = _Link(client, server)
            self._links.add(link)
            _in_background(self._carry_replies, link)
            try:
                self._carry_requests(link)
            finally:
                link.close()
                self._links.discard(link)

    def _carry_requests(self, link: _Link) -> None:
        while data := link.client.recv(65536):
            link.greeting += data[:_GREETING_SIZE - len(link.greeting)]
            if not self._may_pass(link) or any(
                    fault.request in data for fault in self._faults_of(link, "cut at")):
                return
            link.server.sendall(data)

    def _carry_replies(self, link: _Link) -> None:
        # Reading goes on while delivery waits, so a delay shifts the stream without slowing it.
        waiting: queue.SimpleQueue[tuple[float, bytes]] = queue.SimpleQueue()
        _in_background(self._deliver_replies, link, waiting)
        with contextlib.suppress(OSError):
            while data := link.server.recv(65536):
                waiting.put((time.monotonic(), data))
        waiting.put((0, b""))

    def _deliver_replies(self, link: _Link,
                         waiting: "queue.SimpleQueue[tuple[float, bytes]]") -> None:
        with contextlib.suppress(OSError):
            while (reply := waiting.get())[1]:
                lag = sum(fault.seconds for fault in self._faults_of(link, "delay"))
                if (early := reply[0] + lag - time.monotonic()) > 0:
                    time.sleep(early)
                if self._faults_of(link, "drop"):
                    self.dropped_replies += 1
                    break
                if not self._may_pass(link):
                    break
                link.client.sendall(reply[1])
        link.close()

    def _may_pass(self, link: _Link) -> bool:
        while self._faults_of(link, "hold") and not link.closed:
            time.sleep(0.02)
        return not link.closed and not self._faults_of(link, "cut")
