"""Signals to kerneldb or to its worker are no kernel's failure."""

import os
import re
import signal
from pathlib import Path

import pytest
from runner_support import MEAN, QUICK, processes_of, wait_until, write_kernel

# At 41 columns it says so, and hangs in two processes, unless the file `go` exists.
HANG = 'if (shape[2] == 41 && access("go", F_OK)) { fopen("hung", "w"); fork(); pause(); }'
TELL_PID = 'FILE* f = fopen("w", "w"); fprintf(f, "%d", getpid()); fclose(f); rename("w", "pid");'
SWEEP = ["mean-reduction", "--size", "small", "--set", "dim1=8", "--set", "dim2=40,41,42"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupt_keeps_finished_runs_and_leaves_no_process(kerneldb, number):
    kerneldb.env["TMPDIR"] = str(kerneldb.folder)
    command = ["run", *SWEEP, *write_kernel(kerneldb, before=HANG), *QUICK]
    with kerneldb.start(*command) as process:
        wait_until((kerneldb.folder / "hung").exists)
        process.send_signal(number)
        assert process.wait() == -number
    wait_until(lambda: processes_of(kerneldb) == [])
    assert kerneldb.sql("SELECT status FROM results") == [{"status": "passed"}]
    if number == signal.SIGINT:
        (kerneldb.folder / "go").touch()
        resumed = kerneldb.json(*command, "--resume")
        assert [re.search(r"dim2 = (\d+)", run["workload"])[1] for run in resumed] == ["41", "42"]


def test_a_worker_that_is_preempted_has_not_failed(kerneldb):
    before = TELL_PID + "pause()"
    with kerneldb.start("run", *MEAN, *write_kernel(kerneldb, before=before)) as process:
        wait_until((kerneldb.folder / "pid").exists)
        os.kill(int((kerneldb.folder / "pid").read_text()), signal.SIGTERM)
        assert process.wait() == -signal.SIGTERM
    assert kerneldb.value("SELECT count(*) FROM results") == 0


def test_a_worker_that_is_continued_from_outside_has_not_failed(kerneldb):
    before = TELL_PID + 'while (access("go", F_OK)) usleep(1000)'
    with kerneldb.start("check", *MEAN, *write_kernel(kerneldb, before=before)) as process:
        wait_until((kerneldb.folder / "pid").exists)
        worker = int((kerneldb.folder / "pid").read_text())
        process.send_signal(signal.SIGSTOP)
        (kerneldb.folder / "go").touch()
        wait_until(lambda: ") T " in Path(f"/proc/{worker}/stat").read_text())
        os.kill(worker, signal.SIGCONT)
        process.send_signal(signal.SIGCONT)
        assert process.wait() == 0
