"""Small campaigns as KernelBench evaluates them, and baselines for their problems."""

import json

GPU = "NVIDIA L40S"
PROBLEMS = ["19_ReLU.py", "20_LeakyReLU.py", "21_Sigmoid.py", "22_Tanh.py"]


def sample(number, ms=None, gpu=GPU, compiled=True, **metadata):
    return {
        "sample_id": number,
        "compiled": compiled,
        "correctness": ms is not None,
        "metadata": {"hardware": gpu, **metadata},
        "runtime": ms or -1.0,
        "runtime_stats": {"mean": ms, "num_trials": 100} if ms and ms > 0 else {},
    }


def add_campaign(kerneldb, name, results, *flags, status=0):
    path = kerneldb.folder / name / "eval_results.json"
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(results))
    return kerneldb("import", name, "--level", 1, *flags, status=status)


def add_baseline(kerneldb, host, *flags, ms=12, gpu=GPU, failed=()):
    entry = {"mean": ms, "num_trials": 100, "hardware": gpu}
    level = {name: None if name in failed else entry for name in PROBLEMS}
    kerneldb("import", "-", "--host", host, *flags, stdin=json.dumps({"level1": level}))
