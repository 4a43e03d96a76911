import io
import os
import struct
from pathlib import Path

import numpy as np
import pytest
from harness import settings
from PIL import Image, ImageDraw, ImageOps

# Smooth, so that JPEG keeps it, and unlike each of its mirror images.
ROWS, COLUMNS = np.mgrid[:16, :24]
COLOURS = np.stack([10 * COLUMNS, 15 * ROWS, 255 - 4 * (ROWS + COLUMNS)], -1).astype(np.uint8)
PICTURE = Image.fromarray(COLOURS)
GREY = np.array(PICTURE.convert("L"))


def save(name, image=PICTURE, **options):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    image.save(name, **options)
    return str(name)


def folders(*names, root="set"):
    for name in names:
        save(f"{root}/{name}/1.png")
    return root


def counts(paceline, *arguments):
    found = paceline.json("inspect", *arguments)
    return found["classes"], {split["name"]: split["counts"] for split in found["data"]["splits"]}


@pytest.fixture
def seen(paceline):
    """What a model of 3x16x24 images gets of a file."""
    run = paceline.fit(folders("a", "b", root="model"), 2)

    def look(file, *flags):
        Path("seen.png").unlink(missing_ok=True)
        paceline.call("predict", run, file, "--preview=seen.png", *flags)
        return np.array(Image.open("seen.png")).astype(int)

    return look


def on_white(image):
    white = Image.new("RGBA", image.size, "white")
    return np.array(Image.alpha_composite(white, image.convert("RGBA")).convert("RGB"))


def with_alpha(values):
    return Image.fromarray(np.dstack([values, (11 * COLUMNS).astype(np.uint8)]))


@pytest.mark.parametrize(
    ("image", "options"),
    [
        (PICTURE, {}),
        (PICTURE.convert("L"), {}),
        (PICTURE.convert("1"), {}),
        (PICTURE.quantize(13), {"bits": 4}),
        (PICTURE.quantize(200), {"transparency": bytes([0, 128, 255, 7])}),
        (PICTURE.convert("L"), {"transparency": int(GREY[3, 3])}),
        (with_alpha(GREY), {}),
        (with_alpha(COLOURS), {}),
    ],
)
def test_every_kind_of_png_is_seen_as_a_viewer_shows_it(seen, image, options):
    file = save("one.png", image, **options)
    assert np.abs(seen(file) - on_white(Image.open(file))).max() <= 1


def test_16_bits_are_scaled(seen):
    assert np.array_equal(
        seen(save("deep.png", Image.fromarray(GREY.astype(np.uint16) * 257)))[..., 0], GREY
    )


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize("progressive", [False, True])
def test_every_kind_of_jpeg_is_read(seen, mode, progressive):
    image = PICTURE.convert(mode)
    if mode == "CMYK":
        image = Image.merge("CMYK", [*image.split()[:3], Image.fromarray(GREY // 2)])
    file = save("one.jpg", image, quality=95, progressive=progressive)
    assert np.abs(seen(file) - np.array(Image.open(file).convert("RGB"))).max() <= 2


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("order", "name"), [("<", "one.jpg"), (">", "one.jpg"), (">", "one.png")])
def test_exif_turns_a_photo_upright(seen, orientation, order, name):
    start = b"Exif\0\0" + (b"II" if order == "<" else b"MM")
    exif = start + struct.pack(order + "HIHHHIHHI", 42, 8, 1, 0x112, 3, 1, orientation, 0, 0)
    stored = PICTURE if orientation < 5 else PICTURE.transpose(Image.Transpose.TRANSPOSE)
    file = save(name, stored, exif=exif)
    assert np.abs(seen(file) - np.array(ImageOps.exif_transpose(Image.open(file)))).max() <= 2


@pytest.mark.parametrize("size", [(1, 1), (7, 50), (24, 31), (301, 203)])
def test_other_sizes_are_resized_as_pillow_does(seen, size):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8))
    expected = noise.resize(PICTURE.size, Image.Resampling.BILINEAR)
    assert np.abs(seen(save("one.png", noise)) - np.array(expected)).max() <= 1


def test_a_large_jpeg_is_shrunk_nearly_alike(seen):
    file = save("large.jpg", PICTURE.resize((1201, 803)))
    expected = Image.open(file).resize(PICTURE.size, Image.Resampling.BILINEAR)
    assert np.abs(seen(file) - np.array(expected)).max() <= 2


