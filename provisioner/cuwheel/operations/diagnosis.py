"""Examine an installed environment: torch, each GPU package, and the files that packages share."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from cuwheel.core.formatting import and_more
from cuwheel.environment.claims import Conflict, find_conflicts, missing_libraries
from cuwheel.environment.editable import is_editable
from cuwheel.environment.extensions import Extension, find_extensions
from cuwheel.environment.model import Environment
from cuwheel.environment.requirements import torch_and_its_libraries
from cuwheel.fit import torch_builds
from cuwheel.fit.judge import fit
from cuwheel.fit.loader_rules import torch_load_problems
from cuwheel.fit.remedies import ChangeTorch, Fix, Install, Remedy, text
from cuwheel.fit.verdict import Problem, Verdict
from cuwheel.machine.model import Machine
from cuwheel.manifest.shipped import find_shipped


@dataclass(frozen=True)
class Diagnosis:
    environment: Environment
    machine: Machine
    extensions: Mapping[str, Extension]
    unreadable: Mapping[str, str]

    @classmethod
    def of(cls, environment: Environment, machine: Machine) -> "Diagnosis":
        found = find_extensions(environment.interpreter)
        extensions = {extension.wheel.name: extension for extension in found.found}
        return cls(environment, machine, extensions, found.unreadable)

    @cached_property
    def verdicts(self) -> dict[str, Verdict]:
        return {name: self._judge(extension) for name, extension in self.extensions.items()}

    @cached_property
    def problems(self) -> list[Problem]:
        """Those of torch and of NVIDIA's libraries."""
        loading = next(torch_load_problems(self.machine), None)
        problems = list(self._cpu_torch())
        for conflict in (
            conflict for conflict in self.conflicts if self.extensions.keys().isdisjoint(conflict.names)
        ):
            problem = self._conflict(conflict, refuses=False)
            if loading and not loading.missing and self._is_loaded_by_torch(conflict):
                # The wrong copy of a library is why a symbol is missing.
                problem = replace(problem.remarking(loading.cause, *loading.remarks), refuses=True)
                loading = None
            problems.append(problem)
        gone = (self._gone(name, refuses=False) for name in sorted(self._incomplete - self.extensions.keys()))
        return [*problems, *filter(None, [loading]), *gone]

    @property
    def misfits(self) -> list[str]:
        return [name for name, verdict in self.verdicts.items() if not verdict.fits]

    @property
    def damaged(self) -> set[str]:
        return self._incomplete | self.unreadable.keys()

    @cached_property
    def conflicts(self) -> Sequence[Conflict]:
        found = find_conflicts(self.environment.visible.values())
        return [conflict for conflict in found if not self._examined.isdisjoint(conflict.names)]

    @cached_property
    def _examined(self) -> set[str]:
        """The GPU packages, torch with its libraries, and NVIDIA's wheels."""
        of_torch = torch_and_its_libraries(self.environment.visible, self.environment.interpreter.markers)
        names = self.environment.visible
        return {
            name
            for name in names
            if name in self.extensions or name in of_torch or name.startswith("nvidia_")
        }

    @cached_property
    def _incomplete(self) -> set[str]:
        return {name for name in self._examined if missing_libraries(self.environment.visible[name])}

    def _is_loaded_by_torch(self, conflict: Conflict) -> bool:
        loaded = self.machine.loader.torch.libraries.values() if self.machine.loader else ()
        return any(library.path.parent == conflict.path.parent for library in loaded)

    def _judge(self, extension: Extension) -> Verdict:
        verdict, record = fit(extension.wheel, self.machine), extension.package.install_record
        # An install only warns of libraries that torch lacks, since a later step may bring them.
        of_torch = {problem.missing for problem in torch_load_problems(self.machine)} - {()}
        if failing := [problem for problem in verdict.warnings if problem.missing in of_torch]:
            kept = tuple(problem for problem in verdict.warnings if problem not in failing)
            verdict = replace(verdict, warnings=kept).adding([replace(failing[0], refuses=True)])
        if not verdict.fits and record and record.torch not in (None, self.machine.torch):
            first, *others = verdict.problems
            told = first.remarking(text("torch-then", torch=record.torch))
            verdict = replace(verdict, problems=(told, *others))
        if is_editable(extension.package):
            remedies = (text("editable", directory=extension.site),)
            verdict = replace(
                verdict, problems=tuple(replace(problem, remedies=remedies) for problem in verdict.problems)
            )
        return verdict.adding(list(self._file_problems(extension)))

    def _file_problems(self, extension: Extension) -> Iterator[Problem]:
        name = extension.wheel.name
        for conflict in (conflict for conflict in self.conflicts if name in conflict.names):
            yield self._conflict(conflict, refuses=name in conflict.overwritten)
        if name in self._incomplete:
            files = missing_libraries(extension.package)
            yield self._gone(name, refuses=any(not file.name.startswith("lib") for file in files))
        if extension.compiles_at_first_use:
            build = Install(text("get-compiled"), (name, "--build"), self.machine)
            remedy: Remedy = build if find_shipped("recipes", name) else text("have-compilers")
            yield Problem("no-kernels", text("no-kernels"), (remedy,), refuses=False)

    def _conflict(self, conflict: Conflict, *, refuses: bool) -> Problem:
        cause = text("shared-library", names=" and ".join(conflict.names), path=conflict.path)
        problem = Problem("library-conflict", cause, (Fix(text("keep-one"), self.machine),), refuses)
        lost = " and ".join(sorted(conflict.overwritten))
        return problem.remarking(text("overwritten", names=lost)) if lost else problem

    def _gone(self, name: str, *, refuses: bool) -> Problem:
        first, *others = missing_libraries(self.environment.visible[name])
        cause = text("lost-library", name=name, libraries=and_more(first, len(others)))
        return Problem("library-missing", cause, (Fix(text("restore"), self.machine),), refuses)

    def _cpu_torch(self) -> Iterator[Problem]:
        machine = self.machine
        if torch_builds.leaves_gpu_idle(machine):
            build = next(torch_builds.suitable(machine), None)
            remedy = ChangeTorch(build, "cpu", machine) if build else text("no-torch-for-gpus")
            yield Problem("torch-cpu", text("torch-idle", torch=machine.torch), (remedy,), bool(build))
