"""sum_first.py under torch.compile, which would not find that reformulation itself."""

import sum_first
import torch


class ModelNew(sum_first.ModelNew):
    forward = torch.compile(sum_first.ModelNew.forward)
