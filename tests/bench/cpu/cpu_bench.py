"""Times each cpu-tuned at full size, in one sitting with its peers and the machine's two ceilings.

The floor is the time of the operation's least bytes or least FLOPs, whichever is longer, at the
ceilings that were measured between the kernel's own samples. A peer's ratio is the paired one.
The exit status is 1 if a target is missed, a peer is not behind, or a kernel beats its floor.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

FOLDER = Path(__file__).resolve().parent / "peers"


class Operation(NamedTuple):
    target: float  # How many times its floor cpu-tuned is meant to take, at most.
    peers: list[str]  # Beside the module itself, as it is and under torch.compile.


OPERATIONS = {
    "mean-reduction": Operation(1.05, ["mean_by_product.py", "onednn_mean.cc"]),
    "gemm-divide-sum": Operation(1.15, ["sum_first.py", "sum_by_product.py", "compiled_sum.py"]),
    "lstmcn": Operation(1.25, ["onednn_lstm.cc"]),
    "causal-attention": Operation(1.15, ["fused_attention.py"]),
    "mamba2": Operation(1.5, ["state_in_parts.py", "compiled_state.py"]),
}

Row = dict[str, Any]


def ask(program: Path, folder: str, *words: str) -> list[Row]:
    """A peer that fails is a row like any other."""
    command = [str(program), *words, "--db", f"{folder}/bench.sqlite", "--format", "json"]
    environment = os.environ | {"THP_MEM_ALLOC_ENABLE": "1"}  # Huge pages for PyTorch's tensors.
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=False)
    if done.returncode not in (0, 3):
        sys.exit(f"`{shlex.join(command)}` ended with status {done.returncode}")
    rows: list[Row] = json.loads(done.stdout)
    return rows


def entrants(operation: Operation, options: argparse.Namespace) -> list[str]:
    built_in = ["cpu-tuned"] + ["cpu-baseline"] * (not options.no_baseline)
    if options.no_peers:
        return [f"--impl={name}" for name in built_in]
    flags = [f"--impl={name}" for name in (*built_in, "torch-eager", "torch-compile")]
    for name in operation.peers:
        path = str(FOLDER / name)
        flags += (
            ["--module", path]
            if name.endswith(".py")
            else ["--kernel", shlex.join([path, "-ldnnl"])]
        )
    return flags


def report(name: str, options: argparse.Namespace, folder: str) -> bool:
    operation = OPERATIONS[name]
    threads = ["--threads", options.threads] if options.threads else []
    runs = ask(
        options.program,
        folder,
        "run",
        name,
        "--device",
        "cpu",
        *threads,
        *entrants(operation, options),
    )
    tuned = next(run for run in runs if run["implementation"] == "cpu-tuned")
    if tuned["status"] != "passed":
        sys.exit(f"{name}: cpu-tuned: {tuned['message']}")
    query = "SELECT metric, value FROM run_measurements WHERE run_id = :run"
    noted = {
        row["metric"]: row["value"]
        for row in ask(options.program, folder, "sql", query, "--text", f"run={tuned['run_id']}")
    }
    ratio = 1 / tuned["roofline_fraction"]
    print(
        f"{name}: {tuned['latency_ms']:.2f} ms, {ratio:.2f} times its floor at "
        f"{noted['bandwidth_ceiling'] / 1e9:.1f} GB/s and "
        f"{noted['compute_ceiling'] / 1e9:.0f} GFLOP/s; the target is {operation.target}"
    )
    is_ahead = True
    for run in runs:
        if run["status"] != "passed":
            print(f"  {run['implementation']:26} {run['status']}: {run['message'].splitlines()[0]}")
            is_ahead = False  # It is not known to be.
        elif run is not tuned:
            (pair,) = ask(options.program, folder, "compare", tuned["run_id"], run["run_id"])
            low, high = pair["ratio_low"] or float("nan"), pair["ratio_high"] or float("nan")
            print(
                f"  {run['implementation']:26} {run['latency_ms']:9.1f} ms "
                f"{pair['ratio']:7.2f} times, from {low:.2f} to {high:.2f}"
            )
            is_ahead &= run["rank"] > tuned["rank"]
    sys.stdout.flush()
    return is_ahead and 1 <= ratio <= operation.target


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the kerneldb program")
    parser.add_argument("--op", action="append", choices=OPERATIONS, help="repeatable; else all")
    parser.add_argument("--threads", help="else one for each core")
    parser.add_argument("--no-baseline", action="store_true", help="leave out cpu-baseline")
    parser.add_argument("--no-peers", action="store_true", help="leave out PyTorch and oneDNN")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        met = [report(name, options, folder) for name in options.op or OPERATIONS]
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
