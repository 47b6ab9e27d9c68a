"""List a build's units without compiling, and refuse at once what would only fail hours later."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from fnmatch import fnmatch
from pathlib import Path

from packaging.version import Version

from cuwheel.core.errors import BuildError
from cuwheel.core.files import write_text
from cuwheel.core.progress import Progress
from cuwheel.projects.cache import build_cache, digest
from cuwheel.wheel.archive import Archive
from cuwheel.wheel.facts import facts_from_name
from cuwheel.wheel.linked import is_library_name
from cuwheel.wheel.metadata import find_dist_info, read_dist_info
from cuwheel_builder.compile.inputs import source_inputs
from cuwheel_builder.compile.passes import BackendRunner
from cuwheel_builder.compile.supervise import ConfigureError, OutOfTimeError
from cuwheel_builder.modules import module_of
from cuwheel_builder.recipe.model import Recipe
from cuwheel_builder.removed.explain import RemovedApiError


class MisnamedError(BuildError):
    """The source builds another name or version than the recipe says."""

    name: str
    version: str


class NoKernelsError(BuildError):
    """The build would compile no CUDA unit."""


@dataclass(frozen=True)
class Discovery:
    units: list[str]
    cuda_units: list[str]
    pretend_gpu: bool
    """Whether the build needs torch to report a GPU."""
    wheel: str | None = None
    """The name of the wheel that the pass made. None if it stopped before, so that units may be missing."""
    libraries: list[str] | None = None
    dropped_flags: Sequence[str] = ()
    """The flags for debug information that the source gave, and the launcher left out."""
    requirements: Sequence[str] = ()
    has_license_text: bool = False


def discover(
    runner: BackendRunner, check_metadata: Callable[[Discovery], None], *, is_all: bool
) -> Discovery:
    """Run the discovery pass, unless a complete one is remembered, and check it against the recipe.

    `check_metadata` raises BuildError if the wheel's metadata will not do. `is_all` says that no build
    follows, which would show what an incomplete pass has missed.
    """
    recipe = runner.root.toolchain.target.recipe
    found = _remembered(runner, check_metadata)
    if found is None:
        runner.listener(Progress("note", "listing the units"))
        found = _discover_anew(runner)
    if (found.wheel or is_all) and not found.cuda_units and not recipe.build.runtime_kernels:
        cause = "would compile no CUDA unit, so its wheel would have no device code"
        raise NoKernelsError(
            f"The build of {recipe.name} {cause if found.wheel else 'showed no CUDA unit before it stopped'}."
            + runner.supervisor.remarks_on_cuda(),
            "Many packages skip CUDA unless a setting forces it: give that under build.env or build.cmake.\n"
            "If its kernels are compiled at run time, set build.runtime_kernels.\n"
            f"The whole log is {runner.supervisor.log}",
        )
    if found.wheel:
        require_named_as_promised(found.wheel, recipe)
        _require_checked_files(found.libraries or [], recipe)
        check_metadata(found)
    return found


def remember(runner: BackendRunner, wheel: Path) -> Discovery:
    """Keep what a pass that ended well has shown."""
    archive = Archive(wheel)
    dist_info = find_dist_info(archive.members, wheel.name)
    contents = read_dist_info(dist_info, archive.members, archive.read, wheel.name).contents
    found = replace(
        _so_far(runner),
        wheel=wheel.name,
        libraries=sorted(filter(is_library_name, archive.members)),
        requirements=contents.requirements,
        has_license_text=contents.has_license_text,
    )
    if found.cuda_units:
        write_text(_file(runner), json.dumps(asdict(found)))
    return found


def is_named_as_promised(wheel: str, recipe: Recipe) -> bool:
    built = facts_from_name(wheel)
    return (built.name, Version(built.version.public)) == (recipe.name, Version(recipe.version))


def require_named_as_promised(wheel: str, recipe: Recipe) -> None:
    if not is_named_as_promised(wheel, recipe):
        built = facts_from_name(wheel)
        failure = MisnamedError(
            f"The source built {built.name} {built.version}, "
            f"but the recipe says {recipe.name} {recipe.version}.",
            f"Correct the name, the version or the source in {recipe.file}.",
        )
        failure.name, failure.version = built.name, built.version.public
        raise failure


def _discover_anew(runner: BackendRunner) -> Discovery:
    """Try as the machine is. If that reaches no CUDA unit, try again with torch reporting a GPU."""
    target = runner.root.toolchain.target
    found, failure = _attempt(runner)
    if target.torch and not found.cuda_units and (failure or not target.recipe.build.runtime_kernels):
        runner.listener(Progress("note", "no CUDA unit so far; listing again as if there were a GPU"))
        found, failure = _attempt(replace(runner, pretend_gpu=True))
    # A build may run or load what it has just linked, which fails on a placeholder and not on the real thing.
    if isinstance(failure, ConfigureError | RemovedApiError) or (failure and not found.units):
        raise failure
    if failure:
        runner.listener(Progress("warning", _stopped_early(failure, runner)))
    return found


def _attempt(runner: BackendRunner) -> tuple[Discovery, BuildError | None]:
    try:
        return remember(runner, runner.list_units()), None
    except OutOfTimeError:
        raise
    except BuildError as failure:
        return _so_far(runner), failure


def _so_far(runner: BackendRunner) -> Discovery:
    units = runner.units()
    cuda_units = [unit.name for unit in units if unit.is_cuda]
    dropped = sorted({flag for unit in units for flag in unit.dropped} - {"-g0"})
    return Discovery([unit.name for unit in units], cuda_units, runner.pretend_gpu, dropped_flags=dropped)


def _stopped_early(failure: BuildError, runner: BackendRunner) -> str:
    cause = next((line for line in reversed(failure.message.splitlines()) if "Error: " in line), None)
    return (
        "Units may be missing, as a later step failed, perhaps on a placeholder.\n"
        f"{cause or failure.message}\nThe whole log is {runner.supervisor.log}"
    )


def _require_checked_files(libraries: list[str], recipe: Recipe) -> None:
    modules = sorted(set(map(module_of, libraries)))
    for name in recipe.check.modules:
        if name not in modules:
            raise BuildError(
                f"check.modules names {name}, but the wheel has no such native module. "
                f"It has {', '.join(modules) or 'none'}.",
                f"Correct {recipe.file}.",
            )
    for pattern in recipe.check.libraries:
        if not any(_is_found_by(pattern, library) for library in libraries):
            raise BuildError(
                f"check.libraries names {pattern}, but the wheel has no such library. "
                f"It has {', '.join(libraries) or 'none'}.",
                f"Correct {recipe.file}.",
            )


def _is_found_by(pattern: str, library: str) -> bool:
    """Whether the gate may find it. What repair bundles is not in the wheel yet, and `**` may be nothing."""
    return ".libs/" in pattern or fnmatch(library, pattern.replace("**/", "*"))


def _remembered(runner: BackendRunner, check_metadata: Callable[[Discovery], None]) -> Discovery | None:
    """Return the cached result of an earlier discovery, unless its wheel's name or metadata is refused.

    Those may have changed since, with the Python or a header, so a refusal needs a new discovery. A draft's
    name and version are only guesses, and are not compared.
    """
    recipe = runner.root.toolchain.target.recipe
    with suppress(FileNotFoundError, ValueError, TypeError, BuildError):
        found = Discovery(**json.loads(_file(runner).read_bytes()))
        if found.wheel and not recipe.is_draft:
            require_named_as_promised(found.wheel, recipe)
        check_metadata(found)
        return found
    return None


def _file(runner: BackendRunner) -> Path:
    target = runner.root.toolchain.target
    recipe, build = target.recipe, target.recipe.build
    needs = [build.requires, build.recipes, build.libraries, build.optional_libraries, build.network]
    needs.append(build.debug_info)
    if recipe.history:
        needs.append(recipe.history.description)
    key = digest(
        source_inputs(recipe, with_native_code=False),
        str(recipe.arch),
        target.variant,
        target.platform,
        needs,
    )
    return build_cache("sources") / f"discovery-{key}.json"
