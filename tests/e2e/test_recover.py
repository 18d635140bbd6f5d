"""Recovery through the command: its flags, what it prints, and the commands that it suggests."""
import datetime
import re
import shlex
import shutil
from pathlib import Path

import pytest
from command import Command
from e2e.server.serving import Server
from harness import Redis


def suggested(message, flag):
    """The words of the first use of that flag in a message."""
    return shlex.split(re.search(rf"{flag} ('[^']*'\S*|\S+)", message)[0])


def test_the_flags_that_a_refusal_shows_cover_its_series(each_store):
    each_store("series", "add", "order", "SO{seq:6}")
    each_store("next", "RMA {seq:4}")
    each_store("series", "add", "invoice", "INV{seq:4}", "--mode", "gapless")
    message = each_store.fails(2, "recover", "-", input="SO003000")
    assert "'RMA {seq:4}', invoice" in message
    skip = [word.replace("=N", "=500") for word in suggested(message, "--skip")]
    message = each_store.fails(2, "recover", "-", *skip, input="SO003000")
    lines = each_store("recover", "-", *skip, *suggested(message, "--unused"), input="SO003000")
    assert "invoice" not in "".join(lines)
    for series in "order", "RMA {seq:4}":
        number, = each_store("next", series)
        assert any(line.endswith(number) for line in lines)
    assert each_store("next", "invoice", "--key", "a") == ["INV0001"]


def test_incr_keys_are_freed_as_the_output_says(each_store):
    each_store("next", "N{seq:6}")
    for index, flag in enumerate(["--incr-values", "--unused"]):
        output = "\n".join(each_store("recover", "-", input=f"N00000{index + 1}"))
        (each_store.directory / "FILE").write_bytes(b"\xef\xbb\xbfkey,value\r\nk,3000\r\n")
        command = re.search(rf'"bizid (recover {flag} \w+)"', output)[1].split()
        assert each_store.json(*command)["incr_stopped"] is False


def test_an_exhausting_skip_must_name_its_series(each_store):
    each_store("series", "add", "lot", "L{seq:3}")
    each_store("series", "add", "order", "SO{seq:7}")
    assert "--skip lot=N" in each_store.fails(2, "recover", "--skip", 10000)
    assert "twice" in each_store.fails(2, "recover", "--skip", 1, "--skip", 2)
    output = "\n".join(each_store("recover", "--skip", 10000, "--skip", "lot=10000"))
    assert re.search(r"lot +- +none left", output) and "lot is exhausted" in output
    assert re.search(r"order +- +10001", output)
    assert ("Shards" in output) == each_store.env["BIZID_STORE"].startswith("redis")
    assert each_store("next", "order") == ["SO0010001"]


def test_a_second_run_says_that_it_changed_nothing(each_store):
    each_store("next", "N{seq:6}")
    shown = each_store.json("recover", "--skip", 500)["counters"][0]["next"]
    assert "made already" in each_store("recover", "--skip", 500)[-1]
    assert each_store("next", "N{seq:6}") == [shown]


def test_a_file_that_is_restored_to_just_after_a_recovery_is_recovered_again(embedded):
    store = embedded.env["BIZID_STORE"]
    embedded("next", "N{seq:6}")
    embedded("recover", "--skip", 500)
    shutil.copy2(store, embedded.directory / "backup")
    last = embedded("next", "N{seq:6}", "-n", 9)[-1]
    shutil.copy2(embedded.directory / "backup", store)
    assert embedded.json("recover", "--skip", 500)["outcome"] == "recovered"
    assert embedded("next", "N{seq:6}")[0] > last


def test_intact_mends_a_move_and_loses_no_invoice(on_redis, redis, tmp_path):
    on_redis("series", "add", "invoice", "INV{seq:4}", "--mode", "gapless")
    on_redis("next", "invoice", "--key", "a", "-n", 3)
    last = on_redis("next", "N{seq:6}", "-n", 5)[-1]
    redis.call("SAVE")
    redis.stop()
    with Redis(tmp_path, {"save": '""'}) as moved:
        moved.kill()
        shutil.copy(redis.directory / "dump.rdb", moved.directory)
        moved.start()
        on_redis.env["BIZID_STORE"] = moved.url
        on_redis.fails(5, "next", "N{seq:6}")
        planned = on_redis.json("recover", "--intact", "--dry-run")
        report = on_redis.json("recover", "--intact")
        assert (report["counters"], report["floors"]) == (planned["counters"], [])
        shown = {each["series"]: each["next"] for each in report["counters"]}
        assert on_redis("next", "invoice", "--key", "b") == [shown["invoice"]] == ["INV0004"]
        assert on_redis("next", "N{seq:6}") == [shown["N{seq:6}"]] > [last]


def test_intact_makes_no_file(embedded):
    assert "no store" in embedded.fails(2, "recover", "--intact")
    assert not Path(embedded.env["BIZID_STORE"]).exists()
    embedded("init")
    assert "nothing to do" in embedded("recover", "--intact")[-1]


def test_a_command_saves_how_far_ahead_it_dated_a_number(each_store):
    each_store("series", "add", "ship", "SH{yyyy}{seq:6}")
    each_store("next", "ship", "--date", "2090-06-01")
    assert each_store.json("recover", "--skip", 5, "--dry-run")["floors"][-2]["through"] == "2090"


