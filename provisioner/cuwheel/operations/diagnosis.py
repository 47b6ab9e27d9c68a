"""Examine an installed environment: torch, each GPU package, and the files that packages share."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path

from cuwheel.core.formatting import and_more
from cuwheel.documents.shipped import find_shipped
from cuwheel.environment.claims import LibraryConflict, find_conflicts, missing_libraries
from cuwheel.environment.conda import conda_name
from cuwheel.environment.editable import is_another_tools_editable
from cuwheel.environment.extensions import Extension, find_extensions
from cuwheel.environment.model import Environment
from cuwheel.environment.requirements import (
    Dependency,
    find_dependencies,
    may_belong_to_torch,
    torch_and_its_libraries,
)
from cuwheel.fit import torch_builds
from cuwheel.fit.compiler_rules import cuda_compiler_problem, triton_problem
from cuwheel.fit.context import RuleContext
from cuwheel.fit.judge import fit
from cuwheel.fit.loader_rules import torch_load_problems
from cuwheel.fit.remedies import ChangeTorch, Fix, Install, Remedy, text
from cuwheel.fit.verdict import Problem, Verdict
from cuwheel.machine.compilers import Compilers
from cuwheel.machine.model import Machine
from cuwheel.machine.torch import read_torch, torch_in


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
        """The problems of torch and of NVIDIA's libraries."""
        if self.hidden_torch:
            return [self.hidden_torch]
        loading = next(torch_load_problems(self.machine), None)
        problems = [*self._cpu_torch(), *self.unmet_by_torch]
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
        return [*problems, *filter(None, [loading]), *gone, *self._triton_problems()]

    @cached_property
    def hidden_torch(self) -> Problem | None:
        """Python imports another torch than the environment's own, beside which nothing can be repaired."""
        sites, imported = self.environment.scheme.sites, read_torch(self.environment.interpreter)
        own = next(
            (torch_in(site / "torch") for site in sites if (site / "torch/version.py").is_file()), None
        )
        if not (own and imported and own.version != imported.version):
            return None
        return _hidden(
            "torch", imported.version, imported.directory.parent, own.version, own.directory.parent
        )

    @cached_property
    def unmet_by_torch(self) -> list[Problem]:
        """torch's requirements that do not hold. With another triton, say, torch.compile fails.

        The loader judges NVIDIA's libraries that no wheel brings, and conda meets its own torch's needs.
        """
        packages = self.environment.visible
        if "torch" not in packages or conda_name(packages["torch"], self.environment):
            return []
        needs = find_dependencies(
            ["torch"], packages, self.environment.interpreter.markers, may_belong_to_torch
        )
        has_triton = any("triton" in name for name in packages)

        def problem(need: Dependency) -> Problem:
            other = packages.get(need.name)
            found = text("found-version", version=other.version) if other else text("found-none")
            cause = text("torch-needs", torch=self.machine.torch, requirement=str(need), found=found)
            return Problem("torch-requirement", cause, (Fix(text("meet-torchs"), self.machine),))

        def is_fault(need: Dependency) -> bool:
            is_brought_otherwise = has_triton if "triton" in need.name else may_belong_to_torch(need.name)
            return not need.met and (need.name in packages or not is_brought_otherwise)

        return [problem(need) for need in {need.name: need for need in needs if is_fault(need)}.values()]

    @property
    def misfits(self) -> list[str]:
        return [name for name, verdict in self.verdicts.items() if not verdict.fits]

    @property
    def damaged(self) -> set[str]:
        return self._incomplete | self.unreadable.keys()

    @cached_property
    def conflicts(self) -> Sequence[LibraryConflict]:
        found = find_conflicts(self.environment.visible.values())
        examined = (conflict for conflict in found if not self._examined.isdisjoint(conflict.names))
        return [conflict for conflict in examined if not self._is_by_design(conflict)]

    def _is_by_design(self, conflict: LibraryConflict) -> bool:
        """Whether the files on disk are those of a package that requires the others."""
        markers = self.environment.interpreter.markers
        for name in set(conflict.names) - conflict.overwritten:
            needs = find_dependencies([name], self.environment.visible, markers)
            if {name, *(need.name for need in needs)}.issuperset(conflict.names):
                return True
        return False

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

    def _is_loaded_by_torch(self, conflict: LibraryConflict) -> bool:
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
        if is_another_tools_editable(extension.package):
            remedies = (text("editable", directory=extension.site),)
            verdict = replace(
                verdict, problems=tuple(replace(problem, remedies=remedies) for problem in verdict.problems)
            )
        if self.hidden_torch and RuleContext(extension.wheel, self.machine).uses_torch:
            problems = (replace(problem, remedies=self.hidden_torch.remedies) for problem in verdict.problems)
            verdict = replace(verdict, problems=tuple(problems))
        return verdict.adding(list(self._file_problems(extension, fits=verdict.fits)))

    def _file_problems(self, extension: Extension, *, fits: bool) -> Iterator[Problem]:
        name, imported = extension.wheel.name, extension.package
        if self.environment.shadowing([name]) and (own := next(iter(self.environment.copies_of(name)), None)):
            hidden = _hidden(
                name, imported.version, imported.directory.parent, own.version, own.directory.parent
            )
            yield replace(hidden, refuses=not fits)
        for conflict in (conflict for conflict in self.conflicts if name in conflict.names):
            yield self._conflict(conflict, refuses=name in conflict.overwritten)
        if name in self._incomplete:
            files = missing_libraries(extension.package)
            yield self._gone(name, refuses=any(not file.name.startswith("lib") for file in files))
        if extension.compiles_at_first_use:
            yield from self._compile_problems(name)

    def _compile_problems(self, name: str) -> Iterator[Problem]:
        lacking = cuda_compiler_problem(self._compilers, self.machine)
        remedies: tuple[Remedy, ...] = (text("has-compilers"),)
        if find_shipped("recipes", name):
            remedies = (Install(text("get-compiled"), (name, "--build"), self.machine),)
        elif lacking:
            remedies = ()
        yield Problem("no-kernels", text("no-kernels"), remedies, refuses=False)
        yield from filter(None, [lacking])

    @cached_property
    def _compilers(self) -> Compilers:
        return Compilers(self.environment.interpreter)

    def _triton_problems(self) -> Iterator[Problem]:
        packages = (package for name, package in self.environment.visible.items() if "triton" in name)
        problems = (triton_problem(package.files, self._compilers, self.machine) for package in packages)
        yield from islice(filter(None, problems), 1)

    def _conflict(self, conflict: LibraryConflict, *, refuses: bool) -> Problem:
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


def _hidden(name: str, version: object, directory: Path, own: object, site: Path) -> Problem:
    """The problem that Python finds a copy in `directory` before the environment's own in `site`."""
    entries = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    is_on_path = any(Path(entry).resolve() == directory.resolve() for entry in entries)
    cause = text("hidden-by", name=name, version=version, directory=directory, own=own, site=site)
    return Problem(
        "shadowed",
        cause,
        (text("leave-python-path" if is_on_path else "leave-user-site", directory=directory),),
    )
