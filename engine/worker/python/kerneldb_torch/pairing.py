"""Pairs weights by what they do, where neither their names nor their first values tell them apart.

Two batch norms of one size start out equal, and two linear layers start out as each other if they
are made in the other order. Only their effect on the outputs shows which is which. Both modules
here are copies for this purpose alone, since their weights are overwritten.
"""

import time
from collections.abc import Callable
from typing import Any

import torch

from kerneldb_torch.settings import seed
from kerneldb_torch.tensors import flatten
from kerneldb_torch.workload import varied

MOST_SECONDS = 30
SAMPLE = 4096


class Side:
    """One of the two modules."""

    def __init__(self, model: torch.nn.Module, arguments: Callable[[], list[Any]]) -> None:
        self.model, self.arguments = model, arguments
        self.weights = dict(model.named_parameters())

    def give(self, name: str, values: torch.Tensor) -> None:
        self.weights[name].copy_(values.reshape(self.weights[name].shape))

    def outputs(self) -> torch.Tensor:
        """A sample of them."""
        arguments = self.arguments()
        seed()
        flat = [each.reshape(-1) for each in flatten(self.model(*arguments))]
        return torch.cat([each[:: len(each) // SAMPLE | 1].double() for each in flat]).nan_to_num()

    def outputs_with(self, name: str, values: torch.Tensor) -> torch.Tensor:
        kept = self.weights[name].clone()
        self.give(name, values)
        outputs = self.outputs()
        self.give(name, kept)
        return outputs


def alike(weights: dict[str, torch.Tensor], names: list[str]) -> list[list[str]]:
    """The groups of two or more that have one size."""
    groups: dict[int, list[str]] = {}
    for name in names:
        groups.setdefault(weights[name].numel(), []).append(name)
    return [group for group in groups.values() if len(group) > 1]


def agree(reference: Side, module: Side, pairs: dict[str, str]) -> bool:
    """Whether the pairing gives the same outputs when no two weights are equal."""
    for name, own in pairs.items():
        reference.give(name, varied(reference.weights[name]))
        module.give(own, reference.weights[name])
    expected = reference.outputs()
    precision = max(torch.finfo(each.dtype).eps for each in reference.weights.values())
    return bool(module.outputs().dist(expected) <= max(1e-4, precision) * expected.norm())


def pair_by_effect(
    reference: Side, module: Side, pairs: dict[str, str], guessed: list[str]
) -> dict[str, str]:
    """`pairs` maps weights to the module's parameters. Returns it with the guesses corrected."""
    groups = alike(reference.weights, guessed)
    if agree(reference, module, pairs):
        return pairs
    # With all of a group equal, every pairing gives the same outputs, until one is changed.
    for group in groups:
        common = max((reference.weights[name] for name in group), key=torch.norm).clone()
        for name in group:
            reference.give(name, common)
            module.give(pairs[name], common)

    corrected, deadline = dict(pairs), time.monotonic() + MOST_SECONDS
    for group in groups:
        changed = varied(reference.weights[group[0]]) * 1.5
        effects = []
        for name in group:
            if time.monotonic() > deadline:
                return pairs
            expected = reference.outputs_with(name, changed)
            effects.append((expected, module.outputs_with(pairs[name], changed)))
        distances = torch.cdist(*map(torch.stack, zip(*effects, strict=True)), p=1)
        for _ in group:
            row, column = divmod(int(distances.argmin()), len(group))
            corrected[group[row]] = pairs[group[column]]
            distances[row, :] = distances[:, column] = torch.inf
    return corrected if agree(reference, module, corrected) else pairs
