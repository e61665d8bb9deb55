"""Reads one tensor of a safetensors file, in a Python that may have only PyTorch.

The file is the length of a JSON header in 8 bytes, that header, and the tensors' bytes.
"""

import json
import os

import torch

from kerneldb_torch.channel import Refusal

TORCH_NAMES = {
    "BOOL": "bool",
    "BF16": "bfloat16",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E5M2": "float8_e5m2",
    "F4": "float4_e2m1fn_x2",
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"I{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"U{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}


def read_tensor(path: str, key: str) -> torch.Tensor:
    if not os.path.isfile(path):
        raise Refusal("error", f"{path} is neither beside the workloads nor in a folder above them")
    with open(path, "rb") as file:
        length = int.from_bytes(file.read(8), "little")
        try:
            header = json.loads(file.read(min(length, os.path.getsize(path))))
            if key not in header:
                raise Refusal("error", f"{path} has no tensor '{key}'")
            spec = header[key]
            begin, end = spec["data_offsets"]
            file.seek(8 + length + begin)
            data = torch.frombuffer(bytearray(file.read(end - begin)), dtype=torch.uint8)
            shape = [*spec["shape"][:-1], -1] if spec["dtype"] == "F4" else spec["shape"]
            return data.view(getattr(torch, TORCH_NAMES[spec["dtype"]])).view(shape)
        except (ValueError, LookupError, TypeError, RuntimeError):
            advice = "if it is a pointer, run `git lfs pull`"
            raise Refusal("error", f"{path} is no whole safetensors file; {advice}") from None
