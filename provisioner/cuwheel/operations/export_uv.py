"""Write a plan's wheels into a uv project, so that `uv sync` and `uv run` keep them."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit
from packaging.utils import canonicalize_name
from packaging.version import Version
from tomlkit.exceptions import TOMLKitError

from cuwheel.core.errors import InputError
from cuwheel.core.paths import relative_path
from cuwheel.documents.text import read_text
from cuwheel.fetch.locations import parse_location
from cuwheel.machine.model import ABSENT, Machine
from cuwheel.operations.export import first_url
from cuwheel.operations.uv_project import Pin, UvProject
from cuwheel.resolve.plan import Plan
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.channel_file import load_channels
from cuwheel.variants import releases
from cuwheel.variants.markers import marker_environment


class UvExport(NamedTuple):
    text: str
    changes: list[str]
    """A line for each entry that was added or removed."""
    warnings: list[str]


def format_uv(plan: Plan, machine: Machine, project: Path | None) -> UvExport:
    """The text of `project` with the pins in it, and all else as it was."""
    base = project.resolve().parent if project else Path.cwd()
    pins = [_pin(wheel.candidate, machine, base) for wheel in plan.wheels]
    index, warnings = _torch_index(machine)
    if machine.installed_torch and all(pin.name != "torch" for pin in pins):
        version = machine.installed_torch if index else Version(machine.installed_torch).public
        pins.append(
            Pin("torch", version, _platform_marker(machine), {"index": index["name"]} if index else {})
        )
    try:
        document = tomlkit.parse(read_text(project) if project and project.is_file() else "")
        markers = marker_environment(machine.python, str(machine.platform))
        editor = UvProject(document, markers, f"{_platform_marker(machine)} and {_python_marker(machine)}")
        taken = [pin.name for pin in pins if editor.add(pin)]
        if index and "torch" in taken:
            editor.add_index(index)
    except (TOMLKitError, ValueError, AttributeError, TypeError, RecursionError) as failure:
        raise InputError(
            f"{project} is not a valid pyproject.toml: {failure}.", "Correct the file."
        ) from None
    return UvExport(tomlkit.dumps(document), editor.changes, [*warnings, *editor.warnings])


def _pin(wheel: Candidate, machine: Machine, base: Path) -> Pin:
    facts, url = wheel.facts, first_url(wheel)
    parts = [] if facts.is_pure else [_platform_marker(machine)]
    if any(tag.abi.startswith("cp") for tag in facts.tags):
        parts.append(_python_marker(machine))
    source = {"url": url} if url else {}
    if url and isinstance(place := parse_location(url), Path):
        source = {"path": relative_path(place, base)}
    return Pin(canonicalize_name(wheel.name), str(facts.version), " and ".join(parts), source)


def _platform_marker(machine: Machine) -> str:
    markers = marker_environment(machine.python, str(machine.platform))
    return " and ".join(f"{key} == '{markers[key]}'" for key in ("sys_platform", "platform_machine"))


def _python_marker(machine: Machine) -> str:
    return f"python_version == '{str(machine.python).rstrip('t')}'"


def _torch_index(machine: Machine) -> tuple[dict[str, Any], list[str]]:
    """The index of the machine's torch, unless the package index has that build."""
    if not (torch := machine.installed_torch):
        return {}, []
    release, local = releases.torch_release(torch), Version(torch).local
    default = (release and release.default) if releases.default_has_cuda(torch, machine.platform) else ABSENT
    if not local or (machine.torch_cuda == default and re.fullmatch(r"cu\d+|cpu", local)):
        return {}, []
    for channel in load_channels():
        if channel.kind == "index" and channel.is_trusted and "torch" in channel.packages:
            for url, *_ in channel.urls_for(machine):
                return {"name": f"{channel.name}-{local}", "url": url, "explicit": True}, []
    return {}, [f"No channel is known to have torch {torch}, so uv will take the package index's build."]
