"""Turn a command's arguments, requirements files and pip's settings into a goal."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from cuwheel.core.errors import InputError, TransferError
from cuwheel.core.progress import Listener, Progress, null_listener
from cuwheel.fetch.locations import parse_location, redacted
from cuwheel.fetch.pip_config import PipSettings, pip_settings
from cuwheel.operations.arguments import is_manifest
from cuwheel.operations.options import Lines, Request
from cuwheel.resolve.building import with_project
from cuwheel.resolve.goal import Goal
from cuwheel.resolve.session import Session
from cuwheel.sources.files import FileSource, named_wheel
from cuwheel.sources.manifest import ManifestSource
from cuwheel.sources.options import SearchOptions
from cuwheel.variants.names import normalize_name

if TYPE_CHECKING:
    from cuwheel.sources.requirement import UserRequirement
    from cuwheel.sources.requirements_file import Requirements


@contextmanager
def open_goal(
    request: Request, markers: Mapping[str, str], prefix: Path | None, listener: Listener
) -> Iterator[tuple[Goal, Session]]:
    """Yield the goal, and a session that follows pip's settings and the requirements files.

    `markers` and `prefix` are those of the target environment.
    """
    manifest, arguments = request.manifest, request.arguments
    if manifest is None and arguments and is_manifest(arguments[0]):
        manifest, *arguments = arguments
    settings, offline, lines = pip_settings(prefix), request.search.policy.offline, request.lines
    goal, source = Goal(dependencies=request.dependencies, force=request.force), None
    goal = replace(goal, may_build=request.builds.by_name, flags=request.builds.flags)
    if manifest is not None:
        source = ManifestSource.load(manifest, request.sources, offline=offline, listener=listener)
        goal = replace(goal, source=source, names=arguments)
    elif request.sources:
        raise InputError("--source is for a manifest's wheels.", "For names, use --find-links or --index.")
    has_lines = source and not arguments and (source.manifest.requirements or source.manifest.projects)
    if source and not (has_lines or request.requirement_files or lines != Lines()):
        with Session(listener, settings, request.search, pinned=source.names) as session:
            yield replace(goal, constraints=constraints_of(session, markers)), session
        return
    from cuwheel.sources.requirements_file import Requirements

    if not (source or arguments or request.requirement_files or lines.editables or lines.groups):
        raise InputError(
            "Nothing is requested.", "Give a package's name, a wheel, a source, a manifest, or -r FILE."
        )
    given = source.requirements(markers) if source and has_lines else Requirements(markers)
    given.extras, given.groups, given.with_dependencies = lines.extras, lines.groups, request.dependencies
    for argument in () if source else arguments:
        given.add_argument(argument)
    for path in request.requirement_files:
        given.add_file(path)
    add_lines(lines, given)
    if not (given.requested or source):
        given.notes.append("No requirement is given that applies to this Python and platform.")
    for note in given.notes:
        listener(Progress("note", note))
    with open_session(given, settings, request.search, listener) as session:
        yield with_requirements(goal, given, session, is_manifests=bool(source)), session


def add_lines(lines: Lines, given: "Requirements") -> None:
    """Add what the flags say, after the files. As with pip, a group is by default one of ./pyproject.toml."""
    for editable in lines.editables:
        given.add_argument(editable, editable=True)
    for path in lines.constraint_files:
        given.add_file(path, constraints=True)
    if lines.groups and not any(line.startswith("group") for line in given.found):
        from cuwheel.sources.pyproject import read_project

        read_project((given.root or Path()) / "pyproject.toml", given, only_groups=True)
    for names, takes_wheels in (
        *((names, False) for names in lines.no_binary),
        *((names, True) for names in lines.only_binary),
    ):
        given.set_format(names, takes_wheels=takes_wheels)
    given.switches |= {"--pre"} if lines.prereleases else set()
    given.require_all_found()


def open_session(
    given: "Requirements", settings: PipSettings, search: SearchOptions, listener: Listener
) -> Session:
    """A session with the sources that requirements files name."""
    no_index = "--no-index" in given.switches
    search = replace(
        search,
        indexes=[*search.indexes, *(() if no_index else given.extra_indexes)],
        find_links=[*search.find_links, *given.find_links],
        only_sources=given.only_sources,
        no_index=search.no_index or no_index,
        policy=replace(search.policy, prereleases="--pre" in given.switches),
    )
    index_url = None if no_index else given.index_url
    return Session(
        listener,
        replace(settings.adding("trusted-host", given.trusted_hosts), index_of_file=index_url),
        search,
    )


def pipeline_goal(
    source: ManifestSource, markers: Mapping[str, str], session: Session, start: Goal | None = None
) -> Goal:
    """The goal of a whole environment, whose torch is yet to be chosen."""
    goal = replace(start or Goal(), source=source.without("torch"), checks_torch=True)
    return with_requirements(goal, source.requirements(markers), session, is_manifests=True)


def with_requirements(goal: Goal, given: "Requirements", session: Session, *, is_manifests: bool) -> Goal:
    """Add requirements, constraints and named sources to a goal.

    With `is_manifests` the goal's wheels come from a manifest, and no line may name another wheel.
    """
    constraints = [
        *given.constraints,
        *_configured_constraints(session.settings, given.markers, offline=session.policy.offline),
    ]
    constraints = _without_wheels(constraints) if is_manifests else constraints
    lines = [line for line in (*given.requested, *constraints) if line.wheel]
    if not is_manifests:
        goal = replace(
            goal, source=FileSource(map(named_wheel, dict.fromkeys(str(line.wheel) for line in lines)))
        )
    elif lines and not given.for_sync:
        fix = f"Install it by itself, or add it to {goal.source.title} with `cuwheel pin`."
        raise InputError(
            f"The wheel {named_wheel(str(lines[0].wheel)).facts.file} cannot be joined with a manifest.", fix
        )
    goal = replace(
        goal,
        requirements=[line for line in given.requested if not line.project],
        constraints=constraints,
        requires_hashes=given.requires_hashes,
        formats=_configured_formats(session.settings) | given.formats,
        dependencies=goal.dependencies and given.with_dependencies,
        earlier_builds=[*goal.earlier_builds, *given.earlier_builds],
    )
    for line in (line for line in given.requested if line.project):
        goal = with_project(goal, line, session)
    return goal


def _configured_formats(settings: PipSettings) -> dict[str, bool]:
    """pip's `only-binary`, with which people keep a package's code from running."""
    names = (name for word in settings.words("only-binary") for name in word.split(",") if name != ":none:")
    return {name if name == ":all:" else normalize_name(name): True for name in names}


def constraints_of(session: Session, markers: Mapping[str, str]) -> list["UserRequirement"]:
    """pip's configured constraints, for a goal that takes no named wheel."""
    return _without_wheels(_configured_constraints(session.settings, markers, offline=session.policy.offline))


