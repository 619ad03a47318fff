"""Writes the PyTorch and safetensors fixtures, with each tensor as PyTorch itself sees it.

Needs `torch`, `safetensors`, `numpy` and `xxhash`. Copy the `torch` folder that it writes to ../data.
"""

import json
from pathlib import Path

import numpy as np
import torch
import xxhash
from safetensors.torch import save_file

ROOT = Path("torch")
(ROOT / "sharded").mkdir(parents=True, exist_ok=True)
base = torch.arange(24, dtype=torch.float32).reshape(4, 6)
TENSORS = {
    "base": base,
    "tied": base,
    "rows": base[1:3],
    "columns": base[:, ::2],
    "transposed": base.t(),
    "expanded": torch.tensor([1, 2]).expand(3, 2),
    "channels_last": torch.arange(24.0).reshape(1, 2, 3, 4).to(memory_format=torch.channels_last),
    "half": base.to(torch.bfloat16),
    "eight": base.to(torch.float8_e4m3fn),
    "flag": torch.tensor(True),
    "empty": torch.zeros(0, 3),
    "parameter": torch.nn.Parameter(torch.ones(2)),
}
copies = {name: t.detach().clone(memory_format=torch.contiguous_format) for name, t in TENSORS.items()}


def describe(tensor):
    data = tensor.reshape(-1).view(torch.uint8).numpy().tobytes()
    return [str(tensor.dtype).removeprefix("torch."), list(tensor.shape), xxhash.xxh3_128_hexdigest(data)]


def network(activation):
    torch.manual_seed(0)
    return torch.nn.Sequential(torch.nn.Linear(2, 2), activation)


(ROOT / "expected.json").write_text(json.dumps({name: describe(t) for name, t in copies.items()}) + "\n")
torch.save(TENSORS, ROOT / "views.pt")
torch.save(dict(reversed(copies.items())), ROOT / "copies.pt", pickle_protocol=4)
torch.save({"w": base}, ROOT / "legacy.pt", _use_new_zipfile_serialization=False)
save_file(copies, ROOT / "single.safetensors", metadata={"format": "pt"})
shards = {name: f"model-0000{i % 2 + 1}-of-00002.safetensors" for i, name in enumerate(copies)}
for shard in set(shards.values()):
    save_file({name: copies[name] for name in copies if shards[name] == shard}, ROOT / "sharded" / shard)
(ROOT / "sharded" / "model.safetensors.index.json").write_text(json.dumps({"weight_map": shards}) + "\n")

model = network(torch.nn.ReLU())
optimizer = torch.optim.Adam(model.parameters())
model(torch.ones(2)).sum().backward()
optimizer.step()
training = {
    "model": model.state_dict(),
    "optimizer": optimizer.state_dict(),
    "epoch": 3,
    "history": [np.arange(3, dtype="int16")],
    "sparse": torch.eye(2).to_sparse(),
    "quantized": torch.quantize_per_tensor(torch.ones(2), 0.5, 0, torch.qint8),
}
torch.save(training, ROOT / "training.pt")
for name, activation in (("relu", torch.nn.ReLU), ("relu_again", torch.nn.ReLU), ("tanh", torch.nn.Tanh)):
    torch.save(network(activation()), ROOT / f"module_{name}.pt")
