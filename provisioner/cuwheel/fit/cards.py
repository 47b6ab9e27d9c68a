"""Name architectures by the cards that people know."""

from collections.abc import Iterable, Sequence

from cuwheel.core.formatting import join_names
from cuwheel.fit.coverage import route
from cuwheel.variants import releases
from cuwheel.variants.arch import Arch
from cuwheel.wheel.facts import Fatbins


def card(gpu: Arch) -> str:
    """Name a GPU, like `RTX 30 (8.6)`."""
    return (
        f"{releases.CARDS[gpu]} ({gpu.dotted})"
        if gpu in releases.CARDS
        else f"compute capability {gpu.dotted}"
    )


def card_list(gpus: Iterable[Arch]) -> str:
    """Name GPUs, like `A100, RTX 30 and 40`. The RTX series come last, so that they can share the word."""
    names = [releases.CARDS[gpu] for gpu in gpus]
    series = [name for name in names if name.startswith("RTX ")]
    others = [name for name in names if name not in series]
    return join_names([*others, *series[:1], *(name.removeprefix("RTX ") for name in series[1:])])


def describe_code(code: Sequence[Fatbins]) -> str:
    """Describe device code, like `sm_86 cubins and sm_86 PTX`."""
    cubin = sorted({arch for fatbins in code for arch in fatbins.cubin})
    ptx = sorted({arch for fatbins in code for arch in fatbins.ptx})
    kinds = ((cubin, "cubins"), (ptx, "PTX"))
    return " and ".join(f"{', '.join(map(str, archs))} {kind}" for archs, kind in kinds if archs) or "nothing"


def requirement(code: Sequence[Fatbins]) -> str:
    """Name the GPUs that run it: `RTX 30 (8.6) or newer`, or each card where no PTX reaches the rest."""
    archs = sorted({Arch(arch.major, arch.minor) for fatbins in code for arch in fatbins.cubin + fatbins.ptx})
    later = [gpu for gpu in releases.CARDS if archs and gpu >= archs[0] and not releases.is_embedded(gpu)]
    served = [gpu for gpu in later if any(route(fatbins, gpu) for fatbins in code)]
    if served == later and any(not arch.suffix for fatbins in code for arch in fatbins.ptx):
        return f"{card(archs[0])} or newer"
    return join_names([card(gpu) for gpu in sorted({*archs, *served})], "or")
