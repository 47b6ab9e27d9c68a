"""Explain why no channel has a wheel that fits, and find the ways on."""

import difflib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from cuwheel.core.errors import CuwheelError, IntegrityError, MisfitError, Offer, TransferError
from cuwheel.core.formatting import counted, name_list, shell_command
from cuwheel.core.progress import Progress
from cuwheel.fetch.locations import redacted
from cuwheel.fit import advice
from cuwheel.fit.choose import rank
from cuwheel.fit.context import RuleContext
from cuwheel.fit.judge import fit
from cuwheel.fit.summary import cause_lines
from cuwheel.fit.verdict import Problem, Verdict
from cuwheel.manifest.shipped import find_shipped, shipped_files
from cuwheel.resolve.downloader import Downloader
from cuwheel.resolve.finder import Finder
from cuwheel.resolve.ranking import Ranking
from cuwheel.resolve.state import InstalledState
from cuwheel.resolve.withheld import is_bound_to_origin, origin_offers, withheld_lines
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.channel import PACKAGE_INDEX
from cuwheel.sources.channels import ChannelResult
from cuwheel.sources.published import candidate_of

_SHOWN = 10
_FAILURES_SHOWN = 3
_GET_TORCH = "To get the torch that the nearest needs:"
_FIXED_BY_TORCH = {"torch-version", "torch-symbol", "cuda-major", "torch-missing", "torch-cpu"}
_FIXED_BY_A_PACKAGE = {"library-missing", "numpy-abi"}


def not_found(finder: Finder, names: Sequence[str], downloader: Downloader | None) -> CuwheelError:
    """The error for packages without a candidate. If a channel could not be read, it is a TransferError."""
    rankings = list(map(finder.ranking, names[:_SHOWN]))
    finder.narrow(rankings, replace(finder.policy, third_party=True))
    lines: list[str] = []
    fixes: list[str] = []
    offers = []
    problems: dict[str, Sequence[Problem]] = {}
    for ranking in rankings:
        offers.append(list(_offers(finder, ranking, downloader)))
        nearest = _nearest(ranking)
        lines.append(_headline(finder, ranking).format(_wanted(ranking)))
        lines += (f"  {line}" for line in _details(finder, ranking, nearest))
        problems[ranking.name] = nearest[1].problems if nearest else ()
        fixes += _fixes(finder, ranking, nearest and nearest[1])
    message = _summary(finder, rankings, problems) if rankings[1:] else lines
    message += [f"... and {len(names) - _SHOWN} more."] if len(names) > _SHOWN else []
    is_torch_broken = any(each.is_torchs_fault for some in problems.values() for each in some)
    fixes = _merged(fixes) + ([] if is_torch_broken else _builds(finder, rankings))
    # To ask is pointless unless every package has a way on.
    may_ask = all(any(offer.question for offer in each) for each in offers)
    error = _kind(finder, rankings, is_offered=may_ask)("\n".join(message), "\n".join(fixes))
    error.details = "\n".join(lines) if rankings[1:] else ""
    code = next((each.code for each in problems[rankings[0].name]), "not-found")
    error.about(names[0], code if isinstance(error, MisfitError) else None)
    error.offers = tuple(
        each if may_ask else each._replace(question=None) for some in offers for each in some
    )
    if not (isinstance(error, IntegrityError) or finder.policy.offline or is_torch_broken):
        error.unpublished = tuple(_wanted(each) for each in rankings if _has_public_source(finder, each))
    if (
        finder.policy.offer_build
        and len(error.unpublished) == len(rankings)
        and all(_may_be_built(finder, each) for each in rankings)
    ):
        wanted = ", ".join(error.unpublished)
        question = f"Build {wanted} from source? That runs its setup code, and may take minutes or hours."
        error.offers += (Offer(f"To build {wanted} for this environment", ("--build",), question),)
    return error


def _kind(finder: Finder, rankings: Sequence[Ranking], *, is_offered: bool) -> type[CuwheelError]:
    if any(_has_other_hash(finder, each) for each in rankings):
        return IntegrityError
    is_incomplete = any(_is_incomplete(finder, each) for each in rankings)
    return TransferError if is_incomplete and not is_offered else MisfitError


