"""A recipe's `arch`: which cubins and which PTX every kernel must have."""

import re
from collections.abc import Collection
from dataclasses import dataclass

from cuwheel.variants.arch import Arch


@dataclass(frozen=True)
class ArchList:
    cubins: tuple[Arch, ...]
    ptx: tuple[Arch, ...]

    @classmethod
    def parse(cls, text: str) -> "ArchList":
        """Read a list like `7.5;8.6;12.0+PTX`. Commas and spaces separate items too."""
        joined = re.sub(r"\s*\+\s*", "+", text.lower())
        items = [item for item in re.split(r"[;,\s]+", joined) if item]
        if not items:
            raise ValueError("no architecture is named; write a list like 7.5;8.6+PTX")
        cubins = {Arch.parse(item.removesuffix("+ptx")) for item in items}
        ptx = {Arch.parse(item.removesuffix("+ptx")) for item in items if item.endswith("+ptx")}
        return cls(tuple(sorted(cubins)), tuple(sorted(ptx)))

    def within(self, known: Collection[Arch]) -> "ArchList | None":
        """Keep the architectures that are `known`, or return None if that leaves none.

        The PTX of one that goes passes to the nearest that stays, an older one if it can, so that newer GPUs
        are still served. PTX with a suffix serves no newer GPU, so it is neither passed on nor taken.
        """
        cubins = tuple(arch for arch in self.cubins if arch in known)
        plain = [arch for arch in cubins if not arch.suffix]
        ptx = {arch for arch in self.ptx if arch in known}
        for lost in self.ptx:
            if lost not in known and not lost.suffix and plain:
                ptx.add(max((arch for arch in plain if arch < lost), default=plain[0]))
        return ArchList(cubins, tuple(sorted(ptx))) if cubins else None

    def nvcc_flags(self) -> list[str]:
        return [
            f"-gencode=arch=compute_{arch.digits},code={kind}_{arch.digits}"
            for kind, archs in (("sm", self.cubins), ("compute", self.ptx))
            for arch in archs
        ]

    def variables(self) -> dict[str, str]:
        """Name these to CMake and torch. Some packages choose their sources by torch's list."""
        return {
            "CUDAARCHS": ";".join(arch.digits for arch in self.cubins),
            "TORCH_CUDA_ARCH_LIST": str(self).replace("f", ""),  # torch does not know that suffix.
        }

    def __str__(self) -> str:
        return ";".join(arch.dotted + ("+PTX" if arch in self.ptx else "") for arch in self.cubins)
