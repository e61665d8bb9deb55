"""`run --against`, and the gate that follows it."""

import re

import pytest
from repositories import commit, git
from runner_support import MEAN, QUICK, lasting, sizes, write_kernel

RUN = ["run", *MEAN, "--threads", "1"]


def set_time(kerneldb, microseconds):
    (kerneldb.folder / "my include/time_taken.h").write_text(f"#define TAKEN {microseconds}\n")


@pytest.fixture
def repository(kerneldb):
    """Has a kernel whose time is set by a header that only a flag finds. Gives its flags."""
    kernel = write_kernel(kerneldb, "src/mine.c", lasting("TAKEN"))
    (kerneldb.folder / "src/extra.h").write_text('#include <time_taken.h>\n#include "../made.h"\n')
    (kerneldb.folder / "made.h").write_text("// Generated, and so not in git.\n")
    (kerneldb.folder / "my include").mkdir()
    set_time(kerneldb, 1000)
    commit(kerneldb, "src", "my include")
    return [*kernel, "--cflags", "-I 'my include'"]


def test_a_pull_requests_check_is_two_commands(kerneldb, repository):
    base = git(kerneldb, "rev-parse", "HEAD")
    set_time(kerneldb, 1200)
    head = commit(kerneldb, "my include")
    (run,) = kerneldb.json(*RUN, *repository, "--against", "git:HEAD~1", "--project", "p")
    assert (run["verdict"], run["rank"]) == ("regressed", 1)
    assert 1.1 < run["ratio_low"] <= run["ratio"] <= run["ratio_high"] < 1.3
    (change,) = kerneldb.json("gate", status=3)
    assert [change[name] for name in ("ratio", "ratio_low", "verdict")] == [
        run[name] for name in ("ratio", "ratio_low", "verdict")
    ]

    _, old = kerneldb.json("list")
    assert (old["implementation"], old["project"], old["git_commit"]) == ("mine", "p", base)
    assert (old["sitting"], old["standing"], old["run_id"]) == (
        run["sitting"],
        0,
        change["before_run"],
    )
    assert "It is a trial" in kerneldb("show", old["run_id"]).stdout
    assert git(kerneldb, "status", "--porcelain", "--untracked-files=no") == ""
    assert git(kerneldb, "rev-parse", "HEAD") == head
    kerneldb("rerun", old["run_id"], "--dry-run")
    kerneldb("verify")


def test_the_gate_says_when_the_source_did_not_change(kerneldb, repository):
    (run,) = kerneldb.json(*RUN, *repository, "--against", "git:HEAD")
    assert (run["verdict"], run["rank"]) == ("unchanged", 1)
    assert "The source of mine did not change" in kerneldb("gate").stdout
    set_time(kerneldb, 500)
    assert kerneldb.json(*RUN, *repository, "--against", "git:HEAD")[0]["verdict"] == "improved"
    assert "did not change" not in kerneldb("gate").stdout


def test_each_file_has_its_own_baseline_and_a_new_one_has_none(kerneldb, repository):
    other = write_kernel(kerneldb, "other.c", lasting(300))
    commit(kerneldb, "other.c")
    write_kernel(kerneldb, "other.c", "return 1")
    new = write_kernel(kerneldb, "new.c")
    runs = kerneldb.json(*RUN, *repository, *other, *new, "--against", "git:HEAD", status=3)
    assert [run["verdict"] for run in runs] == ["unchanged", "failed", "new"]
    assert [run["ratio"] is None for run in runs] == [False, True, True]
    assert [row["verdict"] for row in kerneldb.json("gate", status=3)] == [
        "failed",
        "new",
        "unchanged",
    ]


def test_a_baseline_that_fails_does_not_fail_its_repair(kerneldb, repository):
    set_time(kerneldb, "no_such_name")
    commit(kerneldb, "my include")
    set_time(kerneldb, 10)
    (run,) = kerneldb.json(*RUN, *repository, "--against", "git:HEAD")
    assert (run["verdict"], run["ratio"]) == ("improved", None)
    assert re.search(r"No time was compared with mine at \w{8}", kerneldb("gate").stdout)


def test_a_built_in_is_stored_but_neither_printed_nor_judged(kerneldb):
    kernel = write_kernel(kerneldb, before=lasting(2000))
    (run,) = kerneldb.json(*RUN, *kernel, "--against", "cpu-tuned", "--label", "pr=1")
    assert (run["implementation"], run["rank"], run["verdict"]) == ("mine", 2, "regressed")
    assert [row["implementation"] for row in kerneldb.json("leaderboard")] == ["cpu-tuned", "mine"]
    for flags in ([], ["--candidate", "pr=1"]):
        assert [row["implementation"] for row in kerneldb.json("gate", *flags, status=3)] == [
            "mine"
        ]
    kerneldb(*RUN, *kernel, "--trial")
    assert "missing" not in [row["verdict"] for row in kerneldb.json("gate", "--strict")]


