"""Halves the rate whenever validation shows no gain, and stops once it is tiny, as CNTK's does.

    mpirun -n 2 python data_parallel.py [DATA]

Only the first worker's callback is called, and all follow it.
"""

import math
import sys

import paceline

RECIPE = {
    "model": {
        "layers": [
            {"type": "conv", "filters": 16, "kernel": 5},
            {"type": "relu"},
            {"type": "max_pool", "size": 2},
            {"type": "dense", "units": 10},
        ]
    },
    "train": {"epochs": 40, "batch_size": 128, "monitor": "loss"},
    "optimizer": {"learning_rate": 0.04, "momentum": 0.9},
}


class HalveOnPlateau:
    def __init__(self, floor: float) -> None:
        self.floor = floor
        self.previous_loss = math.inf

    def __call__(self, progress: paceline.Progress, control: paceline.Control) -> None:
        loss = progress.validation_loss
        if loss is None:
            return
        if loss > 0.99 * self.previous_loss:
            control.learning_rate /= 2
            control.stop = control.learning_rate < self.floor
        self.previous_loss = loss


data = sys.argv[1] if len(sys.argv) > 1 else "fashion-mnist"
model = paceline.train(RECIPE, data, validation=0.1, callbacks=[HalveOnPlateau(floor=0.004)])
if paceline.rank() == 0:
    print(f"{len(model.history)} epochs, accuracy {model.evaluate(data).accuracy}")
    model.save("model.safetensors")