def _has_other_hash(finder: Finder, ranking: Ranking) -> bool:
    return ranking.hashes is not None and bool(ranking.viable(replace(finder.policy, any_hash=True)))


def _is_uncached(finder: Finder, ranking: Ranking) -> bool:
    return finder.policy.offline and bool(ranking.viable(replace(finder.policy, offline=False)))


def _is_incomplete(finder: Finder, ranking: Ranking) -> bool:
    failures = [*(each.failure for each in ranking.results), *(each.failure for each in ranking.judged)]
    return any(failures) or _is_uncached(finder, ranking)


def _wanted(ranking: Ranking) -> str:
    return f"{ranking.name}{ranking.specifier}"


def _summary(
    finder: Finder, rankings: Sequence[Ranking], problems: Mapping[str, Sequence[Problem]]
) -> list[str]:
    headlines: dict[str, list[str]] = {}
    for ranking in rankings:
        headlines.setdefault(_headline(finder, ranking), []).append(_wanted(ranking))
    causes = [*dict.fromkeys(line for each in rankings for line in _failures(each))][:_FAILURES_SHOWN]
    causes += (line for each in rankings for line in withheld_lines(each.name, each.lookup))
    causes += cause_lines(problems)
    if pure := [each.name for each in rankings if _fits_without_kernels(finder, each)]:
        causes.append(f"The wheels of {name_list(pure)} that fit have no kernels.")
    lines = [headline.format(name_list(wanted, "or")) for headline, wanted in headlines.items()]
    return [*lines, *(f"  {line}" for line in causes)]


def _fits_without_kernels(finder: Finder, ranking: Ranking) -> bool:
    return bool(ranking.viable(replace(finder.policy, no_kernels=True)))


def _headline(finder: Finder, ranking: Ranking) -> str:
    """It has a place for the packages' names."""
    if _has_other_hash(finder, ranking):
        return "The wheels of {} that fit do not have a hash that the requirements give."
    if _is_uncached(finder, ranking):
        return "The cache has none of the wheels of {} that fit."
    if _is_incomplete(finder, ranking):
        return "The search for {} is incomplete, and what could be read does not serve this machine."
    if ranking.lookup.withheld or is_bound_to_origin(ranking.lookup):
        return "No source that {} may come from has a wheel that fits this machine."
    if not any(each.wheels for each in ranking.results):
        return "No channel lists a wheel of {}."
    return "No trusted channel has a wheel of {} that fits this machine."


def _details(finder: Finder, ranking: Ranking, nearest: tuple[Candidate, Verdict] | None) -> Iterator[str]:
    counts: dict[str, int] = {}
    for result in ranking.results:
        if result.wheels or not (result.failure or result.remark):
            counts[result.channel.name] = counts.get(result.channel.name, 0) + len(result.wheels)
    listing = [f"{name} ({counted(count, 'wheel')})" for name, count in counts.items() if count]
    if searched := listing + [name for name, count in counts.items() if not count]:
        yield f"Searched: {', '.join(searched)}."
    remarks: dict[str, list[str]] = {}
    for result in ranking.results:
        if result.remark and not result.wheels:
            remarks.setdefault(result.remark, []).append(result.channel.name)
    yield from (f"Nothing from {', '.join(names)}: {remark}." for remark, names in remarks.items())
    yield from _failures(ranking)
    yield from withheld_lines(ranking.name, ranking.lookup)
    if _fits_without_kernels(finder, ranking):
        yield "Those that fit have no kernels."
    if nearest:
        yield f"Nearest: {_described(nearest[0])}"
        yield from (f"  {problem.code}: {problem.message}" for problem in nearest[1].problems)
    elif listing and not any(ranking.matching(each.candidate) for each in ranking.judged):
        versions = sorted({each.candidate.facts.version for each in ranking.judged}, reverse=True)
        if shown := list(dict.fromkeys(each.public for each in versions))[:_SHOWN]:
            yield f"Versions for this Python and platform: {', '.join(shown)}."
        else:
            yield "None is for this Python and platform."


