"""Small KernelBench baseline files, for tests that need no outside data."""

import json

MEAN = "48_Mean_reduction_over_a_dimension.py"
MAMBA = "49_Mamba2ReturnFinalState.py"
EAGER = "baseline_time_torch.json"
COMPILED = "baseline_time_torch_compile_inductor_default.json"


def timing(mean=5.0, **changes):
    entry = {"mean": mean, "std": 0.1, "min": mean * 0.9, "max": mean * 1.1, "num_trials": 100}
    return entry | {"hardware": "NVIDIA H200", "device": "cuda:0"} | changes


def write_baseline(folder, problems, name=EAGER, level="level1"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(json.dumps({level: problems}, indent=1))
    return folder / name


def import_mean(kerneldb, entry, date, *flags, name=EAGER, host="lab"):
    """Imports one entry for the mean reduction, and returns how many runs that added."""
    path = write_baseline(kerneldb.folder / host, {MEAN: entry}, name)
    return kerneldb.json("import", path, "--observed-at", date, *flags)[0]["added"]
