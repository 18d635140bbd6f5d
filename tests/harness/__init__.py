"""Real Redis servers on loopback, and ways to break them. Everything is a context manager.

    with Redis(tmp_path, {"appendonly": "yes"}) as server:
        ...  # use server.url
        server.kill()
        server.start()
"""
from .cluster import Cluster
from .process import Process, free_port
from .proxy import Proxy
from .replication import Replicated, Sentinel
from .server import ALWAYS_SYNCED, Redis, Settings, redis_program
from .tls import Certificates
from .wait import wait_until

__all__ = ["ALWAYS_SYNCED", "Certificates", "Cluster", "Process", "Proxy", "Redis", "Replicated",
           "Sentinel", "Settings", "free_port", "redis_program", "wait_until"]
