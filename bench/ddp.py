"""Times PyTorch's DistributedDataParallel on processes of one thread each.

Usage: python -m bench.ddp RECIPE DATA_FOLDER WORKERS SECONDS
"""

import json
import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
import torch.distributed as dist
import torch.nn.functional as F

from bench import recipe
from bench.data import Preprocessing, load_split
from bench.job import Job
from bench.steps import chunks
from bench.torch_net import Net, configure, laid_out
from bench.torch_update import FusedUpdate

CHUNK_STEPS = 10


class Module(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, net: Net) -> None:
        super().__init__()
        self._net = net
        for index, tensor in enumerate(net.parameters):
            self.register_parameter(str(index), tensor)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self._net.for_training(images)


def work(rank: int, job: Job, workers: int, seconds: float, store: str) -> None:
    os.sched_setaffinity(0, [sorted(os.sched_getaffinity(0))[rank]])
    configure(1, job.recipe.seed)
    dist.init_process_group("gloo", init_method=f"file://{store}", rank=rank, world_size=workers)
    split, data = load_split(job.data_folder, train=True), job.recipe.data
    scaled = Preprocessing.fit(split.images, data.normalize, data.pad).apply(split.images)
    images = laid_out(torch.from_numpy(scaled), channels_first=False).permute(0, 2, 3, 1)
    labels = torch.from_numpy(split.labels)
    net = Net(job.layers, job.initial_weights(), channels_first=False)
    model = torch.nn.parallel.DistributedDataParallel(
        Module(net), gradient_as_bucket_view=True, static_graph=True
    )
    update = FusedUpdate(job.recipe.optimizer, net.parameters)

    # The first chunk is not timed.
    samples, elapsed = 0, torch.zeros(())
    for number, chunk in enumerate(chunks(job.recipe, split.labels, CHUNK_STEPS)):
        start = time.perf_counter()
        for batch, rate in zip(torch.from_numpy(chunk.batches), chunk.rates.tolist(), strict=True):
            own = batch.tensor_split(workers)[rank]
            scores = model(images.index_select(0, own).permute(0, 3, 1, 2))
            update.step(F.cross_entropy(scores, labels.index_select(0, own)), rate)
        if number > 0:
            samples += chunk.batches.size
            elapsed += time.perf_counter() - start
        dist.broadcast(elapsed, 0)
        if elapsed >= seconds:
            break
    if rank == 0:
        print(json.dumps({"samples_per_second": samples / float(elapsed)}), flush=True)
    dist.destroy_process_group()


def main() -> None:
    job = Job.plan(recipe.load(Path(sys.argv[1])), Path(sys.argv[2]))
    workers, seconds = int(sys.argv[3]), float(sys.argv[4])
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with TemporaryDirectory() as scratch:
        arguments = (job, workers, seconds, f"{scratch}/store")
        torch.multiprocessing.start_processes(work, arguments, workers, start_method="fork")


if __name__ == "__main__":
    main()
