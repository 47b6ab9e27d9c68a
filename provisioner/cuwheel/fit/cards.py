"""Name architectures by the cards that people know."""

from collections.abc import Iterable, Sequence

from cuwheel.arch import Arch
from cuwheel.fit import tables
from cuwheel.fit.coverage import route
from cuwheel.wheel.facts import Fatbins


def card(gpu: Arch) -> str:
    """`RTX 30 (8.6)`."""
    return (
        f"{tables.CARDS[gpu]} ({gpu.dotted})" if gpu in tables.CARDS else f"compute capability {gpu.dotted}"
    )


def card_list(gpus: Iterable[Arch]) -> str:
    """`A100, RTX 30 and 40`: the RTX series come last, so that they can share the word."""
    names = [tables.CARDS[gpu] for gpu in gpus]
    series = [name for name in names if name.startswith("RTX ")]
    others = [name for name in names if name not in series]
    return listed([*others, *series[:1], *(name.removeprefix("RTX ") for name in series[1:])])


def holdings(code: Sequence[Fatbins]) -> str:
    """`sm_86 cubins and sm_86 PTX`."""
    cubin = sorted({arch for each in code for arch in each.cubin})
    ptx = sorted({arch for each in code for arch in each.ptx})
    kinds = ((cubin, "cubins"), (ptx, "PTX"))
    return " and ".join(f"{', '.join(map(str, archs))} {kind}" for archs, kind in kinds if archs) or "nothing"


def requirement(code: Sequence[Fatbins]) -> str:
    """`RTX 30 (8.6) or newer`, or the very cards where no PTX reaches the rest."""
    archs = sorted({Arch(arch.major, arch.minor) for each in code for arch in each.cubin + each.ptx})
    later = [gpu for gpu in tables.CARDS if archs and gpu >= archs[0] and not tables.is_embedded(gpu)]
    served = [gpu for gpu in later if any(route(each, gpu) for each in code)]
    if served == later and any(not arch.suffix for each in code for arch in each.ptx):
        return f"{card(archs[0])} or newer"
    return listed([card(gpu) for gpu in sorted({*archs, *served})], "or")


def listed(words: Sequence[str], joint: str = "and") -> str:
    return f"{', '.join(words[:-1])} {joint} {words[-1]}" if len(words) > 1 else "".join(words)
