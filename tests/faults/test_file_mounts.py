"""Faults of the file store that need mounts. Those with another user or a loop device need root."""
import itertools
import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from pathlib import Path

import pytest

from command import PROGRAM, ROOT, Command
from files import WRITES, Program, define, kills, new_store, orders, remove_neighbours, unpack

NOBODY = 65534
AS_NOBODY = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]


def after(script, flags="-rm"):
    """A wrapper that first runs `script`. Its mounts are private, and end with the process."""
    return ["unshare", flags, "sh", "-c", f'{script} && exec "$@"', "sh"]


@pytest.fixture
def root():
    assert os.geteuid() == 0, "this test needs root"


def test_a_store_that_is_a_mount_point_is_refused(bizid):
    new_store(bizid)
    (bizid.directory / "inside").mkdir()
    (bizid.directory / "inside" / "store.db").touch()
    request = "next", "order", "--store", "inside/store.db"
    assert "mount its directory" in bizid.fails(
        1, *request, under=after("mount --bind data/store.db inside/store.db"))
    assert bizid(*request, under=after("mount --bind data inside")) == ["SO000001"]


@pytest.mark.parametrize("kind", ["tmpfs", "overlay"])
def test_doctor_objects_to_a_throwaway_layer(bizid, kind):
    store = new_store(bizid)
    script = "mkdir layer && mount -t tmpfs none layer && cp data/store.db layer"
    if kind == "overlay":
        script += (" && mkdir layer/upper layer/work layer/all && mount -t overlay none layer/all"
                   " -o lowerdir=data,upperdir=layer/upper,workdir=layer/work")
    path = Path("layer/all" if kind == "overlay" else "layer", store.name)
    # On an overlay, the first write moves the file to the upper layer.
    script += f" && {PROGRAM} next order --store {path}"
    result = bizid.run("doctor", "--strict", "--store", path, under=after(script))
    assert result.returncode == 1 and "SO000001" in result.stdout, result.stderr
    assert "has a problem" in result.stderr


def test_containers_with_two_boot_ids_skip_nothing(bizid):
    new_store(bizid)
    (bizid.directory / "boot").write_text(f"{uuid.uuid4()}\n")
    elsewhere = after("mount --bind boot /proc/sys/kernel/random/boot_id")
    with Program(bizid) as first, Program(bizid, elsewhere) as second:
        assert [each("next", "order") for each in [first, second] * 10] == orders(1, 20)


def test_a_volume_drops_and_returns_with_no_reboot(root, bizid):
    def mounted(image):
        return after(f"mount -o loop {image} volume", "-m")

    new_store(bizid)
    (bizid.directory / "volume").mkdir()
    subprocess.run(["mkfs.ext4", "-q", "-d", "data", "disk", "32M"], cwd=bizid.directory,
                   check=True)
    bizid.env["BIZID_STORE"] = "volume/store.db"
    with Program(bizid, mounted("disk")) as program:
        program("burst", "order", 10)
        subprocess.run(["sync", "-f", f"/proc/{program('pid')}/cwd/volume"], check=True)
        last = program("burst", "order", 200)[-1]
        # The image holds only what has reached the device, and must not change as it is copied.
        program.process.send_signal(signal.SIGSTOP)
        os.waitpid(program.process.pid, os.WUNTRACED)
        shutil.copy(bizid.directory / "disk", bizid.directory / "dropped")
    assert bizid("next", "order", under=mounted("dropped"))[0] > last


@pytest.fixture
def owned(root):
    """The command and a store's path in a folder of nobody's, who cannot reach pytest's own."""
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, NOBODY, NOBODY)
        bizid = Command(folder, shutil.copy(PROGRAM, folder))
        bizid.env["BIZID_STORE"] = f"{folder}/store.db"
        yield bizid, Path(folder, "store.db")


def restore_for_nobody(store):
    remove_neighbours(store)
    os.chown(store, NOBODY, NOBODY)


def test_roots_command_does_not_lock_the_owner_out(owned):
    bizid, store = owned
    define(bizid)
    restore_for_nobody(store)
    bizid("recover", "--skip", 10, umask=0o077)
    assert bizid("next", "order", under=AS_NOBODY) >= ["SO000011"]


def test_roots_killed_command_does_not_lock_the_owner_out(owned):
    bizid, store = owned
    define(bizid)
    restore_for_nobody(store)
    cuts = kills(bizid, lambda: None, WRITES, itertools.count(1), "next", "order")
    numbers = [bizid("next", "order", under=AS_NOBODY)[0] for _ in cuts]
    assert numbers and numbers == sorted(set(numbers))


def test_a_journal_that_the_owner_may_not_open_is_named(owned):
    bizid, store = owned
    define(bizid)
    restore_for_nobody(store)
    journal = store.with_name(store.name + "-journal")
    journal.touch(0o600)
    journal.write_bytes(bytes(512))
    assert str(journal) in bizid.run("next", "order", under=AS_NOBODY).stderr


def test_doctor_objects_to_a_directory_that_cannot_be_written(owned):
    bizid, store = owned
    define(bizid)
    restore_for_nobody(store)
    store.parent.chmod(0o555)
    result = bizid.run("doctor", "--strict", under=AS_NOBODY)
    assert result.returncode != 0 and "cannot write the store's directory" in result.stdout


def test_roots_upgrade_keeps_the_owner(owned):
    bizid, store = owned
    unpack(ROOT / "tests" / "formats" / "1" / "embedded", store)
    restore_for_nobody(store)
    assert bizid("next", "OLD{seq:3}", umask=0o077) == ["OLD008"]
    assert bizid("next", "OLD{seq:3}", under=AS_NOBODY) == ["OLD009"]
    assert (store.stat().st_uid, store.stat().st_gid) == (NOBODY, NOBODY)
