"""Have a source's own build system make a wheel."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import build

from cuwheel.core.errors import BuildError
from cuwheel_builder.compile.directory import BuildDir
from cuwheel_builder.launcher.config import PACKAGE

Execute = Callable[[Sequence[str], Path, Mapping[str, str]], None]
"""Runs a command in a directory, with these variables and no others, or raises."""


@dataclass(frozen=True)
class BackendCall:
    root: BuildDir
    project: Path
    out: Path
    variables: Mapping[str, str]
    execute: Execute
    config_settings: Mapping[str, str | Sequence[str]]


def native(call: BackendCall) -> None:
    """PEP 517 without isolation: the locked environment has all that the build needs."""

    chain = call.root.toolchain
    is_offline = not (chain.target.recipe.build.network or chain.target.windows)
    prefix = [
        str(chain.bare_python),
        "-I",
        str(call.root.path / "tools" / PACKAGE / "offline.py"),
    ] * is_offline

    def runner(
        cmd: Sequence[str], cwd: str | None = None, extra_environ: Mapping[str, str] | None = None
    ) -> None:
        call.execute([*prefix, *cmd], call.project, {**call.variables, **(extra_environ or {})})

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the backend's own, which are about upstream's packaging
            builder = build.ProjectBuilder(call.project, str(chain.python), runner)
            builder.build("wheel", call.out, call.config_settings or None)
    except build.BuildBackendException as failure:
        if isinstance(failure.exception, BuildError):
            raise failure.exception from None
        raise BuildError(str(failure), "Add the build backend to the recipe's build.requires.") from failure
    except build.BuildException as failure:
        raise BuildError(f"The source cannot be built: {failure}", "Fix it with a patch.") from failure
