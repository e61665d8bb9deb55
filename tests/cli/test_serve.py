"""`kerneldb serve` and --jobs, with native kernels."""

import json
import re
import signal

import pytest
from faults import assert_sound
from importing import json_lines
from runner_support import MEAN, QUICK, processes_of, wait_until, write_kernel
from serve_support import TINY_REQUEST, Server, kernel, results, serve

RIGHT = TINY_REQUEST | kernel()
FINDINGS = ["speedup", "stage", "diagnostics", "mismatch", "custom_share", "operators", "log"]
needs_two_cores = pytest.mark.usefixtures("_two_cores")


def test_a_result_is_the_row_of_run_and_agrees_with_show(kerneldb):
    requests = {
        "right": RIGHT | {"against": "cpu-tuned", "label": {"step": 3}, "name": "mine"},
        "wrong": TINY_REQUEST | kernel("out[0] = 0; if (shape[1] == 64) x += 1"),
        "broken": TINY_REQUEST | kernel("undeclared = 1"),
        "crashes": TINY_REQUEST | kernel('fputs("last words", stderr); abort()'),
    }
    found = results(kerneldb, requests)
    (row,) = kerneldb.json("run", *MEAN, *QUICK, *write_kernel(kerneldb), "--against", "cpu-tuned")
    assert list(found["right"]) == list(row)
    for result in found.values():
        page = kerneldb.json("show", result["run_id"])
        assert {name: page[name] for name in FINDINGS} == {name: result[name] for name in FINDINGS}

    right, wrong, broken, crashes = (found[name] for name in requests)
    assert (right["implementation"], right["stage"], right["custom_share"]) == ("mine", None, 1)
    assert right["speedup"] == pytest.approx(1 / right["ratio"])
    assert kerneldb.json("show", right["run_id"])["labels"] == {"step": "3"}
    mismatch = wrong["mismatch"]
    assert (wrong["stage"], mismatch["output"], len(mismatch["index"])) == ("check", "out", 2)
    assert wrong["message"].startswith(f"out{mismatch['index']} is ")
    assert 0 < mismatch["wrong"] <= mismatch["compared"] == 80
    line = requests["broken"]["source"].splitlines().index("  undeclared = 1;") + 1
    (diagnostic,) = broken["diagnostics"]
    assert (broken["stage"], diagnostic["file"], diagnostic["line"]) == (
        "compile",
        "candidate.cc",
        line,
    )
    assert "undeclared" in diagnostic["message"]
    assert (crashes["status"], crashes["log"][:10]) == ("runtime_error", "last words")


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("#include <vector>\n#include <algorithm>\nstruct A {};\n"
         "void f(std::vector<A>& a) { std::sort(a.begin(), a.end()); }", 4, "operator<"),
        ('\n#include "missing.h"', 2, "missing.h"),
        ("void g();\nvoid f() { g(); }", 2, "undefined reference"),
    ],
)  # fmt: skip
def test_a_diagnostic_is_at_the_users_own_line(kerneldb, text, line, words):
    (result,) = results(kerneldb, {0: TINY_REQUEST | {"source": text, "language": "cc"}}).values()
    first = result["diagnostics"][0]
    assert (first["file"], first["line"], words in first["message"]) == ("candidate.cc", line, True)


def test_a_check_records_nothing(kerneldb):
    (result,) = results(kerneldb, {0: RIGHT | {"check": True}}).values()
    assert (result["status"], "run_id" in result) == ("passed", False)
    assert not kerneldb.db.exists()


def test_flags_are_the_defaults_of_every_request(kerneldb):
    flags = [*MEAN, *QUICK, "--campaign", "usual", "--trial"]
    requests = {
        "plain": kernel(),
        "own": kernel() | {"campaign": "own", "trial": False},
        "none": kernel() | {"campaign": None},
        "other": {"op": "gemm-divide-sum", "impl": "cpu-tuned", "size": "small", "set": None},
    }
    found = results(kerneldb, requests, *flags)
    assert [found[name]["campaign"] for name in requests] == ["usual", "own", None, "usual"]
    assert [name for name in requests if found[name]["rank"]] == ["own"]
    assert found["other"]["problem"] == "level2/14"
    assert kerneldb.value("SELECT count(*) FROM imports") == 1
    kerneldb("serve", "--size", "huge", status=2)


