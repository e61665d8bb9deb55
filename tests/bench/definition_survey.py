"""Checks each definition under some folders against its own reference, at its smallest workload.

    definition_survey.py KERNELDB FOLDER...

A definition without workloads gets 3 for each variable axis, and 1 for each scalar.
"""

import collections
import json
import subprocess
import sys
import tempfile
from pathlib import Path


def check(program, definition, module, *flags):
    command = [program, "check", "--problem", definition, "--module", module, "--size", "small"]
    command += ["--device", "cpu", "--format", "json", *flags]
    done = subprocess.run(command, capture_output=True, text=True)
    if not done.stdout:
        return "error", done.stderr.strip()
    (row,) = json.loads(done.stdout)
    return row["status"], row["message"] or ""


def survey(program, path, definition):
    with tempfile.TemporaryDirectory() as folder:
        module = Path(folder, "reference.py")
        subprocess.run([program, "new", path, module], check=True, capture_output=True)
        status, message = check(program, path, module)
        if "needs sizes" not in message:
            is_absent = "neither beside the workloads" in message
            return "its data is absent" if is_absent else f"{status} on its workload", message
        if any(
            each["dtype"].startswith("int") and each["shape"]
            for each in definition["inputs"].values()
        ):
            return "it has no workload, and needs indices", ""
        values = {name: 3 for name, axis in definition["axes"].items() if axis["type"] == "var"}
        values |= {name: 1 for name, each in definition["inputs"].items() if each["shape"] is None}
        status, message = check(
            program, path, module, *(f"--set={k}={v}" for k, v in values.items())
        )
        return f"{status} on made-up sizes", message


def main(program, *folders):
    for folder in folders:
        outcomes = collections.Counter()
        for path in sorted(Path(folder).rglob("*.json")):
            definition = json.loads(path.read_bytes())
            if "reference" in definition:
                outcome, message = survey(program, path, definition)
                outcomes[outcome] += 1
                print(f"{definition['name']}: {outcome} {message[:300]}", flush=True)
        print(folder, dict(outcomes))


if __name__ == "__main__":
    main(*sys.argv[1:])
