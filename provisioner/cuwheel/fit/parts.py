"""Tell the optional parts of a package from those without which its import or its GPU code fails.

A part is an extension module, or a library that no other needs, with the wheel's libraries that it needs.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from cuwheel.fit.verdict import Problem
from cuwheel.wheel import linked
from cuwheel.wheel.facts import Library, WheelFacts

_TAGGED_MODULE = re.compile(r".*\.(?:cpython-[\w-]+\.so|abi3t?\.so|pyd)")
_OF_OTHER_TORCH = ("torch-symbol", "cxx11abi", "torch-missing")
_DIGITS = re.compile(r"\d+")


class Part(NamedTuple):
    root: Library
    libraries: tuple[Library, ...]


def split(libraries: Sequence[Library]) -> list[Part]:
    by_name: dict[str, list[Library]] = {}
    for library in libraries:
        by_name.setdefault(library.name.lower(), []).append(library)

    def part_of(root: Library) -> Part:
        found = {root.path: root}
        waiting = [root]
        for library in waiting:
            for namesakes in filter(None, (by_name.get(name.lower()) for name in library.needed)):
                nearest = max(namesakes, key=lambda other: _shared_length(other.path, library.path))
                if nearest.path not in found:
                    found[nearest.path] = nearest
                    waiting.append(nearest)
        return Part(root, tuple(waiting))

    needed = {name.lower() for library in libraries for name in library.needed}
    roots = (
        library
        for library in libraries
        if library.name.lower() not in needed or _TAGGED_MODULE.fullmatch(library.path)
    )
    parts = list(map(part_of, roots))
    for library in libraries:  # Libraries that need each other, and second copies under one name.
        if all(library.path != member.path for part in parts for member in part.libraries):
            parts.append(part_of(library))
    return parts


def unused(failures: Mapping[Part, Sequence[Problem]], wheel: WheelFacts) -> list[Part]:
    """Parts that fail only because they are for another version of a library than their numbered twin.

    One of `libcodec6.so` and `libcodec7.so` is enough. If none loads, the one with the least to fix stays.
    """
    families: dict[str, list[Part]] = {}
    for part in failures:
        families.setdefault(_DIGITS.sub("*", part.root.path), []).append(part)
    found = []
    for family in (family for family in families.values() if len(family) > 1):
        best = max(family, key=lambda part: (-_size(failures[part]), _numbers(part.root.path)))
        others = (part for part in family if part is not best and failures[part])
        found += [
            part
            for part in others
            if (
                _differ_in_versions(part, best)
                or all(problem.code == "torch-symbol" for problem in failures[part])
            )
            and not _is_imported(part, wheel)
        ]
    return found


def essential(
    failing: Mapping[Part, Sequence[Problem]], parts: Sequence[Part], wheel: WheelFacts
) -> list[Part]:
    """Return the failing parts without which the package's import or its GPU code fails."""
    sources = wheel.sources
    own = [part for part in parts if not part.root.bundled] or list(parts)
    lost = [part for part in own if part in failing and not _is_only_tried(part, wheel)]
    for_other_torch = [
        part for part in lost if any(problem.code in _OF_OTHER_TORCH for problem in failing[part])
    ]
    if (lost and all(part in failing for part in own)) or 2 * len(for_other_torch) > len(own):
        # What fails the import is the cause to tell. An optional part that lacks torch would hide it.
        return [part for part in failing if _is_imported(part, wheel)] or list(failing)
    if opened := [
        part for part in for_other_torch if sources and sources.is_opened_at_import(part.root.path)
    ]:
        return opened
    main = [part for part in parts if not (sources and sources.is_in_other_package(part.root.path))]
    working = {library.path for part in main if part not in failing for library in part.libraries}
    kernels = {library.path: _kernels(library) for part in main for library in part.libraries}
    if total := sum(kernels.values()):
        is_lost = 2 * sum(count for path, count in kernels.items() if path not in working) > total
        for_gpu = [part for part in main if any(map(_kernels, part.libraries))]
    else:
        for_gpu = [part for part in main if any(map(_links_cuda, part.libraries))]
        is_lost = all(part in failing for part in for_gpu)
    return [part for part in failing if (is_lost and part in for_gpu) or _is_imported(part, wheel)]


def _is_imported(part: Part, wheel: WheelFacts) -> bool:
    return bool(wheel.sources and wheel.sources.is_imported(part.root.path))


def _is_only_tried(part: Part, wheel: WheelFacts) -> bool:
    return bool(wheel.sources and wheel.sources.is_only_tried(part.root.path))


def _kernels(library: Library) -> int:
    return 0 if library.bundled else sum(code.count for code in library.fatbins)


def _links_cuda(library: Library) -> bool:
    is_runtime = any(linked.cuda_runtime(name) or linked.is_torch_cuda(name) for name in library.needed)
    return is_runtime or bool(library.fatbins)


def _differ_in_versions(one: Part, other: Part) -> bool:
    ours, theirs = ({name for library in part.libraries for name in library.needed} for part in (one, other))
    return bool(
        {_DIGITS.sub("", name) for name in ours - theirs} & {_DIGITS.sub("", name) for name in theirs - ours}
    )


def _size(problems: Sequence[Problem]) -> int:
    return sum(max(1, len(problem.missing)) for problem in problems)


def _numbers(path: str) -> list[int]:
    return [int(digits[:9]) for digits in _DIGITS.findall(path)]


def _shared_length(one: str, other: str) -> int:
    return next((at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b), len(one))
