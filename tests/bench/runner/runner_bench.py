"""Measures the runner itself: runner_bench.py KERNELDB clock | cost [OP...]

clock  how closely a kernel that spins for a known time is measured
cost   at full size, how long checking takes, and the memory of all processes together
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MICROSECONDS = [10, 100, 1_000, 10_000, 100_000]


def ask(program, *args):
    done = subprocess.run([program, *args, "--format", "json"], stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def clock(program, database):
    spin = ["--kernel", Path(__file__).with_name("spin.cc")]
    spin += ["--define", "MICROSECONDS=" + ",".join(map(str, MICROSECONDS))]
    sizes = ["--set", "batch_size=1", "--set", "dim1=1", "--set", "dim2=1"]
    print(f"{'cache':6}{'spins, µs':>11}{'measured':>12}{'error, µs':>11}{'allowed':>9}")
    met = True
    for cache in ["cold", "warm"]:
        runs = ask(program, "run", "mean-reduction", *sizes, *spin, "--cache", cache, *database)
        for known, run in zip(MICROSECONDS, runs, strict=True):
            measured, allowed = run["latency_ms"] * 1000, max(1, 0.02 * known)
            met &= abs(measured - known) <= allowed
            print(f"{cache:6}{known:11}{measured:12.2f}{measured - known:11.2f}{allowed:9.0f}")
    return met


def resident_bytes(pid):
    """Of a process and its descendants. A page that two of them map is counted once."""
    try:
        status = Path(f"/proc/{pid}/smaps_rollup").read_text()
        children = [
            child
            for thread in Path(f"/proc/{pid}/task").iterdir()
            for child in (thread / "children").read_text().split()
        ]
    except OSError:
        return 0
    own = sum(int(line.split()[1]) for line in status.splitlines() if line.startswith("Pss:"))
    return 1024 * own + sum(map(resident_bytes, children))


def watch(*command):
    """Returns the command's seconds and peak memory."""
    start, peak = time.monotonic(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            # Twice, since a page counts double if a process maps or unmaps it during one reading.
            peak = max(peak, min(resident_bytes(process.pid) for _ in range(2)))
            time.sleep(0.02)
    assert process.returncode == 0
    return time.monotonic() - start, peak


def cost(program, database, *operations):
    """`check` does all that `run` does but sample, so its time bounds what checking adds."""
    print(
        f"{'operation':18}{'check, s':>9}{'run, s':>8}{'tensors, MB':>13}{'peak':>8}{'allowed':>9}"
    )
    ask(program, "env", "--device", "cpu")
    listed = {row["operation"]: None for row in ask(program, "kernels")}
    met = True
    for operation in operations or listed:
        which = [operation, "--impl", "cpu-tuned"]
        checking, _ = watch(program, "check", *which)
        running, peak = watch(program, "run", *which, *database)
        (row,) = ask(program, "kernels", operation)[:1]
        tensors = row["tensor_bytes"]
        allowed = 1.2 * tensors + 300e6
        met &= checking <= 15 and peak <= allowed
        print(
            f"{operation:18}{checking:9.1f}{running:8.1f}"
            f"{tensors / 1e6:13.0f}{peak / 1e6:8.0f}{allowed / 1e6:9.0f}",
            flush=True,
        )
    return met


if __name__ == "__main__":
    if len(sys.argv) < 3 or sys.argv[2] not in ("clock", "cost"):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        benchmark = clock if sys.argv[2] == "clock" else cost
        met = benchmark(sys.argv[1], ["--db", f"{folder}/bench.sqlite"], *sys.argv[3:])
    sys.exit(0 if met else "A target was missed.")
