"""kerneldb's Python side: `main.py probe|libraries`, or `main.py worker|reference JSON`."""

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


def serve(role: str, settings: str) -> None:
    # An environment that was not activated still has its ninja and compilers there.
    os.environ["PATH"] = f"{os.environ.get('PATH', os.defpath)}:{Path(sys.executable).parent}"
    from kerneldb_torch.settings import Settings

    if role == "worker":
        from kerneldb_torch.worker import run
    else:
        from kerneldb_torch.reference import run
    run(Settings(**json.loads(settings)))


if __name__ == "__main__":
    if sys.argv[1:] == ["probe"]:
        probe()
    elif sys.argv[1:] == ["libraries"]:
        libraries()
    else:
        serve(*sys.argv[1:])
