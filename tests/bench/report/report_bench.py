"""Times the report: report_bench.py KERNELDB DATA

DATA holds kernelbench/results/timing, with KernelBench's 1,000 published runs. Copying the finished
site shows what the disk alone costs. Made-up tables then show how the time grows with the entrants
of one group, and with the sizes of one operation.
"""

import itertools
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

REPETITIONS = 5
MOST_SECONDS = 2
MOST_BYTES = 20e6
COUNTS = [250, 500, 1000, 2000, 4000]
# Twice the runs may take this many times as long. A time that grew with their square would take 4.
MOST_GROWTH = 2.5
NAMES = itertools.count()


def seconds(*command, stdin=b""):
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True, input=stdin)
    return time.perf_counter() - start


def time_report(program, database):
    """Its seconds, and the site."""
    site = database.with_name(f"site{next(NAMES)}")
    return seconds(program, "--db", database, "report", site), site


def sizes_in(site):
    return [path.stat().st_size for path in site.rglob("*") if path.is_file()]


def published(program, data, folder):
    database = folder / "published.sqlite"
    seconds(program, "--db", database, "import", Path(data) / "kernelbench/results/timing")
    reports, copies = [], []
    for _ in range(REPETITIONS):
        taken, site = time_report(program, database)
        reports.append(taken)
        copies.append(seconds("cp", "-r", site, site.with_suffix(".copy")))
    sizes = sizes_in(site)
    report, copy = statistics.median(reports), statistics.median(copies)
    print(
        f"{report:.2f} s, of at most {MOST_SECONDS}: {report / copy:.1f} times a copy of the site"
    )
    print(f"{sum(sizes) / 1e6:.1f} MB in {len(sizes):,} files, of at most {MOST_BYTES / 1e6:.0f}")
    return report <= MOST_SECONDS and sum(sizes) <= MOST_BYTES


def many_entrants(count):
    names, times = zip(*((f"k{i}", f"{i + 1}.5") for i in range(count)), strict=True)
    return f"M,{','.join(names)}\n8,{','.join(times)}\n"


def many_sizes(count):
    return "M,a,b\n" + "".join(f"{m},{m}.5,{m}.25\n" for m in range(1, count + 1))


def growth(program, table, cards, folder):
    """On several cards, each run's page also looks for its sizes on the others."""
    databases = [folder / f"{table.__name__}{count}.sqlite" for count in COUNTS]
    for database, count in zip(databases, COUNTS, strict=True):
        for card in cards:
            flags = ["--db", database, "--op", "gemm", "--unit", "ms", "--hardware", card]
            seconds(program, "import", "-", *flags, stdin=table(count).encode())
    passes = [[time_report(program, each)[0] for each in databases] for _ in range(3)]
    times = [statistics.median(each) for each in zip(*passes, strict=True)]
    each_doubling = (times[-1] / times[0]) ** (1 / (len(COUNTS) - 1))
    figures = ", ".join(
        f"{count:,} in {taken:.2f} s" for count, taken in zip(COUNTS, times, strict=True)
    )
    print(f"{table.__name__}: {figures}; {each_doubling:.2f} times for each doubling")
    return each_doubling <= MOST_GROWTH


def main(program, data):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        met = [published(program, data, folder), growth(program, many_entrants, "A", folder)]
        return all([*met, growth(program, many_sizes, "AB", folder)])


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(f"{__doc__}\n`make bench-report` takes it as KERNELDB_TEST_DATA=DATA.")
    sys.exit(not main(*sys.argv[1:]))
