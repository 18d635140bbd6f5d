"""What the tests of the file store share. $BIZID_LIBRARY names another build of the library."""
import json
import os
import select
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

from command import ROOT
from e2e.server.serving import Server
from harness import wait_until

LIBRARY = Path(os.environ.get("BIZID_LIBRARY", ROOT / "build" / "libbizid.so")).resolve()
EMBEDDER = ["env", f"BIZID_LIBRARY={LIBRARY}", sys.executable, ROOT / "tests" / "library.py"]
PATIENCE = 30

# Sets of system calls for strace. A question mark marks one that some processors lack.
WRITES, SYNCS = "pwrite64", "fsync,fdatasync"
REMOVALS, RENAMES = "?unlink,unlinkat", "?rename,?renameat,renameat2"


def define(bizid):
    """Adds a series of each mode. Their numbers have one width, and so compare as text."""
    bizid("series", "apply", "-", input="[order]\ntemplate=SO{seq:6}\n"
          "[fast]\ntemplate=F{seq:12}\nmode=block\n[invoice]\ntemplate=INV{seq:6}\nmode=gapless\n")


def new_store(bizid):
    """A store with those series, alone in its folder."""
    store = bizid.directory / "data" / "store.db"
    store.parent.mkdir()
    bizid.env["BIZID_STORE"] = str(store)
    define(bizid)
    return store


def orders(first, last):
    return [f"SO{serial:06}" for serial in range(first, last + 1)]


def invoices(first, last):
    return [f"INV{serial:06}" for serial in range(first, last + 1)]


def ledger(bizid):
    """The key of each invoice. There must be no hole."""
    entries = bizid.json("audit", "invoice")["entries"]
    assert [entry["number"] for entry in entries] == invoices(1, len(entries)), entries
    return {entry["number"]: entry["key"] for entry in entries}


def wait_for_write_back(bizid, serial):
    """Until `serial` is next: a process that was busy has then ended its commits."""
    wait_until(lambda: bizid("peek", "order") == orders(serial, serial), "the unused serials")


def neighbours(store):
    return sorted(store.parent.glob(store.name + "?*"))


def remove_neighbours(store):
    for path in neighbours(store):
        path.unlink(missing_ok=True)


def assert_upgraded(store):
    assert neighbours(store) == [], neighbours(store)
    assert sql(store, "PRAGMA user_version") == [2], "it is not of format 2"


def put_back(store, contents):
    """Leaves the store as `contents` and nothing else, for another try."""
    remove_neighbours(store)
    store.write_bytes(contents)


def unpack(sample, store):
    remove_neighbours(store)
    if (sample / "store.tar.xz").exists():
        shutil.unpack_archive(sample / "store.tar.xz", store.parent)
    else:
        shutil.copy(sample / "store.db", store)


def sql(store, statement):
    with closing(sqlite3.connect(store)) as database:
        return [value for value, in database.execute(statement)]


@contextmanager
def held(store):
    with closing(sqlite3.connect(store, timeout=PATIENCE)) as database:
        database.execute("BEGIN EXCLUSIVE")
        yield


def traced(bizid, options, *arguments):
    """The command's result under strace, and the trace. LeakSanitizer cannot run there."""
    trace = bizid.directory / "trace"
    result = bizid.run(*arguments, under=["strace", "-f", "-y", "-o", trace, *options],
                       env={"ASAN_OPTIONS": "exitcode=99:detect_leaks=0"})
    return result, trace.read_text()


def kills(bizid, prepare, calls, counts, *arguments):
    """For each of `counts` that the command reaches: prepares, kills it at that call, yields."""
    for count in counts:
        prepare()
        result, _ = traced(bizid, [f"--inject={calls}:signal=KILL:when={count}"], *arguments)
        if result.returncode == 0:
            return
        assert result.returncode == -signal.SIGKILL, result.stderr
        print(f"killed at {calls} {count}")
        yield calls


def cut_upgrades(bizid, prepare, *arguments):
    """Kills at a spread of the calls that change files."""
    for calls, counts in ((WRITES, [1, 2, 4, 8, 16, 32, 64, 128]), (SYNCS, range(1, 20)),
                          (RENAMES, range(1, 20)), (REMOVALS, range(1, 20))):
        yield from kills(bizid, prepare, calls, counts, *arguments)


@contextmanager
def serving(bizid):
    """A server, which is killed at the end."""
    server = Server(bizid)
    with server.process:
        yield server


class Program:
    """tests/library.py on the command's store: `program("next", "order")` calls Host.next."""

    def __init__(self, bizid, under=()):
        self.process = subprocess.Popen(
            [*under, *EMBEDDER, bizid.env["BIZID_STORE"]], env=bizid.env, cwd=bizid.directory,
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, start_new_session=True)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            if self.process.poll() is None:
                os.killpg(self.process.pid, signal.SIGKILL)

    def __call__(self, *words):
        assert self.process.poll() is None, f"the program ended with {self.process.returncode}"
        self.process.stdin.write(json.dumps(words).encode() + b"\n")
        assert select.select([self.process.stdout], [], [], PATIENCE)[0], f"{words} hangs"
        line = self.process.stdout.readline()
        assert line, f"{words} ended the program with {self.process.wait()}"
        return json.loads(line)

    def end(self):
        """Lets it return from main, and gives its exit status."""
        self.process.stdin.close()
        return self.process.wait(PATIENCE)
