"""Measures the database at several sizes, and prints a Markdown table.

bench.py PROGRAM BARE_INSERTS [RUNS...]
"""

import itertools
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from histories import EAGER, MEAN, write_contest, write_file, write_fleet, write_lab

PROGRAM, BARE_INSERTS = (Path(word).resolve() for word in sys.argv[1:3])
RUN = f"host0/torch/level1/{MEAN}"
REPEATS = 21


def measure(folder, *words):
    """Seconds from process start to exit, and peak megabytes."""
    start = time.perf_counter()
    quiet = subprocess.DEVNULL
    process = subprocess.Popen([PROGRAM, *words], cwd=folder, stdout=quiet, stderr=quiet)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status != 0:
        sys.exit(f"failed: kerneldb {' '.join(map(str, words))}")
    return seconds, usage.ru_maxrss * 1024 / 1e6


def ask(folder, query):
    words = [PROGRAM, "sql", query, "--format", "csv"]
    return subprocess.check_output(words, cwd=folder, text=True).split()[1]


def importing(folder):
    seconds, megabytes = measure(folder, "import", "files")
    shutil.rmtree(folder / "files")
    runs = int(ask(folder, "SELECT count(*) FROM runs"))
    database = folder / "kerneldb.sqlite"
    bare = float(subprocess.check_output([BARE_INSERTS, database, folder / "bare.sqlite"]))
    (folder / "bare.sqlite").unlink()
    return {
        "Runs stored": f"{runs:,}",
        "Import, runs a second": f"{runs / seconds:,.0f}",
        "Bare inserts, runs a second": f"{runs / bare:,.0f}",
        "Import / bare inserts": f"{seconds / bare:.2f}",
        "Import, peak MB": f"{megabytes:.0f}",
        "Bytes a run": f"{database.stat().st_size / runs:.0f}",
    }


def asking(folder):
    digest = ask(folder, f"SELECT run_digest FROM results WHERE external_id = '{RUN}' LIMIT 1")
    series = ["--op", "level1/48", "--host", "host0"]
    days, noise = itertools.count(2000), random.Random(3)

    def one_new_run():
        write_file(folder / "host0" / EAGER, [("level1", MEAN, 4.0)], next(days), noise)
        return ["import", "host0"]

    commands = {
        "`show`": lambda: ["show", RUN],
        "`export RUN`": lambda: ["export", digest[:23]],
        "`history`": lambda: ["history", *series, "--impl", "torch-eager"],
        "`leaderboard --op --host`": lambda: ["leaderboard", *series],
        "`best --op --host`": lambda: ["best", *series],
        "`records --op --host`": lambda: ["records", *series],
        "`matrix --op --host`": lambda: ["matrix", *series],
        "`best --op`": lambda: ["best", *series[:2]],
        "`records --op`": lambda: ["records", *series[:2]],
        "`matrix --op`": lambda: ["matrix", *series[:2]],
        "`stale --limit 50`": lambda: ["stale", "--limit", "50"],
        "`list --limit 50`": lambda: ["list", "--limit", "50"],
        "Lookup by digest": lambda: ["sql", f"SELECT * FROM results WHERE run_digest = '{digest}'"],
        "Adding one run": one_new_run,
    }
    os.sync()
    figures = {}
    for name, words in commands.items():
        seconds = statistics.median(measure(folder, *words())[0] for _ in range(REPEATS))
        figures[f"{name}, ms"] = f"{1e3 * seconds:.1f}"
    return figures


def reading_everything(folder):
    commands = {
        "`sql` over every row": ["sql", "SELECT * FROM results", "--format", "csv"],
        "`verify`": ["verify"],
        "`export --bundle`": ["export", "--bundle", "--format", "jsonl", "-o", "all.jsonl"],
        "Import of that bundle": ["import", "all.jsonl", "--db", "copy.sqlite"],
        "`merge`": ["merge", "kerneldb.sqlite", "--db", "merged.sqlite"],
    }
    return {
        f"{name}, s / MB": "{:.2f} / {:.0f}".format(*measure(folder, *words))
        for name, words in commands.items()
    }


def column(write, runs):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write(folder / "files", runs)
        return importing(folder) | asking(folder) | reading_everything(folder)


def main():
    os.environ.pop("KERNELDB_DB", None)
    sizes = [int(word) for word in sys.argv[3:]] or [10_000, 100_000, 1_000_000]
    columns = {f"{runs:,}": column(write_lab, runs) for runs in [1000, *sizes]}
    columns["One group"] = column(write_contest, min(100_000, max(sizes)))
    columns["Many hosts"] = column(write_fleet, min(200_000, max(sizes)))
    print("| | " + " | ".join(columns) + " |\n|---" + "|--:" * len(columns) + "|")
    for row in columns["One group"]:
        print(f"| {row} | " + " | ".join(figures[row] for figures in columns.values()) + " |")


if __name__ == "__main__":
    main()
