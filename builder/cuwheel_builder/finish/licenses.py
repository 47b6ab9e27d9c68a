"""Gather the licence texts that must travel with a wheel."""

import os
import re
from collections.abc import Iterator
from importlib.metadata import distributions
from pathlib import Path

from cuwheel.core.errors import BuildError
from cuwheel_builder.recipe.model import Recipe
from cuwheel_builder.source.prepare import inside

_NAME = re.compile(r"(licen[cs]e|copying|notice)([-_.][\w.-]*)?", re.IGNORECASE)
_CODE = (".py", ".pyc", ".h", ".hpp", ".c", ".cpp", ".cu", ".cuh", ".cmake", ".sh", ".yml", ".yaml", ".json")


def license_texts(recipe: Recipe, source: Path, site: Path) -> dict[str, bytes]:
    """Collect the licence texts, by their path under `licenses/`. Those of vendored code count too.

    `source` is the source as it came, before any build. `site` has the recipe's build requirements.
    """
    files = {path.relative_to(source).as_posix(): path for path in _texts_in(source)}
    for name in recipe.license.files:
        if (path := inside(source, name)).is_file():
            files[name] = path
        elif not recipe.is_for_install:
            raise BuildError(
                f"license.files names {name}, which the source lacks.", f"Correct {recipe.file}."
            )
    for package in recipe.license.packages:
        installed = [
            Path(str(file.locate()))
            for found in distributions(name=package, path=[str(site)])
            for file in found.files or ()
            if file.parts[0].endswith(".dist-info") and is_license_name(file.name)
        ]
        if not installed:
            raise BuildError(f"{package} brought no licence text.", "Add it to the recipe's build.requires.")
        files |= {f"{package}/{path.name}": path for path in installed}
    return {name: path.read_bytes() for name, path in sorted(files.items())}


def _texts_in(source: Path) -> Iterator[Path]:
    for directory, _, names in os.walk(source):
        paths = (Path(directory, name) for name in names if is_license_name(name))
        yield from (path for path in paths if not path.is_symlink())


def is_license_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and not name.lower().endswith(_CODE)
