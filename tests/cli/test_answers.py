"""`best`, `records` and `matrix`, each against a small worked example."""

import json
import random
import subprocess

import pytest
from answers import add, on_terminal, pick
from importing import DEFINITION, TRACE, write_files
from runner_support import KERNEL, MEAN, QUICK, sizes


def test_the_best_is_the_fastest_that_ever_passed(kerneldb):
    add(kerneldb, "M,a,b 8,1,2 64,5,4", "2026-01-01")
    add(kerneldb, "M,a,b 8,3,2.5 64,6,failed", "2026-02-01")
    add(kerneldb, "M,a 8,0.5", "2026-03-01", "--trial")
    add(kerneldb, "M,a 8,9", "2026-01-01", hardware="Other")
    columns = ("hardware", "workload", "implementation", "latency_ms", "standing", "match")
    assert pick(best := kerneldb.json("best"), *columns) == [
        ("Card", "M = 8", "a", 1, 0, "exact"),
        ("Card", "M = 64", "b", 4, 0, "exact"),
        ("Other", "M = 8", "a", 9, 1, "exact"),
    ]
    kerneldb("retract", best[0]["run_id"], "--note", "A fluke")
    assert pick(kerneldb.json("best", "--limit", 1), "implementation", "latency_ms") == [("b", 2)]
    assert pick(kerneldb.json("best", "--impl", "a"), "latency_ms") == [(3,), (5,), (9,)]


def test_the_best_rate_is_the_highest(kerneldb):
    flags = ["--op", "gemm", "--unit", "TFLOPS", "--observed-at"]
    kerneldb("import", "-", *flags, "2026-01-01", stdin="M,a,b\n8,10,20\n")
    kerneldb("import", "-", *flags, "2026-01-02", stdin="M,a\n8,30\n")
    assert pick(kerneldb.json("best"), "implementation") == [("a",)]
    assert pick(kerneldb.json("records"), "implementation", "speedup") == [("b", None), ("a", 1.5)]
    assert pick(kerneldb.json("matrix", "--metric", "ratio")[:1], "a", "b") == [(1, 1.5)]
    assert pick(kerneldb.json("matrix", "--metric", "gflops")[:1], "a", "b") == [(30_000, 20_000)]


@pytest.mark.parametrize(
    ("wanted", "found"),
    [
        (["M=64", "N=64"], [("exact", 64, 64)]),
        (["M=100", "N=64"], [("below", 64, 64), ("above", 128, 64)]),
        (["M=100", "N=100"], [("below", 64, 128), ("below", 128, 64), ("above", 128, 128)]),
        (["M=1", "N=128"], [("above", 16, 128)]),
        (["M=9999", "N<100"], [("below", 512, 64)]),
        (["M=64,100", "N=64"], [("exact", 64, 64), ("above", 128, 64)]),
        (["M=16"], [("exact", 16, 64), ("exact", 16, 128)]),
    ],
)
def test_sizes_that_nobody_measured_get_the_nearest(kerneldb, wanted, found):
    rows = " ".join(f"{m},{n},{m * n}.5" for m in (16, 64, 128, 512) for n in (64, 128))
    add(kerneldb, f"M,N,a {rows}", "2026-01-01")
    best = kerneldb.json("best", *(word for text in wanted for word in ("--set", text)))
    assert pick(best, "match", "workload") == [(side, f"M = {m} · N = {n}") for side, m, n in found]


def test_the_nearest_of_all_is_given_though_it_differs_in_more_sizes(kerneldb):
    add(kerneldb, "M,N,a 4,1000,1 96,1024,2 64,512,3", "2026-01-01")
    best = kerneldb.json("best", "--set", "M=100", "--set", "N=1000")
    assert pick(best, "latency_ms") == [(1,), (2,)]


