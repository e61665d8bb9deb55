"""KernelBench's evaluation results, and their scores."""

import json

import pytest
from evaluations import GPU, add_baseline, add_campaign, sample
from timings import MEAN, timing

MODULE = "import torch\nn = {}\ndef get_inputs():\n    return [torch.rand(n)]\n"


def score(kerneldb, *flags):
    (row,) = kerneldb.json("score", *flags)
    return row


def refusal(kerneldb, *flags):
    done = kerneldb("score", *flags, status=1)
    assert done.stdout == ""
    return done.stderr


def test_upstreams_figures(kerneldb, data):
    kerneldb("import", data / "evals/s4000_level1", "--level", 1)
    assert "no PyTorch eager baseline" in refusal(kerneldb, "--baseline", "torch")
    kerneldb("import", data / "kernelbench/results/timing/H100_Modal")
    said = refusal(kerneldb)
    assert "MTT S4000" in said
    assert "NVIDIA H100" in said
    assert "--allow-other-hardware" in said
    assert "compare hardware" in kerneldb("score", "--allow-other-hardware").stderr

    kerneldb("import", data / "baselines/s4000")
    row = score(kerneldb, "--campaign", "s4000_level1")
    assert row["geomean_speedup"] == pytest.approx(0.126194, abs=5e-7)
    fast = [row[f"fast_{p}"] for p in (0, 0.5, 0.8, 1, 1.5, 2)]
    assert fast == [0.99, 0.25, 0.13, 0.07, 0.06, 0.04]
    counts = [row[column] for column in ("problems", "evaluated", "compiled", "correct")]
    assert counts == [100, 100, 100, 99]
    assert "other hardware" in refusal(kerneldb, "--baseline-host", "H100_Modal")
    by_problem = {row["run_id"]: row["speedup"] for row in kerneldb.json("score", "--by-problem")}
    in_sql = {row["run_id"]: row["speedup"] for row in kerneldb.sql("SELECT * FROM speedups")}
    assert in_sql == pytest.approx(by_problem)


def test_statuses_and_values_are_the_files(kerneldb, data):
    kerneldb("import", data / "evals/one_sample_layout_level2", "--level", 2)
    rows = kerneldb.sql("SELECT status, count(*) AS n FROM results GROUP BY status")
    assert {row["status"]: row["n"] for row in rows} == {
        "passed": 6,
        "compile_error": 6,
        "runtime_error": 9,
        "incorrect_shape": 26,
        "incorrect_numerical": 49,
    }
    (run,) = kerneldb.sql("SELECT * FROM results WHERE problem = 'level2/3'")
    assert (run["latency_ms"], run["implementation"]) == (19.6, "one_sample_layout_level2/0")
    assert (run["sample"], run["hardware"]) == (0, "NVIDIA A100 SXM4-40GB")


def test_a_worked_example(kerneldb):
    add_baseline(kerneldb, "gpu1")
    results = {
        "19": [sample(0, 6), sample(1), sample(2, 3), sample(3)],
        "20": [sample(0, compiled=False, cuda_error="x"), sample(1, 1), sample(2), sample(3)],
        "21": [sample(0, -1), sample(1, 4), sample(2, 4)],
    }
    add_campaign(kerneldb, "model", results)
    row = score(kerneldb)
    counts = [row[column] for column in ("problems", "evaluated", "compiled", "correct")]
    assert counts == [4, 3, 2, 2]
    assert (row["geomean_speedup"], row["fast_0"], row["fast_1.5"]) == (2, 1 / 4, 1 / 4)
    assert row["fast_2"] == 0  # Exactly twice as fast is not more than twice.
    # 2 of 4, 1 of 4 and 3 of 3 samples are correct, and one problem has none.
    assert row["pass@1"] == pytest.approx((2 / 4 + 1 / 4 + 1) / 4)
    assert row["pass@2"] == pytest.approx((5 / 6 + 3 / 6 + 1) / 4)
    assert row["pass@3"] == pytest.approx((1 + 3 / 4 + 1) / 4)
    assert "pass@4" not in row
    subset = score(kerneldb, "--subset")
    assert (subset["problems"], subset["fast_1"]) == (3, 1 / 3)
    assert subset["pass@3"] == pytest.approx((1 + 3 / 4 + 1) / 3)
    assert [p["speedup"] for p in kerneldb.json("score", "--by-problem")] == [2, None, None, None]


