"""Several whole PyTorch steps as one CUDA graph. On the CPU the same function runs uncaptured."""

from collections.abc import Callable

import torch

from bench.steps import Chunk, even_part

# Takes a batch's indices and a learning rate, updates the weights and returns the loss.
Step = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]

# Enough to hide the cost of a launch. More would only take longer to capture.
MOST_CAPTURED_STEPS = 32
# Inductor copies any input that does not start at a multiple of 16 bytes.
ROW_ALIGNMENT = 4


def _captured(function: Callable[[], None]) -> Callable[[], None]:
    """Also runs the function: compiling, tuning and cuDNN's search cannot happen in a capture."""
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        function()
    with torch.cuda.graph(graph, stream=stream):
        function()
    replay: Callable[[], None] = graph.replay
    return replay


class StepGraph:
    """A chunk goes to the device at once, and each replay finds its own rows of it there.

    Making one may run steps, so the caller starts its training afresh afterwards.
    """

    def __init__(self, step: Step, chunk_steps: int, batch_size: int, device: str) -> None:
        self._step = step
        self._batch_size = batch_size
        self._length = even_part(chunk_steps, MOST_CAPTURED_STEPS)
        shape = (chunk_steps // self._length, self._length)
        width = batch_size + -batch_size % ROW_ALIGNMENT
        self._batches = torch.zeros((*shape, width), dtype=torch.int64, device=device)
        self._rates = torch.zeros((*shape, ROW_ALIGNMENT), device=device)
        self._replays_done = torch.zeros(1, dtype=torch.int64, device=device)
        self._loss_sum = torch.zeros((), device=device)
        self._replay = _captured(self._run_steps) if device == "cuda" else self._run_steps

    def train(self, chunk: Chunk) -> torch.Tensor:
        """Returns the mean loss, without waiting for it."""
        steps = len(chunk.rates)
        self._batches.view(steps, -1)[:, : self._batch_size].copy_(torch.from_numpy(chunk.batches))
        self._rates.view(steps, -1)[:, 0].copy_(torch.from_numpy(chunk.rates).float())
        self._replays_done.zero_()
        self._loss_sum.zero_()
        for _ in range(steps // self._length):
            self._replay()
        return self._loss_sum / steps

    def _run_steps(self) -> None:
        batches = self._batches.index_select(0, self._replays_done)[0, :, : self._batch_size]
        rates = self._rates.index_select(0, self._replays_done)[0, :, 0]
        losses = list(map(self._step, batches, rates))
        self._loss_sum.add_(torch.stack(losses).sum())
        self._replays_done.add_(1)
