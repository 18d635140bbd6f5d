"""Issuing numbers, on each store."""
import os
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone

import pytest

ORDER = "SO{shop:7}{yyyyMMdd}{seq:5}"


def test_each_shop_counts_from_one(each_store):
    def order(shop):
        return each_store("next", ORDER, f"shop={shop}", "--date", "2024-01-01")

    assert order("DGDA010") == ["SODGDA0102024010100001"]
    assert order("DGDA010") == ["SODGDA0102024010100002"]
    assert order("DGDA011") == ["SODGDA0112024010100001"]
    assert order("DGDA010") == ["SODGDA0102024010100003"]


def test_each_day_counts_from_one_however_it_is_written(each_store):
    def order(date):
        return each_store("next", "ORD{yyyyMMdd}{seq:6}", "--date", date)

    assert order("2024-05-20") == ["ORD20240520000001"]
    assert order("20240520") == ["ORD20240520000002"]
    assert order("2024/5/21") == ["ORD20240521000001"]
    assert order("2024-05-20T10:00:00Z") == ["ORD20240520000003"]


def test_the_date_defaults_to_today(each_store):
    before = datetime.now(timezone.utc)
    [number] = each_store("next", "{yyyyMMdd}-{seq}")
    assert number in {f"{now:%Y%m%d}-1" for now in (before, datetime.now(timezone.utc))}


@pytest.mark.parametrize("mode", ["ordered", "block"])
def test_the_command_reserves_exactly_what_it_prints(each_store, mode):
    each_store("series", "add", "s", "N{seq}", "--mode", mode)
    assert each_store("next", "s", "-n", "100000") == [f"N{n}" for n in range(1, 100001)]
    assert each_store.json("next", "s", "-n2") == {"numbers": ["N100001", "N100002"]}


def test_json_quotes_what_a_template_prints(embedded):
    assert embedded.json("next", '"单\\{seq}') == {"numbers": ['"单\\1']}


def test_utf8_arguments_work_in_the_c_locale(each_store):
    assert each_store("next", "订单{shop}-{seq:2}", "shop=东莞", env={"LC_ALL": "C"}) == [
        "订单东莞-01"]


def test_text_that_prints_alike_counts_together(each_store):
    assert each_store("next", "X{a}{b}-{seq:2}", "a=1", "b=23") == ["X123-01"]
    assert each_store("next", "X{a}{b}-{seq:2}", "a=12", "b=3") == ["X123-02"]
    assert each_store("next", "X{a}{b}-{seq:2}", "a=a", "b=b") == ["Xab-01"]
    assert each_store("next", "X{a}{b}-{seq:2}", "a=A", "b=B") == ["XAB-02"]


def test_the_last_serial_is_exact(each_store):
    each_store("series", "add", "s", "N{seq}", "--start", 2**63 - 2)
    assert each_store("next", "s", "-n", 2) == [f"N{2**63 - 2}", f"N{2**63 - 1}"]
    each_store.fails(3, "next", "s")


def test_a_key_gives_the_same_batch_or_a_conflict(each_store):
    first = each_store("next", "N{seq}", "-n", 2, "--key", "k")
    assert each_store("next", "N{seq}", "-n", 2, "--key", "k") == first == ["N1", "N2"]
    each_store.fails(2, "next", "N{seq}", "-n", 3, "--key", "k")
    assert each_store("next", "N{seq}") == ["N3"]


@pytest.mark.parametrize("arguments, named", [
    ([], "shop"),
    (["shop=SHORT"], "shop"),
    (["shop=DGD A10"], "shop"),
    (["shop=DGDA010", "shpo=1"], "shpo"),
    (["shop=DGDA010", "shop=DGDA011"], "shop"),
    (["DGDA010"], "name=value"),
    (["shop=DGDA010", "--date", "2024-02-30"], "2024-02-30"),
    (["shop=DGDA010", "--date", "1999-12-31"], "2000"),
    (["shop=DGDA010", "-n", "0"], "--count"),
    (["shop=DGDA010", "-n", "-1"], "--count"),
    (["shop=DGDA010", "-n", "1e3"], "--count"),
    (["shop=DGDA010", "--key", ""], "key"),
])
def test_bad_input_is_named_and_uses_nothing(embedded, arguments, named):
    assert named in embedded.fails(2, "next", "SO{shop:7}{seq:5}", *arguments)
    assert embedded("next", "SO{shop:7}{seq:5}", "shop=DGDA010") == ["SODGDA01000001"]


def test_a_typo_in_a_template_is_pointed_at(embedded):
    embedded("init")
    message, template, pointer = embedded.fails(2, "next", "SO{sqe:5}").splitlines()
    assert "{seq:5}" in message
    assert template[pointer.index("^"):].startswith("{sqe")


def test_parse_undoes_next(each_store):
    each_store("series", "add", "order", ORDER + "{check:luhn}")
    [number] = each_store("next", "order", "shop=DGDA010", "--date", "2024-01-01")
    reading = each_store.json("parse", number)
    assert (reading["series"], reading["params"], reading["date"], reading["serial"]) == (
        "order", {"shop": "DGDA010"}, "2024-01-01", "1")
    assert ["params", "shop=DGDA010"] in map(str.split, each_store("parse", number))
    mistyped = number[:-1] + str((int(number[-1]) + 1) % 10)
    assert "check" in each_store.fails(2, "parse", mistyped)


def test_parse_says_when_a_number_is_ambiguous(embedded):
    [number] = embedded("next", "X{a}{b}-{seq:2}", "a=1", "b=23")
    assert "ambiguous" in embedded("parse", number)[0]
    assert embedded.json("parse", number)["ambiguous"]


def test_short_lived_commands_never_run_out_of_snowflake_slots(each_store):
    each_store("series", "add", "id", "--snowflake", "--bits", "41,6,12")
    runs = int(os.environ.get("BIZID_TEST_COMMANDS", 200))
    with ThreadPoolExecutor(2) as pool:
        ids = list(pool.map(lambda _: each_store("next", "id")[0], range(runs)))
    assert len(set(ids)) == runs
    assert {"time", "worker", "sequence"} <= each_store.json("parse", ids[0]).keys()


def test_uuids_are_version_7_and_rise(each_store):
    each_store("series", "add", "id", "--uuid7")
    ids = each_store("next", "id", "-n", 1000)
    assert ids == sorted(set(ids))
    assert {uuid.UUID(text).version for text in ids} == {7}


def test_status_finds_a_counter_whose_shard_depends_on_letter_case(embedded):
    embedded("series", "add", "hot", "{user:2}{user:shard10}-{seq:3}")
    number, = embedded("next", "hot", "user=yy")
    counters = embedded.json("status", "hot")["series"][0]["counters"]
    assert [counter["last"] for counter in counters] == [number.upper()]
