"""report.html and TensorBoard's events."""

import base64
import io
import json
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
from harness import settings
from PIL import Image
from tensorboard.backend.event_processing import event_accumulator, plugin_event_accumulator

NASTY = ["<script>alert(1)", '"><img src=x onerror=y>&amp;{}']


class Page(HTMLParser):
    def __init__(self, folder):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(Path(folder, "report.html").read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts += [data.strip()] if data.strip() else []

    def all(self, wanted):
        return [attributes for tag, attributes in self.tags if tag == wanted]

    def has_run(self, texts):
        return any(self.texts[i : i + len(texts)] == texts for i in range(len(self.texts)))


@pytest.fixture
def photos(paceline):
    """Noise, so that there are mistakes."""
    random = np.random.default_rng(0)
    for index in range(60):
        file = Path("set", ["train", "test"][index % 3 // 2], NASTY[index % 2], f"<b>{index}.png")
        file.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(random.integers(0, 256, (5, 6, 3), np.uint8)).save(file)
    return "set"


def test_the_report_has_the_runs_figures_and_needs_no_other_file(paceline, photos):
    run = paceline.fit(Path(photos).resolve(), 2, *settings(data_validation=10))
    page, test = Page(run), run.result["test"]
    assert page.has_run(["Test accuracy", f"{test['accuracy']:.2%}"])
    for title in "Loss", "Accuracy", "Learning rate", "Where the time went":
        assert title in page.texts
    assert len(page.all("svg")) == 3
    confusion = np.array(test["confusion"])
    for label, name in enumerate(run.result["classes"]):
        row, right = confusion[label], confusion[label, label]
        assert page.has_run([name, *map(str, row)])
        figures = [right / confusion[:, label].sum(), right / row.sum()]
        assert page.has_run([name, str(row.sum()), *(f"{share:.1%}" for share in figures)])
    assert str(Path.cwd()) not in "".join(page.texts)

    assert not {"script", "link"} & {tag for tag, _ in page.tags}
    assert len(page.all("img")) == confusion.sum() - confusion.trace()
    wrong = [row for row in paceline.predict(run, photos) if row["label"] not in row["input"]]
    worst = max(wrong, key=lambda row: max(row["probabilities"]))["input"]
    shown = base64.b64decode(page.all("img")[0]["src"].removeprefix("data:image/png;base64,"))
    assert np.array_equal(Image.open(io.BytesIO(shown)), Image.open(worst))
    assert worst.removeprefix("set/test/") in page.texts


def test_every_run_leaves_a_report(paceline, photos):
    recipe = paceline.linear(2)
    paceline.call("train", recipe, "--data=set", "--out=stopped", "--time-limit=0.0001", status=75)
    assert any("was stopped" in text for text in Page("stopped").texts)
    wild = settings(optimizer_learning_rate=1e30, optimizer_weight_decay=1e30)
    paceline.call("train", recipe, "--data=set", "--out=failed", *wild, status=1)
    assert any("The run failed" in text for text in Page("failed").texts)
    Path("train.csv").write_text("a,label\n0,x\n1e-5,y\n")
    Path("test.csv").write_text("a,label\n3e38,x\n")
    paceline.call(
        "train",
        recipe,
        "--data",
        Path("train.csv").resolve(),
        "--out=overflow",
        *settings(data_test=str(Path("test.csv").resolve())),
        status=1,
    )
    assert any("output for test.csv: line 2" in text for text in Page("overflow").texts)
    untrained = Page(paceline.fit("set/train", 2, "--epochs=0"))
    assert any("flatter" in text for text in untrained.texts)
    assert "Training accuracy" in untrained.texts


def test_the_report_of_a_regression_plots_its_values(paceline):
    Path("set.csv").write_text("a,y\n" + "".join(f"{i},{i * i}\n" for i in range(50)))
    run = paceline.fit("set.csv", 1, *settings(data_test="set.csv"))
    page = Page(run)
    assert page.has_run(["Test RMSE", f"{run.result['test']['rmse']:.5g}"])
    worst = np.abs(np.ravel(paceline.outputs(run, "set.csv")) - np.arange(50) ** 2).argmax()
    assert page.has_run(["Error", f"line {worst + 2}", str(worst**2)])
    assert len(page.all("circle")) > 50


def curves(reader):
    reader.Reload()
    return {
        tag: [(point.step, point.value) for point in reader.Scalars(tag)]
        for tag in reader.Tags()["scalars"]
    }


def test_tensorboard_reads_the_metrics(paceline, photos):
    run = paceline.fit(photos, 2, *settings(data_validation=10))
    lines = [json.loads(line) for line in (run.folder / "metrics.jsonl").read_text().splitlines()]
    keys = {
        "train/loss": "loss",
        "train/accuracy": "accuracy",
        "train/learning_rate": "learning_rate",
        "epoch/loss": "train_loss",
        "epoch/accuracy": "train_accuracy",
        "validation/loss": "validation_loss",
        "validation/accuracy": "validation_accuracy",
    }
    expected = {
        tag: [(line["step"], np.float32(line[key])) for line in lines if key in line]
        for tag, key in keys.items()
    }
    first_epoch = [line["accuracy"] for line in lines if "accuracy" in line][:4]
    assert np.average(first_epoch, weights=[8, 8, 8, 6]) == pytest.approx(
        expected["epoch/accuracy"][0][1]
    )
    assert curves(event_accumulator.EventAccumulator(str(run.folder))) == expected


@pytest.mark.parametrize("purges", [False, True])
def test_no_curve_is_doubled_after_a_resume(paceline, photos, purges):
    flags = settings(data_validation=10, train_checkpoint_every="2 epochs")
    run = paceline.fit(photos, 2, *flags, "--epochs=3")
    watching = plugin_event_accumulator.EventAccumulator(
        str(run.folder), {"tensors": 0}, {"scalars": 0}
    )
    watching.Reload()

    # As if it had been killed after its first checkpoint, in the middle of an event.
    (run.folder / "checkpoint-12.safetensors").unlink()
    with next(run.folder.glob("*tfevents*")).open("ab") as file:
        file.write(b"\x30\0\0")
    for _ in range(2):
        paceline.fit(photos, 2, *flags, "--epochs=5", "--resume", "--out", run)
    unbroken = paceline.fit(photos, 2, *flags, "--epochs=5")
    readers = (
        event_accumulator.EventAccumulator(str(one.folder), purge_orphaned_data=purges)
        for one in (run, unbroken)
    )
    resumed, expected = map(curves, readers)
    assert resumed == expected
    watching.Reload()
    assert [point.step for point in watching.Tensors("train/loss")] == list(range(1, 21))
