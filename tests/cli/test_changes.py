"""gate, compare and history."""

import json
import math
import os

import pytest
from answers import add
from timings import COMPILED, MAMBA, MEAN, import_mean, timing, write_baseline

FILES = {"mean": MEAN, "relu": "19_ReLU.py", "tanh": "22_Tanh.py"}
MAMBA_RUN = "{}/{}/level3/" + MAMBA


@pytest.fixture
def record(kerneldb):
    """Imports times in ms, each call a day after the one before. None is a failure."""
    days = iter(range(1, 32))

    def entry(ms):
        return ms and {"mean": ms, "std": 0.01, "num_trials": 100, "hardware": "NVIDIA H100"}

    def run(*flags, host="ci", **times):
        path = write_baseline(kerneldb.folder, {FILES[k]: entry(ms) for k, ms in times.items()})
        date = f"2026-01-{next(days):02}"
        kerneldb("import", path.name, "--host", host, "--observed-at", date, *flags)

    return run


def verdicts(kerneldb, *flags, status=0):
    rows = kerneldb.json("gate", *flags, status=status)
    return {row["operation"].split()[0].lower(): row["verdict"] for row in rows}


def test_the_same_code_measured_twice_passes(kerneldb, data):
    kerneldb("import", data / "baselines/repeat_1", "--host", "ci")
    assert "Nothing to judge" in kerneldb("gate", status=4).stdout
    kerneldb("import", data / "baselines/repeat_2", "--host", "ci")
    assert [row["verdict"] for row in kerneldb.json("gate", "--strict")] == ["unchanged"] * 250


@pytest.mark.parametrize("past", [["repeat_1"], ["repeat_2"], ["repeat_1", "repeat_2"]])
def test_one_slower_problem_is_named_alone(kerneldb, data, past):
    for folder in past:
        kerneldb("import", data / "baselines" / folder, "--host", "ci")
    times = json.loads((data / "baselines/repeat_2/baseline_time_torch.json").read_text())
    for figure in ("mean", "min", "max"):
        times["level1"][MEAN][figure] *= 1.1
    (kerneldb.folder / "slower.json").write_text(json.dumps(times))
    kerneldb("import", "slower.json", "--host", "ci")

    rows = kerneldb.json("gate", status=3)
    (changed,) = [row for row in rows if row["verdict"] != "unchanged"]
    assert (len(rows), changed["problem"], changed["verdict"]) == (250, "level1/48", "regressed")
    assert changed["ratio"] == changed["after"] / changed["before"] == pytest.approx(1.1, abs=0.01)
    for form in ("table", "markdown"):
        said = kerneldb("gate", "--format", form, status=3).stdout
        assert said.count("(level") == said.count("(level1/48)") == 1
    kerneldb("gate", "--threshold", "15%")


def test_failures(kerneldb, record):
    record(mean=10, relu=10)
    record(mean=10.1, relu=None, tanh=None)
    assert verdicts(kerneldb, status=3) == {"mean": "unchanged", "relu": "failed", "tanh": "failed"}
    record(mean=10.2, relu=None, tanh=10)
    assert verdicts(kerneldb) == {"mean": "unchanged", "relu": "unchanged", "tanh": "improved"}


def test_a_removed_series_is_missing_once(kerneldb, record):
    record(mean=10, relu=10)
    record(host="other", tanh=10)
    record(mean=10.1, tanh=10)
    assert verdicts(kerneldb) == {"mean": "unchanged", "relu": "missing", "tanh": "new"}
    kerneldb("gate", "--strict", status=3)
    kerneldb("gate", "--strict", "--op", "mean")
    record(mean=10.2, tanh=10.1)
    assert verdicts(kerneldb, "--strict") == {"mean": "unchanged", "tanh": "inconclusive"}


def test_entries_that_add_no_run_are_neither_missing_nor_measurements(kerneldb, record):
    record("--label", "c=1", mean=10, relu=10)
    record("--label", "c=2", mean=10.1, relu=10)
    both = {"mean": "unchanged", "relu": "unchanged"}
    assert verdicts(kerneldb, "--strict") == both
    assert verdicts(kerneldb, "--strict", "--candidate", "c=2", "--against", "c=1") == both
    record(mean=10.1, relu=10)
    assert "2 entries were figure for figure" in kerneldb("gate", status=4).stdout
    record(mean=10.2)
    assert verdicts(kerneldb)["relu"] == "missing"


def test_a_return_to_old_figures_is_judged(kerneldb, record):
    record(mean=20)
    record(mean=10)
    record(mean=20)
    assert verdicts(kerneldb, status=3) == {"mean": "regressed"}


def test_trials_are_judged_but_never_become_the_past(kerneldb, record):
    record(mean=10)
    for ms in (12, 12.1, 12.1):
        record("--trial", mean=ms)
        assert kerneldb.json("gate", status=3)[0]["before"] == 10e6
    assert len(kerneldb.json("history")) == 1


def test_labelled_runs_are_repetitions(kerneldb, record):
    for base, head in [(10, 12), (10.1, 12.1), (10.05, 11.9)]:
        record("--trial", "--label", "side=base", mean=base, relu=base)
        record("--trial", "--label", "side=head", mean=head)
    sides = ("--candidate", "side=head", "--against", "side=base")
    slower, missing = kerneldb.json("gate", *sides, status=3)
    assert (slower["before"], slower["after"], missing["verdict"]) == (10.05e6, 12e6, "missing")
    assert kerneldb.json("compare", "--by", "label", "side=base", "side=head")[0] == slower
    typo = kerneldb("gate", "--candidate", "side=haed", "--against", "side=base", status=4)
    assert "No run matches side=haed" in typo.stdout


