"""A running `bizid serve`, and plain clients for both of its ports."""
import http.client
import json
import re
import socket
import tempfile
from pathlib import Path

import redis

from harness import Process, wait_until

ORDER = "SO{shop:7}{yyyyMMdd}{seq:5}"
TOKEN = "issuing-token-0123456789"
ADMIN_TOKEN = "admin-token-0123456789"
TOKENS = {"BIZID_TOKEN": TOKEN, "BIZID_ADMIN_TOKEN": ADMIN_TOKEN}
PATIENCE = 60


class Response:
    def __init__(self, response):
        self.status = response.status
        self.headers = response.headers
        self.text = response.read().decode()

    @property
    def json(self):
        return json.loads(self.text)

    @property
    def problem(self):
        """The status and the code of a problem document."""
        assert self.headers["Content-Type"] == "application/problem+json", self.text
        return self.status, self.json["code"]


class Server:
    def __init__(self, command, *flags, env=None):
        directory = Path(tempfile.mkdtemp(prefix="server-", dir=command.directory))
        env = {**command.env, "BIZID_HTTP": "0", "BIZID_RESP": "0", **(env or {})}
        self.process = Process([command.program, "serve", *flags], directory / "log", env)
        wait_until(lambda: "listening on" in self.log or not self.process.running, interval=0.01)
        assert self.process.running, self.log
        found = re.findall(r"^listening on ((http|redis)s?://\S+:(\d+))$", self.log, re.MULTILINE)
        self.urls = {scheme: url for url, scheme, _ in found}
        self.ports = {scheme: int(port) for _, scheme, port in found}

    @property
    def log(self):
        return self.process.log.read_text()

    def connection(self):
        return http.client.HTTPConnection("127.0.0.1", self.ports["http"], timeout=PATIENCE)

    def http(self, method, path, body=None, token=None, headers=None):
        headers = {**({"Authorization": f"Bearer {token}"} if token else {}), **(headers or {})}
        connection = self.connection()
        try:
            connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body,
                               headers)
            return Response(connection.getresponse())
        finally:
            connection.close()

    def next(self, series, query="", **options):
        response = self.http("POST", f"/v1/series/{series}/next?{query}", **options)
        assert response.status == 200, response.text
        return response.json["numbers"]

    def metrics(self, **options):
        lines = self.http("GET", "/metrics", **options).text.splitlines()
        samples = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {name: float(value) for name, value in samples}

    def is_ready(self):
        return self.http("GET", "/readyz").status == 200

    def redis(self, **options):
        return redis.Redis("127.0.0.1", self.ports["redis"], socket_timeout=PATIENCE,
                           decode_responses=True, **options)

    def wire(self, scheme="redis"):
        return Wire(self.ports[scheme])


def encode(*words):
    words = [word if isinstance(word, bytes) else str(word).encode() for word in words]
    return b"*%d\r\n" % len(words) + b"".join(b"$%d\r\n%s\r\n" % (len(w), w) for w in words)


class Wire:
    """A socket that shows replies as they are: "+OK", "-ERR …", integers, text, lists and None."""

    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=PATIENCE)
        self.file = self.socket.makefile("rb")
        self.send = self.socket.sendall

    def close(self):
        self.file.close()
        self.socket.close()

    def read(self):
        line = self.file.readline().decode()
        assert line.endswith("\r\n"), f"the connection closed after {line!r}"
        kind, rest = line[0], line[1:-2]
        if kind == "$":
            return None if rest == "-1" else self.file.read(int(rest) + 2)[:-2].decode()
        if kind == "*":
            return [self.read() for _ in range(int(rest))]
        if kind == "%":
            return {self.read(): self.read() for _ in range(int(rest))}
        return int(rest) if kind == ":" else kind + rest

    def __call__(self, *words):
        self.send(encode(*words))
        return self.read()

    def pipeline(self, commands):
        """Sends commands, each a line of words, in one write."""
        self.send(b"".join(encode(*command.split()) for command in commands))
        return [self.read() for _ in commands]

    def rest(self):
        """All that comes until the server closes."""
        received = b""
        try:
            while chunk := self.file.read1(1 << 20):
                received += chunk
        except ConnectionResetError:
            pass
        return received
