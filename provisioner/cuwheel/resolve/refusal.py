"""Why a goal cannot be met, as data. `wording.refusals` makes an error of a refusal."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from cuwheel.core.errors import IntegrityError, TransferError
from cuwheel.core.progress import Progress
from cuwheel.documents.shipped import find_shipped
from cuwheel.fit.choose import Choice, rank
from cuwheel.fit.judge import fit
from cuwheel.fit.remedies import TorchBuild
from cuwheel.fit.verdict import Problem, Verdict
from cuwheel.machine.model import Machine
from cuwheel.resolve.buildable import NamedSource, likely_meant, named_sources
from cuwheel.resolve.entry import Entry
from cuwheel.resolve.finder import Finder
from cuwheel.resolve.goal import Goal
from cuwheel.resolve.loading import WheelLoader
from cuwheel.resolve.outdated import Lag
from cuwheel.resolve.ranking import Ranking
from cuwheel.resolve.resolver import Need, Resolver
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.catalog import Lookup
from cuwheel.sources.channel import Channel
from cuwheel.sources.channel_file import makers_channels
from cuwheel.sources.published import candidate_of

Cause = Literal["other-hash", "uncached", "incomplete", "withheld", "unlisted", "misfit"]


@dataclass(frozen=True, kw_only=True)
class Missing:
    """A package of which no channel has a wheel that may be taken."""

    name: str
    specifier: SpecifierSet
    needed_by: Sequence[Need]
    """What requires it, what requires that, and so on. Empty if the user does."""
    cause: Cause
    lookup: Lookup
    entries: Sequence[Entry]
    nearest: tuple[Candidate, Verdict] | None
    """The misfit that needs the least change."""
    if_allowed: Mapping[str, Candidate]
    """The wheel that would be taken with each of these fields of Policy set."""
    downloads: int
    untried: int
    """How many wheels the limit on downloads has kept out."""
    placeholder: Candidate | None
    """An empty wheel that was passed over."""
    lag: Lag | None
    """The wheels that were passed over as far behind."""
    makers: Sequence[Channel]
    """The shipped channels of its makers, where the package index has nothing real."""
    source: NamedSource | None
    """What --build would take."""
    is_doubtful: bool
    """The name may be misspelt, or is somebody else's on the package index."""
    is_strangers: bool
    likely_meant: str | None

    @property
    def wanted(self) -> str:
        return f"{self.name}{self.specifier}"

    @property
    def problems(self) -> Sequence[Problem]:
        return self.nearest[1].problems if self.nearest else ()


@dataclass(frozen=True)
class NotFound:
    machine: Machine
    packages: Sequence[Missing]
    is_offline: bool

    @property
    def is_torch_broken(self) -> bool:
        return any(problem.is_torchs_fault for missing in self.packages for problem in missing.problems)

    @property
    def buildable(self) -> list[str]:
        """The requirements that a build might meet."""
        return [missing.wanted for missing in self.to_build]

    @property
    def to_build(self) -> list[Missing]:
        if self.is_torch_broken or any(missing.cause == "other-hash" for missing in self.packages):
            return []
        return [missing for missing in self.packages if missing.source]


@dataclass(frozen=True)
class Unavailable:
    """The wheels that a manifest or the user names do not fit, are not built, or are nowhere to be had."""

    goal: Goal
    machine: Machine
    misfits: Mapping[str, Choice]
    unpublished: Sequence[Candidate] = ()
    rest: Sequence[str] = ()
    """The manifest's packages that would install."""
    channels: Sequence[Channel] = ()
    """Those that say they have all the unbuilt packages."""
    has_nothing: bool = False
    """The manifest lists no package for this platform."""


@dataclass(frozen=True)
class Conflict:
    """No versions meet all these requirements. With none, the search was given up."""

    needs: Sequence[Need]
    origins: Sequence[Need] = ()
    """What brought in the packages that have them."""
    fixed: Sequence[tuple[str, Literal["pinned", "held"], Version | None]] = ()
    """The packages that may not change, each with its version if it has one."""
    misfits: Sequence[Verdict] = ()
    """Wheels that would meet the requirements, if they fitted."""
    lookups: Sequence[tuple[str, Lookup]] = ()


@dataclass(frozen=True)
class Misfit:
    """A problem of one package that no other wheel of it would end."""

    name: str
    problem: Problem


@dataclass(frozen=True)
class NoTorch:
    """No build of torch lets a pipeline work on a machine."""

    title: str
    machine: Machine
    specifier: SpecifierSet
    blocked: Sequence[tuple[TorchBuild, Problem]] = ()
    """The builds that the pipeline allows and the GPU or the driver does not."""
    unlisted: Sequence[TorchBuild] = ()
    lookups: Sequence[Lookup] = ()
    is_offline: bool = False
    tried: Sequence[str] = ()
    first: "Refusal | None" = None
    """Why the first of those that were tried does not do."""
    nearest: Unavailable | None = None
    """Where none was worth trying, the manifest's misfits beside the nearest."""


