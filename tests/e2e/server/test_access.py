"""Settings, tokens, origins and TLS."""
import http.client
import ssl
from urllib.parse import quote

import pytest

from harness import Certificates
from serving import ADMIN_TOKEN, TOKEN, TOKENS, Response

NEXT = "/v1/series/fast/next"


def test_bad_settings_are_named(embedded, tmp_path):
    (tmp_path / "empty").write_text("\n")
    for flags, named in [
        (["--http", "0.0.0.0:0"], "needs a token"), (["--resp", ":0"], "needs a token"),
        (["--http", "127.0.0.1"], "HOST:PORT"), (["--http", "127.0.0.1:65536"], "HOST:PORT"),
        (["--http", "off", "--resp", "off"], "both off"), (["--max-batch", "0"], "--max-batch"),
        (["--token", TOKEN, "--admin-token", TOKEN], "the same"),
        (["--token-file", "empty"], "--token"), (["--token-file", "missing"], "missing"),
        (["--token", TOKEN, "--token-file", "empty"], "keep one"),
        (["--tls-cert", "empty"], "--tls-key"),
        (["--tls-cert", "empty", "--tls-key", "empty"], "certificate"),
    ]:
        message = embedded.fails(2, "serve", *flags, env={"BIZID_HTTP": "0", "BIZID_RESP": "0"})
        assert named in message and TOKEN not in message


def test_a_port_may_be_off_but_not_taken(embedded, serve):
    server = serve("--resp", "off")
    assert list(server.ports) == ["http"]
    message = embedded.fails(1, "serve", "--http", server.ports["http"], "--resp", "off")
    assert "already in use" in message


