"""What CUDA 12's nvcc.exe would give cl. scripts/windows_build.py runs this under Wine.

cl finds a forced include only on its include path. clang-cl also looks in the current directory, so no build
under Wine would show a fault in this.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

from cuwheel_builder.compile.directory import build_directory
from cuwheel_builder.compile.settings import configure
from cuwheel_builder.launcher.command import parse, render
from cuwheel_builder.launcher.config import LauncherConfig
from cuwheel_builder.launcher.rewrite import Paths, compile_flags
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.targets import Target
from cuwheel_builder.toolchain.layout import Toolchain
from cuwheel_builder.toolchain.msvc import activate

prefix = Path(sys.argv[1])
for directory in ("py/include", "env/Lib/site-packages"):
    (prefix / "empty" / directory).mkdir(parents=True, exist_ok=True)
(prefix / "Library/bin/ninja.exe").touch()
target = Target(load_recipe("gsplat"), "win_amd64", "3.11", "2.7.0", "12.8")
chain = Toolchain(
    target, prefix, prefix / "empty/py", prefix / "empty/env", {"compilers": {}}, activate("12.8")
)

with build_directory(chain) as root:
    (root.fresh("src") / "a.cu").touch()
    env, config = configure(root, 1), LauncherConfig.read(root.path)
    given = parse("nvcc", ["-Xcompiler", "/MD", "--use-local-env"], root.source)
    flags = render(
        "nvcc", compile_flags("nvcc", given, "a.cu", config, Paths(config, root.path, root.source))
    )
    nvcc = config.tools["nvcc"]
    command = [root.path / nvcc.path, *flags, *nvcc.compile, "-dryrun", "-c", "src/a.cu", "-o", "obj/a.o"]
    env["PATH"] = f"{config.first_on_path}{os.pathsep}{env['PATH']}"
    done = subprocess.run(
        command, cwd=root.path, env=env, capture_output=True, text=True, stdin=subprocess.DEVNULL
    )
    output = done.stdout + done.stderr
    calls = [line for line in output.splitlines() if "anchor.h" in line]
    assert (done.returncode, bool(calls)) == (0, True), output
    for call in calls:
        (header,) = re.findall(r'-FI ?"?([^" ]*anchor\.h)', call)
        directories = re.findall(r'[ "]-I ?"?([^" ]+)', call)
        assert any((root.path / each / header).is_file() for each in directories), call
        assert "/MD" in call, call
