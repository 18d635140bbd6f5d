"""What people and crashes do to a file, seen through the command and the server."""
import itertools
import os
import re
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest

from command import ROOT
from files import (REMOVALS, SYNCS, WRITES, held, invoices, kills, ledger, neighbours, new_store,
                   put_back, remove_neighbours, serving, sql, traced, wait_for_write_back)
from harness import Process, wait_until


@pytest.fixture
def store(bizid):
    return new_store(bizid)


@pytest.fixture
def large(bizid, store):
    bizid("adopt", "S{shop:5}-{seq:3}", "-", input="".join(f"S{n:05}-001\n" for n in range(30000)))
    bizid("next", "invoice", "--key", "many", "-n", 500)
    return store


def draw_invoices(server, keys):
    return [server.next("invoice", f"key={key}")[0] for key in keys]


def test_at_rest_the_store_is_one_file(bizid, store):
    with serving(bizid) as server:
        assert server.next("order") + draw_invoices(server, "a") == ["SO000001", "INV000001"]
        wait_for_write_back(bizid, 2)
        assert neighbours(store) == []
    assert neighbours(store) == []
    assert sql(store, "PRAGMA journal_mode") == ["delete"]


@pytest.mark.parametrize("request_", [["order"], ["fast"], ["invoice", "--key", "a"]],
                         ids=lambda words: words[0])
def test_a_number_is_synced_before_it_is_printed(bizid, store, request_):
    result, trace = traced(bizid, [f"--trace=write,{WRITES},{SYNCS}"], "next", *request_)
    assert result.returncode == 0, result.stderr
    calls = re.findall(r"(\w+)\(\d+<[^>]*/store\.db>", trace[:trace.index("write(1<")])
    assert WRITES in calls and calls[-1] in SYNCS.split(",")


def test_a_store_that_sqlite_holds_is_unavailable(bizid, store):
    with held(store):
        assert "locked" in bizid.fails(4, "next", "order", "--timeout", "0.2s")
    assert bizid("next", "order") == ["SO000001"]


def test_a_store_that_is_moved_after_a_kill_goes_on(bizid, store):
    with serving(bizid) as server:
        server.next("order", "count=500")
        draw_invoices(server, range(20))
        wait_for_write_back(bizid, 501)
    bizid.env["BIZID_STORE"] = str(store.rename(bizid.directory / "moved.db"))
    assert bizid("next", "order") == ["SO000501"]
    assert bizid("next", "invoice", "--key", "new") == ["INV000021"]


def test_neighbours_are_deleted_under_two_servers(bizid, store):
    def draw(server):
        return [number for _ in range(100) for number in server.next("order")]

    with serving(bizid) as first:
        numbers = draw(first)
        remove_neighbours(store)
        with serving(bizid) as second, ThreadPoolExecutor() as pool:
            numbers += itertools.chain(*pool.map(draw, [first, second]))
            assert len(set(numbers)) == 300
            assert draw_invoices(first, "a") + draw_invoices(second, "b") == invoices(1, 2)


def test_a_backup_is_restored_after_a_kill(bizid, store):
    bizid("next", "invoice", "--key", "old")
    backup = store.read_bytes()
    issued = bizid("next", "invoice", "--key", "many", "-n", 300)
    with serving(bizid) as server:
        issued += draw_invoices(server, range(20))
    store.write_bytes(backup)
    assert ledger(bizid) == {"INV000001": "old"}
    bizid("recover", "-", "--unused=order", "--unused=fast", input="\n".join(issued))
    assert bizid("next", "invoice", "--key", "new")[0] > issued[-1]
    assert sql(store, "PRAGMA integrity_check") == ["ok"]


def cut_commits(bizid, store, count=60):
    """Kills a commit of invoices from 41 at each write in turn, and as it removes its journal."""
    bizid("next", "invoice", "--key", "before", "-n", 40 - len(ledger(bizid)))
    contents, journals = store.read_bytes(), 0
    for calls in WRITES, REMOVALS:
        for _ in kills(bizid, lambda: put_back(store, contents), calls, itertools.count(1),
                       "next", "invoice", "--key", "cut", "-n", count):
            journals += store.with_name("store.db-journal").exists()
            yield
    assert journals > 1


