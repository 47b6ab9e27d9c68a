"""Turn a command's arguments into a request for the resolver."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from cuwheel.core.errors import InputError, TransferError
from cuwheel.core.progress import Listener, Progress, null_listener
from cuwheel.fetch.connection import Connection
from cuwheel.fetch.locations import parse_location, redacted
from cuwheel.fetch.pip_config import PipSettings, pip_settings
from cuwheel.machine.model import Machine
from cuwheel.operations.arguments import is_manifest
from cuwheel.operations.options import SearchOptions, Selection
from cuwheel.resolve.request import Request
from cuwheel.resolve.state import InstalledState
from cuwheel.sources.manifest import ManifestSource
from cuwheel.variants.names import normalize_name

if TYPE_CHECKING:
    from cuwheel.resolve.finder import Finder
    from cuwheel.sources.catalog import Catalog
    from cuwheel.sources.channel import Channel
    from cuwheel.sources.requirement import UserRequirement
    from cuwheel.sources.requirements_file import Requirements


@contextmanager
def open_request(
    selection: Selection,
    markers: Mapping[str, str],
    prefix: Path | None,
    listener: Listener,
    *,
    inspect: bool = False,
) -> Iterator[tuple[Request, Connection]]:
    """Yield the request, and a connection that follows pip's settings and the requirements files.

    `markers` and `prefix` are the target's. With `inspect`, the binaries of wheel files are read at once.
    """
    manifest, names = selection.manifest, selection.names
    if selection.arguments and is_manifest(selection.arguments[0]):
        manifest, *names = selection.arguments
    elif selection.arguments:
        selection = replace(selection, requirements=selection.arguments)
    source, settings, offline = None, pip_settings(prefix), selection.offline
    if manifest is not None:
        source = ManifestSource.load(manifest, selection.sources, offline=offline, listener=listener)
        if source.manifest.requirements and not names:
            selection = replace(selection, requirements=source.manifest.requirements)
    elif selection.sources:
        raise InputError("--source is for a manifest's wheels.", "For names, use --find-links or --index.")
    if source and not (selection.requirements or selection.requirement_files):
        with Connection(listener, settings) as connection:
            finder = finder_factory(selection.search, connection, offline=offline, pinned=source.names)
            constraints = configured_constraints(settings, markers, offline=offline)
            yield Request(source, names, None, without_wheels(constraints), finder), connection
        return
    given = _read_requirements(selection, markers, listener, is_manifests=source is not None)
    index_url = None if "--no-index" in given.switches else given.index_url
    settings = replace(settings.adding("trusted-host", given.trusted_hosts), index_of_file=index_url)
    with Connection(listener, settings) as connection:
        yield (
            replace(_with_requirements(source, given, selection, connection, inspect), names=names),
            connection,
        )


def pipeline_request(
    source: ManifestSource,
    markers: Mapping[str, str],
    search: SearchOptions,
    connection: Connection,
    *,
    offline: bool,
) -> Request:
    """For a whole environment. Its torch and its dependencies may come from any trusted channel."""
    selection = Selection(requirements=source.manifest.requirements, search=search, offline=offline)
    given = _read_requirements(selection, markers, connection.listener, is_manifests=True)
    return _with_requirements(source, given, selection, connection, inspect=False)


def configured_constraints(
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


def without_wheels(constraints: Iterable["UserRequirement"]) -> list["UserRequirement"]:
    """For a request that takes no named wheel. A constraint that names one is an error if it binds."""
    return [replace(line, wheel=None, url=line.wheel) if line.wheel else line for line in constraints]


def finder_factory(
    options: SearchOptions, connection: Connection, *, offline: bool, pinned: Collection[str] | None = None
) -> Callable[[Machine, InstalledState], "Finder"]:
    """Nothing of the search is imported or read until it is needed, unless the user names a source."""

    def list_channels() -> list["Channel"]:
        from cuwheel.sources.channel_options import choose_channels

        return choose_channels(options, connection.settings)

    def make(machine: Machine, state: InstalledState) -> "Finder":
        from cuwheel.resolve.finder import Finder

        def open_catalog() -> "Catalog":
            from cuwheel.sources.catalog import Catalog
            from cuwheel.sources.channels import Channels
            from cuwheel.sources.listings import Listings

            channels = Channels(
                named or list_channels(), machine, Listings(connection, offline, options.refresh)
            )
            unbound = set(map(normalize_name, policy.other_origins))
            return Catalog(
                channels,
                lambda name: None if name in unbound else state.former.origin_of(name),
                pinned=pinned,
                no_index=options.no_index,
            )

        return Finder(open_catalog, connection, machine, state, policy)

    prereleases = options.policy.prereleases or connection.settings.is_on("pre")
    policy = replace(options.policy, offline=offline, prereleases=prereleases)
    named = list_channels() if options.names_a_source else None
    return make


def _read_requirements(
    selection: Selection, markers: Mapping[str, str], listener: Listener, *, is_manifests: bool
) -> "Requirements":
    from cuwheel.sources.requirements_file import Requirements

    if not (selection.requirements or selection.requirement_files or is_manifests):
        raise InputError("Nothing is requested.", "Give a package's name, a wheel, a manifest, or -r FILE.")
    given = Requirements(markers)
    for argument in selection.requirements:
        given.add_requirement(argument) if is_manifests else given.add_argument(argument)
    for path in selection.requirement_files:
        given.add_file(path)
    if not (given.requested or is_manifests):
        given.notes.append("No requirement is given that applies to this Python and platform.")
    for note in given.notes:
        listener(Progress("note", note))
    return given


def _with_requirements(
    manifest: ManifestSource | None,
    given: "Requirements",
    selection: Selection,
    connection: Connection,
    inspect: bool,
) -> Request:
    from cuwheel.sources.files import FileSource, named_wheel

    search, offline = selection.search, selection.offline
    given.constraints += configured_constraints(connection.settings, given.markers, offline=offline)
    given.constraints = without_wheels(given.constraints) if manifest else given.constraints
    lines = [*given.requested, *given.constraints]
    wheels = [named_wheel(place, inspect=inspect) for place in dict.fromkeys(e.wheel for e in lines) if place]
    if manifest and wheels:
        fix = f"Install it by itself, or add it to {manifest.title} with `cuwheel pin`."
        raise InputError(f"The wheel {wheels[0].facts.file} cannot be joined with a manifest.", fix)
    no_index = "--no-index" in given.switches
    search = replace(
        search,
        indexes=[*search.indexes, *(() if no_index else given.extra_indexes)],
        find_links=[*search.find_links, *given.find_links],
        only_sources=given.only_sources,
        no_index=search.no_index or no_index,
        policy=replace(search.policy, prereleases="--pre" in given.switches),
    )
    return Request(
        manifest or FileSource(wheels),
        requirements=given.requested,
        constraints=given.constraints,
        make_finder=finder_factory(search, connection, offline=offline),
        requires_hashes=given.requires_hashes,
        formats=given.formats,
    )
