"""A broken environment gives a clear error, and never a counter that starts again."""
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from command import RELEASE, Command

# Root may write anywhere unless it gives up the power to.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)


def test_a_full_disk_under_the_output(embedded):
    embedded("series", "add", "s", "N{seq}")
    with open("/dev/full", "w") as full:
        assert "used up" in embedded.fails(1, "next", "s", stdout=full)
        assert "--key" in embedded.fails(1, "next", "s", "--key", "k", "--json", stdout=full)
        for arguments in (["series", "export"], ["status"], ["--help"]):
            assert "No space left" in embedded.fails(1, *arguments, stdout=full)
    assert embedded("next", "s", "--key", "k") == ["N2"]


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_closed_pipe_ends_a_long_batch(embedded, flags):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        message = embedded.fails(1, "next", "N{seq}", "-n", 10**9, *flags, stdout=pipe)
    assert "Broken pipe" in message


def test_closed_standard_streams_do_not_lead_into_the_store(embedded):
    closed = ["sh", "-c", '"$@" <&- >&-', "sh"]
    assert "standard output" in embedded.fails(1, "next", "N{seq}", under=closed)
    assert embedded("next", "N{seq}") == ["N2"]


def test_a_full_disk_under_the_store(embedded):
    embedded("next", "N{seq}", "-n", 5)
    assert "numbers.db" in embedded.fails(1, "next", "N{seq}", under=["prlimit", "--fsize=0"])
    assert embedded("next", "N{seq}") == ["N6"]


def test_a_state_directory_that_cannot_be_created(bizid, redis):
    (bizid.directory / "state").write_text("a file")
    assert str(bizid.state_dir) in bizid.fails(1, "next", "N{seq}")
    assert str(bizid.state_dir) in bizid.fails(1, "init", "--store", redis.url)


def test_a_state_directory_that_cannot_be_written(bizid, state_dir):
    bizid("next", "N{seq}")
    for path in (*state_dir.iterdir(), state_dir):
        path.chmod(0o500)
    assert str(state_dir) in bizid.fails(1, "next", "N{seq}", under=UNPRIVILEGED)


def test_a_store_in_a_directory_that_is_not_there(bizid):
    assert "unmounted" in bizid.fails(1, "next", "N{seq}", "--store", "unmounted/numbers.db")


@pytest.mark.parametrize("damage", [
    lambda data: b"not a database" * 100,
    lambda data: data[:len(data) // 2],
    lambda data: data[:4096] + bytes(len(data) - 4096),
    lambda data: b"",
], ids=["overwritten", "halved", "zeroed", "emptied"])
def test_a_corrupt_store(embedded, damage):
    embedded("next", "N{seq}")
    store = Path(embedded.env["BIZID_STORE"])
    store.write_bytes(damage(store.read_bytes()))
    for _ in range(2):
        result = embedded.run("next", "N{seq}")
        assert result.returncode in (1, 5) and result.stdout == ""
        assert store.name in result.stderr


def test_a_store_from_a_newer_version(embedded):
    embedded("next", "N{seq}")
    with closing(sqlite3.connect(embedded.env["BIZID_STORE"])) as database:
        database.execute("PRAGMA user_version = 99")
    assert "newer" in embedded.fails(1, "next", "N{seq}")


def test_a_corrupt_state_file(on_redis, redis, state_dir):
    on_redis("next", "N{seq}")
    files = [path for path in (state_dir / "redis").rglob("*") if path.is_file()]
    assert files
    for path in files:
        path.write_bytes(b"\xff" * max(path.stat().st_size, 64))
    result = on_redis.run("next", "N{seq}")
    assert result.stdout in ("", "N2\n") and str(state_dir) in result.stderr
    redis.call("FLUSHALL")
    assert on_redis.run("init").returncode != 0


@pytest.fixture
def capped(tmp_path):
    """Runs with little memory and time. The sanitizers cannot, so this is the release build."""
    bizid = Command(tmp_path, RELEASE)
    bizid.env["BIZID_STORE"] = "numbers.db"

    def run(*arguments, **options):
        caps = ["prlimit", f"--data={128 << 20}", "--cpu=20"]
        return bizid.run(*arguments, under=caps, **options)
    return run


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_batch_larger_than_memory_is_streamed(capped, flags):
    with open(os.devnull, "w") as nowhere:
        assert capped("next", "ORDER-{seq:12}", "-n", 10**7, *flags,
                      stdout=nowhere).returncode == 0
    assert capped("next", "ORDER-{seq:12}").stdout == "ORDER-000010000001\n"


def test_a_million_lines_are_adopted_in_little_memory(capped):
    numbers = "".join(f"S{line % 1000:03}-{line:07}\n" for line in range(1, 10**6 + 1))
    assert capped("adopt", "S{shop:3}-{seq:7}", "-", input=numbers).returncode == 0
    assert capped("next", "S{shop:3}-{seq:7}", "shop=000").stdout == "S000-1000001\n"


@pytest.mark.parametrize("arguments", [
    ["next", "N{seq}", "-n", 10**9 + 1],
    ["next", "N{seq}", "-n", 10**30],
    ["next", "N" * 100000 + "{seq}"],
    ["next", "{a}" * 30000 + "-{seq}", "a=1"],
    ["next", "{seq:99999999999}"],
    ["next", "{a}-{seq}", "a=" + "x" * 65],
    ["next", "N{seq}", "--key", "k" * 100000],
    ["parse", "1" * 100000],
    ["series", "add", "s" * 100000, "N{seq}"],
    ["series", "apply", "/dev/zero"],
    ["adopt", "N{seq}", "-"],
    ["recover", "-"],
], ids=lambda arguments: " ".join(str(word)[:12] for word in arguments))
def test_input_past_a_limit_is_refused(capped, arguments):
    with open("/dev/zero") as endless:
        result = capped(*arguments, stdin=endless)
    assert result.returncode == 2 and 0 < len(result.stderr) < 1100


def test_a_file_of_definitions_has_a_limit(capped):
    assert "16 MiB" in capped("series", "apply", "-", input=b"#\n" * (9 << 20)).stderr
