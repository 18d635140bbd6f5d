"""Passwords, ACL users, database numbers and Unix sockets."""
import tempfile
from urllib.parse import quote

import pytest
from harness import ALWAYS_SYNCED, Cluster, Redis, Replicated, Sentinel

PASSWORD = "s3cret/p@ss:w%rd?"
IN_URL = quote(PASSWORD, safe="")


def assert_hidden(text):
    assert "s3cret" not in text


@pytest.fixture
def locked(bizid, tmp_path):
    with Redis(tmp_path, ALWAYS_SYNCED, password=PASSWORD) as server:
        bizid("init", "--store", f"redis://:{IN_URL}@{server.address}")
        bizid.env["BIZID_STORE"] = server.url
        yield server


def test_each_way_to_give_a_password(bizid, locked, tmp_path):
    file = tmp_path / "password"
    file.write_bytes(b"\xef\xbb\xbf" + PASSWORD.encode() + b"\r\n")
    ways = [{"BIZID_STORE": f"redis://:{IN_URL}@{locked.address}"},
            {"BIZID_STORE": f"redis://default:{IN_URL}@{locked.address}"},
            {"BIZID_STORE": f"{locked.url}?password-file={file}"},
            {"BIZID_PASSWORD": PASSWORD}, {"BIZID_PASSWORD_FILE": str(file)}]
    for serial, env in enumerate(ways, 1):
        assert bizid("next", "N{seq}", env=env) == [f"N{serial}"]
    for command in (["status"], ["status", "--json"], ["doctor"], ["doctor", "--json"]):
        result = bizid.run(*command, env=ways[0])
        assert result.returncode == 0 and locked.address in result.stdout
        assert_hidden(result.stdout + result.stderr)
    for saved in filter(lambda path: path.is_file(), bizid.state_dir.rglob("*")):
        assert_hidden(saved.read_text("latin-1"))


def test_a_missing_or_wrong_password_is_named_but_not_shown(bizid, locked):
    assert "password" in bizid.fails(1, "next", "N{seq}")
    message = bizid.fails(1, "next", "N{seq}", env={"BIZID_PASSWORD": PASSWORD + "x"})
    assert "password" in message
    assert_hidden(message)
    assert "absent" in bizid.fails(2, "next", "N{seq}", env={"BIZID_PASSWORD_FILE": "absent"})


def test_a_password_that_breaks_the_url_is_not_shown(bizid, locked):
    for password in (PASSWORD, "s3cret/1", "s3cret?x", "12/s3cret", "12?s3cret"):
        result = bizid.run("status", "--store", f"redis://:{password}@{locked.address}")
        assert result.returncode == 2
        assert_hidden(result.stdout + result.stderr)


def as_user(server, *rules):
    server.call("ACL", "SETUSER", "numbers", "reset", "on", ">pw", "~bizid:*", "+@all", *rules)
    return f"redis://numbers:pw@{server.address}"


def test_an_acl_user_needs_only_bizid_keys(bizid, redis):
    bizid.env["BIZID_STORE"] = as_user(redis)
    bizid("init")
    assert bizid("next", "N{seq}", "--key", "k") == ["N1"]
    assert redis.call("ACL", "LOG") == []


@pytest.mark.parametrize("rule, needed", [("-info", "INFO"), ("-@dangerous", "INFO"),
                                          ("-@scripting", "EVAL"), ("-time", "TIME"),
                                          ("-hset", "HASH COMMAND")])
def test_init_names_a_command_that_is_denied(bizid, redis, rule, needed):
    message = bizid.fails(1, "init", "--store", as_user(redis, rule))
    assert needed in message.upper()
    bizid("init", "--store", as_user(redis))


def test_doctor_names_a_command_that_only_pruning_needs(bizid, redis):
    bizid.env["BIZID_STORE"] = as_user(redis, "-hdel")
    bizid("init")
    assert "HDEL" in bizid.run("doctor").stdout


def test_without_config_the_disk_is_not_trusted(bizid, redis):
    bizid.env["BIZID_STORE"] = as_user(redis, "-config")
    redis.call("CONFIG", "REWRITE")
    bizid("init")
    assert bizid("next", "N{seq}") == ["N1"]
    assert "CONFIG" in bizid.run("doctor").stdout
    redis.kill()
    redis.start()
    assert "bizid recover" in bizid.fails(5, "next", "N{seq}")


def test_each_database_is_a_store_of_its_own(bizid, redis):
    for database in ("/1", "/2"):
        assert "bizid init" in bizid.fails(5, "next", "N{seq}", "--store", redis.url + database)
        bizid("init", "--store", redis.url + database)
        assert bizid("next", "N{seq}", "--store", redis.url + database) == ["N1"]
    assert "DB index" in bizid.fails(1, "init", "--store", redis.url + "/99")
    assert list(redis.info("keyspace")) == ["db1", "db2"]


def test_a_unix_socket(bizid, tmp_path):
    with tempfile.TemporaryDirectory() as short:  # a socket's path has little room
        settings = {**ALWAYS_SYNCED, "unixsocket": f"{short}/s"}
        with Redis(tmp_path, settings, password=PASSWORD) as server:
            bizid.env["BIZID_STORE"] = f"unix://:{IN_URL}@{short}/s?db=2"
            bizid("init")
            assert bizid("next", "N{seq}") == ["N1"]
            assert list(server.info("keyspace")) == ["db2"]
            server.restart()
            assert bizid("next", "N{seq}") == ["N2"]
        assert f"{short}/s" in bizid.fails(4, "next", "N{seq}", "--timeout", "200ms")


@pytest.mark.parametrize("kind", [Replicated, Cluster])
def test_the_password_serves_every_node(bizid, tmp_path, kind):
    with kind(tmp_path, ALWAYS_SYNCED, replicas=1, password=PASSWORD) as servers:
        bizid.env |= {"BIZID_STORE": servers.url, "BIZID_PASSWORD": PASSWORD}
        bizid("init")
        assert bizid("next", "N{seq}") == ["N1"]
        assert servers.nodes[-1].address in "".join(bizid("doctor", "--json"))


def test_sentinel_has_a_password_of_its_own(bizid, tmp_path):
    with Sentinel(tmp_path, ALWAYS_SYNCED, password=PASSWORD,
                  sentinel_password="s3cret-2") as servers:
        url = servers.url.replace("://", f"://:{IN_URL}@") + "/4"
        for query in ("", "?sentinel-password=s3cret-wrong"):
            message = bizid.fails(1, "init", "--store", url + query)
            assert "password" in message and any(each.address in message
                                                 for each in servers.sentinels)
            assert_hidden(message)
        bizid.env["BIZID_STORE"] = url + "?sentinel-password=s3cret-2"
        bizid("init")
        assert bizid("next", "N{seq}") == ["N1"]
        assert list(servers.primary().info("keyspace")) == ["db4"]
        assert_hidden("".join(bizid("status") + bizid("doctor")))
