"""Folders as they lie, corrections, and imports that go wrong."""

import json
import os
import resource
import sqlite3

import pytest
from bundles import Bundle
from conftest import memory_cap
from importing import pipe, results, write_files

SMALL = {"context": {"date": "2024-05-01"}, "benchmarks": [{"name": "a", "real_time": 5}]}
EVALUATION = {
    "19": {
        "sample_id": 0,
        "compiled": True,
        "correctness": True,
        "runtime": 20,
        "metadata": {"hardware": "NVIDIA L4"},
    }
}
CONFIGURATION = """backend: triton
level: 2
model_name: 'lab/model: large'
precision: bf16
subset: !!python/tuple
- null
- null
"""


def labels(kerneldb):
    rows = kerneldb.sql(
        "SELECT campaign, name, l.value FROM results JOIN run_labels AS l USING (run_id)"
    )
    return {tuple(row.values()) for row in rows}


def test_nothing_in_a_folder_is_dropped_without_a_word(kerneldb):
    console = "[ 50%] Running ./bench\nLoad Average: 0.5\n" + json.dumps(SMALL, indent=1)
    files = {"in/console.json": console, "in/crashed.json": "\n", "in/text.json": "Killed\n"}
    write_files(kerneldb.folder, files | {"elsewhere/a.json": SMALL})
    (kerneldb.folder / "in/linked").symlink_to("../elsewhere")
    (kerneldb.folder / "in/gone.json").symlink_to("nowhere")
    said = kerneldb("import", "in").stderr
    assert results(kerneldb, "implementation, value") == [("console", 5)]
    for words in [
        "passed over 2 lines",
        "crashed.json: the file is empty",
        'text.json: line 1, "Killed"',
        "linked: skipped, since it is a link to a folder",
        "gone.json: skipped, since it is a link to no file",
    ]:
        assert words in said
    write_files(kerneldb.folder, {"cut.json": console[:-5]})
    assert "truncated" in kerneldb("import", "cut.json", status=1).stderr


def test_a_broken_backup_does_not_stop_a_folder(kerneldb):
    whole = json.dumps(EVALUATION)
    files = {
        "eval_results.json": whole,
        "eval_results.json.bad": whole[:-9],
        "eval_results.json~": whole.replace('"sample_id": 0', '"sample_id": "x"'),
        "sound.json.1": SMALL,
    }
    write_files(kerneldb.folder / "m", files)
    assert kerneldb("import", "m", "--level", 1).stderr.count("broken backup") == 2
    assert len(results(kerneldb, "run_id")) == 2
    kerneldb("import", "m/eval_results.json.bad", "--level", 1, status=1)


def test_a_tree_of_campaigns_is_taken_as_it_lies(kerneldb, new_kerneldb):
    files = {f"{name}/eval_results.json": EVALUATION for name in ["a", "b", "c/level3"]} | {
        "a/generation_config.yaml": CONFIGURATION,
        "b/level_1_problem_19_sample_0_kernel.py": "relu = load_inline(name='relu')\n",
        "c/level3/generation_config.yaml": "level: 3\n",
    }
    write_files(kerneldb.folder / "runs", files)
    said = kerneldb("import", "runs").stderr
    assert "skipped" not in said
    assert "the same --host" in said
    assert results(kerneldb, "campaign, problem, dtype") == [
        ("a", "level2/19", "bf16"),
        ("b", "level1/19", "fp32"),
        ("c", "level3/19", "fp32"),
    ]
    assert labels(kerneldb) == {
        ("a", "backend", "triton"),
        ("a", "model", "lab/model: large"),
        ("b", "backend", "cuda"),
    }
    assert "of level 2" in kerneldb("import", "runs/a", "--level", 1, status=1).stderr
    write_files(kerneldb.folder / "runs", {"d/eval_results.json": EVALUATION})
    assert "--level" in kerneldb("import", "runs", status=2).stderr

    one = new_kerneldb()
    folders = [kerneldb.folder / "runs" / name for name in "bd"]
    assert "--host" not in one("import", *folders, "--level", 1, "--host", "l4").stderr
    assert len(set(results(one, "comparison_key"))) == 1
    said = one("import", *folders, "--level", 1, "--host", "l4", "--campaign", "x").stderr
    assert "same campaign and level" in said


