"""What a harness tells apart stays apart, and its failures are failures."""

import itertools
import json
import random

import pytest
from importing import measurements, pipe, results, write_files
from timings import timing

L4 = {"name": "NVIDIA L4", "sm_version": 890}


def google(*rows, **context):
    return {"context": {"executable": "./bench", "num_cpus": 2, **context}, "benchmarks": rows}


def row(name, time, family=None, **more):
    indices = {} if family is None else {"family_index": family, "per_family_instance_index": 0}
    return {"name": name, "run_type": "iteration", "real_time": time, **indices, **more}


def state(seconds=None, device=0, clock="cold/time/gpu", skipped=None, **axes):
    figures = {"nv/cold/sample_size": 100, f"nv/{clock}/mean": seconds} if seconds else {}
    kinds = {int: "int64", float: "float64", str: "string"}
    return {
        "name": " ".join([f"Device={device}", *(f"{k}={v}" for k, v in axes.items())]),
        "device": device,
        "axis_values": [{"name": k, "type": kinds[type(v)], "value": v} for k, v in axes.items()],
        "summaries": [
            {"tag": k, "data": [{"name": "value", "value": v}]} for k, v in figures.items()
        ],
        "is_skipped": skipped is not None,
        "skip_reason": skipped,
    }


def nvbench(*benchmarks, program="bench"):
    return {
        "meta": {"argv": [program]},
        "devices": [{"id": 0, **L4}, {"id": 1, **L4}],
        "benchmarks": [{"name": name, "states": states} for name, states in benchmarks],
    }


def verdicts(kerneldb, before, after, status):
    pipe(kerneldb, before, "--observed-at", "2026-01-01")
    pipe(kerneldb, after, "--observed-at", "2026-01-02")
    return sorted(each["verdict"] for each in kerneldb.json("gate", status=status))


def test_benchmarks_of_one_name_are_told_apart_by_their_index(kerneldb):
    before = google(*(row("sort/8", t, i) for i, t in enumerate([10, 100, 500])))
    # Another benchmark is registered first, and the rows are interleaved.
    after = google(
        row("sort/8", 1500, 3), row("new", 1, 0), row("sort/8", 10.1, 1), row("sort/8", 101, 2)
    )
    assert verdicts(kerneldb, before, after, 3) == ["new", "regressed", "unchanged", "unchanged"]
    assert results(kerneldb, "operation, value", "value > 400") == [
        ("sort #3", 500),
        ("sort #3", 1500),
    ]


def test_without_an_index_they_show_by_starting_again(kerneldb):
    rows = [row("a", time, repetition_index=i % 2) for i, time in enumerate([1, 3, 10, 30])]
    assert "operation of its own" in pipe(kerneldb, google(*rows))
    assert results(kerneldb, "operation, value, samples") == [("a", 2, 2), ("a #2", 20, 2)]


@pytest.mark.parametrize(
    ("kept", "other"),
    [
        ("f/a:1/b:2", "f/b:2/a:1"),
        ("f/8", "f/08"),
        ("f/K:8", "f/k:8"),
        ("f/1/x", "f/x/1"),
        ("f", "f/threads:1"),
        ("f", "f/min_time:2.000"),
    ],
)
def test_the_plainer_of_two_spellings_keeps_the_digest_that_it_has_alone(kerneldb, kept, other):
    pipe(kerneldb, google(row(kept, 5), date="2026-01-01"))
    both = json.dumps(google(row(other, 7), row(kept, 5), date="2026-01-01"))
    (summary,) = kerneldb.json("import", "-", stdin=both)
    assert (summary["added"], summary["already_present"]) == (1, 1)
    assert results(kerneldb, "operation, rank", "value = 7") == [(other, 1)]


