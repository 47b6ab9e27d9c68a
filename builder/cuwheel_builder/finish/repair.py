"""Bundle the libraries that a wheel may carry, and point it at those that it must not."""

import os
import posixpath
import re
import shutil
import sys
from pathlib import Path

from cuwheel.core.errors import BuildError
from cuwheel.core.process import run
from cuwheel.wheel.facts import Library, WheelFacts
from cuwheel_builder.finish.context import FinishContext
from cuwheel_builder.toolchain.policy import never_bundled

_FIX = "Every library that the wheel needs must come with torch, from build.libraries or from the build."


def repair(raw: Path, context: FinishContext) -> Path:
    target, out = context.target, context.directory / "repaired"
    excluded = [*never_bundled(target), *map(posixpath.basename, target.recipe.check.preload)]
    search = os.pathsep.join(map(str, context.library_directories))
    if target.windows:
        tool = ["delvewheel", "repair", "--ignore-existing", "--exclude", os.pathsep.join(excluded)]
        tool += ["--add-path", search]
    else:
        tool = ["auditwheel", "repair", "--plat", target.platform_tag, "--only-plat"]
        tool += ["--zip-compression-level=0", *(f"--exclude={name}" for name in excluded)]
    # This Python's own set-up stays, as the tools are installed in it.
    env = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
    env |= {"PATH": context.variables["PATH"], "AUDITWHEEL_LD_LIBRARY_PATH": search}
    command = [sys.executable, "-m", *tool, "--wheel-dir", str(out), str(raw)]
    run(command, error=BuildError, doing=f"make the wheel fit {target.platform_tag}", fix=_FIX, env=env)
    return next(out.glob("*.whl"))


def set_search_paths(tree: Path, facts: WheelFacts, context: FinishContext) -> None:
    """Set each library's RPATH.

    Do it after repair, as auditwheel drops entries that lead out of the wheel.
    """
    patchelf = shutil.which("patchelf", path=context.variables["PATH"]) or "patchelf"
    for library in facts.libraries:
        wanted = _search_path(library, context)
        if wanted != list(library.rpath) and not context.target.windows:
            # RPATH comes before LD_LIBRARY_PATH, where users keep other CUDA versions; RUNPATH comes after.
            change = ["--force-rpath", "--set-rpath", ":".join(wanted)] if wanted else ["--remove-rpath"]
            run(
                [patchelf, *change, tree / library.path],
                error=BuildError,
                doing=f"set the RPATH of {library.path}",
            )


def _search_path(library: Library, context: FinishContext) -> list[str]:
    installed_at = posixpath.dirname(re.sub(r"^[^/]+\.data/(plat|pure)lib/", "", library.path))
    outside = [
        posixpath.relpath(directory.relative_to(context.site).as_posix(), installed_at or ".")
        for directory in context.neighbours
        if any((directory / name).exists() for name in library.needed)
    ]
    inside = [entry for entry in library.rpath if entry.startswith(("$ORIGIN", "${ORIGIN}"))]
    return list(dict.fromkeys([*inside, *(f"$ORIGIN/{path}" for path in outside)]))