def test_a_candidate_is_not_judged_against_its_future(kerneldb, record):
    for day, ms in enumerate([10, 10.1, 5, 5.1]):
        record("--label", f"day={day}", mean=ms)
    assert verdicts(kerneldb, "--candidate", "day=1") == {"mean": "unchanged"}
    assert verdicts(kerneldb, "--candidate", "day=0", status=4) == {"mean": "new"}


def test_modification_times_out_of_order_do_not_hide_the_past(kerneldb):
    for stamp, ms in [(1.7e9, 10), (1.6e9, 12)]:
        path = kerneldb.folder / "times.json"
        path.write_text(json.dumps({"level1": {MEAN: {"mean": ms, "num_trials": 100}}}))
        os.utime(path, (stamp, stamp))
        kerneldb("import", path)
    assert "stored earlier but dated later" in kerneldb("gate", status=3).stdout


@pytest.mark.parametrize("threshold", ["fast", "-5%", "nan", "0.05", "%"])
def test_a_doubtful_threshold_is_refused(kerneldb, threshold):
    assert "--threshold" in kerneldb("gate", f"--threshold={threshold}", status=2).stderr


def test_compare_two_runs(published):
    eager = MAMBA_RUN.format("H100_Modal", "torch")
    (row,) = published.json(
        "compare", eager, MAMBA_RUN.format("H100_Modal", "torch-compile-inductor")
    )
    assert (row["before"], row["verdict"], row["differences"]) == (5.94e6, "improved", None)
    assert row["ratio_low"] < row["ratio"] == row["after"] / row["before"] < row["ratio_high"]
    said = published("compare", eager, MAMBA_RUN.format("H100_PCIe_LambdaLabs", "torch")).stdout
    assert "Not comparable: they differ in hardware (NVIDIA H100 80GB HBM3" in said
    assert "in operation (" in published("compare", eager, f"H100_Modal/torch/level1/{MEAN}").stdout


def test_compare_implementations_on_each_machine(published):
    rows = published.json("compare", "--by", "impl", "torch-eager", "inductor")
    pairs = published.sql(
        "SELECT b.value / a.value AS ratio FROM results AS a JOIN results AS b "
        "USING (comparison_key) WHERE a.implementation = 'PyTorch eager' AND a.run_id <> b.run_id"
    )
    ratios = sorted(pair["ratio"] for pair in pairs)
    assert sorted(row["ratio"] for row in rows if row["ratio"]) == pytest.approx(ratios)
    assert rows[0]["geomean"] == pytest.approx(math.exp(sum(map(math.log, ratios)) / len(ratios)))
    assert "matches both" in published("compare", "--by", "impl", "torch", "eager", status=1).stderr


def test_compare_hosts_but_never_across_sizes(published, data):
    said = published("compare", "--by", "host", "Modal", "Lambda", "--impl", "eager").stdout
    assert "Geometric mean of 250 ratios" in said
    assert "250 pairs differ in hardware" in said
    published("import", data / "baselines/older_sizes")
    refused = published("compare", "--by", "host", "Modal", "older_sizes", status=1)
    assert "no operation with the same sizes" in refused.stderr


def test_history_marks_a_step_but_no_spike(kerneldb, record):
    times = [10, 10.1, 14, 9.9, 10.05, None, 10.02, 8, 8.1, 7.95]
    for day, ms in enumerate(times):
        record(mean=ms, relu=5 + day / 100)
    rows = kerneldb.json("history", "--op", "mean")
    assert [row["latency_ms"] for row in rows] == times
    assert [i for i, row in enumerate(rows) if row["change_point"]] == [7]
    assert kerneldb.json("history", rows[5]["run_id"]) == rows
    assert len(kerneldb.json("history", rows[0]["run_id"], "--limit", 3)) == 3
    said = kerneldb("history", rows[0]["run_id"]).stdout
    assert "▄▄█▄▄×▄▁▁▁" in said
    assert "→ 8.00 ms" in said


def test_a_rival_is_slower_or_faster_and_only_a_series_regresses(kerneldb):
    for day, ms in enumerate([1, 1.01, 2, 2.01], 1):
        table = f"M,ours,theirs 8,{ms},{3 * ms} 16,{3 * ms},{ms}"
        add(kerneldb, table, f"2026-01-0{day}", "--label", f"commit=v{ms:.0f}")
    commits = ["compare", "--by", "commit", "v1", "v2"]
    assert [row["ratio"] for row in kerneldb.json(*commits)] == pytest.approx([2] * 4, rel=0.01)
    assert "4 regressed" in kerneldb(*commits).stdout

    import_mean(kerneldb, timing(5), "2026-01-01")
    import_mean(kerneldb, timing(10), "2026-01-01", name=COMPILED)
    rivals = ["compare", "--by", "impl", "eager", "inductor"]
    assert kerneldb(*rivals).stdout.splitlines()[1].startswith("slower")
    assert kerneldb(*rivals[:3], "inductor", "eager").stdout.splitlines()[1].startswith("faster")
    assert kerneldb.json(*rivals)[0]["verdict"] == "regressed"  # As programs were promised.


def test_history_shows_a_commit_that_was_given_as_a_label(kerneldb):
    import_mean(kerneldb, timing(5), "2026-03-01", "--label", "commit=v1.2-rc")
    import_mean(kerneldb, timing(6), "2026-03-02", "--label", "commit=" + "ab" * 20)
    assert {"v1.2-rc", "ab" * 6} <= set(kerneldb("history").stdout.split())


def test_an_interval_wider_than_its_time_is_shown_as_a_factor(kerneldb):
    import_mean(kerneldb, timing(5, std=100 / 1.96, max=500), "2026-03-01")
    assert "×/÷3.00" in kerneldb("leaderboard").stdout
