"""What any version of the format stored opens whole. tests/formats/fill says what that is."""
import shutil

import pytest
from command import ROOT
from files import unpack
from harness import Redis

SAMPLES = sorted(ROOT.glob("tests/formats/*/*/"))


@pytest.fixture(params=SAMPLES, ids=lambda sample: f"{sample.parent.name}-{sample.name}")
def sample(request, bizid, tmp_path):
    if request.param.name.startswith("embedded"):
        bizid.env["BIZID_STORE"] = str(tmp_path / "store.db")
        unpack(request.param, tmp_path / "store.db")
        yield request.param
        return
    with Redis(tmp_path, {"save": '""'}) as server:
        server.kill()
        shutil.copy(request.param / "dump.rdb", server.directory)
        server.start()
        bizid.env["BIZID_STORE"] = server.url
        # On another server, the snapshot is a restore.
        bizid.fails(5, "next", "order", "shop=DGDA010")
        bizid("recover", "--skip", 1)
        yield request.param


def test_there_is_a_sample_of_each_store():
    assert {sample.name for sample in SAMPLES} >= {"embedded", "redis"}


def test_a_stored_sample_opens_whole(bizid, sample):
    assert_whole(bizid, sample)


def assert_whole(bizid, sample):
    def goes_on(first, *arguments):
        """A file goes on exactly unless its process was killed, and a snapshot skips."""
        number, = bizid("next", *arguments)
        return {"embedded": number == first, "embedded-killed": number >= first,
                "redis": number > first}[sample.name]

    assert {each["name"] for each in bizid.json("series", "list")} == {
        "order", "工单", "voucher", "invoice", "keys"}
    assert bizid.json("series", "show", "order")["timezone"] == "Asia/Shanghai"
    assert goes_on("SODGDA01020240101000004", "order", "shop=DGDA010", "--date", "2024-01-01")
    assert goes_on("工单0100", "工单")
    assert goes_on("OLD008", "OLD{seq:3}")
    assert bizid.json("parse", (sample / "voucher.txt").read_text().strip())["serial"] == "1"
    assert int(bizid("next", "keys")[0]) > int((sample / "id.txt").read_text())

    assert bizid("next", "invoice", "--date", "2024-06-01", "--key", "first", "-n", 2) == [
        "INV-2024-0001", "INV-2024-0002"]
    entries = bizid.json("audit", "invoice")["entries"][:2]
    assert [(each["state"], each["key"], each.get("reason")) for each in entries] == [
        ("issued", "first", None), ("void", "first", "wrong customer")]
