"""Naming a store, and reaching Redis."""
import pytest

from harness import Redis, free_port

PASSWORD = "hunter2"


def test_the_default_store_is_announced_once(bizid, state_dir):
    first, second = bizid.run("next", "N{seq}"), bizid.run("next", "N{seq}")
    assert (first.stdout, second.stdout) == ("N1\n", "N2\n")
    assert str(state_dir / "store.db") in first.stderr and second.stderr == ""
    assert bizid("next", "N{seq}", "--store", "local") == ["N3"]
    assert state_dir.stat().st_mode & 0o077 == 0


def test_there_is_no_default_once_redis_was_used(on_redis):
    on_redis("next", "N{seq}")
    assert "BIZID_STORE" in on_redis.fails(2, "next", "N{seq}", env={"BIZID_STORE": ""})
    del on_redis.env["BIZID_STORE"]
    assert "BIZID_STORE" in on_redis.fails(2, "next", "N{seq}")
    assert on_redis("next", "N{seq}", "--store", "local") == ["N1"]


def test_the_flag_wins_wherever_it_stands(embedded):
    embedded("next", "N{seq}", "-n", 9)
    assert embedded("--store", "a.db", "next", "N{seq}") == ["N1"]
    assert embedded("next", "--store=a.db", "N{seq}") == ["N2"]
    assert embedded("series", "--store", "b.db", "--json", "list") == ["[]"]


@pytest.mark.parametrize("address", ["", "localhost:6379", "redis:/localhost", "http://localhost"])
def test_a_mistyped_address_does_not_become_a_file(bizid, address):
    bizid.fails(2, "next", "N{seq}", "--store", address)


def test_redis_is_initialised_once(bizid, redis):
    bizid.env["BIZID_STORE"] = redis.url
    assert "bizid init" in bizid.fails(5, "next", "N{seq}")
    report = bizid.json("init")
    assert report["initialised"] is True and report["url"].startswith(redis.url)
    assert bizid("next", "N{seq}") == ["N1"]
    bizid.fails(2, "init")
    bizid.fails(2, "init", "--fresh")
    redis.call("FLUSHALL")
    bizid("init", "--fresh")
    assert bizid("next", "N{seq}") == ["N1"]


def test_a_stock_redis_needs_no_settings(bizid, tmp_path):
    with Redis(tmp_path) as stock:
        bizid.env["BIZID_STORE"] = stock.url + "/3"
        bizid("init")
        assert bizid("next", "N{seq:5}") + bizid("next", "N{seq:5}") == ["N00001", "N00002"]
        assert list(stock.info("keyspace")) == ["db3"]
        assert "appendonly" in "".join(bizid("doctor"))


def test_an_absent_or_frozen_redis_is_unavailable(on_redis, redis):
    absent = f"127.0.0.1:{free_port()}"
    assert absent in on_redis.fails(4, "next", "N{seq}", "--store", f"redis://{absent}",
                                    "--retries", 2, "--retry-interval", "1ms")
    redis.freeze()
    on_redis.fails(4, "next", "N{seq}", "--timeout", "0.2s")


def test_passwords_work_and_never_show(bizid, tmp_path):
    (tmp_path / "password").write_text(PASSWORD + "\n")
    with Redis(tmp_path, {"save": '""'}, password=PASSWORD) as redis:
        url = f"redis://:{PASSWORD}@{redis.address}"
        bizid("init", "--store", url)
        bizid.env["BIZID_STORE"] = redis.url
        assert bizid("next", "N{seq}", env={"BIZID_PASSWORD": PASSWORD}) == ["N1"]
        assert bizid("next", "N{seq}", env={"BIZID_PASSWORD_FILE": "password"}) == ["N2"]
        for arguments in (["status", "--store", url], ["doctor", "--json", "--store", url],
                          ["status", "--store", url.replace("@", "x@")], [url], ["init", url],
                          ["status", f"--stoer={url}"], ["next", "N{seq}", url],
                          ["status", "--store", url + "/x"], ["series", "apply", url]):
            result = bizid.run(*arguments)
            assert result.stdout or result.stderr
            assert PASSWORD not in result.stdout + result.stderr, arguments


def test_doctor_has_findings(each_store):
    findings = each_store.json("doctor")["findings"]
    # The tests' own folder may be in memory, or in a container's layer.
    assert {each["topic"] for each in findings if each["level"] == "problem"} <= {"persistence"}
    page = " ".join(" ".join(each_store("doctor")).split())
    assert findings and all(finding["message"] in page for finding in findings)
