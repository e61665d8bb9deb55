"""Plain tables, Liger's, and Nsight Compute's."""

import csv
import io
import json
import os

import pytest
from bundles import Bundle, make_keys
from importing import assert_well_formed, measurements, pipe, results, write_files

WIDE = "N,Triton,Torch (eager)\n1024.0,0.5,1.25\n2048.0,1234.5,2.125\n"
WIDE_RESULTS = [
    ("N = 1024", "Torch (eager)", 1.25),
    ("N = 1024", "Triton", 0.5),
    ("N = 2048", "Torch (eager)", 2.125),
    ("N = 2048", "Triton", 1234.5),
]
CELLS = "workload, implementation, latency_ms"


def table(kerneldb, text, *flags, status=0):
    return pipe(kerneldb, text, "--op", "op", *flags, status=status)


def rows_of(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def in_german(text):
    """As a spreadsheet saves it where the comma is the decimal mark."""

    def cell(value):
        is_number = value.replace(",", "").replace(".", "", 1).isdigit()
        return value.translate(str.maketrans(".,", ",.")) if is_number else value

    saved = io.StringIO()
    csv.writer(saved, delimiter=";").writerows(map(cell, r) for r in csv.reader(io.StringIO(text)))
    return saved.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        WIDE,
        "Softmax, on an H100\n\n" + WIDE.replace("\n", "\r\n,,\r\n") + "Measured on Friday\n",
        "Results;;\nN;Triton;Torch (eager)\n1.024;0,5;1,25\n2.048;1.234,5;2,125\nAverage;3;4\n",
        'N\tTriton\tTorch (eager)\n"1,024"\t0.5\t1.25\n2 048\t1,234.5\t2.125\n',
        ",N,Triton,Torch (eager),\n0,1024,500 us,1.25,\n1,2048,1234.5,2.125,\n",
        "N,Triton (time (ms)),Torch (eager) (time (ms)),Diff\n"
        "1024,0.5,1.25,1\n2048,1234.5,2.125,2\n",
        WIDE.replace("\n", "\n-,-,-\n", 1),
        WIDE.replace("\n", "\n,[ms],\n", 1),
    ],
    ids=["clean", "title", "german", "tabs", "pandas", "labelled", "dashes", "units"],
)
def test_a_wide_table_however_it_is_saved(kerneldb, text):
    assert "warning" not in table(kerneldb, text, "--unit", "ms")
    assert results(kerneldb, CELLS) == WIDE_RESULTS


@pytest.mark.parametrize(
    ("text", "flags", "status", "words"),
    [
        (WIDE, [], 1, "--unit"),
        (WIDE, ["--axes", "N"], 2, "give --unit"),
        (WIDE, ["--unit", "furlongs"], 2, "GB/s"),
        (WIDE, ["--unit", "ms", "--axes", "M"], 2, "none of its columns (N, Triton"),
        (WIDE, ["--unit", "ms", "--entrant", "Triton"], 2, "--value"),
        ("N,a (us)\n1,2\n", ["--unit", "ms"], 2, "does not fit"),
        ("N;a\n1;1,234\n", ["--unit", "ms"], 1, "line 2: a is '1,234', whose marks"),
        ("N,a\n1,2\n2,#DIV/0!\n", ["--unit", "ms"], 1, "line 3: a is '#DIV/0!'"),
        ("N,a\n1,2\n2,3,4\n", ["--unit", "ms"], 1, "header"),
        ("1,2\n3,4\n", ["--unit", "ms"], 1, "header"),
        ("N,a,b\n1,2.5,3.5\nN,b,a\n2,3.5,2.5\n", ["--unit", "ms"], 1, "line 3 starts another"),
        ("n,t,unit\n1,2.5,laps\n", ["--value", "t"], 1, "line 2: its unit is 'laps'"),
        ("M,N,a\n1,2,0.5\n,3,0.6\n", ["--unit", "ms"], 1, "line 3: its M is empty"),
        (
            "M,N,a\n1,2,0.5\n1,3,0.6\n",
            ["--unit", "ms"],
            2,
            "line 3 has the M of line 2, but another N",
        ),
    ],
)
def test_what_a_table_leaves_in_doubt_is_refused(kerneldb, text, flags, status, words):
    assert words in table(kerneldb, text, *flags, status=status)
    assert not kerneldb.db.exists()


