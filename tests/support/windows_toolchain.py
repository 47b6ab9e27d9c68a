"""A Windows toolchain for Wine, made on Linux.

Real: nvcc.exe with CUDA's headers and libraries, from NVIDIA's wheels; ninja.exe; conda-forge's Python.
Stand-ins: clang-cl and lld-link from the Zig project's wheel for MSVC, a ccache that caches nothing, and the
files in msvc/ for the C and C++ libraries.
"""

import hashlib
import json
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path, PureWindowsPath

import requests
import zstandard

from cuwheel.core.files import sha256_of
from cuwheel.variants.markers import marker_environment
from cuwheel_builder.toolchain import conda

SOURCES = Path(__file__).with_name("msvc")
GCC = "x86_64-w64-mingw32-gcc"
PYTHON = "3.11"
TOOLSET = "14.44.35207"
STUDIO = PureWindowsPath("C:/Program Files/Microsoft Visual Studio/2022/BuildTools")
CUDA = [f"nvidia-{each}==13.0.*" for each in ("cuda-nvcc", "nvvm", "cuda-crt", "cuda-runtime", "cuda-cccl")]
HEADERS = """
    __config assert.h cmath corecrt.h crtdefs.h cstdarg cstddef cstdlib cstring ctype.h features.h functional
    iostream limits.h math.h new sstream stddef.h stdint.h stdio.h stdlib.h string.h time.h
    type_traits utility vector
"""


# pip's flags for another platform choose among wheels, and leave the markers as they are on this machine.
PIP_WITH_MARKERS = """if True:
    import json, runpy, sys
    from pip._vendor.packaging import markers
    values = markers.default_environment() | json.loads(sys.argv.pop(1))
    markers.default_environment = values.copy
    runpy.run_module("pip", run_name="__main__")
"""


def download(directory, *requirements, dependencies=False):
    argv = [sys.executable, "-c", PIP_WITH_MARKERS, json.dumps(marker_environment(PYTHON, "win_amd64"))]
    argv += [
        "download",
        "--quiet",
        "--only-binary=:all:",
        f"--python-version={PYTHON}",
        "--platform=win_amd64",
    ]
    subprocess.run(
        [*argv, *["--no-deps"] * (not dependencies), "--dest", directory, *requirements], check=True
    )


def unpack(scratch, *requirements):
    download(scratch / "wheels", *requirements)
    for wheel in (scratch / "wheels").iterdir():
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(scratch)
    return scratch


def gcc(source, made, *flags):
    made.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run([GCC, "-O1", "-s", SOURCES / source, "-o", made, *flags], check=True)


def forwarder(program, banner="", before="", after=""):
    gcc("forward.c", program)
    program.with_name(f"{program.name}.txt").write_text(f"{banner}\n{before}\n{after}\n")


def install_visual_studio(drive, scratch):
    """Where vswhere, cuwheel and nvcc look for it. `drive` is Wine's C:."""
    studio, tools = drive.joinpath(*STUDIO.parts[1:]), f"VC/Tools/MSVC/{TOOLSET}"
    (studio / "zig").mkdir(parents=True)
    (unpack(scratch, "ziglang==0.13.0") / "ziglang/zig.exe").rename(studio / "zig/zig.exe")
    zig, programs = f'"{STUDIO / "zig/zig.exe"}"', studio / tools / "bin/Hostx64/x64"
    # Without the last flag clang drops the fatbin, which nothing seems to use.
    like_cl = "--driver-mode=cl -fms-compatibility-version=19.44 -U__clang__ -w -GS- -Zl -Zc:threadSafeInit-"
    like_cl += " -Xclang -fuse-line-directives -Xclang -fkeep-persistent-storage-variables"
    banner = "Microsoft (R) C/C++ Optimizing Compiler Version 19.44.35207 for x64"
    forwarder(programs / "cl.exe", banner, f"{zig} clang {like_cl}")
    runtime = f'"/libpath:{STUDIO / tools / "lib"}" runtime.obj kernel32.lib ucrt.lib advapi32.lib gcc.lib'
    forwarder(
        programs / "link.exe",
        "",
        f"{zig} lld-link",
        f"/nodefaultlib /lldmingw /ignore:4217 /manifest:no {runtime} python3.lib",
    )

    (studio / tools / "include").mkdir()
    shutil.copy(SOURCES / "library.h", studio / tools / "include")
    for name in HEADERS.split():
        (studio / tools / "include" / name).write_text("#include <library.h>\n")
    gcc("runtime.c", studio / tools / "lib/runtime.obj", "-c", "-fno-builtin")
    for name in ("kernel32", "ucrt", "advapi32", "gcc"):
        found = subprocess.check_output([GCC, f"-print-file-name=lib{name}.a"], text=True).strip()
        shutil.copy(found, studio / tools / f"lib/{name}.lib")

    variables = {"PATH": f"{STUDIO / tools}\\bin\\Hostx64\\x64;%PATH%", "VSCMD_ARG_TGT_ARCH": "x64"}
    variables |= {"INCLUDE": STUDIO / tools / "include", "LIB": STUDIO / tools / "lib"}
    (studio / "VC/Auxiliary/Build").mkdir(parents=True)
    for name in ("vcvarsall.bat", "vcvars64.bat"):
        lines = (f'@set "{key}={value}"\n' for key, value in variables.items())
        (studio / "VC/Auxiliary/Build" / name).write_text("".join(lines))
    installer = drive / "Program Files (x86)/Microsoft Visual Studio/Installer"
    installer.mkdir(parents=True)
    (installer / "vswhere.bat").write_text(f"@echo {json.dumps([{'installationPath': str(STUDIO)}])}\n")
    return studio / tools / "lib"


