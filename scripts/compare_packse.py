"""Run packse's resolver scenarios through `cuwheel install`, and compare each answer with pip's.

    .venv/bin/python -m scripts.compare_packse SCENARIOS.json

The file has a list `scenarios`. Each has a `name`, what it `requires`, whether it is `satisfiable`, the
versions that pip installed as `expected`, and its `packages`: for each name and version, its `requires`, its
`extras` and whether it is `yanked`. The scenarios are another project's, so they are not in this repository.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path
from typing import Any

import cuwheel
from tests.support.environments import make_env
from tests.support.pipelines import pure_wheel


def write_index(packages: dict[str, Any], index: Path) -> None:
    index.mkdir()
    for name, releases in packages.items():
        (project := index / name).mkdir()
        anchors = []
        for version, release in releases.items():
            extras = release.get("extras", {}).items()
            lines = [f"{line}; extra == '{extra}'" for extra, some in extras for line in some]
            wheel = pure_wheel(
                project, name.replace("-", "_"), version, requires=[*release.get("requires", ()), *lines]
            )
            yanked = " data-yanked" if release.get("yanked") else ""
            anchors.append(f'<a href="{wheel.as_uri()}"{yanked}>{wheel.name}</a>')
        (project / "index.html").write_text("\n".join(anchors))


def answer_to(scenario: dict[str, Any], work: Path) -> dict[str, str] | None:
    """The versions that get installed, or None for a refusal."""
    write_index(scenario["packages"], work / "index")
    (work / "channels.yaml").write_text("channels: []\n")
    os.environ.update(
        PIP_INDEX_URL=(work / "index").as_uri(),
        CUWHEEL_CHANNELS=str(work / "channels.yaml"),
        CUWHEEL_CACHE_DIR=str(work / "cache"),
    )
    env = make_env(work / "env")
    try:
        cuwheel.install(*scenario["requires"], python=env.python)
    except cuwheel.MisfitError:
        return None
    return {name.replace("_", "-"): version for name, version in env.installed().items()}


def main(file: Path) -> int:
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        del os.environ[name]
    os.environ["PIP_CONFIG_FILE"] = os.devnull
    scenarios, agreeing = json.loads(file.read_bytes())["scenarios"], 0
    for scenario in scenarios:
        with tempfile.TemporaryDirectory() as work:
            ours, pips = (
                answer_to(scenario, Path(work)),
                scenario["expected"] if scenario["satisfiable"] else None,
            )
        agreeing += ours == pips
        if ours != pips:
            print(f"{scenario['name']}: cuwheel {ours}, pip {pips}")
    print(f"{agreeing} of {len(scenarios)} agree.")
    return int(agreeing < len(scenarios))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path)
    sys.exit(main(parser.parse_args().file))
