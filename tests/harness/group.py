"""What sets of servers have in common."""
from pathlib import Path
from typing import Optional, TypeVar

from .server import Redis, Settings
from .tls import Certificates

G = TypeVar("G", bound="Group")


class Group:
    """Servers that share their settings, and end together. `nodes` are those that hold data."""

    def __init__(self, parent: Path, settings: Optional[Settings], password: Optional[str],
                 tls: Optional[Certificates], proxied: bool) -> None:
        self.parent = parent
        self.settings: dict[str, object] = {"repl-diskless-sync-delay": 0}
        self.settings.update(settings or {})
        self.password = password
        self.tls = tls
        self.proxied = proxied
        self.nodes: list[Redis] = []

    def __enter__(self: G) -> G:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for node in self.nodes:
            node.close()

    def _add_node(self, settings: Settings) -> Redis:
        node = Redis(self.parent, {**self.settings, **settings}, password=self.password,
                     tls=self.tls, proxied=self.proxied)
        self.nodes.append(node)
        return node

    def recreate(self, node: Redis, settings: Settings) -> Redis:
        """Replaces a node as a pod is replaced: the same volume, at a new address."""
        place = self.nodes.index(node)
        node.stop()
        node.close()
        self._add_node({"dir": f'"{node.volume}"', **settings}).volume = node.volume
        self.nodes[place] = self.nodes.pop()
        return self.nodes[place]

    def _tls_query(self) -> str:
        return f"?tls=true&ca={self.tls.ca}" if self.tls else ""
