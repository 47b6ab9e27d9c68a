"""Build Windows wheels with `cuwheel build` under Wine, then install and import them.

    python3 scripts/windows_build.py --out DIR

It sets itself up on Debian, as root or through sudo. cuwheel runs unchanged, with the real nvcc.exe.
tests/support/windows_toolchain.py says what stands in for MSVC. The recipes are in tests/windows/recipes/.
"""

import argparse
import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from bootstrap import ROOT, TEST_CACHE, set_up, use_test_cache

RECIPES = ROOT / "tests/windows/recipes"
NO_DRIVER = 35
"""cudaErrorInsufficientDriver, which is as far as a launch gets here."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="where the wheels go")
    parser.add_argument("--torch", metavar="V", help="also build with the BuildExtension of this torch")
    args = parser.parse_args()
    use_test_cache()
    if Path(sys.prefix) != ROOT / ".venv":
        os.execv(python := set_up("dev"), [python, *sys.argv])
    sys.path.insert(0, str(ROOT))
    from ci_tools import apt_install
    from test_wine import install_wine, running_wine

    from tests.support import windows_toolchain

    install_wine()
    if not shutil.which(windows_toolchain.GCC):
        apt_install("gcc-mingw-w64-x86-64-win32")
    inputs = [ROOT / "pyproject.toml", Path(windows_toolchain.__file__), *windows_toolchain.SOURCES.iterdir()]
    key = hashlib.sha256(b"".join(each.read_bytes() for each in sorted(inputs))).hexdigest()[:8]
    home = TEST_CACHE / f"wine-build-{key}"
    with running_wine(home, builder_requirements(), add_toolchain) as env:
        Trial(home, env).run(args.out.absolute(), args.torch)


def builder_requirements() -> list[str]:
    import tomli

    project = tomli.loads((ROOT / "pyproject.toml").read_text())["project"]
    # pip reads markers as on this machine.
    lines = [each for each in project["optional-dependencies"]["build"] if "linux" not in each]
    return [*project["dependencies"], *lines, "colorama"]


def add_toolchain(home: Path) -> None:
    from cuwheel_builder.recipe.format import load_recipe
    from cuwheel_builder.recipe.targets import all_targets
    from cuwheel_builder.toolchain.locks import layers, write_lock
    from tests.support import windows_toolchain as made

    drive = home / "prefix/drive_c"
    made.gcc("random.c", drive / "windows/system32/bcryptprimitives.dll", "-shared")
    (home / "python/Scripts").mkdir(exist_ok=True)
    shutil.copy(home / "python/Lib/site-packages/bin/uv.exe", home / "python/Scripts")
    lay_out_recipes(drive)
    compilers, python, base = layers(all_targets(load_recipe(str(drive / "recipes/plain.yaml")))[0])
    with tempfile.TemporaryDirectory(dir=home) as scratch:
        libraries = made.install_visual_studio(drive, Path(scratch, "zig"))
        write_lock(compilers, made.add_compilers(drive / "channel", Path(scratch, "cuda")))
    # Python.h would ask for it.
    shutil.copy(home / "python/libs/python3.lib", libraries)
    write_lock(python, made.add_python(drive / "channel", python.asks))
    made.download(drive / "wheels", *base.asks, dependencies=True)


def lay_out_recipes(drive: Path) -> None:
    for recipe in RECIPES.glob("*.yaml"):
        shutil.rmtree(source := drive / "recipes" / recipe.stem, ignore_errors=True)
        for part in (recipe.with_suffix(""), RECIPES / "common"):
            shutil.copytree(part, source, dirs_exist_ok=True)
        shutil.copy(ROOT / "LICENSE", source)
        shutil.copy(recipe, source.parent)


class Trial:
    def __init__(self, home: Path, env: dict[str, str]) -> None:
        self.python, self.drive = home / "python/python.exe", home / "prefix/drive_c"
        (self.drive / "channels.yaml").write_text("channels: []\n")
        # Nothing in Wine uses the network.
        self.env = env | {
            "CUWHEEL_CACHE_DIR": "C:\\cache",
            "CUWHEEL_CHANNELS": "C:\\channels.yaml",
            "CUWHEEL_CONDA_CHANNEL": "file:///C:/channel",
            "PIP_NO_INDEX": "1",
            "UV_FIND_LINKS": "C:\\wheels",
            "UV_OFFLINE": "1",
            "UV_PYTHON_DOWNLOADS": "never",
        }

    def run(self, out: Path, torch: str | None) -> None:
        from cuwheel.core.files import sha256_of
        from cuwheel.wheel.read import read_wheel
        from tests.support import windows_toolchain

        for name in ("first", "second", "env"):
            shutil.rmtree(self.drive / name, ignore_errors=True)
        lay_out_recipes(self.drive)
        names = ["plain", "like_torch"]
        if torch:
            windows_toolchain.download(self.drive / "wheels", f"torch=={torch}", "numpy", dependencies=True)
            recipe = self.drive / "recipes/with_torch.yaml"
            recipe.write_text(recipe.read_text().replace("[torch,", f"[torch=={torch},"))
            names.append("with_torch")
        self.cuwheel("build", *(f"C:\\recipes\\{each}.yaml" for each in names), "--out", "C:\\first")
        self.cuwheel("build", "C:\\recipes\\plain.yaml", "--out", "C:\\second")
        wheels = sorted(self.drive.glob("first/*/*.whl"))
        require(len(wheels) == len(names), "each recipe gave a wheel")
        for wheel in wheels:
            code = {(*map(str, e.cubin), *map(str, e.ptx)) for e in read_wheel(wheel).own_fatbins}
            require(
                code == {("sm_86", "sm_86")}, f"{wheel.name} has an sm_86 cubin and PTX, and no other code"
            )
            with zipfile.ZipFile(wheel) as archive:
                (record,) = (name for name in archive.namelist() if name.endswith("cuwheel-build.json"))
                restored = json.loads(archive.read(record))["restored"]
            require(restored == ["cuda-thread"], "its source was given cudaThreadSynchronize")
        (again,) = self.drive.glob("second/*/*.whl")
        require(
            sha256_of(again) in map(sha256_of, wheels),
            f"a second build has the same SHA-256, {sha256_of(again)}",
        )

        self.call(self.python, "-m", "venv", "--without-pip", "C:\\env")
        self.cuwheel("install", "C:\\first", "--python", "C:\\env")
        self.call(
            self.drive / "env/Scripts/python.exe", "-c", f"import plain; assert plain.launch() == {NO_DRIVER}"
        )
        print("ok: the installed .pyd imports, and its launch reaches the missing driver")
        shutil.copytree(self.drive / "first", out, dirs_exist_ok=True)
        self.lend()
        self.dry_run_cuda_12()

    def lend(self) -> None:
        """The environment's Python is the embeddable one, which has no Python.h."""
        shutil.rmtree(work := self.drive / "lent", ignore_errors=True)
        shutil.copytree(self.drive / "recipes/plain", work)
        (work / "check.py").write_text(
            f"import sys; sys.path.append('.'); import plain; assert plain.launch() == {NO_DRIVER}"
        )
        steps = [
            "cd /d C:\\lent",
            "nvcc -MD -MF kernel.d -c kernel.cu -o kernel.obj -Xcompiler /MD",
            "cl /nologo /MD /c module.cpp",
            "link /nologo /DLL module.obj kernel.obj cudart_static.lib /OUT:plain.pyd",
            "python check.py",
        ]
        (work / "steps.bat").write_text("".join(f"{step}\nif errorlevel 1 exit /b 1\n" for step in steps))
        self.call(self.python, "tests/windows/lend.py", "--python", "C:\\env", "C:\\lent\\steps.bat")
        require(
            "kernel.cu" in (work / "kernel.d").read_text(), "a script under `run` compiles and imports a .pyd"
        )

    def dry_run_cuda_12(self) -> None:
        """conda-forge's package of it has no cicc, so it cannot compile."""
        import rattler

        from cuwheel_builder.toolchain import conda

        if not (self.drive / "cuda12/Library/bin/nvcc.exe").exists():
            query = rattler.Gateway().query(
                ["conda-forge"], ["noarch"], ["cuda-nvcc-dev_win-64 12.*"], recursive=False
            )
            newest = max(
                (each for some in conda.run_to_the_end(query) for each in some), key=lambda each: each.version
            )
            conda.install(
                {f"noarch/{newest.file_name}": newest.sha256.hex()}, self.drive / "cuda12", "win_amd64"
            )
        self.call(self.python, "tests/windows/dry_run.py", "C:\\cuda12")
        print("ok: cl would find the header that CUDA 12's nvcc.exe forces on it")

    def cuwheel(self, *words: str) -> None:
        self.call(self.python, "-m", "cuwheel", *words)

    def call(self, *command: str | Path) -> None:
        from test_wine import wine

        if status := wine(list(command), self.env):
            sys.exit(f"{subprocess.list2cmdline(command)} ended with {status}. Its C: is {self.drive}.")


def require(holds: bool, what: str) -> None:
    if not holds:
        sys.exit(f"It is not so that {what}.")
    print(f"ok: {what}", flush=True)


if __name__ == "__main__":
    main()
