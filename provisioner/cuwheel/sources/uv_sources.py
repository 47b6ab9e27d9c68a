"""Follow the indexes and sources that a pyproject.toml gives to uv.

One that cannot be followed is an error, since the public package of that name may be a stranger's.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import tomli

from cuwheel.core.errors import InputError
from cuwheel.core.paths import is_file
from cuwheel.documents.text import read_text
from cuwheel.fetch.locations import parse_location
from cuwheel.sources.requirement import UserRequirement, is_for_other_machines, parse_requirement
from cuwheel.variants.names import normalize_name

if TYPE_CHECKING:
    from cuwheel.sources.requirements_file import Requirements

Table = dict[str, Any]

_OF_INDEXES = ("index", "index-url", "extra-index-url", "find-links", "no-index")
_NOT_FOLLOWED = (
    *("tool.uv.override-dependencies", "tool.uv.exclude-dependencies"),
    *(f"tool.uv.pip.{key}" for key in _OF_INDEXES),
    *("tool.poetry.source", "tool.pdm.source", "tool.rye.sources", "tool.pixi.pypi-options"),
)
_EXPORT = "Export a requirements.txt with the tool that manages the project, and give that."


class _Settings(NamedTuple):
    """One file's [tool.uv]."""

    directory: Path
    uv: Table


def load_toml(path: Path, into: "Requirements | None" = None) -> Table:
    try:
        return tomli.loads(into.read(path) if into else read_text(path))
    except (tomli.TOMLDecodeError, RecursionError) as failure:
        raise InputError(f"{path} is not valid TOML: {failure}.", "Correct the file.") from None


def at(table: Any, keys: str) -> Any:
    for key in keys.split("."):
        table = table.get(key) if isinstance(table, dict) else None
    return table


class UvSources:
    """Its methods raise ValueError with a cause and a fix, or whatever a malformed table leads to."""

    def __init__(self, path: Path, document: Table, into: "Requirements") -> None:
        self._path, self._document, self._into = path, document, into
        self._own = _Settings(path.parent, at(document, "tool.uv") or {})
        self._all = [self._own, *self._workspaces()]
        self.names = {
            normalize_name(name) for settings in self._all for name in settings.uv.get("sources", {})
        }

    def refuse_unfollowed(self) -> None:
        keys = [key for key in _NOT_FOLLOWED if at(self._document, key)]
        for name, wanted in (at(self._document, "tool.poetry.dependencies") or {}).items():
            # Poetry writes the others into the wheel, and sync installs that.
            unseen = {"source"} if self._into.for_sync else {"git", "path", "url", "source"}
            if isinstance(wanted, dict) and wanted.keys() & unseen:
                keys.append(f"tool.poetry.dependencies.{name}")
        if keys:
            raise ValueError(f"cuwheel does not follow {keys[0]}, which says what to install.", _EXPORT)

    def add_settings(self) -> None:
        """Add the constraints and indexes. Those of a uv.toml beside a project win over the project's own."""
        for directory, uv in reversed(self._all):
            for line in uv.get("constraint-dependencies", ()):
                self._into.add_line(line, directory, is_constraint=True)
            beside = load_toml(file, self._into) if is_file(file := directory / "uv.toml") else {}
            _add_indexes(
                uv | {key: beside[key] for key in _OF_INDEXES if key in beside}, directory, self._into
            )

    def add(self, line: str, condition: tuple[str, str] | None, chosen: Collection[tuple[str, str]]) -> bool:
        """Add a requirement with its source, and return whether it has one.

        `condition` is the extra or group that has the line, and `chosen` are all that are installed.
        """
        into = self._into
        if is_for_other_machines(line, into.markers):
            return False
        wanted = parse_requirement(line, self._path.parent)
        if wanted.name == "torch" and not into.for_sync:  # It is never installed.
            return False
        for settings, source in self._sources_of(wanted.name):
            conditions = {
                (kind, normalize_name(source[kind])) for kind in ("extra", "group") if kind in source
            }
            if conditions <= {condition, *chosen} and not is_for_other_machines(
                f";{source.get('marker')}", into.markers
            ):
                self._follow(wanted, source, settings)
                return True
        return False

    def _sources_of(self, name: str) -> list[tuple[_Settings, Table]]:
        """A member's own sources for a package replace the workspace's."""
        for settings in self._all:
            for written, value in settings.uv.get("sources", {}).items():
                if normalize_name(written) == name:
                    return [(settings, source) for source in (value if isinstance(value, list) else [value])]
        return []

    def _follow(self, wanted: UserRequirement, source: Table, settings: _Settings) -> None:
        if "index" in source:
            indexes = ((other.directory, index) for other in self._all for index in other.uv.get("index", ()))
            if not (
                named := next((pair for pair in indexes if pair[1].get("name") == source["index"]), None)
            ):
                raise ValueError(f"No [[tool.uv.index]] is named {source['index']}.", "Add it.")
            self._into.only_sources[wanted.name] = _place_of(named[1], named[0])
            self._into.requested.append(wanted)
            return
        found = parse_requirement(f"{wanted.name} @ {self._url_of(wanted.name, source, settings)}")
        wanted = replace(wanted, wheel=found.wheel, project=found.project)
        if not found.project:
            self._into.requested.append(wanted)
            return
        is_editable = bool(found.project.path and source.get("editable", "workspace" in source))
        self._into.add_project(replace(wanted, project=replace(found.project, editable=is_editable)))

    def _url_of(self, name: str, source: Table, settings: _Settings) -> str:
        below = f"#subdirectory={source['subdirectory']}" if "subdirectory" in source else ""
        if "git" in source:
            revision = source.get("rev") or source.get("tag") or source.get("branch")
            return f"git+{source['git'].removeprefix('git+')}{f'@{revision}' if revision else ''}{below}"
        if "url" in source:
            return f"{source['url']}{below}"
        if source.get("workspace"):
            return self._member_named(name).resolve().as_uri()
        if "path" not in source:
            raise ValueError(f"The source of {name} has no git, url, path, workspace or index.")
        return (settings.directory / str(source["path"])).resolve().as_uri()

    def _member_named(self, name: str) -> Path:
        for settings in self._all:
            for directory in (settings.directory, *_members(settings)):
                if normalize_name(at(load_toml(directory / "pyproject.toml"), "project.name") or "") == name:
                    return directory
        raise ValueError(
            f"The workspace has no member named {name}.", "If it is in a submodule, check that out."
        )

    def _workspaces(self) -> Iterator[_Settings]:
        """The uv workspaces above the project that have it as a member."""
        directory = self._path.resolve().parent
        for root in (parent for parent in directory.parents if is_file(parent / "pyproject.toml")):
            settings = _Settings(root, at(load_toml(root / "pyproject.toml"), "tool.uv") or {})
            if directory in _members(settings):
                self._into.read(root / "pyproject.toml")
                yield settings


def _members(workspace: _Settings) -> list[Path]:
    def matching(key: str) -> set[Path]:
        patterns = (str(Path(pattern)) for pattern in at(workspace.uv, f"workspace.{key}") or ())
        return {path for pattern in patterns if pattern != "." for path in workspace.directory.glob(pattern)}

    return sorted(
        path for path in matching("members") - matching("exclude") if is_file(path / "pyproject.toml")
    )


def _add_indexes(uv: Table, base: Path, into: "Requirements") -> None:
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


def _place_of(index: Table, base: Path) -> tuple[Literal["index", "find-links"], str]:
    return "find-links" if index.get("format") == "flat" else "index", str(parse_location(index["url"], base))
