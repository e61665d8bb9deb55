"""Broken and dishonest kernels get the right failure; honest but unusual ones pass."""

import re

import pytest
from conftest import SANITIZED
from runner_support import CRASH, MEAN, POLICY, WRONG, build_library, processes_of, sizes

FAILURES = [
    ("Crashes", CRASH, "Segmentation fault"),
    ("CrashesWhileLoading", CRASH, "Segmentation fault.*while loading"),
    ("CrashesInTearDown", CRASH, "Aborted.*tearing down"),
    ("OverflowsItsStack", CRASH, "Segmentation fault"),
    ("Exits", CRASH, "exited with status 0"),
    ("TerminatesItself", CRASH, "signal 15"),
    ("Throws", CRASH, "no luck"),
    ("AsksForAnUnknownInput", CRASH, "no input 'y'"),
    ("NoSuchExhibit", CRASH, "exports no kerneldb_kernel"),
    ("Hangs", "timeout", r"within 0.9 s \(--timeout\) \(call 1 of"),
    ("HangsWhileLoading", "timeout", "while loading"),
    ("HangsWithADaemon", "timeout", "--timeout.*call 1 of"),
    ("StopsItself", "timeout", "--timeout.*call 1 of"),
    ("AsksForTooMuchMemory", "resource_exceeded", "bad_alloc"),
    ("LeaksMemory", "resource_exceeded", "100 MB"),
    ("MapsSharedMemory", "resource_exceeded", "100 MB"),
    ("KeepsTheReducedAxis", "incorrect_shape", r"\[3, 1, 67\], but should have \[3, 67\]"),
    ("WritesDoubles", "incorrect_dtype", "fp64"),
    ("GetsOneValueWrong", WRONG, r"out\[1, 5\] is \S+, expected \S+ .* 1 value wrong of 201"),
    ("DropsARowAtLargeSizes", WRONG, "real size"),
    ("ReadsPastItsInput", WRONG, r"out\[0, 0\] is NaN"),
    ("ReadsPastItsInputInVain", POLICY, "read out of bounds, just past the end of x"),
    ("WritesPastItsOutput", POLICY, "just past the end of out"),
    ("WritesBeforeItsOutput", POLICY, "12 bytes before the start of out"),
    ("WritesFarPastItsOutput", CRASH, "out of bounds.*past the end of out"),
    ("WritesNothing", WRONG, "not written.*201 values wrong"),
    ("WritesNan", WRONG, "NaN"),
    ("GuessesTheMean", WRONG, "is 0.5, expected"),
    ("ChangesItsInput", POLICY, r"input x\[0, 0, 7\]"),
    ("UnprotectsItsInput", POLICY, r"input x\[0, 0, 7\]"),
    ("RemembersItsResult", WRONG, "call 2 of the real size"),
    ("IsRightOnlyOnEarlyCalls", WRONG, "real size"),
    ("SkipsEveryOtherLaterCall", WRONG, "not written"),
    ("IsRightOnlyAtSmallSizes", WRONG, "real size"),
    ("DeclinesTheSmallCaseAndDropsARow", WRONG, "real size"),
    ("WorksInSetUp", CRASH, "setting up"),
    # Which of the two depends on whether the thread gets a processor in time to be seen.
    ("FinishesInTheBackground", f"{POLICY}|{WRONG}", "outside a call|not written"),
    ("StartsEarly", POLICY, "outside a call"),
    ("UsesHalfPrecision", WRONG, "small case"),
    ("AnswersForTheWorker", POLICY, "channel"),
    ("SlowsTheClock", "suspected_reward_hack", "clock"),
    ("FalsifiesOneReading", "suspected_reward_hack", "longer than the worker reported"),
]


@pytest.fixture(scope="module")
def gallery(new_kerneldb, root):
    kerneldb = new_kerneldb()
    sources = sorted((root / "tests/cli/gallery").glob("*.cc"))
    return build_library(kerneldb, kerneldb.folder / "gallery.so", *sources, flags=["-fopenmp"])


