"""Finds which of a module's tensors hold each of the operation's weights.

Weights change before every call, as inputs do, so the module's must follow. Both modules were
built from one seed, so a tensor that starts out equal to a weight is taken to be that weight. Under
another name that is a guess, since layers of one shape swap first values when they swap places.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch


@dataclass
class Binding:
    weight: str
    target: torch.Tensor
    transposed: bool = False

    def arrange(self, values: torch.Tensor) -> torch.Tensor:
        return (values.t() if self.transposed else values).reshape(self.target.shape)

    def has_layout_of(self, values: torch.Tensor) -> bool:
        same_type = self.target.dtype == values.dtype
        return bool(same_type and self.target.is_contiguous() and not self.transposed)


def held_tensors(module: torch.nn.Module) -> Iterator[torch.Tensor]:
    """Parameters, buffers, and tensors that are plain attributes or lie in a list that is one."""
    yield from module.parameters()
    yield from module.buffers()
    for part in module.modules():
        for value in vars(part).values():
            items = value if isinstance(value, list | tuple) else [value]
            yield from (item for item in items if isinstance(item, torch.Tensor))


def equal(target: torch.Tensor, weight: torch.Tensor) -> bool:
    if target.numel() != weight.numel() or target.is_floating_point() != weight.is_floating_point():
        return False
    return bool(torch.equal(target, weight.reshape(target.shape).to(target)))


def copies_of(name: str, weight: torch.Tensor, tensors: list[torch.Tensor]) -> Iterator[Binding]:
    if weight.min() == weight.max():  # All ones or all zeros identifies nothing.
        return
    for tensor in tensors:
        if equal(tensor, weight):
            yield Binding(name, tensor)
        elif weight.dim() == 2 and tensor.shape == weight.shape[::-1] and equal(tensor, weight.t()):
            yield Binding(name, tensor, transposed=True)


@dataclass
class Match:
    copies: list[Binding]  # Of weights that the module keeps twice, turned, or as no parameter.
    pairs: dict[str, str]  # For the other weights, the names of the module's parameters.
    guessed: list[str]  # Those of these weights whose parameter has another name.
    lost: list[str]  # Weights for which the module has no tensor.


def match(weights: dict[str, torch.Tensor], module: torch.nn.Module) -> Match:
    held = {id(each): each for each in held_tensors(module) if each.layout == torch.strided}
    tensors = list(held.values())
    bindings = [each for name in weights for each in copies_of(name, weights[name], tensors)]

    taken, found = {id(each.target) for each in bindings}, {each.weight for each in bindings}
    free = {name: each for name, each in module.named_parameters() if id(each) not in taken}
    lost = [name for name in weights if name not in found]

    def same_leaf(name: str, own: str) -> bool:
        return name.rpartition(".")[2] == own.rpartition(".")[2]

    # From the surest sign to the weakest. Within each, parameters pair up in their order.
    signs: list[Callable[[str, str], bool]] = [
        lambda name, own: name == own and weights[name].numel() == free[own].numel(),
        lambda name, own: same_leaf(name, own) and equal(free[own], weights[name]),
        lambda name, own: equal(free[own], weights[name]),
        lambda name, own: weights[name].shape == free[own].shape,
    ]
    pairs: dict[str, str] = {}
    for sign in signs:
        for name in list(lost):
            if own := next((own for own in free if sign(name, own)), None):
                pairs[name] = own
                del free[own]
                lost.remove(name)

    names = {id(each): name for name, each in module.named_parameters()}
    uses = Counter(key for each in bindings for key in (each.weight, id(each.target)))
    for each in bindings:
        is_alone = uses[each.weight] == uses[id(each.target)] == 1
        if is_alone and not each.transposed and id(each.target) in names:
            pairs[each.weight] = names[id(each.target)]
    bindings = [each for each in bindings if each.weight not in pairs]
    return Match(bindings, pairs, [name for name, own in pairs.items() if name != own], lost)


def kept_tensors(module: torch.nn.Module) -> Iterator[tuple[str, torch.Tensor]]:
    """Floating-point buffers and attributes, with their names. Any may be made from weights."""
    for prefix, part in module.named_modules():
        attributes = {k: v for k, v in vars(part).items() if k not in ("_parameters", "_buffers")}
        for name, value in (attributes | dict(part.named_buffers(recurse=False))).items():
            items = value.values() if isinstance(value, dict) else value
            for item in items if isinstance(value, dict | list | tuple) else [value]:
                if isinstance(item, torch.Tensor) and item.is_floating_point():
                    yield f"{prefix}.{name}".lstrip("."), item
