"""Choose the recipe for an argument of `build`: a file, a shipped one, a shipped one moved, or a draft."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from packaging.requirements import Requirement

from cuwheel.core.errors import InputError
from cuwheel.core.files import write_text
from cuwheel.core.progress import Listener, Progress
from cuwheel.documents.shipped import find_shipped, wrong_kind_error
from cuwheel.projects.cache import build_cache, create_once, digest
from cuwheel.projects.reference import is_project_directory
from cuwheel_builder.draft import guess
from cuwheel_builder.draft.bump import moved
from cuwheel_builder.draft.origin import (
    Origin,
    as_requirement,
    from_index,
    is_archive,
    opened,
)
from cuwheel_builder.draft.text import draft_text
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.model import Recipe, SourceSpec, TargetGroup

DefaultTarget = Callable[[bool], TargetGroup]
"""Gives a draft's target, for a source that needs torch or does not."""


def recipe_for(given: str, default_target: DefaultTarget, listener: Listener, draft: bool = False) -> Recipe:
    """With `draft`, the package's shipped recipe is passed over."""
    if Path(given).is_file() and not is_archive(given):
        return load_recipe(given)
    requirement = as_requirement(given)
    if requirement and not draft and (file := find_shipped("recipes", requirement.name)):
        shipped = load_recipe(str(file))
        if requirement.specifier.contains(shipped.version, prereleases=True):
            return shipped
        _require_sdist(shipped)
        source, version = from_index(Requirement(f"{shipped.source.sdist}{requirement.specifier}"))
        return _reused(shipped, source, version, listener)
    if requirement and not (draft or is_project_directory(given)) and find_shipped("manifests", given):
        raise wrong_kind_error("manifests", given)
    with opened(given, check_spelling=not draft) as origin:
        listener(Progress("note", f"Chose {origin.description}"))
        return _drafted(origin, default_target) if draft else recipe_of(origin, default_target, listener)


def recipe_of(origin: Origin, default_target: DefaultTarget, listener: Listener) -> Recipe:
    """The shipped recipe of the package that a source holds, with this source. Without one, a draft."""
    if origin.project.field("version") and (file := find_shipped("recipes", origin.name)):
        return _reused(load_recipe(str(file)), origin.source, origin.version, listener)
    return _drafted(origin, default_target)


def _require_sdist(recipe: Recipe) -> None:
    if not recipe.source.sdist:
        raise InputError(
            f"The recipe of {recipe.name} is for {recipe.version}, which is not from the package index.",
            "Name the other release's source: git+URL@TAG, an sdist or a directory.",
        )


def _reused(recipe: Recipe, source: SourceSpec, version: str, listener: Listener) -> Recipe:
    """The recipe with another source."""

    def all_moved(requirements: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(moved(each, recipe.version, version) for each in requirements)

    text = f"Using the shipped recipe of {recipe.name} {recipe.version} for this source."
    listener(Progress("note", f"{text} `cuwheel build --draft` does without it."))
    return replace(
        recipe,
        version=version,
        source=replace(source, extras=recipe.source.extras, downloads=recipe.source.downloads),
        build=replace(recipe.build, number=0, requires=all_moved(recipe.build.requires)),
        dependencies=replace(recipe.dependencies, add=all_moved(recipe.dependencies.add)),
    )


def _drafted(origin: Origin, default_target: DefaultTarget) -> Recipe:
    text, name = draft_text(origin, default_target(guess.needs_torch(origin))), f"{origin.name}.yaml"
    directory = create_once(build_cache("sources") / digest(text), lambda new: write_text(new / name, text))
    return replace(load_recipe(str(directory / name)), is_draft=True)
