"""The one resolver: from a request, a machine and what is installed to an InstallPlan."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from cuwheel.errors import CuwheelError, MisfitError
from cuwheel.fit.judge import fit
from cuwheel.machine.model import Machine
from cuwheel.machine.packages import Unmet
from cuwheel.machine.read import with_packages
from cuwheel.resolve.dependencies import DependencyGraph
from cuwheel.resolve.downloader import Downloader
from cuwheel.resolve.pip import PipRequest
from cuwheel.resolve.plan import InstallPlan, PlannedWheel, Selected
from cuwheel.resolve.recheck import machine_after, overwriting_torch
from cuwheel.resolve.request import Request
from cuwheel.resolve.selection import Selector
from cuwheel.resolve.state import InstalledState
from cuwheel.sources.candidate import Candidate

AskPip = Callable[[PipRequest], list[Candidate]]


def resolve(
    request: Request,
    machine: Machine,
    state: InstalledState,
    *,
    downloader: Downloader | None = None,
    pip: AskPip | None = None,
    dependencies: bool = False,
    force: bool = False,
) -> InstallPlan:
    """Plan for what is requested. Without a downloader it goes by what the sources say.

    It can then still be complete, if it is given a `pip` to choose the dependencies.
    """
    pip = downloader.ask_pip if downloader else pip
    is_complete = bool(pip and dependencies)
    if machine.loader:
        requested = {*request.source.names, *(each.name for each in request.requirements or ())}
        unmet: Unmet = "resolved later" if is_complete else "unknown"
        packages = replace(machine.loader.packages, unmet=unmet, requested=frozenset(requested))
        machine = with_packages(machine, packages)
    selector = Selector(request, machine, state, force=force)
    while True:
        resolver = _Resolver(selector, state, downloader, pip, force)
        resolver.add_requested()
        if dependencies:
            resolver.add_dependencies()
        if not downloader or resolver.recheck("stays" if is_complete else "unknown"):
            return resolver.plan()


class _Resolver:
    def __init__(
        self,
        selector: Selector,
        state: InstalledState,
        downloader: Downloader | None,
        pip: AskPip | None,
        force: bool,
    ) -> None:
        self._selector = selector
        self._state = state
        self._downloader = downloader
        self._pip = pip
        self._force = force
        self._from_source: dict[str, Selected | None] = {}
        """None for a package that has no fitting variant."""
        self._ordinary: dict[str, Candidate] = {}
        """Requested packages that need no judge. They stand unless pip has to run, and chooses otherwise."""
        self._from_pip: dict[str, Candidate] = {}
        self._offered_by_pip: set[str] = set()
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
            elif not self._add_from_pip(graph):
                self._finish(graph, warnings)
                return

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
            if self._from_pip.pop(name, None):
                self._warnings.append(f"The dependency {name} was left out: {cause}.")

    def plan(self) -> InstallPlan:
        unjudged = [(candidate, None) for _, candidate in sorted((self._ordinary | self._from_pip).items())]
        wheels = [
            PlannedWheel(candidate, verdict, *self._state.action_for(candidate))
            for candidate, verdict in [*self._selected(), *unjudged]
        ]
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
            self._ordinary.pop(name, None)
            self._from_pip.pop(name, None)
            selected, presume = self._from_source[name], bool(self._pip and not self._downloader)
            if selected and self._selector.is_ordinary(selected.candidate, presume=presume):
                self._ordinary[name] = selected.candidate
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
        return self._add_unjudged(list(map(self._downloader.pip.candidate_for, records)))

    def _add_from_pip(self, graph: DependencyGraph) -> bool:
        """Add what pip chooses, and return whether that changed anything.

        It is started only if a requirement is unmet. It then chooses the ordinary packages too, since it can
        go back on a choice that conflicts.
        """
        if not (self._pip and graph.unmet_for_pip):
            return False
        free = [each for each in self._ordinary.values() if not each.is_installed]
        ours = {each.sha256: each for each in free if each.file}
        found = self._pip(graph.pip_request(free))
        self._ordinary = {name: each for name, each in self._ordinary.items() if each.is_installed}
        self._from_pip |= {each.name: ours[each.sha256] for each in found if each.sha256 in ours}
        new = [each for each in found if each.sha256 not in self._offered_by_pip]
        self._offered_by_pip |= {each.sha256 for each in new}
        # What a channel has is taken from there in the next round, whichever wheel of it pip came upon.
        offered = self._selector.offered({each.name for each in new})
        self._add_unjudged([each for each in new if each.sha256 not in ours and each.name not in offered])
        return bool(new or free)

    def _add_unjudged(self, candidates: Sequence[Candidate]) -> bool:
        if self._downloader:
            candidates = self._downloader.load(candidates, self._state, binaries=False)
        self._from_pip |= {each.name: each for each in candidates}
        return bool(candidates)

    def _finish(self, graph: DependencyGraph, warnings: list[str]) -> None:
        if self._pip:
            warnings += [f"{each.by} needs {each}, which pip did not find." for each in graph.unmet_for_pip]
        else:
            self._unresolved += dict.fromkeys(map(str, graph.unmet_for_pip))
        self._warnings += [*warnings, *graph.broken()]

    def _graph(self) -> DependencyGraph:
        from_source = {each.candidate.name: each.candidate.facts for each in self._selected()}
        unjudged = (self._ordinary | self._from_pip).items()
        from_pip = {name: each.facts for name, each in unjudged if not each.is_installed}
        return DependencyGraph(self._selector, self._state, from_source, from_pip, self._force)

    def _selected(self) -> list[Selected]:
        return [selected for selected in self._from_source.values() if selected]

    def _wheels(self) -> list[Candidate]:
        return [*(each.candidate for each in self._selected()), *(self._ordinary | self._from_pip).values()]

    def _unloaded(self) -> list[Candidate]:
        return [each.candidate for each in self._selected() if self._needs_loading(each.candidate)]

    def _needs_loading(self, candidate: Candidate) -> bool:
        return candidate.file is None and not self._state.has_intact(candidate)
