"""Download the wheel of a release that pip would pick, whatever torch it is for."""

from packaging.requirements import Requirement

from cuwheel.fetch.connection import Connection
from cuwheel.machine.model import Machine
from cuwheel.operations.options import SearchOptions
from cuwheel.operations.request import finder_factory
from cuwheel.resolve.loading import WheelLoader
from cuwheel.resolve.state import InstalledState
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.releases import listed_wheels, matching
from cuwheel.variants.names import normalize_name


def fetch_release(requirement: Requirement, machine: Machine, connection: Connection) -> Candidate | None:
    """Look on the package index and the user's own channels. None if they have no wheel for the machine."""
    finder = finder_factory(SearchOptions(), connection, offline=False, pinned=())(machine, InstalledState())
    listed = listed_wheels(finder.catalog.look_up(normalize_name(requirement.name)), machine)
    best = matching(listed, requirement.specifier, prereleases=False)[:1]
    if not best:
        return None
    return WheelLoader(connection, offline=False).load(best, InstalledState(), binaries=True)[0]
