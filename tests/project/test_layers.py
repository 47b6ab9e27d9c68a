"""What may import what."""

import ast
import subprocess
import sys
from collections import defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from cuwheel.cli.main import COMMANDS

ROOT = Path(__file__).parents[2]
# Each may import only those after it. Modules that are not named here come last, and import no named one.
LAYERS = {
    "provisioner/cuwheel": """
        __main__ __init__ cli operations installing resolve sources manifest fit machine
        environment projects fetch wheel documents variants core
    """,
    "builder/cuwheel_builder": """
        cli build build_wheel smoke lend draft index matrix publish gate finish compile removed launcher
        toolchain source recipe
    """,
}


def imports_of(file):
    """Those inside functions and under TYPE_CHECKING too."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def imports_in(directory):
    return [name for file in (ROOT / directory).rglob("*.py") for name in imports_of(file)]


def packages_in(directory):
    return {name.partition(".")[0] for name in imports_in(directory)} - sys.stdlib_module_names


@pytest.mark.parametrize("top", LAYERS)
def test_each_layer_imports_only_those_below_it(top):
    order, package = LAYERS[top].split(), ROOT / top
    graph = defaultdict(set)
    for file in package.rglob("*.py"):
        layer = file.relative_to(package).parts[0].removesuffix(".py")
        names = (name.split(".") for name in imports_of(file))
        graph[layer] |= {parts[1] for parts in names if parts[0] == package.name and parts[1:]} - {layer}
    assert {path.parent.name for path in package.glob("*/__init__.py")} <= set(order) <= graph.keys()
    rank = defaultdict(lambda: len(order), {layer: place for place, layer in enumerate(order)})
    assert [(one, other) for one in graph for other in graph[one] if rank[other] < rank[one]] == []
    TopologicalSorter(graph).prepare()  # raises on a cycle


def test_recovery_needs_only_the_standard_library():
    code = """if True:
        import sys
        before = set(sys.modules)
        from cuwheel import *
        from cuwheel.cli.main import parser_for
        parser_for("install")
        print(*{name.partition(".")[0] for name in set(sys.modules) - before})
    """
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert set(loaded.split()) - sys.stdlib_module_names == {"cuwheel"}


def test_the_provisioner_imports_neither_the_builder_nor_torch():
    packages = packages_in("provisioner")
    assert "packaging" in packages
    assert not packages & {"cuwheel_builder", "torch"}


def test_the_launcher_needs_only_the_standard_library():
    assert "subprocess" in imports_in("builder/cuwheel_builder/launcher")
    assert packages_in("builder/cuwheel_builder/launcher") == set()


def test_the_launcher_can_be_read_by_python_3_9():
    """That evaluates an annotation like `str | None`, and fails, unless told not to."""
    for file in ROOT.glob("builder/cuwheel_builder/launcher/**/[!_]*.py"):
        ast.parse(file.read_bytes(), feature_version=(3, 9))
        assert "__future__.annotations" in imports_of(file), file


def test_the_builder_knows_no_package_by_name():
    """Outside the examples of its commands."""
    names = [file.stem for file in ROOT.glob("recipes/*.yaml")]
    files = [file for file in ROOT.glob("builder/**/*.py") if file.parent.name != "cli"]
    assert [(file.name, name) for file in files for name in names if name in file.read_text()] == []


def test_help_imports_no_library():
    code = """if True:
        import atexit, sys
        before = set(sys.modules)
        atexit.register(lambda: print(*{name.partition(".")[0] for name in set(sys.modules) - before}))
        from cuwheel.cli.main import main
        main(["--help"])
    """
    output = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert set(output.splitlines()[-1].split()) - sys.stdlib_module_names == {"cuwheel"}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_with_an_example(cli, command):
    result = cli(command, "--help")
    assert result.status == 0
    assert f"example:\n  cuwheel {command}" in result.out
