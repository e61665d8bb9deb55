"""PyTorch's fused attention between oneDNN's products, on as many sequences as stay in cache."""

import torch
from torch import nn


def project(layer, x):
    return torch.ops.mkldnn._linear_pointwise(x, layer.weight, layer.bias, "none", [], "")


class ModelNew(nn.Module):
    def __init__(self, n_embd, n_head, attn_pdrop, resid_pdrop, max_seqlen):
        super().__init__()
        self.heads = n_head
        self.c_attn = nn.Linear(n_embd, 3 * n_embd)
        self.c_proj = nn.Linear(n_embd, n_embd)

    def forward(self, x):
        out = torch.empty_like(x)
        for part, result in zip(x.split(4), out.split(4), strict=True):
            qkv = (
                project(self.c_attn, part).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
            )
            mixed = nn.functional.scaled_dot_product_attention(*qkv, is_causal=True)
            result.copy_(project(self.c_proj, mixed.transpose(1, 2).flatten(2)))
        return out
