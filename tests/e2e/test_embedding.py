"""A file store inside a long-running program, through the shared library."""
import os
from pathlib import Path

import pytest

from command import Command
from files import (LIBRARY, Program, held, invoices, ledger, new_store, orders, remove_neighbours,
                   sql, wait_for_write_back)
from harness import wait_until


@pytest.fixture
def store(bizid):
    return new_store(bizid)


@pytest.fixture
def program(bizid, store):
    with Program(bizid) as started:
        yield started


def test_a_quiet_caller_that_is_killed_skips_nothing(bizid, store):
    for number in orders(1, 5):
        with Program(bizid) as program:
            assert program("next", "order") == number


def test_a_kill_after_a_burst_has_ended_skips_nothing(bizid, store):
    with Program(bizid) as program:
        assert program("burst", "order", 250) == orders(1, 250)
        wait_for_write_back(bizid, 251)
    assert bizid("next", "order") == ["SO000251"]


@pytest.mark.parametrize("ending, most", [("close_and_end", 0), ("exit", 0), ("die", 100)])
def test_only_a_kill_in_a_burst_skips(bizid, program, ending, most):
    assert program("burst", "order", 250, ending) == orders(1, 250)
    program.end()
    assert bizid("next", "order")[0] in orders(251, 251 + most)


def test_a_kill_skips_no_invoice(bizid, store):
    with Program(bizid) as program:
        assert [program("next", "invoice", f"k{n}") for n in range(50)] == invoices(1, 50)
    assert bizid("next", "invoice", "--key", "new") == ["INV000051"]


def test_two_runs_near_the_largest_serial(embedded):
    start = 9223372036854775000
    embedded("adopt", "{seq}", start)
    numbers = []
    for _ in range(2):
        with Program(embedded) as program:
            numbers += program("burst", "{seq}", 5, "close_and_end")
            assert program.end() == 0
    assert numbers == [str(start + n) for n in range(1, 11)]


def test_a_program_reads_its_own_store_file(bizid, store, program):
    """Closing any descriptor of a file drops all of a process's classic locks on it."""
    numbers = [program("next", "invoice", "a")]
    assert program("read", str(store)) > 0
    bizid("status")
    numbers += [program("next", "invoice", "b"), *bizid("next", "invoice", "--key", "c"),
                program("next", "invoice", "d")]
    assert numbers == invoices(1, 4)
    assert list(ledger(bizid).values()) == list("abcd")


def lose(bizid, store, program, how):
    """Issues past a backup, and then takes the store from under the program."""
    assert program("next", "invoice", "a") == "INV000001"
    backup = bizid.directory / "backup.db"
    sql(store, f"VACUUM INTO '{backup}'")
    assert program("burst", "order", 3) == orders(1, 3)
    assert program("next", "invoice", "b") == "INV000002"
    wait_for_write_back(bizid, 4)
    other = new_store(Command(bizid.directory / "other"))
    remove_neighbours(store)
    {"deleted": store.unlink,
     "replaced": lambda: other.replace(store),
     "overwritten": lambda: store.write_bytes(other.read_bytes()),
     "restored": lambda: store.write_bytes(backup.read_bytes())}[how]()


@pytest.mark.parametrize("how", ["deleted", "replaced", "overwritten", "restored"])
def test_a_handle_remembers_its_store(bizid, store, program, how):
    lose(bizid, store, program, how)
    for where in ["in_child"], [], ["in_child"], []:
        assert program(*where, "next", "invoice", "c") == "stopped"
        assert program(*where, "next", "order") == "stopped"
    assert os.listdir(store.parent) == ([] if how == "deleted" else ["store.db"])


def test_a_handle_goes_on_once_a_backup_is_recovered(bizid, store, program):
    lose(bizid, store, program, "restored")
    assert program("next", "order") == "stopped"
    bizid("recover", "-", "--unused", "fast", input="SO000003\nINV000002\n")
    wait_until(lambda: program("next", "invoice", "c") != "stopped", "the recovery")
    assert program("next", "invoice", "c") in invoices(3, 9999)
    assert program("next", "order") in orders(4, 9999)


def test_a_child_shares_no_serial_with_its_parent(program):
    numbers = []
    for _ in range(5):
        numbers += program("burst", "order", 30) + program("in_child", "burst", "order", 30)
    assert numbers == sorted(set(numbers))


@pytest.mark.parametrize("waiting", [False, True], ids=["idle", "with a call waiting"])
def test_fork_does_not_wait_for_a_held_store(bizid, store, program, waiting):
    program("burst", "order", 3)
    with held(store):
        if waiting:
            program("in_thread", "next", "invoice", "a")
        assert len({program("in_child", "pid") for _ in range(20)}) == 20
    assert program("next", "invoice", "a") == "INV000001"


def test_the_library_is_unloaded_with_a_store_open(bizid, program):
    def is_safe():
        """The library's code stays, or no thread is left to run it."""
        return (LIBRARY.name in (process / "maps").read_text()
                or len(os.listdir(process / "task")) == 1)

    process = Path(f"/proc/{program('pid')}")
    program("burst", "fast", 250)
    last = program("burst", "order", 250)[-1]
    program("unload")
    wait_until(is_safe, "the library's threads to end")
    assert bizid("next", "order")[0] > last
    assert program("in_child", "pid") > 0
    assert program.end() == 0
