"""Write the table in docs/status.md from docs/status.json.

    .venv/bin/python scripts/write_status.py [--dist dist] [--gpu gpu-results.json]

`--dist` first takes in that directory's wheels and the unit costs in the build cache; `--gpu`, the results
of `cuwheel test --dist dist --json`. A GPU run counts only for the very bytes that ran.
"""

import argparse
import json
from pathlib import Path
from typing import Any

from cuwheel.core.formatting import size_text
from cuwheel.documents.shipped import shipped_files
from cuwheel.manifest.load import load_manifest
from cuwheel_builder.compile.costs import read_costs
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.targets import Target, all_targets

DOCS = Path(__file__).resolve().parent.parent / "docs"
MARK = "<!-- Below this line: written by scripts/write_status.py. -->\n"
COLUMNS = ("Recipe", "Platform", "torch", "CUDA", "Python", "State", "Size", "Units compiled", "CPU", "Peak")

Known = dict[str, dict[str, Any]]


def targets() -> list[Target]:
    return [target for file in shipped_files("recipes") for target in all_targets(load_recipe(str(file)))]


def take_in_builds(known: Known, dist: Path) -> None:
    entries = {entry.file: entry for entry in load_manifest(dist).wheels}
    for target in targets():
        row = known.get(target.file, {})
        if (entry := entries.get(target.file)) and entry.sha256 != row.get("sha256"):
            row = {key: row[key] for key in row if key != "gpu"} | {
                "sha256": entry.sha256,
                "size": entry.size,
            }
        costs = read_costs(target)
        if units := [costs.compiled[name] for name in costs.names if name in costs.compiled]:
            row |= {"units": len(costs.names), "compiled": len(units)}
            row["cpu_seconds"] = round(sum(unit.cpu_seconds for unit in units))
            row["peak_bytes"] = max(unit.peak_bytes for unit in units)
        known |= {target.file: row} if row else {}


def take_in_gpu_run(known: Known, results: dict[str, Any]) -> None:
    passed = {each["sha256"] for each in results["packages"] if each["passed"] and each["has_smoke_test"]}
    for row in known.values():
        if "sha256" in row and row["sha256"] in passed:
            row["gpu"] = f"{results['gpu']}, driver for CUDA {results['driver_cuda']}"


def cells(target: Target, row: dict[str, Any]) -> list[str]:
    states = {"gpu": f"run on {row.get('gpu')}", "sha256": "built and gated", "compiled": "partly compiled"}
    state = next((words for key, words in states.items() if key in row), "never built")
    costs = ["", "", ""]
    if "compiled" in row:
        costs = [
            f"{row['compiled']} of {row['units']}",
            f"{row['cpu_seconds']} s",
            size_text(row["peak_bytes"]),
        ]
    what = [target.recipe.name, target.platform, target.torch or "none", target.cuda, target.python]
    return [*what, state, size_text(row["size"]) if "size" in row else "", *costs]


def page(known: Known) -> str:
    rows = [COLUMNS, ["---"] * len(COLUMNS), *(cells(each, known.get(each.file, {})) for each in targets())]
    introduction = (DOCS / "status.md").read_text().partition(MARK)[0]
    return introduction + MARK + "\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--dist", type=Path)
    parser.add_argument("--gpu", type=Path)
    args = parser.parse_args()
    known = json.loads((DOCS / "status.json").read_bytes())
    if args.dist:
        take_in_builds(known, args.dist)
    if args.gpu:
        take_in_gpu_run(known, json.loads(args.gpu.read_bytes()))
    (DOCS / "status.json").write_text(json.dumps(known, indent=1, sort_keys=True) + "\n")
    (DOCS / "status.md").write_text(page(known))


if __name__ == "__main__":
    main()
