import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
from harness import Program
from toys import CONV, MLP, assert_same_weights, clouds, dense, pictures, recipe, train

import paceline

# The limit is there so that a test fails, and does not hang, if nothing else ends its run.
ENDLESS = {"epochs": 10**9, "time_limit": 30}


def test_arrays_give_the_model_that_the_command_makes_of_their_files():
    x, y = pictures()
    np.savez("data.npz", x=x, y=y)
    program = Program()
    run = program.train(program.recipe(list(CONV["model"]["layers"])), "data.npz")
    for data in (x, y), ("data.npz",):
        model = train(Path("net.toml"), *data)
        model.save("own.safetensors")
        assert Path("own.safetensors").read_bytes() == run.model.read_bytes()
        assert model.run.train_loss == run.result["train_loss"]


def test_it_writes_files_only_when_asked():
    assert train(MLP, *clouds()).run.run_dir is None
    assert list(Path().iterdir()) == []
    model = train(MLP, *clouds(), out="run")
    assert "data in memory" in (model.run.run_dir / "report.html").read_text()
    assert_same_weights(paceline.load("run"), model)


def test_a_built_in_recipe_takes_arrays_in_place_of_its_data():
    x = np.random.default_rng(0).integers(0, 255, (50, 28, 28), np.uint8)
    assert train("mnist", x, np.arange(50) % 10).run.samples == 50


@pytest.mark.parametrize(
    "layout",
    [
        lambda x: x.astype(np.float64),
        lambda x: x.astype(">f4"),
        lambda x: x.astype(np.longdouble),
        lambda x: x.astype(object),
        lambda x: x.astype(np.int16),
        lambda x: x.astype(np.float16),
        np.asfortranarray,
        lambda x: x[::-1].copy()[::-1],
        lambda x: np.repeat(x, 2, axis=1)[:, ::2],
        lambda x: np.frombuffer(b"." + x.tobytes(), x.dtype, offset=1).reshape(x.shape),
        lambda x: np.ma.masked_array(x),
        lambda x: x.tolist(),
    ],
)
def test_every_layout_of_the_same_numbers_gives_the_same_model(layout):
    x, y = clouds()
    x = x.round()
    assert_same_weights(train(MLP, layout(x), y), train(MLP, x, y))


def test_channels_may_come_first():
    x, y = pictures()
    model = train(CONV, x, y)
    first = np.ascontiguousarray(x.transpose(0, 3, 1, 2))
    assert_same_weights(train(CONV, first, y), model)
    assert (model.predict_proba(first) == model.predict_proba(x)).all()
    assert train(CONV, x, y, channels="first").input_shape == (6, 7, 3)


def test_arrays_are_not_copied():
    script = """
import resource, numpy as np, paceline
peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
x, y = np.ones((50_000, 1000), np.float32), np.arange(50_000) % 2
before = peak()
model = paceline.train({"model": {"layers": [{"type": "dense", "units": 2}]}}, x, y, epochs=1)
model.predict(x)
print((peak() - before) / x.nbytes)
"""
    assert float(subprocess.check_output([sys.executable, "-c", script])) < 0.25


@pytest.mark.parametrize(
    "classes", [["b", "a", "é"], [7, -2, 100], [2.0, 0.0, 1.0], ["10", "2", "1"], [True, False]]
)
def test_labels_come_back_as_they_went_in(classes):
    x, y = clouds()
    labels = np.array(classes)[y % len(classes)]
    predicted = train(recipe(dense(len(classes))), x, labels).predict(x)
    assert predicted.dtype == labels.dtype
    assert (predicted == labels).mean() > 0.98


def test_classes_may_be_given_in_any_order_and_need_not_occur():
    x, y = clouds()
    weighted = {"model.class_weights": "balanced", "model.label_smoothing": 0.1}
    model = train(recipe(dense(4)), x, y, classes=[2, 9, 1, 0], overrides=weighted)
    assert model.classes.tolist() == [2, 9, 1, 0]
    assert (model.predict_proba(x).argmax(1) == np.array([3, 2, 0])[y]).mean() > 0.98


