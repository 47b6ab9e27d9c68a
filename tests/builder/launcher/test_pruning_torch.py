"""Pruning in the launcher, with the real torch and with a unit that needs the full headers."""

import re
import subprocess
from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import pytest

from cuwheel_builder.compile.directory import build_directory
from cuwheel_builder.compile.settings import configure
from cuwheel_builder.launcher.config import LauncherConfig, read_units
from cuwheel_builder.launcher.pruning.indexing import load_index
from cuwheel_builder.recipe.format import load_recipe
from cuwheel_builder.recipe.targets import Target
from cuwheel_builder.toolchain.install import ensure_toolchain
from tests.support.recipes import write_files

pytestmark = pytest.mark.toolchain

CALLS = """
import torch, casters as c
one = torch.ones(1)
for name, value in {
    "Tensor": one, "Storage": one.untyped_storage(), "Generator": torch.Generator(),
    "MemoryFormat": torch.channels_last, "Device": torch.device("cpu"), "ScalarType": torch.half,
    "Stream": torch.Stream("cpu"), "DispatchKey": torch._C.DispatchKey.CPU, "SymInt": 3, "SymFloat": 0.5,
    "SymBool": True, "complex": 1j, "containers": [one, None],
}.items():
    assert type(answer := getattr(c, name)(value)) is type(value), name
    assert answer == value or name == "Generator", name
print(c.IntArrayRef([1, 2]), c.SymIntArrayRef([1]), c.ArrayRef(), c.Scalar())
"""


@pytest.mark.index
def test_each_of_torchs_casters_is_kept(toolchain, cache):
    toolchain.share(cache)
    chain = ensure_toolchain(
        Target(load_recipe("torch_saxpy"), "linux_x86_64", "3.12", "2.11.0", "13.0"), Mock()
    )
    source, torch = Path(__file__).with_name("casters.cpp").read_text(), chain.site / "torch"
    with build_directory(chain) as root:
        write_files(root.source, {"casters.cpp": source})
        headers = [torch / "include", torch / "include/torch/csrc/api/include", root.links["python"]]
        flags = ["-shared", "-fPIC", *(f"-I{directory}" for directory in headers), f"-L{torch / 'lib'}"]
        command = ["g++", *flags, "casters.cpp", "-ltorch_python", "-ltorch_cpu", "-lc10", "-o", "casters.so"]
        subprocess.run(command, cwd=root.source, env=configure(root, 1), check=True)
        (unit,) = read_units(root.path)
        read = (root.path / f"obj/{unit.key}.d").read_text()
        said = subprocess.check_output([chain.python, "-c", CALLS], cwd=root.source, text=True)
    assert said == "2 1 [] 2.5\n"
    assert (unit.needed_full_headers, "torch/nn/" in read, "ATen/ops/conv2d.h" in read) == (
        False,
        False,
        False,
    )
    paths = load_index(torch / "include", cache / "build/ccache/headers").paths
    texts = ((torch / "include" / path).read_text() for path in paths if not path.startswith("pybind11"))
    cast = {name for text in texts for name in re.findall(r"struct \w* ?type_caster<\w+::(\w+)", text)}
    assert cast == set(re.findall(r'def\("(\w+)"', source)) - {"containers"}


def test_a_unit_that_fails_gets_the_full_headers_and_then_comes_from_the_cache(toolchain, cache):
    toolchain.share(cache)
    files = {
        "site/torch/include/torch/extension.h": "#include <ATen/one.h>\n#include <ATen/two.h>\n",
        "site/torch/include/ATen/one.h": "#pragma once\ninline int first() { return 1; }\n",
        "site/torch/include/ATen/two.h": "#pragma once\ninline int second() { return 2; }\n",
        "src/named.cpp": "#include <torch/extension.h>\nint a = first();\n",
        "src/pasted.cpp": "#include <torch/extension.h>\n#define J(a, b) a##b\nint b = J(sec, ond)();\n",
        "src/wrong.cpp": "#include <torch/extension.h>\nint c = third();\n",
    }

    def compile_all():
        with build_directory(toolchain.provided) as root:
            (root.path / "site").unlink()
            write_files(root.path, files)
            variables = configure(root, 1)
            replace(LauncherConfig.read(root.path), prunes_headers=True).write(root.path)
            for name in ("named", "pasted", "wrong"):
                command = ["g++", "-I../site/torch/include", "-c", f"{name}.cpp"]
                subprocess.run(command, cwd=root.source, env=variables, capture_output=True)
            return [(unit.outcome, unit.needed_full_headers) for unit in read_units(root.path)]

    assert compile_all() == [("compiled", False), ("compiled", True), ("failed", True)]
    assert compile_all() == [("cached", False), ("cached", True), ("failed", True)]