def test_twin_cards_have_a_series_each(kerneldb):
    before = nvbench(("copy", [state(1e-4, 0, N=8), state(3e-4, 1, N=8)]))
    after = nvbench(("copy", [state(2e-4, 0, N=8), state(3.01e-4, 1, N=8)]))
    assert verdicts(kerneldb, before, after, 3) == ["regressed", "unchanged"]
    assert set(results(kerneldb, "hardware")) == {("NVIDIA L4",), ("NVIDIA L4 (device 1)",)}


@pytest.mark.parametrize("clock", ["cold/time/gpu", "batch/time/gpu", "cpu_only/time/cpu"])
def test_a_state_that_threw_has_failed(kerneldb, clock):
    def document(second):
        return nvbench(("join", [state(1e-4, clock=clock, N=1), second]))

    threw = state(skipped="Unexpected error: an illegal access", N=2)
    before = document(state(2e-4, clock=clock, N=2))
    assert "failed" in verdicts(kerneldb, before, document(threw), 3)
    assert results(kerneldb, "status, rank", "workload = 'n = 2'") == [
        ("passed", None),
        ("runtime_error", None),
    ]


def test_a_state_fails_by_its_cause_unless_that_is_the_machine(kerneldb):
    reasons = [
        "Unexpected error: std::bad_alloc",
        "Unexpected error: cudaErrorNoDevice",
        "too large",
    ]
    said = pipe(kerneldb, nvbench(("f", [state(skipped=r, N=i) for i, r in enumerate(reasons)])))
    assert results(kerneldb, "workload, status") == [("n = 0", "resource_exceeded")]
    assert "N=1 was not measured, because the machine failed" in said


def test_google_benchmark_1_9_times_threads_by_another_protocol(kerneldb):
    def document(version, time):
        rows = row("f/threads:8", time, threads=8), row("g", 50 + time / 1000, threads=1)
        return google(*rows, library_version=version)

    found = verdicts(kerneldb, document("v1.8.5", 100), document("v1.10.0", 800), 0)
    assert "regressed" not in found
    assert {"new", "unchanged"} <= set(found)
    assert "debug build" in pipe(kerneldb, google(row("f", 1), library_build_type="debug"))


def test_a_state_that_is_listed_again_is_a_repetition(kerneldb):
    said = pipe(kerneldb, nvbench(("copy", [state(t, N=8) for t in (0.001, 0.002, 0.006)])))
    assert "repetitions" in said
    assert results(kerneldb, "latency_ms, samples, ci_low, ci_high") == [(3, 300, 1e6, 6e6)]


def test_programs_that_share_a_name_are_named_with_op(kerneldb, new_kerneldb):
    programs = {
        f"{name}.json": nvbench(("run", [state(time, T="I8")]), program=name)
        for name, time in [("sum", 1e-4), ("sort", 9e-4)]
    }
    write_files(kerneldb.folder / "in", programs)
    assert "--op" in kerneldb("import", "in").stderr
    named = new_kerneldb()
    for name in ("sum", "sort"):
        assert (
            "warning"
            not in named("import", kerneldb.folder / f"in/{name}.json", "--op", name).stderr
        )
    pipe(named, google(row("a", 1), row("b", 2)), "--op", "lib")
    assert results(named, "operation, rank") == [
        (name, 1) for name in ["lib/a", "lib/b", "sort/T=I8", "sum/T=I8"]
    ]


def test_every_counter_keeps_a_name_of_its_own(kerneldb):
    counters = {"GB/s": 2.0, "Gb/s": 16.0, "latency": 777.0, "Threads": 3.0, "skipped": 1.0}
    own = row("pool", 10, threads=1, cpu_time=9, time_unit="ns", ratio=float("inf"), **counters)
    text = json.dumps(google(own)).replace(
        '"skipped"', '"threads": 16.0, "cpu_time": 4.0, "skipped"'
    )
    assert "'ratio'" in pipe(kerneldb, text)
    assert {name: value for (name, _), value in measurements(kerneldb).items()} == {
        "latency": 10,
        "latency_2": 777,
        "cpu_time": 9,
        "cpu_time_2": 4,
        "gb_s": 2,
        "gb_s_2": 16,
        "threads": 3,
        "threads_2": 16,
        "skipped": 1,
    }
    assert "duplicate key" in pipe(kerneldb, text.replace('"num_cpus"', '"executable"'), status=1)


