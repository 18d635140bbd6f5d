"""Runs the command as a user would, in a directory and an environment of its own."""
import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RELEASE = ROOT / "build" / "bizid"
PROGRAM = Path(os.environ.get("BIZID", RELEASE)).resolve()

# The sanitizers' own exit status is 1, which would pass for an expected failure.
SANITIZERS = {name: "exitcode=99" for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS", "LSAN_OPTIONS")}
SANITIZERS["G_SLICE"] = "always-malloc"


class Command:
    def __init__(self, directory, program=PROGRAM):
        self.directory = Path(directory)
        self.directory.mkdir(exist_ok=True)
        self.program = program
        self.state_dir = self.directory / "state" / "bizid"
        self.env = {"PATH": os.environ["PATH"], "HOME": str(self.directory), "LANG": "C",
                    "TZ": "UTC", "XDG_STATE_HOME": str(self.state_dir.parent), **SANITIZERS}

    def run(self, *arguments, input=None, env=None, under=(), **options):
        """The finished process, whatever its status. `under` is a wrapper, such as prlimit."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        if "stdin" not in options:
            options["input"] = input.encode() if isinstance(input, str) else input or b""
        words = [word if isinstance(word, bytes) else str(word).encode()
                 for word in (*under, self.program, *arguments)]
        result = subprocess.run(words, env={**self.env, **(env or {})}, cwd=self.directory,
                                timeout=120, **options)
        result.stdout = (result.stdout or b"").decode()
        result.stderr = (result.stderr or b"").decode()
        return result

    def __call__(self, *arguments, **options):
        """The lines that it prints. It must succeed."""
        result = self.run(*arguments, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout.splitlines()

    def json(self, *arguments, **options):
        return json.loads("\n".join(self(*arguments, "--json", **options)))

    def fails(self, status, *arguments, **options):
        """Its message. It must exit with `status` and print no result."""
        result = self.run(*arguments, **options)
        assert (result.returncode, result.stdout) == (status, ""), result.stderr
        assert "bizid: " in result.stderr
        return result.stderr
