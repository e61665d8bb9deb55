"""The last cell state of each layer of a stacked LSTM that starts from h0 and c0."""

import torch
from torch import nn


class Model(nn.Module):
    def __init__(
        self, input_size: int, hidden_size: int, num_layers: int, output_size: int, dropout: float
    ) -> None:
        super().__init__()
        self.lstm = nn.LSTM(input_size, hidden_size, num_layers, dropout=dropout, batch_first=True)
        self.fc = nn.Linear(hidden_size, output_size)

    def forward(self, x: torch.Tensor, h0: torch.Tensor, c0: torch.Tensor) -> torch.Tensor:
        top_layer, (_, cells) = self.lstm(x, (h0, c0))
        self.fc(top_layer[:, -1])  # A step of the published problem, with no effect on its result.
        return cells


# The runner sets these to the workload's values.
input_size, hidden_size, num_layers, output_size = 128, 256, 6, 10
dropout = 0.0


def get_init_inputs() -> list[float]:
    return [input_size, hidden_size, num_layers, output_size, dropout]
