"""Explain why a source cannot serve a machine, and what the user can do about it."""

from collections.abc import Sequence

from cuwheel.errors import MisfitError
from cuwheel.fit.format import misfit_text
from cuwheel.quoting import shell_command
from cuwheel.resolve.selection import Selector
from cuwheel.sources.candidate import Candidate

_SHOWN = 20


def nothing_offered(selector: Selector) -> MisfitError:
    """The error for a source that lists no package, or none for this platform."""
    source = selector.source
    if not source.names:
        return MisfitError(f"{source.title} lists no wheel.", "Add some with `cuwheel pin`.")
    refusal = unavailable(selector, list(source.names), [], [])
    opening = f"{source.title} has nothing for {selector.machine.platform}."
    return MisfitError(f"{opening}\n{refusal.message}", refusal.fix)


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
    return MisfitError("\n".join(reasons), "\n".join(fixes))


def _reasons(selector: Selector, name: str) -> list[str]:
    choice, targets = selector.choice(name), selector.source.unbuilt(name)
    reasons = [misfit_text(name, choice)] if choice.ranked else []
    if targets:
        here = [target for target in targets if target.platform == selector.machine.platform]
        reasons.append(f"{name} is not built yet for {'; '.join(map(str, here or targets))}.")
    return reasons
