"""What may import what."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

from cuwheel.cli.main import COMMANDS

ROOT = Path(__file__).parents[2]


def imports_in(folder):
    for file in (ROOT / folder).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module


def packages_in(folder):
    return {name.partition(".")[0] for name in imports_in(folder)} - sys.stdlib_module_names


def test_the_provisioner_imports_neither_the_builder_nor_torch():
    packages = packages_in("provisioner")
    assert "packaging" in packages
    assert not packages & {"cuwheel_builder", "torch"}


def test_the_launcher_needs_only_the_standard_library():
    assert "subprocess" in imports_in("builder/cuwheel_builder/launcher")
    assert packages_in("builder/cuwheel_builder/launcher") == set()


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
    said = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert set(said.splitlines()[-1].split()) - sys.stdlib_module_names == {"cuwheel"}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help_with_an_example(cli, command):
    result = cli(command, "--help")
    assert result.status == 0
    assert f"example:\n  cuwheel {command}" in result.out
