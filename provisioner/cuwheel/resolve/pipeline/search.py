"""Try the builds of torch in turn, until the rest of a pipeline can be resolved beside one."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from packaging.version import Version

from cuwheel.core.errors import CuwheelError, MisfitError, TransferError
from cuwheel.core.progress import Progress
from cuwheel.environment.model import Environment
from cuwheel.environment.requirements import Assumed, Package, may_belong_to_torch
from cuwheel.fetch.connection import Connection
from cuwheel.fetch.errors import SourceError
from cuwheel.fit.format import machine_text
from cuwheel.machine.model import ABSENT, Machine
from cuwheel.resolve.downloader import Downloader
from cuwheel.resolve.exact import ExactFinder
from cuwheel.resolve.origins import Origins
from cuwheel.resolve.pipeline.builds import TorchOption, TorchOptions
from cuwheel.resolve.pipeline.resolution import Resolution
from cuwheel.resolve.plan import PlannedWheel
from cuwheel.resolve.request import Request
from cuwheel.resolve.resolver import resolve
from cuwheel.resolve.state import InstalledState
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.locate import located_on_index
from cuwheel.sources.metadata import with_metadata

_BUILDS_NAMED = 3


@dataclass(frozen=True)
class PipelineResolver:
    request: Request
    options: TorchOptions
    markers: Mapping[str, str]
    connection: Connection
    environment: Environment | None = None
    is_own: bool = True
    """Whether sync made the environment, so that nothing in it has to stay."""
    upgrade: bool = False
    offline: bool = False
    former: Origins = field(default_factory=Origins)
    _unlisted: list[str] = field(default_factory=list)

    def resolve(self) -> Resolution:
        """It goes by names and metadata, and downloads no wheel."""
        self.options.require_platform()
        errors: list[tuple[str | None, CuwheelError]] = []
        conflicting: set[str] = set()
        exact = None
        for option in self.options:
            if option.build and option.build.version in conflicting:
                continue
            torch = option.pinned
            if option.build and not torch:
                assert self.request.make_finder
                exact = exact or ExactFinder(self.request.make_finder, option.machine, self.former)
                if not (torch := next((wheel for _, wheel in exact.torch([option.build])), None)):
                    self._unlisted.append(str(option.build))
                    continue
            self.connection.listener(Progress("resolve", f"torch {option.machine.torch}"))
            try:
                found = self.beside(option.machine, torch and self._with_requirements(torch))
            except (MisfitError, TransferError) as error:
                if not self._may_depend_on_torch(error, option):
                    raise
                errors.append((option.machine.installed_torch, error))
                conflicting |= {option.build.version} if option.build and error.code == "conflict" else set()
            else:
                return replace(
                    found, warnings=(*found.warnings, *dict.fromkeys(exact.failures if exact else ()))
                )
        raise self._refusal([each for each in errors if each[0]] or errors, exact)

    def beside(
        self, machine: Machine, torch: Candidate | None, downloader: Downloader | None = None
    ) -> Resolution:
        """Resolve for one torch. Without a wheel of it, `machine` has it already or needs none."""
        is_afresh = self.is_own and bool(torch or self.upgrade or not self.environment)
        environment = None if is_afresh else self.environment
        packages: dict[str, Package] = dict(environment.visible if environment else {})
        if torch:
            packages["torch"] = torch.facts
        elif machine.has_torch:
            packages.setdefault("torch", Assumed(Version(str(machine.torch))))
        state = InstalledState(
            packages,
            self.markers,
            environment,
            holds_pins=not self.is_own,
            holds_torchs_libraries=not (torch or self.is_own),
            former=self.former,
        )
        needs = (
            packages["torch"].requirements if machine.has_torch and not state.holds_torchs_libraries else ()
        )
        request = replace(self.request, source=self.options.wheels, dependencies=needs)
        plan = resolve(request, machine, state, downloader=downloader, in_full=True, dependencies=True)
        plan.require_complete()
        wheels = (*([PlannedWheel(torch, None, "installed")] if torch else []), *plan.wheels)
        return Resolution(machine, wheels, plan.skipped, plan.warnings)

    def _with_requirements(self, torch: Candidate) -> Candidate:
        """If they cannot be read now, they are resolved once the wheel is downloaded."""
        if torch.facts.level != "name" or (self.offline and not torch.download.local_copy()):
            return torch
        (torch,) = located_on_index([torch], self.connection)
        with suppress(SourceError):
            return self.connection.workers.call(lambda: with_metadata(torch, self.connection))
        return torch

    def _may_depend_on_torch(self, error: CuwheelError, option: TorchOption) -> bool:
        """A server that fails is no reason for an older torch, and no torch fixes a misspelt name."""
        if isinstance(error, TransferError):
            return self.offline or (error.code == "not-found" and may_belong_to_torch(str(error.package)))
        if error.code == "conflict":
            return error.package == "torch"
        if error.code == "not-found" and error.package and self.request.make_finder:
            channels = self.request.make_finder(option.machine, InstalledState()).channels
            return any(each.is_template for each in channels.carrying(error.package))
        return error.code not in ("unbuilt", "unpublished") or option.machine.torch == ABSENT

    def _refusal(
        self, errors: list[tuple[str | None, CuwheelError]], exact: ExactFinder | None
    ) -> CuwheelError:
        failures, withheld = (exact.failures, exact.withheld) if exact else ([], [])
        if failures or (self._unlisted and not any(torch for torch, _ in errors)):
            lines = [
                f"No channel has torch {', '.join(self._some(self._unlisted))} for this Python and platform."
            ]
            if self.offline:
                lines = [f"The cache has no wheel of torch {', '.join(self._some(self._unlisted))}."]
                return TransferError(lines[0], "Run it once without --offline.").about("torch")
            if failures:
                message = "\n".join([*lines, *dict.fromkeys(failures)])
                return TransferError(message, "Check the connection, and run it again.").about("torch")
            fix = "Name an index that has one with --index, or pin a wheel of torch in the manifest."
            return MisfitError("\n".join([*lines, *dict.fromkeys(withheld)]), fix).about("torch", "not-found")
        if not errors:
            return self.options.refusal()
        torch, error = errors[0]
        if torch:
            tried = ", ".join(self._some([str(each) for each, _ in errors]))
            machine = machine_text(self.options.bare)
            error.message = (
                f"{self.request.source.title} cannot work on this machine: {machine}.\n"
                f"Tried with torch {tried}. With the first:\n{error.message}"
            )
        return error

    @staticmethod
    def _some(builds: list[str]) -> Iterator[str]:
        yield from builds[:_BUILDS_NAMED]
        yield from [f"or {len(builds) - _BUILDS_NAMED} more"] if len(builds) > _BUILDS_NAMED else []
