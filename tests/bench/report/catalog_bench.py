"""Asks questions of KernelIndex's catalog: catalog_bench.py KERNELDB CATALOG [EARLIER]

CATALOG is its registry/exports/catalog-*.jsonl.zst. `records` must give the catalog's own record
events. The report is timed in turns with that of EARLIER, another build of kerneldb.
"""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from report_bench import seconds, sizes_in, time_report

QUESTION = ["best", "--op", "rmsnorm_h4096", "--hardware", "B200", "--set", "batch_size=100"]


def ask(program, database, *words):
    return json.loads(
        subprocess.check_output([program, "--db", database, *words, "--format", "json"])
    )


def record_events(catalog):
    """Each is a run and the run that it beat, by their ids here."""
    lines = list(map(json.loads, subprocess.check_output(["zstd", "-dc", catalog]).splitlines()))
    runs = [line["row"] for line in lines if line["table"] == "benchmark_runs"]
    ids = {run["id"]: run["runDigest"].removeprefix("sha256:")[:16] for run in runs}
    events = [line["row"] for line in lines if line["table"] == "record_events"]
    return {(ids[event["runId"]], ids.get(event["previousRunId"])) for event in events}


def main(program, catalog, *earlier):
    with tempfile.TemporaryDirectory() as name:
        builds = [(each, Path(name) / f"{i}.sqlite") for i, each in enumerate([program, *earlier])]
        for each, database in builds:
            seconds(each, "--db", database, "import", catalog)
        theirs = record_events(catalog)
        ours = {(row["run_id"], row["previous_run_id"]) for row in ask(*builds[0], "records")}
        print(
            f"{len(ours):,} records, of which {len(ours & theirs):,} are among its {len(theirs):,}"
        )
        for row in ask(*builds[0], *QUESTION):
            print(row["match"], row["workload"], row["source_url"], sep="  ")

        passes = [[time_report(*build) for build in builds] for _ in range(3)]
        figures = [
            (statistics.median(taken for taken, _ in own), sum(sizes_in(own[0][1])) / 1e6)
            for own in zip(*passes, strict=True)
        ]
    (taken, size), *others = figures
    print(f"The report: {taken:.2f} s and {size:.1f} MB")
    for its_time, its_size in others:
        print(
            f"Earlier: {its_time:.2f} s and {its_size:.1f} MB; "
            f"ratios {taken / its_time:.3f} and {size / its_size:.3f}"
        )
    return ours == theirs


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(f"{__doc__}\n`make bench-catalog` takes them as CATALOG=FILE and EARLIER=PATH.")
    sys.exit(not main(*sys.argv[1:]))
