"""Another application fills the same Redis."""
from harness import Redis, wait_until


def fill_memory(server: Redis, *options: object) -> None:
    """Caps memory a little above what is used, and writes keys until thousands were evicted."""
    server.configure({"maxmemory": int(server.info("memory")["used_memory"]) + 2_000_000})
    client = server.client()
    written = 0

    def write_some() -> bool:
        nonlocal written
        pipeline = client.pipeline(transaction=False)
        for written in range(written + 1, written + 101):
            pipeline.execute_command("SET", f"cache:{written}", "x" * 2000, *options)
        pipeline.execute(raise_on_error=False)
        return int(server.info("stats")["evicted_keys"]) > 5000
    wait_until(write_some, "evictions")
