"""Let cibuildwheel run the source's build in a manylinux image.

The build directory, the toolchain and the compile cache are mounted at their own paths, so the image
needs no compiler, CUDA or network.
"""

import importlib.util
import os
import shlex
import shutil
import sys
from contextlib import suppress

from cuwheel.core.errors import BuildError, InputError
from cuwheel.core.process import run
from cuwheel.environment.own import advice_for_extra
from cuwheel.projects.cache import build_cache
from cuwheel_builder.compile.backends import BackendCall
from cuwheel_builder.compile.plan import CONTAINER_SOURCE
from cuwheel_builder.recipe.targets import Target


def require_cibuildwheel(target: Target) -> None:
    if target.windows:
        raise InputError("The cibuildwheel back end builds in Linux images only.", "Leave --backend out.")
    if importlib.util.find_spec("cibuildwheel") is None:
        raise InputError(
            "cibuildwheel is not installed.",
            f"It needs Python 3.11 or later. {advice_for_extra('cibuildwheel')}",
        )


def cibuildwheel(call: BackendCall) -> None:
    root, target = call.root, call.root.toolchain.target
    # cibuildwheel copies its working directory to /project, where the emptied src/ is mounted.
    package = call.project.relative_to(root.source)
    staged = root.source.rename(root.fresh("staged") / "src")
    root.source.mkdir()
    # An empty table, so that upstream's does not apply.
    (root.path / "cibuildwheel.toml").write_text("[tool.cibuildwheel]\n")
    command = [sys.executable, "-m", "cibuildwheel", str(package), "--output-dir", str(call.out)]
    command += ["--only", f"{target.abi_tag}-many{target.platform}"]
    command += ["--config-file", str(root.path / "cibuildwheel.toml")]
    try:
        call.execute(command, staged, {**os.environ, **_options(call)})
    except BaseException:
        _remove_containers(call)
        raise


def _engine() -> str:
    """The container engine, in cibuildwheel's syntax: a name, then perhaps `; create_args: ...`."""
    return os.environ.get("CIBW_CONTAINER_ENGINE") or ("docker" if shutil.which("docker") else "podman")


def _remove_containers(call: BackendCall) -> None:
    """Remove this build's containers.

    A container is not cibuildwheel's child, and would go on compiling after a time limit or Ctrl-C.
    """
    engine = _engine().partition(";")[0].removeprefix("name:").strip()
    with suppress(BuildError):
        listing = [engine, "ps", "--all", "--quiet", f"--filter=label=cuwheel={call.root.path.name}"]
        for container in run(listing, error=BuildError, doing="list containers").split():
            run([engine, "rm", "--force", container], error=BuildError, doing="remove a container")


def _options(call: BackendCall) -> dict[str, str]:
    """Make cibuildwheel's variables.

    The user's CIBW_ variables choose the engine and the image; these do the rest.
    """
    root, chain = call.root, call.root.toolchain
    directories = [root.path, build_cache("ccache"), chain.compilers, chain.python_home, chain.environment]
    mounts = [f"--volume={directory}:{directory}" for directory in directories]
    mounts += [f"--volume={root.source}:{CONTAINER_SOURCE}", f"--label=cuwheel={root.path.name}"]
    mounts += [] if chain.target.recipe.build.network else ["--network=none"]
    name, _, users_arguments = _engine().partition("; create_args:")
    engine = f"{name}; disable_host_mount: true; create_args: {shlex.join(mounts)} {users_arguments}"
    inside = {
        **call.variables,
        "PYTHONPATH": os.pathsep.join(filter(None, [call.variables["PYTHONPATH"], str(chain.site)])),
    }
    assignments = [f"{key}={shlex.quote(value)}" for key, value in inside.items() if key != "PATH"]
    # The image's Python must stay first on PATH among Pythons.
    path = os.pathsep.join(map(str, (root.path / "bin", root.cuda_home / "bin", chain.programs)))
    settings = (
        f"{key}={value}"
        for key, values in call.config_settings.items()
        for value in ([values] if isinstance(values, str) else values)
    )
    return {
        "CIBW_CONFIG_SETTINGS": shlex.join(settings),
        "CIBW_CONTAINER_ENGINE": engine,
        "CIBW_ENVIRONMENT": " ".join([*assignments, f'PATH="{path}:$PATH"']),
        "CIBW_BUILD_FRONTEND": "pip; args: --no-build-isolation",
        "CIBW_REPAIR_WHEEL_COMMAND": "",
        "CIBW_AUDIT_COMMAND": "",
    }
