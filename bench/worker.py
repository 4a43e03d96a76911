"""The process that runs one variant: it answers pickled requests until its input ends."""

import gc
import math
import os
import pickle
import sys
import time
from collections.abc import Iterator
from itertools import islice

import numpy as np

from bench.data import Indices, Preprocessing, load_split
from bench.errors import BenchError
from bench.job import Job, Trainer
from bench.recipe import Recipe
from bench.steps import Chunk, chunks
from bench.timing import Measurement, Trial
from bench.variants import Variant
from bench.weights import Floats, Weights

TEST_BATCH = 500


def _make_trainer(
    job: Job, variant: Variant, images: Floats, labels: Indices, chunk_steps: int
) -> Trainer:
    # Each peer is imported only here, and sizes its thread pool by the affinity mask.
    cores = sorted(os.sched_getaffinity(0))[: 1 if variant.one_thread else None]
    os.sched_setaffinity(0, cores)
    if variant.peer == "jax":
        from bench.jax_peer import JaxTrainer

        return JaxTrainer(job, variant, images, labels)
    from bench.torch_net import configure, configure_card
    from bench.torch_peer import TorchTrainer

    configure(len(cores), job.recipe.seed)
    if job.device == "cuda":
        configure_card(job.recipe.seed)
    return TorchTrainer(job, variant, images, labels, chunk_steps)


class Session:
    """A peer that has compiled its step and run one chunk."""

    def __init__(self, job: Job, variant: Variant, chunk_steps: int) -> None:
        split, data = load_split(job.data_folder, train=True), job.recipe.data
        self._preprocessing = Preprocessing.fit(split.images, data.normalize, data.pad)
        self._data_folder, self._labels, self._chunk_steps = (
            job.data_folder,
            split.labels,
            chunk_steps,
        )
        images = self._preprocessing.apply(split.images)
        self._trainer = _make_trainer(job, variant, images, split.labels, chunk_steps)
        self._chunks = chunks(job.recipe, split.labels, chunk_steps)
        self._trainer.train(next(self._chunks))
        # Later collections need not walk the millions of objects that imports left.
        gc.freeze()

    def measure(self, seconds: float) -> Measurement:
        """Trains for at least `seconds`. The loss is the last chunk's."""
        samples, elapsed, loss = self._train(self._chunks, seconds)
        return Measurement(samples / elapsed, loss)

    def trial(self, recipe: Recipe) -> Trial:
        """Trains afresh on this recipe's batches and rates, which must fill whole chunks."""
        count, rest = divmod(recipe.train.total_steps(len(self._labels)), self._chunk_steps)
        assert rest == 0
        self._trainer.restart()
        run = islice(chunks(recipe, self._labels, self._chunk_steps), count)
        samples, elapsed, loss = self._train(run, math.inf)
        return Trial(samples / elapsed, loss, self._test_accuracy(), elapsed)

    def prepare_trial(self) -> None:
        """Compiles and tunes the test pass."""
        self._test_accuracy(TEST_BATCH)

    def weights(self) -> Weights:
        return self._trainer.weights()

    def _train(self, source: Iterator[Chunk], seconds: float) -> tuple[int, float, float]:
        """The samples, the seconds and the last chunk's loss."""
        samples, elapsed, loss = 0, 0.0, math.nan
        for chunk in source:
            start = time.perf_counter()
            loss = self._trainer.train(chunk)
            elapsed += time.perf_counter() - start
            samples += chunk.batches.size
            if elapsed >= seconds:
                break
        if not math.isfinite(loss):
            raise BenchError(f"the loss became {loss}")
        return samples, elapsed, loss

    def _test_accuracy(self, samples: int | None = None) -> float:
        test = load_split(self._data_folder, train=False)
        images = self._preprocessing.apply(test.images[:samples])
        batches = np.split(images, range(TEST_BATCH, len(images), TEST_BATCH))
        classes = np.concatenate([self._trainer.classify(batch) for batch in batches])
        return float(np.mean(classes == test.labels[:samples]))


def main() -> None:
    # Whatever a library prints must stay out of the answers.
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    requests = os.fdopen(sys.stdin.fileno(), "rb")
    session = Session(*pickle.load(requests))
    while requests.peek(1):
        method, *arguments = pickle.load(requests)
        pickle.dump(getattr(session, method)(*arguments), answers)
        answers.flush()


if __name__ == "__main__":
    main()
