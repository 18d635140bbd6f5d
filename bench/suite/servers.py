"""bizid's server, and the servers that it is compared with."""
import os
import re
import ssl
import tempfile
import urllib.request
from pathlib import Path
from typing import Optional

import redis
from harness import Certificates, Process, free_port, wait_until

from .lab import SERVER_CORES, Lab
from .processes import on_cores, require, run
from .stores import Store

_NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {}
http {
    access_log off; keepalive_requests 1000000000;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .;
    scgi_temp_path .;
    server {
        listen 127.0.0.1:%d;
        default_type application/json;
        return 200 '{"numbers":["SOS00000020240101000000000001"]}';
    }
}
"""


def _start(lab: Lab, command: list[str], sign_of_life: str) -> Process:
    process = lab.enter_context(Process(command, lab.new_directory() / "log", lab.env))
    wait_until(lambda: not process.running or sign_of_life in process.log.read_text(), sign_of_life)
    require(process.running, f"a server did not start: {process.log.read_text()}")
    return process


def fetch(url: str, method: str = "GET", headers: Optional[dict[str, str]] = None,
          tls: Optional[Certificates] = None) -> str:
    trust = ssl.create_default_context(cafile=tls.ca) if tls else None
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}),
                                         urllib.request.HTTPSHandler(context=trust))
    with opener.open(urllib.request.Request(url, method=method, headers=headers or {}),
                     timeout=60) as reply:
        return str(reply.read().decode())


class Server:
    """`bizid serve`, on the servers' cores."""

    def __init__(self, store: Store, *flags: str, tls: Optional[Certificates] = None) -> None:
        self.store = store
        self.lab = store.lab
        self.tls = tls
        http_port, self.port = free_port(), free_port()
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{http_port}"
        secure = ("--tls-cert", tls.cert, "--tls-key", tls.key) if tls else ()
        command = store.command("serve", "--http", http_port, "--resp", self.port, *secure, *flags)
        self.pid = _start(self.lab, on_cores(SERVER_CORES) + command, f":{self.port}\n").pid

    def client(self) -> redis.Redis:
        return redis.Redis("127.0.0.1", self.port, socket_timeout=60, ssl=bool(self.tls),
                           ssl_ca_certs=str(self.tls.ca) if self.tls else None)

    def issued(self, protocol: str = "", series: str = "") -> int:
        metrics = fetch(f"{self.url}/metrics", tls=self.tls)
        line = rf'^bizid_numbers_total{{protocol="{protocol}\w*",series="{series}.*"}} (\d+)$'
        return sum(map(int, re.findall(line, metrics, re.MULTILINE)))


def nginx(lab: Lab) -> tuple[int, str]:
    """Returns the process id and the URL of one that only says 200."""
    directory, port = lab.new_directory(), free_port()
    (directory / "nginx.conf").write_text(_NGINX % port)
    process = _start(lab, [*on_cores(SERVER_CORES), "/usr/sbin/nginx", "-e", "stderr",
                           "-p", str(directory), "-c", "nginx.conf"], "")
    url = f"http://127.0.0.1:{port}"

    def answers() -> bool:
        try:
            return bool(fetch(url))
        except OSError:
            require(process.running, f"nginx did not start: {process.log.read_text()}")
            return False
    wait_until(answers, "nginx")
    return process.pid, url


def postgres(lab: Lab) -> str:
    """Starts one with stock settings and a counter row, and returns its connection string."""
    # It trusts whoever connects, so it listens only on a socket in a private directory.
    home = lab.enter_context(tempfile.TemporaryDirectory(prefix="bizid-bench-",
                                                         dir=lab.directory.parent))
    unprivileged = []
    if os.getuid() == 0:
        run(lab, ["chown", "nobody:", home])
        unprivileged = ["setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups",
                        "--pdeathsig=KILL"]
    programs = Path(run(lab, ["pg_config", "--bindir"]).strip())
    run(lab, [*unprivileged, programs / "initdb", "--no-sync", "--auth=trust", "--username=bench",
              "--locale=C", f"{home}/data"], cwd=home)
    process = _start(lab, [*unprivileged, str(programs / "postgres"), "-D", f"{home}/data",
                           "-k", home, "-h", ""], "ready to accept connections")
    lab.callback(process.stop)
    connection = f"host={home} port=5432 user=bench dbname=postgres"
    run(lab, [programs / "psql", connection, "--no-psqlrc", "--command",
              "CREATE TABLE counter (id int PRIMARY KEY, n bigint);"
              "INSERT INTO counter VALUES (1, 0)"])
    return connection
