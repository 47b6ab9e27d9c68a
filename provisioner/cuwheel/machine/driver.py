"""Ask the NVIDIA driver for its CUDA level and the visible GPUs, from a process that may hang or die."""

import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from cuwheel.arch import Arch

PATIENCE = 30.0
"""Seconds. Waking eight idle GPUs can take ten."""


@dataclass(frozen=True)
class Gpu:
    arch: Arch
    name: str


@dataclass(frozen=True)
class Driver:
    """Empty where none is installed."""

    cuda: str | None = None
    gpus: tuple[Gpu, ...] = ()
    """Those that CUDA_VISIBLE_DEVICES leaves, in the driver's order."""
    problem: str | None = None


class DriverProbe:
    """Starts at once, so that the caller can do other work while the driver wakes."""

    def __init__(self) -> None:
        self._child = subprocess.Popen(
            [sys.executable, "-I", "-S", Path(__file__).with_name("libcuda.py")],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def __enter__(self) -> "DriverProbe":
        return self

    def __exit__(self, *_: object) -> None:
        # Not waited for: a process that is stuck inside the kernel's driver does not die.
        self._child.kill()

    def result(self) -> Driver:
        try:
            output, _ = self._child.communicate(timeout=PATIENCE)
            answer = json.loads(output.splitlines()[-1])
        except subprocess.TimeoutExpired:
            return Driver(problem=f"it gave no answer in {PATIENCE:g} s")
        except (IndexError, ValueError):
            return Driver(problem=f"the process that asked it died with status {self._child.returncode}")
        level = answer.get("level")
        return Driver(
            cuda=f"{level // 1000}.{level % 1000 // 10}" if level else None,
            gpus=tuple(Gpu(Arch(gpu["major"], gpu["minor"]), gpu["name"]) for gpu in answer.get("gpus", ())),
            problem=answer.get("problem"),
        )


def read_driver() -> Driver:
    with DriverProbe() as probe:
        return probe.result()
