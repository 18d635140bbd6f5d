"""What `make install` and `make package` give, used from outside the checkout."""
import os
import re
import shutil
import subprocess

import pytest

from command import ROOT, Command

pytestmark = pytest.mark.xdist_group("install")

EXAMPLE = ROOT / "examples" / "order.c"


def run(*words, env=None, **options):
    result = subprocess.run(words, env={**os.environ, **(env or {})}, capture_output=True,
                            text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    directory = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", ROOT / "build", "--prefix", directory, "--strip")
    return directory


def pkg_config(prefix, *flags):
    return run("pkg-config", *flags, "bizid", env={"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"})


def check_example(program, directory, **env):
    example = Command(directory, program)
    example.env |= {"BIZID_STORE": "numbers.db", **env}
    assert re.fullmatch(r"SODGDA010\d{8}00001", example("numbers.db")[0])


def build_with_cmake(directory, lines, *flags):
    shutil.copy(EXAMPLE, directory)
    (directory / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.21)\nproject(user C)\nadd_executable(order order.c)\n"
        + "\n".join(lines))
    run("cmake", "-G", "Ninja", "-B", "out", *flags, cwd=directory)
    run("cmake", "--build", "out", "--target", "order", cwd=directory)
    return directory / "out" / "order"


def test_the_installed_command_issues_numbers(prefix, tmp_path):
    assert Command(tmp_path, prefix / "bin" / "bizid")("next", "N{seq}") == ["N1"]
    for name in ("man/man1/bizid.1", "bash-completion/completions/bizid.bash",
                 "zsh/site-functions/_bizid", "fish/vendor_completions.d/bizid.fish"):
        assert "recover" in (prefix / "share" / name).read_text()


def test_the_shared_library_exports_the_header_and_nothing_else(prefix):
    library = prefix / "lib" / "libbizid.so"
    header = run("cpp", "-P", prefix / "include" / "bizid" / "bizid.h")
    declared = set(re.findall(r"^(?!typedef)\w.*?\b(bizid_\w+)\(", header, re.M))
    assert set(run("nm", "-D", "--defined-only", "-j", library).split()) == declared
    assert "soname: [libbizid.so.0]" in run("readelf", "-d", library)


def test_the_static_library_keeps_to_its_prefixes_and_to_machine_code(prefix):
    library = prefix / "lib" / "libbizid.a"
    names = run("nm", "--extern-only", "--defined-only", "-j", library).split()
    assert [name for name in names if not name.startswith(("bizid_", "bz_"))] == []
    assert ".gnu.lto" not in run("readelf", "-SW", library)


def test_pkg_config(prefix, tmp_path):
    flags = pkg_config(prefix, "--cflags", "--libs").split()
    run("cc", "-Wall", "-Wextra", "-Werror", EXAMPLE, "-o", tmp_path / "order", *flags)
    check_example(tmp_path / "order", tmp_path, LD_LIBRARY_PATH=f"{prefix}/lib")


def test_static_linking_with_another_compiler(prefix, tmp_path):
    flags = pkg_config(prefix, "--static", "--cflags", "--libs").replace("-lbizid", "-l:libbizid.a")
    run("clang", EXAMPLE, "-o", tmp_path / "order", *flags.split())
    check_example(tmp_path / "order", tmp_path)


def test_the_header_from_cpp(prefix, tmp_path):
    source = "#include <bizid/bizid.h>\nint main() { return !bizid_default_options().retries; }"
    run("c++", "-Wall", "-Wextra", "-pedantic", "-Werror", "-xc++", "-", "-o", tmp_path / "user",
        *pkg_config(prefix, "--cflags", "--libs").split(), input=source)
    run(tmp_path / "user", env={"LD_LIBRARY_PATH": f"{prefix}/lib"})


@pytest.mark.parametrize("library", ["bizid::bizid", "bizid::static"])
def test_find_package(prefix, tmp_path, library):
    lines = ["find_package(bizid 0.1 REQUIRED)", f"target_link_libraries(order {library})"]
    check_example(build_with_cmake(tmp_path, lines, f"-DCMAKE_PREFIX_PATH={prefix}"), tmp_path)


def test_fetch_content(tmp_path):
    """From a repository of the tree as it is now, committed or not."""
    origin = tmp_path / "origin"
    shutil.copytree(ROOT, origin, ignore=shutil.ignore_patterns(".git", "build*", "tests"))
    run("sh", "-c", "git init -b main && git add . && "
        "git -c user.name=test -c user.email=test@localhost commit -m test", cwd=origin)
    lines = ["include(FetchContent)",
             f"FetchContent_Declare(bizid GIT_REPOSITORY file://{origin} GIT_TAG main)",
             "FetchContent_MakeAvailable(bizid)", "target_link_libraries(order bizid::static)"]
    check_example(build_with_cmake(tmp_path, lines), tmp_path)


def test_the_deb(tmp_path):
    run("cpack", "-B", tmp_path, cwd=ROOT / "build")
    [package] = tmp_path.glob("bizid_*.deb")
    assert "libhiredis" in run("dpkg-deb", "--field", package, "Depends")
    root = tmp_path / "root"
    run("dpkg-deb", "--extract", package, root)
    unit = (root / "usr/lib/systemd/system/bizid.service").read_text()
    program = root / re.search(r"ExecStart=/(\S+) serve", unit)[1]
    assert Command(tmp_path, program)("next", "N{seq}") == ["N1"]
    assert (root / "etc/default/bizid").stat().st_mode & 0o077 == 0
    assert list(root.glob("usr/lib/**/libbizid.so.0"))
