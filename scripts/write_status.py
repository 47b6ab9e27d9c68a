"""Write the table in docs/status.md from docs/status.json.

    .venv/bin/python scripts/write_status.py [--dist dist] [--gpu gpu-results.json]

`--dist` first takes in that directory's wheels and the unit costs in the build cache; `--gpu`, the results
of `cuwheel test --dist dist --json`. A GPU run counts only for the very bytes that ran.
"""

import argparse
import json
from pathlib import Path
from typing import Any

from cuwheel.documents.shipped import shipped_files
from cuwheel.manifest.load import load_manifest
from cuwheel_builder.compile.costs import read_costs
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.targets import Target, all_targets

DOCS = Path(__file__).resolve().parent.parent / "docs"
MARK = "<!-- Below this line: written by scripts/write_status.py. -->\n"
COLUMNS = ("Recipe", "Variants", "Pythons", "State", "Units", "CPU s", "Peak GB")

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


def state_of(row: dict[str, Any]) -> str:
    if "gpu" in row:
        return f"ran on an {row['gpu'].removeprefix('NVIDIA ').split()[0].rstrip(',')}"
    return "gated" if "sha256" in row else "partly compiled"


def cells(group: list[Target], known: Known) -> list[str]:
    """Make the row of a recipe's targets that are in one state. The costs are those of a whole build."""
    rows = [known[target.file] for target in group]
    row = max(rows, key=lambda row: row.get("cpu_seconds", 0))
    is_whole = "compiled" in row and row["compiled"] == row["units"]
    costs = [str(row["units"]), str(row["cpu_seconds"]), f"{row['peak_bytes'] / 1e9:.1f}"] if is_whole else []
    system = "" if group[0].platform == "linux_x86_64" else f" on {group[0].platform}"
    variants = dict.fromkeys(target.variant + system for target in group)
    pythons = dict.fromkeys(target.python for target in group)
    what = [group[0].recipe.name, ", ".join(variants), ", ".join(pythons), state_of(row)]
    return [*what, *(costs or ["", "", ""])]


def page(known: Known) -> str:
    groups: dict[tuple[str, ...], list[Target]] = {}
    never: dict[str, list[str]] = {}
    for target in targets():
        if row := known.get(target.file):
            costed = target.variant if "compiled" in row else ""
            groups.setdefault((target.recipe.name, target.platform, costed, state_of(row)), []).append(target)
        else:
            never.setdefault(target.platform, []).append(target.recipe.name)
    rows = [COLUMNS, *(cells(group, known) for group in groups.values())]
    lines = [f"| {' | '.join(row)} |" for row in rows]
    lines[1:1] = ["|---" * len(COLUMNS) + "|"]
    lines += ["", "These recipes have a target that was never built:", ""]
    lines += (f"- {platform}: {', '.join(dict.fromkeys(names))}" for platform, names in never.items())
    introduction = (DOCS / "status.md").read_text().partition(MARK)[0]
    return introduction + MARK + "\n" + "".join(f"{line}\n" for line in lines)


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
