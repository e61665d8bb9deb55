"""Loads a KernelBench-style problem, with other values for its constants."""

import ast
import sys
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

HOOK = "__kerneldb_assigned__"


def new_module(name: str, path: str) -> ModuleType:
    """Registered and with its file, as Triton and torch.compile need in order to find source."""
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = path
    if str(Path(path).parent) not in sys.path:
        sys.path.append(str(Path(path).parent))
    return module


def is_literal(statement: ast.stmt) -> bool:
    """Whether it assigns what depends on no other name: `n = 2 * 1024`, but not `m = 2 * n`."""
    if not isinstance(statement, ast.Assign | ast.AnnAssign) or statement.value is None:
        return False
    return not any(isinstance(node, ast.Name) for node in ast.walk(statement.value))


def hook_constants(tree: ast.Module) -> None:
    """Calls HOOK after each constant's last assignment, so that what is derived from it follows."""
    later: set[str] = set()
    for index, statement in reversed(list(enumerate(tree.body))):
        if not isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign):
            continue
        mentions = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
        names = [node.id for node in mentions if isinstance(node.ctx, ast.Store)]
        if is_literal(statement):
            last = [name for name in names if name not in later]
            tree.body[index + 1 : index + 1] = ast.parse(f"{HOOK}({last!r})").body
        later.update(names)


class Problem:
    """A sequence of integers, such as `shape = (3, 64)`, gives the constants shape_0, shape_1."""

    def __init__(self, path: str, values: Mapping[str, float]) -> None:
        self.values = values
        self.constants: dict[str, float] = {}  # As the file has them.
        self.module: Any = new_module("kerneldb_problem", path)
        tree = ast.parse(Path(path).read_bytes(), path)
        hook_constants(tree)
        setattr(self.module, HOOK, self.assigned)
        exec(compile(tree, path, "exec"), vars(self.module))
        for name in ("Model", "get_init_inputs"):
            if not hasattr(self.module, name):
                raise NameError(f"it defines no {name}")

    def assigned(self, names: list[str]) -> None:
        for name in names:
            value = getattr(self.module, name)
            if type(value) in (int, float):
                value = self.choose(name, value)
            elif type(value) in (tuple, list) and all(type(each) is int for each in value):
                value = type(value)(self.choose(f"{name}_{i}", x) for i, x in enumerate(value))
            setattr(self.module, name, value)

    def choose(self, name: str, default: float) -> float:
        if not abs(default) < 2**53:  # A record could not hold it.
            return default
        self.constants[name] = default
        return type(default)(self.values.get(name, default))
