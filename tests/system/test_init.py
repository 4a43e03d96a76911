import tomllib
from pathlib import Path

import numpy as np
import pytest
from harness import Run, settings
from PIL import Image, ImageDraw


def init(paceline, *arguments):
    text = paceline.call("init", *arguments)
    Path("my.toml").write_text(text)
    return tomllib.loads(text)


def train(paceline, *flags):
    return Run(paceline.json("train", "my.toml", *flags), paceline.notes)


def test_a_spreadsheet_gets_a_good_model_with_no_edit(paceline):
    random = np.random.default_rng(0)
    lines = ['PassengerId,"Name\n[train]",Deck,Ticket,Age,Survived']
    for row in range(300):
        deck, age = random.choice(["1", "2", "3+"]), random.integers(1, 80)
        ticket = row if row % 4 else f"A/{row}"
        lines.append(f"{row + 1},P{row},{deck},{ticket},{age},{int((deck == '2') != (age > 40))}")
    Path("ship.csv").write_text("\n".join(lines))
    data = init(paceline, "ship.csv")["data"]
    assert (data["label"], data["ids"], data["categories"]) == (
        "Survived",
        ["PassengerId"],
        ["Deck"],
    )
    assert data["ignore"] == ["Name\n[train]", "Ticket"]
    assert '# "Ticket" has too many different texts' in Path("my.toml").read_text()
    assert train(paceline).result["validation"]["accuracy"] > 0.9


@pytest.mark.parametrize(
    ("labels", "flags", "outputs"),
    [
        (np.arange(400) % 10, [], 10),
        (np.arange(400) % 47, [], 47),
        (np.delete(np.arange(25), 9)[np.arange(400) % 24], [], 24),
        (np.arange(400) % 150 + 25, [], 1),
        (np.arange(400) % 7 / 2, [], 1),
        (np.arange(400) % 10, ["--task=regression"], 1),
        (np.arange(400) % 150 + 25, ["--task=classification"], 150),
    ],
)
def test_the_labels_tell_the_task(paceline, labels, flags, outputs):
    features = np.random.default_rng(0).normal(size=(400, 2))
    np.savez("set.npz", x=features, y=labels)
    np.savetxt("set.csv", np.column_stack([labels, features]), "%g", ",")
    for data in ["set.npz"], ["set.csv", "--label=1"]:
        assert init(paceline, *data, *flags)["model"]["layers"][-1]["units"] == outputs
        assert ("rmse" in train(paceline, "--epochs=1").result["validation"]) == (outputs == 1)


def test_ids_and_dates_are_no_inputs(paceline):
    rows = [
        f"{i + 1 + i // 50},{100_000_001 + i},{i * 7 % 101},2024-01-{i % 9 + 1:02},"
        f"{i % 3 if i % 13 else '3+'},{i // 50}"
        for i in range(100)
    ]
    Path("set.csv").write_text("\n".join(["S.No,customer_id,price_index,day,kids,label", *rows]))
    data = init(paceline, "set.csv")["data"]
    assert (data["ids"], data["ignore"], data["categories"]) == (
        ["S.No", "customer_id"],
        ["day"],
        ["kids"],
    )


def test_what_is_set_is_kept(paceline):
    Path("set.csv").write_text("a,b,c\n" + "1,2,x\n3,4,y\n" * 3)
    assert init(paceline, "set.csv")["data"]["validation"] == "none"
    data = init(paceline, "set.csv", *settings(data_ignore="a", data_validation=2))["data"]
    assert (data["ignore"], data["validation"]) == (["a"], 2)
    assert "only keys of [data]" in paceline.refusal("init", "set.csv", "--set=seed=1")


def draw_shapes(root, kinds, count):
    random = np.random.default_rng(0)
    for index in range(count):
        kind, image = kinds[index % len(kinds)], Image.new("L", (16, 16))
        box = [*random.integers(2, 5, 2), *random.integers(11, 14, 2)]
        getattr(ImageDraw.Draw(image), kind)(list(map(int, box)), 255)
        Path(root, kind).mkdir(parents=True, exist_ok=True)
        image.save(Path(root, kind, f"{index}.png"))
    return root


def test_folders_of_images_get_a_good_model_that_can_be_fine_tuned(paceline):
    recipe = init(paceline, draw_shapes("two", ["ellipse", "line"], 80))
    assert (recipe["data"]["shape"], recipe["augment"]["flip"]) == ([1, 16, 16], False)
    base = train(paceline, "--epochs=8")
    assert base.result["validation"]["accuracy"] == 1

    tuning = init(
        paceline, draw_shapes("three", ["ellipse", "line", "rectangle"], 90), "--init", base
    )
    assert tuning["model"]["layers"][:-2] == recipe["model"]["layers"][:-1]
    tuned = train(paceline, "--init", base, "--new-last-layer", "--freeze", "--epochs=15")
    assert tuned.result["validation"]["accuracy"] > 0.8


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 40, 1), (17, 23, 3), (33, 130, 3), (20, 20, 7)])
def test_images_of_any_shape_get_a_recipe_that_trains(paceline, shape):
    images = np.random.default_rng(0).integers(0, 256, (5, *shape), np.uint8)
    np.savez("set.npz", x=images, y=np.arange(5) % 2)
    init(paceline, "set.npz")
    assert train(paceline, "--epochs=1").result["steps"] == 1