def _failures(ranking: Ranking) -> Iterator[str]:
    yield from dict.fromkeys(each.failure_text() for each in ranking.results if each.failure)
    for each in [each for each in ranking.judged if each.failure][:_FAILURES_SHOWN]:
        yield f"{each.candidate.url}: {each.failure and each.failure.cause}."


def _nearest(ranking: Ranking) -> tuple[Candidate, Verdict] | None:
    """The misfit that needs the least change. A trusted one is preferred, and one for this Python."""
    # Only binaries show that a wheel needs torch's GPU code, so the others merely seem to be nearer.
    for each in ranking.judged:
        problems = each.verdict.problems
        is_alone = all(one.is_torchs_fault or one.code == "driver" for one in problems)
        if is_alone and any(one.is_torchs_fault for one in problems) and ranking.matching(each.candidate):
            return each.candidate, each.verdict
    misfits = [each.candidate for each in ranking.judged if not each.verdict.fits]
    misfits = [each for each in misfits if ranking.matching(each) and not each.is_installed]
    if not misfits:
        misfits = list(filter(ranking.matching, filter(None, map(candidate_of, ranking.for_other_tags))))
    misfits = [each for each in misfits if not each.channel or each.channel.is_trusted] or misfits
    known = {id(each.candidate): each.verdict for each in ranking.judged}
    verdicts = (known.get(id(each)) or fit(each.facts, ranking.machine) for each in misfits)
    ranked = rank(verdicts, ranking.machine).ranked
    return next(((each, ranked[0]) for each in misfits if each.facts is ranked[0].wheel), None)


def _offers(finder: Finder, ranking: Ranking, downloader: Downloader | None) -> Iterator[Offer]:
    policy = finder.policy
    yield from origin_offers(ranking.name, ranking.lookup)
    if (found := ranking.viable(replace(policy, third_party=True))) and (
        channel := found[0].candidate.channel
    ):
        wheel = _described(found[0].candidate)
        question = f"Only a third party has a wheel that fits: {wheel}. Trust it this once?"
        yield Offer(f"To take a third party's {wheel}", ("--channel", channel.name), question)
    if untried := ranking.viable(replace(policy, max_downloads=ranking.downloads + 1)):
        more = str(ranking.downloads + min(len(untried), max(3, ranking.downloads)))
        text = f"To try more wheels of {ranking.name} ({ranking.downloads} downloaded, {len(untried)} left)"
        yield Offer(text, ("--max-downloads", more))
    if older := downloader and _for_older_torch(finder, ranking, downloader):
        wheel = f"{_described(older)}, which is for torch {older.facts.torch} but whose symbols all resolve"
        yield Offer(f"To take {wheel}", ("--allow-older-torch",), f"Take {wheel}?")
    if found := ranking.viable(replace(policy, no_kernels=True)):
        yield Offer(
            f"To take {_described(found[0].candidate)}, which has no kernels", ("--allow-no-kernels",)
        )


def _for_older_torch(finder: Finder, ranking: Ranking, downloader: Downloader) -> Candidate | None:
    """The best wheel for an earlier torch, if this torch has all its symbols. That takes one download."""
    policy = replace(finder.policy, older_torch=True)
    if finder.policy.older_torch or finder.machine.torch_exports is None:
        return None
    finder.narrow([ranking], policy)
    if not (viable := ranking.viable(policy)):
        return None
    candidate = viable[0].candidate
    if not candidate.facts.knows_binaries:
        downloader.listener(Progress("note", f"Checking whether {candidate.facts.file} loads on this torch."))
        try:
            ranking.loaded(*downloader.load([candidate], InstalledState(), binaries=True))
        except TransferError:
            return None
    checked = (each.candidate for each in ranking.viable(policy))
    return next((each for each in checked if each.download == candidate.download), None)