@pytest.fixture
def model(kerneldb):
    """Against 12 ms, its first samples' speed-ups are 2, none, 0.5 and 8."""
    results = {
        "19": [sample(0, 6), sample(1, 3), sample(2, 1.5)],
        "20": [sample(0, compiled=False), sample(1, 4), sample(2)],
        "21": [sample(0, 24), sample(1), sample(2)],
        "22": [sample(0, 1.5), sample(1, 12), sample(2)],
    }
    add_campaign(kerneldb, "my_model", results)
    return kerneldb


def test_without_a_baseline_it_gives_what_needs_none(model):
    assert "no PyTorch eager baseline" in model("score").stderr
    row = score(model)
    assert [row[name] for name in ("problems", "compiled", "correct", "fast_0")] == [4, 3, 3, 0.75]
    assert (row["pass@3"], row["failures"]) == (1, {"compile_error": 1})
    assert [row[name] for name in ("geomean_speedup", "fast_1", "baseline")] == [None] * 3
    assert model.value("SELECT count(*) FROM speedups WHERE speedup IS NULL") == 12
    add_baseline(model, "gpu1", gpu="NVIDIA H200")
    assert "--baseline none" in refusal(model)
    assert score(model, "--baseline", "none") == row


def test_the_best_of_k_and_thresholds_of_ones_own(model):
    add_baseline(model, "gpu1")
    row = score(model, "--best-of", 2, "--p", "3.5,1")
    assert row["geomean_speedup"] == pytest.approx((4 * 3 * 0.5 * 8) ** 0.25)
    assert (row["correct"], row["fast_1"], row["fast_3.5"], row["best_of"]) == (4, 0.75, 0.5, 2)
    assert "fast_2" not in row
    assert "only 3 samples" in model("score", "--best-of", 5).stderr
    assert "--p takes" in model("score", "--p", "-1", status=2).stderr


def test_intervals_and_rounding(model):
    add_baseline(model, "gpu1")
    row = score(model)
    # Wilson's for 2 of 4; and Student's for three logarithms that are ln 4 apart.
    assert (row["fast_1_low"], row["fast_1_high"]) == pytest.approx((0.15, 0.85), abs=1e-4)
    reach = 4 ** (4.303 / 3**0.5)
    ends = (row["geomean_speedup_low"], row["geomean_speedup_high"])
    assert ends == pytest.approx((2 / reach, 2 * reach), rel=0.02)
    assert "0.500 [0.150, 0.850]" in model("score", "--intervals").stdout
    assert "| 2.00× | 0.750 |" in model("score", "--format", "markdown").stdout
    latex = model("score", "--format", "latex", "--p", 1).stdout
    assert (
        r"my\_model & 1 & fp32 & 4 & 4 & 3 & 3 & 2.00$\times$ & 0.500 & 0.583 & 1.000 \\" in latex
    )


def test_released_columns_keep_their_places(model):
    released = "campaign,level,problems,evaluated,compiled,correct,geomean_speedup,fast_0,fast_0.5,"
    released += "fast_0.8,fast_1,fast_1.5,fast_2,pass@1,pass@2,pass@3,hardware,baseline,"
    assert model("score", "--format", "csv").stdout.startswith(
        released + "baseline_hardware,baseline_host,dtype,"
    )


def test_a_row_for_all_levels_is_over_all_their_problems(model):
    more = json.dumps({"1": sample(0, 6), "2": sample(0)})
    model("import", "-", "--level", 2, "--campaign", "my_model", stdin=more)
    rows = [(row["level"], row["problems"], row["fast_0"]) for row in model.json("score")]
    assert rows == [(1, 4, 3 / 4), (2, 2, 1 / 2), ("all", 6, 4 / 6)]
    add_baseline(model, "gpu1")  # Of one level only.
    assert [row["level"] for row in model.json("score")] == [1, 2]


