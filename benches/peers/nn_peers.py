"""PyTorch's and JAX's side of nn_compare.py: an epoch for each line of input."""

from __future__ import annotations

import json
import os
import sys
import time
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from safetensors.numpy import load_file

# Each process imports one of these only, so that its memory is that peer's.
if TYPE_CHECKING:
    from jax import Array
    from torch import Tensor
    from torch.optim import Optimizer

Case = dict[str, Any]
Weights = dict[str, Any]
# JAX's layers, and its optimizer's state.
State = tuple[Any, Any]
# Runs an epoch, waits for the device, and gives the mean loss.
Epoch = Callable[[], float]


def torch_epoch(
    peer: str, case: Case, weights: Weights, x: np.ndarray, y: np.ndarray, device: str
) -> Epoch:
    import torch

    activation = {"relu": torch.nn.ReLU, "sigmoid": torch.nn.Sigmoid}[case["activation"]]
    sizes = case["sizes"]
    linears = [torch.nn.Linear(*pair, case["bias"]) for pair in pairwise(sizes)]
    model = torch.nn.Sequential(*[m for linear in linears for m in (linear, activation())][:-1])
    first = {name: torch.from_numpy(values) for name, values in weights.items()}
    model.to(device).load_state_dict(first)

    if case["optimizer"] is None:

        @torch.inference_mode()
        def predict() -> float:
            outputs = (model(torch.from_numpy(row).to(device)).cpu().numpy() for row in x)
            return sum(float(output[0, 0]) for output in outputs) / len(x)

        return predict

    xs, ys = (torch.from_numpy(batches).to(device) for batches in (x, y))
    if case["optimizer"] == "sgd":
        optimizer = torch.optim.SGD(model.parameters(), case["rate"], fused=True)
    else:
        options = {"fused": True, "capturable": "graph" in peer}
        optimizer = torch.optim.Adam(model.parameters(), case["rate"], **options)
    criterion = torch.nn.MSELoss() if sizes[-1] == 1 else torch.nn.CrossEntropyLoss()

    def plain_loss(inputs: Tensor, targets: Tensor) -> Tensor:
        return criterion(model(inputs), targets)

    return torch_epochs(peer, optimizer, plain_loss, xs, ys)


def torch_epochs(
    peer: str,
    optimizer: Optimizer,
    plain_loss: Callable[[Tensor, Tensor], Tensor],
    xs: Tensor,
    ys: Tensor,
) -> Epoch:
    """A step for each batch of `xs` and `ys`, compiled or captured as the name `peer` says."""
    import torch

    loss_of = torch.compile(plain_loss) if "compile" in peer else plain_loss

    def steps() -> Tensor:
        losses = []
        for inputs, targets in zip(xs, ys, strict=True):
            optimizer.zero_grad()
            loss = loss_of(inputs, targets)
            loss.backward()
            optimizer.step()
            losses.append(loss.detach())
        return torch.stack(losses).mean()

    if "graph" not in peer:
        return lambda: steps().item()

    # One graph holds the whole epoch. The warm-up that it needs is then undone.
    first = [(weight, weight.detach().clone()) for weight in optimizer.param_groups[0]["params"]]
    with torch.cuda.stream(torch.cuda.Stream()):
        steps()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        mean_loss = steps()
    for weight, values in first:
        weight.detach().copy_(values)
    for state in optimizer.state.values():
        for value in state.values():
            value.zero_()

    def replay() -> float:
        graph.replay()
        return mean_loss.item()

    # The graph holds only the addresses of these.
    replay.__dict__["kept"] = steps
    return replay


def jax_epoch(case: Case, weights: Weights, x: np.ndarray, y: np.ndarray, device: str) -> Epoch:
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    os.environ["JAX_PLATFORMS"] = device.split(":")[0]
    import jax
    import optax

    jax.config.update("jax_default_matmul_precision", "highest")
    names = [str(2 * layer) for layer in range(len(case["sizes"]) - 1)]
    first = [(weights[f"{name}.weight"].T, weights.get(f"{name}.bias")) for name in names]
    activation = getattr(jax.nn, case["activation"])
    optimizer = getattr(optax, case["optimizer"])(case["rate"])

    def loss_of(layers: list[tuple[Array, Array | None]], h: Array, targets: Array) -> Array:
        for index, (weight, bias) in enumerate(layers):
            h = (activation(h) if index else h) @ weight
            h = h if bias is None else h + bias
        if case["sizes"][-1] == 1:
            return ((h - targets) ** 2).mean()
        return optax.softmax_cross_entropy_with_integer_labels(h, targets).mean()

    def step(state: State, batch: tuple[Array, Array]) -> tuple[State, Array]:
        loss, gradient = jax.value_and_grad(loss_of)(state[0], *batch)
        update, moments = optimizer.update(gradient, state[1])
        return (optax.apply_updates(state[0], update), moments), loss

    def scan(state: State, batches: tuple[Array, Array]) -> tuple[State, Array]:
        state, losses = jax.lax.scan(step, state, batches, unroll=1 if device == "cpu" else 4)
        return state, losses.mean()

    compiled = jax.jit(scan, donate_argnums=0)
    state, batches = jax.device_put(((first, optimizer.init(first)), (x, y)))

    def epoch() -> float:
        nonlocal state
        state, loss = compiled(state, batches)
        return float(loss)

    return epoch


def main() -> None:
    peer, spec, folder, device = sys.argv[1:]
    case = json.loads(spec)
    weights = load_file(Path(folder, "weights"))
    data = load_file(Path(folder, "data"))
    x, y = data.pop("x"), data.pop("y")
    y = y.astype(np.int64) if case["sizes"][-1] > 1 else y
    size = case["batch"]
    steps = len(x) // size if case["optimizer"] else 2000
    x, y = (rows[: steps * size].reshape(steps, size, *rows.shape[1:]) for rows in (x, y))
    if peer == "jax":
        epoch = jax_epoch(case, weights, x, y, device)
    else:
        epoch = torch_epoch(peer, case, weights, x, y, device)
    del weights
    for _ in sys.stdin:
        start = time.perf_counter()
        loss = epoch()
        print((time.perf_counter() - start) / steps, loss, flush=True)


if __name__ == "__main__":
    main()
