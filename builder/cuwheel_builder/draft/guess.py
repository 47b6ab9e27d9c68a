"""Guess each key of a recipe from a source, and say why. The rules' data is in rules.yaml."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import filterfalse
from pathlib import Path
from typing import NamedTuple

import yaml
from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression
from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name

from cuwheel.documents.shipped import find_shipped
from cuwheel.variants.names import normalize_name
from cuwheel.variants.versions import version_tuple
from cuwheel_builder.draft.origin import Origin
from cuwheel_builder.recipe.model import TargetGroup
from cuwheel_builder.recipe.sets import buildable_pythons
from cuwheel_builder.toolchain.policy import LIBRARIES, fetched_with_torch

_RULES = yaml.safe_load(Path(__file__).with_name("rules.yaml").read_bytes())


class Guess(NamedTuple):
    key: str
    value: object
    reason: str


def needs_torch(origin: Origin) -> bool:
    project = origin.project
    is_required = any(each.name.lower() == "torch" for each in _requirements(origin))
    return "torch" in project.setup_imports or is_required or origin.scan.cmake_finds_torch


def license_of(origin: Origin) -> dict[str, object] | None:
    """Only an SPDX expression that the source declares, and whose terms are known."""
    with suppress(InvalidLicenseExpression):
        expression = canonicalize_license_expression(origin.project.field("license"))
        parts = set(re.findall(r"[\w.+-]+", expression)) - {"AND", "OR"}
        if origin.scan.has_license_text and parts <= set(_RULES["allow_commercial_use"]):
            return {"expression": str(expression), "commercial": True}
    return None


def build_settings(origin: Origin) -> Iterator[Guess]:
    scan, with_torch = origin.scan, needs_torch(origin)
    if with_torch:
        yield Guess("prune_headers", True, "It takes less than half the time, and gives the same kernels.")
        yield Guess("memory_per_job", "2 GiB", "A unit with torch's pruned headers peaks near 1.5 GB.")
    yield Guess("network", False, "So that it takes nothing unpinned. See source.downloads if it must fetch.")
    yield _env(origin)
    requires, recipes = _build_requirements(origin, with_torch)
    headers = [name for name, library in LIBRARIES.items() if scan.headers.intersection(library.headers)]
    guesses = [
        Guess(
            "requires",
            requires,
            "Declared, or imported by setup.py. The toolchain has torch, CMake and ninja.",
        ),
        Guess("recipes", recipes, "Build requirements that are CUDA extensions themselves."),
        Guess("cmake", _cmake_options(origin), "Options whose names suggest that they turn CUDA on."),
        Guess(
            "config_settings",
            _RULES["config_settings"].get(origin.project.backend),
            "A fixed build directory, so that the compile cache can serve it.",
        ),
        Guess(
            "optional_libraries",
            list(filterfalse(fetched_with_torch, headers)) if with_torch else sorted({"cudart", *headers}),
            "Its sources include their headers. The wheel will require those that it links.",
        ),
        Guess("bundle", ["libgomp"] * scan.uses_openmp, "The source mentions OpenMP."),
        Guess("runtime_kernels", not scan.has_kernels, "It uses CUDA, but has no .cu file or no kernel."),
    ]
    yield from (each for each in guesses if each.value)


def stable_abis(origin: Origin, group: TargetGroup) -> dict[str, str]:
    """The keys `stable_torch` and `abi3`, where the source keeps to those. No floor is later than `group`."""
    scan, floors = origin.scan, {}
    if group.torch and scan.torch_abis == {"stable"}:
        floor = min(max(scan.torch_targets, default=(99, 0)), version_tuple(group.torch)[:2])
        floors["stable_torch"] = "{}.{}".format(*floor)
    if scan.abi3_minors and not any(python.endswith("t") for python in group.python):
        pythons = buildable_pythons(floors.get("stable_torch", group.torch))
        declared = next(
            (python for python in pythons if int(python[2:]) >= max(scan.abi3_minors)), pythons[-1]
        )
        floors["abi3"] = min(declared, *group.python, key=version_tuple)
    return floors


def _env(origin: Origin) -> Guess:
    chosen = _variables(origin)
    read = origin.project.setup_variables.keys() - chosen.keys()
    unset = ", ".join(
        sorted(name for name in read if re.fullmatch(_RULES["worth_a_mention"], name, re.ASCII))
    )
    reason = "FORCE_CUDA is the usual switch. The source reads any others."
    return Guess("env", chosen, f"{reason} It also reads {unset}." if unset else reason)


def _variables(origin: Origin) -> dict[str, str]:
    read = origin.project.setup_variables.items()
    found = {name: _true(value) for name, value in sorted(read) if _is_switch(name, "variables")}
    takes_git = any(
        canonicalize_name(each.name) in _RULES["version_from_git"] for each in _requirements(origin)
    )
    if takes_git and not origin.project.pkg_info.get("Version"):
        found["SETUPTOOLS_SCM_PRETEND_VERSION"] = origin.version
    return {"FORCE_CUDA": "1", **found}


def _cmake_options(origin: Origin) -> dict[str, str]:
    """Only the topmost count. Those further down belong to vendored projects, which the topmost set."""
    declared = origin.scan.cmake_options if origin.project.uses_cmake else {}
    switches = {name: depth for name, depth in declared.items() if _is_switch(name, "cmake_options")}
    return {name: "ON" for name in sorted(switches) if switches[name] == min(switches.values())}


def _true(compared: str | None) -> str:
    """The value that setup.py compares with, unless that is the one that turns the switch off."""
    return compared if compared and compared.lower() in ("1", "true", "on", "yes", "y") else "1"


def _is_switch(name: str, kind: str) -> bool:
    return bool(re.fullmatch(_RULES[kind], name, re.ASCII)) and not re.search(_RULES["other_meaning"], name)


def _requirements(origin: Origin) -> Iterator[Requirement]:
    imported = (_RULES["imports"].get(name) for name in sorted(origin.project.setup_imports))
    for text in (*origin.project.build_requirements, *filter(None, imported)):
        with suppress(InvalidRequirement):
            yield Requirement(text)


def _build_requirements(origin: Origin, with_torch: bool) -> tuple[list[str], list[str]]:
    """Split them into packages of the index, and shipped recipes."""
    requires, recipes = [] if with_torch else ["numpy"], []
    for requirement in _requirements(origin):
        name = canonicalize_name(requirement.name)
        holds_back = any(each.operator in ("<", "<=", "==", "~=") for each in requirement.specifier)
        if name in _RULES["provided"] or requirement.url or (name == "setuptools" and not holds_back):
            continue
        if find_shipped("recipes", name) and normalize_name(name) != origin.name:
            recipes.append(normalize_name(name))
        elif name not in _RULES["unpinned"]:
            is_known = not requirement.specifier and name in (
                canonicalize_name(Requirement(each).name) for each in requires
            )
            requires += [] if is_known else [str(requirement)]
    return list(dict.fromkeys(requires)), list(dict.fromkeys(recipes))