def assert_goes_on_after_the_cut(bizid, store, count=60):
    assert bizid("next", "invoice", "--key", "cut", "-n", count) == invoices(41, 40 + count)
    assert list(ledger(bizid).values()) == ["before"] * 40 + ["cut"] * count
    assert sql(store, "PRAGMA integrity_check") == ["ok"]


def test_a_cut_commit_with_its_journal(bizid, store):
    for _ in cut_commits(bizid, store):
        assert_goes_on_after_the_cut(bizid, store)
        assert not store.with_name("store.db-journal").exists()


@pytest.mark.parametrize("count", [1, 60], ids=["same size", "growing"])
def test_a_cut_commit_without_its_journal(bizid, store, count):
    """SQLite itself notices only a file that is shorter than its header says."""
    for _ in cut_commits(bizid, store, count):
        remove_neighbours(store)
        # Another series, whose own pages are sound, must notice too.
        if bizid.run("next", "order").returncode == 0:
            assert_goes_on_after_the_cut(bizid, store, count)
        else:
            assert "damaged" in bizid.fails(1, "next", "order")
            assert "damaged" in bizid.fails(1, "next", "invoice", "--key", "other")


def test_the_journal_of_a_cut_commit_is_not_played_over_a_backup(bizid, store):
    bizid("next", "invoice", "--key", "old")
    backup = store.read_bytes()
    for _ in cut_commits(bizid, store):
        store.write_bytes(backup)
        assert ledger(bizid) == {"INV000001": "old"}
        bizid("recover", "-", "--unused=order", "--unused=fast", input="INV000040\n")
        assert bizid("next", "invoice", "--key", "new")[0] > "INV000040"
        assert sql(store, "PRAGMA integrity_check") == ["ok"]


@pytest.mark.parametrize("key", ["cut", "other"])
def test_a_journal_that_comes_back_undoes_nothing_issued_since(bizid, store, key):
    journal, issued = store.with_name("store.db-journal"), 0
    for _ in cut_commits(bizid, store, 1):
        if journal.exists():
            lost = journal.rename(store.with_name("lost"))
            result = bizid.run("next", "invoice", "--key", key)
            lost.rename(journal)
            if result.returncode == 0:
                issued += 1
                assert ledger(bizid)[result.stdout.strip()] == key
    assert issued > 1


def test_the_journal_of_one_backup_is_not_played_over_another(bizid, store):
    def back_up(name):
        sql(store, f"VACUUM INTO '{store.with_name(name)}'")
        return store.with_name(name).read_bytes()

    bizid("next", "invoice", "--key", "old", "-n", 40)
    earlier = back_up("earlier")
    bizid("next", "invoice", "--key", "more", "-n", 400)
    later = back_up("later")
    for _ in kills(bizid, lambda: put_back(store, earlier), SYNCS, itertools.count(1),
                   "next", "invoice", "--key", "cut"):
        store.write_bytes(later)
        assert len(ledger(bizid)) == 440
        assert sql(store, "PRAGMA integrity_check") == ["ok"]


def test_a_journal_is_not_played_over_a_backup_of_format_1(bizid, store):
    backup = (ROOT / "tests" / "formats" / "1" / "embedded" / "store.db").read_bytes()
    for _ in cut_commits(bizid, store, 1):
        store.write_bytes(backup)
        assert bizid("next", "invoice", "--date", "2024-06-01", "--key", "a") == ["INV-2024-0003"]


def test_a_store_with_two_names_is_refused(bizid, store):
    other = store.with_name("other.db")
    os.link(store, other)
    for name in store, other:
        assert "hard link" in bizid.fails(1, "next", "order", "--store", name)
    other.unlink()
    assert bizid("next", "order") == ["SO000001"]


