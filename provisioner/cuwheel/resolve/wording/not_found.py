"""The error for packages of which no channel has a wheel that may be taken, with each way on."""

from collections.abc import Iterator, Sequence

from packaging.version import Version

from cuwheel.core.errors import CuwheelError, IntegrityError, MisfitError, Offer, TransferError
from cuwheel.core.formatting import counted, name_list
from cuwheel.documents.shipped import find_shipped
from cuwheel.fit import advice, torch_builds
from cuwheel.fit.format import cause_lines
from cuwheel.fit.remedies import ChangeTorch, UpdateDriver
from cuwheel.fit.wording import build_command, doctor_fix, remedy_text, torch_with_toolchain
from cuwheel.machine.model import Machine
from cuwheel.resolve.refusal import Missing, NotFound
from cuwheel.resolve.wording.lines import (
    FEW,
    GO_ONLINE,
    SHOWN,
    failure_lines,
    need_line,
    origin_offers,
    withheld_lines,
)
from cuwheel.sources.candidate import Candidate

_HEADLINES = {
    "other-hash": "The wheels of {names} that fit do not have a hash that the requirements give.",
    "uncached": "The cache has none of the wheels of {names} that fit.",
    "incomplete": "The search for {names} is incomplete, and what could be read does not serve this machine.",
    "withheld": "No source that {names} may come from has a wheel that fits this machine.",
    "unlisted": "No channel lists a wheel of {names}.",
    "misfit": "No trusted channel has a wheel of {names} that fits this machine.",
}
_FIXED_BY_A_PACKAGE = {"library-missing", "numpy-abi", "glibcxx"}


def not_found_error(refusal: NotFound, offers_build: bool) -> CuwheelError:
    packages, machine = refusal.packages[:SHOWN], refusal.machine
    lines = [line for missing in packages for line in _missing_lines(missing)]
    message = _summary(packages) if packages[1:] else lines
    message += [f"... and {len(refusal.packages) - SHOWN} more."] if refusal.packages[SHOWN:] else []
    torches = {command for missing in packages if (command := _torch_command(missing))}
    # Packages that need different torches cannot all have theirs.
    fixes = [
        f"To get the torch that the nearest needs:\n  {command}" for command in torches if len(torches) == 1
    ]
    fixes += dict.fromkeys(fix for missing in packages for fix in _fixes(missing, machine))
    wanted = refusal.buildable[:SHOWN]
    if wanted and not offers_build:
        opening = (
            f"To build {'them' if wanted[1:] else 'it'} into dist, which --find-links dist then searches:"
        )
        fixes += (f"{opening}\n  {build_command(build)}" for build in advice.build_for(wanted, machine))
    if wanted and not advice.build_for(wanted, machine):
        way_on = torch_with_toolchain(machine, torch_builds.nearest_to_build_with(machine))
        fixes.append(f"There is no toolchain to build for CUDA {machine.torch_cuda}. {way_on}")
    offers = [list(_offers(missing)) for missing in packages]
    # To ask is pointless unless every package has a way on.
    may_ask = all(any(offer.question for offer in some) for some in offers)
    causes = {missing.cause for missing in packages}
    is_incomplete = causes & {"incomplete", "uncached"} and not may_ask
    kind = IntegrityError if "other-hash" in causes else TransferError if is_incomplete else MisfitError
    error: CuwheelError = kind("\n".join(message), "\n".join(fixes))
    error.details = "\n".join(lines) if packages[1:] else ""
    error.offers = tuple(
        offer if may_ask else offer._replace(question=None) for some in offers for offer in some
    )
    if (
        offers_build
        and advice.build_for(wanted, machine)
        and len(refusal.buildable) == len(packages)
        and not any(missing.is_doubtful for missing in packages)
    ):
        names = ", ".join(refusal.buildable)
        question = f"Build {names} from source? That runs its setup code, and may take minutes or hours."
        error.offers += (Offer(f"To build {names} for this environment", ("--build",), question),)
    otherwise = "placeholder" if packages[0].placeholder else "not-found"
    code = next((problem.code for problem in packages[0].problems), otherwise)
    return error.about(packages[0].name, code if kind is MisfitError else None)


def _summary(packages: Sequence[Missing]) -> list[str]:
    wanted: dict[str, list[str]] = {}
    for missing in packages:
        wanted.setdefault(missing.cause, []).append(missing.wanted)
    causes = [
        *dict.fromkeys(
            line for missing in packages for line in failure_lines(missing.lookup, missing.entries)
        )
    ][:FEW]
    causes += (line for missing in packages for line in withheld_lines(missing.name, missing.lookup))
    causes += (line for missing in packages for line in _passed_over_lines(missing))
    causes += cause_lines({missing.name: missing.problems for missing in packages})
    if pure := [missing.name for missing in packages if "no_kernels" in missing.if_allowed]:
        causes.append(f"The wheels of {name_list(pure)} that fit have no kernels.")
    lines = [_HEADLINES[cause].format(names=name_list(names, "or")) for cause, names in wanted.items()]
    return [*lines, *(f"  {line}" for line in causes)]


