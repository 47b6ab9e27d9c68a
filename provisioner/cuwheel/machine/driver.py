"""Ask the NVIDIA driver for its CUDA level and the visible GPUs, from a process that may hang or die."""

import functools
import json
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

from cuwheel.core.cancellation import wait_for
from cuwheel.core.process import child_process
from cuwheel.variants.arch import Arch

TIMEOUT = 30.0
"""Seconds. Waking eight idle GPUs can take ten."""


@dataclass(frozen=True)
class Gpu:
    arch: Arch
    name: str


@dataclass(frozen=True)
class Driver:
    """What the NVIDIA driver reports. It is empty where none is installed."""

    cuda: str | None = None
    gpus: tuple[Gpu, ...] = ()
    """Those that CUDA_VISIBLE_DEVICES leaves, in the driver's order."""
    problem: str | None = None
    described: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """The fields of `Machine` that a machine file gives in place of those that were detected."""


@contextmanager
def probing_driver() -> Iterator[Callable[[], Driver]]:
    """Yield a function that waits for the answer, so that the caller can work while the driver wakes."""
    argv: list[str | Path] = [sys.executable, "-I", "-S", Path(__file__).with_name("libcuda.py")]
    with child_process(argv, stdin=DEVNULL, stdout=PIPE, stderr=DEVNULL) as child:
        yield functools.cache(lambda: _answer_of(child))


def _answer_of(child: "Popen[bytes]") -> Driver:
    try:
        output, _ = wait_for(child.communicate, TIMEOUT)
    except TimeoutError:
        return Driver(problem=f"it gave no answer in {TIMEOUT:g} s")
    try:
        answer = json.loads(output.splitlines()[-1])
    except (IndexError, ValueError):
        return Driver(problem=f"the process that asked it died with status {child.returncode}")
    level = answer.get("level")
    return Driver(
        cuda=f"{level // 1000}.{level % 1000 // 10}" if level else None,
        gpus=tuple(Gpu(Arch(gpu["major"], gpu["minor"]), gpu["name"]) for gpu in answer.get("gpus", ())),
        problem=answer.get("problem"),
    )
