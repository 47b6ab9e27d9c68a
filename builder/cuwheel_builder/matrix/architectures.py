"""Give the targets of every recipe one list of architectures, as `cuwheel matrix --arch` does.

The list has to serve several CUDA releases, so each gets the part that its nvcc can compile.
"""

from collections.abc import Iterable, Iterator, Sequence

from cuwheel.core.errors import InputError
from cuwheel.core.formatting import counted
from cuwheel.manifest.model import Manifest
from cuwheel.variants.releases import toolkits
from cuwheel.variants.versions import version_tuple
from cuwheel_builder.compile.inputs import inputs_digest
from cuwheel_builder.recipe.archs import ArchList
from cuwheel_builder.recipe.targets import Target


def with_architectures(targets: Iterable[Target], wanted: ArchList) -> list[Target]:
    """Replace each target's architectures, and leave out a target whose nvcc can compile none of them."""
    known = sorted({arch for toolkit in toolkits().values() for arch in toolkit.archs})
    if unknown := [arch.dotted for arch in wanted.cubins if arch not in known]:
        raise InputError(
            f"No CUDA toolkit that cuwheel knows can compile for {', '.join(unknown)}.",
            f"Choose the architectures from {' '.join(arch.dotted for arch in known)}.",
        )
    return [target.with_arch(arch) for target in targets if (arch := _part_for(target.cuda, wanted))]


def shortfalls(targets: Iterable[Target], wanted: ArchList) -> Iterator[str]:
    """Yield a warning for each CUDA release of the targets that cannot compile all the architectures."""
    for cuda in sorted({target.cuda for target in targets}, key=version_tuple):
        if (part := _part_for(cuda, wanted)) != wanted:
            lost = (arch.dotted for arch in wanted.cubins if not part or arch not in part.cubins)
            outcome = f"built for {part}" if part else "left out"
            yield f"CUDA {cuda} cannot compile for {', '.join(lost)}, so its targets are {outcome}."


def unmet_pins(targets: Sequence[Target], manifests: Iterable[Manifest], repo: str | None) -> Iterator[str]:
    """Yield a warning for each manifest that pins a target's file as built from other inputs."""
    for manifest in manifests:
        builds = {entry.file: entry.wheel.build for entry in manifest.wheels}
        unmet = [
            target
            for target in targets
            if (build := builds.get(target.file)) and build.inputs != inputs_digest(target)
        ]
        if unmet:
            built = f"hf://datasets/{repo}" if repo else "dist"
            yield (
                f"{manifest.given} pins other bytes for {counted(len(unmet), 'wheel')} than these "
                f"architectures will give. To pin the new ones afterwards, run: cuwheel repin {built}"
            )


def _part_for(cuda: str, wanted: ArchList) -> ArchList | None:
    """A CUDA release without a toolchain keeps them all: its own job then says what is wrong."""
    toolkit = toolkits().get(cuda)
    return wanted.within(toolkit.archs) if toolkit else wanted