def test_the_shape_is_typical_of_the_files_unless_given(paceline):
    for index, size in enumerate([(10, 12), (20, 14), (90, 90)]):
        save(f"set/{index % 2}/{index}.png", PICTURE.convert("L").resize(size))
    assert paceline.fit("set", 2).preprocessing["shape"] == [1, 14, 20]
    assert paceline.fit("set", 2, *settings(data_shape=[3, 4, 5])).preprocessing["shape"] == [
        3,
        4,
        5,
    ]
    for index in range(4):
        save(f"set/0/large{index}.jpg", PICTURE.resize((600, 300)))
    assert paceline.fit("set", 2).preprocessing["shape"] == [3, 64, 128]


def test_hidden_entries_and_other_files_are_no_samples(paceline):
    folders("b", "10", "9", "B", "b/deeper", ".ipynb_checkpoints", "__MACOSX/b", "b/.thumbs")
    for name in ".DS_Store", "b/._1.jpg", "b/Thumbs.db", "b/2.gif":
        Path("set", name).write_bytes(b"x")
    save("set/9/png.JPEG", format="PNG")
    assert counts(paceline, "set") == (["9", "10", "B", "b"], {"train": [2, 1, 1, 2]})
    assert "left out, 1 in all: set/b/2.gif" in paceline.notes


def test_classes_are_matched_by_name_across_splits(paceline):
    folders("train/a", "train/b", "train/c", "Val/b", "Val/c", "test/c")
    Path("set/Val/a").mkdir()
    expected = {"train": [1, 1, 1], "validation": [0, 1, 1], "test": [0, 0, 1]}
    assert counts(paceline, "set") == (["a", "b", "c"], expected)
    run = paceline.fit("set", 3)
    assert run.result["validation"]["samples"] == 2
    assert [sum(row) for row in paceline.json("eval", run, "set/Val")["confusion"]] == [0, 1, 1]
    assert [row["input"] for row in paceline.predict(run, "set")] == ["set/test/c/1.png"]
    folders("Val/d")
    assert 'set/Val/d/1.png has label "d"' in paceline.refusal_to_fit("set", 3)


@pytest.mark.parametrize("names", [["car", "train"], ["dog_training", "test_tube"]])
def test_a_class_can_be_named_like_a_split(paceline, names):
    assert counts(paceline, folders(*names))[0] == names


@pytest.mark.parametrize(
    ("train", "test", "beside"),
    [
        ("trainset", "testset", "train_mean.npy"),
        ("train2017", "test2017", "Train.csv"),
        ("data/Training", "data/Test", "data/test-more/a/1.png"),
        ("seg_train/seg_train", "seg_test/seg_test", "cover.png"),
    ],
)
def test_splits_are_found_as_data_sets_lay_them_out(paceline, train, test, beside):
    folders(f"{train}/a", f"{train}/b", f"{test}/b")
    save(f"set/{beside}", format="PNG")
    assert counts(paceline, "set") == (["a", "b"], {"train": [1, 1], "test": [0, 1]})
    assert paceline.notes.count("left out") == beside.endswith(".png")


def test_splits_are_never_taken_for_classes(paceline):
    assert "no folder of PNG or JPEG files for each class" in paceline.refusal_to_fit(
        folders("train", "test1"), 2
    )
    other = folders("Data/a", "Data/b", "test/a", root="other")
    assert "no training split" in paceline.refusal_to_fit(other, 2)


def test_predict_takes_all_the_images_of_a_folder_without_splits(paceline):
    run = paceline.fit(folders("a", "b"), 2)
    assert len(paceline.predict(run, folders(".", "test", "test_shots", root="new"))) == 3


def test_a_test_folder_without_classes_is_only_for_predicting(paceline):
    run = paceline.fit(folders("train/a", "train/b", "test"), 2)
    assert "there will be no test score" in run.notes
    files = ["set/train/b/1.png", "set/train/a/1.png"]
    names = [row["input"] for row in paceline.predict(run, "set", *files, "set/train")]
    assert names == ["set/test/1.png", *files, *reversed(files)]


def test_a_link_that_loops_is_refused(paceline):
    Path(folders("a", "b"), "a/again").symlink_to("..")
    assert "set/a/again is a link to a folder that it lies in" in paceline.refusal_to_fit("set", 2)


