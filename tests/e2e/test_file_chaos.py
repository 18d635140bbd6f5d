"""Random kills, forks, moves and deletions repeat no number and leave no hole in a ledger.
$BIZID_TEST_SEED picks other faults; the instants at which they strike vary from run to run."""
import itertools
import os
import random
from collections import Counter
from contextlib import suppress

import pytest

from files import EMBEDDER, PATIENCE, ledger, neighbours, new_store
from harness import Process, wait_until

SEED = int(os.environ.get("BIZID_TEST_SEED", 1))
WORKERS, STEPS = 3, 30


class Site:
    def __init__(self, bizid):
        self.bizid, self.home = bizid, bizid.directory
        self.record, self.pointer = self.home / "record", self.home / "pointer"
        self.record.touch()
        self.point_to(new_store(bizid))
        self.serials = itertools.count(SEED * 1000)
        self.workers = [self.start() for _ in range(WORKERS)]

    def start(self):
        return Process([*EMBEDDER, self.pointer, self.record, next(self.serials)],
                       self.home / "log", self.bizid.env)

    def point_to(self, store):
        self.store = store
        self.bizid.env["BIZID_STORE"] = str(store)
        (self.home / "link").symlink_to(store)
        (self.home / "link").replace(self.pointer)

    # Each fault gives the place where the store's journal now is, if it had one.

    def nothing(self):
        return self.journal

    def rename(self, folder=None):
        left = self.journal
        self.point_to(self.store.rename((folder or self.store.parent) / f"{next(self.serials)}.db"))
        return left

    def move(self):
        folder = self.home / f"folder-{next(self.serials)}"
        folder.mkdir()
        return self.rename(folder)

    def delete_neighbours(self):
        spare = self.home / f"spare-{next(self.serials)}"
        for path in neighbours(self.store):
            with suppress(FileNotFoundError):
                path.rename(spare) if path == self.journal else path.unlink()
        return spare

    @property
    def journal(self):
        return self.store.with_name(self.store.name + "-journal")

    def draw(self, journal):
        """One number by the command, after the journal is put back if the store asks for it."""
        result = self.bizid.run("next", "order", "--timeout", f"{PATIENCE}s")
        if result.returncode == 0:
            return result.stdout.split()
        assert result.returncode == 1 and "damaged" in result.stderr, result.stderr
        journal.rename(self.journal)
        return self.bizid("next", "order", "--timeout", f"{PATIENCE}s")

    def wait_for_work(self):
        """Until more invoices are acknowledged than could have been in hand at the fault."""
        def count():
            return self.record.read_bytes().count(b"invoice")
        goal = count() + WORKERS + 1
        wait_until(lambda: count() >= goal, "invoices", timeout=PATIENCE, interval=0.005)


@pytest.fixture
def site(bizid):
    created = Site(bizid)
    yield created
    for worker in created.workers:
        worker.kill()


def test_random_faults(bizid, site):
    chance, numbers = random.Random(SEED), []
    site.wait_for_work()
    for _ in range(STEPS):
        assert all(worker.running for worker in site.workers), (site.home / "log").read_text()
        victims = chance.sample(range(WORKERS), chance.randint(0, WORKERS))
        for victim in victims:
            site.workers[victim].kill()
        fault = chance.choice([site.nothing, site.rename, site.move, site.delete_neighbours])
        print(f"killed {victims}, then {fault.__name__}")
        numbers += site.draw(fault())
        for victim in victims:
            site.workers[victim] = site.start()
        site.wait_for_work()
    for worker in site.workers:
        worker.kill()

    calls = [line.split() for line in site.record.read_text().splitlines()]
    numbers += [number for _, number, _ in calls]
    assert [number for number, times in Counter(numbers).items() if times > 1] == []
    keys = ledger(bizid)
    assert len(set(keys.values())) == len(keys)
    assert {(number, key) for name, number, key in calls if name == "invoice"} <= keys.items()
    work = Counter((name, key.partition("-")[0]) for name, _, key in calls)
    assert len(work) == 6 and min(work.values()) >= 5, "each mode, in parents and in children"
