"""Learn what a manifest does not say of its wheels, so that torch is chosen before any download."""

from contextlib import suppress

from cuwheel.core.errors import IntegrityError
from cuwheel.fetch.connection import Connection
from cuwheel.fetch.errors import SourceError
from cuwheel.fit.system_rules import accepts_tags_of
from cuwheel.machine.model import Machine
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.locate import located_on_index
from cuwheel.sources.manifest import ManifestSource
from cuwheel.sources.metadata import with_binaries, with_metadata

_AT_ONCE = 12


def inspect_entries(
    source: ManifestSource, machine: Machine, connection: Connection, *, offline: bool
) -> None:
    """Read the binaries of a wheel on this machine, and the metadata of one on a server.

    What cannot be read is left for the download, which says why.
    """

    def inspect(wheel: Candidate) -> Candidate:
        with suppress(SourceError, IntegrityError):
            if (path := wheel.download.local_copy()) and wheel.name != "torch":
                return with_binaries(wheel, path)
            return wheel if offline and not path else with_metadata(wheel, connection)
        return wheel

    wheels = [each for name in source.names for each in source.candidates(name) if each.facts.level == "name"]
    wheels = [each for each in wheels if accepts_tags_of(each.facts.file, machine)]
    wheels = wheels if offline else located_on_index(wheels, connection)
    for _, outcome in connection.workers.as_done(inspect, wheels, _AT_ONCE):
        if isinstance(outcome, BaseException):
            raise outcome
        source.learn(outcome)
