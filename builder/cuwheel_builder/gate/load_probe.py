"""Run by the target's Python: load a wheel's native code as an application would, but not its Python code.

So the check needs none of the package's ordinary dependencies, and cannot be fooled by a package
that swallows a failed import.
"""

import ctypes
import importlib
import importlib.machinery
import importlib.util
import json
import os
import sys
from pathlib import Path


def preload(tree: Path, file: str) -> None:
    ctypes.CDLL(file, ctypes.RTLD_GLOBAL)


def load_module(tree: Path, name: str) -> None:
    stem = tree.joinpath(*name.split("."))
    files = [Path(f"{stem}{suffix}") for suffix in importlib.machinery.EXTENSION_SUFFIXES]
    spec = next((importlib.util.spec_from_file_location(name, file) for file in files if file.exists()), None)
    if spec is None or spec.loader is None:
        raise ImportError("the wheel has no such native module")
    spec.loader.exec_module(importlib.util.module_from_spec(spec))


def load_found(tree: Path, path: str) -> None:
    """Load a module that no recipe names. It may import its package or a dependency, which are not here."""
    name = path.rpartition("/")[2].partition(".")[0]
    loader = importlib.machinery.ExtensionFileLoader(name, str(tree / path))
    try:
        loader.exec_module(
            loader.create_module(importlib.machinery.ModuleSpec(name, loader, origin=loader.path))
        )
    except ImportError as failure:
        if failure.path == loader.path:  # The dynamic loader refused it.
            raise


def load_libraries(tree: Path, pattern: str) -> None:
    files = sorted(tree.glob(pattern))
    if not files:
        raise ImportError("the wheel has no such library")
    for file in files:
        ctypes.CDLL(str(file))


def main() -> None:
    asked = json.load(sys.stdin)
    if sys.platform == "win32":
        for directory in asked["dll_directories"]:
            os.add_dll_directory(directory)
    if asked["torch"]:
        importlib.import_module("torch")
    steps = {"preload": preload, "modules": load_module, "found": load_found, "libraries": load_libraries}
    for key, load in steps.items():
        for name in asked[key]:
            try:
                load(Path(asked["tree"]), name)
            except (ImportError, OSError) as failure:
                print(f"cuwheel: {name} does not load: {failure}")  # noqa: T201


if __name__ == "__main__":
    main()
