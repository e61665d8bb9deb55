"""Maps the runner's memory with the native worker's code, which also reports faults in it."""

import ctypes
import os
from pathlib import Path

import torch

from kerneldb_torch.channel import Message
from kerneldb_torch.tensors import views

INPUTS, OUTPUTS = 0, 1

library = ctypes.CDLL(str(Path(__file__).parents[1] / "arena.so"), use_errno=True)
library.KerneldbMapArena.argtypes = [ctypes.c_int, ctypes.c_char_p, ctypes.c_int64]
library.KerneldbMapArena.restype = ctypes.c_void_p
library.KerneldbScaleRandomly.argtypes = [
    *[ctypes.c_void_p] * 2,
    ctypes.c_int64,
    *[ctypes.c_float] * 3,
    ctypes.c_uint64,
]


def report_fatal_signals() -> None:
    library.KerneldbReportFatalSignals()


def confine(cpus: list[int]) -> None:
    library.KerneldbConfine((ctypes.c_int * len(cpus))(*cpus), len(cpus))


def scale_randomly(to: torch.Tensor, source: torch.Tensor, *how: float) -> None:
    """Both are dense, in fp32, on the CPU. arena.cc describes the other arguments."""
    library.KerneldbScaleRandomly(to.data_ptr(), source.data_ptr(), to.numel(), *how)


def map_arena(role: int, block: Message) -> int:
    """Its address. Inputs are read-only. It lasts until the next block of this role is mapped."""
    address: int = library.KerneldbMapArena(role, block["path"].encode(), block["bytes"])
    if not address:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), block["path"])
    return address


def map_block(role: int, block: Message) -> dict[str, torch.Tensor]:
    return views((ctypes.c_byte * block["bytes"]).from_address(map_arena(role, block)), block)