def test_a_current_revision_stands_and_an_older_one_is_a_trial(kerneldb):
    (first,) = kerneldb.json(*RUN, *write_kernel(kerneldb, "best.c", lasting(500)))
    mine = write_kernel(kerneldb, before=lasting(1000))
    (run,) = kerneldb.json(*RUN, *mine, "--against", "leader")
    leader, _ = kerneldb.json("leaderboard")
    assert (leader["implementation"], leader["sitting"]) == ("best", run["sitting"])
    assert kerneldb.sql("SELECT run_id FROM run_attestations") == [{"run_id": first["run_id"]}]

    (better,) = kerneldb.json(
        *RUN, *write_kernel(kerneldb, "best.c", lasting(250)), "--against", "leader"
    )
    assert (better["verdict"], better["rank"]) == ("improved", 1)
    assert "It is a trial" in kerneldb("show", kerneldb.json("list")[1]["run_id"]).stdout
    kerneldb(*RUN, *mine, "--against", first["run_id"])
    assert kerneldb.json("leaderboard")[0]["run_id"] == better["run_id"]


def test_a_run_serves_at_other_sizes_but_not_for_another_operation(kerneldb):
    (stored,) = kerneldb.json(*RUN, *write_kernel(kerneldb, "best.c"), *QUICK)
    against = ["--impl", "cpu-tuned", "--against", stored["run_id"], *QUICK]
    runs = kerneldb.json(
        "run", "mean-reduction", *sizes(batch_size=1, dim1="8,9", dim2=8), *against
    )
    assert [run["ratio"] > 0 for run in runs] == [True, True]
    assert kerneldb.sql("SELECT * FROM run_attestations") == []
    refused = kerneldb("run", "mamba2", "--size", "small", *against, status=1)
    assert "another operation" in refused.stderr


def test_a_strangers_source_runs_only_when_it_is_trusted(kerneldb, new_kerneldb):
    stranger = new_kerneldb()
    stranger(*RUN, *write_kernel(stranger, "theirs.c", 'fclose(fopen("ran", "w"))'), *QUICK)
    kerneldb("merge", stranger.db)
    command = [*RUN, *write_kernel(kerneldb), *QUICK, "--against", "leader"]
    assert "--trust-source" in kerneldb(*command, status=1).stderr
    assert not (kerneldb.folder / "ran").exists()
    kerneldb(*command, "--trust-source")
    assert (kerneldb.folder / "ran").exists()
    theirs = kerneldb.json("list", "--impl", "theirs")[0]["run_id"]
    assert "--trust-source" in kerneldb(*command[:-1], theirs, status=1).stderr


@pytest.mark.parametrize(
    ("what", "status", "cause"),
    [
        ("leader", 1, "has no leader"),
        ("cpu-tunde", 2, "did you mean 'cpu-tuned'"),
        ("HEAD", 2, "did you mean 'git:HEAD'"),
        ("Leader", 2, "did you mean 'leader'"),
        ("git:", 2, "such as git:HEAD~1"),
        ("git:HEAD~9", 1, "has no commit 'HEAD~9'"),
        ("git:--help", 1, "has no commit '--help'"),
    ],
)
def test_what_cannot_be_run_is_refused_before_anything_is_timed(
    kerneldb, repository, what, status, cause
):
    assert cause in kerneldb(*RUN, *repository, f"--against={what}", status=status).stderr
    assert not (kerneldb.folder / kerneldb.db).exists() or kerneldb.json("list") == []


def test_noise_that_could_hide_a_change_is_inconclusive(kerneldb):
    command = [*RUN, *write_kernel(kerneldb, before=lasting(1000))]
    kerneldb(*command)
    kerneldb(*command)
    (change,) = kerneldb.json("gate")
    assert (change["verdict"], change["noise"] > 0.2) == ("inconclusive", True)
    comment = kerneldb("gate", "--format", "markdown").stdout.replace("\\", "")
    assert "| inconclusive |" in comment
    said = re.search(r"its ratio of ([\d.]+)× has a noise of \d+%", comment)
    assert float(said[1]) == pytest.approx(change["ratio"], abs=0.006)
    assert "run --against" in comment


