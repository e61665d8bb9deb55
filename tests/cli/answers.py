"""What the tests of `best`, `records`, `matrix` and their tables share."""

import fcntl
import os
import pty
import struct
import termios
from contextlib import suppress


def add(kerneldb, table, date, *flags, op="gemm", hardware="Card"):
    """Imports a table of times in milliseconds, whose rows are parted by spaces."""
    axes = ["--axes", "M,N"] if table.startswith("M,N,") else []
    where = [*axes, "--op", op, "--hardware", hardware, "--unit", "ms", "--observed-at", date]
    kerneldb("import", "-", *where, *flags, stdin=table.replace(" ", "\n") + "\n")


def pick(rows, *columns):
    return [tuple(row[column] for column in columns) for row in rows]


def on_terminal(kerneldb, *words, columns=80, color=False):
    """The lines that a terminal of this width shows."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    env = kerneldb.env | {"TERM": "xterm", "NO_COLOR": "" if color else "1"}
    with kerneldb.start(*words, env=env, stdout=theirs, stderr=None) as process:
        os.close(theirs)
        output = b""
        with suppress(OSError):  # That is how a terminal ends.
            while chunk := os.read(ours, 1 << 16):
                output += chunk
    os.close(ours)
    assert process.returncode == 0
    return output.decode().splitlines()
