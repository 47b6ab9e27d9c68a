"""Lock files: the exact files, by hash, of each layer of a target's toolchain."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import yaml

from cuwheel.documents import tree
from cuwheel.documents.schema import Key, ListOf, MapOf, Struct
from cuwheel.documents.text import read_text
from cuwheel.documents.validators import RELATIVE_PATH, SHA256, TEXT, format_number
from cuwheel.files import write_text
from cuwheel.manifest.shipped import shipped_dir
from cuwheel_builder.recipe.targets import Target
from cuwheel_builder.toolchain import policy

Files = Mapping[str, str]
"""File name to SHA-256. A conda package's name begins with its subdir."""

Role = Literal["compilers", "python", "base", "recipe"]


@dataclass(frozen=True)
class Layer:
    """A part of a toolchain that is locked by itself, so that recipes share what they have in common."""

    role: Role
    name: str
    asks: tuple[str, ...]
    target: Target

    def path(self, recipes: Path) -> Path:
        return recipes / "locks" / self.target.platform / f"{self.name}.yaml"


@dataclass(frozen=True)
class _Lock:
    format: int
    asks: tuple[str, ...]
    files: Files

    def __post_init__(self) -> None:
        for name in self.files:
            RELATIVE_PATH.parse(name)


_LOCK = Struct(
    _Lock,
    {
        "format": Key(format_number(1), "The version of this file's format.", required=True),
        "asks": Key(ListOf(TEXT), "What was asked of the solver.", required=True),
        "files": Key(MapOf(SHA256), "Its answer.", required=True),
    },
    extensible=True,
)


def layers(target: Target) -> list[Layer]:
    """List a target's layers in order. The recipe's own requirements are resolved against the base."""
    pair = f"cu{target.cuda.replace('.', '')}" + (f"-torch{target.torch}" if target.torch else "")
    base = f"{pair}-{target.abi_tag}" if target.torch else target.abi_tag
    wanted: list[tuple[Role, str, list[str]]] = [
        ("compilers", f"cuda-{target.cuda}", policy.compiler_specs(target)),
        ("python", f"python-{target.python}", policy.python_specs(target)),
        ("base", f"base-{base}", policy.base_requirements(target)),
        ("recipe", f"for-{target.recipe.name}-{pair}-{target.abi_tag}", policy.recipe_requirements(target)),
    ]
    return [Layer(role, name, tuple(asks), target) for role, name, asks in wanted if asks]


def read_lock(layer: Layer) -> Files | None:
    """The lock beside the recipe, or else the shipped one. A lock made for other requests does not count."""
    for recipes in (layer.target.recipe.directory, shipped_dir("recipes")):
        path = layer.path(recipes)
        if path.is_file():
            lock = _LOCK.load(tree.parse(read_text(path), str(path)), str(path))
            if lock.asks == layer.asks:
                return lock.files
    return None


def write_lock(layer: Layer, files: Files) -> Path:
    path = layer.path(layer.target.recipe.directory)
    data = _LOCK.dump(_Lock(1, layer.asks, dict(sorted(files.items()))))
    write_text(path, "# Written by `cuwheel lock`.\n" + yaml.safe_dump(data, sort_keys=False, width=1000))
    return path
