"""Google Benchmark's and nvbench's JSON."""

import json
import os
import statistics
import subprocess

import pytest
from importing import measurements, pipe

PROGRAM = """
#include <benchmark/benchmark.h>
void Sum(benchmark::State& state) {
  long sum = 0;
  for (auto _ : state) benchmark::DoNotOptimize(sum += state.range(0));
  state.SetBytesProcessed(state.iterations() * 8);
  state.counters["Rows seen"] = state.range(0);
}
void Manual(benchmark::State& state) { for (auto _ : state) state.SetIterationTime(0.0025); }
void Broken(benchmark::State& state) { state.SkipWithError("no device"); }
BENCHMARK(Sum)->Args({8, 3})->Repetitions(7)->MinTime(0.001);
BENCHMARK(Sum)->ArgName("k")->Arg(64)->Threads(2)->UseRealTime()->MinTime(0.001);
BENCHMARK(Sum)->ArgName("threads")->Arg(5)->MinTime(0.001);
BENCHMARK(Manual)->UseManualTime()->Iterations(4)->Repetitions(3)->ReportAggregatesOnly()
    ->Unit(benchmark::kMillisecond);
BENCHMARK(Broken);
BENCHMARK_MAIN();
"""


def only(kerneldb, condition):
    (run,) = kerneldb.sql(f"SELECT * FROM results WHERE {condition}")
    return run


def figures_of(kerneldb, run):
    return measurements(kerneldb, f"run_id = '{run['run_id']}'")


def import_rows(kerneldb, rows, *flags, date="2024-05-01T12:00:00+02:00", status=0):
    return pipe(kerneldb, {"context": {"date": date}, "benchmarks": rows}, *flags, status=status)


def test_live_google_benchmark(kerneldb):
    (kerneldb.folder / "live.cc").write_text(PROGRAM)
    compiler = os.environ.get("CXX", "g++")
    build = [compiler, "live.cc", "-o", "live", "-lbenchmark", "-pthread"]
    subprocess.run(build, cwd=kerneldb.folder, check=True)
    text = subprocess.check_output([kerneldb.folder / "live", "--benchmark_format=json"], text=True)
    rows = json.loads(text)["benchmarks"]
    (summary,) = kerneldb.json("import", "-", "--hardware", "Test CPU", stdin=text)
    assert (summary["added"], summary["failed_at_source"]) == (5, 1)

    repeated = only(kerneldb, "workload = 'arg0 = 8 · arg1 = 3'")
    times = [r["real_time"] for r in rows if r["name"].endswith("repeats:7")]
    assert (repeated["value"], repeated["samples"]) == (statistics.median(times), 7)
    assert repeated["ci_low"] <= min(times)
    assert max(times) <= repeated["ci_high"]
    assert (repeated["operation"], repeated["implementation"]) == ("Sum", "live")
    assert figures_of(kerneldb, repeated)["rows_seen", "median"] == 8
    assert figures_of(kerneldb, repeated)["bytes_per_second", "median"] > 0

    threaded = only(kerneldb, "workload = 'k = 64'")
    assert (threaded["threads"], threaded["protocol"]) == (2, "google-benchmark-real-time")
    assert only(kerneldb, "workload = 'threads = 5'")["threads"] == 1
    manual = only(kerneldb, "operation = 'Manual'")
    assert (manual["latency_ms"], manual["samples"]) == (pytest.approx(2.5), 3)
    assert "manual-time" in manual["protocol"]
    broken = only(kerneldb, "operation = 'Broken'")
    assert (broken["status"], broken["message"]) == ("runtime_error", "no device")


def test_google_benchmark_values_are_the_files(kerneldb, data):
    kerneldb("import", data / "google-benchmark")
    stored = {r["external_id"].split("/", 1)[1]: r for r in kerneldb.sql("SELECT * FROM results")}
    for path in (data / "google-benchmark").iterdir():
        for row in json.loads(path.read_text())["benchmarks"]:
            if "real_time" in row and not row.get("error_occurred"):
                scale = {"ns": 1, "s": 1e9}[row["time_unit"]]
                assert stored[row["name"]]["value"] == row["real_time"] * scale
    assert stored["fib_10"]["observed_at"] == "2019-11-29T21:26:59.000Z"
    assert stored["fmt/d1"]["operation"] == "fmt/d1"
    counters = figures_of(kerneldb, stored["double-conversion/d1"])
    assert counters["throughput", "median"] == 31248829.96892398
    failed = stored["CUBLAS_HGEMM/M:50/N:1000/K:4096/manual_time"]
    assert (failed["operation"], failed["value"]) == ("CUBLAS_HGEMM", None)
    assert failed["workload"] == "k = 4096 · m = 50 · n = 1000"


def test_old_files_mark_aggregates_by_name(kerneldb):
    times = [("a", 1), ("a", 9), ("a", 2), ("a_mean", 4), ("a_stddev", 3), ("row_mean", 7)]
    times += [("b/8_mean", 5), ("b/8_median", 6), ("b/8_stddev", 1)]
    times += [("c_mean", 8), ("c_stddev", 1)]
    import_rows(kerneldb, [{"name": name, "real_time": time} for name, time in times])
    rows = kerneldb.sql("SELECT operation, statistic, value FROM results ORDER BY operation")
    assert [tuple(row.values()) for row in rows] == [
        ("a", "median", 2),
        ("b", "median", 6),
        ("c", "mean", 8),
        ("row_mean", "median", 7),
    ]


