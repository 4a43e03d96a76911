"""Trains and tests a recipe in PyTorch, tuned for the least time as a whole process.

Usage: python -m bench.torch_script RECIPE DATA_FOLDER THREADS fp32|bf16

It runs eagerly, since starting torch.compile takes longer than it saves, even from a warm cache.
"""

import gc
import json
import os
import sys
import time
from contextlib import nullcontext
from pathlib import Path


def train_and_test(recipe_path: Path, folder: Path, threads: int, bf16: bool) -> dict[str, object]:
    # Imported here, after the garbage collector is off: it slows PyTorch's import.
    import numpy as np
    import torch
    import torch.nn.functional as F

    from bench import recipe, steps
    from bench.data import Preprocessing, load_split
    from bench.job import Job
    from bench.torch_net import Net, configure
    from bench.torch_update import FusedUpdate

    settings = recipe.load(recipe_path)
    configure(threads, settings.seed)
    job = Job.plan(settings, folder)
    train, test = load_split(folder, train=True), load_split(folder, train=False)
    preprocessing = Preprocessing.fit(train.images, settings.data.normalize, settings.data.pad)
    scale, shift = torch.from_numpy(preprocessing.scale), torch.from_numpy(preprocessing.shift)
    net = Net(job.layers, job.initial_weights(), channels_first=False)
    update = FusedUpdate(settings.optimizer, net.parameters)

    def inputs(stored: torch.Tensor) -> torch.Tensor:
        # A batch at a time: a float copy of all the data would cost more.
        return stored.to(torch.float32, memory_format=torch.channels_last).mul_(scale).add_(shift)

    images = torch.from_numpy(preprocessing.padded(train.images))
    labels = torch.from_numpy(train.labels)
    random = np.random.default_rng(settings.seed)
    batches: list[torch.Tensor] = []
    start = time.perf_counter()
    for step in range(settings.train.total_steps(len(labels))):
        if not batches:
            order = steps.epoch_order(settings.data.sampler, train.labels, random)
            batches = list(torch.from_numpy(order).split(settings.train.batch_size))
        batch = batches.pop(0)
        with torch.autocast("cpu", torch.bfloat16) if bf16 else nullcontext():
            scores = net.for_training(inputs(images.index_select(0, batch))).float()
        targets = labels.index_select(0, batch)
        loss = F.cross_entropy(scores, targets, label_smoothing=settings.model.label_smoothing)
        update.step(loss, steps.learning_rate(settings, step, len(labels)))
    train_seconds = time.perf_counter() - start

    with torch.inference_mode():
        parts = torch.from_numpy(preprocessing.padded(test.images)).split(settings.train.batch_size)
        answers = torch.cat([net.for_testing(inputs(part)).argmax(1) for part in parts])
    accuracy = float(np.mean(answers.numpy() == test.labels))
    return {"train_seconds": train_seconds, "test": {"accuracy": accuracy}}


if __name__ == "__main__":
    gc.disable()
    result = train_and_test(
        Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]), sys.argv[4] == "bf16"
    )
    print(json.dumps(result), flush=True)
    os._exit(0)  # Skips the interpreter's slow teardown.
