"""Candidates that stand for what an environment has already."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cuwheel.core.errors import InputError, IntegrityError
from cuwheel.environment.distributions import Distribution
from cuwheel.environment.install_record import InstallRecord
from cuwheel.fetch.locations import parse_location
from cuwheel.fetch.request import DownloadRequest
from cuwheel.sources.bundles import bundled_dependencies
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.channel import PACKAGE_INDEX
from cuwheel.wheel.facts import Contents, facts_from_name
from cuwheel.wheel.label import Label


def installed_candidate(package: Distribution) -> Candidate | None:
    """With the facts of its installed binaries. None if those are damaged."""
    from cuwheel.environment.extensions import installed_facts

    try:
        facts = installed_facts(package)
    except (IntegrityError, InputError):
        return None
    sha256 = package.install_record.sha256 if package.install_record else None
    download = DownloadRequest(facts.file, sha256, None, (package.directory,))
    return Candidate(replace(facts, sha256=sha256), download, is_installed=True)


def repair_candidate(record: InstallRecord) -> Candidate | None:
    """The wheel that a package came from, if the cache or its directory still has it."""
    try:
        locations = (parse_location(record.url),) if record.url else ()
        claims = Contents(label=record.label or Label())
        facts = facts_from_name(record.file, claims, level="name", sha256=record.sha256)
    except InputError:
        return None
    download = DownloadRequest(record.file, record.sha256, None, locations)
    return Candidate(facts, download, record.file) if download.local_copy() else None


def dependency_candidate(record: InstallRecord, directories: Sequence[Path]) -> Candidate:
    """The very wheel that an ordinary package came from. A private one is not looked for on the index."""
    bundled = bundled_dependencies(directories).get(record.sha256)
    locations = tuple(filter(None, [bundled, record.url and parse_location(record.url)]))
    is_on_index = record.channel == PACKAGE_INDEX or not record.url
    download = DownloadRequest(record.file, record.sha256, None, locations, is_on_index)
    return Candidate(facts_from_name(record.file, sha256=record.sha256), download)
