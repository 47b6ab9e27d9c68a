"""The one resolver: from a request, a machine and what is installed to an InstallPlan."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

from cuwheel.core.errors import CuwheelError, MisfitError
from cuwheel.core.progress import Progress
from cuwheel.fetch.request import DownloadRequest
from cuwheel.fit.judge import fit
from cuwheel.fit.verdict import Verdict
from cuwheel.machine.model import Machine
from cuwheel.machine.packages import Unmet
from cuwheel.machine.read import with_packages
from cuwheel.resolve.demands import check_demands
from cuwheel.resolve.dependencies import DependencyGraph
from cuwheel.resolve.downloader import Downloader
from cuwheel.resolve.plan import InstallPlan, PlannedWheel, Selected
from cuwheel.resolve.recheck import machine_after, overwriting_torch
from cuwheel.resolve.request import Request
from cuwheel.resolve.selection import Selector
from cuwheel.resolve.state import InstalledState
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.installed import dependency_candidate

if TYPE_CHECKING:
    from cuwheel.resolve.releases import Releases


def resolve(
    request: Request,
    machine: Machine,
    state: InstalledState,
    *,
    downloader: Downloader | None = None,
    in_full: bool = False,
    dependencies: bool = False,
    force: bool = False,
) -> InstallPlan:
    """Plan for what is requested. Without a downloader it goes by what the sources say.

    It then leaves the ordinary dependencies unresolved, unless they are wanted `in_full`.
    """
    in_full = in_full or downloader is not None
    is_complete = in_full and dependencies
    if machine.loader:
        requested = {*request.source.names, *(each.name for each in request.requirements or ())}
        unmet: Unmet = "resolved later" if is_complete else "unknown"
        packages = replace(machine.loader.packages, unmet=unmet, requested=frozenset(requested))
        machine = with_packages(machine, packages)
    selector = Selector(request, machine, state, force=force)
    while True:
        resolver = _Resolver(selector, state, downloader, in_full, force)
        resolver.add_requested()
        if dependencies:
            resolver.add_dependencies()
        else:
            resolver.check_named_wheels()
        if not downloader or resolver.recheck("stays" if is_complete else "unknown"):
            return resolver.plan()


class _Resolver:
    def __init__(
        self,
        selector: Selector,
        state: InstalledState,
        downloader: Downloader | None,
        in_full: bool,
        force: bool,
    ) -> None:
        self._selector = selector
        self._state = state
        self._downloader = downloader
        self._in_full = in_full
        self._force = force
        self._from_source: dict[str, Selected | None] = {}
        """None for a package that has no fitting variant."""
        self._named: dict[str, Candidate] = {}
        """Requested packages that need no judge. They stand unless some requirement is unmet."""
        self._ordinary: dict[str, Candidate] = {}
        self._repaired: dict[str, Candidate] = {}
        """The wheels of installed dependencies that are damaged."""
        self._tried: list[set[DownloadRequest]] = []
        self._skipped: list[str] = []
        self._unresolved: list[str] = []
        self._warnings: list[str] = []
        self._refusal: CuwheelError | None = None

    def add_requested(self) -> None:
        self._warnings += self._graph().check_requested_torch()
        names, self._skipped = self._selector.requested()
        if names:
            self._add_from_source(names)
        elif self._selector.request.is_manifest_alone:
            from cuwheel.resolve.refusal import nothing_offered

            self._refusal = nothing_offered(self._selector)

    def add_dependencies(self) -> None:
        """Add wheels until every requirement is met, or nothing more can be found."""
        while not self._refusal:
            graph = self._graph()
            if self._repair_dependencies(graph):
                continue
            if names := self._selector.restrict(graph.unmet_by_selected):
                self._add_from_source(names)
                continue
            warnings = graph.check()
            if unmet := graph.unmet_in_source:
                self._selector.restrict(unmet)
                self._add_from_source(list(dict.fromkeys(each.name for each in unmet)))
            elif not self._choose_ordinary(graph):
                self._finish(graph, warnings)
                return

    def check_named_wheels(self) -> None:
        if not self._refusal:
            self._graph().check_named_wheels()

    def recheck(self, unmet: Unmet) -> bool:
        """Judge each wheel beside all the others. If one fails, reject it and return False."""
        if self._refusal or not self._selector.machine.loader:
            return True
        self._keep_torchs_libraries()
        machine = machine_after(self._selector.machine, self._wheels(), unmet)
        for candidate, _ in self._selected():
            verdict = fit(candidate.facts, machine)
            if not (verdict.fits or self._force):
                self._selector.reject(candidate, verdict, machine)
                return False
            self._from_source[candidate.name] = Selected(candidate, verdict)
        return True

    def _keep_torchs_libraries(self) -> None:
        """NVIDIA's wheels for two CUDA majors can have one file. A dependency gives way to torch's."""
        if self._force or not self._state.holds_torchs_libraries:
            return
        requested = {
            each.name for each in self._selector.request.requirements or ()
        } | self._from_source.keys()
        for name, owner, path in overwriting_torch(self._selector.machine, self._wheels()):
            cause = f"it would overwrite {path}, which torch has from {owner}"
            if name in requested:
                fix = f"Leave it out, since {owner} has that library. --force installs regardless."
                error = MisfitError(f"library-conflict: {name} cannot be installed: {cause}.", fix)
                raise error.about(name, "library-conflict")
            if self._ordinary.pop(name, None):
                self._warnings.append(f"The dependency {name} was left out: {cause}.")

    def plan(self) -> InstallPlan:
        unjudged = [(wheel, self._verdict_if_own(wheel)) for _, wheel in sorted(self._unjudged().items())]
        wheels = [
            PlannedWheel(candidate, verdict, *self._state.action_for(candidate))
            for candidate, verdict in [*self._selected(), *unjudged]
        ]
        if not self._refusal:
            changes = (wheel.candidate for wheel in wheels if wheel.action in ("installed", "replaced"))
            check_demands(self._selector.request, changes, self._unresolved)
        lacking = [name for name, selected in self._from_source.items() if selected is None]
        return InstallPlan(
            wheels=tuple(wheels),
            choices={name: self._selector.choice(name) for name in self._from_source},
            skipped=tuple(self._skipped),
            unbuilt=tuple(filter(self._selector.is_unbuilt_here, lacking)),
            unresolved=tuple(self._unresolved),
            warnings=(
                *self._selector.warnings([each.candidate for each in wheels]),
                *self._warnings,
                *self._state.shadowing_warnings({each.candidate.name for each in wheels}),
            ),
            refusal=self._refusal,
        )

    def _add_from_source(self, names: Sequence[str]) -> None:
        """Select and load packages.

        A wheel's binaries may not fit although its entry did. Then the next variant is tried.
        """
        self._select(names)
        while self._downloader and not self._refusal and (candidates := self._unloaded()):
            loaded = self._downloader.load(candidates, self._state, binaries=True)
            for old, new in zip(candidates, loaded, strict=True):
                self._selector.update(old, new)
            self._select(names)
        for name in names:
            self._named.pop(name, None)
            self._ordinary.pop(name, None)
            self._repaired.pop(name, None)
            selected, presume = self._from_source[name], self._in_full and not self._downloader
            if selected and self._selector.is_ordinary(selected.candidate, presume=presume):
                self._named[name] = selected.candidate
                del self._from_source[name]

    def _select(self, names: Sequence[str]) -> None:
        best = self._selector.select(names)
        found = [selected.candidate for selected in best.values() if selected]
        unpublished = [each for each in found if self._needs_loading(each) and each.is_unpublished]
        if len(found) < len(best) or unpublished:
            from cuwheel.resolve.refusal import refuse

            self._refusal = refuse(self._selector, best, unpublished, self._downloader)
        else:
            self._graph().refuse_replacing_torch([each.facts for each in found])
        self._from_source |= best

    def _repair_dependencies(self, graph: DependencyGraph) -> bool:
        """Add the wheels of installed dependencies that are damaged. Return whether there were any."""
        if not self._downloader:
            return False
        records = filter(None, map(self._state.dependency_to_repair, graph.relied_on))
        wheels = [dependency_candidate(record, self._selector.source.directories) for record in records]
        self._repaired |= {
            each.name: each for each in self._downloader.load(wheels, self._state, binaries=False)
        }
        return bool(wheels)

    def _choose_ordinary(self, graph: DependencyGraph) -> bool:
        """Choose all the ordinary packages anew if a requirement is unmet. Return whether that is news."""
        if not (self._in_full and graph.unmet_ordinary):
            return False
        from cuwheel.resolve.ordinary import choose_ordinary

        named = {name: wheel for name, wheel in self._named.items() if not wheel.is_installed}
        missing = ", ".join(sorted({need.name for need in graph.unmet_ordinary}))
        self._selector.finder.connection.listener(Progress("note", f"Resolving {missing}."))
        request = graph.ordinary_request(list(named.values()))
        found = choose_ordinary(request, self._releases, self._selector, self._state)
        if (downloads := {wheel.download for wheel in found}) in self._tried:
            return False
        self._tried.append(downloads)
        loaded = {wheel.download: wheel for wheel in named.values() if wheel.file}
        self._ordinary = {each.name: each for each in self._load([loaded.get(e.download, e) for e in found])}
        for name, wheel in named.items():
            # One with the installed version is a repair, which stands if that version stays.
            if name in self._ordinary or wheel.facts.version != self._state.former.version_of(name):
                del self._named[name]
        for wheel in [wheel for wheel in self._ordinary.values() if _is_own(wheel)]:
            uses_gpu = any(library.uses_cuda_or_torch for library in wheel.facts.libraries)
            if uses_gpu or not fit(wheel.facts, self._selector.machine).fits:
                self._selector.judged.add(self._ordinary.pop(wheel.name).name)
        return True

    @cached_property
    def _releases(self) -> "Releases":
        from cuwheel.resolve.releases import Releases

        return Releases(self._selector.finder, self._state, self._selector.source.directories)

    def _load(self, wheels: Sequence[Candidate]) -> Sequence[Candidate]:
        """A wheel from the user's own source may hold kernels whatever its tags, so its binaries are read."""
        if not self._downloader:
            return wheels
        loaded = [wheel for wheel in wheels if wheel.file]
        for is_own in (True, False):
            batch = [wheel for wheel in wheels if _is_own(wheel) == is_own and not wheel.file]
            loaded += self._downloader.load(batch, self._state, binaries=is_own)
        self._releases.learn(loaded)
        return loaded

    def _verdict_if_own(self, wheel: Candidate) -> Verdict | None:
        """A wheel that the package index cannot replace counts as pinned, so that `export` keeps it."""
        is_private = (
            _is_own(wheel) and wheel.channel in self._selector.finder.catalog.look_up(wheel.name).preferred
        )
        return fit(wheel.facts, self._selector.machine) if is_private and not wheel.is_installed else None

    def _finish(self, graph: DependencyGraph, warnings: list[str]) -> None:
        if self._in_full:
            warnings += [f"{each.by} needs {each}, which was not found." for each in graph.unmet_ordinary]
        else:
            self._unresolved += dict.fromkeys(map(str, graph.unmet_ordinary))
        self._warnings += [*warnings, *graph.broken()]

    def _graph(self) -> DependencyGraph:
        from_source = {each.candidate.name: each.candidate.facts for each in self._selected()}
        ordinary = {name: each.facts for name, each in self._unjudged().items() if not each.is_installed}
        return DependencyGraph(self._selector, self._state, from_source, ordinary, self._force)

    def _unjudged(self) -> dict[str, Candidate]:
        return self._repaired | self._named | self._ordinary

    def _selected(self) -> list[Selected]:
        return [selected for selected in self._from_source.values() if selected]

    def _wheels(self) -> list[Candidate]:
        return [*(each.candidate for each in self._selected()), *self._unjudged().values()]

    def _unloaded(self) -> list[Candidate]:
        return [each.candidate for each in self._selected() if self._needs_loading(each.candidate)]

    def _needs_loading(self, candidate: Candidate) -> bool:
        return candidate.file is None and not self._state.has_intact(candidate)


def _is_own(wheel: Candidate) -> bool:
    return bool(wheel.channel and wheel.channel.is_own)
