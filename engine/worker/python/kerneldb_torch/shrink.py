"""Finds `--size small` for a problem that names only its full sizes."""

from collections.abc import Mapping

from kerneldb_torch.channel import Refusal, explain
from kerneldb_torch.settings import Settings
from kerneldb_torch.workload import bytes_needed, open_workload

CAPS = (32, 64, 128, 256, 512, 1024)
BATCH = 4
SMALL_BYTES = 3 << 20


def capped(constants: Mapping[str, float], cap: int, batch: int = BATCH) -> dict[str, float]:
    """Halving keeps most sizes multiples of what they were multiples of."""
    values = dict(constants)
    for name, value in constants.items():
        while type(value) is int and value > (batch if name.lower() == "batch_size" else cap):
            value //= 2
        values[name] = value
    return values


def shrink(settings: Settings, path: str, constants: Mapping[str, float]) -> dict[str, float]:
    """The largest sizes within SMALL_BYTES at which the Model runs, else the smallest above."""
    choices: list[dict[str, float]] = []
    for cap in CAPS:
        if capped(constants, cap) not in choices:
            choices.append(capped(constants, cap))
    fitting = 1
    while fitting < len(choices) and bytes_needed(settings, path, choices[fitting]) <= SMALL_BYTES:
        fitting += 1

    all_alike = capped(constants, CAPS[1], batch=CAPS[1])  # Where the batch must equal a size.
    for values in [*choices[:fitting][::-1], *choices[fitting:], all_alike]:
        try:
            open_workload(settings, {"problem": path, "parameters": values}).first_run()
            return values
        except Exception as error:
            reason = explain(error)
    raise Refusal("error", f"it ran at none of the smaller sizes tried ({reason}); use --set")
