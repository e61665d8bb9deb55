"""Measures whether ranks, intervals and verdicts can be believed on this machine.

Each case is one real kernel, on a machine that is idle or beside a load that comes and goes. A
trial is two commands on one database: a sitting of two twins and of a kernel with 5% more work, and
`--against git:HEAD~1` of a commit that gives one file 10% more work and another a comment.
"""

import argparse
import contextlib
import itertools
import json
import multiprocessing
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
KERNELS = ["memory", "arithmetic", "pytorch"]
WALL_TIME_EVERY = 8  # Trials.


def disturb(seed):
    """Keeps one core and the memory busy for up to three seconds at a time, half of the time."""
    choose = random.Random(seed)
    source, target = bytearray(64 << 20), bytearray(64 << 20)
    while True:
        time.sleep(choose.uniform(0.2, 3))
        end = time.monotonic() + choose.uniform(0.2, 3)
        while time.monotonic() < end:
            target[:] = source


@contextlib.contextmanager
def load():
    process = multiprocessing.Process(target=disturb, args=(1,), daemon=True)
    process.start()
    try:
        yield
    finally:
        process.terminate()
        process.join()


class Case:
    """A git repository with one kernel's variants, and a database."""

    def __init__(self, options, kernel, folder):
        self.program, self.folder = options.kerneldb.resolve(), folder
        if kernel == "pytorch":
            self.template, self.flag = HERE / "layer.py", "--module"
            self.problem = ["--problem", self.template, "--python", options.python]
            self.problem += ["--device", "cpu"]
        else:
            self.template, self.flag = HERE / "kernel.cc", "--kernel"
            self.problem = ["--problem", self.compile_problem()]
            if kernel == "arithmetic":
                self.problem += ["--set", "rows=200", "--set", "degree=200"]
        self.problem += options.flags
        self.git("init")
        self.commit(twin=0, other_twin=0, five=5, ten=0, comment=0)
        with self.file("comment").open("a") as file:
            file.write("# A comment.\n" if kernel == "pytorch" else "// A comment.\n")
        self.commit(ten=10)

    def compile_problem(self):
        include, library = self.program.parents[1] / "include", self.folder / "problem.so"
        flags = ["-std=c++20", "-O2", "-shared", "-fPIC", "-I", include, "-o", library]
        subprocess.run(["c++", *flags, HERE / "problem.cc"], check=True)
        return library

    def file(self, name):
        return self.folder / (name + self.template.suffix)

    def git(self, *args):
        identity = ["-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
        subprocess.run(["git", *identity, *args], cwd=self.folder, check=True, capture_output=True)

    def commit(self, **extra_percents):
        for name, percent in extra_percents.items():
            pattern = r"(kExtraPercent|EXTRA_PERCENT) = 0"
            self.file(name).write_text(
                re.sub(pattern, rf"\1 = {percent}", self.template.read_text())
            )
        self.git("add", "*" + self.template.suffix)
        self.git("commit", "-m", "Kernels")

    def ask(self, *args, program=None):
        words = [program or self.program, *args, "--format", "json"]
        done = subprocess.run(words, cwd=self.folder, capture_output=True, text=True)
        if done.returncode != 0:
            sys.exit(f"{words}\n{done.stderr}")
        return json.loads(done.stdout)

    def run(self, names, *flags, program=None):
        """Returns the rows, and the seconds that the command took."""
        files = [word for name in names for word in (self.flag, self.file(name))]
        start = time.monotonic()
        rows = self.ask("run", *self.problem, *files, *flags, program=program)
        return rows, time.monotonic() - start

    def share_a_rank(self, first, second):
        """Whether two runs tie in a database that holds only them."""
        bundle, database = self.folder / "pair.json", self.folder / "pair.sqlite"
        database.unlink(missing_ok=True)
        words = ["export", "--bundle", first["run_id"], second["run_id"], "-o", bundle]
        for command in (words, ["import", bundle, "--db", database]):
            subprocess.run(
                [self.program, *command], cwd=self.folder, check=True, capture_output=True
            )
        return [row["rank"] for row in self.ask("leaderboard", "--db", database)] == [1, 1]


def measure(case, options):
    """Returns each figure's name, what it came to, and whether that meets its target."""
    sittings, commits, seconds, earlier_seconds = [], [], [], []
    field = ["twin", "other_twin", "five"]
    for trial in range(options.trials):
        rows, took = case.run(field)
        sittings.append(rows)
        seconds.append(took)
        commits.append(case.run(["ten", "comment"], "--against", "git:HEAD~1", "--trial")[0])
        if options.earlier and trial % WALL_TIME_EVERY == 0:
            earlier = options.earlier.resolve()
            earlier_seconds.append(case.run(field, "--db", "earlier.sqlite", program=earlier)[1])

    def share(name, outcomes, least=0.0, most=1.0):
        met = least <= statistics.mean(outcomes) <= most
        return name, f"{sum(outcomes)} of {len(outcomes)}", met

    def middle(name, values, form):
        return name, form.format(statistics.median(values)), True

    twins = [run for rows in sittings for run in rows[:2]]
    median = statistics.median(run["value"] for run in twins)
    apart = [case.share_a_rank(a[0], b[1]) for a, b in itertools.pairwise(sittings)]
    tens, comments = ([rows[i]["verdict"] for rows in commits] for i in (0, 1))
    figures = [
        share(
            "Twins in one sitting share a rank",
            [a["rank"] == b["rank"] for a, b, _ in sittings],
            0.95,
        ),
        share("Twins in separate invocations do", apart, 0.9),
        share(
            "5% more work is ranked behind", [a["rank"] < c["rank"] for a, _, c in sittings], 0.9
        ),
        share(
            "5% more work is ranked ahead",
            [c["rank"] < max(a["rank"], b["rank"]) for a, b, c in sittings],
            most=0,
        ),
        share(
            "Intervals that hold the median of all",
            [run["ci_low"] <= median <= run["ci_high"] for run in twins],
            0.85,
        ),
        share("10% more work is regressed", [each == "regressed" for each in tens], 0.95),
        share("A comment is regressed", [each == "regressed" for each in comments], most=0.02),
        share("A comment is inconclusive", [each == "inconclusive" for each in comments]),
        middle("Median interval", [run["ci_high"] / run["value"] - 1 for run in twins], "±{:.1%}"),
        middle("Median ratio of 10% more work", [rows[0]["ratio"] for rows in commits], "{:.3f}"),
        middle("Median seconds of a sitting", seconds, "{:.1f}"),
    ]
    if earlier_seconds:
        ratio = statistics.mean(seconds) / statistics.mean(earlier_seconds)
        figures.append(("Wall time over the earlier build's", f"{ratio:.2f}", ratio <= 1.2))
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kerneldb", type=Path)
    parser.add_argument("--python", default="python3", help="one that has PyTorch")
    parser.add_argument("--earlier", type=Path, help="another build, whose wall time is compared")
    parser.add_argument("--trials", type=int, default=40)
    parser.add_argument("--kernels", nargs="+", choices=KERNELS, default=KERNELS)
    parser.add_argument(
        "--machines", nargs="+", choices=["idle", "loaded"], default=["idle", "loaded"]
    )
    parser.add_argument("--keep", type=Path, help="a folder in which the databases are kept")
    parser.add_argument("--flags", type=str.split, default=[], help="more flags for `run`")
    options = parser.parse_args()
    if "/" in options.python:
        options.python = Path(options.python).absolute()

    all_met = True
    with tempfile.TemporaryDirectory() as scratch:
        for kernel, machine in itertools.product(options.kernels, options.machines):
            folder = Path(options.keep or scratch).resolve() / f"{kernel}-{machine}"
            folder.mkdir(parents=True)
            case = Case(options, kernel, folder)
            with load() if machine == "loaded" else contextlib.nullcontext():
                figures = measure(case, options)
            print(f"{kernel}, {machine}")
            for name, text, met in figures:
                print(f"  {name:40}{text:>10}{'' if met else '  misses its target'}", flush=True)
                all_met &= met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
