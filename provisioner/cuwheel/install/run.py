"""Install a manifest.

An interrupted install may have moved a library that cuwheel needs. So this module imports only the
standard library until it has recovered.
"""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from cuwheel.cancellation import cancellable_by
from cuwheel.install.recovery import interruption_warnings, recover
from cuwheel.leases import lease
from cuwheel.machine.interpreter import read_interpreter
from cuwheel.outcome import Outcome
from cuwheel.progress import Listener, unheard


def install_manifest(
    manifest: str | Path,
    names: Sequence[str] = (),
    *,
    python: str | Path | None = None,
    sources: Sequence[str | Path] = (),
    dependencies: bool = True,
    offline: bool = False,
    dry_run: bool = False,
    force: bool = False,
    reinstall: bool = False,
    bytecode: bool = False,
    break_system_packages: bool = False,
    listener: Listener = unheard,
) -> Outcome:
    """Give the environment of `python` the best variant of each package: all of them, or none.

    The arguments are those of `cuwheel install`. After a CuwheelError the environment is as it was.
    """
    with cancellable_by(listener, "manifest") as listener:
        interpreter = read_interpreter(python)
        if not dry_run:
            recover(interpreter, listener)

        from cuwheel.gather.catalog import Catalog
        from cuwheel.gather.gathering import Gathering
        from cuwheel.gather.resolver import Resolver
        from cuwheel.install.environment import Environment
        from cuwheel.install.survey import Survey
        from cuwheel.install.transaction import transaction
        from cuwheel.machine.read import read_machine
        from cuwheel.pins.manifest import load_manifest

        pins = load_manifest(manifest, listener, offline=offline)
        environment = Environment(interpreter)
        if not (break_system_packages or dry_run):
            environment.refuse_if_managed()
        catalog = Catalog(pins, read_machine(interpreter), sources=sources, force=force)
        resolver = Resolver(listener, interpreter.executable, (), catalog.whereabouts.folders, offline)

        with lease("downloads"), transaction(environment, listener, dry_run=dry_run) as change:
            survey = Survey(environment, catalog, reinstall=reinstall)
            gathering = Gathering(catalog, survey.destination(change), listener, offline=offline)
            if dry_run:
                gathering.foresee(names, dependencies=dependencies)
                outcome = survey.outcome(gathering)
                return replace(outcome, warnings=(*interruption_warnings(interpreter), *outcome.warnings))
            gathering.take(names)
            if dependencies:
                gathering.take_dependencies(resolver)
            outcome = change.commit(survey.outcome(gathering))
        if bytecode:
            change.compile_bytecode()
        return outcome
