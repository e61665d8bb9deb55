"""Other people's baseline files."""

import json
import os

import pytest
from repositories import commit
from timings import COMPILED, EAGER, MEAN, import_mean, timing, write_baseline

MODULE = "n = 12\neps = 0.5\ndef get_inputs(): return [torch.rand(n, 3)]\n"


@pytest.mark.parametrize(
    ("folder", "runs", "passed", "warning"),
    [
        ("all_null", 250, 0, "--hardware"),
        ("older_sizes", 200, 199, "--sizes"),
        ("one_null", 250, 249, "--dtype"),
        ("other_level", 6, 6, "--problems"),
        ("repeat_1", 250, 250, "--host"),
        ("repeat_2", 250, 250, "--observed-at"),
        ("s4000", 100, 100, "--mode"),
        ("two_gpus", 200, 196, "several GPUs"),
    ],
)
def test_counts(kerneldb, data, folder, runs, passed, warning):
    said = kerneldb("import", data / "baselines" / folder).stderr
    assert warning in said
    assert ("older, smaller problems" in said) == (folder == "older_sizes")
    counts = "SELECT count(*) AS runs, sum(status = 'passed') AS passed FROM results"
    assert kerneldb.sql(counts) == [{"runs": runs, "passed": passed}]
    again = kerneldb.json("import", data / "baselines" / folder, "--observed-at", "2025-01-01")
    assert again[0]["added"] == 0


def test_older_sizes_never_meet_the_pinned_ones(kerneldb, data, new_kerneldb):
    kerneldb("import", data / "baselines/older_sizes")
    assert kerneldb.value("SELECT DISTINCT workload FROM results") == "unknown sizes · fp32"
    pinned = new_kerneldb()
    pinned("import", data / "baselines/older_sizes", "--sizes", "pinned")
    assert "dim1 = 4096" in pinned.json("list", "--op", "level1/48")[0]["workload"]


def test_a_level_far_faster_than_the_published_one_has_unknown_sizes(kerneldb, data):
    path = data / "kernelbench/results/timing/H100_Modal" / EAGER
    level = json.loads(path.read_text())["level3"]
    faster = {name: timing(entry["mean"] / 11) for name, entry in level.items()}
    said = kerneldb("import", write_baseline(kerneldb.folder / "lab", faster, level="level3"))
    assert "11 times as fast" in said.stderr
    assert kerneldb.value("SELECT count(*) FROM run_axes") == 0


def test_failures_go_to_the_most_frequent_gpu(kerneldb, data):
    kerneldb("import", data / "baselines/two_gpus")
    failed = kerneldb.json("list", "--status", "runtime_error")
    assert {run["hardware"] for run in failed} == {"NVIDIA H200"}
    assert kerneldb.value("SELECT count(DISTINCT environment_digest) FROM results") == 2


def test_hosts_precisions_and_modes_are_told_apart(kerneldb):
    import_mean(kerneldb, timing(5), "2026-01-01")
    import_mean(kerneldb, timing(4), "2026-01-01", name=COMPILED)
    import_mean(kerneldb, timing(3), "2026-01-01", name="baseline_time_torch_compile_a-b.json")
    import_mean(kerneldb, timing(6), "2026-01-01", host="other")
    import_mean(kerneldb, timing(7), "2026-01-01", "--dtype", "bf16")
    rows = kerneldb.sql("SELECT implementation, dtype, rank FROM results ORDER BY value")
    assert [tuple(row.values()) for row in rows] == [
        ("torch.compile (a-b)", "fp32", 1),
        ("torch.compile (inductor)", "fp32", 2),
        ("PyTorch eager", "fp32", 3),
        ("PyTorch eager", "fp32", 1),
        ("PyTorch eager", "bf16", 1),
    ]


def test_the_newest_run_stands_whatever_the_order(kerneldb):
    for mean, date in [(6, "2026-02-01"), (4, "2025-01-01"), (5, "2026-01-01")]:
        import_mean(kerneldb, timing(mean), date)
    runs = kerneldb.json("list", "--as-of", "2026-03-01")
    assert [(run["latency_ms"], run["rank"]) for run in runs] == [(6, 1), (5, None), (4, None)]
    assert {(run["stale"], run["last_observed_at"][:10]) for run in runs} == {(0, "2026-02-01")}


def test_figures_that_were_tried_can_stand_later(kerneldb):
    assert import_mean(kerneldb, timing(), "2026-01-01", "--trial") == 1
    assert import_mean(kerneldb, timing(), "2026-01-02", "--trial") == 0
    assert import_mean(kerneldb, timing(), "2026-01-03") == 1
    assert [run["observed_at"][:10] for run in kerneldb.json("leaderboard")] == ["2026-01-03"]


def test_a_failure_is_the_same_observation_only_while_it_is_the_newest(kerneldb):
    failure = {"error": "out of memory", "hardware": "NVIDIA H200"}
    assert import_mean(kerneldb, failure, "2026-01-01") == 1
    assert import_mean(kerneldb, failure, "2026-01-02") == 0
    assert import_mean(kerneldb, timing(), "2026-01-03") == 1
    assert len(kerneldb.json("leaderboard")) == 1
    assert import_mean(kerneldb, None, "2026-01-04", "--hardware", "NVIDIA H200") == 1
    assert kerneldb.json("leaderboard") == []
    assert kerneldb.value("SELECT sum(stale) FROM results WHERE status <> 'passed'") == 0


