"""A plan's steps, and what the cache would do for each."""

from __future__ import annotations

from ctypes import POINTER, Structure, byref, c_char_p, c_int, c_size_t, c_uint64
from typing import NamedTuple

from ._library import check, lib

_VERDICTS = ("computed", "refreshed", "reused")


class PlanStep(NamedTuple):
    """One node of a plan."""

    operation: str
    """Such as scan, filter, aggregate or join."""
    detail: str
    """The rest of its line in `explain`."""
    inputs: tuple[int, ...]
    """Places among the steps."""
    verdict: str
    """One of reused, refreshed and computed."""
    bytes: int
    """What a refresh would parse."""
    reason: str


class _Step(Structure):
    """ice_plan_step."""

    _fields_ = (
        ("operation", c_char_p),
        ("detail", c_char_p),
        ("inputs", POINTER(c_size_t)),
        ("input_count", c_size_t),
        ("verdict", c_int),
        ("bytes", c_uint64),
        ("reason", c_char_p),
    )


def plan_steps(table: object) -> list[PlanStep]:
    """The steps of a table's handle."""
    steps, count = POINTER(_Step)(), c_size_t()
    check(lib.ice_explain_steps(table, byref(steps), byref(count)))
    try:
        return [
            PlanStep(
                step.operation.decode(),
                step.detail.decode(errors="replace"),
                tuple(step.inputs[: step.input_count]),
                _VERDICTS[step.verdict],
                step.bytes,
                step.reason.decode(errors="replace"),
            )
            for step in steps[: count.value]
        ]
    finally:
        lib.ice_free(steps)
