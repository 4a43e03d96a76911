import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from harness import Program
from PIL import Image
from toys import CONV, MLP, clouds, dense, pictures, recipe, train

import paceline

COLUMNS = list("abcde")


def test_it_predicts_alike_after_saving_pickling_and_exporting():
    x, y = pictures()
    model = train(CONV, x, y)
    expected = model.predict_proba(x)
    model.save("model.safetensors")
    for other in paceline.load("model.safetensors"), pickle.loads(pickle.dumps(model)):
        assert (other.predict_proba(x) == expected).all()
        assert (other.predict(x) == y).all()
    model.export("model.onnx")
    session = onnxruntime.InferenceSession("model.onnx")
    feed = {session.get_inputs()[0].name: x.transpose(0, 3, 1, 2).astype(np.float32)}
    np.testing.assert_allclose(session.run(None, feed)[0], expected, atol=1e-5)


def test_names_that_only_look_like_numbers_stay_text():
    x, y = clouds()
    train(MLP, x, np.array(["007", "1", "2"])[y]).save("model.safetensors")
    assert paceline.load("model.safetensors").classes.tolist() == ["1", "2", "007"]


def test_it_predicts_image_files():
    x, y = pictures()
    files = [f"{index}.png" for index in range(3)]
    for file, image in zip(files, x, strict=False):
        Image.fromarray(image).save(file)
    model = train(CONV, x, y)
    assert model.predict(files).tolist() == [0, 1, 2]
    assert model.predict(files[1]).tolist() == [1]


def test_columns_are_matched_by_name_in_frames_and_files():
    x, y = clouds()
    frame = pd.DataFrame(x, columns=COLUMNS)
    shuffled = frame[COLUMNS[::-1]]
    model = train(MLP, frame, pd.Series(y), validation=(shuffled, y))
    assert model.run.validation.accuracy > 0.98
    expected = model.predict_proba(x)
    assert (model.predict_proba(shuffled.assign(extra="text")) == expected).all()
    with pytest.raises(paceline.InputError, match=r"lacks columns .*: c"):
        model.predict(frame.drop(columns="c"))

    model.save("model.safetensors")
    shuffled.to_csv("new.csv", index=False)
    np.testing.assert_allclose(Program().outputs("model.safetensors", "new.csv"), expected, 1e-4)
    shuffled.assign(label=y).to_csv("labelled.csv", index=False)
    assert model.evaluate("labelled.csv").accuracy == model.evaluate(x, y).accuracy
    assert train(MLP, frame, y, test="labelled.csv").run.test.accuracy > 0.98

    model.export("model.onnx")
    session = onnxruntime.InferenceSession("model.onnx")
    exported = session.run(None, {session.get_inputs()[0].name: x})[0]
    np.testing.assert_allclose(exported, expected, atol=1e-5)


def test_a_frame_gives_the_model_of_its_csv_file():
    x, y = clouds()
    frame = pd.DataFrame(x.round(), columns=COLUMNS).assign(species=y)
    frame.to_csv("data.csv", index=False)
    frame.assign(b=np.nan).to_csv("gaps.csv", index=False)
    own, read = train(MLP, frame[COLUMNS], frame["species"]), train(MLP, "data.csv")
    assert own.evaluate("gaps.csv").loss == pytest.approx(read.evaluate("gaps.csv").loss)
    with pytest.warns(paceline.PacelineWarning, match="is the label among the inputs"):
        train(MLP, frame, frame["species"])


@pytest.mark.parametrize("columns", [range(5), ["a", 1, "c", 2.5, "label"]])
def test_names_need_not_be_text(columns):
    x, y = clouds()
    frame = pd.DataFrame(x, columns=columns)
    model = train(MLP, frame, y)
    assert (model.predict_proba(frame.iloc[:, ::-1]) == model.predict_proba(x)).all()


def test_saving_replaces_nothing_but_a_model():
    model = train(MLP, *clouds())
    Path("data.csv").write_text("a,b")
    with pytest.raises(paceline.InputError, match="not a model"):
        model.save("data.csv")
    assert Path("data.csv").read_text() == "a,b"
    model.save("mine")
    train(MLP, *clouds(), epochs=1).save("mine")
    assert paceline.load("mine").evaluate(*clouds()).loss > model.evaluate(*clouds()).loss


@pytest.mark.parametrize(
    "work",
    [
        "model.predict(x)",
        "paceline.train(MLP, x, y, callbacks=lambda *_: sum(range(10**5)))",
        "train(recipe(), x, y, learner=Linear)",
    ],
)
def test_a_daemon_thread_may_be_at_work_when_python_exits(work):
    script = f"""
import threading, time, paceline
from toys import *
x, y = clouds(3000)
model = train(MLP, x, y)
def serve():
    while True: {work}
threading.Thread(target=serve, daemon=True).start()
time.sleep(0.1)
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parent)
    assert done.returncode == 0


def test_a_frame_is_refused_where_a_file_had_categories():
    x, y = clouds()
    frame = pd.DataFrame(x, columns=COLUMNS).assign(kind=["u", "v"] * 150, label=y)
    frame.to_csv("data.csv", index=False)
    with pytest.raises(paceline.InputError, match="CSV"):
        train(MLP, "data.csv").predict(frame)
    with pytest.raises(paceline.InputError, match="Encode its categories"):
        train(MLP, frame, y)


def test_samples_that_do_not_fit_are_refused():
    x, y = pictures()
    model = train(CONV, x, y)
    with pytest.raises(paceline.InputError, match="trained on bytes"):
        model.predict(x / 255)
    with pytest.raises(paceline.InputError, match="the model takes 3x6x7"):
        model.predict(x[0])
    with pytest.raises(paceline.InputError, match="needs its labels"):
        model.evaluate(x)


def wide_model():
    """It is large enough to predict on two threads."""
    x, y = clouds(3000)
    return train(recipe(dense(2000), dense(3)), x, y, epochs=0, threads=2), x


def test_threads_can_share_it():
    model, x = wide_model()
    parts = [x[start:] for start in range(0, 3000, 50)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(model.predict_proba, parts))
    for part, found in zip(parts, together, strict=True):
        assert (found == model.predict_proba(part)).all()


@pytest.mark.filterwarnings("ignore:.*multi-threaded")
def test_a_forked_process_can_go_on_using_it():
    model, x = wide_model()
    expected = model.predict(x)
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()
    child = context.Process(target=lambda: results.put((model.predict(x) == expected).all()))
    child.start()
    child.join(60)
    child.kill()
    assert child.exitcode == 0
    assert results.get()