def test_an_address_with_an_id_opens_only_that_file(embedded):
    path = Path(embedded.env["BIZID_STORE"])
    url = embedded("init")[-1].split()[-1]
    assert re.fullmatch(re.escape(str(path)) + r"\?id=[0-9a-f]+", url)
    embedded.env["BIZID_STORE"] = url
    embedded("series", "add", "n", "N{seq:6}")
    assert embedded("next", "n") == ["N000001"]
    export = embedded("series", "export")

    path.unlink()
    for command in ["next", "N{seq}"], ["init"], ["init", "--fresh"], ["series", "list"]:
        assert "is missing" in embedded.fails(5, *command)
    embedded.fails(2, "recover", "--skip", 5)
    embedded.fails(2, "recover", "--unused", "INCR")
    assert not path.exists()

    assert embedded.json("init", "--store", path)["url"] != url
    for command in ["next", "N{seq}"], ["init"], ["recover", "--skip", 5]:
        assert "another store" in embedded.fails(5, *command)

    path.unlink()
    (embedded.directory / "FILE").write_text("\n".join(export))
    embedded("recover", "--definitions", "FILE", "-", input="N000001")
    assert embedded("next", "n") == ["N001002"]
    assert "PATH?id=ID" in embedded.fails(2, "next", "n", "--store", f"{path}?id=")


def test_unused_is_refused_for_a_series_that_has_issued(each_store):
    each_store("series", "add", "refund", "R{seq:3}")
    each_store("next", "N{seq:6}")
    each_store("next", "refund")
    assert "refund is said to be unused" in each_store.fails(
        2, "recover", "-", "--unused", "refund", input="N000001")
    each_store("recover", "-", "--skip", "refund=0", input="N000001")


def test_a_line_of_a_widened_series_asks_for_the_export(each_store):
    each_store("series", "add", "order", "O{seq:3}")
    assert "--definitions" in each_store.fails(2, "recover", "-", input="O1400")


def incr(bizid, *keys):
    server = Server(bizid)
    with server.process:
        return [server.redis().incr(key) for key in keys]


def test_an_export_adds_what_changed_after_the_backup(each_store, tmp_path):
    later = Command(tmp_path / "later")
    for store in (each_store, later):
        store("series", "add", "sale", "S{yyyyMMdd}{seq:6}")
        store("series", "add", "pay", "P{seq:9}")
    later("series", "set", "sale", "--incr-match", "seed:*")
    later("series", "add", "refund", "R{yyyyMMdd}{seq:6}", "--incr-match", "*:2*")
    later("series", "set", "pay", "--mode", "block", "--block", 5000)
    later("series", "add", "gone", "G{seq:4}")
    later("series", "remove", "gone")
    (tmp_path / "export").write_text("\n".join(later("series", "export")))
    each_store("recover", "-", "--definitions", tmp_path / "export", "--unused", "INCR",
               "--unused", "refund", input="S20240101005000\nP000000001\nG0100")
    assert incr(each_store, "seed:20240101") == [6001]
    assert each_store("next", "pay") == [f"P{2 + 32 * 5000:09d}"]
    assert each_store("next", "G{seq:4}") > ["G0100"]
    assert {each["name"] for each in each_store.json("series", "list")} >= {"sale", "refund"}


def test_incr_values_as_applications_and_tools_spell_them(each_store, tmp_path):
    each_store("next", "N{seq:6}")
    keys = [b"50%off", b"\xac\xed\x00\x05t\x00\x01a", b"\xac\xed\x00\x05t\x00\x01b", b"back\\slash"]
    (tmp_path / "values").write_text("\n".join([
        "50%off 5000", r'"\xac\xed\x00\x05t\x00\x01a" 5000', r"\xAC\xED%00\x05t%00\x01b 5000",
        r"back\x5Cslash 5000"]))
    each_store("recover", "--incr-values", tmp_path / "values")
    assert incr(each_store, *keys) == [6001] * 4


def test_values_of_a_series_keys_leave_plain_keys_stopped(each_store, tmp_path):
    each_store("series", "add", "order", "O{shop:2}{seq:6}", "--incr-match", "s:*")
    assert each_store.json("recover", "-", input="OAA000001")["incr_stopped"]
    (tmp_path / "values").write_text("s:BB 4990")
    assert each_store.json("recover", "--incr-values", tmp_path / "values")["incr_stopped"]
    assert incr(each_store, "s:BB") == [5991]


def test_the_same_incr_skip_after_a_second_restore(embedded):
    store = Path(embedded.env["BIZID_STORE"])
    embedded("next", "N{seq:6}")
    embedded("recover", "--skip", "INCR=5000")
    assert embedded.json("recover", "--skip", "INCR=5000")["outcome"] == "already_made"
    assert incr(embedded, "k") == [5001]
    shutil.copy(shutil.copy(store, store.with_name("backup")), store)
    embedded("recover", "--skip", "INCR=5000")
    assert incr(embedded, "k") == [10002]


@pytest.mark.parametrize("dated_by", ["adopt", "INCR"])
def test_a_skip_reaches_as_far_ahead_as_numbers_were_dated(on_redis, redis, dated_by):
    later = (datetime.date.today() + datetime.timedelta(days=30)).strftime("%Y%m%d")
    on_redis("series", "add", "order", "O{yyyyMMdd}{seq:6}", "--incr-match", "s:*")
    if dated_by == "adopt":
        on_redis("adopt", "order", f"O{later}000003")
    else:
        server = Server(on_redis)
        server.redis().incr(f"s:{later}")
        assert server.process.stop() == 0
    redis.call("FLUSHALL")
    on_redis("recover", "--skip", "order=5000")
    assert on_redis("next", "order", "--date", later) == [f"O{later}005001"]