def test_a_bad_request_gets_an_error_and_the_next_is_served(kerneldb):
    (kerneldb.folder / "problem.cc").write_text("this is no C++")
    cases = {
        "misspelt": (RIGHT | {"thread": 1}, "request", "did you mean 'threads'"),
        "database": (RIGHT | {"db": "other.sqlite"}, "request", "db belongs to the server"),
        "nothing": ({}, "request", "op or problem"),
        "list": (RIGHT | {"name": ["a", "b"]}, "request", "name takes one"),
        "object": (RIGHT | {"threads": {}}, "request", "threads takes text or a number"),
        "switch": (RIGHT | {"trial": "yes"}, "request", "true or false"),
        "range": (RIGHT | {"timeout": -1}, "request", "--timeout"),
        "zero byte": (RIGHT | {"name": "a\0b"}, "request", "zero byte"),
        "language": (RIGHT | {"language": "rs"}, "request", "py, cc or cu"),
        "both": (RIGHT | {"kernel": "mine.cc"}, "request", "only one"),
        "flag as op": (RIGHT | {"op": "--help"}, "request", "no built-in operation '--help'"),
        "file": (TINY_REQUEST | {"kernel": "missing.cc"}, "request", "missing.cc"),
        "parent": (RIGHT | {"parent": "abcdef"}, "request", "--parent"),
        "problem": (kernel() | {"problem": "problem.cc"}, "problem", "does not compile"),
        "device": (RIGHT | {"device": "cuda"}, "machine", "(?i)cuda"),
        "room": (RIGHT | {"set": {"dim1": 1e6, "dim2": 1e6}}, "machine", "needs at least"),
    }
    replies = serve(kerneldb, {name: case[0] for name, case in cases.items()} | {"last": RIGHT})
    for name, (_, kind, words) in cases.items():
        error = replies[name]["error"]
        assert (name, error["kind"]) == (name, kind)
        assert re.search(words, error["message"]), (name, error)
    assert replies["last"]["results"][0]["status"] == "passed"


def test_lines_that_are_no_requests(kerneldb):
    good = json.dumps({"id": {"any": [2**62]}} | RIGHT | {"check": True})
    text = "\ufeff" + json_lines(["{}", "", "[1]", '{"id": 1, "op": ', "[" * 9999]) + good
    done = kerneldb("serve", stdin=text.replace("\n", "\r\n"))
    *errors, reply = map(json.loads, done.stdout.splitlines())
    assert [(x["id"], x["error"]["kind"]) for x in errors] == [(None, "request")] * 4
    assert sorted({x["line"] for x in errors}) == [x["line"] for x in errors]
    assert [x["error"]["message"][:6] for x in errors] == [f"line {n}" for n in (1, 3, 4, 5)]
    assert (reply["id"], reply["results"][0]["status"]) == ({"any": [2**62]}, "passed")


def test_a_client_may_write_everything_before_it_reads(kerneldb):
    with Server(kerneldb) as server:
        for number in range(2000):
            server.send({"id": number, "x" * 500: 1})
        server.process.stdin.close()
        assert len(server.process.stdout.readlines()) == 2000
        server.process.stdin = None


def test_neither_a_crashing_problem_nor_a_killer_stops_it(kerneldb, root):
    example = root / "examples/rmsnorm"
    text = (example / "problem.cc").read_text()
    crash = 'double squares = 0; printf("noise\\n"); fflush(stdout); __builtin_trap();'
    (kerneldb.folder / "problem.cc").write_text(
        "#include <cstdio>\n" + text.replace("double squares = 0;", crash)
    )
    requests = {
        "problem": {"problem": "problem.cc", "kernel": str(example / "plain.cc"), "size": "small"},
        "killer": TINY_REQUEST | kernel("kill(getppid(), SIGKILL)"),
        "hangs": TINY_REQUEST | kernel("for (;;) pause()") | {"timeout": 0.5},
        "last": RIGHT,
    }
    replies = serve(kerneldb, requests)
    assert [replies[x]["error"]["kind"] for x in ("problem", "killer")] == ["problem", "machine"]
    assert [replies[x]["results"][0]["status"] for x in ("hangs", "last")] == ["timeout", "passed"]
    wait_until(lambda: not processes_of(kerneldb))


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM])
def test_killing_it_loses_no_run_that_it_replied_with_and_leaves_no_process(kerneldb, how):
    started = kerneldb.folder / "started"
    with Server(kerneldb) as server:
        replied = {server.result(RIGHT | {"name": f"k{n}"})["run_id"] for n in range(3)}
        server.send(TINY_REQUEST | kernel('fclose(fopen("started", "w")); for (;;) pause()'))
        wait_until(started.exists)
        server.process.send_signal(how)
        assert server.process.wait() == -how
    wait_until(lambda: not processes_of(kerneldb))
    assert {row["run_id"] for row in kerneldb.json("list")} == replied
    assert_sound(kerneldb)


def test_a_baseline_is_not_timed_for_a_candidate_that_failed(kerneldb):
    results(kerneldb, {0: TINY_REQUEST | kernel("abort()") | {"against": "cpu-tuned"}})
    assert [row["status"] for row in kerneldb.json("list")] == ["runtime_error"]


