"""The process that runs one variant: it answers pickled requests until its input ends."""

import gc
import math
import os
import pickle
import sys
import time

from bench.data import Indices, Preprocessing, load_split
from bench.errors import BenchError
from bench.job import Job, Trainer
from bench.steps import chunks
from bench.timing import Measurement
from bench.variants import Variant
from bench.weights import Floats, Weights


def _make_trainer(job: Job, variant: Variant, images: Floats, labels: Indices) -> Trainer:
    # Each peer is imported only here, and sizes its thread pool by the affinity mask.
    cores = sorted(os.sched_getaffinity(0))[: 1 if variant.one_thread else None]
    os.sched_setaffinity(0, cores)
    if variant.peer == "jax":
        from bench.jax_peer import JaxTrainer

        return JaxTrainer(job, variant, images, labels)
    from bench.torch_net import configure
    from bench.torch_peer import TorchTrainer

    configure(len(cores), job.recipe.seed)
    return TorchTrainer(job, variant, images, labels)


class Session:
    """A peer that has compiled its step and run one chunk."""

    def __init__(self, job: Job, variant: Variant, chunk_steps: int) -> None:
        split, data = load_split(job.data_folder, train=True), job.recipe.data
        images = Preprocessing.fit(split.images, data.normalize, data.pad).apply(split.images)
        self._trainer = _make_trainer(job, variant, images, split.labels)
        self._chunks = chunks(job.recipe, split.labels, chunk_steps)
        self._trainer.train(next(self._chunks))
        # Later collections need not walk the millions of objects that imports left.
        gc.freeze()

    def measure(self, seconds: float) -> Measurement:
        """Trains for at least `seconds`. The loss is the last chunk's."""
        samples, elapsed, loss = 0, 0.0, math.nan
        while samples == 0 or elapsed < seconds:
            chunk = next(self._chunks)
            start = time.perf_counter()
            loss = self._trainer.train(chunk)
            elapsed += time.perf_counter() - start
            samples += chunk.batches.size
        if not math.isfinite(loss):
            raise BenchError(f"the loss became {loss}")
        return Measurement(samples / elapsed, loss)

    def weights(self) -> Weights:
        return self._trainer.weights()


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