def test_rates_rank_the_highest_first(kerneldb, data):
    text = "M,N,cuBLAS,Triton\n256,512,10.5,12.5\n"
    assert "only whole numbers" in table(kerneldb, text, "--unit", "TFLOPS", "--dry-run")
    table(kerneldb, text, "--unit", "TFLOPS", "--axes", "M,N", "--dtype", "bf16")
    assert results(kerneldb, "rank, implementation, value, unit, workload") == [
        (1, "Triton", 12.5e12, "flop_per_second", "M = 256 · N = 512 · bf16"),
        (2, "cuBLAS", 10.5e12, "flop_per_second", "M = 256 · N = 512 · bf16"),
    ]
    assert_well_formed(kerneldb, data)


def test_a_cell_may_be_a_failure_or_nothing(kerneldb):
    said = table(kerneldb, "N,a,b,c\n1,OOM,,nan\n2,an assertion failed,-,0.5\n", "--unit", "ms")
    assert "skipped 2 entries: a cell without a figure" in said
    assert results(kerneldb, "implementation, status") == [
        ("a", "resource_exceeded"),
        ("a", "runtime_error"),
        ("c", "incomplete_evidence"),
        ("c", "passed"),
    ]


def test_a_line_of_units_gives_each_column_its_own(kerneldb):
    table(kerneldb, "N,a,b\n-,us,(ms)\n8,500,1.5\n", "--axes", "N")
    assert results(kerneldb, CELLS) == [("N = 8", "a", 0.5), ("N = 8", "b", 1.5)]


@pytest.mark.parametrize("cells", ["OOM,OOM", "OOM,n/a", "FAILED,FAILED", "error,error"])
def test_a_first_row_without_numbers_is_not_the_header(kerneldb, cells):
    table(kerneldb, f"size,a,b\nhuge,{cells}\nsmall,1.5,2.5\n", "--unit", "ms")
    assert results(kerneldb, "workload, status = 'passed'", "implementation = 'a'") == [
        ("size = huge", 0),
        ("size = small", 1),
    ]


def test_a_first_column_of_fractions_gets_a_warning(kerneldb):
    assert "'a', has fractions" in table(kerneldb, "a,N\n0.5,1024\n", "--unit", "ms")


def test_a_table_with_one_result_a_row(kerneldb, data):
    text = """kernel,n,act,time_us,trial,note
mine,8,relu,3,1,first
mine,8,relu,5,2,
mine,8,relu,40,3,
mine,8,ReLU,7,1,
theirs,8,relu,4,1,
"""
    flags = ["--value", "time_us", "--entrant", "Kernel"]
    assert "--axes" in table(kerneldb, text, *flags, status=2)
    assert "repetitions" in table(kerneldb, text, *flags, "--axes", "n,act")
    assert results(kerneldb, "workload, implementation, value, rank") == [
        ("n = 8 · act = ReLU", "mine", 7000, 1),
        ("n = 8 · act = relu", "mine", 5000, 2),
        ("n = 8 · act = relu", "theirs", 4000, 1),
    ]
    assert kerneldb.sql("SELECT name, value FROM run_labels") == [
        {"name": "note", "value": "first"}
    ]
    assert_well_formed(kerneldb, data)


