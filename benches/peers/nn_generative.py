"""Pixyz's and plain PyTorch's side of the generative cases of nn_compare.py."""

import json
import math
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import Module, ModuleList, functional

# Takes a step's inputs, if it has any, and gives its mean loss or log-likelihood.
Step = Callable[[Tensor], Tensor | float]
Parameters = dict[str, Tensor]


def network(path: Path) -> Module:
    weights = load_file(path)
    shapes = [weights[f"{2 * layer}.weight"].shape for layer in range(len(weights) // 2)]
    layers = [m for out, into in shapes for m in (torch.nn.Linear(into, out), torch.nn.ReLU())]
    model = torch.nn.Sequential(*layers[:-1])
    model.load_state_dict(weights)
    return model if len(shapes) > 1 else model[0]


def pixyz_factor(
    family: type, var: str, given: list[str], nets: Module, forward: Callable[..., Parameters]
) -> Module:
    """A subclass of `family` that owns `nets`, as Pixyz's users write it."""
    factor = type("Factor", (family,), {"forward": staticmethod(forward)})
    made = factor(var=[var], cond_var=given)
    made.nets = nets
    return made


def p5(peer: str, nets: ModuleList, rows: int, device: str) -> Step:
    def of_a(x: Tensor) -> Parameters:
        h = nets[0](x).relu()
        return {"loc": nets[1](h), "scale": functional.softplus(nets[2](h))}

    def of_y(a: Tensor, x: Tensor) -> Parameters:
        h = torch.cat([nets[3](x).relu(), nets[4](a).relu()], 1)
        return {"loc": nets[5](h), "scale": functional.softplus(nets[6](h))}

    if peer == "pixyz":
        from pixyz.distributions import Normal

        p1 = Normal(loc=torch.tensor(0.0), scale=torch.tensor(1.0), var=["x"], features_shape=[50])
        p2 = pixyz_factor(Normal, "a", ["x"], nets, of_a)
        joint = (pixyz_factor(Normal, "y", ["a", "x"], nets, of_y) * p2 * p1).to(device)
        return lambda _: joint.get_log_prob(joint.sample(batch_n=rows, reparam=True)).mean().item()

    def draw(loc: Tensor, scale: Tensor) -> tuple[Tensor, Tensor]:
        value = loc + scale * torch.randn_like(loc)
        density = -0.5 * ((value - loc) / scale) ** 2 - scale.log() - 0.5 * math.log(math.tau)
        return value, density.sum(1)

    zeros, one = torch.zeros(rows, 50, device=device), torch.ones((), device=device)

    def plain(_: None) -> float:
        x, first = draw(zeros, one)
        a, second = draw(**of_a(x))
        return (first + second + draw(**of_y(a, x))[1]).mean().item()

    return plain


def vae(peer: str, nets: ModuleList, device: str) -> Step:
    def encode(x: Tensor) -> Parameters:
        loc, raw = nets[0](x).chunk(2, 1)
        return {"loc": loc, "scale": functional.softplus(raw)}

    if peer == "pixyz":
        from pixyz.distributions import Bernoulli, Normal
        from pixyz.losses import KullbackLeibler
        from pixyz.models import Model

        q = pixyz_factor(Normal, "z", ["x"], nets[0], encode)
        p = pixyz_factor(Bernoulli, "x", ["z"], nets[1], lambda z: {"probs": nets[1](z).sigmoid()})
        standard = {"loc": torch.tensor(0.0), "scale": torch.tensor(1.0)}
        prior = Normal(**standard, var=["z"], features_shape=[64]).to(device)
        loss = (KullbackLeibler(q, prior) - p.log_prob().expectation(q)).mean()
        options = {"lr": 1e-3, "fused": True}
        model = Model(loss, None, [p, q], optimizer=torch.optim.Adam, optimizer_params=options)
        return lambda x: model.train({"x": x}).detach()

    optimizer = torch.optim.Adam(nets.parameters(), 1e-3, fused=True)

    def plain(x: Tensor) -> Tensor:
        loc, scale = encode(x).values()
        logits = nets[1](loc + scale * torch.randn_like(loc))
        error = functional.binary_cross_entropy_with_logits(logits, x, reduction="sum")
        total = (error + (0.5 * (loc**2 + scale**2 - 1) - scale.log()).sum()) / len(x)
        optimizer.zero_grad()
        total.backward()
        optimizer.step()
        return total.detach()

    return plain


def main() -> None:
    peer, spec, name, device = sys.argv[1:]
    case, folder = json.loads(spec), Path(name)
    nets = ModuleList(map(network, sorted(folder.glob("[0-9]")))).to(device)
    if case["model"] == "p5":
        step, batches = p5(peer, nets, case["batch"], device), [None] * 500
    else:
        step = vae(peer, nets, device)
        batches = load_file(folder / "data")["x"].to(device).split(case["batch"])
    for _ in sys.stdin:
        start = time.perf_counter()
        mean = float(sum(map(step, batches))) / len(batches)
        print((time.perf_counter() - start) / len(batches), mean, flush=True)


if __name__ == "__main__":
    main()
