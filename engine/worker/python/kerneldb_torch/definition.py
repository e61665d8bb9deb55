"""A definition of FlashInfer-Bench or SOL-ExecBench, made to look like a KernelBench problem.

The runner has checked the file's form already: see db/trace/files.h.
"""

import ast
import contextlib
import hashlib
import json
import linecache
import operator
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import torch

from kerneldb_torch.channel import Message, Refusal
from kerneldb_torch.drawing import draw_input, is_plain
from kerneldb_torch.problem import new_module
from kerneldb_torch.safetensors import read_tensor
from kerneldb_torch.tensors import as_bytes, describe

OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.UAdd: operator.pos,
    ast.USub: operator.neg,
}
TORCH_NAMES = {"float8_e4m3": "float8_e4m3fn", "float4_e2m1": "float4_e2m1fn_x2"}


def is_definition(path: str) -> bool:
    return path.endswith(".json")


def dtype_of(spec: Message) -> torch.dtype:
    dtype = getattr(torch, TORCH_NAMES.get(spec["dtype"], spec["dtype"]), None)
    if not isinstance(dtype, torch.dtype):
        raise Refusal("error", f"this PyTorch has no type {spec['dtype']}")
    return dtype


def in_order(result: Any, names: Sequence[str]) -> list[Any]:
    """A function may return one value, several, or a dict of them by name."""
    if isinstance(result, dict) and all(name in result for name in names):
        result = [result[name] for name in names]
    values = list(result) if isinstance(result, tuple | list) else [result]
    return [torch.tensor(x) if isinstance(x, int | float) else x for x in values]


