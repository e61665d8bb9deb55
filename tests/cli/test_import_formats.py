"""What holds for every format: counts, importing again, schemas, encodings, folders and pipes."""

import gzip
import json
import os
import pty
import re
import subprocess
import time

import pytest
from importing import assert_well_formed, write_files
from records import API

# File, flags, runs, passed, skipped.
FILES = [
    ("evals/s4000_level1/eval_results.json", ["--level", 1], 100, 99, 0),
    ("evals/subset_level1/eval_results.json", ["--level", 1], 54, 24, 0),
    ("evals/one_sample_layout_level2/eval_results.json", ["--level", 2], 96, 6, 0),
    ("google-benchmark/counters.json", [], 234, 234, 0),
    ("google-benchmark/errors.json", [], 30, 20, 0),
    ("google-benchmark/from_2019.json", [], 2, 2, 0),
    ("google-benchmark/mixed_units.json", [], 14, 14, 2),
    ("nvbench/reference.json", [], 88, 88, 38),
    ("nvbench/candidate.json", [], 88, 88, 38),
    ("traces/official.jsonl", [], 3, 3, 0),
    ("traces/from_2025_07.jsonl", [], 129, 129, 0),
    ("liger/from_2024.csv", [], 272 + 138, 272 + 138, 0),
    ("liger/from_2026.csv", [], 549 + 267, 549 + 267, 0),
    ("triton/cross-entropy-fwd-speed-benchmark.csv", ["--unit", "ms"], 12, 12, 0),
    ("triton/cross-entropy-memory-benchmark.csv", ["--unit", "MB"], 12, 12, 0),
    ("triton/rmsnorm-bwd-speed-benchmark.csv", ["--unit", "ms"], 12, 12, 0),
    ("ncu/details.csv", ["--op", "gemv"], 1, 1, 0),
    ("ncu/no_time.csv", ["--op", "gemv"], 1, 1, 0),
]
SMALL = json.dumps(
    {"context": {"date": "2024-05-01"}, "benchmarks": [{"name": "BM_a", "real_time": 5}]}
)


