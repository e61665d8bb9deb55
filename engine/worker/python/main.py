"""kerneldb's Python side: `main.py probe|libraries|serve|alone ORDER`."""

import importlib.util
import json
import os
import platform
import runpy
import sys
from pathlib import Path


def probe() -> None:
    """Prints versions as "name=value" lines, without the seconds that importing torch takes."""
    if sys.version_info < (3, 10):  # noqa: UP036
        sys.exit(f"it is Python {platform.python_version()}, and 3.10 or later is needed")
    torch = importlib.util.find_spec("torch")
    if torch is None or torch.origin is None:
        sys.exit("it has no PyTorch")
    version = runpy.run_path(str(Path(torch.origin).with_name("version.py")))
    print(f"python={platform.python_version()}")
    print(f"torch={version['__version__']}")
    print(f"cuda={version.get('cuda') or ''}")
    if importlib.util.find_spec("triton") is not None:
        from importlib import metadata

        for name in ("triton", "pytorch-triton"):
            for package in metadata.distributions(name=name):
                print(f"triton={package.version}")


def libraries() -> None:
    """Prints the folders of NVIDIA's libraries that pip has installed, as a search path."""
    print(os.pathsep.join(str(x) for root in sys.path for x in Path(root).glob("nvidia/*/lib")))


def serve() -> None:
    """Is a fork server, or with an order of its own one plain process. An order has its `role`, its
    `variables`, and its Settings."""
    # An environment that was not activated still has its ninja and compilers there.
    os.environ["PATH"] = f"{os.environ.get('PATH', os.defpath)}:{Path(sys.executable).parent}"
    # A pool of compilers would still be starting up during the timed calls.
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    os.environ.setdefault("KINETO_LOG_LEVEL", "6")  # Or the profiler writes to every module's log.
    from kerneldb_torch import extensions, forking, reference, trace
    from kerneldb_torch.settings import Settings
    from kerneldb_torch.upstream import Upstream
    from kerneldb_torch.worker import Worker

    forking.import_ahead()
    order = json.loads(sys.argv[2] if sys.argv[1] == "alone" else forking.fork_for_each_order())
    role = order.pop("role")
    os.environ.update(order.pop("variables", {}))
    if role == "reference":
        reference.run(Settings(**order))
    extensions.keep_builds()
    trace.note_extensions()
    (Upstream if role == "upstream" else Worker)(Settings(**order)).serve()


if __name__ == "__main__":
    {"probe": probe, "libraries": libraries, "serve": serve, "alone": serve}[sys.argv[1]]()
