"""Runs the `console` blocks of each page, in one shell, and compares what they show."""
import re
import subprocess
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone

import pytest

from command import ROOT

PAGES = [page for page in sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")])
         if "```console" in page.read_text()]
END = "\x1e"
# Days and times, Snowflake ids, UUIDs and paths differ from run to run.
VARYING = re.compile(
    r"\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-][\d:]+)|\b[0-9a-f]{8}-[0-9a-f-]{27}\b|\S*/\S+\.db")


@dataclass
class Step:
    command: str
    shown: list = field(default_factory=list)


def read_steps(page):
    steps = []
    for block in re.findall(r"^```console\n(.*?)^```", page.read_text(), re.M | re.S):
        lines = iter(block.splitlines())
        for line in lines:
            if not line.startswith("$ "):
                steps[-1].shown.append(line)
                continue
            command = line[2:]
            while command.endswith(("\\", "|")):
                command += "\n" + next(lines)
            if document := re.search(r"<<-?\s*['\"]?(\w+)", command):
                while not command.endswith("\n" + document[1]):
                    command += "\n" + next(lines)
            steps.append(Step(command))
    return steps


def run_steps(bizid, steps):
    """Each step's exit status, output and messages."""
    script = "".join(f"{step.command}\nprintf '{END}%d{END}' $?; printf '{END}' >&2\n"
                     for step in steps)
    (bizid.directory / "build").mkdir()
    (bizid.directory / "build" / "bizid").symlink_to(bizid.program)
    path = f"{bizid.directory / 'build'}:{bizid.env['PATH']}"
    result = subprocess.run(["bash", "-c", script], env={**bizid.env, "PATH": path}, text=True,
                            cwd=bizid.directory, stdin=subprocess.DEVNULL, capture_output=True,
                            timeout=300)
    parts = result.stdout.split(END)
    return list(zip(map(int, parts[1::2]), parts[0::2], result.stderr.split(END)))


def comparable(lines, exact):
    """Where the output depends on the day or on a store's secret, only its shape is compared."""
    words = VARYING.sub("*", "\n".join(lines)).split()
    return words if exact else [re.sub(r"\w*\d\w*", "#", word) for word in words]


def depends_on_today(step, output):
    now = datetime.now(timezone.utc)
    years = {f"{now + timedelta(days):%y}" for days in (-1, 1)}
    return "--date" not in step.command and any(year in output for year in years)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_works_as_typed(page, tmp_path, bizid):
    steps = read_steps(page)
    results = run_steps(bizid, steps)
    again = run_steps(type(bizid)(tmp_path / "again"), steps)
    assert len(results) == len(steps)
    for step, (status, output, messages), (_, other_output, _) in zip(steps, results, again):
        errors = [line for line in step.shown if re.match("bizid: (?!warning|creating)", line)]
        assert (status != 0) == bool(errors), f"{step.command}\n{messages}"
        if step.shown:
            noted = any(line.startswith("bizid: ") for line in step.shown)
            printed = (messages * noted + output).splitlines()
            repeatable = VARYING.sub("", output) == VARYING.sub("", other_output)
            exact = repeatable and not depends_on_today(step, VARYING.sub("", output))
            assert comparable(printed, exact) == comparable(step.shown, exact), step.command


@pytest.mark.parametrize("page", sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]),
                         ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)[^)]*\)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_demo(bizid):
    shown = subprocess.check_output([ROOT / "scripts" / "demo", bizid.program], env=bizid.env,
                                    text=True)
    assert "SODGDA0102024010100001\nSODGDA0102024010100002\n" in shown
    assert not bizid.state_dir.exists()
