"""Small data, recipes and learners."""

import numpy as np

import paceline


def dense(units):
    return {"type": "dense", "units": units}


def recipe(*layers, loss="cross_entropy", **sections):
    return {
        "model": {"loss": loss, "layers": layers or None},
        "train": {"epochs": 4, "batch_size": 32},
        "optimizer": {"learning_rate": 0.1},
    } | sections


MLP = recipe(dense(16), {"type": "relu"}, dense(3))
CONV = recipe({"type": "conv", "filters": 4, "kernel": 3}, {"type": "relu"}, dense(3))


def clouds(count=300, seed=0):
    random = np.random.default_rng(seed)
    y = np.arange(count) % 3
    return (random.normal(size=(count, 5)) + 5 * np.eye(5)[y]).astype(np.float32), y


def pictures(count=150):
    """N x 6 x 7 x 3, with a bright channel for each class."""
    y = np.arange(count) % 3
    noise = np.random.default_rng(0).integers(0, 100, (count, 6, 7, 3))
    return (noise + 150 * np.eye(3)[y][:, None, None]).astype(np.uint8), y


def train(*arguments, **options):
    return paceline.train(*arguments, **{"progress": False} | options)


def assert_same_weights(one, other, tolerance=0):
    assert one.weights.keys() == other.weights.keys()
    for name, values in one.weights.items():
        np.testing.assert_allclose(values, other.weights[name], rtol=0, atol=tolerance)


class Linear(paceline.Learner):
    """What a recipe's one dense layer computes, if it starts at zero."""

    def __init__(self, task):
        super().__init__(task)
        self.prefix = "0." if len(task.input_shape) == 1 else "1."

    def initial_weights(self):
        outputs, inputs = self.task.outputs, np.prod(self.task.input_shape)
        tensors = {"weight": np.zeros((outputs, inputs)), "bias": np.zeros(outputs)}
        return {self.prefix + name: values for name, values in tensors.items()}

    def infer(self, weights, inputs):
        rows = inputs.reshape(len(inputs), -1)
        return rows @ weights[self.prefix + "weight"].T + weights[self.prefix + "bias"]

    def gradient(self, weights, inputs, labels):
        outputs = self.infer(weights, inputs)
        if self.task.outputs == 1:
            errors = outputs - labels[:, None]
            loss, slopes = np.mean(errors**2), 2 * errors / len(labels)
        else:
            odds = np.exp(outputs - outputs.max(1, keepdims=True))
            shares, hot = odds / odds.sum(1, keepdims=True), np.eye(self.task.outputs)[labels]
            loss, slopes = -np.log((shares * hot).sum(1)).mean(), (shares - hot) / len(labels)
        found = {"weight": slopes.T @ inputs.reshape(len(inputs), -1), "bias": slopes.sum(0)}
        return loss, outputs, {self.prefix + name: values for name, values in found.items()}
