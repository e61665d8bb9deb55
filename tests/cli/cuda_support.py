"""What the tests of the GPU path share: sizes that the emulator can bear, and its trace."""

import re

from runner_support import sizes

TINY_MEAN = sizes(batch_size=2, dim1=40, dim2=21)
TINY_MEAN_RUN = ["mean-reduction", *TINY_MEAN]
TINY_OTHERS = [
    *sizes(input_size=9, hidden_size=5, sequence_length=2, num_layers=1),
    *sizes(seq_len=5, n_embd=8, n_head=1),
    *sizes(seq_length=5, n_heads=1, d_head=3, d_state=2),
]
DEVICE_FILES = ["cpu_*.so", "cuda_*.so", "cuda-worker", "gallery.so"]


def gallery_of(gpu):
    return gpu.program.parents[1] / "lib/kerneldb/gallery.so"


def run_gallery(gpu, name, *flags, status=0):
    gpu.env["KERNELDB_GALLERY"] = name
    library = gallery_of(gpu)
    return gpu.json(
        "run", *TINY_MEAN_RUN, "--kernel", library, "--device", "cuda", *flags, status=status
    )


class Trace:
    """The steps that the emulator is given, by any process, from now on."""

    def __init__(self, gpu):
        self.path = gpu.folder / "trace"
        self.path.write_text("")
        gpu.env["KERNELDB_EMULATOR_TRACE"] = str(self.path)

    def calls(self):
        """Each call begins when the worker shuts the window on L2. For each, the worker's own
        steps, and those of all processes up to the next."""
        calls, worker = [], None
        for line in self.path.read_text().splitlines():
            process, step = line.split(" ", 1)
            if step == "window off":
                worker = process
                calls.append(([], []))
            if calls:
                calls[-1][1].append(step)
            if process == worker and calls[-1][0].count("forget persisting") < 2:
                calls[-1][0].append(step)
        return calls

    def orders(self):
        """The different sequences of steps that calls took, without their sizes."""
        return {", ".join(re.sub(r" \d+$", "", x) for x in own) for own, _ in self.calls()}

    def bytes_over_the_bus(self):
        """For each call, up to the next."""
        return [
            sum(int(step[4:]) for step in steps if step.startswith("bus "))
            for _, steps in self.calls()
        ]


def steps_of_call(kernel, gated=True, after_hold="", after_stop="", at_end=""):
    """As engine/worker/cuda/timer.h describes them. A gated call has two forms."""
    first = "window off, forget persisting, fill, AddChecksum"
    last = f"ReadClocks, {after_stop}AddChecksum, wait, {at_end}AddChecksum, bus, wait, wait"
    last += ", forget persisting"
    if not gated:
        start = "AddChecksum, wait, ReadClocks, fill"
        return {f"{first}, wait, {after_hold}{start}, event, {kernel}, event, {last}"}
    start = f"Invert, wait, Gate, Invert, {after_hold}AddChecksum, ReadClocks, Read"
    return {f"{first}, {start}, event, {kernel}, event, {x}{last}" for x in ("", "event, ")}
