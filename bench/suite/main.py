"""Times bizid beside its baselines, on servers that it starts on loopback.

  bench/run                 every target
  bench/run wide            modes, fields, stores, sizes and tails
  bench/run soak            a loaded server's memory
  bench/run chart FILE      an SVG of the ratios in a --json report

Files go under TMPDIR, or else /var/tmp; it should be on a real disk. The exit status is 1 if
something failed, but not if a target was missed.
"""
import argparse
import json
import os
import platform
import re
import subprocess
import sys
from functools import partial
from pathlib import Path
from typing import Iterator

from . import chart, growth, matrix, table, tails
from .figures import Figure, Group, take
from .lab import ALL_CORES, ROOT, Effort, Lab
from .rows import ROWS
from .soak import soak

SECTIONS: dict[str, Group] = {
    "modes": matrix.modes, "fields": matrix.fields, "stores": matrix.kinds_of_store,
    "counters": matrix.counters, "batches": matrix.batches, "scale": growth.scale,
    "catalog": growth.catalog, "streaming": growth.streaming, "renewals": tails.renewals,
    "midnight": tails.midnight, "failover": tails.failover, "delay": tails.delay}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("what", nargs="?", choices=["targets", "wide", "soak", "chart"], default="targets")
    add("report", nargs="?", type=Path, metavar="FILE")
    add("--rows", "--sections", metavar="A,B",
        help=f"only some of {', '.join(ROWS)}; or, with wide, of {', '.join(SECTIONS)}")
    add("--match", default="", metavar="TEXT", help="only the lines with this in their name")
    add("--repeats", type=int, metavar="N", help="5, or 1 with wide; slow rows take fewer")
    add("--seconds", type=float, help="a repeat: 0.6, or 0.15 with wide; at least 1 for HTTP")
    add("--minutes", type=float, default=10, help="of the soak: 10")
    add("--json", type=Path, metavar="FILE", help="also write the figures there")
    add("--smoke", action="store_true", help="tiny sizes, to see that it works")
    return parser


def _build() -> None:
    for command in (["cmake", "--preset", "release", "--log-level=WARNING"],
                    ["cmake", "--build", "build", "--target", "bizid_command", "bench_driver"]):
        done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=False)
        if done.returncode != 0:
            sys.exit(f"{done.stdout}The build failed. `make bench` installs what it needs.")


def _machine() -> dict[str, object]:
    models = re.findall(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return {"cpu": models[0] if models else platform.machine(), "cores": len(ALL_CORES),
            "kernel": platform.release(), "load before": round(os.getloadavg()[0], 2)}


def _figures(group: Group, effort: Effort, match: str) -> Iterator[Figure]:
    """A failure becomes a figure, so that the rest go on."""
    try:
        with Lab(effort) as lab:
            for case in group(lab):
                try:
                    if match in case.name:
                        yield take(case, effort.repeats)
                except Exception as error:
                    yield {"name": case.name, "error": str(error) or repr(error)}
    except Exception as error:
        yield {"name": "setting up", "error": str(error) or repr(error)}


def _effort(arguments: argparse.Namespace) -> Effort:
    repeats, seconds = (1, 0.02) if arguments.smoke else {
        "targets": (5, 0.6), "wide": (1, 0.15), "soak": (1, 2)}[arguments.what]
    return Effort(arguments.repeats or repeats, arguments.seconds or seconds, arguments.smoke)


def _measure(groups: dict[str, Group], arguments: argparse.Namespace) -> int:
    _build()
    effort, machine = _effort(arguments), _machine()
    print(", ".join(f"{name}: {value}" for name, value in machine.items()))
    if effort.smoke:
        print("This is a smoke run: its figures mean nothing.")
    print(table.HEADER)
    figures: list[Figure] = []
    for name, group in groups.items():
        for figure in _figures(group, effort, arguments.match):
            figures.append({"group": name, **figure})
            print(table.lines(figures[-1]), flush=True)
            if arguments.json:
                report = {"machine": machine, **vars(effort), "figures": figures}
                arguments.json.write_text(json.dumps(report, indent=1) + "\n")
    verdicts = [figure.get("met") for figure in figures]
    failed = sum("error" in figure for figure in figures)
    print(f"\n{verdicts.count(True)} met, {verdicts.count(False)} short, {failed} failed")
    return 1 if failed else 0


def main() -> int:
    parser = _parser()
    arguments = parser.parse_intermixed_args()
    if (arguments.what == "chart") != bool(arguments.report):
        parser.error("chart takes a FILE, and nothing else does")
    if arguments.report:
        try:
            print(chart.draw(json.loads(arguments.report.read_text())["figures"]))
        except (OSError, ValueError, KeyError) as error:
            parser.error(f"{arguments.report}: {error}")
        return 0
    soaking: dict[str, Group] = {"soak": partial(soak, 0 if arguments.smoke else arguments.minutes)}
    known = {"targets": ROWS, "wide": SECTIONS, "soak": soaking}[arguments.what]
    names = [name.strip() for name in arguments.rows.split(",")] if arguments.rows else list(known)
    if unknown := [name for name in names if name not in known]:
        parser.error(f"there is no {unknown[0]!r}; choose from {', '.join(known)}")
    return _measure({name: known[name] for name in names}, arguments)
