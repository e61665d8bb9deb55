"""Runs the CPU kernels at full size, and prints each one's time, its floor and their ratio.

The floor is the time of the operation's least bytes or least FLOPs, whichever is longer, at this
machine's ceilings. These drift on a shared machine, so they are measured again for each operation.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

# How many times its floor cpu-tuned is meant to take, at most.
TARGETS = {
    "mean-reduction": 1.15,
    "gemm-divide-sum": 1.3,
    "lstmcn": 1.3,
    "causal-attention": 1.25,
    "mamba2": 1.6,
}
COLUMNS = "{:<17} {:>6} {:>8} {:>9} {:>12} {:>9} {:>8} {:>6} {:>7}"
HEADER = ["GB/s", "GFLOP/s", "floor ms", "baseline ms", "tuned ms", "peer ms", "ratio", "target"]

Row = dict[str, Any]


class Program:
    """kerneldb, with a database and kept ceilings of its own."""

    def __init__(self, path: Path, folder: str, threads: str | None) -> None:
        self.path = path.resolve()
        self.flags = ["--device", "cpu", "--format", "json"]
        self.flags += ["--threads", threads] if threads else []
        self.environment = os.environ | {
            "KERNELDB_DB": f"{folder}/bench.sqlite",
            "XDG_CACHE_HOME": folder,
        }

    def __call__(self, *words: str) -> Row:
        command = [str(self.path), *words, *self.flags]
        done = subprocess.run(command, env=self.environment, stdout=subprocess.PIPE, check=False)
        if done.returncode != 0:
            sys.exit(f"`{shlex.join(command)}` ended with status {done.returncode}")
        rows: list[Row] = json.loads(done.stdout)
        return rows[0]


def peer_ms(command: str, operation: str) -> float:
    done = subprocess.run([*shlex.split(command), operation], stdout=subprocess.PIPE, check=True)
    return float(json.loads(done.stdout)[operation])


def measure(kerneldb: Program, operation: str, options: argparse.Namespace) -> list[str]:
    ceilings = kerneldb("env", "--measure")
    tuned = kerneldb("run", operation, "--impl", "cpu-tuned")
    peer = f"{peer_ms(options.peer, operation):.1f}" if options.peer else "-"
    baseline = "-"
    if not options.no_baseline:
        baseline = f"{kerneldb('run', operation, '--impl', 'cpu-baseline')['latency_ms']:.1f}"
    return [
        f"{ceilings['gb_per_s']:.1f}",
        f"{ceilings['gflop_per_s']:.0f}",
        f"{tuned['latency_ms'] * tuned['roofline_fraction']:.1f}",
        baseline,
        f"{tuned['latency_ms']:.1f}",
        peer,
        f"{1 / tuned['roofline_fraction']:.2f}",
        f"{TARGETS[operation]:.2f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path, help="the kerneldb program")
    parser.add_argument("--op", action="append", choices=TARGETS, help="repeatable; else all")
    parser.add_argument("--threads", help="else one for each core")
    parser.add_argument("--no-baseline", action="store_true", help="leave out cpu-baseline")
    parser.add_argument(
        "--peer",
        metavar="COMMAND",
        help='a rival to time too: `COMMAND OPERATION` must print {"OPERATION": milliseconds}',
    )
    options = parser.parse_args()

    print(COLUMNS.format("operation", *HEADER), flush=True)
    with tempfile.TemporaryDirectory() as folder:
        kerneldb = Program(options.program, folder, options.threads)
        for operation in options.op or TARGETS:
            print(COLUMNS.format(operation, *measure(kerneldb, operation, options)), flush=True)


if __name__ == "__main__":
    main()
