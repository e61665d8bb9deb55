"""The fork server, whose protocol base/fork_server.h describes.

It imports all that most modules need, and then only forks. It must never start a pool of threads or
touch CUDA, because neither survives a fork.
"""

import contextlib
import gc
import importlib
import os
import socket
from unittest import mock

import torch

from kerneldb_torch import arena

SOCKET = 3
MOST_DESCRIPTORS = 8
LONGEST_ORDER = 1 << 18


def import_ahead() -> None:
    # cpp_extension asks CUDA whether there is a GPU, only to warn if there is none.
    with mock.patch.object(torch.cuda, "is_available", return_value=True):
        for name in ("torch.utils.cpp_extension", "triton.language"):
            with contextlib.suppress(Exception):  # A module that needs it will be told why.
                importlib.import_module(name)


def fork_sibling() -> int:
    """Like os.fork, but the copy becomes our parent's child, and leads a process group."""
    reader, writer = os.pipe()
    if (between := os.fork()) == 0:
        if (copy := os.fork()) == 0:
            os.setpgid(0, 0)
            os.close(reader)
            os.close(writer)
            return 0
        os.write(writer, str(copy).encode())
        os._exit(0)
    os.close(writer)
    with open(reader, "rb") as pipe:
        digits = pipe.read()  # This ends once the copy has its group.
    os.waitpid(between, 0)
    return int(digits)


def take_descriptors(descriptors: list[int]) -> None:
    """None of them is as low as the number that it is to have."""
    output, *others = descriptors
    for number, descriptor in enumerate([output, output, *others], start=1):
        os.dup2(descriptor, number)
    os.closerange(3 + len(others), max(descriptors) + 1)


def fork_for_each_order() -> str:
    """Returns only in a copy, with its order."""
    gc.collect()
    gc.freeze()  # Or each copy's first collection would write to every page of PyTorch's objects.
    server = socket.socket(fileno=SOCKET)
    for _ in range(MOST_DESCRIPTORS):  # This keeps the low numbers from those that we are sent.
        os.dup(0)
    while True:
        message, descriptors, _, _ = socket.recv_fds(server, LONGEST_ORDER, MOST_DESCRIPTORS)
        if not message:
            os._exit(0)
        copy = fork_sibling()
        if copy == 0:
            cpus, _, order = message.decode().partition("\n")
            arena.confine([int(each) for each in cpus.split()])
            server.detach()
            take_descriptors(descriptors)
            return order
        for descriptor in descriptors:
            os.close(descriptor)
        server.send(str(copy).encode())