Refusal = NotFound | Unavailable | Conflict | Misfit | NoTorch


def explain(needs: Sequence[Need], resolver: Resolver, loader: WheelLoader | None) -> Refusal:
    """Tell whether requirements failed for lack of a wheel, or because they contradict each other.

    They may come from several releases of one package, newest first. The first that fails alone decides.
    """
    finder, lacking = resolver.finder, dict[str, Need]()
    for need in (need for need in needs if not resolver.best(need)):
        is_alone = need.by != "user"
        if _contradicts(need, resolver):
            return _conflict([other for other in needs if other.name == need.name], resolver)
        lacking.setdefault(need.name, need)
        if is_alone:
            break
    if not lacking:
        return _conflict(needs, resolver)
    for built in (entry for name in lacking for entry in finder.ranking(name).from_source.values()):
        if not built.fits:
            return Misfit(built.facts.name, built.verdict.problems[0])
    if listed := [name for name in lacking if finder.ranking(name).is_closed]:
        return unavailable(finder, listed)
    for name in lacking:
        finder.catalog.prefetch(name, third_party=True)
    packages = [
        missing(finder, name, resolver.allowed(name, [need]), resolver.chain(need), loader)
        for name, need in lacking.items()
    ]
    return NotFound(finder.machine, packages, finder.policy.offline)


def unavailable(finder: Finder, misfits: Sequence[str]) -> Unavailable:
    goal, machine = finder.goal, finder.machine
    has_nothing = not (misfits or finder.source_names)
    choices = {
        name: finder.ranking(name).choice() for name in (goal.source.names if has_nothing else misfits)
    }
    for name in misfits:
        ranking = finder.ranking(name)
        entry = next(ranking.viable(SpecifierSet(), replace(finder.policy, any_hash=True)), None)
        if entry and not ranking.is_allowed(entry, finder.policy):
            project = entry.candidate.project
            has = f"{project or entry.facts.file} has the SHA-256 {(project or entry.facts).sha256}"
            fix = "Do not use this file. Get the pinned one, or correct the hash."
            raise IntegrityError(f"{has}, which the requirements do not give.", fix)
    others = (name for name in goal.source.names if name in finder.requested and name not in choices)
    viable = (next(finder.ranking(name).viable(SpecifierSet(), finder.policy), None) for name in others)
    best = [entry.candidate for entry in viable if entry]
    unpublished = [wheel for wheel in best if not (wheel.is_installed or wheel.file) and wheel.is_unpublished]
    rest = [wheel.name for wheel in best if wheel not in unpublished and goal.is_manifest_alone]
    carrying = [finder.catalog.channels.carrying(name) for name in choices if goal.is_unbuilt(name, machine)]
    channels = [
        channel
        for channel in next(iter(carrying), ())
        if channel.packages and all(channel in some for some in carrying)
    ]
    return Unavailable(goal, machine, choices, unpublished, rest, channels, has_nothing)


def missing(
    finder: Finder, name: str, specifier: SpecifierSet, needed_by: Sequence[Need], loader: WheelLoader | None
) -> Missing:
    """Find out what would have to change for a wheel of the package to be taken. Third parties are asked."""
    ranking, policy = finder.ranking(name), finder.policy
    finder.search(ranking, third_party=True)
    lookup, channels = ranking.lookup, finder.catalog.channels
    assert lookup

    def allowed(**changes: bool) -> Entry | None:
        return next(finder.matches(name, specifier, replace(policy, **changes)), None)  # type: ignore[arg-type]

    if_allowed = {"third_party": allowed(third_party=True)}
    if loader and not policy.older_torch and finder.machine.torch_exports is not None:
        if_allowed["older_torch"] = _if_it_loads(allowed(older_torch=True), finder, loader)
    if_allowed["no_kernels"] = allowed(no_kernels=True)
    cause: Cause = "misfit" if any(result.wheels for result in lookup.results) else "unlisted"
    if ranking.hashes is not None and any(ranking.viable(specifier, replace(policy, any_hash=True))):
        cause = "other-hash"
    elif policy.offline and any(ranking.viable(specifier, replace(policy, offline=False))):
        cause = "uncached"
    elif any(result.failure for result in lookup.results) or any(entry.failure for entry in ranking.entries):
        cause = "incomplete"
    elif lookup.withheld or lookup.is_bound_to_origin:
        cause = "withheld"
    has_recipe, meant = bool(find_shipped("recipes", name)), likely_meant(name, channels.all)
    indexes = [
        result
        for result in lookup.results
        if result.channel.is_package_index and result.channel.kind == "index"
    ]
    is_unknown = bool(indexes) and not any(result.has_page or result.failure for result in indexes)
    wheels = (entry.candidate for entry in ranking.order.matching(specifier))
    placeholder = next((wheel for wheel in wheels if wheel.facts.is_placeholder), None)
    lag = next(
        (lag for lag in ranking.lags(specifier) if lag.is_far and not lag.last.facts.is_placeholder), None
    )
    has_real_wheel = not (placeholder or if_allowed["no_kernels"]) and any(
        result.wheels for result in lookup.results
    )
    return Missing(
        name=name,
        specifier=specifier,
        needed_by=needed_by,
        cause=cause,
        lookup=lookup,
        entries=ranking.entries,
        nearest=_nearest(ranking, specifier, any_tags=not lag),
        if_allowed={field: entry.candidate for field, entry in if_allowed.items() if entry},
        downloads=ranking.downloads,
        untried=len(list(ranking.viable(specifier, replace(policy, max_downloads=ranking.downloads + 1)))),
        placeholder=placeholder,
        lag=lag,
        makers=() if has_real_wheel else makers_channels(name),
        source=next(iter(named_sources(ranking, specifier)), None) if finder.goal.takes_sdist(name) else None,
        is_doubtful=not has_recipe and bool(is_unknown or name in channels.strangers or meant),
        is_strangers=name in channels.strangers,
        likely_meant=meant,
    )


