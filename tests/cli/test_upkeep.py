"""Retracting by filters, and pruning."""

import sqlite3
from contextlib import closing

import pytest
from answers import add, pick
from faults import assert_sound
from importing import write_files
from runner_support import KERNEL, MEAN, lasting
from stored_formats import NEWEST, tables, unpack

LATER = ["--before", "2100-01-01"]


def test_retract_takes_filters(kerneldb):
    add(kerneldb, "M,a,b 8,1,2 64,3,4", "2026-01-01")
    add(kerneldb, "M,a 8,5", "2026-01-02")
    retracted = "SELECT latency_ms FROM results WHERE retracted ORDER BY 1"
    assert pick(
        kerneldb.json("retract", "--impl", "a", "--set", "M=8", "--dry-run"), "latency_ms"
    ) == [(5,), (1,)]
    assert kerneldb.sql(retracted) == []
    kerneldb("retract", "--impl", "a", "--import", 1, "--note", "Its clock was boosted")
    assert pick(kerneldb.sql(retracted), "latency_ms") == [(1,), (3,)]
    kerneldb("retract", "--set", "M>8", "--undo")
    assert pick(kerneldb.sql(retracted), "latency_ms") == [(1,)]
    assert "no run matches" in kerneldb("retract", "--set", "M=9", "--note", "x", status=1).stderr
    assert "or a filter" in kerneldb("retract", "--note", "Everything", status=2).stderr


def run(kerneldb, word, *flags, microseconds=1000):
    """Each revision prints a log of its own, and all share k.c. Its value is a median, which a
    stall of the machine does not move."""
    spin = " ".join(lasting(microseconds).split())
    header = f'#include <time.h>\n#define BEFORE fputs("{word}", stderr); {spin}'
    write_files(kerneldb.folder, {"k.c": KERNEL, "extra.h": header})
    return kerneldb.json("run", *MEAN, "--kernel", "k.c", "--threads", 1, *flags)[0]["run_id"]


def test_prune_says_first_what_it_frees_and_spares_what_matters(kerneldb):
    kerneldb("key", "generate", "lab.key")
    signed = run(kerneldb, "signed", "--sign", "lab.key")
    fastest = run(kerneldb, "fastest", microseconds=300)
    old = run(kerneldb, "old")
    trial = run(kerneldb, "trial", "--trial")
    parent = run(kerneldb, "parent", "--trial")
    standing = run(kerneldb, "standing", "--parent", parent)
    board, best = kerneldb.json("leaderboard"), pick(kerneldb.json("best"), "run_id")
    before = kerneldb.db.read_bytes()
    assert "nothing to prune" in kerneldb("prune", "--yes").stderr  # All are recent.
    plan = kerneldb.json("prune", *LATER)
    assert pick(plan, "what", "count") == [("logs", 1), ("samples", 1), ("trials", 1)]
    assert "4 runs are spared" in kerneldb("prune", *LATER).stderr
    assert kerneldb.db.read_bytes() == before

    stored = "SELECT sum(length(content)) FROM artifacts"
    size = kerneldb.value(stored)
    assert "evidence of 1 run falls" in kerneldb("prune", *LATER, "--yes").stderr
    assert size - kerneldb.value(stored) == sum(row["bytes"] for row in plan)
    assert_sound(kerneldb)
    assert (kerneldb.json("leaderboard"), pick(kerneldb.json("best"), "run_id")) == (board, best)
    kerneldb("show", trial, status=1)
    shown = {name: kerneldb.json("show", name) for name in (signed, old, parent, standing, fastest)}
    assert [bool(page["log"]) for page in shown.values()] == [True, False, True, True, True]
    assert shown[old]["evidence"] == "reported"
    kerneldb("export", old, "--source", "out")

    kerneldb("prune", *LATER, "--standing", "--logs", "--yes")
    page = kerneldb.json("show", standing)
    assert (bool(page["log"]), page["evidence"]) == (False, "reproducible")
    kerneldb("report", "site")
    kerneldb("export", "--bundle", "-o", "all.json")
    kerneldb("import", "all.json", "--db", "copy.sqlite")
    kerneldb("merge", kerneldb.db, "--db", "merged.sqlite")


@pytest.mark.parametrize("flags", [[], ["--op", "mamba2"]])
def test_a_trial_goes_from_every_table(kerneldb, flags):
    """The file has rows in every table, so this fails for a table that `prune` does not know."""
    unpack(NEWEST, kerneldb.db)
    with closing(sqlite3.connect(kerneldb.db)) as db:
        db.executescript(
            "UPDATE runs SET trial = 1; DELETE FROM standings; DELETE FROM statements;"
            "DELETE FROM signatures; UPDATE parents SET parent = zeroblob(32)"
        )
    others = kerneldb.value("SELECT count(*) FROM results WHERE operation NOT LIKE 'Mamba2%'")
    kerneldb("prune", *LATER, "--trials", "--yes", *flags)
    assert len(tables(kerneldb.db)["runs"]) == (others if flags else 0)
    assert kerneldb.sql("PRAGMA foreign_key_check") == []
