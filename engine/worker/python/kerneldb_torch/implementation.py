"""A module, built for one workload and connected to the runner's inputs."""

import contextlib
import copy
import inspect
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from kerneldb_torch.channel import Message, Refusal
from kerneldb_torch.cpu import Cpu
from kerneldb_torch.cuda import Cuda
from kerneldb_torch.definition import Definition, is_definition
from kerneldb_torch.pairing import Side, alike, pair_by_effect
from kerneldb_torch.problem import Problem
from kerneldb_torch.settings import Settings
from kerneldb_torch.solution import Solution
from kerneldb_torch.tensors import assemble
from kerneldb_torch.weights import Binding, Match, equal, held_tensors, kept_tensors, match


class Built(NamedTuple):
    model: Any
    weights: set[str]  # The inputs that are no arguments of forward.
    bindings: list[Binding]
    lost: tuple[str, ...] = ()  # Weights for which the module has no tensor.
    replaced: tuple[str, ...] = ()  # Its parameters that do not start out as the Model's do.
    usual_buffers: frozenset[str] = frozenset()  # The last parts of the names of the Model's.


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


def correct_guesses(
    settings: Settings, problem: Problem, module: Any, reference: Any, found: Match
) -> dict[str, str]:
    def placed(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return type(value)(map(placed, value))
        is_tensor = isinstance(value, torch.Tensor)
        return settings.cast(value).to(settings.device, copy=True) if is_tensor else value

    with contextlib.suppress(Exception):  # Its first call will fail too, and say why.
        arguments = list(problem.module.get_inputs())
        spares = copy.deepcopy(reference), settings.build(module.ModelNew, problem.module)
        ours, theirs = (Side(x.to(settings.device), lambda: placed(arguments)) for x in spares)
        return pair_by_effect(ours, theirs, found.pairs, found.guessed)
    return found.pairs


def build_with_problem(settings: Settings, module: Any, sizes: Message) -> Built:
    problem = Problem(settings.problem, sizes)
    reference = settings.build(problem.module.Model, problem.module)
    if module is None:
        return with_own_weights(reference.to(settings.device))
    share_constants(problem, module)
    model = settings.build(module.ModelNew, problem.module).to(settings.device)
    weights = {name: each for name, each in reference.named_parameters() if each.numel() > 0}
    found = match(weights, model)
    own = dict(model.named_parameters())
    if settings.weights_seed is not None:  # It has the Model's values, and may have folded them.
        found.pairs = {k: v for k, v in found.pairs.items() if equal(own[v], weights[k])}
        found.lost = []
    elif alike(weights, found.guessed):
        found.pairs = correct_guesses(settings, problem, module, reference, found)
    return Built(
        model,
        set(weights),
        found.copies + [Binding(name, own[each]) for name, each in found.pairs.items()],
        tuple(found.lost),
        tuple(each for name, each in found.pairs.items() if not equal(own[each], weights[name])),
        frozenset(name.rpartition(".")[2] for name, _ in reference.named_buffers()),
    )


def some_of(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")


def build_by_names(settings: Settings, module: Any, sizes: Message) -> Built:
    """For an operation that has no Model: ModelNew's arguments are named after its sizes."""
    wanted = inspect.signature(module.ModelNew).parameters
    arguments = {name: int(x) if x == int(x) else x for name, x in sizes.items() if name in wanted}
    return with_own_weights(settings.cast(module.ModelNew(**arguments)).to(settings.device))


def build_for_definition(settings: Settings, module: Any, request: Message) -> Built:
    if module is None:
        return Built(Definition(settings.problem, request["parameters"], {}).model(), set(), [])
    if not settings.solution and not hasattr(module, "run"):
        return Built(module.ModelNew().to(settings.device), set(), [])
    inputs = len(json.loads(request["arguments"]))
    return Built(Solution(settings, module, inputs, request["outputs"]["tensors"]), set(), [])


def build(settings: Settings, module: Any, request: Message) -> Built:
    if is_definition(settings.problem):
        return build_for_definition(settings, module, request)
    sizes = request["parameters"]
    return (build_with_problem if settings.problem else build_by_names)(settings, module, sizes)


class Implementation:
    def __init__(
        self, settings: Settings, module: Any, request: Message, device: Cpu | Cuda
    ) -> None:
        self.device, inputs = device, device.inputs
        specs = request["inputs"]["tensors"]
        self.constants = {x["name"]: inputs[x["name"]] for x in specs if x["constant"]}
        try:
            self.built = build(settings, module, request)
        except NotImplementedError as error:
            raise Refusal("unsupported", str(error)) from None
        self.model, weights, bindings = self.built[:3]
        if self.built.lost:
            print(f"kerneldb: ModelNew has no tensor for {', '.join(self.built.lost)}")
        # Weights that the module keeps in a layout of its own, and where their values arrive.
        self.rearranged: list[tuple[Binding, torch.Tensor]] = []
        self.connect([each for each in bindings if each.weight in inputs], inputs)

        if self.constants:
            device.load_weights()
            if hasattr(self.model, "set_up"):
                self.model.set_up(self.constants)

        # A module is given a copy of what a kernel would update in place, and returns the result.
        in_order = [
            {"tensor": x["name"], "overwritten": x["in_place"]}
            for x in specs
            if x["name"] not in weights
        ]
        self.recipe = json.loads(request["arguments"]) if request["arguments"] else in_order
        self.placed: dict[str, torch.Tensor] = {}
        self.overwritten: list[tuple[torch.Tensor, torch.Tensor]] = []
        assemble(self.recipe, lambda item: self.place(item, inputs[item["tensor"]]))
        self.arguments: list[Any] = []
        if settings.compile:
            self.model = compiled(self.model)

    def warning(self) -> str:
        if not self.built.replaced:
            return ""
        return (
            f"its own weights were replaced: it initialises {some_of(self.built.replaced)} "
            "otherwise than the Model does, and was given the Model's. KernelBench would keep "
            "them, and fail it; create its parameters as the Model does, in the same order"
        )

    def advice(self) -> str:
        """Why wrong outputs may be the fault of weights that it does not expect to change."""
        built = self.built
        if self.constants:
            return ""
        bound = {each.target.untyped_storage().data_ptr() for each in built.bindings}
        kept = [
            name
            for name, tensor in kept_tensors(built.model)
            if name.rpartition(".")[2] not in built.usual_buffers
            and (tensor.layout != torch.strided or tensor.untyped_storage().data_ptr() not in bound)
        ]
        if built.lost:
            clue = f"has no tensor for {some_of(built.lost)}"
        elif kept and built.weights:
            clue = f"keeps {some_of(kept)} from call to call"
        else:
            return ""
        return (
            f"Weights change between calls, and ModelNew {clue}: "
            "compute in forward whatever depends on their values"
        )

    def connect(self, bindings: list[Binding], inputs: dict[str, torch.Tensor]) -> None:
        held = list(held_tensors(self.model))
        direct = [each for each in bindings if each.has_layout_of(inputs[each.weight])]
        storages = {each.target.untyped_storage().data_ptr() for each in direct}
        for each in bindings:
            if each.target.untyped_storage().data_ptr() not in storages:
                if each.weight in self.constants:
                    each.target.copy_(each.arrange(inputs[each.weight]))
                    continue
                print(f"kerneldb: the time includes copying {each.weight} into ModelNew's layout")
                self.rearranged.append((each, inputs[each.weight]))
        for each in direct:
            self.device.bind(each.target, each.arrange(inputs[each.weight]), held)

    def place(self, item: Message, tensor: torch.Tensor) -> torch.Tensor:
        if item.get("overwritten"):  # By the problem's own Model, so the module may do it too.
            self.overwritten.append((torch.empty_like(tensor), tensor))
            tensor = self.overwritten[-1][0]
        self.placed[item["tensor"]] = tensor
        return tensor

    def prepare(self) -> None:
        """New tensor objects for the next call: the last ones may have been reshaped in place."""
        self.arguments = assemble(self.recipe, lambda item: self.placed[item["tensor"]].detach())
        if isinstance(self.model, Solution):
            self.model.poison()

    def call(self) -> Any:
        for binding, values in self.rearranged:
            binding.target.copy_(binding.arrange(values))
        for spare, values in self.overwritten:
            spare.copy_(values)
        return self.model(*self.arguments)


def compiled(model: Any) -> Any:
    torch.compiler.reset()
    # Otherwise its dropout would not draw the numbers that the reference draws.
    return torch.compile(model, dynamic=False, options={"fallback_random": True})
