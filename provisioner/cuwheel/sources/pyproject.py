"""Read a project's dependencies from pyproject.toml, with the sources that it gives them for uv.

A source that cannot be followed is an error, since the public package of that name may be a stranger's.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import tomli

from cuwheel.core.errors import InputError
from cuwheel.core.paths import is_file
from cuwheel.documents.text import read_text
from cuwheel.fetch.locations import parse_location
from cuwheel.sources.requirement import is_for_other_machines, parse_requirement
from cuwheel.variants.names import normalize_name

if TYPE_CHECKING:
    from cuwheel.sources.requirements_file import Requirements

_Table = dict[str, Any]

_OF_INDEXES = ("index", "index-url", "extra-index-url", "find-links", "no-index")
_NOT_FOLLOWED = (
    *("tool.uv.override-dependencies", "tool.uv.exclude-dependencies"),
    *(f"tool.uv.pip.{key}" for key in _OF_INDEXES),
    *("tool.poetry.source", "tool.pdm.source", "tool.rye.sources", "tool.pixi.pypi-options"),
)
_EXPORT = "Export a requirements.txt with the tool that manages the project, and give that."


def read_project(path: Path, into: "Requirements") -> None:
    document, first = _load(path), len(into.requested)
    lines = _at(document, "project.dependencies")
    if not (isinstance(lines, list) and all(isinstance(line, str) for line in lines)):
        raise InputError(
            f"{path} has no list of requirements under [project] dependencies.",
            "Add one, or export a requirements.txt with the tool that manages it.",
        )
    where = "dependencies"
    try:
        for number, line in enumerate(lines):
            where = f"dependencies[{number}]"
            into.add_line(line, path.parent)
        where = "[tool]"
        _refuse_unfollowed(path, document, {wanted.name for wanted in into.requested[first:]})
        uv = _at(document, "tool.uv") or {}
        for line in uv.get("constraint-dependencies", ()):
            into.add_line(line, path.parent, is_constraint=True)
        _add_indexes(uv | _uv_toml(path), path.parent, into)
        for number in range(first, len(into.requested)):
            where = f"tool.uv.sources.{into.requested[number].name}"
            _follow_source(uv, number, path.parent, into)
    except ValueError as failure:
        cause, *fix = failure.args
        raise InputError(f"{path}: {where}: {cause}", *fix or ["Correct that line."]) from None
    except (AttributeError, LookupError, TypeError):
        raise InputError(f"{path}: {where} is not as uv documents it.", "Correct the file.") from None


def _load(path: Path) -> _Table:
    try:
        return tomli.loads(read_text(path))
    except (tomli.TOMLDecodeError, RecursionError) as failure:
        raise InputError(f"{path} is not valid TOML: {failure}.", "Correct the file.") from None


def _at(table: Any, keys: str) -> Any:
    for key in keys.split("."):
        table = table.get(key) if isinstance(table, dict) else None
    return table


def _uv_toml(project: Path) -> _Table:
    """The indexes in a uv.toml beside the project, which win over the project's own.

    As in uv, the index that one of `[tool.uv.sources]` names is still the project's.
    """
    settings = _load(path) if is_file(path := project.with_name("uv.toml")) else {}
    return {key: settings[key] for key in _OF_INDEXES if key in settings}


def _refuse_unfollowed(path: Path, document: _Table, names: set[str]) -> None:
    keys = [key for key in _NOT_FOLLOWED if _at(document, key)]
    for name, wanted in (_at(document, "tool.poetry.dependencies") or {}).items():
        if isinstance(wanted, dict) and wanted.keys() & {"git", "path", "url", "source"}:
            keys.append(f"tool.poetry.dependencies.{name}")
    for root, uv in _workspaces(path):
        if names & set(map(normalize_name, uv.get("sources", ()))) or uv.keys() & set(_OF_INDEXES):
            keys.append(f"the sources of the workspace {root}")
    if keys:
        raise ValueError(f"cuwheel does not follow {keys[0]}, which says what to install.", _EXPORT)


def _workspaces(project: Path) -> Iterator[tuple[Path, _Table]]:
    """The uv workspaces above the project that have it as a member."""
    directory = project.resolve().parent
    for root in (parent for parent in directory.parents if is_file(parent / "pyproject.toml")):
        uv = _at(_load(root / "pyproject.toml"), "tool.uv")
        if any(
            directory in root.glob(pattern)
            for pattern in _at(uv, "workspace.members") or ()
            if pattern != "."
        ):
            yield root, uv


def _add_indexes(uv: _Table, base: Path, into: "Requirements") -> None:
    into.index_url = uv.get("index-url", into.index_url)
    into.extra_indexes += uv.get("extra-index-url", ())
    into.find_links += (str(parse_location(place, base)) for place in uv.get("find-links", ()))
    into.switches |= {"--no-index"} if uv.get("no-index") else set()
    for index in uv.get("index", ()):
        kind, url = _place_of(index, base)
        if index.get("default") and (index.get("explicit") or kind != "index"):
            raise ValueError("cuwheel does not follow a default index that is explicit or flat.", _EXPORT)
        if index.get("default"):
            into.index_url = url
        elif not index.get("explicit"):
            (into.extra_indexes if kind == "index" else into.find_links).append(url)


def _place_of(index: _Table, base: Path) -> tuple[Literal["index", "find-links"], str]:
    return "find-links" if index.get("format") == "flat" else "index", str(parse_location(index["url"], base))


def _follow_source(uv: _Table, number: int, base: Path, into: "Requirements") -> None:
    """Give the requirement of this number its wheel or index. torch needs none: it is never installed."""
    wanted = into.requested[number]
    listed = [value for name, value in uv.get("sources", {}).items() if normalize_name(name) == wanted.name]
    sources = [source for value in listed for source in (value if isinstance(value, list) else [value])]
    for source in sources if wanted.name != "torch" else ():
        if source.keys() & {"extra", "group"} or is_for_other_machines(
            f";{source.get('marker')}", into.markers
        ):
            continue
        if "index" in source:
            if not (
                named := [index for index in uv.get("index", ()) if index.get("name") == source["index"]]
            ):
                raise ValueError(f"No [[tool.uv.index]] is named {source['index']}.", "Add it.")
            into.only_sources[wanted.name] = _place_of(named[0], base)
        elif (place := source.get("url") or source.get("path") or "").partition("#")[0].endswith(".whl"):
            place = place if "url" in source else (base / place).absolute().as_uri()
            into.requested[number] = replace(
                wanted, wheel=parse_requirement(f"{wanted.name} @ {place}").wheel
            )
        else:
            raise ValueError(
                "This source is neither a wheel nor an index, and cuwheel installs only wheels.",
                "Make a wheel of it with `cuwheel build` and name that, or install the project with uv.",
            )