def test_http_tokens(defined, serve, tmp_path):
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbf" + TOKEN.encode() + b"\r\n")
    server = serve("--token-file", tmp_path / "token", env={"BIZID_ADMIN_TOKEN": ADMIN_TOKEN})
    for wrong in [None, TOKEN[:-1], TOKEN + "0", TOKEN.upper(), "x" * 600]:
        response = server.http("POST", NEXT, token=wrong)
        assert (response.status, response.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert server.next("fast", token=TOKEN) == ["F1"]
    assert server.next("fast", headers={"Authorization": f"bearer {ADMIN_TOKEN}"}) == ["F2"]

    connection = server.connection()
    for headers, status in [({"Authorization": f"Bearer {TOKEN}"}, 200), ({}, 401)]:
        connection.request("POST", NEXT, headers=headers)
        assert Response(connection.getresponse()).status == status
    assert TOKEN not in server.log and ADMIN_TOKEN not in server.log


def test_redis_protocol_tokens(defined, serve):
    wire = serve(env=TOKENS).wire()
    for reply in wire.pipeline(["BIZID.NEXT fast", "INCR a", "INFO", "MULTI", "HELLO 3", "NOPE"]):
        assert reply.startswith("-NOAUTH")
    for words in [["AUTH", ""], ["AUTH", TOKEN + "\0"], ["HELLO", 3, "AUTH", "default", "no"]]:
        assert wire(*words).startswith("-WRONGPASS")
    assert wire.pipeline([f"AUTH {TOKEN}", "BIZID.NEXT fast"]) == ["+OK", "F1"]


def test_a_request_just_answered_is_checked_again_for_the_next_client(defined, serve):
    server = serve(env=TOKENS)
    member, queueing, stranger = server.wire(), server.wire(), server.wire()
    assert member("AUTH", TOKEN) == "+OK"
    assert queueing.pipeline([f"AUTH {TOKEN}", "MULTI"]) == ["+OK", "+OK"]
    assert [member("BIZID.NEXT", "fast") for _ in range(2)] == ["F1", "F2"]
    assert stranger("BIZID.NEXT", "fast").startswith("-NOAUTH")
    assert member("BIZID.NEXT", "fast") == "F3"
    assert queueing("BIZID.NEXT", "fast") == "+QUEUED"
    assert queueing("EXEC") == ["F4"]


def test_the_issuing_token_cannot_register_a_template(defined, serve):
    server = serve(env=TOKENS)
    wire = server.wire()
    replies = wire.pipeline([f"AUTH {TOKEN}", "BIZID.NEXT N{seq}", f"AUTH {ADMIN_TOKEN}"])
    assert "cannot define series" in replies[1]
    refusal = server.http("POST", f"/v1/series/{quote('N{seq}')}/next", token=TOKEN)
    assert refusal.status == 404 and "cannot define series" in refusal.text
    assert len(defined.json("series", "list")) == 3
    assert wire("BIZID.NEXT", "N{seq}") == "N1"
    assert server.next(quote("N{seq}"), token=TOKEN) == ["N2"]


@pytest.mark.parametrize("name", TOKENS)
def test_either_token_alone_closes_the_server_to_others(defined, serve, name):
    server = serve(env={name: TOKENS[name]})
    assert server.http("POST", NEXT).status == 401
    assert server.http("DELETE", "/v1/series/fast").status == 401
    assert server.wire()("AUTH", "").startswith("-WRONGPASS")


def test_other_sites_and_foreign_hosts_are_refused(defined, serve):
    server = serve("--leaf")
    port = server.ports["http"]
    for headers in [{"Origin": "https://shop.example"}, {"Origin": "null"},
                    {"Origin": f"http://127.0.0.1:{port + 1}"}, {"Sec-Fetch-Site": "cross-site"},
                    {"Sec-Fetch-Site": "same-site"}, {"Host": f"shop.example:{port}"},
                    {"Host": "127.0.0.1.example"}, {"Host": "localhost.example"}]:
        for method, path in [("POST", NEXT), ("OPTIONS", NEXT), ("GET", "/api/segment/get/fast")]:
            assert server.http(method, path, headers=headers).problem == (403, "forbidden")
    assert server.http("GET", "/", headers={"Sec-Fetch-Site": "cross-site"}).status == 200
    assert server.next("fast", headers={"Origin": server.urls["http"]}) == ["F1"]
    assert server.next("fast", headers={"Host": f"[::1]:{port}"}) == ["F2"]

    guarded = serve(env=TOKENS)
    assert guarded.next("fast", token=TOKEN, headers={"Host": "numbers.example"})
    other_site = guarded.http("POST", NEXT, token=TOKEN, headers={"Origin": "https://shop.example"})
    assert other_site.status == 403


def test_an_http_body_is_never_run_as_redis_commands(server):
    wire = server.wire()
    wire.send(b"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 8\r\n\r\nINCR a\r\n")
    assert b"not HTTP" in wire.rest()
    assert server.wire()("GET", "a") is None


def test_tls_on_both_ports(defined, serve, tmp_path):
    tls = Certificates(tmp_path)
    assert "is not the key" in defined.fails(2, "serve", "--tls-cert", tls.cert,
                                             "--tls-key", tls.client_key)
    server = serve("--tls-cert", tls.cert, "--tls-key", tls.key, "--max-batch", "500000",
                   env=TOKENS)
    assert server.urls["http"].startswith("https:") and server.urls["redis"].startswith("rediss:")
    for scheme, request in [("http", b"GET / HTTP/1.0\r\n\r\n"), ("redis", b"PING PING PING\r\n")]:
        plain = server.wire(scheme)
        plain.send(request)
        assert not plain.rest().startswith((b"HTTP", b"-", b"+"))

    connection = http.client.HTTPSConnection("127.0.0.1", server.ports["http"],
                                             context=ssl.create_default_context(cafile=tls.ca))
    for count, last in [(1, "F1"), (1, "F2"), (4998, "F5000")]:
        connection.request("POST", f"{NEXT}?count={count}",
                           headers={"Authorization": f"Bearer {TOKEN}"})
        assert Response(connection.getresponse()).json["numbers"][-1] == last

    client = server.redis(ssl=True, ssl_ca_certs=str(tls.ca), password=TOKEN)
    pipeline = client.pipeline(transaction=False)
    for _ in range(5000):
        pipeline.incr("a")
    assert pipeline.execute() == list(range(1, 5001))
    assert len(set(client.execute_command("BIZID.NEXT", "fast", "COUNT", 400000))) == 400000