def reversed_keys(value):
    if isinstance(value, dict):
        return {key: reversed_keys(value[key]) for key in reversed(value)}
    return [reversed_keys(item) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize(("name", "flags", "runs", "passed", "skipped"), FILES)
def test_real_files(kerneldb, data, name, flags, runs, passed, skipped):
    (first,) = kerneldb.json("import", data / name, *flags)
    assert (first["added"], first["failed_at_source"]) == (runs, runs - passed)
    assert first["skipped"] == skipped
    assert kerneldb.value("SELECT count(*) FROM results WHERE status = 'passed'") == passed
    (again,) = kerneldb.json("import", data / name, *flags)
    assert (again["added"], again["already_present"]) == (0, runs)
    assert_well_formed(kerneldb, data)


@pytest.mark.parametrize(("name", "flags", "runs"), [FILES[i][:3] for i in (1, 4, 7)])
def test_however_a_file_is_saved_it_gives_the_same_runs(kerneldb, data, name, flags, runs):
    text = (data / name).read_text()
    variants = {
        "bom.json": text.encode("utf-8-sig"),
        "utf16.json": text.encode("utf-16"),
        "utf16-without-mark.txt": text.encode("utf-16-be"),
        "crlf.JSON": text.replace("\n", "\r\n"),
        "minified": json.dumps(json.loads(text), separators=(",", ":")),
        "reordered.json": json.dumps(reversed_keys(json.loads(text)), indent=3),
        "packed.zst": subprocess.check_output(["zstd", "-c"], input=text.encode()),
    }
    write_files(kerneldb.folder / "saved", variants)
    flags = [*flags, "--host", "h", "--campaign", "c", "--impl", "i", "--observed-at", "2026-01-01"]
    kerneldb("import", data / name, *flags)
    counts = [(f["added"], f["already_present"]) for f in kerneldb.json("import", "saved", *flags)]
    assert counts == [(0, runs)] * len(variants)


def test_a_folder_skips_and_lists_what_it_does_not_know(kerneldb):
    others = {
        "notes.txt": "[INFO] started",
        "other.json": '{"benchmarks": [{"stats": {}}]}',
        "empty.json": "",
        "log.jsonl": '{"a": 1}\n{"a": 2}\n',
        "blob.bin": b"\0\0\0\x18\xff\xff\xff\xff" * 9,
    }
    write_files(kerneldb.folder / "in", {"deep/er/out.dat": SMALL, ".git/x.json": "{", **others})
    done = kerneldb("import", "in")
    assert sorted(re.findall(r"skipped (\S+): of no known", done.stderr)) == sorted(others)
    assert "deep/er/out.dat" in done.stdout
    assert "Added 1 run" in done.stdout
    for name in set(others) - {"empty.json", "notes.txt", "blob.bin"}:
        assert "no known format" in kerneldb("import", f"in/{name}", status=1).stderr


def test_a_damaged_file_fails_the_whole_folder(kerneldb):
    write_files(kerneldb.folder / "in", {"a.json": SMALL, "b.json": SMALL[:-9]})
    said = kerneldb("import", "in", status=1).stderr
    assert "b.json" in said
    assert "truncated" in said
    assert not kerneldb.db.exists()


def test_the_summary_of_many_files_is_short_and_a_dry_run_has_it_all(kerneldb):
    deep = kerneldb.folder / "a/long/way/down"
    write_files(deep, {f"entrant{i:02}.json": SMALL for i in range(40)})
    write_files(deep, {f"log{i:02}.txt": "text" for i in range(40)})
    dry = kerneldb("import", deep, "--dry-run")
    assert "would add 40 runs" in dry.stdout
    assert "entrant39" in dry.stdout
    assert "log39" in dry.stderr
    assert not kerneldb.db.exists()
    done = kerneldb("import", deep)
    assert re.search(r"21 more files +21 ", done.stdout)
    assert "Added 40 runs" in done.stdout
    assert "entrant00 or entrant01 or entrant02 or 37 others" in done.stderr
    assert "31 more" in done.stderr
    assert (done.stdout + done.stderr).count("a/long/way/down") == 1


def test_standard_input(kerneldb):
    kerneldb("import", "-", "--impl", "piped", stdin=SMALL)
    assert kerneldb.value("SELECT implementation FROM results") == "piped"
    assert "standard input" in kerneldb("import", "-", stdin="", status=1).stderr
    kerneldb("import", "-", "-", status=2)


def test_a_flag_that_no_file_uses_is_warned_of(kerneldb):
    said = kerneldb("import", "-", "--level", 1, "--hardware", "cpu", stdin=SMALL).stderr
    assert "--level is not used" in said
    assert "--hardware" not in said


def test_a_slow_import_shows_progress_on_a_terminal(kerneldb):
    ours, theirs = pty.openpty()
    kerneldb.env["TERM"] = "xterm"
    with kerneldb.start("import", "-", stdin=subprocess.PIPE, stderr=theirs) as child:
        # More than a pipe holds, so that the program is under way before the pause begins.
        child.stdin.write(SMALL + " " * 2**21)
        child.stdin.flush()
        time.sleep(0.3)
        child.stdin.close()
    assert child.returncode == 0
    assert "%" in os.read(ours, 2**16).decode()
    os.close(ours)
    os.close(theirs)


def labelled(label):
    context = {"num_cpus": 2, "note": label, "date": "2026-01-01T00:00:00+00:00"}
    rows = [{"name": "BM_A/8", "real_time": 5}]
    return json.dumps({"context": context, "benchmarks": rows}, ensure_ascii=False)


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-32", "utf-32-be"]
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_one_accent_amid_english_is_read_in_every_encoding(kerneldb, encoding, pack):
    # A detector that goes by the frequency of letters takes the UTF-8 for Latin-1.
    label = "the time of the kernel and the rest of the testing is in the " * 2000 + "µs – é"
    write_files(kerneldb.folder, {"bench.json": pack(labelled(label).encode(encoding))})
    kerneldb("import", "bench.json")
    assert kerneldb.value("SELECT value FROM run_labels") == label


def test_a_stray_byte_leaves_the_rest_of_utf8_as_it_is(kerneldb):
    text = labelled("Ádám ?").encode().replace(b"?", b"\xe9")
    write_files(kerneldb.folder, {"bench.json": text})
    kerneldb("import", "bench.json")
    assert kerneldb.value("SELECT value FROM run_labels") == "Ádám \ufffd"


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize(("name", "pack"), [("p.yaml", bytes), ("p.yaml.gz", gzip.compress)])
def test_a_ruled_line_does_not_turn_the_byte_order(kerneldb, encoding, name, pack):
    # In the other order, each "─" is a "%".
    project = (
        f"apiVersion: {API}\nkind: SoftwareProject\nmetadata: {{name: p}}\nspec: {{name: é}}\n"
    )
    text = f"# {'─' * 40}\n{project}"
    write_files(kerneldb.folder / "in", {name: pack(text.encode(encoding))})
    assert "skipped" not in kerneldb("import", "in").stderr


def test_an_array_is_not_taken_for_utf16(kerneldb):
    write_files(
        kerneldb.folder, {"a.npy": b"\x93NUMPY\x01\x00v\x00{'descr': '<f4', 'shape': (3,)}"}
    )
    assert "binary file" in kerneldb("import", "a.npy", status=1).stderr


def test_what_was_appended_to_gzip_is_not_dropped(kerneldb):
    write_files(kerneldb.folder, {"bench.gz": gzip.compress(labelled("x").encode()) + b"{}\n"})
    assert "gzip data is damaged" in kerneldb("import", "bench.gz", status=1).stderr


def test_gzip_is_read_from_a_file_a_pipe_or_in_several_members(kerneldb):
    text = labelled("x").encode()
    files = {
        "bench.json.gz": gzip.compress(text),
        "joined.gz": gzip.compress(text[:30]) + gzip.compress(text[30:]),
    }
    write_files(kerneldb.folder, files)
    kerneldb("import", "bench.json.gz")
    assert kerneldb.value("SELECT implementation FROM results") == "bench"
    (account,) = kerneldb.json("import", "joined.gz", "--impl", "bench")
    assert account["already_present"] == 1
    script = 'cat bench.json.gz | "$0" import - --impl bench'
    assert "1 was already" in kerneldb.execute(["sh", "-c", script, kerneldb.program]).stdout


def test_damaged_gzip_is_refused_unless_it_is_a_stranger_in_a_folder(kerneldb):
    # Stored, not deflated: the changed digit leaves valid JSON, which only the checksum gives away.
    packed = gzip.compress(labelled("x").encode(), compresslevel=0)
    files = {"cut.json.gz": packed[:-9], "changed.json.gz": packed.replace(b": 5}", b": 6}")}
    write_files(kerneldb.folder, files)
    assert "truncated" in kerneldb("import", "cut.json.gz", status=1).stderr
    assert "damaged" in kerneldb("import", "changed.json.gz", status=1).stderr
    write_files(kerneldb.folder / "in", {"a.json": SMALL, "console.log.gz": packed[:-9]})
    assert "skipped console.log.gz" in kerneldb("import", "in").stderr
    write_files(kerneldb.folder / "in", {"logs.tgz": packed[:-9]})
    assert "logs.tgz: the gzip data ends too early" in kerneldb("import", "in").stderr
    write_files(kerneldb.folder / "in", files)
    assert "changed.json.gz" in kerneldb("import", "in", status=1).stderr