def test_a_filter_by_size_narrows_the_problems_too(kerneldb):
    add_baseline(kerneldb, "gpu1")
    kerneldb(
        "import", "-", "--host", "gpu1", stdin=json.dumps({"level1": {MEAN: timing(hardware=GPU)}})
    )
    add_campaign(kerneldb, "m", {"19": sample(0, 6), "48": sample(0, 4)})
    assert [score(kerneldb, *flags)["problems"] for flags in ([], ["--set", "dim1>0"])] == [5, 1]


def test_it_says_when_pass_at_k_has_another_denominator(kerneldb):
    add_baseline(kerneldb, "gpu1")
    add_campaign(kerneldb, "m", {"19": sample(0, 6)})
    assert "over 4 problems, where KernelBench's own is over the 1" in kerneldb("score").stderr
    assert "KernelBench's own" not in kerneldb("score", "--subset").stderr


def test_campaigns_are_compared_by_their_best_samples(model):
    add_baseline(model, "gpu1", "--campaign", "my_model")
    add_baseline(model, "gpu1", "--campaign", "other", ms=13)
    add_campaign(model, "other", {"19": [sample(0, 9), sample(1, 3)], "21": [sample(0, 6)]})
    sides = ["compare", "--by", "campaign", "my_model", "other"]
    ratios = {row["problem"]: row["ratio"] for row in model.json(*sides)}
    assert ratios == {"level1/19": 2, "level1/20": None, "level1/21": 0.25, "level1/22": None}


def test_campaigns_side_by_side(kerneldb):
    add_baseline(kerneldb, "gpu1", failed=["22_Tanh.py"])
    add_campaign(kerneldb, "a", {"19": [sample(0, 1), sample(1)], "22": [sample(0, 3)]})
    add_campaign(kerneldb, "b", {"19": sample(0, 24)})
    a, b = kerneldb.json("score", "a", "b")
    assert (a["problems"], a["pass@2"], b["pass@2"]) == (3, pytest.approx(1 / 3), None)
    assert [a["geomean_speedup"], b["geomean_speedup"]] == pytest.approx([12, 0.5])
    said = kerneldb("score").stderr
    assert "worth a look" in said
    assert "level1/19" in said
    assert "level1/22" in said


def test_the_newest_counted_run_of_a_sample_is_scored(kerneldb):
    add_baseline(kerneldb, "gpu1")
    add_campaign(kerneldb, "m", {"19": sample(0, 6)}, "--observed-at", "2026-01-02")
    add_campaign(kerneldb, "m", {"19": sample(0, 3)}, "--observed-at", "2026-01-01")
    add_campaign(kerneldb, "m", {"19": sample(0, 2)}, "--trial")
    assert score(kerneldb)["geomean_speedup"] == pytest.approx(2)


def test_the_baseline_is_chosen_by_host_and_mode(kerneldb):
    add_campaign(kerneldb, "m", {"19": sample(0, 6)})
    add_baseline(kerneldb, "gpu1")
    add_baseline(kerneldb, "gpu1", "--mode", "torch-compile-inductor", ms=3)
    add_baseline(kerneldb, "gpu10", ms=24)
    assert "--baseline-host" in refusal(kerneldb)
    assert "gpu10" in refusal(kerneldb, "--baseline-host", "nowhere")
    for flags, speedup in [
        (["--baseline-host", "gpu1"], 2),
        (["--baseline-host", "gpu10"], 4),
        (["--baseline", "torch-compile-inductor"], 0.5),
    ]:
        assert score(kerneldb, *flags)["geomean_speedup"] == pytest.approx(speedup)
    add_baseline(kerneldb, "gpu2", "--campaign", "m", ms=18)
    assert score(kerneldb)["baseline_host"] == "gpu2"


def test_another_precision_is_refused(kerneldb):
    add_campaign(kerneldb, "m", {"19": sample(0, 6)})
    add_baseline(kerneldb, "gpu1", ms=18)
    add_baseline(kerneldb, "gpu1", "--dtype", "bf16")
    assert score(kerneldb)["geomean_speedup"] == pytest.approx(3)
    add_campaign(kerneldb, "half", {"19": sample(0, 6)}, "--dtype", "fp16")
    assert "precision is fp16" in refusal(kerneldb, "half", "--allow-other-hardware")


