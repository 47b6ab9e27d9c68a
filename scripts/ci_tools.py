"""Install the programs that the tests need beyond Python's packages, on Debian.

Chromium, Node.js and Slurm come from the system's packages. actionlint and ShellCheck, which actionlint runs
on each `run:` step, come from conda-forge and are linked beside this Python, where the tests look first.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
LINTERS = ("actionlint", "shellcheck")

SCRIPTS = Path(sysconfig.get_path("scripts"))


def find(*names: str) -> str | None:
    path = os.pathsep.join([str(SCRIPTS), os.environ.get("PATH", "")])
    return next(filter(None, (shutil.which(name, path=path) for name in names)), None)


def apt_install(*packages: str) -> None:
    apt = [*(["sudo"] if os.geteuid() else []), "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    subprocess.run([*apt, "update"], check=True)
    install = [*apt, "install", "--yes", "--no-install-recommends", *packages]
    subprocess.run(install, check=True, stdout=subprocess.DEVNULL)


def install_linters(names: list[str]) -> None:
    import rattler

    from cuwheel_builder.toolchain.conda import run_to_the_end

    prefix = Path(sys.prefix, "linters")

    async def install() -> None:
        system = rattler.VirtualPackage.detect()
        gateway = rattler.Gateway(cache_dir=prefix / "repodata")
        packages = await rattler.solve(["conda-forge"], LINTERS, gateway=gateway, virtual_packages=system)
        await rattler.install(packages, prefix, cache_dir=prefix / "packages", show_progress=False)

    run_to_the_end(install())
    for name in names:
        (SCRIPTS / name).unlink(missing_ok=True)
        (SCRIPTS / name).symlink_to(prefix / "bin" / name)


def main() -> None:
    if sys.platform != "linux" or sys.prefix == sys.base_prefix:
        sys.exit("Run this on Linux, with the Python of the project's virtual environment.")
    if not find(*BROWSERS):
        apt_install("chromium", "fonts-dejavu-core")
    if not find("node"):
        apt_install("nodejs")
    if not find("sbatch"):
        apt_install("slurmctld", "slurmd", "slurm-client", "munge")
    if missing := [name for name in LINTERS if not find(name)]:
        install_linters(missing)
    for names in (BROWSERS, ["node"], ["sbatch"], *([name] for name in LINTERS)):
        print(find(*names) or sys.exit(f"{names[0]} is still missing."))


if __name__ == "__main__":
    main()
