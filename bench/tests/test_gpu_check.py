"""The verdicts of scripts/gpu-check, in a folder of scripts that play its programs."""

import shutil
import subprocess

import pytest

from bench import recipe

PROGRAMS = {
    "paceline": 'test -d "$PACELINE_DATA/$2"',
    "cuda_test": 'test "$PACELINE_TEST_CARD" && echo "[  PASSED  ] 3 tests."',
    "python": 'test "$1" = -c || echo "$@"',
    "nvidia-smi": "true",
}
SANITIZER_THAT_FINDS_A_RACE = (
    'case "$*" in *racecheck*) exit 1 ;; esac; echo "[  PASSED  ] 1 test."'
)


@pytest.fixture
def folder(tmp_path):
    shutil.copy(recipe.ROOT / "scripts" / "gpu-check", tmp_path)
    shutil.copytree(recipe.NETS, tmp_path / "bench" / "nets")
    shutil.copytree(recipe.BUILT_IN, tmp_path / "recipes")
    for name in "mnist", "cifar10":
        (tmp_path / "data" / name).mkdir(parents=True)
    return tmp_path


def check(folder, changes):
    """The exit status, and each part's verdict."""
    for name, body in (PROGRAMS | changes).items():
        (folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (folder / name).chmod(0o755)
    path = f"{folder}:/usr/bin:/bin"
    environment = {"PATH": path, "BENCH_PYTHON": str(folder / "python"), "CUDA_HOME": str(folder)}
    done = subprocess.run([folder / "gpu-check"], env=environment, capture_output=True, text=True)
    return done.returncode, dict(line.split(None, 1) for line in done.stdout.splitlines() if line)


@pytest.mark.skipif(
    bool(shutil.which("compute-sanitizer", path="/usr/bin")), reason="the system has one"
)
def test_a_missing_sanitizer_neither_passes_nor_fails(folder):
    status, verdicts = check(folder, {})
    assert (status, verdicts["tests"], verdicts["benchmark"]) == (3, "passed: 3 tests", "passed")
    assert verdicts["memcheck"].startswith("NOT RUN")


@pytest.mark.parametrize(
    ("changes", "part"),
    [
        ({"compute-sanitizer": SANITIZER_THAT_FINDS_A_RACE}, "racecheck"),
        ({"cuda_test": 'echo "[  PASSED  ] 0 tests."'}, "tests"),
        ({"python": 'test "$1" = -c'}, "benchmark"),
    ],
)
def test_one_failed_part_fails_the_whole(folder, changes, part):
    status, verdicts = check(folder, {"compute-sanitizer": PROGRAMS["cuda_test"]} | changes)
    assert status == 1
    assert [name for name in verdicts if verdicts[name].startswith("FAILED")] == [part]


def test_a_missing_data_set_is_named_and_the_other_nets_run(folder):
    (folder / "data" / "cifar10").rmdir()
    status, verdicts = check(folder, {"compute-sanitizer": PROGRAMS["cuda_test"]})
    assert status == 1
    assert "lacks cifar10;" in verdicts["data"]
    command = (folder / "results" / "benchmark.log").read_text()
    assert "lenet.toml" in command
    assert "vgg.toml" not in command
