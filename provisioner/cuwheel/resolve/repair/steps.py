"""One plan that repairs an environment: torch first, then its libraries, then the packages beside it."""

from collections.abc import Iterable, Iterator, Sequence

from cuwheel.environment.claims import Conflict
from cuwheel.environment.extensions import Extension
from cuwheel.fit import torch_builds
from cuwheel.fit.context import RuleContext
from cuwheel.fit.device_rules import torch_problems
from cuwheel.fit.judge import fit
from cuwheel.fit.loader_rules import torch_load_problems
from cuwheel.fit.torch_builds import TorchBuild
from cuwheel.machine.model import ABSENT, Machine
from cuwheel.resolve.repair.draft import Draft
from cuwheel.resolve.repair.plan import Repair
from cuwheel.resolve.request import Request
from cuwheel.wheel import linked


def plan_repair(draft: Draft, torch: TorchBuild | None = None) -> Repair:
    """`torch` is a build that the user asks for."""
    _choose_torch(draft, torch)
    _complete_torch(draft)
    _restore(draft, {*draft.faults.damaged, *_remove_twins(draft)})
    # Beside a torch that does not load, no package can be judged.
    if not (draft.was_torch_broken and "torch" in draft.unrepaired):
        for name, extension in draft.faults.extensions.items():
            if name not in draft.removals and name not in draft.unrepaired:
                _replace_if_misfit(draft, extension)
    return draft.finish()


def _choose_torch(draft: Draft, asked: TorchBuild | None) -> None:
    machine, extensions = draft.machine, draft.faults.extensions.values()
    builds = torch_builds.matching(machine, asked) if asked else _wanted_torch(machine, extensions)
    if builds is None or not draft.may_change("torch"):
        return
    for build, candidate in draft.exact.torch(builds):
        draft.add_exact(candidate)
        if not draft.downloader:
            draft.assume_torch_loads(build)
        if asked or _serves_gpu(draft.machine):
            return
        draft.start_again()
    if builds:
        draft.not_listed("torch", f"torch {' or '.join(map(str, builds[:2]))}")
    else:
        draft.unrepaired["torch"] = "No build of it is known to suit this Python, driver and GPU."


def _wanted_torch(machine: Machine, extensions: Iterable[Extension]) -> list[TorchBuild] | None:
    """The builds to change to, best first. None where torch stays."""
    if machine.torch == ABSENT:
        wheels = (each.wheel for each in extensions)
        lacking = [
            RuleContext(each, machine) for each in wheels if "torch-missing" in fit(each, machine).codes
        ]
        options = [list(torch_builds.for_wheel(each, each.cuda_major)) for each in lacking]
        builds = dict.fromkeys(build for each in options for build in each)
        return sorted(builds, key=lambda build: -sum(build in each for each in options)) if lacking else None
    if _serves_gpu(machine):
        return None
    # Where its own code shows the fault, the official build of the same name may still serve.
    own = torch_builds.installed(machine)
    return [each for each in torch_builds.suitable(machine) if each != own or machine.torch_code]


def _serves_gpu(machine: Machine) -> bool:
    return not (
        torch_builds.leaves_gpu_idle(machine) or any(each.refuses for each in torch_problems(machine))
    )


def _complete_torch(draft: Draft) -> None:
    """Meet the requirements of a torch that is new or does not load."""
    if "torch" in draft.packages and ("torch" in draft.wheels or draft.was_torch_broken):
        request = draft.request(dependencies=draft.packages["torch"].requirements)
        if not (draft.may_change("torch") and draft.add_resolved("torch", [request])):
            draft.start_again()


def _remove_twins(draft: Draft) -> set[str]:
    """Of the packages that share a library, keep one. Return those that were kept and are overwritten."""
    major, of_torch, overwritten = draft.machine.torch_cuda_major, draft.of_torch, set[str]()

    def may_remove(name: str) -> bool:
        if name in of_torch:
            draft.unrepaired[name] = "torch requires it, and another package that has one of its libraries."
        elif not draft.environment.copies_of(name):
            draft.unrepaired[name] = "It is installed outside this environment."
        return name not in draft.unrepaired and draft.may_change(name)

    for conflict in [*draft.faults.conflicts, *_new_conflicts(draft.machine)]:
        claims = {
            name: (
                name in draft.wheels,
                name in of_torch,
                name in draft.faults.extensions,
                f"cu{major}" in name or f"cuda{major}" in name,
                name not in conflict.overwritten,
            )
            for name in conflict.names
        }
        keeper, *others = sorted(claims, key=claims.__getitem__, reverse=True)
        if keeper not in draft.removals and all(map(may_remove, others)):
            draft.remove(others)
            overwritten |= conflict.overwritten & {keeper}
    return overwritten


def _new_conflicts(machine: Machine) -> Iterator[Conflict]:
    """Between the wheels that the plan has so far and the packages that stay."""
    if not (machine.loader and (packages := machine.loader.packages).planned):
        return
    arriving = {path: name for name in packages.planned for path in packages.libraries_of(name)}
    for name in sorted(packages.all.keys() - packages.planned.keys()):
        shared = {arriving[path]: path for path in packages.libraries_of(name) if path in arriving}
        yield from (Conflict((new, name), path, frozenset()) for new, path in shared.items())


def _restore(draft: Draft, names: set[str]) -> None:
    for name in filter(draft.may_change, sorted(names.difference(draft.wheels, draft.removals))):
        package = draft.environment.visible[name]
        if candidate := draft.exact.copy_of(package):
            draft.add_exact(candidate, restores=True)
        else:
            draft.not_listed(name, f"{name} {package.version}")
    if draft.was_torch_broken and not draft.downloader and (draft.wheels or draft.unresolved):
        draft.assume_torch_loads()
    for problem in torch_load_problems(draft.machine):
        draft.unrepaired.setdefault("torch", problem.message)


def _replace_if_misfit(draft: Draft, extension: Extension) -> None:
    name = extension.wheel.name
    planned, context = draft.wheels.get(name), RuleContext(extension.wheel, draft.machine)
    verdict = fit(planned.candidate.facts if planned else extension.wheel, draft.machine)
    is_for_cpu = context.uses_torch and not any(each.uses_cuda for each in context.libraries)
    if not verdict.fits and draft.may_change(name):
        missing = [library for problem in verdict.problems for library in problem.missing]
        draft.add_resolved(name, _ways_to_replace(draft, extension, missing))
    elif verdict.fits and is_for_cpu and "torch" in draft.wheels and not planned:
        # It loads beside the new torch, but there may be a wheel with kernels now.
        if draft.may_change(name):
            draft.add_resolved(name, [draft.request(name)])
        draft.unrepaired.pop(name, None)


def _ways_to_replace(draft: Draft, extension: Extension, missing: Sequence[str]) -> Iterator[Request]:
    """By its manifest; within what other packages require of it; freely; with more of NVIDIA's wheels."""
    name, here = extension.wheel.name, draft.machine.torch_cuda_major
    if (manifest := draft.sources.manifest_of(extension)) and name in manifest.names:
        yield Request(manifest, [name], make_finder=draft.sources.make_finder)
    needs = (each for each in draft.requirements_on([name]) if each.by not in draft.faults.misfits)
    if limits := [each.constraint for each in needs if each.requirement.specifier]:
        yield draft.request(*limits)
    yield draft.request(name)
    major = RuleContext(extension.wheel, draft.machine).cuda_major or here
    wheels = {linked.requirement_for(library, major) for library in missing}
    if wheels and None not in wheels and major == (here or major):
        yield draft.request(f"{name}=={extension.wheel.version}", *sorted(map(str, wheels)))
