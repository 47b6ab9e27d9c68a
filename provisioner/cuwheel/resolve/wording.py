"""The English of the resolver's refusals. Nothing here searches, downloads or decides."""

from collections.abc import Iterable, Iterator, Sequence

from packaging.version import Version

from cuwheel.core.errors import CuwheelError, IntegrityError, MisfitError, Offer, TransferError
from cuwheel.core.formatting import counted, name_list, shell_command
from cuwheel.fetch.locations import redacted
from cuwheel.fit import advice
from cuwheel.fit.format import at_most, cause_lines, machine_text, misfit_text, remedy_lines
from cuwheel.fit.remedies import ChangeTorch, Remedy, UpdateDriver, text
from cuwheel.fit.wording import build_command, command_for, doctor_fix, remedy_text
from cuwheel.machine.model import Machine
from cuwheel.manifest.shipped import find_shipped
from cuwheel.resolve import resolver
from cuwheel.resolve.entry import Entry
from cuwheel.resolve.refusal import Conflict, Misfit, Missing, NotFound, NoTorch, Refusal, Unavailable
from cuwheel.resolve.resolver import Need
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.catalog import Lookup, other_origin_advice
from cuwheel.sources.channel import PACKAGE_INDEX
from cuwheel.sources.published import candidate_of

_SHOWN = 10
_FEW = 3
_NAMES_IN_A_COMMAND = 20
_HEADLINES = {
    "other-hash": "The wheels of {names} that fit do not have a hash that the requirements give.",
    "uncached": "The cache has none of the wheels of {names} that fit.",
    "incomplete": "The search for {names} is incomplete, and what could be read does not serve this machine.",
    "withheld": "No source that {names} may come from has a wheel that fits this machine.",
    "unlisted": "No channel lists a wheel of {names}.",
    "misfit": "No trusted channel has a wheel of {names} that fits this machine.",
}
_FIXED_BY_A_PACKAGE = {"library-missing", "numpy-abi", "glibcxx"}
_GO_ONLINE = "Run it once without --offline."


def error_for(refusal: Refusal, *, offers_build: bool = False) -> CuwheelError:
    """With `offers_build`, the command takes --build."""
    match refusal:
        case NotFound():
            return _not_found(refusal, offers_build)
        case Unavailable():
            return _unavailable(refusal)
        case Conflict():
            return _conflict(refusal)
        case Misfit(name, problem):
            message = f"{name} cannot be installed: {problem.code}: {problem.message}"
            return MisfitError(message, problem.fix).about(name, problem.code)
    return _no_torch(refusal)


def repair_error_for(refusal: Refusal) -> CuwheelError:
    """For `doctor`, which shows only the message and builds nothing."""
    error = error_for(refusal)
    if isinstance(refusal, NotFound):
        lines = [line for missing in refusal.packages for line in _makers_lines(missing, refusal.machine)]
        if wanted := [missing.wanted for missing in refusal.packages if missing.wanted in refusal.buildable]:
            lines.append(
                f"To build from source: {command_for(refusal.machine, 'install', *wanted, '--build')}"
            )
        error.message = "\n".join([error.message, *lines])
    return error


def failure_lines(lookup: Lookup | None, entries: Iterable[Entry] = ()) -> Iterator[str]:
    """Name each channel and each wheel that could not be read."""
    yield from (result.failure_text() for result in (lookup.results if lookup else ()) if result.failure)
    failed = [
        f"{entry.candidate.url} was passed over: {entry.failure.cause}." for entry in entries if entry.failure
    ]
    yield from failed[:_FEW]


def later_elsewhere_lines(planned: Candidate, lookup: Lookup | None) -> Iterator[str]:
    """Say so if a channel that was left out because of the installed package lists a later version."""
    listed = (
        (wheel for result in lookup.left_out("other origin") for wheel in result.wheels) if lookup else ()
    )
    if lookup and any(
        wheel and wheel.facts.version > planned.facts.version for wheel in map(candidate_of, listed)
    ):
        yield from withheld_lines(planned.name, lookup)


def withheld_lines(name: str, lookup: Lookup) -> Iterator[str]:
    """Say why wheels that a channel lists were not taken."""
    if namesakes := name_list(result.channel.title for result in lookup.left_out("namesake")):
        own = name_list(
            result.channel.name for result in lookup.results if result.channel.is_own and result.links
        )
        yield (
            f"{own} lists {name}, so the {name} of {namesakes} was left out: it may be another project. "
            "If it is the one that you want, name its wheel by URL, or leave that source out."
        )
    if lookup.origin and lookup.is_bound_to_origin:
        others = name_list(result.channel.title for result in lookup.left_out("other origin"))
        doubt = f", and nothing shows that the {name} of {others} is that project" if others else ""
        yield f"The installed {name} {lookup.origin.text}{doubt}. {other_origin_advice(name)}"