def test_other_sizes_are_refused(kerneldb):
    add_baseline(kerneldb, "gpu1")
    assert "older" in add_campaign(kerneldb, "old", {"19": sample(0, 0.01)}).stderr
    assert "campaign's sizes are unknown" in refusal(kerneldb, "old")

    (kerneldb.folder / "own").mkdir()
    (kerneldb.folder / "own/19_ReLU.py").write_text(MODULE.format(16))
    add_campaign(kerneldb, "small", {"19": sample(0, 0.01)}, "--problems", "own")
    assert "sizes" in refusal(kerneldb, "small")
    add_baseline(kerneldb, "gpu2", "--problems", "own", ms=0.02)
    assert score(kerneldb, "small")["geomean_speedup"] == pytest.approx(2)


def test_a_campaign_on_two_gpus_must_choose(kerneldb):
    add_baseline(kerneldb, "gpu1")
    add_campaign(kerneldb, "m", {"19": sample(0, 6), "20": sample(0, 3, gpu="NVIDIA H200")})
    assert "--hardware" in refusal(kerneldb)
    assert score(kerneldb, "--hardware", "L40S")["evaluated"] == 1


def test_a_pasted_gpu_name_is_the_same_hardware(kerneldb):
    add_baseline(kerneldb, "gpu1", gpu=" NVIDIA\N{NO-BREAK SPACE} L40S\0")
    add_campaign(kerneldb, "m", {"19": sample(0, 6)})
    assert score(kerneldb)["baseline_hardware"] == GPU


def test_samples_rank_with_the_baseline_of_their_host(kerneldb):
    add_baseline(kerneldb, "gpu1")
    add_campaign(kerneldb, "m", {"19": [sample(0, 20), sample(1, 6)]}, "--host", "gpu1")
    rows = kerneldb.sql("SELECT * FROM leaderboard WHERE problem = 'level1/19' ORDER BY rank")
    assert [row["implementation"] for row in rows] == ["m/1", "PyTorch eager", "m/0"]


def test_sources_beside_the_file_are_stored(kerneldb):
    name = "level_1_problem_19_sample_0_kernel.py"
    (kerneldb.folder / "m").mkdir()
    (kerneldb.folder / "m" / name).write_text("class ModelNew: ...\n")
    assert "skipped" not in add_campaign(kerneldb, "m", {"19": [sample(0, 6), sample(1)]}).stderr
    stored = "SELECT path, CAST(content AS TEXT) AS text FROM implementation_files, artifacts"
    assert kerneldb.sql(stored) == [{"path": name, "text": "class ModelNew: ...\n"}]
    assert "level 1, from the sources" in kerneldb("import", "m").stderr
    assert "are of level 1" in kerneldb("import", "m", "--level", 2, status=1).stderr


def test_odd_entries_are_accounted_for(kerneldb):
    results = {
        "19": [sample(0), sample(0, 6), None],
        "20": sample(0, float("nan")),
        "999": sample(0, 5),
        "meta": {},
    }
    done = add_campaign(kerneldb, "m", results, "--format", "json")
    assert [json.loads(done.stdout)[0][column] for column in ("added", "skipped")] == [3, 3]
    assert "--problems" in done.stderr
    rows = kerneldb.sql("SELECT status, latency_ms FROM results ORDER BY problem")
    assert [tuple(row.values()) for row in rows] == [
        ("passed", 6),
        ("incomplete_evidence", None),
        ("passed", 5),
    ]
    assert "sample_id" in add_campaign(kerneldb, "m", {"19": sample("x")}, status=1).stderr


def test_a_crash_while_timed_fails_the_gate_but_scores_as_upstream_does(kerneldb):
    crashed = sample(0, -1.0, error_during_performance="CUDA error: an illegal memory access")
    add_baseline(kerneldb, "lab", "--observed-at", "2026-01-01")
    add_campaign(kerneldb, "a", {"19": [sample(0, 9)]}, "--observed-at", "2026-01-01")
    add_campaign(kerneldb, "a", {"19": [crashed]})
    assert [row["status"] for row in kerneldb.json("gate", status=3)] == ["runtime_error"]
    assert score(kerneldb)["correct"] == 1
