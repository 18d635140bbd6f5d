"""Help, mistakes on the command line, the man page and the completions."""
import re
import subprocess

import pytest

from command import ROOT, Command


@pytest.fixture(scope="module")
def flags_of(tmp_path_factory):
    """Each command that --help lists, with the flags that its own help lists."""
    bizid = Command(tmp_path_factory.mktemp("help"))
    overview = "\n".join(bizid("--help")).split("Commands:\n")[1].split("\n\n")[0]
    found = {}
    for name in re.findall(r"^  (.+?)  ", overview, re.M):
        page = "\n".join(bizid(*name.split(), "--help"))
        assert f"bizid {name}" in page.split("Examples:")[1]
        found[name] = set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", page, re.M))
    assert {"next", "series add", "serve"} <= found.keys() and "--key" in found["next"]
    return found


def test_version(bizid):
    assert bizid("--version") == ["bizid " + bizid.json("--version")["version"]]


def test_help_has_two_spellings_and_topics(bizid):
    assert bizid("help", "series", "add") == bizid("series", "add", "-h")
    assert "{seq:5}" in "".join(bizid("help", "templates"))
    assert not bizid.state_dir.exists()


@pytest.mark.parametrize("arguments, advice", [
    ([], "Commands:"),
    (["series"], "series add"),
    (["nxet"], '"bizid next"'),
    (["list"], '"bizid series list"'),
    (["series", "ad"], '"bizid series add"'),
    (["frobnicate"], "--help"),
    (["next"], "SERIES"),
    (["init", "extra"], '"extra"'),
    (["next", "s", "--kye", "k"], "--key?"),
    (["next", "s", "--key"], "needs a value"),
    (["next", "s", "--timezone", "UTC"], "series add"),
    (["next", "s", "--json=yes"], "no value"),
    (["next", "s", "-n", "1", "-n", "2"], "twice"),
    (["-n", "3", "next", "s"], "after the command"),
    (["next", "s", "--timeout", "5"], "5s"),
    (["next", "s", "--timeout", "0s"], "1ms"),
    (["next", "s", "--retry-interval", "nans"], "100ms"),
    (["completion", "csh"], "bash"),
])
def test_a_mistake_gets_advice_and_touches_nothing(bizid, arguments, advice):
    assert advice in bizid.fails(2, *arguments)
    assert not bizid.state_dir.exists()


def test_two_dashes_end_the_flags(embedded):
    assert embedded("next", "--", "-{seq}") == ["-1"]


@pytest.mark.parametrize("text", [b"\x1b[2J", b"\xc2\x9b2J", b"a\rb", b"a\nb", b"\xff"])
def test_control_characters_never_reach_the_terminal(embedded, text):
    embedded("init")
    for arguments in ([text], ["next", text], ["next", "{a}-{seq}", b"a=" + text], ["parse", text]):
        assert embedded.fails(2, *arguments).removesuffix("\n").isprintable()


def test_the_man_page_has_every_command_and_flag(bizid, flags_of):
    man = subprocess.run(["man", "--warnings", "-l", "-"], input="\n".join(bizid("help", "--man")),
                         env=bizid.env, capture_output=True, text=True, check=True)
    assert man.stderr == ""
    options, *sections = re.split(r"^   bizid ", man.stdout, flags=re.M)
    for name, flags in flags_of.items():
        [section] = [text for text in sections if re.match(rf"{name}\s", text)]
        assert flags <= set(re.findall(r"--[\w-]+", options + section))


def test_the_docs_have_every_command_and_flag(flags_of):
    pages = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    for name, flags in flags_of.items():
        assert re.search(f"(`|bizid ){name}", pages), name
        assert flags <= set(re.findall(r"--[\w-]+", pages)), name


# Each loads the script, and prints what it offers at the end of $LINE.
COMPLETERS = {
    "bash": ["bash", "-c", 'source ./script; read -ra COMP_WORDS <<<"$LINE"; '
             '[[ $LINE == *" " ]] && COMP_WORDS+=(""); COMP_CWORD=$((${#COMP_WORDS[@]} - 1)); '
             '_bizid; echo "${COMPREPLY[@]}"'],
    "zsh": ["zsh", "-fc", 'compdef() { :; }; compadd() { print -r -- ${(P)2}; }; source ./script; '
            'words=("${(@s: :)LINE}"); CURRENT=$#words; PREFIX=$words[-1]; _bizid'],
    "fish": ["fish", "--no-config", "-c", "source ./script; complete --do-complete $LINE"],
}


@pytest.mark.parametrize("shell", COMPLETERS)
def test_completions_offer_every_command_and_flag(bizid, flags_of, shell):
    (bizid.directory / "script").write_text("\n".join(bizid("completion", shell)))

    def offered(line):
        return set(subprocess.check_output(COMPLETERS[shell], cwd=bizid.directory, text=True,
                                           env={**bizid.env, "LINE": line}).split())

    for name, flags in flags_of.items():
        group, _, last = f"bizid {name}".rpartition(" ")
        assert last in offered(f"{group} ")
        assert offered(f"bizid --store x {name} --") == flags