def _origin_offers(name: str, lookup: Lookup) -> Iterator[Offer]:
    if lookup.origin and lookup.is_bound_to_origin:
        others = name_list(result.channel.title for result in lookup.left_out("other origin")) or "elsewhere"
        question = f"The installed {name} {lookup.origin.text}. Replace it with the {name} of {others}?"
        yield Offer(
            f"If the {name} of {others} is the same project", ("--allow-other-origin", name), question
        )


def _not_found(refusal: NotFound, offers_build: bool) -> CuwheelError:
    packages, machine = refusal.packages[:_SHOWN], refusal.machine
    lines = [line for missing in packages for line in _missing_lines(missing)]
    message = _summary(packages) if packages[1:] else lines
    message += [f"... and {len(refusal.packages) - _SHOWN} more."] if refusal.packages[_SHOWN:] else []
    torches = {command for missing in packages if (command := _torch_command(missing))}
    # Packages that need different torches cannot all have theirs.
    fixes = [
        f"To get the torch that the nearest needs:\n  {command}" for command in torches if len(torches) == 1
    ]
    fixes += dict.fromkeys(fix for missing in packages for fix in _fixes(missing, machine))
    wanted = refusal.buildable[:_SHOWN]
    if wanted and not offers_build:
        opening = (
            f"To build {'them' if wanted[1:] else 'it'} into dist, which --find-links dist then searches:"
        )
        fixes += (f"{opening}\n  {build_command(build)}" for build in advice.build_for(wanted, machine))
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
    ][:_FEW]
    causes += (line for missing in packages for line in withheld_lines(missing.name, missing.lookup))
    causes += (line for missing in packages for line in _passed_over_lines(missing))
    causes += cause_lines({missing.name: missing.problems for missing in packages})
    if pure := [missing.name for missing in packages if "no_kernels" in missing.if_allowed]:
        causes.append(f"The wheels of {name_list(pure)} that fit have no kernels.")
    lines = [_HEADLINES[cause].format(names=name_list(names, "or")) for cause, names in wanted.items()]
    return [*lines, *(f"  {line}" for line in causes)]


def _missing_lines(missing: Missing) -> list[str]:
    lines = list(map(_need_line, missing.needed_by))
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
        shown = ", ".join(map(str, versions[:_SHOWN]))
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
        yield f"The package index has only its source: {sdist.file}"


def _offers(missing: Missing) -> Iterator[Offer]:
    yield from _origin_offers(missing.name, missing.lookup)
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
    yield from [_GO_ONLINE] if missing.cause == "uncached" else []
    for problem in missing.problems:
        is_cure = problem.is_torchs_fault or problem.code in _FIXED_BY_A_PACKAGE
        yield from (remedy_text(gap) for gap in problem.remedies if is_cure or isinstance(gap, UpdateDriver))
    own = (
        result
        for result in results
        if result.channel.name != PACKAGE_INDEX and result.channel.trust == "user"
    )
    sdists = [link for result in own for link in result.sdists]
    if sdists and not missing.source:
        command = shell_command("cuwheel", "build", redacted(sdists[-1].location))
        yield f"To make a wheel of that source's sdist:\n  {command}"
    yield from _makers_lines(missing, machine)
    if missing.source and missing.source.builder == "pip" and missing.source.sdist:
        yield _build_with_pip(f"{missing.name}=={missing.source.sdist.version}", machine)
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


def _build_with_pip(release: str, machine: Machine) -> str:
    """An environment that uv made has no pip."""
    opening = f"The source of {release} has no CUDA code, so cuwheel does not build it."
    if not (machine.loader and machine.executable):
        command = shell_command("pip", "wheel", "--no-deps", release, "--wheel-dir", "dist")
        return f"{opening} Make a wheel, and then add --find-links dist:\n  {command}"
    python, has_pip = machine.executable, "pip" in machine.loader.packages.all
    start = (python, "-m", "pip", "install") if has_pip else ("uv", "pip", "install", "--python", python)
    command = shell_command(*start, "--no-deps", release)
    return f"{opening} Install it, and then run this command again:\n  {command}"


def _makers_lines(missing: Missing, machine: Machine) -> Iterator[str]:
    results = {result.channel.name: result for result in missing.lookup.results}
    for channel in missing.makers:
        place = next((urls[0] for urls in channel.urls_for(machine)), channel.url)
        result = results.get(channel.name)
        state = (
            "which this run does not search"
            if not result
            else "which could not be read"
            if result.failure
            else "which has none that fits"
        )
        yield f"The makers of {missing.name} publish it on the channel {channel.name} ({place}), {state}."


