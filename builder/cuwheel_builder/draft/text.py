"""Write a drafted recipe as YAML, with a comment on each guess."""

import os
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import yaml

from cuwheel.projects.downloads import is_url
from cuwheel_builder.draft import guess
from cuwheel_builder.draft.origin import Origin
from cuwheel_builder.recipe.model import SourceSpec, TargetGroup
from cuwheel_builder.recipe.sets import default_toolkit

DEFAULT_ARCH = "8.6+PTX"


def draft_text(origin: Origin, group: TargetGroup, beside: Path | None = None) -> str:
    """A local source's path is written relative to `beside`, or else whole."""
    return "".join(f"{line}\n" for line in _lines(origin, group, beside))


def flow(value: object) -> str:
    """Any value on one line."""
    return yaml.safe_dump([value], default_flow_style=True, sort_keys=False, width=1 << 20).strip()[1:-1]


def source_keys(source: SourceSpec, beside: Path | None) -> dict[str, object]:
    keys = {key: value for key, value in asdict(source).items() if value}
    for key in keys.keys() & {"path", "archive"}:
        if beside and not is_url(keys[key]) and Path(keys[key]).anchor == beside.absolute().anchor:
            keys[key] = Path(os.path.relpath(keys[key], beside.resolve())).as_posix()
    return keys


def _lines(origin: Origin, group: TargetGroup, beside: Path | None) -> Iterator[str]:
    unsure = "  # A guess: the source works it out. `cuwheel build --plan` shows the right one."
    yield "# Drafted by cuwheel from the source's files. Check the guesses with `cuwheel build --plan`."
    yield "format: 1"
    yield f"name: {flow(origin.name)}{'' if origin.project.field('name') else unsure}"
    yield f"version: {flow(origin.version)}{'' if origin.project.field('version') else unsure}"
    if declared := guess.license_of(origin):
        yield "# As the source declares. Add the licences of any code that it vendors."
        yield f"license: {flow(declared)}"
    else:
        yield "# The source declares no licence that cuwheel knows. `cuwheel publish` needs a line like this:"
        yield "# license: {expression: MIT, commercial: true}"
    yield f"source: {flow(source_keys(origin.source, beside))}"
    yield f"arch: {DEFAULT_ARCH}  # RTX 30 and 40 natively, and newer GPUs by JIT."
    yield f"targets:  # Its build {'uses' if group.torch else 'does not seem to use'} torch."
    row = {"platform": group.platform, "python": list(group.python), "torch": group.torch, "cuda": group.cuda}
    floors = guess.stable_abis(origin, group)
    if "stable_torch" in floors and group.cuda == default_toolkit(str(group.torch), group.platform):
        del row["cuda"]  # So that it becomes the floor's own.
    yield f"  - {flow({key: value for key, value in row.items() if value})}"
    yield "build:"
    for key, floor in floors.items():
        yield "  # The source keeps to this stable ABI, so one wheel serves this version and all later."
        yield f"  {key}: {flow(floor)}"
    for key, value, reason in guess.build_settings(origin):
        yield f"  # {reason}"
        yield f"  {key}: {flow(value)}"
    yield "# Without `check`, every native module must load. Add check.smoke for `cuwheel test` to run."
