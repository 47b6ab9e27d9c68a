"""Build a wheel as pip would: by the source's own backend, in an environment with only what that asks for."""

import os
import re
import shutil
import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from pyproject_hooks import BackendUnavailable, BuildBackendHookCaller, BuildBackendWarning, HookMissing

from cuwheel.core import process
from cuwheel.core.errors import BuildError, CuwheelError
from cuwheel.core.progress import Progress
from cuwheel.environment.interpreter import Interpreter, package_directories, read_interpreter
from cuwheel.installing.transaction import transaction
from cuwheel.machine.read import read_environment
from cuwheel.projects.checkout import Checkout, name_in
from cuwheel.projects.metadata import Project
from cuwheel.projects.needs import WITH_PKG_RESOURCES
from cuwheel.resolve.goal import Goal
from cuwheel.resolve.planner import plan
from cuwheel.resolve.session import Session
from cuwheel.resolve.state import State
from cuwheel.sources.requirement import is_for_other_machines
from cuwheel.variants.names import normalize_name

_LEGACY_BACKEND = "setuptools.build_meta:__legacy__"
_IMPORTED = {
    "pkg_resources": WITH_PKG_RESOURCES,
    "Cython": "cython",
    "numpy": "numpy",
    "pybind11": "pybind11",
}
"""What setup.py often imports without declaring it."""
_NOISE = re.compile(r'\n  (\$ .*|Traceback .*|  File ".*site-packages.*(\n {6}.*)*|  +[~^]+$)', re.MULTILINE)
"""The command, and the frames of a traceback that are not the source's own."""


def build_wheel(
    checkout: Checkout,
    python: Interpreter,
    planned: Path | None,
    own: Collection[str],
    session: Session,
    scratch: Path,
) -> Path:
    """With `planned`, the plan's new packages, the build may also import those and the environment's.

    Sources that ask for `pip install --no-build-isolation` need that. A build requirement among `own`, the
    plan's other sources, comes from there and never from an index.
    """
    assert checkout.project
    assert checkout.top
    reference, project, name = checkout.reference, checkout.project, checkout.description.name
    if not reference.path:  # The cache's copy has to stay as it came.
        copy = shutil.copytree(checkout.top, scratch / "source", symlinks=True)
        project = Project(copy / project.directory.relative_to(checkout.top))
    environment = _new_environment(python, scratch / "env")
    if planned:
        paths = [str(path) for path in (planned, *package_directories(python))]
        (environment.paths["purelib"] / "~planned.pth").write_text(
            f"import site; [*map(site.addsitedir, {paths!a})]\n"
        )
    warnings.simplefilter("ignore", BuildBackendWarning)  # They are for the source's authors.
    variables = _variables(environment, scratch) | reference.variables

    def run(
        cmd: Sequence[str], cwd: str | None = None, extra_environ: Mapping[str, str] | None = None
    ) -> None:
        fix = "That is the source's own build. Correct it, or give it what it lacks, as with --build-env."
        env = {**variables, **(extra_environ or {})}
        try:
            process.run(cmd, error=BuildError, doing=f"build {name}", cwd=project.directory, env=env)
        except BuildError as failure:
            raise BuildError(_NOISE.sub("", failure.message), fix) from None

    system, kind = project.build_system, "editable" if reference.editable else "wheel"
    try:
        hooks = BuildBackendHookCaller(
            str(project.directory),
            project.backend or _LEGACY_BACKEND,
            system.get("backend-path"),
            run,
            str(environment.executable),
        )
        required = [line for line in system.get("requires", ["setuptools>=40.8"]) if name_in(line) not in own]
        required += (_IMPORTED[module] for module in sorted(project.setup_imports & _IMPORTED.keys()))
        _install(required, environment, checkout, session)
        _install(getattr(hooks, f"get_requires_for_build_{kind}")(), environment, checkout, session)
        (out := scratch / "out").mkdir()
        return out / str(getattr(hooks, f"build_{kind}")(str(out)))
    except (BackendUnavailable, HookMissing, InvalidRequirement, ValueError, TypeError) as failure:
        cause = (
            f"it has no {failure.hook_name}"
            if isinstance(failure, HookMissing)
            else str(failure).strip().splitlines()[-1]
        )
        fix = "Install it without -e." if isinstance(failure, HookMissing) else "Check its [build-system]."
        raise BuildError(f"The build backend of {name} does not work: {cause}", fix).about(name) from None
    except BuildError as failure:
        raise failure.about(failure.package or name) from None


def _new_environment(python: Interpreter, directory: Path) -> Interpreter:
    command: list[str | Path] = [python.executable, "-I", "-m", "venv", "--without-pip", directory]
    process.run(
        command, error=BuildError, doing="make a build environment", fix="Install this Python's venv module."
    )
    return read_interpreter(directory)


def _variables(environment: Interpreter, scratch: Path) -> dict[str, str]:
    """setuptools would otherwise leave build/ in a directory, and put its stale files into the next wheel."""
    (settings := scratch / "setuptools.cfg").write_text(
        f"[build]\nbuild_base = {scratch / 'build'}\n".replace("%", "%%")
    )
    own = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONHOME")}
    path = os.pathsep.join([str(environment.paths["scripts"]), own.get("PATH", os.defpath)])
    return {"DIST_EXTRA_CONFIG": str(settings), **own, "PATH": path}


def _install(lines: Iterable[str], environment: Interpreter, checkout: Checkout, session: Session) -> None:
    """Install build requirements from the run's own sources. Of their progress, only downloads are shown."""
    name = checkout.description.name
    wanted = [line for line in lines if not is_for_other_machines(line, environment.markers)]
    if checkout.needs.torch:  # It has to be the plan's.
        wanted = [line for line in wanted if normalize_name(Requirement(line).name) != "torch"]
    if not wanted:
        return
    if name in session.building:
        raise BuildError(f"{name} is needed to build itself.", "Name a wheel of it.").about(name)
    goal, listener = Goal(requirements=(), finds_torch=True).requiring(*wanted), session.listener

    def quietly(progress: Progress) -> None:
        if progress.step != "note":
            listener(progress)

    session.building.add(name)
    session.listener = quietly
    try:
        with transaction(environment, session, link_mode="copy") as change:
            change.run(
                lambda made: plan(
                    goal, State(read_environment(made, with_torch=False), made), session, change.loader
                )
            ).complete()
    except CuwheelError as error:
        error.message, error.offers = f"{name} needs {', '.join(wanted)} to be built.\n{error.message}", ()
        raise
    finally:
        session.building.remove(name)
        session.listener = listener
