import gc
import pickle

import numpy as np
import pytest
from toys import Linear, assert_same_weights, clouds, dense, pictures, recipe, train

import paceline

ZEROED = dense(3) | {"init": "zeros", "bias_init": "zeros"}
SIMULATED = {"workers": 3, "simulate": True}


@pytest.mark.parametrize(
    ("sections", "options"),
    [
        ({}, {}),
        ({"optimizer": {"type": "adamw", "clip_norm": 0.5}, "schedule": {"type": "cosine"}}, {}),
        ({"data": {"pad": 1}, "augment": {"shift": 1, "flip": True, "rotate": 20}}, {}),
        ({"train": {"epochs": 2, "batch_size": 149}}, SIMULATED),
        ({"parallel": {"strategy": "parameter_server", "sync": "hard"}}, SIMULATED),
        ({"parallel": {"strategy": "elastic", "period": 2}}, SIMULATED),
        ({"parallel": {"strategy": "block_momentum", "period": 2}}, SIMULATED),
    ],
)
def test_it_trains_as_the_same_layers_do(sections, options):
    x, y = pictures()
    own = train(recipe(**sections), x, y, learner=Linear, **options)
    layers = train(recipe(ZEROED, **sections), x, y, **options)
    assert_same_weights(own, layers, 1e-5)
    assert own.history[0].loss == pytest.approx(layers.history[0].loss, rel=1e-4)
    assert own.history[-1].accuracy == layers.history[-1].accuracy
    np.testing.assert_allclose(own.predict_proba(x), layers.predict_proba(x), atol=1e-5)


def test_a_regression_is_reported_in_the_targets_units():
    x, _ = clouds(600)
    y = 1000 + 50 * x[:, 0]
    own = train(recipe(loss="mse"), x, y, learner=Linear)
    layers = train(recipe(ZEROED | {"units": 1}, loss="mse"), x, y)
    assert own.history[0].loss == pytest.approx(layers.history[0].loss, rel=1e-4)
    np.testing.assert_allclose(own.predict(x), layers.predict(x), rtol=1e-5)


class Counting(Linear):
    def initial_statistics(self):
        return {"seen": np.zeros(())}

    def gradient(self, weights, inputs, labels):
        weights["seen"] += len(inputs)
        return super().gradient(weights, inputs, labels)


def test_statistics_are_averaged_over_the_workers():
    model = train(recipe(), *clouds(), learner=Counting, batch_size=30, **SIMULATED)
    assert model.weights["seen"] == pytest.approx(4 * 300 / 3)


def test_its_run_resumes_and_its_model_loads_with_it_alone():
    x, y = clouds()
    momentum = recipe(optimizer={"momentum": 0.9})
    train(momentum, x, y, learner=Counting, out="run", time_limit=0)
    with pytest.raises(paceline.InputError, match="learner's tensors"):
        train(momentum, x, y, learner=Linear, out="run", resume=True)
    model = train(momentum, x, y, learner=Counting, out="run", resume=True)
    assert_same_weights(model, train(momentum, x, y, learner=Counting))

    for other in paceline.load("run", learner=Counting), pickle.loads(pickle.dumps(model)):
        assert (other.predict_proba(x) == model.predict_proba(x)).all()
    with pytest.raises(paceline.InputError, match="learner that trained it"):
        paceline.load("run")
    with pytest.raises(paceline.InputError, match="seen is absent in the learner"):
        paceline.load("run", learner=Linear)
    with pytest.raises(paceline.InputError, match="cannot be exported"):
        model.export("model.onnx")


def test_arrays_that_it_keeps_outlive_the_run():
    kept = []

    class Keeping(Linear):
        def gradient(self, weights, inputs, labels):
            kept.append(weights["0.bias"])
            return super().gradient(weights, inputs, labels)

    bias = train(recipe(), *clouds(), learner=Keeping).weights["0.bias"]
    gc.collect()
    assert (kept[0] == bias).all()


def changed(change):
    class Changed(Linear):
        def gradient(self, *arguments):
            return change(*super().gradient(*arguments))

    return Changed


@pytest.mark.parametrize(
    ("learner", "options", "message"),
    [
        (changed(lambda loss, out, found: (loss, out.T, found)), {}, r"\(3, 32\), not \(32, 3\)"),
        (changed(lambda loss, out, found: (loss, out, {})), {}, "differ in .*0.bias"),
        (
            changed(lambda loss, out, found: (loss, out, found | {"0.bias": 0.0})),
            {},
            "gradient of 0.bias has the shape",
        ),
        (Linear, {"overrides": {"model.layers": [dense(3)]}}, "must be left out"),
        (Linear, {"overrides": {"model.label_smoothing": 0.1}}, "label_smoothing needs"),
        (Linear, {"stages": 2, "simulate": True}, "--stages needs"),
        (Linear(paceline.Task((5,), 3, 0)), {}, "must be a subclass"),
    ],
)
def test_what_cannot_work_is_refused(learner, options, message):
    with pytest.raises(paceline.InputError, match=message):
        train(recipe(), *clouds(), learner=learner, **options)


@pytest.mark.parametrize("strategy", ["allreduce", "parameter_server"])
def test_its_exception_comes_through_from_any_worker(strategy):
    failing = changed(lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        train(recipe(parallel={"strategy": strategy}), *clouds(), learner=failing, **SIMULATED)
