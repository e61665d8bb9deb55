"""The types of what comes back. They are plain dictionaries, which docs/serving.md describes."""

from typing import Literal, TypedDict


class Diagnostic(TypedDict):
    file: str
    line: int | None
    message: str


class Mismatch(TypedDict):
    output: str
    index: list[int]
    actual: float | None
    expected: float | None
    wrong: int
    compared: int


class Verdict(TypedDict):
    """What every result has, that of a check too."""

    operation: str
    workload: str
    implementation: str
    status: str
    message: str | None
    stage: Literal["compile", "load", "setup", "check", "timing"] | None
    diagnostics: list[Diagnostic]
    mismatch: Mismatch | None
    custom_share: float | None
    operators: dict[str, int]
    log: str
    profile: None  # Only `kerneldb profile` takes one.


class Result(Verdict, total=False):
    """A recorded run has these too, and every other column of the `results` view."""

    run_id: str
    run_digest: str
    campaign: str | None
    sample: int | None
    hardware: str
    latency_ms: float | None
    rank: int | None
    roofline_fraction: float | None
    speedup: float | None
    verdict: str | None
