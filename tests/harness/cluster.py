"""A Redis Cluster."""
from pathlib import Path
from typing import Optional

from .group import Group
from .process import free_port
from .proxy import Proxy
from .server import Redis, Settings, fields
from .tls import Certificates
from .wait import wait_until

_SLOTS = 16384


class Cluster(Group):
    """`nodes[:3]` start as primaries, each with `replicas` of its own. `url` has no password."""

    def __init__(self, parent: Path, settings: Optional[Settings] = None, *, replicas: int = 0,
                 password: Optional[str] = None, tls: Optional[Certificates] = None,
                 proxied: bool = False) -> None:
        super().__init__(parent, {"cluster-enabled": "yes", "cluster-node-timeout": 2000,
                                  **({"tls-cluster": "yes"} if tls else {}), **(settings or {})},
                         password, tls, proxied)
        self.ids: dict[Redis, str] = {}
        self.buses: dict[Redis, Proxy] = {}
        self._bus_ports: dict[Redis, int] = {}
        for _ in range(3 * (1 + replicas)):
            self._add_member()
        primaries = self.nodes[:3]
        for index, node in enumerate(primaries):
            node.call("CLUSTER", "ADDSLOTSRANGE",
                      _SLOTS * index // 3, _SLOTS * (index + 1) // 3 - 1)
        self._introduce()
        for index, node in enumerate(self.nodes[3:]):
            node.call("CLUSTER", "REPLICATE", self.ids[primaries[index % 3]])
        for index, node in enumerate(self.nodes[3:]):
            node.wait_for_sync(primaries[index % 3])
        wait_until(lambda: all(node.call("CLUSTER", "NODES").count("slave") == 3 * replicas
                               for node in self.nodes), "every node to know the replicas")
        self.wait_until_ok()
        self.url = f"redis+cluster://{','.join(n.address for n in primaries)}{self._tls_query()}"

    def _add_member(self) -> None:
        bus_port = free_port()
        node = self._add_node({"cluster-port": bus_port})
        node.call("CLUSTER", "SET-CONFIG-EPOCH", len(self.nodes))
        self.ids[node] = node.call("CLUSTER", "MYID")
        self._bus_ports[node] = bus_port
        if self.proxied:
            self.buses[node] = Proxy(bus_port)
            self._bus_ports[node] = self.buses[node].port
            node.configure({"cluster-announce-port": node.port,
                            "cluster-announce-bus-port": self.buses[node].port})
            node.call("CONFIG", "REWRITE")

    def add_primary(self) -> Redis:
        """One with no slots."""
        self._add_member()
        self._introduce()
        self.wait_until_ok()
        return self.nodes[-1]

    def recreate(self, node: Redis, settings: Settings) -> Redis:
        bus_port = free_port()
        new = super().recreate(node, {"cluster-port": bus_port, **settings})
        self.ids[new], self._bus_ports[new] = self.ids.pop(node), bus_port
        return new

    def _introduce(self) -> None:
        for index, node in enumerate(self.nodes):
            for other in self.nodes[:index]:
                node.call("CLUSTER", "MEET", "127.0.0.1", other.port, self._bus_ports[other])

        def knows_all(node: Redis) -> bool:
            known = node.call("CLUSTER", "NODES")
            return all(name in known for name in self.ids.values())
        wait_until(lambda: all(map(knows_all, self.nodes)), "the nodes to meet")

    def close(self) -> None:
        super().close()
        for bus in self.buses.values():
            bus.close()

    def wait_until_ok(self) -> None:
        wait_until(lambda: all(fields(node.call("CLUSTER", "INFO"))["cluster_state"] == "ok"
                               for node in self.nodes if node.process.running), "cluster_state:ok")

    def slot(self, key: str) -> int:
        node = next(node for node in self.nodes if node.process.running)
        return int(node.call("CLUSTER", "KEYSLOT", key))

    def owner(self, key: str, other_than: Optional[Redis] = None) -> Redis:
        """Waits until all running nodes but `other_than` name one other node for the key."""
        def agreed() -> Optional[Redis]:
            named = {served[2][2] for node in asked for served in node.call("CLUSTER", "SLOTS")
                     if served[0] <= slot <= served[1]}
            return next((node for node in asked if named == {self.ids[node]}), None)
        asked = [node for node in self.nodes if node is not other_than and node.process.running]
        slot = int(asked[0].call("CLUSTER", "KEYSLOT", key))
        return wait_until(agreed, f"the nodes to agree on who serves {key}", timeout=120)

    def replicas_of(self, primary: Redis) -> list[Redis]:
        lines = primary.call("CLUSTER", "REPLICAS", self.ids[primary])
        listed = {line.split()[0] for line in lines}
        return [node for node in self.nodes if self.ids[node] in listed]

    def isolate(self, node: Redis) -> None:
        """Cuts a node off from the other nodes, but not from clients. Needs `proxied`."""
        self.buses[node].cut()
        for other in self.nodes:
            self.buses[other].cut(self.ids[node].encode())
            node.proxy.cut(other.greeting)
            other.proxy.cut(node.greeting)

    def heal(self) -> None:
        for node in self.nodes:
            node.proxy.heal()
            self.buses[node].heal()

    def begin_migration(self, slot: int, source: Redis, target: Redis) -> None:
        """Moves the slot's keys, after which the source answers ASK."""
        target.call("CLUSTER", "SETSLOT", slot, "IMPORTING", self.ids[source])
        source.call("CLUSTER", "SETSLOT", slot, "MIGRATING", self.ids[target])
        auth = ("AUTH", self.password) if self.password else ()
        while keys := source.call("CLUSTER", "GETKEYSINSLOT", slot, 1):
            source.call("MIGRATE", "127.0.0.1", target.port, "", 0, 10000, *auth, "KEYS", *keys)

    def end_migration(self, slot: int, source: Redis, target: Redis) -> None:
        target.call("CLUSTER", "SETSLOT", slot, "NODE", self.ids[target])
        # A source that hears it has lost its last slot becomes a replica, and needs no telling.
        wait_until(lambda: not source.is_primary
                   or source.call("CLUSTER", "SETSLOT", slot, "NODE", self.ids[target]))
