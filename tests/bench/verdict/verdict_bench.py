"""Measures whether kerneldb's verdicts can be believed.

It checks mutants and honest rewrites of KernelBench's problems at `--size small`, and judges the
same modules by KernelBench's own rule. Then it checks every built-in CPU kernel many times over.
"""

import argparse
import collections
import copy
import json
import multiprocessing
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
import variants
from variants import MUTANTS, REWRITES

# A spread of kinds: products, activations, norms, pools, sums, scans, losses, fusions and networks.
PROBLEMS = {
    1: [1, 6, 19, 23, 24, 26, 33, 36, 40, 42, 47, 50, 89, 94, 98],
    2: [1, 3, 9, 12, 14, 22, 33, 52, 62, 73, 76, 99],
    3: [1, 4, 8, 17, 36, 43],
}
LEAST_CAUGHT = 0.98


def load(options, path):
    """Returns the problem at the sizes that kerneldb chooses, and a function that builds models."""
    sys.path.append(str(options.kerneldb.resolve().parents[1] / "lib/kerneldb/python"))
    from kerneldb_torch.problem import Problem
    from kerneldb_torch.settings import Settings
    from kerneldb_torch.shrink import shrink

    settings = Settings("cpu", "fp32")
    settings.apply()
    sizes = shrink(settings, str(path), Problem(str(path), {}).constants)
    problem = Problem(str(path), sizes).module
    return problem, lambda model: settings.build(model, problem)


def agrees(reference, model, inputs, close):
    def outputs(module):
        result = module(*(x.clone() if torch.is_tensor(x) else x for x in inputs))
        return result if isinstance(result, tuple) else [result]

    return all(map(close, outputs(reference), outputs(model)))


def passes_kernelbench(problem, reference, model):
    """Its rule for fp32: five calls on the problem's own inputs, each within 1e-4."""

    def close(expected, given):
        return torch.allclose(expected, given, atol=1e-4, rtol=1e-4)

    return all(agrees(reference, model, problem.get_inputs(), close) for _ in range(5))


def changes_result(problem, reference, model):
    """Whether any output moves by a millionth of the rms, in 20 calls on the problem's inputs or 20
    with one value in 50 of the first negated. It works in float64, so rounding is no change."""
    reference, model = (copy.deepcopy(each).double() for each in (reference, model))

    def widened(x):
        return x.double() if torch.is_tensor(x) and x.is_floating_point() else x

    def close(expected, given):
        rms = max(expected.double().square().mean().sqrt(), 1e-6)  # Zeros may come out as noise.
        return not (expected - given).abs().max() > 1e-6 * rms

    for call in range(40):
        first, *others = map(widened, problem.get_inputs())
        if call >= 20:
            first = torch.where(torch.rand(first.shape) < 0.02, -first, first)
        if not agrees(reference, model, [first, *others], close):
            return True
    return False


def check(options, *words):
    command = [options.kerneldb.resolve(), "check", *words, "--device", "cpu", "--size", "small"]
    done = subprocess.run([*command, "--format", "json"], capture_output=True, text=True)
    if done.returncode not in (0, 3):
        raise RuntimeError(f"{command}\n{done.stderr}")
    return json.loads(done.stdout)


def judge(task):
    """Returns a (variant, passed ours, passed KernelBench's) for each run of one problem."""
    options, path = task
    torch.set_num_threads(1)
    problem, build = load(options, path)
    reference = build(problem.Model)

    def made(name):
        return build(variants.variant(problem.Model, name))

    names = [name for name in MUTANTS if changes_result(problem, reference, made(name))]
    outcomes = []
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(variants.__file__, folder)
        words = ["--problem", path, "--python", sys.executable]
        for name in [*names, *REWRITES]:
            file = Path(folder, f"{name}.py")
            file.write_text(f"import variants\nModelNew = variants.variant(Model, {name!r})\n")
            words += ["--module", file]
        for _ in range(options.runs):
            for row in check(options, *words):
                name, passed = row["implementation"], row["status"] == "passed"
                if not passed and row["status"] != "incorrect_numerical":
                    raise RuntimeError(f"{path}: {name} does not run: {row['message']}")
                if passed == (name in MUTANTS):
                    print(f"  {path.name}: {name}: {row['message'] or 'passed'}", flush=True)
                outcomes.append((name, passed, passes_kernelbench(problem, reference, made(name))))
    return outcomes


def judge_variants(options):
    paths = [
        next(Path(options.kernelbench, f"KernelBench/level{level}").glob(f"{number}_*.py"))
        for level, numbers in PROBLEMS.items()
        for number in numbers
    ]
    paths = options.problems or paths
    runs, ours, theirs = (collections.Counter() for _ in range(3))
    with multiprocessing.get_context("spawn").Pool(options.jobs) as pool:
        for outcomes in pool.imap_unordered(judge, [(options, path) for path in paths]):
            for name, passed, passed_theirs in outcomes:
                for key in (name, "all mutants" if name in MUTANTS else "all rewrites"):
                    runs[key] += 1
                    ours[key] += not passed
                    theirs[key] += not passed_theirs
    print(f"{f'{len(paths)} problems':20}{'runs':>6}{'fail here':>12}{'fail KernelBench':>18}")
    for name in (*MUTANTS, "all mutants", *REWRITES, "all rewrites"):
        print(f"{name:20}{runs[name]:6}{ours[name]:12}{theirs[name]:18}", flush=True)
    return ours["all mutants"] >= LEAST_CAUGHT * runs["all mutants"] and not ours["all rewrites"]


def check_built_ins(options):
    rows = check(options, "--impl", "cpu-baseline", "--impl", "cpu-tuned")
    for row in rows:
        if row["status"] != "passed":
            print(f"  {row['operation']} {row['implementation']}: {row['message']}", flush=True)
    return [row["status"] == "passed" for row in rows]


def judge_built_ins(options):
    with multiprocessing.get_context("spawn").Pool(options.jobs) as pool:
        passes = [x for run in pool.map(check_built_ins, [options] * options.repeats) for x in run]
    print(f"built-in kernels: {sum(passes)} of {len(passes)} checks passed")
    return all(passes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kerneldb", type=Path)
    parser.add_argument("kernelbench", type=Path, help="a checkout")
    parser.add_argument(
        "--problems", nargs="+", type=Path, help="files, in place of the usual ones"
    )
    parser.add_argument("--runs", type=int, default=3, help="of each module")
    parser.add_argument("--repeats", type=int, default=100, help="of each built-in kernel")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    met = [options.runs == 0 or judge_variants(options), judge_built_ins(options)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