def _fixes(finder: Finder, ranking: Ranking, nearest: Verdict | None) -> Iterator[str]:
    machine = ranking.machine
    yield from (each.failure.fix for each in ranking.results if each.failure and each.failure.fix)
    if _is_uncached(finder, ranking):
        yield "Run it once without --offline."
    if nearest:
        context, codes = RuleContext(nearest.wheel, machine), {each.code for each in nearest.problems}
        is_other_release = bool(codes & {"torch-version", "torch-symbol"})
        is_fixed_by_torch = codes <= _FIXED_BY_TORCH and (context.built_for or not is_other_release)
        if is_fixed_by_torch and (command := advice.torch_command(context)):
            yield f"{_GET_TORCH}\n  {command}"
        yield from (each.fix.partition("\n")[0] for each in nearest.problems if each.code == "driver")
        yield from (
            line for each in nearest.problems if each.is_torchs_fault for line in each.fix.splitlines()
        )
        yield from (each.fix for each in nearest.problems if each.code in _FIXED_BY_A_PACKAGE)
    sdists = [link for result in ranking.results if not _is_public(result) for link in result.sdists]
    if sdists and not _has_public_source(finder, ranking):
        command = shell_command("cuwheel", "build", redacted(sdists[-1].location))
        yield f"To make a wheel of that source's sdist:\n  {command}"
    is_listed = ranking.lookup.withheld or sdists or any(e.wheels or e.failure for e in ranking.results)
    if not (find_shipped("recipes", ranking.name) or is_listed):
        yield _name_advice(finder, ranking.name)
    if ranking.name in finder.channels.strangers:
        yield f"The package index was left out: its {ranking.name} is somebody else's project."


def _merged(fixes: Sequence[str]) -> list[str]:
    """Each once. Packages that need different torches cannot all have theirs."""
    torches = {each for each in fixes if each.startswith(_GET_TORCH)}
    return [each for each in dict.fromkeys(fixes) if len(torches) == 1 or each not in torches]


def _builds(finder: Finder, rankings: Sequence[Ranking]) -> list[str]:
    """Where --build cannot be offered, the command for the shipped recipes."""
    recipes = [each.name for each in rankings if find_shipped("recipes", each.name)]
    if recipes and not finder.policy.offer_build and (command := advice.build_for(recipes, finder.machine)):
        return [f"To build {'them' if recipes[1:] else 'it'}, and then `cuwheel install dist`:\n  {command}"]
    return []


def _has_public_source(finder: Finder, ranking: Ranking) -> bool:
    """Whether the builder would build this very project. It takes a recipe, or the index's sdist."""
    if ranking.hashes is not None or is_bound_to_origin(ranking.lookup):
        return False
    is_private = any(
        result.links and result.channel in ranking.lookup.preferred and result.channel.is_own
        for result in ranking.results
    )
    is_replaced = any(
        channel.is_package_index and channel.name != PACKAGE_INDEX for channel in finder.channels.all
    )
    return bool(find_shipped("recipes", ranking.name)) or not (is_private or is_replaced)


def _is_public(result: ChannelResult) -> bool:
    return result.channel.name == PACKAGE_INDEX or result.channel.trust != "user"


def _may_be_built(finder: Finder, ranking: Ranking) -> bool:
    name = ranking.name
    indexes = [
        each for each in ranking.results if each.channel.is_package_index and each.channel.kind == "index"
    ]
    is_unknown = indexes and not any(each.has_page or each.failure for each in indexes)
    is_doubtful = is_unknown or name in finder.channels.strangers or _likely_meant(finder, name)
    return bool(find_shipped("recipes", name)) or not is_doubtful


def _likely_meant(finder: Finder, name: str) -> str | None:
    known = {each for channel in finder.channels.all for each in channel.packages}
    known |= {path.stem for kind in ("manifests", "recipes") for path in shipped_files(kind)}
    near = [] if name in known else difflib.get_close_matches(name, sorted(known), n=1, cutoff=0.8)
    return next(iter(near), None)


def _name_advice(finder: Finder, name: str) -> str:
    guess = f"Did you mean {near}?" if (near := _likely_meant(finder, name)) else "Check the name."
    return f"{guess} To search elsewhere, add --index, --find-links or --channel."


def _described(candidate: Candidate) -> str:
    return candidate.facts.file + (f" from {candidate.channel.name}" if candidate.channel else "")
