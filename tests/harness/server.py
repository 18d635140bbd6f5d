"""One Redis or Valkey process."""
import os
import shutil
import tempfile
from pathlib import Path
from typing import Any, Mapping, Optional, Sequence

import redis

from .process import Process, free_port
from .proxy import Proxy
from .tls import Certificates
from .wait import wait_until

# Lines of the configuration file, such as {"appendonly": "yes", "save": '""'}.
Settings = Mapping[str, object]
ALWAYS_SYNCED = {"appendonly": "yes", "appendfsync": "always", "save": '""'}


def redis_program() -> str:
    name = os.environ.get("BIZID_TEST_REDIS") or "redis-server"
    if path := shutil.which(name):
        return path
    raise FileNotFoundError(f"{name} is not installed; install it or set BIZID_TEST_REDIS")


class _Connection(redis.Connection):
    """redis-py's own TLS connection reads the system's certificates each time, which is slow."""

    def __init__(self, tls: Optional[Certificates], **options: Any) -> None:
        super().__init__(**options)
        self._tls = tls

    def _connect(self) -> Any:
        plain = super()._connect()
        return self._tls.client_context.wrap_socket(plain) if self._tls else plain


class Redis:
    """A started server with stock settings but for `settings`, in a new directory under `parent`.

    With `proxied`, everyone else reaches it through `proxy`, and it announces that address.
    With `tls` it speaks only TLS, and asks for no client certificate unless `settings` do.
    `under` is a wrapper for its command, such as env.
    """

    def __init__(self, parent: Path, settings: Optional[Settings] = None, *,
                 password: Optional[str] = None, tls: Optional[Certificates] = None,
                 proxied: bool = False, under: Sequence[str] = ()) -> None:
        self.directory = Path(tempfile.mkdtemp(prefix="redis-", dir=parent))
        self.volume = self.directory  # where its data is
        self.password = password
        self.under = under
        self.tls = tls
        self.own_port = free_port()
        self._proxy = Proxy(self.own_port) if proxied else None
        self.port = self._proxy.port if self._proxy else self.own_port
        self.address = f"127.0.0.1:{self.port}"
        self.url = f"rediss://{self.address}?ca={tls.ca}" if tls else f"redis://{self.address}"
        self.config = self.directory / "redis.conf"
        lines = {**self._base_settings(), **(settings or {})}
        self.config.write_text("".join(f"{name} {value}\n" for name, value in lines.items()))
        self.start()

    def _base_settings(self) -> dict[str, object]:
        settings: dict[str, object] = {
            "bind": "127.0.0.1", "port": self.own_port, "dir": f'"{self.directory}"'}
        if self.password:
            settings |= {"requirepass": f'"{self.password}"', "masterauth": f'"{self.password}"'}
        if self._proxy:
            settings["replica-announce-port"] = self.port
        if self.tls:
            settings |= {
                "port": 0, "tls-port": self.own_port, "tls-auth-clients": "no",
                "tls-cert-file": self.tls.cert, "tls-key-file": self.tls.key,
                "tls-ca-cert-file": self.tls.ca, "tls-replication": "yes"}
        return settings

    def __enter__(self) -> "Redis":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.kill()
        if self._proxy:
            self._proxy.close()

    @property
    def proxy(self) -> Proxy:
        assert self._proxy, "this server was not started with proxied=True"
        return self._proxy

    @property
    def greeting(self) -> bytes:
        """What marks this server's link to its primary, for a proxy's `only`."""
        return f"listening-port\r\n${len(str(self.port))}\r\n{self.port}\r\n".encode()

    def _command(self) -> list[str]:
        return [*self.under, redis_program(), str(self.config)]

    def start(self) -> None:
        """Starts it again, on the same port and files, and waits until it has loaded them."""
        self.process = Process(self._command(), self.directory / "log")
        wait_until(lambda: not self.process.running or self.call("PING"),
                   f"the server in {self.directory}", interval=0.02)
        if not self.process.running:
            raise RuntimeError(f"the server did not start:\n{self.process.log.read_text()}")

    def kill(self) -> None:
        self.process.kill()

    def stop(self) -> None:
        """A clean shutdown. Redis refuses one while it writes its first log."""
        self.process.thaw()
        wait_until(lambda: not self.process.running
                   or "aof_rewrite_in_progress:1" not in self.call("INFO"), "the log to be written")
        self.process.stop()

    def restart(self) -> None:
        """A clean shutdown and a start."""
        self.stop()
        self.start()

    def freeze(self) -> None:
        self.process.freeze()

    def thaw(self) -> None:
        self.process.thaw()

    def _connection_options(self) -> dict[str, Any]:
        return {"host": "127.0.0.1", "port": self.own_port, "password": self.password,
                "socket_timeout": 10}

    def client(self, **options: Any) -> redis.Redis:
        """A redis-py client that goes round the proxy."""
        return redis.Redis(connection_pool=redis.ConnectionPool(
            _Connection, tls=self.tls, **{**self._connection_options(), **options}))

    def call(self, *command: object) -> Any:
        """One command on a new connection that goes round the proxy. The reply is raw text."""
        connection = _Connection(self.tls, decode_responses=True, **self._connection_options())
        try:
            connection.send_command(*command)
            return connection.read_response()
        finally:
            connection.disconnect()

    def info(self, section: str = "default") -> dict[str, str]:
        return fields(self.call("INFO", section))

    def configure(self, settings: Settings) -> None:
        for name, value in settings.items():
            self.call("CONFIG", "SET", name, str(value))

    @property
    def is_primary(self) -> bool:
        return bool(self.call("ROLE")[0] == "master")

    def wait_for_sync(self, primary: "Redis") -> None:
        """Waits until this replica holds all that `primary` has written so far."""
        def synced(offset: int) -> bool:
            own, theirs = self.info("replication"), primary.info("replication")
            return (own.get("master_link_status") == "up"
                    and own["master_replid"] == theirs["master_replid"]
                    and int(own["master_repl_offset"]) >= offset
                    and any(f"port={self.port},state=online" in line for line in theirs.values()))
        written = int(primary.info("replication")["master_repl_offset"])
        wait_until(lambda: synced(written), f"{self.address} to follow {primary.address}")


def fields(text: str) -> dict[str, str]:
    """Reads the `name:value` lines of INFO and CLUSTER INFO."""
    return dict(line.split(":", 1) for line in text.splitlines() if ":" in line)
