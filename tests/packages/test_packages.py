"""The Debian package and the wheel, made as a release's are."""

import json
import platform
import subprocess
import sys

from harness import ROOT, output_of


def make(kind):
    return output_of(ROOT / "scripts/package", kind).splitlines()[-1]


def assert_trains(program):
    result = json.loads(output_of(program, "train", "demo", "--epochs=1", "--workers=2", "--json"))
    assert result["test"]["accuracy"] > 0.85


def test_the_debian_package_names_what_it_needs_and_trains():
    package = make("deb")
    assert "libprotobuf" in output_of("dpkg-deb", "--field", package, "Depends")
    output_of("dpkg-deb", "--extract", package, "root")
    assert_trains("root/usr/bin/paceline")


def test_the_wheel_brings_its_libraries_the_package_and_the_command(tmp_path):
    wheel = make("wheel")
    output_of(sys.executable, "-m", "venv", "venv")
    output_of("venv/bin/pip", "install", wheel)
    (extension,) = tmp_path.glob("venv/lib/*/site-packages/paceline/_core.*.so")
    auditwheel_knows_glibc = tuple(map(int, platform.libc_ver()[1].split("."))) <= (2, 41)
    assert ("paceline.libs/libprotobuf" in output_of("ldd", extension)) == auditwheel_knows_glibc
    assert (extension.parent / "py.typed").exists()
    assert (tmp_path / "venv/share/man/man1/paceline.1").exists()

    script = "import paceline; print(paceline.train('demo', epochs=1).run.test.accuracy)"
    assert float(output_of("venv/bin/python", "-c", script)) > 0.85
    assert_trains("venv/bin/paceline")
    assert subprocess.run(["venv/bin/paceline", "trian"], capture_output=True).returncode == 2
