"""Writes made-up years of KernelBench baseline files, for a database of any size."""

import json
import os
import random
from pathlib import Path

CATALOG = Path(__file__).resolve().parents[3] / "db/kernelbench/catalog.tsv"
MEAN = "48_Mean_reduction_over_a_dimension.py"
EAGER = "baseline_time_torch.json"
COMPILED = "baseline_time_torch_compile_inductor_default.json"
FIRST_DAY = 1_600_000_000


def published_times():
    """(level, file, milliseconds) of the 250 problems that have a published time."""
    lines = (line.split("\t") for line in CATALOG.read_text().splitlines())
    return [(f[1], f[2], float(f[7])) for f in lines if f[0] == "problem" and f[7] != "-"]


def write_file(path, problems, day, noise):
    levels = {}
    for level, file, usual in problems:
        mean = usual * noise.uniform(0.95, 1.05)
        figures = {"mean": mean, "std": mean / 50, "min": mean * 0.97, "max": mean * 1.1}
        entry = {name: round(value, 4) for name, value in figures.items()}
        levels.setdefault(level, {})[file] = entry | {"num_trials": 100, "hardware": "NVIDIA H200"}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(levels))
    os.utime(path, (FIRST_DAY + 86400 * day,) * 2)


def write_lab(folder, runs):
    """250 problems in 2 modes on up to 20 hosts, measured day after day."""
    hosts = min(20, runs // 500)
    problems, noise = published_times(), random.Random(1)
    for day in range(runs // 500 // hosts):
        for host in range(hosts):
            for name in (EAGER, COMPILED):
                write_file(folder / f"{day:04}/host{host}" / name, problems, day, noise)


def write_fleet(folder, runs):
    """250 problems on each of many hosts, measured once: each run has a group of its own."""
    problems, noise = published_times(), random.Random(4)
    for host in range(runs // len(problems)):
        write_file(folder / f"host{host}" / EAGER, problems, 0, noise)


def write_contest(folder, runs):
    """One comparison group, in which 100 entrants are measured day after day."""
    names = [EAGER] + [f"baseline_time_torch_compile_{n}.json" for n in range(99)]
    noise = random.Random(2)
    for day in range(runs // len(names)):
        for name in names:
            write_file(folder / f"{day:04}/host0" / name, [("level1", MEAN, 3.0)], day, noise)
