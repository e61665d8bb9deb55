"""What the workers of both sets of rules share: loading a module, and answering the runner."""

import faulthandler
import os
import sys
import traceback
from pathlib import Path
from typing import Any, NoReturn

import torch

from kerneldb_torch import arena, channel
from kerneldb_torch.channel import Message, Refusal
from kerneldb_torch.definition import is_definition
from kerneldb_torch.diagnostics import OwnFiles, print_error
from kerneldb_torch.problem import Problem, new_module
from kerneldb_torch.settings import Settings
from kerneldb_torch.solution import compile_solution


def load_module(settings: Settings) -> Any:
    """Whatever stops the file from loading, such as load_inline's compiler, is a compile error."""
    path, problem = settings.module, settings.problem
    module = new_module("kerneldb_module", path)
    names = ["ModelNew"]
    if is_definition(problem):
        names = [settings.solution["symbol"]] if settings.solution else ["run", *names]
        sys.path.append(str(settings.folder()))
        if settings.solution and "/" in settings.files[0]:  # For its relative imports.
            module.__package__ = ".".join(Path(settings.files[0]).parent.parts)
    elif problem:  # KernelBench runs a module among its problem's globals, and some count on that.
        shared = vars(Problem(problem, {}).module)
        vars(module).update({k: v for k, v in shared.items() if k[:2] != "__" and k != "ModelNew"})
    try:
        if settings.solution and not path.endswith(".py"):
            module = compile_solution(settings)
        else:
            exec(compile(Path(path).read_bytes(), path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        print_error(error)
        raise Refusal("compile_error", channel.explain(error)) from error
    if not any(hasattr(module, name) for name in names):
        raise Refusal("compile_error", f"{Path(path).name} defines no {names[0]}")
    return module


class Loader:
    VERBS: tuple[str, ...] = ("idle", "compile", "load")

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.module: Any = None
        self.has_device = False
        self.own_files = OwnFiles(settings.module, settings.files)

    def idle(self, request: Message) -> Message:
        """This comes before `load`. A device that cannot be opened is no fault of the module's, so
        the worker then ends as one that did not start."""
        if not self.has_device:
            try:
                self.settings.apply()
            except Exception:
                traceback.print_exc()
                os._exit(1)
            self.has_device = True
        return channel.idle(request)

    def compile(self, request: Message) -> Message:
        os.environ["CUDA_VISIBLE_DEVICES"] = ""  # Another module may be being timed there.
        torch.set_grad_enabled(False)
        load_module(self.settings)
        return {}

    def load(self, request: Message) -> Message:
        if self.settings.module:
            self.module = load_module(self.settings)
        return {}

    def serve(self) -> NoReturn:
        faulthandler.enable(all_threads=False)  # This logs the line of Python that crashed.
        handlers = {verb: getattr(self, verb) for verb in self.VERBS}
        if channel.SCRIPT:
            self.settings.apply()
            channel.follow_script(handlers, self.own_files)
        arena.report_fatal_signals()
        channel.serve(handlers, self.own_files)
