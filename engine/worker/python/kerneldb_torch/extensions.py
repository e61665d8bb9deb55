"""Keeps what `load_inline` and `load` build, in the cache that engine/build/cache.h describes.

PyTorch writes a build.ninja and runs it. That file, its sources and the compiler decide the result,
so two modules share an entry exactly when they would have built the same library.
"""

import contextlib
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from kerneldb_torch.diagnostics import COMPILER_ERROR

HERE = "\0"  # Stands for the build's folder, which is another each time.
VARIABLES = ["CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"]
VARIABLES += ["NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "NVCC_CCBIN"]


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def replace_file(path: Path, content: bytes) -> None:
    draft = path.with_name(f"{path.name}.{os.getpid()}")
    draft.write_bytes(content)
    draft.replace(path)


def words_of(rule: str) -> list[str]:
    """Ninja writes a space or a colon within a path after a `$`."""
    return [re.sub(r"\$([ :])", r"\1", word) for word in re.findall(r"(?:\$ |\S)+", rule)]


class Build:
    def __init__(self, folder: str) -> None:
        self.folder = Path(os.path.abspath(folder))
        self.plan = (self.folder / "build.ninja").read_text()
        self.library = self.folder / self.setting("default", "")[0]
        sources = re.findall(r"^build .*?: (?:cuda_|sycl_)?compile (.*)$", self.plan, re.M)
        self.sources = {str(self.folder / words_of(each)[0]) for each in sources}
        compilers = [*self.setting("cxx"), *self.setting("nvcc")]
        cpu = Path("/proc/cpuinfo").read_text()  # For -march=native.
        parts = [
            self.plan.replace(str(self.folder), HERE),
            [digest((self.folder / words_of(each)[0]).read_bytes()) for each in sources],
            self.stamps(shutil.which(each) or each for each in compilers),
            sorted(set(re.findall(r"^(?:model name|flags|CPU part|Features).*", cpu, re.M))),
            [os.environ.get(name) for name in VARIABLES],
        ]
        self.entry = Path(os.environ["KERNELDB_BUILDS"], digest(json.dumps(parts).encode()))

    def setting(self, name: str, sign: str = "= ") -> list[str]:
        return words_of(" ".join(re.findall(f"^{name} {sign}(.*)$", self.plan, re.M)))

    def stamps(self, paths: Iterable[str]) -> dict[str, str]:
        """A file in the build's folder is new each time, so it is known by its content."""

        def stamp(path: Path) -> str:
            if not path.is_file():
                return ""
            if path.is_relative_to(self.folder):
                return digest(path.read_bytes())
            return f"{path.stat().st_size} {path.stat().st_ctime_ns}"

        return {x.replace(str(self.folder), HERE): stamp(self.folder / x) for x in paths}

    def headers(self) -> set[str]:
        """Ninja knows these only of the steps that succeeded."""
        listed = subprocess.run(["ninja", "-t", "deps"], cwd=self.folder, capture_output=True)
        return set(re.findall(r"^    (.*)$", os.fsdecode(listed.stdout), re.M)) - self.sources

    def would_fail_again(self, error: str) -> bool:
        """A header of the user's may be mended, a missing one installed, and a compiler that was
        killed may succeed."""
        has_own_headers = " -I" in self.plan or any(
            re.search(rb'#\s*include\s*"', Path(each).read_bytes()) for each in self.sources
        )
        is_located = COMPILER_ERROR.search(error) is not None
        return is_located and not has_own_headers and "fatal error" not in error

    def libraries(self) -> set[str]:
        flags = self.setting("ldflags")
        return {flag for flag in flags if not flag.startswith("-")} | {
            f"{folder[2:]}/lib{name[2:]}.a"
            for folder in flags
            for name in flags
            if folder.startswith("-L") and name.startswith("-l")
        }

    def fetch(self) -> bool:
        """Returns whether it put the library in place, or raises the error of a failed build."""
        try:
            kept = json.loads((self.entry / "build.json").read_bytes())
            read = (path.replace(HERE, str(self.folder)) for path in kept["read"])
            if self.stamps(read) != kept["read"]:
                return False
            if "error" not in kept:
                content = (self.entry / "library").read_bytes()
                if digest(content) != kept["library"]:
                    return False
                replace_file(self.library, content)
        except (OSError, ValueError, LookupError, TypeError):
            return False
        with contextlib.suppress(OSError):
            os.utime(self.entry)
        if "error" in kept:
            raise RuntimeError(kept["error"].replace(HERE, str(self.folder)))
        return True

    def keep(self, error: str | None = None) -> None:
        with contextlib.suppress(OSError):  # Without room to keep it, it is built again next time.
            kept: dict[str, Any] = {"read": self.stamps(self.headers() | self.libraries())}
            self.entry.mkdir(parents=True, exist_ok=True)
            if error is None:
                kept["library"] = digest(content := self.library.read_bytes())
                replace_file(self.entry / "library", content)
            else:
                kept["error"] = error.replace(str(self.folder), HERE)
            replace_file(self.entry / "build.json", json.dumps(kept).encode())


def build_once(run_ninja: Callable[..., None], folder: str, error_prefix: str) -> None:
    build = Build(folder)
    if build.fetch():
        return
    try:
        run_ninja(folder, verbose=False, error_prefix=error_prefix)  # Else its errors are lost.
    except RuntimeError as error:
        if build.would_fail_again(str(error)):
            build.keep(str(error))
        raise
    build.keep()


def keep_builds() -> None:
    extension: Any = sys.modules.get("torch.utils.cpp_extension")
    run_ninja = getattr(extension, "_run_ninja_build", None)
    if run_ninja is None:
        return

    def instead(build_directory: str, verbose: bool, error_prefix: str) -> None:
        build_once(run_ninja, build_directory, error_prefix)

    extension._run_ninja_build = instead
