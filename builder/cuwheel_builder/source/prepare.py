"""Put a recipe's source, patched, into a directory. None of its code runs here."""

import os
import shutil
from pathlib import Path

from cuwheel.core.errors import BuildError, InputError
from cuwheel.core.links import link
from cuwheel.projects import git
from cuwheel.projects.archives import unpack_sdist
from cuwheel.projects.cache import digest
from cuwheel.projects.downloads import fetch_file
from cuwheel.projects.files import NATIVE_SUFFIXES, Listing, list_files
from cuwheel.projects.reference import is_project_directory
from cuwheel_builder.recipe.model import Recipe, SourceSpec
from cuwheel_builder.source.package_index import fetch_sdist
from cuwheel_builder.source.tracked import include_in_manifest, tracked_files


def prepare_source(recipe: Recipe, into: Path) -> None:
    source = recipe.source
    if source.path:
        listing = _listing(recipe)
        for file in listing.files:
            (copy := into / listing.name_of(file)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(file, copy)
        for path in listing.data:
            link(into / listing.name_of(path), path)
    else:
        fetch_source(source, recipe.directory, into)
    for extra in source.extras:
        _copy(_checkout(extra.git, extra.commit, False, recipe.directory), inside(into, extra.into))
    for download in source.downloads:
        file, path = fetch_file(download.url, download.sha256, recipe.directory), inside(into, download.into)
        path.parent.mkdir(parents=True, exist_ok=True)
        (unpack_sdist if download.unpack else shutil.copyfile)(file, path)
    for patch in patch_files(recipe):
        git.apply_patch(patch, into)
    project = inside(into, source.subdirectory or ".")
    if not is_project_directory(project):
        raise BuildError(
            f"The source has no pyproject.toml or setup.py in {source.subdirectory or 'its top directory'}.",
            "Set source.subdirectory to the directory that has one.",
        )
    if names := tracked_files_of(recipe):
        include_in_manifest(names, project)


def tracked_files_of(recipe: Recipe) -> list[str]:
    """List the files that a source packages because git tracks them. An sdist comes with its own list."""
    if not (recipe.source.path or recipe.source.git):
        return []
    project = _original(recipe) / (recipe.source.subdirectory or ".")
    return [
        name for name in tracked_files(project.resolve()) if not _belongs_to_recipe(project / name, recipe)
    ]


def fetch_source(source: SourceSpec, beside: Path, into: Path) -> None:
    """Unpack an sdist or a commit as it came. A relative path starts at `beside`."""
    if source.archive and source.sha256:
        unpack_sdist(fetch_file(source.archive, source.sha256, beside), into)
    elif source.sdist and source.sha256:
        unpack_sdist(fetch_sdist(source.sdist, source.sha256), into)
    elif source.git and source.commit:
        _copy(_checkout(source.git, source.commit, source.submodules, beside), into)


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


def directory_digest(recipe: Recipe, *, with_native_code: bool = True) -> str:
    """One hash for the names and contents of a `path` source. Of native code, the names may do."""
    listing = _listing(recipe)
    if with_native_code:
        return listing.digest()
    others = listing.digest(lambda file: file.suffix not in NATIVE_SUFFIXES)
    return digest(others, list(map(listing.name_of, listing.files)))


def _original(recipe: Recipe) -> Path:
    """The directory that a `path` or `git` source is copied from."""
    source = recipe.source
    if source.git and source.commit:
        return _checkout(source.git, source.commit, source.submodules, recipe.directory)
    top = recipe.directory / (source.path or ".").replace("\\", "/")
    if not top.is_dir():
        raise InputError(
            f"{recipe.file}: source.path: {top} is not a directory.", "The path is relative to the recipe."
        )
    return top


def _listing(recipe: Recipe) -> Listing:
    listing = list_files(_original(recipe))
    # A recipe may lie in its own source; a new target in it must not change the other wheels.
    listing.files = [file for file in listing.files if not _belongs_to_recipe(file, recipe)]
    return listing


def _checkout(repository: str, commit: str, submodules: bool, beside: Path) -> Path:
    """`repository` may be a path relative to `beside`."""
    is_path = "://" not in repository and (beside / repository).is_dir()
    url = str((beside / repository).resolve()) if is_path else repository
    return git.Repository(url).checkout(commit, submodules=submodules)


def _belongs_to_recipe(file: Path, recipe: Recipe) -> bool:
    file = Path(os.path.normpath(file))
    return file == recipe.file or file.is_relative_to(recipe.directory / "locks")


def _copy(tree: Path, into: Path) -> None:
    shutil.copytree(tree, into, symlinks=True, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".git"))
