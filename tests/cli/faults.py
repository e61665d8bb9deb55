"""Restrictions to run the program under, for the tests of faults and of older files."""

import os
import resource
from contextlib import contextmanager

# Root obeys permissions only without this capability.
OBEDIENT = ["setpriv", "--inh-caps=-all", "--bounding-set=-dac_override"] * (os.getuid() == 0)
READ_ONLY_MODES = [(0o444, 0o755), (0o644, 0o555)]  # Of the file, and of its folder.


@contextmanager
def read_only(kerneldb, file_mode, folder_mode):
    """Sets the database's modes, and gives a function that runs the program subject to them."""
    kerneldb.db.chmod(file_mode)
    kerneldb.folder.chmod(folder_mode)
    try:
        yield lambda *words, **options: kerneldb.execute(
            [*OBEDIENT, kerneldb.program, *words], **options
        )
    finally:
        kerneldb.folder.chmod(0o755)


def file_cap(size):
    """A preexec_fn: no byte of any file can be written from this offset on."""
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def assert_sound(kerneldb):
    assert kerneldb.value("PRAGMA integrity_check") == "ok"
    kerneldb("verify")
