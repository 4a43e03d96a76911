"""Types into the real shells, and reads the manual with man."""

import os
import pty
import re
import select
import shlex
import subprocess
from pathlib import Path

import pytest
from harness import PROGRAM

DONE = "<done>"
SHELLS = {
    "bash": (["bash", "--norc", "--noprofile"], "source ./script"),
    "zsh": (["zsh", "--no-rcs"], "autoload compinit; compinit -uD; source ./script"),
    "fish": (["fish", "--no-config", "--private"], "source ./script"),
}


class Terminal:
    """An interactive shell with paceline's completion."""

    def __init__(self, command, setup):
        self.screen, keyboard = pty.openpty()
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command], stdin=keyboard, stdout=keyboard, stderr=keyboard
        )
        os.close(keyboard)
        self.run(setup)

    def run(self, keys):
        """All that the shell shows until it has run the line. Its echo of the line lacks DONE."""
        os.write(self.screen, f"{keys}; printf '<%s>' done\n".encode())
        shown = b""
        while DONE.encode() not in shown:
            assert select.select([self.screen], [], [], 60)[0], shown
            shown += os.read(self.screen, 65536)
        return shown.decode()

    def completed(self, line):
        """The arguments that the line has after a tab. An X shows where the cursor stopped."""
        self.run(f"paceline {line}\tX\x01printf '%s\\n' >words \x05")
        return Path("words").read_text().splitlines()[1:]

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self.screen)


@pytest.fixture
def project(paceline, monkeypatch):
    monkeypatch.setenv("PATH", f"{PROGRAM.parent}:{os.environ['PATH']}")
    monkeypatch.setenv("HOME", str(Path.cwd()))
    monkeypatch.setenv("TERM", "xterm")
    for name in ["XDG_CONFIG_HOME", "XDG_DATA_HOME", "INPUTRC", "EDITOR", "VISUAL"]:
        monkeypatch.delenv(name, raising=False)
    Path("my photos").mkdir()
    Path("my photos/a cat.png").touch()
    Path("my recipe.toml").touch()
    return paceline


@pytest.fixture(params=SHELLS)
def terminal(project, request):
    Path("script").write_text(project.call("completion", request.param))
    shell = Terminal(*SHELLS[request.param])
    yield shell
    shell.close()


def assert_completes(terminal, cases):
    """Each case is a line as typed, and as it is after a tab and an X."""
    for typed, expected in cases.items():
        assert terminal.completed(typed) == shlex.split(expected), typed


def test_a_shell_completes_verbs_and_their_own_flags(terminal):
    cases = {
        "tra": "train X",
        "--vers": "--version X",
        "train mnist --resu": "train mnist --resume X",
        "train --hel": "train --help X",
        "fetch --new-l": "fetch --new-lX",
        "__comp": "__compX",
    }
    assert_completes(terminal, cases)


def test_a_shell_completes_names_and_choices(terminal):
    cases = {
        "completion z": "completion zsh X",
        "fetch fash": "fetch fashion-mnist X",
        "init data --task reg": "init data --task regression X",
        "train --device cu": "train --device cuda X",
        "train --device=cu": "train --device=cuda X",
        "train --simd ss": "train --simd ssse3 X",
        "train a --data=cif": "train a --data=cifar10 X",
        "eval --device=cpu --threads 2 --json run cif": (
            "eval --device=cpu --threads 2 --json run cifar10 X"
        ),
        "eval cif": "eval cifX",
        "predict run a b cif": "predict run a b cifar10 X",
    }
    assert_completes(terminal, cases)


def test_a_shell_completes_keys_and_waits_for_the_value(terminal):
    cases = {
        "train --set optimizer.lea": "train --set optimizer.learning_rate=X",
        "train --set=train.epo": "train --set=train.epochs=X",
        "train --set seed=1 --set model.layers.12.fil": (
            "train --set seed=1 --set model.layers.12.filters=X"
        ),
        "train --set data.label=tr": "train --set data.label=trX",
        "init --set data.lab": "init --set data.label=X",
        "init --set train.epo": "init --set train.epoX",
    }
    assert_completes(terminal, cases)


