"""Write a whole site, in place of the one that was there. Files that somebody added to it stay."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cuwheel.core.errors import InputError
from cuwheel.core.paths import is_real_directory, lexists
from cuwheel.manifest.model import MANIFEST_NAME
from cuwheel.manifest.sums import SUMS_NAME
from cuwheel_builder.index.model import COPIES, Site, copy_wheels
from cuwheel_builder.index.picker import picker_pages
from cuwheel_builder.index.simple import index_pages

_MARK = ".cuwheel-site"


def write_site(catalog: Site, out: Path) -> None:
    _require_replaceable(out, catalog)
    with _replacing_directory(out.resolve()) as site:
        (site / _MARK).write_bytes(b"`cuwheel index` writes this directory anew, and keeps what you add.\n")
        copy_wheels(catalog, site)
        for name, text in (*index_pages(catalog.offers), *picker_pages(catalog)):
            (site / name).parent.mkdir(parents=True, exist_ok=True)
            (site / name).write_bytes(text.encode())
        _copy_added(out.resolve(), site, Path())


def _copy_added(old: Path, new: Path, below: Path) -> None:
    """Copy what `cuwheel index` did not write, such as a CNAME file or a git checkout's `.git`."""
    for path in sorted((old / below).iterdir()) if (old / below).is_dir() else ():
        inside = below / path.name
        if is_real_directory(path) and any(path.iterdir()):
            _copy_added(old, new, inside)
        elif is_real_directory(path):
            (new / inside).mkdir(parents=True, exist_ok=True)
        elif not (lexists(new / inside) or _is_generated(path, inside)):
            (new / below).mkdir(parents=True, exist_ok=True)
            shutil.copy2(path, new / inside, follow_symlinks=False)


def _is_generated(path: Path, inside: Path) -> bool:
    """Whether `cuwheel index` wrote a file. It writes each page in two forms, and metadata with a wheel."""
    if path.stem == "index" and path.suffix in (".html", ".json"):
        return path.with_suffix(".html").exists() and path.with_suffix(".json").exists()
    if inside.parts[0] != COPIES:
        return False
    is_wheel = path.name.endswith(".whl.metadata") or Path(f"{path}.metadata").exists()
    return is_wheel or inside.parts[1:] in ((MANIFEST_NAME,), (SUMS_NAME,))


def _require_replaceable(out: Path, catalog: Site) -> None:
    fix = "Give --out a new or empty directory, apart from the wheels."
    if out.exists() and not (out.is_dir() and ((out / _MARK).exists() or not any(out.iterdir()))):
        raise InputError(f"{out} holds something that `cuwheel index` did not write.", fix)
    kept = [Path.cwd(), *(offer.path for offer in catalog.offers if offer.path)]
    if inside := next((path for path in kept if path.resolve().is_relative_to(out.resolve())), None):
        raise InputError(f"{out} would be replaced, and {inside} with it.", fix)


@contextmanager
def _replacing_directory(directory: Path) -> Iterator[Path]:
    """Yield a directory to fill, which becomes `directory` only if the block ends well."""
    directory.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=".site-", dir=directory.parent))
    new, old = scratch / "new", scratch / "old"
    try:
        new.mkdir()
        yield new
        if directory.exists():
            directory.rename(old)
        new.rename(directory)
    finally:
        if old.exists() and not directory.exists():
            old.rename(directory)
        shutil.rmtree(scratch, ignore_errors=True)
