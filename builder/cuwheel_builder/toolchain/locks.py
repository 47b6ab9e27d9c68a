"""Lock files: the exact files, by hash, of each layer of a target's toolchain."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import yaml

from cuwheel.core.files import write_text
from cuwheel.documents import tree
from cuwheel.documents.schema import Key, ListOf, MapOf, Struct
from cuwheel.documents.shipped import shipped_dir
from cuwheel.documents.text import read_text
from cuwheel.documents.validators import RELATIVE_PATH, SHA256, TEXT, format_number
from cuwheel_builder.recipe.targets import Target
from cuwheel_builder.toolchain import policy

Files = Mapping[str, str]
"""File name to SHA-256. A conda package's name begins with its subdir."""

Role = Literal["compilers", "python", "base", "recipe"]

_HEADING = "# Written by `cuwheel lock`."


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
    serves: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in self.files:
            RELATIVE_PATH.parse(name)


_LOCK = Struct(
    _Lock,
    {
        "format": Key(format_number(1), "The version of this file's format.", required=True),
        "asks": Key(ListOf(TEXT), "What was asked of the solver.", required=True),
        "serves": Key(ListOf(TEXT), "Other layers whose lock would be the same."),
        "files": Key(MapOf(SHA256), "Its answer.", required=True),
    },
    extensible=True,
)


def layers(target: Target) -> list[Layer]:
    """List a target's layers in order. The recipe's own requirements are resolved against the base."""
    pair = f"cu{target.cuda.replace('.', '')}" + (f"-torch{target.torch}" if target.torch else "")
    if target.installed_torch:
        pair = "installed-torch"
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
        if (path := lock_file(layer, recipes)) and (lock := _read(path)).asks == layer.asks:
            return lock.files
    return None


def lock_file(layer: Layer, recipes: Path) -> Path | None:
    """The file under `recipes` that has the layer's name, or else the one that serves it too."""
    if (path := layer.path(recipes)).is_file():
        return path
    others = (each for each in sorted(path.parent.glob("*.yaml")) if layer.name.encode() in each.read_bytes())
    return next((each for each in others if layer.name in _read(each).serves), None)


def write_lock(layer: Layer, files: Files) -> Path:
    """Write a layer's lock, or add its name to an identical one. Return that file."""
    recipes = layer.target.recipe.directory
    path, lock = layer.path(recipes), _Lock(1, layer.asks, dict(sorted(files.items())))
    if old := lock_file(layer, recipes):
        if replace(_read(old), serves=()) == lock:
            return old
        _drop(old, {layer.name})
    for other in _written_in(path.parent):
        if replace(same := _read(other), serves=()) == lock:
            return _write(other, replace(same, serves=tuple(sorted((*same.serves, layer.name)))))
    return _write(path, lock)


def prune_locks(directory: Path, used: Collection[str]) -> Iterator[Path]:
    """Keep only the layers that are `used` in one platform's directory, and yield each file that changes."""
    for path in _written_in(directory):
        if unused := {path.stem, *_read(path).serves} - set(used):
            _drop(path, unused)
            yield path


def _drop(path: Path, names: set[str]) -> None:
    """Take layers out of a lock. If it serves others, it stays under the name of one of them."""
    lock = _read(path)
    left = [name for name in (path.stem, *lock.serves) if name not in names]
    if left:
        _write(path.with_name(f"{left[0]}.yaml"), replace(lock, serves=tuple(left[1:])))
    if path.stem in names:
        path.unlink()


def _written_in(directory: Path) -> list[Path]:
    return [path for path in sorted(directory.glob("*.yaml")) if read_text(path).startswith(_HEADING)]


def _read(path: Path) -> _Lock:
    return _LOCK.load(tree.parse(read_text(path), str(path)), str(path))


def _write(path: Path, lock: _Lock) -> Path:
    write_text(path, f"{_HEADING}\n" + yaml.safe_dump(_LOCK.dump(lock), sort_keys=False, width=1000))
    return path