def _configured_constraints(
    settings: PipSettings, markers: Mapping[str, str], *, offline: bool
) -> list["UserRequirement"]:
    """The constraints in the files that pip's `constraint` setting names."""
    if not (places := settings.words("constraint")):
        return []
    from cuwheel.fetch.documents import read_cached
    from cuwheel.sources.requirements_file import Requirements

    found = Requirements(markers)
    for place in map(parse_location, places):
        if isinstance(place, Path):
            found.add_file(place, constraints=True)
        elif (text := read_cached(place, null_listener, offline=offline)) is not None:
            found.add_text(text, redacted(place), None, constraints=True)
        else:
            raise TransferError(
                f"There is no constraints file {redacted(place)}.", "Correct pip's `constraint`."
            )
    if (
        found.requested
        or found.index_url
        or found.extra_indexes
        or found.find_links
        or "--no-index" in found.switches
    ):
        raise InputError(
            f"pip's `constraint` setting names {', '.join(places)}, with requirements or sources in it.",
            "cuwheel takes only constraints from there. Move the rest to pip's settings or to a file for -r.",
        )
    return [replace(constraint, is_setting=True) for constraint in found.constraints]


def _without_wheels(constraints: Iterable["UserRequirement"]) -> list["UserRequirement"]:
    """Make each constraint that names a wheel an error if it binds, since no other may stand in for it."""
    return [replace(line, wheel=None, url=line.wheel) if line.wheel else line for line in constraints]
