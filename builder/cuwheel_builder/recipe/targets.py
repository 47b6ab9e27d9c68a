"""Expand a recipe into targets, each of which is one wheel."""

import sys
import sysconfig
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from cuwheel.core.errors import InputError
from cuwheel.variants import releases
from cuwheel_builder.recipe.archs import ArchList
from cuwheel_builder.recipe.format import load_needed
from cuwheel_builder.recipe.model import Recipe, TargetGroup
from cuwheel_builder.recipe.sets import buildable_pythons, default_toolkit, floor_for, latest_patch

MANYLINUX_GLIBC = "2.28"
MANYLINUX_GLIBCXX = "3.4.24"
DEFAULT_TOOLKIT = "13.0"
"""For an extension without torch, where neither a flag nor a machine decides."""


@dataclass(frozen=True)
class InstalledTorch:
    """An environment's own torch, which a build compiles against instead of fetching one."""

    version: str
    directory: Path
    sys_path: tuple[Path, ...]
    """Where the packages are that it imports."""


@dataclass(frozen=True)
class Target:
    recipe: Recipe
    platform: str
    python: str
    torch: str | None
    cuda: str
    installed_torch: InstalledTorch | None = None

    @property
    def windows(self) -> bool:
        return self.platform.startswith("win")

    @property
    def prunes_headers(self) -> bool:
        """Unless the recipe says, only a wheel that nobody can have pinned is built with pruned headers."""
        chosen = self.recipe.build.prune_headers
        is_for_one_machine = self.recipe.is_draft or bool(self.installed_torch)
        return bool(self.torch) and (is_for_one_machine if chosen is None else chosen)

    @property
    def is_for_later_torches(self) -> bool:
        return bool(self.torch and self.recipe.build.stable_torch)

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
        if self.is_for_later_torches:  # `cu128` would tell a resolver that it needs a torch for CUDA 12.
            return f"{self.recipe.version}+nvcc{self.variant[2:].replace('-', '')}andhigher"
        return f"{self.recipe.version}+{self.variant.replace('-', '')}"

    @property
    def abi_tag(self) -> str:
        return f"cp{self.python.replace('.', '')}"

    @property
    def platform_tag(self) -> str:
        return self.platform.replace("linux", f"manylinux_{MANYLINUX_GLIBC.replace('.', '_')}")

    @property
    def tag(self) -> str:
        abi = "abi3" if self.is_abi3 else self.abi_tag
        return f"{self.abi_tag.removesuffix('t')}-{abi}-{self.platform_tag}"

    @property
    def file(self) -> str:
        """The wheel's path under `dist/`, and in a dataset."""
        number = f"-{self.recipe.build.number}" if self.recipe.build.number else ""
        return f"{self.variant}/{self.recipe.name}-{self.version}{number}-{self.tag}.whl"

    @property
    def is_abi3(self) -> bool:
        """Whether the wheel is for Python's stable ABI, and so serves every later Python."""
        return bool(self.recipe.build.abi3) and not self.python.endswith("t")

    @property
    def slug(self) -> str:
        return f"{self.recipe.name}-{self.variant}-{self.abi_tag}-{self.platform}"

    def with_arch(self, arch: ArchList) -> "Target":
        """Return the same target for other architectures than its recipe's."""
        return replace(self, recipe=replace(self.recipe, arch=arch))

    def shares_device_code(self, other: "Target") -> bool:
        """Whether the two differ at most in their Python and torch."""
        return (self.recipe.name, self.platform, self.cuda) == (other.recipe.name, other.platform, other.cuda)

    def __str__(self) -> str:
        torch = f", torch {self.torch}" if self.torch else ""
        system = f"{self.platform}, {self.abi_tag}{torch}, CUDA {self.cuda}"
        return f"{self.recipe.name} {self.recipe.version} ({system})"


def this_platform() -> str:
    return sysconfig.get_platform().replace("-", "_")


def all_targets(recipe: Recipe) -> list[Target]:
    return _expand(recipe, recipe.targets)


def needed_targets(target: Target, chain: tuple[str, ...] = ()) -> list[Target]:
    """The same target of each of its `build.recipes` and of theirs, in the order in which to build them."""
    chain = (*chain, target.recipe.name)
    found: dict[str, Target] = {}
    for name in target.recipe.build.recipes:
        if name in chain:
            raise InputError(
                f"These recipes need each other: {' -> '.join((*chain, name))}.",
                "Take one of them out of build.recipes.",
            )
        recipe = replace(load_needed(name, target.recipe), arch=target.recipe.arch)
        if recipe.needs_torch and not target.torch:
            raise InputError(
                f"{target.recipe.name} needs {name}, which is built for torch.",
                f"Name a torch in the targets of {target.recipe.file}.",
            )
        needed = replace(target, recipe=recipe)
        needed = needed if recipe.needs_torch else replace(needed, torch=None, installed_torch=None)
        found |= {each.recipe.name: each for each in (*needed_targets(needed, chain), needed)}
    return list(found.values())


def select_targets(
    recipe: Recipe,
    platform: str,
    pythons: Sequence[str] = (),
    torch: str | None = None,
    cuda: str | None = None,
) -> list[Target]:
    """The listed targets that match. Where none does, the one that the arguments spell out."""
    if not recipe.needs_torch:
        torch = None
    try:
        torch = torch and floor_for(torch, recipe.build.stable_torch)
        pythons = [floor_for(python, recipe.build.abi3) for python in pythons]
    except ValueError as failure:
        raise InputError(f"{recipe.name}: {failure}.", "Choose a later one.") from None
    rows = [
        row
        for row in recipe.targets
        if row.platform == platform and is_torch(torch, row.torch) and cuda in (None, row.cuda)
    ] or [_unlisted(recipe, platform, pythons, torch, cuda)]
    if pythons:
        rows = [
            replace(row, python=(python,))
            for python in pythons
            for row in [row for row in rows if python in row.python] or rows
        ]
    return _expand(recipe, rows)


def is_torch(given: str | None, listed: str | None) -> bool:
    """Whether `--torch`, which may be absent or give only a minor, admits a listed release."""
    return given in (None, listed, str(listed).rpartition(".")[0])


def completed(platform: str, pythons: Sequence[str], torch: str | None, cuda: str | None) -> TargetGroup:
    """Fill in what the flags leave open: torch's patch, its default CUDA, and this Python if torch has it."""
    python = "{}.{}".format(*sys.version_info)
    if torch is None:
        return TargetGroup(platform, tuple(pythons) or (python,), cuda or DEFAULT_TOOLKIT)
    if cuda in releases.torch_builds(torch, platform):  # PyTorch has builds whose nvcc conda-forge lacks
        cuda = releases.toolkit_for(str(cuda), platform) or cuda
    known = buildable_pythons(torch)
    python = python if python in known else min(known, key=lambda each: abs(int(each[2:]) - int(python[2:])))
    return TargetGroup(
        platform, tuple(pythons) or (python,), cuda or default_toolkit(torch, platform), latest_patch(torch)
    )


def _unlisted(
    recipe: Recipe, platform: str, pythons: Sequence[str], torch: str | None, cuda: str | None
) -> TargetGroup:
    if torch if recipe.needs_torch else cuda:
        return completed(platform, pythons, torch, cuda)
    listed = "".join(f"\n  {target}" for target in all_targets(recipe))
    raise InputError(
        f"{recipe.name} lists no such target for {platform}. It lists:{listed}",
        f"To build another, give {'--torch' if recipe.needs_torch else '--cuda'}, or --for ENV.",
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
