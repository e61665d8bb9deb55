"""Finds the program, and asks it questions."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
from numbers import Integral
from pathlib import Path
from typing import Any

StrPath = str | os.PathLike[str]


class Error(Exception):
    """What was asked could not be done. A kernel that fails is a result, and no Error.

    `kind` says what is to be mended: the "request", the "problem" or the "machine".
    """

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(kind, message)
        self.kind, self.message = kind, message

    def __str__(self) -> str:
        return self.message


def find_program() -> str:
    """The one that $KERNELDB_PROGRAM names, else the wheel's own, else the PATH's."""
    own = Path(__file__).parent / "prefix/bin/kerneldb"
    name = os.environ.get("KERNELDB_PROGRAM") or (str(own) if own.exists() else "kerneldb")
    if (found := shutil.which(name)) is None:
        raise Error("machine", f"cannot find {name}; name the program in $KERNELDB_PROGRAM")
    return found


def environment() -> dict[str, str]:
    """Unless it is told otherwise, the program uses this Python's PyTorch, if there is one."""
    has_torch = importlib.util.find_spec("torch") is not None
    return ({"KERNELDB_PYTHON": sys.executable} if has_torch else {}) | dict(os.environ)


def command_line(command: str, flags: dict[str, object]) -> list[str]:
    """A flag whose value is None is left out."""
    given = [f"--{name}={value}" for name, value in flags.items() if value is not None]
    return [find_program(), command, *given]


def ask(command: str, flags: dict[str, object], *words: str, text: str = "") -> Any:
    """Returns what a command prints as JSON. `text` is its standard input."""
    line = [*command_line(command, flags | {"format": "json"}), *words]
    done = subprocess.run(line, input=text, capture_output=True, encoding="utf-8")
    if done.returncode != 0:
        raise Error("request", done.stderr.strip().removeprefix("error: "))
    return json.loads(done.stdout)


def binding(name: str, value: str | float) -> str:
    if isinstance(value, str):
        return f"--text={name}={value}"
    return f"--param={name}={int(value) if isinstance(value, Integral) else float(value)}"


def query(sql: str, db: StrPath | None = None, **parameters: str | float) -> list[dict[str, Any]]:
    """Returns the rows of read-only SQL, in which `:name` stands for a parameter."""
    words = [binding(name, value) for name, value in parameters.items()]
    rows: list[dict[str, Any]] = ask("sql", {"db": db}, *words, text=sql)
    return rows