def _described(wheel: Candidate) -> str:
    return wheel.facts.file + (f" from {wheel.channel.name}" if wheel.channel else "")


def _unavailable(refusal: Unavailable) -> CuwheelError:
    goal, machine, misfits, unpublished = refusal.goal, refusal.machine, refusal.misfits, refusal.unpublished
    source = goal.source
    if not source.names:
        return MisfitError(f"{source.title} lists no wheel.", "Add some with `cuwheel pin`.")
    nearest = {name: choice.nearest[0].problems for name, choice in misfits.items() if choice.nearest}
    reasons = [f"{source.title} has nothing for {machine.platform}."] if refusal.has_nothing else []
    if len(nearest) > 1:
        reasons.append(f"No wheel of {name_list(nearest, 'or')} fits this machine.")
        reasons += (f"  {line}" for line in cause_lines(nearest))
    else:
        reasons += (misfit_text(name, misfits[name], shown=1) for name in nearest)
    reasons += [*_unbuilt_lines(refusal, list(misfits)), *_unpublished_lines(unpublished)]
    error = MisfitError("\n".join(reasons), "\n".join(_ways_to_wheels(refusal, len(nearest) > 1)))
    if len(misfits) + len(unpublished) > 1 or any(misfits[name].nearest[1:] for name in nearest):
        details = [misfit_text(name, misfits[name]) for name in nearest]
        details += (line for name in misfits for line in _unbuilt_lines(refusal, [name]))
        details += (line for wheel in unpublished for line in _unpublished_lines([wheel]))
        error.details = "\n".join(details)
    error.offers = tuple(
        Offer(f"To look on the {channel.trust} channel {channel.name}", ("--channel", channel.name))
        for channel in refusal.channels
    )
    if not (name := next(iter(misfits), None)):
        return error.about(unpublished[0].name if unpublished else None, "unpublished")
    problem = next(iter(nearest.get(name, ())), None)
    error.fix_in_message = problem.fix if problem else ""
    return error.about(name, problem.code if problem and not goal.is_unbuilt(name, machine) else "unbuilt")


def _unbuilt_lines(refusal: Unavailable, names: Sequence[str]) -> list[str]:
    source, by_targets = refusal.goal.source, dict[str, list[str]]()
    for name in filter(source.unbuilt, names):
        here = [target for target in source.unbuilt(name) if target.platform == refusal.machine.platform]
        by_targets.setdefault("; ".join(map(str, here or source.unbuilt(name))), []).append(name)
    if len(by_targets) >= _FEW:
        return [f"{name_list(filter(source.unbuilt, names))} are not built yet."]
    return [
        f"{name_list(some)} {'are' if some[1:] else 'is'} not built yet for {targets}."
        for targets, some in by_targets.items()
    ]


def _unpublished_lines(wheels: Sequence[Candidate]) -> list[str]:
    if not wheels[1:]:
        return [f"{wheel.facts.file} is not published: no source has it." for wheel in wheels]
    return [
        f"The wheels of {name_list(wheel.name for wheel in wheels)} are not published: no source has them."
    ]


def _ways_to_wheels(refusal: Unavailable, has_several: bool) -> Iterator[str]:
    """A single misfit has its remedies beside its causes, and not here."""
    goal, machine, unpublished = refusal.goal, refusal.machine, refusal.unpublished
    unbuilt = [name for name in refusal.misfits if goal.is_unbuilt_for(name, machine)]
    remedies: dict[str, Sequence[Remedy]] = {}
    for name, choice in refusal.misfits.items():
        if choice.nearest and has_several:
            remedies[name] = choice.nearest[0].remedies
        elif not (choice.nearest or name in unbuilt):
            builds = advice.build_for([name], machine) if find_shipped("recipes", name) else ()
            remedies[name] = builds or [text("other-target")]
    yield from remedy_lines(remedies)
    yield from ["If you have the wheels, name their directory or URL with --source."] if unpublished else []
    if recipes := [*unbuilt, *(wheel.recipe for wheel in unpublished if wheel.recipe)]:
        is_part = len(recipes) < len(goal.source.names) and len(recipes) <= _NAMES_IN_A_COMMAND
        arguments = shell_command(goal.source.title, *(recipes if is_part else ()))  # One can take hours.
        yield f"To build them: cuwheel build --manifest {arguments}"
        flags = ["--source dist"] * bool(unpublished) + ["--find-links dist"] * bool(unbuilt)
        yield f"Then run this command again with {' '.join(flags)}"
    if 0 < len(refusal.rest) <= _NAMES_IN_A_COMMAND:
        arguments = shell_command(goal.source.title, *refusal.rest)
        yield f"To take only the rest, name them after the manifest: {arguments}"
    if refusal.misfits and not goal.is_manifest_alone:
        yield f"To look for one that fits: {command_for(machine, 'search', next(iter(refusal.misfits)))}"


