"""--device cuda, with host code in the place of the module that talks to NVIDIA's libraries."""

import shutil
from pathlib import Path

import harness
import numpy as np
import pytest
from harness import PROGRAM, dense, settings

BUILD = PROGRAM.parent
STAND_IN = BUILD / "tests" / "cuda" / "stand-in" / "libpaceline_cuda.so"
CUDA = "--device=cuda"

LAYERS = [
    {"type": "conv", "filters": 6, "kernel": 3},
    {"type": "batch_norm"},
    {"type": "tanh"},
    {"type": "avg_pool", "size": 2},
    {"type": "dropout", "rate": 0.2},
    dense(3),
]


def program_with(folder, *modules):
    """The program finds its modules beside itself."""
    for path in PROGRAM, *modules:
        shutil.copy(path, folder)
    return folder / PROGRAM.name


@pytest.fixture(scope="module")
def stand_in(tmp_path_factory):
    return program_with(tmp_path_factory.mktemp("bin"), STAND_IN, *BUILD.glob("*_mpi.so"))


@pytest.fixture
def card(paceline, stand_in, monkeypatch):
    monkeypatch.setattr(harness, "PROGRAM", stand_in)
    random = np.random.default_rng(0)
    labels = np.arange(100) % 3
    images = random.integers(0, 200, (100, 8, 8), np.uint8)
    images[np.arange(100), labels] += 55
    np.savez("data.npz", x_train=images, y_train=labels, x_test=images[:30], y_test=labels[:30])
    paceline.recipe(LAYERS)
    return paceline


def train(program, *flags, **options):
    usual = settings(optimizer_momentum=0.5, augment_shift=1, data_validation=9)
    return program.train("net.toml", "data.npz", *usual, *flags, **options)


def assert_close(one, other):
    for name, values in one.tensors.items():
        np.testing.assert_allclose(values, other.tensors[name], atol=2e-5, err_msg=name)
    assert one.result["train_loss"] == pytest.approx(other.result["train_loss"], rel=1e-4)


def test_a_card_trains_the_cpus_model_and_either_reads_it(card):
    on_cpu, on_card = train(card), train(card, CUDA)
    assert_close(on_card, on_cpu)
    assert "stand-in" in on_card.notes
    assert "stand-in" in (on_card.folder / "report.html").read_text()
    outputs = [card.outputs(on_card, "data.npz", *flags) for flags in ([], [CUDA])]
    np.testing.assert_allclose(*outputs, atol=1e-5)
    assert card.json("eval", on_card, "data.npz", CUDA) == on_card.result["test"] | {
        "classes": ["0", "1", "2"]
    }


@pytest.mark.parametrize(
    "flags",
    [
        [],
        [CUDA],
        [CUDA, "--workers=2", "--simulate", "--set=parallel.strategy=elastic"],
        ["--workers=3", "--simulate", "--set=parallel.staleness=1"],
        [
            "--workers=3",
            "--simulate",
            *settings(parallel_strategy="parameter_server", parallel_sync="async"),
        ],
    ],
)
def test_batches_per_step_changes_no_result(card, flags):
    usual = train(card, *flags)
    for count in 1, 5, 4096:
        run = train(card, *flags, f"--batches-per-step={count}")
        assert run.model.read_bytes() == usual.model.read_bytes()
        assert run.result["train_loss"] == usual.result["train_loss"]


def test_a_run_resumes_exactly_on_a_card_and_to_rounding_on_the_other_device(card):
    last = "--set=train.keep=last"
    whole = train(card, CUDA, last)
    for number, devices in enumerate([("cuda", "cuda"), ("cpu", "cuda"), ("cuda", "cpu")]):
        out = f"--out=run{number}"
        train(card, out, last, f"--device={devices[0]}", "--set=train.steps=17")
        resumed = train(card, out, last, f"--device={devices[1]}", "--resume")
        assert "resuming after step 17" in resumed.notes
        assert_close(resumed, whole)
        assert (resumed.learned == whole.learned) == ("cpu" not in devices)


def test_data_that_does_not_fit_on_the_card_gives_the_same_model(card, monkeypatch):
    resident = train(card, CUDA)
    monkeypatch.setenv("STAND_IN_BYTES", "10000")
    sent = train(card, CUDA)
    assert "do not fit on the card" in sent.notes
    assert "do not fit" not in resident.notes
    assert sent.learned == resident.learned


@pytest.mark.skipif(not any(BUILD.glob("*_mpi.so")), reason="this build has no MPI")
@pytest.mark.parametrize(("cards", "note"), [(2, "between the cards"), (1, "share a card")])
def test_real_workers_sum_on_cards_of_their_own_or_else_through_the_host(
    card, monkeypatch, cards, note
):
    monkeypatch.setenv("STAND_IN_CARDS", str(cards))
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")  # Open MPI keeps memory to the end.
    together = train(card, CUDA, "--workers=2")
    assert note in together.notes
    assert_close(together, train(card))


def test_a_card_that_disagrees_with_the_cpu_trains_nothing(card, monkeypatch):
    card.recipe([dense(1000), dense(3)])
    monkeypatch.setenv("STAND_IN_FAULT", "1.1")
    card.call("train", "net.toml", "--data=data.npz", "--batch-size=100", CUDA, status=1)
    assert "the tolerance is 0.5%" in card.notes
    assert not any(Path().rglob("*.safetensors"))


def test_bench_times_each_op_on_the_card(card):
    flags = "--data=data.npz", CUDA, "--warmup=0", "--seconds=0.01"
    result = card.json("bench", "net.toml", *flags)
    assert "stand-in" in result["device"]
    assert result["peak_gflops"] > 0
    assert {"forward 0 conv (direct)", "update"} <= {op["name"] for op in result["ops"]}
    assert "stand-in" in card.call("bench", "net.toml", *flags, "--predict")


def test_without_the_module_only_inspect_takes_cuda(card, monkeypatch, tmp_path):
    monkeypatch.setattr(harness, "PROGRAM", program_with(tmp_path))
    assert "no CUDA back end" in card.refusal("train", "net.toml", "--data=missing", CUDA)
    assert not Path("runs").exists()
    assert "on the card" in card.call("inspect", "net.toml", "--data=data.npz", CUDA)
    Path("libpaceline_cuda.so").write_text("")
    assert "cannot load CUDA" in card.refusal("eval", card.fit("data.npz", 3), "data.npz", CUDA)


@pytest.mark.skipif(not (BUILD / "libpaceline_cuda.so").exists(), reason="this build has no CUDA")
def test_the_real_module_loads_and_says_that_there_is_no_card(paceline, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert "NVIDIA's driver" in paceline.refusal("train", "mnist", "--data=missing", CUDA)