def test_history_and_scores_tell_of_the_splits_that_were_given():
    validation, test = clouds(60, seed=1), clouds(90, seed=2)
    held_out = MLP | {"data": {"validation": 0.5}}
    model = train(held_out, *clouds(), validation=validation, test=test)
    assert [(entry.epoch, entry.step) for entry in model.history] == [
        (n, 10 * n) for n in (1, 2, 3, 4)
    ]
    assert model.history[-1].loss == model.run.train_loss
    best = model.history[model.run.best_step // 10 - 1]
    assert best.validation_loss == model.run.validation.loss
    assert model.evaluate(*validation).loss == pytest.approx(best.validation_loss)
    assert model.run.test.confusion.sum(1).tolist() == [30, 30, 30]


def test_a_last_validation_joins_the_last_epochs_entry():
    never = {"train.validate_every": "never"}
    history = train(MLP, *clouds(), validation=30, overrides=never).history
    assert [entry.validation_loss is None for entry in history] == [True, True, True, False]


def halve(progress, control):
    control.learning_rate /= 2


def test_a_callback_that_halves_the_rate_is_a_schedule():
    steered = train(MLP, *clouds(), callbacks=[halve])
    assert [entry.learning_rate for entry in steered.history] == [0.1, 0.05, 0.025, 0.0125]
    schedule = {"schedule": {"type": "exponential", "gamma": 0.5}}
    assert_same_weights(steered, train(MLP, *clouds(), overrides=schedule))


def test_a_callback_can_finish_the_run():
    def stop(progress, control):
        control.stop = progress.epoch == 2

    model = train(MLP, *clouds(), callbacks=[stop], test=clouds(30))
    assert (model.run.stop_reason, model.run.test.samples) == ("callback", 30)
    assert_same_weights(model, train(MLP, *clouds(), epochs=2))


def test_a_callbacks_exception_comes_through():
    with pytest.raises(ZeroDivisionError):
        train(MLP, *clouds(), callbacks=[lambda progress, control: 1 / 0])


def test_ctrl_c_saves_a_run_that_then_goes_on_as_if_unbroken():
    def interrupt(progress, control):
        if progress.epoch == 1:
            os.kill(os.getpid(), signal.SIGINT)

    with pytest.raises(KeyboardInterrupt) as caught:
        train(MLP, *clouds(), out="run", callbacks=[halve, interrupt])
    assert caught.value.model.run.steps == 10
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    with pytest.raises(paceline.InputError, match="finish it"):
        paceline.load("run")
    resumed = train(MLP, *clouds(), out="run", resume=True, callbacks=[halve])
    assert_same_weights(resumed, train(MLP, *clouds(), callbacks=[halve]))


def test_other_threads_run_during_training():
    # Only the timer's thread can interrupt it.
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt) as caught:
        train(recipe(dense(500), dense(3)), *clouds(3000), learning_rate=1e-3, **ENDLESS)
    assert caught.value.model.run.stop_reason == "interrupted"


def test_another_signals_handler_can_end_the_run():
    def expire(*_):
        raise TimeoutError

    earlier = signal.signal(signal.SIGALRM, expire)
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    with pytest.raises(TimeoutError):
        train(MLP, *clouds(3000), **ENDLESS)
    signal.signal(signal.SIGALRM, earlier)


def test_a_time_limit_returns_the_latest_weights():
    model = train(MLP, *clouds(), time_limit=0)
    assert model.run.stop_reason == "time_limit"
    assert_same_weights(model, train(MLP, *clouds(), epochs=1))


def test_progress_and_warnings_go_where_python_has_them(capsys):
    paceline.train(MLP, *clouds())
    assert "epoch 4/4" in capsys.readouterr().err
    with pytest.warns(paceline.PacelineWarning, match="train.steps is dropped") as caught:
        paceline.train(MLP | {"train": {"steps": 5}}, *clouds(), epochs=1, progress=False)
    assert caught[0].filename == __file__
    assert capsys.readouterr().err == ""


def test_sorted_classes_in_order_get_a_warning():
    x, y = clouds()
    with pytest.warns(paceline.PacelineWarning, match="sorted by class"):
        train(MLP, x, np.sort(y), overrides={"data.sampler": "in_order"})


def test_it_starts_from_a_model_its_file_or_its_weights():
    in_order = MLP | {"data": {"sampler": "in_order"}}
    first = train(in_order, *clouds(), epochs=1)
    first.save("first.safetensors")
    both = train(in_order, *clouds(), epochs=2)
    for init in first, first.weights, "first.safetensors":
        assert_same_weights(train(in_order, *clouds(), epochs=1, init=init), both)


