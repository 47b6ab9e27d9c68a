"""Find the files that a new wheel shares with another package, or with the user."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from cuwheel.core.errors import MisfitError
from cuwheel.core.formatting import shell_command
from cuwheel.environment.distributions import Distribution
from cuwheel.environment.model import Environment
from cuwheel.environment.record import RecordEntry, is_unchanged
from cuwheel.installing.layout import StagedWheel


def refuse_file_for_directory(wheels: Sequence[StagedWheel]) -> None:
    """Refuse wheels of which one has a file where another has a directory."""
    owners = {path: wheel.name for wheel in wheels for path in wheel.files} if len(wheels) > 1 else {}
    for directory, name in {path.parent: name for path, name in owners.items()}.items():
        if clash := next((path for path in (directory, *directory.parents) if path in owners), None):
            raise MisfitError(
                f"{clash} is a file in {owners[clash]} and a directory in {name}.",
                "They cannot share an environment. Name one of them after the manifest.",
            )


def overwrite_warnings(
    wheels: Sequence[StagedWheel], staying: Sequence[Distribution], overlays: Collection[tuple[str, str]]
) -> Iterator[str]:
    """A warning for each package, installed or new, that loses a file to a later wheel.

    `overlays` has the pairs in which the first is meant to overwrite the second.
    """
    winners = {path: (wheel.name, line.digest) for wheel in wheels for path, line in wheel.files.items()}
    owned = [
        (package.name, {entry.path: entry.digest for entry in package.entries or ()}) for package in staying
    ]
    owned += [(wheel.name, {path: line.digest for path, line in wheel.files.items()}) for wheel in wheels]
    for name, digests in owned:
        if lost := [
            path
            for path, digest in digests.items()
            if path in winners and winners[path][1] != digest and (winners[path][0], name) not in overlays
        ]:
            more = f" and {len(lost) - 1} more files" if len(lost) > 1 else ""
            yield f"{winners[lost[0]][0]} overwrote {lost[0]}{more} of {name} with other contents."


def restoring_warning(package: Distribution, environment: Environment) -> str:
    """Name a package that is left with the files of one that overwrote it, and the command to restore it."""
    release, python = f"{package.name}=={package.version}", environment.interpreter.executable
    command = shell_command("cuwheel", "install", release, "--reinstall", "--no-deps", "--python", python)
    return f"A package that is now gone overwrote files of {package.name}. To restore them:\n  {command}"


def unlisted_files(
    overwritten: Collection[Path], new: Mapping[Path, str], installed: Sequence[Distribution]
) -> list[Path]:
    """Return the files about to be overwritten that no package lists, unless their `new` hash is the same."""
    listed = (
        {entry.path for package in installed for entry in package.entries or ()} if overwritten else set()
    )
    return sorted(
        path
        for path in overwritten
        if path not in listed and not is_unchanged(RecordEntry(path, new[path], None))
    )
