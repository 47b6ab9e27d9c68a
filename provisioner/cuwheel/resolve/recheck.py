"""Hold a plan's wheels against the environment that the whole plan makes."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from cuwheel.machine.model import Machine
from cuwheel.machine.packages import Packages, Unmet, UnpackedPackage
from cuwheel.machine.read import with_packages
from cuwheel.sources.candidate import Candidate


def machine_after(
    machine: Machine, wheels: Iterable[Candidate], unmet: Unmet, removed: Collection[str] = ()
) -> Machine:
    """The machine with those of the wheels that are unpacked."""
    if not machine.loader:
        return machine
    packages = _after(machine.loader.packages, wheels, removed)
    return with_packages(machine, replace(packages, unmet=unmet, requested=frozenset()))


def overwriting_torch(machine: Machine, wheels: Collection[Candidate]) -> Iterator[tuple[str, str, Path]]:
    """Each wheel that has a library file of one of torch's packages, with that package and the file."""
    if not (machine.loader and any(each.unpacked for each in wheels)):
        return
    before = machine.loader.packages
    after = _after(before, wheels)
    new = {path: each.name for each in wheels if each.unpacked for path in after.libraries_of(each.name)}
    owners = (before.of_torch & before.all.keys()) - {each.name for each in wheels} if new else ()
    for owner in sorted(owners):
        shared = {new[path]: path for path in before.libraries_of(owner) if path in new}
        yield from ((name, owner, path) for name, path in shared.items())


def _after(packages: Packages, wheels: Iterable[Candidate], removed: Collection[str] = ()) -> Packages:
    planned = {
        each.name: UnpackedPackage(each.facts.version, each.facts.requirements, files.directory, files.files)
        for each in wheels
        if (files := each.unpacked)
    }
    return packages.after(planned, removed)
