"""Makes a PyTorch for the CPU pass for one with CUDA, in kerneldb's own Python processes.

With this folder on PYTHONPATH, "cuda" tensors are CPU tensors, and the runner's lie in the memory
of the emulator, which must be in its eager state. Each step that matters is added to the emulator's
trace. Of the work on other streams it knows only ReLU, which is all that the gallery uses there.
"""

import contextlib
import ctypes
import os
import runpy
import sys
import time


def trace(step):
    if path := os.environ.get("KERNELDB_EMULATOR_TRACE"):
        with open(path, "a") as file:
            file.write(f"{os.getpid()} {step}\n")


def replaces(owner, name):
    """The decorated function takes the place of owner.name, and is given the original first."""

    def install(function):
        original = getattr(owner, name)
        setattr(owner, name, lambda *args, **options: function(original, *args, **options))

    return install


def is_cuda(value):
    return isinstance(value, str | torch.device) and str(value).startswith("cuda")


class Stream:
    """Another stream's work is done as late as may be: when something waits for it."""

    cuda_stream = 0
    pending = []

    def __init__(self):
        self.has_waited = False

    def wait_stream(self, other):
        self.has_waited = True
        if self is MAIN:
            finish_other_streams()


def finish_other_streams(device=None):
    while Stream.pending:
        Stream.pending.pop(0)()


MAIN = Stream()
current = [MAIN]


@contextlib.contextmanager
def on_stream(stream):
    current.append(stream)
    yield
    current.pop().has_waited = False


class Event:
    def __init__(self, enable_timing):
        self.seconds = None

    def record(self):
        self.seconds = time.monotonic()

    def elapsed_time(self, later):
        return 1e3 * (later.seconds - self.seconds)

    def synchronize(self):
        pass


def stand_in_for_streams():
    vars(torch.cuda).update(
        Event=Event,
        Stream=Stream,
        stream=on_stream,
        current_stream=lambda device=None: current[-1],
        set_stream=lambda stream: None,
        set_device=lambda device: None,
        synchronize=finish_other_streams,
    )

    @replaces(torch.Tensor, "relu")
    def _(relu, x):
        if current[-1] is MAIN:
            return relu(x)
        if not current[-1].has_waited:  # It runs before the gate opens, on the hidden inputs.
            x = x.view(torch.int32).bitwise_not().view(x.dtype)
        out = torch.zeros_like(x)
        Stream.pending.append(lambda: out.copy_(relu(x)))
        return out

    @replaces(ctypes.CDLL, "__getitem__")
    def _(find, library, name):
        function = find(library, name)
        if name == "KerneldbRelease":  # It waits for the whole GPU.
            function.errcheck = lambda error, *_: finish_other_streams() or error
        return function


def stand_in_for_memory():
    on_host = []  # The addresses of the runner's arenas and scratch memory.

    def is_on_host(tensor):
        return any(tensor.data_ptr() in addresses for addresses in on_host)

    @replaces(torch, "frombuffer")
    def _(frombuffer, *args, **options):
        tensor = frombuffer(*args, **options)
        on_host.append(range(tensor.data_ptr(), tensor.data_ptr() + tensor.nbytes))
        return tensor

    @replaces(torch, "as_tensor")
    def _(as_tensor, memory, **options):
        if not is_cuda(options.get("device")):
            return as_tensor(memory, **options)
        interface = memory.__cuda_array_interface__
        (address, _), (count,) = interface["data"], interface["shape"]
        tensor = torch.frombuffer((ctypes.c_byte * count).from_address(address), dtype=torch.uint8)
        on_host.pop()
        return tensor

    @replaces(torch.Tensor, "to")
    def _(to, tensor, *args, **options):
        if any(map(is_cuda, args)) and is_on_host(tensor):
            trace(f"bus {tensor.nbytes}")
        return to(tensor, *("cpu" if is_cuda(each) else each for each in args), **options)

    @replaces(torch.Tensor, "copy_")
    def _(copy, target, source):
        trace(f"bus {target.nbytes}" if is_on_host(target) != is_on_host(source) else "copy")
        return copy(target, source)

    @replaces(torch, "_foreach_copy_")
    def _(copy, targets, sources):
        trace("copy weights")
        return copy(targets, sources)

    @replaces(torch.utils._device.DeviceContext, "__init__")
    def _(init, context, device):
        init(context, "cpu" if is_cuda(device) else device)

    @replaces(torch, "empty")
    def _(empty, *args, **options):
        return empty(1) if is_cuda(options.get("device")) else empty(*args, **options)


def note_call(module, arguments):
    if type(module).__name__ in ("Model", "ModelNew"):
        trace(f"kernel cudnn_tf32={torch.backends.cudnn.allow_tf32:d}")


if "probe" in sys.orig_argv:
    replaces(runpy, "run_path")(lambda run, path: run(path) | {"cuda": "0.0"})
elif any(word == "serve" or word.endswith("upstream.py") for word in sys.orig_argv):
    import torch
    import torch.utils._device

    stand_in_for_streams()
    stand_in_for_memory()
    torch.compile = lambda model, **options: model
    torch.nn.modules.module.register_module_forward_pre_hook(note_call)