def _missing_lines(missing: Missing) -> list[str]:
    lines = list(map(need_line, missing.needed_by))
    counts: dict[str, int] = {}
    remarks: dict[str, list[str]] = {}
    for result in missing.lookup.results:
        if result.wheels or not (result.failure or result.remark):
            counts[result.channel.name] = counts.get(result.channel.name, 0) + len(result.wheels)
        elif result.remark:
            remarks.setdefault(result.remark, []).append(result.channel.name)
    listing = [f"{name} ({counted(count, 'wheel')})" for name, count in counts.items() if count]
    if searched := listing + [name for name, count in counts.items() if not count]:
        lines.append(f"Searched: {', '.join(searched)}.")
    lines += (f"Nothing from {', '.join(names)}: {remark}." for remark, names in remarks.items())
    lines += dict.fromkeys(failure_lines(missing.lookup, missing.entries))
    lines += withheld_lines(missing.name, missing.lookup)
    lines += ["Those that fit have no kernels."] if "no_kernels" in missing.if_allowed else []
    lines += _passed_over_lines(missing)
    versions = sorted({Version(entry.facts.version.public) for entry in missing.entries}, reverse=True)
    if missing.nearest:
        lines.append(f"Nearest: {_described(missing.nearest[0])}")
        lines += (f"  {problem.code}: {problem.message}" for problem in missing.problems)
    elif listing and not missing.lag and not any(missing.specifier.filter(versions, prereleases=True)):
        shown = ", ".join(map(str, versions[:SHOWN]))
        lines.append(
            f"Versions for this Python and platform: {shown}."
            if shown
            else "None is for this Python and platform."
        )
    return [_HEADLINES[missing.cause].format(names=missing.wanted), *(f"  {line}" for line in lines)]


def _passed_over_lines(missing: Missing) -> Iterator[str]:
    if missing.placeholder:
        yield f"{_described(missing.placeholder)} is an empty placeholder, which only reserves the name."
    if lag := missing.lag:
        yield f"{_described(lag.last.candidate)} was not taken: it is far behind release {lag.newest}."
    sdist = missing.source and missing.source.sdist
    if sdist and not any(result.wheels for result in missing.lookup.results):
        yield f"There is only its source: {sdist.file}"


def _offers(missing: Missing) -> Iterator[Offer]:
    yield from origin_offers(missing.name, missing.lookup)
    if (wheel := missing.if_allowed.get("third_party")) and wheel.channel:
        question = f"Only a third party has a wheel that fits: {_described(wheel)}. Trust it this once?"
        yield Offer(
            f"To take a third party's {_described(wheel)}", ("--channel", wheel.channel.name), question
        )
    if missing.untried:
        more = missing.downloads + min(missing.untried, max(3, missing.downloads))
        opening = (
            f"To try more wheels of {missing.name} ({missing.downloads} downloaded, {missing.untried} left)"
        )
        yield Offer(opening, ("--max-downloads", str(more)))
    if wheel := missing.if_allowed.get("older_torch"):
        older = f"{_described(wheel)}, which is for torch {wheel.facts.torch} but whose symbols all resolve"
        yield Offer(f"To take {older}", ("--allow-older-torch",), f"Take {older}?")
    if wheel := missing.if_allowed.get("no_kernels"):
        yield Offer(f"To take {_described(wheel)}, which has no kernels", ("--allow-no-kernels",))


def _torch_command(missing: Missing) -> str | None:
    """The command that gets the torch beside which the nearest wheel fits."""
    if not all(problem.ends_with_torch and not problem.is_torchs_fault for problem in missing.problems):
        return None
    remedies = (remedy for problem in missing.problems for remedy in problem.remedies)
    change = next((remedy for remedy in remedies if isinstance(remedy, ChangeTorch)), None)
    return doctor_fix(change.machine, "--torch", str(change.build)) if change else None


def _fixes(missing: Missing, machine: Machine) -> Iterator[str]:
    results = missing.lookup.results
    yield from (result.failure.fix for result in results if result.failure and result.failure.fix)
    yield from [GO_ONLINE] if missing.cause == "uncached" else []
    for problem in missing.problems:
        is_cure = problem.is_torchs_fault or problem.code in _FIXED_BY_A_PACKAGE
        yield from (remedy_text(gap) for gap in problem.remedies if is_cure or isinstance(gap, UpdateDriver))
    yield from makers_lines(missing, machine)
    if missing.lag and not missing.needed_by:
        yield f"To take the old wheel, ask for {missing.name}=={missing.lag.last.facts.version}."
    is_listed = (
        missing.lookup.withheld or missing.makers or any(result.links or result.failure for result in results)
    )
    if not (is_listed or find_shipped("recipes", missing.name)):
        guess = f"Did you mean {missing.likely_meant}?" if missing.likely_meant else "Check the name."
        yield f"{guess} To search elsewhere, add --index, --find-links or --channel."
    if missing.is_strangers:
        yield f"The package index was left out: its {missing.name} is somebody else's project."


def makers_lines(missing: Missing, machine: Machine) -> Iterator[str]:
    results = {result.channel.name: result for result in missing.lookup.results}
    for channel in missing.makers:
        place = next((urls[0] for urls in channel.urls_for(machine)), channel.url)
        result = results.get(channel.name)
        outcome = "could not be read" if result and result.failure else "has none that fits"
        state = f"which {outcome if result else 'this run does not search'}"
        yield f"The makers of {missing.name} publish it on the channel {channel.name} ({place}), {state}."


def _described(wheel: Candidate) -> str:
    return wheel.facts.file + (f" from {wheel.channel.name}" if wheel.channel else "")
