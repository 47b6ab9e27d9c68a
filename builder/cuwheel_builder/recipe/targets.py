"""Expand a recipe into targets, each of which is one wheel."""

import sysconfig
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cuwheel.errors import InputError
from cuwheel_builder.recipe.model import Recipe, TargetGroup

MANYLINUX_GLIBC = "2.28"
MANYLINUX_GLIBCXX = "3.4.24"


@dataclass(frozen=True)
class Target:
    recipe: Recipe
    platform: str
    python: str
    torch: str | None
    cuda: str

    @property
    def windows(self) -> bool:
        return self.platform.startswith("win")

    @property
    def torch_minor(self) -> str | None:
        return self.torch and self.torch.rpartition(".")[0]

    @property
    def variant(self) -> str:
        """The wheel's directory, like `cu130-torch2.11`."""
        return f"cu{self.cuda.replace('.', '')}" + (f"-torch{self.torch_minor}" if self.torch else "")

    @property
    def version(self) -> str:
        if self.recipe.build.plain_version:
            return self.recipe.version
        return f"{self.recipe.version}+{self.variant.replace('-', '')}"

    @property
    def abi_tag(self) -> str:
        return f"cp{self.python.replace('.', '')}"

    @property
    def platform_tag(self) -> str:
        return self.platform.replace("linux", f"manylinux_{MANYLINUX_GLIBC.replace('.', '_')}")

    @property
    def tag(self) -> str:
        return f"{self.abi_tag.removesuffix('t')}-{self.abi_tag}-{self.platform_tag}"

    @property
    def file(self) -> str:
        """The wheel's path under `dist/`, and in a dataset."""
        number = f"-{self.recipe.build.number}" if self.recipe.build.number else ""
        return f"{self.variant}/{self.recipe.name}-{self.version}{number}-{self.tag}.whl"

    @property
    def slug(self) -> str:
        return f"{self.recipe.name}-{self.variant}-{self.abi_tag}-{self.platform}"

    def __str__(self) -> str:
        torch = f", torch {self.torch}" if self.torch else ""
        system = f"{self.platform}, {self.abi_tag}{torch}, CUDA {self.cuda}"
        return f"{self.recipe.name} {self.recipe.version} ({system})"


def this_platform() -> str:
    return sysconfig.get_platform().replace("-", "_")


def all_targets(recipe: Recipe) -> list[Target]:
    return _expand(recipe, recipe.targets)


def select_targets(
    recipe: Recipe,
    platform: str,
    pythons: Sequence[str] = (),
    torch: str | None = None,
    cuda: str | None = None,
) -> list[Target]:
    """The listed targets that match. Where none does, the one that the arguments spell out."""
    if recipe.targets[0].torch is None:
        torch = None
    rows = [
        row
        for row in recipe.targets
        if row.platform == platform and torch in (None, row.torch) and cuda in (None, row.cuda)
    ] or [_unlisted(recipe, platform, pythons, torch, cuda)]
    if pythons:
        rows = [
            replace(row, python=(python,))
            for python in pythons
            for row in [row for row in rows if python in row.python] or rows
        ]
    return _expand(recipe, rows)


def _unlisted(
    recipe: Recipe, platform: str, pythons: Sequence[str], torch: str | None, cuda: str | None
) -> TargetGroup:
    needs_torch = recipe.targets[0].torch is not None
    if pythons and cuda and (torch or not needs_torch):
        return TargetGroup(platform, tuple(pythons), cuda, torch)
    listed = "".join(f"\n  {target}" for target in all_targets(recipe))
    raise InputError(
        f"{recipe.name} lists no such target for {platform}. It lists:{listed}",
        f"To build another, give all of --python, {'--torch, ' if needs_torch else ''}--cuda.",
    )


def _expand(recipe: Recipe, rows: Sequence[TargetGroup]) -> list[Target]:
    by_file: dict[str, Target] = {}
    for row in rows:
        for python in row.python:
            target = Target(recipe, row.platform, python, row.torch, row.cuda)
            if by_file.setdefault(target.file, target).torch != target.torch:
                raise InputError(
                    f"{recipe.file}: two targets would both be written to {target.file}.",
                    "Keep one release of each torch minor.",
                )
    return list(by_file.values())
