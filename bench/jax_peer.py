"""Training in JAX: one compiled call a step, or one lax.scan over many."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from bench import rules
from bench.data import Indices
from bench.jax_net import Arrays, ForwardPass, to_file_layout, to_jax_layout
from bench.job import Job
from bench.steps import Chunk
from bench.variants import Variant
from bench.weights import Floats, Weights, is_trainable

UNROLLED_STEPS = 8
DTYPES = {"fp32": jnp.float32, "bf16": jnp.bfloat16}


class State(NamedTuple):
    """What a step changes. Its buffers are donated, so that they are updated in place."""

    parameters: Arrays
    statistics: Arrays
    optimizer: dict[str, list[jax.Array]]
    step: jax.Array
    loss_sum: jax.Array


class Inputs(NamedTuple):
    """What a chunk's steps read. A step finds its own row, so that it needs no transfer."""

    images: jax.Array
    labels: jax.Array
    batches: jax.Array
    rates: jax.Array


class JaxTrainer:
    def __init__(self, job: Job, variant: Variant, images: Floats, labels: Indices) -> None:
        if job.device == "cuda" and job.recipe.precision == "fp32":
            jax.config.update("jax_default_matmul_precision", "highest")  # The default is TF32.
        self._job = job
        self._mode = variant.mode
        self._images = jnp.asarray(images.transpose(0, 2, 3, 1), DTYPES[job.recipe.precision])
        self._labels = jnp.asarray(labels)
        self._state = self._starting_state()
        self._best_classes = jax.jit(self._classes)
        self._advance = jax.jit(
            self._step if self._mode == "jit" else self._scan,
            donate_argnums=0,
            compiler_options={"xla_cpu_experimental_ynn_fusion_type": ""} if variant.eigen else {},
        )

    def train(self, chunk: Chunk) -> float:
        steps = len(chunk.rates)
        inputs = Inputs(self._images, self._labels, *jax.device_put((chunk.batches, chunk.rates)))
        state = self._state._replace(loss_sum=jax.device_put(np.float32(0)))
        for _ in range(steps if self._mode == "jit" else 1):
            state = self._advance(state, inputs)
        self._state = state
        return float(state.loss_sum) / steps

    def weights(self) -> Weights:
        arrays = self._state.parameters | self._state.statistics
        return {name: to_file_layout(np.asarray(array)) for name, array in arrays.items()}

    def restart(self) -> None:
        self._state = jax.block_until_ready(self._starting_state())

    def classify(self, images: Floats) -> Indices:
        return np.asarray(self._best_classes(self._state, images.transpose(0, 2, 3, 1)), np.int64)

    def _starting_state(self) -> State:
        job = self._job
        arrays = {name: jnp.array(to_jax_layout(w)) for name, w in job.initial_weights().items()}
        parameters = {name: array for name, array in arrays.items() if is_trainable(name)}
        slots = range(rules.state_slots(job.recipe.optimizer))
        return State(
            parameters,
            statistics={name: array for name, array in arrays.items() if name not in parameters},
            optimizer={name: [jnp.zeros_like(p) for _ in slots] for name, p in parameters.items()},
            step=jnp.int32(0),
            loss_sum=jnp.float32(0),
        )

    def _classes(self, state: State, images: jax.Array) -> jax.Array:
        forward = ForwardPass(state.parameters, state.statistics)
        return forward.run(self._job.layers, images).argmax(1)

    def _loss(
        self, parameters: Arrays, state: State, images: jax.Array, labels: jax.Array
    ) -> tuple[jax.Array, Arrays]:
        recipe = self._job.recipe
        key = jax.random.fold_in(jax.random.key(recipe.seed), state.step)
        forward = ForwardPass(parameters, dict(state.statistics), key)
        scores = forward.run(self._job.layers, images).astype(jnp.float32)
        classes, smoothing = scores.shape[1], recipe.model.label_smoothing
        targets = jax.nn.one_hot(labels, classes) * (1 - smoothing) + smoothing / classes
        return -(targets * jax.nn.log_softmax(scores)).sum() / len(labels), forward.statistics

    def _step(self, state: State, inputs: Inputs) -> State:
        row = state.step % len(inputs.rates)
        batch, rate, count = inputs.batches[row], inputs.rates[row], state.step + 1
        (loss, statistics), gradients = jax.value_and_grad(self._loss, has_aux=True)(
            state.parameters, state, inputs.images[batch], inputs.labels[batch]
        )
        parameters, optimizer = {}, {}
        for name, weight in state.parameters.items():
            parameters[name], optimizer[name] = rules.updated(
                self._job.recipe.optimizer,
                weight,
                gradients[name],
                state.optimizer[name],
                rate,
                count,
            )
        return State(parameters, statistics, optimizer, count, state.loss_sum + loss)

    def _scan(self, state: State, inputs: Inputs) -> State:
        state, _ = jax.lax.scan(
            lambda carried, _: (self._step(carried, inputs), None),
            state,
            length=len(inputs.rates),
            unroll=UNROLLED_STEPS if self._mode == "unroll" else 1,
        )
        return state
