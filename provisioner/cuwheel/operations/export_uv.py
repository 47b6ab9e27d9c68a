"""Write a plan's wheels into a uv project, so that `uv sync` and `uv run` keep them."""

import re
from collections.abc import Iterator, MutableMapping
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit
from packaging.utils import canonicalize_name
from packaging.version import Version
from tomlkit.exceptions import TOMLKitError

from cuwheel.documents.text import read_text
from cuwheel.errors import InputError
from cuwheel.fetch.locations import parse_location
from cuwheel.machine.model import ABSENT, Machine
from cuwheel.operations.export import first_url
from cuwheel.paths import relative_path
from cuwheel.resolve.plan import InstallPlan
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.channel_file import load_channels
from cuwheel.variants import releases
from cuwheel.variants.markers import marker_environment

_Table = MutableMapping[str, Any]


class _Pin(NamedTuple):
    name: str
    version: str
    marker: str
    source: dict[str, str]
    """Empty for the package index."""


def format_uv(plan: InstallPlan, machine: Machine, project: Path | None) -> tuple[str, list[str]]:
    """The text of `project` with the pins in it and all else as it was, and warnings.

    uv takes a source only for a direct dependency, so each package becomes one.
    """
    base = project.resolve().parent if project else Path.cwd()
    pins = [_pin(each.candidate, machine, base) for each in plan.wheels]
    index, warnings = _torch_index(machine)
    if machine.installed_torch and all(each.name != "torch" for each in pins):
        version = machine.installed_torch if index else Version(machine.installed_torch).public
        pins.append(
            _Pin("torch", version, _platform_marker(machine), {"index": index["name"]} if index else {})
        )
    try:
        document = tomlkit.parse(read_text(project) if project and project.is_file() else "")
        _add(document, pins, index)
    except (TOMLKitError, AttributeError, TypeError, RecursionError) as failure:
        raise InputError(
            f"{project} is not a valid pyproject.toml: {failure}.", "Correct the file."
        ) from None
    return tomlkit.dumps(document), warnings


def _pin(wheel: Candidate, machine: Machine, base: Path) -> _Pin:
    facts, url = wheel.facts, first_url(wheel)
    parts = [] if facts.is_pure else [_platform_marker(machine)]
    if any(tag.abi.startswith("cp") for tag in facts.tags):
        parts.append(f"python_version == '{str(machine.python).rstrip('t')}'")
    source = {"url": url} if url else {}
    if url and isinstance(place := parse_location(url), Path):
        source = {"path": relative_path(place, base)}
    return _Pin(canonicalize_name(wheel.name), str(facts.version), " and ".join(parts), source)


def _platform_marker(machine: Machine) -> str:
    markers = marker_environment(machine.python, str(machine.platform))
    return " and ".join(f"{key} == '{markers[key]}'" for key in ("sys_platform", "platform_machine"))


def _torch_index(machine: Machine) -> tuple[dict[str, Any], list[str]]:
    """The index of the machine's torch, unless the package index has that build."""
    if not (torch := machine.installed_torch):
        return {}, []
    release, local = releases.torch_release(torch), Version(torch).local
    default = (release and release.default) if machine.platform == "linux_x86_64" else ABSENT
    if not local or (machine.torch_cuda == default and re.fullmatch(r"cu\d+|cpu", local)):
        return {}, []
    for channel in load_channels():
        if channel.kind == "index" and channel.is_trusted and "torch" in channel.packages:
            for url, *_ in channel.urls_for(machine):
                return {"name": f"{channel.name}-{local}", "url": url, "explicit": True}, []
    return {}, [f"No channel is known to have torch {torch}, so uv will take the package index's build."]


def _add(document: _Table, pins: list[_Pin], index: dict[str, Any]) -> None:
    project = _table(document, "project")
    if "dependencies" in project.get("dynamic", ()):
        raise InputError("The project's dependencies are dynamic.", "List them under [project] dependencies.")
    uv = _table(_table(document, "tool", is_outer=True), "uv")
    for pin in pins:
        required = project.setdefault("dependencies", tomlkit.array().multiline(True))
        marker = f"; {pin.marker}" if pin.marker else ""
        if not any(each in ("", pin.marker) for _, each in _lines_on(pin.name, required)):
            required.append(pin.name + marker)
        _set_constraint(uv, pin, f"{pin.name}=={pin.version}{marker}")
    for pin in pins:
        _set_source(uv, pin)
    if index and all(each.get("name") != index["name"] for each in uv.get("index", ())):
        uv.setdefault("index", tomlkit.aot()).append(index)


def _set_constraint(uv: _Table, pin: _Pin, line: str) -> None:
    """A wheel that is named by its URL or path needs none."""
    key, is_needed = "constraint-dependencies", pin.source.keys() <= {"index"}
    if is_needed and line not in uv.setdefault(key, tomlkit.array().multiline(True)):
        uv[key].append(line)
    for place, marker in reversed(list(_lines_on(pin.name, uv.get(key, [])))):
        if marker == pin.marker and not (is_needed and uv[key][place] == line):
            del uv[key][place]


def _set_source(uv: _Table, pin: _Pin) -> None:
    """Sources for other platforms stay, so that one export after another can serve several."""
    if not (pin.source or "sources" in uv):
        return
    sources = _table(uv, "sources")
    key = next((each for each in sources if canonicalize_name(each) == pin.name), pin.name)
    old = sources.get(key, [])
    others = [
        each
        for each in (old if isinstance(old, list) else [old])
        if pin.marker and each.get("marker", pin.marker) != pin.marker
    ]
    new = tomlkit.array().multiline(True)
    for source in [
        *others,
        *([pin.source | ({"marker": pin.marker} if pin.marker else {})] if pin.source else []),
    ]:
        new.append(line := tomlkit.inline_table())
        line.update(source)
    if new and new != old:
        sources[key] = new
    elif key in sources and not new:
        del sources[key]


def _table(parent: _Table, name: str, *, is_outer: bool = False) -> _Table:
    if name not in parent:
        parent[name] = tomlkit.table(is_super_table=is_outer or None)
    table: _Table = parent[name]
    return table


def _lines_on(name: str, requirements: list[str]) -> Iterator[tuple[int, str]]:
    """The place and the marker of each requirement on a package."""
    for place, line in enumerate(requirements):
        if canonicalize_name(re.split(r"[^\w.-]", line.strip())[0]) == name:
            yield place, line.partition(";")[2].strip()
