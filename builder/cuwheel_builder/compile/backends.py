"""Have a source's own build system make a wheel."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import build

from cuwheel.errors import BuildError
from cuwheel_builder.compile.directory import BuildDir

Execute = Callable[[Sequence[str], Path, Mapping[str, str]], None]
"""Runs a command in a directory, with these variables and no others, or raises."""


@dataclass(frozen=True)
class BackendCall:
    root: BuildDir
    project: Path
    out: Path
    variables: Mapping[str, str]
    execute: Execute


def native(call: BackendCall) -> None:
    """PEP 517 without isolation: the locked environment has all that the build needs."""

    def runner(
        cmd: Sequence[str], cwd: str | None = None, extra_environ: Mapping[str, str] | None = None
    ) -> None:
        call.execute(cmd, call.project, {**call.variables, **(extra_environ or {})})

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the backend's own, which are about upstream's packaging
            build.ProjectBuilder(call.project, str(call.root.toolchain.python), runner).build(
                "wheel", call.out
            )
    except build.BuildBackendException as failure:
        if isinstance(failure.exception, BuildError):
            raise failure.exception from None
        raise BuildError(str(failure), "Add the build backend to the recipe's build.requires.") from failure
    except build.BuildException as failure:
        raise BuildError(f"The source cannot be built: {failure}", "Fix it with a patch.") from failure
