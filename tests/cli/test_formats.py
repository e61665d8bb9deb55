"""A file of each format opens whole. formats/write.sh writes them."""

import json
import sqlite3
import sys
from contextlib import closing

import pytest
from conftest import ROOT
from faults import READ_ONLY_MODES, assert_sound, file_cap, read_only
from stored_formats import NEWEST, rows, tables, unpack, version_of
from timings import import_mean, timing, write_baseline

sys.path.append(str(ROOT / "tests/bench/db"))
from histories import write_fleet  # noqa: E402

OLDER = range(1, NEWEST)
VIEWS = ["results", "leaderboard", "stale_results", "run_axes", "run_labels", "run_measurements"]
VIEWS += ["run_attestations", "run_flags", "run_retractions", "run_signatures"]
FINDING_VIEWS = ["run_findings", "run_diagnostics", "run_operators", "run_lineage"]
PROFILE_VIEWS = ["run_profiles", "run_hot_spots", "run_counters"]


@pytest.mark.parametrize("version", [*OLDER, NEWEST])
def test_it_opens_whole_and_takes_more(kerneldb, version):
    unpack(version, kerneldb.db)
    assert version_of(kerneldb.db) == version
    stored = tables(kerneldb.db)
    views = VIEWS + FINDING_VIEWS * (version >= 4) + PROFILE_VIEWS * (version >= 5)
    shown = {view: rows(kerneldb.db, f"SELECT * FROM {view}") for view in views}
    assert [name for name, content in (stored | shown).items() if not content] == []

    assert_sound(kerneldb)
    assert version_of(kerneldb.db) == NEWEST
    # These two have another form since format 7. The runs' digests, just verified, cover both.
    kept = {name: stored[name] for name in stored.keys() - {"names", "native_metrics"}}
    assert tables(kerneldb.db).items() >= (stored if version >= 7 else kept).items()
    for view, before in shown.items():
        after = kerneldb.sql(f"SELECT {', '.join(before[0])} FROM {view}")
        assert len(after) == len(before)
        assert [row for row in before if row not in after] == []
    assert import_mean(kerneldb, timing(), "2026-04-01") == 1
    assert_sound(kerneldb)


def test_odd_ids_and_figures_survive_the_change_of_their_form(kerneldb):
    """Format 7 cuts external ids in two, and writes a source's own figures as text."""
    ids = ["a", "/", "//", "a/b", "a/b/", "/a/b", "é/ü/ß/x", "a\0/b/\0c", "12/34/56"]
    figures = [0.1 + 0.2, 5e-324, 1.7976931348623157e308, 2.0**63, 1e21, -1 / 3, 0.0, 1e-7, 7.0]
    unpack(6, kerneldb.db)
    with closing(sqlite3.connect(kerneldb.db)) as db, db:
        runs = db.execute("SELECT DISTINCT run FROM native_metrics").fetchall()[: len(ids)]
        for (run,), text, figure in zip(runs, ids, figures, strict=True):
            name = db.execute("INSERT INTO names (text) VALUES (?)", [text]).lastrowid
            db.execute("UPDATE runs SET external_id = ? WHERE id = ?", [name, run])
            db.execute("UPDATE native_metrics SET value = ? WHERE run = ?", [figure, run])
    kerneldb("list")

    stored = rows(kerneldb.db, "SELECT run_row, run_id, external_id FROM run_details")
    by_row = {row["run_row"]: row for row in stored}
    lists = {row["run"]: row["figures"] for row in tables(kerneldb.db)["native_metrics"]}
    for (run,), text, figure in zip(runs, ids, figures, strict=True):
        assert by_row[run]["external_id"] == text
        assert set(map(float, json.loads(lists[run]))) == {figure}
        if "\0" not in text:
            assert kerneldb.json("show", text)["run_id"] == by_row[run]["run_id"]


@pytest.mark.parametrize("table", ["runs", "names"])
def test_an_older_file_from_which_rows_were_deleted_still_opens(kerneldb, table):
    unpack(6, kerneldb.db)
    with closing(sqlite3.connect(kerneldb.db)) as db, db:
        db.execute(f"DELETE FROM {table} WHERE id <= 3")
    assert "missing row" in kerneldb("verify", status=3).stdout
    assert version_of(kerneldb.db) == NEWEST


def test_a_large_import_from_many_hosts_is_compact_and_sound(kerneldb):
    write_fleet(kerneldb.folder / "fleet", 25_000)
    kerneldb("import", "fleet")
    assert kerneldb.value("SELECT count(*) FROM leaderboard WHERE rank = 1") == 25_000
    sizes = "SELECT sum(unused) * 1.0 / sum(pgsize) AS empty FROM dbstat WHERE name LIKE 'runs_by%'"
    assert rows(kerneldb.db, sizes)[0]["empty"] < 0.03
    assert_sound(kerneldb)


@pytest.mark.parametrize("version", OLDER)
def test_an_interrupted_migration_leaves_the_old_version(kerneldb, version):
    old = unpack(version, kerneldb.db)
    half_written = 0
    for room in range(4096, len(old), 8192):
        kerneldb.db.write_bytes(old)
        if kerneldb.execute([kerneldb.program, "list"], preexec_fn=file_cap(room)).returncode == 0:
            break
        half_written += kerneldb.db.read_bytes() != old or (
            (kerneldb.folder / "kerneldb.sqlite-journal").exists()
        )
        assert version_of(kerneldb.db) == version
        assert kerneldb.db.read_bytes() == old
    assert half_written > 0
    assert_sound(kerneldb)


@pytest.mark.parametrize("version", OLDER)
@pytest.mark.parametrize("modes", READ_ONLY_MODES)
def test_a_read_only_one_is_read_through_a_copy(kerneldb, version, modes):
    old = unpack(version, kerneldb.db)
    with read_only(kerneldb, *modes) as obedient:
        listed = obedient("list", check=True)
        obedient("verify", check=True)
        refused = obedient("config", "stale-days", "9")
    assert "PyTorch eager" in listed.stdout
    assert (refused.returncode, "read-only" in refused.stderr) == (1, True)
    assert kerneldb.db.read_bytes() == old


@pytest.mark.parametrize("version", OLDER)
def test_neither_a_merge_from_it_nor_a_dry_run_changes_it(kerneldb, version):
    path = kerneldb.folder / "old.sqlite"
    old = unpack(version, path)
    kerneldb("merge", path)
    assert kerneldb.value("SELECT count(*) FROM results") == len(rows(path, "SELECT * FROM runs"))
    more = write_baseline(kerneldb.folder / "more", {"1_Own.py": timing()})
    assert kerneldb.json("import", more, "--db", path, "--dry-run")[0]["added"] == 1
    assert path.read_bytes() == old
