"""Put a recipe's source, patched, into a directory. None of its code runs here."""

import hashlib
import os
import shutil
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path

from cuwheel.core.errors import BuildError, InputError
from cuwheel.core.files import sha256_of
from cuwheel_builder.recipe.model import Recipe, SourceSpec
from cuwheel_builder.source import git
from cuwheel_builder.source.downloads import fetch_file
from cuwheel_builder.source.package_index import fetch_sdist
from cuwheel_builder.source.sdist import unpack_sdist

# What working in a directory leaves behind. A stale build/ or egg-info would find its way into the wheel.
_IGNORED = (".git", "__pycache__", ".*_cache", ".venv", "*.egg-info")
_IGNORED_AT_TOP = ("build", "dist")


def prepare_source(recipe: Recipe, into: Path) -> None:
    source = recipe.source
    if source.path:
        for name, file in _directory_files(recipe):
            (into / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, into / name)
    else:
        fetch_source(source, recipe.directory, into)
    for extra in source.extras:
        _copy(git.checkout(extra.git, extra.commit, False, recipe.directory), inside(into, extra.into))
    for download in source.downloads:
        file, path = fetch_file(download.url, download.sha256, recipe.directory), inside(into, download.into)
        path.parent.mkdir(parents=True, exist_ok=True)
        (unpack_sdist if download.unpack else shutil.copyfile)(file, path)
    for patch in patch_files(recipe):
        git.apply_patch(patch, into)
    project = inside(into, source.subdirectory or ".")
    if not any((project / name).is_file() for name in ("pyproject.toml", "setup.py")):
        raise BuildError(
            f"The source has no pyproject.toml or setup.py in {source.subdirectory or 'its top directory'}.",
            "Set source.subdirectory to the directory that has one.",
        )


def fetch_source(source: SourceSpec, beside: Path, into: Path) -> None:
    """Unpack an sdist or a commit as it came. A relative path starts at `beside`."""
    if source.archive and source.sha256:
        unpack_sdist(fetch_file(source.archive, source.sha256, beside), into)
    elif source.sdist and source.sha256:
        unpack_sdist(fetch_sdist(source.sdist, source.sha256), into)
    elif source.git and source.commit:
        _copy(git.checkout(source.git, source.commit, source.submodules, beside), into)


def inside(directory: Path, relative: str) -> Path:
    """Join `relative` to `directory`, and refuse it if a link in the source leads it elsewhere."""
    if not (directory / relative).resolve().is_relative_to(directory.resolve()):
        raise BuildError(
            f"{relative} is a link that leads out of the source.", "Name the real path in the recipe."
        )
    return directory / relative


def patch_files(recipe: Recipe) -> list[Path]:
    files = [recipe.directory / name for name in recipe.build.patches]
    for file in files:
        if not file.is_file():
            raise InputError(
                f"{recipe.file}: the patch {file} does not exist.", "Its path is relative to the recipe."
            )
    return files


def directory_digest(recipe: Recipe) -> str:
    """One hash for the names and contents of a `path` source."""
    listing = "".join(f"{sha256_of(file)}  {name}\n" for name, file in sorted(_directory_files(recipe)))
    return hashlib.sha256(os.fsencode(listing)).hexdigest()


def _directory_files(recipe: Recipe) -> Iterator[tuple[str, Path]]:
    top = recipe.directory / (recipe.source.path or ".").replace("\\", "/")
    if not top.is_dir():
        raise InputError(
            f"{recipe.file}: source.path: {top} is not a directory.", "The path is relative to the recipe."
        )
    # A recipe may lie in its own source; a new target in it must not change the other wheels.
    files = (file for file in source_files(top) if not _belongs_to_recipe(file, recipe))
    return ((file.relative_to(top).as_posix(), file) for file in files)


def source_files(top: Path) -> Iterator[Path]:
    for directory, directories, files in os.walk(top, followlinks=True):
        ignored = _IGNORED + (_IGNORED_AT_TOP if Path(directory) == top else ())
        directories[:] = [
            name
            for name in directories
            if not any(fnmatch(name, pattern) for pattern in ignored)
            and not Path(directory, name, "pyvenv.cfg").exists()
        ]
        yield from filter(Path.is_file, (Path(directory, name) for name in files if name != ".git"))


def _belongs_to_recipe(file: Path, recipe: Recipe) -> bool:
    file = Path(os.path.normpath(file))
    return file == recipe.file or file.is_relative_to(recipe.directory / "locks")


def _copy(tree: Path, into: Path) -> None:
    shutil.copytree(tree, into, symlinks=True, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".git"))