def test_the_gate_says_when_an_edited_problem_is_why_there_is_no_past(kerneldb, root):
    problem = kerneldb.folder / "problem.cc"
    problem.write_text((root / "examples/rmsnorm/problem.cc").read_text())
    kernel = ["--kernel", root / "examples/rmsnorm/plain.cc"]
    command = ["run", "--problem", problem, *kernel, *sizes(rows=4, columns=64), *QUICK]
    kerneldb(*command)
    assert "was edited" not in kerneldb("gate", status=4).stdout
    problem.write_text(problem.read_text() + "// A comment.\n")
    kerneldb(*command)
    assert "The problem file of rmsnorm was edited" in kerneldb("gate", status=4).stdout


@pytest.mark.parametrize(
    ("flags", "variables"),
    [
        ("-isystem 'my include'", {}),
        ("'-idiraftermy include'", {}),
        ("", {"CPATH": "my include"}),
        ("", {"C_INCLUDE_PATH": "my include"}),
    ],
)
def test_every_search_path_leads_to_the_old_headers(kerneldb, repository, flags, variables):
    set_time(kerneldb, 3000)
    command = [*RUN, *repository[:2], "--cflags", f"-O2 {flags}", "--against", "git:HEAD"]
    (run,) = kerneldb.json(*command, env=kerneldb.env | variables)
    assert run["verdict"] == "regressed"


@pytest.mark.parametrize("is_committed", [False, True])
def test_a_new_header_does_not_hide_the_old_one(kerneldb, repository, is_committed):
    (kerneldb.folder / "first").mkdir()
    (kerneldb.folder / "first/time_taken.h").write_text("#define TAKEN 3000\n")
    commit(kerneldb, "first" if is_committed else "src")
    (run,) = kerneldb.json(*RUN, "--cflags", "-Ifirst", *repository, "--against", "git:HEAD~1")
    assert run["verdict"] == "regressed"


def test_a_baseline_never_gets_todays_version_of_a_header(kerneldb, repository):
    set_time(kerneldb, 3000)
    git(kerneldb, "mv", "my include", "moved")
    command = [*RUN, *repository[:2], "--cflags", "-Imoved", "--against", "git:HEAD"]
    assert "would include today's moved/time_taken.h" in kerneldb(*command).stderr
    kerneldb("gate", status=4)
    assert kerneldb.json(*command, *repository[2:])[0]["verdict"] == "regressed"

    header = kerneldb.folder / "moved/time_taken.h"
    (kerneldb.folder / "src/extra.h").write_text(f'#include "{header}"\n')
    commit(kerneldb, "src", "moved")
    assert kerneldb.json(*command)[0]["verdict"] == "unchanged"
    header.write_text("#define TAKEN 500\n")
    assert "would include today's moved/time_taken.h" in kerneldb(*command).stderr


def test_a_leader_whose_copy_does_not_compile_keeps_its_rank(kerneldb, repository):
    (leader,) = kerneldb.json(*RUN, *repository[:2], "--cflags", "-isystem 'my include'", *QUICK)
    (kerneldb.folder / "my include/time_taken.h").write_text("#error gone\n")
    other = write_kernel(kerneldb, "other.c", lasting(5000))
    (run,) = kerneldb.json(*RUN, *other, "--against", "leader", *QUICK)
    assert (run["verdict"], run["ratio"]) == ("new", None)
    assert kerneldb.json("leaderboard")[0]["run_id"] == leader["run_id"]
    assert "which failed as a baseline (compile_error" in kerneldb("gate", status=4).stdout


def test_resume_skips_only_what_has_a_ratio(kerneldb):
    command = [*RUN, *write_kernel(kerneldb), *QUICK, "--resume"]
    kerneldb(*command)
    assert len(kerneldb.json(*command, "--against", "cpu-tuned")) == 1
    assert kerneldb.json(*command, "--against", "cpu-tuned") == []


def test_the_gate_mentions_a_new_kernel_that_fails(kerneldb, repository):
    kerneldb(*RUN, *write_kernel(kerneldb, "new.c", "oops"), "--against", "git:HEAD", status=3)
    assert "new (compile_error) failed" in kerneldb("gate", status=4).stdout


def test_two_commits_are_compared_by_the_start_of_their_hashes(kerneldb):
    commits, runs = [], []
    for comment in ("// One", "// Two"):
        kernel = write_kernel(kerneldb, "mine.c", f"/* {comment} */")
        commits.append(commit(kerneldb, "mine.c", "extra.h")[:8])
        runs += kerneldb.json(*RUN, *kernel, *QUICK)
    (change,) = kerneldb.json("compare", "--by", "commit", commits[0], commits[1].upper())
    assert [change["before_run"], change["after_run"]] == [run["run_id"] for run in runs]
