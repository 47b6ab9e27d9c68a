"""Let the build environments of several Pythons share one copy of a package's files, as hard links.

torch has a wheel for each Python. Most of its files are equal in all. Its largest libraries were compiled
once for each and so differ, but do not use Python: linking to one gives the same bytes as to another.
"""

import filecmp
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cuwheel.core.errors import IntegrityError
from cuwheel.core.files import replacing
from cuwheel.wheel.library import open_library
from cuwheel.wheel.record import parse_record

_LARGE = 100 * 10**6


def share_files(site: Path, others: Sequence[Path], unpacked: Sequence[Path], strip: Path | None) -> None:
    """Shrink the packages in the new `site` by those in `others`.

    `unpacked` are the installer's cached wheels, whose copies would otherwise keep the room. With `strip`,
    the large libraries that cannot be shared lose their debug information.
    """
    for dist_info in site.glob("*.dist-info"):
        twins, cached = (
            [each for each in places if (each / dist_info.name).is_dir()] for places in (others, unpacked)
        )
        for line in parse_record((dist_info / "RECORD").read_bytes()):
            if line.path.startswith(("..", dist_info.name)):
                continue
            # Sharing only saves room, and some disks have no hard links.
            with suppress(OSError, IntegrityError, subprocess.CalledProcessError):
                file = site / line.path
                before = file.stat()
                if _share(file, [each / line.path for each in twins], strip):
                    for copy in (each / line.path for each in cached):
                        if copy.is_file() and copy.stat().st_ino == before.st_ino:
                            _replace_by_link(copy, file)


def _share(file: Path, twins: Sequence[Path], strip: Path | None) -> bool:
    """Whether `file` was replaced."""
    size = file.stat().st_size
    twins = [each for each in twins if each.is_file() and each.stat().st_size == size]
    if any(map(file.samefile, twins)):
        return False
    is_large = bool(strip) and size > _LARGE and file.suffix == ".so"
    interface = _interface(file) if is_large else None
    for twin in twins:
        if (interface and interface == _interface(twin)) or filecmp.cmp(file, twin, shallow=False):
            _replace_by_link(file, twin)
            return True
    if strip and is_large and not interface:
        with replacing(file) as draft:
            subprocess.run([strip, "--strip-debug", "-o", draft, file], check=True, capture_output=True)
        return True
    return False


def _interface(library: Path) -> object:
    """All that a linker or a loader asks of it. None if it uses Python."""
    with open_library(library) as (_, reader):
        binary = reader.describe()
        uses_python = any(name.startswith(("Py", "_Py")) for name in binary.imports)
        return (
            None if uses_python else (binary.needed, binary.versions, binary.imports, set(reader.exports()))
        )


def _replace_by_link(file: Path, to: Path) -> None:
    with replacing(file) as draft:
        draft.hardlink_to(to)
