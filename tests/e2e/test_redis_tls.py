"""TLS, with the certificate and the host name verified."""
import pytest
from harness import ALWAYS_SYNCED, Certificates, Cluster, Redis, Sentinel


@pytest.fixture
def certificates(tmp_path):
    return Certificates(tmp_path)


@pytest.fixture
def secure(tmp_path, certificates):
    with Redis(tmp_path, ALWAYS_SYNCED, tls=certificates) as server:
        yield server


def refusal(bizid, url):
    return bizid.fails(4, "init", "--store", url, "--retries", 0)


def test_by_address_and_by_name(bizid, secure):
    bizid("init", "--store", secure.url)
    assert bizid("next", "N{seq}", "--store", secure.url) == ["N1"]
    by_name = secure.url.replace("127.0.0.1", "localhost")
    assert bizid("next", "N{seq}", "--store", by_name) == ["N2"]


def test_an_unknown_authority_is_refused(bizid, tmp_path, secure):
    for query in ("", f"?ca={Certificates(tmp_path).ca}"):
        url = f"rediss://{secure.address}{query}"
        assert "certificate" in refusal(bizid, url)
    assert secure.call("DBSIZE") == 0


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_certificate_for_another_host_is_refused(bizid, tmp_path, host):
    certificates = Certificates(tmp_path, names="DNS:redis.example")
    with Redis(tmp_path, ALWAYS_SYNCED, tls=certificates) as server:
        url = server.url.replace("127.0.0.1", host)
        assert "another host name" in refusal(bizid, url)
        assert server.call("DBSIZE") == 0


def test_client_certificates(bizid, secure, certificates):
    secure.configure({"tls-auth-clients": "yes"})
    assert "cert" in refusal(bizid, secure.url)
    url = f"{secure.url}&cert={certificates.client_cert}&key={certificates.client_key}"
    bizid("init", "--store", url)
    assert bizid("next", "N{seq}", "--store", url) == ["N1"]


def test_files_that_will_not_do_are_named(bizid, secure, certificates):
    assert "absent.pem" in bizid.fails(2, "init", "--store",
                                       f"rediss://{secure.address}?ca=absent.pem")
    for key in ("absent.pem", str(certificates.key)):
        assert key in bizid.fails(2, "init", "--store",
                                  f"{secure.url}&cert={certificates.client_cert}&key={key}")


def test_no_fallback_between_tls_and_plain(bizid, redis, secure, certificates):
    for url in (f"rediss://{redis.address}?ca={certificates.ca}", f"redis://{secure.address}"):
        assert "127.0.0.1" in refusal(bizid, url)
    assert redis.call("DBSIZE") == secure.call("DBSIZE") == 0


@pytest.mark.parametrize("kind", [Sentinel, Cluster])
def test_tls_to_every_node(bizid, tmp_path, certificates, kind):
    with kind(tmp_path, ALWAYS_SYNCED, replicas=1, tls=certificates) as servers:
        untrusting = servers.url.partition("&ca=")[0]
        assert "certificate" in refusal(bizid, untrusting)
        bizid.env["BIZID_STORE"] = servers.url
        bizid("init")
        for shop in "ABCDEF":
            assert bizid("next", "{shop:1}{seq}", f"shop={shop}") == [f"{shop}1"]
