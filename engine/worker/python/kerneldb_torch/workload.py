"""A problem at one set of sizes: draws its inputs and weights, and runs its Model on them."""

import contextlib
import dataclasses
import inspect
import math
import random
from collections.abc import Mapping
from typing import Any

import torch

from kerneldb_torch import arena
from kerneldb_torch.channel import Message, Refusal
from kerneldb_torch.definition import Definition, is_definition
from kerneldb_torch.domains import domain_of, with_signs
from kerneldb_torch.problem import Problem
from kerneldb_torch.settings import Settings, seed
from kerneldb_torch.tensors import assemble, computable, flatten, is_wide_float

Tensors = dict[str, torch.Tensor]

SCALES = (0.75, 1.25)
ABOUT_ZERO = (-0.1, 0.1)


def varied(tensor: torch.Tensor) -> torch.Tensor:
    """Other values of the same magnitude, with the same signs and zeros unless all are zero."""
    if not is_wide_float(tensor):
        return tensor
    noise = torch.empty_like(tensor)
    return noise.uniform_(*SCALES).mul_(tensor) if tensor.any() else noise.uniform_(*ABOUT_ZERO)


def fingerprint(tensor: torch.Tensor) -> str:
    """Changes if it is written to, even through `.data` or by a kernel that PyTorch cannot see."""
    flat = computable(tensor.view(-1))
    total = flat.sum().item() if flat.is_floating_point() else 0
    return repr((tensor._version, total, flat[:: len(flat) // 4096 | 1].tolist()))


def lengthen_memory(model: torch.nn.Module, weights: Tensors) -> None:
    """With its first weights a recurrent layer forgets all but its last few dozen steps. This holds
    open the gate that keeps its state, and weakens what would then amplify rounding."""
    for prefix, layer in model.named_modules():
        is_lstm = isinstance(layer, torch.nn.LSTM | torch.nn.LSTMCell)
        if not (is_lstm or isinstance(layer, torch.nn.GRU | torch.nn.GRUCell)):
            continue
        size = layer.hidden_size
        for name, _ in layer.named_parameters(prefix):
            kind = name.rpartition(".")[2]
            if name not in weights:  # It is shared, and known by another name.
                continue
            if kind.startswith("weight_hh"):
                weights[name] *= 0.1
            elif kind.startswith("bias_ih"):
                weights[name][size : 2 * size] += 6  # The forget gate, or a GRU's update gate.
            elif kind.startswith("bias_hh") and is_lstm:
                weights[name][:size] -= 3  # The input gate.


def stated_tolerance(module: Any) -> float | None:
    if not hasattr(module, "get_tolerance"):
        return None
    value = module.get_tolerance()
    if not isinstance(value, int | float) or not 0 <= value < math.inf:
        raise Refusal("error", f"get_tolerance must return a number, at least 0; not {value!r}")
    return float(value)


def bytes_needed(settings: Settings, path: str, values: Mapping[str, float]) -> int:
    """Of the inputs and weights, without allocating them; 0 if only allocating them can tell."""
    if is_definition(path):
        return Definition(path, values, {}).input_bytes()
    module = Problem(path, values).module
    try:
        with torch.device("meta"):
            tensors = [*settings.build(module.Model, module).parameters(), *module.get_inputs()]
    except Exception:
        return 0
    return sum(settings.cast(each).nbytes for each in tensors if isinstance(each, torch.Tensor))


class Workload:
    def __init__(self, settings: Settings, module: Any, model: torch.nn.Module) -> None:
        self.settings, self.module = settings, module
        self.model = model.to(settings.device)
        self.weights = {name: x for name, x in self.model.named_parameters() if x.numel() > 0}
        self.initial = {name: each.clone() for name, each in self.weights.items()}
        self.zeros = {name for name, each in self.initial.items() if not each.any()}
        self.buffers: Tensors = {}  # Those that never change, for the sake of native kernels.
        self.items: dict[str, Message] = {}  # The recipe's tensors.
        self.recipe = self.write_recipe(self.get_inputs(0))

        def sample(number: int) -> list[list[float]]:
            tensors = self.arguments(number).values()
            return [computable(x).reshape(-1)[-4096:].tolist() for x in tensors]

        # If get_inputs seeds itself, a remembered result would be right.
        self.repeats_itself = sample(1) == sample(2)

    def get_inputs(self, number: int) -> list[Any]:
        seed(number)
        if self.settings.device != "cpu":  # Far quicker, where the function allows it.
            with contextlib.suppress(RuntimeError, TypeError), torch.device(self.settings.device):
                return list(self.module.get_inputs())
        return list(self.module.get_inputs())

    def write_recipe(self, arguments: list[Any]) -> list[Message]:
        """Tensors are named after the parameters of forward."""
        taken = {name.lower() for name in (*self.model.state_dict(), "out")}

        def item(value: Any, name: str) -> Message:
            if isinstance(value, list | tuple):
                kind = "list" if isinstance(value, list) else "tuple"
                return {kind: [item(each, f"{name}_{i}") for i, each in enumerate(value)]}
            if not isinstance(value, torch.Tensor):
                return {"value": value}
            while name.lower() in taken:
                name += "_input"
            taken.add(name.lower())
            return self.items.setdefault(name, {"tensor": name})

        names = inspect.getfullargspec(inspect.unwrap(self.model.forward)).args[1:]
        names += [f"input_{i + 1}" for i in range(len(names), len(arguments))]
        return [item(value, name) for value, name in zip(arguments, names, strict=False)]

    def arguments(self, number: int) -> Tensors:
        def tensors_in(value: Any) -> list[torch.Tensor]:
            if isinstance(value, list | tuple):
                return [tensor for each in value for tensor in tensors_in(each)]
            return [value] if isinstance(value, torch.Tensor) else []

        return dict(zip(self.items, tensors_in(self.get_inputs(number)), strict=True))

    def draw(self, number: int, signed: bool = False, into: Tensors | None = None) -> Tensors:
        """Every input of the workload: forward's arguments, then weights, then buffers. Weights may
        be drawn straight into the tensors of `into`, which are then the ones returned."""
        tensors = self.arguments(number)
        for name, tensor in tensors.items():
            tensor = with_signs(tensor) if signed else tensor
            tensors[name] = self.settings.cast(varied(tensor) if self.repeats_itself else tensor)
        if self.settings.weights_seed is not None:
            return tensors | self.initial | self.buffers
        seed(number + 1)
        weights = {name: self.draw_weight(name, into and into[name]) for name in self.initial}
        if signed:
            lengthen_memory(self.model, weights)
        return tensors | weights | self.buffers

    def draw_weight(self, name: str, into: Any) -> torch.Tensor:
        initial = self.initial[name]
        is_plain = initial.is_cpu and initial.dtype == torch.float32 and initial.is_contiguous()
        if into is None or not is_plain:
            return varied(initial)
        how = (1, *ABOUT_ZERO) if name in self.zeros else (0, *SCALES)
        arena.scale_randomly(into, initial, *how, random.getrandbits(64))
        return into

    def domain(self, name: str, tensor: torch.Tensor) -> Message | None:
        return domain_of(tensor) if name in self.items else None

    def name_outputs(self, outputs: list[torch.Tensor]) -> Tensors:
        return {"out" if len(outputs) == 1 else f"out_{i}": x for i, x in enumerate(outputs)}

    def more_facts(self, inputs: Tensors) -> Message:
        """For the reply to `describe`."""
        stated = stated_tolerance(self.module)
        return {} if stated is None else {"tolerance": stated}

    def streamed(self) -> list[str]:
        """The inputs that a call is taken to read in full: all but buffers and embedding tables."""
        tables = {id(x.weight) for x in self.model.modules() if isinstance(x, torch.nn.Embedding)}
        return [*self.items, *(name for name, x in self.weights.items() if id(x) not in tables)]

    def load(self, inputs: Tensors) -> list[Any]:
        """Gives the Model its weights, and returns its arguments."""
        for name, weight in self.weights.items():
            weight.copy_(inputs[name])

        def argument(item: Message) -> torch.Tensor:
            tensor = inputs[item["tensor"]]
            return tensor.to(self.settings.device, copy=item.get("overwritten", False))

        return assemble(self.recipe, argument)

    def run(self, inputs: Tensors) -> list[torch.Tensor]:
        arguments = self.load(inputs)
        seed()
        return flatten(self.model(*arguments))

    def first_run(self) -> tuple[Tensors, list[torch.Tensor]]:
        """Also learns which arguments and buffers the Model writes to."""
        buffers = {name: each.clone() for name, each in self.model.named_buffers()}
        inputs = self.draw(0)
        for name in self.items:
            inputs[name] = inputs[name].to(self.settings.device).contiguous()
        before = {name: fingerprint(inputs[name]) for name in self.items}
        outputs = self.run(inputs)
        for name, item in self.items.items():
            item["overwritten"] = fingerprint(inputs[name]) != before[name]
        for name, each in self.model.named_buffers():
            if name in buffers and each.numel() > 0 and torch.equal(each, buffers[name]):
                self.buffers[name] = buffers[name]
        return inputs | self.buffers, outputs


class DefinedWorkload(Workload):
    """Its tensors have the definition's names, and keep the values that are drawn for them."""

    def __init__(self, settings: Settings, definition: Definition) -> None:
        self.definition = definition
        definition.device = torch.device(settings.device)
        super().__init__(settings, definition, definition.model())

    def write_recipe(self, arguments: list[Any]) -> list[Message]:
        return [
            self.items.setdefault(name, {"tensor": name}) if torch.is_tensor(x) else {"value": x}
            for name, x in zip(self.definition.inputs, arguments, strict=True)
        ]

    def draw(self, number: int, signed: bool = False, into: Tensors | None = None) -> Tensors:
        return super().draw(number, False, into)

    def domain(self, name: str, tensor: torch.Tensor) -> Message | None:
        domain = domain_of(tensor) if self.definition.can_probe(name) else None
        return domain and domain | {"signed": domain["timed"]}

    def name_outputs(self, outputs: list[torch.Tensor]) -> Tensors:
        return {
            name: self.definition.require_as_declared(f"its reference's {name}", output, spec)
            for (name, spec), output in zip(self.definition.outputs.items(), outputs, strict=True)
        }

    def more_facts(self, inputs: Tensors) -> Message:
        values = self.definition.axes | self.definition.scalars
        return {
            "values": {k: float(v) for k, v in values.items()},
            "digests": self.definition.digests(),
            "broken": self.definition.broken_constraints(inputs),
        }


def open_workload(settings: Settings, request: Message) -> Workload:
    settings = dataclasses.replace(settings, weights_seed=request.get("weights_seed"))
    path, values = request["problem"], request["parameters"]
    if is_definition(path):
        return DefinedWorkload(settings, Definition(path, values, request["stored"]))
    module = Problem(path, values).module
    return Workload(settings, module, settings.build(module.Model, module))
