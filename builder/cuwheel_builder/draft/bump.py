"""Move a recipe's text to another release. Only the values that change are written again."""

from collections.abc import Iterator
from contextlib import suppress

import yaml
from packaging.requirements import Requirement

from cuwheel.core.errors import InputError
from cuwheel.projects import git
from cuwheel_builder.draft.origin import from_index
from cuwheel_builder.recipe.model import Recipe

KeyPath = tuple[str, ...]


def bumped(text: str, recipe: Recipe, version: str | None, revision: str | None) -> tuple[str, str]:
    """Return the new text and its version. Without a `version`, an sdist moves to its newest release."""
    changes = _new_source(recipe, version, revision)
    version = changes["version",]
    if version != recipe.version:
        changes["build", "number"] = "0"
    else:
        del changes["version",]
    for path, node in sorted(
        _scalars(yaml.compose(text, yaml.BaseLoader)), key=lambda each: -each[1].start_mark.index
    ):
        is_requirement = path in (("build", "requires"), ("dependencies", "add"))
        new = moved(node.value, recipe.version, version) if is_requirement else changes.get(path)
        if new and new != node.value:
            start, end = node.start_mark.index, node.end_mark.index
            text = text[:start] + text[start:end].replace(node.value, new) + text[end:]
    return text, version


def moved(requirement: str, old: str, new: str) -> str:
    """A requirement that is pinned to the recipe's own version, as a sister package is, moves with it."""
    return f"{requirement.removesuffix(old)}{new}" if requirement.endswith(f"=={old}") else requirement


def _new_source(recipe: Recipe, version: str | None, revision: str | None) -> dict[KeyPath, str]:
    source = recipe.source
    if revision and not source.git:
        raise InputError(f"The source of {recipe.name} is not a git repository.", "Leave out --revision.")
    if source.sdist:
        found, version = from_index(Requirement(source.sdist + (f"=={version}" if version else "")))
        return {("version",): version, ("source", "sha256"): str(found.sha256)}
    if source.archive:
        raise InputError(
            f"The source of {recipe.name} is an archive, whose other releases cuwheel cannot find.",
            "Edit version, source.archive and source.sha256.",
        )
    if not version:
        raise InputError(f"The source of {recipe.name} is not on the package index.", "Give the version.")
    if not source.git:
        return {("version",): version}
    local = recipe.directory / source.git
    repository = str(local) if "://" not in source.git and local.is_dir() else source.git
    for candidate in [revision] if revision else [f"v{version}", version]:
        with suppress(InputError):
            return {
                ("version",): version,
                ("source", "commit"): git.Repository(repository).commit_of(candidate),
            }
    raise InputError(
        f"{source.git} has no branch or tag {revision or f'v{version} or {version}'}.",
        "Give a tag, a branch or a whole commit with --revision.",
    )


def _scalars(node: yaml.Node | None, path: KeyPath = ()) -> Iterator[tuple[KeyPath, yaml.ScalarNode]]:
    if isinstance(node, yaml.ScalarNode):
        yield path, node
    elif isinstance(node, yaml.MappingNode):
        yield from (each for key, value in node.value for each in _scalars(value, (*path, key.value)))
    elif node:
        yield from (each for item in node.value for each in _scalars(item, path))
