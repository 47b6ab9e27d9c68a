"""What each unit of a target cost when it was compiled, kept beside the log across stopped runs."""

import json
import math
from collections.abc import Collection, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from filelock import FileLock

from cuwheel.core.files import write_text
from cuwheel.projects.cache import build_cache
from cuwheel_builder.launcher.config import Unit
from cuwheel_builder.recipe.model import Recipe
from cuwheel_builder.recipe.targets import Target

_GIB = 1 << 30
# For a C++ unit and a CUDA unit. torch's headers take most of a small unit's time.
_TYPICAL_SECONDS = (3, 15)
_TYPICAL_SECONDS_WITH_TORCH = (30, 80)
_TYPICAL_SECONDS_WHEN_PRUNED = (12, 30)


@dataclass(frozen=True)
class Cost:
    cpu_seconds: float
    peak_bytes: int


@dataclass(frozen=True)
class Costs:
    names: Sequence[str]
    """All of the target's units."""
    compiled: dict[str, Cost]
    """Those that were compiled for it here, and not taken from the cache."""


def read_costs(target: Target) -> Costs:
    try:
        data = json.loads(_file(target).read_bytes())
        compiled = data["compiled"].items()
        costs = {name: Cost(cost["cpu_seconds"], cost["peak_bytes"]) for name, cost in compiled}
        return Costs(data.get("names", []), costs)
    except (FileNotFoundError, ValueError):
        return Costs([], {})


def record_cost(target: Target, names: Sequence[str], unit: Unit) -> None:
    """Units that the source no longer has are forgotten."""
    if unit.outcome == "compiled" and not unit.cached_stages:
        with FileLock(_file(target).with_suffix(".lock")):  # shards may run side by side
            compiled = {name: cost for name, cost in read_costs(target).compiled.items() if name in names}
            compiled[unit.name] = Cost(round(unit.cpu_seconds, 1), unit.peak_bytes)
            write_text(_file(target), json.dumps(asdict(Costs(names, compiled)), indent=1, sort_keys=True))


def understated_memory(recipe: Recipe, units: Sequence[Unit]) -> Iterator[str]:
    """Too low a figure goes unnoticed on a roomy machine, and ends the build on a smaller one."""
    largest = max(units, key=lambda unit: unit.peak_bytes, default=None)
    if largest and not recipe.is_draft and largest.peak_bytes > recipe.build.memory_per_job:
        needed = math.ceil(largest.peak_bytes / _GIB * 10) / 10
        yield (
            f"{largest.name} took {needed:g} GiB, which is more than build.memory_per_job allows for. "
            f"Raise that in {recipe.file}."
        )


def _file(target: Target) -> Path:
    return build_cache("logs") / f"{target.slug}.json"


def likely_cpu_seconds(target: Target, units: Sequence[str], cuda_units: Collection[str]) -> float:
    """Estimate a cold build: from this machine's records, else from the recipe, else from typical units."""
    known = read_costs(target).compiled
    if target.recipe.build.cpu_time and not all(name in known for name in units):
        return target.recipe.build.cpu_time
    return sum(_likely(target, known.get(name), name in cuda_units) for name in units)


def likely_unit_seconds(target: Target, units: Sequence[Unit]) -> dict[str, float]:
    """Estimate each unit, by its key."""
    known = read_costs(target).compiled
    return {unit.key: _likely(target, known.get(unit.name), unit.is_cuda) for unit in units}


def _likely(target: Target, known: Cost | None, is_cuda: bool) -> float:
    with_torch = _TYPICAL_SECONDS_WHEN_PRUNED if target.prunes_headers else _TYPICAL_SECONDS_WITH_TORCH
    return known.cpu_seconds if known else (with_torch if target.torch else _TYPICAL_SECONDS)[is_cuda]
