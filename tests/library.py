"""A program that embeds the shared library. It is a process of its own, so that it can be killed.

    library.py STORE              calls the Host method named on each line of its input
    library.py POINTER RECORD N   draws for ever from the store that POINTER names, with seed N
"""
import _ctypes
import ctypes
import itertools
import json
import os
import random
import sys
import threading
from ctypes import byref, c_char, c_char_p, c_int, c_int64, c_size_t, c_uint32, c_void_p
from pathlib import Path

library = ctypes.CDLL(os.environ["BIZID_LIBRARY"])
library.bizid_status_name.restype = c_char_p


class Error(ctypes.Structure):
    _fields_ = [("status", c_int), ("message", c_char * 1024)]


class Number(ctypes.Structure):
    _fields_ = [("serial", c_int64), ("length", c_size_t), ("text", c_char * 256)]


class Options(ctypes.Structure):
    _fields_ = [("timeout_ms", c_uint32), ("rest", c_void_p * 16)]


class Refused(Exception):
    pass


def call(function, *arguments):
    error = Error()
    if function(*arguments, byref(error)):
        raise Refused(library.bizid_status_name(error.status).decode(), error.message.decode())


def answer(method, *arguments):
    """The result as JSON. A refusal gives the name of its status."""
    try:
        return json.dumps(method(*arguments))
    except Refused as refusal:
        print(refusal, file=sys.stderr)
        return json.dumps(refusal.args[0])


class Host:
    def __init__(self, path):
        self.store, self.series = c_void_p(), {}
        # A call that waits out this time-out outlasts the test's patience.
        options = Options(timeout_ms=600_000)
        call(library.bizid_open, os.fsencode(path), byref(options), byref(self.store))

    def next(self, name, key=None):
        if name not in self.series:
            found = c_void_p()
            call(library.bizid_series_find, self.store, name.encode(), byref(found))
            self.series[name] = found
        number, request = Number(), (c_char_p * 3)(None, None, key and key.encode())
        call(library.bizid_next, self.series[name], request, byref(number))
        return number.text.decode()

    def burst(self, name, count, then=None):
        """Single numbers as fast as they come, and `then` with no pause."""
        numbers = [self.next(name) for _ in range(count)]
        if then:
            print(json.dumps(numbers), flush=True)
            getattr(self, then)()
        return numbers

    def in_child(self, method, *arguments):
        reader, writer = os.pipe()
        if not (child := os.fork()):
            try:
                os.write(writer, answer(getattr(self, method), *arguments).encode())
            finally:
                os._exit(0)
        os.close(writer)
        with open(reader) as pipe:
            result = pipe.read()
        os.waitpid(child, 0)
        return json.loads(result)

    def in_thread(self, method, *arguments):
        threading.Thread(target=getattr(self, method), args=arguments, daemon=True).start()

    def pid(self):
        return os.getpid()

    def read(self, path):
        return len(Path(path).read_bytes())

    def unload(self):
        _ctypes.dlclose(library._handle)

    def close(self):
        library.bizid_close(self.store)

    def close_and_end(self):
        self.close()
        os._exit(0)

    def exit(self):
        ctypes.CDLL(None).exit(0)

    def die(self):
        os.kill(os.getpid(), 9)


def obey(path):
    host = Host(path)
    for method, *arguments in map(json.loads, sys.stdin):
        print(answer(getattr(host, method), *arguments), flush=True)


def work(pointer, record, seed):
    chance, keys = random.Random(seed), itertools.count()
    output = os.open(record, os.O_WRONLY | os.O_APPEND)

    class Worker(Host):
        def round(self, key, orders):
            for name in ["order"] * orders + ["fast"] * 5 + ["invoice"]:
                number = self.next(name, key if name == "invoice" else None)
                # A line that crosses no page is written whole or not at all.
                os.write(output, f"{name} {number} {key}".ljust(63).encode() + b"\n")

    while True:
        path, worker = os.readlink(pointer), None
        try:
            worker = Worker(path)
            while path == os.readlink(pointer):
                if chance.random() < 0.3:
                    worker.in_child("round", f"child-{seed}-{next(keys)}", 3)
                worker.round(f"parent-{seed}-{next(keys)}", chance.choice([1, 30, 150]))
        except Refused as refusal:
            print(refusal, file=sys.stderr)
        if worker:
            worker.close()


if __name__ == "__main__":
    (obey if len(sys.argv) == 2 else work)(*sys.argv[1:])