def test_a_retracted_run_stands_again_with_the_right_labels(kerneldb):
    pipe(kerneldb, SMALL, "--label", "commit=wrong")
    kerneldb("export", "--bundle", "-o", "before.json")
    kerneldb("retract", "--import", 1, "--note", "The wrong commit")
    assert "stays retracted" in pipe(kerneldb, SMALL, "--label", "commit=wrong")
    text = (kerneldb.folder / "before.json").read_text()
    pipe(kerneldb, text.replace("wrong", "theirs"))
    assert results(kerneldb, "retracted, rank") == [(1, None)]

    (summary,) = kerneldb.json("import", "-", "--label", "commit=right", stdin=json.dumps(SMALL))
    assert (summary["added"], summary["import_id"]) == (1, 2)
    assert results(kerneldb, "retracted, rank") == [(0, 1)]
    assert labels(kerneldb) == {(None, "commit", "right")}
    assert kerneldb.value("SELECT count(*) FROM run_retractions") == 2
    kerneldb("verify")


@pytest.mark.parametrize(
    ("values", "cap", "words"),
    [(80 << 20, 900 << 20, "25,000,000 JSON values"), (12 << 20, 500 << 20, "memory")],
)
def test_a_document_of_many_values_is_refused_and_does_not_abort(kerneldb, values, cap, words):
    capped = memory_cap(cap, resource.RLIMIT_DATA)
    write_files(kerneldb.folder, {"many.json": b"[" + b"{}," * values + b"{}]"})
    said = kerneldb("import", "many.json", status=1, preexec_fn=capped).stderr
    (kerneldb.folder / "many.json").unlink()
    assert words in said or (words == "memory" and capped is None)


def test_a_failed_import_leaves_no_database(kerneldb):
    bundle = Bundle()
    bundle.add()
    bundle.document["operations"] = []
    assert "neither stored nor" in bundle.into(kerneldb, status=1).stderr
    many = {"benchmarks": [{"name": f"a/{i}", "real_time": 1} for i in range(15_000)]}
    write_files(kerneldb.folder / "in", {"a.json": many, "b.json": "{"})
    kerneldb("import", "in", status=1)
    assert not list(kerneldb.folder.glob("kerneldb.sqlite*"))

    pipe(kerneldb, {"context": {"num_cpus": 1}, "benchmarks": []})
    kerneldb("import", "in", status=1)
    assert kerneldb.db.exists()


@pytest.mark.parametrize("redirection", [">&-", ">/dev/full", ">&9"])
def test_a_finished_import_succeeds_without_its_output(kerneldb, redirection):
    write_files(kerneldb.folder, {"a.json": SMALL})
    reading, writing = os.pipe()
    os.close(reading)
    script = f'exec 9>&0 </dev/null; "$0" import a.json {redirection}'
    done = kerneldb.execute(["bash", "-c", script, kerneldb.program], stdin=writing)
    os.close(writing)
    assert done.returncode == 0, done.stderr
    assert "work is done" in done.stderr
    assert results(kerneldb, "value") == [(5,)]


def test_a_manifest_may_spell_utc_as_python_does(kerneldb):
    bundle = Bundle()
    run = bundle.add()
    pipe(kerneldb, json.dumps(bundle.document).replace(":00Z", ":00+00:00"))
    assert results(kerneldb, "run_id") == [(run,)]


def test_a_merged_files_own_views_are_not_run(kerneldb, new_kerneldb):
    theirs = new_kerneldb()
    pipe(theirs, SMALL)
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT max(i) FROM n"
    with sqlite3.connect(theirs.db) as db:
        db.executescript(
            "ALTER TABLE labels RENAME TO kept;"
            f"CREATE VIEW labels AS SELECT ({endless}) AS provenance, 'a' AS name, 'b' AS value"
        )
    assert "view" in kerneldb("merge", theirs.db, status=1, timeout=60).stderr
    assert not kerneldb.db.exists()
