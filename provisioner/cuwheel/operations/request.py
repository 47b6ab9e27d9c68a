"""Turn a command's arguments into a request for the resolver."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from cuwheel.errors import InputError
from cuwheel.fetch.connection import Connection
from cuwheel.machine.model import Machine
from cuwheel.operations.arguments import is_manifest
from cuwheel.operations.options import SearchOptions, Selection
from cuwheel.progress import Progress
from cuwheel.resolve.request import Request
from cuwheel.resolve.state import InstalledState
from cuwheel.sources.manifest import ManifestSource

if TYPE_CHECKING:
    from cuwheel.resolve.finder import Finder
    from cuwheel.sources.channel import Channel


def read_request(
    selection: Selection, markers: Mapping[str, str], connection: Connection, *, inspect: bool = False
) -> Request:
    """`markers` are the target's. With `inspect`, the binaries of wheel files are read at once."""
    manifest, names = selection.manifest, selection.names
    if selection.arguments and is_manifest(selection.arguments[0]):
        manifest, *names = selection.arguments
    elif selection.arguments:
        selection = replace(selection, requirements=selection.arguments)
    if manifest is None:
        if selection.sources:
            raise InputError(
                "--source is for a manifest's wheels.", "For names, use --find-links or --index."
            )
        return _with_requirements(None, selection, markers, connection, inspect)
    source = ManifestSource.load(
        manifest, selection.sources, offline=selection.offline, listener=connection.listener
    )
    if source.manifest.requirements and not names:
        selection = replace(selection, requirements=source.manifest.requirements)
    if selection.requirements or selection.requirement_files:
        request = _with_requirements(source, selection, markers, connection, inspect)
        return replace(request, names=names)
    finder = finder_factory(selection.search, connection, offline=selection.offline, named_only=True)
    return Request(source, names, make_finder=finder)


def pipeline_request(
    source: ManifestSource,
    markers: Mapping[str, str],
    search: SearchOptions,
    connection: Connection,
    *,
    offline: bool,
) -> Request:
    """For a whole environment. Its torch and its dependencies may come from any trusted channel."""
    if source.manifest.requirements:
        selection = Selection(requirements=source.manifest.requirements, search=search, offline=offline)
        return _with_requirements(source, selection, markers, connection, inspect=False)
    return Request(source, (), [], (), finder_factory(search, connection, offline=offline), search.no_index)


def finder_factory(
    options: SearchOptions, connection: Connection, *, offline: bool, named_only: bool = False
) -> Callable[[Machine, InstalledState], "Finder"]:
    """Nothing of the search is imported or read until it is needed, unless the user names a source."""

    def list_channels() -> list["Channel"]:
        from cuwheel.sources.channel_options import choose_channels

        return choose_channels(
            options.channels, options.indexes, options.find_links, no_index=options.no_index
        )

    def make(machine: Machine, state: InstalledState) -> "Finder":
        from cuwheel.resolve.finder import Finder
        from cuwheel.sources.channels import Channels
        from cuwheel.sources.listings import Listings

        listings, policy = (
            Listings(connection, offline, options.refresh),
            replace(options.policy, offline=offline),
        )
        return Finder(
            lambda: Channels(named or list_channels(), machine, listings),
            machine,
            state,
            policy,
            named_only=named_only,
        )

    named = list_channels() if options.names_a_source else None
    return make


def _with_requirements(
    manifest: ManifestSource | None,
    selection: Selection,
    markers: Mapping[str, str],
    connection: Connection,
    inspect: bool,
) -> Request:
    from cuwheel.sources.files import FileSource, named_wheel
    from cuwheel.sources.requirements_file import Requirements

    if not (selection.requirements or selection.requirement_files):
        raise InputError("Nothing is requested.", "Give a package's name, a wheel, a manifest, or -r FILE.")
    given, search = Requirements(), selection.search
    for argument in selection.requirements:
        given.add_requirement(argument) if manifest else given.add_argument(argument)
    for path in selection.requirement_files:
        given.add_file(path)
    requirements, constraints = given.applying_to(markers, connection.listener)
    if not (requirements or manifest):
        connection.listener(
            Progress("note", "No requirement is given that applies to this Python and platform.")
        )
    wheels = [named_wheel(each.wheel, inspect=inspect) for each in requirements if each.wheel]
    if manifest and wheels:
        fix = f"Install it by itself, or add it to {manifest.title} with `cuwheel pin`."
        raise InputError(f"The wheel {wheels[0].facts.file} cannot be joined with a manifest.", fix)
    search = replace(
        search,
        indexes=[*search.indexes, *given.indexes],
        find_links=[*search.find_links, *given.find_links],
        no_index=search.no_index or given.no_index,
    )
    finder = finder_factory(search, connection, offline=selection.offline)
    return Request(manifest or FileSource(wheels), (), requirements, constraints, finder, search.no_index)
