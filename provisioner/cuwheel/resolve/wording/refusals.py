"""Make an error of each kind of refusal."""

from collections.abc import Iterator, Sequence

from cuwheel.core.errors import CuwheelError, MisfitError, Offer, TransferError
from cuwheel.core.formatting import name_list, shell_command
from cuwheel.documents.shipped import find_shipped
from cuwheel.fit import advice
from cuwheel.fit.format import at_most, cause_lines, machine_text, misfit_text, remedy_lines
from cuwheel.fit.remedies import Remedy, text
from cuwheel.fit.wording import command_for
from cuwheel.resolve import resolver
from cuwheel.resolve.refusal import Conflict, Misfit, NotFound, NoTorch, Refusal, Unavailable
from cuwheel.resolve.wording.lines import (
    FEW,
    GO_ONLINE,
    SHOWN,
    failure_lines,
    need_line,
    origin_offers,
    withheld_lines,
)
from cuwheel.resolve.wording.not_found import makers_lines, not_found_error
from cuwheel.sources.candidate import Candidate

_NAMES_IN_A_COMMAND = 20


def error_for(refusal: Refusal, *, offers_build: bool = False) -> CuwheelError:
    """Make the error for a refusal. `offers_build` says that the command takes --build."""
    match refusal:
        case NotFound():
            return not_found_error(refusal, offers_build)
        case Unavailable():
            return _unavailable(refusal)
        case Conflict():
            return _conflict(refusal)
        case Misfit("python", problem):
            return MisfitError(problem.message, problem.fix).about("python", problem.code)
        case Misfit(name, problem):
            message = f"{name} cannot be installed: {problem.code}: {problem.message}"
            return MisfitError(message, problem.fix).about(name, problem.code)
    return _no_torch(refusal, offers_build)


def repair_error_for(refusal: Refusal) -> CuwheelError:
    """Make the error for `doctor`, which shows only the message and has no --build."""
    error = error_for(refusal)
    if isinstance(refusal, NotFound):
        lines = [line for missing in refusal.packages for line in makers_lines(missing, refusal.machine)]
        if wanted := [missing.wanted for missing in refusal.packages if missing.wanted in refusal.buildable]:
            lines.append(
                f"To build from source: {command_for(refusal.machine, 'install', *wanted, '--build')}"
            )
        error.message = "\n".join([error.message, *lines])
    return error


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
    if len(by_targets) >= FEW:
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
        by_package.setdefault(key, {})[need_line(need)] = None
    lines = [line for some in by_package.values() for line in at_most(FEW, list(some), "of its releases")]
    lines = at_most(SHOWN, lines, "requirements")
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
    heading = f"No version of {name_list(names[:SHOWN], 'or')} meets all of these:"
    error = MisfitError("\n  ".join([heading, *lines]), fix)
    error.offers = tuple(offer for name, lookup in refusal.lookups for offer in origin_offers(name, lookup))
    return error.about(names[0], "conflict")


def _no_torch(refusal: NoTorch, offers_build: bool) -> CuwheelError:
    heading = f"{refusal.title} cannot work on this machine: {machine_text(refusal.machine)}."
    if refusal.first or refusal.nearest:
        error = error_for(refusal.first or refusal.nearest, offers_build=offers_build)  # type: ignore[arg-type]
        torch = refusal.nearest and refusal.nearest.machine.installed_torch
        beside = f"No build of torch lets all its wheels fit. With the nearest, {torch}:\n" if torch else ""
        beside = f"Tried with torch {_some(refusal.tried)}. With the first:\n" if refusal.tried else beside
        error.message = f"{heading}\n{beside}{error.message}"
        return error
    if refusal.blocked:
        lines = [f"  {problem.message}" for _, problem in refusal.blocked[: FEW + 1]]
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
        return TransferError(f"The cache has no wheel of torch {_some(refusal.unlisted)}.", GO_ONLINE).about(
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
    return ", ".join([*map(str, builds[:FEW]), *([f"or {len(builds) - FEW} more"] if builds[FEW:] else [])])
