"""Times the report of KernelBench's 1,000 published runs: report_bench.py KERNELDB DATA

DATA holds kernelbench/results/timing. Copying the finished site shows what the disk alone costs.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

REPETITIONS = 5
MOST_SECONDS = 2
MOST_BYTES = 20e6


def seconds(*command):
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def main(program, data):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        kerneldb = [program, "--db", folder / "runs.sqlite"]
        seconds(*kerneldb, "import", Path(data) / "kernelbench/results/timing")
        reports, copies = [], []
        for i in range(REPETITIONS):
            site = folder / f"site{i}"
            reports.append(seconds(*kerneldb, "report", site))
            copies.append(seconds("cp", "-r", site, folder / f"copy{i}"))
        sizes = [path.stat().st_size for path in site.rglob("*") if path.is_file()]
    report, copy = statistics.median(reports), statistics.median(copies)
    print(
        f"{report:.2f} s, of at most {MOST_SECONDS}: {report / copy:.1f} times a copy of the site"
    )
    print(f"{sum(sizes) / 1e6:.1f} MB in {len(sizes):,} files, of at most {MOST_BYTES / 1e6:.0f}")
    return report <= MOST_SECONDS and sum(sizes) <= MOST_BYTES


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(f"{__doc__}\n`make bench-report` takes it as KERNELDB_TEST_DATA=DATA.")
    sys.exit(not main(*sys.argv[1:]))
