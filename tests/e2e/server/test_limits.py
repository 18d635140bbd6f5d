"""A client that is too large, too slow or malformed is turned away, and the others go on."""
import select
import socket

import pytest

from harness import wait_until
from serving import encode

REQUEST = b"POST /v1/series/fast/next HTTP/1.1\r\nHost: localhost\r\n"


def connections(server, protocol):
    return server.metrics()[f'bizid_connections{{protocol="{protocol}"}}']


def test_malformed_redis_requests_get_an_error_and_a_close(server):
    for request in [b"*2147483647\r\n", b"*129\r\n", b"*-1\r\n", b"*1\r\n$99999\r\n",
                    b"*1\r\n:1\r\n", b"*1\r\n$4\r\nPINGxx", b"*1\r\n$-1\r\n", b"*x\r\n",
                    b"x" * 16384, b"a " * 129 + b"\n", b'INCR "a b"\r\n',
                    encode("ECHO", "x" * 16380)]:
        wire = server.wire()
        wire.send(encode("INCR", "a") + request)
        assert isinstance(wire.read(), int)
        assert wire.rest().startswith(b"-ERR Protocol error: "), request[:20]
    assert server.wire()("ECHO", "x" * 16000) == "x" * 16000


def test_a_transaction_has_a_limit(server):
    replies = server.wire().pipeline(["MULTI", "INCR a", *["ECHO " + "x" * 16000] * 70, "EXEC"])
    assert "may hold" in replies[-2] and replies[-1].startswith("-EXECABORT")
    assert server.wire()("GET", "a") is None


def test_malformed_http_requests_get_an_error_and_a_close(server):
    chunk = b"%x\r\n%s\r\n" % (40000, b" " * 40000)
    for request, status in [
        (REQUEST + b"Content-Length: 0\r\nContent-Length: 5\r\n\r\n" + REQUEST + b"\r\n", 400),
        (REQUEST + b"Content-Length: 5\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", 400),
        (REQUEST + b"Transfer-Encoding: gzip\r\n\r\n", 400),
        (REQUEST + b"Content-Length: many\r\n\r\n", 400),
        (REQUEST + b"Idempotency-Key: a\r\nIdempotency-Key: b\r\n\r\n", 400),
        (b"POST /v1/series/fast/next HTTP/1.1\r\n\r\n", 400),
        (REQUEST + b"Content-Length: 65537\r\n\r\n", 413),
        (REQUEST + b"Connection: close\r\nTransfer-Encoding: chunked\r\n\r\n" + chunk * 2
         + b"0\r\n\r\n", 413),
        (REQUEST + b"Padding: " + b"x" * 20000 + b"\r\n\r\n", 431),
    ]:
        wire = server.wire("http")
        wire.send(request)
        reply = wire.rest()
        assert reply.startswith(b"HTTP/1.1 %d" % status) and b"numbers" not in reply, request[:120]
    assert server.next("fast", headers={"Padding": "x" * 8000}) == ["F1"]


def test_connections_past_the_limit_are_closed(defined, serve):
    server = serve("--max-connections", "2")
    held = [server.wire() for _ in range(2)]
    assert [wire("PING") for wire in held] == ["+PONG"] * 2
    assert server.wire().rest() == b"-ERR max number of clients reached\r\n"
    held += [server.wire("http") for _ in range(2)]
    assert server.wire("http").rest() == b""
    for wire in held:
        wire.close()
    wait_until(lambda: connections(server, "resp") == 0)
    assert server.wire()("PING") == "+PONG"


def test_idle_and_dripping_clients_are_closed_and_busy_ones_are_not(defined, serve):
    server = serve("--idle-timeout", "2s")
    busy = server.wire()
    idle = [server.wire(), server.wire("http")]
    dripping = [server.wire(), server.wire("http")]
    dripping[1].send(REQUEST + b"Padding: ")

    def all_closed():
        assert busy("PING") == "+PONG"
        closed = select.select([wire.socket for wire in idle + dripping], [], [], 0)[0]
        for wire in dripping:
            if wire.socket not in closed:
                wire.send(b"x")
        return len(closed) == 4

    wait_until(all_closed)
    assert [wire.rest() for wire in idle + dripping] == [b""] * 4


def test_a_client_that_never_reads_is_held_back_and_then_closed(defined, serve):
    server = serve("--idle-timeout", "2s")
    greedy = server.wire()
    sent = 0
    try:
        while sent < 200 << 20:
            greedy.send(encode("ECHO", "x" * 16000) * 10)
            sent += 160000
    except ConnectionError:
        pass
    assert 8 << 20 < sent < 100 << 20
    assert server.wire()("BIZID.NEXT", "fast") == "F1"


@pytest.mark.parametrize("path", [b"next", b"next?count=1000"])
def test_an_http_client_that_never_reads_is_closed(defined, serve, path):
    greedy = serve("--idle-timeout", "2s").wire("http")
    with pytest.raises(ConnectionError):
        for _ in range(20_000):
            greedy.send((REQUEST.replace(b"next", path) + b"\r\n") * 100)


def test_clients_that_leave_in_mid_request(server):
    for _ in range(30):
        for scheme, request in [
            ("redis", b"INCR a\r\nBIZID.NEXT fast COUNT 10000\r\nGET a\r\nMULTI\r\nINCR b\r\n"),
            ("http", REQUEST.replace(b"next", b"next?count=10000") + b"\r\n"),
            ("http", REQUEST + b"Content-Length: 9\r\n\r\n{"),
            ("http", b"GET /v1/series/invoice/audit HTTP/1.1\r\nHost: localhost\r\n\r\n"),
            ("http", b"GET /%00 HTTP/1.1\r\n"),
        ]:
            wire = server.wire(scheme)
            wire.send(request)
            wire.close()
    wait_until(lambda: (connections(server, "resp"), connections(server, "http")) == (0, 1))
    assert server.http("GET", "/v1/series/invoice/audit").status == 200


@pytest.mark.parametrize("last_bytes, replies", [
    (REQUEST, 0), (REQUEST + b"Content-Length: 9\r\n\r\n{", 0), ((REQUEST + b"\r\n") * 3, 3),
], ids=["in the headers", "in the body", "after whole requests"])
def test_a_close_that_arrives_with_the_last_bytes_is_noticed(defined, serve, last_bytes, replies):
    server = serve("--idle-timeout", "1h")
    wire = server.wire("http")
    wait_until(lambda: connections(server, "http") == 2)
    wire.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_CORK, 1)
    wire.send(last_bytes)
    wire.socket.shutdown(socket.SHUT_WR)
    assert wire.rest().count(b"HTTP/1.1 200") == replies
