"""What `cmake --install` lays out, used from outside the checkout."""

import json
import re

import pytest
from harness import ROOT, mpirun, output_of


def accuracy_in(text):
    return float(re.findall(r"accuracy (\S+)", text)[-1])


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """It is moved after the install, so nothing may depend on its path."""
    folder = tmp_path_factory.mktemp("installed")
    output_of("cmake", "--install", ROOT / "build", "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved on")


@pytest.fixture(scope="module")
def examples(prefix):
    source, built = prefix / "share/doc/paceline/examples/cpp", prefix.parent / "examples"
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_CXX_FLAGS=-Wall -Wextra -Werror"]
    output_of("cmake", "-S", source, "-B", built, "-G", "Ninja", *options)
    output_of("cmake", "--build", built)
    return built


def test_the_program_trains_fashion_mnist_on_two_workers(prefix):
    flags = "--epochs=1", "--workers=2", "--json"
    result = json.loads(output_of(prefix / "bin/paceline", "train", "demo", *flags))
    assert result["parallel"]["workers"] == 2
    assert result["test"]["accuracy"] > 0.85


def test_help_is_where_man_and_the_shells_look(prefix):
    for file in [
        "man/man1/paceline.1",
        "bash-completion/completions/paceline",
        "zsh/vendor-completions/_paceline",
        "fish/vendor_completions.d/paceline.fish",
    ]:
        assert "paceline" in (prefix / "share" / file).read_text()


def test_the_headers_need_only_the_standard_library(prefix):
    headers = "".join(file.read_text() for file in (prefix / "include/paceline").iterdir())
    included = re.findall(r"#include (\S+)", headers)
    assert included
    assert [name for name in included if not re.fullmatch(r'<\w+>|"paceline/\w+\.h"', name)] == []


def test_the_library_has_every_function_that_they_declare(prefix):
    headers = "".join(file.read_text() for file in (prefix / "include/paceline").iterdir())
    declared = set(re.findall(r"^(?!inline|ArrayView)\w[^\n(]* (\w+)\(", headers, re.MULTILINE))
    symbols = output_of("nm", "-DC", "--defined-only", next(prefix.glob("lib*/libpaceline.so")))
    assert "train" in declared
    assert declared - set(re.findall(r" T paceline::(\w+)", symbols)) == set()


def test_a_callback_stops_training_and_threads_share_the_model(examples):
    log = output_of(examples / "train_from_memory")
    assert log.count("epoch") < 100
    assert "rate 0.00125" in log
    assert accuracy_in(log) > 0.95
    assert accuracy_in(output_of(examples / "predict_from_threads")) > 0.95


def test_a_learner_of_ones_own_trains_simulated_and_under_mpirun(examples):
    simulated, launched = output_of(examples / "own_learner"), mpirun(4, examples / "own_learner")
    assert launched.returncode == 0, launched.stderr
    for text in simulated, launched.stdout:
        assert text.startswith("4 workers")
        assert accuracy_in(text) > 0.95
