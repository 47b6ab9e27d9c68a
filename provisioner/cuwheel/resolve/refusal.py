"""Explain why a source cannot serve a machine, and what the user can do about it."""

from collections.abc import Iterator, Mapping, Sequence

from packaging.version import Version

from cuwheel.core.errors import CuwheelError, MisfitError, Offer
from cuwheel.core.formatting import name_list, shell_command
from cuwheel.fit import advice
from cuwheel.fit.format import misfit_text
from cuwheel.fit.summary import cause_lines, remedy_lines
from cuwheel.fit.verdict import Problem
from cuwheel.manifest.shipped import find_shipped
from cuwheel.resolve.downloader import Downloader
from cuwheel.resolve.plan import Selected
from cuwheel.resolve.selection import Selector
from cuwheel.sources.candidate import Candidate

_SHOWN = 20
_TARGETS_SHOWN = 2
_OTHER_TARGET = "Use a machine that the manifest lists, or add this one under `unbuilt` and build it."


def nothing_offered(selector: Selector) -> MisfitError:
    """The error for a source that lists no package, or none for this platform."""
    source = selector.source
    if not source.names:
        return MisfitError(f"{source.title} lists no wheel.", "Add some with `cuwheel pin`.")
    refusal = unavailable(selector, list(source.names), [], [])
    refusal.message = f"{source.title} has nothing for {selector.machine.platform}.\n{refusal.message}"
    return refusal


def refuse(
    selector: Selector,
    best: Mapping[str, Selected | None],
    unpublished: Sequence[Candidate],
    downloader: Downloader | None,
) -> CuwheelError:
    """The error for a selection in which a package has no wheel, or one that no source has."""
    misfits = [name for name, selected in best.items() if selected is None]
    searched = [name for name in misfits if name in selector.searched]
    if len(searched) == len(misfits) and not unpublished:
        from cuwheel.resolve.not_found import not_found

        return not_found(selector.finder, searched, downloader)
    blocked = {*misfits, *(each.name for each in unpublished)}
    rest = [name for name in best if name not in blocked and selector.request.is_manifest_alone]
    return unavailable(
        selector, [name for name in misfits if name in selector.source.names], unpublished, rest
    )


def unavailable(
    selector: Selector, misfits: Sequence[str], unpublished: Sequence[Candidate], rest: Sequence[str]
) -> MisfitError:
    """The error for packages with no fitting variant, and for wheels that no source has.

    `rest` would install.
    """
    source = selector.source
    nearest = {name: each[0].problems for name in misfits if (each := selector.choice(name).nearest)}
    fixes = _remedies(selector, misfits, nearest) + _ways_to_the_wheels(selector, misfits, unpublished)
    if 0 < len(rest) <= _SHOWN:
        fixes.append(
            f"To take only the rest, name them after the manifest: {shell_command(source.title, *rest)}"
        )
    if misfits and not selector.request.is_manifest_alone:
        fixes.append(f"To look for one that fits: cuwheel search {shell_command(*misfits[:1])}")
    reasons = [*_misfits(selector, nearest), *_unbuilt(selector, misfits), *_unpublished(unpublished)]
    error = MisfitError("\n".join(reasons), "\n".join(fixes))
    if len(misfits) + len(unpublished) > 1 or any(selector.choice(name).nearest[1:] for name in nearest):
        details = [misfit_text(name, selector.choice(name)) for name in nearest]
        details += (line for name in misfits for line in _unbuilt(selector, [name]))
        details += (line for each in unpublished for line in _unpublished([each]))
        error.details = "\n".join(details)
    if misfits:
        problem = next((each for one in selector.choice(misfits[0]).nearest for each in one.problems), None)
        is_unbuilt = selector.is_unbuilt_here(misfits[0])
        error.about(misfits[0], problem.code if problem and not is_unbuilt else "unbuilt")
        error.fix_in_message = problem.fix if problem else ""
    elif unpublished:
        error.about(unpublished[0].name, "unpublished")
    error.offers = tuple(
        _channel_offers(selector, [name for name in misfits if selector.is_unbuilt_here(name)])
    )
    return error


