"""Times four entrants over the ten shapes of the SGEMM example, from an empty cache of builds.

    shapes_bench.py KERNELDB [EARLIER...]

KERNELDB gets them in one command. Each EARLIER build gets a command for each shape.
"""

import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
SHAPES = HERE.parents[2] / "examples/sgemm/shapes.csv"
ROWS = (1, 4, 16)


def seconds_for(program, commands):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copy(HERE / "tiled.cc", folder / "tiled.h")
        for rows in ROWS:
            (folder / f"rows_{rows}.cc").write_text(f'#define ROWS {rows}\n#include "tiled.h"\n')
        environment = os.environ | {"XDG_CACHE_HOME": name, "XDG_STATE_HOME": name}
        run = [Path(program).resolve(), "run", "--problem", HERE / "problem.cc", "--format", "json"]
        run += ["--db", "runs.sqlite", *(f"--kernel=rows_{rows}.cc" for rows in ROWS)]
        start, runs = time.monotonic(), []
        for flags in commands:
            done = subprocess.run([*run, *flags], cwd=folder, env=environment, capture_output=True)
            if done.returncode != 0:
                sys.exit(done.stderr.decode())
            runs += json.loads(done.stdout)
        assert len(runs) == 40
        return time.monotonic() - start


def main(program, *earlier):
    onednn = HERE / "onednn.cc"
    now = seconds_for(program, [["--shapes", SHAPES, "--kernel", f"'{onednn}' -ldnnl"]])
    print(f"one command: {now:.1f} s", flush=True)
    with SHAPES.open() as file:
        sets = [[f"--set={name}={row[name]}" for name in "MNK"] for row in csv.DictReader(file)]
    for each in earlier:
        then = seconds_for(each, [[*x, "--kernel", onednn, "--cflags=-ldnnl"] for x in sets])
        print(f"a loop over {each}: {then:.1f} s, of which that is {now / then:.2f}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
