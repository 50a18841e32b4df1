"""Shows that PyTorch opens nn's weights, and nn PyTorch's, and that both then predict alike."""

import subprocess
import sys
import tempfile
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file


def main() -> None:
    layers = torch.nn.Linear(3, 5), torch.nn.LayerNorm(5), torch.nn.GELU(), torch.nn.Dropout(0.1)
    model = torch.nn.Sequential(*layers, torch.nn.Linear(5, 1)).eval()
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter)
    row = torch.tensor([[0.5, -1.0, 2.0]])
    with tempfile.TemporaryDirectory() as folder:
        theirs, ours = Path(folder, "theirs"), Path(folder, "ours")
        save_file(model.state_dict(), theirs)
        printed = subprocess.check_output([sys.argv[1], theirs, ours], text=True)
        expected = [model(row).item()]
        model.load_state_dict(load_file(ours), strict=True)
        expected.append(model(row).item())
    torch.testing.assert_close(list(map(float, printed.split())), expected, rtol=1e-5, atol=1e-6)
    print("safetensors: nn opens PyTorch's weights, PyTorch opens nn's, and they predict alike\n")


if __name__ == "__main__":
    main()