def _channel_offers(selector: Selector, unbuilt: Sequence[str]) -> Iterator[Offer]:
    """Name the channels that say they have all these packages. They are not asked."""
    if unbuilt and selector.request.make_finder:
        carrying = [selector.finder.channels.carrying(name) for name in unbuilt]
        for channel in carrying[0]:
            if channel.packages and all(channel in each for each in carrying):
                yield Offer(
                    f"To look on the {channel.trust} channel {channel.name}", ("--channel", channel.name)
                )


def _misfits(selector: Selector, nearest: Mapping[str, Sequence[Problem]]) -> list[str]:
    if len(nearest) < 2:
        return [misfit_text(name, selector.choice(name), shown=1) for name in nearest]
    heading = f"No wheel of {name_list(nearest, 'or')} fits this machine."
    return [heading, *(f"  {line}" for line in cause_lines(nearest))]


def _unbuilt(selector: Selector, misfits: Sequence[str]) -> list[str]:
    names: dict[str, list[str]] = {}
    for name in filter(selector.source.unbuilt, misfits):
        targets = selector.source.unbuilt(name)
        here = [target for target in targets if target.platform == selector.machine.platform]
        names.setdefault("; ".join(map(str, here or targets)), []).append(name)
    if len(names) > _TARGETS_SHOWN:
        return [f"{name_list(name for some in names.values() for name in some)} are not built yet."]
    return [
        f"{name_list(some)} {'are' if some[1:] else 'is'} not built yet for {targets}."
        for targets, some in names.items()
    ]


def _unpublished(wheels: Sequence[Candidate]) -> list[str]:
    if len(wheels) < 2:
        return [f"{each.facts.file} is not published: no source has it." for each in wheels]
    return [f"The wheels of {name_list(each.name for each in wheels)} are not published: no source has them."]


def _remedies(
    selector: Selector, misfits: Sequence[str], nearest: Mapping[str, Sequence[Problem]]
) -> list[str]:
    """A single misfit has its own beside its causes."""
    fixes = {name: [each.fix for each in problems] for name, problems in nearest.items() if len(nearest) > 1}
    for name in misfits:
        if name not in nearest and not _is_unbuilt_for_machine(selector, name):
            command = find_shipped("recipes", name) and advice.build_for([name], selector.machine)
            fixes[name] = [f"{advice.OR_BUILD_ONE} {command}" if command else _OTHER_TARGET]
    return remedy_lines(fixes)


def _ways_to_the_wheels(
    selector: Selector, misfits: Sequence[str], unpublished: Sequence[Candidate]
) -> list[str]:
    source = selector.source
    ways = ["If you have the wheels, name their directory or URL with --source."] if unpublished else []
    unbuilt = [name for name in misfits if _is_unbuilt_for_machine(selector, name)]
    if recipes := [*unbuilt, *(each.recipe for each in unpublished if each.recipe)]:
        is_part = len(recipes) < len(source.names) and len(recipes) <= _SHOWN  # One can take hours.
        arguments = shell_command(source.title, *(recipes if is_part else ()))
        ways.append(f"To build them: cuwheel build --manifest {arguments}")
        flags = ["--source dist"] * bool(unpublished) + ["--find-links dist"] * bool(unbuilt)
        ways.append(f"Then run this command again with {' '.join(flags)}")
    return ways


def _is_unbuilt_for_machine(selector: Selector, name: str) -> bool:
    """Whether to build a target that the manifest lists would give a wheel for this Python and torch."""
    machine = selector.machine
    torch = machine.installed_torch and Version(machine.installed_torch).release[:2]
    return any(
        machine.platform in (None, target.platform)
        and machine.python in (None, target.python)
        and (not (torch and target.torch) or Version(target.torch).release[:2] == torch)
        for target in selector.source.unbuilt(name)
    )