def test_a_row_that_says_it_failed_is_not_ranked(kerneldb):
    text = "n,ms,status,correct\n1,2.5,ok,True\n2,0.1,ok,False\n3,,TIMEOUT,\n4,-1,compile_error,\n"
    table(kerneldb, text, "--value", "ms")
    assert results(kerneldb, "workload, status, rank") == [
        ("n = 1", "passed", 1),
        ("n = 2", "incorrect_numerical", None),
        ("n = 3", "timeout", None),
        ("n = 4", "compile_error", None),
    ]


@pytest.mark.parametrize(
    ("column", "good", "bad", "status"),
    [
        ("status", "OK", "SEGFAULT", "runtime_error"),
        ("status", "✅", "not ok", "runtime_error"),
        ("status", "0", "139", "runtime_error"),
        ("status", "PASSED (max err 1e-6)", "killed", "runtime_error"),
        ("status", "keep", "completed with errors", "runtime_error"),
        ("is_correct", "WAHR", "FALSCH", "incorrect_numerical"),
        ("result", "5/5", "4/5", "incorrect_numerical"),
        ("error", "1e-6", "illegal memory access", "runtime_error"),
        ("error", "0", "nan", "incorrect_numerical"),
        ("correct", "Y", "N", "incorrect_numerical"),
        ("correct", "1.0", "0.0", "incorrect_numerical"),
        ("error", "", "illegal memory access", "runtime_error"),
    ],
)
def test_only_what_is_known_to_mean_success_passes(kerneldb, column, good, bad, status):
    table(kerneldb, f"n,ms,{column}\n1,2.5,{good}\n2,0.1,{bad}\n3,,{bad}\n", "--value", "ms")
    assert results(kerneldb, "workload, status") == [
        ("n = 1", "passed"),
        ("n = 2", status),
        ("n = 3", status),
    ]


def test_a_verdict_that_is_in_doubt_gets_a_warning(kerneldb):
    said = table(kerneldb, "n,ms,status,note\n1,2.5,meh,\n2,2.5,ok,it crashed\n", "--value", "ms")
    assert "the status 'meh'" in said
    assert "its note tells of a failure" in said


def test_means_with_their_deviations(kerneldb):
    table(kerneldb, "n,a_mean,a_std,online_max\n1,2.5,0.1,3.5\n", "--unit", "ms")
    assert results(kerneldb, CELLS) == [("n = 1", "a_mean", 2.5), ("n = 1", "online_max", 3.5)]
    assert measurements(kerneldb)["std", "reported"] == 0.1


def test_a_number_in_a_column_gpu_is_a_model_or_an_index(kerneldb):
    table(kerneldb, "n,ms,gpu\n1,1.5,4090\n1,2.5,0\n1,3.5,1\n", "--value", "ms")
    assert results(kerneldb, "latency_ms, hardware") == [
        (1.5, "4090"),
        (2.5, "unknown"),
        (3.5, "unknown (device 1)"),
    ]


def test_an_entrant_that_crashed_at_every_size_fails_the_gate(kerneldb):
    flags = ["--unit", "ms", "--observed-at"]
    table(kerneldb, "n,a,b\n1,1.5,2.5\n2,1.5,2.5\n", *flags, "2026-01-01")
    table(kerneldb, "n,a,b\n1,1.51,SIGSEGV\n2,1.51,❌\n", *flags, "2026-01-02")
    kerneldb("gate", status=3)
    assert "'b' has no figure" in table(kerneldb, "n,a,b\n1,1.5,kaputt\n", "--unit", "ms")


@pytest.mark.parametrize(
    ("text", "flags"),
    [
        ("n,a_ms,b_us\n1,2.5,900.0\n", ["--axes", "n"]),
        ("n,a [ms],b [µs]\n1,2.5,900.0\n", ["--axes", "n"]),
        ("n,a,a_std,b-min,b,speedup\n1,2.5,0.1,0.8,0.9,2.7\n", ["--unit", "ms"]),
        ("n,a,b,a vs b,max_abs_err,speedup\n1,2.5,0.9,2.7,0.001,2.7x\n", ["--unit", "ms"]),
        ("k,n,t,unit\na,1,2.5,ms\nb,1,900,us\n", ["--value", "t", "--entrant", "k"]),
    ],
)
def test_units_spreads_and_speed_ups_are_known_by_their_titles(kerneldb, text, flags):
    table(kerneldb, text, *flags)
    assert results(kerneldb, CELLS) == [("n = 1", "a", 2.5), ("n = 1", "b", 0.9)]


