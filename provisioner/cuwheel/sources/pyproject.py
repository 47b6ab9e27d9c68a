"""Read a project's dependencies, extras and groups from pyproject.toml."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from packaging.dependency_groups import resolve_dependency_groups
from packaging.errors import ExceptionGroup
from packaging.requirements import Requirement

from cuwheel.core.errors import InputError
from cuwheel.sources.pip_format import logical_lines
from cuwheel.sources.requirement import is_for_other_machines
from cuwheel.sources.uv_sources import Table, UvSources, at, load_toml
from cuwheel.variants.names import normalize_name

if TYPE_CHECKING:
    from cuwheel.sources.requirements_file import Requirements


class _Line(NamedTuple):
    text: str
    where: str
    """Its key in the file."""
    condition: tuple[str, str] | None = None
    """The extra or the group that it belongs to."""


def read_project(path: Path, into: "Requirements", *, only_groups: bool = False) -> None:
    document = load_toml(path, into)
    into.projects_read.add(path.resolve())
    with _errors(path, "[project]"):
        extras = _extras(path, document, into)
        into.found |= {f"extra {name}" for name in extras}
        into.found |= {f"group {normalize_name(name)}" for name in document.get("dependency-groups", ())}
        own = None if only_groups else _dependencies(path, document, into)
        if own is None and not (into.for_sync or into.groups):
            raise InputError(
                f"{path} has no list of requirements under [project] dependencies.",
                "To install the project with all that its build says it needs, give its directory.",
            )
        lines = [*(own or ()), *_of_groups(document, into.groups)]
        lines = list(_with_extras(lines, () if only_groups else into.extras, extras, document, into))
        into.python += filter(None, [at(document, "project.requires-python")])
    with _errors(path, "[tool]"):
        sources = UvSources(path, document, into)
        sources.refuse_unfollowed()
        sources.add_settings()
    for line in lines:
        with _errors(path, line.where):
            if not sources.add(line.text, line.condition, _chosen(into.extras, into.groups)):
                into.add_line(line.text, path.parent)


def follow_sources(path: Path, chosen: Collection[str], into: "Requirements") -> None:
    """Of a project that is installed, add only the dependencies for which it gives uv a source."""
    if path.resolve() in into.projects_read:
        return
    into.projects_read.add(path.resolve())
    document = load_toml(path, into)
    with _errors(path, "[tool.uv.sources]"):
        if not (sources := UvSources(path, document, into)).names:
            return
        own = _dependencies(path, document, into) or []
        for line in _with_extras(own, chosen, _extras(path, document, into), document, into):
            sources.add(line.text, line.condition, _chosen(chosen, ()))


@contextmanager
def _errors(path: Path, where: str) -> Iterator[None]:
    try:
        yield
    except ExceptionGroup as failures:
        raise InputError(
            f"{path}: [dependency-groups]: {failures.exceptions[0]}", "Correct the file."
        ) from None
    except ValueError as failure:
        cause, *fix = failure.args
        raise InputError(f"{path}: {where}: {cause}", *fix or ["Correct that line."]) from None
    except (AttributeError, LookupError, TypeError):
        raise InputError(f"{path}: {where} is not as its tool documents it.", "Correct the file.") from None


def _chosen(extras: Collection[str], groups: Collection[str]) -> set[tuple[str, str]]:
    return {
        (kind, normalize_name(name))
        for kind, names in (("extra", extras), ("group", groups))
        for name in names
    }


def _dependencies(path: Path, document: Table, into: "Requirements") -> list[_Line] | None:
    """None where only the project's build can tell."""
    if "dependencies" not in (at(document, "project.dynamic") or ()):
        written = at(document, "project.dependencies")
        return None if written is None else _lines(written, "dependencies")
    files = at(document, "tool.setuptools.dynamic.dependencies.file") or at(
        document, "tool.hatch.metadata.hooks.requirements_txt.files"
    )
    return _lines(_in_files(files, path, into), "dynamic dependencies") if files else None


def _extras(path: Path, document: Table, into: "Requirements") -> dict[str, list[_Line]]:
    written = dict(at(document, "project.optional-dependencies") or {})
    for name, place in (at(document, "tool.setuptools.dynamic.optional-dependencies") or {}).items():
        written[name] = _in_files(place["file"], path, into)
    return {
        normalize_name(name): _lines(lines, f"optional-dependencies.{name}", ("extra", normalize_name(name)))
        for name, lines in written.items()
    }


def _of_groups(document: Table, asked: Collection[str]) -> Iterator[_Line]:
    groups = document.get("dependency-groups", {})
    for name in (name for name in groups if normalize_name(name) in map(normalize_name, asked)):
        lines = list(resolve_dependency_groups(groups, name))
        yield from _lines(lines, f"dependency-groups.{name}", ("group", normalize_name(name)))


def _with_extras(
    lines: list[_Line],
    chosen: Collection[str],
    extras: dict[str, list[_Line]],
    document: Table,
    into: "Requirements",
) -> Iterator[_Line]:
    """Add the chosen extras. A requirement on the project itself stands for more of them."""
    left = dict(extras)
    waiting = [*lines, *(line for name in chosen for line in left.pop(normalize_name(name), ()))]
    own = normalize_name(at(document, "project.name") or "")
    for line in waiting:
        if _name_of(line.text) != own:
            yield line
        elif not is_for_other_machines(line.text, into.markers):
            waiting += (
                more for name in Requirement(line.text).extras for more in left.pop(normalize_name(name), ())
            )


def _name_of(line: str) -> str | None:
    try:
        return normalize_name(Requirement(line).name)
    except (ValueError, RecursionError):
        return None


def _lines(written: Any, key: str, condition: tuple[str, str] | None = None) -> list[_Line]:
    if not (isinstance(written, list) and all(isinstance(line, str) for line in written)):
        raise ValueError(f"{key} is no list of requirements.")
    return [_Line(line, f"{key}[{number}]", condition) for number, line in enumerate(written)]


def _in_files(names: str | list[str], project: Path, into: "Requirements") -> list[str]:
    texts = (into.read(project.parent / name) for name in ([names] if isinstance(names, str) else names))
    return [line for text in texts for _, line in logical_lines(text) if not line.startswith("-")]
