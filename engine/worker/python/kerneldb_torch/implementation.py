"""A module, built for one workload and connected to the runner's inputs."""

import inspect
import json
from typing import Any, NamedTuple

import torch

from kerneldb_torch.channel import Message, Refusal
from kerneldb_torch.cpu import Cpu
from kerneldb_torch.cuda import Cuda
from kerneldb_torch.problem import Problem
from kerneldb_torch.settings import Settings
from kerneldb_torch.tensors import assemble
from kerneldb_torch.weights import Binding, held_tensors, match


class Built(NamedTuple):
    model: Any
    weights: set[str]  # The inputs that are no arguments of forward.
    bindings: list[Binding]


def with_own_weights(model: Any) -> Built:
    weights = dict(model.named_parameters())
    return Built(model, set(weights), [Binding(*each) for each in weights.items()])


def share_constants(problem: Problem, module: Any) -> None:
    """A module's copies of the problem's constants follow --set. Those that it chose stay."""
    unchanged = vars(Problem(problem.module.__file__, {}).module)
    for name, value in vars(problem.module).items():
        own = vars(module).get(name)
        if is_plain(own) and is_plain(unchanged.get(name)) and own == unchanged[name]:
            setattr(module, name, value)


def is_plain(value: Any) -> bool:
    items = value if isinstance(value, tuple | list) else [value]
    return all(isinstance(item, int | float) for item in items)


def build_with_problem(settings: Settings, module: Any, sizes: Message) -> Built:
    problem = Problem(settings.problem, sizes)
    reference = settings.build(problem.module.Model, problem.module)
    if module is None:
        return with_own_weights(reference.to(settings.device))
    share_constants(problem, module)
    model = settings.build(module.ModelNew, problem.module).to(settings.device)
    weights = {name: each for name, each in reference.named_parameters() if each.numel() > 0}
    return Built(model, set(weights), match(weights, model))


def build_by_names(settings: Settings, module: Any, sizes: Message) -> Built:
    """For an operation that has no Model: ModelNew's arguments are named after its sizes."""
    wanted = inspect.signature(module.ModelNew).parameters
    arguments = {name: int(x) if x == int(x) else x for name, x in sizes.items() if name in wanted}
    return with_own_weights(settings.cast(module.ModelNew(**arguments)).to(settings.device))


class Implementation:
    def __init__(
        self, settings: Settings, module: Any, request: Message, inputs: dict[str, torch.Tensor]
    ) -> None:
        self.device = Cpu() if settings.device == "cpu" else Cuda(settings.device)
        build = build_with_problem if settings.problem else build_by_names
        try:
            self.model, weights, bindings = build(settings, module, request["parameters"])
        except NotImplementedError as error:
            raise Refusal("unsupported", str(error)) from None
        # Weights that the module keeps in a layout of its own, and where their values arrive.
        self.rearranged: list[tuple[Binding, torch.Tensor]] = []
        self.connect([each for each in bindings if each.weight in inputs], inputs)

        in_order = [{"tensor": name} for name in inputs if name not in weights]
        self.recipe = json.loads(request["arguments"]) if request["arguments"] else in_order
        self.placed: dict[str, torch.Tensor] = {}
        self.overwritten: list[tuple[torch.Tensor, torch.Tensor]] = []
        assemble(self.recipe, lambda item: self.place(item, inputs[item["tensor"]]))
        self.arguments: list[Any] = []
        if settings.compile:
            self.model = compiled(self.model)

    def connect(self, bindings: list[Binding], inputs: dict[str, torch.Tensor]) -> None:
        held = list(held_tensors(self.model))
        direct = [each for each in bindings if each.has_layout_of(inputs[each.weight])]
        storages = {each.target.untyped_storage().data_ptr() for each in direct}
        for each in bindings:
            if each.target.untyped_storage().data_ptr() not in storages:
                print(f"kerneldb: the time includes copying {each.weight} into ModelNew's layout")
                self.rearranged.append((each, self.device.place(inputs[each.weight])))
        for each in direct:
            self.device.bind(each.target, each.arrange(inputs[each.weight]), held)

    def place(self, item: Message, values: torch.Tensor) -> torch.Tensor:
        tensor = self.device.place(values)
        if item.get("overwritten"):  # By the problem's own Model, so the module may do it too.
            self.overwritten.append((torch.empty_like(tensor), tensor))
            tensor = self.overwritten[-1][0]
        self.placed[item["tensor"]] = tensor
        return tensor

    def prepare(self) -> None:
        """New tensor objects for the next call: the last ones may have been reshaped in place."""
        self.arguments = assemble(self.recipe, lambda item: self.placed[item["tensor"]].detach())

    def call(self) -> Any:
        for binding, values in self.rearranged:
            binding.target.copy_(binding.arrange(values))
        for copy, values in self.overwritten:
            copy.copy_(values)
        return self.model(*self.arguments)


def compiled(model: Any) -> Any:
    torch.compiler.reset()
    # Otherwise its dropout would not draw the numbers that the reference draws.
    return torch.compile(model, dynamic=False, options={"fallback_random": True})