def test_rows_of_other_types_cards_or_dates_are_no_repetitions(kerneldb):
    text = """n,ms,dtype,gpu,date
1,1.5,fp16,NVIDIA L4,2026-01-01
1,2.5,fp32,NVIDIA L4,2026-01-01
1,3.5,fp16,NVIDIA T4,2026-01-01
1,4.5,fp16,NVIDIA L4,2026-02-01
"""
    table(kerneldb, text, "--value", "ms", "--axes", "n")
    assert results(kerneldb, "latency_ms, workload, hardware, rank IS NULL") == [
        (1.5, "n = 1 · fp16", "NVIDIA L4", 1),
        (2.5, "n = 1 · fp32", "NVIDIA L4", 0),
        (3.5, "n = 1 · fp16", "NVIDIA T4", 0),
        (4.5, "n = 1 · fp16", "NVIDIA L4", 0),
    ]
    said = table(kerneldb, "n,ms,act\n1,1.5,relu\n1,2.5,gelu\n", "--value", "ms", "--axes", "n")
    assert "differ in their act" in said


def test_a_figure_that_is_measured_again_stands_again(kerneldb):
    def add(day, a, b, *flags):
        write_files(kerneldb.folder, {"t.csv": f"n,a,b\n1,{a},{b}\n"})
        os.utime(kerneldb.folder / "t.csv", (0, 86400 * (20000 + day)))
        kerneldb("import", "t.csv", "--unit", "ms", *flags)
        return results(kerneldb, "latency_ms", "implementation = 'a' AND rank IS NOT NULL")

    assert [add(1, 1.5, 2.1), add(2, 0.5, 2.2), add(3, 1.5, 2.3)] == [[(1.5,)], [(0.5,)], [(1.5,)]]
    assert add(4, 0.5, 2.2) == [(1.5,)]  # The second file again, as after a copy.
    assert add(4, 0.5, 2.2, "--observed-at", "2026-01-01") == [(0.5,)]


def test_files_that_displace_each_other_get_a_warning(kerneldb):
    write_files(kerneldb.folder, {"r/fwd.csv": "n,a\n1,1.5\n", "r/bwd.csv": "n,a\n1,4.5\n"})
    assert "warning" not in kerneldb("import", "r", "--unit", "ms", "--dry-run").stderr
    assert "is in r/bwd.csv too" in kerneldb("import", "r", "--unit", "ms", "--op", "f").stderr


def test_tritonbenchs_table(kerneldb):
    text = """(M, N);aten-latency;aten-tflops;mine-speedup;mine-accuracy;mine-latency
(1024, 128);0.5;20;2;1;0.25
(2048, 128);0.75;30;CUDA OOM;;
(4096, 128);1.5;30;3;0;0.5
average;0.6;25;2;1;0.25
"""
    write_files(kerneldb.folder, {"gemm.csv": text})
    kerneldb("import", "gemm.csv")
    assert results(kerneldb, "workload, status, latency_ms", "implementation = 'mine'") == [
        ("M = 1024 · N = 128", "passed", 0.25),
        ("M = 2048 · N = 128", "resource_exceeded", None),
        ("M = 4096 · N = 128", "incorrect_numerical", None),
    ]
    assert measurements(kerneldb, "latency_ms = 0.75")["tflops", "reported"] == 30