def _conflict(refusal: Conflict) -> CuwheelError:
    if not refusal.needs:
        return MisfitError(
            f"The requirements could not be resolved within the limit of {resolver.MAX_TRIES:,} tries.",
            "Narrow the versions of some packages, or add constraints with -c in a requirements file.",
        ).about(None, "conflict")
    names = list(dict.fromkeys(need.name for need in refusal.needs))
    by_package: dict[object, dict[str, None]] = {}
    for need in (*refusal.needs, *refusal.origins):
        key = need.name, need.by if isinstance(need.by, str) else need.by.name
        by_package.setdefault(key, {})[_need_line(need)] = None
    lines = [line for some in by_package.values() for line in at_most(_FEW, list(some), "of its releases")]
    lines = at_most(_SHOWN, lines, "requirements")
    fix = "Loosen one of them."
    for name, how, version in refusal.fixed:
        absent = f"{name} is not installed, and cuwheel never chooses a torch for you."
        lines.append(f"{name} is {how} at {version}." if version else absent)
        fix = "Choose wheels that agree with it, or change it yourself first. --force installs regardless."
    for verdict in refusal.misfits:
        lines.append(
            f"{verdict.wheel.file} does not fit: {verdict.problems[0].code}: {verdict.problems[0].message}"
        )
    lines += (line for name, lookup in refusal.lookups for line in withheld_lines(name, lookup))
    heading = f"No version of {name_list(names[:_SHOWN], 'or')} meets all of these:"
    error = MisfitError("\n  ".join([heading, *lines]), fix)
    error.offers = tuple(offer for name, lookup in refusal.lookups for offer in _origin_offers(name, lookup))
    return error.about(names[0], "conflict")


def _need_line(need: Need) -> str:
    by = (
        {"user": "The command", "constraint": "A constraint"}[need.by]
        if isinstance(need.by, str)
        else f"{need.by.name} {need.by.version}"
    )
    return f"{by} needs {need.requirement.name}{need.specifier}."


def _no_torch(refusal: NoTorch) -> CuwheelError:
    heading = f"{refusal.title} cannot work on this machine: {machine_text(refusal.machine)}."
    if refusal.first or refusal.nearest:
        error = error_for(refusal.first or refusal.nearest)  # type: ignore[arg-type]
        torch = refusal.nearest and refusal.nearest.machine.installed_torch
        beside = f"No build of torch lets all its wheels fit. With the nearest, {torch}:\n" if torch else ""
        beside = f"Tried with torch {_some(refusal.tried)}. With the first:\n" if refusal.tried else beside
        error.message = f"{heading}\n{beside}{error.message}"
        return error
    if refusal.blocked:
        lines = [f"  {problem.message}" for _, problem in refusal.blocked[: _FEW + 1]]
        problem = refusal.blocked[0][1]
        fix = problem.fix or "Ask its author for wheels that are built for a torch that serves this GPU."
        message = "\n".join([heading, "No build of torch that it allows will run here:", *lines])
        return MisfitError(message, fix).about("torch", problem.code)
    if not refusal.unlisted:
        message = f"{heading}\nNo known build of torch{refusal.specifier} is for this Python and platform."
        return MisfitError(message, "Change `torch` or `python` in the manifest.").about(
            "torch", "torch-version"
        )
    if refusal.is_offline:
        return TransferError(f"The cache has no wheel of torch {_some(refusal.unlisted)}.", _GO_ONLINE).about(
            "torch"
        )
    lines = [f"No channel has torch {_some(refusal.unlisted)} for this Python and platform."]
    if failures := dict.fromkeys(line for lookup in refusal.lookups for line in failure_lines(lookup)):
        return TransferError("\n".join([*lines, *failures]), "Check the connection, and run it again.").about(
            "torch"
        )
    lines += dict.fromkeys(line for lookup in refusal.lookups for line in withheld_lines("torch", lookup))
    fix = "Name an index that has one with --index, or pin a wheel of torch in the manifest."
    return MisfitError("\n".join(lines), fix).about("torch", "not-found")


def _some(builds: Sequence[object]) -> str:
    return ", ".join(
        [*map(str, builds[:_FEW]), *([f"or {len(builds) - _FEW} more"] if builds[_FEW:] else [])]
    )
