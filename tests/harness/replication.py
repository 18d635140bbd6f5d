"""A primary with replicas, alone or watched by Sentinels."""
from pathlib import Path
from typing import Optional

from .group import Group
from .server import Redis, Settings
from .tls import Certificates
from .wait import wait_until


class Replicated(Group):
    """`nodes[0]` starts as the primary, and the others as its replicas, in sync."""

    def __init__(self, parent: Path, settings: Optional[Settings] = None, *, replicas: int = 1,
                 password: Optional[str] = None, tls: Optional[Certificates] = None,
                 proxied: bool = False) -> None:
        super().__init__(parent, settings, password, tls, proxied)
        primary = self._add_node({})
        self.url = primary.url
        for _ in range(replicas):
            self.add_replica(primary)

    def add_replica(self, primary: Redis) -> Redis:
        replica = self._add_node({"replicaof": f"127.0.0.1 {primary.port}"})
        replica.wait_for_sync(primary)
        return replica


class _SentinelProcess(Redis):
    first_config = ""

    def start(self) -> None:
        self.first_config = self.first_config or self.config.read_text()
        super().start()

    def _command(self) -> list[str]:
        return [*super()._command(), "--sentinel"]


class Sentinel(Replicated):
    """The same under three Sentinels. `url` has no password in it."""

    NAME = "main"
    GREETING = b"sentinel-"  # marks their connections, for a proxy's `only`

    def __init__(self, parent: Path, settings: Optional[Settings] = None, *, replicas: int = 1,
                 password: Optional[str] = None, tls: Optional[Certificates] = None,
                 proxied: bool = False, sentinel_password: Optional[str] = None,
                 down_after_ms: int = 2000) -> None:
        super().__init__(parent, settings, replicas=replicas, password=password, tls=tls,
                         proxied=proxied)
        watch = {f"sentinel monitor {self.NAME}": f"127.0.0.1 {self.nodes[0].port} 2",
                 f"sentinel down-after-milliseconds {self.NAME}": down_after_ms,
                 f"sentinel failover-timeout {self.NAME}": 4000}
        if password:
            watch[f"sentinel auth-pass {self.NAME}"] = f'"{password}"'
        self.sentinels: list[Redis] = [
            _SentinelProcess(parent, watch, password=sentinel_password, tls=tls) for _ in range(3)]
        addresses = ",".join(sentinel.address for sentinel in self.sentinels)
        self.url = f"redis+sentinel://{addresses}/{self.NAME}{self._tls_query()}"
        wait_until(lambda: all(self.view(each)["num-other-sentinels"] == "2"
                               for each in self.sentinels), "the Sentinels to meet")
        for replica in self.nodes[1:]:
            self.wait_until_promotable(replica)

    def close(self) -> None:
        for sentinel in self.sentinels:
            sentinel.close()
        super().close()

    def forget(self, sentinel: Redis) -> None:
        """Gives a stopped Sentinel its first configuration again, as a new container has."""
        assert isinstance(sentinel, _SentinelProcess)
        sentinel.config.write_text(sentinel.first_config)

    def view(self, sentinel: Redis) -> dict[str, str]:
        """What one Sentinel believes of the primary."""
        return _pairs(sentinel.call("SENTINEL", "MASTER", self.NAME))

    def wait_until_promotable(self, replica: Redis) -> None:
        def known(sentinel: Redis) -> bool:
            views = map(_pairs, sentinel.call("SENTINEL", "REPLICAS", self.NAME))
            return any(view["runid"] == run_id and view["flags"] == "slave"
                       and view["role-reported"] == "slave" for view in views)
        run_id = replica.info("server")["run_id"]
        wait_until(lambda: all(map(known, self.sentinels)), f"Sentinel to know {replica.address}")

    def primary(self, other_than: Optional[Redis] = None) -> Redis:
        """Waits until most Sentinels name one node, and it acts as a primary."""
        def named() -> Optional[Redis]:
            ports = [int(self.view(sentinel)["port"]) for sentinel in self.sentinels]
            return next((node for node in self.nodes if ports.count(node.port) >= 2
                         and node is not other_than and node.is_primary), None)
        return wait_until(named, "the Sentinels to name a primary", timeout=120)

    def fail_over(self) -> Redis:
        """An orderly failover. Returns the new primary."""
        old = self.primary()
        wait_until(lambda: self.sentinels[0].call("SENTINEL", "FAILOVER", self.NAME),
                   "Sentinel to begin a failover", interval=0.3)
        return self.primary(other_than=old)


def _pairs(reply: list[str]) -> dict[str, str]:
    return dict(zip(reply[::2], reply[1::2]))