def test_in_a_folder_tables_are_read_only_if_a_flag_asks(kerneldb):
    small = {"benchmarks": [{"name": "a", "real_time": 5}]}
    write_files(kerneldb.folder / "in", {"a.json": small, "b.csv": WIDE, "notes.txt": WIDE})
    assert "skipped b.csv" in kerneldb("import", "in").stderr
    kerneldb("import", "in", "--unit", "ms")
    assert results(kerneldb, CELLS, "operation <> 'a'") == WIDE_RESULTS


def test_tritons_values_are_the_files(kerneldb, data):
    for path in (data / "triton").iterdir():
        is_memory = "memory" in path.name
        kerneldb("import", path, "--unit", "MB" if is_memory else "ms")
        stored = results(
            kerneldb, "workload, implementation, value, rank", f"operation = '{path.stem}'"
        )
        assert [(each[:2], each[2], each[3] is None) for each in stored] == sorted(
            (
                (f"{axis} = {float(row[axis]):.0f}", name),
                float(row[name]) * (1 if is_memory else 1e6),
                is_memory,
            )
            for row in rows_of(path)
            for axis, *names in [row]
            for name in names
        )


@pytest.mark.parametrize("name", ["from_2024.csv", "from_2026.csv"])
def test_ligers_values_are_the_files(kerneldb, data, name):
    path = data / "liger" / name
    assert "warning" not in kerneldb("import", path).stderr
    assert results(kerneldb, "operation, implementation, observed_at, value") == sorted(
        (
            row["kernel_name"],
            row["kernel_provider"],
            row["timestamp"].replace(" ", "T") + ".000Z",
            float(row["y_value_50"]) * (1e6 if row["metric_unit"] == "ms" else 1),
        )
        for row in rows_of(path)
    )
    assert set(results(kerneldb, "unit, standing, superseded")) == {("ns", 1, 0), ("mb", 1, 0)}
    assert set(results(kerneldb, "unit", "rank IS NULL")) == {("mb",)}
    (again,) = kerneldb.json("import", "-", stdin="Liger\n\n" + in_german(path.read_text()))
    assert again["added"] == 0


def test_ligers_odd_rows(kerneldb, root):
    pipe(kerneldb, (root / "tests/fuzz/seeds/liger/rows.csv").read_text())
    assert results(
        kerneldb, "workload, implementation, revision, protocol, status", "unit IS NOT 'mb'"
    ) == [
        ("T = 512 · B = 4 · act = silu · bias = true · eps = 1e-06 · bf16", *rest)
        for rest in [
            ("liger", "0.8.1", "liger-backward-cuda-events", "incomplete_evidence"),
            ("liger", "0.8.1", "liger-forward-cuda-events", "passed"),
            ("torch", None, "liger-forward-cuda-events", "passed"),
        ]
    ] + [("model_config = llama_2_7b", "liger", "0.8.1", "liger-full-cuda-events", "passed")]
    spread = measurements(kerneldb, "latency_ms = 0.5")
    assert (spread["latency", "p20"], spread["latency", "p80"]) == (400_000, 750_000)
    assert results(kerneldb, "ci_low", "latency_ms = 0.5") == [(None,)]


def counters(kerneldb):
    return {(r["name"], r["unit"]): r["value"] for r in kerneldb.sql("SELECT * FROM run_counters")}


@pytest.mark.parametrize("save", [str, in_german, "==PROF== Connected\nIt's \"done\n{}".format])
def test_nsight_computes_values_are_the_files(kerneldb, data, save):
    path = data / "ncu/details.csv"
    pipe(kerneldb, save(path.read_text()), "--op", "gemv")
    assert results(kerneldb, "value, samples, rank") == [(6750, 1, 1)]
    metrics = [row for row in rows_of(path) if row["Metric Name"]]
    assert len(metrics) == 44
    assert counters(kerneldb) == {
        (row["Metric Name"], row["Metric Unit"]): float(row["Metric Value"].replace(",", ""))
        for row in metrics
        if row["Metric Value"] != "n/a"
    }
    *rules, without_number = json.loads(kerneldb.value("SELECT remarks FROM run_profiles"))
    assert (len(rules), without_number.count("n/a")) == (4, 3)