def test_a_shell_completes_paths_with_spaces(terminal):
    cases = {
        r"train my\ r": "train 'my recipe.toml' X",
        'train "my r': "train 'my recipe.toml' X",
        r"train a --data=my\ p": "train a '--data=my photos/X'",
        r"train a --init my\ p": "train a --init 'my photos/X'",
        r"predict 'a run' my\ photos/": "predict 'a run' 'my photos/a cat.png' X",
        r"import ~/my\ r": f"import '{Path.cwd()}/my recipe.toml' X",
        "train a --out my": "train a --out 'my photos/X'",
        "train a --out=my": "train a '--out=my photos/X'",
        "train a --epochs my": "train a --epochs myX",
    }
    assert_completes(terminal, cases)


def test_a_shell_completes_the_file_of_a_redirection(terminal):
    terminal.run("paceline manual > my\\ r\t")
    assert Path("my recipe.toml").read_text().startswith(".TH")


def test_zsh_also_loads_the_script_from_its_path(project):
    Path("_paceline").write_text(project.call("completion", "zsh"))
    shell = Terminal(SHELLS["zsh"][0], "fpath+=$PWD; autoload compinit; compinit -uD")
    try:
        assert shell.completed("tra") == ["train", "X"]
    finally:
        shell.close()


def offers(paceline, *words):
    paths, _, *values = paceline.call("__complete", *words).splitlines()
    return paths, {value.partition("\t")[0] for value in values}


def verbs(paceline):
    listing = paceline.call("--help").lower().partition("subcommands:")[2]
    return re.findall(r"^  (\w+)", listing, re.M)


def flags(text):
    return set(re.findall(r"^ +(?:-h, *)?(--[\w-]+)", text, re.M))


def test_the_offers_are_those_of_the_help(paceline):
    assert offers(paceline, "") == ("none", set(verbs(paceline)))
    for verb in verbs(paceline):
        assert offers(paceline, verb, "-") == ("none", flags(paceline.call(verb, "--help")))


def test_built_in_recipes_and_instruction_sets_are_offered(paceline):
    recipes = paceline.refusal("train", "none").partition("recipes are ")[2]
    assert offers(paceline, "train", "") == ("files", set(recipes.strip().split(", ")))
    sets = paceline.refusal("train", "mnist", "--simd=none").partition("processor has ")[2]
    assert offers(paceline, "train", "--simd", "")[1] >= set(sets.strip().split(", "))


def test_no_flag_is_offered_after_two_dashes(paceline):
    assert offers(paceline, "import", "--", "-") == ("files", set())
    assert offers(paceline, "import", "--", "a", "") == ("none", set())


def test_another_shell_is_refused(paceline):
    assert "one of bash, fish, zsh, not csh" in paceline.refusal("completion", "csh")


def test_the_manual_renders_and_has_each_commands_flags(paceline, monkeypatch):
    Path("paceline.1").write_text(paceline.call("manual"))
    checked = subprocess.run(["groff", "-man", "-ww", "-z", "paceline.1"], capture_output=True)
    assert (checked.returncode, checked.stderr) == (0, b"")
    monkeypatch.setenv("MANWIDTH", "200")
    page = subprocess.check_output(["man", "-l", "paceline.1"], text=True)
    headings = set(re.findall(r"^[A-Z][A-Z ]+$", page, re.M))
    assert headings >= {"NAME", "SYNOPSIS", "COMMANDS", "ENVIRONMENT", "EXIT STATUS", "EXAMPLES"}
    sections = dict(re.findall(r"^   (\w+)\n((?: {4}.*\n|\n)+)", page, re.M))
    assert list(sections) == verbs(paceline)
    for verb, section in sections.items():
        assert flags(section) | {"--help"} == flags(paceline.call(verb, "--help"))
    assert not re.search(r"\b20\d\d\b", page), "a date would differ between builds"
