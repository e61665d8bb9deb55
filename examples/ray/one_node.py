"""Tries evaluate.py on a cluster of two nodes on this machine's loopback, and kills an actor."""

import os
import sys
import tempfile
from pathlib import Path

# Ray reads these as it is imported. They keep it on the loopback, and from reporting its use.
os.environ |= {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}

import kerneldb  # noqa: E402
import ray  # noqa: E402
from evaluate import evaluate_all, merge, start_actors  # noqa: E402
from ray.cluster_utils import Cluster  # noqa: E402

MODULE = """
import torch

class {name}(torch.nn.Module):
    def forward(self, x):
        return {body}

def get_inputs():
    return [torch.randn(16, 4096)]

def get_init_inputs():
    return []
"""
BODIES = {"x.clamp(min=0)": "passed", "x.abs()": "incorrect_numerical", "(": "compile_error"}


def main() -> None:
    expected = {f"candidate-{n}": list(BODIES.items())[n % len(BODIES)] for n in range(24)}
    sources = {x: MODULE.format(name="ModelNew", body=body) for x, (body, _) in expected.items()}
    node = {"num_cpus": 1, "num_gpus": 0, "node_ip_address": "127.0.0.1"}
    cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
    try:
        cluster.add_node(**node)
        ray.init(cluster.address, _node_ip_address="127.0.0.1")
        with tempfile.TemporaryDirectory() as name:
            problem = Path(name, "19_ReLU.py")
            problem.write_text(MODULE.format(name="Model", body="torch.relu(x)"))
            actors = start_actors(problem.parent, problem=problem, protocol="kernelbench")
            replied = set()
            for candidate, result in evaluate_all(actors, sources):
                print(candidate, result["status"])
                replied.add((result["run_id"], candidate, expected[candidate][1]))
                if len(replied) == len(sources) // 3:
                    print("killing an actor")
                    ray.kill(actors[0], no_restart=False)
            question = "SELECT run_id, implementation, status FROM results"
            stored = {
                tuple(row.values()) for row in kerneldb.query(question, merge(problem.parent))
            }
    finally:
        ray.shutdown()
        cluster.shutdown()
    if len(replied) != len(sources) or not replied <= stored:
        sys.exit(f"missing from the merged file, or with another status: {replied - stored}")
    print(f"All {len(replied)} results are in the merged file, among {len(stored)} runs.")


if __name__ == "__main__":
    main()
