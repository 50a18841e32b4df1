"""PyTorch's and JAX's side of cnp_compare.py: 100 steps for each line of input."""

import json
import math
import os
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from cnp_networks import HEAD, Array, Library, Network
from nn_peers import torch_epochs
from safetensors import safe_open
from safetensors.numpy import load_file

Weights = dict[str, Any]
# The loss of the first batch, and what takes the steps and waits for the device.
Prepared = tuple[float, Callable[[], object]]


def in_torch(
    peer: str, description: Weights, weights: Weights, tasks: list[np.ndarray], device: str
) -> Prepared:
    import torch
    from torch.nn import functional

    def attend(queries: Array, *offer: Array) -> Array:
        padded = (functional.pad(part, (0, 0, 0, 0, 0, 1)).transpose(1, 2) for part in offer)
        heard = functional.scaled_dot_product_attention(queries.transpose(1, 2), *padded)
        return heard.transpose(1, 2)

    def convolve(cells: Array, taps: Array, biases: Array, step: int) -> Array:
        image, kernel = cells.mT[:, :, None], taps[:, None, None]
        sums = functional.conv2d(image, kernel, biases, 1, (0, 2 * step), (1, step), len(taps))
        return sums[:, :, 0].mT

    def constant(values: np.ndarray) -> Array:
        return torch.tensor(values, dtype=torch.float32, device=device)

    def rotate(pairs: Array, turns: Array, back: bool) -> Array:
        numbers = torch.view_as_complex(pairs.contiguous())
        return torch.view_as_real(numbers * (turns.conj() if back else turns))

    library = Library(
        arrays=torch,
        constant=constant,
        linear=functional.linear,
        relu=functional.relu,
        softplus=functional.softplus,
        normalise=lambda rows: functional.rms_norm(rows, rows.shape[-1:], eps=1e-6),
        turns=lambda angles: torch.complex(angles.cos(), angles.sin()),
        rotate=rotate,
        attend=attend,
        convolve=convolve,
    )
    network = Network(library, description)
    named = {name: constant(values).requires_grad_() for name, values in weights.items()}
    contexts, targets = map(constant, tasks)
    adam = torch.optim.Adam(named.values(), 1e-4, fused=True, capturable="graph" in peer)

    def loss(context: Array, target: Array) -> Array:
        return network.loss(named, context, target)

    first = loss(contexts[0], targets[0]).item()
    return first, torch_epochs(peer, adam, loss, contexts, targets)


def in_jax(
    description: Weights, weights: Weights, tasks: list[np.ndarray], device: str
) -> Prepared:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    os.environ["JAX_PLATFORMS"] = device.split(":")[0]
    import jax
    import optax
    from jax import numpy as jnp

    jax.config.update("jax_default_matmul_precision", "highest")

    def attend(queries: Array, *offer: Array) -> Array:
        keys, values = (jnp.pad(part, [(0, 0), (0, 1), (0, 0), (0, 0)]) for part in offer)
        return jax.nn.dot_product_attention(queries, keys, values, scale=HEAD**-0.5)

    def rotate(pairs: Array, turns: Array, back: bool) -> Array:
        crossed = pairs[..., ::-1] * turns[..., 1:] * jnp.array([-1.0, 1.0])
        return pairs * turns[..., :1] - crossed if back else pairs * turns[..., :1] + crossed

    # XLA fuses these slices, and is far slower at a grouped convolution on the CPU.
    def convolve(cells: Array, taps: Array, biases: Array, step: int) -> Array:
        padded, count = jnp.pad(cells, [(0, 0), (2 * step, 2 * step), (0, 0)]), cells.shape[1]
        return sum((padded[:, at * step :][:, :count] * taps[:, at] for at in range(5)), biases)

    library = Library(
        arrays=jnp,
        constant=lambda values: jnp.asarray(values, jnp.float32),
        linear=lambda rows, weight, bias: rows @ weight.T + bias,
        relu=jax.nn.relu,
        softplus=jax.nn.softplus,
        normalise=lambda rows: rows * jax.lax.rsqrt((rows * rows).mean(-1, keepdims=True) + 1e-6),
        turns=lambda angles: jnp.stack([jnp.cos(angles), jnp.sin(angles)], -1),
        rotate=rotate,
        attend=attend,
        convolve=convolve,
    )
    network, adam = Network(library, description), optax.adam(1e-4)

    def step(state: Array, batch: Array) -> tuple[Array, Array]:
        loss, gradient = jax.value_and_grad(network.loss)(state[0], *batch)
        update, moments = adam.update(gradient, state[1])
        return (optax.apply_updates(state[0], update), moments), loss

    compiled = jax.jit(lambda state, batches: jax.lax.scan(step, state, batches), donate_argnums=0)
    state, batches = jax.device_put(((weights, adam.init(weights)), tasks))

    def steps() -> float:
        nonlocal state
        state, losses = compiled(state, batches)
        return float(losses[0])

    return steps(), steps


def main() -> None:
    peer, spec, folder, device = sys.argv[1:]
    with safe_open(Path(folder, "model"), "numpy") as file:
        description = json.loads(file.metadata()["credence"])["description"]
    if "as_in_paper" in json.loads(spec):
        description["shape"]["kind"] = "as_in_paper"
    weights = load_file(Path(folder, "model"))
    scales = [description["units"][name][0] for name in "xy"]
    centres, spreads = ([scale[part] for scale in scales] for part in ("centre", "spread"))
    points = ((load_file(Path(folder, "data"))["tasks"] - centres) / spreads).astype(np.float32)
    context, targets = np.split(points.reshape(100, 16, -1, 2), json.loads(spec)["sizes"][:1], 2)
    tasks = [np.concatenate([context, np.ones_like(context[..., :1])], 3), targets]
    if peer == "jax":
        loss, steps = in_jax(description, weights, tasks, device)
    else:
        loss, steps = in_torch(peer, description, weights, tasks, device)
    score = -loss - math.log(spreads[1]) - 0.5 * math.log(math.tau)
    for _ in sys.stdin:
        start = time.perf_counter()
        steps()
        print((time.perf_counter() - start) / 100, score, flush=True)


if __name__ == "__main__":
    main()