def test_a_constant_chooses_among_operations_and_the_source_has_its_address(kerneldb):
    for h in (8, 16, 32):
        definition = DEFINITION | {"name": f"norm_h{h}"}
        definition["axes"] = DEFINITION["axes"] | {"H": {"type": "const", "value": h}}
        files = {"d.json": definition, "t.jsonl": TRACE | {"definition": f"norm_h{h}"}}
        write_files(kerneldb.folder / f"set/{h}", files)
    kerneldb("import", "set")
    asked = kerneldb.json("best", "--set", "h=16", "--set", "b=100")
    assert pick(asked, "operation", "match", "source_url") == [("norm_h16", "below", None)]
    asked = kerneldb.json("best", "--set", "h=20")
    assert pick(asked, "operation", "match") == [("norm_h16", "below"), ("norm_h32", "above")]

    url = "https://example.org/kernels/norm.cu?a=1&b=2"
    bundle = json.loads(kerneldb("export", "--bundle", "--plain", "--op", "norm_h8").stdout)
    for entry in bundle["implementations"]:
        entry.get("manifest", entry)["metadata"]["sourceRefs"] = [{"url": url}]
    kerneldb.db.unlink()
    kerneldb("import", "-", stdin=json.dumps(bundle))
    (best,) = kerneldb.json("best")
    assert best["source_url"] == kerneldb.json("show", best["run_id"])["source_url"] == url
    assert f"  source: {url}" in on_terminal(kerneldb, "best", columns=40)
    assert url in kerneldb("show", best["run_id"]).stdout
    assert "lacks the source of 1 winner" in kerneldb("best", "--source", "out").stderr
    kerneldb("report", "site")
    page = (kerneldb.folder / f"site/runs/{best['run_id']}.html").read_text()
    assert f'href="{url.replace("&", "&amp;")}"' in page


def test_the_winners_come_out_as_source_and_as_a_header(kerneldb):
    # TILE=1 is slow at one shape, and TILE=2 at the other. The default protocol ranks by
    # medians, which a stall of the machine does not move as it would a mean.
    write_files(
        kerneldb.folder,
        {"k.c": KERNEL, "extra.h": "#define BEFORE if (shape[0] == TILE) usleep(2000)"},
    )
    defines = ["TILE=1,2", "FAST", "TYPE=unsigned int", "RATE=0.5", "PAD=010", 'NOTE="*/ \\?"']
    flags = [word for text in defines for word in ("--define", text)]
    shapes = sizes(batch_size="1,2", dim1=4, dim2=4)
    kerneldb("run", "mean-reduction", "--kernel", "k.c", *flags, *shapes)
    best = kerneldb.json("best", "--source", "out")
    assert [row["defines"]["TILE"] for row in best] == ["2", "1"]
    for row in best:
        assert (kerneldb.folder / row["source_folder"] / "k.c").read_text() == KERNEL
    in_sql = kerneldb.sql(
        f"SELECT name, value FROM run_defines WHERE run_id = '{best[0]['run_id']}'"
    )
    assert dict(pick(in_sql, "name", "value")) == {
        "TILE": 2, "FAST": 1, "TYPE": "unsigned int", "RATE": 0.5, "PAD": "010", "NOTE": '"*/ \\?"',
    }  # fmt: skip

    user = """#include <stdio.h>
    #define TILE 7
    #include "best.h"
    #define TABLE(suffix) mean_reduction_over_a_dimension_best##suffix
    int main(void) {
      for (int i = 0; i < TABLE(_count); ++i)
        printf("%lld %lld %s %s\\n", TABLE()[i].axis_batch_size, TABLE()[i].define_tile,
               TABLE()[i].define_pad, TABLE()[i].define_note);
    }"""
    write_files(
        kerneldb.folder, {"best.h": kerneldb("best", "--emit", "header").stdout, "u.c": user}
    )
    for language in ("c", "c++"):
        kerneldb.execute(["gcc", "-x", language, "-Wall", "-Werror", "u.c"], check=True)
        printed = subprocess.check_output([kerneldb.folder / "a.out"], text=True)
        assert printed == '1 2 010 "*/ \\?"\n2 1 010 "*/ \\?"\n'

    kerneldb("run", *MEAN, "--kernel", "k.c", "--define", "TILE=2", "--host", "other")
    assert "choose with --hardware" in kerneldb("best", "--emit", "header", status=1).stderr


