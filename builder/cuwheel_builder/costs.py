"""What each unit of a target cost when it was compiled, kept beside the log across stopped runs."""

import json
from collections.abc import Sequence
from pathlib import Path

from cuwheel.files import write_text
from cuwheel_builder.folders import build_cache
from cuwheel_builder.launcher.plan import Unit
from cuwheel_builder.recipe.targets import Target


def costs_file(target: Target) -> Path:
    return build_cache("logs") / f"{target.slug}.json"


def record_costs(target: Target, total: int, units: Sequence[Unit]) -> None:
    file = costs_file(target)
    compiled = json.loads(file.read_bytes())["compiled"] if file.exists() else {}
    for unit in units:
        if unit.outcome == "compiled":
            compiled[unit.name] = {"cpu_seconds": round(unit.cpu_seconds, 1), "peak_bytes": unit.peak_bytes}
    write_text(file, json.dumps({"units": total, "compiled": compiled}, indent=1, sort_keys=True))
