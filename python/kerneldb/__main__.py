"""The `kerneldb` command that pip installs, which becomes the program itself."""

import os
import signal
import sys

from kerneldb.program import environment, find_program


def main() -> None:
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python ignores it, and that would be inherited.
    os.execve(find_program(), ["kerneldb", *sys.argv[1:]], environment())


if __name__ == "__main__":
    main()
