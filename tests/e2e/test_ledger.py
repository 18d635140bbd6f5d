"""Gapless series: void and audit."""
import csv
import io

import pytest


def issue(bizid, *keys):
    bizid("series", "add", "inv", "INV-{yyyy}-{seq:4}", "--mode", "gapless")
    return [bizid("next", "inv", "--date", "2024-01-01", f"--key={key}")[0] for key in keys]


def read_csv(bizid):
    return list(csv.DictReader(io.StringIO(bizid.run("audit", "inv", "--csv").stdout)))


def test_a_key_is_required(each_store):
    issue(each_store)
    assert "key" in each_store.fails(2, "next", "inv")


def test_a_void_number_is_listed_and_never_reused(each_store):
    assert issue(each_store, "a", "b", "a") == ["INV-2024-0001", "INV-2024-0002", "INV-2024-0001"]
    assert "--reason" in each_store.fails(2, "void", "INV-2024-0002")
    each_store.fails(2, "void", "INV-2024-0003", "--reason", "never issued")
    each_store("void", "INV-2024-0002", "--reason", "cancelled")
    assert issue(each_store, "c") == ["INV-2024-0003"]

    audit = each_store.json("audit", "inv")
    assert [(entry["key"], entry["state"], entry["reason"]) for entry in audit["entries"]] == [
        ("a", "issued", None), ("b", "void", "cancelled"), ("c", "issued", None)]
    assert (audit["first"], audit["last"], audit["void"]) == ("INV-2024-0001", "INV-2024-0003", 1)
    assert read_csv(each_store) == [
        {name: value or "" for name, value in entry.items()} for entry in audit.pop("entries")]
    assert each_store.json("audit", "inv", "--summary") == audit
    heading, _, row, *_ = each_store("audit", "inv", "--format", "table")
    assert row[heading.index("STATE"):].startswith("void") and row.endswith("cancelled")


def test_void_takes_hidden_parameters(embedded):
    embedded("series", "add", "inv", "N{seq}", "--mode", "gapless", "--per", "tenant")
    for tenant in "ab":
        embedded("next", "inv", f"tenant={tenant}", "--key", "k")
    embedded("void", "N1", "tenant=b", "--reason", "cancelled")
    assert [embedded.json("audit", "inv", f"tenant={tenant}")["void"] for tenant in "ab"] == [0, 1]


def test_an_empty_ledger_in_each_format(embedded):
    issue(embedded)
    assert embedded.json("audit", "inv")["entries"] == []
    assert embedded("audit", "inv", "--format", "csv") == [
        "counter,number,serial,state,key,issued_at,voided_at,reason"]
    assert embedded("audit", "inv") == ["The ledger has no such entries."]


def test_csv_holds_no_formula(embedded):
    issue(embedded, "=1+1", "+1", "-1", "@A1", 'a,"b";=c')
    assert [row["key"] for row in read_csv(embedded)] == [
        "'=1+1", "'+1", "'-1", "'@A1", 'a,"b";=c']


@pytest.mark.parametrize("form", ["table", "json", "csv"])
def test_stored_text_cannot_drive_the_terminal(embedded, form):
    [number] = issue(embedded, "k")
    embedded("void", number, "--reason", "a\u202eb")
    assert "a\\u202eb" in "".join(embedded("audit", "inv", "--format", form))


@pytest.mark.parametrize("flags", [
    ["--csv", "--json"], ["--format", "xml"], ["--csv", "--summary"]])
def test_formats_that_make_no_sense(embedded, flags):
    issue(embedded)
    embedded.fails(2, "audit", "inv", *flags)
