"""What a wheel's own binaries must show. Each rule yields a sentence for each thing that is wrong."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

from packaging.requirements import Requirement

from cuwheel.fit.judge import fit
from cuwheel.machine.model import Machine
from cuwheel.variants.arch import Arch
from cuwheel.wheel.facts import WheelFacts
from cuwheel.wheel.read import kernel_fatbins
from cuwheel_builder.launcher.config import PLACEHOLDER
from cuwheel_builder.launcher.rewrite import is_listed
from cuwheel_builder.recipe.targets import MANYLINUX_GLIBC, MANYLINUX_GLIBCXX, Target
from cuwheel_builder.toolchain.policy import FROM_THE_SYSTEM, MSVC_RUNTIME, never_bundled

# Magic, version 1 and a header of 16 bytes, whose second half is the size of what follows.
_FATBIN = re.compile(rb"\x50\xed\x55\xba\x01\x00\x10\x00(.{8})", re.DOTALL)
_NAMES_SHOWN = 3


def units_by_fatbin(objects: Iterable[tuple[str, Path]]) -> dict[str, str]:
    """The unit that made each fatbin, by the fatbin's hash. A search by magic serves ELF and COFF alike."""
    fatbin_units = {}
    for name, file in objects:
        data = file.read_bytes()
        for header in _FATBIN.finditer(data):
            end = header.end() + int.from_bytes(header[1], "little")
            fatbin_units[hashlib.sha256(data[header.start() : end]).hexdigest()] = name
    return fatbin_units


def native_files(facts: WheelFacts, tree: Path) -> Iterator[str]:
    """Find placeholders, and libraries that are not real.

    Call it before `tree` gets links to other packages.
    """
    files = (path for path in sorted(tree.rglob("*")) if path.is_file())
    placeholders = [path.relative_to(tree).as_posix() for path in files if _holds_placeholder(path)]
    for name in placeholders:
        yield (
            f"{name} holds a placeholder from the discovery pass. The build keeps files outside its source, "
            "or has a compiler cache of its own. Turn that off under build.env or with a patch."
        )
    objects = [library.path for library in facts.libraries if _is_object_file(tree / library.path)]
    for name in (name for name in (*facts.unread, *objects) if name not in placeholders):
        yield f"{name} is named as a library, but is not a 64-bit shared library. Leave it out with a patch."


def units(uncompiled: Sequence[str]) -> Iterator[str]:
    if uncompiled:
        more = f" and {len(uncompiled) - _NAMES_SHOWN} more" if len(uncompiled) > _NAMES_SHOWN else ""
        yield (
            f"The discovery pass listed {', '.join(uncompiled[:_NAMES_SHOWN])}{more}, which the final pass "
            "did not compile. Stop the build from taking objects elsewhere or ignoring a failed unit."
        )


def device_code(
    facts: WheelFacts, tree: Path, target: Target, fatbin_units: Mapping[str, str]
) -> Iterator[str]:
    wanted, own_arch = (target.recipe.arch.cubins, target.recipe.arch.ptx), target.recipe.build.own_arch
    if not facts.own_fatbins and not target.recipe.build.runtime_kernels:
        yield (
            "It has no device code: no library of its own holds a kernel. Many packages skip CUDA when they "
            "see no GPU; set the variable that forces it under build.env. If its kernels are compiled at run "
            "time, set build.runtime_kernels."
        )
    for library in (each for each in facts.libraries if each.fatbins and not each.bundled):
        fatbins = kernel_fatbins(tree / library.path)
        if foreign := Counter(each.sha256 not in fatbin_units for each in fatbins)[True]:
            yield (
                f"{library.path}: {foreign} of its {len(fatbins)} fatbins were not compiled in this build. "
                "The source downloads or copies a ready binary, or calls an nvcc of its own finding."
            )
        wrong: dict[tuple[tuple[Arch, ...], tuple[Arch, ...]], list[str]] = {}
        for each in fatbins:
            held, name = (each.code.cubin, each.code.ptx), fatbin_units.get(each.sha256)
            # NVIDIA's device libraries have no such PTX, so a link with one serves only its cubins' GPUs.
            is_right = held == wanted or (each.is_linked and held == (wanted[0], ()))
            if not is_right and not (name and is_listed(name, own_arch)):
                wrong.setdefault(held, []).extend([name] if name else [])
        for held, names in wrong.items():
            units = f" in {', '.join(names[:_NAMES_SHOWN])}" if names else ""
            advice = " List a unit written for one architecture under build.own_arch." if names else ""
            yield f"{library.path} has {_describe(*held)}{units}, not {_describe(*wanted)}.{advice}"


