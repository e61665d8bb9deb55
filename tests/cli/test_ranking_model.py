"""Random imports, retractions, merges and dates, beside a trivial model of the ranking rules."""

import random
from dataclasses import dataclass
from datetime import date, timedelta

import pytest
from timings import import_mean, timing

FIRST_DAY = date(2025, 1, 1)
HOSTS = ["a", "b"]
MODES = ["x", "y", "z"]


@dataclass
class Run:
    host: str
    mode: str
    day: int
    mean: int | None  # None for a failure.
    trial: bool
    retracted: bool = False

    @property
    def key(self):
        return self.host, f"torch.compile ({self.mode})", str(FIRST_DAY + timedelta(self.day))


def expected(runs, today):
    """Each run's rank and whether it is stale, by its key."""
    counted = [run for run in runs if not run.trial and not run.retracted]

    def own(run):
        return [other for other in counted if (other.host, other.mode) == (run.host, run.mode)]

    ranked = [run for run in counted if run.mean and run.day == max(r.day for r in own(run))]

    def rank(run):
        better = {
            other.mean for other in ranked if other.host == run.host and other.mean < run.mean
        }
        return 1 + len(better)

    def stale(run):
        return today - max((r.day for r in own(run) if r.mean), default=run.day) > 180

    return {
        run.key: (rank(run) if run in ranked else None, bool(run.mean) and stale(run))
        for run in runs
    }


def stored(kerneldb, today):
    rows = kerneldb.json("list", "--as-of", FIRST_DAY + timedelta(today))
    return {(r["host"], r["implementation"], r["observed_at"][:10]): r for r in rows}


def add(kerneldb, runs, day, choose):
    mean = choose.choice([None, 3, 4, 4, 5])
    run = Run(choose.choice(HOSTS), choose.choice(MODES), day, mean, choose.random() < 0.15)
    # Its own deviation makes each timing a new observation. A failure may repeat an old one.
    entry = timing(mean, std=day / 1e4) if mean else {"error": "", "hardware": "NVIDIA H200"}
    name = f"baseline_time_torch_compile_{run.mode}.json"
    flags = ["--trial"] * run.trial
    if import_mean(kerneldb, entry, run.key[2], *flags, name=name, host=run.host):
        runs.append(run)
    else:
        assert mean is None


@pytest.mark.parametrize("seed", range(3))
def test_the_store_agrees_with_the_model(kerneldb, new_kerneldb, seed):
    choose = random.Random(seed)
    days = choose.sample(range(400), 400)
    other, runs, unmerged = new_kerneldb(), [], []
    add(kerneldb, runs, days.pop(), choose)
    for _ in range(40):
        action = choose.choice(
            ["import"] * 3 + ["import elsewhere"] * 2 + ["retract"] * 2 + ["merge"]
        )
        if action == "import":
            add(kerneldb, runs, days.pop(), choose)
        elif action == "import elsewhere":
            add(other, unmerged, days.pop(), choose)
        elif action == "retract":
            run = choose.choice(runs)
            undo = ["--undo"] * run.retracted
            kerneldb("retract", stored(kerneldb, 0)[run.key]["run_id"], "--note", "why", *undo)
            run.retracted = not run.retracted
        elif other.db.exists():
            kerneldb("merge", other.db)
            runs += unmerged
            unmerged.clear()
        today = choose.randrange(600)
        actual = {key: (r["rank"], r["stale"]) for key, r in stored(kerneldb, today).items()}
        assert actual == expected(runs, today)
    kerneldb("verify")
