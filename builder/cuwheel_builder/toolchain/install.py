"""Put a target's compilers, Python and build requirements on this machine, once."""

import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import get_args

from cuwheel.core.errors import BuildError, UnchangeableError
from cuwheel.core.formatting import shell_command, size_text
from cuwheel.core.links import link, link_missing
from cuwheel.core.progress import Listener, Progress
from cuwheel.projects.cache import build_cache, create_once, digest
from cuwheel.variants.releases import toolkits
from cuwheel_builder.recipe.targets import InstalledTorch, Target, all_targets
from cuwheel_builder.toolchain import conda, wheels
from cuwheel_builder.toolchain.layout import Toolchain, python_in, site_in
from cuwheel_builder.toolchain.locks import Layer, Role
from cuwheel_builder.toolchain.msvc import activate
from cuwheel_builder.toolchain.policy import likely_size
from cuwheel_builder.toolchain.sharing import share_files
from cuwheel_builder.toolchain.solve import toolchain_files


def ensure_toolchain(target: Target, listener: Listener, *, with_packages: bool = True) -> Toolchain:
    """Without `with_packages`, no build requirement is fetched, and the environment is the bare Python."""

    def note_unlocked(layer: Layer) -> None:
        solved.append(layer.role)
        if not (target.recipe.is_draft or target.installed_torch):  # Those are for one machine.
            listener(Progress("warning", _unlocked_warning(layer)))

    def install(role: Role, what: str) -> Path:
        def make(prefix: Path) -> None:
            listener(Progress("note", f"fetching {what}"))
            conda.install(files[role], prefix, target.platform)
            _forget_own_prefix(prefix)

        return create_once(build_cache("toolchains") / digest(files[role]), make)

    def make_environment(directory: Path) -> None:
        torch = f"torch {target.torch} and " if _fetches_torch(target) else ""
        listener(Progress("note", f"fetching {torch}the build requirements"))
        wheels.create_environment(directory, python_in(python_home, target), packages, target)
        strip = next(compilers.glob("bin/*-conda-linux-gnu-strip"), None)
        share_files(site_in(directory, target), _complete_sites(), wheels.unpacked_wheels(), strip)
        if target.installed_torch:
            _link_torch(target.installed_torch, site_in(directory, target))

    visual_studio = activate(target.cuda) if target.windows else None
    solved: list[Role] = []
    files = toolchain_files(
        target, note_unlocked, get_args(Role) if with_packages else ("compilers", "python")
    )
    unlocked: dict[str, object] = {role: files[role] for role in solved}
    unlocked |= {"msvc": visual_studio.version} if visual_studio else {}
    packages = wheels.merged(files.get("base", {}), files.get("recipe", {}))
    name = digest(
        files["python"], packages, *([repr(target.installed_torch)] if target.installed_torch else [])
    )
    parts = {digest(files["compilers"]): "compilers", digest(files["python"]): "python"}
    _announce_size(target, parts | ({name: "torch"} if _fetches_torch(target) else {}), listener)
    compilers = install("compilers", f"the compilers for CUDA {target.cuda}")
    python_home = install("python", f"Python {target.python}")
    environment = (
        create_once(build_cache("toolchains") / name, make_environment) if with_packages else python_home
    )
    toolchain = Toolchain(target, compilers, python_home, environment, files, visual_studio, unlocked)
    require_accepted_gcc(toolchain)
    return toolchain


def _complete_sites() -> list[Path]:
    environments = (each.parent for each in build_cache("toolchains").glob("*/pyvenv.cfg"))
    return [
        site
        for each in environments
        if (each / ".complete").exists()
        for site in (*each.glob("lib/*/site-packages"), *each.glob("Lib/site-packages"))
    ]


def _fetches_torch(target: Target) -> bool:
    return bool(target.torch and not target.installed_torch)


def _announce_size(target: Target, parts: Mapping[str, str], listener: Listener) -> None:
    """Say what will be fetched. `parts` says what each directory of the toolchain holds, by its name.

    On Linux, much of it may be shared with other toolchains, so only Windows refuses for want of space.
    """
    directory = build_cache("toolchains")
    absent = (part for name, part in parts.items() if not (directory / name / ".complete").exists())
    if needed := sum(likely_size(target, part) for part in absent):
        listener(
            Progress(
                "note", f"the toolchain is fetched once, and takes about {size_text(needed)} of the cache"
            )
        )
    if target.windows and (free := shutil.disk_usage(directory).free) < needed:
        raise UnchangeableError(
            f"The toolchain needs at least {size_text(needed)}, and {directory} has {size_text(free)}.",
            "Free some space, as with `cuwheel cache clean`, or use another disk:\n"
            "  setx CUWHEEL_CACHE_DIR D:\\cuwheel",
        )


def require_accepted_gcc(toolchain: Toolchain) -> None:
    gcc, cuda = toolchain.version_of("gxx_impl_.*"), toolchain.target.cuda
    newest = toolkits()[cuda].newest_gcc
    if gcc and int(gcc.partition(".")[0]) > newest:
        raise BuildError(
            f"gcc {gcc} is too new for the nvcc of CUDA {cuda}, which accepts up to gcc {newest}.",
            "The toolchain's lock was edited: write it again with `cuwheel lock --renew`.",
        )


def _unlocked_warning(layer: Layer) -> str:
    target = layer.target
    is_listed = target.slug in (each.slug for each in all_targets(target.recipe))
    command = shell_command("cuwheel", "lock", target.recipe.file)
    return (
        f"{layer.name} has no lock for {target.platform}, so today's versions are used and the bytes "
        "may differ another day." + (f" `{command}` locks them." if is_listed else "")
    )


def _link_torch(torch: InstalledTorch, site: Path) -> None:
    """Make another environment's torch, and what it imports, part of the build environment."""
    link(site / "torch", torch.directory)
    link_missing(site / "nvidia", torch.directory.parent / "nvidia")
    # Escaped, as Python reads a .pth file in the locale's encoding.
    line = f"import sys; sys.path += {[str(path) for path in torch.sys_path]!a}\n"
    (site / "~installed-torch.pth").write_text(line)


def _forget_own_prefix(prefix: Path) -> None:
    """Stop gcc from adding its prefix to RPATH.

    conda's gcc puts its prefix into every RPATH, and patchelf leaves a removed path's room behind.
    """
    for specs in prefix.glob("lib/gcc/*/*/specs"):
        text = specs.read_text().replace(f"%{{!static:-rpath {prefix}/lib}}", "")
        specs.unlink()  # it may be a hard link into the package cache
        specs.write_text(text)
