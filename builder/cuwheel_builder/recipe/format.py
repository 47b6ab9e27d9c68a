"""The recipe file: its keys, their meaning, and reading it."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from packaging.licenses import InvalidLicenseExpression, canonicalize_license_expression
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet

from cuwheel.core.formatting import parse_duration
from cuwheel.documents import tree, validators
from cuwheel.documents.schema import Key, ListOf, MapOf, Scalar, Struct
from cuwheel.documents.shipped import locate, locate_shipped, wrong_kind_error
from cuwheel.documents.text import read_text
from cuwheel.documents.validators import (
    COUNT,
    CUDA,
    FLAG,
    NAME,
    PLATFORM,
    PYTHON,
    RELATIVE_PATH,
    SHA256,
    TEXT,
)
from cuwheel_builder.recipe.archs import ArchList
from cuwheel_builder.recipe.model import (
    BuildSettings,
    Check,
    DependencyChanges,
    Download,
    Extra,
    License,
    Recipe,
    SourceSpec,
)
from cuwheel_builder.recipe.sets import ALL, TargetSet, parse_specifier, parse_torch

FORMAT = 1


def _matching(pattern: str, expected: str) -> Scalar[str]:
    def parse(text: str) -> str:
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f"{text[:100]!r} is not {expected}")
        return text

    return Scalar(parse)


def _memory(text: str) -> int:
    match = re.fullmatch(r"(\d{1,6}(?:\.\d{1,6})?) *([MG])(?:i?B)?", text.strip(), re.IGNORECASE | re.ASCII)
    size = int(float(match[1]) * (1 << 30 if match[2] in "Gg" else 1 << 20)) if match else 0
    if not size:
        raise ValueError(f"{text[:100]!r} is not an amount of memory; write one like 2 GiB or 512 MiB")
    return size


def _requirement(text: str) -> str:
    try:
        requirement = Requirement(text)
    except InvalidRequirement:
        raise ValueError(f"{text[:100]!r} is not a requirement; write one like numpy>=2") from None
    if requirement.url:
        raise ValueError(f"{requirement.name} is given by URL; name it, and the configured index serves it")
    return str(requirement)


def _expression(text: str) -> str:
    try:
        return canonicalize_license_expression(text)
    except InvalidLicenseExpression:
        raise ValueError(
            f"{text[:100]!r} is not an SPDX expression; write one like Apache-2.0 AND MIT, or LicenseRef-NAME"
        ) from None


def _or_set(parse: Callable[[str], str], *examples: str) -> Scalar[str | SpecifierSet]:
    return Scalar(lambda text: parse_specifier(text) or parse(text), examples=examples)


def _commit(text: str) -> str:
    if not re.fullmatch(r"[0-9a-fA-F]{40}", text):
        raise ValueError(f"{text[:100]!r} is not a whole commit hash; a branch, tag or short hash can move")
    return text.lower()


def _shards(text: str) -> int:
    if not 1 <= (count := COUNT.parse(text)) <= 64:
        raise ValueError("give a number from 1 to 64")
    return count


def _recipe(arch: tuple[ArchList, ...], targets: tuple[TargetSet, ...], **keys: Any) -> Recipe:
    build = keys.get("build", BuildSettings())
    groups = tuple(dict.fromkeys(group for line in targets for group in line.at_the_floors(build).groups()))
    return Recipe(arch=ArchList.parse(";".join(map(str, arch))), targets=groups, **keys)


def _build(**keys: Any) -> BuildSettings:
    for name, value in keys.get("env", {}).items():
        if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) or "\0" in value:
            raise ValueError(f"env: {name[:100]!r} cannot be set as an environment variable")
    for name in keys.get("cmake", {}):
        if not re.fullmatch(r"[\w./+-]+", name, re.ASCII):
            raise ValueError(f"cmake: {name[:100]!r} is not the name of a CMake variable")
    return BuildSettings(**keys)


_LOCATION = _matching(r"[^\0]+", "a URL or a path")
_COMMIT = Key(Scalar(_commit), "The commit, all 40 digits.", required=True)
_GIT = Key(_matching(r"[^-\0][^\0]*", "a repository"), "A repository's URL or path.", required=True)
_PATHS = ListOf(RELATIVE_PATH)
_REQUIREMENTS = ListOf(Scalar(_requirement))

_LICENSE = Struct(
    License,
    {
        "expression": Key(
            Scalar(_expression), "An SPDX expression for all that is in the wheel.", required=True
        ),
        "commercial": Key(FLAG, "Whether commercial use is allowed.", required=True),
        "files": Key(_PATHS, "Texts in the source, besides those named LICENSE, COPYING or NOTICE."),
        "packages": Key(ListOf(NAME), "Build requirements whose texts apply, for a source that has none."),
    },
)
_EXTRA = Struct(
    Extra,
    {
        "git": _GIT,
        "commit": _COMMIT,
        "into": Key(RELATIVE_PATH, "Its directory in the source.", required=True),
    },
)
_DOWNLOAD = Struct(
    Download,
    {
        "url": Key(_LOCATION, "Its URL, or a path relative to the recipe.", required=True),
        "sha256": Key(SHA256, "Its hash.", required=True),
        "into": Key(RELATIVE_PATH, "Its path in the source.", required=True),
        "unpack": Key(FLAG, "It is a tar or zip archive, whose one top directory becomes `into`."),
    },
)
_SOURCE = Struct(
    SourceSpec,
    {
        "sdist": Key(NAME, "A project on the package index. Its sdist is chosen by `sha256`."),
        "archive": Key(_LOCATION, "An sdist elsewhere: its URL, or a path relative to the recipe."),
        "sha256": Key(SHA256, "The sdist's hash."),
        "git": replace(_GIT, required=False),
        "commit": replace(_COMMIT, required=False),
        "submodules": Key(FLAG, "Fetch the commit's submodules too, recursively."),
        "path": Key(_matching(r"[^\0]+", "a path"), "A directory, relative to the recipe."),
        "subdirectory": Key(RELATIVE_PATH, "The directory of the source that holds the package."),
        "extras": Key(ListOf(_EXTRA), "More repositories to place in the source."),
        "downloads": Key(ListOf(_DOWNLOAD), "Files to place in the source, so that its build fetches none."),
    },
)
_ROW = Struct(
    TargetSet,
    {
        "platform": Key(ListOf(PLATFORM), "Where the wheel runs.", required=True),
        "python": Key(
            ListOf(_or_set(PYTHON.parse, "3.12", ">=3.11")),
            'Versions, or a set like ">=3.11". They share one compile.',
            required=True,
        ),
        "torch": Key(
            ListOf(_or_set(parse_torch, "2.11.0", "2.12", ">=2.9")),
            'Releases, or a set like ">=2.9". Leave it out for an extension that needs none.',
        ),
        "cuda": Key(
            ListOf(Scalar(lambda text: ALL if text == ALL else CUDA.parse(text), examples=("13.0", ALL))),
            "CUDA toolkits, or `all`. If absent, that of each torch on the package index.",
        ),
    },
)
_BUILD = Struct(
    _build,
    {
        "memory_per_job": Key(Scalar(_memory), "Peak memory of the largest unit. 2 GiB if absent."),
        "shards": Key(Scalar(_shards), "How many CI jobs share the compile. 1 if absent."),
        "number": Key(COUNT, "The wheel's build tag. Raise it when the inputs of a published wheel change."),
        "env": Key(
            MapOf(TEXT), "Variables for the build. `{jobs}`, `{source}` and `{cuda_home}` are filled in."
        ),
        "requires": Key(
            _REQUIREMENTS, "Packages that the build or its check needs, besides setuptools and torch."
        ),
        "recipes": Key(ListOf(NAME), "Recipes whose wheels the build needs. They are built first."),
        "config_settings": Key(MapOf(ListOf(TEXT)), "Settings for the build backend, filled in like `env`."),
        "cmake": Key(MapOf(TEXT), "CMake cache variables, filled in like `env`, under any build backend."),
        "network": Key(FLAG, "Whether the build may use the network. True if absent."),
        "restore_apis": Key(
            FLAG, "Whether a unit that fails gets the APIs that torch or CUDA removed. True if absent."
        ),
        "debug_info": Key(FLAG, "Keep the source's `-lineinfo`, `-g` and `-G`."),
        "prune_headers": Key(
            FLAG, "Leave out the headers of torch that a unit cannot notice. If absent, only with `--for`."
        ),
        "stable_torch": Key(
            Scalar(parse_torch),
            "It uses only torch's stable ABI. One wheel, built for this torch, serves all later.",
        ),
        "abi3": Key(
            PYTHON, "Its modules use Python's stable ABI. One wheel, built for this Python, serves all later."
        ),
        "runtime_kernels": Key(FLAG, "Its kernels are compiled at run time, so the wheel need hold none."),
        "reuse_ptx": Key(
            FLAG, "Reuse cicc's PTX for a second torch. It pays only where optimising takes most of a unit."
        ),
        "cpu_time": Key(Scalar(parse_duration), "About how long one core takes, like 45m. For the estimate."),
        "patches": Key(_PATHS, "Unified diffs, relative to the recipe, applied at the top of the source."),
        "libraries": Key(ListOf(NAME), "NVIDIA libraries that it links, like cusparse, nccl, cudnn or nvtx."),
        "optional_libraries": Key(
            ListOf(NAME), "NVIDIA libraries that it may link. The wheel requires those that it does."
        ),
        "bundle": Key(ListOf(TEXT), "Other libraries that repair may copy into the wheel, like libgomp."),
        "own_arch": Key(_PATHS, "Patterns of source files written for one architecture, which they keep."),
        "plain_version": Key(FLAG, "Leave `+cu130torch2.11` out of the version."),
    },
)
_DEPENDENCIES = Struct(
    DependencyChanges,
    {
        "add": Key(
            _REQUIREMENTS, "Requirements that upstream lacks. One replaces upstream's of the same name."
        ),
        "remove": Key(ListOf(NAME), "Names of requirements to take out."),
    },
)
_CHECK = Struct(
    Check,
    {
        "modules": Key(
            ListOf(_matching(r"\w+(\.\w+)*", "a module")), "Native modules that must import. If absent, all."
        ),
        "libraries": Key(_PATHS, "Patterns of plain libraries in the wheel that must load."),
        "preload": Key(_PATHS, "Libraries in site-packages that the package loads before its own."),
        "smoke": Key(TEXT, "Python that launches a kernel and asserts on its result."),
    },
)
RECIPE = Struct(
    _recipe,
    {
        "format": Key(
            validators.format_number(FORMAT), "The version of this file's format: 1.", required=True
        ),
        "name": Key(NAME, "The distribution that the source builds.", required=True),
        "version": Key(validators.VERSION, "The version that the source builds.", required=True),
        "caution": Key(TEXT, "A doubt about this recipe, shown when it is built."),
        "license": Key(_LICENSE, "The wheel's licence. `publish` needs it."),
        "source": Key(_SOURCE, "Where the code comes from: sdist, archive, git or path.", required=True),
        "arch": Key(ListOf(Scalar(ArchList.parse)), "Cubins and PTX, like `7.5;8.6+PTX`.", required=True),
        "targets": Key(ListOf(_ROW), "What to build.", required=True),
        "build": Key(_BUILD, "How to build it."),
        "dependencies": Key(_DEPENDENCIES, "Corrections to the wheel's requirements."),
        "check": Key(_CHECK, "What shows that the wheel works."),
    },
)


def load_recipe(given: str) -> Recipe:
    """Read the recipe at a path, or the shipped one of that name."""
    file = locate("recipes", given)
    document = tree.parse(read_text(file), str(file))
    if document.has("wheels") or document.has("unbuilt"):
        raise wrong_kind_error("manifests", given)
    return replace(RECIPE.load(document, str(file)), file=file.absolute())


def load_needed(name: str, by: Recipe) -> Recipe:
    """Read one of a recipe's `build.recipes`: the file beside it, or else the shipped one."""
    beside = by.directory / f"{name}.yaml"
    return load_recipe(str(beside if beside.is_file() else locate_shipped("recipes", name)))


def recipes_in(directory: Path) -> list[Recipe]:
    """Read a directory's recipes. Its other YAML files are passed over."""
    files = (file for file in sorted(directory.glob("*.y*ml")) if file.is_file())
    return [load_recipe(str(file)) for file in files if tree.parse(read_text(file), str(file)).has("targets")]