def test_the_medians_interval_is_from_the_order_statistics(kerneldb):
    import_rows(kerneldb, [{"name": "a", "real_time": 10 * n} for n in range(1, 21)])
    run = only(kerneldb, "1")
    assert (run["value"], run["ci_low"], run["ci_high"]) == (105, 60, 150)


@pytest.mark.parametrize(
    "date", ["2018/03/17-18:40:25", "03/17/18 18:40:25", "2018-03-17T20:40:25+02:00"]
)
def test_google_benchmark_dates(kerneldb, date):
    import_rows(kerneldb, [{"name": "a", "real_time": 1}], date=date)
    assert only(kerneldb, "1")["observed_at"] == "2018-03-17T18:40:25.000Z"


def test_bad_dates_units_and_times(kerneldb):
    good = [{"name": "a", "real_time": 1}]
    for date in ["01/02/2024", "2999-01-01"]:
        assert "--observed-at" in import_rows(kerneldb, good, date=date, status=1)
    bad_unit = [{"name": "a", "real_time": 1, "time_unit": "min"}]
    assert '"min"' in import_rows(kerneldb, bad_unit, status=1)

    text = """{"benchmarks": [{"name": "a", "real_time": -nan}, {"name": "b", "real_time": -1},
        {"name": "c", "real_time": 0.25, "rate": inf}, {"name": "d", "skipped": true}]}"""
    assert "incomplete_evidence" in kerneldb("import", "-", stdin=text).stderr
    rows = kerneldb.sql("SELECT status, value FROM results ORDER BY operation")
    assert [tuple(row.values()) for row in rows] == [
        ("incomplete_evidence", None),
        ("incomplete_evidence", None),
        ("passed", 0.25),
    ]


def test_long_names_stay_apart(kerneldb):
    import_rows(kerneldb, [{"name": "x" * 3000 + end, "real_time": 1} for end in "ab"])
    assert kerneldb.value("SELECT count(DISTINCT operation) FROM leaderboard") == 2


def test_entrants_are_ranked_on_one_host_only(kerneldb):
    for entrant, host, time in [("slow", "a", 9), ("fast", "a", 3), ("other", "b", 20)]:
        rows = [{"name": "BM/4", "real_time": time}]
        import_rows(kerneldb, rows, "--impl", entrant, "--host", host)
    ranks = kerneldb.sql("SELECT rank FROM leaderboard ORDER BY value")
    assert [row["rank"] for row in ranks] == [1, 2, 1]


def test_nvbench_values_are_the_files(kerneldb, data):
    kerneldb("import", data / "nvbench/reference.json")
    run = only(
        kerneldb,
        "operation = 'copy_sweep_grid_shape' AND hardware = 'Quadro GV100'"
        " AND workload = 'blocksize = 64 · numblocks = 64'",
    )
    assert run["latency_ms"] == pytest.approx(6.485689823444072, rel=1e-14)
    assert (run["samples"], run["implementation"]) == (78, "nvbench.example.axes")
    half_width = 1.96 * 0.001177496193520018 * run["value"] / 78**0.5
    assert run["ci_high"] == pytest.approx(run["value"] + half_width, abs=1)
    figures = figures_of(kerneldb, run)
    assert figures["nv_cold_bw_global_bytes_per_second", "reported"] == 82777765606.2663
    manifest = json.loads(kerneldb("export", run["run_id"]).stdout)
    assert manifest["environment"]["spec"]["hardware"]["architecture"] == "sm_70"
    names = {row["operation"] for row in kerneldb.sql("SELECT operation FROM results")}
    assert {"copy_type_sweep/T=F64", "single_float64_axis/Duration=0.001"} <= names
    assert kerneldb.value("SELECT count(*) FROM leaderboard") == 88


def test_both_nvbench_layouts_give_the_same_run(kerneldb):
    def document(states):
        devices = [{"id": 0, "name": "NVIDIA H100 PCIe", "sm_version": 900}]
        return json.dumps({"devices": devices, "benchmarks": [{"name": "copy", "states": states}]})

    def old_summary(hint, value):
        return {"hint": {"type": "string", "value": hint}, "value": {"value": value}}

    def new_summary(tag, hint, value):
        return {"tag": tag, "hint": hint, "data": [{"name": "value", "value": value}]}

    axes = {"T": {"type": "string", "value": "32"}, "N": {"type": "int64", "value": 1024}}
    old = {
        "device": 0,
        "axis_values": axes,
        "summaries": {
            "Average GPU Time (Cold)": old_summary("duration", 0.002),
            "Number of Samples (Cold)": old_summary("sample_size", 50),
        },
    }
    new = {
        "name": "Device=0 T=32 N=2^10",
        "device": 0,
        "axis_values": [{"name": n, **a, "value": str(a["value"])} for n, a in axes.items()],
        "summaries": [
            new_summary("nv/cold/sample_size", "sample_size", "50"),
            new_summary("nv/cold/time/gpu/mean", "duration", "0.002"),
        ],
    }
    kerneldb("import", "-", stdin=document({new["name"]: old}))
    kerneldb("import", "-", stdin=document([new]))
    run = only(kerneldb, "1")
    assert (run["operation"], run["workload"]) == ("copy/T=32", "n = 1024")
    assert (run["latency_ms"], run["samples"], run["hardware"]) == (2, 50, "NVIDIA H100 PCIe")

    said = kerneldb("import", "-", stdin=document([{**new, "device": 3}]), status=1).stderr
    assert "device 3" in said
    new["summaries"] = [new_summary("nv/cpu_only/time/cpu/mean", "duration", "0.5")]
    kerneldb("import", "-", stdin=document([new]))
    assert only(kerneldb, "protocol LIKE '%cpu-only%'")["latency_ms"] == 500
