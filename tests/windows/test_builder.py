"""The builder on Windows, up to the compiler call. Visual Studio and ccache are stand-ins that take notes."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from installer.scripts import Script

from cuwheel.core.errors import BuildError
from cuwheel_builder.compile.directory import build_directory
from cuwheel_builder.compile.settings import configure
from cuwheel_builder.launcher.config import read_units
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.targets import Target
from cuwheel_builder.toolchain import msvc
from cuwheel_builder.toolchain.layout import Toolchain
from tests.support.recipes import write_files

pytestmark = pytest.mark.skipif(os.name != "nt", reason="runs on Windows, or under scripts/test_wine.py")

TAKE_NOTES = """
import json, os, sys
def main():
    open(os.environ["NOTES"], "a").write(json.dumps([os.getcwd(), *sys.argv[1:]]) + "\\n")
    if "-c" in sys.argv:
        open(sys.argv[-1].removeprefix("-Fo"), "w").write("an object")
"""
VCVARSALL = """@set "VCToolsVersion=%~3"
@set "PATH=%~dp0..\\..\\Tools\\MSVC\\%VCToolsVersion%\\bin\\Hostx64\\x64;%PATH%"
@set "INCLUDE=%~dp0include"
"""


def note_taker(directory, name):
    file, data = Script(name, "take_notes", "main", "console").generate(sys.executable, "win-amd64")
    directory.mkdir(parents=True, exist_ok=True)
    (directory / file).write_bytes(data)


@pytest.fixture
def install_studio(tmp_path, monkeypatch):
    def install(*versions, has_sdk=True):
        studio, programs = tmp_path / "Visual Studio (2026)", tmp_path / "programs"
        for version in versions:
            for tool in ("cl", "link"):
                note_taker(studio / "VC/Tools/MSVC" / version / "bin/Hostx64/x64", tool)
        write_files(studio, {"VC/Auxiliary/Build/vcvarsall.bat": VCVARSALL})
        write_files(studio, {"VC/Auxiliary/Build/include/corecrt.h": ""} if has_sdk else {})
        listing = json.dumps([{"installationPath": str(studio)}])
        write_files(programs, {"Microsoft Visual Studio/Installer/vswhere.bat": f"@echo {listing}\n"})
        monkeypatch.setenv("PROGRAMFILES(X86)", str(programs))

    return install


def test_the_newest_toolset_that_nvcc_accepts_is_activated(install_studio, monkeypatch):
    install_studio("14.29.30133", "14.44.35207", "14.50.35717")
    monkeypatch.setenv("INCLUDE", "from the user's shell")
    found = msvc.activate("12.8")
    assert found.version == "14.44.35207"
    assert "14.44.35207" in found.programs.parts
    assert found.variables["INCLUDE"].endswith("Build\\include")


def test_a_visual_studio_that_is_too_new_is_refused_naming_both(install_studio):
    install_studio("14.50.35717")
    with pytest.raises(
        BuildError, match=r"CUDA 12\.8 needs .* 1949\. Found: 14\.50\.35717 \(_MSC_VER 1950\)"
    ):
        msvc.activate("12.8")


def test_no_visual_studio(tmp_path, monkeypatch):
    monkeypatch.setenv("PROGRAMFILES(X86)", str(tmp_path))
    with pytest.raises(BuildError, match=r"(?s)not installed.*winget install .*Workload\.VCTools"):
        msvc.activate("13.0")


@pytest.mark.parametrize(
    ("versions", "lack"), [((), r"no C\+\+ compiler"), (["14.44.35207"], "no Windows SDK")]
)
def test_a_missing_part_of_visual_studio_comes_with_its_command(install_studio, versions, lack):
    install_studio(*versions, has_sdk=False)
    with pytest.raises(BuildError, match=rf'(?s){lack}.*setup\.exe" modify --installPath ".*\(2026\)"'):
        msvc.activate("13.0")


def test_the_calls_that_torch_makes_reach_the_compilers_rewritten(install_studio, tmp_path, monkeypatch):
    install_studio("14.44.35207")
    headers = "tc/Library/include/cuda.h", "env/Lib/site-packages/torch/include/t.h", "py/include/Python.h"
    write_files(tmp_path, dict.fromkeys(headers, ""))
    monkeypatch.setattr(Toolchain, "bare_python", Path(sys.executable))
    for program in ("ccache", "ninja"):
        note_taker(tmp_path / "tc/Library/bin", program)
    target = Target(load_recipe("gsplat"), "win_amd64", "3.11", "2.9.1", "12.8")
    directories = tmp_path / "tc", tmp_path / "py", tmp_path / "env"
    chain = Toolchain(target, *directories, {"compilers": {}}, msvc.activate("12.8"))
    with build_directory(chain) as root:
        write_files(root.path, {"src/a.cu": "", "src/b.cpp": "", "tools/take_notes.py": TAKE_NOTES})
        env = configure(root, 2) | {"NOTES": str(tmp_path / "notes"), "PYTHONPATH": str(root.path / "tools")}
        includes = f'"-I{chain.site}\\torch\\include" "-I{chain.python_home}\\include"'
        calls = [
            f"nvcc --generate-dependencies-with-compile --dependency-output a.d -Xcompiler /MD {includes}"
            f" -c {root.source}\\a.cu -o a.obj -gencode=arch=compute_75,code=sm_75",
            f"cl /showIncludes /O2 /MD {includes} -c {root.source}\\b.cpp /Fob.obj",
            "link /DLL a.obj b.obj /OUT:c.pyd",
        ]
        write_files(
            root.source, {"build.bat": "".join(f"@{call}\n@if errorlevel 1 exit /b 1\n" for call in calls)}
        )
        subprocess.run([root.source / "build.bat"], cwd=root.source, env=env, check=True)
        assert str(root.path) == "C:\\cw-000000"
        subprocess.run([sys.executable, "-c", "import getpass; getpass.getuser()"], env=env, check=True)
        assert (root.path / "site/torch/include/t.h").is_file()
        assert (root.cuda_home / "include/cuda.h").is_file()
        assert (root.source / "a.obj").read_text() == (root.source / "b.obj").read_text() == "an object"
        assert sorted(unit.name for unit in read_units(root.path)) == ["a.cu", "b.cpp"]
    assert not root.path.exists()
    assert (chain.site / "torch/include/t.h").is_file()

    nvcc, cl, link = map(json.loads, (tmp_path / "notes").read_text().splitlines())
    assert nvcc[:6] == [
        str(root.path),
        "tc/Library/bin/nvcc.exe",
        "-Xcompiler",
        "/MD",
        "-Isite/torch/include",
        "-Ipython",
    ]
    assert [word for word in nvcc if "gencode" in word] == target.recipe.arch.nvcc_flags()
    # cl would not find the forced include by the current directory. clang-cl does, so no build shows this.
    assert nvcc[nvcc.index("-include") + 1] == "tools/cuwheel_launcher/anchor.h"
    assert {"-I.", "-DUSE_CUDA"} <= set(nvcc)
    assert cl[2:-1] == [
        "-O2",
        "-MD",
        "-Isite/torch/include",
        "-Ipython",
        "-Icuda/include",
        "-I.",
        "-Brepro",
        "-c",
        "src/b.cpp",
    ]
    assert link[1:5] + link[-1:] == ["/DLL", "a.obj", "b.obj", "/OUT:c.pyd", "/Brepro"]
