"""Finds the line of the user's own source that an error is due to."""

import os
import re
import traceback
from pathlib import Path
from typing import Any, NamedTuple

# How GCC, Clang and nvcc report an error.
COMPILER_ERROR = re.compile(r"^(\S.*?)[:(](\d+)(?::\d+:|\):|:) (?:fatal )?error: (.*)$", re.M)


class Diagnostic(NamedTuple):
    file: str
    line: int | None
    message: str

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}: {self.message}"


class OwnFiles:
    """A module's files, by their paths from its folder, with the main one first."""

    def __init__(self, main: str, names: list[str]) -> None:
        folder = Path(main).parents[len(Path(names[0]).parts) - 1] if names else Path()
        self.names = {os.path.normpath(folder / name): name for name in names}

    def name_of(self, path: str | None) -> str | None:
        return self.names.get(os.path.normpath(path or ""))

    def find(self, lines: list[str], number: int, message: str) -> Diagnostic | None:
        """Where a line of some other text stands in them, as C++ or Triton does within Python. If
        it stands in several places, the one with the most of the same lines before it is taken."""
        wanted = [line.strip() for line in lines[:number]][::-1]
        if len(wanted) != number or not wanted[0]:
            return None
        places = []
        for path, name in self.names.items():
            own = [line.strip() for line in lines_of(path)]
            for index, line in enumerate(own):
                if wanted[0] in line:
                    pairs = zip(own[index::-1], wanted, strict=False)
                    places.append((-sum(a == b for a, b in pairs), name, index + 1))
        return Diagnostic(*min(places)[1:], message) if places else None

    def without_frame(self, message: str) -> list[Diagnostic]:
        """For an error outside their code, as when a method cannot take its arguments."""
        path, name = next(iter(self.names.items()))
        if "ModelNew" not in message:
            return [Diagnostic(name, None, message)]
        lines = list(enumerate(lines_of(path), 1))
        line = next((n for n, x in lines if re.match(r"class ModelNew\b", x)), None)
        if line and (method := re.search(r"ModelNew\.(\w+)\(\)", message)):
            line = next((n for n, x in lines[line:] if f"def {method[1]}(" in x), line)
        return [Diagnostic(name, line, message)]

    def diagnose(self, error: BaseException) -> list[Diagnostic]:
        kind = type(error).__name__
        if isinstance(error, SyntaxError) and (name := self.name_of(error.filename)):
            return [Diagnostic(name, error.lineno, f"{kind}: {error.msg}")]
        frames = traceback.extract_tb(error.__traceback__)
        places = [(name, each.lineno) for each in frames if (name := self.name_of(each.filename))]
        if not places:
            return []
        found = [
            self.find(lines, number, message) or Diagnostic(*places[-1], message)
            for lines, number, message in compilers_errors(error)
        ]
        return found or [Diagnostic(*places[-1], f"{kind}: {str(error).strip()}")]


def print_error(error: BaseException) -> None:
    """The frames of kerneldb's that lead to the user's would tell them nothing."""
    trace = error.__traceback__
    while trace and trace.tb_frame.f_globals.get("__package__") == __package__:
        trace = trace.tb_next
    traceback.print_exception(type(error), error, trace or error.__traceback__)


def lines_of(path: str) -> list[str]:
    is_there = os.path.isfile(path)
    return Path(path).read_text(errors="replace").split("\n") if is_there else []


def compilers_errors(error: Any) -> list[tuple[list[str], int, str]]:
    """For each, the lines being compiled, the number of the faulty one, and the message."""
    if type(error).__module__.startswith("triton.") and getattr(error, "src", None):
        if inner := compilers_errors(error.__cause__):  # In a function that the kernel calls.
            return inner
        message = error.error_message or repr(error.__cause__)
        return [(error.src.split("\n"), error.node.lineno, message)]
    if not str(error).startswith("Error building extension"):
        return []
    found = COMPILER_ERROR.findall(str(error))
    return [(lines_of(path), int(number), message) for path, number, message in found]
