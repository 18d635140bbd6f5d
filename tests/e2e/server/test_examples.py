import re
import subprocess
import sys

from command import ROOT
from serving import TOKEN, TOKENS


def run(bizid, server, program, example, **env):
    env = {**bizid.env, "BIZID_URL": server.urls["http"], "BIZID_REDIS_URL": server.urls["redis"],
           "NODE_PATH": "/usr/share/nodejs", **env}
    result = subprocess.run([program, ROOT / "examples" / example], env=env, text=True,
                            capture_output=True, timeout=120)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


def serials(numbers):
    return [int(re.fullmatch(r"SODGDA010\d{8}(\d{5})", number)[1]) for number in numbers]


def test_java(embedded, serve):
    assert run(embedded, serve(), "java", "BizId.java") == [
        f"SODGDA01020240101{serial:05}" for serial in (1, 2, 3, 4)]


def test_python(defined, serve):
    lines = run(defined, serve(env=TOKENS), sys.executable, "order.py", BIZID_TOKEN=TOKEN)
    assert serials(lines) == [1, 2, 3]


def test_node(defined, serve):
    *numbers, counter = run(defined, serve(env=TOKENS), "node", "order.js", BIZID_TOKEN=TOKEN)
    assert (serials(numbers), counter) == ([1, 2, 3], "1")
