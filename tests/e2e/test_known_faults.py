"""Faults that users of other numbering systems have met. Those that need the clock moved are among
the library's tests."""
from concurrent.futures import ThreadPoolExecutor

import pytest


def test_midnight_in_another_zone(each_store):
    each_store("series", "add", "s", "POS/{yyyy}/{MM}/{dd}/{seq:5}", "--timezone", "Asia/Jakarta")
    assert each_store("next", "s", "--date", "2023-12-27T21:00:00Z") == ["POS/2023/12/28/00001"]


def test_the_zone_is_that_of_whoever_defined_the_series(each_store):
    each_store("series", "add", "s", "{yyyyMMdd}{seq:2}", env={"TZ": "Asia/Jakarta"})
    assert each_store("next", "s", "--date", "2023-12-27T21:00:00Z") == ["2023122801"]


def test_back_and_forth_over_midnight(each_store):
    each_store("series", "add", "s", "{yyyyMMdd}-{seq:3}", "--mode", "block")
    times = ["2024-01-01T23:59:59Z", "2024-01-02T00:00:01Z", "2024-01-01T23:59:59Z"]
    assert [each_store("next", "s", "--date", time)[0] for time in times] == [
        "20240101-001", "20240102-001", "20240101-002"]


def test_the_repeated_hour_of_daylight_saving(each_store):
    each_store("series", "add", "s", "{yyyyMMddHH}-{seq:2}", "--timezone", "Europe/Berlin")
    times = ["2024-10-27T00:30:00Z", "2024-10-27T01:30:00Z"]
    assert [each_store("next", "s", "--date", time)[0] for time in times] == [
        "2024102702-01", "2024102702-02"]


def test_the_week_year_is_not_the_year(embedded):
    assert embedded("next", "{YYYYMMdd}-{seq}", "--date", "2025-12-31") == ["20251231-1"]
    assert embedded("next", "{weekyear}W{week}-{seq}", "--date", "2024-12-30") == ["2025W01-1"]


def test_backdating_leaves_this_year_alone(each_store):
    each_store("next", "INV-{yyyy}-{seq:4}", "--date", "2024-06-01", "-n", 41)
    assert each_store("next", "INV-{yyyy}-{seq:4}", "--date", "2025-01-02") == ["INV-2025-0001"]
    assert each_store("next", "INV-{yyyy}-{seq:4}", "--date", "2024-12-31") == ["INV-2024-0042"]
    assert each_store("next", "INV-{yyyy}-{seq:4}", "--date", "2025-01-02") == ["INV-2025-0002"]


def test_fiscal_year(each_store):
    each_store("series", "add", "s", "{fy:yy-yy}/{seq:4}", "--fiscal-start", "04-01")
    assert each_store("next", "s", "--date", "2025-03-31") == ["24-25/0001"]
    assert each_store("next", "s", "--date", "2025-04-01") == ["25-26/0001"]


def test_a_reset_may_be_coarser_than_the_date_but_not_finer(embedded):
    embedded.fails(2, "series", "add", "s", "{yyyy}-{seq:3}", "--reset", "month")
    embedded("series", "add", "s", "{yyyyMM}-{seq:3}", "--reset", "year")
    assert embedded("next", "s", "--date", "2024-01-01") == ["202401-001"]
    assert embedded("next", "s", "--date", "2024-02-01") == ["202402-002"]


def test_overflow_burns_nothing(each_store):
    each_store("next", "N{seq:4}", "-n", 9998)
    each_store.fails(3, "next", "N{seq:4}", "-n", 5)
    assert each_store("next", "N{seq:4}") == ["N9999"]
    assert "N{seq:5}" in each_store.fails(3, "next", "N{seq:4}")


def test_first_use_race(each_store):
    def first_call(_):
        return each_store("next", "{yyyyMMdd}-{seq}", "--date", "2024-01-01", "--timeout", "1m")[0]

    with ThreadPoolExecutor(32) as pool:
        numbers = set(pool.map(first_call, range(32)))
    assert numbers == {f"20240101-{serial}" for serial in range(1, 33)}


def test_the_start_value_is_not_applied_again(each_store):
    each_store("series", "add", "s", "N{seq}", "--start", 50)
    assert each_store("next", "s", "-n", 8)[-1] == "N57"
    each_store("series", "add", "s", "N{seq}", "--start", 50)
    assert each_store("next", "s") == ["N58"]


def test_drafts_use_no_numbers(each_store):
    assert [each_store("peek", "N{seq}") for _ in range(2)] == [["N1"], ["N1"]]
    assert each_store.json("peek", "N{seq}") == {"number": "N1"}
    assert each_store("next", "N{seq}") == ["N1"]


def test_no_rounding_in_lua(each_store):
    each_store("adopt", "{seq}", "201605131024011014")
    assert each_store.json("next", "{seq}") == {"numbers": ["201605131024011015"]}


def test_a_warning_for_digits_that_a_spreadsheet_would_round(embedded):
    result = embedded.run("series", "add", "s", "{yyyyMMdd}{seq:10}")
    assert result.returncode == 0
    assert "warning" in result.stderr and "spreadsheet" in result.stderr


def test_a_partners_length_limit(embedded):
    assert "16" in embedded.fails(2, "series", "add", "s", "SINV-{fy:yyyy-yy}-{seq:5}",
                                  "--fiscal-start", "04-01", "--max-length", 16)


def test_scrambled_serials_never_collide(each_store):
    each_store("series", "add", "s", "N{seq:6:scramble}", "--start", 990000)
    numbers = each_store("next", "s", "-n", 10000)
    assert len(set(numbers)) == 10000 and numbers != sorted(numbers)
    each_store.fails(3, "next", "s")


def test_the_end_of_an_epoch_is_shown_and_kept_to(embedded):
    shown = embedded("series", "add", "id", "--snowflake", "--epoch", "2020-01-01T00:00:00Z")
    assert any("2089-09-06" in line for line in shown)
    embedded("series", "add", "over", "--snowflake", "--namespace", "other",
             "--epoch", "2020-01-01T00:00:00Z", "--bits", "35,10,12")
    assert "2021-02-01" in embedded.fails(3, "next", "over")


@pytest.mark.parametrize("template, serial, number", [
    ("RB{seq:8}{check:s10}GB", 12345678, "RB123456785GB"),
    ("10614141{seq:9}{check:gs1}", 234567890, "106141412345678908"),
    ("RF{check:rf}{seq:12}", 539007547034, "RF18539007547034"),
    ("{seq:3}{check:luhn}", 123, "1230"),
    ("176-{seq:7}{check:mod7}", 1234567, "176-12345675"),
    ("{seq:3:base32}", 1234, "16J"),
    ("{seq:3:base36}", 3000, "2BC"),
])
def test_published_codes(embedded, template, serial, number):
    embedded("series", "add", "s", template, "--start", serial)
    assert embedded("next", "s") == [number]
