from pathlib import Path

import pytest
from import_jobs import (
    caffe,
    comments,
    imported,
    rudra,
)


@pytest.mark.parametrize("write", [caffe, rudra])
@pytest.mark.parametrize("line_end", ["\r\n", "\r", " \t# é }\n\n"])
def test_files_as_editors_save_them(paceline, write, line_end):
    file = write()
    clean = paceline.call("import", file)
    for path in filter(Path.is_file, Path().iterdir()):
        text = "\ufeff# A title\n" + path.read_text().replace(" ", "\t")
        path.write_bytes(text.replace("\n", line_end).encode())
    assert paceline.json("import", file) == {"recipe": clean}


def test_a_name_cannot_leave_its_comment(paceline):
    recipe = imported(paceline, caffe(snapshot_prefix=r'"a\nseed = 5\r\000\377\033[2J"'))
    assert recipe["seed"] == 0
    assert r"a\x0aseed" in comments().lower()


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.prototxt", b"", "just one of net"),
        ("a.prototxt", b'name: "net"\nlayer {}', "give import the solver"),
        ("a.prototxt", "net: 'a'".encode("utf-16"), "UTF-16"),
        ("a.prototxt", b"#" * 2_000_001, "larger than"),
        ("a.prototxt", b"a {" * 500_000, "too deep"),
        ("a.prototxt", b"a: " + b"[" * 500_000, "too deep"),
        ("a.prototxt", b"net_param {" + b"layer {} " * 10_001 + b"}", "more layers"),
        ("a.cnn", b"{\nlayerType = input\n}", "give import the .cfg"),
        ("a.cfg", b"{\na = 1\n", "a.cfg:1: this block has no closing brace"),
        ("a.cfg", b"{\n}\nnumEpochs = 1", "a.cfg:3: numEpochs = 1 is outside any block"),
        ("a.cfg", b"{\n" + b"".join(b"k%d=1\n" % key for key in range(2000)), "at most 1000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_refused(paceline, name, content, words):
    Path(name).write_bytes(content)
    assert words in paceline.refusal("import", name)
