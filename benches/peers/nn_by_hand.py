"""What `nn` does with a table, written with Polars and PyTorch.

nn_by_hand.py train TABLE MODEL WIDTH BATCH   one epoch, with the column y as the class
nn_by_hand.py predict MODEL TABLE OUTPUT
"""

import sys
from typing import Any

import polars as pl
import torch


def encode(table: pl.DataFrame, model: dict[str, Any]) -> torch.Tensor:
    numbers = [(pl.col(name) - mean) / spread for name, (mean, spread) in model["scales"].items()]
    parts = [table.select(numbers).cast(pl.Float32).to_torch()]
    for name, known in model["categories"].items():
        codes = table[name].cast(pl.Enum(known)).to_physical().cast(pl.Int64).to_torch()
        parts.append(torch.eye(len(known))[codes])
    return torch.cat(parts, dim=1)


def train(path: str, output: str, width: str, batch: str) -> None:
    table = pl.read_csv(path)
    inputs = table.drop("y").get_columns()
    model: dict[str, Any] = {
        "scales": {c.name: (c.mean(), c.std()) for c in inputs if c.dtype.is_numeric()},
        "categories": {c.name: sorted(c.unique()) for c in inputs if not c.dtype.is_numeric()},
        "classes": sorted(table["y"].unique()),
    }
    x, units = encode(table, model), int(width)
    y = table["y"].cast(pl.Enum(model["classes"])).to_physical().cast(pl.Int64).to_torch()
    linear, relu = torch.nn.Linear, torch.nn.ReLU()
    last = linear(units, len(model["classes"]))
    network = torch.nn.Sequential(linear(x.shape[1], units), relu, linear(units, units), relu, last)
    adam = torch.optim.Adam(network.parameters(), 3e-3, fused=True)
    for rows in torch.randperm(len(x)).split(int(batch)):
        adam.zero_grad()
        torch.nn.functional.cross_entropy(network(x[rows]), y[rows]).backward()
        adam.step()
    torch.save(model | {"network": network}, output)


def predict(path: str, table: str, output: str) -> None:
    model = torch.load(path, weights_only=False)
    with torch.inference_mode():
        pieces = encode(pl.read_csv(table), model).split(2048)
        shares = torch.cat([model["network"](piece).softmax(1) for piece in pieces])
    best = pl.Series("prediction", model["classes"])[shares.argmax(1).numpy()]
    pl.DataFrame(shares.numpy(), model["classes"]).insert_column(0, best).write_csv(output)


if __name__ == "__main__":
    if sys.argv[1] == "train":
        train(*sys.argv[2:])
    else:
        predict(*sys.argv[2:])