def test_a_header_needs_macros(kerneldb):
    add(kerneldb, "M,a 8,1", "2026-01-01")
    assert "--define" in kerneldb("best", "--emit", "header", status=1).stderr


def test_records_by_a_worked_example(kerneldb):
    add(kerneldb, "M,a,b 8,10,8", "2026-01-01")  # At one time, only the better counts.
    add(kerneldb, "M,c 8,8", "2026-01-05")  # A tie beats nothing.
    add(kerneldb, "M,a 8,4", "2026-01-11")
    add(kerneldb, "M,a 8,5", "2026-01-12")
    add(kerneldb, "M,d 8,1", "2026-01-13", "--trial")
    add(kerneldb, "M,c 8,3.2", "2026-01-21")
    columns = ("implementation", "previous_implementation", "speedup", "days_stood")
    expected = [("b", None, None, 10), ("a", "b", 2, 10), ("c", "a", 1.25, 11)]
    today = ["--as-of", "2026-02-01"]
    assert pick(records := kerneldb.json("records", *today), *columns) == expected
    assert [row["previous_run_id"] for row in records[1:]] == [row["run_id"] for row in records[:2]]
    assert [row["beaten_at"] for row in records] == [
        *(row["observed_at"] for row in records[1:]),
        None,
    ]
    assert "11 days+" in kerneldb("records", *today).stdout
    assert pick(kerneldb.json("records", "--as-of", "2026-01-04"), "days_stood", "beaten_at") == [
        (3, None)
    ]

    # A filter chooses among the records, and makes no new ones.
    assert pick(kerneldb.json("records", "--impl", "c", *today), *columns) == expected[2:]
    assert pick(kerneldb.json("records", "--since", "2026-01-02", *today), *columns) == expected[1:]
    assert pick(kerneldb.json("records", "--limit", 1, *today), *columns) == expected[2:]
    kerneldb("retract", records[1]["run_id"], "--note", "A fluke")
    assert pick(kerneldb.json("records"), "latency_ms") == [(8,), (5,), (3.2,)]


def test_the_last_record_is_the_best_whatever_the_order_of_arrival(kerneldb):
    chance = random.Random(1)
    days = chance.sample(range(1, 29), 12)
    times = {
        (day, m, who): chance.randrange(1, 40) + day / 64
        for day in days
        for m in (1, 2)
        for who in "ab"
    }
    for day in days:
        rows = " ".join(f"{m},{times[day, m, 'a']},{times[day, m, 'b']}" for m in (1, 2))
        add(kerneldb, f"M,a,b {rows}", f"2026-01-{day:02}")
    for m in (1, 2):
        daily = [min(times[day, m, who] for who in "ab") for day in sorted(days)]
        expected = [(ms,) for i, ms in enumerate(daily) if all(ms < other for other in daily[:i])]
        assert pick(kerneldb.json("records", "--set", f"M={m}"), "latency_ms") == expected
        assert pick(kerneldb.json("best", "--set", f"M={m}"), "latency_ms") == expected[-1:]


def test_a_sitting_sets_one_record_and_has_rates(kerneldb):
    runs = kerneldb.json("run", *MEAN, *QUICK)
    fastest = min(runs, key=lambda run: run["value"])
    assert pick(kerneldb.json("records"), "run_id") == [(fastest["run_id"],)]
    for metric, name in [("gflops", "least_flops"), ("gbps", "least_bytes")]:
        work = kerneldb.value(f"SELECT max(value) FROM run_measurements WHERE metric = '{name}'")
        row = kerneldb.json("matrix", "--metric", metric)[0]
        assert all(row[run["implementation"]] == pytest.approx(work / run["value"]) for run in runs)


