"""The views, the `sql` command, and which files count as databases."""

import json
import signal
import sqlite3
import subprocess

import pytest
from timings import import_mean, timing

COLUMNS = """run_id run_digest external_id source campaign sample operation problem level family
workload dtype implementation project revision git_commit hardware host threads protocol status
message evidence metric statistic value unit latency_ms ci_low ci_high samples observed_at
last_observed_at standing stale superseded retracted rank comparison_key operation_digest
workload_digest implementation_digest protocol_digest environment_digest sitting""".split()
MANY_ROWS = (
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 40000) "
    "SELECT i, printf('%300d', i) AS wide FROM results, n"
)


@pytest.fixture
def one(kerneldb):
    import_mean(kerneldb, timing(), "2025-01-01T01:02:03.045Z", "--label", "commit=007")
    return kerneldb


def test_the_views_work_in_the_stock_shell(one):
    def ask(query):
        shell = ["sqlite3", "-readonly", "-json", one.db, query]
        return json.loads(subprocess.check_output(shell) or "[]")

    for view in ("results", "leaderboard", "stale_results"):
        (row,) = ask(f"SELECT * FROM {view}")
        assert list(row) == COLUMNS
        assert row == one.json("list")[0]
    assert row["observed_at"] == "2025-01-01T01:02:03.045Z"
    assert (row["ci_low"], row["ci_high"], row["unit"]) == (4980400, 5019600, "ns")

    def pairs(columns, view):
        rows = ask(f"SELECT {columns} FROM {view} WHERE run_id = '{row['run_id']}'")
        return dict(each.values() for each in rows)

    assert pairs("name, value", "run_axes") == {"batch_size": 128, "dim1": 4096, "dim2": 4095}
    assert pairs("name, value", "run_labels") == {"commit": "007"}
    figures = {"mean": 5e6, "min": 4.5e6, "max": 5.5e6, "std": 1e5}
    assert pairs("statistic, value", "run_measurements") == figures
    assert ask("SELECT * FROM run_attestations") == []


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM runs",
        "UPDATE results SET rank = 2",
        "DROP VIEW results",
        "CREATE TEMP TABLE t (x)",
        "SELECT 1; DELETE FROM labels",
        "ATTACH 'other.sqlite' AS other",
        "VACUUM INTO 'other.sqlite'",
        "SELECT load_extension('libm.so.6')",
        "PRAGMA query_only = OFF",
        "PRAGMA user_version = 9",
        "PRAGMA journal_mode = WAL",
        "BEGIN EXCLUSIVE",
    ],
)
def test_sql_only_reads(one, query):
    before = one.db.read_bytes()
    assert "read-only" in one("sql", query, status=1).stderr
    assert one.db.read_bytes() == before
    assert not (one.folder / "other.sqlite").exists()


def test_what_only_reads_is_allowed(one):
    assert one.value("PRAGMA integrity_check") == "ok"
    assert one.value("SELECT count(*) FROM pragma_table_info('results')") == len(COLUMNS)
    assert one.value("SELECT sum(value) FROM json_each('[1, 2]'); -- done") == 3
    assert one.json("sql", stdin="\ufeffSELECT 1 AS a, 2 AS a\r\n") == [{"a": 1, "a:2": 2}]


@pytest.mark.parametrize(("text", "value"), [("3", 3), ("2.50", 2.5), ("007", "007"), ("';", "';")])
def test_parameters_are_bound(one, text, value):
    assert one.value("SELECT :p", "--param", f"p={text}") == value
    assert "--param p=" in one("sql", "SELECT :p", status=2).stderr


def test_a_stalled_reader_blocks_no_writer(one):
    with one.start("sql", MANY_ROWS, "--format", "csv", text=False) as reader:
        assert reader.stdout.readline() == b"i,wide\n"
        assert import_mean(one, timing(6), "2025-01-02") == 1
        assert [int(line.split(b",")[0]) for line in reader.stdout] == list(range(1, 40001))


ENDLESS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT {} FROM n"


def test_a_query_that_never_ends_is_stopped(one):
    assert "--timeout" in one("sql", ENDLESS.format("max(i)"), "--timeout", 0.2, status=1).stderr
    assert "--max-output" in one("sql", MANY_ROWS, "--max-output", 1, status=1).stderr
    assert len(one.sql(MANY_ROWS, "--max-output", 20)) == 40000


@pytest.mark.parametrize("form", ["table", "csv", "json"])
@pytest.mark.parametrize("rows", ["i", "max(i)"])
def test_it_stops_when_its_reader_does(one, rows, form):
    limits = ["--timeout", "1e6", "--max-output", "1e6", "--format", form]
    reader = one.start("sql", ENDLESS.format(rows), *limits, stderr=None)
    try:
        assert rows != "i" or reader.stdout.readline()
        reader.stdout.close()
        assert reader.wait(60) in (0, -signal.SIGPIPE)
    finally:
        reader.kill()


def test_rows_that_were_given_early_are_not_given_again(one):
    """The reader stalls until the query has ended, which a writer's success shows."""
    query = ENDLESS.format("i, printf('%200d', i) AS wide") + " CROSS JOIN runs WHERE i % 100 = 0"
    with one.start("sql", query + " LIMIT 60000", "--format", "json") as reader:
        first = reader.stdout.readline()
        assert import_mean(one, timing(6), "2025-01-02") == 1
        rows = json.loads(first + reader.stdout.read())
    assert [row["i"] for row in rows] == list(range(100, 6_000_001, 100))


def test_asking_creates_no_database(kerneldb):
    for words in (["list"], ["sql", "SELECT 1"], ["config", "stale-days", "9"]):
        assert "no such database" in kerneldb(*words, status=1).stderr
    assert not kerneldb.db.exists()


def test_the_flag_names_the_database_before_the_variable(one):
    one.db.rename(one.folder / "file:moved")
    one.env["KERNELDB_DB"] = "file:moved"
    assert len(one.json("list")) == 1
    assert "flagged" in one("--db", "flagged", "list", status=1).stderr


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("PRAGMA user_version = 999", "newer kerneldb"),
        ("PRAGMA application_id = 0", "another program"),
        (None, "not a SQLite file"),
    ],
)
def test_a_newer_or_foreign_file_is_refused_untouched(one, change, cause):
    if change:
        sqlite3.connect(one.db).execute(change).connection.close()
    else:
        one.db.write_text("notes that matter\n" * 100)
    before = one.db.read_bytes()
    for words in (["list"], ["import", "lab"]):
        assert cause in one(*words, status=1).stderr
    assert one.db.read_bytes() == before
