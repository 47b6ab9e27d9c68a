"""Explain why a source cannot serve a machine, and what the user can do about it."""

from collections.abc import Iterator, Mapping, Sequence

from cuwheel.errors import CuwheelError, MisfitError, Offer
from cuwheel.fit.format import misfit_text
from cuwheel.quoting import shell_command
from cuwheel.resolve.downloader import Downloader
from cuwheel.resolve.plan import Selected
from cuwheel.resolve.selection import Selector
from cuwheel.sources.candidate import Candidate

_SHOWN = 20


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
    reasons = [reason for name in misfits[:_SHOWN] for reason in _reasons(selector, name)]
    reasons += [f"{each.facts.file} is not published: no source has it." for each in unpublished[:_SHOWN]]
    if unshown := len(misfits[_SHOWN:]) + len(unpublished[_SHOWN:]):
        reasons.append(f"... and {unshown} more.")
    source, fixes = selector.source, []
    if unpublished:
        fixes.append("If you have the wheels, name their directory or URL with --source.")
    recipes = [name for name in misfits if source.unbuilt(name)]
    recipes += [each.recipe for each in unpublished if each.recipe]
    if recipes:
        is_part = len(recipes) < len(source.names) and len(recipes) <= _SHOWN  # One can take hours.
        arguments = shell_command(source.title, *(recipes if is_part else ()))
        fixes.append(f"To build them: cuwheel build --manifest {arguments}, then cuwheel install dist")
    if 0 < len(rest) <= _SHOWN:
        fixes.append(
            f"To take only the rest, name them after the manifest: {shell_command(source.title, *rest)}"
        )
    if misfits and not selector.request.is_manifest_alone:
        fixes.append(f"To look for one that fits: cuwheel search {shell_command(*misfits[:1])}")
    error = MisfitError("\n".join(reasons), "\n".join(fixes))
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


def _reasons(selector: Selector, name: str) -> list[str]:
    choice, targets = selector.choice(name), selector.source.unbuilt(name)
    reasons = [misfit_text(name, choice)] if choice.ranked else []
    if targets:
        here = [target for target in targets if target.platform == selector.machine.platform]
        reasons.append(f"{name} is not built yet for {'; '.join(map(str, here or targets))}.")
    return reasons
