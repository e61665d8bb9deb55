"""Random imports, sittings, retractions, merges and dates, beside a trivial model of the ranks."""

import itertools
import random
from dataclasses import dataclass
from datetime import date, timedelta

import pytest
from bundles import Bundle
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


@dataclass
class Seated:
    name: str
    day: int  # Each sitting has one of its own.
    work: float  # Two are equal, or 10% or more apart.
    ns: int
    seat: dict


def random_sitting(day, choose):
    """Drift makes its values say nothing about its order. Its heats have two or three entrants."""
    names = choose.sample("abcdefg", choose.randint(1, 6))
    runs = [
        Seated(name, day, choose.choice([1, 1.1, 1.25]), choose.randrange(1000, 1100), {})
        for name in names
    ]
    for number, run in enumerate(runs):
        lower = [n for n in range(number) if n == 0 or (n + 1) // 2 == (number + 1) // 2]
        ratios = [(n, run.work / runs[n].work) for n in lower]
        run.seat = {
            "sitting": f"{day:016x}",
            "number": number,
            "ratios": [
                {"seat": n, "value": x, "low": x / 1.01, "high": x * 1.01} for n, x in ratios
            ],
        }
    return runs


def bundle_of(runs):
    bundle = Bundle()
    for run in runs:
        bundle.add(run.ns, name=run.name, day=run.day, seat=run.seat)
    return bundle


@pytest.mark.parametrize("seed", range(6))
def test_sittings_rank_alike_in_any_order_of_insertion_and_merging(new_kerneldb, seed):
    choose = random.Random(seed)
    runs = [run for day in range(1, 5) for run in random_sitting(day, choose)]
    standing = {run.name: run for run in runs}

    boards = []
    for _ in range(3):
        choose.shuffle(runs)
        kerneldb, other = new_kerneldb(), new_kerneldb()
        bundle_of(runs[0::3]).into(other)
        bundle_of(runs[1::3]).into(kerneldb)
        kerneldb("merge", other.db)
        bundle_of(runs[2::3]).into(kerneldb)
        kerneldb("verify")
        boards.append({r["implementation"]: r["rank"] for r in kerneldb.json("leaderboard")})
    ranks = boards[0]
    assert boards == [ranks] * 3
    assert ranks.keys() == standing.keys()
    assert set(ranks.values()) == set(range(1, max(ranks.values()) + 1))
    for a, b in itertools.permutations(standing.values(), 2):
        if a.day == b.day:
            assert (ranks[a.name] < ranks[b.name]) == (a.work < b.work)
