"""ReLU as a CUDA extension, which launches on the default stream as most generated ones do."""

import torch
from torch.utils.cpp_extension import load_inline

SOURCE = """
__global__ void Relu(const float* x, float* out, int64_t count) {
  const int64_t i = int64_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) out[i] = fmaxf(x[i], 0);
}

torch::Tensor relu(torch::Tensor x) {
  auto out = torch::empty_like(x);
  Relu<<<(x.numel() + 255) / 256, 256>>>(x.data_ptr<float>(), out.data_ptr<float>(), x.numel());
  return out;
}
"""
extension = load_inline("relu", "torch::Tensor relu(torch::Tensor x);", SOURCE, functions=["relu"])


class ModelNew(torch.nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return extension.relu(x)
