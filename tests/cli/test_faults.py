"""Killed writers, full disks, read-only files and crowds lose nothing."""

import random
import time

import pytest
from faults import READ_ONLY_MODES, assert_sound, file_cap, read_only
from timings import import_mean, timing, write_baseline

RUNS = "SELECT count(*) FROM results"
ENTRIES = 400


def write_host(kerneldb, host, entries=ENTRIES):
    problems = {f"{n}_Own.py": timing(1 + n) for n in range(entries)}
    return write_baseline(kerneldb.folder / host, problems)


def kill_while_writing(kerneldb, words, delay):
    """Kills the command `delay` seconds after its journal appears. True if it had not finished."""
    journal = kerneldb.folder / "kerneldb.sqlite-journal"
    journal.unlink(missing_ok=True)  # The reader before us has rolled back any that mattered.
    with kerneldb.start(*words) as process:
        while process.poll() is None and not journal.exists():
            time.sleep(0.0002)
        time.sleep(delay)
        process.kill()
        process.communicate()
    assert process.returncode in (0, -9)
    return process.returncode != 0


@pytest.mark.parametrize("command", ["import", "merge"])
def test_a_killed_writer_adds_all_or_nothing(kerneldb, command):
    import_mean(kerneldb, timing(), "2026-01-01")
    moments = random.Random(command)
    killed = 0
    for n, latest in enumerate([0, 0.01, 0.02, 0.03, 0.05, 0.08, 0.15]):
        source = write_host(kerneldb, f"host{n}")
        if command == "merge":
            kerneldb("import", source, "--db", f"{n}.sqlite")
            source = f"{n}.sqlite"
        before = kerneldb.value(RUNS)
        interrupted = kill_while_writing(kerneldb, [command, source], moments.uniform(0, latest))
        assert kerneldb.value(RUNS) - before in ((0, ENTRIES) if interrupted else (ENTRIES,))
        killed += interrupted
    assert killed > 0
    assert_sound(kerneldb)


def test_a_killed_run_keeps_whole_runs(kerneldb):
    import_mean(kerneldb, timing(), "2026-01-01")
    sweep = ["run", "mean-reduction", "--impl", "cpu-tuned", "--protocol", "kernelbench"]
    sweep += ["--set", "batch_size=1", "--set", "dim2=8", "--set", "dim1=3,4"]
    for delay in (0, 0.002, 0.05):
        kill_while_writing(kerneldb, sweep, delay)
        assert_sound(kerneldb)
    kerneldb(*sweep, "--resume")
    assert len(kerneldb.json("leaderboard", "--impl", "cpu-tuned")) == 2


def test_a_file_that_cannot_grow_is_left_as_it_was(kerneldb):
    import_mean(kerneldb, timing(), "2026-01-01")
    before = kerneldb.db.read_bytes()
    cap = file_cap(len(before) + 50_000)
    assert (
        "full" in kerneldb("import", write_host(kerneldb, "big"), status=1, preexec_fn=cap).stderr
    )
    assert_sound(kerneldb)
    assert kerneldb.db.read_bytes() == before


@pytest.mark.parametrize("room", [0, 20_000, 200_000])
def test_a_full_disk_leaves_the_file_as_it_was(kerneldb, room):
    """The disk is a small tmpfs, in a mount namespace that ends with the command."""
    in_namespace = ["unshare", "--map-root-user", "--mount"]
    (kerneldb.folder / "disk").mkdir()
    if kerneldb.execute([*in_namespace, "mount", "-t", "tmpfs", "disk", "disk"]).returncode != 0:
        pytest.skip("this system lets no user mount a tmpfs")
    import_mean(kerneldb, timing(), "2026-01-01")
    before = kerneldb.db.read_bytes()
    script = f"""
        mount -t tmpfs -o size={len(before) + room} disk disk && mv kerneldb.sqlite disk || exit
        "$0" list --db disk/kerneldb.sqlite
        "$0" import "$1" --db disk/kerneldb.sqlite
        echo "status $?"
        mv disk/* ."""
    big = write_host(kerneldb, "big")
    done = kerneldb.execute([*in_namespace, "sh", "-c", script, kerneldb.program, big], check=True)
    assert "5.00 ms" in done.stdout
    assert done.stdout.endswith("status 1\n")
    assert "the disk is full" in done.stderr
    assert_sound(kerneldb)
    assert kerneldb.db.read_bytes() == before


@pytest.mark.parametrize("modes", READ_ONLY_MODES)
def test_what_is_read_only_can_still_be_read(kerneldb, modes):
    import_mean(kerneldb, timing(), "2026-01-01")
    more = write_host(kerneldb, "more", 1)
    with read_only(kerneldb, *modes) as obedient:
        for words, status, text in [
            (["list"], 0, "5.00 ms"),
            (["verify"], 0, ""),
            (["import", more], 1, "read-only"),
        ]:
            done = obedient(*words)
            assert text in done.stdout + done.stderr
            assert done.returncode == status


def test_sixteen_writers_beside_a_stalled_reader(kerneldb):
    kerneldb("import", write_host(kerneldb, "first"))
    files = [write_host(kerneldb, f"host{n}", 20) for n in range(16)]
    with kerneldb.start("list", "--format", "json") as reader:
        assert reader.stdout.readline() == "[\n"
        for writer in [kerneldb.start("import", path) for path in files]:
            assert "error" not in writer.communicate()[1]
            assert writer.returncode == 0
        assert reader.poll() is None
        assert reader.stdout.read().count("run_id") == ENTRIES
    assert kerneldb.value(RUNS) == ENTRIES + 16 * 20
    assert_sound(kerneldb)


def test_sixteen_writers_create_one_file(kerneldb):
    files = [write_host(kerneldb, f"host{n}", 5) for n in range(16)]
    for writer in [kerneldb.start("import", path) for path in files]:
        assert "error" not in writer.communicate()[1]
        assert writer.returncode == 0
    assert kerneldb.value(RUNS) == 16 * 5


@pytest.mark.parametrize("damage", ["cut short", "schema overwritten"])
def test_a_damaged_file_is_refused_untouched(kerneldb, damage):
    source = write_host(kerneldb, "lab", 20)
    kerneldb("import", source)
    whole = kerneldb.db.read_bytes()
    damaged = (
        whole[: len(whole) // 2]
        if damage == "cut short"
        else whole[:100] + b"\xff" * 3996 + whole[4096:]
    )
    kerneldb.db.write_bytes(damaged)
    for words in (["list"], ["import", source, "--host", "other"]):
        assert "damaged" in kerneldb(*words, status=1).stderr
    assert kerneldb.db.read_bytes() == damaged
