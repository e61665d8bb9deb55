"""Entrants that are timed in turns, and what is said about what is not known."""

import json
import math
import re
import shlex
import signal
import sqlite3

import pytest
from runner_support import MEAN, QUICK, lasting, wait_until, write_kernel

# Each call notes its entrant's letter.
NOTE_CALL = 'FILE* f = fopen("calls", "a"); fputc(\'a\' + N, f); fclose(f);'


def variants(kerneldb, before, values):
    return [*write_kernel(kerneldb, before=before), "--define", "N=" + ",".join(map(str, values))]


def test_entrants_take_turns_and_one_that_crashes_drops_out_alone(kerneldb):
    crash = "static int calls; if (N == 1 && ++calls == 40) raise(SIGSEGV);"
    field = variants(kerneldb, crash + NOTE_CALL, range(3))
    runs = kerneldb.json("run", *MEAN, *field, *QUICK, status=3)
    assert [run["status"] for run in runs] == ["passed", "runtime_error", "passed"]
    assert len({run["sitting"] for run in runs}) == 1
    assert re.fullmatch("[0-9a-f]{16}", runs[0]["sitting"])
    assert (runs[0]["samples"], runs[2]["samples"]) == (100, 100)
    calls = (kerneldb.folder / "calls").read_text().replace("b", "")
    # Each round changes entrant once. Between rounds, a fixed order would always change it too.
    assert 120 < len(re.findall("a+|c+", calls)) < 180


def test_each_workload_has_a_sitting_of_its_own(kerneldb):
    sweep = ["mean-reduction", "--size", "small", "--set", "dim1=8,9", "--device", "cpu"]
    first, second, third, fourth = (run["sitting"] for run in kerneldb.json("run", *sweep, *QUICK))
    assert first == second != third == fourth


def test_the_paired_ratio_ranks_and_compares_also_after_a_bundle_or_a_merge(kerneldb):
    field = variants(kerneldb, lasting("N"), [1150, 1000])
    slow, fast = kerneldb.json("run", *MEAN, *field, "--threads", "1")
    assert slow["ci_low"] < fast["ci_high"]
    kerneldb("export", "--bundle", "-o", "bundle.json")
    kerneldb("import", "bundle.json", "--db", "imported.sqlite")
    kerneldb("merge", kerneldb.db, "--db", "merged.sqlite")
    (expected,) = kerneldb.json("compare", fast["run_id"], slow["run_id"])
    assert expected["verdict"] == "regressed"
    assert expected["ratio_low"] > 1.05
    for name in [kerneldb.db, "imported.sqlite", "merged.sqlite"]:
        ranked = kerneldb.json("leaderboard", "--db", name)
        assert [(run["run_id"], run["rank"], run["sitting"]) for run in ranked] == [
            (fast["run_id"], 1, fast["sitting"]),
            (slow["run_id"], 2, fast["sitting"]),
        ]
        assert kerneldb.json("compare", fast["run_id"], slow["run_id"], "--db", name) == [expected]
        kerneldb("verify", "--db", name)

    with sqlite3.connect(kerneldb.db) as db:
        db.execute("UPDATE paired_ratios SET high = high * 2")
    kerneldb("verify", status=3)


def test_a_large_field_goes_in_heats_that_share_an_entrant(kerneldb):
    count_workers = 'static int is_counted; if (!is_counted++) { FILE* f = fopen("workers", "a");'
    count_workers += 'fprintf(f, "%d\\n", N); fclose(f); }'
    times = [*range(600, 611), 300, 1800, 150]
    field = variants(kerneldb, count_workers + lasting("N"), times)
    runs = kerneldb.json("run", *MEAN, *field, "--threads", "1")
    assert len({run["sitting"] for run in runs}) == 1
    assert [run["rank"] for run in runs[-3:]] == [2, max(run["rank"] for run in runs), 1]
    started = (kerneldb.folder / "workers").read_text().split()
    assert sorted(started) == sorted(map(str, [*times, 300]))
    (across,) = kerneldb.json("compare", runs[0]["run_id"], runs[-2]["run_id"])
    assert across["verdict"] == "regressed"
    # Their two ratios to the shared entrant are all that counts, and no drift comes into it.
    to_shared = """SELECT ratio, low, high FROM paired_ratios JOIN runs ON id = run
                   WHERE seat = 0 AND lower(hex(digest)) LIKE '{}%'"""
    (a,), (b,) = (kerneldb.sql(to_shared.format(runs[i]["run_id"])) for i in (0, -2))
    assert across["ratio"] == pytest.approx(b["ratio"] / a["ratio"])
    up = math.hypot(math.log(b["high"] / b["ratio"]), math.log(a["ratio"] / a["low"]))
    assert across["ratio_high"] == pytest.approx(across["ratio"] * math.exp(up))
    assert across["noise"] <= max((across["ratio_high"] / across["ratio_low"]) ** 2 - 1, 0.0101)


def test_a_shared_entrant_that_fails_in_a_later_heat_has_failed(kerneldb):
    second_time = (
        'static int is_first; if (N == 100 && !is_first++ && !fopen("seen", "wx")) return 1;'
    )
    field = variants(kerneldb, second_time + lasting("N"), [100, *range(400, 413)])
    shared, *others = kerneldb.json("run", *MEAN, *field, "--threads", "1", status=3)
    assert shared["status"] != "passed"
    assert {run["status"] for run in others} == {"passed"}
    assert others[0]["sitting"] != others[-2]["sitting"] == others[-1]["sitting"]
    assert len(kerneldb.json("leaderboard")) == len(others)