class Definition:
    """`values` has the variable axes, and any scalars. `stored` is {input: [file, key]}."""

    def __init__(self, path: str, values: Mapping[str, float], stored: Message) -> None:
        self.spec = json.loads(Path(path).read_bytes())
        self.inputs: dict[str, Message] = self.spec["inputs"]
        self.outputs: dict[str, Message] = self.spec["outputs"]
        self.axes: dict[str, int] = {}
        for name in self.spec["axes"]:
            self.resolve(name, values, ())
        self.scalars = {
            name: self.scalar(name, values[name]) for name in self.inputs if name in values
        }
        self.stored = {name: self.read(name, *place) for name, place in stored.items()}

        self.module: Any = new_module("kerneldb_problem", path)
        source, label = self.spec["reference"], f"{path}: reference"
        linecache.cache[label] = (len(source), None, source.splitlines(True), label)
        exec(compile(source, label, "exec"), vars(self.module))
        self.run = self.function("run")
        custom = self.spec.get("custom_inputs_entrypoint")
        self.make_inputs = self.function(custom) if custom else None
        self.device = torch.device("cpu")

    def function(self, name: str) -> Any:
        if not hasattr(self.module, name):
            raise Refusal("error", f"its reference defines no {name}")
        return getattr(self.module, name)

    def resolve(self, name: str, values: Mapping[str, float], pending: tuple[str, ...]) -> int:
        def evaluate(node: ast.expr) -> Any:
            match node:
                case ast.Constant(int() | float() as number):
                    return number
                case ast.Name(other) if other in self.spec["axes"] and other not in pending:
                    return self.resolve(other, values, (*pending, other))
                case ast.BinOp(left, sign, right) if type(sign) in OPERATORS:
                    return OPERATORS[type(sign)](evaluate(left), evaluate(right))
                case ast.UnaryOp(sign, operand) if type(sign) in OPERATORS:
                    return OPERATORS[type(sign)](evaluate(operand))
            raise Refusal("error", f"the axis {name} cannot be worked out from {ast.unparse(node)}")

        axis = self.spec["axes"][name]
        if axis["type"] == "expr":
            value = evaluate(ast.parse(axis["expression"].strip(), mode="eval").body)
        else:
            value = axis["value"] if axis["type"] == "const" else values[name]
        self.axes[name] = int(value)
        return self.axes[name]

    def scalar(self, name: str, value: float) -> float:
        dtype = dtype_of(self.inputs[name])
        return (
            value * 1.0
            if dtype.is_floating_point
            else bool(value)
            if dtype == torch.bool
            else int(value)
        )

    def shape_of(self, spec: Message) -> list[int]:
        return [self.axes[x] if x in self.axes else int(x) for x in spec.get("shape") or []]

    def require_as_declared(self, what: str, tensor: torch.Tensor, spec: Message) -> torch.Tensor:
        wanted = describe(torch.empty(0, dtype=dtype_of(spec))) | {"shape": self.shape_of(spec)}
        found = describe(tensor)
        # The last size of a packed type may count its bytes.
        if wanted not in (found, found | {"shape": list(tensor.shape)}):
            raise Refusal(
                "error",
                f"{what} is {found['dtype']} {found['shape']}, but the definition makes it "
                f"{wanted['dtype']} {wanted['shape']}",
            )
        return tensor

    def read(self, name: str, path: str, key: str) -> torch.Tensor:
        if name not in self.inputs:
            raise Refusal("error", f"the workload has values for {name}, which is no input")
        tensor = read_tensor(path, key)
        return self.require_as_declared(f"{key} in {path}", tensor, self.inputs[name])

    def digests(self) -> dict[str, str]:
        def digest(tensor: torch.Tensor) -> str:
            content = bytearray(tensor.nbytes)
            torch.frombuffer(content, dtype=torch.uint8).copy_(as_bytes(tensor.reshape(-1)))
            return "sha256:" + hashlib.sha256(content).hexdigest()

        return {name: digest(tensor) for name, tensor in self.stored.items()}

    def get_inputs(self) -> list[Any]:
        given: dict[str, Any] = {}
        if self.make_inputs:
            given = dict(self.make_inputs(self.axes | self.scalars, self.device))
        given |= {name: tensor.clone() for name, tensor in self.stored.items()} | self.scalars
        for name, spec in self.inputs.items():
            if isinstance(given.get(name), torch.Tensor):
                self.require_as_declared(f"the input {name}", given[name], spec)
            elif name in given:
                self.scalars.setdefault(name, given[name])
            elif spec.get("shape") is None:
                raise Refusal("error", f"its scalar {name} has no value; give --set {name}=VALUE")
            else:
                given[name] = draw_input(name, self.shape_of(spec), dtype_of(spec), self.kind())
        return [given[name] for name in self.inputs]

    def broken_constraints(self, inputs: Mapping[str, torch.Tensor]) -> list[str]:
        """Some are prose, and are taken to hold."""
        names = {"torch": torch, **self.axes, **self.scalars, **inputs}
        broken = []
        for constraint in self.spec.get("constraints") or []:
            with contextlib.suppress(Exception):
                if not eval(constraint, names):
                    broken.append(constraint)
        return broken

    def kind(self) -> str:
        return str(self.spec.get("op_type") or self.spec.get("type"))

    def can_probe(self, name: str) -> bool:
        """Whether an input is plain noise, of which no solution may assume anything."""
        is_drawn = name not in self.stored and not self.make_inputs
        return is_drawn and is_plain(name, self.shape_of(self.inputs[name]), self.kind())

    def input_bytes(self) -> int:
        with torch.device("meta"):
            specs = self.inputs.values()
            return sum(torch.empty(self.shape_of(x), dtype=dtype_of(x)).nbytes for x in specs)

    def model(self) -> torch.nn.Module:
        """Both harnesses cast what the reference returns to the types that are declared."""
        names, dtypes = list(self.outputs), [dtype_of(spec) for spec in self.outputs.values()]
        run = self.run

        def forward(*arguments: Any) -> list[torch.Tensor]:
            outputs = in_order(run(*arguments), names)
            if len(outputs) != len(names) or not all(map(torch.is_tensor, outputs)):
                raise Refusal("error", f"its reference does not return {', '.join(names)}")
            return [each.to(dtype) for each, dtype in zip(outputs, dtypes, strict=True)]

        model = torch.nn.Module()
        model.forward = forward
        return model
