"""Stands in for nvcc: lets the real one judge the command, then builds for the emulator instead.

emulating_nvcc.py FOLDER ARGUMENT...    FOLDER is this one's counterpart in the build
"""

import subprocess
import sys
from pathlib import Path


def main(folder: Path, arguments: list[str]) -> int:
    status = subprocess.run([(folder / "nvcc-path.txt").read_text(), *arguments]).returncode
    if status != 0 or "-o" not in arguments:
        return status

    library = arguments[arguments.index("-o") + 1]
    source = next(word for word in arguments if word.endswith(".cu"))
    script = Path(__file__).parent / "emulator/rewrite_launches.cmake"
    subprocess.run(["cmake", f"-DFROM={source}", f"-DTO={library}.cc", "-P", script], check=True)

    compiler, *flags = (folder / "emulator-command.txt").read_text().splitlines()
    flags += ["-isystem", arguments[arguments.index("-isystem") + 1]]
    flags += ["-iquote", str(Path(source).parent), *(a for a in arguments if a.startswith("-D"))]
    subprocess.run([compiler, *flags, "-c", f"{library}.cc", "-o", f"{library}.o"], check=True)
    return subprocess.run([compiler, "-shared", f"{library}.o", "-o", library]).returncode


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), sys.argv[2:]))
