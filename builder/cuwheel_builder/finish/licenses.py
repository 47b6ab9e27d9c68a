"""Gather the licence texts that must travel with a wheel."""

import os
import re
from collections.abc import Iterator
from importlib.metadata import distributions
from pathlib import Path

from cuwheel.errors import BuildError
from cuwheel_builder.compile.source import inside
from cuwheel_builder.finish.workshop import Workshop

_NAME = re.compile(r"(licen[cs]e|copying|notice)([-_.][\w.-]*)?", re.IGNORECASE)
_CODE = (".py", ".pyc", ".h", ".hpp", ".c", ".cpp", ".cu", ".cuh", ".cmake", ".sh", ".yml", ".yaml", ".json")


def license_texts(shop: Workshop) -> dict[str, bytes]:
    """By their path under `licenses/`. Those of vendored code count too, as it is compiled in."""
    recipe = shop.target.recipe
    files = {path.relative_to(shop.source).as_posix(): path for path in _texts_in(shop.source)}
    for name in recipe.license.files:
        files[name] = inside(shop.source, name)
        if not files[name].is_file():
            raise BuildError(
                f"license.files names {name}, which the source lacks.", f"Correct {recipe.file}."
            )
    for package in recipe.license.packages:
        installed = [
            Path(str(file.locate()))
            for found in distributions(name=package, path=[str(shop.site)])
            for file in found.files or ()
            if file.parts[0].endswith(".dist-info") and _is_text(file.name)
        ]
        if not installed:
            raise BuildError(f"{package} brought no licence text.", "Add it to the recipe's build.requires.")
        files |= {f"{package}/{path.name}": path for path in installed}
    return {name: path.read_bytes() for name, path in sorted(files.items())}


def _texts_in(source: Path) -> Iterator[Path]:
    for folder, _, names in os.walk(source):
        paths = (Path(folder, name) for name in names if _is_text(name))
        yield from (path for path in paths if not path.is_symlink())


def _is_text(name: str) -> bool:
    return bool(_NAME.fullmatch(name)) and not name.lower().endswith(_CODE)