def test_a_suggested_recipe_learns_a_regression():
    x, _ = clouds(600)
    y = 1000 + 50 * x[:, 0] - 20 * x[:, 4]
    model = train(paceline.suggest(x, y), x, y)
    assert model.classes is None
    assert model.evaluate(x, y).r2 > 0.97
    assert np.sqrt(np.mean((model.predict(x) - y) ** 2)) == pytest.approx(
        model.evaluate(x, y).rmse, rel=1e-3
    )


def test_a_recipe_takes_numpys_numbers_and_keys_by_epoch():
    sections = {"train": {"epochs": np.int64(2), "batch_size": {1: 100, 2: 150}}}
    assert train(MLP | sections, *clouds(), learning_rate=np.float32(0.5)).run.steps == 5


X, Y = clouds()
WITH_NAN = np.where(np.arange(300)[:, None] == 7, np.nan, X)


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((MLP, X), {}, "x needs its labels"),
        ((MLP, X, Y[1:]), {}, "x has 300 samples, but y has 299 labels"),
        ((MLP, X[:0], Y[:0]), {}, r"x is empty: its shape is \(0, 5\)"),
        ((MLP, X[:, 0], Y), {}, "x has one axis"),
        ((MLP, WITH_NAN, Y), {}, "value 0 of sample 7"),
        ((MLP, np.ma.masked_invalid(WITH_NAN), Y), {}, "masked"),
        ((MLP, X.astype(str), Y), {}, "must hold real numbers"),
        ((MLP, X.astype(complex), Y), {}, "must hold real numbers"),
        ((MLP, [[1, 2], [3]], [0, 1]), {}, "x is no array"),
        ((MLP, X, Y + 0.5), {}, "not a class number"),
        ((MLP, X, np.array(["a", None] * 150)), {}, r"label 1 \(from 0\) is None"),
        ((MLP, X, Y), {"validation": (X[:, 1:], Y)}, "samples of validation x are 4"),
        ((MLP, X, Y), {"validation": X}, "must be a pair"),
        ((MLP, X, Y), {"classes": [0, 1, 5]}, "not among the classes"),
        ((MLP, X, Y), {"classes": [0.4, 1, 2]}, "whole numbers or text"),
        ((MLP, X, Y), {"test": 0.2}, "test must be a pair"),
        ((MLP, np.zeros((300, 3, 3, 3)), Y), {}, "channels first or last"),
        ((MLP, X, Y), {"resume": True}, "needs a run folder"),
        ((MLP, X, Y), {"device": "gpu"}, "'cpu', 'cuda', not 'gpu'"),
        ((MLP, X, Y), {"init": {"0.weight": X}}, r"0.weight has shape \[300, 5\]"),
        ((MLP, X, Y), {"overrides": {"data.ignore": [1]}}, "is no table"),
        ((MLP, "data.csv", Y), {}, "y goes with an array"),
        ((MLP, os.fsdecode(b"caf\xe9.csv")), {}, "neither a file"),
        ((MLP | {"trian": {}}, X, Y), {}, "^the recipe: unknown key trian; did you mean train"),
        ((MLP | {"seed": object()}, X, Y), {}, "a recipe holds numbers"),
        (({}, X, Y), {}, "model.layers is missing"),
        ((X, Y), {}, "a recipe is a name, a path or a dict"),
        ((recipe(dense(1), loss="mse"), X, X), {}, "one number for each sample"),
        (
            (MLP, X, Y),
            {"callbacks": [lambda _, control: setattr(control, "learning_rate", -1)]},
            "set the learning rate to -1",
        ),
    ],
)
def test_wrong_input_is_a_value_error_that_names_the_cause(arguments, options, message):
    with pytest.raises(ValueError, match=message) as caught:
        train(*arguments, **options)
    assert caught.type is paceline.InputError


def test_divergence_is_a_runtime_error():
    with pytest.raises(RuntimeError, match="diverged") as caught:
        train(MLP, X, Y, learning_rate=1e30)
    assert caught.type is paceline.RunError


def test_importing_it_imports_no_large_package():
    script = "import sys, paceline; print({'torch', 'sklearn', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
