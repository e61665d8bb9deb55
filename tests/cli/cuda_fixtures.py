"""A pytest plugin: kerneldb with the emulator in place of NVIDIA's libraries."""

import shlex
import shutil
import subprocess
import sys

import pytest
from conftest import PROGRAM
from cuda_support import DEVICE_FILES
from runner_support import copy_installation

BUILD = PROGRAM.parents[1]
OVERLAY = BUILD / "tests/cuda/overlay"


def lay_emulator_over(prefix):
    ignore = shutil.ignore_patterns("starter.so")
    shutil.copytree(OVERLAY, prefix / "lib/kerneldb", ignore=ignore, dirs_exist_ok=True)


@pytest.fixture(scope="session")
def emulated_prefix(new_kerneldb):
    if not OVERLAY.exists():
        pytest.skip("built without CUDA")
    kerneldb = new_kerneldb()
    prefix = kerneldb.folder
    copy_installation(kerneldb, prefix, *DEVICE_FILES)
    lay_emulator_over(prefix)
    return prefix


@pytest.fixture(scope="session")
def unpacked_archive(tmp_path_factory, root):
    """What `make dist` gives, in another folder. Tests copy it before they change it."""
    if not OVERLAY.exists():
        pytest.skip("built without CUDA")
    folder = tmp_path_factory.mktemp("archive") / "another folder"
    folder.mkdir()
    archive = folder / "archive.tar.gz"
    subprocess.run([root / "engine/gpu_check/make-archive", BUILD, archive], check=True)
    assert archive.stat().st_size < 50e6
    subprocess.run(["tar", "xf", archive, "-C", folder], check=True)
    return folder / "kerneldb"


@pytest.fixture
def gpu_check(gpu, unpacked_archive):
    """Runs the archive's gpu-check on the emulator, with its files going to `results`."""
    prefix = shutil.copytree(unpacked_archive, gpu.folder / "un packed")
    lay_emulator_over(prefix)

    def run(*arguments, status=0):
        done = gpu.execute([prefix / "bin/gpu-check", "--out", "results", *arguments])
        assert done.returncode == status, done.stdout + done.stderr
        return done

    return run


@pytest.fixture
def gpu(kerneldb, emulated_prefix, root):
    kerneldb.program = emulated_prefix / "bin/kerneldb"
    del kerneldb.env["CUDA_VISIBLE_DEVICES"]
    kerneldb.env["XDG_CACHE_HOME"] = str(emulated_prefix / "cache")
    nvcc = [sys.executable, root / "tests/cuda/emulating_nvcc.py", OVERLAY.parent]
    kerneldb.env["CUDACXX"] = shlex.join(map(str, nvcc))
    return kerneldb
