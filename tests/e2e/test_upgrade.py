"""A file of format 1 upgrades itself. tests/faults/test_old_build.py adds a live older build."""
from concurrent.futures import ThreadPoolExecutor

import pytest

from command import ROOT
from files import RENAMES, WRITES, assert_upgraded, cut_upgrades, unpack
from test_formats import assert_whole

FIRST_USE = "next", "order", "shop=UPGRADE", "--date", "2024-01-01"


@pytest.fixture(params=["embedded", "embedded-killed"])
def sample(request):
    return ROOT / "tests" / "formats" / "1" / request.param


@pytest.fixture
def store(embedded, sample):
    path = embedded.directory / "store.db"
    embedded.env["BIZID_STORE"] = str(path)
    unpack(sample, path)
    return path


def assert_nothing_is_lost(bizid, sample):
    assert_whole(bizid, sample)
    if sample.name == "embedded":
        return
    *lines, last_order = (sample / "issued.txt").read_text().splitlines()
    issued = [line.split() for line in lines]
    assert bizid("next", "order", "shop=KILLED1", "--date", "2024-01-01")[0] > last_order
    entries = bizid.json("audit", "invoice", "--date", "2025-06-01")["entries"]
    assert [[each["number"], each["key"]] for each in entries] == issued
    for number, key in issued[-1], (f"INV-2025-{len(issued) + 1:04}", "new"):
        assert bizid("next", "invoice", "--date", "2025-06-01", "--key", key) == [number]


def test_first_use_upgrades(bizid, sample, store):
    bizid(*FIRST_USE)
    assert_upgraded(store)
    assert_nothing_is_lost(bizid, sample)


def test_commands_that_start_together_upgrade_once(bizid, sample, store):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: bizid(*FIRST_USE, "--timeout", "60s")[0], range(4)))
    assert len(set(results)) == 4
    assert_upgraded(store)
    assert_nothing_is_lost(bizid, sample)


def test_an_upgrade_is_killed(bizid, sample, store):
    cut = set()
    for calls in cut_upgrades(bizid, lambda: unpack(sample, store), *FIRST_USE):
        cut.add(calls)
        assert_nothing_is_lost(bizid, sample)
        assert_upgraded(store)
    assert cut >= {WRITES, RENAMES}


@pytest.mark.parametrize("before, after", [(0o644, 0o600), (0o664, 0o660)], ids=["644", "664"])
def test_an_upgrade_shuts_other_users_out(bizid, store, before, after):
    store.chmod(before)
    bizid(*FIRST_USE, umask=0o022)
    assert store.stat().st_mode & 0o777 == after
