"""Pick the libraries that a machine would load, where a wheel ships one for each CUDA or accelerator."""

import re
from collections import defaultdict

from cuwheel.machine.model import ABSENT, Machine
from cuwheel.variants.versions import version_tuple
from cuwheel.wheel import linked
from cuwheel.wheel.facts import Library, WheelFacts

_FLAVOUR = re.compile(r"(?<![a-z])(?:cu(?:da)?[_-]?(1\d)[._]?(\d)?x?|cpu|(?:rocm|xpu)\d*)(?![a-z\d])")

_Flavours = dict[tuple[int, ...], list[Library]]
"""By CUDA version. The CPU's is the empty one."""


def loaded_libraries(wheel: WheelFacts, machine: Machine) -> tuple[Library, ...]:
    libraries = [each for each in wheel.libraries if each.platform == machine.platform] or wheel.libraries
    if any(library.cuda or library.fatbins for library in libraries):
        libraries = [each for each in libraries if not any(map(linked.is_other_accelerator, each.needed))]
    families: dict[str, _Flavours] = defaultdict(lambda: defaultdict(list))
    for library in libraries:
        families[_FLAVOUR.sub("*", library.path.lower())][_flavour(library)].append(library)
    picked = [library for flavours in families.values() for library in _pick(flavours, machine)]
    return tuple(_of_one_major(picked, machine))


def _flavour(library: Library) -> tuple[int, ...]:
    match = _FLAVOUR.search(library.path.lower())
    return tuple(int(part) for part in match.groups() if part) if match else ()


def _pick(flavours: _Flavours, machine: Machine) -> list[Library]:
    """Pick among libraries whose paths differ only as `cuda126`, `cuda130` and `cpu` do."""
    versions = sorted(filter(None, flavours))
    if len(versions) < 2:
        return [library for each in flavours.values() for library in each]
    if machine.torch_cuda == ABSENT and () in flavours:
        return flavours[()]
    wanted = _wanted_cuda(machine) or versions[-1]
    same_major = [version for version in versions if version[0] == wanted[0]] or versions
    return flavours[max((version for version in same_major if version <= wanted), default=same_major[0])]


def _of_one_major(libraries: list[Library], machine: Machine) -> list[Library]:
    """Drop the libraries that link another CUDA major's runtime, if some link the machine's.

    This serves alternatives whose names do not show that they are.
    """
    linking = {each.path: int(each.cuda) for each in libraries if each.cuda and _links_runtime(each)}
    wanted = _wanted_cuda(machine)
    if not wanted or wanted[0] not in linking.values():
        return libraries
    return [library for library in libraries if linking.get(library.path, wanted[0]) == wanted[0]]


def _links_runtime(library: Library) -> bool:
    return not library.bundled and any(map(linked.cuda_runtime, library.needed))


def _wanted_cuda(machine: Machine) -> tuple[int, ...] | None:
    cuda = machine.torch_cuda if machine.torch_cuda_major else machine.driver_cuda
    return version_tuple(cuda) if cuda else None
