"""Starts the program under restrictions, for the tests of faults and of older files."""

import os
import resource
import subprocess

# Root obeys permissions only without this capability.
OBEDIENT = ["setpriv", "--inh-caps=-all", "--bounding-set=-dac_override"] * (os.getuid() == 0)


def start(kerneldb, *words, before=(), **options):
    return subprocess.Popen(
        [*before, kerneldb.program, *words],
        cwd=kerneldb.folder,
        env=kerneldb.env,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        **options,
    )


def file_cap(size):
    """A preexec_fn: no byte of any file can be written from this offset on."""
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def assert_sound(kerneldb):
    assert kerneldb.value("PRAGMA integrity_check") == "ok"
    kerneldb("verify")
