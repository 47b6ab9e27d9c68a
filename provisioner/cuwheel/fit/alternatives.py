"""Pick the libraries that a machine would load, where a wheel ships one for each CUDA, torch or Python.

Libraries whose paths differ only in such a version are a family, of which a package loads one.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from cuwheel.machine.model import ABSENT, Machine
from cuwheel.variants.versions import version_tuple
from cuwheel.wheel import linked
from cuwheel.wheel.facts import Library, WheelFacts

_CUDA = re.compile(r"(?<![a-z])(?:cu(?:da)?[_-]?(1\d)[._]?(\d)?x?|cpu|(?:rocm|xpu)\d*)(?![a-z\d])")
_TORCH = re.compile(r"(?<![a-z])(?:(?:py)?torch|pt)[_-]?v?([12])[._]?(\d\d?)(?:[._]\d)?(?!\d)")
_PYTHON = re.compile(r"(?<![a-z])(?:cpython-|cp|py|python)(3)[._]?(\d\d?)(t)?(?!\d)")
_PROCESSOR = re.compile(r"(?<![a-z])(?:cpu|cuda|gpu)(?![a-z\d])")

_Version = tuple[int, ...]
_Family = dict[_Version, list[Library]]
"""The members of each version. Those for the CPU have the empty one."""


class Unserved(NamedTuple):
    """A family that has no member for the machine's own version."""

    kind: str
    wanted: _Version
    offered: Sequence[_Version]


def loaded_libraries(wheel: WheelFacts, machine: Machine) -> tuple[Library, ...]:
    libraries = [
        library for library in wheel.libraries if library.platform == machine.platform
    ] or wheel.libraries
    if len(libraries) < 2:
        return tuple(libraries)
    if any(library.cuda or library.fatbins for library in libraries):
        libraries = [
            library for library in libraries if not any(map(linked.is_other_accelerator, library.needed))
        ]
    libraries = _picked(libraries, _PYTHON, lambda family: _for_python(family, machine))
    libraries = _picked(libraries, _TORCH, lambda family: _for_torch(family, machine))
    libraries = _picked(libraries, _CUDA, lambda family: _for_cuda(family, machine))
    return tuple(_of_one_major(_for_processor(libraries, machine), machine))


def unserved_families(wheel: WheelFacts, machine: Machine) -> Iterator[Unserved]:
    """A package that looks for its library by the exact version finds none of these."""
    cuda = version_tuple(str(machine.torch_cuda)) if machine.torch_cuda_major else None
    for kind, pattern, wanted in (("CUDA", _CUDA, cuda), ("torch", _TORCH, _torch(machine))):
        for family in _families(wheel.libraries, pattern) if wanted and len(wheel.libraries) > 1 else ():
            offered = sorted(version for version in family if len(version) > 1)
            if wanted and len(offered) > 1 and wanted not in family and wanted[:1] not in family:
                yield Unserved(kind, wanted, offered)
                break


def _families(libraries: Iterable[Library], pattern: re.Pattern[str]) -> list[_Family]:
    families: dict[str, _Family] = defaultdict(lambda: defaultdict(list))
    for library in libraries:
        match = pattern.search(path := library.path.lower())
        version = _version(match) if match else ()
        families[pattern.sub("*", path)][version].append(library)
    return list(map(dict, families.values()))


def _version(match: re.Match[str]) -> _Version:
    """The `t` of a free-threaded Python counts as a last part."""
    return tuple(0 if part == "t" else int(part) for part in match.groups() if part)


def _picked(
    libraries: Iterable[Library], pattern: re.Pattern[str], pick: Callable[[_Family], Iterable[Library]]
) -> list[Library]:
    picked: list[Library] = []
    for family in _families(libraries, pattern):
        has_choice = len(family.keys() - {()}) > 1
        picked += pick(family) if has_choice else (library for some in family.values() for library in some)
    return picked


def _for_python(family: _Family, machine: Machine) -> list[Library]:
    ours = _PYTHON.fullmatch(f"cp{machine.python}")
    return family.get(_version(ours) if ours else max(family), family[max(family)])


def _for_torch(family: _Family, machine: Machine) -> list[Library]:
    """Pick a family's libraries for this torch. With no match, keep the nearest only if it has kernels."""
    wanted = _torch(machine) or max(family)
    nearest = family[_nearest(family, wanted)]
    return nearest if wanted in family or any(library.fatbins for library in nearest) else []


def _for_cuda(family: _Family, machine: Machine) -> list[Library]:
    if machine.torch_cuda == ABSENT and () in family:
        return family[()]
    cuda = machine.torch_cuda if machine.torch_cuda_major else machine.driver_cuda
    return family[_nearest(family, version_tuple(cuda) if cuda else max(family))]


def _nearest(family: _Family, wanted: _Version) -> _Version:
    versions = sorted(filter(None, family))
    same_major = [version for version in versions if version[0] == wanted[0]] or versions
    return max((version for version in same_major if version <= wanted), default=same_major[0])


def _for_processor(libraries: list[Library], machine: Machine) -> list[Library]:
    """Beside a torch for the CPU, a library for torch's CUDA side gives way to a twin for the CPU."""
    paths = {library.path.lower() for library in libraries} if machine.torch_cuda == ABSENT else set()

    def gives_way(library: Library) -> bool:
        twin = _PROCESSOR.sub("cpu", path := library.path.lower())
        return twin != path and twin in paths and any(map(linked.is_torch, library.needed))

    return [library for library in libraries if not gives_way(library)] if paths else libraries


def _of_one_major(libraries: list[Library], machine: Machine) -> list[Library]:
    """Drop the libraries that link another CUDA major's runtime, if some link the machine's.

    This serves alternatives whose names do not show that they are.
    """
    linking = {
        library.path: int(library.cuda) for library in libraries if library.cuda and _links_runtime(library)
    }
    wanted = machine.torch_cuda_major or version_tuple(machine.driver_cuda or "0")[0]
    if wanted not in linking.values():
        return libraries
    return [library for library in libraries if linking.get(library.path, wanted) == wanted]


def _links_runtime(library: Library) -> bool:
    return not library.bundled and any(map(linked.cuda_runtime, library.needed))


def _torch(machine: Machine) -> _Version | None:
    return tuple(map(int, re.findall(r"\d+", str(machine.torch))[:2])) if machine.has_torch else None