def add_compilers(channel, scratch):
    """Add a conda package that has NVIDIA's files where conda-forge has them. Return its lock."""
    unpack(scratch, *CUDA, "ninja")
    library = scratch / "package/Library"
    library.parent.mkdir()
    (scratch / "nvidia/cu13").rename(library)
    (library / "include/targets/x64").mkdir(parents=True)
    (library / "include/nv").rename(library / "include/targets/x64/nv")
    shutil.rmtree(library / "include/cccl")  # Wine has no junctions, so each file costs every build time.
    for program in [*library.glob("bin/x86_64/*"), *scratch.glob("ninja*/scripts/ninja.exe")]:
        program.rename(library / "bin" / program.name)
    includes = " ".join(f'"-I$(TOP)/include{each}"' for each in ("", "/targets/x64"))
    profile = library / "bin/nvcc.profile"
    profile.write_text(re.sub(r"(?m)^INCLUDES.*", f"INCLUDES += {includes} $(_SPACE_)", profile.read_text()))
    forwarder(library / "bin/ccache.exe")
    package = _conda_package(library.parent, channel / "win-64", "cuda-for-wine")
    return {f"win-64/{package.name}": sha256_of(package)}


def add_python(channel, specs):
    """Copy conda-forge's packages into the channel, as Wine cannot check a certificate for rattler."""
    import rattler

    files = {name: each for name, each in conda.solve(specs, "win_amd64").items() if "/tk-" not in name}
    for name in files:
        response = requests.get(rattler.Channel("conda-forge").base_url + name, timeout=120)
        response.raise_for_status()
        (channel / name).parent.mkdir(parents=True, exist_ok=True)
        (channel / name).write_bytes(response.content)
    return files


def _conda_package(tree, directory, name):
    paths = [
        {
            "_path": each.relative_to(tree).as_posix(),
            "path_type": "hardlink",
            "sha256": hashlib.sha256(each.read_bytes()).hexdigest(),
            "size_in_bytes": each.stat().st_size,
        }
        for each in sorted(tree.rglob("*"))
        if each.is_file()
    ]
    index = {"name": name, "version": "13.0", "build": "0", "build_number": 0, "subdir": "win-64"}
    (tree / "info").mkdir()
    (tree / "info/index.json").write_text(json.dumps(index))
    (tree / "info/paths.json").write_text(json.dumps({"paths_version": 1, "paths": paths}))
    directory.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(package := directory / f"{name}-13.0-0.conda", "w") as archive:
        archive.writestr("metadata.json", '{"conda_pkg_format_version": 2}')
        for part, top in (("pkg", "Library"), ("info", "info")):
            with (
                archive.open(f"{part}-{package.stem}.tar.zst", "w") as member,
                zstandard.ZstdCompressor(level=1).stream_writer(member) as stream,
                tarfile.open(fileobj=stream, mode="w|") as tar,
            ):
                tar.add(tree / top, top)
    return package
