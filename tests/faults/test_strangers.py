"""Hosts that come with another login, another store's memory, or none. None may stop the rest."""
import shutil

import pytest
from harness import Proxy, Redis

from .failover import LOGGED
from .world import EXIT_STOPPED, SHARDS

READS = [["doctor"], ["status"], ["peek", "order", "shop=S00"], ["series", "list"],
         ["recover", "--dry-run", "--skip", "1"]]


def contents(server):
    return [server.client().hgetall(shard) for shard in SHARDS]


def login(server, *rules):
    server.call("ACL", "SETUSER", "app", "on", ">pw", "~*", "+@all", *rules)
    return f"redis://app:pw@{server.address}"


@pytest.mark.quick
@pytest.mark.parametrize("used", ["another store", "a clone"])
def test_laptop_through_a_tunnel(world, tmp_path, used):
    production = world.define(Redis(tmp_path))
    world.draw()
    with Redis(tmp_path) as local, Proxy(local.port) as tunnel:
        laptop = world.new_machine(tunnel.url)
        if used == "a clone":
            local.kill()
            shutil.copy(production.volume / "dump.rdb", local.volume)
            local.start()
            laptop("recover", "--skip", "5")
        else:
            laptop("init")
        laptop("next", "T{seq:5}")
        tunnel.target = production.port
        before = contents(production)
        for command in READS:
            laptop.run(*command)
        assert "delete" in laptop.fails(EXIT_STOPPED, "next", "T{seq:5}")
        assert contents(production) == before
    world.draw()
    world.expect_undisturbed()


def test_reading_a_restored_store_leaves_it_alone(world, tmp_path):
    server = world.define(Redis(tmp_path))
    backup = (server.volume / "dump.rdb").read_bytes()
    world.draw(3000)
    server.kill()
    (server.volume / "dump.rdb").write_bytes(backup)
    server.start()
    assert "has stopped" in world.machine.run("doctor").stdout
    assert not any(b"behind" in shard[b":shard"] for shard in contents(server))
    assert world.one_shot() == EXIT_STOPPED
    world.expect_stopped()


def test_id_in_the_url_guards_a_host_with_no_memory(world, tmp_path):
    server = world.cleanup.enter_context(Redis(tmp_path, LOGGED))
    url = world.new_machine(server.url).json("init")["url"]
    assert url.startswith(f"{server.url}?id=")
    assert world.new_machine(url)("next", "N{seq:4}") == ["N0001"]
    server.call("FLUSHALL")
    assert "missing" in world.new_machine(url).fails(EXIT_STOPPED, "next", "N{seq:4}")
    assert "id=" in world.new_machine(url).fails(EXIT_STOPPED, "init", "--fresh")
    world.new_machine(server.url)("init")
    for command in (["next", "N{seq:4}"], ["recover", "--skip", "5"]):
        assert "id=" in world.new_machine(url).fails(EXIT_STOPPED, *command)
    server.call("FLUSHALL")
    (tmp_path / "series").write_text("[n]\ntemplate=N{seq:4}\n")
    world.new_machine(url)("recover", "--definitions", tmp_path / "series", "-", input="N0001\n")
    assert world.new_machine(url)("next", "n") > ["N0001"]
    world.outcome = "refused"


@pytest.mark.parametrize("sync", ["everysec", "always"])
def test_application_denied_what_the_operator_may_do(world, tmp_path, sync):
    server = world.define(Redis(tmp_path, {**LOGGED, "appendfsync": sync}))
    operator = world.machine
    world.use_store(login(server, "-@admin"))
    for _ in range(2):
        world.draw(3000)
        operator("doctor")
    assert server.info("persistence")["aof_rewrites"] == "0"
    server.kill()
    server.start()
    world.use_store(login(server, "-@admin"))
    world.draw()
    world.expect_resumed()


@pytest.mark.parametrize("created_by", ["the application", "the operator"])
def test_stock_redis_that_denies_forks(world, tmp_path, created_by):
    server = Redis(tmp_path)
    operator = world.new_machine(server.url)
    server.url = login(server, "-bgsave", "-bgrewriteaof")
    if created_by == "the operator":
        server.url, denied = operator.env["BIZID_STORE"], server.url
        world.define(server)
        world.use_store(denied)
        assert world.one_shot("order", "shop=S00", "-n", "3000") != 0
        assert "bizid doctor" in world.last_message
    else:
        world.define(server)
    operator("doctor")
    world.draw(3000)
    server.restart()
    login(server, "-bgsave", "-bgrewriteaof")
    world.expect_intact()