def test_a_tie_for_want_of_a_sitting_names_the_command_that_settles_it(kerneldb):
    for name, microseconds in [("slow", 1150), ("fast", 1000)]:
        kernel = write_kernel(kerneldb, f"{name}.c", lasting(microseconds))
        table = kerneldb("run", *MEAN, *kernel, "--threads", "1", "--db", "my runs.sqlite").stdout
    board = kerneldb("leaderboard", "--db", "my runs.sqlite").stdout
    assert "tie because they were not timed together" in table
    assert table.splitlines()[-1] == board.splitlines()[-1]
    kerneldb.execute([kerneldb.program, *shlex.split(table.splitlines()[-1])[1:]])
    ranked = kerneldb.json("leaderboard", "--db", "my runs.sqlite")
    assert [(run["implementation"], run["rank"]) for run in ranked] == [("fast", 1), ("slow", 2)]
    assert "not timed together" not in kerneldb("leaderboard", "--db", "my runs.sqlite").stdout


def test_the_table_is_in_rank_order_and_released_columns_keep_their_places(kerneldb):
    field = variants(kerneldb, "if (N == 1) return 1;" + lasting("N"), [1, 900, 100, 300])
    table = kerneldb("run", *MEAN, *field, "--threads", "1", status=3).stdout
    assert re.findall(r"N=(\d+)", table) == ["100", "300", "900", "1"]
    header = kerneldb("leaderboard", "--format", "csv").stdout.splitlines()[0].split(",")
    assert header[43:] == ["environment_digest", "ratio", "sitting"]


def test_drift_is_assumed_and_said_so_until_the_machine_has_a_past(kerneldb):
    command = ["run", *MEAN, "--impl", "cpu-tuned", *QUICK, "--format", "json"]
    for earlier in range(6):
        done = kerneldb(*command)
        (run,) = json.loads(done.stdout)
        page = kerneldb("show", run["run_id"]).stdout
        assert ("assume a drift" in done.stderr) == ("assumed" in page) == (earlier < 5)
        assert earlier == 5 or run["ci_high"] >= 1.199 * run["value"]
    assert "learnt from the machine's past" in page
    assert "assume a drift" in kerneldb(*command, "--host", "another").stderr
    ceilings = "SELECT count(DISTINCT value) FROM run_measurements WHERE metric = 'compute_ceiling'"
    assert kerneldb.value(ceilings) == 7


def test_three_samples_give_no_interval(kerneldb):
    (run,) = kerneldb.json(
        "run", *MEAN, *write_kernel(kerneldb, before="if (shape[1] == 256) usleep(700000)")
    )
    assert (run["samples"], run["ci_low"], run["ci_high"], run["rank"]) == (3, None, None, 1)
    assert "3 samples give no 95% interval" in kerneldb("show", run["run_id"]).stdout


def test_a_noise_warning_is_stored_and_each_cause_printed_once(kerneldb):
    erratic = "static unsigned n = N; n = n * 1103515245 + 12345; usleep((n >> 16) % 1000);"
    field = variants(kerneldb, erratic, range(3))
    done = kerneldb("run", *MEAN, *field, *QUICK, "--threads", "300", "--format", "json")
    assert done.stderr.count("noisy timing") == 1
    for run in json.loads(done.stdout):
        assert "lower --threads" in " ".join(kerneldb("show", run["run_id"]).stdout.split())


def test_runs_that_share_cores_queue(kerneldb):
    hold = 'fopen("holding", "w"); while (access("go", F_OK)) usleep(1000)'
    quick = ["run", *MEAN, "--impl", "cpu-tuned", *QUICK]
    with kerneldb.start("run", *MEAN, *write_kernel(kerneldb, before=hold), *QUICK) as first:
        wait_until((kerneldb.folder / "holding").exists)
        with kerneldb.start(*quick) as second, kerneldb.start(*quick) as impatient:
            try:
                assert "waiting for it to end" in second.stderr.readline()
                assert "waiting for it to end" in impatient.stderr.readline()
                impatient.send_signal(signal.SIGINT)
                assert impatient.wait() == -signal.SIGINT
                kerneldb("check", *MEAN)
                assert kerneldb.value("SELECT count(*) FROM results") == 0
            finally:
                (kerneldb.folder / "go").touch()
            assert (first.wait(), second.wait()) == (0, 0)
    assert [run["implementation"] for run in kerneldb.json("list")] == ["cpu-tuned", "mine"]


def test_without_a_folder_for_locks_it_warns_and_goes_on(kerneldb):
    kerneldb.env["KERNELDB_LOCK_DIR"] = "missing"
    assert "$KERNELDB_LOCK_DIR" in kerneldb("run", *MEAN, "--impl", "cpu-tuned", *QUICK).stderr


def test_a_clock_that_is_behind_cannot_hide_a_failure(kerneldb):
    command = ["run", *MEAN, *QUICK, *write_kernel(kerneldb)]
    kerneldb(*command)
    with sqlite3.connect(kerneldb.db) as db:
        for table in ["runs", "standings"]:
            db.execute(f"UPDATE {table} SET observed_at = observed_at + 86400000")
    write_kernel(kerneldb, before="return 1")
    assert "behind the database's newest run" in kerneldb(*command, status=3).stderr
    assert kerneldb.json("leaderboard") == []
    assert kerneldb.json("gate", status=3)[0]["verdict"] == "failed"


@pytest.mark.parametrize(
    ("files", "names"),
    [
        (["old/k.c", "new/k.c", "j.c"], ["old/k", "new/k", "j"]),
        (["a/src/k.c", "b/src/k.c"], ["a/src/k", "b/src/k"]),
    ],
)
def test_files_with_one_stem_are_told_apart_by_their_folders(kerneldb, files, names):
    kernels = [word for name in files for word in write_kernel(kerneldb, name)]
    assert [row["implementation"] for row in kerneldb.json("check", *MEAN, *kernels)] == names
