"""Moving in, moving house and recovering: adopt, copy and recover."""
import os
import pty

import pytest

from harness import Redis

ORDER = "SO{shop:7}{yyyyMMdd}{seq:5}"


def next_order(bizid, *arguments):
    return bizid("next", ORDER, "shop=DGDA010", "--date", "2024-01-01", *arguments)[-1]


def test_adopt_never_lowers(each_store):
    assert each_store.json("adopt", ORDER, "SODGDA0102024010100417")["raised"] == 1
    assert each_store.json("adopt", ORDER, "SODGDA0102024010100300")["raised"] == 0
    assert next_order(each_store) == "SODGDA0102024010100418"


@pytest.mark.parametrize("text", [
    "SODGDA0102024010100417",
    "\ufeffSODGDA0102024010100417\r\nSODGDA0102024010100002\r\n",
    "\n  sodgda0102024010100417 \n\n",
    'order_no\n"SODGDA0102024010100417"\n',
])
def test_adopt_reads_files_as_people_save_them(embedded, text):
    embedded("adopt", ORDER, "-", input=text)
    assert next_order(embedded) == "SODGDA0102024010100418"


def test_a_bad_line_is_named_and_nothing_changes(each_store):
    message = each_store.fails(2, "adopt", ORDER, "-", input="SODGDA0102024010100417\n\nSO12\n")
    assert "line 3" in message and "SO12" in message
    assert next_order(each_store) == "SODGDA0102024010100001"


def test_adopt_tells_parameters_from_numbers(embedded):
    embedded("series", "add", "s", "no={seq}", "--per", "tenant")
    embedded("adopt", "s", "no=41", "tenant=a")
    assert embedded("next", "s", "tenant=a") == ["no=42"]
    assert embedded("next", "s", "tenant=b") == ["no=1"]


def test_progress_shows_on_a_terminal_only(embedded):
    numbers = "".join(f"N{serial}\n" for serial in range(1, 60001))
    embedded("init")
    assert embedded.run("adopt", "N{seq}", "-", input=numbers).stderr == ""
    screen, terminal = pty.openpty()
    embedded("adopt", "N{seq}", "-", input=numbers, stderr=terminal)
    assert b"60000 lines" in os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)


def test_adopt_from_an_incr_recipe(each_store, tmp_path):
    with Redis(tmp_path) as old:
        old.call("SET", "redis_biz_id_lock:SODGDA01020240101", 417)
        old.call("SET", "order_id_seed:20240520", 41)
        each_store("adopt", ORDER, "--from-redis", old.url, "--match", "redis_biz_id_lock:*")
        each_store("adopt", "ORD{yyyyMMdd}{seq:6}", "--from-redis", old.url,
                   "--match", "order_id_seed:*")
        assert "--match" in each_store.fails(2, "adopt", ORDER, "--from-redis", old.url)
    assert next_order(each_store) == "SODGDA0102024010100418"
    assert each_store("next", "ORD{yyyyMMdd}{seq:6}", "--date", "2024-05-20") == [
        "ORD20240520000042"]


def test_copy_to_redis_and_back(embedded, redis):
    next_order(embedded, "-n", 5)
    embedded("series", "add", "inv", "INV{seq}", "--mode", "gapless")
    embedded("next", "inv", "--key", "k")

    embedded("copy", redis.url)
    embedded.fails(5, "next", "inv", "--key", "new")
    assert next_order(embedded, "--store", redis.url) == "SODGDA0102024010100006"

    assert embedded.json("copy", redis.url, "local")["entries"] == 1
    embedded.fails(5, "next", "inv", "--key", "new", "--store", redis.url)
    assert next_order(embedded, "--store", "local") == "SODGDA0102024010100007"
    assert embedded("next", "inv", "--key", "k", "--store", "local") == ["INV1"]


def test_a_store_is_not_copied_over_one_in_use(embedded):
    embedded("next", "N{seq}", "--store", "other.db")
    embedded("next", "N{seq}")
    embedded.fails(2, "copy", "other.db")
    assert embedded("next", "N{seq}") == ["N2"]


def test_a_wiped_redis_stops_until_it_is_recovered(on_redis, redis):
    last = next_order(on_redis, "-n", 5)
    redis.call("FLUSHALL")

    def stopped():
        return on_redis.fails(5, "next", ORDER, "shop=DGDA010")

    assert "bizid recover" in stopped()
    assert on_redis.run("status").returncode == 5
    assert on_redis.run("doctor", "--strict").returncode == 1
    assert "--fresh" in on_redis.run("init").stderr
    assert on_redis.run("recover", "--skip", 100).returncode != 0
    assert "dry run" in on_redis("recover", "--dry-run", "-", input=last)[-1]
    stopped()
    assert on_redis.json("recover", "-", input=last)["numbers"] == 1
    assert next_order(on_redis) > last


def test_another_host_recovers_from_an_export(on_redis, redis):
    on_redis("series", "add", "s", "N{seq:6}")
    (on_redis.directory / "series.conf").write_text("\n".join(on_redis("series", "export")))
    (on_redis.directory / "issued.txt").write_text("\n".join(on_redis("next", "s", "-n", 7)))
    redis.call("FLUSHALL")
    on_redis.env["XDG_STATE_HOME"] = str(on_redis.directory / "another host")
    on_redis("recover", "issued.txt", "--definitions", "series.conf")
    assert on_redis("next", "s")[0] > "N000007"


def test_skip_raises_every_counter(each_store):
    each_store("next", "N{seq:6}")
    each_store("recover", "--skip", 500)
    assert each_store("next", "N{seq:6}")[0] > "N000501"
    assert any("skipped" in line for line in each_store("status"))


def test_a_dry_run_never_forgets_a_replica(on_redis):
    assert "--dry-run" in on_redis.fails(2, "recover", "--forget-replica", "x", "--dry-run")
