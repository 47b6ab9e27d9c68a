"""Turn a command's arguments, requirements files and pip's settings into a goal."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from cuwheel.core.errors import InputError, TransferError
from cuwheel.core.progress import Listener, Progress, null_listener
from cuwheel.fetch.locations import parse_location, redacted
from cuwheel.fetch.pip_config import PipSettings, pip_settings
from cuwheel.operations.arguments import is_manifest
from cuwheel.operations.options import Request
from cuwheel.resolve.goal import Goal
from cuwheel.resolve.session import Session
from cuwheel.sources.files import FileSource, named_wheel
from cuwheel.sources.manifest import ManifestSource
from cuwheel.sources.options import SearchOptions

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
    settings, offline = pip_settings(prefix), request.search.policy.offline
    goal, source = Goal(dependencies=request.dependencies, force=request.force), None
    if manifest is not None:
        source = ManifestSource.load(manifest, request.sources, offline=offline, listener=listener)
        goal = replace(goal, source=source, names=arguments)
        arguments = () if arguments else source.manifest.requirements
    elif request.sources:
        raise InputError("--source is for a manifest's wheels.", "For names, use --find-links or --index.")
    if source and not (arguments or request.requirement_files):
        with Session(listener, settings, request.search, pinned=source.names) as session:
            yield replace(goal, constraints=constraints_of(session, markers)), session
        return
    given = _read_requirements(
        arguments, request.requirement_files, markers, listener, is_manifests=bool(source)
    )
    given.constraints += _configured_constraints(settings, markers, offline=offline)
    index_url = None if "--no-index" in given.switches else given.index_url
    settings = replace(settings.adding("trusted-host", given.trusted_hosts), index_of_file=index_url)
    with Session(listener, settings, _with_sources(request.search, given)) as session:
        yield _with_requirements(goal, source, given), session


def pipeline_goal(source: ManifestSource, markers: Mapping[str, str], session: Session) -> Goal:
    """The goal of a whole environment, whose torch is yet to be chosen."""
    given = _read_requirements(source.manifest.requirements, (), markers, session.listener, is_manifests=True)
    given.constraints += _configured_constraints(session.settings, markers, offline=session.policy.offline)
    return _with_requirements(Goal(source=source.without("torch"), checks_torch=True), source, given)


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


def _read_requirements(
    arguments: Sequence[str],
    files: Sequence[Path],
    markers: Mapping[str, str],
    listener: Listener,
    *,
    is_manifests: bool,
) -> "Requirements":
    from cuwheel.sources.requirements_file import Requirements

    if not (arguments or files or is_manifests):
        raise InputError("Nothing is requested.", "Give a package's name, a wheel, a manifest, or -r FILE.")
    given = Requirements(markers)
    for argument in arguments:
        given.add_requirement(argument) if is_manifests else given.add_argument(argument)
    for path in files:
        given.add_file(path)
    if not (given.requested or is_manifests):
        given.notes.append("No requirement is given that applies to this Python and platform.")
    for note in given.notes:
        listener(Progress("note", note))
    return given


def _with_sources(search: SearchOptions, given: "Requirements") -> SearchOptions:
    no_index = "--no-index" in given.switches
    return replace(
        search,
        indexes=[*search.indexes, *(() if no_index else given.extra_indexes)],
        find_links=[*search.find_links, *given.find_links],
        only_sources=given.only_sources,
        no_index=search.no_index or no_index,
        policy=replace(search.policy, prereleases="--pre" in given.switches),
    )


def _with_requirements(goal: Goal, manifest: ManifestSource | None, given: "Requirements") -> Goal:
    constraints = _without_wheels(given.constraints) if manifest else given.constraints
    places = dict.fromkeys(line.wheel for line in (*given.requested, *constraints))
    wheels = [named_wheel(place) for place in places if place]
    if manifest and wheels:
        fix = f"Install it by itself, or add it to {manifest.title} with `cuwheel pin`."
        raise InputError(f"The wheel {wheels[0].facts.file} cannot be joined with a manifest.", fix)
    return replace(
        goal,
        source=goal.source if manifest else FileSource(wheels),
        requirements=given.requested,
        constraints=constraints,
        requires_hashes=given.requires_hashes,
        formats=given.formats,
    )