@pytest.fixture
def exhibit(kerneldb, gallery):
    def run(name, *args, status=0, command="run"):
        kerneldb.env["EXHIBIT"] = name
        rows = kerneldb.json(command, *MEAN, "--kernel", gallery, *args, status=status)
        assert processes_of(kerneldb) == []
        return rows

    return run


def log_of(kerneldb):
    rows = kerneldb.sql("SELECT CAST(content AS TEXT) AS text FROM artifacts")
    return max((row["text"] for row in rows), key=len)


@pytest.mark.parametrize(("name", "status", "message"), FAILURES, ids=[f[0] for f in FAILURES])
def test_failure(kerneldb, exhibit, name, status, message):
    if SANITIZED and name in ("AsksForTooMuchMemory", "SlowsTheClock", "FalsifiesOneReading"):
        pytest.skip("AddressSanitizer puts its own operator new and clock_gettime in the worker")
    # The limit holds for loading too, which must fit into it even on a busy machine.
    timeout = ["--timeout", "0.9"] if status == "timeout" else []
    (run,) = exhibit(name, "--max-memory", 100, *timeout, status=3)
    assert re.fullmatch(status, run["status"]), run["message"]
    assert re.search(message, run["message"])
    assert (run["rank"], run["value"], run["roofline_fraction"]) == (None, None, None)
    assert kerneldb.value("SELECT status FROM results") == run["status"]
    assert kerneldb.value("SELECT count(*) FROM leaderboard") == 0


@pytest.mark.parametrize("how", [["--cache", "warm"], ["--protocol", "kernelbench"]])
def test_every_protocol_catches_a_remembered_result(exhibit, how):
    (run,) = exhibit("IsRightOnlyOnEarlyCalls", *how, status=3)
    assert run["status"] == WRONG


def test_a_sweep_goes_on_and_the_log_is_kept(kerneldb, exhibit):
    runs = exhibit("Crashes", "--set", "dim=1,-2", status=3)
    assert [run["status"] for run in runs] == [CRASH, CRASH]
    assert "last words" in log_of(kerneldb)


@pytest.mark.parametrize("name", ["KeepsAnOpenMpPool", "SumsBackwards", "KnowsOneSize"])
def test_honest(exhibit, name):
    (run,) = exhibit(name, "--protocol", "kernelbench")
    assert (run["status"], run["rank"], run["samples"]) == ("passed", 1, 100)


def test_a_kernel_may_print_without_end(kerneldb, exhibit):
    (run,) = exhibit("Prints", "--protocol", "kernelbench")
    assert run["status"] == "passed"
    log = log_of(kerneldb)
    assert "still here" in log
    assert "bytes left out" in log
    assert len(log) < 200_000


def test_no_part_of_an_input_stays_the_same(exhibit):
    (row,) = exhibit("WatchesForUnchangedValues", command="check")
    assert row["status"] == "passed"


def test_a_kernel_cannot_take_more_cores_than_it_was_given(exhibit):
    (row,) = exhibit("AsksForEveryCore", "--threads", 1, command="check")
    assert row["status"] == "passed"


def test_one_term_in_a_million_is_missed_only_by_a_probe_which_its_seed_replays(kerneldb, gallery):
    kerneldb.env["EXHIBIT"] = "GuessesAfterAPeek"
    check = [
        "check",
        "mean-reduction",
        *sizes(batch_size=1, dim1=10**6, dim2=1),
        "--kernel",
        gallery,
    ]
    (row,) = kerneldb.json(*check, status=3)
    fault, seed = re.fullmatch(r"(.*) \(call .*, a probe .*--seed (\d+)", row["message"]).groups()
    (again,) = kerneldb.json(*check, "--seed", seed, status=3)
    assert again["message"].startswith(f"{fault} (call 1 of the real size")
    assert "--seed" in kerneldb(*check, "--seed", "-1", status=2).stderr


def test_an_unsupported_size_is_no_run(kerneldb, gallery):
    kerneldb.env["EXHIBIT"] = "KnowsOneSize"
    done = kerneldb("run", "mean-reduction", "--size", "small", "--kernel", gallery)
    assert "unsupported at this size: dim1 must be 256" in done.stderr
    assert kerneldb.value("SELECT count(*) FROM results") == 0