@pytest.mark.parametrize("umask, mode", [(0o022, 0o600), (0o002, 0o660)], ids=["022", "002"])
def test_other_users_can_neither_read_nor_lock_a_new_store(embedded, umask, mode):
    embedded("next", "N{seq}", umask=umask)
    assert {path.stat().st_mode & 0o777 for path in embedded.directory.glob("numbers*")} == {mode}


@pytest.mark.parametrize("command", ["status", "doctor", "series list", "next order"])
def test_reading_a_mistyped_path_creates_nothing(embedded, command):
    result = embedded.run(*command.split())
    assert f"there is no store at {embedded.env['BIZID_STORE']}" in result.stderr
    assert list(embedded.directory.glob("numbers*")) == []


@pytest.mark.parametrize("command", ["next N{seq}", "series add n N{seq}"])
def test_writing_to_a_new_path_says_so_once(embedded, command):
    first, second = embedded.run(*command.split()), embedded.run(*command.split())
    assert (first.returncode, second.returncode) == (0, 0)
    assert f"there is no store at {embedded.env['BIZID_STORE']}" in first.stderr
    assert "no store" not in second.stderr


def doctor_on(bizid, magic):
    """The status of `doctor --strict` when statfs() gives this type of file system."""
    poke = f"--inject=statfs,fstatfs:poke_exit=@arg2={struct.pack('L', magic).hex()}"
    result, _ = traced(bizid, [poke], "doctor", "--strict")
    assert result.stdout, result.stderr
    return result.returncode


def test_doctor_objects_to_file_systems_that_forget_or_are_shared(bizid, store):
    unsafe = {"overlayfs": 0x794C7630, "fuse": 0x65735546, "cifs": 0xFF534D42, "smb2": 0xFE534D42,
              "nfs": 0x6969, "tmpfs": 0x01021994}
    safe = {"ext4": 0xEF53, "xfs": 0x58465342}
    assert {name: doctor_on(bizid, magic) for name, magic in (unsafe | safe).items()} == (
        dict.fromkeys(unsafe, 1) | dict.fromkeys(safe, 0))


def test_doctor_reads_in_short_steps(bizid, large):
    result, trace = traced(bizid, ["--trace=pread64,fcntl", "-P", large], "doctor")
    assert result.returncode == 0, result.stderr
    steps = [sum(map(int, re.findall(r"pread64.* = (\d+)$", step, re.MULTILINE)))
             for step in trace.split("F_UNLCK")]
    assert 0 < max(steps) < large.stat().st_size / 4


def test_a_backup_ends_while_invoices_are_issued(bizid, large):
    copy, keys = bizid.directory / "copy.db", itertools.count()
    backup = ["sqlite3", "-cmd", ".timeout 30000", large, f"VACUUM INTO '{copy}'"]
    with serving(bizid) as server:
        draw_invoices(server, "a")
        with Process(backup, bizid.directory / "log") as process:
            wait_until(lambda: draw_invoices(server, [next(keys)]) and not process.running,
                       "the backup", interval=0)
            assert process.stop() == 0, process.log.read_text()
    original = ledger(bizid)
    bizid.env["BIZID_STORE"] = str(copy)
    copied = ledger(bizid)
    assert len(copied) > 500 and copied.items() <= original.items()
    assert bizid("next", "invoice", "--key", "new") == [f"INV{len(copied) + 1:06}"]


def assert_a_new_shops_skip_is_listed(bizid):
    bizid("series", "add", "sale", "S{shop:1}-{seq:4}")
    bizid("next", "sale", "shop=A")
    bizid("recover", "--skip", 100)
    serial = int(bizid("next", "sale", "shop=B")[0].removeprefix("SB-"))
    counters = bizid.json("status", "sale")["series"][0]["counters"]
    skips, = (each["skips"] for each in counters if each["counter"] == "SB-####")
    assert serial > 100
    assert [(each["first"], each["last"], each["cause"]) for each in skips] == [
        ("1", str(serial - 1), "recovery")]


def test_a_new_shops_skip_is_listed_on_a_file(embedded):
    assert_a_new_shops_skip_is_listed(embedded)


def test_a_new_shops_skip_is_listed_on_redis(on_redis):
    assert_a_new_shops_skip_is_listed(on_redis)