def test_a_profile_without_a_time_unranks_nothing(kerneldb, data):
    assert "--op or --attach" in kerneldb("import", data / "ncu/details.csv", status=2).stderr
    assert "without a duration" in kerneldb("import", data / "ncu", "--op", "gemv").stderr
    assert results(kerneldb, "value, rank") == [(None, None), (6750, 1)]
    untimed = "run_id IN (SELECT run_id FROM results WHERE value IS NULL)"
    assert kerneldb.value(f"SELECT count(*) FROM run_counters WHERE {untimed}") == 13


def test_like_launches_are_the_samples_of_one_run(kerneldb, root):
    said = pipe(kerneldb, (root / "tests/fuzz/seeds/ncu/details.csv").read_text(), "--op", "f")
    assert "--attach" in said
    assert results(kerneldb, "implementation, value, samples") == [
        ("add(float *, int) [grid (64, 1, 1), block (128, 1, 1)]", 1_500_000, 1),
        ("add(float *, int) [grid (8, 1, 1), block (128, 1, 1)]", 3000, 2),
        ("scale()", 12_345, 1),
    ]


def test_a_program_that_crashed_under_nsight_compute_is_a_failure(kerneldb, root):
    page = (root / "tests/fuzz/seeds/ncu/raw.csv").read_text()
    assert "LaunchFailed" in pipe(kerneldb, "==ERROR== LaunchFailed\n" + page, "--op", "f")
    assert results(kerneldb, "status, value") == [("runtime_error", None)]


def test_nsight_computes_own_error_is_quoted(kerneldb):
    assert "ERR_NVGPUCTRPERM" in pipe(
        kerneldb, "==ERROR== ERR_NVGPUCTRPERM\n", "--op", "f", status=1
    )


def test_only_metrics_show_nsight_computes_decimal_mark(kerneldb):
    page = "ID;Process ID;Kernel Name;CC;Metric Name;Metric Unit;Metric Value\n"
    for number, value in enumerate(["6,75", "6,750"]):
        page += f"{number};7;k{number};12.0;gpu__time_duration.sum;us;{value}\n"
    pipe(kerneldb, page, "--op", "f")
    assert results(kerneldb, "value") == [(6750,), (6750,)]


def test_nsight_computes_raw_page(kerneldb, root):
    pipe(kerneldb, (root / "tests/fuzz/seeds/ncu/raw.csv").read_text(), "--op", "f", "--impl", "v2")
    assert results(kerneldb, "implementation, hardware, value") == [("v2", "NVIDIA L4", 1_234_500)]
    assert counters(kerneldb)["dram__bytes_read.sum", "Mbyte"] == 2.5


def test_a_profile_is_attached_to_a_stored_run(kerneldb, new_kerneldb, root):
    page = root / "tests/fuzz/seeds/ncu/details.csv"
    kerneldb("import", page, "--attach", "0123abcd", status=1)
    assert not kerneldb.db.exists()
    bundle = Bundle()
    run, signed = bundle.add(), bundle.add(name="signed", keys=make_keys(kerneldb, "lab"))
    bundle.into(kerneldb)
    kerneldb("import", page, "--attach", run, "--dry-run")
    assert counters(kerneldb) == {}
    assert run in kerneldb("import", page, "--attach", run[:8]).stdout
    assert "replaces" not in kerneldb("import", page, "--attach", run).stderr
    assert results(kerneldb, "run_id") == sorted([(run,), (signed,)])
    assert "The limit is memory" in kerneldb("show", run).stdout
    assert "is signed" in kerneldb("import", page, "--attach", signed, status=1).stderr
    kerneldb("verify")
    other = new_kerneldb()
    pipe(other, kerneldb("export", "--bundle").stdout)
    assert counters(other) == counters(kerneldb) != {}
