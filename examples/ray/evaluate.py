"""Evaluates a folder of modules on a Ray cluster, with one actor for each device.

    evaluate.py PROBLEM.py CANDIDATES/ RESULTS/ [--address ADDRESS]

Each actor keeps a warm evaluator, and a database of its own, because SQLite's locks cannot be
relied on between machines. The files are merged at the end, so all machines must see RESULTS/ and
PROBLEM.py. A run is committed before its result is returned, so an actor that dies loses none. Ray
starts it again and repeats its candidate, which may then have two runs.
"""

import argparse
import functools
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import kerneldb
import ray
from ray.util import ActorPool


class DeviceEvaluator:
    def __init__(self, db: Path, options: dict[str, Any]) -> None:
        # Ray shows an actor only its own GPU.
        device = "cuda" if ray.get_gpu_ids() else "cpu"
        self.start = functools.partial(kerneldb.Evaluator, db, device=device, **options)
        self.evaluator = self.start()

    def evaluate(
        self, name: str, source: str, attempts: int = 2
    ) -> tuple[str, kerneldb.Result | kerneldb.Error]:
        try:
            return name, self.evaluator.evaluate(source, name=name)[0]
        except kerneldb.Error as error:
            if error.kind != "machine" or attempts == 1:
                return name, error
        self.evaluator.close()  # Its server may have been killed.
        self.evaluator = self.start()
        return self.evaluate(name, source, attempts - 1)


def start_actors(results: Path, **options: Any) -> list[Any]:
    """One for each GPU or, if there are none, for each machine."""
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    shares = [{"num_gpus": 1}] * int(sum(node.get("GPU", 0) for node in nodes))
    shares = shares or [{"num_cpus": node["CPU"]} for node in nodes if "CPU" in node]
    actor = ray.remote(max_restarts=3, max_task_retries=3)(DeviceEvaluator)
    return [
        actor.options(**share).remote(results.absolute() / f"device-{number}.sqlite", options)
        for number, share in enumerate(shares)
    ]


def evaluate_all(actors: list[Any], sources: dict[str, str]) -> Iterator[tuple[str, Any]]:
    """Whichever actor is free takes the next candidate."""
    yield from ActorPool(actors).map_unordered(
        lambda actor, name: actor.evaluate.remote(name, sources[name]), list(sources)
    )


def merge(results: Path) -> Path:
    merged = results / "merged.sqlite"
    command = [sys.executable, "-m", "kerneldb", "merge", "--db", str(merged)]
    subprocess.run([*command, *sorted(results.glob("device-*.sqlite"))], check=True)
    return merged


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("problem", "candidates", "results"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--address", help="the cluster's; without it, Ray chooses")
    flags = parser.parse_args()
    flags.results.mkdir(parents=True, exist_ok=True)
    sources = {path.stem: path.read_text() for path in sorted(flags.candidates.glob("*.py"))}

    ray.init(flags.address)
    actors = start_actors(flags.results, problem=flags.problem.absolute(), against="torch-eager")
    for name, result in evaluate_all(actors, sources):
        is_error = isinstance(result, kerneldb.Error)
        print(name, *([result] if is_error else [result["status"], result["speedup"]]))
    merge(flags.results)


if __name__ == "__main__":
    main()
