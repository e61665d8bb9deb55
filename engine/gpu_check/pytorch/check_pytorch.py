"""The PyTorch part of gpu-check: a gallery of modules, and then ten problems timed in two ways."""

import argparse
import importlib.util
import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from problems import PROBLEMS, RELU

HERE = Path(__file__).parent
# Each is a built-in implementation, or a file in modules/.
GALLERY = {
    "load_inline": "passed",
    "torch-compile": "passed",
    "triton_kernel": "passed",
    "torch-eager": "passed",
    "joins_its_stream": "passed",
    "synchronizes": "passed",
    "finishes_late": "policy_violation",
    "starts_early": "incorrect_numerical",
    "changes_input": "policy_violation",
}
WITH_OWN_KERNEL = {"load_inline", "triton_kernel"}
AGREEMENT = 0.05
HAS_TOOLKIT = "from torch.utils.cpp_extension import CUDA_HOME; assert CUDA_HOME"


class Checker:
    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options, self.folder = options, folder
        self.device = options.device if ":" in options.device else "cuda:0"
        self.failures = 0

    def execute(self, *command: object) -> subprocess.CompletedProcess[str]:
        words = [str(word) for word in command]
        done = subprocess.run(words, capture_output=True, text=True, errors="replace")
        with open(self.options.log, "a", encoding="utf-8") as log:
            log.write(f"$ {' '.join(words)}\n{done.stdout}{done.stderr}\n")
        return done

    def kerneldb(self, *arguments: object) -> dict[str, Any]:
        """The one result. If there is none, its status is "error"."""
        flags = ("--device", self.device, "--python", sys.executable, "--format", "json")
        done = self.execute(self.options.kerneldb, *arguments, *flags)
        rows = json.loads(done.stdout or "[]")
        return dict(rows[0]) if rows else {"status": "error", "message": done.stderr.strip()}

    def fail(self, text: str) -> None:
        self.failures += 1
        print(f"FAILED: {text}", file=sys.stderr)

    def exhibit(self, name: str, problem: Path) -> None:
        if name == "triton_kernel" and importlib.util.find_spec("triton") is None:
            return print(f"skipped: {name}, since there is no Triton")
        if (
            name == "load_inline"
            and self.execute(sys.executable, "-c", HAS_TOOLKIT).returncode != 0
        ):
            return print(f"skipped: {name}, since PyTorch finds no CUDA toolkit")
        module = HERE / "modules" / f"{name}.py"
        entrant = ("--module", module) if module.exists() else ("--impl", name)
        row = self.kerneldb("check", "--problem", problem, *entrant)
        if row["status"] != GALLERY[name]:
            return self.fail(f"{name} should be {GALLERY[name]}: {row['status']}: {row['message']}")
        share = row["custom_share"]
        if share is not None and share != (name in WITH_OWN_KERNEL):
            return self.fail(f"{name} is said to spend {share:.0%} of its time in its own kernels")
        untraced = "; the profiler saw no kernel" if share is None and not row["stage"] else ""
        print(f"ok: {name} is {GALLERY[name]}{untraced}")

    def gallery(self) -> None:
        """Nothing is timed, so several compile at once."""
        problem = self.folder / "short_relu.py"
        RELU._replace(sizes={"m": 64, "n": 1024}).write(problem, self.options.tiny)
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(lambda name: self.exhibit(name, problem), GALLERY))

    def compare(self) -> None:
        ours: dict[Path, float] = {}
        for name, problem in PROBLEMS.items():
            problem.write(path := self.folder / f"{name}.py", self.options.tiny)
            row = self.kerneldb("run", "--problem", path, "--protocol", "kernelbench")
            if row["status"] == "passed":
                ours[path] = row["latency_ms"]
                print(f"ok: {name} takes {ours[path]:.4g} ms")
            elif "needs at least" in row["message"]:
                print(f"skipped: {name}, for lack of memory")
            else:
                self.fail(f"{name}: {row['status']}: {row['message']}")

        done = self.execute(sys.executable, "-B", HERE / "upstream.py", self.device, *ours)
        if done.returncode != 0:
            return self.fail(f"timing in KernelBench's manner: {done.stderr}")
        print(f"{'problem':27} kerneldb ms  upstream ms  ratio")
        for (path, time), theirs in zip(ours.items(), map(float, done.stdout.split()), strict=True):
            title = f"{PROBLEMS[path.stem].number} {path.stem}"
            verdict = "agrees" if abs(time / theirs - 1) <= AGREEMENT else "differs"
            print(f"{title:27} {time:11.4f}  {theirs:11.4f}  {time / theirs:5.3f}  {verdict}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("--kerneldb", "--device", "--log"):
        parser.add_argument(name, required=True)
    parser.add_argument("--tiny", action="store_true")
    with tempfile.TemporaryDirectory() as folder:
        checker = Checker(parser.parse_args(), Path(folder))
        checker.gallery()
        checker.compare()
    return 3 if checker.failures else 0


if __name__ == "__main__":
    sys.exit(main())
