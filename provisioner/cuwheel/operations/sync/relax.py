"""Find which of a repository's pins stand in the way of a plan, and say what became of each."""

from collections.abc import Iterator
from contextlib import suppress

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import InvalidVersion, Version

from cuwheel.operations.sync.files import RepositorySource
from cuwheel.resolve.goal import Goal
from cuwheel.resolve.plan import Plan
from cuwheel.resolve.refusal import Conflict, Misfit, NotFound, NoTorch, Refusal
from cuwheel.variants.names import normalize_name

_LIMITS = ("==", "===", "~=", "<", "<=")
_LAST = ("torch", "python")
"""Everything else depends on these, so they are loosened only where no other pin is to blame."""


class Pins:
    """The limits on versions in the files, and in the packages that they name by their source."""

    def __init__(self, source: RepositorySource, goal: Goal | None) -> None:
        self._source = source
        lines = [line for line in (*source.written.requested, *source.written.constraints) if not line.hashes]
        requirements = [line.requirement for line in lines]
        for name in goal.source.names if goal else ():
            checkouts = (wheel.checkout for wheel in goal.source.candidates(name)) if goal else ()
            written = (line for found in checkouts if found for line in found.description.requirements)
            requirements += (line for line in map(Requirement, written) if "extra" not in str(line.marker))
        self._limits = {"python": SpecifierSet(source.python)}
        for requirement in requirements:
            name = normalize_name(requirement.name)
            self._limits[name] = self._limits.get(name, SpecifierSet()) & requirement.specifier

    def next_to_loosen(self, refusal: Refusal) -> tuple[str, Version | None] | None:
        """A pin that the refusal blames, with the version to stay near."""
        name = next(filter(self._is_pinned, [*_blamed(refusal), *_LAST]), None)
        return (name, self._version_of(name)) if name else None

    def blames_a_package(self, refusal: Refusal) -> bool:
        return any(self._is_pinned(name) for name in _blamed(refusal) if name not in _LAST)

    def changes(self, plan: Plan) -> Iterator[str]:
        chosen = {wheel.name: str(wheel.candidate.facts.version) for wheel in plan.wheels}
        chosen |= {
            "torch": str(plan.machine.torch),
            "python": plan.machine.python_release or f"{plan.machine.python}.0",
        }
        for name in (name for name in self._source.near if name in chosen):
            limit, cuda = self._limits.get(name, SpecifierSet()), self._source.written.cuda
            if broken := [clause for clause in limit if not clause.contains(chosen[name], prereleases=True)]:
                version = plan.machine.python if name == "python" else chosen[name]
                yield f"{name}{SpecifierSet(broken)} becomes {version}"
            if name == "torch" and cuda and cuda.partition(".")[0] != str(plan.machine.torch_cuda_major):
                yield f"CUDA {cuda} becomes {plan.machine.torch_cuda}"

    def _is_pinned(self, name: str) -> bool:
        has_limit = any(clause.operator in _LIMITS for clause in self._limits.get(name, ()))
        return name not in self._source.near and (has_limit or (name == "torch" and bool(self._source.cuda)))

    def _version_of(self, name: str) -> Version | None:
        clauses = [clause for clause in self._limits.get(name, ()) if clause.operator in _LIMITS]
        with suppress(InvalidVersion, ValueError):
            return min(Version(clause.version.removesuffix(".*").partition("+")[0]) for clause in clauses)
        return None


def _blamed(refusal: Refusal) -> Iterator[str]:
    """The packages that a refusal is about, and those that brought them in."""
    match refusal:
        case NoTorch(first=first) if first:
            yield from _blamed(first)
        case Conflict(needs, origins):
            names = [*(need.by_name for need in (*needs, *origins)), *(need.name for need in needs)]
            yield from (name for name in names if name and name not in _LAST)
        case NotFound(_, packages):
            for missing in packages:
                yield from filter(None, [missing.name, *(need.by_name for need in missing.needed_by)])
        case Misfit(name, problem):
            yield "python" if problem.code == "no-toolchain" and name != "torch" else name
