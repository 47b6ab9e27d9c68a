"""Rank an ordinary package's wheels as pip does: by version, build tag and a machine's order of tags."""

import re
from collections.abc import Iterable
from typing import Any

from packaging.specifiers import SpecifierSet
from packaging.tags import Tag

from cuwheel.fit.system_rules import accepts_tags_of
from cuwheel.machine.model import Machine
from cuwheel.sources.candidate import Candidate
from cuwheel.sources.catalog import Lookup
from cuwheel.sources.published import candidate_of
from cuwheel.variants.specifiers import pins_one_version
from cuwheel.variants.tags import glibc_of
from cuwheel.variants.versions import version_tuple

_TORCHS_GLIBC = "2.28"
"""Assumed where a machine gives none, since torch's own wheels need it."""


def listed_wheels(lookup: Lookup, machine: Machine) -> list[Candidate]:
    """The wheels whose tags the machine takes, best first. A preferred source's come before the rest."""
    listed = (wheel for result in lookup.results for wheel in result.wheels)
    candidates = (candidate_of(wheel) for wheel in listed if accepts_tags_of(wheel.link.file, machine))
    ranked = best_first(filter(None, candidates), machine)
    return sorted(ranked, key=lambda wheel: wheel.channel not in lookup.preferred)


def best_first(wheels: Iterable[Candidate], machine: Machine) -> list[Candidate]:
    glibc = version_tuple(machine.glibc or _TORCHS_GLIBC)

    def tags_of(wheel: Candidate) -> list[tuple[Any, ...]]:
        return [
            _merit(tag) for tag in wheel.facts.tags if version_tuple(glibc_of(tag.platform) or "0") <= glibc
        ]

    def key(wheel: Candidate) -> tuple[Any, ...]:
        is_on_index = bool(wheel.channel and wheel.channel.is_package_index)
        return wheel.facts.version, wheel.facts.build_tag, max(tags_of(wheel)), wheel.is_local, is_on_index

    usable = (wheel for wheel in wheels if accepts_tags_of(wheel.facts.file, machine) and tags_of(wheel))
    return sorted(usable, key=key, reverse=True)


def matching(wheels: Iterable[Candidate], specifier: SpecifierSet, *, prereleases: bool) -> list[Candidate]:
    """The wheels that a requirement takes, in the same order.

    A pre-release is taken if it is asked for or nothing else matches, and a yanked file only for `==`.
    """
    allowed = [wheel for wheel in wheels if specifier.contains(wheel.facts.version, prereleases=True)]
    kept = [wheel for wheel in allowed if not (wheel.listed and wheel.listed.link.is_yanked)]
    allowed = kept or (allowed if pins_one_version(specifier) else [])
    finals = [wheel for wheel in allowed if not wheel.facts.version.is_prerelease]
    return allowed if prereleases or specifier.prereleases or not finals else finals


def _merit(tag: Tag) -> tuple[Any, ...]:
    abi = {"none": 0, "abi3": 1}.get(tag.abi, 2)
    minor = re.fullmatch(r"[a-z]+3(\d+)", tag.interpreter)
    python = tag.interpreter.startswith("cp"), int(minor[1]) if minor else 0
    return tag.platform != "any", abi, python, version_tuple(glibc_of(tag.platform) or "0")