def test_a_state_on_the_processor_has_no_gpu(kerneldb):
    pipe(kerneldb, nvbench(("sleep", [state(0.001, device=32767, clock="cpu_only/time/cpu")])))
    assert results(kerneldb, "hardware, latency_ms") == [("unknown", 1)]


@pytest.mark.parametrize(
    ("metadata", "status"),
    [
        ({"gpu_error": "AcceleratorError", "error_message": "a stray read"}, "runtime_error"),
        ({"error": "Evaluation timed out"}, "timeout"),
        ({"runtime_error": "CUDA out of memory. Tried to allocate 2 GiB"}, "resource_exceeded"),
        (
            {"other_error": "error: x", "other_error_name": "torch.OutOfMemoryError"},
            "resource_exceeded",
        ),
        ({"compilation_error": 'expected ; in puts("out of memory")'}, "compile_error"),
        ({"error": "GPU not attached to container after 30s"}, None),
    ],
)
def test_an_evaluations_failure_has_its_own_status(kerneldb, metadata, status):
    sample = {"compiled": False, "correctness": False, "metadata": metadata}
    said = pipe(kerneldb, {"19": sample}, "--level", 1, "--campaign", "m")
    assert results(kerneldb, "status") == ([(status,)] if status else [])
    assert ("machine failed" in said) == (status is None)


def test_a_forks_keys_name_the_pinned_problems(kerneldb):
    level = {"19_ReLU": timing(23), "20": timing(24), "21_Sigmoid": None, "19_relu.py": timing(25)}
    assert "same problem" in pipe(kerneldb, {"level_1": level})
    assert results(kerneldb, "problem, status") == [
        *[("level1/19", "passed")] * 2,
        ("level1/20", "passed"),
        ("level1/21", "runtime_error"),
    ]


def google_entries(choose):
    parts = ["1", "01", "+1", "a:1", "A:1", "a-b:1", "a_b:1", "arg0:1", "x", "b:2"]
    endings = ["", "", "/threads:1", "/threads:2", "/real_time", "/min_time:1.000", "/repeats:2"]
    for family in range(150):
        name = "/".join(
            [choose.choice(["f", "f #2"]), *choose.choices(parts, k=choose.randrange(3))]
        )
        yield row(name + choose.choice(endings), family + 1, family)


def nvbench_entries(choose):
    values = [1, 2, "1", "a/B=b", "a", 0.1, 0.1 + 1e-15]
    times = itertools.count(1)
    for _ in range(40):
        names = choose.sample(["A", "a", "B", "a b", "a_b"], choose.randrange(3))
        points = {(choose.randrange(2), *choose.choices(values, k=len(names))) for _ in range(4)}
        yield (
            choose.choice(["f", "f/A=a"]),
            [
                state(next(times) * 1e-6, device, **dict(zip(names, point, strict=True)))
                for device, *point in sorted(points, key=repr)
            ],
        )


@pytest.mark.parametrize("seed", range(6))
def test_distinct_entries_give_distinct_series(kerneldb, seed):
    choose = random.Random(seed)
    if seed % 2 == 0:
        document = google(*google_entries(choose))
        entries = len(document["benchmarks"])
    else:
        document = nvbench(*nvbench_entries(choose))
        entries = sum(len(each["states"]) for each in document["benchmarks"])
    pipe(kerneldb, document)
    series = "workload_digest, protocol_digest, hardware, threads"
    assert len(set(results(kerneldb, series))) == entries
    assert len(set(results(kerneldb, "value", "standing"))) == entries
