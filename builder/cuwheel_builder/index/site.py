"""Write a whole site, in place of the one that was there."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cuwheel.errors import InputError
from cuwheel_builder.index.model import Site, copy_wheels
from cuwheel_builder.index.picker import picker_pages
from cuwheel_builder.index.simple import index_pages

_MARK = ".cuwheel-site"


def write_site(catalog: Site, out: Path) -> None:
    _require_replaceable(out, catalog)
    with _replacing_directory(out.resolve()) as site:
        (site / _MARK).write_bytes(b"`cuwheel index` replaces this directory as a whole.\n")
        copy_wheels(catalog, site)
        for name, text in (*index_pages(catalog.offers), *picker_pages(catalog)):
            (site / name).parent.mkdir(parents=True, exist_ok=True)
            (site / name).write_bytes(text.encode())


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