def test_lineage_and_findings_survive_a_bundle_and_a_merge(kerneldb, new_kerneldb):
    chain = []
    with Server(kerneldb, "--campaign", "search") as server:
        for step, before in enumerate(["", "oops", "out[0] = 0; x += 1", "(void)0"]):
            notes = {"sample": step, "parent": chain[-1] if chain else None}
            chain.append(server.result(TINY_REQUEST | kernel(before) | notes)["run_id"])
    assert kerneldb.sql("SELECT * FROM run_lineage ORDER BY depth") == [
        {
            "run_id": chain[n],
            "parent_id": chain[n - 1],
            "root_id": chain[0],
            "depth": n,
            "sample": n,
        }
        for n in (1, 2, 3)
    ]
    assert [x["run_id"] for x in kerneldb.json("show", chain[3])["lineage"]] == chain[2::-1]
    assert re.search(
        f"Lineage.*\n.*{chain[2]}.*\n.*{chain[1]}.*compile_error", kerneldb("show", chain[3]).stdout
    )

    kerneldb("export", "--bundle", "-o", "all.jsonl")
    for command, file in [("import", "all.jsonl"), ("merge", kerneldb.db)]:
        other = new_kerneldb()
        other(command, kerneldb.folder / file)
        assert_sound(other)
        for view in ("run_lineage", "run_findings", "run_diagnostics"):
            question = f"SELECT * FROM {view} ORDER BY run_id"
            assert other.sql(question) == kerneldb.sql(question) != []

    partial = new_kerneldb()
    partial("import", "-", stdin=kerneldb("export", chain[3], "--bundle").stdout)
    assert f"{chain[2]}  not in this database" in partial("show", chain[3]).stdout


REPORTS_CPUS = """
  cpu_set_t set;
  sched_getaffinity(0, sizeof set, &set);
  static int told;
  for (int i = 0; i < CPU_SETSIZE && !told; ++i) if (CPU_ISSET(i, &set)) fprintf(stderr, "%d ", i);
  told = 1
"""
# Neither of two goes on until the other has started, so they pass only if they run at once.
MEETS = """
  char name[32];
  sprintf(name, "met-%ld", (long)shape[1]);
  if (shape[1] == 64 || shape[1] == 65) {
    fclose(fopen(name, "w"));
    while (access("met-64", F_OK) || access("met-65", F_OK)) usleep(1000);
  }
"""


def assert_disjoint_halves(rows, cores):
    first, second = (set(row["log"].split()) for row in rows)
    assert (len(first), len(second), first & second) == (cores // 2, cores // 2, set())
    assert {row["threads"] for row in rows} == {cores // 2}


@needs_two_cores
def test_jobs_serve_at_once_on_cores_of_their_own(kerneldb, cores):
    members = kernel(REPORTS_CPUS + ";" + MEETS)
    members["source"] = "#include <sched.h>\n" + members["source"]
    sized = lambda n: TINY_REQUEST | {"set": TINY_REQUEST["set"] | {"dim1": n}}  # noqa: E731
    found = results(kerneldb, {n: sized(n) | members for n in (64, 65)}, "--jobs", 2)
    assert_disjoint_halves(found.values(), cores)
    assert kerneldb.value("SELECT count(*) FROM imports") == 1


@needs_two_cores
def test_run_shares_a_sweep_among_jobs_as_one_command(kerneldb, cores):
    mine = write_kernel(kerneldb, before=REPORTS_CPUS + ";" + MEETS)
    flags = ["mean-reduction", "--set", "batch_size=2", "--set", "dim2=8", *QUICK, "--jobs", 2]
    flags += [*mine, "--cflags=-D_GNU_SOURCE -include sched.h", "--set", "dim1=64,65,66,67"]
    rows = kerneldb.json("run", *flags, "--against", "cpu-tuned")
    assert [row["workload"].split(" · ")[1] for row in rows] == [
        f"dim1 = {n}" for n in range(64, 68)
    ]
    assert_disjoint_halves(rows[:2], cores)
    assert all(row["speedup"] and row["rank"] for row in rows)
    assert (len(kerneldb.json("list")), kerneldb.value("SELECT count(*) FROM imports")) == (8, 1)
    assert "Skipped 4 runs" in kerneldb("run", *flags, "--resume").stderr
    assert [row["status"] for row in kerneldb.json("check", *flags)] == ["passed"] * 4


@needs_two_cores
def test_an_interrupt_reaches_every_job(kerneldb):
    mine = write_kernel(kerneldb, before='fclose(fopen("started", "w")); for (;;) pause()')
    process = kerneldb.start(
        "run", *MEAN[:1], "--size", "small", "--set", "dim1=8,9", *mine, "--jobs", 2
    )
    wait_until((kerneldb.folder / "started").exists)
    process.terminate()
    assert "Interrupted" in process.communicate()[1]
    assert process.returncode == -signal.SIGTERM
    wait_until(lambda: not processes_of(kerneldb))


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--jobs", 4096], "needs 1 core for each"),
        (["--jobs", 2, "--threads", 4096], "needs 4,096 cores for each"),
        (["--jobs", 2, "--device", "cuda"], "--jobs divides the CPU"),
        (["--device", "cpu,cuda:0"], "--device lists GPUs"),
    ],
)
@pytest.mark.parametrize("command", ["run", "serve"])
def test_places_that_make_no_sense(kerneldb, command, flags, words):
    assert words in kerneldb(command, "mean-reduction", *flags, status=2).stderr