def encoded(kind):
    content = io.BytesIO()
    PICTURE.resize((200, 200)).save(content, kind)
    return content.getvalue()


def absurd_jpeg():
    content = encoded("JPEG")
    size = content.index(b"\xff\xc0") + 5
    return content[:size] + struct.pack(">HH", 60000, 60000) + content[size + 4 :]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "it is empty"),
        (b"<html>", "neither a PNG nor a JPEG"),
        (encoded("JPEG")[:-300], "Premature end"),
        (encoded("PNG")[:-300], "truncated"),
        (absurd_jpeg(), "60000x60000 pixels; the limit is 250000000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_broken_file_is_named_or_on_request_left_out(paceline, content, reason):
    save("set/b/2.png", ImageOps.invert(PICTURE))
    expected = paceline.fit(folders("a", "b"), 2).learned
    Path("set/a/2.jpg").write_bytes(content)
    message = paceline.refusal_to_fit("set", 2)
    assert "cannot decode set/a/2.jpg" in message
    assert reason in message
    run = paceline.fit("set", 2, "--skip-broken")
    assert run.learned == expected
    assert "1 of 4 images are broken, and left out: set/a/2.jpg" in run.notes
    assert "set/a/2.jpg" in paceline.refusal("predict", run, "set")
    assert len(paceline.predict(run, "set", "--skip-broken")) == 3


def test_a_large_set_is_decoded_once_until_it_changes(paceline, monkeypatch):
    folders("a", "b")
    for index in range(1000):
        os.link("set/a/1.png", f"set/a/copy{index}.png")

    def fit():
        run = paceline.fit("set", 2, "--log=data=debug")
        return "decoding set into" in run.notes, run.learned

    decoded, first = fit()
    assert decoded
    assert fit() == (False, first)
    (entry,) = (path for path in Path(".cache/paceline/decoded").iterdir() if not path.suffix)
    assert entry.stat().st_mode & 0o077 == 0
    with entry.open("r+b") as file:
        file.write(b"damage")
    assert fit() == (True, first)

    times = Path("set/b/1.png").stat()
    save("set/b/1.png", ImageOps.invert(PICTURE))
    os.utime("set/b/1.png", ns=(times.st_atime_ns, times.st_mtime_ns))
    decoded, changed = fit()
    assert decoded
    assert changed != first
    assert len(list(entry.parent.iterdir())) == 2

    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("set/a/1.png").resolve()))
    assert fit() == (False, changed)
    assert "held in memory" in paceline.notes


def stroke(size, box, upright, ink, paper, mode="L"):
    image = Image.new(mode, size, paper)
    left, top, right, bottom = box
    middle, width = ((left + right) // 2, (top + bottom) // 2), (right - left) // 8
    bar = (middle[0] - width, top, middle[0] + width, bottom)
    ImageDraw.Draw(image).rectangle(
        bar if upright else (left, middle[1] - width, right, middle[1] + width), ink
    )
    return image


def test_a_users_own_drawing_can_be_made_like_those_of_training(paceline):
    for name, upright in ("one", True), ("dash", False):
        save(f"set/{name}/1.png", stroke((28, 28), (4, 4, 23, 23), upright, 255, 0))
    run = paceline.fit("set", 2)
    assert run.preprocessing["ink"] == {"background": 0, "extent": pytest.approx(20 / 28)}
    paceline.call("predict", run, "set")
    assert paceline.notes == ""

    photo = save("photo.jpg", stroke((400, 300), (250, 20, 350, 120), True, 70, 200))
    clear = save(
        "clear.png", stroke((90, 90), (5, 50, 45, 88), False, "black", (0, 0, 0, 0), "RGBA")
    )
    paceline.call("predict", run, clear)
    assert "on a dark background, but that of clear.png is light; see --invert" in paceline.notes
    found = paceline.predict(run, photo, clear, "--invert", "--centre", "--preview=seen.png")
    assert [row["label"] for row in found] == ["one", "dash"]
    assert paceline.notes == ""
    ink = np.array(Image.open("seen.png"))[:, :28] > 128
    assert np.flatnonzero(ink.any(1)).tolist() == list(range(4, 24))
    assert np.flatnonzero(ink.any(0)).mean() == pytest.approx(13.5, abs=0.5)
    assert "needs a new file" in paceline.refusal("predict", run, "--preview", clear, photo)
