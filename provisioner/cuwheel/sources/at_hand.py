"""Candidates that need no search: what is installed, the wheel that it came from, and bundled wheels."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from cuwheel.core.errors import InputError, IntegrityError
from cuwheel.environment.distributions import Distribution
from cuwheel.environment.install_record import InstallRecord
from cuwheel.environment.requirements import Package
from cuwheel.fetch.locations import parse_location
from cuwheel.fetch.request import DownloadRequest
from cuwheel.fetch.store import Store
from cuwheel.manifest.sums import DEPENDENCIES, SUMS_NAME, read_sums
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.channel import PACKAGE_INDEX
from cuwheel.variants.wheel_names import project_of_wheel
from cuwheel.wheel.facts import Contents, WheelFacts, facts_from_name, is_token_version
from cuwheel.wheel.label import Label


def unread_candidate(name: str, package: Package, record: InstallRecord | None) -> Candidate:
    """Stand for an installed package by its version and requirements alone."""
    file = record.file if record else f"{name}-{package.version}-py3-none-any.whl"
    facts = WheelFacts(
        file=file,
        name=name,
        version=package.version,
        tags=facts_from_name("any-0-py3-none-any.whl").tags,
        requirements=package.requirements,
        level="metadata",
    )
    return _installed(facts, record)


def installed_candidate(package: Distribution) -> Candidate | None:
    """Stand for an installed package with the facts of its binaries. None if those are damaged."""
    if (
        (record := package.install_record)
        and record.uses_gpu is False
        and not is_token_version(package.version)
    ):
        unread = unread_candidate(package.name, package, record)
        return replace(unread, facts=replace(unread.facts, level="binaries"))
    from cuwheel.environment.extensions import installed_facts

    with suppress(IntegrityError, InputError):
        return _installed(replace(installed_facts(package), version=package.version), record)
    return None


def _installed(facts: WheelFacts, record: InstallRecord | None) -> Candidate:
    sha256, is_pinned = (record.sha256, record.pinned) if record else (None, False)
    download = DownloadRequest(facts.file, sha256, None, ())
    if record and "+" in record.file:
        with suppress(InputError):  # Some wheels have their local version in the name alone.
            facts = replace(facts, version=facts_from_name(record.file).version)
    facts, project = replace(facts, sha256=sha256), record.project if record else None
    return Candidate(facts, download, is_pinned=is_pinned, is_installed=True, project=project)


def recorded_candidate(record: InstallRecord, directories: Sequence[Path] = ()) -> Candidate | None:
    """The very wheel that a package came from. A private one is not looked for on the package index."""
    try:
        locations = bundled_wheels(directories).get(record.sha256), record.url and parse_location(record.url)
        claims = Contents(label=record.label or Label())
        facts = facts_from_name(record.file, claims, level="name", sha256=record.sha256)
    except InputError:
        return None
    download = DownloadRequest(
        record.file, record.sha256, None, tuple(filter(None, locations)), is_from_index(record)
    )
    return Candidate(facts, download, record.file, is_pinned=record.pinned)


def is_from_index(record: InstallRecord) -> bool:
    """A record with no channel and no URL is of a dependency from the package index, unless it is pinned."""
    return not record.project and (record.channel == PACKAGE_INDEX or not (record.pinned or record.url))


def bundled_wheels(directories: Iterable[Path]) -> dict[str, Path]:
    """The dependencies that `cuwheel download` has put beside a manifest's wheels, by their SHA-256."""
    found = {}
    for directory in directories:
        if (directory / DEPENDENCIES).is_dir() and (directory / SUMS_NAME).is_file():
            for file, sha256 in read_sums(directory / SUMS_NAME).items():
                if file.startswith(f"{DEPENDENCIES}/") and (directory / file).is_file():
                    found[sha256] = (directory / file).absolute()
    return found


def unlisted_wheels() -> dict[str, Path]:
    """Releases up to bc88540 kept no listing of a dependency, and their caches still serve --offline."""
    return {path.parent.name: path for path in Store.dependencies().files()}


def candidates_among(wheels: dict[str, Path], name: str) -> Iterator[Candidate]:
    """Those of one package, among wheels of the package index that are on this machine."""
    for sha256, path in wheels.items():
        if project_of_wheel(path.name) == name:
            with suppress(InputError):
                facts = facts_from_name(path.name, sha256=sha256)
                yield Candidate(facts, DownloadRequest(facts.file, sha256, None, (path,), on_index=True))
