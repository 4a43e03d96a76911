import csv
import gzip
import io
import re
from pathlib import Path

import numpy as np
import pytest
from harness import settings

ROWS = [
    ["size", "colour", "price", "kind"],
    ["1.5", "red", "1200.25", "cat"],
    ["2.25", "green", "-30", "dog"],
    ["", "red", "7.125", "cat"],
    ["4", "", "2500", "dog"],
    ["0.5", "blue", "12", "cat"],
    ["3", "red", "1000000", "dog"],
]


def text_of(rows, delimiter=",", end="\n", quoting=csv.QUOTE_MINIMAL):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator=end, quoting=quoting).writerows(rows)
    return text.getvalue()


def save(content, name="table.csv"):
    if isinstance(content, list):
        content = text_of(content)
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def with_prices(style):
    return [ROWS[0], *([*row[:2], style(float(row[2])), row[3]] for row in ROWS[1:])]


CLEAN = text_of(ROWS)
SWAP_MARKS = str.maketrans(".,", ",.")
VARIANTS = {
    "no header": text_of(ROWS[1:]),
    "bom and crlf": "\ufeff" + text_of(ROWS, end="\r\n"),
    "carriage returns": text_of(ROWS, end="\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": text_of(ROWS, "\t"),
    "bars": text_of(ROWS, "|"),
    "decimal commas": text_of(ROWS, ";").replace(".", ","),
    "decimal commas, no header": text_of(ROWS[1:], ";").replace(".", ","),
    "quoted decimal commas": text_of([[cell.replace(".", ",") for cell in row] for row in ROWS]),
    "semicolons with points": text_of(ROWS, ";"),
    "all quoted": text_of(ROWS, quoting=csv.QUOTE_ALL),
    "spaces": CLEAN.replace(",", " , ").replace("red", ' "red"\u00a0'),
    "empty rows": "\n,,,\n" + CLEAN.replace("dog\n", "dog\n\n,,,\n \n"),
    "title": "Pets, by size\n\n" + CLEAN,
    "padded titles": "Pets,,,\nSaved:,2024-01-31,,\n,,,\n" + CLEAN,
    "title with commas": "Pets, by size, colour, and price\n" + CLEAN,
    "row names of R": text_of([ROWS[0], *([i, *row] for i, row in enumerate(ROWS[1:]))], "\t"),
    "title, no header": "Pets\n" + text_of(ROWS[1:]),
    "stated delimiter": "sep=;\n" + text_of(ROWS, ";"),
    "last delimiters": CLEAN.replace("\n", ",\n"),
    "last delimiters below the header": re.sub("(cat|dog)", r"\1,", CLEAN),
    "index of pandas": text_of([[i - 1 if i else "", *row] for i, row in enumerate(ROWS)]),
    "names of pandas": text_of([[0, 1, 2, 3], *ROWS[1:]]),
    "missing as NA": CLEAN.replace("\n,red", "\nNA,red"),
    "thousands": text_of(with_prices(lambda price: f"{price:,.10g}")),
    "german thousands": text_of(with_prices(lambda p: f"{p:,.10g}"), ";").translate(SWAP_MARKS),
    "spaced thousands": text_of(with_prices(lambda p: f"{p:,.10g}".replace(",", "\u202f"))),
    "dollars": text_of(with_prices(lambda p: f"${p:,.3f}" if p > 0 else f"(${-p})")),
    "percent": text_of(with_prices(lambda price: f"{100 * price}%")),
    "exponents": text_of(with_prices(lambda price: f"{price:+E}")),
    "gzip": gzip.compress(CLEAN.encode()),
}


def test_text_becomes_categories_and_empty_cells_are_filled(paceline):
    run = paceline.fit(save(CLEAN), 2)
    assert run.result["classes"] == ["cat", "dog"]
    size, colour, _, kind = run.preprocessing["table"]["columns"]
    assert size == {"name": "size", "use": "number", "fill": 2.25}
    assert (colour["categories"], colour["fill"]) == (["blue", "green", "red"], 2)
    assert kind["use"] == "label"
    assert run.preprocessing["mean"] == pytest.approx([2.25, 0, 0, 0, 1003689.375 / 6])
    filled = save(CLEAN.replace("\n,red", "\n2.25,red").replace("4,,", "4,red,"), "filled.csv")
    assert paceline.outputs(run, filled) == paceline.outputs(run, "table.csv")


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_way_of_saving_gives_the_same_model_and_predictions(paceline, variant):
    clean = paceline.fit(save(CLEAN), 2)
    other = save(VARIANTS[variant], "other.csv")
    assert paceline.fit(other, 2).learned == clean.learned
    if variant != "names of pandas":
        assert paceline.outputs(clean, other) == paceline.outputs(clean, "table.csv")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.replace("2500", "25OO"), 'line 5, column 3 ("price") has "25OO", where a number'),
        (CLEAN.replace("2500", "1x1"), 'has "1x1", where a number'),
        (CLEAN.replace("2500", "1e40"), "1e40, which is not a finite 32-bit float"),
        (CLEAN.replace("2500", "inf"), "inf, which is not a finite"),
        (CLEAN.replace("2500,", ""), "line 5 has 3 cells, but the table has 4"),
        (CLEAN.replace("2500", "2,500"), "line 5 has 5 cells"),
        (CLEAN.replace("12,cat", "12,"), 'line 6, column 4 ("kind") has no label'),
        (CLEAN.replace("12,cat", '12,"cat'), "line 6 opens a quote that is never closed"),
        (CLEAN.replace("green", '"big" green'), "line 3 has text after a closing quote"),
        (CLEAN.replace("green", '"gr\neen"').replace("2500", "x"), "line 6, column 3"),
        (CLEAN.replace("green", "grün").encode("cp1252"), 'column 2 ("colour") is not UTF-8'),
        (CLEAN + "Total,,1003689,dog\n\n", 'line 8 starts with "Total"'),
        ("red,,\nred,1,a\nblue,2,b\n", "line 1, column 3 has no label"),
        (CLEAN.encode("utf-16"), "UTF-16"),
        (CLEAN.replace("price", "size"), 'two columns named "size"'),
        ("a;b\n1.234;x\n5;y\n", 'line 2, column 1 ("a") has 1.234, whose mark may be'),
        ('a,b\n"1,234",x\n5,y\n', "has 1,234, whose mark may be"),
        ("a,label\n1,0\n2,NA\n3,1\n", 'line 3, column 2 ("label") has no label'),
        ("a,label,target\n1,0,0\n2,1,1\n", "say which to predict"),
        ("a b\n1 2\n", "at least one other"),
        ("a,b\n", "a header, but no rows"),
        ("\n\n", "is empty"),
        ("," * 100_000 + "1\n", "the limit is 100000"),
        ("a,b\n" + "".join(f"n{i},{i % 2}\n" for i in range(1001)), "more than 1000 different"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_faults_are_named_with_their_place(paceline, content, message):
    assert message in paceline.refusal_to_fit(save(content), 2)


@pytest.mark.parametrize(("decimal", "mean"), [("point", 3.617), ("comma", 620)])
def test_the_recipe_settles_an_unclear_mark(paceline, decimal, mean):
    run = paceline.fit(save("a;b\n1.234;x\n6;y\n"), 2, *settings(data_decimal=decimal))
    assert run.preprocessing["mean"] == pytest.approx([mean])
    one_row = save("a;b\n1.234;x\n", "one.csv")
    assert paceline.outputs(run, one_row) == paceline.outputs(run, "table.csv")[:1]


def test_later_tables_are_read_with_the_mark_of_training(paceline):
    run = paceline.fit(save("a\tb\tlabel\n2.500\t1\tx\n1,5\t2\ty\n"), 2)
    alone = save("a\tb\n2.500\t1\n", "alone.csv")
    assert paceline.outputs(run, alone) == paceline.outputs(run, "table.csv")[:1]
    assert "whose mark may be" in paceline.refusal("predict", run, save("a,b\n2.500,1\n"))


def test_no_row_is_lost_or_shifted_in_predicting(paceline):
    run = paceline.fit(save("ux,1,2,p\nvx,3,4,n\n"), 2)
    assert len(paceline.predict(run, save("ux,,\nvx,1,2\n", "new.csv"))) == 2
    assert '"unknown", where a number' in paceline.refusal(
        "predict", run, save("ux,unknown,1\nvx,1,2\n")
    )
    for shifted in "7,8,1,2\n", "id,a,b,c\n7,8,1,\n":
        assert "does not look like the label" in paceline.refusal("predict", run, save(shifted))

    run = paceline.fit(save("x,label\n1.5,p\n2.5,n\n,p\n"), 2)
    assert paceline.outputs(run, save('x\n1,5\n2,5\n""\n', "new.csv")) == paceline.outputs(
        run, "table.csv"
    )


def test_the_label_is_guessed_aloud(paceline):
    run = paceline.fit(save("age,class,happy\n1,eco,True\n2,first,False\n"), 2)
    assert '"happy" is taken for the label' in run.notes
    save("age,class,happy\n1,eco,TRUE\n", "new/test.csv")
    assert sum(paceline.json("eval", run, "new")["confusion"][1]) == 1
    assert paceline.notes == ""
    save("a,survived,b\n1,0,x\n2,1,y\n", "ship/train.csv")
    save("a,b\n1,x\n", "ship/test.csv")
    assert paceline.fit("ship", 2).result["classes"] == ["0", "1"]
    save(",a,kind\n0,1,x\n1,2,y\n", "ship/train.csv")
    save("a,kind\n1,x\n", "ship/test.csv")
    assert paceline.fit("ship", 2).result["classes"] == ["x", "y"]


def test_a_short_table_to_predict_is_taken_at_its_word(paceline):
    run = paceline.fit(save("loss,a,label\ntotal,1,x\npartial,2,y\n"), 2)
    assert len(paceline.predict(run, save("loss,a\npartial,1\ntotal,2\n"))) == 2
    assert "line 2 has 3 cells" in paceline.refusal("predict", run, save("a,loss\n1,200,total\n"))


@pytest.mark.parametrize(
    ("content", "samples"),
    [
        ("cap,smell,kind\nx,a,e\nb,n,p\nx,a,e\n", 3),
        ("x,a,e\nb,n,p\nx,a,e\n", 3),
        ("Table 1,Source: X,May\ncap,smell,kind\n" + "x,a,e\nb,n,p\n" * 5, 10),
        ("cap,smell,kind\nz,y,q\n" + "x,a,e\nb,n,p\n" * 2, 5),
        ("name,2019,2020,kind\n1,1,2,e\n2,3,4,p\n", 2),
        ("400,402,class\n1,2,e\n3,4,p\n", 2),
        ("?,2,e\n3,4,p\n5,6,e\n", 3),
        ("1,2,e\n3,4,p\n", 2),
    ],
)
def test_a_header_is_told_from_a_first_sample(paceline, content, samples):
    assert paceline.json("inspect", save(content))["data"]["splits"][0]["samples"] == samples


def test_the_recipe_can_say_whether_there_is_a_header(paceline):
    table = save("7,8,e\n3,4,p\n5,6,e\n")
    assert paceline.fit(table, 2, "--epochs=1", *settings(data_header=True)).result["samples"] == 2


def test_columns_are_matched_by_name_and_ids_carried(paceline):
    rows = [["=id", "note", *ROWS[0]], *([f"00{i}", "x", *row] for i, row in enumerate(ROWS[1:]))]
    run = paceline.fit(save(rows), 2, "--label=kind", *settings(data_ids=["=id"], data_ignore=[2]))
    assert run.learned == paceline.fit(save(CLEAN, "clean.csv"), 2).learned
    new = save('PRICE,extra,colour,=id,size\n12,?,Blue,"=1+1,",0.5\n', "new.csv")
    (prediction,) = paceline.predict(run, new)
    assert prediction["probabilities"] == paceline.outputs(run, "table.csv")[4]
    assert (prediction["input"], prediction["ids"]) == ("new.csv:0", {"=id": "=1+1,"})
    header, row = csv.reader(io.StringIO(paceline.call("predict", run, new)))
    assert (header, row[:2]) == (["input", "'=id", "label", "cat", "dog"], ["new.csv:0", "'=1+1,"])
    assert paceline.predict(run, "table.csv")[1]["ids"] == {"=id": "001"}

    assert 'no column "kind", which holds the labels' in paceline.refusal("eval", run, new)
    assert 'no column "size"' in paceline.refusal("predict", run, save("price,colour\n1,red\n"))
    texts = save("price,colour,size\nhigh,red,big\n")
    assert "where a number is needed" in paceline.refusal("predict", run, texts)


def test_names_match_however_their_accents_are_stored(paceline):
    run = paceline.fit(save("größe,label\nKöln,é\nKo\u0308ln,e\u0301\nOslo,a\nOSLO,a\n"), 2)
    assert run.preprocessing["table"]["columns"][0]["categories"] == ["Köln", "OSLO", "Oslo"]
    assert 'has both "OSLO" and "Oslo", which count as different' in run.notes
    assert (
        paceline.outputs(run, save("GRO\u0308SSE\nKÖLN\n", "new.csv"))
        == paceline.outputs(run, "table.csv")[:1]
    )


def test_a_new_category_counts_as_none_with_a_warning(paceline):
    run = paceline.fit(save(CLEAN), 2, *settings(data_normalize="none"), "--epochs=0")
    (odds,) = paceline.outputs(run, save("size,colour,price\n0,pink,0\n", "new.csv"))
    assert '"pink", which was not trained on' in paceline.notes
    bias = np.exp(run.tensors["0.bias"])
    assert odds == pytest.approx(bias / bias.sum())


def test_only_rows_that_are_trained_on_give_fills_and_categories(paceline):
    rows = [["a", "b", "label"], *([2**i, f"c{i}", i % 2] for i in range(10))]
    a, b, _ = paceline.fit(save(rows), 2, *settings(data_validation=4)).preprocessing["table"][
        "columns"
    ]
    assert len(b["categories"]) == 6
    assert a["fill"] == pytest.approx(np.mean([2 ** int(name[1:]) for name in b["categories"]]))


def test_numbers_as_classes_sort_and_match_as_numbers(paceline):
    run = paceline.fit(save("label,a\n10,1\n9.0,2\n-1,3\n9,4\n"), 3)
    assert run.result["classes"] == ["-1", "9", "10"]
    scores = paceline.json("eval", run, save("a,label\n1,10.0\n", "new.csv"))
    assert sum(scores["confusion"][2]) == 1
    unknown = paceline.refusal("eval", run, save("a,label\n1,9\n1,8\n", "new.csv"))
    assert 'new.csv: line 3 has label "8"' in unknown


def test_a_folder_has_a_table_for_each_split(paceline):
    for name, rows in ("train", ROWS), ("val", ROWS[:3]), ("test", ROWS[:4]):
        save(rows, f"pets/pets_{name}.csv")
    result = paceline.fit("pets", 2).result
    assert (result["validation"]["samples"], result["test"]["samples"]) == (2, 3)
    other = paceline.fit(
        "pets", 2, *settings(data_test="pets/pets_val.csv", data_validation=0)
    ).result
    assert other["test"]["samples"] == 2
    assert "validation" not in other


PIXEL_NAMES = {
    "kaggle": [f"pixel{i}" for i in range(784)],
    "rows and columns": [f"{i // 28 + 1}x{i % 28 + 1}" for i in range(784)],
    "none": None,
}


@pytest.mark.parametrize("style", PIXEL_NAMES)
def test_kaggles_digits_are_images(paceline, style):
    images = np.random.default_rng(0).integers(0, 256, (6, 28, 28), np.uint8)
    pixels, names = images.reshape(6, -1).tolist(), PIXEL_NAMES[style]
    save([["label", *names]] if names else [], "digits/train.csv")
    with Path("digits/train.csv").open("a") as file:
        file.write(text_of([[i % 2, *row] for i, row in enumerate(pixels)]))
    save([names, *pixels] if names else pixels, "digits/test.csv")
    np.savez("same.npz", x=images, y=np.arange(6) % 2)

    run, same = paceline.fit("digits", 2), paceline.fit("same.npz", 2)
    assert "there will be no test score" in run.notes
    assert run.learned == same.learned
    save([PIXEL_NAMES["kaggle"], *pixels], "kaggle.csv")
    for model in run, same:
        for data in "digits", "digits/train.csv", "kaggle.csv":
            assert paceline.outputs(model, data) == paceline.outputs(same, "same.npz")
    save([[0.5, *pixels[0][1:]]], "scaled.csv")
    assert "whole numbers from 0 to 255" in paceline.refusal("predict", run, "scaled.csv")


def test_very_many_ids_stay_with_their_rows(paceline):
    ids = [f"u{row % 21_000}" for row in range(22_000)]
    table = save([["id", "a", "label"], *([name, row, row % 2] for row, name in enumerate(ids))])
    run = paceline.fit(table, 2, "--epochs=0", *settings(data_ids="id"))
    assert [row["ids"]["id"] for row in paceline.predict(run, table)] == ids


@pytest.mark.parametrize("note", ["plain", "two\nlines"])
def test_threads_that_share_a_large_table_read_the_same(paceline, note):
    values = np.random.default_rng(0).normal(size=(4000, 2)).round(4)
    rows = [
        [*row, note.replace("\n", "\n" + "x" * 600 + "\n").ljust(600, "y"), i % 2]
        for i, row in enumerate(values)
    ]
    table = save(text_of([["a", "b", "note", "label"], *rows], end="\r\n\r\n"))
    flags = ["--epochs=0", *settings(data_ignore=["note"])]
    one, two = (paceline.fit(table, 2, *flags, f"--threads={count}") for count in (1, 2))
    assert one.preprocessing["mean"] == pytest.approx(values.mean(0), abs=1e-6)
    assert paceline.outputs(one, table, "--threads=1") == paceline.outputs(
        two, table, "--threads=2"
    )
    content = Path(table).read_bytes()
    line = content.count(b"\n") + 1
    assert f"line {line}, column 2" in paceline.refusal_to_fit(
        save(content + b"1,x,n,0"), 2, *flags
    )
