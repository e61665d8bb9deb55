"""state_in_parts.py under torch.compile, which fuses the decay."""

import state_in_parts
import torch


class ModelNew(state_in_parts.ModelNew):
    state = torch.compile(state_in_parts.ModelNew.state)
