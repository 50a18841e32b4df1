"""cnp's four networks for one input and output, as docs/formats.md gives them, in any library.

They have the same exact savings as ours, and the tasks have no padding.
"""

from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

# A tensor of PyTorch's or an array of JAX's.
Array: TypeAlias = Any
HEAD = 16


@dataclass
class Library:
    """What PyTorch and JAX spell differently. Each uses its own fused operation."""

    arrays: ModuleType
    constant: Callable[[np.ndarray], Array]
    linear: Callable[[Array, Array, Array], Array]
    relu: Callable[[Array], Array]
    softplus: Callable[[Array], Array]
    normalise: Callable[[Array], Array]
    # From angles [tasks, rows, heads, HEAD / 2] to complex numbers, or pairs of real ones.
    turns: Callable[[Array], Array]
    # Of [tasks, rows, heads, HEAD / 2, 2], with those turns, and whether to turn back.
    rotate: Callable[[Array, Array, bool], Array]
    # Of [tasks, rows, heads, HEAD], with one more key and value of zeros.
    attend: Callable[[Array, Array, Array], Array]
    # Of [tasks, cells, columns], with weights, biases and a step.
    convolve: Callable[[Array, Array, Array, int], Array]


class Network:
    """The loss of a model file's network."""

    def __init__(self, library: Library, description: dict[str, Any]) -> None:
        self.library, self.description, self.shape = library, description, description["shape"]
        self.weights: dict[str, Array] = {}
        self.level: Array = 0
        axis, scale = description["extent"]["axes"][0], description["units"]["x"][0]

        heads, longest, shortest = self.shape["width"] // HEAD, 2 * axis["span"], 2.5 * axis["gap"]
        ranks = np.arange(6) * heads + np.arange(heads)[:, None]
        turns = np.pad((longest / shortest) ** (ranks / ranks.max()) / longest, [(0, 0), (0, 2)])
        self.frequencies = library.constant(2 * np.pi * turns)

        low, high = (np.array(axis["range"]) - scale["centre"]) / scale["spread"]
        self.spacing = axis["gap"] / 3
        cells = np.arange(-2, round((high - low) / self.spacing) + 3)
        self.cells = library.constant(low + self.spacing * cells)
        distances = abs(cells[:, None] - cells)
        # Subnormal numbers would slow the products.
        blurs = [(fade**distances).round(15) for fade in (0.0, 0.35, 0.7, 0.9)]
        self.blurs = [library.constant(blur) for blur in blurs]
        self.priors = library.constant(np.array([0.01, 1]))

    def loss(self, weights: dict[str, Array], context: Array, targets: Array) -> Array:
        """A context's row is x, y and 1, and a target's is x and y."""
        self.weights, self.level = weights, 0
        outputs = self.linear("head", getattr(self, self.shape["kind"])(context, targets[..., :1]))
        std_dev = self.library.softplus(outputs[..., 1]) + self.description["min_std_dev"]
        z = (targets[..., 1] - self.level - outputs[..., 0]) / std_dev
        return (0.5 * z * z + self.library.arrays.log(std_dev)).mean()

    def linear(self, name: str, rows: Array) -> Array:
        weight = self.weights[f"{name}.weight"]
        weight = weight if weight.shape[1] == rows.shape[-1] else weight[:, : rows.shape[-1]]
        return self.library.linear(rows, weight, self.weights[f"{name}.bias"])

    def rectified(self, name: str, rows: Array) -> Array:
        index = 0
        while f"{name}.{index}.weight" in self.weights:
            rows, index = self.library.relu(self.linear(f"{name}.{index}", rows)), index + 1
        return rows

    def plain(self, context: Array, x: Array) -> Array:
        mean = self.rectified("encoder", context).mean(1)
        shared = self.linear("from_summary", self.linear("summary", mean))[:, None]
        return self.rectified("decoder", self.library.relu(self.linear("from_x", x) + shared))

    def as_in_paper(self, context: Array, x: Array) -> Array:
        """The plain network without its two savings."""
        summary = self.linear("summary", self.rectified("encoder", context)).mean(1)[:, None]
        each = self.library.arrays.broadcast_to(summary, (*x.shape[:2], summary.shape[2]))
        rows = self.linear("from_summary", each) + self.linear("from_x", x)
        return self.rectified("decoder", self.library.relu(rows))

    def rotate(self, rows: Array, turns: Array, back: bool = False) -> Array:
        pairs = rows.reshape((*turns.shape[:4], 2))
        return self.library.rotate(pairs, turns, back).reshape((*turns.shape[:3], HEAD))

    def offer(self, name: str, rows: Array, turns: Array) -> list[Array]:
        rows = self.library.normalise(rows)
        return [
            self.rotate(self.linear(f"{name}.{part}", rows), turns) for part in ("key", "value")
        ]

    def block(self, name: str, rows: Array, turns: Array, offer: list[Array]) -> Array:
        queries = self.rotate(self.linear(f"{name}.query", self.library.normalise(rows)), turns)
        heard = self.rotate(self.library.attend(queries, *offer), turns, back=True)
        rows = rows + self.linear(f"{name}.heard", heard.reshape(rows.shape))
        normal = self.library.normalise(rows)
        gate = self.library.relu(self.linear(f"{name}.gate", normal))
        return rows + self.linear(f"{name}.narrow", gate * self.linear(f"{name}.widen", normal))

    def embed(self, context: Array, x: Array) -> tuple[Array, Array]:
        """The rows and turns of the context's points and then the targets'."""
        join, (seen, y, ones) = self.library.arrays.concatenate, context.mT.swapaxes(0, 1)
        self.level = y.mean(1)[:, None]
        shared = join([self.level / self.description["units"]["zoom"], ones[:, :1]], 1)
        centred = self.library.arrays.stack([seen, y - self.level, ones], 2)
        rows = join([self.linear("embedding.point", part) for part in (centred, x)], 1)
        rows = self.library.relu(rows + self.linear("embedding.level", shared)[:, None])
        angles = join([context[..., :1], x], 1)[..., None] * self.frequencies
        return self.linear("embedding.mix", rows), self.library.turns(angles)

    def attentive(self, context: Array, x: Array) -> Array:
        (both, turns), seen = self.embed(context, x), context.shape[1]
        rows, own = both[:, :seen], turns[:, :seen]
        for name in (f"block.{index}" for index in range(self.shape["layers"] - 1)):
            rows = self.block(name, rows, own, self.offer(name, rows, own))
        offer = self.offer("across", rows, own)
        return self.rectified(
            "decoder", self.block("across", both[:, seen:], turns[:, seen:], offer)
        )

    def transformer(self, context: Array, x: Array) -> Array:
        # All points go through each layer in one call, which is fastest here.
        (rows, turns), seen = self.embed(context, x), context.shape[1]
        for index in range(self.shape["layers"]):
            name = f"block.{index}"
            offer = self.offer(name, rows[:, :seen], turns[:, :seen])
            if index + 1 == self.shape["layers"]:
                rows, turns = rows[:, seen:], turns[:, seen:]
            rows = self.block(name, rows, turns, offer)
        return self.rectified("decoder", rows)

    def shares(self, points: Array) -> Array:
        return self.library.relu(1 - abs(points[..., :1] - self.cells) / self.spacing)

    def convolutional(self, context: Array, x: Array) -> Array:
        spread = self.shares(context).mT @ context[..., 1:]
        blurred = [blur @ spread for blur in self.blurs]
        features = [sums / (self.priors + sums[..., 1:]) for sums in blurred]
        cells = self.linear("embedding", self.library.arrays.concatenate(features, 2))
        for index in range(self.shape["layers"]):
            name = f"block.{index}"
            rows = self.library.relu(self.linear(f"{name}.before", cells))
            taps, biases = (self.weights[f"{name}.taps.{part}"] for part in ("weight", "bias"))
            rows = self.library.convolve(rows, taps, biases, 2 ** (index % 6))
            cells = cells + self.linear(f"{name}.after", rows)
        return self.rectified("decoder", self.shares(x) @ cells)
