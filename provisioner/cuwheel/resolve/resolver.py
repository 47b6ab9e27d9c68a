"""The one resolver: from a source, a machine and what is installed to an InstallPlan."""

from collections.abc import Sequence

from cuwheel.errors import MisfitError
from cuwheel.machine.model import Machine
from cuwheel.resolve.dependencies import DependencyGraph
from cuwheel.resolve.downloader import Downloader
from cuwheel.resolve.plan import InstallPlan, PlannedWheel
from cuwheel.resolve.selection import Selected, Selector
from cuwheel.resolve.state import InstalledState
from cuwheel.sources.candidate import Candidate, Source


def resolve(
    source: Source,
    machine: Machine,
    state: InstalledState,
    names: Sequence[str] = (),
    *,
    downloader: Downloader | None = None,
    dependencies: bool = False,
    force: bool = False,
) -> InstallPlan:
    """Plan for the packages named, or with none for all that the source has for this platform."""
    resolver = _Resolver(Selector(source, machine, state, force=force), state, downloader, force)
    resolver.add_requested(names)
    if dependencies:
        resolver.add_dependencies()
    return resolver.plan()


class _Resolver:
    def __init__(
        self, selector: Selector, state: InstalledState, downloader: Downloader | None, force: bool
    ) -> None:
        self._selector = selector
        self._state = state
        self._downloader = downloader
        self._force = force
        self._from_source: dict[str, Selected | None] = {}
        """None for a package that has no fitting variant."""
        self._from_pip: dict[str, Candidate] = {}
        self._offered_by_pip: set[str] = set()
        self._skipped: list[str] = []
        self._unresolved: list[str] = []
        self._warnings: list[str] = []
        self._refusal: MisfitError | None = None

    def add_requested(self, given: Sequence[str]) -> None:
        names, self._skipped = self._selector.requested(given)
        if names:
            self._add_from_source(names)
        else:
            from cuwheel.resolve.refusal import nothing_offered

            self._refusal = nothing_offered(self._selector)

    def add_dependencies(self) -> None:
        """Add wheels until every requirement is met, or nothing more can be found."""
        while not self._refusal:
            graph = self._graph()
            if self._repair_dependencies(graph):
                continue
            warnings = graph.check()
            if names := graph.unmet_in_source:
                self._add_from_source(names)
            elif not self._add_from_pip(graph):
                self._finish(graph, warnings)
                return

    def plan(self) -> InstallPlan:
        from_pip = [(self._from_pip[name], None) for name in sorted(self._from_pip)]
        wheels = [
            PlannedWheel(candidate, verdict, *self._state.action_for(candidate))
            for candidate, verdict in [*self._selected(), *from_pip]
        ]
        lacking = [name for name, selected in self._from_source.items() if selected is None]
        return InstallPlan(
            wheels=tuple(wheels),
            choices={name: self._selector.choice(name) for name in self._from_source},
            skipped=tuple(self._skipped),
            unbuilt=tuple(filter(self._selector.is_unbuilt_here, lacking)),
            unresolved=tuple(self._unresolved),
            warnings=(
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

    def _select(self, names: Sequence[str]) -> None:
        best = {name: self._selector.best(name) for name in names}
        found = [selected.candidate for selected in best.values() if selected]
        unpublished = [each for each in found if self._needs_loading(each) and each.is_unpublished]
        if len(found) < len(best) or unpublished:
            from cuwheel.resolve.refusal import unavailable

            misfits = [name for name, selected in best.items() if selected is None]
            blocked = {each.name for each in unpublished}
            rest = [each.name for each in found if each.name not in blocked]
            self._refusal = unavailable(self._selector, misfits, unpublished, rest)
        else:
            self._graph().refuse_replacing_torch([each.facts for each in found])
        self._from_source |= best

    def _repair_dependencies(self, graph: DependencyGraph) -> bool:
        """Add the wheels of installed dependencies that are damaged. Return whether there were any."""
        if not self._downloader:
            return False
        records = filter(None, map(self._state.dependency_to_repair, graph.relied_on))
        return self._add_unjudged(self._downloader, list(map(self._downloader.pip.candidate_for, records)))

    def _add_from_pip(self, graph: DependencyGraph) -> bool:
        """Add what pip chooses, and return whether any is new.

        It is started only if a requirement is unmet.
        """
        if not (self._downloader and graph.unmet_for_pip):
            return False
        found = self._downloader.ask_pip(graph.pip_request())
        new = [each for each in found if each.sha256 not in self._offered_by_pip]
        self._offered_by_pip |= {each.sha256 for each in new}
        return self._add_unjudged(self._downloader, new)

    def _add_unjudged(self, downloader: Downloader, candidates: Sequence[Candidate]) -> bool:
        self._from_pip |= {
            each.name: each for each in downloader.load(candidates, self._state, binaries=False)
        }
        return bool(candidates)

    def _finish(self, graph: DependencyGraph, warnings: list[str]) -> None:
        if self._downloader:
            warnings += [f"{each.by} needs {each}, which pip did not find." for each in graph.unmet_for_pip]
        else:
            self._unresolved += dict.fromkeys(map(str, graph.unmet_for_pip))
        self._warnings += [*warnings, *graph.broken()]

    def _graph(self) -> DependencyGraph:
        from_source = {each.candidate.name: each.candidate.facts for each in self._selected()}
        from_pip = {name: each.facts for name, each in self._from_pip.items()}
        return DependencyGraph(self._selector, self._state, from_source, from_pip, self._force)

    def _selected(self) -> list[Selected]:
        return [selected for selected in self._from_source.values() if selected]

    def _unloaded(self) -> list[Candidate]:
        return [each.candidate for each in self._selected() if self._needs_loading(each.candidate)]

    def _needs_loading(self, candidate: Candidate) -> bool:
        return candidate.file is None and not self._state.has_intact(candidate)
