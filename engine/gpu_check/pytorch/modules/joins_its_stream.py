"""ReLU on another stream, which waits for the call's and is waited for."""

import torch


class ModelNew(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.other = torch.cuda.Stream()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        self.other.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.other):
            out = x.relu()
        torch.cuda.current_stream().wait_stream(self.other)
        return out
