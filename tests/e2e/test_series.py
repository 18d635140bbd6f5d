"""Defining, changing and watching series."""
import pytest


def names(bizid):
    return [series["name"] for series in bizid.json("series", "list")]


def test_add_show_list_remove(each_store):
    added = each_store.json("series", "add", "order", "SO{seq:5}", "--timezone", "Asia/Shanghai")
    assert added == each_store.json("series", "show", "order")
    assert (added["template"], added["timezone"]) == ("SO{seq:5}", "Asia/Shanghai")
    assert [line.split() for line in each_store("series", "list")] == [
        ["NAME", "MODE", "TIMEZONE", "TEMPLATE"],
        ["order", "ordered", "Asia/Shanghai", "SO{seq:5}"]]
    assert each_store("next", "order") == ["SO00001"]

    assert each_store.json("series", "remove", "order") == {"removed": "order"}
    assert names(each_store) == []
    assert "order" in each_store.fails(2, "next", "order")
    each_store("series", "add", "again", "SO{seq:5}")
    assert each_store("next", "again") == ["SO00002"]


def test_a_name_keeps_its_definition(each_store):
    each_store("series", "add", "s", "A{seq}")
    each_store.fails(2, "series", "add", "s", "B{seq}")
    assert each_store("next", "s") == ["A1"]


def test_an_overlap_is_refused_with_an_example(each_store):
    each_store("series", "add", "a", "INV-{yyyy}-{seq:4}")
    refusal = each_store.fails(2, "series", "add", "b", "INV-2027-{seq:4:base36}")
    assert "both could print INV-2027-" in refusal


def test_hidden_parameters_and_namespaces_count_apart(embedded):
    embedded("series", "add", "a", "N{seq}", "--per", "tenant")
    embedded("series", "add", "b", "N{seq}", "--namespace", "other")
    for arguments in (["a", "tenant=x"], ["a", "tenant=y"], ["b"]):
        assert embedded("next", *arguments) == ["N1"]


def test_repeats_must_be_asked_for(embedded):
    assert "allow-repeats" in embedded.fails(2, "series", "add", "s", "{dd}-{seq:3}")
    embedded("series", "add", "s", "{dd}-{seq:3}", "--allow-repeats")
    for date in ("2024-01-05", "2024-02-05"):
        assert embedded("next", "s", "--date", date) == ["05-001"]


def test_widening_carries_the_count_on(each_store):
    each_store("series", "add", "s", "N{seq:2}")
    assert "warning" in each_store.run("next", "s", "-n", 99).stderr
    assert each_store.json("series", "set", "s", "N{seq:3}", "--mode", "block")["mode"] == "block"
    assert each_store("next", "s") == ["N100"]
    each_store.fails(2, "series", "set", "s", "N{seq:2}")
    assert "nothing to change" in each_store.fails(2, "series", "set", "s")


def test_preview_needs_no_store(bizid):
    report = bizid.json("series", "preview", "{shop}-{seq:3}", "shop=A", "--start", 7)
    assert report["numbers"] == ["A-007", "A-008", "A-009"]
    assert not bizid.state_dir.exists()


@pytest.mark.parametrize("save", [
    lambda text: text, lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n")
], ids=["clean", "windows"])
def test_apply_reads_what_export_writes(each_store, save):
    each_store("series", "add", "order", "订单 {yyyy}\\{seq:5}", "--timezone", "Asia/Shanghai")
    each_store("series", "add", "id", "--snowflake")
    exported = each_store("series", "export")
    (each_store.directory / "series.conf").write_bytes(save("\n".join(exported)).encode())
    definitions = each_store.json("series", "export")

    each_store.env["BIZID_STORE"] = "other.db"
    assert "dry run" in each_store("series", "apply", "series.conf", "--dry-run")[-1]
    assert names(each_store) == []
    assert sorted(each_store.json("series", "apply", "series.conf")["added"]) == ["id", "order"]
    assert each_store("series", "export") == exported
    assert names(each_store) == [series["name"] for series in definitions]


@pytest.mark.parametrize("text, named", [
    (b"[a]\ntemplate=A{seq}\n[b]\ntemplate=B{seq}\nmood=block\n", "mood"),
    (b"[a]\ntemplate=A{seq}\ntemplate=B{seq}\n", "template"),
    ("[a]\ntemplate=A{seq}\n".encode("utf-16"), "UTF-16"),
])
def test_a_bad_file_changes_nothing(embedded, text, named):
    assert named in embedded.fails(2, "series", "apply", "-", input=text)
    assert names(embedded) == []


def test_status_shows_what_is_left(each_store):
    each_store("series", "add", "s", "{shop:1}{seq:3}")
    each_store("next", "s", "shop=A", "-n", 250)
    each_store("next", "s", "shop=B")
    [series] = each_store.json("status", "s")["series"]
    assert [counter["left"] for counter in series["counters"]] == ["749", "998"]
    page = "\n".join(each_store("status", "--limit", 1))
    assert "749" in page and "25.0%" in page and "1 more" in page
