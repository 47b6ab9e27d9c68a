"""What finishing and the gate need from the build that came before."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cuwheel.wheel.archive import Archive
from cuwheel_builder.recipe.targets import Target


@dataclass(frozen=True)
class FinishContext:
    target: Target
    directory: Path
    """Scratch space."""
    licenses: Mapping[str, bytes]
    """The licence texts, by their path under `licenses/`."""
    python: Path
    site: Path
    """That Python's packages: torch, NVIDIA's libraries and the recipe's build requirements."""
    variables: Mapping[str, str]
    library_directories: tuple[Path, ...] = ()
    """Where repair looks for libraries to bundle."""
    resolved: Mapping[str, object] | None = None
    """What the build used that no lock names."""
    restored: Sequence[str] = ()
    """The names of the removed APIs that its units were given."""

    @property
    def neighbours(self) -> list[Path]:
        """The directories of other packages whose libraries the installed wheel may load."""
        patterns = ("torch/lib", "nvidia/*/lib", "nvidia/*/bin", "nvidia/*/bin/x86_64")
        preloaded = [(self.site / path).parent for path in self.target.recipe.check.preload]
        return [
            *(directory for pattern in patterns for directory in sorted(self.site.glob(pattern))),
            *preloaded,
        ]


def unpack(wheel: Path, into: Path) -> Path:
    """Unpack a wheel.

    Every file gets one of two modes, so that the umask does not reach the finished wheel.
    """
    archive = Archive(wheel)
    for name, member in archive.members.items():
        file = into / name
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.open("wb") as stream:
            stream.writelines(archive.chunks(name))
        file.chmod(0o755 if member.external_attr >> 16 & 0o100 else 0o644)
    return into