def _contradicts(need: Need, resolver: Resolver) -> bool:
    """Whether no version meets both the requirement and those of the user, or the version that is fixed."""
    ranking = resolver.finder.ranking(need.name)
    if ranking.matching(resolver.allowed(need.name, [need])):
        return False
    if ranking.is_closed:
        return bool(ranking.entries) or need.name not in resolver.finder.goal.source.names
    specifiers = {
        str(one.specifier): one.specifier for one in (need, *resolver.bounds(need.name)) if one.specifier
    }
    return len(specifiers) > 1 and any(map(ranking.matching, specifiers.values()))


def _conflict(needs: Sequence[Need], resolver: Resolver) -> Conflict:
    finder = resolver.finder
    rankings = [finder.ranking(name) for name in dict.fromkeys(need.name for need in needs)]
    needs = [
        *needs,
        *(need for ranking in rankings for need in resolver.bounds(ranking.name) if need.specifier),
    ]

    def fixed() -> Iterator[tuple[str, Literal["pinned", "held"], Version | None]]:
        for ranking in (ranking for ranking in rankings if ranking.is_closed):
            version = next((entry.facts.version for entry in ranking.order.entries), None)
            yield ranking.name, "pinned" if ranking.name in finder.goal.source.names else "held", version

    def misfits() -> Iterator[Verdict]:
        for ranking in rankings:
            specifier = resolver.allowed(ranking.name, (need for need in needs if need.name == ranking.name))
            yield from [entry.verdict for entry in ranking.matching(specifier) if not entry.fits][:1]

    origins = [link for need in needs for link in resolver.chain(need)[1:]]
    lookups = [(ranking.name, ranking.lookup) for ranking in rankings if ranking.lookup]
    return Conflict(needs, origins, list(fixed()), list(misfits()), lookups)


def _nearest(
    ranking: Ranking, specifier: SpecifierSet, *, any_tags: bool
) -> tuple[Candidate, Verdict] | None:
    """A trusted wheel is preferred, and one for this Python."""
    entries = [
        entry
        for entry in ranking.matching(specifier)
        if not (entry.verdict.fits or entry.facts.is_placeholder)
    ]
    # Only binaries show that a wheel needs torch's GPU code, so the others merely seem to be nearer.
    for entry in entries:
        problems = entry.verdict.problems
        is_alone = all(problem.is_torchs_fault or problem.code == "driver" for problem in problems)
        if is_alone and any(problem.is_torchs_fault for problem in problems):
            return entry.candidate, entry.verdict
    misfits = [(entry.candidate, entry.verdict) for entry in entries if not entry.candidate.is_installed]
    if any_tags and not misfits:
        others = filter(None, map(candidate_of, ranking.for_other_tags))
        matching = (wheel for wheel in others if specifier.contains(wheel.facts.version, prereleases=True))
        misfits = [(wheel, fit(wheel.facts, ranking.machine)) for wheel in matching]
    misfits = [pair for pair in misfits if not pair[0].channel or pair[0].channel.is_trusted] or misfits
    ranked = rank((verdict for _, verdict in misfits), ranking.machine).ranked
    return next((pair for pair in misfits if pair[1] is ranked[0]), None)


def _if_it_loads(entry: Entry | None, finder: Finder, loader: WheelLoader) -> Entry | None:
    """Return a wheel for an earlier torch if this torch has all its symbols. That takes one download."""
    if entry and not entry.facts.knows_binaries:
        finder.session.listener(Progress("note", f"Checking whether {entry.facts.file} loads on this torch."))
        with suppress(TransferError):
            finder.learn(entry, *loader.load([entry.candidate]))
    return entry if entry and entry.facts.knows_binaries and entry.on_later_torch else None
