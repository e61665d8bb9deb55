"""Runs every fifth KernelBench problem with torch-eager at --size small, and counts the outcomes.

torch_survey.py KERNELDB KERNELBENCH_CHECKOUT [RUN'S FLAGS...]
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path


def survey(kerneldb, level, problems, flags):
    with tempfile.TemporaryDirectory() as folder:
        for problem in problems:
            shutil.copy(problem, folder)
        command = [kerneldb, "run", "--problems", folder, "--level", str(level), "--size", "small"]
        command += ["--db", f"{folder}/survey.sqlite", "--format", "json", *flags]
        runs = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout or "[]")
    passed = {run["problem"] for run in runs if run["status"] == "passed"}
    missing = [p.name for p in problems if f"level{level}/{number_of(p)}" not in passed]
    print(f"level {level}: {len(passed)} of {len(problems)} passed", *missing, flush=True)


def number_of(problem):
    return int(problem.name.partition("_")[0])


if __name__ == "__main__":
    kerneldb, checkout, *flags = sys.argv[1:]
    for level in (1, 2, 3):
        files = sorted(Path(checkout, f"KernelBench/level{level}").glob("*.py"), key=number_of)
        survey(kerneldb, level, [file for file in files if number_of(file) % 5 == 0], flags)
