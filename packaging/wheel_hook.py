"""Puts the program, its workers and their libraries into the wheel, as kerneldb/prefix/.

It takes them from the folder that $KERNELDB_BUILD names, and otherwise builds them first.
"""

import os
import platform
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ProgramHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.folder = tempfile.TemporaryDirectory()
        root, prefix = Path(self.root), Path(self.folder.name, "prefix")
        build = os.environ.get("KERNELDB_BUILD")
        if build is None:
            build = str(Path(self.folder.name, "build"))
            subprocess.run([root / ".ci/install-packages", "dist"], check=True)
            subprocess.run(["make", "-C", root, "all", f"BUILD={build}"], check=True)
        subprocess.run([root / "packaging/copy-build", build, prefix], check=True)
        build_data["force_include"][str(prefix)] = "kerneldb/prefix"
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-linux_{platform.machine()}"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.folder.cleanup()
