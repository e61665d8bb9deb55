"""The runner's memory on the GPU, and the native worker's timer: engine/worker/cuda/library.cc."""

import contextlib
import ctypes
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch

from kerneldb_torch.channel import Message, Refusal
from kerneldb_torch.tensors import view_of


class Block(ctypes.Structure):
    _fields_ = (
        ("host", ctypes.c_void_p),
        ("twin", ctypes.c_char_p),
        ("used_bytes", ctypes.c_int64),
    )


class Timed(ctypes.Structure):
    _fields_ = (
        ("status", ctypes.c_int32),
        ("nanoseconds", ctypes.c_double),
        ("disturbance", ctypes.c_uint),
        ("checksum", ctypes.c_uint64),
        ("violation", ctypes.c_char_p),
    )


@functools.cache
def function(name: str) -> Any:
    found = ctypes.CDLL(str(Path(__file__).parents[2] / "cuda_library.so"))[f"Kerneldb{name}"]
    found.restype = ctypes.c_char_p
    return found


def invoke(name: str, *arguments: Any) -> None:
    if error := function(name)(*arguments):
        text = error.decode()
        raise Refusal("error" if text.startswith("CUDA:") else "out_of_memory", text)


def index_of(device: str) -> int:
    return int(device.partition(":")[2])


class DeviceBytes:
    """What torch.as_tensor takes for memory that it does not own."""

    def __init__(self, address: int, count: int) -> None:
        self.__cuda_array_interface__ = {
            "data": (address, False),
            "shape": (count,),
            "typestr": "|u1",
            "version": 2,
        }


def device_views(device: str, address: int, block: Message) -> dict[str, torch.Tensor]:
    def view(spec: Message) -> torch.Tensor:
        memory = DeviceBytes(address + spec["offset"], spec["bytes"])
        return view_of(torch.as_tensor(memory, device=device), spec)

    return {each["name"]: view(each) for each in block["tensors"]}


@contextlib.contextmanager
def mapped_twin(device: str, block: Message) -> Iterator[dict[str, torch.Tensor]]:
    """All work on the GPU is finished when this ends."""
    address = ctypes.c_void_p()
    twin = Block(None, block["twin"].encode(), block["used_bytes"])
    invoke("Map", index_of(device), ctypes.byref(twin), ctypes.byref(address))
    try:
        yield device_views(device, address.value or 0, block)
    finally:
        invoke("Unmap", address)