def contents(facts: WheelFacts, target: Target) -> Iterator[str]:
    allowed = [f"{name}*" for name in target.recipe.build.bundle]
    allowed += [] if target.torch else [name.replace(".dll", "") for name in MSVC_RUNTIME]
    for library in facts.libraries:
        # Repair adds a hash to the name of what it bundles.
        name = re.sub(r"-[0-9a-f]{8,32}(?=\.)", "", library.name)
        if library.bundled and _matches(name, never_bundled(target)):
            yield f"It bundles {library.path}, which must come from torch, NVIDIA's wheels or the driver."
        elif library.bundled and not _matches(name, allowed):
            yield f"It bundles {library.path}. If its licence allows that, list it under build.bundle."
        if outside := [entry for entry in library.rpath if not entry.startswith("$")]:
            yield f"{library.path} searches {outside[0]}, a directory of the build machine."


def metadata(requirements: Iterable[str], has_license_text: bool, target: Target) -> Iterator[str]:
    """Find a missing licence text and requirements by URL, which a published wheel may not have."""
    if target.recipe.is_for_install:
        return
    if target.recipe.license.expression and not has_license_text:
        yield "It has no licence text. Put a LICENSE file into the source, or name one under license.files."
    for requirement in map(Requirement, requirements):
        if requirement.url and not requirement.marker:
            yield f"It requires {requirement.name} by URL. Replace or remove that under dependencies."


def stable_abis(facts: WheelFacts, target: Target) -> Iterator[str]:
    for library in (library for library in facts.libraries if not library.bundled):
        if target.is_for_later_torches and library.torch_abi == "full":
            yield f"{library.path} imports torch's C++ symbols. Take build.stable_torch out of the recipe."
        is_tied = re.search(r"\.cp(ython-)?3\d+", library.name) or any(
            re.fullmatch(r"python3\d+\.dll", name.lower()) for name in library.needed
        )
        if target.is_abi3 and is_tied:
            yield f"{library.path} is built for one Python. Take build.abi3 out of the recipe."


def needed_libraries(facts: WheelFacts, target: Target, neighbours: Iterable[Path]) -> Iterator[str]:
    """Find the NVIDIA libraries that nothing would install.

    Loading cannot show this: the build machine may have a CUDA of its own, which users lack.
    """
    present = {file.name.lower() for directory in neighbours for file in directory.iterdir()}
    present |= {library.name.lower() for library in facts.libraries}
    for name in sorted({name for library in facts.libraries for name in library.needed}):
        from_a_package = _matches(name, never_bundled(target)) and not _matches(name, FROM_THE_SYSTEM)
        if from_a_package and name.lower() not in present:
            yield f"It needs {name}, which neither torch nor any of the recipe's build.libraries brings."


def verdict(facts: WheelFacts, target: Target, machine: Machine) -> Iterator[str]:
    """Ask the judge about the oldest system that the wheel's name admits, with each of the recipe's GPUs."""
    gpus = tuple(sorted({replace(arch, suffix="") for arch in target.recipe.arch.cubins}))
    promised = replace(machine, gpus=gpus, driver_cuda=target.cuda, loader=None, numpy=None)
    if not target.windows:
        promised = replace(promised, glibc=MANYLINUX_GLIBC, glibcxx=MANYLINUX_GLIBCXX)
    for problem in fit(facts, promised, optional_parts=False).problems:
        # A fetched torch only stands for its ABI: 2.7.0 for CUDA 12.6 has no code for GPUs that 12.8's has.
        if problem.is_torchs_fault and problem.code == "gpu-arch" and not target.installed_torch:
            continue
        yield f"It would be refused where it should run [{problem.code}]: {problem.message}"


def _holds_placeholder(file: Path) -> bool:
    """Whether the file is a placeholder, or a static library that holds one."""
    with file.open("rb") as stream:
        start = stream.read(len(PLACEHOLDER))
        return start == PLACEHOLDER or (start.startswith(b"!<arch>") and PLACEHOLDER in start + stream.read())


def _is_object_file(file: Path) -> bool:
    """Whether it is ELF of another type than ET_DYN."""
    with file.open("rb") as stream:
        header = stream.read(18)
    return header.startswith(b"\x7fELF") and header[16:] != b"\x03\x00"


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatch(name.lower(), pattern.lower()) for pattern in patterns)


def _describe(cubins: Iterable[Arch], ptx: Iterable[Arch]) -> str:
    return " and ".join(
        f"{kind} for {', '.join(map(str, archs))}" if archs else f"no {kind}"
        for kind, archs in (("cubin", tuple(cubins)), ("PTX", tuple(ptx)))
    )