@pytest.fixture
def rivals(kerneldb):
    add(kerneldb, "M,a_1,b&c 8,9,9", "2026-01-01")
    add(kerneldb, "M,a_1,b&c,d 8,1,4,failed 64,8,2,2 512,1,1,16", "2026-01-02")
    return kerneldb


def test_a_matrix_by_a_worked_example(rivals):
    columns = ("row", "workload", "a_1", "b&c", "d")
    assert pick(rivals.json("matrix"), *columns) == [
        ("workload", "M = 8", 1, 4, None),
        ("workload", "M = 64", 8, 2, 2),
        ("workload", "M = 512", 1, 1, 16),
        ("measured", None, 3, 3, 2),
        ("geomean", None, pytest.approx(2), pytest.approx(2), pytest.approx(32**0.5)),
        ("wins", None, 2, 2, 1),
    ]
    ratios = pick(
        rivals.json("matrix", "--metric", "ratio", "--impl", "a_1", "--impl", "d"), "a_1", "d"
    )
    assert ratios == [(1, None), (4, 1), (1, 16), (3, 2), pytest.approx((4 ** (1 / 3), 4)), (2, 1)]
    assert rivals.json("matrix")[0]["failed"] == {"d": "runtime_error"}
    assert "records its FLOPs" in rivals("matrix", "--metric", "gflops", status=1).stderr
    lines = [line.split() for line in rivals("matrix").stdout.splitlines()]
    assert lines[2][-1] == "failed"
    assert lines[5][-2:] == ["*5.66", "ms"]


def test_a_matrix_for_a_paper_or_a_page(rivals):
    lines = rivals("matrix", "--format", "latex", "--metric", "ratio").stdout.splitlines()
    assert lines[1:4] == [r"\begin{tabular}{lrrr}", r"\hline", r"workload & a\_1 & b\&c & d \\"]
    assert r"M=8 & \textbf{1.00$\times$} & 4.00$\times$ & failed \\" in lines
    assert (
        "| M=8 | **1.00 ms** | 4.00 ms | failed |"
        in rivals("matrix", "--format", "markdown").stdout
    )
    assert "latex" in rivals("list", "--format", "latex", status=2).stderr


def test_a_matrix_of_an_earlier_commit(kerneldb):
    add(kerneldb, "M,a,b 8,1,2", "2026-01-01", "--label", "commit=abc1")
    add(kerneldb, "M,a,b 8,4,3", "2026-01-02", "--label", "commit=abc12")
    assert pick(kerneldb.json("matrix", "--commit", "abc1"), "a", "b") == [(1, 2), (1, 2), (1, 0)]
    assert "more digits" in kerneldb("matrix", "--commit", "abc", status=1).stderr


def test_a_rate_of_zero_wins_nothing(kerneldb):
    kerneldb(
        "import", "-", "--op", "mm", "--unit", "TFLOPS", stdin="M,a,z\n64,100,0\n128,300,300\n"
    )
    lines = [line.split() for line in kerneldb("matrix").stdout.splitlines()]
    assert (lines[1], lines[4][-2]) == (["workload", "a", "z"], "*300")


def test_machines_and_strangers_have_matrices_of_their_own(rivals):
    add(rivals, "M,a_1 8,3", "2026-01-01", hardware="Other")
    add(rivals, "N,z 8,3", "2026-01-01", op="sort")
    assert rivals("matrix").stdout.count("geomean") == 3


def test_a_wide_matrix_goes_on_in_panels(kerneldb):
    names = [f"kernel_{number}" for number in range(20)]
    add(
        kerneldb, f"M,{','.join(names)} 8,{','.join(str(i + 1.5) for i in range(20))}", "2026-01-01"
    )
    lines = on_terminal(kerneldb, "matrix")
    assert max(map(len, lines)) <= 80
    assert [word for line in lines for word in line.split() if word in names] == names
