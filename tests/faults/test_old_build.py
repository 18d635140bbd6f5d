"""The last build of format 1 beside this one. $BIZID_RELEASED names it; else it is built."""
import fcntl
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from command import ROOT, Command
from files import (PATIENCE, assert_upgraded, cut_upgrades, define, invoices, ledger, put_back,
                   serving)
from harness import wait_until

COMMIT = "c56fb4d"


@pytest.fixture(scope="session")
def released():
    if named := os.environ.get("BIZID_RELEASED"):
        return Path(shutil.which(named) or named).resolve()
    folder = ROOT / "build" / "released"
    folder.mkdir(parents=True, exist_ok=True)
    program = folder / "build" / "bizid"
    # Each of pytest's workers comes here.
    with open(folder / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not program.exists():
            source = subprocess.check_output(["git", "archive", COMMIT], cwd=ROOT)
            subprocess.run(["tar", "-x"], input=source, cwd=folder, check=True)
            for step in (["--preset", "release", "-DBIZID_WERROR=OFF"],
                         ["--build", "build", "--target", "bizid_command"]):
                subprocess.run(["cmake", *step], cwd=folder, check=True)
    return program


@pytest.fixture(params=["file", "redis"])
def old(request, released, bizid):
    """The older command with a store that it made. It shares no state directory with `bizid`."""
    command = Command(bizid.directory / "old", released)
    on_redis = request.param == "redis"
    address = request.getfixturevalue("redis").url if on_redis else str(bizid.directory / "s.db")
    command.env["BIZID_STORE"] = bizid.env["BIZID_STORE"] = address
    if on_redis:
        command("init")
    define(command)
    return command


def work(server):
    """Leaves order at 31, invoice at 5 and the key `hits` at 7. Returns a number of a block."""
    assert server.next("order", "key=kept") == ["SO000001"]
    assert [server.next("order")[0] for _ in range(30)][-1] == "SO000031"
    assert [server.next("invoice", f"key=k{n}")[0] for n in range(5)] == invoices(1, 5)
    assert [server.redis().incr("hits") for _ in range(7)][-1] == 7
    return server.next("fast")[0]


def assert_goes_on(bizid, from_block, exactly):
    order, = bizid("next", "order")
    if not (address := bizid.env["BIZID_STORE"]).startswith("redis:"):
        assert_upgraded(Path(address))
    with serving(bizid) as server:
        hits = server.redis().incr("hits")
        assert server.process.stop() == 0
    assert (order, hits) == ("SO000032", 8) if exactly else order > "SO000031" and hits > 7
    assert bizid("next", "fast")[0] > from_block
    assert bizid("next", "order", "--key", "kept") == ["SO000001"]
    assert ledger(bizid) == {number: f"k{n}" for n, number in enumerate(invoices(1, 5))}
    assert bizid("next", "invoice", "--key", "k4") == ["INV000005"]
    assert bizid("next", "invoice", "--key", "new") == ["INV000006"]


def assert_issues_nothing(command):
    for request in ["order"], ["fast"], ["invoice", "--key", "late"], ["NEW{seq}"]:
        result = command.run("next", *request)
        assert result.returncode != 0 and result.stdout == "", request


def ask(server, series, query=""):
    """The numbers, or none if it refuses."""
    return server.http("POST", f"/v1/series/{series}/next?{query}").json.get("numbers", [])


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_upgrade_after_the_old_server_ends(bizid, old, ending):
    with serving(old) as server:
        from_block = work(server)
        getattr(server.process, ending)()
    assert_goes_on(bizid, from_block, exactly=ending == "stop")
    assert_issues_nothing(old)
    assert bizid("next", "invoice", "--key", "last") == ["INV000007"]


def test_upgrade_under_an_idle_old_server(bizid, old):
    with serving(old) as server:
        from_block = work(server)
        assert_goes_on(bizid, from_block, exactly=False)
        assert ask(server, "order") + ask(server, "invoice", "key=late") == []
        assert str(server.wire()("INCR", "hits")).startswith("-")
        late = []

        def block_is_refused():
            late.extend(numbers := ask(server, "fast"))
            return not numbers
        wait_until(block_is_refused, "the old server to drop its block", PATIENCE, interval=0.5)
        assert_issues_nothing(old)
    assert bizid("next", "fast")[0] > max(late, default=from_block)
    assert bizid("next", "invoice", "--key", "last") == ["INV000007"]


def test_upgrade_under_a_busy_old_server(bizid, old):
    numbers, keys = [], {}

    def is_refused():
        key = f"k{len(keys)}"
        numbers.extend(order := ask(server, "order"))
        keys.update(dict.fromkeys(invoice := ask(server, "invoice", f"key={key}"), key))
        return not order and not invoice

    with serving(old) as server, ThreadPoolExecutor() as pool:
        load = pool.submit(wait_until, is_refused, "the old server to refuse", PATIENCE, 0)
        wait_until(lambda: len(keys) > 20, "the old server to issue")
        first, = bizid("next", "order", "--timeout", f"{PATIENCE}s")
        load.result()
    assert first > max(numbers)
    assert keys.items() <= ledger(bizid).items()


@pytest.mark.parametrize("old", ["file"], indirect=True)
def test_what_the_old_build_issues_after_a_killed_upgrade_is_kept(bizid, old):
    store = Path(old.env["BIZID_STORE"])
    contents, outcomes = store.read_bytes(), set()
    for _ in cut_upgrades(bizid, lambda: put_back(store, contents), "next", "fast"):
        order = old.run("next", "order").stdout.split()
        invoice = old.run("next", "invoice", "--key", "old").stdout.split()
        outcomes.add(bool(invoice))
        assert bizid("next", "order") > order
        assert ledger(bizid) == dict.fromkeys(invoice, "old")
    assert False in outcomes, "no kill came late enough"


def test_a_retired_store_stays_retired(bizid, old):
    old("next", "order")
    successor = bizid.directory / "successor.db"
    old("copy", successor)
    for _ in range(2):
        assert "successor.db" in bizid.fails(5, "next", "order")
        assert bizid.run("recover", "--skip", 1).returncode != 0
    assert_issues_nothing(old)
    assert bizid("next", "order", "--store", successor) == ["SO000002"]
