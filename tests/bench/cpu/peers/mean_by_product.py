"""The mean as a product with a row of equal weights, which BLAS streams well."""

from torch import nn


class ModelNew(nn.Module):
    def __init__(self, dim):
        super().__init__()
        self.dim = dim

    def forward(self, x):
        x = x.movedim(self.dim, 1)
        return (x.new_full((1, x.shape[1]), 1 / x.shape[1]) @ x).squeeze(1)
