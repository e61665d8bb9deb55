"""Times each reader on a file and on one ten times as long, and prints a Markdown table.

    imports_bench.py KERNELDB

Each format is given entries that all differ, and entries that are all of one size.
"""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ENTRIES = 5000
PASSES = 5
SEEDS = Path(__file__).parents[2] / "fuzz/seeds"


def traces(entries):
    trace = json.loads((SEEDS / "trace/alone.jsonl").read_text().splitlines()[0])
    for size, value in entries:
        trace["workload"]["axes"]["B"] = size
        trace["evaluation"]["performance"]["latency_ms"] = value
        yield json.dumps(trace)


def wide_table(entries):
    yield "n,mine"
    yield from (f"{size},{value}" for size, value in entries)


def long_table(entries):
    yield "n,kernel,time"
    yield from (f"{size},mine,{value}" for size, value in entries)


def liger(entries):
    yield (SEEDS / "liger/rows.csv").read_text().splitlines()[0]
    for size, value in entries:
        row = f"glu,liger,forward,speed,ms,T,tokens,{size},{value},0.5,9.5"
        yield row + ",{},NVIDIA L4,2026-01-05 21:00:19,0.8.1"


def evaluator_log(entries):
    yield f"benchmark-count: {len(entries)}"
    for index, (size, value) in enumerate(entries):
        for key, text in {"spec": f"m: {size}", "runs": 100, "mean": value, "err": 0.1}.items():
            yield f"benchmark.{index}.{key}: {text}"
    yield "check: pass"


def client_report(entries):
    yield "## Benchmarks:"
    yield from (f"m: {size}; seed: 1\n ⏱ {value} ± 0.1 µs\n" for size, value in entries)


def nsight_compute(entries):
    yield (SEEDS / "ncu/details.csv").read_text().splitlines()[1]
    for index, (size, value) in enumerate(entries):
        launch = [index, 7, "add()", "(128, 1, 1)", f"({size}, 1, 1)", 0]
        metric = ["GPU Speed Of Light Throughput", "Duration", "us", value, ""]
        yield ",".join(f'"{cell}"' for cell in launch + metric)


FORMATS = {
    "Traces": (traces, []),
    "A wide table": (wide_table, ["--unit", "ms"]),
    "A long table": (long_table, ["--unit", "ms", "--value", "time", "--entrant", "kernel"]),
    "Liger": (liger, []),
    "GPU MODE's log": (evaluator_log, ["--op", "f"]),
    "GPU MODE's report": (client_report, ["--op", "f"]),
    "Nsight Compute": (nsight_compute, ["--op", "f"]),
}


def seconds(program, file, flags):
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        command = [program, "import", file, "--db", f"{folder}/new.sqlite", *flags]
        subprocess.run(command, check=True, capture_output=True)
        return time.perf_counter() - start


def cells(program, lines, flags, are_distinct):
    with tempfile.TemporaryDirectory() as folder:
        files = {count: Path(folder, f"{count}.txt") for count in [ENTRIES, 10 * ENTRIES]}
        for count, file in files.items():
            entries = [(1 + i * are_distinct, 1.5 + i / 2**14) for i in range(count)]
            file.write_text("\n".join(lines(entries)) + "\n")
        passes = [[seconds(program, file, flags) for file in files.values()] for _ in range(PASSES)]
    short = statistics.median(short for short, _ in passes)
    return f"{short:.2f} s | {statistics.median(long / short for short, long in passes):.1f}×"


def main(program):
    titles = [f"{ENTRIES:,} sizes", "Ten times as many", f"One size {ENTRIES:,} times"]
    print(f"| | {' | '.join(titles)} | Ten times as often |")
    print("|---" + "|--:" * 4 + "|")
    for name, (lines, flags) in FORMATS.items():
        figures = (cells(program, lines, flags, are_distinct) for are_distinct in [True, False])
        print(f"| {name} | {' | '.join(figures)} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