@pytest.mark.parametrize(
    "entry",
    [timing(-1), timing(float("nan")), timing(max=float("inf")), timing(min=9), {}, "fast"],
)
def test_impossible_figures_are_kept_as_incomplete(kerneldb, entry):
    path = write_baseline(kerneldb.folder, {MEAN: entry, "19_ReLU.py": timing(9)})
    assert MEAN in kerneldb("import", path).stderr
    (run,) = kerneldb.json("list", "--op", "level1/48")
    assert (run["status"], run["value"], run["rank"]) == ("incomplete_evidence", None, None)


def test_a_file_reads_the_same_however_it_was_saved(kerneldb):
    import_mean(kerneldb, timing(), "2026-01-01")
    text = (kerneldb.folder / "lab" / EAGER).read_text()
    shouted = {"meta": {"torch": "2.9"}, "LEVEL1": {MEAN.upper(): timing(note="extra")}}
    for content in [
        text.encode("utf-8-sig"),
        text.encode("utf-16"),
        text.encode("utf-16-be"),
        text.replace("\n", "\r\n").encode(),
        json.dumps(shouted, sort_keys=True).replace('"mean"', '"Mean"').encode(),
    ]:
        (kerneldb.folder / "lab" / EAGER).write_bytes(content)
        (summary,) = kerneldb.json("import", "lab")
        assert (summary["added"], summary["already_present"]) == (0, 1)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b'{"level1": {"1_a.py": {"mean": 1', "truncated"),
        (b'{"level1":\n {"1_a.py": nul}}', "line 2"),
        (b'{"level1": {"1_a.py": null, "1_a.py": null}}', "duplicate key"),
        (b'{"name": "package", "version": "1.0"}', "no known format"),
        (b"\x89PNG\r\n\x1a\n\0\0", "JSON"),
    ],
)
def test_a_bad_file_changes_nothing(kerneldb, content, cause):
    good = write_baseline(kerneldb.folder / "good", {MEAN: timing(9)})
    (kerneldb.folder / "bad.json").write_bytes(content)
    said = kerneldb("import", good, "bad.json", status=1).stderr
    assert "bad.json" in said
    assert cause in said
    assert not kerneldb.db.exists()

    import_mean(kerneldb, timing(), "2026-01-01")
    before = kerneldb.db.read_bytes()
    kerneldb("import", good, "bad.json", status=1)
    assert kerneldb.db.read_bytes() == before


def test_a_dry_run_counts_but_changes_nothing(kerneldb):
    assert import_mean(kerneldb, timing(), "2026-01-01", "--dry-run") == 1
    assert not kerneldb.db.exists()
    import_mean(kerneldb, timing(), "2026-01-01")
    before = kerneldb.db.read_bytes()
    assert import_mean(kerneldb, timing(6), "2026-01-02", "--dry-run") == 1
    assert kerneldb.db.read_bytes() == before


def test_the_date_is_the_commits_unless_the_file_was_changed(kerneldb):
    path = write_baseline(kerneldb.folder / "lab", {MEAN: timing()})
    env = kerneldb.env | {"GIT_COMMITTER_DATE": "2025-06-01T12:00:00+02:00"}
    commit(kerneldb, ".", cwd=path.parent, env=env)
    (kerneldb.folder / EAGER).symlink_to(path)
    kerneldb("import", EAGER, "--host", "lab")
    assert kerneldb.json("import", path)[0]["added"] == 0
    write_baseline(path.parent, {MEAN: timing(6)})
    os.utime(path, (1767225600, 1767225600))
    kerneldb("import", path)
    dates = [run["observed_at"] for run in kerneldb.json("list")]
    assert dates == ["2026-01-01T00:00:00.000Z", "2025-06-01T10:00:00.000Z"]


def test_a_future_date_is_refused(kerneldb):
    path = write_baseline(kerneldb.folder, {MEAN: timing()})
    assert "future" in kerneldb("import", path, "--observed-at", "2999-01-01", status=1).stderr
    os.utime(path, (2**33, 2**33))
    assert "future" in kerneldb("import", path, status=1).stderr


def test_own_modules_are_read_and_never_run(kerneldb):
    modules = kerneldb.folder / "problems/level1"
    modules.mkdir(parents=True)
    (modules / MEAN).write_text(MODULE + "open('ran', 'w')\ndef get_init_inputs(): return [eps]\n")
    (modules / "7_Odd.py").write_text("def get_inputs():\n    return [torch.rand(size())]\n")
    path = write_baseline(kerneldb.folder / "lab", {MEAN: timing(0.001), "7_Odd.py": timing()})
    assert "7_Odd.py: line 2" in kerneldb("import", path, "--problems", "problems").stderr
    workloads = {run["operation"]: run["workload"] for run in kerneldb.json("list")}
    assert workloads == {
        "Mean reduction over a dimension": "n = 12 · fp32",
        "Odd": "unknown sizes · fp32",
    }
    assert kerneldb.value("SELECT value FROM run_axes WHERE name = 'eps'") == 0.5
    assert not (kerneldb.folder / "ran").exists()
