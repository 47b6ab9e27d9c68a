"""What `doctor` finds about wheels that are not installed: the verdicts that `install` would reach."""

import tempfile
from collections.abc import Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

from cuwheel.core.errors import InputError, MisfitError, TransferError
from cuwheel.core.progress import Listener
from cuwheel.fetch.connection import Connection
from cuwheel.fetch.locations import is_url, name_of, parse_location
from cuwheel.fetch.pip_config import pip_settings
from cuwheel.fit.choose import rank
from cuwheel.fit.judge import fit
from cuwheel.fit.loader_rules import awaits_dependencies
from cuwheel.fit.verdict import Verdict
from cuwheel.machine.model import Machine
from cuwheel.machine.read import expecting
from cuwheel.manifest.model import MANIFEST_NAME
from cuwheel.operations.doctor import Report
from cuwheel.operations.inspect import inspect_wheel
from cuwheel.operations.options import SearchOptions
from cuwheel.operations.request import finder_factory
from cuwheel.resolve.downloader import Downloader
from cuwheel.resolve.loading import WheelLoader
from cuwheel.resolve.request import Request
from cuwheel.resolve.resolver import resolve
from cuwheel.resolve.state import InstalledState
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.files import FileSource
from cuwheel.sources.manifest import ManifestSource


def report_on_targets(
    targets: Sequence[str], machine: Machine, listener: Listener, *, offline: bool
) -> Report:
    """Judge wheels, directories of wheels or one manifest."""
    wheels = list(map(_wheels_at, targets))
    if all(wheels):
        return _report_on_wheels(
            [inspect_wheel(e, listener) for some in wheels for e in some], machine, listener, offline
        )
    if len(wheels) > 1:
        other = targets[wheels.index([])]
        raise InputError(f"{other} is not a wheel or a directory of wheels.", "Give a manifest by itself.")
    plan = resolve(Request(ManifestSource.load(targets[0], (), offline=offline)), machine, InstalledState())
    chosen = (each.candidate for each in plan.wheels)
    return Report(
        machine,
        {name: each for name, each in plan.choices.items() if each.ranked and not each.other_platforms_only},
        skipped=tuple(sorted(plan.skipped)),
        unbuilt=tuple(sorted(plan.unbuilt)),
        unpublished=tuple(each.facts.file for each in chosen if not each.download.may_be_available()),
        from_manifest=True,
    )


def _report_on_wheels(
    wheels: Sequence[Candidate], machine: Machine, listener: Listener, offline: bool
) -> Report:
    source, warnings, hopeful = FileSource(wheels), [], expecting(machine, "resolved later")

    def judge(wheel: Candidate) -> Verdict:
        """Its dependencies are downloaded only if the verdict depends on them."""
        verdict = fit(wheel.facts, hopeful)
        if verdict.fits and awaits_dependencies(wheel.facts, hopeful):
            try:
                return _with_dependencies(wheel, machine, listener, offline)
            except (TransferError, MisfitError) as error:
                cause = error.message.partition("\n")[0].rstrip(":.")
                warnings.append(f"{wheel.facts.file} was judged without its dependencies. {cause}.")
                # Dependencies that conflict with torch's will never bring anything.
                return fit(
                    wheel.facts, expecting(machine, "stays") if isinstance(error, MisfitError) else machine
                )
        return verdict

    choices = {name: rank(map(judge, source.candidates(name)), machine) for name in source.names}
    return Report(machine, choices, warnings=tuple(warnings))


def _with_dependencies(wheel: Candidate, machine: Machine, listener: Listener, offline: bool) -> Verdict:
    """They stay in the cache for the install, and are unpacked outside the environment."""
    assert machine.loader
    environment = machine.loader.packages.environment
    state = InstalledState.of_environment(environment, reinstall=False)
    with (
        tempfile.TemporaryDirectory() as directory,
        Connection(listener, pip_settings(machine.prefix)) as connection,
    ):
        numbers = count()
        loader = WheelLoader(
            connection,
            offline=offline,
            new_directory=lambda: Path(directory, str(next(numbers))),
            link_mode="copy",
        )
        with Downloader(loader) as downloader:
            finder = finder_factory(SearchOptions(), connection, offline=offline, pinned=[wheel.name])
            request = Request(FileSource([wheel]), [wheel.name], make_finder=finder)
            plan = resolve(request, machine, state, downloader=downloader, dependencies=True, force=True)
    verdict = next(each.verdict for each in plan.wheels if each.candidate.name == wheel.name)
    assert verdict
    return replace(verdict, wheel=wheel.facts)


def _wheels_at(target: str) -> Sequence[str | Path]:
    """The wheels that an argument names. Empty for what may be a manifest."""
    path = Path(target)
    if is_url(target):
        return [target] if name_of(parse_location(target)).lower().endswith(".whl") else []
    if (path / MANIFEST_NAME).is_file():
        return []
    if path.is_dir():
        return sorted([*path.glob("*.whl"), *path.glob("*/*.whl")])
    return [path] if path.suffix.lower() in (".whl", ".zip") else []
